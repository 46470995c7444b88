"""A CSV file cut between its rows, so that each thread can have Arrow convert a piece of it."""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from syllog.files.cells.strings import may_contain
from syllog.files.formats.delimited import closed_quotes
from syllog.files.size_limits import MAX_ROW_CHARACTERS
from syllog.files.threads import in_threads

# Each piece has a fixed cost, and so has each of its columns. Larger pieces than these gained
# nothing more, and would leave threads idle.
PIECE_BYTES, PIECE_BYTES_PER_COLUMN = 2**22, 2**14
_SCAN_BYTES = 2**18
# These two keep every piece, and so every row, under the limit for a row.
_LARGEST_PIECE, _LONGEST_ROW = MAX_ROW_CHARACTERS // 2, MAX_ROW_CHARACTERS // 16
_MOST_TRIES = 4  # After so many columns have failed in one piece, the rest are not tried.
_TEXT = pa.large_string()

Piece = tuple[int, int]  # where it starts and ends in the file, in bytes


class NotCleanError(Exception):
    """The file has something that only the careful reading of its text can judge."""


class Pieces:
    """The rows of a UTF-8 file in which every row has `width` cells.

    Attributes
    ----------
    head
        The header and the next `n_head` rows, as text.
    tail
        The last rows as text. They take about a tenth as many bytes as the head.
    """

    def __init__(self, path: Path, separator: str, width: int, n_head: int) -> None:
        self._path, self._separator, self._width = path, separator, width
        size, step = path.stat().st_size, max(PIECE_BYTES, PIECE_BYTES_PER_COLUMN * width)
        step = min(step, _LARGEST_PIECE)
        as_text = [_TEXT] * width
        with path.open("rb") as file:
            header = _rest_of_row(file)
            rows = [_rest_of_row(file) for _ in range(n_head)]
            last = size - min((file.tell() - len(header)) // 10, _LARGEST_PIECE)
            if last <= file.tell():
                raise NotCleanError
            head = b"".join([header, *rows])
            has_breaks = head.count(b"\n") > 1 + n_head
            file.seek(len(header))
            targets = [*range(len(header) + step, last, step), last]
            cuts = [len(header), *(_cut(file, target, has_breaks) for target in targets), size]
        self._pieces = list(pairwise(sorted(set(cuts))))
        if len(self._parse(header, as_text)) != 1:
            raise NotCleanError
        self.head = self._parse(head, as_text)
        self.tail = self._parse(self._bytes(self._pieces[-1]), as_text)

    def read(self, types: Iterable[pa.DataType], mark: str, markers: Collection[str]) -> pa.Table:
        """All the rows below the header. A column stays text if a cell does not fit its type.

        `mark` is the decimal mark, and `markers` stand for missing values among numbers and dates.
        """
        shared = list(types)  # Each thread sees which columns the others have given up on.

        def convert(piece: Piece) -> pa.Table:
            data = self._bytes(piece)
            if pa.int64() in shared and _may_have_codes(data, self._separator):
                for at in (at for at, kind in enumerate(shared) if kind == pa.int64()):
                    shared[at] = _TEXT
            for _ in range(_MOST_TRIES):
                try:
                    return self._parse(data, shared, mark, markers)
                except pa.ArrowInvalid as error:
                    if not (failed := re.match(r"In CSV column #(\d+)", str(error))):
                        raise
                    shared[int(failed[1])] = _TEXT
            shared[:] = [_TEXT] * self._width
            return self._parse(data, shared)

        tables = dict(zip(self._pieces, in_threads(convert, self._pieces), strict=True))
        schema = pa.schema([(str(at), kind) for at, kind in enumerate(shared)])
        outdated = [piece for piece, table in tables.items() if table.schema != schema]
        tables.update(zip(outdated, in_threads(convert, outdated), strict=True))
        return pa.concat_tables(tables.values())

    def _bytes(self, piece: Piece) -> bytes:
        """The piece from the line break before it, so that one precedes every row."""
        with self._path.open("rb", buffering=0) as file:
            file.seek(piece[0] - 1)
            data = file.read(piece[1] - piece[0] + 1)
        if len(data) != piece[1] - piece[0] + 1:
            raise NotCleanError
        return data

    def _parse(
        self, data: bytes, types: list[pa.DataType], mark: str = ".", markers: Collection[str] = ()
    ) -> pa.Table:
        has_quotes = b'"' in data
        # A null byte puts the encoding in doubt, and a backslash before a quote may escape it.
        if b"\0" in data or (has_quotes and b"\\" in data and b'\\"' in data):
            raise NotCleanError
        names = [str(at) for at in range(self._width)]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                null_values=list(markers),
                decimal_point=mark,
            ),
        )
        if has_quotes:
            self._check_quotes(data, table)
        return table

    def _check_quotes(self, data: bytes, table: pa.Table) -> None:
        """A quote that is left open takes a line break into its cell, or is in the last line."""
        texts = (cells for cells in table.columns if cells.type == _TEXT)
        has_breaks = any(may_contain(cells, [b"\n", b"\r"]) for cells in texts)
        doubtful = data if has_breaks else data[data.rfind(b"\n") + 1 :]
        if not closed_quotes(self._separator).fullmatch(doubtful.decode("utf-8-sig")):
            raise NotCleanError


def _cut(file: IO[bytes], target: int, has_breaks: bool) -> int:
    """Move from the start of a row to the first one past `target`.

    Only where cells hold line breaks must the quotes on the way be counted. A cut that falls inside
    a cell all the same leaves a quote open, which the reading of its piece notices.
    """
    if has_breaks:
        skipped = np.frombuffer(file.read(max(target - file.tell(), 0)), np.uint8)
        _rest_of_row(file, int(np.count_nonzero(skipped == ord('"'))))
    else:
        file.seek(max(target, file.tell()))
        _rest_of_row(file, has_breaks=False)
    return file.tell()


def _rest_of_row(file: IO[bytes], n_quotes: int = 0, has_breaks: bool = True) -> bytes:
    """The lines up to the first one after which the row has had an even number of quotes."""
    row = bytearray()
    while line := file.readline(_LONGEST_ROW):
        row += line
        n_quotes += line.count(b'"')
        if len(row) >= _LONGEST_ROW:
            raise NotCleanError
        if not (has_breaks and n_quotes % 2):
            break
    return bytes(row)


def _may_have_codes(data: bytes, separator: str) -> bool:
    """Whether a cell may be like 007 or 0x1F, which Arrow would take for a whole number.

    That is a 0 that has a separator, a quote, padding or a line break before it, and a digit or a
    letter after it. One comparison finds most of the former, since ASCII has them first.
    """
    whole, between = np.frombuffer(data, np.uint8), ord(separator)
    last_before = ord("," if separator == "," else '"')
    for start in range(0, len(whole), _SCAN_BYTES):
        part = whole[start : start + _SCAN_BYTES + 2]
        starts, goes_on = part[:-2] <= last_before, part[2:] >= ord("0")
        if between > last_before:
            starts |= part[:-2] == between
            goes_on &= part[2:] != between
        if (starts & goes_on & (part[1:-1] == ord("0"))).any():
            return True
    return False
