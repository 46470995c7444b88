"""Forward inference with truth bounds.

`xp` is the array namespace of the bounds, `numpy`, `torch` or `scalars`. Nothing is changed in
place, so gradients pass through. Bounds are never sorted: a lower above an upper is a
contradiction.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from heapq import heappop, heappush
from types import ModuleType
from typing import Any

from syllog.rules.formula import ALWAYS, Formula, Iff, Leaf, Not, Predicate, Xor, children
from syllog.rules.logic.gates import EITHER, EXCEEDS, Arithmetic, Bounds, Gate
from syllog.rules.logic.strata import Stratum
from syllog.rules.statements import Implication

NOISE_ULPS = 16  # A gain of fewer units in the last place may come from rounding alone.

Known = Mapping[Leaf, Bounds]
HeadBounds = Callable[[Sequence[Implication], Known], Bounds]


def formula_bounds(formula: Formula, known: Known, xp: ModuleType) -> Bounds:
    """The bounds of a formula, given those of its conditions and predicates."""
    return evaluate(formula, known, Arithmetic(xp))


def infer(
    strata: Iterable[Stratum], inputs: Known, xp: ModuleType, bounds_of: HeadBounds | None = None
) -> dict[Leaf, Bounds]:
    """The bounds of the inputs (conditions and input predicates) and of every head.

    `bounds_of` gives a head's bounds from its rules, where those are not `head_bounds` alone.
    """
    known = dict(inputs)
    bounds_of = bounds_of or partial(defined_bounds, arithmetic=Arithmetic(xp))
    for stratum in strata:
        if stratum.cyclic:
            rise = partial(_rise, stratum, known, bounds_of, xp)
            settle_cycle(stratum, known, _false(known, Arithmetic(xp)), rise)
        else:
            for head, rules in stratum.steps:
                known[head] = bounds_of(rules, known)
    return known


def evaluate(formula: Formula, known: Known, arithmetic: Arithmetic) -> Bounds:
    """`formula_bounds` in any arithmetic."""
    if isinstance(formula, Leaf):
        return known[formula]
    if formula == ALWAYS:
        return Bounds(*[1 - _false(known, arithmetic)] * 2)
    operands = [evaluate(child, known, arithmetic) for child in children(formula)]
    if isinstance(formula, Not):
        return operands[0].negated()
    if isinstance(formula, Xor | Iff):
        distance = EITHER.forward(differences(operands, arithmetic), arithmetic)
        return distance.negated(isinstance(formula, Iff))
    return Gate.of(formula).forward(operands, arithmetic)


def differences(pair: Sequence[Bounds], arithmetic: Arithmetic) -> list[Bounds]:
    """How far each of two truths exceeds the other. The larger is their distance."""
    return [EXCEEDS.forward(pair, arithmetic), EXCEEDS.forward(pair[::-1], arithmetic)]


def rule_bounds(rule: Implication, known: Known, arithmetic: Arithmetic) -> Bounds:
    """An implication's support, and the most that its body can be."""
    body = evaluate(rule.body, known, arithmetic)
    return Bounds(arithmetic.support(body.lower, rule.confidence), body.upper)


def head_bounds(
    rules: Sequence[Implication],
    bounds: Sequence[Bounds],
    arithmetic: Arithmetic,
    defined: bool = True,
) -> Bounds:
    """A head's bounds from those of its rules. Only a `defined` head needs a rule to be true."""
    pairs = list(zip(rules, bounds, strict=True))
    proofs = [found for rule, found in pairs if not rule.negated]
    caps = [1 - found.lower for rule, found in pairs if rule.negated]
    if proofs and defined:
        caps.append(arithmetic.largest([proof.upper for proof in proofs]))
    supports = [proof.lower for proof in proofs] or [arithmetic.false(bounds[0].lower)]
    caps = caps or [1 - arithmetic.false(bounds[0].lower)]
    return Bounds(arithmetic.largest(supports), arithmetic.smallest(caps))


def defined_bounds(rules: Sequence[Implication], known: Known, arithmetic: Arithmetic) -> Bounds:
    """The bounds of a head that has these rules and no evidence of its own."""
    return head_bounds(rules, [rule_bounds(rule, known, arithmetic) for rule in rules], arithmetic)


def rises(old: Any, new: Any, xp: ModuleType) -> Any:
    """Where a turn of a cycle gains more than the ulp or so that rounding alone can add.

    Ignoring such gains row by row also keeps each row's result independent of the other rows.
    """
    return new > old + NOISE_ULPS * xp.finfo(getattr(old, "dtype", float)).eps


def _false(known: Known, arithmetic: Arithmetic) -> Any:
    """False for every row. Rules that read no input have no array to take a shape from."""
    return arithmetic.false(next((bounds.lower for bounds in known.values()), None))


def settle_cycle(
    stratum: Stratum, known: dict[Leaf, Bounds], zero: Any, rise: Callable[[], None]
) -> None:
    """Raise the heads of a cycle from false, which is `zero`, to their least fixed point.

    `rise` runs the cycle's rules on `known` until no bound grows.
    """
    heads = [*map(Predicate, stratum.rules)]
    known.update(dict.fromkeys(heads, Bounds(zero, zero)))
    rise()
    if stratum.excludes:  # The upper bounds start again, under the final lower bounds.
        known.update({head: Bounds(known[head].lower, zero) for head in heads})
        rise()


def _rise(
    stratum: Stratum, known: dict[Leaf, Bounds], bounds_of: HeadBounds, xp: ModuleType
) -> None:
    # A heap of (turn, head), so that each turn visits in order only the heads that may rise.
    due, stale = [(0, head) for head in stratum.rules], set(stratum.rules)
    for turn in stratum.turns():
        while due and due[0][0] == turn:
            _, head = heappop(due)
            stale.remove(head)
            old, new = known[Predicate(head)], bounds_of(stratum.rules[head], known)
            rose = [rises(before, after, xp) for before, after in zip(old, new, strict=True)]
            if xp.any(rose[0] | rose[1]):
                known[Predicate(head)] = Bounds(*map(xp.where, rose, new, old))
                for reader in stratum.readers[head] - stale:
                    heappush(due, (turn + (reader <= head), reader))
                stale |= stratum.readers[head]
        if not due:
            return
