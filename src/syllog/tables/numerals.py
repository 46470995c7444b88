"""Numbers as people write them."""

from collections.abc import Callable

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
        self._percent = False
        self._texts = texts
        if not matches(texts, PLAIN).all():
            self._texts = _standard_signs(self._drop_unit(texts))
        self._fits = {mark: matches(self._texts, form) for mark, form in _SPELLINGS.items()}
        self.valid: Mask = self._fits["."] | self._fits[","]
        self.unclear: Mask = self._fits["."] & self._fits[","]

    def evidence(self) -> dict[str, int]:
        """For each decimal mark, how many texts can be read with that mark only."""
        marked = matches(self._texts, "[.,]") & ~self.unclear
        counts = {mark: int((marked & fits).sum()) for mark, fits in self._fits.items()}
        return {mark: count for mark, count in counts.items() if count}

    def values(self, settle: Callable[[], str]) -> NDArray[np.float64]:
        """The numbers, NaN for other text. `settle` gives the decimal mark of 1.234 and 1,234."""
        with_comma = self._fits[","] & ~self.unclear
        if self.unclear.any() and settle() == ",":
            with_comma = self._fits[","]
        plain = pc.replace_substring(self._texts, ",", "")
        if with_comma.any():
            swapped = pc.replace_substring(pc.replace_substring(self._texts, ".", ""), ",", ".")
            plain = pc.if_else(with_comma, swapped, plain)
        if self._percent:
            # Dividing by 100 would not give the float that the digits 0.123 give.
            plain = replace(plain, r"^([^eE]*\d\.?)$", r"\1e-2")
        return to_numpy(pc.if_else(self.valid, plain, None).cast(pa.float64()))

    def _drop_unit(self, texts: pa.Array) -> pa.Array:
        """Take off a currency or percent sign, if the numbers agree on one."""
        with_unit = matches(texts, r"^\W*\d[\d\W]*$") & matches(texts, _UNIT)
        units = pc.unique(replace(texts.filter(with_unit), r"[^\p{Sc}%]", "")).to_pylist()
        if len(units) != 1 or len(units[0]) != 1:
            return texts
        if units == ["%"] and matches(texts.filter(~with_unit), r"^\W*[\d.,]*[1-9]").any():
            return texts
        self._percent = units == ["%"]
        return replace(texts, rf"^([-+(]?){_UNIT} ?| ?{_UNIT}(\)?)$", r"\1\2")


def _standard_signs(texts: pa.Array) -> pa.Array:
    """A minus in front, however it was written, and no spaces or apostrophes in thousands."""
    texts = replace(texts, "\u2212", "-")
    texts = replace(texts, r"^\(([\d., ']+)\)$|^([\d., ']+)-$", r"-\1\2")
    grouped = matches(texts, "^[-+]?[1-9]\\d{0,2}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, replace(texts, "[ '\u2019]", ""), texts) if grouped.any() else texts
