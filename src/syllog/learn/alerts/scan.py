"""The best condition to add to an alert rule, for every column at once.

Each row is worth the cases that it holds, and flagging it costs a price. A condition's *profit* is
what its rows are worth, less their price, less a charge for its length. Lengths are in conditions.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import Space
from syllog.learn.kernels import kernel
from syllog.learn.prepare.binning import MAX_BINS, NumberBins
from syllog.learn.search.conditions import NO_TOP, Interval, Piece, Subset
from syllog.rules import Floats, roundest_cut

Mask = NDArray[np.bool_]

# What these add to a condition's length. Each is one more choice that chance can make look good.
SECOND_END, OR_MISSING, FURTHER_CATEGORY = 0.6, 0.3, 0.3
ENDS = ("low", "high")
NEARBY = 2  # bins on each side of a cut, among whose values it may move
MOST_LISTED = 12  # A longer list of categories is no longer a short rule.
SPECIAL_BIN = MAX_BINS - 1  # No number has this bin, so it keeps special codes out of every range.


class Room(NamedTuple):
    """What further rows may use up: `weight`, and `slack` cases short of the least `precision`."""

    weight: float = np.inf
    precision: float = 0.0
    slack: float = np.inf

    def allows(self, cases: Any, weight: Any) -> Any:
        """Whether rows with these totals fit. The totals may be numbers or arrays."""
        return (weight <= self.weight) & (self.precision * weight - cases <= self.slack)


class Scanner:
    """Scans rows that hold these `cases` and `weight`. A condition costs `charge` cases."""

    def __init__(self, space: Space, cases: Floats, weight: Floats, charge: float) -> None:
        data = self._data = space.data
        self.cases, self.weight, self.charge = cases, weight, charge
        self._bins = np.ascontiguousarray(np.where(data.ranks < 0, SPECIAL_BIN, data.bins).T)
        self._has_missing = np.array([column.has_missing for column in data.columns], dtype=bool)
        self._directions = space.directions
        self._lengths: dict[Piece, float] = {}

    def length(self, condition: Piece) -> float:
        """The condition's length, as the kernels below count it."""
        if isinstance(condition, Interval):
            or_missing = condition.missing and condition.high > 0
            return 1.0 + SECOND_END * condition.is_range() + OR_MISSING * or_missing
        return self._lengths[condition]

    def best(
        self,
        rows: Mask,
        price: float,
        room: Room,
        without: list[int],
        count: int,
        or_cut: bool = False,
    ) -> list[tuple[float, Piece]]:
        """The best condition and its profit on these rows, for the `count` best columns.

        A range may owe one of its ends to luck. So if there is one among them, `or_cut` adds the
        best of the conditions that have a single end.
        """
        sums = _histograms(self._bins, np.flatnonzero(rows), self.cases, self.weight)
        found = self._best_in(sums, price, room, without, count, True)
        if or_cut and any(isinstance(x, Interval) and x.is_range() for _, x in found):
            found += self._best_in(sums, price, room, without, count, False)
        return found

    def _best_in(
        self, sums: Floats, price: float, room: Room, without: list[int], count: int, ranges: bool
    ) -> list[tuple[float, Piece]]:
        profits, lengths, chosen = _best_conditions(
            sums,
            self._data.n_bins,
            self._data.n_levels,
            self._has_missing,
            self._directions,
            ranges,
            price,
            self.charge,
            np.array(room, dtype=np.float64),
        )
        profits[without] = -np.inf
        found = []
        for at in np.argsort(-profits, kind="stable")[:count].tolist():
            if profits[at] > -np.inf:
                condition = self._condition(at, chosen[at])
                self._lengths[condition] = lengths[at]
                found.append((profits[at], condition))
        return found

    def sharpened(
        self, test: Piece, end: str, rows: Mask, price: float, room: Room, margin: float
    ) -> Piece:
        """The condition with the cut at this `end` in its best place within the bins nearby.

        `rows` are those on which the rule's other conditions hold. A cut moves only to gain
        `margin` cases. Of the places within that margin of the best, it takes the roundest near the
        middle, so that it has no more digits than the rows can justify.
        """
        column = self._data.columns[test.column]
        if not isinstance(test, Interval) or not 0 < (cut := getattr(test, end)) < NO_TOP:
            return test
        assert isinstance(column, NumberBins)
        near = int(np.searchsorted(column.tops, cut))
        first = column.tops[max(near - NEARBY, 0)]
        last = column.tops[min(near + NEARBY, column.n_bins - 1)]
        first = int(max(first, 1 if end == "low" else test.low + 1))
        last = int(min(last, len(column.values) - 1, test.high - 1 if end == "low" else last))

        # These are the cases and the weight inside the condition, for each cut from first to last.
        places = np.flatnonzero(rows)
        ranks = self._data.ranks[test.column, places]
        sums = np.array([self.cases[places], self.weight[places]])
        nearby = (ranks > first) & (ranks <= last)
        passed = [np.bincount(ranks[nearby] - first, x[nearby], last - first + 1) for x in sums]
        at_first = sums @ _with_cut(test, end, first).holds_on(ranks)
        cases, weight = at_first[:, None] + np.cumsum(passed, 1) * (-1 if end == "low" else 1)

        profits = np.where(room.allows(cases, weight), cases - price * weight, -np.inf)
        best = int(profits.argmax())
        if profits[best] == -np.inf or profits[best] < profits[cut - first] + margin:
            return test
        worse = np.flatnonzero(profits < profits[best] - margin)
        start = first + worse[worse < best].max(initial=-1) + 1
        stop = first + worse[worse > best].min(initial=len(profits)) - 1
        return _with_cut(test, end, int(roundest_cut(column.values, start, stop)))

    def _condition(self, at: int, chosen: Mask) -> Piece:
        column = self._data.columns[at]
        if not isinstance(column, NumberBins):
            return Subset(at, int.from_bytes(np.packbits(chosen, bitorder="little"), "little"))
        inside = np.flatnonzero(chosen[1:])
        if not len(inside):
            return Interval(at, 0, 0, True)
        low, high = column.tops[inside[0]], column.tops[inside[-1] + 1]
        return Interval(
            at, int(low), NO_TOP if high == column.tops[-1] else int(high), bool(chosen[0])
        )


