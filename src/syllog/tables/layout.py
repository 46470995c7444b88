"""Finding the table in a grid of text: its header, its rows and what is neither."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, SyllogWarning
from syllog.tables.delimited import show_row, too_many_cells
from syllog.tables.names import fold
from syllog.tables.strings import Mask, to_numpy

_SAMPLE_ROWS = 100
_FIGURE = re.compile(r"[-+\u2212($€£ ]*\d[\d.,:/'\s-]*([eE][-+]?\d+)?[)%$€£ ]*")
_NO_FIGURE = re.compile(r"(?i)\W*(n\W?a|nan|null|none|inf|missing|unknown)\W*|[?.]|#.+")
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|totale|totaal|somme):?")


def find_table(grid: pa.Table, header_is_first: bool) -> tuple[pa.Table, Mask]:
    """The rows below the header, under its names, and which of them are empty.

    A null in the grid is a cell that its row does not reach.
    """
    filled = np.array([_is_filled(column) for column in grid.columns]).T
    lengths = sum(to_numpy(column.is_valid()).astype(np.int32) for column in grid.columns)
    rows = np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        raise SyllogError("the file has no rows; it needs a header and the data below it")
    top = rows[0 if header_is_first else _find_header(_sample(grid, rows))]
    header = _row(grid, top)
    if top > rows[0]:
        _warn(
            f"took {show_row(header)} for the header and skipped the rows above it; "
            "if that is wrong, give --header-row"
        )
    elif not header_is_first:
        _check_header(header)

    is_data = np.arange(len(grid)) > top
    if grid.num_columns > 1:
        is_data &= filled.any(axis=1) | (np.asarray(lengths) > 1)
    below = rows[rows > top]
    if not header_is_first and _starts_with_units(_sample(grid, below)):
        _warn(
            f"left out {show_row(_row(grid, below[0]))} below the header, as a row of units; "
            "to keep it, give --header-row"
        )
        is_data[below[0]] = False
    for row in _find_footer(grid, below, len(header)):
        _warn(f"left out {show_row(_row(grid, row))} below the table, as a total or a note")
        is_data[row] = False
    named = np.flatnonzero(filled[top] | filled[is_data].any(axis=0))
    body = grid.filter(is_data) if not is_data[top + 1 :].all() else grid.slice(top + 1)
    _check_lengths(body, np.asarray(lengths)[is_data], filled[is_data], len(header), named[-1] + 1)
    table = body.select(named.tolist()).rename_columns([header[at] for at in named])
    return table, ~filled[is_data].any(axis=1)


def _is_filled(column: pa.ChunkedArray) -> Mask:
    blank = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
    return ~to_numpy(blank.fill_null(True))


def _row(grid: pa.Table, at: int) -> list[str]:
    cells = (column[at].as_py() for column in grid.columns)
    return [cell for cell in cells if cell is not None]


def _sample(grid: pa.Table, rows: np.ndarray) -> list[list[str]]:
    rows = rows[:_SAMPLE_ROWS]
    head = grid.slice(0, rows.max(initial=0) + 1).take(rows)
    return [[(cell or "").strip() for cell in row.values()] for row in head.to_pylist()]


def _find_header(rows: list[list[str]]) -> int:
    """The first row that spans the table, or a fuller row of names just below it.

    The second case is a row of group names, or export details above a narrow table.
    """
    counts = [sum(map(bool, row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    first = next(at for at, count in enumerate(counts) if 2 * count > usual)
    for at in range(first + 1, min(first + 10, len(rows) - 1)):
        if counts[at] > counts[first]:
            return at if _holds_names(rows[at], rows[at + 1 :]) else first
    return first


def _holds_names(row: list[str], below: list[list[str]]) -> bool:
    """Names are not numbers and do not come again, and some stand over numbers."""
    pairs = [(name, cells) for name, *cells in zip(row, *below, strict=True) if name]
    return not any(_FIGURE.fullmatch(name) or name in cells for name, cells in pairs) and any(
        _FIGURE.fullmatch(cell) for _, cells in pairs for cell in cells
    )


def _starts_with_units(rows: list[list[str]]) -> bool:
    """Units are like a second header, over at least two columns that hold only numbers."""
    if len(rows) < 3 or not _holds_names(rows[0], rows[1:]):
        return False
    units = [
        first
        for first, *cells in zip(*rows, strict=True)
        if first and any(cells) and all(map(_FIGURE.fullmatch, filter(None, cells)))
    ]
    return len(units) > 1 and not any(_NO_FIGURE.fullmatch(unit) for unit in units)


def _check_header(header: list[str]) -> None:
    """Years or positions can be names, but those are distinct and in order."""
    figures = [name.strip() for name in header if _FIGURE.fullmatch(name)]
    in_order = figures == sorted(set(figures), key=lambda figure: (len(figure), figure))
    if any("." in figure or "," in figure for figure in figures) or not in_order:
        _warn(
            f"took {show_row(header)} for the header, but it looks like data; "
            "add a row of column names, or confirm it with --header-row 1"
        )


def _find_footer(grid: pa.Table, rows: np.ndarray, width: int) -> list[int]:
    """The last rows, if they are lines without a separator or a total."""
    footer: list[int] = []
    for at in rows[:0:-1][:10]:
        row = _row(grid, at)
        if not ((len(row) == 1 and width > 2) or _is_total(row, grid)):
            break
        footer.insert(0, at)
    return footer


def _is_total(row: list[str], grid: pa.Table) -> bool:
    (at, label), *others = ((at, cell) for at, cell in enumerate(row) if cell.strip())
    return (
        bool(_TOTAL.fullmatch(fold(label)) and others)
        and all(_FIGURE.fullmatch(cell) for _, cell in others)
        and pc.sum(pc.equal(grid.column(at), label)).as_py() == 1
    )


def _check_lengths(
    body: pa.Table, lengths: np.ndarray, filled: Mask, header_length: int, needed: int
) -> None:
    """A separator too many or too few moves cells into the wrong columns."""
    allowed = max(header_length, np.bincount(lengths, minlength=1).argmax())
    long = filled[:, header_length:].any(axis=1) | ((lengths > allowed) & filled.any(axis=1))
    if long.any():
        raise too_many_cells(_row(body, int(long.argmax())))
    short = (lengths < needed) & filled.any(axis=1)
    if short.any():
        _warn(
            f"{short.sum()} row(s) have fewer cells than the header, the first being "
            f"{show_row(_row(body, int(short.argmax())))}; their last columns count as missing"
        )


def _warn(message: str) -> None:
    warnings.warn(message, SyllogWarning, stacklevel=3)
