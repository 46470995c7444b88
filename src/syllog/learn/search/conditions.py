"""Conditions on binned columns, and the rules that they make up."""

import math
from itertools import product
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.binning import Binned, CategoryBins, NumberBins
from syllog.learn.search.scan import FEW_CHOICES, INTERVAL, RAMP, RANGE_CUTS, SUBSET, cut_nats

# What a condition takes up of its column: its kind, its first and last knot or its category, and
# whether it rises (1) or falls (-1) there.
Span = tuple[int, int, int, int]

NO_TOP = 2**31 - 1  # the upper end of an interval that has none
NO_COLUMN = -1  # stands for the columns of a count, which thus comes first in its rule
PAIRED_LEVELS = 12  # of a column's categories, which are tried beside every other column


class Interval(NamedTuple):
    """A number's rank is above `low` and at most `high`, or it is missing and `missing` is set."""

    column: int
    low: int
    high: int
    missing: bool

    def holds(self, data: Binned) -> NDArray[np.bool_]:
        return self.holds_on(data.ranks[self.column])

    def truth(self, data: Binned) -> NDArray[np.bool_]:
        return self.holds(data)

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

    def is_range(self) -> bool:
        return self.low > 0 and self.high < NO_TOP

    def opposite(self, data: Binned) -> list["Interval"]:
        """The condition that holds on just the other rows, if there is one."""
        if self.is_range():
            return []
        low, high = (0, self.low) if self.high == NO_TOP else (self.high, NO_TOP)
        missing = data.columns[self.column].has_missing and not self.missing
        return [Interval(self.column, low, high, missing)]

    def is_awkward(self, data: Binned) -> bool:
        """Whether it needs `or missing`, or says `is not missing`."""
        return self.high > 0 and (self.missing or (self.low, self.high) == (0, NO_TOP))

    def spans(self, data: Binned) -> list[Span]:
        column = data.columns[self.column]
        assert isinstance(column, NumberBins)
        knots = np.searchsorted(column.tops, [x for x in (self.low, self.high) if 0 < x < NO_TOP])
        return [(INTERVAL, knots[0], knots[-1], 1 if self.low else -1)] if len(knots) else []

    def nats(self, data: Binned) -> float:
        """What it takes to name this among the column's conditions."""
        cuts = RANGE_CUTS if self.is_range() else self.low > 0 or 0 < self.high < NO_TOP
        return cuts * cut_nats(data.columns[self.column].n_bins)

    def listing(self, data: Binned) -> float:
        return 0.0


class Subset(NamedTuple):
    """A category's bin is one of the bits set in `members`."""

    column: int
    members: int

    def holds(self, data: Binned) -> NDArray[np.bool_]:
        bits = np.frombuffer(self.members.to_bytes(32, "little"), dtype=np.uint8)
        return np.unpackbits(bits, bitorder="little").view(bool).take(data.bins[self.column])

    def truth(self, data: Binned) -> NDArray[np.bool_]:
        return self.holds(data)

    def narrowed(self, other: "Subset") -> "Subset":
        return Subset(self.column, self.members & other.members)

    def opposite(self, data: Binned) -> list["Subset"]:
        column = data.columns[self.column]
        everything = (1 << column.n_bins) - 1 - (not column.has_missing)
        return [Subset(self.column, everything ^ self.members)]

    def is_awkward(self, data: Binned) -> bool:
        """Whether it is worded with `not in`, `!=` or `or missing`."""
        column = data.columns[self.column]
        assert isinstance(column, CategoryBins)
        return self.lists_outside(column) or (self.members > 1 and bool(self.members & 1))

    def lists_outside(self, column: CategoryBins) -> bool:
        """The shorter side is listed, but never the one with the pooled categories."""
        if column.pooled:
            return bool(self.members >> (column.n_bins - 1))
        return len(column.levels) < 2 * (self.members >> 1).bit_count()

    def spans(self, data: Binned) -> list[Span]:
        listed = self._listed(data)
        return [(SUBSET, at, at, 0) for at in range(listed.bit_length()) if listed >> at & 1]

    def nats(self, data: Binned) -> float:
        """What it takes to name one of a few categories."""
        return math.log(min(max(self._choices(data), 2), FEW_CHOICES) / 2)

    def listing(self, data: Binned) -> float:
        """What more it takes to name one of many, and then the others on the shorter side."""
        listed = self._listed(data).bit_count()
        others = math.log(self._choices(data)) * max(listed - 1, 0) - math.lgamma(listed + 1)
        return math.log(max(self._choices(data) / FEW_CHOICES, 1)) + others

    def _listed(self, data: Binned) -> int:
        return min(self.members, self.opposite(data)[0].members, key=int.bit_count)

    def _choices(self, data: Binned) -> int:
        column = data.columns[self.column]
        return column.n_bins - (not column.has_missing)


