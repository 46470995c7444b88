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
# The options that someone ticked in a survey. A code such as 0 or 999 may stand for no answer.
TICKS = r"^([1-9]\d?(,[1-9]\d?)*|0|99\d)$"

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
        For each currency or percent sign, the first number that has it. The sign is "" for a
        number other than 0 that has none.
    """

    decimal_marks: Counter[str] = field(default_factory=Counter)
    unclear_marks: Counter[str] = field(default_factory=Counter)
    example: str = ""
    has_whole: bool = False
    units: dict[str, str] = field(default_factory=dict)

    def __add__(self, other: "Habits") -> "Habits":
        return Habits(
            self.decimal_marks + other.decimal_marks,
            self.unclear_marks + other.unclear_marks,
            self.example or other.example,
            self.has_whole or other.has_whole,
            other.units | self.units,
        )

    def clash(self, unit: str) -> str | None:
        """A number that cannot share a column with those that have this unit, if there is one."""
        others = (x for sign, x in self.units.items() if sign != unit and (sign or unit == "%"))
        return next(others, None)


class Numerals:
    """Which of some distinct texts are numbers, and which numbers.

    Only the most common currency or percent sign is the `unit`, and a text with another is not
    `valid`. Among percentages neither is a plain 0.35, which could be 35% or 0.35%.
    """

    def __init__(self, texts: pa.Array) -> None:
        self.unit = ""
        self._texts = self._spelled = texts
        if not matches(texts, PLAIN).all():
            self._spelled = replace(texts, _ACCOUNTING_ZERO, r"0 \1\2")
            self._texts = _standard_signs(self._drop_unit(self._spelled))
        self._fits = {mark: matches(self._texts, form) for mark, form in _SPELLINGS.items()}
        if self.unit == "%":
            is_plain = _signs(self._spelled) == ""
            self._fits = {mark: fits & ~is_plain for mark, fits in self._fits.items()}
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
            units=_examples(self._spelled.filter(counts > 0)),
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
            plain = _hundredths(plain, self.valid)
        return to_numpy(as_floats(pc.if_else(self.valid, plain, None)))

    def _drop_unit(self, texts: pa.Array) -> pa.Array:
        """Take off the most common currency or percent sign."""
        self.unit = _usual_unit(texts)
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


def _signs(texts: pa.Array) -> NDArray[Any]:
    """Each number's currency or percent sign, or "". It is None for a plain 0 and other text."""
    with_unit = matches(texts, _UNIT) & matches(texts, r"\d") & looks_like_number(texts)
    signs = np.full(len(texts), None)
    signs[matches(texts, r"^\W*[\d.,]*[1-9]") & ~matches(texts, _UNIT)] = ""
    found = pc.extract_regex(texts.filter(with_unit), f"(?P<unit>{_UNIT})")
    signs[with_unit] = to_numpy(found.field("unit"))
    return signs


def _usual_unit(texts: pa.Array) -> str:
    """The sign that most texts have. A percent sign must be as common as plain numbers are."""
    counts = Counter(_signs(texts))
    n_plain = counts[""]
    usual = (sign for sign, n in counts.most_common() if sign and (sign != "%" or n >= n_plain))
    return next(usual, "")


def _examples(texts: pa.Array) -> dict[str, str]:
    signs = _signs(texts).tolist()
    present = (sign for sign in dict.fromkeys(signs) if sign is not None)
    return {sign: texts[signs.index(sign)].as_py() for sign in present}


def _hundredths(texts: pa.Array, valid: Mask) -> pa.Array:
    """The exponents lowered by two. Dividing 12.3 by 100 would not give the float of 0.123."""
    has_power = valid & matches(texts, "[eE]")
    powers = (text.lower().split("e") for text in texts.filter(has_power).to_pylist())
    lowered = pa.array([f"{digits}e{float(power) - 2:.0f}" for digits, power in powers], texts.type)
    others = replace(texts, r"^([^eE]*\d\.?)$", r"\1e-2")
    return pc.replace_with_mask(others, pa.array(has_power), lowered)


def _standard_signs(texts: pa.Array) -> pa.Array:
    """A minus in front, however it was written, and no spaces or apostrophes in thousands."""
    texts = replace(texts, "^[\u2212\u2013]", "-")
    texts = replace(texts, r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2")
    grouped = matches(texts, "^[-+]?[1-9]\\d{0,2}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, replace(texts, "[ '\u2019]", ""), texts) if grouped.any() else texts
