"""The points of the report's charts. None of them gives one row's value away."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.review.figures.sample import FEWEST_ROWS, Sample
from syllog.rules import Floats

ROC_POINTS = 200  # More would not show in a chart of this size.
RESIDUAL_QUANTILES = [0.1, 0.25, 0.5, 0.75, 0.9]


def roc_curves(sample: Sample) -> Iterator[tuple[int, Floats, Floats]]:
    """Each class's place, with its false and true positive rates against the other classes."""
    for place in [sample.focus] if sample.n_classes == 2 else range(sample.n_classes):
        own = sample.truth == place
        if own.any() and not own.all():
            level = np.unique(-sample.proba[:, place], return_inverse=True)[1]
            x, y = (np.bincount(level + 1, sample.weight * side).cumsum() for side in (~own, own))
            x, y = x / x[-1], y / y[-1]
            kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, ROC_POINTS)))
            yield place, x[kept], y[kept]


def operating_point(sample: Sample) -> tuple[float, float] | None:
    """Of two classes, the false and true positive rates at the model's threshold."""
    chosen = sample.decision == sample.focus
    false, true = (sample.mean(chosen, sample.outcome == k, fewest=1) for k in (0, 1))
    return (false.value, true.value) if false and true else None


def tenths(sample: Sample) -> Iterator[dict[str, Any]]:
    """The mean prediction, the mean outcome and the quantiles of the errors in each tenth.

    The rows are sorted by prediction. Where they are few, there are fewer parts than ten.
    """
    parts = min(len(sample.truth) // (2 * FEWEST_ROWS), 10)
    edges = np.quantile(sample.expected, np.arange(1, parts) / parts, method="lower")
    tenth, errors = np.searchsorted(edges, sample.expected), sample.outcome - sample.expected
    for at in np.flatnonzero(np.bincount(tenth) >= FEWEST_ROWS):
        rows = tenth == at
        if (outcome := sample.mean(sample.outcome, rows)) is None:  # Too few entities are there.
            continue
        yield {
            "expected": np.average(sample.expected[rows], weights=sample.weight[rows]),
            "outcome": outcome,
            "errors": _blurred_quantiles(errors[rows], sample.weight[rows]),
        }


def _blurred_quantiles(values: NDArray[Any], weight: Floats) -> Floats:
    """The mean of the few values around each quantile, which by itself would be one row's."""
    order = np.argsort(values)
    places = np.searchsorted(weight[order].cumsum() / weight.sum(), RESIDUAL_QUANTILES)
    starts = np.clip(places - FEWEST_ROWS // 2, 0, len(values) - FEWEST_ROWS)
    return np.array([values[order[start : start + FEWEST_ROWS]].mean() for start in starts])
