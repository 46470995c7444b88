"""Conditions on binned columns, and their wording in the rule language."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.binning import Binned, CategoryBins, NumberBins
from syllog.rules import And, Between, Compare, Formula, InSet, IsMissing, Not, threshold_between
from syllog.tables import Value

NO_TOP = 2**31 - 1  # the upper end of an interval that has none


class Interval(NamedTuple):
    """A number's rank is above `low` and at most `high`, or it is missing and `missing` is set."""

    column: int
    low: int
    high: int
    missing: bool

    def holds(self, data: Binned) -> NDArray[np.bool_]:
        return self.holds_on(data.ranks[self.column])

    def holds_on(self, ranks: NDArray[np.integer[Any]]) -> NDArray[np.bool_]:
        inside = (ranks > self.low) & (ranks <= self.high)
        return inside | (ranks == 0) if self.missing else inside

    def narrowed(self, other: "Interval") -> "Interval":
        """Both at once. A range with two ends loses `missing`: no one condition says that."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low >= high:
            return Interval(self.column, 0, 0, self.missing and other.missing)
        one_ended = low == 0 or high == NO_TOP
        return Interval(self.column, low, high, self.missing and other.missing and one_ended)

    def loosened(self) -> list["Interval"]:
        """The simpler conditions that drop one end of a range."""
        if self.low > 0 and self.high < NO_TOP:
            return [self._replace(low=0), self._replace(high=NO_TOP)]
        return []

    def opposite(self, data: Binned) -> list["Interval"]:
        """The condition that holds on just the other rows, if there is one."""
        if self.loosened():
            return []
        low, high = (0, self.low) if self.high == NO_TOP else (self.high, NO_TOP)
        missing = data.columns[self.column].has_missing and not self.missing
        return [Interval(self.column, low, high, missing)]

    def needs_negation(self) -> bool:
        return self.missing and self.high > 0

    def length(self, data: Binned) -> float:
        """Nats needed to name this among the column's conditions."""
        ends = (self.low > 0) + (0 < self.high < NO_TOP)
        return max(ends * math.log(2 * data.columns[self.column].n_bins - 2), math.log(2))

    def listing(self, data: Binned) -> float:
        return 0.0


class Subset(NamedTuple):
    """A category's bin is one of the bits set in `members`."""

    column: int
    members: int

    def holds(self, data: Binned) -> NDArray[np.bool_]:
        bits = np.frombuffer(self.members.to_bytes(32, "little"), dtype=np.uint8)
        return np.unpackbits(bits, bitorder="little").view(bool).take(data.bins[self.column])

    def narrowed(self, other: "Subset") -> "Subset":
        return Subset(self.column, self.members & other.members)

    def loosened(self) -> list["Subset"]:
        return []

    def opposite(self, data: Binned) -> list["Subset"]:
        column = data.columns[self.column]
        everything = (1 << column.n_bins) - 1 - (not column.has_missing)
        return [Subset(self.column, everything ^ self.members)]

    def needs_negation(self) -> bool:
        return self.members > 1 and bool(self.members & 1)

    def length(self, data: Binned) -> float:
        """Nats needed to name one category."""
        return math.log(max(self._choices(data), 2))

    def listing(self, data: Binned) -> float:
        """Nats needed to name the others on the shorter side."""
        listed = min(self.members.bit_count(), self._choices(data) - self.members.bit_count())
        return self.length(data) * max(listed - 1, 0) - math.lgamma(listed + 1)

    def _choices(self, data: Binned) -> int:
        column = data.columns[self.column]
        return column.n_bins - (not column.has_missing)


BinCondition = Interval | Subset
Conjunction = tuple[BinCondition, ...]  # at most one condition a column, in column order


def conjoin(rule: Conjunction, condition: BinCondition) -> Conjunction:
    """`rule & condition`, merged with the condition that the rule has on that column."""
    for at, existing in enumerate(rule):
        if existing.column == condition.column:
            merged = existing.narrowed(condition)  # type: ignore[arg-type]  # one column, one type
            return (*rule[:at], merged, *rule[at + 1 :])
        if existing.column > condition.column:
            return (*rule[:at], condition, *rule[at:])
    return (*rule, condition)


def simpler(rule: Conjunction) -> list[Conjunction]:
    """The rule without each one of its conditions, and without each one end of a range."""
    return [
        (*rule[:at], *instead, *rule[at + 1 :])
        for at, condition in enumerate(rule)
        for instead in [(), *((loose,) for loose in condition.loosened())]
    ]


def relatives(rule: Conjunction, data: Binned) -> list[Conjunction]:
    """The rule with up to two conditions dropped, and each of those with one turned round."""
    once = simpler(rule)
    parts = dict.fromkeys([rule, *once, *(part for shorter in once for part in simpler(shorter))])
    turned = [
        (*part[:at], opposite, *part[at + 1 :])
        for part in parts
        if len(part) > 1
        for at, condition in enumerate(part)
        for opposite in condition.opposite(data)
    ]
    return [part for part in (*parts, *turned) if part]


def either_way(rule: Conjunction, data: Binned) -> list[Conjunction]:
    """The rule and, if it is a lone condition, its opposite, which is the same model."""
    return [rule, *((other,) for other in rule[0].opposite(data) if len(rule) == 1)]


def joinings(rules: Sequence[Conjunction], data: Binned) -> list[Conjunction]:
    """Each two of the rules as one, with a lone condition taken either way round."""
    ways = [either_way(rule, data) for rule in rules]
    return [
        reduce(conjoin, second, first)
        for pair in combinations(ways, 2)
        for first, second in product(*pair)
    ]


def to_formula(rule: Conjunction, data: Binned) -> Formula:
    """The plainest formula that holds on the same rows."""
    parts = []
    for condition in rule:
        column = data.columns[condition.column]
        if isinstance(condition, Interval):
            assert isinstance(column, NumberBins)
            parts.append(_interval_formula(condition, column))
        else:
            assert isinstance(column, CategoryBins)
            parts.append(_subset_formula(condition, column))
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def _interval_formula(interval: Interval, column: NumberBins) -> Formula:
    _, low, high, missing = interval
    name = column.name
    if low == 0 and high in (0, NO_TOP):
        return IsMissing(name, negated=not missing)
    if low > 0 and high < NO_TOP:
        return Between(name, _threshold(column, low), _threshold(column, high))
    threshold = _threshold(column, low or high)
    if missing:
        return Not(Compare(name, "<=" if low else ">", threshold))
    return Compare(name, ">" if low else "<=", threshold)


def _threshold(column: NumberBins, rank: int) -> Value:
    below, above = column.values[rank - 1 : rank + 1].tolist()
    return threshold_between(below, above, column.is_date, column.decimals)


def _subset_formula(subset: Subset, column: CategoryBins) -> Formula:
    """Lists the shorter side. `not in` also takes pooled and unseen categories."""
    missing = bool(subset.members & 1)
    inside = [v for at, v in enumerate(column.levels, 1) if subset.members >> at & 1]
    outside = [v for at, v in enumerate(column.levels, 1) if not subset.members >> at & 1]
    if column.pooled:
        list_outside = bool(subset.members >> (column.n_bins - 1))
    else:
        list_outside = len(outside) < len(inside) + missing
    listed = outside if list_outside else inside
    if not listed:
        return IsMissing(column.name, negated=not missing)
    negated = list_outside != missing
    test: Formula = InSet(column.name, tuple(listed), negated)
    if len(listed) == 1:
        test = Compare(column.name, "!=" if negated else "==", listed[0])
    return Not(test) if missing else test