def _with_cut(test: Interval, end: str, cut: int) -> Interval:
    return test._replace(low=cut) if end == "low" else test._replace(high=cut)


@kernel
def _histograms(
    bins: NDArray[np.uint8], rows: NDArray[np.intp], cases: Floats, weight: Floats
) -> Floats:
    """The cases and the weight in each bin, shaped (columns, bins, 2)."""
    sums = np.zeros((bins.shape[1], MAX_BINS, 2))
    for row in rows:
        for column in range(bins.shape[1]):
            sums[column, bins[row, column], 0] += cases[row]
            sums[column, bins[row, column], 1] += weight[row]
    return sums


@kernel
def _best_conditions(
    sums: Floats,
    n_bins: NDArray[np.int64],
    n_levels: NDArray[np.int64],
    has_missing: Mask,
    directions: NDArray[np.int64],
    ranges: bool,
    price: float,
    charge: float,
    room: Floats,
) -> tuple[Floats, Floats, Mask]:
    """For each column, the best condition's profit, its length, and the bins that it takes."""
    profits, lengths = np.empty(len(sums)), np.empty(len(sums))
    chosen = np.zeros((len(sums), MAX_BINS), dtype=np.bool_)
    for at in range(len(sums)):
        own = sums[at, : n_bins[at]]
        if n_levels[at]:
            found = _best_set(own, n_levels[at], has_missing[at], price, charge, room, chosen[at])
        else:
            found = _best_range(own, directions[at], ranges, price, charge, room, chosen[at])
        profits[at], lengths[at] = found
    return profits, lengths, chosen


@kernel
def _profit(cases: float, weight: float, price: float, room: Floats) -> float:
    fits = 0 < weight <= room[0] and room[1] * weight - cases <= room[2]
    return cases - price * weight if fits else -np.inf


@kernel
def _best_range(
    sums: Floats,
    direction: int,
    ranges: bool,
    price: float,
    charge: float,
    room: Floats,
    chosen: Mask,
) -> tuple[float, float]:
    """Tries every run of bins. A monotone column's run must reach the end that raises the risk."""
    last = len(sums) - 1
    best, best_length = _profit(sums[0, 0], sums[0, 1], price, room) - charge, 1.0
    first_bin, last_bin, with_missing = 1, 0, True
    for low in range(1, min(last, 1) + 1 if direction < 0 else last + 1):
        cases = weight = 0.0
        # Among equals, a run starts at the lowest bin or at one that holds rows.
        for high in range(low, last + 1 if low == 1 or sums[low, 1] > 0 else low):
            cases, weight = cases + sums[high, 0], weight + sums[high, 1]
            ends = (low > 1) + (high < last)
            if (high < last and direction > 0) or (ends == 2 and not ranges):
                continue
            for missing in range(2 if ends == 1 and sums[0, 1] > 0 else 1):
                length = 1.0 + SECOND_END * (ends == 2) + OR_MISSING * missing
                profit = _profit(
                    cases + missing * sums[0, 0], weight + missing * sums[0, 1], price, room
                )
                if profit - charge * length > best:
                    best, best_length = profit - charge * length, length
                    first_bin, last_bin, with_missing = low, high, missing == 1
    for at in range(first_bin, last_bin + 1):
        chosen[at] = True
    chosen[0] = with_missing
    return best, best_length


@kernel
def _best_set(
    sums: Floats,
    n_levels: int,
    has_missing: bool,
    price: float,
    charge: float,
    room: Floats,
    chosen: Mask,
) -> tuple[float, float]:
    """Lists the most profitable categories as those to take, or the least as those to leave.

    Pooled categories cannot be listed, so they are taken only by a list of those to leave.
    """
    best, best_length, best_leaves = -np.inf, 1.0, False
    listed = np.zeros(len(sums), dtype=np.bool_)
    for leaves in (False, True):
        sign, cases, weight = -1.0 if leaves else 1.0, 0.0, 0.0
        for at in range(len(sums)):
            listed[at] = False
            cases, weight = cases + leaves * sums[at, 0], weight + leaves * sums[at, 1]
        for count in range(min(n_levels + has_missing, MOST_LISTED)):
            top, most = -1, -np.inf
            for at in range(n_levels + 1):
                gain = sign * (sums[at, 0] - price * sums[at, 1])
                if not listed[at] and sums[at, 1] > 0 and gain > most:
                    top, most = at, gain
            if top < 0:
                break
            listed[top] = True
            cases, weight = cases + sign * sums[top, 0], weight + sign * sums[top, 1]
            length = 1.0 + FURTHER_CATEGORY * count
            profit = _profit(cases, weight, price, room) - charge * length
            if profit > best:
                best, best_length, best_leaves = profit, length, leaves
                for at in range(len(sums)):
                    chosen[at] = listed[at] != leaves
    if best_leaves and not has_missing:
        chosen[0] = False
    return best, best_length
