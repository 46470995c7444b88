"""A `RuleSet` as a subject of explanations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from syllog.errors import quietly
from syllog.explain.cells import with_columns
from syllog.explain.interventions.subject import Mask, TableSubject
from syllog.rules import (
    And,
    Evaluator,
    Floats,
    Predicate,
    RuleSet,
    format_formula,
    format_implication,
)
from syllog.tables import Numbers, Table, as_table


class RuleSetSubject(TableSubject):
    """Its rules are the score rules, then the implications, which are as active as their bodies.

    To switch implications off row by row, each body is joined with an input predicate of its own.
    """

    def __init__(self, rules: RuleSet, to_table: Callable[[Any], Table] = as_table) -> None:
        self.to_table = to_table
        self.rules, self.n_rules = rules, len(rules)
        self.classes, self.link = rules.classes, rules.link
        self._weights, self._conditions = rules.weights, rules.conditions
        self._switches = [f"\0{at}" for at in range(len(rules.implications))]
        switched = [
            replace(rule, body=And((rule.body, Predicate(switch))))
            for rule, switch in zip(rules.implications, self._switches, strict=True)
        ]
        bodies = [rule.body for rule in switched]
        self._evaluator = Evaluator([*self._conditions, *bodies], switched, rules.domains)

    def run(
        self, rows: Table, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, Floats]:
        predicted, n_scoring = self.rules.scores(rows), len(self._conditions)
        everything = np.ones((rows.n_rows, self.n_rules), dtype=bool, order="F")
        keep = everything if keep is None else keep
        with quietly():
            all_on = self._with_switches(rows, everything)
            truths = whole = self._evaluator.truths(all_on)
            if freeze:  # An implication acts as soon as its body may be true.
                upper = self._evaluator.bounds(all_on)[1]
                keep = keep & (np.hstack([whole[:, :n_scoring], upper[:, n_scoring:]]) > 0)
            while True:  # Pruning an implication can weaken the rules that follow from it.
                if self._switches and keep is not everything:
                    truths = self._evaluator.truths(self._with_switches(rows, keep))
                activations = np.multiply(truths, keep, dtype=np.float64, order="F")
                if not prune or not (weak := (activations > 0) & (activations < prune)).any():
                    break
                keep = keep & ~weak
        scores = self._weights[0] + activations[:, :n_scoring] @ self._weights[1:]
        # A sum in another order could decide a tie otherwise than `predict` does.
        untouched = (activations == whole).all(axis=1, keepdims=True)
        return np.where(untouched, predicted, scores), activations

    def prunings(self, rows: Table, levels: Sequence[float]) -> Iterator[tuple[Floats, int]]:
        """Without implications no rule depends on another, so one run serves every level."""
        if self._switches:
            yield from super().prunings(rows, levels)
            return
        scores = self.rules.scores(rows).T
        with quietly():
            truths = self._evaluator.truths(rows).T
        n_silent = truths.size - int(np.count_nonzero(truths != 0))
        for level in [0, *levels]:
            is_off = truths < level
            lost = self._weights[1:].T @ (truths * is_off)
            yield (scores - lost).T, truths.size - max(int(np.count_nonzero(is_off)), n_silent)

    def usual(self, rows: Table | None) -> Floats:
        """Only score rules have a usual share. An implication that is not kept is off."""
        means = np.zeros((self.n_rules, 1))
        means[: len(self._conditions), 0] = (
            [rule.coverage or 0.0 for rule in self.rules.score_rules]
            if rows is None
            else self.run(rows)[1][:, : len(self._conditions)].mean(axis=0)
        )
        return means

    def against(self, row: Table, keep: Mask, usual: Floats) -> Floats:
        others = (~keep * usual.T)[:, : len(self._conditions)]
        return self.run(row, keep, freeze=True)[0] + others @ self._weights[1:]

    def word(self, rules: Sequence[int]) -> list[str]:
        texts = [*map(format_formula, self._conditions)]
        texts += map(format_implication, self.rules.implications)
        return [texts[at] for at in rules]

    def _with_switches(self, rows: Table, keep: Mask) -> Table:
        if not self._switches:
            return rows
        if rows.n_rows != len(keep):
            rows = rows.take(np.zeros(len(keep), dtype=int))
        states = map(Numbers, keep[:, len(self._conditions) :].T.astype(np.float64))
        return with_columns(rows, dict(zip(self._switches, states, strict=True)))
