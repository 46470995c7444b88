"""Whether new rows are like those that a model learned from, and how it does on them."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

from syllog.errors import Notice, SyllogError, quietly, require_positive, warn, warnings_to
from syllog.explain import ColumnTests, header_of
from syllog.files import read_cells
from syllog.review import shares
from syllog.review.figures.bands import OTHERS
from syllog.review.figures.cutoffs import gini
from syllog.review.figures.effects import printed_order
from syllog.review.figures.labels import plain
from syllog.review.figures.sample import FEWEST_ROWS, Entities, Estimate, Sample
from syllog.review.rows_for_model import Reading, read_with
from syllog.review.true_values import row_weights
from syllog.rules import (
    Floats,
    RuleSet,
    Shares,
    format_formula,
    format_rows,
    format_value,
    reading_for,
)
from syllog.tables import Data, Table, as_column, as_table, fold

LIMIT = 0.1  # By convention, a stability index from here on is a moderate shift.
FALSE_ALARMS = 0.01  # The chance that any of a check's tests fires on rows that have not drifted.
LEAST_SHARE = 0.005  # A stored 0% stands for anything below this, so less makes no difference.

_SURPRISES = {
    "unseen": "has a category that the model does not know",
    "missing": "was never missing in training, but is",
    "far": "is far outside its training range",
}


@dataclass(frozen=True)
class Shift:
    """How the rows' spread over some bands has changed. `index` is the stability index."""

    name: str
    index: float
    drifted: bool
    bands: tuple[str, ...]
    training: tuple[float, ...]
    now: tuple[float, ...]

    @property
    def largest_move(self) -> str:
        at = int(np.abs(np.subtract(self.now, self.training)).argmax())
        return f"{self.bands[at]}: {self.training[at]:.0%} to {self.now[at]:.0%}"


@dataclass(frozen=True)
class Monitoring:
    """What `monitor` found. It prints as text.

    Parameters
    ----------
    target : str
        What the model predicts.
    rows : int
        How many rows were checked.
    limit : float
        The stability index from which a shift counts as drift.
    score : Shift or None
        The shift of the prediction. None if the rules were edited after the shares were recorded.
    columns : tuple of Shift
        Each column's `name`, `index`, whether it `drifted`, and the `training` and `now` shares of
        its `bands`. The largest index is first.
    rules : tuple of dict
        Each rule's `code` and `condition`, and its mean truth in `training` and `now`.
    results : dict or None
        On the `rows` whose outcome is known, the `measures`, each with its 95% interval.
    notes : tuple of str
        Anything else that a reader should know.
    """

    target: str
    rows: int
    limit: float
    score: Shift | None
    columns: tuple[Shift, ...]
    rules: tuple[dict[str, Any], ...]
    results: dict[str, Any] | None
    notes: tuple[str, ...]

    @property
    def shifts(self) -> list[Shift]:
        return [self.score, *self.columns] if self.score else [*self.columns]

    @property
    def drifted(self) -> bool:
        """Whether the score or any column has drifted."""
        return any(shift.drifted for shift in self.shifts)

    @property
    def verdict(self) -> str:
        names = ", ".join(plain(shift.name) for shift in self.shifts if shift.drifted)
        rows = format_rows(self.rows)
        return f"Drift in {rows}: {names}." if self.drifted else f"No drift in {rows}."

    def to_json(self) -> str:
        """All the figures, with `drifted` first."""
        return json.dumps({"drifted": self.drifted, **asdict(self)}, indent=2, allow_nan=False)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield from (self.verdict, *self.notes, "")
        width = max((len(plain(shift.name)) for shift in self.shifts), default=0)
        yield f"{'':<{width}}    PSI         largest move"
        for shift in self.shifts:
            flag = "drift" if shift.drifted else ""
            yield f"{plain(shift.name):<{width}} {shift.index:6.3f}  {flag:5}  {shift.largest_move}"
        yield from ("", "rule  training   now")
        for rule in self.rules:
            before = "n/a" if rule["training"] is None else f"{rule['training']:.0%}"
            yield f"{rule['code']:<5}{before:>9}{rule['now']:>6.0%}  {rule['condition']}"
        if self.results:
            yield from ("", f"Results on {format_rows(self.results['rows'])} with an outcome:")
            for name, own in self.results["measures"].items():
                ends = "" if own["low"] is None else f" ({own['low']:.3g} to {own['high']:.3g})"
                yield f"{name}: {own['value']:.3g}{ends}"


