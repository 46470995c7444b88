"""A few real values that stand for a column: where thresholds start, and what it may be set to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

N_LANDMARKS = 33


def landmarks(values: NDArray[Any]) -> NDArray[np.float64]:
    """Distinct finite values of a column, rising: all of them, or its ends and its quantiles."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) > N_LANDMARKS:
        mass = counts.astype(np.float64)
        for _ in range(3):  # a value that fills many quantiles, such as 0, leaves them to others
            np.minimum(mass, mass.sum() / N_LANDMARKS, out=mass)
        below = np.cumsum(mass)
        places = np.searchsorted(below, np.linspace(0, below[-1], N_LANDMARKS))
        distinct = distinct[np.unique(places)]
    return distinct.astype(np.float64)


def landmark_matrix(X: NDArray[Any]) -> NDArray[np.float64]:
    """The landmarks of each column, shaped (N_LANDMARKS, columns) and padded with NaN."""
    found = np.full((N_LANDMARKS, X.shape[1]), np.nan)
    for at in range(X.shape[1]):
        marks = landmarks(np.ascontiguousarray(X[:, at]))
        found[: len(marks), at] = marks
    return found


def cuts(marks: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Thresholds at even quantiles of one column's landmarks, between values and not on them."""
    marks = marks[~np.isnan(marks)]
    if len(marks) < 2:
        return np.full(count, marks.sum())
    between = marks[:-1] / 2 + marks[1:] / 2
    return between[((np.arange(count) + 0.5) / count * len(between)).astype(int)]
