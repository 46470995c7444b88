"""Dates as people write them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.files.cells.strings import Mask, matches, replace, to_numpy

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NTH, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_YEAR_LAST = rf"\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}[., ]+)?"
_DAY = (
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?|{_YEAR_LAST}|{_NTH}[-/. ]*{_MONTH}[-/., ]*{_YEAR}"
    rf"|{_MONTH}[-/. ]+{_NTH}[-/, ]+{_YEAR}|{_MONTH}[-. ]+(?:19|20)\d\d"
)
_TIME = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)? ?(?:z|utc|gmt)?(?:[-+]\d\d(?::?\d\d)?)?"
)
_BEFORE_TIME = r"(?:t|:| at |,? +)"
# 20240131 and 2024-01 are read as dates, but do not make a column one of dates.
_MOMENT = (
    rf"(?i)^{_WEEKDAY}(?P<day>{_DAY}|\d{{4}}-\d\d|\d{{8}})(?:{_BEFORE_TIME}(?P<time>{_TIME}))?$"
)
# This also takes in months of other languages, and times that cannot be read.
LIKE_MOMENT = (
    rf"(?i)^{_WEEKDAY}(?:{_DAY}|\d\d?\.? (?:de )?[^ -@]{{3,}}[a-z. ]* (?:19|20)\d\d)"
    rf"(?:{_BEFORE_TIME}\d\d?[:.]\d\d.{{0,30}})?$"
)
_LIKE_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"

_CLEAR_FORMATS = (
    "%Y-%m-%d",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b-%d-%Y",
    "%b-%d-%y",
    "%Y-%b-%d",
    "%b-%Y",
    "%Y-%m",
)
ORDERS = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y"), "ymd": ("%y-%m-%d",)}
_TIME_FORMATS = (
    "ISO8601",
    *(f"%Y-%m-%d %I:%M{rest}%p{zone}" for zone in ("", "%z") for rest in ("", ":%S", ":%S.%f")),
)

Moments = NDArray[np.datetime64]


class Dates:
    """Which of some distinct texts are dates, and which dates. Times with a zone become UTC."""

    def __init__(self, texts: pa.Array, orders: Sequence[str] = ()) -> None:
        day, time = pc.extract_regex(texts, _MOMENT).flatten()
        days, times = day.fill_null("").dictionary_encode(), time.fill_null("").dictionary_encode()
        offsets = _time_of_day(times.dictionary)[to_numpy(times.indices)]
        dashed = _dashed(days.dictionary)
        self._readings = {
            each: _parse(dashed, ORDERS[each] + _CLEAR_FORMATS)[to_numpy(days.indices)] + offsets
            for each in orders or _possible_orders(days.dictionary)
        }
        self.valid: Mask = np.any([~np.isnat(each) for each in self._readings.values()], axis=0)
        is_short = matches(dashed, r"^(\d\d?|[A-Za-z]+)-\w+-\d\d$")
        self.short_years: Mask = is_short[to_numpy(days.indices)]
        self._is_dotted = bool(matches(days.dictionary, r"^\d\d?\.").any())
        self.needs_order = bool(matches(days.dictionary, rf"^({_YEAR_LAST})$").any())

    def orders(self) -> list[str]:
        """The orders of day, month and year that read the most texts."""
        counts = {order: (~np.isnat(each)).sum() for order, each in self._readings.items()}
        return [order for order, count in counts.items() if count == max(counts.values())]

    def evidence(self) -> set[str]:
        """The order that these dates prove, if they do."""
        orders = self.orders()
        return set(orders) if len(orders) == 1 and self.needs_order else set()

    def values(self, settle: Callable[[int, list[str]], str]) -> Moments:
        """The dates, NaT for other text. `settle` gets an unclear text's position and orders."""
        orders = self.orders()
        if np.isnat(self._readings[orders[0]][self.valid]).any():  # No order reads them all.
            return self._readings[orders[0]]
        if self._is_dotted and "dmy" in orders:  # By custom, 01.02.2024 has the day first.
            return self._readings["dmy"]
        readings = np.array([self._readings[order].view(np.int64) for order in orders])
        differs = (readings != readings[0]).any(axis=0)
        return self._readings[settle(int(differs.argmax()), orders) if differs.any() else orders[0]]


def looks_like_date(texts: pa.Array) -> Mask:
    """Which texts look like dates. Texts such as 1.2.10 count as versions, unless they are many."""
    like = matches(texts, LIKE_MOMENT)
    versions = matches(texts, _LIKE_VERSION) if like.any() else like
    return like if versions.sum() > 20 else like & ~versions


def _possible_orders(days: pa.Array) -> list[str]:
    """By custom, only 24-01-02 may have a short year first."""
    return ["dmy", "mdy", "ymd"] if matches(days, r"^\d\d-\d\d-\d\d$").any() else ["dmy", "mdy"]


def _dashed(days: pa.Array) -> pa.Array:
    """Three fields at most, between dashes, and a month's name in three letters."""
    for pattern, replacement in (
        (r"(?i)(\d)(?:st|nd|rd|th)\b", r"\1"),
        (r"(\d)([A-Za-z])", r"\1-\2"),
        (r"(?i)([A-Za-z]{3})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b", r"\1"),
        (r"([A-Za-z])(\d)", r"\1-\2"),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
        (r"\W+", "-"),
    ):
        days = replace(days, pattern, replacement)
    return days


def _time_of_day(times: pa.Array) -> NDArray[np.timedelta64]:
    clock = pc.utf8_upper(times)
    for pattern, replacement in (
        (r" |([AP])\.?(M)\.?|(?:UTC|GMT)([-+])", r"\1\2\3"),
        ("UTC|GMT", "Z"),
        (",", "."),
    ):
        clock = replace(clock, pattern, replacement)
    stamps = replace(pc.if_else(pc.equal(clock, ""), "00:00", clock), "^(.+)$", r"1970-01-01 \1")
    return _parse(stamps, _TIME_FORMATS) - np.datetime64(0, "us")


def _parse(texts: pa.Array, formats: tuple[str, ...]) -> Moments:
    """Each text by the first format that fits it."""
    strings = to_numpy(texts)
    moments = np.full(len(texts), "NaT", dtype="datetime64[us]")
    # pandas is slow to refuse a text, so it gets none that lacks the year or month of the format.
    needs = {"%Y": matches(texts, r"\d{4}"), "%b": matches(texts, "[A-Za-z]")}
    for form in formats:
        fits = [has for field, has in needs.items() if field in form]
        if (left := np.all([np.isnat(moments), strings != "", *fits], axis=0)).any():
            parsed = pd.to_datetime(strings[left], format=form, errors="coerce", utc=True)
            moments[left] = parsed.tz_convert(None).to_numpy()
    return moments
