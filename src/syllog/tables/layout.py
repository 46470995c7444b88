"""Finding the table in a grid of text: its header, its rows and what is neither."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, SyllogWarning
from syllog.tables.delimited import show_row, too_many_cells
from syllog.tables.names import fold
from syllog.tables.strings import Mask, to_numpy

Bodies = Iterator[tuple[list[str], pa.Table]]

_SAMPLE_ROWS = 100
_FIGURE = re.compile(r"[-+\u2212($€£ ]*\d[\d.,:/'\s-]*([eE][-+]?\d+)?[)%$€£ ]*")
_NO_FIGURE = re.compile(r"(?i)\W*(n\W?a|nan|null|none|inf|missing|unknown)\W*|[?.]|#.+")
_TOTAL = re.compile(r"(grand |overall )?(totals?|sum|summe|gesamt|totale|totaal|somme):?")


def find_table(
    grids: Iterable[pa.Table], header_is_first: bool, keep_empty: bool
) -> Iterator[pa.Table]:
    """The rows below the header, under its names, in at least one batch.

    `grids` may be iterated again. A null in one is a cell that its row does not reach.
    """
    named: list[int] = []
    allowed, n_short, n_empty, first_short = 0, 0, 0, ""
    for header, body in _bodies(grids, header_is_first):
        filled, lengths = _any_filled(body.columns, len(body)), _lengths(body)
        if not named:
            named = _named_columns(header, body, _bodies(grids, header_is_first))
            allowed = max(len(header), int(np.bincount(lengths, minlength=1).argmax()))
        # A separator too many or too few moves cells into the wrong columns.
        long = _any_filled(body.columns[len(header) :], len(body)) | ((lengths > allowed) & filled)
        if long.any():
            raise too_many_cells(_row(body, int(long.argmax())))
        if (short := (lengths <= named[-1]) & filled).any():
            n_short += int(short.sum())
            first_short = first_short or show_row(_row(body, int(short.argmax())))
        table = body.select(named).rename_columns([header[at] for at in named])
        if not (keep_empty or filled.all()):
            n_empty, table = n_empty + int((~filled).sum()), table.filter(filled)
        yield table
    if n_short:
        _warn(
            f"{n_short} row(s) have fewer cells than the header, the first being {first_short}; "
            "their last columns count as missing"
        )
    if n_empty:
        _warn(f"left out {n_empty} empty row(s)")


def _bodies(grids: Iterable[pa.Table], header_is_first: bool) -> Bodies:
    """The header, with each batch of the rows that are neither above nor below the table."""
    header: list[str] = []
    for grid, is_last in _chunks(grids):
        filled = _any_filled(grid.columns, len(grid))
        is_data = filled | (_lengths(grid) > 1) | (grid.num_columns == 1)
        rows = np.flatnonzero(filled)
        if not header:
            top = _find_top(grid, rows, header_is_first)
            header, rows, is_data[: top + 1] = _row(grid, top), rows[rows > top], False
            if not header_is_first and _starts_with_units(_sample(grid, rows)):
                _warn(
                    f"left out {show_row(_row(grid, rows[0]))} below the header, as a row of "
                    "units; to keep it, give --header-row"
                )
                is_data[rows[0]] = False
        for row in _find_footer(grid, rows, len(header), grids) if is_last else ():
            _warn(f"left out {show_row(_row(grid, row))} below the table, as a total or a note")
            is_data[row] = False
        start = int(is_data.argmax())
        yield header, grid.slice(start) if is_data[start:].all() else grid.filter(is_data)


def _chunks(grids: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, bool]]:
    """Grids joined until each has enough rows to tell a header or a footer, and if it is last."""
    held: list[pa.Table] = []
    pending, count = [], 0
    for grid in grids:
        pending.append(grid)
        count += int(_any_filled(grid.columns, len(grid)).sum())
        if count >= 2 * _SAMPLE_ROWS:
            if held:
                yield pa.concat_tables(held), False
            held, pending, count = pending, [], 0
    yield pa.concat_tables(held + pending), True


def _find_top(grid: pa.Table, rows: np.ndarray, header_is_first: bool) -> int:
    if not len(rows):
        raise SyllogError("the file has no rows; it needs a header and the data below it")
    top = int(rows[0 if header_is_first else _find_header(_sample(grid, rows))])
    if top > rows[0]:
        _warn(
            f"took {show_row(_row(grid, top))} for the header and skipped the rows above it; "
            "if that is wrong, give --header-row"
        )
    elif not header_is_first:
        _check_header(_row(grid, top))
    return top


def _named_columns(header: list[str], first: pa.Table, again: Bodies) -> list[int]:
    """The columns that have a name, or a value anywhere in the file."""
    blank = [at for at, name in enumerate(header) if not name.strip()]
    with warnings.catch_warnings(action="ignore", category=SyllogWarning):
        for _, body in chain([(header, first)], again):
            if not (blank := [at for at in blank if not _is_filled(body.column(at)).any()]):
                break
    return [at for at in range(len(header)) if at not in blank]


def _any_filled(columns: list[pa.ChunkedArray], n_rows: int) -> Mask:
    filled = np.zeros(n_rows, dtype=bool)
    for column in columns:
        if not filled.all():
            filled |= _is_filled(column)
    return filled


def _lengths(grid: pa.Table) -> np.ndarray:
    absent = (to_numpy(column.is_null()) for column in grid.columns if column.null_count)
    return grid.num_columns - sum(absent, np.zeros(len(grid), dtype=np.int32))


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


def _find_footer(
    grid: pa.Table, rows: np.ndarray, width: int, grids: Iterable[pa.Table]
) -> list[int]:
    """The last rows, if they are lines without a separator or a total."""
    footer: list[int] = []
    for at in rows[:0:-1][:10]:
        row = _row(grid, at)
        if not ((len(row) == 1 and width > 2) or _is_total(row, grids)):
            break
        footer.insert(0, at)
    return footer


def _is_total(row: list[str], grids: Iterable[pa.Table]) -> bool:
    (at, label), *others = ((at, cell) for at, cell in enumerate(row) if cell.strip())
    return (
        bool(_TOTAL.fullmatch(fold(label)) and others)
        and all(_FIGURE.fullmatch(cell) for _, cell in others)
        and sum(pc.sum(pc.equal(x.column(at), label), min_count=0).as_py() for x in grids) == 1
    )


def _warn(message: str) -> None:
    warnings.warn(message, SyllogWarning, stacklevel=3)
