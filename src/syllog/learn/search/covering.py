"""Rules that each hold on one class only, for labels that follow a written policy.

There, a sum of single conditions can fit so nearly that the policy's own clauses never pay their
way. So they are sought afresh: one after another, each covers as many as it can of the class's
remaining rows and none of the other class's. Sets of rows are bits, 64 to a word.
"""

import math

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel
from syllog.learn.prepare.binning import Binned, NumberBins
from syllog.learn.search.candidates import Candidates
from syllog.learn.search.conditions import NO_TOP, BinCondition, Interval, Rule, Subset, conjoin

Bits = NDArray[np.uint64]

BEAM = 8
IMPURE = 0.05  # the share of a rule's rows that a cut at a bin's edge may let in by mistake
LEVELS = 16  # the commonest categories of a column, which are tried one by one
MOST_BITS = 2**28  # of conditions times rows


class Covering:
    """The rows of every step and every single category."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates, data = candidates, candidates.data
        self._tests: list[BinCondition] = []
        rows = [np.zeros((0, -(-data.n_rows // 64)), dtype=np.uint64)]
        for at in candidates.columns.tolist():
            if len(self._tests) * data.n_rows < MOST_BITS:
                tests, truths = _simple_conditions(data, at)
                self._tests += tests
                rows.append(_packed(truths))
        self._rows = np.vstack(rows)
        # Of conditions that do equally well, `== a` goes before `!= b`.
        self._plainness = np.array([1 - 1e-6 * test.is_awkward(data) for test in self._tests])
        self._is_sharp = all(
            not isinstance(c, NumberBins) or len(c.values) < c.n_bins for c in data.columns
        )

    def cover(self, is_member: NDArray[np.bool_], budget: float) -> list[Rule] | None:
        """Rules for the members, unless it is plain that they would cost more than `budget`."""
        left, others = _packed(np.array([is_member, ~is_member]))
        if not self._tests:
            return None
        rules, slips = [], 0 if self._is_sharp else IMPURE * is_member.sum()
        while (n_left := _count(left)) > slips:
            rule, rows = self._widest(left, others)
            if not rule:
                return None
            cost, covered = self._candidates.cost(rule), _count(rows & left)
            # No later rule covers more, so at least this many are still needed.
            if cost * math.ceil((n_left - slips) / covered) > budget:
                return None
            rules.append(rule)
            left, budget = left & ~rows, budget - cost
        return rules

    def _widest(self, left: Bits, others: Bits) -> tuple[Rule, Bits]:
        """The pure rule with the most rows of `left`, by a beam search on information gain."""
        prior = math.log(_count(left) / (_count(left) + _count(others)))
        beam: dict[Rule, Bits] = {(): left | others}
        best: tuple[Rule, Bits] = ((), left)
        most = 0.0
        for _ in range(self._candidates.space.max_conditions):
            parents, rows = list(beam), np.array(list(beam.values()))
            hits, misses = (_overlaps(rows & side, self._rows) for side in (left, others))
            is_pure = misses <= (0 if self._is_sharp else IMPURE) * hits
            gain = hits * (np.log((hits + 1e-9) / (hits + misses + 1e-9)) - prior)
            gain[hits <= most] = -np.inf
            gain *= self._plainness
            beam = {}
            for scores, count in (
                (np.where(is_pure, gain, -np.inf), 1),
                (np.where(is_pure, -np.inf, gain), BEAM),
            ):
                for index in _largest(scores.ravel(), 2 * count):
                    parent, test = divmod(index, len(self._tests))
                    if len(beam) == BEAM:
                        break
                    rule = conjoin(parents[parent], self._tests[test])
                    if count == BEAM:
                        beam[rule] = rows[parent] & self._rows[test]
                    elif hits[parent, test] > most and self._candidates.admits(rule):
                        best, most = (rule, rows[parent] & self._rows[test]), hits[parent, test]
            if not beam:
                break
        return best


def _simple_conditions(data: Binned, at: int) -> tuple[list[BinCondition], NDArray[np.bool_]]:
    column, bins = data.columns[at], data.bins[at]
    tests: list[BinCondition]
    if isinstance(column, NumberBins):
        cuts = column.tops[1:-1].tolist()
        above = bins > np.arange(1, column.n_bins - 1, dtype=np.uint8)[:, None]
        tests = [Interval(at, cut, NO_TOP, False) for cut in cuts]
        tests += [Interval(at, 0, cut, False) for cut in cuts]
        return tests, np.vstack([above, ~above & (bins > 0)])
    levels = np.arange(1 - column.has_missing, min(len(column.levels), LEVELS) + 1, dtype=np.uint8)
    tests = [Subset(at, 1 << level) for level in levels.tolist()]
    if len(levels) <= 2:
        return tests, bins == levels[:, None]
    tests += [other for test in tests for other in test.opposite(data)]
    return tests, np.vstack([bins == levels[:, None], bins != levels[:, None]])


def _packed(truths: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(truths, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _count(bits: Bits) -> NDArray[np.int64]:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def _largest(values: NDArray[np.float64], count: int) -> list[int]:
    """The places of the largest values above 0, in order. Of equal values the first leads."""
    bar = np.partition(values, -min(count, len(values)))[-min(count, len(values))]
    places = np.flatnonzero((values >= bar) & (values > 0))
    return places[np.argsort(-values[places], kind="stable")[:count]].tolist()


@kernel
def _overlaps(firsts: Bits, seconds: Bits) -> NDArray[np.int64]:
    """How many rows each of the first sets shares with each of the second."""
    counts = np.empty((len(firsts), len(seconds)), np.int64)
    for a in range(len(firsts)):
        for b in range(len(seconds)):
            total = np.uint64(0)
            for word in range(firsts.shape[1]):
                # The compiler knows this sum of ever wider groups of bits as one instruction.
                x = firsts[a, word] & seconds[b, word]
                x -= x >> np.uint64(1) & np.uint64(0x5555555555555555)
                x = (x & np.uint64(0x3333333333333333)) + (
                    x >> np.uint64(2) & np.uint64(0x3333333333333333)
                )
                x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                total += x * np.uint64(0x0101010101010101) >> np.uint64(56)
            counts[a, b] = total
    return counts
