"""Linear algebra on the overlaps of a few dozen rules.

The search solves thousands of such small systems. Through NumPy, each call would take longer than
its arithmetic.
"""

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel
from syllog.rules import Floats

# This share of the diagonal, and this much more, keep sums in float32 positive definite.
TRACE, LEAST = 1e-6, 1e-9
FEW_ROWS = 24  # of a design. With more, BLAS multiplies it faster than a plain loop does.
SCALED_ROWS = 8192  # of the table at a time, so that a large design is never copied whole
BLOCK = 1024  # rows of the table, which stay in the processor's cache while all pairs are summed


def gram_of(design: NDArray[np.float32], hessian: Floats) -> Floats:
    """`design @ diag(hessian) @ design.T`, as a symmetric product, which takes half the time."""
    unit = float(hessian.max()) or 1.0  # Equal hessians become 1, and their sums are then exact.
    shares = (hessian / unit).astype(np.float32, copy=False)
    if len(design) <= FEW_ROWS:
        return _small_gram(design, shares) * unit
    gram = np.zeros((len(design), len(design)))
    for start in range(0, len(shares), SCALED_ROWS):
        rows = slice(start, start + SCALED_ROWS)
        scaled = design[:, rows] * np.sqrt(shares[rows])
        gram += scaled @ scaled.T
    return gram * unit


@kernel
def _small_gram(design: NDArray[np.float32], shares: NDArray[np.float32]) -> Floats:
    gram, scaled = np.zeros((len(design), len(design))), np.empty(BLOCK, np.float32)
    for start in range(0, len(shares), BLOCK):
        own = shares[start : start + BLOCK]
        for a in range(len(design)):
            first = design[a, start : start + BLOCK]
            for row in range(len(own)):
                scaled[row] = first[row] * own[row]
            for b in range(a + 1):
                second, total = design[b, start : start + BLOCK], np.float32(0)
                for row in range(len(own)):
                    total += scaled[row] * second[row]
                gram[a, b] += total
                gram[b, a] = gram[a, b]
    return gram


def regularised(gram: Floats, ridge: Floats) -> Floats:
    """The gram with its ridge."""
    result = gram.copy()
    diagonal = result.reshape(-1)[:: len(gram) + 1]
    diagonal += TRACE * diagonal + LEAST + ridge
    return result


@kernel
def inverse_of(gram: Floats, ridge: Floats) -> Floats:
    """The inverse of `regularised(gram, ridge)`, by Gauss-Jordan elimination.

    A positive definite matrix needs no choice of pivots.
    """
    size = len(gram)
    result, pivots = np.empty((size, size)), np.empty(size)
    for row in range(size):
        for column in range(size):
            result[row, column] = gram[row, column]
        result[row, row] += TRACE * gram[row, row] + LEAST + ridge[row]
    for at in range(size):
        scale = 1 / result[at, at]
        result[at, at] = 1
        for column in range(size):
            pivots[column] = result[at, column] * scale
        for row in range(size):
            factor, own = result[row, at] * (row != at), result[row]
            own[at] = 0
            for column in range(size):
                own[column] -= factor * pivots[column]
        for column in range(size):
            result[at, column] = pivots[column]
    return result


@kernel
def best_weights(
    gram: Floats, pull: Floats, start: Floats, lanes: NDArray[np.int64], ridge: float
) -> tuple[Floats, Floats, float]:
    """The least of a quadratic loss around the weights `start`, with only `lanes` in use.

    `pull` is minus the gradient there, and all lanes but the first pay the `ridge`. Returns their
    weights, the inverse of their overlaps, and the loss less that of the start.
    """
    size, gone = len(lanes), start.copy()
    for lane in lanes:
        gone[lane] = 0
    # The step is taken from the start's weights, without those of the rules that have gone.
    pulled, value = pull.copy(), 0.0
    for lane in range(len(gone)):
        for other in range(len(gone) if gone[lane] else 0):
            pulled[other] += gram[other, lane] * gone[lane]
    for lane in range(len(gone)):
        value += gone[lane] * (pulled[lane] + pull[lane])
    own, ridges, slope = np.empty((size, size)), np.empty(size), np.empty(size)
    for at in range(size):
        ridges[at] = ridge if at else 0.0
        slope[at] = pulled[lanes[at]] - ridges[at] * start[lanes[at]]
        value += ridges[at] * start[lanes[at]] ** 2
        for other in range(size):
            own[at, other] = gram[lanes[at], lanes[other]]
    inverse, weights = inverse_of(own, ridges), np.empty(size)
    for at in range(size):
        step = 0.0
        for other in range(size):
            step += inverse[at, other] * slope[other]
        weights[at] = start[lanes[at]] + step
        value -= slope[at] * step
    return weights, inverse, value / 2
