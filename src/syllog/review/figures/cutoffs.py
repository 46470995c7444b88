"""How well a model of two classes ranks its rows, and what each cut-off would do."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit

from syllog.review.figures.sample import FEWEST_ROWS, Estimate, Sample, n_holders
from syllog.review.thresholds import round_cuts
from syllog.rules import format_value

BANDS = 10
_JUST_ABOVE = 1e-6  # In points. A band holds its upper probability, and not its lower one.


def adverse_place(sample: Sample) -> int:
    """The class that goes against a person. Unless the model says, it is the positive one."""
    adverse = sample.header.record.adverse
    return sample.focus if adverse is None else sample.header.place_of(adverse)


def gini(auc: Estimate | None) -> Estimate | None:
    return auc and Estimate(*(2 * area - 1 for area in auc))


def cutoff_figures(sample: Sample) -> dict[str, Any] | None:
    """Gini, KS, and the score bands from the safest on. None unless there are two classes.

    Each band also has what follows from approving its rows and all safer ones. Its `cut` is then
    the model's threshold, which is a probability of the positive class.
    """
    if sample.n_classes != 2:
        return None
    adverse, p = adverse_place(sample), sample.expected
    is_bad = sample.truth == adverse
    cuts = round_cuts(p, sample.weight, min(BANDS, len(p) // (2 * FEWEST_ROWS)))
    band, ends = cuts.searchsorted(p), [0.0, *cuts.tolist(), 1.0]
    way = 1 if adverse == sample.focus else -1
    bands = [
        {
            "low": ends[at],
            "high": ends[at + 1],
            "cut": ends[at + (way > 0)],
            "points": _points(sample, ends[at], ends[at + 1]),
            "share": np.average(band == at, weights=sample.weight),
            "expected": sample.mean(sample.proba[:, adverse], band == at),
            "bad": sample.mean(is_bad, band == at),
            **_approving(sample, is_bad, way * band <= way * at),
        }
        for at in range(len(cuts) + 1)[::way]
    ]
    return {
        "adverse": (sample.header.classes or ())[adverse],
        "gini": gini(sample.auc(sample.focus)),
        "ks": _kolmogorov_smirnov(sample),
        "bands": bands,
        "current": _approving(sample, is_bad, sample.decision != adverse),
    }


def cutoff_lines(sample: Sample) -> Iterator[str]:
    """`cutoff_figures` as text."""
    found = cutoff_figures(sample)
    assert found is not None
    adverse = format_value(found["adverse"])
    positive = format_value((sample.header.classes or ())[sample.focus])
    if found["gini"]:
        value, low, high = found["gini"]
        yield (
            f"On {len(sample.truth):,} rows, Gini is {value:.3f} ({low:.3f} to {high:.3f}) "
            f"and KS is {found['ks']:.3f}."
        )
    yield f"A threshold is a probability of {positive}. A bad row is one of class {adverse}."
    titles = "threshold", "in band", "bad in band", "approved", "bad if approved", "bad declined"
    widths = [len(title) + 2 for title in titles]
    has_points = sample.header.scale is not None
    yield "".join(map(str.rjust, titles, widths)) + ("  points in band" if has_points else "")
    for band in found["bands"]:
        rates = map(_percent, (band[x] for x in ("bad", "approved", "bad_rate", "caught")))
        cells = f"{band['cut']:g}", f"{band['share']:.1%}", *rates
        yield f"{''.join(map(str.rjust, cells, widths))}  {band['points']}".rstrip()
    now = found["current"]
    yield (
        f"The model's threshold of {sample.header.threshold:g} approves "
        f"{_percent(now['approved'])}, of which {_percent(now['bad_rate'])} are bad."
    )
    if has_points:
        threshold = sample.header.threshold
        ends = (0.0, threshold) if adverse == positive else (threshold, 1.0)
        yield f"It approves these totals of points: {_points(sample, *ends)}."


def _points(sample: Sample, low: float, high: float) -> str:
    """Of a scorecard, the whole totals whose probability lies in a band."""
    if (scale := sample.header.scale) is None:
        return ""
    side = 1 if sample.header.place_of(scale.label) == sample.focus else -1
    ends = scale.even_points + side * scale.unit * logit([low, high])
    ends[0] += side * _JUST_ABOVE
    least, most = np.sort(ends.round(9))  # Arithmetic must not move an end off a whole total.
    if np.isinf(least):
        return "any" if np.isinf(most) else f"up to {math.floor(most)}"
    return f"{math.ceil(least)} " + ("or more" if np.isinf(most) else f"to {math.floor(most)}")


def _percent(share: Estimate | None) -> str:
    return f"{share.value:.1%}" if share else "n/a"


def _approving(sample: Sample, is_bad: Any, approved: Any) -> dict[str, Estimate | None]:
    # The outcomes of a few declined rows could be worked out from those of all the others.
    is_telling = 0 < n_holders(~approved, sample.entities) < FEWEST_ROWS
    return {
        "approved": sample.mean(approved),
        "bad_rate": None if is_telling else sample.mean(is_bad, approved),
        "caught": None if is_telling else sample.mean(~approved, is_bad),
    }


def _kolmogorov_smirnov(sample: Sample) -> float | None:
    """The widest gap between the two classes' cumulative distributions of the score."""
    own = sample.outcome == 1
    if own.all() or not own.any():
        return None
    level = np.unique(sample.expected, return_inverse=True)[1]
    first, second = (np.bincount(level, sample.weight * side).cumsum() for side in (own, ~own))
    return float(np.abs(first / first[-1] - second / second[-1]).max())
