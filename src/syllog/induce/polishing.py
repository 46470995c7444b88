"""Local search that edits a DNF wherever the rows repay the edit.

A DNF's cost is its description length in nats: the rule, plus the rows that it gets wrong.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln

from syllog.induce.passes import Clause
from syllog.induce.prior import literals_of

MAX_CLAUSES = 24
MAX_LITERALS = 8
_LITERAL_PRICE = 0.8  # of the nats that name one: neighbouring thresholds are nearly one literal
_CLAUSE_NATS = 1.0
_TOLERANCE = 1e-6

Bits = NDArray[np.uint64]


class Description(NamedTuple):
    """The nats that name the rows which a DNF gets wrong, and those that name the DNF."""

    error_nats: float
    rule_nats: float

    @property
    def nats(self) -> float:
        return self.error_nats + self.rule_nats


class Polisher:
    """Scores and improves DNFs for the `positive` rows of a (variables, rows) table."""

    def __init__(self, table: NDArray[np.int8], positive: NDArray[np.bool_]) -> None:
        self._n_rows = len(positive)
        self._literals = _pack(literals_of(table))
        self._positive, self._all = _pack(positive), _pack(np.ones_like(positive))
        # Each label is wrong with one unknown chance, so the cost depends on the errors alone.
        errors = np.arange(self._n_rows + 1)
        self._error_cost = np.maximum.accumulate(-betaln(errors + 1, self._n_rows - errors + 1))
        self._error_cost += 1e-3 * errors
        self._literal_nats = _LITERAL_PRICE * math.log(len(self._literals)) + 0.5

    def describe(self, clauses: Sequence[Clause]) -> Description:
        errors = _count(self._covered(clauses) ^ self._positive)
        rule_nats = sum(self._clause_cost(len(clause)) for clause in clauses)
        return Description(float(self._error_cost[errors]), rule_nats)

    def cost(self, clauses: Sequence[Clause]) -> float:
        return self.describe(clauses).nats

    def polish(self, clauses: Iterable[Clause], offers: Sequence[Clause] = ()) -> list[Clause]:
        """Edit and drop clauses, and take clauses from `offers`, until nothing lowers the cost."""
        rule = self._settle(list(clauses))
        while offers and len(rule) < MAX_CLAUSES:
            covered = self._covered(rule)
            _, best = min(self._edit(offer, covered) for offer in offers)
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
                _, rule[at] = self._edit(clause, self._covered(rule[:at] + rule[at + 1 :]))
            shorter = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            rule = min([rule, *shorter], key=self.cost)
        return rule

    def _edit(self, clause: Clause, covered: Bits) -> tuple[float, Clause]:
        """The cheapest clause that drops, swaps and additions of single literals lead to."""
        gained, lost = self._positive & ~covered, self._all & ~self._positive & ~covered
        errors_without = _count(covered ^ self._positive)

        def cost_of(rows: Bits, length: int) -> NDArray[np.float64]:
            errors = errors_without - _count(rows & gained) + _count(rows & lost)
            return self._error_cost[errors] + self._clause_cost(length)

        best = (float(cost_of(self._rows(clause), len(clause))), clause)
        while True:
            moves = []
            for stem in [clause, *(clause[:at] + clause[at + 1 :] for at in range(len(clause)))]:
                rows = self._rows(stem)
                moves.append((float(cost_of(rows, len(stem))), stem))
                if len(stem) < MAX_LITERALS:
                    costs = cost_of(rows & self._literals, len(stem) + 1)
                    moves.append((costs.min(), tuple(sorted({*stem, int(costs.argmin())}))))
            if min(moves)[0] > best[0] - _TOLERANCE:
                return best
            best = min(moves)
            clause = best[1]

    def _clause_cost(self, length: int) -> float:
        """The order of a clause's literals says nothing, which saves a little on long ones."""
        return _CLAUSE_NATS + length * self._literal_nats - 0.5 * float(gammaln(length + 1))

    def _rows(self, clause: Clause) -> Bits:
        return np.bitwise_and.reduce(self._literals[list(clause)]) & self._all

    def _covered(self, clauses: Iterable[Clause]) -> Bits:
        covered = np.zeros_like(self._all)
        for clause in clauses:
            covered |= self._rows(clause)
        return covered


def _pack(flags: NDArray[np.bool_]) -> Bits:
    """64 rows to a word, along the last axis."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(flags, padding), axis=-1)).view(np.uint64)


def _count(bits: Bits) -> NDArray[np.int64]:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
