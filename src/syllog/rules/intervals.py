"""Truth bounds under the Lukasiewicz connectives, and forward inference with them.

`xp` is the array namespace of the bounds, `numpy` or `torch`. Nothing is changed in place, so
gradients pass through. Bounds are never sorted: a lower above an upper is a contradiction.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from types import ModuleType
from typing import Any, NamedTuple, assert_never

from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.formula import (
    And,
    AtLeast,
    Formula,
    Iff,
    Implies,
    Leaf,
    Not,
    Or,
    Predicate,
    Xor,
    children,
)
from syllog.rules.statements import Implication
from syllog.rules.strata import Stratum


class Bounds(NamedTuple):
    """The least and the greatest that a truth value can be: two arrays of one shape."""

    lower: Any
    upper: Any


def formula_bounds(formula: Formula, known: Mapping[Leaf, Bounds], xp: ModuleType) -> Bounds:
    """The bounds of a formula, given those of its conditions and predicates."""
    if isinstance(formula, Leaf):
        return known[formula]
    operands = [formula_bounds(child, known, xp) for child in children(formula)]
    match formula:
        case Not():
            return _not(operands[0])
        case And():
            return _each(lambda *truths: 1 - sum(1 - truth for truth in truths), operands, xp)
        case Or():
            return _at_least(1, operands, xp)
        case AtLeast(k):
            return _at_least(k, operands, xp)
        case Implies():
            return _at_least(1, [_not(operands[0]), operands[1]], xp)
        case Xor():
            return _distance(operands[0], operands[1], xp)
        case Iff():
            return _not(_distance(operands[0], operands[1], xp))
    assert_never(formula)


def infer(
    strata: Iterable[Stratum], inputs: Mapping[Leaf, Bounds], xp: ModuleType
) -> dict[Leaf, Bounds]:
    """The bounds of the inputs (conditions and input predicates) and of every head."""
    known = dict(inputs)
    for stratum in strata:
        if stratum.cyclic:
            _settle(stratum, known, xp)
        else:
            for head, rules in stratum.rules.items():
                known[Predicate(head)] = _head_bounds(rules, known, xp)
    return known


def _not(operand: Bounds) -> Bounds:
    return Bounds(1 - operand.upper, 1 - operand.lower)


def _at_least(k: int, operands: Sequence[Bounds], xp: ModuleType) -> Bounds:
    return _each(lambda *truths: sum(truths) - (k - 1), operands, xp)


def _each(rising: Callable[..., Any], operands: Sequence[Bounds], xp: ModuleType) -> Bounds:
    """Apply a rising function to the lowers and to the uppers."""
    return Bounds(*(xp.clip(rising(*side), 0, 1) for side in zip(*operands, strict=True)))


def _distance(a: Bounds, b: Bounds, xp: ModuleType) -> Bounds:
    """The bounds of |a - b|."""
    lower = xp.maximum(a.lower - b.upper, b.lower - a.upper)
    upper = xp.maximum(a.upper - b.lower, b.upper - a.lower)
    return Bounds(xp.clip(lower, 0, 1), xp.clip(upper, 0, 1))


def _head_bounds(
    rules: Sequence[Implication], known: Mapping[Leaf, Bounds], xp: ModuleType
) -> Bounds:
    lowers, uppers, caps = [], [], []
    for rule in rules:
        body = formula_bounds(rule.body, known, xp)
        support = xp.clip(body.lower - (1 - rule.confidence), 0, 1)
        if rule.negated:
            caps.append(1 - support)
        else:
            lowers.append(support)
            uppers.append(body.upper)
    if not lowers:  # Nothing defines the head, so it is unknown but for what denies it.
        return Bounds(xp.zeros_like(caps[0]), reduce(xp.minimum, caps))
    upper = reduce(xp.minimum, caps, reduce(xp.maximum, uppers))
    return Bounds(reduce(xp.maximum, lowers), upper)


def _settle(stratum: Stratum, known: dict[Leaf, Bounds], xp: ModuleType) -> None:
    """Raise the heads of a cycle from false to their least fixed point."""
    # A cycle that reads nothing but itself has no array to take a shape from.
    zero = xp.zeros_like(next(iter(known.values())).lower) if known else xp.zeros(())
    known.update({Predicate(head): Bounds(zero, zero) for head in stratum.rules})
    # Rounding alone can add an ulp at every turn. Ignoring such gains row by row also keeps each
    # row's result independent of how long the other rows take.
    noise = 16 * xp.finfo(zero.dtype).eps
    stale = set(stratum.rules)
    for _ in range(limits.MAX_SWEEPS + len(stale)):
        for head in (head for head in stratum.rules if head in stale):
            stale.remove(head)
            old, new = known[Predicate(head)], _head_bounds(stratum.rules[head], known, xp)
            rose = [after > before + noise for before, after in zip(old, new, strict=True)]
            if xp.any(rose[0] | rose[1]):
                known[Predicate(head)] = Bounds(*map(xp.where, rose, new, old))
                stale |= stratum.readers[head]
        if not stale:
            return
    raise SyllogError(
        f"the cycle through {next(iter(stratum.rules))!r} still rises after "
        f"{limits.MAX_SWEEPS:,} turns; split each | in it into separate implications"
    )
