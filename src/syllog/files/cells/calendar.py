"""Dates that leave something unsaid: the century of 31/01/55, and the day that 45322 counts."""

import re
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.files.cells.dates import Moments
from syllog.tables import Column

# pandas reads a two-digit year as the one in the hundred years that end here.
USUAL_LAST_YEAR = 2068
# Due dates and expiry dates lie this far ahead. Beyond it, the last century is as likely.
_YEARS_AHEAD = 10
_BIRTH = re.compile(r"birth|geburt|naissance|nacimiento|\b(dob|born)\b")
_DATE = re.compile(
    r"(date|datum|fecha)\b.*|.*(\bdate|datum|\bdob|birthda(te|y)|ed (at|on))"
    r"|created|updated|opened|closed"
)
_NO_DATE = re.compile(r"\b(to date|id|key|code|days?|since|count|amount|number|no)\b")
_DAY_ZERO = np.datetime64("1899-12-30", "us")
# Five digits span 1927 to 2099. R and SAS count days too, from 1970 and 1960, but their counts
# stay under the middle figure.
_FIRST_SERIAL, _RECENT_SERIAL, _LAST_SERIAL = 10_000, 25_000, 73_050


def known_last_year(name: str, column: Column | None) -> int | None:
    """The latest year that two digits can mean, if the column's name or a model tells it."""
    if _BIRTH.search(_words(name)):
        return date.today().year
    if column is None or column.kind != "date" or column.low is None or column.high is None:
        return None
    middle = np.datetime64(int(column.low + column.high) // 2, "us")
    return int(_years(middle)) + 50


def far_ahead(moments: Moments) -> NDArray[np.bool_]:
    """Which dates are so far in the future that they may be of the last century."""
    return _years(moments) > date.today().year + _YEARS_AHEAD


def in_century(moments: Moments, last_year: int) -> Moments:
    """The same days, moved by whole centuries into the hundred years that end in `last_year`."""
    moved, shifts = moments.copy(), (last_year - _years(moments)) // 100 * 100
    for shift in set(shifts[~np.isnat(moments)].tolist()) - {0}:
        chosen = shifts == shift
        moved[chosen] = pd.DatetimeIndex(moments[chosen]) + pd.DateOffset(years=shift)
    return moved


def is_named_like_date(name: str) -> bool:
    words = _words(name)
    return bool(_DATE.fullmatch(words)) and not _NO_DATE.search(words)


def are_serials(numbers: NDArray[Any], is_known_date: bool = False) -> bool:
    """Whether the numbers, apart from gaps, could be a spreadsheet's counts of days."""
    numbers = numbers[~np.isnan(numbers)]
    least = _FIRST_SERIAL if is_known_date else _RECENT_SERIAL
    return bool(
        len(numbers) and numbers.min() >= _FIRST_SERIAL and least <= numbers.max() <= _LAST_SERIAL
    )


def from_serials(numbers: NDArray[Any]) -> Moments:
    """A fraction is the time of day, which is rounded to the second."""
    return _DAY_ZERO + np.rint(numbers * 86_400.0).astype("timedelta64[s]")


def _years(moments: Any) -> NDArray[np.int64]:
    return moments.astype("datetime64[Y]").astype(np.int64) + 1970


def _words(name: str) -> str:
    """OrderDate and order_date are both "order date"."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
