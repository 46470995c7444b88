"""The best weights for given rules, by Newton's method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.task import Loss, Task
from syllog.learn.search.algebra import gram_of, inverse_of
from syllog.rules import Floats

Singles = NDArray[np.float32]

NEWTON_STEPS = 30
TOLERANCE = 0.05  # nats still to gain at which Newton's method stops


@dataclass(frozen=True, eq=False)
class Fit:
    """Weights for the rows of `design`, with the loss and its derivatives at their scores.

    `value` is the loss plus the ridge's. `known_gram` is `gram`, if that is already worked out.
    """

    design: Singles
    weights: Floats
    score: Floats
    value: float
    residual: Floats
    hessian: Floats
    known_gram: Floats | None

    @property
    def gram(self) -> Floats:
        """The hessian of the loss in the weights."""
        return gram_of(self.design, self.hessian) if self.known_gram is None else self.known_gram


def newton(
    design: Singles, loss: Loss, ridge: Floats, weights: Floats, tolerance: float = TOLERANCE
) -> Fit:
    """Improve `weights`, one for each row of `design`, under a ridge penalty for each.

    Each step has a line search, without which rare classes make the method diverge.
    """

    def evaluate(weights: Floats) -> tuple[Floats, float]:
        score: Floats = (weights.astype(np.float32) @ design).astype(
            loss.objective.precision, copy=False
        )
        return score, loss.total(score) + float(ridge @ weights**2) / 2

    score, value = evaluate(weights)
    gram, inverse = None, np.zeros(0)
    for steps_left in reversed(range(NEWTON_STEPS)):
        residual, hessian = loss.derivatives(score)
        slope = design @ residual.astype(np.float32, copy=False) - ridge * weights
        # The last step's hessian is good enough to tell whether another step is worth taking.
        if inverse.size and (slope @ inverse @ slope / 2 < tolerance or not steps_left):
            break
        if gram is None:
            gram = gram_of(design, hessian)
            inverse = inverse_of(gram, ridge)
        step = inverse @ slope
        if slope @ step / 2 < tolerance:
            break
        for halvings in range(12):
            new_weights = weights + step / 2**halvings
            new_score, new_value = evaluate(new_weights)
            if new_value < value:
                break
        else:
            break
        weights, score, value = new_weights, new_score, new_value
        gram = gram if loss.objective.quadratic else None
    return Fit(design, weights, score, value, residual, hessian, gram)


def left_out_scores(design: Singles, task: Task, scores: Floats) -> Floats:
    """Each row's score, had the weights of this one output been fitted without that row."""
    (residual,), (hessian,) = task.derivatives(scores)
    inverse = inverse_of(gram_of(design, hessian), np.zeros(len(design)))
    variance = np.einsum("ki,ki->i", inverse @ design, design)
    return scores - variance * residual / np.maximum(1 - variance * hessian, 1e-3)


def scores_of(weights: Floats, design: Singles) -> Floats:
    return (weights.astype(np.float32) @ design).astype(np.float64)