def monitor(
    rules: RuleSet,
    X: Any,
    y: Any = None,
    *,
    limit: float = LIMIT,
    sample_weight: Any = None,
    groups: Any = None,
) -> Monitoring:
    """Hold new rows against the training shares that the model records.

    The score or a column has drifted where its population stability index reaches `limit`, and
    the shift is also more than chance would give in so many rows.

    Parameters
    ----------
    rules : RuleSet
        A model from `syllog fit` or from `with_shares`.
    X : table
        The new rows.
    y : column, optional
        Each row's outcome, missing where it is not yet known.
    limit : float, default 0.1
        The stability index from which a shift counts.
    sample_weight, groups : column, optional
        As in `with_shares`.

    Returns
    -------
    Monitoring
        Its `drifted` is the verdict, and it prints as text.

    Examples
    --------
    >>> rules = RuleSet.parse("+2 to cost if late > 0")
    >>> rules = shares.with_shares(rules, {"late": [0, 0, 0, 1] * 99})
    >>> monitor(rules, {"late": [0, 1] * 99}).verdict
    'Drift in 198 rows: the score, late.'
    """
    header, table = header_of(rules), as_table(X)
    require_positive(limit=limit)
    if (training := header.record.training) is None:
        raise SyllogError(
            f"this model holds no training shares; give {shares.FEWEST_FOR_SHARES} or more rows to "
            "compare with as --reference (with_shares), or fit it on as many with syllog fit"
        )
    weight, entities = (
        row_weights(sample_weight, table.n_rows),
        shares.entities_of(rules, X, groups),
    )
    sizes = training.rows, shares.independent_rows(weight, entities)
    level = FALSE_ALARMS / (len(training.columns) + 1)

    def shift(name: str, before: Shares, data: Data, labels: list[str] | None = None) -> Shift:
        now = shares.shares_of(before, data, weight)
        return _shift(name, labels or _labels(before), before, now, sizes, limit, level)

    notices: list[Notice] = []
    with warnings_to(notices.extend):
        predicted, reads = shares.prediction_of(rules, table), ColumnTests(rules, table)
    warn(*notices)
    columns = [
        shift(x.column, x, reads.data(x.column))
        for x in training.columns
        if x.column in reads.tests
    ]
    with quietly():
        firing = shares.firing_of(rules, table, weight).tolist()
    is_current = training.checksum == shares.checksum(rules) and len(training.firing) == len(firing)
    score = None
    if is_current:
        labels = _score_labels(training.prediction, rules)
        score = shift("the score", training.prediction, predicted, labels)
        if _is_turned(rules):  # The bands are put in the order of the positive class's probability.
            bands, before, now = score.bands[::-1], score.training[::-1], score.now[::-1]
            score = replace(score, bands=bands, training=before, now=now)
    lines = tuple(
        {
            "code": rules.codes[at],
            "condition": format_formula(rules.conditions[at]),
            "training": training.firing[at] / 100 if is_current else None,
            "now": firing[at],
        }
        for at in printed_order(rules)
    )
    columns.sort(key=lambda column: -column.index)
    results = None if y is None else _results(rules, table, y, weight, entities)
    unrecorded = sorted({*reads.tests} - {column.name for column in columns})
    notes = (*_surprises(notices), *_notes(score, columns, unrecorded, limit, results))
    return Monitoring(header.target, table.n_rows, limit, score, (*columns,), lines, results, notes)


def monitor_file(
    rules: RuleSet,
    data: Path,
    reading: Reading,
    target: str | None,
    weight: str | None,
    entity: str | None,
    reference: Path | None,
    limit: float,
) -> Monitoring:
    """`monitor` on a file. Its outcomes are used if it has a column named like the target."""
    if reference:
        frame, (_, weights, groups) = read_with(
            rules, reference, reading, None, [weight, entity], True
        )
        rules = shares.with_shares(rules, frame, sample_weight=weights, groups=groups)
    if target is None:
        with quietly():
            names = read_cells(data, **reading_for(rules, reading)).names
        own = header_of(rules).target
        target = own if fold(own) in map(fold, names) else None
    frame, (truth, weights, groups) = read_with(
        rules, data, reading, target, [weight, entity], True
    )
    return monitor(rules, frame, truth, limit=limit, sample_weight=weights, groups=groups)


def _labels(bands: Shares) -> list[str]:
    cuts = [*map(plain, bands.cuts)]
    ranges = [OTHERS]
    if cuts:
        inner = (f"over {low}, up to {high}" for low, high in pairwise(cuts))
        ranges = [f"up to {cuts[0]}", *inner, f"over {cuts[-1]}"]
    return [*ranges, *map(plain, bands.values), plain(None)]


def _is_turned(rules: RuleSet) -> bool:
    """Whether the positive class is the first of two. The shares are stored for the second."""
    return rules.positive is not None and header_of(rules).positive_index == 0


