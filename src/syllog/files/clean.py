"""The quick way through a large CSV file that holds a header, its rows and nothing else.

The careful way splits the whole file into text, looks for the table in it, and then converts each
column. Here the file's two ends go the careful way. If that finds nothing to leave out or to warn
of, Arrow converts the numbers and dates while it splits the rows. Whatever could make the two ways
differ sends the column, or the whole file, the careful way instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import pyarrow as pa

from syllog.errors import SyllogError, warnings_to
from syllog.files.cells.conventions import SAMPLE_ROWS, Conventions
from syllog.files.cells.shortcuts import Form, has_long_codes, read_plain
from syllog.files.formats.delimited import Delimited
from syllog.files.formats.pieces import NotCleanError, Pieces
from syllog.files.frame import Cells
from syllog.files.layout.grid import LAST_ROWS, any_filled, repeats_header
from syllog.files.layout.subtotals import labelled_rows
from syllog.files.options import ReadOptions
from syllog.files.paths import format_of, is_gzip
from syllog.files.source import Source
from syllog.files.threads import in_threads
from syllog.tables import Column

SMALLEST_BYTES = 2**20  # In a smaller file, reading the ends twice costs more than is saved.


def read_clean(path: Path, columns: Sequence[Column | str], options: ReadOptions) -> Cells | None:
    """The file's cells with numbers and dates converted, or None if it needs the careful way."""
    try:
        if not path.is_file() or path.stat().st_size < SMALLEST_BYTES or options.get("encoding"):
            return None
        if format_of(path) != "text" or is_gzip(path):
            return None
        with warnings_to(_give_up):
            return _read(path, columns, options)
    except (NotCleanError, SyllogError, pa.ArrowInvalid, UnicodeError, OSError):
        return None  # If the file has a fault, the careful way finds the words for it.


def _read(path: Path, columns: Sequence[Column | str], options: ReadOptions) -> Cells:
    # Reading the pieces proves the encoding, which saves a pass over the file to find it.
    text = Delimited(path, options, encoding="utf_8")
    # With one column, a blank line is a row.
    if (width := text.even_width()) < 2:
        raise NotCleanError
    pieces = Pieces(path, text.separator, width, SAMPLE_ROWS)
    ends = pa.concat_tables([pieces.head, pieces.tail])
    [found] = Source(path, options, columns).find_table(_Ends(ends))
    is_whole = found.shape == (len(ends) - 1, width)
    if not is_whole or len(pieces.head) <= SAMPLE_ROWS or len(pieces.tail) < LAST_ROWS:
        raise NotCleanError
    head = Cells(found, columns, Conventions(found, text.separator, options))
    forms = head.find_forms()
    table = _converted(pieces, forms).rename_columns(found.column_names)
    _check_rows(table, forms)
    return replace(head, table=table, forms=forms)


def _converted(pieces: Pieces, forms: Sequence[Form | None]) -> pa.Table:
    """Arrow takes one decimal mark for a file, so a column with the other one stays text."""
    mark = next((form.mark for form in forms if form and form.mark), ".")
    markers = {marker for form in forms if form for marker in form.markers}
    types = []
    for form, first in zip(forms, pieces.head.slice(1, 1).columns, strict=True):
        fits = form and form.mark in ("", mark) and not _starts_long(first, form)
        types.append(form.type if form and fits else pa.large_string())
    table = pieces.read(types, mark, markers)
    if any(in_threads(has_long_codes, (x for x in table.columns if x.type == pa.int64()))):
        raise NotCleanError
    return table


def _starts_long(first: pa.ChunkedArray, form: Form) -> bool:
    """A column of long identifiers is told by its first cell, so that it costs no second read."""
    return form.type == pa.int64() and len(first[0].as_py()) > 15


def _check_rows(table: pa.Table, forms: Sequence[Form | None]) -> None:
    """Give up if a row between the file's ends may be empty, a subtotal or the header again."""
    typed = {
        at: form
        for at, (form, kind) in enumerate(zip(forms, table.schema.types, strict=True))
        if form and form.type == kind
    }
    # A column of numbers without gaps settles this at once, so those come first.
    in_order = sorted(table.columns, key=lambda x: (x.type == pa.large_string(), x.null_count))
    if not any_filled(in_order, len(table)).all() or labelled_rows(table, kept=typed).any():
        raise NotCleanError
    if typed:
        # A column whose name is no number or date could not have been converted with it in a row.
        names = (pa.chunked_array([[table.field(at).name]], pa.large_string()) for at in typed)
        may_repeat = all(x is not None for x in map(read_plain, names, typed.values()))
    else:
        may_repeat = bool(repeats_header(table).any())
    if may_repeat:
        raise NotCleanError


class _Ends:
    """A file's first and last rows as its only grid.

    A second pass is made only to add up or to search the whole file, which its ends cannot stand
    in for.
    """

    def __init__(self, grid: pa.Table) -> None:
        self._unread = [grid]

    def __iter__(self) -> Iterator[pa.Table]:
        if not self._unread:
            raise NotCleanError
        yield self._unread.pop()


def _give_up(_: object) -> NoReturn:
    raise NotCleanError
