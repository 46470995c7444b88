"""Numbers as people write them."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.tables.strings import Mask, matches, replace, to_numpy

PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
CODE = r"^0\d+$"

_CURRENCIES = "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|INR|JPY|MXN|NOK|NZD|PLN|SEK|SGD|USD|ZAR|kr"
_UNIT = rf"[A-Z]{{1,2}}\$|[\p{{Sc}}%]|\b(?:{_CURRENCIES})\b|zł|Kč"
_ACCOUNTING_ZERO = rf"^({_UNIT}) *-$|^- *({_UNIT})$"
_SPELLINGS = {
    ".": rf"{PLAIN}|^[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?$",
    ",": r"(?i)^[-+]?(\d*,\d+(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$",
}


class Numerals:
    """Which of some distinct texts are numbers, and which numbers."""

    def __init__(self, texts: pa.Array) -> None:
        self.unit = ""
        self._texts = self._spelled = texts
        if not matches(texts, PLAIN).all():
            self._spelled = replace(texts, _ACCOUNTING_ZERO, r"0 \1\2")
            self._texts = _standard_signs(self._drop_unit(self._spelled))
        self._fits = {mark: matches(self._texts, form) for mark, form in _SPELLINGS.items()}
        self.valid: Mask = self._fits["."] | self._fits[","]
        self.unclear: Mask = self._fits["."] & self._fits[","]

    def habits(self, counts: NDArray[Any]) -> Counter[str]:
        """How many rows, given each text's count, show each habit. Those of batches add up.

        "." and "," are numbers that only that decimal mark reads, and "unclear." and "unclear,"
        those that either does, with one example. A unit counts under its sign, and a number with
        no mark as "whole".
        """
        with_point, with_comma = matches(self._texts, r"\."), matches(self._texts, ",")
        clear = (with_point | with_comma) & ~self.unclear
        shown = {mark: clear & fits for mark, fits in self._fits.items()}
        shown |= {"unclear.": self.unclear & with_point, "unclear,": self.unclear & with_comma}
        shown["whole"] = matches(self._texts, r"^[-+]?[1-9]\d*$")
        habits = Counter({habit: int(counts[rows].sum()) for habit, rows in shown.items()})
        habits.update(_signs(self._spelled))
        if self.unclear.any():
            habits[f"such as {self._spelled[int(self.unclear.argmax())]}"] = 1
        return +habits

    def values(self, settle: Callable[[], str]) -> NDArray[np.float64]:
        """The numbers, NaN for other text. `settle` gives the decimal mark of 1.234 and 1,234."""
        with_comma = self._fits[","] & ~self.unclear
        # A decimal comma here can put 1.234 in doubt in another batch.
        if self._fits[","].any() and settle() == ",":
            with_comma = self._fits[","]
        plain = pc.replace_substring(self._texts, ",", "")
        if with_comma.any():
            swapped = pc.replace_substring(pc.replace_substring(self._texts, ".", ""), ",", ".")
            plain = pc.if_else(with_comma, swapped, plain)
        if self.unit == "%":
            # Dividing by 100 would not give the float that the digits 0.123 give.
            plain = replace(plain, r"^([^eE]*\d\.?)$", r"\1e-2")
        return to_numpy(pc.if_else(self.valid, plain, None).cast(pa.float64()))

    def _drop_unit(self, texts: pa.Array) -> pa.Array:
        """Take off a currency or percent sign, if the numbers agree on one."""
        self.unit = agreed_unit(_signs(texts))
        if not self.unit:
            return texts
        unit = re.escape(self.unit)
        return replace(texts, rf"^([-+(\x{{2212}}]?){unit} *| *{unit}(\)?)$", r"\1\2")


def looks_like_number(texts: pa.Array) -> Mask:
    figure = rf"^\W*(?:{_UNIT})?\W*(\d[\d\WeE]*|(?i:inf|infinity))(?:{_UNIT})?$"
    return matches(texts, f"{figure}|{_ACCOUNTING_ZERO}")


def are_codes(texts: pa.Array) -> bool:
    """Whether digits name something: they have leading zeros, or more than a float can hold."""
    if matches(texts, CODE).any():
        return not matches(texts, r"\d[.,]\d").any()
    return bool(matches(texts, r"^\d{16,}$").all())


def narrow(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Whole numbers without gaps are integers, whether written 12 or 12.0."""
    whole = (numbers == np.rint(numbers)).all() and (np.abs(numbers) < 2**53).all()
    return numbers.astype(np.int64) if whole else numbers


def agreed_unit(habits: Collection[str]) -> str:
    """The one currency or percent sign among the habits, or "". Only 0 may lack its percent."""
    units = [habit.removeprefix("unit ") for habit in habits if habit.startswith("unit ")]
    return units[0] if len(units) == 1 and not (units == ["%"] and "bare" in habits) else ""


def _signs(texts: pa.Array) -> list[str]:
    with_unit = matches(texts, _UNIT) & matches(texts, r"\d") & looks_like_number(texts)
    units = pc.extract_regex(texts.filter(with_unit), f"(?P<unit>{_UNIT})").field("unit")
    is_bare = matches(texts.filter(~with_unit), r"^\W*[\d.,]*[1-9]").any()
    return [f"unit {unit}" for unit in pc.unique(units).to_pylist()] + ["bare"] * bool(is_bare)


def _standard_signs(texts: pa.Array) -> pa.Array:
    """A minus in front, however it was written, and no spaces or apostrophes in thousands."""
    texts = replace(texts, "^[\u2212\u2013]", "-")
    texts = replace(texts, r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2")
    grouped = matches(texts, "^[-+]?[1-9]\\d{0,2}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, replace(texts, "[ '\u2019]", ""), texts) if grouped.any() else texts
