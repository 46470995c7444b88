"""Inference in both directions, for evidence on heads as well as on inputs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from types import ModuleType
from typing import Any

from syllog.rules import limits
from syllog.rules.formula import ALWAYS, Formula, Iff, Leaf, Not, Predicate, Xor, children
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.logic.gates import EITHER, EXCEEDS, NOISE, Arithmetic, Bounds, Gate
from syllog.rules.logic.intervals import (
    Known,
    differences,
    evaluate,
    head_bounds,
    infer,
    rule_bounds,
)
from syllog.rules.logic.strata import Stratum, rules_in
from syllog.rules.statements import Implication

# Truths are compared at this many decimals. Rounding errors lie further out, so they are never
# taken for a contradiction.
DIGITS = 10


def crossed(bounds: Bounds, xp: ModuleType) -> Any:
    """Where the lower bound is above the upper by more than rounding explains."""
    return xp.round(bounds.lower, decimals=DIGITS) > xp.round(bounds.upper, decimals=DIGITS)


def _says_something(bounds: Bounds) -> Any:
    """Where the bounds are tighter than [0, 1]."""
    return (bounds.lower > NOISE) | (bounds.upper < 1 - NOISE)


def _most_for_body(rule: Implication, head: Bounds) -> Any:
    """The greatest truth of a rule's body that keeps its head within these bounds."""
    return head.negated(rule.negated).upper + (1 - rule.confidence)


