"""Numbers that are short enough to read."""

import math
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

# Wide enough for the exact sum of any two floats.
_EXACT = Context(prec=1500)


def round_weight(value: float, digits: int = 3) -> float:
    """`value` rounded to `digits` significant digits."""
    return float(f"{value:.{digits}g}") + 0.0  # Adding zero turns -0.0 into 0.0.


def shortest_between(low: float, high: float) -> float:
    """The shortest decimal `t` with `low <= t < high`; among equals, the nearest to the middle.

    Shortest means on the coarsest decimal grid, so 10 beats 9. For neighbouring values of a
    column, `x <= t` then splits the rows as `x <= low` does.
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
