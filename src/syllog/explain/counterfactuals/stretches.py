"""The stretches of a column along which a ramp rises, and the round values within them.

A crisp test changes only at its cut, so a few values stand for all. A ramp changes all the way
between its ends. Between two neighbouring cuts, though, every test is constant or a straight line,
so a search can treat the position there as one more linear variable.
"""

import math
from collections.abc import Iterable

import numpy as np

from syllog.rules import Floats, Leaf, Ramp, as_number, values_of


def round_step(size: float) -> float:
    """The power of ten that is from 0.1% to 1% of `size`: small, and still a round number."""
    return 10.0 ** (math.floor(math.log10(size)) - 2)


def ramp_widths(tests: Iterable[Leaf]) -> list[float]:
    """How far apart the ends are of each ramp among the tests."""
    ends = (map(as_number, values_of(test)) for test in tests if isinstance(test, Ramp))
    return [abs(end - start) for start, end in ends]


def unbroken_pairs(points: Floats, marks: Floats) -> list[tuple[int, int]]:
    """The places of each two neighbouring points that have no mark on or between them."""
    order = np.argsort(points)[: np.count_nonzero(~np.isnan(points))]
    low, high = order[:-1], order[1:]
    is_clear = marks.searchsorted(points[low]) == marks.searchsorted(points[high], "right")
    return list(zip(low[is_clear].tolist(), high[is_clear].tolist(), strict=True))


def multiples_near(value: float, step: float) -> list[float]:
    """The nearest multiple of `step`, and the one on either side of it."""
    nearest = round(value / step)
    if step >= 1:
        return [(nearest + shift) * step for shift in (-1, 0, 1)]
    return [float(f"{(nearest + shift) * step:.15g}") for shift in (-1, 0, 1)]
