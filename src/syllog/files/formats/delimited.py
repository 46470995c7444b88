"""CSV and TSV as grids of text, a block of rows at a time.

Arrow splits the cells because it can hand over a row of another length with its place in the file,
which finding titles, notes and totals depends on.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from syllog.errors import SyllogError, warn
from syllog.files.formats.dialects import SPACED_HEADER, double_quotes, has_row_names, lines_of
from syllog.files.formats.encoding import find_encoding
from syllog.files.options import SEPARATORS, ReadOptions
from syllog.files.paths import open_bytes, reading, telling_bytes
from syllog.files.size_limits import MAX_ROW_CHARACTERS, check_span
from syllog.process_state import SharedSetting
from syllog.tables import check_columns

BLOCK_CHARACTERS = 1 << 23
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'(?i)"?sep=([\t -~])"?\1*[\r\n]+')
_ONE_COLUMN_OF_NUMBERS = re.compile(r"[^,\r\n]+(?:[\r\n]++-?[\d.]++(?:,\d++)?)++\s*")


class Delimited:
    """Each iteration gives every row as text. A row that ends early is padded with nulls.

    A caller that gives the `encoding` saves the pass over the file that finds it.
    """

    def __init__(self, path: Path, options: ReadOptions, encoding: str | None = None) -> None:
        self._path = path
        self._encoding = encoding or find_encoding(telling_bytes(path), options.get("encoding"))
        self._skipped = (options.get("header_row") or 1) - 1
        with self._open() as (file, first):
            text = first + file.read(_SAMPLE_CHARACTERS) + _rest_of_line(file)
        separator = options.get("separator")
        if hint := _EXCEL_HINT.match(text):
            separator, text, self._skipped = (
                separator or hint[1],
                text[hint.end() :],
                self._skipped + 1,
            )
        if not text or text.isspace():
            raise SyllogError("the file has no rows; it needs a header and the data below it")
        with _as_csv():
            self.separator = separator or _find_separator(text)
            text = double_quotes(text, self.separator)
            self._prefix = self.separator if has_row_names(text, self.separator) else ""
            self._widths = _widths(self._prefix + text, self.separator)
        if self._prefix:
            warn("the header is one cell short, so the first column is read as the rows' names")
        check_columns(max(self._widths))

    def __iter__(self) -> Iterator[pa.Table]:
        for text in self._blocks():
            yield self.parse(text)

    def even_width(self) -> int:
        """The number of cells in each row from the file's first line on, or 0 if they differ."""
        is_even = len(self._widths) == 1 and not (self._skipped or self._prefix)
        return max(self._widths) if is_even else 0

    def parse(self, text: str) -> pa.Table:
        """Some whole rows of this file as a grid."""
        with _as_csv():
            return _parse(text, self.separator, self._widths)

    @contextmanager
    def _open(self) -> Iterator[tuple[TextIOWrapper, str]]:
        """The file past the skipped lines, and the line that was read from it next."""
        path = self._path
        with reading(path), TextIOWrapper(open_bytes(path), self._encoding, newline="") as file:
            line = _rest_of_line(file).removeprefix("\ufeff")
            if "\0" in line[:4]:
                raise SyllogError(
                    "the file is not plain text; if it is UTF-16, give --encoding utf-16-le"
                )
            for _ in range(self._skipped):
                if not (line := _rest_of_line(file)):
                    break
            yield file, line

    def _blocks(self) -> Iterator[str]:
        """Whole rows. Arrow would let a stray quote swallow the rows after it, so none passes."""
        closed, done = closed_quotes(self.separator), 0
        with self._open() as (file, text):
            text = self._prefix + text
            while text := text + file.read(BLOCK_CHARACTERS) + _rest_of_line(file):
                text = double_quotes(text, self.separator)
                end = closed.match(text).end() if '"' in text else len(text)  # type: ignore[union-attr]
                while end < len(text):
                    cell = len(text) - end
                    more = file.read(cell // 2) + _rest_of_line(file)
                    if not more or cell > MAX_ROW_CHARACTERS:
                        raise self._unclosed(done + end)
                    text = double_quotes(text + more, self.separator)
                    end = closed.match(text, end).end()  # type: ignore[union-attr]
                yield text
                done, text = done + len(text), ""

    def _unclosed(self, place: int) -> SyllogError:
        number = self._skipped + 1
        with self._open() as (file, line):
            while (place := place - len(line)) >= 0 and line:
                number, line = number + 1, file.readline()
        return SyllogError(
            f"a quote on line {number} is not closed where its cell ends; "
            'close it, and write "" for a quote inside a cell'
        )


@contextmanager
def _allow_long_cells() -> Iterator[None]:
    """Under a wrong separator a whole row is one cell, which may pass the csv module's limit."""
    before = csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    try:
        yield
    finally:
        csv.field_size_limit(before)


_LONG_CELLS = SharedSetting(_allow_long_cells)


@contextmanager
def _as_csv() -> Iterator[None]:
    """Lets the csv module read long cells, and turns its errors and Arrow's into ours."""
    try:
        with _LONG_CELLS:
            yield
    except (csv.Error, pa.ArrowInvalid) as error:
        raise SyllogError(
            f"the file is not valid CSV ({error}); look for a quote that is never closed, or a "
            f"cell above the limit of {MAX_ROW_CHARACTERS >> 20} MB"
        ) from error


def _rest_of_line(file: TextIOWrapper) -> str:
    line = file.readline(MAX_ROW_CHARACTERS)
    if len(line) == MAX_ROW_CHARACTERS:
        raise SyllogError(
            f"a row is longer than the limit of {MAX_ROW_CHARACTERS >> 20} MB; split it"
        )
    return line


def closed_quotes(separator: str) -> re.Pattern[str]:
    """Matches up to a quote that opens a cell and is not closed, or lines later in mid-cell."""
    inside = rf"[^{re.escape(separator)}\r\n]"
    in_one_line, in_several = r'"(?:[^"\r\n]++|"")*+"', rf'"(?:[^"]++|"")*+"(?!{inside})'
    return re.compile(rf'(?:[^"]++|(?<={inside})"|{in_one_line}|{in_several})*+')


def _find_separator(text: str) -> str:
    if "," in text and _ONE_COLUMN_OF_NUMBERS.fullmatch(text):
        return ";"  # The commas are decimal marks.
    if SPACED_HEADER.match(text):
        return " "
    return max(SEPARATORS, key=lambda each: _fit(double_quotes(text, each), each))


def _widths(text: str, separator: str) -> Counter[int]:
    """How many of the first rows have each number of cells."""
    rows = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True)
    return Counter(map(len, islice(filter(None, rows), _SAMPLE_ROWS)))


