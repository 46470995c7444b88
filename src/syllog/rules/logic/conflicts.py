"""The few rules and items of evidence that are enough for a contradiction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from syllog.rules.formula import Leaf, Predicate, leaf_name
from syllog.rules.logic import scalars
from syllog.rules.logic.backward import Reasoning, crossed
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.strata import defined_heads, stratify
from syllog.rules.statements import Implication, inputs_of

Item = Implication | Leaf  # A rule, or the evidence on a predicate or condition.

# The search reruns the rules many times. It stops once it has run this many rules in all.
MAX_RULES_RUN = 50_000
_BATCH = 500  # Items that are tried at once. Memory grows with this times the number of rules.

_ANOTHER_CAUSE = Predicate("\0")  # An input that never has evidence.


class Conflict(NamedTuple):
    """Each entry of `rules` is one rule, or all those of a head that must fail together."""

    crossed: set[Leaf]
    rules: list[tuple[Implication, ...]]
    evidence: list[Leaf]
    is_minimal: bool
    columns: tuple[str, ...]
    closed: tuple[str, ...]


class ConflictSearch:
    """Leaves out rules and evidence for as long as some bounds still cross.

    Leaving something out must never add knowledge, or the search would find conflicts that are
    not there. A defined head is false when all of its rules fail. So it stays defined only while
    all of them are kept, and never becomes so by losing its evidence.
    """

    def __init__(
        self,
        rules: Sequence[Implication],
        evidence: Mapping[Leaf, Interval],
        columns: Iterable[ColumnValues],
    ) -> None:
        self._columns = {column.name: column for column in columns}
        self._evidence, self._work = evidence, 0
        defined = {head for head in defined_heads(rules) if Predicate(head) not in evidence}
        self._definitions: dict[str, list[Implication]] = defaultdict(list)
        for rule in rules:
            if rule.head in defined and not rule.negated:
                self._definitions[rule.head].append(rule)

    def conflicts(self, items: Sequence[Item]) -> Iterator[Conflict]:
        """Minimal conflicts among the items, no two of which share a rule."""
        self._work = 0
        while self._crossed(items):
            kept = self._shrink(items)
            is_minimal = self._work < MAX_RULES_RUN
            rules = [item for item in kept if isinstance(item, Implication)]
            evidence = [item for item in kept if not isinstance(item, Implication)]
            closed, columns = self._closed_heads(kept), self._needed_columns(kept)
            entries = self._entries(rules, closed)
            yield Conflict(self._crossed(kept), entries, evidence, is_minimal, columns, closed)
            used = set(rules)
            items = [item for item in items if item not in used]

    def _shrink(self, items: Sequence[Item]) -> list[Item]:
        """As few of the items as still conflict.

        It tries to drop runs of items, and halves their length each round. So items that play no
        part go many at a time.
        """
        needed: list[Item] = []
        spare, length = list(items), len(items)
        while spare and self._work < MAX_RULES_RUN:
            proved = self._surely_needed(needed, spare)
            needed += [item for item in spare if item in proved]
            spare = [item for item in spare if item not in proved]
            length = max(min(length, len(spare)) // 2, 1)
            before, start = len(spare), 0
            while start < len(spare) and self._work < MAX_RULES_RUN:
                rest = spare[:start] + spare[start + length :]
                if self._crossed(needed + rest):
                    spare = rest
                else:
                    start += length
            if length == 1 and len(spare) == before:
                break
        return needed + spare

    def _surely_needed(self, needed: Sequence[Item], spare: Sequence[Item]) -> set[Item]:
        """Some of the spare items without which no bounds cross, found in one batch.

        Each case of the batch mutes one item, by giving it a confidence of 0 or unknown bounds. If
        nothing crosses then, the item is needed. The reverse does not hold, because a muted item
        still starts backward inference. So `_shrink` tests the other items by really leaving them
        out.
        """
        tried = spare[:_BATCH]
        is_on: dict[object, Any] = dict(zip(tried, 1 - np.eye(len(tried)), strict=True))
        rules, given, columns = self._problem([*needed, *spare])
        muted = [replace(x, confidence=x.confidence * is_on.get(x, 1)) for x in rules]
        for leaf, (lower, upper) in given.items():
            on = is_on.get(leaf, 1)
            given[leaf] = Bounds(lower * on, np.where(on, upper, 1))
        for head, own in self._definitions.items():
            if offs := [1 - is_on[rule] for rule in own if rule in is_on]:
                cause = Predicate(f"\0{head}")
                given[cause] = Bounds(np.zeros(()), sum(offs))
                muted.append(Implication(cause, head, confidence=0))
        crosses = np.zeros(len(tried), bool)
        for bounds in Reasoning(stratify(muted), given, np, columns).known.values():
            crosses |= crossed(bounds, np)
        return {item for item, still in zip(tried, crosses, strict=True) if not still}

    def _closed_heads(self, kept: Sequence[Item]) -> tuple[str, ...]:
        """The heads that must have no other cause than their rules for these items to conflict."""
        present = set(kept)
        whole = [head for head, own in self._definitions.items() if present.issuperset(own)]
        if not whole or self._crossed(kept, opened=whole):
            return ()
        return tuple(
            head
            for head in whole
            if self._work >= MAX_RULES_RUN or not self._crossed(kept, opened=[head])
        )

    def _entries(
        self, rules: Sequence[Implication], closed: Iterable[str]
    ) -> list[tuple[Implication, ...]]:
        """The rules of each closed head are one entry, and any other rule is its own."""
        owns = (tuple(self._definitions[head]) for head in closed)
        together = {rule: own for own in owns for rule in own}
        return list(dict.fromkeys(together.get(rule, (rule,)) for rule in rules))

    def _needed_columns(self, kept: Sequence[Item]) -> tuple[str, ...]:
        """The columns whose conditions have to bear on each other for these items to conflict."""
        rules, given, columns = self._problem(kept)
        if columns and _crossing(rules, given, []):
            return ()
        for column in columns.copy():
            others = [other for other in columns if other is not column]
            if self._work < MAX_RULES_RUN and _crossing(rules, given, others):
                columns = others
            self._work += len(rules)
        return tuple(column.name for column in columns)

    def _crossed(self, items: Iterable[Item], opened: Collection[str] = ()) -> set[Leaf]:
        """The predicates and conditions whose bounds cross, given only these items."""
        return _crossing(*self._problem(items, opened))

    def _problem(
        self, items: Iterable[Item], opened: Collection[str] = ()
    ) -> tuple[list[Implication], dict[Leaf, Bounds], list[ColumnValues]]:
        """The rules, the given bounds and the open columns that these items amount to."""
        kept = dict.fromkeys(items)
        rules = [item for item in kept if isinstance(item, Implication)]
        self._work += len(rules)
        for head in defined_heads(rules):
            own = self._definitions.get(head)
            if not own or head in opened or not all(rule in kept for rule in own):
                rules.append(Implication(_ANOTHER_CAUSE, head, confidence=0))
        given = dict.fromkeys(inputs_of(rules), UNKNOWN)
        names = dict.fromkeys(map(leaf_name, given))
        columns = [self._columns[name] for name in names if name in self._columns]
        given |= {leaf: UNKNOWN for column in columns for leaf in column.leaves}
        given |= {item: self._evidence[item] for item in kept if not isinstance(item, Implication)}
        return rules, {leaf: Bounds(*truth) for leaf, truth in given.items()}, columns


def _crossing(
    rules: Sequence[Implication], given: Mapping[Leaf, Bounds], columns: Sequence[ColumnValues]
) -> set[Leaf]:
    known = Reasoning(stratify(rules), given, scalars, columns).known
    return {leaf for leaf, found in known.items() if crossed(found, scalars)}
