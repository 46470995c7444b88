"""Local search that edits a rule wherever the edit shortens its description."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Clause, Count, Literals
from syllog.induce.description import MAX_CLAUSES, MAX_LITERALS, Bits, Describer, pack, size_of
from syllog.induce.tallies import MAX_COUNTED

_TOLERANCE = 1e-6


class _Stakes(NamedTuple):
    """The positives and the negatives that no other clause covers."""

    positives: Bits
    negatives: Bits

    def harm(self, rows: Bits) -> NDArray[np.int64]:
        """How many errors covering each set of `rows` adds."""
        return size_of(rows & self.negatives) - size_of(rows & self.positives)

    def within(self, rows: Bits) -> "_Stakes":
        return _Stakes(self.positives & rows, self.negatives & rows)


class Polisher(Describer):
    """Improves rules for the `positive` rows of a (variables, rows) table."""

    def polish(self, clauses: Iterable[Clause], offers: Sequence[Clause] = ()) -> list[Clause]:
        """Edit and drop clauses, and take clauses from `offers`, until nothing lowers the cost."""
        rule = self._settle(list(clauses))
        while offers and len(rule) < MAX_CLAUSES:
            covered = self.covered(rule)
            _, best = _cheapest(self._edit(offer, covered) for offer in offers)
            larger = self._settle([*rule, best])
            if self.cost(larger) > self.cost(rule) - _TOLERANCE:
                break
            rule = larger
        return rule

    def _settle(self, rule: list[Clause]) -> list[Clause]:
        """Revise each clause given the others, and drop the least useful, while that helps."""
        before = math.inf
        while rule and (cost := self.cost(rule)) < before - _TOLERANCE:
            before = cost
            for at, clause in enumerate(rule):
                _, rule[at] = self._edit(clause, self.covered(rule[:at] + rule[at + 1 :]))
            shorter = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            rule = min([rule, *shorter], key=self.cost)
        return rule

    def _edit(self, clause: Clause, covered: Bits) -> tuple[float, Clause]:
        """The cheapest clause that drops, swaps and additions of single literals lead to."""
        stakes = _Stakes(self.positives & ~covered, self.everything & ~self.positives & ~covered)
        errors_without = int(size_of(covered ^ self.positives))

        def cost_of(harm: int, option: Clause) -> float:
            return float(self.error_nats[errors_without + harm]) + self.clause_nats(option)

        best = cost_of(int(stakes.harm(self.rows(clause))), clause)
        while True:
            moves: Iterator[tuple[int, Clause]]
            if isinstance(clause, Count):
                moves = self._count_moves(clause, stakes)
            else:
                moves = self._conjunction_moves(clause, stakes)
            cost, option = _cheapest((cost_of(harm, option), option) for harm, option in moves)
            if cost > best - _TOLERANCE:
                return best, clause
            best, clause = cost, option

    def _conjunction_moves(
        self, literals: Literals, stakes: _Stakes
    ) -> Iterator[tuple[int, Literals]]:
        """The conjunction and each that lacks one literal, with and without the best addition."""
        for stem in _stems(literals):
            rows = self.rows(stem)
            yield int(stakes.harm(rows)), stem
            if len(stem) < MAX_LITERALS:
                harms = stakes.within(rows).harm(self.literals)
                yield int(harms.min()), tuple(sorted({*stem, int(harms.argmin())}))

    def _count_moves(self, count: Count[int], stakes: _Stakes) -> Iterator[tuple[int, Count[int]]]:
        """The same moves on what a count requires, and on its members with their best test."""
        passing = stakes.within(self.rows(replace(count, given=())))
        for harm, given in self._conjunction_moves(count.given, passing):
            yield harm, replace(count, given=given)
        stakes = stakes.within(self.rows(count.given))
        for stem in _stems(count.members):
            levels = self._levels(stem)
            whole = stakes.harm(levels)
            if len(stem) > 1:
                harm, _, accepted = _best_test(whole[None], len(stem))
                yield harm, Count(stem, accepted, count.given)
            others = np.setdiff1d(np.arange(len(self.literals)), self._both_signs(stem))
            if len(stem) < MAX_COUNTED and len(others):
                # Where the new member holds, rows move up by one level.
                moved = stakes.within(levels).harm(self.literals[others, None])
                harm, at, accepted = _best_test(
                    whole - moved + np.roll(moved, 1, axis=1), len(stem) + 1
                )
                yield harm, Count(tuple(sorted((*stem, int(others[at])))), accepted, count.given)

    def _levels(self, members: Literals) -> Bits:
        """The rows in which 0, 1, 2 and so on of `members` hold, and last an empty set."""
        counts = self.truth[list(members)].sum(axis=0)
        return pack(counts == np.arange(len(members) + 2)[:, None])

    def _both_signs(self, literals: Literals) -> list[int]:
        half = len(self.literals) // 2
        return [literal % half + sign for literal in literals for sign in (0, half)]


def _stems(literals: Literals) -> list[Literals]:
    return [literals, *(literals[:at] + literals[at + 1 :] for at in range(len(literals)))]


def _best_test(harms: NDArray[np.int64], size: int) -> tuple[int, int, range]:
    """The least harm, with the option and the test ("at least k" or "exactly k" of `size`) for it.

    `harms` is (options, levels): the errors that covering the rows with each count adds.
    """
    exactly = harms[:, 1 : size + 1]
    tests = np.hstack([exactly[:, ::-1].cumsum(axis=1)[:, ::-1], exactly])
    at, test = divmod(int(tests.argmin()), 2 * size)
    k = test % size + 1
    return int(tests.min()), at, range(k, size + 1 if test < size else k + 1)


def _cheapest(options: Iterable[tuple[float, Clause]]) -> tuple[float, Clause]:
    """Ties go by the clauses' literals, so the order of the options plays no part."""

    def key(option: tuple[float, Clause]) -> tuple[float, tuple[Literals, ...]]:
        cost, clause = option
        if isinstance(clause, Count):
            return cost, (clause.members, clause.given, tuple(clause.accepted))
        return cost, (clause,)

    return min(options, key=key)