class Slope(NamedTuple):
    """A ramp from the knot `start` to the knot `end`. A knot has the number of the bin below it.

    The scan tries only those knots. A ramp may then be stretched to the two outer ones of `reach`.
    """

    column: int
    start: int
    end: int

    def truth(self, data: Binned) -> NDArray[np.float32]:
        knots, bins = data.knots[self.column], data.bins[self.column]
        if min(self[1:]) == 0 or max(self[1:]) > data.last_knots[self.column]:
            column = cast(NumberBins, data.columns[self.column])
            start, end = column.reach[[self.start, self.end]] / 2
            by_rank = np.pad(np.clip((column.values / 2 - start) / (end - start), 0, 1), 1)
            return by_rank.astype(np.float32).take(data.ranks[self.column])
        ends = np.clip((knots - knots[self.start]) / (knots[self.end] - knots[self.start]), 0, 1)
        ends[np.isnan(ends)] = self.end > self.start
        ends[0], before = 0, np.empty_like(ends)
        before[:2], before[2:] = ends[:2], ends[1:-1]
        rise = (ends - before).astype(np.float32).take(bins)
        rise *= data.fractions[self.column]
        return np.add(rise, before.astype(np.float32).take(bins), out=rise)

    def opposite(self, data: Binned) -> list["Slope"]:
        """The ramp that runs the other way. Both are 0 where the value is missing."""
        return [Slope(self.column, self.end, self.start)]

    def stretched(self, data: Binned) -> list["Slope"]:
        """The ramp carried on past the lowest value, past the highest, or past both."""
        column, (low, high) = cast(NumberBins, data.columns[self.column]), sorted(self[1:])
        if not np.isfinite(column.reach).all():
            return []
        lows = {low, 0 if column.reach[0] <= column.values[0] < column.knots[0] else 1}
        highs = {
            high,
            len(column.knots) + int(column.knots[-1] < column.values[-1] < column.reach[-1]),
        }
        ends = [pair if self.end > self.start else pair[::-1] for pair in product(lows, highs)]
        return sorted({Slope(self.column, *pair) for pair in ends} - {self})

    def overlaps(self, other: "Slope") -> bool:
        return min(self[1:]) < max(other[1:]) and min(other[1:]) < max(self[1:])

    def split(self, other: "Slope") -> list["Slope"]:
        """This ramp in two parts, of which `other` is one. If it is no part, `other` alone."""
        inner = {*other[1:]} - {*self[1:]}
        if len(inner) != 1 or not min(self[1:]) < (knot := inner.pop()) < max(self[1:]):
            return [other]
        return [self._replace(end=knot), self._replace(start=knot)]

    def is_step(self, data: Binned) -> bool:
        """Whether no value lies between the ends, as with a count that goes from 0 to 1."""
        column = data.columns[self.column]
        assert isinstance(column, NumberBins)
        return bool(column.values[column.tops[min(self[1:])]] >= column.knots[max(self[1:]) - 1])

    def as_step(self, data: Binned) -> Interval:
        """The step at the middle of the ramp."""
        column = data.columns[self.column]
        assert isinstance(column, NumberBins)
        cut = int(column.tops[(self.start + self.end) // 2])
        low, high = (cut, NO_TOP) if self.end > self.start else (0, cut)
        return Interval(self.column, low, high, False)

    def is_awkward(self, data: Binned) -> bool:
        return self.end < self.start

    def spans(self, data: Binned) -> list[Span]:
        return [(RAMP, min(self[1:]), max(self[1:]), 1 if self.end > self.start else -1)]

    def nats(self, data: Binned) -> float:
        """As much as a step: ramps between nearby knots are all but the same."""
        return cut_nats(data.columns[self.column].n_bins)

    def listing(self, data: Binned) -> float:
        return 0.0


BinCondition = Interval | Subset


class Count(NamedTuple):
    """From `low` to `high` of the `members` hold. Each is on a column of its own."""

    members: tuple[BinCondition, ...]
    low: int
    high: int
    column: int = NO_COLUMN

    def truth(self, data: Binned) -> NDArray[np.bool_]:
        counts = np.zeros(data.n_rows, dtype=np.uint8)
        for member in self.members:
            counts += member.holds(data)
        return (counts >= self.low) & (counts <= self.high)

    def is_range(self) -> bool:
        return self.high < len(self.members)

    def opposite(self, data: Binned) -> list["Count"]:
        """None is offered, as a count is given its plainer side when it is found."""
        return []

    def spans(self, data: Binned) -> list[Span]:
        return []

    def nats(self, data: Binned) -> float:
        """What it takes to name the ends, once the members are known."""
        return math.log(len(self.members)) * (1 + self.is_range())

    def listing(self, data: Binned) -> float:
        return sum(member.listing(data) for member in self.members)

    def is_awkward(self, data: Binned) -> int:
        """The number of members that are."""
        return sum(member.is_awkward(data) for member in self.members)


Conjunction = tuple[BinCondition, ...]  # at most one condition a column, in column order
Simple = BinCondition | Slope
Piece = Simple | Count
Rule = tuple[Piece, ...]  # a conjunction in which one condition may be a ramp, and one a count
P = TypeVar("P", bound=Piece)


def conjoin(rule: tuple[P, ...], condition: P) -> tuple[P, ...]:
    """`rule & condition`, merged with the condition that the rule has on that column."""
    for at, existing in enumerate(rule):
        if existing.column == condition.column:
            merged = cast(Any, existing).narrowed(condition)  # One column has one type.
            return (*rule[:at], merged, *rule[at + 1 :])
        if existing.column > condition.column:
            return (*rule[:at], condition, *rule[at:])
    return (*rule, condition)


def without(rule: Rule, column: int) -> Rule:
    return tuple(test for test in rule if test.column != column)


def simple_tests(rule: Rule) -> list[Simple]:
    """The rule's conditions on single columns, with the members of its count."""
    return [x for test in rule for x in (test.members if isinstance(test, Count) else (test,))]


def is_single(rule: Rule) -> bool:
    """Whether the rule reads one column."""
    return len(rule) == 1 and not isinstance(rule[0], Count)


def variants(rule: Rule, data: Binned) -> list[Rule]:
    """The rule, and then it with a condition turned round, or both of two.

    Beside the rules that are their parts, all of them say the same.
    """
    ways: list[list[Piece]] = [[test, *test.opposite(data)] for test in rule]
    if len(rule) < 3:
        return list(product(*ways))
    turned = [(*rule[:at], way, *rule[at + 1 :]) for at, own in enumerate(ways) for way in own[1:]]
    return [rule, *turned]


def halves_of(data: Binned, at: int) -> list[BinCondition]:
    """The step nearest to a number's median, or each of a column's commonest categories.

    A number with three or four values, such as a year, is taken as categories.
    """
    column = data.columns[at]
    if isinstance(column, CategoryBins):
        count = 1 if len(column.levels) == 2 else min(len(column.levels), PAIRED_LEVELS)
        return [Subset(at, 2 << level) for level in range(count)]
    if 3 <= (count := len(column.values)) <= 4:
        return [Interval(at, x, x + 1 if x + 1 < count else NO_TOP, False) for x in range(count)]
    below = np.cumsum(np.bincount(data.bins[at], minlength=column.n_bins)[1:])
    middle = np.argsort(np.abs(below[:-1] - below[-1:] / 2), kind="stable")[:1]
    return [Interval(at, cut, NO_TOP, False) for cut in column.tops[1 + middle].tolist()]


def decode(data: Binned, at: int, found: list[int], members: NDArray[np.bool_]) -> Simple:
    """The condition on column `at` that `scan.best_conditions` found."""
    (kind, first, second, missing), column = found, data.columns[at]
    if kind == RAMP:
        ramp = Slope(at, first, second)
        return ramp.as_step(data) if ramp.is_step(data) else ramp
    if isinstance(column, NumberBins):
        high = NO_TOP if 0 < second == column.n_bins - 1 else int(column.tops[second])
        return Interval(at, int(column.tops[first]), high, bool(missing))
    listed = Subset(at, int.from_bytes(np.packbits(members, bitorder="little"), "little"))
    return listed if kind == SUBSET else listed.opposite(data)[0]
