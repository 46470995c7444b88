"""The part of a knowledge base in which further evidence could still move a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from syllog.rules.formula import Leaf, Predicate, leaf_name, leaves
from syllog.rules.logic import scalars
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import Arithmetic, Bounds
from syllog.rules.logic.intervals import Known, defined_bounds, evaluate, infer
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.logic.settling import Problem
from syllog.rules.statements import Implication, leaves_of


class Scope:
    """Cuts one case down to the rules that matter for a verdict, so that searches are short.

    Further evidence only narrows bounds. So a body whose truth is already exact stays as it is,
    and is replaced by a constant. Nothing that only such bodies read needs to be asked about.
    """

    def __init__(self, knowledge: Knowledge, given: Mapping[Leaf, Interval], known: Known) -> None:
        self._knowledge, self._given, self._arithmetic = knowledge, given, Arithmetic(scalars)
        self._open = {column.name: column for column in knowledge.open_columns(given)}
        # Filling in an empty cell is the exception: it turns `is missing` from true to false.
        blank = {x for own in self._open.values() if own.is_blank(given) for x in own.gap_tests}
        self._cut: dict[int, tuple[Implication, float | None]] = {}
        self._runs_backwards = knowledge.runs_backwards or any(
            head in given for head in knowledge.heads
        )
        # What backward inference found does not count, since it needs the rules that it came by.
        if blank or self._runs_backwards:
            start = {x: UNKNOWN if x in blank else ends for x, ends in given.items()}
            inputs = {leaf: Bounds(*ends) for leaf, ends in start.items()}
            known = infer(knowledge.strata, inputs, scalars, self._head_bounds)
        self._known = known

    def problem(self, target: Leaf) -> Problem:
        """The rules and the evidence that a search for ways to settle `target` has to run."""
        names = self._connected(target)
        heads = self._knowledge.heads
        cut = [self._cut_rule(rule) for name in names for rule in heads.get(Predicate(name), ())]
        rules = tuple(dict.fromkeys(rule for rule, _ in cut))
        columns = tuple(self._open[name] for name in names if name in self._open)

        given: dict[Leaf, Interval] = {}
        constants = {rule.body: Bounds(truth, truth) for rule, truth in cut if truth is not None}
        read = [*leaves_of(rules), *(Predicate(rule.head) for rule in rules), target]
        for leaf in [*read, *(leaf for column in columns for leaf in column.leaves)]:
            if leaf in self._given:
                given[leaf] = self._given[leaf]
            elif leaf_name(leaf) not in names:
                given[leaf] = constants.get(leaf) or _floats(self._known[leaf])
        return Problem(target, rules, tuple(given.items()), columns, tuple(names))

    def _connected(self, target: Leaf) -> dict[str, None]:
        """The names behind the target and, if inference runs backwards, those that follow too."""
        queue, found = [leaf_name(target)], dict[str, None]()
        for name in queue:  # It grows.
            if name in found:
                continue
            found[name] = None
            for rule in self._knowledge.heads.get(Predicate(name), ()):
                if self._is_open(rule):
                    read = leaves(rule.body)
                    queue += (leaf_name(x) for x in read if not _is_exact(self._known[x]))
            if self._runs_backwards and (name in self._open or not self._is_settled(name)):
                queue += (x.head for x in self._knowledge.readers.get(name, ()) if self._is_open(x))
        return found

    def _is_settled(self, name: str) -> bool:
        return _is_exact(self._known.get(Predicate(name), Bounds(0, 0)))

    def _is_open(self, rule: Implication) -> bool:
        return self._cut_rule(rule)[1] is None

    def _cut_rule(self, rule: Implication) -> tuple[Implication, float | None]:
        """The rule as the search runs it, and the truth of its body if that became a constant."""
        if id(rule) not in self._cut:
            body = evaluate(rule.body, self._known, self._arithmetic)
            if _is_exact(body) and not rule.is_stated:
                constant = Predicate(f"\0{float(body.lower)}")
                self._cut[id(rule)] = replace(rule, body=constant), float(body.lower)
            else:
                self._cut[id(rule)] = rule, None
        return self._cut[id(rule)]

    def _head_bounds(self, rules: Sequence[Implication], known: Known) -> Bounds:
        """A head that a rule denies stays open, since backward inference may pass through it."""
        if stated := self._given.get(Predicate(rules[0].head)):
            return Bounds(*stated)
        if any(rule.negated for rule in rules):
            return Bounds(*UNKNOWN)
        return defined_bounds(rules, known, self._arithmetic)


def _floats(bounds: Bounds) -> Interval:
    return float(bounds.lower), float(bounds.upper)


def _is_exact(bounds: Bounds) -> bool:
    return bool(bounds.lower == bounds.upper)
