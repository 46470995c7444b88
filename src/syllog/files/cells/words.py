"""Telling ordinary words from the texts that reading a column must look at more closely.

Most columns of text hold only ordinary words. One search proves that, where looking for padding,
missing values, dates and numbers one after the other would take several.
"""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from syllog.files.cells.dates import LIKE_MOMENT
from syllog.files.cells.markers import LOOSE_MARKER, MARKER, NO_VALUE
from syllog.files.cells.numerals import LIKE_NUMBER
from syllog.files.cells.strings import PADDED, Mask, matches, to_numpy

_NOTABLE = "|".join(
    f"(?:{each})" for each in (PADDED, NO_VALUE, LOOSE_MARKER, MARKER, LIKE_MOMENT, LIKE_NUMBER)
)
_FEW_TEXTS = 1000  # Up to here, Arrow takes longer to compile the pattern than to search.


class Words:
    """Finds the notable texts of one file, and remembers its first ordinary words."""

    def __init__(self) -> None:
        self._ordinary: frozenset[str] = frozenset()

    def remember(self, columns: Iterable[pa.ChunkedArray]) -> None:
        """Search the first rows of all these columns at once, so that few need a search later."""
        chunks = [chunk for cells in columns for chunk in cells.slice(0, _FEW_TEXTS).chunks]
        texts = pc.unique(pa.chunked_array(chunks, pa.large_string()).drop_null())
        self._ordinary = frozenset(texts.filter(~matches(texts, _NOTABLE)).to_pylist())

    def notable(self, texts: pa.Array) -> Mask:
        """Which texts may be padded, or may be a missing value, a date or a number."""
        if len(texts) <= _FEW_TEXTS and self._ordinary >= {*texts.to_pylist()} - {""}:
            return to_numpy(pc.equal(texts, ""))
        return matches(texts, _NOTABLE)
