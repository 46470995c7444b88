"""The one gate from which every connective is made, forwards and backwards.

    join(x) = clip(1 - bias + S(w * x))

S is the logic's OR: a sum, the probabilistic sum, or the largest. `&`, `|`, `->` and `at_least`
are a join with some of its operands, or its result, negated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from types import ModuleType
from typing import Any, NamedTuple

from syllog.rules.formula import LUKASIEWICZ, And, AtLeast, Implies, Or, Weighted

NOISE = 1e-12  # What rounding may add to a float64 truth value.


class Bounds(NamedTuple):
    """The least and the greatest that a truth value or a prediction can be.

    Parameters
    ----------
    lower, upper
        Two numbers, or two arrays of one shape.
    """

    lower: Any
    upper: Any

    def negated(self, really: bool = True) -> "Bounds":
        """The bounds of one minus the truth.

        Parameters
        ----------
        really
            If false, the bounds come back as they are.
        """
        return Bounds(1 - self.upper, 1 - self.lower) if really else self


class Arithmetic:
    """All that inference does to truth values, besides `1 - x`. `xp` is the array namespace."""

    def __init__(self, xp: ModuleType) -> None:
        self.xp = xp

    def join(self, truths: Sequence[Any], weights: Sequence[Any], bias: Any, logic: str) -> Any:
        return self.clip(self.total(_scaled(truths, weights), logic) - (bias - 1))

    def total(self, terms: Sequence[Any], logic: str) -> Any:
        """S, before the clip."""
        if logic == "product":
            return reduce(lambda a, b: a + b - a * b, map(self.clip, terms))
        return self.largest(terms) if logic == "goedel" else sum(terms[1:], terms[0])

    def support(self, truth: Any, confidence: Any) -> Any:
        """What a rule's body proves of its head."""
        return self.clip(truth - (1 - confidence))

    def clip(self, truth: Any) -> Any:
        return self.xp.clip(truth, 0, 1)

    def largest(self, truths: Sequence[Any]) -> Any:
        return reduce(self.xp.maximum, truths)

    def smallest(self, truths: Sequence[Any]) -> Any:
        return reduce(self.xp.minimum, truths)

    def false(self, like: Any) -> Any:
        """Zeros in the shape of `like`, or a single zero if that is None."""
        return self.xp.zeros(()) if like is None else self.xp.zeros_like(like)


@dataclass(frozen=True)
class Gate:
    """A join. `flips` says which operands it negates, and `negated` whether also its result."""

    flips: tuple[bool, ...]
    weights: tuple[Any, ...]
    bias: Any = 1
    logic: str = LUKASIEWICZ
    negated: bool = False

    @classmethod
    def of(cls, formula: And | Or | Implies | AtLeast | Weighted) -> "Gate":
        if isinstance(formula, Implies):
            return IMPLIES
        count = len(formula.operands)
        if isinstance(formula, Weighted):
            is_and = formula.op == "&"
            return cls((is_and,) * count, formula.weights, formula.bias, formula.logic, is_and)
        is_and, k = isinstance(formula, And), formula.k if isinstance(formula, AtLeast) else 1
        return _plain_gate(is_and, count, k)

    def forward(self, operands: Sequence[Bounds], arithmetic: Arithmetic) -> Bounds:
        """The result's bounds. A join only rises, so lowers give its lower and uppers its upper."""
        lowers, uppers = zip(*map(Bounds.negated, operands, self.flips), strict=True)
        lower = arithmetic.join(lowers, self.weights, self.bias, self.logic)
        upper = arithmetic.join(uppers, self.weights, self.bias, self.logic)
        return Bounds(lower, upper).negated(self.negated)

    def backward(
        self, result: Bounds, operands: Sequence[Bounds], arithmetic: Arithmetic
    ) -> list[Bounds]:
        """What each operand must be, given the others, for the result to lie within `result`."""
        xp = arithmetic.xp
        least, most = result.negated(self.negated)
        sides = zip(*map(Bounds.negated, operands, self.flips), strict=True)
        lows, highs = (_others(_scaled(x, self.weights), self.logic, arithmetic) for x in sides)
        needed = []
        for weight, low, high, flip in zip(self.weights, lows, highs, self.flips, strict=True):
            floor = _least_term(least + (self.bias - 1), high, self.logic, xp)
            ceiling = _greatest_term(most + (self.bias - 1), low, self.logic, xp)
            # At 0 or 1 the clip hides the sum, and an operand with no weight may be anything.
            lower = xp.where((least > NOISE) & (weight > 0), floor / (weight or 1), 0)
            upper = xp.where((most < 1 - NOISE) & (weight > 0), ceiling / (weight or 1), 1)
            needed.append(Bounds(arithmetic.clip(lower), arithmetic.clip(upper)).negated(flip))
        return needed


IMPLIES = Gate((True, False), (1, 1))
EXCEEDS = Gate((True, False), (1, 1), negated=True)  # a - b, where that is positive.
EITHER = Gate((False, False), (1, 1), logic="goedel")


@cache
def _plain_gate(is_and: bool, count: int, k: int) -> Gate:
    return Gate((is_and,) * count, (1,) * count, k, negated=is_and)


def _scaled(truths: Sequence[Any], weights: Sequence[Any]) -> list[Any]:
    pairs = zip(truths, weights, strict=True)
    return [x if isinstance(w, int) and w == 1 else w * x for x, w in pairs]


def _others(terms: Sequence[Any], logic: str, arithmetic: Arithmetic) -> list[Any]:
    """For each term, S of the others, from running totals so that the work is linear."""
    before, after = [arithmetic.false(terms[0])], [arithmetic.false(terms[0])]
    for first, last in zip(terms[:-1], terms[:0:-1], strict=True):
        before.append(arithmetic.total([before[-1], first], logic))
        after.append(arithmetic.total([after[-1], last], logic))
    return [arithmetic.total(pair, logic) for pair in zip(before, after[::-1], strict=True)]


def _least_term(total: Any, others: Any, logic: str, xp: ModuleType) -> Any:
    """The least t with S(t, others) >= total."""
    return xp.where(others < total - NOISE, _solve(total, others, logic, xp), 0)


def _greatest_term(total: Any, others: Any, logic: str, xp: ModuleType) -> Any:
    """The greatest t with S(t, others) <= total."""
    term = _solve(total, others, logic, xp)
    return xp.where(total < 1 - NOISE, term, xp.inf) if logic == "product" else term


def _solve(total: Any, others: Any, logic: str, xp: ModuleType) -> Any:
    if logic == "product":
        return (total - others) / xp.clip(1 - others, NOISE, None)
    return total if logic == "goedel" else total - others
