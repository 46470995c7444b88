"""An objective bound to rows: all that the search and the teacher know of the target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from syllog.rules import Floats

if TYPE_CHECKING:
    from syllog.learn.objectives.protocol import Objective

Rows = NDArray[np.intp] | slice

ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Loss:
    """The loss of one output's score, which comes on top of `offset`. Arrays are (rows,)."""

    objective: "Objective"
    target: Floats
    weight: Floats
    offset: Floats

    def pointwise(self, score: Floats, rows: Rows = ALL) -> Floats:
        """The weighted loss of each of these rows. `score` has only their scores."""
        scores = np.add(score, self.offset[rows], dtype=self.offset.dtype)[None]
        return self.weight[rows] * self.objective.loss(self.target[rows][None], scores)[0]

    def total(self, score: Floats) -> float:
        """The loss of all rows, in nats."""
        return float(self.pointwise(score).sum(dtype=np.float64))

    def derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        """The weighted residual, which is minus the gradient, and the weighted hessian."""
        scores = np.add(score, self.offset, dtype=self.offset.dtype)[None]
        residual, hessian = self.objective.derivatives(self.target[None], scores)
        return self.weight * residual[0], self.weight * hessian[0]


@dataclass(frozen=True, eq=False)
class Task:
    """Targets to fit under an objective. Targets and scores are shaped (outputs, rows).

    The loss is divided by `variance`, which turns it into nats where the noise has an unknown size.
    """

    objective: "Objective"
    targets: Floats
    weight: Floats
    variance: float = 1.0
    noise_is_known: bool = False

    def loss(self, output: int, scores: Floats, offset: Floats) -> Loss:
        """The loss of a score on top of `offset`, with the other outputs held at `scores`."""
        targets, weight = self._for_search
        offset = np.subtract(offset, self.objective.rival(output, scores), dtype=weight.dtype)
        return Loss(self.objective, targets[output], weight, offset)

    @cached_property
    def _for_search(self) -> tuple[Floats, Floats]:
        precision = self.objective.precision
        return np.asarray(self.targets, precision), np.asarray(
            self.weight / self.variance, precision
        )

    def surprise(self, scores: Floats) -> float:
        """The total loss, in nats."""
        return float(self.weight @ self.objective.loss(self.targets, scores)[0]) / self.variance

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The weighted residuals and hessians of all outputs."""
        residual, hessian = self.objective.derivatives(self.targets, scores)
        return self.weight / self.variance * residual, self.weight / self.variance * hessian

    def no_rules(self) -> Floats:
        """The best constant scores, shaped like the targets."""
        base = self.objective.constant(self.targets, self.weight)
        return np.repeat(base[:, None], len(self.weight), axis=1)

    def with_noise_of(self, scores: Floats) -> "Task":
        """The task that takes what these scores leave unexplained as the noise.

        A change of less than a quarter returns this very task, since each change forces a refit.
        """
        if self.noise_is_known:
            return self
        variance = self.objective.variance(self.targets, scores, self.weight)
        return self if 0.8 < variance / self.variance < 1.25 else replace(self, variance=variance)

    def taught(self, targets: Floats, weight: Floats) -> "Task":
        """Other rows with a model's targets, whose misfit says nothing of the labels' noise."""
        return replace(self, targets=targets, weight=weight, noise_is_known=True)

    def is_separated_by(self, scores: Floats) -> bool:
        """Whether the targets are labels, and each row's own has a probability above a half."""
        errors = np.abs(self.targets - self.objective.expected(scores))
        return self.objective.can_separate and bool((errors < 0.5).all())
