"""Rounding a column's summary so that it shows no value that only a few rows hold."""

import math
from datetime import MAXYEAR, MINYEAR, date
from decimal import Decimal

from syllog.tables.values import from_micros, to_micros

MIN_HOLDERS = 5  # A value that fewer rows hold could point to a person, so no file stores it.

_YEAR = 365 * 86_400e6  # In microseconds.
_FEW_ROWS = 20  # So few values may all lie close together, and then their range gives each away.


def round_range(
    low: float,
    high: float,
    *,
    whole: bool = False,
    is_date: bool = False,
    holders: tuple[float, float] = (1, 1),
    n_rows: float = math.inf,
) -> tuple[float, float]:
    """A range with round ends that contains `low` and `high`.

    `holders` counts the rows at each end. An end stays where it is only if it is short and
    `MIN_HOLDERS` rows hold it, such as an age of 18, or if it is a natural limit: 0, or 1 for
    shares. Any other end moves, even a round one, and none moves past 0.
    """
    if is_date:
        months = 12 if high - low > 4 * _YEAR else 1
        return _month_beyond(low, -1, months), _month_beyond(high, 1, months)
    span = high - low if high > low and n_rows >= _FEW_ROWS else math.inf
    is_share = low >= 0 and high == 1
    return (
        _number_beyond(low, -1, span, whole, holders[0]),
        high if is_share else _number_beyond(high, 1, span, whole, holders[1]),
    )


def round_spread(spread: float, span: float, n_rows: float = math.inf) -> float:
    """A standard deviation to two digits, or to one where a single value could be worked out.

    That is so among few rows, and where an outlier makes up much of the spread. A normal
    sample's range seldom passes ten of its standard deviations.
    """
    digits = 1 if n_rows < _FEW_ROWS or span > 10 * spread else 2
    return float(f"{spread:.{digits}g}")


def _number_beyond(end: float, side: int, span: float, whole: bool, holders: float) -> float:
    """The next round number below (`side` -1) or above (+1) an end of a range."""
    if end == 0 or (holders >= MIN_HOLDERS and float(f"{end:.2g}") == end):
        return end + 0.0
    exact = Decimal(repr(end))
    # Steps of up to a quarter of the range keep it useful. They are no coarser than the end's
    # first digit, so that one huge value does not pull the other end down to 0.
    step = Decimal(1).scaleb(exact.adjusted())
    if span < math.inf:
        step = min(step, _round_step(Decimal(repr(span)) / 4))
    if whole:
        step = max(step, Decimal(2))  # The very next whole number would give the end away.
    return float(side * (math.floor(side * exact / step) + 1) * step) + 0.0


def _round_step(most: Decimal) -> Decimal:
    """The largest of 1, 2 and 5 times a power of ten that is at most `most`."""
    power = Decimal(1).scaleb(most.adjusted())
    return next(factor * power for factor in (5, 2, 1) if factor * power <= most)


def _month_beyond(end: float, side: int, months: int) -> float:
    """The start of the next month, or year if `months` is 12, before or after a moment."""
    if not to_micros(date(MINYEAR + 1, 1, 2)) <= end < to_micros(date(MAXYEAR, 1, 1)):
        limit = to_micros(date(MINYEAR, 1, 1) if end < 0 else date(MAXYEAR, 1, 1))
        return limit if side * (limit - end) >= 0 else side * math.inf
    day = from_micros(end)
    count = (12 * day.year + day.month - 1) // months * months
    if side > 0 or to_micros(_month_start(count)) == end:
        count += side * months
    return to_micros(_month_start(count))


def _month_start(count: int) -> date:
    return date(count // 12, count % 12 + 1, 1)
