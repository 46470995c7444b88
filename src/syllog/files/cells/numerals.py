"""Numbers as people write them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.files.cells.strings import Mask, matches, may_contain, replace, to_numpy

PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
CODE = r"^0\d+$"
TICKS = r"^[1-9]\d?(,[1-9]\d?)*$"  # as a survey writes the options that someone ticked

_CURRENCIES = "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|INR|JPY|MXN|NOK|NZD|PLN|SEK|SGD|USD|ZAR|kr"
_UNIT = rf"[A-Z]{{1,2}}\$|[\p{{Sc}}%]|\b(?:{_CURRENCIES})\b|zł|Kč"
_ACCOUNTING_ZERO = rf"^({_UNIT}) *-$|^- *({_UNIT})$"
LIKE_NUMBER = rf"^\W*(?:{_UNIT})?\W*(\d[\d\WeE]*|(?i:inf|infinity))(?:{_UNIT})?$|{_ACCOUNTING_ZERO}"
_SPELLINGS = {
    ".": rf"{PLAIN}|^[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?$",
    ",": r"(?i)^[-+]?(\d*,\d+(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$",
}


@dataclass(frozen=True)
class Habits:
    """How a column writes its numbers. The habits of its batches add up.

    Attributes
    ----------
    decimal_marks
        For "." and ",", the number of rows that can be read only with that decimal mark.
    unclear_marks
        For "." and ",", the number of rows such as 1.234, which either decimal mark reads.
    example
        The first of those unclear numbers.
    has_whole
        Whether some number has no mark at all.
    units
        The currency and percent signs, with "" if a number other than 0 has none.
    """

    decimal_marks: Counter[str] = field(default_factory=Counter)
    unclear_marks: Counter[str] = field(default_factory=Counter)
    example: str = ""
    has_whole: bool = False
    units: frozenset[str] = frozenset()

    def __add__(self, other: "Habits") -> "Habits":
        return Habits(
            self.decimal_marks + other.decimal_marks,
            self.unclear_marks + other.unclear_marks,
            self.example or other.example,
            self.has_whole or other.has_whole,
            self.units | other.units,
        )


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

    def habits(self, counts: NDArray[Any]) -> Habits:
        """How the numbers are written, given the number of rows that hold each text."""
        marked = {mark: matches(self._texts, re.escape(mark)) for mark in ".,"}
        clear = (marked["."] | marked[","]) & ~self.unclear

        def rows(chosen: dict[str, Mask]) -> Counter[str]:
            return +Counter({mark: int(counts[own].sum()) for mark, own in chosen.items()})

        example = self._spelled[int(self.unclear.argmax())].as_py() if self.unclear.any() else ""
        return Habits(
            decimal_marks=rows({mark: clear & fits for mark, fits in self._fits.items()}),
            unclear_marks=rows({mark: self.unclear & has for mark, has in marked.items()}),
            example=example,
            has_whole=bool(matches(self._texts, r"^[-+]?[1-9]\d*$").any()),
            units=_units(self._spelled),
        )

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
        return to_numpy(as_floats(pc.if_else(self.valid, plain, None)))

    def _drop_unit(self, texts: pa.Array) -> pa.Array:
        """Take off a currency or percent sign, if the numbers agree on one."""
        self.unit = agreed_unit(_units(texts))
        if not self.unit:
            return texts
        unit = re.escape(self.unit)
        return replace(texts, rf"^([-+(\x{{2212}}]?){unit} *| *{unit}(\)?)$", r"\1\2")


def as_floats(texts: pa.Array) -> pa.Array:
    """Texts that are `PLAIN` or null, as floats. One that is too large for a float is infinite."""
    try:
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:  # The older versions of Arrow refuse 1e999.
        return pa.array([text and float(text) for text in texts.to_pylist()], pa.float64())


def looks_like_number(texts: pa.Array) -> Mask:
    return matches(texts, LIKE_NUMBER)


def are_codes(texts: pa.Array) -> bool:
    """Whether digits name something: they have leading zeros, or more than a float can hold."""
    if matches(texts, CODE).any():
        return not matches(texts, r"\d[.,]\d").any()
    return bool(matches(texts, r"^\d{16,}$").all())


def may_be_ticks(texts: pa.Array) -> bool:
    """Whether the texts, such as 2 and 1,3, could all be lists of small whole numbers."""
    if not (may_contain(texts, [b","]) and matches(texts[:1], TICKS).all()):
        return False
    return bool(matches(texts, TICKS).all() and matches(texts, ",").any())


def narrow(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Whole numbers without gaps are integers, whether written 12 or 12.0."""
    for part in (numbers[:100], numbers):  # The first few settle most columns that are not.
        if not ((part == np.rint(part)).all() and (np.abs(part) < 2**53).all()):
            return numbers
    return numbers.astype(np.int64)


def agreed_unit(units: frozenset[str]) -> str:
    """The one currency or percent sign among `Habits.units`, or "". Only 0 may lack its percent."""
    signs = units - {""}
    return next(iter(signs)) if len(signs) == 1 and units != {"%", ""} else ""


def _units(texts: pa.Array) -> frozenset[str]:
    with_unit = matches(texts, _UNIT) & matches(texts, r"\d") & looks_like_number(texts)
    units = pc.extract_regex(texts.filter(with_unit), f"(?P<unit>{_UNIT})").field("unit")
    is_bare = matches(texts.filter(~with_unit), r"^\W*[\d.,]*[1-9]").any()
    return frozenset(pc.unique(units).to_pylist() + ([""] if is_bare else []))


def _standard_signs(texts: pa.Array) -> pa.Array:
    """A minus in front, however it was written, and no spaces or apostrophes in thousands."""
    texts = replace(texts, "^[\u2212\u2013]", "-")
    texts = replace(texts, r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2")
    grouped = matches(texts, "^[-+]?[1-9]\\d{0,2}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, replace(texts, "[ '\u2019]", ""), texts) if grouped.any() else texts