def _fit(text: str, separator: str) -> tuple[bool, int, bool]:
    """The right separator splits the most rows into equally many cells.

    One that splits all rows alike and has the quotes around whole cells comes first, since a wrong
    one makes more rows out of cells with line breaks.
    """
    if separator not in text:
        return False, 0, True
    widths = _widths(text, separator)
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    inside = rf"[^{re.escape(separator)}\r\n]"
    in_place = re.compile(rf'(?:[^"]++|(?<!{inside})"(?:[^"]++|"")*+(?:"(?!{inside})|\Z))*+')
    is_even = len(widths) == 1
    is_sure = is_even and agreeing > 1 and '"' in text and bool(in_place.fullmatch(text))
    return is_sure, agreeing, is_even


def _parse(text: str, separator: str, widths: Counter[int]) -> pa.Table:
    names = [str(at) for at in range(max(widths, key=lambda width: (widths[width], width)))]
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    def split(is_careful: bool) -> pa.Table:
        # Only a reader on one thread knows the number of an uneven row.
        reader = {"use_threads": False, "block_size": 2**30} if is_careful else {}
        return pyarrow.csv.read_csv(
            data,
            pyarrow.csv.ReadOptions(column_names=names, **reader),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values='"' in text,
                ignore_empty_lines=len(names) > 1,
                invalid_row_handler=set_aside if is_careful else None,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )

    data = pa.py_buffer(text.encode())
    try:
        grid = split(is_careful=len(widths) > 1 or len(names) == 1)
    except pa.ArrowInvalid:
        grid = split(is_careful=True)
    check_span(len(grid) + len(uneven), max(widths), len(text))
    if uneven:
        grid = _put_back(grid, uneven, separator, max(widths))
    for at in range(grid.num_columns, max(widths)):
        grid = grid.append_column(str(at), pa.nulls(len(grid), pa.large_string()))
    return grid


def _put_back(grid: pa.Table, uneven: dict[int, str], separator: str, widest: int) -> pa.Table:
    """The grid with the rows of another length in their places again."""
    rows = list(csv.reader(uneven.values(), delimiter=separator, skipinitialspace=True))
    for row in rows:
        if len(row) > widest:  # One more column holds the surplus, however many cells that is.
            row[widest:] = [", ".join(row[widest:])]
    columns = enumerate(zip_longest(*rows))
    extra = pa.table({str(at): pa.array(cells, pa.large_string()) for at, cells in columns})
    is_extra = np.zeros(len(grid) + len(extra), dtype=bool)
    is_extra[list(uneven)] = True
    order = np.where(is_extra, len(grid) + is_extra.cumsum(), (~is_extra).cumsum()) - 1
    return pa.concat_tables([grid, extra], promote_options="default").take(order)
