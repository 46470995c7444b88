"""The statements and the header of a rule set, and what can be read off them without any data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from syllog.errors import SyllogError
from syllog.rules.domains import Domain, find_domains
from syllog.rules.formula import Formula, leaf_name, size_of
from syllog.rules.header import Header, Margins
from syllog.rules.links import Floats, Link
from syllog.rules.normalise.canonical import canonicalise
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.statements import (
    Implication,
    ScoreRule,
    Statement,
    formula_of,
    inputs_of,
    leaves_of,
)
from syllog.rules.text import layout
from syllog.tables import Value


class RuleSetParts:
    """A base class of `RuleSet`, which holds its fields. Only `RuleSet` itself is ever built.

    The code that scores rows needs no more than this, and so does not import `RuleSet`.
    """

    def __init__(
        self,
        statements: Iterable[Statement],
        header: Header | None = None,
        margins: Margins | None = None,
    ) -> None:
        rules, implications, self._header = canonicalise(statements, header)
        self._rules, self._implications = tuple(rules), tuple(implications)
        self._margins = margins or Margins()

    @property
    def header(self) -> Header | None:
        """None only for implications alone."""
        return self._header

    @property
    def link(self) -> Link:
        """The way from scores to a prediction. Rules that predict nothing raise an error."""
        return self._scoring_header.link

    @property
    def classes(self) -> tuple[Value, ...] | None:
        """The labels, in the order of the probability columns. None unless it classifies."""
        return self._header.classes if self._header else None

    @property
    def positive(self) -> Value | None:
        """Of two classes, the one that the threshold and the directions speak of. Else None."""
        return self._header.positive if self._header else None

    @property
    def base(self) -> ScoreRule | None:
        """The score rule with no condition, if there is one."""
        return next((rule for rule in self._rules if rule.condition is None), None)

    @property
    def score_rules(self) -> tuple[ScoreRule, ...]:
        """The score rules other than the base, strongest first."""
        return tuple(rule for rule in self._rules if rule.condition is not None)

    @property
    def conditions(self) -> list[Formula]:
        """The condition of each of `score_rules`."""
        return [rule.condition for rule in self._rules if rule.condition is not None]

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """The code of each of `score_rules`, such as R3. It stays the same when weights change."""
        return layout.rule_codes(self.conditions, self.domains)

    @cached_property
    def groups(self) -> Mapping[str | None, tuple[int, ...]]:
        """The places in `score_rules` of each column's own rules, in the order in which they print.

        The most important column is first. The rules on several columns are last, under None.
        """
        n_outputs = len(self._header.outputs) if self._header else 0
        return layout.group_rules(self.score_rules, self.domains, n_outputs)

    @property
    def weights(self) -> Floats:
        """The weights, shaped (1 + score rules, outputs), with the base first."""
        return self._scoring_header.weight_matrix([self.base, *self.score_rules])

    @cached_property
    def evaluator(self) -> Evaluator:
        """What gives the truth of `conditions` on rows."""
        return Evaluator(self.conditions, self._implications, self.domains)

    @property
    def implications(self) -> tuple[Implication, ...]:
        return self._implications

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The base, the score rules and the implications, which with `header` make this set."""
        return (*self._rules, *self._implications)

    @cached_property
    def columns_used(self) -> tuple[str, ...]:
        """The columns and input predicates that the statements read, in order of appearance."""
        return tuple(dict.fromkeys(map(leaf_name, inputs_of(self.statements))))

    @cached_property
    def domains(self) -> Mapping[str, Domain]:
        """What each column may hold, as the header says or as its conditions imply."""
        return find_domains(self.statements, self._header)

    @property
    def n_conditions(self) -> int:
        """The conditions and predicates in all statements. A range or a set counts once."""
        return sum(1 for _ in leaves_of(self.statements))

    @property
    def size(self) -> int:
        """How many conditions there are to read, in all statements.

        A ramp, a range, a predicate and a test with `or missing` are one each. A set counts one
        for every four members, rounded up.
        """
        return sum(map(size_of, filter(None, map(formula_of, self.statements))))

    @property
    def _scoring_header(self) -> Header:
        if self._header is None:
            raise SyllogError(
                "there is no score rule, so nothing to predict; "
                'add one such as `+1 to "yes" if ...`, or use predicate_bounds'
            )
        return self._header
