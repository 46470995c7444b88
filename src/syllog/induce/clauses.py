"""The two kinds of clause: a conjunction, which is a tuple of its parts, and a `Count`.

The network and the searches write clauses whose parts are literal numbers. Sharpening and wording
work on the same clauses with conditions on columns as their parts.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Part = TypeVar("Part")


@dataclass(frozen=True)
class Count(Generic[Part]):
    """Holds where all of `given` hold, and the number of `members` that hold is in `accepted`.

    `accepted` is a run of numbers (at least k, exactly k, from j to k), or every second number.
    """

    members: tuple[Part, ...]
    accepted: range
    given: tuple[Part, ...] = ()

    @property
    def is_parity(self) -> bool:
        return self.accepted.step == 2

    @property
    def has_top(self) -> bool:
        """Whether too many members fail the clause, as well as too few."""
        return not self.is_parity and self.accepted[-1] < len(self.members)

    def as_conjunctions(self) -> list[tuple[Part, ...]] | None:
        """The same clause without counting, if it only asks for all of its members or for any."""
        if not self.members:
            return [self.given]
        if self.is_parity or self.has_top:
            return None
        if self.accepted[0] == len(self.members):
            return [self.given + self.members]
        return [(*self.given, part) for part in self.members] if self.accepted[0] == 1 else None


Literals = tuple[int, ...]  # literal numbers, ascending
Clause = Literals | Count[int]


def parts_of(clause: tuple[Part, ...] | Count[Part]) -> tuple[Part, ...]:
    return clause.members + clause.given if isinstance(clause, Count) else clause


def with_parts(
    clause: tuple[Part, ...] | Count[Part], parts: tuple[Part, ...]
) -> tuple[Part, ...] | Count[Part]:
    """The clause with `parts` in the places of those that `parts_of` gives."""
    if not isinstance(clause, Count):
        return parts
    size = len(clause.members)
    return replace(clause, members=parts[:size], given=parts[size:])


def combine(clause: tuple[Part, ...] | Count[Part], truths: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where the clause holds, from the `truths` (parts, rows) of its parts."""
    if not isinstance(clause, Count):
        return np.asarray(truths.all(axis=0))
    size = len(clause.members)
    accepts = np.array([number in clause.accepted for number in range(size + 1)])
    return accepts[truths[:size].sum(axis=0)] & truths[size:].all(axis=0)


def any_holds(
    clauses: Iterable[tuple[Part, ...] | Count[Part]],
    truth_of: Callable[[Part], NDArray[np.bool_]],
    n_rows: int,
) -> NDArray[np.bool_]:
    """The rows in which some clause holds."""
    covered = np.zeros(n_rows, dtype=bool)
    for clause in clauses:
        truths = np.array([truth_of(part) for part in parts_of(clause)], dtype=bool)
        covered |= combine(clause, truths.reshape(-1, n_rows))
    return covered
