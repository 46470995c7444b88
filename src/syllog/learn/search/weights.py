"""The best weights for given rules, by Newton's method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.task import Loss, Task
from syllog.rules import Floats

Singles = NDArray[np.float32]

NEWTON_STEPS = 30
TOLERANCE = 0.05  # nats still to gain at which Newton's method stops


@dataclass(frozen=True, eq=False)
class Fit:
    """Weights, with the loss and its derivatives at the scores that they give.

    `gram` is the hessian of the loss in the weights, and `value` is the loss plus the ridge's.
    """

    weights: Floats
    score: Floats
    value: float
    residual: Floats
    hessian: Floats
    gram: Floats


def newton(
    design: Singles, loss: Loss, ridge: Floats, weights: Floats, tolerance: float = TOLERANCE
) -> Fit:
    """Improve `weights`, one for each row of `design`, under a ridge penalty for each.

    Each step has a line search, without which rare classes make the method diverge.
    """

    def evaluate(weights: Floats) -> tuple[Floats, float]:
        score = scores_of(weights, design)
        return score, float(loss.pointwise(score).sum() + ridge @ weights**2 / 2)

    score, value = evaluate(weights)
    gram = None
    for steps_left in reversed(range(NEWTON_STEPS)):
        residual, hessian = loss.derivatives(score)
        if gram is None or not loss.objective.quadratic:
            gram = gram_of(design, hessian)
        slope = design @ residual.astype(np.float32) - ridge * weights
        step = np.linalg.solve(regularised(gram, ridge), slope)
        if slope @ step / 2 < tolerance or not steps_left:
            break
        for length in 0.5 ** np.arange(12):
            new_score, new_value = evaluate(weights + length * step)
            if new_value < value:
                break
        else:
            break
        weights, score, value = weights + length * step, new_score, new_value
    assert gram is not None
    return Fit(weights, score, value, residual, hessian, gram)


def left_out_scores(design: Singles, task: Task, scores: Floats) -> Floats:
    """Each row's score, had the weights of this one output been fitted without that row."""
    (residual,), (hessian,) = task.derivatives(scores)
    inverse = np.linalg.inv(regularised(gram_of(design, hessian), np.zeros(len(design))))
    variance = np.einsum("ki,ki->i", inverse @ design, design)
    return scores - variance * residual / np.maximum(1 - variance * hessian, 1e-3)


def scores_of(weights: Floats, design: Singles) -> Floats:
    return (weights.astype(np.float32) @ design).astype(np.float64)


def gram_of(design: Singles, hessian: Floats) -> Floats:
    """`design @ diag(hessian) @ design.T`, as a symmetric product, which takes half the time."""
    unit = float(hessian.max()) + 1e-300  # Equal hessians become 1, and their sums are then exact.
    scaled = design * np.sqrt(hessian / unit, dtype=np.float32)
    return (scaled @ scaled.T) * np.float64(unit)


def regularised(gram: Floats, ridge: Floats) -> Floats:
    """The gram with its ridge. A trace of the diagonal keeps float32 sums positive definite."""
    result = gram.copy()
    diagonal = result.reshape(-1)[:: len(gram) + 1]
    diagonal += 1e-6 * diagonal + 1e-9 + ridge
    return result
