"""What a fit minimises, in nats, as a function of one score for each row."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp] | slice

ALL = slice(None)
LEAST_VARIANCE = 1e-10  # of a standardised target, so that an exact fit chases no rounding errors


@dataclass(frozen=True, eq=False)
class Logistic:
    """Cross-entropy of `sigmoid(score - rival)` against a target in [0, 1]."""

    target: Floats
    weight: Floats
    rival: Floats
    quadratic: ClassVar[bool] = False
    # Gains are estimated with `slack * |G|` added to H: for long steps, G² / 2H promises too much.
    slack: ClassVar[float] = 0.15

    def pointwise(self, score: Floats, rows: Rows = ALL) -> Floats:
        logit = score - self.rival[rows]
        softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
        return self.weight[rows] * (softplus - self.target[rows] * logit)

    def derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        """The residual, which is minus the gradient, and the hessian."""
        p = 1 / (1 + np.exp(np.minimum(self.rival - score, 700)))
        return self.weight * (self.target - p), self.weight * p * (1 - p)

    def shifted(self, offset: Floats) -> "Logistic":
        """The loss of a score that comes on top of `offset`."""
        return replace(self, rival=self.rival - offset)


@dataclass(frozen=True, eq=False)
class Squared:
    """Gaussian error. `weight` is each row's weight over the noise variance."""

    target: Floats
    weight: Floats
    quadratic: ClassVar[bool] = True
    slack: ClassVar[float] = 0.0

    def pointwise(self, score: Floats, rows: Rows = ALL) -> Floats:
        return self.weight[rows] * (self.target[rows] - score) ** 2 / 2

    def derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        return self.weight * (self.target - score), self.weight

    def shifted(self, offset: Floats) -> "Squared":
        return replace(self, target=self.target - offset)


Loss = Logistic | Squared


@dataclass(frozen=True, eq=False)
class Classification:
    """Class shares as (outputs, rows). Two classes have one output, the rarer class.

    With more, each class is a logistic problem against the others' log-sum-exp. That equals the
    softmax loss up to a constant, so everything that fits one output serves them all.
    """

    targets: Floats
    weight: Floats
    variance: ClassVar[float] = 1.0

    def loss(self, output: int, scores: Floats) -> Loss:
        others = np.delete(scores, output, axis=0)
        rival = _log_sum_exp(others) if len(others) else np.zeros_like(self.weight)
        return Logistic(self.targets[output], self.weight, rival)

    def expected(self, scores: Floats) -> Floats:
        return np.exp(scores - self._normaliser(scores))

    def surprise(self, scores: Floats) -> float:
        """The weighted negative log-likelihood."""
        return float(self.weight @ (self._normaliser(scores) - (self.targets * scores).sum(axis=0)))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        p = self.expected(scores)
        return self.weight * (self.targets - p), self.weight * p * (1 - p)

    def no_rules(self) -> Floats:
        """The best constant scores, shaped like the targets."""
        share = np.clip(self.targets @ self.weight / self.weight.sum(), 1e-12, 1 - 1e-12)
        base = np.log(share if len(share) > 1 else share / (1 - share))
        return np.repeat(base[:, None], len(self.weight), axis=1)

    def with_noise_of(self, scores: Floats) -> "Classification":
        return self

    def taught(self, targets: Floats, weight: Floats) -> "Classification":
        return Classification(targets, weight)

    def is_separated_by(self, scores: Floats) -> bool:
        """Whether every row's own class has a probability above a half."""
        return bool((np.abs(self.targets - self.expected(scores)) < 0.5).all())

    @staticmethod
    def _normaliser(scores: Floats) -> Floats:
        if len(scores) > 1:
            return _log_sum_exp(scores)
        return np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))


@dataclass(frozen=True, eq=False)
class Regression:
    """A standardised target as (1, rows), with the variance of the noise in it."""

    targets: Floats
    weight: Floats
    variance: float = 1.0
    noise_is_known: bool = False

    def loss(self, output: int, scores: Floats) -> Loss:
        return Squared(self.targets[0], self.weight / self.variance)

    def expected(self, scores: Floats) -> Floats:
        return scores

    def surprise(self, scores: Floats) -> float:
        return float(self.loss(0, scores).pointwise(scores[0]).sum())

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        residual, hessian = self.loss(0, scores).derivatives(scores[0])
        return residual[None], hessian[None]

    def no_rules(self) -> Floats:
        return np.full_like(self.targets, np.average(self.targets[0], weights=self.weight))

    def with_noise_of(self, scores: Floats) -> "Regression":
        """Takes what these scores leave unexplained as the noise, once that has moved enough."""
        error = np.average((self.targets[0] - scores[0]) ** 2, weights=self.weight)
        variance = max(float(error), LEAST_VARIANCE)
        if self.noise_is_known or 0.8 < variance / self.variance < 1.25:
            return self
        return replace(self, variance=variance)

    def taught(self, targets: Floats, weight: Floats) -> "Regression":
        """Other rows with a model's targets, whose misfit says nothing of the labels' noise."""
        return replace(self, targets=targets, weight=weight, noise_is_known=True)


Task = Classification | Regression


def _log_sum_exp(scores: Floats) -> Floats:
    top = scores.max(axis=0)
    return top + np.log(np.exp(scores - top).sum(axis=0))
