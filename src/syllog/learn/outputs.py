"""Between the user's target and the search's outputs: a task going in, rules coming out."""

from collections import defaultdict
from copy import copy

import numpy as np

from syllog.learn.amounts import corrected, decimals_for, noise_of, round_amount
from syllog.learn.constraints import Space
from syllog.learn.losses import Classification, Floats, Regression, Task
from syllog.learn.prepare.examples import Examples
from syllog.learn.prepare.tails import without_strays
from syllog.learn.search.conditions import Conjunction
from syllog.learn.search.draft import Draft
from syllog.learn.start import Start
from syllog.rules import RuleSet, ScoreRule, Statement, round_weight
from syllog.tables import Value

ROWS_FOR_A_WEIGHT = 200  # with more, least squares adds under 1% to the squared error
FARTHEST = 1e6  # standard deviations that the search, which works in float32, can take


class Outputs:
    """Classes in order of frequency, so that their names cannot matter, or a standardised number.

    Two classes need one output, and it is the positive class. With `scores`, the task is to match
    those instead of the examples' own labels. `unit` is what a score of 1 is in the target's units.
    """

    def __init__(self, examples: Examples, scores: Floats | None = None) -> None:
        self._examples = examples
        self._centre, self.unit = 0.0, 1.0
        self._amounts: Floats | None = None  # the numbers to predict, as they are
        self._noise: float | None = None
        self.task: Task
        self.labels: list[Value]
        if examples.classes is None:
            self._amounts = examples.y if scores is None else scores[:, 0]
            y = without_strays(examples.y) if scores is None else scores[:, 0]
            size = float(np.abs(y).max()) or 1.0  # keeps the squares of huge numbers finite
            self._centre = float(np.average(y / size, weights=examples.weight)) * size
            self.unit = float((y / size).std()) * size or size / 1e6
            self.task = Regression((y[None] - self._centre) / self.unit, examples.weight)
            self.labels = [examples.target]
            return
        order = examples.class_order()
        if examples.classes[order[0]] == examples.positive:
            order = order[::-1]
        shares = (examples.y == order[:, None]).astype(np.float64)
        if scores is not None:
            shares = Classification(shares, examples.weight).expected(scores.T[order])
        first = 1 if len(order) == 2 else 0
        self.task = Classification(shares[first:], examples.weight)
        self.labels = [examples.classes[at] for at in order[first:]]

    def on(self, groups: Examples, noise: float | None) -> "Outputs":
        """The same outputs for other rows, each of which may stand for many.

        The means of such rows hide the noise in a number to predict, so it is given.
        """
        other = copy(self)
        other._examples = groups
        if groups.classes is None:
            other._amounts, other._noise = groups.y, noise
            targets = np.clip((groups.y[None] - self._centre) / self.unit, -FARTHEST, FARTHEST)
            other.task = Regression(targets, groups.weight, noise_is_known=True)
        else:
            places = np.array([groups.classes.index(label) for label in self.labels])
            other.task = Classification(1.0 * (groups.y == places[:, None]), groups.weight)
        return other

    def to_rules(
        self, draft: Draft, space: Space, start: Start, taught_from: Task | None = None
    ) -> RuleSet:
        """Round the weights, refit the base to them on the real rows, and word the rules.

        `taught_from` is the task of the teacher, if the draft was fitted to one.
        """
        real = slice(self._examples.table.n_rows)
        truth = draft.given.truth[:, real]
        kept = np.zeros(draft.given.held.shape)
        weights: dict[Conjunction, list[tuple[Value, float]]] = defaultdict(list)
        covers = {rule: space.actual_cover(rule) for rule in draft.rules}
        scores = draft.given.held @ truth * self.unit
        if self._amounts is None:
            fitted = [[*map(round_weight, fit.weights[1:].tolist())] for fit in draft.fits]
        else:
            amounts, noise = self._fit_amounts(draft, self._amounts - scores[0], taught_from)
            fitted = [[round_amount(amount, noise) for amount in amounts[1:].tolist()]]
        for k, (fit, rounded) in enumerate(zip(draft.fits, fitted, strict=True)):
            rows = [*truth[draft.given.free[k]], *(covers[rule] for rule in fit.rules)]
            for weight, row in zip(rounded, rows, strict=True):
                scores[k] += np.float64(weight) * row
            kept[k, draft.given.free[k]] = rounded[: fit.n_fixed - 1]
            for rule, weight in zip(fit.rules, rounded[fit.n_fixed - 1 :], strict=True):
                if weight:
                    weights[rule].append((self.labels[k], weight))
        if self._amounts is None:
            base = self._class_base(scores, np.array([fit.weights[0] for fit in draft.fits]))
        else:
            share = self._examples.weight / self._examples.weight.sum()
            mean = float((self._amounts - scores[0]) @ share)
            mean = round(mean, decimals_for(min(noise, self.unit)) + 1)
            base = [round_weight(mean, 14)]  # further digits are the errors of floating point
        statements: list[Statement] = [ScoreRule(tuple(zip(self.labels, base, strict=True)))]
        statements += start.statements(kept, [self._coverage(row) for row in truth])
        for rule, pairs in weights.items():
            coverage = self._coverage(covers[rule])
            statements.append(ScoreRule(tuple(pairs), space.formula(rule), coverage))
        return RuleSet(statements, start.header(statements))

    def _coverage(self, truth: np.ndarray) -> float:
        return round_weight(float(np.average(truth, weights=self._examples.weight)))

    def _fit_amounts(
        self, draft: Draft, target: Floats, taught_from: Task | None
    ) -> tuple[Floats, float]:
        """The base and weights in the target's units, free of any clipping, and the noise left.

        `target` is what the held weights leave. Weights that a teacher gave are steadier than those
        of least squares, unless the rows are many. They gain only the part that was clipped away.
        """
        fit, space, weight = draft.fits[0], draft.search.space, self._examples.weight
        design = fit.design[:, : len(target)].astype(np.float64)
        amounts = fit.weights * self.unit
        amounts[0] += self._centre
        error = target - amounts @ design
        noise = noise_of(without_strays(error), weight, self.unit)  # of the ordinary rows
        if taught_from is not None and weight.sum() < ROWS_FOR_A_WEIGHT * len(amounts):
            error = self._amounts - (self._centre + self.unit * taught_from.targets[0])
        signs = np.array([0, *draft.given.signs[draft.given.free[0]], *map(space.sign, fit.rules)])
        amounts = corrected(amounts, signs, design, error, weight)
        noise = min(noise, noise_of(target - amounts @ design, weight, self.unit))
        return amounts, self._noise or noise

    def _class_base(self, scores: Floats, base: Floats) -> list[float]:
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
        return [round(value, 3) + 0.0 for value in base.tolist()]
