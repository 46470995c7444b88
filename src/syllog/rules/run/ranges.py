"""Telling when a number lies so far from the training values that its unit is in doubt.

A value that is merely new, a little past either end of the range, is no cause for a warning. No
value inside the range is ever far, other than a fraction in a column of whole numbers.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules.literals import DAY, format_number, format_value
from syllog.tables import Column, from_micros

_SPANS = 2  # How many widths of the range beyond its end a value may lie.
# New rows are usually later than any in training, so dates get a margin of ten years.
_DATE_MARGIN = 3653 * DAY
# Where training had no negative value, one below this is far however wide the range is. That
# catches codes such as -99 and -999.
_CODES_BELOW = -90
# This many values between 0 and 1 show that a column of percentages now holds shares.
_FEWEST_SHARES = 5


@dataclass(frozen=True)
class Usual:
    """The values that give no cause for doubt: from `low` to `high`, but not between 0 and `tiny`.

    The gap above 0 catches 0.35 where training had 35, which lies near the range by difference
    and far from it by ratio. Infinities and special codes are usual, since ranges leave them out.
    """

    column: Column
    low: float = -math.inf
    high: float = math.inf
    tiny: float = 0.0

    @classmethod
    def of(cls, column: Column) -> "Usual":
        low, high = column.low, column.high
        if low is None or high is None or not math.isfinite(high - low):
            return cls(column)
        margin = _SPANS * (high - low or max(abs(high), 1))
        if column.kind == "date":
            margin = max(margin, _DATE_MARGIN)
            return cls(column, low - margin, high + margin)
        # Where training had nothing negative, a value well below 0 is most likely a code.
        least = max(low - margin, -margin / 8, _CODES_BELOW) if low >= 0 else low - margin
        return cls(column, least, high + margin, _tiny(low, high, column.whole))

    def is_far(self, values: Any) -> Any:
        """Whether a number is far, or which of an array's are. NaN is not."""
        outside = (values < self.low) | (values > self.high) | (values > 0) & (values < self.tiny)
        far = outside & (abs(values) < math.inf)
        for code in self.column.special:
            far = far & (values != code)
        return far

    def far_values(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The far ones among some rows' values."""
        if self.column.low is None or not len(values):
            return values[:0]
        # Two quick passes settle nearly every table.
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        if most <= 1 and self._are_shares(values):
            return values[values > 0]
        if least >= self.low and most <= self.high and (not self.tiny or least >= self.tiny):
            return values[:0]
        return values[self.is_far(values)]

    def format(self, value: float) -> str:
        """A value of this column, as the language spells it."""
        is_date = self.column.kind == "date"
        return format_value(from_micros(value)) if is_date else format_number(value)

    def _are_shares(self, values: NDArray[np.float64]) -> bool:
        """Whether values of at most 1 stand where training had well spread percentages from 0."""
        high, spread = self.column.high or 0, self.column.spread or 0
        if not 10 <= high <= 200 or spread < high / 10:
            return False
        fractions = np.count_nonzero((values > 0) & (values < 1))
        return bool(fractions >= _FEWEST_SHARES and not (values < 0).any())


def _tiny(low: float, high: float, whole: bool) -> float:
    """The size below which a positive value is in another unit.

    A column that may run down to 0 starts a little above it by chance. So small values count only
    where the training values kept well clear of 0, or were all whole numbers.
    """
    tiny = 1.0 if whole and high >= 10 else 0.0
    if 25 * low >= high:
        return max(tiny, low / 10, min(low / 2, 1.0) if high <= 200 and low >= 2 else 0.0)
    is_amount = low >= 100 and 1000 * low >= high  # Such as salaries, which come in thousands too.
    return max(tiny, low / 50) if is_amount else tiny
