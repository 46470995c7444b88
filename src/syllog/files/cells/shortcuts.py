"""The usual columns of numbers and ISO dates, which Arrow reads in one cast.

The first rows of a column suggest its form. The cast then fails if any later cell has another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.files.cells.conventions import Conventions
from syllog.files.cells.markers import MARKER, NO_VALUE
from syllog.files.cells.numerals import EITHER_MARK, PLAIN, may_be_ticks, narrow
from syllog.files.cells.strings import Mask, matches, may_contain, to_numpy
from syllog.tables import Column

_HEAD_ROWS = 1000
_NUMBER = rf"{PLAIN}|^-?\d+,\d+$"
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d|$)"
_LONG_CODE = (
    1e15  # From 16 digits on, a whole number may be an identifier that a float would round.
)


@dataclass(frozen=True)
class Form:
    """How the first rows of a column write its numbers or dates.

    Attributes
    ----------
    type
        Arrow's type for whole numbers, for numbers with a decimal mark, or for moments.
    mark
        The decimal mark, or "" if there is none.
    markers
        The texts that stand for a missing value in those rows.
    any_marker
        A pattern for every text that would do so.
    may_be_codes
        Whether digits could turn out to be codes, which they cannot if a model has them as numbers.
    """

    type: pa.DataType
    mark: str
    markers: frozenset[str]
    any_marker: str
    may_be_codes: bool


def find_forms(
    cells: Sequence[pa.ChunkedArray], conventions: Conventions, columns: Sequence[Column | None]
) -> list[Form | None]:
    """The form of each of a table's columns of text, or None where it needs a `TextColumn`.

    `columns` has what a model knows of each. All the columns are searched together, because Arrow
    takes longer to compile a pattern than to apply it to one column's first rows.
    """
    if conventions.options["missing"] or not cells or not len(cells[0]):
        return [None] * len(cells)
    chunks = [chunk for each in cells for chunk in each.slice(0, _HEAD_ROWS).chunks]
    heads = pa.concat_arrays(chunks).fill_null("")
    encoded = heads.dictionary_encode()
    codes = to_numpy(encoded.indices).reshape(len(cells), -1)

    def search(pattern: str) -> Mask:
        return matches(encoded.dictionary, pattern)[codes]

    # In one batch of a column without a type, NA may be a word.
    patterns = [f"{NO_VALUE}|{MARKER}" if x or not conventions.scan else NO_VALUE for x in columns]
    found = {pattern: search(pattern) for pattern in set(patterns)}
    gaps = np.array([found[pattern][at] for at, pattern in enumerate(patterns)])
    are_dates, are_numbers = ((search(each) | gaps).all(axis=1) for each in (_ISO, _NUMBER))
    n_zoned, n_commas, n_marked, n_unclear = (
        search(each).sum(axis=1) for each in (r":.*[-+Z]", ",", "[.,]", EITHER_MARK)
    )
    is_proven = are_numbers & (n_marked > n_unclear)
    has_both_marks = n_commas[is_proven].any() and not n_commas[is_proven].all()

    def type_and_mark(at: int, column: Column | None) -> tuple[pa.DataType, str] | None:
        if are_dates[at] and (column is None or column.kind == "date"):
            return pa.timestamp("us", "UTC" if n_zoned[at] else None), ""
        if not (are_numbers[at] and (column is None or column.kind == "number")):
            return None
        if not n_marked[at]:
            return pa.int64(), ""
        mark = "," if n_commas[at] else "."
        if (
            mark == ","
            and not column
            and may_be_ticks(encoded.dictionary.take(codes[at, ~gaps[at]]))
        ):
            return None
        if mark == "," and not column and has_both_marks:
            return None
        is_clear = n_marked[at] > (2 if mark == "," or has_both_marks else 1) * n_unclear[at]
        is_allowed = conventions.options.get("decimal") in (None, mark)
        return (pa.float64(), mark) if is_clear and is_allowed else None

    def form(at: int, column: Column | None) -> Form | None:
        if gaps[at].all() or not (written := type_and_mark(at, column)):
            return None
        markers = (encoded.dictionary[code].as_py() for code in set(codes[at, gaps[at]].tolist()))
        return Form(*written, frozenset(["", *markers]), patterns[at], column is None)

    return [form(at, column) for at, column in enumerate(columns)]


def read_plain(cells: pa.ChunkedArray, form: Form) -> NDArray[Any] | None:
    """The column as `TextColumn` would read it, or None if it needs that care.

    The cells are text, or have the form's type if Arrow's CSV reader has converted them already.
    """
    if cells.type != form.type and (cells := _converted(cells, form)) is None:
        return None
    values = np.require(to_numpy(cells), requirements="W")  # Arrow's own memory is read-only.
    return narrow(values) if values.dtype.kind == "f" else values


def has_long_codes(numbers: pa.ChunkedArray) -> bool:
    """Whether some of these whole numbers are so long that only their text can tell their kind."""
    extremes = pc.min_max(numbers).as_py().values()
    return any(abs(extreme or 0) >= _LONG_CODE for extreme in extremes)


def _converted(cells: pa.ChunkedArray, form: Form) -> pa.ChunkedArray | None:
    try:
        return _cast(_without(cells, form.markers), form)
    except pa.ArrowInvalid:
        # Later rows may have padding, which Arrow's CSV reader ignores too, or another marker.
        cells = pc.ascii_trim(cells, " \t")
    try:
        return _cast(pc.if_else(matches(cells, form.any_marker), None, cells), form)
    except pa.ArrowInvalid:
        return None


def _cast(cells: pa.ChunkedArray, form: Form) -> pa.ChunkedArray | None:
    if pa.types.is_timestamp(form.type):
        return cells.cast(form.type)
    if form.mark != "." and may_contain(cells, [b"."]):
        return None
    cells = pc.replace_substring(cells, ",", ".") if form.mark == "," else cells
    numbers = cells.cast(pa.float64())
    if form.mark or not form.may_be_codes:
        return numbers
    are_codes = any(map(_has_leading_zero, cells.chunks)) or has_long_codes(numbers)
    return None if are_codes else numbers


def _has_leading_zero(texts: pa.Array) -> bool:
    """Whether a text of several characters starts with 0, told from the bytes that Arrow holds."""
    _, offsets, data = texts.buffers()
    if not (len(texts) and data):
        return False
    starts = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    firsts = np.frombuffer(data, np.uint8).take(starts[:-1], mode="clip")
    return bool(((firsts == ord("0")) & (np.diff(starts) > 1)).any())


def _without(cells: pa.ChunkedArray, markers: frozenset[str]) -> pa.ChunkedArray:
    if len(markers) == 1 and pc.min(pc.binary_length(cells)).as_py():
        return cells
    return pc.if_else(pc.is_in(cells, pa.array(markers, cells.type)), None, cells)
