"""A `RuleSet` as a subject of explanations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from syllog.errors import SyllogError
from syllog.explain.of_tables import TableSubject, beside, table_menu
from syllog.explain.subject import Floats, Mask, Menu
from syllog.rules import And, Predicate, RuleSet, format_formula
from syllog.rules.domains import find_domains
from syllog.rules.formula import name_of, values_of
from syllog.rules.matrices import bounds_matrix, weight_matrix
from syllog.rules.plan import Plan
from syllog.rules.printer import format_implication
from syllog.rules.statements import leaves_of
from syllog.tables import Column, Numbers, Table, as_table, conform, describe


class RuleSetSubject(TableSubject):
    """Its rules are the score rules, then the implications, which are as active as their bodies.

    To switch implications off row by row, each body is joined with an input predicate of its own.
    """

    batch_rows = 2048

    def __init__(self, rules: RuleSet, to_table: Callable[[Any], Table] = as_table) -> None:
        self.to_table = to_table
        if rules.header is None:
            raise SyllogError("there is no score rule, so no prediction to explain: add one")
        self.rules, self.n_rules, self.names = rules, len(rules), rules.columns_used
        self.classes, self.threshold = rules.classes, rules.header.threshold
        self._domains = find_domains(rules.statements, rules.header)
        self._weights = weight_matrix(rules.header, [rules.base, *rules.score_rules])
        self._conditions = [rule.condition for rule in rules.score_rules if rule.condition]
        self._switches = [f"\0{at}" for at in range(len(rules.implications))]
        switched = [
            replace(rule, body=And((rule.body, Predicate(switch))))
            for rule, switch in zip(rules.implications, self._switches, strict=True)
        ]
        bodies = [rule.body for rule in switched]
        self._plan = Plan([*self._conditions, *bodies], switched, self._domains)

    def run(
        self, rows: Table, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, Floats]:
        everything = np.ones((rows.n_rows, self.n_rules), dtype=bool)
        keep = everything if keep is None else keep
        n_scoring = len(self._conditions)
        if freeze:
            lower, upper = self._bounds(rows, everything)
            keep = keep & (np.hstack([lower[:, :n_scoring], upper[:, n_scoring:]]) > 0)
        activations = self._bounds(rows, keep)[0] * keep
        while (weak := (activations > 0) & (activations < prune)).any():
            keep = keep & ~weak
            activations = self._bounds(rows, keep)[0] * keep
        return self._weights[0] + activations[:, :n_scoring] @ self._weights[1:], activations

    def word(self, rules: Sequence[int]) -> list[str]:
        texts = [*map(format_formula, self._conditions)]
        texts += map(format_implication, self.rules.implications)
        return [texts[at] for at in rules]

    def menu(self, row: Table, X_ref: Any) -> Menu:
        thresholds: dict[str, list[Any]] = defaultdict(list)
        for leaf in leaves_of(self.rules.statements):
            thresholds[name_of(leaf)] += [0, 1] if isinstance(leaf, Predicate) else values_of(leaf)
        reference = None if X_ref is None else self.to_table(X_ref)
        self.names = [name for name in self.names if name in row]
        columns = [self._column(name, reference) for name in self.names]
        numbers = {
            c.name: beside(thresholds[c.name] or [c.low or 0], c)
            for c in columns
            if c.kind in ("number", "date")
        }
        return table_menu(row, columns, numbers)

    def _column(self, name: str, reference: Table | None) -> Column:
        truth = Column(name, "number", low=0, high=1, whole=True)
        column = self._domains[name].column if name in self._domains else truth
        return column if reference is None else describe(name, conform(reference[name], column))

    def _bounds(self, rows: Table, keep: Mask) -> Floats:
        """The (2, rows, rules) lower and upper truth of each rule, given the implications kept."""
        table = self._with_switches(rows, keep) if self._switches else rows
        return bounds_matrix(self._plan, table)

    def _with_switches(self, rows: Table, keep: Mask) -> Table:
        if rows.n_rows != len(keep):
            rows = rows.take(np.zeros(len(keep), dtype=int))
        columns = [Numbers(on) for on in keep[:, len(self._conditions) :].T.astype(np.float64)]
        return Table(
            [*self._switches, *rows.names],
            len(keep),
            lambda at: columns[at] if at < len(columns) else rows[rows.names[at - len(columns)]],
            rows.named,
        )
