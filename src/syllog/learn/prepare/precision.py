"""Thresholds and codes that mean the same in a float32 column as in a float64 one.

The number 4.8 is 4.80000019 as float32, so `x <= 4.8` holds in a CSV file and fails in a float32
column of the same data. A table may be trained on in either form, and scored in the other.
"""

import numpy as np

from syllog.learn.losses import Floats
from syllog.rules import shortest_between

MOST_DECIMALS = 6  # a float32 keeps no more of a number near 1
_LARGEST = float(np.finfo(np.float32).max)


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


def decimals_of(values: Floats) -> int | None:
    """How many decimals a column is recorded to, or None if it has all that a float holds."""
    values = values[np.abs(values) < 2**24]  # beyond that, every float32 is whole
    single = values.astype(np.float32)
    for decimals in range(MOST_DECIMALS + 1):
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
