"""A few values that stand for a column: where thresholds start, and what it may be set to.

Landmarks are saved with a network, so none is a value that only a few rows hold.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules import DAY, shortest_between
from syllog.tables import MIN_HOLDERS, round_range

N_LANDMARKS = 33  # The two ends, and the quantiles that cut a column into 32 equal parts.


def landmarks(values: NDArray[Any], is_date: bool = False) -> NDArray[np.float64]:
    """A column's quantiles and ends, rising, with round numbers in place of rare values."""
    unit = DAY if is_date else 1.0  # A round date is a whole day.
    finite = values[np.isfinite(values)].astype(np.float64)
    distinct, counts = np.unique(finite, return_counts=True)
    if not len(distinct):
        return distinct
    places = _quantile_places(counts)
    marks, is_rare = distinct[places], counts[places] < MIN_HOLDERS
    scaled = distinct / unit
    whole = bool((scaled == np.rint(scaled)).all())
    for at in np.flatnonzero(is_rare[1:-1]) + 1:
        marks[at] = _round_near(scaled, counts, places[at], whole) * unit
    low, high = round_range(
        float(distinct[0]),
        float(distinct[-1]),
        whole=whole,
        is_date=is_date,
        n_rows=len(finite),
    )
    ends = np.where(is_rare[[0, -1]], [low, high], marks[[0, -1]])
    found = np.unique([*marks[1:-1], *ends])
    return found[np.isfinite(found)]


def _quantile_places(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Among distinct values with these counts: all of them, or the ends and the quantiles."""
    if len(counts) <= N_LANDMARKS:
        return np.arange(len(counts))
    mass = counts.astype(np.float64)
    for _ in range(3):  # a value that fills many quantiles, such as 0, leaves them to others
        np.minimum(mass, mass.sum() / N_LANDMARKS, out=mass)
    below = np.cumsum(mass)
    return np.unique(np.searchsorted(below, np.linspace(0, below[-1], N_LANDMARKS)))


def _round_near(
    distinct: NDArray[np.float64], counts: NDArray[np.intp], place: int, whole: bool
) -> float:
    """A round number among the values near a rare one, which is itself no rare value.

    Near means within a quarter of the way to the next landmark, and takes in at least
    `MIN_HOLDERS` values, so that the number says little about any one of them. Where every whole
    number nearby is some row's value, none stands out, and the roundest will do.
    """
    reach = max(len(distinct) // (4 * N_LANDMARKS), MIN_HOLDERS // 2)
    near = slice(max(place - reach, 0), place + reach + 1)
    low, high = distinct[near][[0, -1]]
    rare = set(distinct[near][counts[near] < MIN_HOLDERS].tolist())
    if low == high:  # Moments this close together are one number of days.
        return float(np.floor(low))
    found = roundest = shortest_between(low, high)
    while found in rare and (above := np.nextafter(found, np.inf)) < high:
        found = shortest_between(above, high)
    return roundest if whole and not found.is_integer() else found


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
