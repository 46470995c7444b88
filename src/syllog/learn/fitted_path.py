"""What a fit hands back: its rules, the models of other sizes, and how they were found."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from syllog.errors import SyllogError, quietly
from syllog.learn.prepare.examples import Examples
from syllog.rules import Floats, Header, Margins, RuleSet, Statement, leaf_name, leaves


class Alternative(NamedTuple):
    """The model of one size, with its estimated score on new rows."""

    size: int
    n_rules: int
    score: float
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class FittedPath:
    """It holds no training row. `header` describes the columns that any of the models reads."""

    rules: RuleSet
    chosen: int  # the size of `rules` among the alternatives
    strategy: str
    alternatives: tuple[Alternative, ...]
    header: Header
    margins: Margins
    floor: float | None = None

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([x[:3] for x in self.alternatives], columns=["size", "rules", "score"])

    def at_size(self, size: int) -> RuleSet:
        """The largest model of at most this size."""
        least = self.alternatives[0].size
        if not isinstance(size, Integral) or size < least:
            raise SyllogError(f"size is {size!r}; give a whole number of {least} or more")
        best = [other for other in self.alternatives if other.size <= size][-1]
        if best.size == self.chosen:
            return self.rules
        return _floored(RuleSet(best.statements, self.header, self.margins), self)

    def at_least(self, floor: float | None) -> "FittedPath":
        """The same models, of which none predicts less than `floor`."""
        path = replace(self, floor=floor)
        return replace(path, rules=_floored(self.rules, path))


def _floored(rules: RuleSet, path: FittedPath) -> RuleSet:
    """The header names the floor only if the rules could add up to less."""
    header, floor = rules.header, path.floor
    if floor is None or header is None or header.multiplied:
        return rules
    if rules.weights[0, 0] + np.minimum(rules.weights[1:], 0).sum() >= floor:
        return rules
    return RuleSet(rules.statements, replace(header, floor=floor), path.margins)


def importances(rules: RuleSet, examples: Examples) -> Floats:
    """For each of the table's columns, its share of how far the rules move the score.

    A column moves the score by the standard deviation of its rules' sum on these rows. A rule on
    several columns gives each an equal part.
    """
    reads = [_columns_behind(rules, rule.condition) for rule in rules.score_rules]
    with quietly():
        truth = rules.activations(examples.table.take(slice(20_000)))  # in their shuffled order
    weight = examples.weight[: len(truth)] / examples.weight[: len(truth)].sum()
    truth -= weight @ truth
    covariance, weights = truth.T @ (truth * weight[:, None]), rules.weights[1:]
    weights = weights / (np.abs(weights).max(initial=0) or 1)  # keeps the squares finite
    moves = dict.fromkeys(examples.table.names, 0.0)
    for name in moves.keys() & rules.columns_used:
        own = weights * np.array([(name in names) / max(len(names), 1) for names in reads])[:, None]
        moves[name] = float(np.sqrt(np.abs((own * (covariance @ own)).sum())))
    return np.array([*moves.values()]) / (sum(moves.values()) or 1)


def _columns_behind(rules: RuleSet, condition: object) -> set[str]:
    names = [*map(leaf_name, leaves(condition))]  # type: ignore[arg-type]
    for name in names:  # The list grows by what each head reads.
        bodies = (rule.body for rule in rules.implications if rule.head == name)
        names += {leaf_name(leaf) for body in bodies for leaf in leaves(body)} - {*names}
    return {*names} & {*rules.columns_used}
