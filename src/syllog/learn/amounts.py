"""The final weights of rules for a number: least squares in full precision, and their rounding."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from syllog.learn.losses import Floats

TRACE = 1e-12  # of a ridge, so that rules which hold on the same rows have one solution
LEAST_NOISE = 1e-9  # of the target's spread; below it lie the errors of floating point
STEPS_IN_NOISE = 20  # rounding moves a weight by at most a fortieth of the noise


def corrected(
    weights: Floats, signs: NDArray[np.int64], design: Floats, error: Floats, row_weight: Floats
) -> Floats:
    """The weights, changed so that they also fit `error`. `design` is (weights, rows).

    A weight whose entry in `signs` is 1 or -1 keeps that sign, or becomes 0.
    """
    size = float(np.abs(error).max())
    if not size:
        return weights
    weighed = design * (row_weight / row_weight.sum())
    gram = weighed @ design.T + TRACE * np.eye(len(design))
    root = np.linalg.cholesky(gram)
    goal = np.linalg.solve(root, weighed @ (error / size))
    bounds = (
        np.where(signs > 0, -weights / size, -np.inf),
        np.where(signs < 0, -weights / size, np.inf),
    )
    result: Floats = weights + size * lsq_linear(root.T, goal, bounds, method="bvls").x
    return np.where(result * signs < 0, 0, result)


def noise_of(error: Floats, row_weight: Floats, spread: float) -> float:
    """The root mean square of the errors, which cannot overflow and is never 0."""
    size = float(np.abs(error).max()) or 1.0
    noise = math.sqrt(np.average((error / size) ** 2, weights=row_weight)) * size
    return max(noise, LEAST_NOISE * spread)


def round_amount(value: float, noise: float) -> float:
    """Three significant digits, or as many more as keep the rounding well below the noise."""
    if not value:
        return 0.0
    return round(value, max(decimals_for(noise), 2 - math.floor(math.log10(abs(value))))) + 0.0


def decimals_for(noise: float) -> int:
    """The decimal places, negative for tens and above, at which rounding is lost in the noise."""
    return -math.floor(math.log10(noise / STEPS_IN_NOISE))
