"""A rule set as audits read it. All that does not depend on the evidence is worked out once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from syllog.rules.domains import Domain
from syllog.rules.formula import Leaf, Predicate, leaf_name, leaves
from syllog.rules.header import Header
from syllog.rules.logic.columns import ColumnValues, tested_columns
from syllog.rules.logic.evidence import EvidenceReader, Interval
from syllog.rules.logic.gates import NOISE
from syllog.rules.logic.settling import find_settlements
from syllog.rules.logic.strata import stratify
from syllog.rules.statements import Implication, ScoreRule, Statement, inputs_of
from syllog.rules.text.printer import format_implication, format_leaf_name, format_rule

_REMEMBERED = 4096  # Searches for settling evidence. The cases of a file often need the same one.


class Wording(NamedTuple):
    """A rule's text, and the names of the predicates and conditions in it, with the head last."""

    text: str
    names: tuple[str, ...]


class Knowledge:
    """The rules in the order of inference, with their names and their columns.

    Attributes
    ----------
    heads
        The rules of each head. A head comes after those that it reads.
    names, leaves
        The name of each predicate and condition, and the reverse.
    read
        From a case's values to the bounds that they state.
    """

    def __init__(
        self, statements: Sequence[Statement], header: Header | None, domains: Mapping[str, Domain]
    ) -> None:
        self._source, self.header = (statements, header, domains), header
        self.rules = [rule for rule in statements if isinstance(rule, Implication)]
        self.score_rules = [rule for rule in statements if isinstance(rule, ScoreRule)]
        self.strata = stratify(self.rules)
        self.heads = {Predicate(x): own for s in self.strata for x, own in s.rules.items()}
        cycles = (s for s in self.strata if s.cyclic or s.excludes)
        self.cyclic_heads = {Predicate(name) for stratum in cycles for name in stratum.rules}
        self.inputs = inputs_of(statements)
        self.names = {leaf: format_leaf_name(leaf) for leaf in [*self.inputs, *self.heads]}
        self.leaves = {name: leaf for leaf, name in self.names.items()}
        self.columns = {column.name: column for column in tested_columns(self.inputs, domains)}
        self.read = EvidenceReader(statements, domains)
        self.settlements = lru_cache(_REMEMBERED)(find_settlements)
        self._wordings: dict[int, Wording] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Knowledge, self._source  # The caches cannot be pickled, and need not be.

    def open_columns(self, given: Mapping[Leaf, Interval]) -> list[ColumnValues]:
        """The columns of which the evidence does not give the value."""
        return [column for column in self.columns.values() if column.is_open(given)]

    def fitting_columns(self, given: Mapping[Leaf, Interval]) -> list[ColumnValues]:
        """The columns of which some value fits the evidence. An unlisted category may fit none."""
        return [
            column
            for column in self.columns.values()
            if column.is_open(given)
            or all(lower <= upper + NOISE for lower, upper in column.implied(given).values())
        ]

    def wording(self, rule: Implication) -> Wording:
        """The words for one of `rules`. It is looked up by identity, since hashing it is slow."""
        if id(rule) not in self._wordings:
            names = (self.names[x] for x in [*leaves(rule.body), Predicate(rule.head)])
            self._wordings[id(rule)] = Wording(format_implication(rule), (*dict.fromkeys(names),))
        return self._wordings[id(rule)]

    @cached_property
    def score_texts(self) -> list[str]:
        """The text of each score rule but the base."""
        return [format_rule(rule, self.header) for rule in self.score_rules if rule.condition]

    @cached_property
    def readers(self) -> dict[str, list[Implication]]:
        """The rules whose bodies read each predicate or column."""
        readers = defaultdict(list)
        for rule in self.rules:
            for name in dict.fromkeys(map(leaf_name, leaves(rule.body))):
                readers[name].append(rule)
        return dict(readers)

    @cached_property
    def runs_backwards(self) -> bool:
        """Whether a stated fact, an open head or a denied one starts backward inference."""
        return any(rule.is_stated or rule.negated for rule in self.rules)
