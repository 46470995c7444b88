"""A `RuleSet` as a subject of explanations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.decisions import decide, turning_point, weights_of
from syllog.explain.firing import Firing, conditions_of
from syllog.explain.cells import (
    TableSubject,
    beside,
    categories_of,
    table_menu,
    with_all_codes,
    with_columns,
)
from syllog.explain.interventions.subject import Floats, Mask, Menu
from syllog.rules import (
    And,
    Predicate,
    RuleSet,
    bounds_matrix,
    format_formula,
    format_implication,
    leaves_of,
    name_of,
    values_of,
)
from syllog.tables import Column, Numbers, Table, as_table, conform, describe


class RuleSetSubject(TableSubject):
    """Its rules are the score rules, then the implications, which are as active as their bodies.

    To switch implications off row by row, each body is joined with an input predicate of its own.
    """

    batch_rows = 2048

    def __init__(self, rules: RuleSet, to_table: Callable[[Any], Table] = as_table) -> None:
        self.to_table = to_table
        self.rules, self.n_rules, self.names = rules, len(rules), rules.columns_used
        self.classes, self.boundary = rules.classes, turning_point(rules)
        self._domains = rules.domains
        self._weights, self._conditions = weights_of(rules), conditions_of(rules)
        self._switches = [f"\0{at}" for at in range(len(rules.implications))]
        switched = [
            replace(rule, body=And((rule.body, Predicate(switch))))
            for rule, switch in zip(rules.implications, self._switches, strict=True)
        ]
        bodies = [rule.body for rule in switched]
        self._firing = Firing([*self._conditions, *bodies], switched, self._domains)

    def run(
        self, rows: Table, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, Floats]:
        predicted, n_scoring = self.rules.scores(rows), len(self._conditions)
        everything = np.ones((rows.n_rows, self.n_rules), dtype=bool, order="F")
        keep = everything if keep is None else keep
        with quietly():
            all_on = self._with_switches(rows, everything)
            whole = self._firing.truths(all_on)
            if freeze:  # An implication acts as soon as its body may be true.
                upper = bounds_matrix(self._firing.plan, all_on)[1]
                keep = keep & (np.hstack([whole[:, :n_scoring], upper[:, n_scoring:]]) > 0)
            while True:
                is_whole = not self._switches or keep is everything
                truths = whole if is_whole else self._firing.truths(self._with_switches(rows, keep))
                activations = np.multiply(truths, keep, dtype=np.float64, order="F")
                if not prune or not (weak := (activations > 0) & (activations < prune)).any():
                    break
                keep = keep & ~weak
        scores = self._weights[0] + activations[:, :n_scoring] @ self._weights[1:]
        # A sum in another order could decide a tie otherwise than `predict` does.
        untouched = (activations == whole).all(axis=1, keepdims=True)
        return np.where(untouched, predicted, scores), activations

    def decide(self, scores: Floats) -> NDArray[Any]:
        return self.rules.link.decide_scores(scores)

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
        return table_menu(self._without_codes(row), columns, numbers)

    def _column(self, name: str, reference: Table | None) -> Column:
        truth = Column(name, "number", low=0, high=1, whole=True)
        column = with_all_codes(self._domains[name]) if name in self._domains else truth
        if reference is None:
            return replace(column, categories=categories_of(column))
        data = conform(self._without_codes(reference)[name], column)
        if isinstance(data, Numbers):
            data = data.take(~np.isin(data.values, column.special))
        return replace(describe(name, data, private=False), special=column.special)

    def _without_codes(self, table: Table) -> Table:
        coded = {
            name: own for name, own in self._domains.items() if own.missing_codes and name in table
        }
        return with_columns(
            table, {name: own.without_codes(table[name]) for name, own in coded.items()}
        )

    def _with_switches(self, rows: Table, keep: Mask) -> Table:
        if not self._switches:
            return rows
        if rows.n_rows != len(keep):
            rows = rows.take(np.zeros(len(keep), dtype=int))
        states = map(Numbers, keep[:, len(self._conditions) :].T.astype(np.float64))
        return with_columns(rows, dict(zip(self._switches, states, strict=True)))
