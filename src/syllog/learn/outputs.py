"""Between the user's target and the search's outputs: a task going in, rules coming out."""

import math
from collections import defaultdict
from copy import copy

import numpy as np

from syllog.learn.conditions import Conjunction
from syllog.learn.constraints import Space
from syllog.learn.examples import Examples
from syllog.learn.losses import Classification, Floats, Regression, Task
from syllog.learn.search.draft import Draft
from syllog.learn.start import Start
from syllog.learn.tails import without_strays
from syllog.rules import Header, RuleSet, ScoreRule, round_weight
from syllog.rules.formula import name_of
from syllog.rules.statements import Statement, inputs_of
from syllog.tables import Value


class Outputs:
    """Classes in order of frequency, so that their names cannot matter, or a standardised number.

    Two classes need one output, and it is the rarer class. With `scores`, the task is to match
    those instead of the examples' own labels. `unit` is what a score of 1 is in the target's units.
    """

    def __init__(self, examples: Examples, scores: Floats | None = None) -> None:
        self._examples = examples
        self._centre, self.unit = 0.0, 1.0
        self.task: Task
        self.labels: list[Value]
        if examples.classes is None:
            y = without_strays(examples.y, examples.target) if scores is None else scores[:, 0]
            size = float(np.abs(y).max()) or 1.0  # keeps the squares of huge numbers finite
            self._centre = float(np.average(y / size, weights=examples.weight)) * size
            self.unit = float((y / size).std()) * size or size / 1e6
            self.task = Regression((y[None] - self._centre) / self.unit, examples.weight)
            self.labels = [examples.target]
            return
        order = examples.class_order()
        shares = (examples.y == order[:, None]).astype(np.float64)
        if scores is not None:
            shares = Classification(shares, examples.weight).expected(scores.T[order])
        first = 1 if len(order) == 2 else 0
        self.task = Classification(shares[first:], examples.weight)
        self.labels = [examples.classes[at] for at in order[first:]]

    def on(self, groups: Examples) -> "Outputs":
        """The same outputs for other rows, each of which may stand for many."""
        other = copy(self)
        other._examples = groups
        if groups.classes is None:
            targets = (groups.y[None] - self._centre) / self.unit
            other.task = Regression(targets, groups.weight, noise_is_known=True)
        else:
            places = np.array([groups.classes.index(label) for label in self.labels])
            other.task = Classification(1.0 * (groups.y == places[:, None]), groups.weight)
        return other

    @property
    def towards(self) -> int:
        """-1 where the one output is the first of two classes: `monotone` speaks of the second."""
        classes = self._examples.classes
        return -1 if classes and self.labels == [classes[0]] else 1

    def to_rules(self, draft: Draft, space: Space, start: Start) -> RuleSet:
        """Round the weights, refit the base to them on the real rows, and word the rules."""
        real = slice(self._examples.table.n_rows)
        truth = draft.given.truth[:, real]
        kept = np.zeros(draft.given.held.shape)
        weights: dict[Conjunction, list[tuple[Value, float]]] = defaultdict(list)
        scores = draft.given.held @ truth
        for k, fit in enumerate(draft.fits):
            rounded = [round_weight(weight * self.unit) for weight in fit.weights[1:]]
            scores[k] += np.divide(rounded, self.unit) @ fit.design[1:, real]
            kept[k, draft.given.free[k]] = rounded[: fit.n_fixed - 1]
            for rule, weight in zip(fit.rules, rounded[fit.n_fixed - 1 :], strict=True):
                weights[rule].append((self.labels[k], weight))
        base = self._base(scores, np.array([fit.weights[0] for fit in draft.fits]))
        statements: list[Statement] = [ScoreRule(tuple(zip(self.labels, base, strict=True)))]
        statements += start.statements(kept, [self._coverage(row) for row in truth])
        for rule, pairs in weights.items():
            coverage = self._coverage(draft.search.cover(rule)[real])
            statements.append(ScoreRule(tuple(pairs), space.formula(rule), coverage))
        used = {name_of(leaf) for leaf in inputs_of(statements)}
        columns = tuple(start.column(name) for name in self._examples.table.names if name in used)
        target, classes = self._examples.target, self._examples.classes
        return RuleSet(statements, Header(target, classes, columns, start.threshold))

    def _coverage(self, truth: np.ndarray) -> float:
        return round_weight(float(np.average(truth, weights=self._examples.weight)))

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
        decimals = 3 - math.floor(math.log10(self.unit) + 0.999)
        return [
            round(value, decimals) + 0.0 for value in (self._centre + base * self.unit).tolist()
        ]
