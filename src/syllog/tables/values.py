"""The two forms that a column's data takes, and the values in them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

Value = str | bool | int | float | date | datetime
Rows = NDArray[np.integer[Any]] | NDArray[np.bool_] | slice

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Numbers, or dates as microseconds since 1970 in UTC. NaN is missing.

    `values` is float64, or the input's own float32 or integer array, which may be read-only.
    """

    values: NDArray[Any]
    is_date: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> "Numbers":
        return Numbers(self.values[rows], self.is_date)

    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)


@dataclass(frozen=True, eq=False)
class Categories:
    """Positions in `levels`, where -1 is missing. Levels may be unsorted or unused."""

    codes: NDArray[np.signedinteger[Any]]
    levels: tuple[Value, ...]
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> "Categories":
        return Categories(self.codes[rows], self.levels, self.ordered)

    def missing(self) -> NDArray[np.bool_]:
        return self.codes < 0

    def used_levels(self) -> list[Value]:
        """The levels that some row holds, in the order of `levels`."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes] = True
        return [self.levels[code] for code in np.flatnonzero(used[:-1])]


Data = Numbers | Categories


def to_micros(moment: date) -> float:
    """Microseconds since 1970. A date counts from its midnight, and no zone means UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    epoch = _EPOCH if moment.tzinfo is None else _EPOCH.replace(tzinfo=UTC)
    return float((moment - epoch) // _MICROSECOND)


def from_micros(micros: float) -> date | datetime:
    """The inverse of `to_micros`: a date at midnight, else a time in UTC without a zone."""
    # float64 rounds the last moment of 9999, a common "no end", into the year 10000.
    moment = _EPOCH + min(timedelta(microseconds=float(micros)), datetime.max - _EPOCH)
    return moment.date() if moment.time() == time() else moment