class Reasoning:
    """Runs the rules forwards and backwards until no bound tightens, and keeps them in `known`.

    `given` has every input, and the heads that have evidence. Backward inference starts from
    those heads, from open ones, from stated facts, and from every head that a rule denies: what
    proves such a head refutes what denies it, and the reverse. Any other head only repeats its
    bodies, so it has nothing to tell them until something is required of it.

    What is known of a condition passes to the other conditions of its column, if that is among
    `columns`. `narrowed` lists those where it did. `last_run` has the `rule_bounds` of each head's
    rules when they last ran, which outside a cycle are the final ones.

    The bounds may be arrays with an entry for each case. No case affects another's result.
    """

    def __init__(
        self,
        strata: Sequence[Stratum],
        given: Known,
        xp: ModuleType,
        columns: Iterable[ColumnValues] = (),
    ) -> None:
        self._columns = {leaf: column for column in columns for leaf in column.leaves}
        self.last_run: dict[Leaf, list[Bounds]] = {}
        self.narrowed: dict[ColumnValues, None] = {}
        self._strata, self._given, self._arithmetic = strata, given, Arithmetic(xp)
        self._required, self._unknown = dict(given), Bounds(xp.zeros(()), xp.ones(()))
        self._sources: set[Leaf] = {
            Predicate(rule.head) for rule in rules_in(strata) if rule.is_stated
        }
        for head in self._sources - given.keys():
            self._required[head] = self._unknown
        self._sources |= given.keys()
        denied = {Predicate(rule.head) for rule in rules_in(strata) if rule.negated}
        self._derived = dict.fromkeys(denied - self._sources, self._unknown)
        self._narrow_columns(given)
        self.known = self._first_known = infer(strata, self._required, xp, self._head_bounds)
        # Every round's bounds are sound, so one that stops at the limit is merely less tight.
        for _ in range(limits.MAX_ROUNDS + sum(len(stratum.rules) for stratum in strata)):
            self._note_derived()
            news = [leaf for _, leaf, bounds in self.demands() if self._require(leaf, bounds)]
            if not news:
                break
            self._narrow_columns(news)
            self.known = infer(strata, self._required, xp, self._head_bounds)

    def demands(self) -> Iterator[tuple[Implication, Leaf, Bounds]]:
        """What each rule requires of each part of its body, from the last heads to the first."""
        for stratum in reversed(self._strata):
            heads = map(Predicate, stratum.rules)
            queue = [x.name for x in heads if x in self._required or x in self._derived]
            waiting = stratum.rules.keys() - queue
            for name in queue:  # It grows, so that one round goes all the way through a cycle.
                for rule, leaf, needed in self._demands_of(stratum.rules[name]):
                    yield rule, leaf, needed
                    if isinstance(leaf, Predicate) and leaf.name in waiting:
                        waiting.remove(leaf.name)
                        queue.append(leaf.name)

    def _demands_of(
        self, rules: Sequence[Implication]
    ) -> Iterator[tuple[Implication, Leaf, Bounds]]:
        head = Predicate(rules[0].head)
        bounds = self._required.get(head, self._unknown)
        if head in self._sources:
            bounds = self._meet(bounds, self.known[head])
        for rule in rules:
            most = _most_for_body(rule, bounds)
            if head in self._derived:
                most = self._arithmetic.xp.minimum(most, self._derived_limit(rule, head))
            body = Bounds(self._arithmetic.false(most), self._arithmetic.clip(most))
            for leaf, needed in self._descend(rule.body, body):
                yield rule, leaf, needed

    def _note_derived(self) -> None:
        """Keep each denied head's latest bounds that do not cross, to reason backwards from.

        Crossed bounds are a contradiction that has been found already. Passing them back would only
        spread it to the evidence, where prediction leaves it in the head.
        """
        xp = self._arithmetic.xp
        for head, old in self._derived.items():
            new = self.known[head]
            stays = crossed(new, xp)
            self._derived[head] = Bounds(*map(xp.where, (stays, stays), old, new))

    def _derived_limit(self, rule: Implication, head: Predicate) -> Any:
        """The most that a denied head allows this body to be, or 1 if that was known at the start.

        So a head does not give its bodies' own bounds back to them, which would clutter the trail.
        """
        most = _most_for_body(rule, self._derived[head])
        at_first = evaluate(rule.body, self._first_known, self._arithmetic).upper
        return self._arithmetic.xp.where(most < at_first - NOISE, most, 1.0)

    def _descend(self, formula: Formula, result: Bounds) -> Iterator[tuple[Leaf, Bounds]]:
        arithmetic = self._arithmetic
        if formula == ALWAYS:
            return
        if not arithmetic.xp.any(_says_something(result)):
            return
        if isinstance(formula, Leaf):
            yield formula, result
            return
        operands = [evaluate(child, self.known, arithmetic) for child in children(formula)]
        if isinstance(formula, Not):
            needed = [result.negated()]
        elif isinstance(formula, Xor | Iff):
            needed = self._at_distance(result.negated(isinstance(formula, Iff)), operands)
        else:
            needed = Gate.of(formula).backward(result, operands, arithmetic)
        for child, bounds in zip(children(formula), needed, strict=True):
            yield from self._descend(child, bounds)

    def _at_distance(self, distance: Bounds, pair: list[Bounds]) -> list[Bounds]:
        above, below = EITHER.backward(
            distance, differences(pair, self._arithmetic), self._arithmetic
        )
        first = EXCEEDS.backward(above, pair, self._arithmetic)
        second = EXCEEDS.backward(below, pair[::-1], self._arithmetic)
        return list(map(self._meet, first, second[::-1]))

    def _narrow_columns(self, leaves: Iterable[Leaf]) -> None:
        """Narrow the columns of these conditions, in the cases where anything is known of them."""
        xp = self._arithmetic.xp
        for column in dict.fromkeys(self._columns[x] for x in leaves if x in self._columns):
            bounds = [self._required[leaf] for leaf in column.leaves]
            is_informed = reduce(or_, map(_says_something, bounds))
            if not xp.any(is_informed):
                continue
            self.narrowed[column] = None
            for leaf, least, most in zip(column.leaves, *column.narrow(bounds), strict=True):
                ends = xp.where(is_informed, least, 0.0), xp.where(is_informed, most, 1.0)
                self._require(leaf, Bounds(*ends))

    def _require(self, leaf: Leaf, bounds: Bounds) -> bool:
        """Hold a predicate or condition to these bounds too, and say whether that tightened it."""
        old = self._required.get(leaf)
        new = self._required[leaf] = self._meet(bounds, old or bounds)
        return old is None or bool(
            self._arithmetic.xp.any(
                (new.lower > old.lower + NOISE) | (new.upper < old.upper - NOISE)
            )
        )

    def _head_bounds(self, rules: Sequence[Implication], known: Known) -> Bounds:
        head = Predicate(rules[0].head)
        each = self.last_run[head] = [rule_bounds(x, known, self._arithmetic) for x in rules]
        bounds = head_bounds(rules, each, self._arithmetic, defined=head not in self._given)
        return self._meet(bounds, self._required.get(head, bounds))

    def _meet(self, a: Bounds, b: Bounds) -> Bounds:
        xp = self._arithmetic.xp
        return Bounds(xp.maximum(a.lower, b.lower), xp.minimum(a.upper, b.upper))
