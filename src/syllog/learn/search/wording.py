"""Conditions on binned columns, worded in the rule language."""

from collections.abc import Sequence
from typing import cast

from syllog.learn.prepare.binning import Binned, CategoryBins, NumberBins
from syllog.learn.search.conditions import NO_TOP, Interval, Simple, Slope, Subset
from syllog.rules import (
    And,
    Between,
    Compare,
    Formula,
    InSet,
    IsMissing,
    Or,
    Ramp,
    threshold_between,
)
from syllog.tables import Value, from_micros


def to_formula(rule: Sequence[Simple], data: Binned) -> Formula:
    """The plainest formula that holds on the same rows."""
    parts = []
    for condition in rule:
        column = data.columns[condition.column]
        if isinstance(condition, Subset):
            assert isinstance(column, CategoryBins)
            parts.append(_subset_formula(condition, column))
            continue
        assert isinstance(column, NumberBins)
        if isinstance(condition, Slope):
            ends = column.reach[[condition.start, condition.end]].tolist()
            parts.append(Ramp(column.name, *(map(from_micros, ends) if column.is_date else ends)))
        else:
            parts.append(_interval_formula(condition, column))
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def or_missing(test: Formula, name: str, missing: bool) -> Formula:
    return Or((test, IsMissing(name))) if missing else test


def _interval_formula(interval: Interval, column: NumberBins) -> Formula:
    _, low, high, missing = interval
    name = column.name
    if low == 0 and high in (0, NO_TOP):
        return IsMissing(name, negated=not missing)
    if interval.is_range():
        above, top = _threshold(column, low), _threshold(column, high)
        if not column.is_date and column.decimals == 0 and cast(float, above) + 1 == top:
            return Compare(name, "==", top)
        return Between(name, above, top)
    test = Compare(name, ">" if low else "<=", _threshold(column, low or high))
    return or_missing(test, name, missing)


def _threshold(column: NumberBins, rank: int) -> Value:
    below, above = column.values[rank - 1 : rank + 1].tolist()
    return threshold_between(below, above, column.is_date, column.decimals)


def _subset_formula(subset: Subset, column: CategoryBins) -> Formula:
    """`not in` also takes pooled and unseen categories."""
    missing, negated = bool(subset.members & 1), subset.lists_outside(column)
    listed = [x for at, x in enumerate(column.levels, 1) if subset.members >> at & 1 != negated]
    if not listed:
        return IsMissing(column.name, negated=not missing)
    test: Formula = InSet(column.name, tuple(listed), negated)
    if len(listed) == 1:
        test = Compare(column.name, "!=" if negated else "==", listed[0])
    return or_missing(test, column.name, missing)
