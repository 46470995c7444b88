"""The usual columns of numbers and ISO dates, which Arrow reads in one cast."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.files.cells.conventions import Conventions
from syllog.files.cells.markers import MARKER, NO_VALUE
from syllog.files.cells.numerals import EITHER_MARK, PLAIN, may_be_ticks, narrow
from syllog.files.cells.strings import matches, may_contain, to_numpy
from syllog.tables import Column

_HEAD_ROWS = 1000
_NUMBER = rf"{PLAIN}|^-?\d+,\d+$"
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d|$)"


def read_plain(
    cells: pa.ChunkedArray, conventions: Conventions, column: Column | None
) -> NDArray[Any] | None:
    """The column as `TextColumn` would read it, or None if it needs that care."""
    if conventions.options["missing"] or (column and column.kind not in ("number", "date")):
        return None
    head = cells.slice(0, _HEAD_ROWS).drop_null()
    # In one batch of a column without a type, NA may be a word.
    gaps = matches(head, f"{NO_VALUE}|{MARKER}" if column or not conventions.scan else NO_VALUE)
    markers, head = {"", *head.filter(gaps).to_pylist()}, head.filter(~gaps)
    if not len(head):
        return None
    try:
        if matches(head, _ISO).all() and (column is None or column.kind == "date"):
            zone = "UTC" if matches(head, r":.*[-+Z]").any() else None
            return to_numpy(_without(cells, markers).cast(pa.timestamp("us", zone)))
        if matches(head, _NUMBER).all() and (column is None or column.kind == "number"):
            return _numbers(_without(cells, markers), head, conventions, column is None)
    except pa.ArrowInvalid:
        return None
    return None


def _numbers(
    cells: pa.ChunkedArray, head: pa.ChunkedArray, conventions: Conventions, may_be_codes: bool
) -> NDArray[Any] | None:
    mark = "," if matches(head, ",").any() else "."
    if mark == "," and may_be_codes and may_be_ticks(head):
        return None
    marked = matches(head, "[.,]")
    if marked.any():
        unclear = matches(head, EITHER_MARK).sum()
        is_clear = marked.sum() > (2 * unclear if mark == "," else unclear)
        if not is_clear or conventions.options.get("decimal") not in (None, mark):
            return None
    if (mark == "," or not marked.any()) and may_contain(cells, [b"."]):
        return None
    cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    numbers = to_numpy(cells.cast(pa.float64()))
    if may_be_codes and not marked.any():
        is_padded = any(map(_has_leading_zero, cells.chunks))
        if is_padded or (np.abs(numbers) >= 1e15).any():
            return None
    return narrow(numbers)


def _has_leading_zero(texts: pa.Array) -> bool:
    """Whether a text of several characters starts with 0, told from the bytes that Arrow holds."""
    if not len(texts):
        return False
    _, offsets, data = texts.cast(pa.large_string()).buffers()
    starts = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    firsts = starts[:-1][np.diff(starts) > 1]
    return len(firsts) > 0 and bool((np.frombuffer(data, np.uint8)[firsts] == ord("0")).any())


def _without(cells: pa.ChunkedArray, markers: set[str]) -> pa.ChunkedArray:
    if len(markers) == 1 and pc.min(pc.binary_length(cells)).as_py():
        return cells
    return pc.if_else(pc.is_in(cells, pa.array(markers, cells.type)), None, cells)
