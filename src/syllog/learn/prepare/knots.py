"""The round numbers at which a ramp may begin and end: one at the upper edge of each bin."""

import math

import numpy as np
from numpy.typing import NDArray

from syllog.rules import DAY, Floats, as_written, shortest_between
from syllog.tables import MIN_HOLDERS

FEW_VALUES = 30  # A column of no more whole numbers is a scale, whose values give no one away.


def knots_for(
    values: Floats, counts: NDArray[np.intp], tops: NDArray[np.intp], is_date: bool
) -> Floats:
    """A knot for each bin but the last, and for the last too if it holds one common value.

    The result is empty where there are too few for a ramp to differ from a step.
    """
    unit, values = DAY if is_date else 1.0, _finite(values)
    ends, is_single = values[tops[1:] - 1] / unit, np.diff(tops) == 1
    if len(ends) < 3:
        return np.zeros(0)
    is_own = is_single & (counts[tops[1:] - 1] >= MIN_HOLDERS)
    if len(values) < FEW_VALUES or is_date:
        is_own |= ends == np.rint(ends)
    lows, highs = ends.tolist(), [*(values[tops[1:-1]] / unit).tolist(), math.nan]
    knots = unit * np.array(
        [
            as_written(low) if own else _between(low, high)
            for low, high, own in zip(lows, highs, is_own, strict=True)
        ]
    )
    if not np.isfinite(knots[-1]):
        knots = knots[:-1]
    is_sound = len(knots) > 1 and np.isfinite(knots).all() and (np.diff(knots / 2) > 0).all()
    return knots if is_sound else np.zeros(0)


def outer_knots(values: Floats, is_date: bool) -> tuple[float, float]:
    """Numbers below and above all finite values, so round that they give no row away."""
    unit = DAY if is_date else 1.0
    low, high = (values[np.isfinite(values)][[0, -1]] / unit).tolist()
    digits = -math.floor(math.log10(high / 2 - low / 2 or 1) + math.log10(2))
    step = max(10.0**-digits, is_date)
    ends = (math.floor(low / step) * step, (math.floor(high / step) + 1) * step)
    return round(ends[0], max(digits, 0)) * unit, round(ends[1], max(digits, 0)) * unit


def _finite(values: Floats) -> Floats:
    """Sorted values with each infinity just beyond the others, since a ramp is flat out there."""
    inner = values[np.isfinite(values)]
    if len(inner) in (0, len(values)):
        return values
    margin = inner[-1] / 20 - inner[0] / 20
    return np.clip(values, inner[0] - margin, inner[-1] + margin)


def _between(low: float, high: float) -> float:
    low, high = as_written(low), as_written(high)
    return shortest_between(low, high) if low < high else math.nan
