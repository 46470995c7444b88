"""The fast path: formulas whose truth is 0 or 1, as a straight line of shared operations.

A program uses only operators that mean the same for NumPy arrays and for Python scalars, so one
program serves a chunk of rows and a single row.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial, reduce
from typing import Any, assert_never

import numpy as np

from syllog.rules.domains import MISSING, Domain
from syllog.rules.formula import (
    And,
    AtLeast,
    Between,
    Compare,
    Formula,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Not,
    Or,
    Predicate,
    Weighted,
    Xor,
    children,
)
from syllog.tables import Value

ORDER = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_FEW = 12  # Up to this many values, one comparison each is faster than a look-up.


class Program:
    """Numbered slots: inputs, constants, and steps that each combine two earlier slots.

    An input holds a column's positions in its `Domain`. Asking twice for anything gives one slot.
    """

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.inputs: dict[str, int] = {}
        self.heads: dict[str, int] = {}
        self._domains = domains
        self._start: list[Any] = []
        self._steps: list[tuple[int, Callable[[Any, Any], Any], int, int]] = []
        self._known: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self._steps)

    def run(self, columns: Iterable[Any]) -> list[Any]:
        """Every slot's value, given the positions of each of `inputs` in turn."""
        slots = self._start.copy()
        for slot, column in zip(self.inputs.values(), columns, strict=True):
            slots[slot] = column
        for slot, combine, left, right in self._steps:
            slots[slot] = combine(slots[left], slots[right])
        return slots

    def add(self, formula: Formula) -> int:
        """The slot with the formula's truth. Its predicates are `heads` or boolean columns."""
        operands = [self.add(child) for child in children(formula)]
        match formula:
            case Predicate(name):
                return self.heads[name] if name in self.heads else self._member(name, [True])
            case Compare(column, "==" | "!=" as op, value):
                return self._member(column, [value], negated=op == "!=")
            case Compare(column, op, value):
                return self._bound(column, op, value)
            case Between(column, low, high, low_closed, high_closed):
                above = self._bound(column, ">=" if low_closed else ">", low)
                below = self._bound(column, "<=" if high_closed else "<", high)
                return self._step(operator.and_, above, below)
            case InSet(column, values, negated):
                return self._member(column, values, negated)
            case IsMissing(column, negated):
                return self._missing(column, negated)
            case Not():
                return self._step(_negate, operands[0], operands[0])
            case And():
                return self.fold(operator.and_, operands)
            case Or():
                return self.fold(operator.or_, operands)
            case Xor():
                return self.fold(operator.ne, operands)
            case Iff():
                return self.fold(operator.eq, operands)
            case Implies():
                return self.fold(operator.le, operands)
            case AtLeast(k):
                count = self.fold(operator.add, [self.constant(np.int16(0)), *operands])
                return self._step(operator.ge, count, self.constant(k))
            case Weighted():
                raise TypeError("a weighted connective is not crisp")
        assert_never(formula)

    def _bound(self, column: str, op: str, value: Value) -> int:
        domain, positions = self._domains[column], self.input(column)
        holds = self._step(ORDER[op], positions, self.constant(domain.position(value)))
        if domain.is_coded and op in ("<", "<="):
            listed = self._step(operator.ge, positions, self.constant(0))
            return self._step(operator.and_, holds, listed)
        return holds

    def _member(self, column: str, values: Iterable[Value], negated: bool = False) -> int:
        points = tuple(map(self._domains[column].position, values))
        positions = self.input(column)
        if len(points) <= _FEW:
            equal = (self._step(operator.eq, positions, self.constant(at)) for at in points)
            inside = self.fold(operator.or_, equal)
        else:
            inside = self._step(_is_in, positions, self._slot(points, _Members(points)))
        if negated:  # Present and not inside.
            return self._step(operator.gt, self._missing(column, negated=True), inside)
        return inside

    def _missing(self, column: str, negated: bool) -> int:
        positions = self.input(column)
        if self._domains[column].is_coded:
            test = operator.ne if negated else operator.eq
            return self._step(test, positions, self.constant(MISSING))
        return self._step(operator.eq if negated else operator.ne, positions, positions)  # NaN

    def fold(self, combine: Callable[[Any, Any], Any], slots: Iterable[int]) -> int:
        return reduce(partial(self._step, combine), slots)

    def _step(self, combine: Callable[[Any, Any], Any], left: int, right: int) -> int:
        key = (combine, left, right)
        if key not in self._known:
            self._steps.append((self._slot(key, None), *key))
        return self._known[key]

    def input(self, column: str) -> int:
        return self.inputs.setdefault(column, self._slot(column, None))

    def constant(self, value: Any) -> int:
        return self._slot((type(value).__name__, value), value)

    def _slot(self, key: Hashable, start: Any) -> int:
        if key not in self._known:
            self._known[key] = len(self._start)
            self._start.append(start)
        return self._known[key]


class _Members:
    """Many positions, in a form that is quick to search for one value and in one for an array."""

    def __init__(self, points: tuple[float, ...]) -> None:
        self.set = frozenset(points)
        self.array = np.array(points)


def _is_in(positions: Any, members: _Members) -> Any:
    if isinstance(positions, np.ndarray):
        return np.isin(positions, members.array)
    return positions in members.set


def _negate(truth: Any, _: Any) -> Any:
    return ~truth if isinstance(truth, np.ndarray) else not truth
