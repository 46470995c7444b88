"""The default objective for a number: Gaussian error, with a variance that the fit estimates."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from syllog.learn.objectives.protocol import ROWS_FOR_A_WEIGHT, Fitted, Objective, Outputs
from syllog.learn.objectives.tails import without_strays
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.examples import Examples
from syllog.rules import Floats, RuleSet, round_weight

LEAST_VARIANCE = 1e-10  # of a standardised target, so that an exact fit chases no rounding errors
LEAST_NOISE = 1e-9  # of the target's spread; below it lie the errors of floating point
FARTHEST = 1e6  # standard deviations that the search, which works in float32, can take
TRACE = 1e-12  # of a ridge, so that rules which hold on the same rows have one solution
STEPS_IN_NOISE = 20  # rounding moves a weight by at most a fortieth of the noise


class SquaredError(Objective):
    """The search sees the target standardised and clipped. The final weights see it as it is."""

    quadratic = tames_tails = pools_targets = True
    slack, effect_variance = 0.0, 0.25

    def loss(self, targets: Floats, scores: Floats) -> Floats:
        return (targets - scores) ** 2 / 2

    def derivatives(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        return targets - scores, np.ones_like(scores)

    def change_sql(self, expected: Sequence[str], moves: Sequence[str], noise: str) -> str:
        # Each factor is divided by the noise on its own, so that the product cannot overflow.
        return f"{moves[0]} / {noise} * (({moves[0]} / 2 + {expected[0]} - y) / {noise})"

    def constant(self, targets: Floats, weight: Floats) -> Floats:
        return np.array([np.average(targets[0], weights=weight)])

    def variance(self, targets: Floats, scores: Floats, weight: Floats) -> float:
        return max(float(np.average((targets[0] - scores[0]) ** 2, weights=weight)), LEAST_VARIANCE)

    def noise(self, rules: RuleSet, examples: Examples, least: float) -> float:
        error = examples.y - rules.predict(examples.table)
        return max(_root_mean_square(error, examples.weight), least * self.outputs(examples).unit)

    def outputs(self, examples: Examples, scores: Floats | None = None) -> Outputs:
        y = examples.y if scores is None else scores[:, 0]
        tame = without_strays(y) if scores is None else y
        size = float(np.abs(tame).max()) or 1.0  # keeps the squares of huge numbers finite
        centre = float(np.average(tame / size, weights=examples.weight)) * size
        unit = float((tame / size).std()) * size or size / 1e6

        def encode(values: Floats) -> Floats:
            return np.clip((values[None] - centre) / unit, -FARTHEST, FARTHEST)

        task = Task(self, encode(tame), examples.weight)
        return Outputs(task, [examples.target], y, encode, centre, unit)

    def final_weights(
        self, outputs: Outputs, fits: Sequence[Fitted], held: Floats
    ) -> tuple[list[list[float]], float]:
        """Least squares in full precision and in the target's units, free of any clipping.

        Weights that a teacher gave are steadier than those of least squares, unless the rows are
        many. They gain only the part that was clipped away.
        """
        target, weight, unit = outputs.y - held[0], outputs.task.weight, outputs.unit
        design = fits[0].design[:, : len(target)].astype(np.float64)
        amounts = fits[0].weights * unit
        amounts[0] += outputs.centre
        error = target - amounts @ design
        noise = _root_mean_square(without_strays(error), weight)  # of the ordinary rows
        if outputs.taught_from is not None and weight.sum() < ROWS_FOR_A_WEIGHT * len(amounts):
            error = outputs.y - (outputs.centre + unit * outputs.taught_from.targets[0])
        signs = fits[0].signs
        if outputs.has_strays:  # A few rows must reverse no effect.
            signs = np.append(0, np.where(signs, signs, np.sign(amounts))[1:]).astype(np.int64)
        amounts = _corrected(amounts, signs, design, error, weight)
        noise = min(noise, _root_mean_square(target - amounts @ design, weight))
        noise = outputs.noise or max(noise, LEAST_NOISE * unit)
        return [[_rounded(amount, noise) for amount in amounts[1:].tolist()]], noise

    def final_base(
        self, outputs: Outputs, fits: Sequence[Fitted], scores: Floats, noise: float
    ) -> list[float]:
        """The mean of what the rules leave."""
        mean = float((outputs.y - scores[0]) @ (outputs.task.weight / outputs.task.weight.sum()))
        mean = round(mean, _decimals_for(min(noise, outputs.unit)) + 1)
        return [round_weight(mean, 14)]  # further digits are the errors of floating point


def _root_mean_square(error: Floats, row_weight: Floats) -> float:
    size = float(np.abs(error).max()) or 1.0  # keeps the squares finite
    return math.sqrt(np.average((error / size) ** 2, weights=row_weight)) * size


def _corrected(
    weights: Floats, signs: NDArray[np.int64], design: Floats, error: Floats, row_weight: Floats
) -> Floats:
    """The weights, changed so that they also fit `error`. `design` is (weights, rows).

    A weight whose entry in `signs` is 1 or -1 keeps that sign, or becomes 0.
    """
    size = float(np.abs(error).max())
    if not size:
        return weights
    shares = row_weight / row_weight.sum()
    scaled = design * np.sqrt(shares)
    gram, pull = scaled @ scaled.T + TRACE * np.eye(len(design)), design @ (shares * error / size)
    if not signs.any():
        return weights + size * np.linalg.solve(gram, pull)
    root = np.linalg.cholesky(gram)
    goal = np.linalg.solve(root, pull)
    bounds = (
        np.where(signs > 0, -weights / size, -np.inf),
        np.where(signs < 0, -weights / size, np.inf),
    )
    result: Floats = weights + size * lsq_linear(root.T, goal, bounds, method="bvls").x
    return np.where(result * signs < 0, 0, result)


def _rounded(value: float, noise: float) -> float:
    """Three significant digits, or as many more as keep the rounding well below the noise."""
    if not value:
        return 0.0
    return round(value, max(_decimals_for(noise), 2 - math.floor(math.log10(abs(value))))) + 0.0


def _decimals_for(noise: float) -> int:
    """The decimal places, negative for tens and above, at which rounding is lost in the noise."""
    return -math.floor(math.log10(noise / STEPS_IN_NOISE))
