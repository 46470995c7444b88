"""The few rules and items of evidence that are enough for a contradiction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from syllog.rules.formula import Leaf, Predicate
from syllog.rules.logic.backward import Reasoning, crossed
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.strata import defined_heads, stratify
from syllog.rules.statements import Implication, inputs_of

Item = Implication | Leaf  # A rule, or the evidence on a predicate or condition.

# The search reruns the rules for each item that it keeps, which is quadratic in a conflict's size.
# This many rules in all its runs are enough for a conflict of about 200.
MAX_RULES_RUN = 100_000

_ANOTHER_CAUSE = Predicate("\0")  # An input that never has evidence.


class Conflict(NamedTuple):
    """Each entry of `rules` is one rule, or all those of a head that must fail together."""

    crossed: set[Leaf]
    rules: list[tuple[Implication, ...]]
    evidence: list[Leaf]
    is_minimal: bool


class ConflictSearch:
    """Leaves out rules and evidence for as long as some bounds still cross.

    Leaving something out must never add knowledge, or the search would find conflicts that are
    not there. A defined head is false when all of its rules fail. So it stays defined only while
    all of them are kept, and never becomes so by losing its evidence.
    """

    def __init__(self, rules: Sequence[Implication], evidence: Mapping[Leaf, Interval]) -> None:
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
            yield Conflict(self._crossed(kept), self._entries(rules, kept), evidence, is_minimal)
            used = set(rules)
            items = [item for item in items if item not in used]

    def _shrink(self, items: Sequence[Item]) -> list[Item]:
        """Drop runs of items, halving their length, so that idle items go many at a time."""
        kept, length = list(items), max(len(items) // 2, 1)
        while True:
            before, start = len(kept), 0
            while start < len(kept) and self._work < MAX_RULES_RUN:
                rest = kept[:start] + kept[start + length :]
                if self._crossed(rest):
                    kept = rest
                else:
                    start += length
            if length == 1 and len(kept) == before:
                return kept
            length = max(min(length, len(kept)) // 2, 1)

    def _entries(
        self, rules: Sequence[Implication], kept: Sequence[Item]
    ) -> list[tuple[Implication, ...]]:
        """Where the conflict needs a head to have no other cause, its rules are one entry."""
        present = set(rules)
        together: dict[Implication, tuple[Implication, ...]] = {}
        for head, own in self._definitions.items():
            is_whole = len(own) > 1 and all(rule in present for rule in own)
            if is_whole and not self._crossed(kept, opened=[head]):
                together |= dict.fromkeys(own, tuple(own))
        return list(dict.fromkeys(together.get(rule, (rule,)) for rule in rules))

    def _crossed(self, items: Iterable[Item], opened: Collection[str] = ()) -> set[Leaf]:
        """The predicates and conditions whose bounds cross, given only these items."""
        kept = dict.fromkeys(items)
        rules = [item for item in kept if isinstance(item, Implication)]
        self._work += len(rules)
        for head in defined_heads(rules):
            own = self._definitions.get(head)
            if not own or head in opened or not all(rule in kept for rule in own):
                rules.append(Implication(_ANOTHER_CAUSE, head, confidence=0))
        given = dict.fromkeys(inputs_of(rules), UNKNOWN)
        given |= {item: self._evidence[item] for item in kept if not isinstance(item, Implication)}
        bounds = {leaf: Bounds(*np.array(truth)) for leaf, truth in given.items()}
        known = Reasoning(stratify(rules), bounds, np).known
        return {leaf for leaf, found in known.items() if crossed(found)} - {_ANOTHER_CAUSE}