def _score_labels(bands: Shares, rules: RuleSet) -> list[str]:
    """The prediction's bands. Those of two classes are worded for the positive one."""
    labels = _labels(bands)
    if _is_turned(rules) and bands.cuts:
        cuts = [plain(float(1 - Decimal(str(cut)))) for cut in bands.cuts]
        inner = (f"at least {low}, under {high}" for high, low in pairwise(cuts))
        labels[: len(cuts) + 1] = [f"at least {cuts[0]}", *inner, f"under {cuts[-1]}"]
    return labels if rules.positive is None else [f"p({plain(rules.positive)}) {x}" for x in labels]


def _shift(
    name: str,
    labels: list[str],
    before: Shares,
    now: Floats,
    sizes: tuple[float, float],
    limit: float,
    level: float,
) -> Shift:
    """Among few rows the index is large by chance, so a G-test must also find a difference."""
    both = np.array([before.percent, now], dtype=np.float64)
    held = np.asarray(both.any(axis=0))
    both = both[:, held] / both.sum(axis=1, keepdims=True)
    floored = np.maximum(both, LEAST_SHARE)
    index = float((floored[1] - floored[0]) @ np.log(floored[1] / floored[0]))
    counts = floored / floored.sum(axis=1, keepdims=True) * np.array(sizes)[:, None]
    expected = np.outer(sizes, counts.sum(axis=0)) / sum(sizes)
    chance = chdtrc(max(held.sum() - 1, 1), 2 * xlogy(counts, counts / expected).sum())
    bands = tuple(label for label, is_held in zip(labels, held, strict=True) if is_held)
    training = tuple(x / 100 for x, is_held in zip(before.percent, held, strict=True) if is_held)
    drifted = bool(index >= limit and chance < level)
    return Shift(name, index, drifted, bands, training, tuple(both[1].tolist()))


def _results(
    rules: RuleSet, table: Table, y: Any, weight: Floats, entities: Entities
) -> dict[str, Any] | None:
    header = header_of(rules)
    if header.baseline:
        raise SyllogError("times to an event are judged by the report; leave the outcome out here")
    outcome = as_column(y, header.target)
    if len(outcome) != table.n_rows:
        raise SyllogError(f"y has {len(outcome)} values for {table.n_rows} rows; give one each")
    known = ~outcome.missing() & (weight > 0)
    if known.sum() < FEWEST_ROWS:
        return None
    truth, groups = (
        np.asarray(y, dtype=object)[known],
        None if entities is None else entities[known],
    )
    with quietly():
        sample = Sample(rules, table.take(known), truth.tolist(), weight[known], groups)
    what = "Accuracy" if sample.n_classes else "Mean outcome"
    measures: dict[str, Estimate | None] = {}
    if sample.n_classes == 2:
        what = f"Rate of {format_value((header.classes or ())[sample.focus])}"
        measures["Gini"] = gini(sample.auc(sample.focus))
    elif not sample.n_classes:
        measures["Mean absolute error"] = sample.mean(np.abs(sample.outcome - sample.expected))
    observed, expected = sample.mean(sample.outcome), sample.mean(sample.expected)
    assert observed is not None
    assert expected is not None
    measures[what] = observed
    measures["Expected by the model"] = Estimate(expected.value, math.nan, math.nan)
    return {
        "rows": int(known.sum()),
        "calibrated": not (expected.value < observed.low or expected.value > observed.high),
        "measures": {
            name: {
                part: float(x) if math.isfinite(x) else None for part, x in own._asdict().items()
            }
            for name, own in measures.items()
            if own and math.isfinite(own.value)
        },
    }


def _surprises(notices: list[Notice]) -> Iterator[str]:
    """The warnings about the rows, for those who read only the page or the JSON.

    A few such rows move no index. The notes leave out the example, which may be one person's value.
    """
    for notice in notices:
        match notice.topic:
            case (str(topic), str(name)) if topic in _SURPRISES:
                yield f"{plain(name)} {_SURPRISES[topic]} in {format_rows(notice.count)}."


def _notes(
    score: Shift | None,
    columns: list[Shift],
    unrecorded: list[str],
    limit: float,
    results: dict[str, Any] | None,
) -> Iterator[str]:
    if score is None or unrecorded:
        unchecked = ", ".join(map(plain, unrecorded if score else ["the score", *unrecorded]))
        yield (
            f"The rules were edited after the shares were recorded. Not checked: {unchecked}. "
            "Give the training rows as --reference (with_shares)."
        )
    if any(x and x.index >= limit and not x.drifted for x in (score, *columns)):
        yield f"An index of {limit:g} or more that is not marked is within chance for so few rows."
    if results and not results["calibrated"]:
        yield "Calibration is off: what the model expects lies outside the outcomes' interval."
