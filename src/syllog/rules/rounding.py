"""Numbers that are short enough to read: weights, and the roundest cut between two values.

A cut also has to mean the same in a float32 column as in a float64 one. The number 4.8 is
4.80000019 as float32, so `x <= 4.8` holds in a CSV file and fails in a float32 column of the same
data. A table may be trained on in either form, and scored in the other.
"""

import math
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules.literals import DAY
from syllog.tables import Value, from_micros

_MOST_DECIMALS = 6  # A float32 keeps no more of a number near 1.
_LARGEST = float(np.finfo(np.float32).max)
_TIME_UNITS = (DAY, 3_600e6, 60e6, 1e6, 1.0)  # In microseconds, from the roundest to the finest.
# Wide enough for the exact sum of any two floats.
_EXACT = Context(prec=1500)


def round_weight(value: float, digits: int = 3) -> float:
    """A weight that is rounded for reading.

    Parameters
    ----------
    value
        The weight.
    digits
        How many significant digits to keep.

    Examples
    --------
    >>> round_weight(0.123456)
    0.123
    """
    return float(f"{value:.{digits}g}") + 0.0  # Adding zero turns -0.0 into 0.0.


def round_multiplier(weight: float, digits: int = 3) -> float:
    """The weight of a rule that multiplies, rounded so that its multiplier has these digits."""
    return math.log(round_weight(math.exp(weight), digits))


def shortest_between(low: float, high: float) -> float:
    """The shortest decimal `t` with `low <= t < high`; among equals, the nearest to the middle.

    Shortest means on the coarsest decimal grid, so 10 beats 9. For neighbouring values of a
    column, `x <= t` then splits the rows as `x <= low` does.

    Parameters
    ----------
    low
        The least value that the result may have.
    high
        A greater value, which the result stays below.

    Examples
    --------
    >>> shortest_between(38.2, 41.7)
    40.0
    """
    low, high = float(low), float(high)
    if not low < high:
        raise ValueError(f"no number lies from {low} up to {high}")
    if low <= 0 < high:
        return 0.0
    if low == -math.inf:
        return shortest_between(2 * high - 1, high) if high > -sys.float_info.max / 2 else low
    if high == math.inf:
        return shortest_between(low, 2 * low) if low < sys.float_info.max / 2 else low
    middle = _EXACT.divide(_EXACT.add(Decimal(repr(low)), Decimal(repr(high))), 2)
    coarsest = middle.adjusted() + 1
    for exponent in range(coarsest, coarsest - 18, -1):
        grid = Decimal(1).scaleb(exponent, _EXACT)
        nearby = [middle.quantize(grid, way, _EXACT) for way in (ROUND_FLOOR, ROUND_CEILING)]
        inside = [point for point in nearby if low <= float(point) < high]
        if inside:
            return float(min(inside, key=lambda point: _EXACT.subtract(point, middle).copy_abs()))
    return low


def roundest_cut(values: NDArray[np.float64], first: Any, last: Any) -> NDArray[np.intp]:
    """For each window of ranks, the `r` in it that lets `rank <= r` print with the fewest digits.

    `first` and `last` are inclusive, from 1 to `len(values) - 1`.
    """
    low, high = values[first - 1], values[last]
    with np.errstate(all="ignore"):  # infinite ends give NaN, which the clip below settles
        middle = low / 2 + high / 2
        grid = 10.0 ** np.floor(np.log10(high - low))
        point = middle
        for step in (grid / 10, grid, grid * 10):
            rounded = np.round(middle / step) * step
            point = np.where((low <= rounded) & (rounded < high), rounded, point)
        # 3 * 0.1 must count as 0.3 whichever way it rounds, and so must the float32 of 0.3.
        point = point + np.minimum(np.abs(point) * 1e-7, grid * 1e-3) + grid * 1e-9
    return np.clip(np.searchsorted(values, point, side="right"), first, last)


def threshold_between(below: float, above: float, is_date: bool, decimals: int | None) -> Value:
    """The roundest number or date from `below` up to, and not including, `above`.

    `decimals` is how finely a column of numbers is recorded, as `decimals_of` finds it.
    """
    if not is_date:
        return safe_cut(below, above, decimals)
    rounded_up = (math.ceil(below / unit) * unit for unit in _TIME_UNITS)
    return from_micros(next(moment for moment in rounded_up if moment < above))


def as_single(value: float) -> float:
    """What a float32 column holds for this number."""
    return float(np.float32(value)) if abs(value) <= _LARGEST else value


def as_written(value: float) -> float:
    """The number that a CSV file shows for a float32. Any other number stays as it is."""
    if as_single(value) != value or float(value).is_integer() or abs(value) > _LARGEST:
        return value
    return float(str(np.float32(value)))


def forms_of(value: float) -> tuple[float, ...]:
    """The number as it is written, and then what it becomes as float32, if that differs."""
    return tuple(dict.fromkeys([as_written(value), as_single(value)]))


def decimals_of(values: NDArray[np.float64]) -> int | None:
    """How many decimals a column is recorded to, or None if it has all that a float holds."""
    values = values[np.abs(values) < 2**24]  # beyond that, every float32 is whole
    single = values.astype(np.float32)
    for decimals in range(_MOST_DECIMALS + 1):
        if (values.round(decimals).astype(np.float32) == single).all():
            return decimals
    return None


def safe_cut(below: float, above: float, decimals: int | None) -> float:
    """The roundest `t` with `below <= t < above` that parts them so at either precision.

    A column recorded to `decimals` may also bring the value `t` itself, in training or later. If
    float32 would lift that value over the threshold, the cut moves half a step up, between values.
    """
    low = max(*forms_of(below), as_written(as_single(below)))
    high = min(*forms_of(above), as_written(as_single(above)))
    if not low < high:  # float32 cannot tell the two apart
        return shortest_between(below, above)
    cut = shortest_between(low, high)
    if decimals is None or as_single(cut) <= cut or round(cut, decimals) != cut:
        return cut
    lifted = round(cut + 0.5 * 10.0**-decimals, decimals + 1)
    return lifted if as_single(cut) <= lifted < high else cut
