"""The objectives for counts and amounts, whose rules multiply: Poisson, Tweedie and Gamma.

They are one family, in which a target's variance is `dispersion * mean ** power`. The power is 1
for counts, 2 for amounts above zero, and between the two for amounts that are often zero. With an
exposure, the target is the rate, and the exposure is part of the row's weight.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.learn.objectives.protocol import Fitted, Fold, Metrics, Objective, Outputs
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.examples import Examples
from syllog.learn.prepare.exposure import rates_in
from syllog.rules import Floats, Header, LogLink, RuleSet, round_multiplier

LEAST_DISPERSION = 1e-8  # of a target with a mean of 1; the search works in float32
REACH = 60.0  # Scores are held within this, so that a wild step of Newton's method stays finite.
STEPS_IN_NOISE = 10  # Rounding moves a multiplier by at most a twentieth of the relative noise.
FEWEST_DIGITS, MOST_DIGITS = 3, 6  # of a multiplier
_TINY = 1e-300


@dataclass(frozen=True)
class Tweedie(Objective):
    """Half the Tweedie deviance, under a log link.

    Parameters
    ----------
    power : float, default=1.5
        From 1, which is the Poisson loss, to 2, which is the Gamma loss. The higher it is, the
        less an error counts where the prediction is large.

    Examples
    --------
    >>> from syllog import RuleRegressor
    >>> young, cost = [0, 0, 1, 1] * 100, [0, 200, 0, 600] * 100
    >>> model = RuleRegressor(loss=Tweedie(1.3)).fit({"young": young}, cost)
    >>> model.predict({"young": [0, 1]}).round(-1)
    array([100., 300.])
    """

    power: float = 1.5

    pools_targets = True
    effect_variance = 0.25

    def __post_init__(self) -> None:
        if not isinstance(self.power, int | float) or not 1 <= self.power <= 2:
            raise SyllogError(f"power is {self.power!r}; give a number from 1 to 2")

    @property
    def name(self) -> str:
        """The loss as `RuleRegressor` and a model file call it."""
        return {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")

    def header(self, header: Header) -> Header:
        power = float(self.power) if self.name == "tweedie" else None
        return replace(header, multiplied=True, loss=self.name, power=power)

    def loss(self, targets: Floats, scores: Floats) -> Floats:
        if self.power == 1:
            return np.exp(_held(scores)) - targets * (1 + scores - _log(targets))
        if self.power == 2:
            return targets * np.exp(-_held(scores)) - 1 + scores - _log(targets)
        low, high = 1 - self.power, 2 - self.power
        observed, expected = self._terms(targets, scores)
        return targets**high / (low * high) - observed / low + expected / high

    def derivatives(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        observed, expected = self._terms(targets, scores)
        return observed - expected, (self.power - 1) * observed + (2 - self.power) * expected

    def _terms(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The targets and their means, each times `mean ** (1 - power)`."""
        means = np.exp(_held(scores))
        if self.power == 1:
            return targets, means
        factor = np.exp((1 - self.power) * _held(scores))
        return targets * factor, means * factor

    def change_sql(self, expected: Sequence[str], moves: Sequence[str], noise: str) -> str:
        def growth(exponent: float) -> str:
            """How much `mean ** exponent / exponent` grows, which at 0 is the logarithm."""
            if not exponent:
                return moves[0]
            k = f"({exponent:.17e})"
            return f"POWER({expected[0]}, {k}) * (EXP({k} * {moves[0]}) - 1) / {k}"

        return f"({growth(2 - self.power)} - y * {growth(1 - self.power)}) / {noise} / {noise}"

    def expected(self, scores: Floats) -> Floats:
        return LogLink().value(scores)

    def scores_for(self, targets: Floats) -> Floats:
        return LogLink().inverse(targets)

    def constant(self, targets: Floats, weight: Floats) -> Floats:
        return _log(np.average(targets, axis=1, weights=weight))

    def variance(self, targets: Floats, scores: Floats, weight: Floats) -> float:
        # The dispersion: how much the gradient varies, against what the loss takes it to.
        # It is a ratio of two sums. Pearson's estimate is a mean of ratios, which one claim on a
        # day's exposure would rule. For Poisson counts, the loss that is divided by this is the
        # true one in nats, whatever the unit of exposure. The last factor is 1 unless the weights
        # were lowered for rows that repeat each other's evidence, and it keeps them so.
        observed, expected = self._terms(targets[0], scores[0])
        ratio = np.sum((weight * (observed - expected)) ** 2) / (weight @ expected)
        return max(float(ratio * weight.sum() / (weight @ weight)), LEAST_DISPERSION)

    def noise(self, rules: RuleSet, examples: Examples, least: float) -> float:
        mean = float(np.average(examples.y, weights=examples.weight))
        scores = rules.scores(examples.table).T - math.log(mean)
        dispersion = self.variance(examples.y[None] / mean, scores, examples.weight)
        return float(math.sqrt(dispersion) * mean ** (1 - self.power / 2))

    def outputs(self, examples: Examples, scores: Floats | None = None) -> Outputs:
        # The search sees the target divided by its mean.
        y = examples.y if scores is None else self.expected(scores.T)[0]
        self.check_target(float(y.min()), float(y.max()), examples.target)
        mean = float(y @ (examples.weight / examples.weight.sum()))

        def encode(values: Floats) -> Floats:
            return values[None] / mean

        targets = encode(y)
        variance = self.variance(targets, np.zeros_like(targets), examples.weight)
        task = Task(self, targets, examples.weight, variance)
        return Outputs(task, [examples.target], y, encode, math.log(mean))

    def check_target(self, least: float, greatest: float, target: str) -> None:
        if least < 0:
            raise SyllogError(
                f"{target!r} holds a negative number, which the {self.name} loss cannot predict; "
                "correct it, or use the squared loss"
            )
        if greatest == 0:
            raise SyllogError(f"{target!r} is 0 in every row; give some rows where it is above 0")
        if least == 0 and self.power == 2:
            raise SyllogError(
                f"{target!r} holds 0, and the gamma loss needs amounts above 0; leave those rows "
                "out, or use the tweedie loss"
            )

    def final_weights(
        self, outputs: Outputs, fits: Sequence[Fitted], held: Floats
    ) -> tuple[list[list[float]], float]:
        # The logarithms of round multipliers. The less noise there is, the more digits stay.
        scores = held + fits[0].weights @ fits[0].design
        noise = math.sqrt(self.variance(outputs.task.targets, scores, outputs.task.weight))
        if outputs.noise is not None:  # Pooled rows hide the noise.
            noise = outputs.noise / math.exp(outputs.centre * (1 - self.power / 2))
        return [[round_multiplier(x, _digits(noise)) for x in fits[0].weights[1:].tolist()]], noise

    def final_base(
        self, outputs: Outputs, fits: Sequence[Fitted], scores: Floats, noise: float
    ) -> list[float]:
        # The base at which the predictions add up to the training total.
        # The Poisson loss has its least there. The others may miss the total by several percent,
        # which a tariff must not.
        task = outputs.task
        ratio = task.weight @ task.targets[0] / (task.weight @ self.expected(scores)[0])
        return [round_multiplier(outputs.centre + math.log(ratio), _digits(noise) + 1)]

    def metrics(self, folds: Sequence[Fold]) -> Metrics:
        # The share of the deviance explained, the mean deviance, and actual over expected.
        parts = []
        for rules, train, test in folds:
            (known, known_weight), (y, weight) = (
                rates_in(rules, rows.X, rows.y, rows.weight) for rows in (train, test)
            )
            base = np.full(len(y), np.average(known, weights=known_weight))
            parts.append((y, weight, rules.predict(test.X), base))
        y, weight, *predictions = map(np.concatenate, zip(*parts, strict=True))
        ours, plain = (self._deviance(y, _log(x), weight) for x in predictions)
        first, second = (float(weight @ y / (weight @ x)) for x in predictions)
        return {
            "explained": (1 - ours / plain if plain > 0 else np.nan, 0.0),
            "deviance": (ours, plain),
            "actual/exp": (first, second),
        }

    def quality(self, y: NDArray[Any], scores: Floats, weight: Floats) -> float:
        # The share of the deviance that the scores explain.
        whole = self._deviance(y, np.full(len(y), self.constant(y[None], weight)[0]), weight)
        return 1 - self._deviance(y, scores[:, 0], weight) / whole if np.ptp(y) else np.nan

    def _deviance(self, y: Floats, scores: Floats, weight: Floats) -> float:
        """The mean deviance. It is worked out near 1, where no score is beyond `REACH`."""
        centre = float(np.average(scores, weights=weight))
        loss = self.loss(y[None] / math.exp(centre), scores[None] - centre)[0]
        return 2 * float(np.average(loss, weights=weight)) * math.exp(centre * (2 - self.power))


def _held(scores: Floats) -> Floats:
    return np.clip(scores, -REACH, REACH)


def _log(values: Floats) -> Floats:
    """The logarithm, which is finite at 0, so that 0 times it is 0."""
    return np.log(np.maximum(values, _TINY))


def _digits(noise: float) -> int:
    return min(max(1 - math.floor(math.log10(noise / STEPS_IN_NOISE)), FEWEST_DIGITS), MOST_DIGITS)
