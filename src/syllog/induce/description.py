"""The cost of a rule: its description length in nats, plus that of the rows that it gets wrong."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from syllog.induce.clauses import Clause, Count, combine, parts_of
from syllog.induce.prior import literals_of

MAX_CLAUSES = 24
MAX_LITERALS = 8
# A literal costs this share of the nats that it takes to name one among all literals. It is below 1
# because neighbouring thresholds are nearly the same literal.
_LITERAL_PRICE = 0.8
_CLAUSE_NATS = 1.0

Bits = NDArray[np.uint64]


class Description(NamedTuple):
    """The nats that name the rows which a rule gets wrong, and those that name the rule."""

    error_nats: float
    rule_nats: float

    @property
    def nats(self) -> float:
        return self.error_nats + self.rule_nats


class Describer:
    """Measures rules for the `positive` rows of a (variables, rows) table.

    Attributes:
        truth: (literals, rows), where each literal holds.
        literals: The same as bits. `positives` and `everything` are sets of rows likewise.
        error_nats: For each number of wrong rows, the nats that name them.
    """

    def __init__(self, table: NDArray[np.int8], positive: NDArray[np.bool_]) -> None:
        self.truth, self.positive = literals_of(table), positive
        self.literals = pack(self.truth)
        self.positives, self.everything = pack(positive), pack(np.ones_like(positive))
        # Each label is wrong with one unknown chance, so the cost depends on the errors alone.
        errors = np.arange(len(positive) + 1)
        self.error_nats = np.maximum.accumulate(-betaln(errors + 1, len(positive) - errors + 1))
        self.error_nats += 1e-3 * errors
        self._literal_nats = _LITERAL_PRICE * math.log(len(self.literals)) + 0.5

    def describe(self, clauses: Sequence[Clause]) -> Description:
        rule_nats = sum(self.clause_nats(clause) for clause in clauses)
        return Description(float(self.error_nats[self.errors(clauses)]), rule_nats)

    def cost(self, clauses: Sequence[Clause]) -> float:
        return self.describe(clauses).nats

    def errors(self, clauses: Sequence[Clause]) -> int:
        return int(size_of(self.covered(clauses) ^ self.positives))

    def clause_nats(self, clause: Clause) -> float:
        """A count also names what it accepts: one of about two tests for each member.

        A count with a top pays for its members twice, because it is printed so. Otherwise puzzles
        such as "exactly 2 of these 4 thresholds" would take the place of plain conjunctions.
        """
        if not isinstance(clause, Count):
            return self._list_nats(len(clause))
        size = len(clause.members)
        further = len(clause.given) + (size if clause.has_top else 0)
        return self._list_nats(size) + math.log(2 * size) + further * self._literal_nats

    def _list_nats(self, length: int) -> float:
        """The order of a clause's literals says nothing, which saves a little on long ones."""
        return _CLAUSE_NATS + length * self._literal_nats - 0.5 * math.lgamma(length + 1)

    def rows(self, clause: Clause) -> Bits:
        if isinstance(clause, Count):
            return pack(combine(clause, self.truth[list(parts_of(clause))]))
        return np.bitwise_and.reduce(self.literals[list(clause)]) & self.everything

    def covered(self, clauses: Iterable[Clause]) -> Bits:
        covered = np.zeros_like(self.everything)
        for clause in clauses:
            covered |= self.rows(clause)
        return covered


def pack(flags: NDArray[np.bool_]) -> Bits:
    """64 rows to a word, along the last axis."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1).view(np.uint64)


def unpack(bits: Bits, n_rows: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=n_rows).view(bool)


def size_of(bits: Bits) -> NDArray[np.int64]:
    """How many rows each set has."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
