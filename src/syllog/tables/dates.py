"""Dates as people write them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.tables.strings import Mask, matches, replace, to_numpy

_YEAR_LAST = r"\d\d?[-/.] ?\d\d?[-/.] ?\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR_LAST}"
    r"|\d\d?[-/. ]*[a-z]{3,9}[-/., ]*(?:\d{4}|\d\d)|[a-z]{3,9}[-. ]+\d\d?[-, ]+\d{4}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?"
_MOMENT = rf"(?i)^(?P<day>{_DAY})(?:(?:t|,? +)(?P<time>{_TIME}))?$"

_CLEAR_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
ORDERS = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y"), "ymd": ("%y-%m-%d",)}
_TIME_FORMATS = ("ISO8601", "%Y-%m-%d %I:%M%p", "%Y-%m-%d %I:%M:%S%p")

Moments = NDArray[np.datetime64]


class Dates:
    """Which of some distinct texts are dates, and which dates. Times with a zone become UTC."""

    def __init__(self, texts: pa.Array, orders: Sequence[str] = ()) -> None:
        day, time = pc.extract_regex(texts, _MOMENT).flatten()
        days, times = day.fill_null("").dictionary_encode(), time.fill_null("").dictionary_encode()
        offsets = _time_of_day(times.dictionary)[to_numpy(times.indices)]
        dashed = replace(replace(days.dictionary, r"(\d)(\pL)", r"\1-\2"), r"\W+", "-")
        dashed = replace(dashed, r"(\pL)(\d)", r"\1-\2")
        self._readings = {
            each: _parse(dashed, _CLEAR_FORMATS + ORDERS[each])[to_numpy(days.indices)] + offsets
            for each in orders or _possible_orders(days.dictionary)
        }
        self.valid: Mask = np.any([~np.isnat(each) for each in self._readings.values()], axis=0)
        self.has_short_years = bool(matches(dashed, r"^\d\d?-\w+-\d\d$").any())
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
        readings = np.array([self._readings[order].view(np.int64) for order in orders])
        differs = (readings != readings[0]).any(axis=0)
        return self._readings[settle(int(differs.argmax()), orders) if differs.any() else orders[0]]


def looks_like_date(texts: pa.Array) -> Mask:
    return matches(texts, _MOMENT)


def _possible_orders(days: pa.Array) -> list[str]:
    """By custom, 01.02.2024 has the day first, and only 24-01-02 may have a short year first."""
    if matches(days, r"^\d\d?\.").any():
        return ["dmy"]
    return ["dmy", "mdy", "ymd"] if matches(days, r"^\d\d-\d\d-\d\d$").any() else ["dmy", "mdy"]


def _time_of_day(times: pa.Array) -> NDArray[np.timedelta64]:
    clock = replace(replace(pc.utf8_upper(times), "UTC", "Z"), " ", "")
    clock = pc.if_else(pc.equal(clock, ""), "00:00", clock)
    stamps = replace(clock, "^(.+)$", r"1970-01-01 \1")
    return _parse(stamps, _TIME_FORMATS) - np.datetime64(0, "us")


def _parse(texts: pa.Array, formats: tuple[str, ...]) -> Moments:
    """Each text by the first format that fits it."""
    strings = to_numpy(texts)
    moments = np.full(len(texts), "NaT", dtype="datetime64[us]")
    for form in formats:
        if (left := np.isnat(moments)).any():
            parsed = pd.to_datetime(strings[left], format=form, errors="coerce", utc=True)
            moments[left] = parsed.tz_convert(None).to_numpy()
    return moments
