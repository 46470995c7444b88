"""CSV and TSV as a grid of text."""

import csv
import re
from collections import Counter
from io import StringIO
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.csv

from syllog.errors import SyllogError
from syllog.tables.encoding import decode_text
from syllog.tables.options import SEPARATORS, ReadOptions

_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 200
_LONGEST_ROW = 1 << 24
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[\r\n]+')


def read_delimited(data: bytes, options: ReadOptions) -> tuple[pa.Table, str]:
    """Every row as text, and the separator. A row that ends early is padded with nulls."""
    text = decode_text(data, options.get("encoding"))
    if "\0" in text[:2]:
        raise SyllogError("the file is not plain text; if it is UTF-16, give --encoding utf-16-le")
    for line in islice(_LINE.finditer(text), (options.get("header_row") or 1) - 1):
        text = text[len(line[0]) :]
    separator = options.get("separator")
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    if not text or text.isspace():
        raise SyllogError("the file has no rows; it needs a header and the data below it")
    # Under a wrong separator a whole row is one cell, which may pass the default limit.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    try:
        separator = separator or max(SEPARATORS, key=lambda each: _fit(_widths(text, each)))
        return _parse(text, separator), separator
    except (csv.Error, pa.ArrowInvalid) as error:
        raise SyllogError(
            f"the file is not valid CSV ({error}); look for a quote that is never closed"
        ) from error


def _widths(text: str, separator: str) -> Counter[int]:
    """How many of the first rows have each number of cells."""
    sample = StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    rows = islice(csv.reader(sample, delimiter=separator, skipinitialspace=True), _SAMPLE_ROWS)
    return Counter(len(row) for row in rows if row)


def _fit(widths: Counter[int]) -> tuple[int, bool]:
    """The right separator splits the most rows into equally many cells."""
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    return agreeing, len(widths) == 1


def _parse(text: str, separator: str) -> pa.Table:
    widths = _widths(text, separator)
    names = [str(at) for at in range(max(widths, key=lambda width: (widths[width], width)))]
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    grid = pyarrow.csv.read_csv(
        pa.py_buffer(text.encode()),
        # Only a reader on one thread knows the number of an uneven row.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if '"' in text and (uneven or _has_line_breaks(grid)):
        _check_quotes(text, separator)
    return _put_back(grid, uneven, separator, max(widths)) if uneven else grid


def _has_line_breaks(grid: pa.Table) -> bool:
    contents = (chunk.buffers()[2] for column in grid.columns for chunk in column.chunks)
    return any(b"\n" in cells or b"\r" in cells for cells in map(bytes, filter(None, contents)))


def _check_quotes(text: str, separator: str) -> None:
    """Arrow lets a stray quote swallow the rows after it, so a strict parser has a look."""
    rows = csv.reader(StringIO(text, newline=""), delimiter=separator, strict=True)
    line = 1
    while True:
        try:
            next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if rows.line_num > line or "end of data" in str(error):
                raise SyllogError(
                    f"a quote on line {line} is not closed where its cell ends; "
                    'close it, and write "" for a quote inside a cell'
                ) from error
        line = rows.line_num + 1


def _put_back(grid: pa.Table, uneven: dict[int, str], separator: str, widest: int) -> pa.Table:
    """The grid with the rows of another length in their places again."""
    rows = list(csv.reader(uneven.values(), delimiter=separator, skipinitialspace=True))
    for row in rows:
        if len(row) > widest:
            raise too_many_cells(row)
    columns = enumerate(zip_longest(*rows))
    extra = pa.table({str(at): pa.array(cells, pa.large_string()) for at, cells in columns})
    is_extra = np.zeros(len(grid) + len(extra), dtype=bool)
    is_extra[list(uneven)] = True
    order = np.where(is_extra, len(grid) + is_extra.cumsum(), (~is_extra).cumsum()) - 1
    return pa.concat_tables([grid, extra], promote_options="default").take(order)


def too_many_cells(row: list[str]) -> SyllogError:
    return SyllogError(
        f"the row {show_row(row)} has more cells than the header; put quotes around text that "
        "holds the separator, or give --separator or --header-row"
    )


def show_row(row: list[str]) -> str:
    shown = ", ".join(cell.strip() for cell in row if cell and cell.strip())
    return repr(shown if len(shown) <= 60 else f"{shown[:57]}...")
