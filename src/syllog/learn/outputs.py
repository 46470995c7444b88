"""Between the user's target and the search's outputs: a task going in, rules coming out."""

import math
from collections import defaultdict

import numpy as np

from syllog.learn.binning import Binned
from syllog.learn.conditions import Conjunction, to_formula
from syllog.learn.examples import Examples
from syllog.learn.losses import Classification, Floats, Regression, Task
from syllog.learn.selection import Selection
from syllog.rules import RuleSet, ScoreRule, round_weight
from syllog.tables import Value


class Outputs:
    """Classes in order of frequency, so that their names cannot matter, or a standardised number.

    Two classes need one output, and it is the rarer class. With `scores`, the task is to match
    those instead of the examples' own labels.
    """

    def __init__(self, examples: Examples, scores: Floats | None = None) -> None:
        self._examples = examples
        self._centre, self._unit = 0.0, 1.0
        self.task: Task
        self._labels: list[Value]
        if examples.classes is None:
            y = examples.y if scores is None else scores[:, 0]
            size = float(np.abs(y).max()) or 1.0  # keeps the squares of huge numbers finite
            self._centre = float(np.average(y / size, weights=examples.weight)) * size
            self._unit = float((y / size).std()) * size or size
            self.task = Regression((y[None] - self._centre) / self._unit, examples.weight)
            self._labels = [examples.target]
            return
        order = examples.class_order()
        shares = (examples.y == order[:, None]).astype(np.float64)
        if scores is not None:
            shares = Classification(shares, examples.weight).expected(scores.T[order])
        first = 1 if len(order) == 2 else 0
        self.task = Classification(shares[first:], examples.weight)
        self._labels = [examples.classes[at] for at in order[first:]]

    def to_rules(self, selection: Selection, data: Binned) -> RuleSet:
        """Round the weights, refit the base, and word the rules. `data` holds the real rows."""
        selection.finish(data.n_rows)
        weights: dict[Conjunction, list[tuple[Value, float]]] = defaultdict(list)
        scores = np.zeros_like(self.task.targets)
        for label, fit, score in zip(self._labels, selection.fits, scores, strict=True):
            for rule, exact, cover in zip(fit.rules, fit.weights[1:], fit.design[1:], strict=True):
                weight = round_weight(exact * self._unit)
                weights[rule].append((label, weight))
                score += weight / self._unit * cover[: data.n_rows].astype(np.float64)
        base = self._base(scores, np.array([fit.weights[0] for fit in selection.fits]))
        rules = [ScoreRule(tuple(zip(self._labels, base, strict=True)))]
        for rule, pairs in weights.items():
            cover = selection.search.cover(rule)[: data.n_rows]
            coverage = round_weight(np.average(cover, weights=self._examples.weight))
            rules.append(ScoreRule(tuple(pairs), to_formula(rule, data), coverage))
        used = sorted({condition.column for rule in weights for condition in rule})
        return RuleSet(rules, self._examples.header([data.columns[at].name for at in used]))

    def _base(self, scores: Floats, base: Floats) -> list[float]:
        """The base that makes the mean prediction on the training rows equal the mean target."""
        scores = scores + base[:, None]
        for _ in range(20):
            residual, hessian = self.task.derivatives(scores)
            step = np.clip(residual.sum(axis=1) / (hessian.sum(axis=1) + 1e-3), -1, 1)
            step /= min(len(step), 2)  # classes that all move at once would overshoot
            base, scores = base + step, scores + step[:, None]
            if np.abs(step).max() < 1e-4:
                break
        if len(base) > 1:
            base = base - base.mean()
        decimals = 3 - math.floor(math.log10(self._unit * 9.99))
        return [
            round(value, decimals) + 0.0 for value in (self._centre + base * self._unit).tolist()
        ]
