"""Numbers as people write them."""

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

_UNIT = r"[\p{Sc}%]"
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
            self._texts = _standard_signs(self._drop_unit(texts))
        self._fits = {mark: matches(self._texts, form) for mark, form in _SPELLINGS.items()}
        self.valid: Mask = self._fits["."] | self._fits[","]
        self.unclear: Mask = self._fits["."] & self._fits[","]

    def habits(self, counts: NDArray[Any]) -> Counter[str]:
        """How many rows, given each text's count, show each habit. Those of batches add up.

        "." and "," are numbers that only that decimal mark reads, and "unclear." and "unclear,"
        those that either does, with one example. A unit counts under its sign.
        """
        with_point, with_comma = matches(self._texts, r"\."), matches(self._texts, ",")
        clear = (with_point | with_comma) & ~self.unclear
        shown = {mark: clear & fits for mark, fits in self._fits.items()}
        shown |= {"unclear.": self.unclear & with_point, "unclear,": self.unclear & with_comma}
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
        return replace(texts, rf"^([-+(]?){_UNIT} ?| ?{_UNIT}(\)?)$", r"\1\2")


def agreed_unit(habits: Collection[str]) -> str:
    """The one currency or percent sign among the habits, or "". Only 0 may lack its percent."""
    units = [habit.removeprefix("unit ") for habit in habits if habit.startswith("unit ")]
    agreed = len(units) == 1 and len(units[0]) == 1 and not (units == ["%"] and "bare" in habits)
    return units[0] if agreed else ""


def _signs(texts: pa.Array) -> list[str]:
    with_unit = matches(texts, r"^\W*\d[\d\W]*$") & matches(texts, _UNIT)
    units = pc.unique(replace(texts.filter(with_unit), r"[^\p{Sc}%]", "")).to_pylist()
    is_bare = matches(texts.filter(~with_unit), r"^\W*[\d.,]*[1-9]").any()
    return [f"unit {unit}" for unit in units] + ["bare"] * bool(is_bare)


def _standard_signs(texts: pa.Array) -> pa.Array:
    """A minus in front, however it was written, and no spaces or apostrophes in thousands."""
    texts = replace(texts, "\u2212", "-")
    texts = replace(texts, r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2")
    grouped = matches(texts, "^[-+]?[1-9]\\d{0,2}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, replace(texts, "[ '\u2019]", ""), texts) if grouped.any() else texts
