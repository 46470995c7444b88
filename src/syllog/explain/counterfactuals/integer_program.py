"""Truth values as linear expressions of a mixed-integer program, which HiGHS solves."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from syllog.errors import SyllogError
from syllog.rules import Arithmetic, Floats


class NoExactSearchError(SyllogError):
    """The rules cannot be written as a mixed-integer program."""


class OutOfTimeError(SyllogError):
    """A search reached its time limit."""


@dataclass(frozen=True, eq=False)
class Linear:
    """`offset` plus each variable times its factor. It lies from `low` to `high`."""

    factors: Mapping[int, float]
    offset: float
    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, value: Linear | float) -> Linear:
        if isinstance(value, Linear):
            return value
        return cls({}, value, value, value, float(value).is_integer())

    @property
    def is_binary(self) -> bool:
        return self.whole and self.low >= 0 and self.high <= 1

    def at(self, solution: Floats) -> float:
        return self.offset + sum(f * solution[variable] for variable, f in self.factors.items())

    def __add__(self, other: Linear | float) -> Linear:
        return total([self, other])

    def __sub__(self, other: Linear | float) -> Linear:
        return total([self, other * -1])

    def __rsub__(self, other: float) -> Linear:
        return total([other, self * -1])

    def __mul__(self, other: Linear | float) -> Linear:
        if isinstance(other, Linear):
            if self.factors and other.factors:
                raise NoExactSearchError(
                    "product logic on graded truths has no exact search; "
                    'use rules.with_logic("lukasiewicz") or "goedel"'
                )
            return other * self.offset if other.factors else self * other.offset
        factors = {variable: f * other for variable, f in self.factors.items() if other}
        low, high = sorted([self.low * other, self.high * other])
        whole = self.whole and float(other).is_integer()
        return Linear(factors, self.offset * other, low, high, whole)

    __rmul__ = __mul__


def total(terms: Iterable[Linear | float]) -> Linear:
    """The sum of the terms, in one pass."""
    factors: dict[int, float] = {}
    offset = low = high = 0.0
    whole = True
    for term in map(Linear.of, terms):
        for variable, factor in term.factors.items():
            factors[variable] = factors.get(variable, 0) + factor
        offset, low, high = offset + term.offset, low + term.low, high + term.high
        whole = whole and term.whole
    return Linear(factors, offset, low, high, whole)


def _all_but_one_binary(truths: Sequence[Linear]) -> bool:
    """Whether all lie from 0 to 1 and at most one is graded, as with a ramp within a segment."""
    graded = [truth for truth in truths if not truth.is_binary]
    return len(graded) <= 1 and all(truth.low >= 0 and truth.high <= 1 for truth in graded)


class IntegerProgram(Arithmetic):
    """Inference in this arithmetic writes down the constraints that define each truth value."""

    def __init__(self, seconds: float) -> None:
        super().__init__(np)
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._variables: list[tuple[float, float, bool]] = []
        self._required: list[Linear] = []
        self._maxima: dict[Hashable, Linear] = {}

    def variable(self, low: float = 0, high: float = 1, whole: bool = True) -> Linear:
        self._variables.append((low, high, whole))
        return Linear({len(self._variables) - 1: 1.0}, 0, low, high, whole)

    def require(self, *at_least_zero: Linear) -> None:
        self._time_left()
        self._required += at_least_zero

    def join(self, truths: Sequence[Any], weights: Sequence[Any], bias: Any, logic: str) -> Any:
        if {bias, *weights} == {1} and _all_but_one_binary(truths):
            return self.largest(truths)  # In every logic, and with the tightest relaxation.
        return super().join(truths, weights, bias, logic)

    def clip(self, truth: Any) -> Any:
        return self.smallest([self.largest([truth, Linear.of(0)]), Linear.of(1)])

    def smallest(self, truths: Sequence[Any]) -> Any:
        return 1 - self.largest([1 - truth for truth in truths])

    def false(self, like: Any) -> Any:
        return Linear.of(0)

    def largest(self, truths: Sequence[Any]) -> Any:
        floor = max(truths, key=lambda truth: (truth.low, truth.high))
        rivals = [floor, *(t for t in truths if t is not floor and t.high > floor.low)]
        if len(rivals) == 1:
            return floor
        key = tuple((t.offset, *t.factors.items()) for t in rivals)
        if key not in self._maxima:
            self._maxima[key] = self._new_maximum(rivals)
        return self._maxima[key]

    def solve(self, cost: Linear, at_least_zero: Sequence[Linear]) -> tuple[Floats, bool] | None:
        """The cheapest solution found and whether none is cheaper, or None if there is none."""
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        rows = [cost, *self._required, *at_least_zero]
        places = [variable for row in rows for variable in row.factors]
        factors = [factor for row in rows for factor in row.factors.values()]
        starts = np.cumsum([0, *(len(row.factors) for row in rows)])
        matrix = csr_array((factors, places, starts), (len(rows), len(self._variables)), float)
        low, high, whole = zip(*self._variables, strict=True)
        result = milp(
            matrix[[0]].toarray()[0],
            integrality=whole,
            bounds=Bounds(low, high),
            constraints=LinearConstraint(matrix[1:], [-row.offset for row in rows[1:]], math.inf),
            options={"time_limit": self._time_left(), "mip_rel_gap": 0, "presolve": False},
        )
        if result.x is not None:
            return result.x, result.success
        if result.status == 2:
            return None
        self._time_left(spent=result.status == 1)
        raise SyllogError(f"the solver failed ({result.message}); bring the weights to one scale")

    def _new_maximum(self, truths: Sequence[Linear]) -> Linear:
        """A variable that is at least each of the truths, and at most one that the solver picks."""
        high = max(truth.high for truth in truths)
        result = self.variable(truths[0].low, high, all(truth.whole for truth in truths))
        self.require(*(result - truth for truth in truths))
        if _all_but_one_binary(truths):  # Then their sum, capped at 1, is their maximum.
            self.require(total(truths) - result)
            return result
        chosen = [self.variable() for _ in truths]
        self.require(total(chosen) - 1)
        for truth, on in zip(truths, chosen, strict=True):
            self.require(truth + (1 - on) * (high - truth.low) - result)
        return result

    def _time_left(self, spent: bool = False) -> float:
        left = self._deadline - time.monotonic()
        if spent or left <= 0:
            raise OutOfTimeError(
                f"the search did not finish in {self._seconds:g} seconds; raise the time limit"
            )
        return left
