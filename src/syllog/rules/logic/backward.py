"""Inference in both directions, for evidence on heads as well as on inputs."""

from collections.abc import Iterable, Iterator, Sequence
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
    return xp.round(bounds.lower, DIGITS) > xp.round(bounds.upper, DIGITS)


class Reasoning:
    """Runs the rules forwards and backwards until no bound tightens, and keeps them in `known`.

    `given` has every input, and the heads that have evidence. Backward inference starts from
    those heads, from open ones and from stated facts. Without any of these, `known` is what
    forward inference gives.

    What is found of a condition passes to the other conditions of its column, if that is among
    `columns`. `narrowed` lists those where it did. `last_run` has the `rule_bounds` of each head's
    rules when they last ran, which outside a cycle are the final ones.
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
        self._required = dict(given)
        self._sources: set[Leaf] = {
            Predicate(rule.head) for rule in rules_in(strata) if rule.is_stated
        }
        for head in self._sources - given.keys():
            self._required[head] = Bounds(xp.zeros(()), xp.ones(()))
        self._sources |= given.keys()
        # Every round's bounds are sound, so one that stops at the limit is merely less tight.
        for _ in range(limits.MAX_ROUNDS + sum(len(stratum.rules) for stratum in strata)):
            self.known = infer(strata, self._required, xp, self._head_bounds)
            news = [leaf for _, leaf, bounds in self.demands() if self._require(leaf, bounds)]
            if not news:
                break
            for column in dict.fromkeys(self._columns[x] for x in news if x in self._columns):
                self._narrow(column)

    def demands(self) -> Iterator[tuple[Implication, Leaf, Bounds]]:
        """What each rule requires of each part of its body, from the last heads to the first."""
        for stratum in reversed(self._strata):
            queue = [name for name in stratum.rules if Predicate(name) in self._required]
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
        bounds = self._required[head]
        if head in self._sources:
            bounds = self._meet(bounds, self.known[head])
        for rule in rules:
            most = bounds.negated(rule.negated).upper + (1 - rule.confidence)
            body = Bounds(self._arithmetic.false(most), self._arithmetic.clip(most))
            for leaf, needed in self._descend(rule.body, body):
                yield rule, leaf, needed

    def _descend(self, formula: Formula, result: Bounds) -> Iterator[tuple[Leaf, Bounds]]:
        arithmetic = self._arithmetic
        if formula == ALWAYS:
            return
        if not arithmetic.xp.any((result.lower > NOISE) | (result.upper < 1 - NOISE)):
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

    def _narrow(self, column: ColumnValues) -> None:
        self.narrowed[column] = None
        lower, upper = column.narrow([self._required[leaf] for leaf in column.leaves])
        for leaf, least, most in zip(column.leaves, lower, upper, strict=True):
            self._require(leaf, Bounds(least, most))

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
