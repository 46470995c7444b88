"""Local search that edits a rule wherever the edit shortens its description."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Clause, Count, Literals
from syllog.induce.description import MAX_CLAUSES, MAX_LITERALS, Bits, Describer, pack, size_of
from syllog.induce.tallies import MAX_COUNTED

_TOLERANCE = 1e-6


class Polisher(Describer):
    """Improves rules for the `positive` rows of a (variables, rows) table."""

    def polish(self, clauses: Iterable[Clause], offers: Sequence[Clause] = ()) -> list[Clause]:
        """Edit and drop clauses, and take clauses from `offers`, until nothing lowers the cost."""
        rule = self._settle(list(clauses))
        while offers and len(rule) < MAX_CLAUSES:
            covered = self.covered(rule)
            edited = [self._edit(offer, covered) for offer in offers]
            _, best = min(edited, key=lambda edit: (edit[0], _sort_key(edit[1])))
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
        gained = self.positives & ~covered
        lost = self.everything & ~self.positives & ~covered
        errors_without = size_of(covered ^ self.positives)

        def harm(rows: Bits) -> NDArray[np.int64]:
            """How many errors covering these rows adds."""
            return size_of(rows & lost) - size_of(rows & gained)

        def cost_of(option: Clause) -> float:
            errors = errors_without + harm(self.rows(option))
            return float(self.error_nats[errors]) + self.clause_nats(option)

        def conjunctions(literals: Literals, within: Bits) -> Iterator[Literals]:
            for stem in _stems(literals):
                yield stem
                if len(stem) < MAX_LITERALS:
                    errors = errors_without + harm(self.rows(stem) & within & self.literals)
                    yield tuple(sorted({*stem, int(errors.argmin())}))

        def counts(count: Count[int]) -> Iterator[Count[int]]:
            for given in conjunctions(count.given, self.rows(replace(count, given=()))):
                yield replace(count, given=given)
            for stem in _stems(count.members):
                levels = self._levels(stem) & self.rows(count.given)
                whole = harm(levels)
                if len(stem) > 1:
                    yield Count(stem, _best_test(whole[None], len(stem))[1], count.given)
                if len(stem) < MAX_COUNTED:
                    # Where the new member holds, rows move up by one level.
                    moved = harm(self.literals[:, None] & levels)
                    harms = whole - moved + np.roll(moved, 1, axis=1)
                    others = np.setdiff1d(np.arange(len(harms)), self._both_signs(stem))
                    if len(others):
                        at, accepted = _best_test(harms[others], len(stem) + 1)
                        yield Count(tuple(sorted((*stem, int(others[at])))), accepted, count.given)

        best = cost_of(clause)
        while True:
            options: Iterator[Clause] = (
                counts(clause)
                if isinstance(clause, Count)
                else conjunctions(clause, self.everything)
            )
            cost, _, option = min((cost_of(o), _sort_key(o), o) for o in options)
            if cost > best - _TOLERANCE:
                return best, clause
            best, clause = cost, option

    def _levels(self, members: Literals) -> Bits:
        """The rows in which 0, 1, 2 and so on of `members` hold, and last an empty set."""
        counts = self.truth[list(members)].sum(axis=0)
        return pack(counts == np.arange(len(members) + 2)[:, None])

    def _both_signs(self, literals: Literals) -> list[int]:
        half = len(self.literals) // 2
        return [literal % half + sign for literal in literals for sign in (0, half)]


def _stems(literals: Literals) -> list[Literals]:
    return [literals, *(literals[:at] + literals[at + 1 :] for at in range(len(literals)))]


def _best_test(harms: NDArray[np.int64], size: int) -> tuple[int, range]:
    """The option and the test, "at least k" or "exactly k" of `size`, that do the least harm.

    `harms` is (options, levels): the errors that covering the rows with each count adds.
    """
    exactly = harms[:, 1 : size + 1]
    tests = np.hstack([exactly[:, ::-1].cumsum(axis=1)[:, ::-1], exactly])
    at, test = divmod(int(tests.argmin()), 2 * size)
    k = test % size + 1
    return at, range(k, size + 1 if test < size else k + 1)


def _sort_key(clause: Clause) -> tuple[Literals, ...]:
    """An order among clauses, which settles ties."""
    if isinstance(clause, Count):
        return clause.members, clause.given, tuple(clause.accepted)
    return (clause,)
