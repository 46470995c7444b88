"""Finding the table in a grid of text: its header, its rows and what is neither."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, quietly, warn
from syllog.files.cells.strings import Mask, to_numpy
from syllog.files.layout.footers import Footers
from syllog.files.layout.headers import find_header, looks_like_data, starts_with_units
from syllog.files.layout.names import survey_header
from syllog.files.layout.subtotals import find_subtotals, labelled_rows
from syllog.tables import fold, is_text_type, shorten

Bodies = Iterator[tuple[list[str], pa.Table]]

_SAMPLE_ROWS = 100  # From the top. They are enough to show what each column usually holds.
LAST_ROWS = 40  # Totals and notes may take half of these, so that cases are among them too.


def find_table(
    grids: Iterable[pa.Table],
    wanted: Collection[str],
    header_is_first: bool,
    keep_empty: bool,
    as_text: Collection[str] = (),
) -> Iterator[pa.Table]:
    """The rows below the header, under its names, in at least one batch.

    `grids` may be iterated again. A null in one is a cell that its row does not reach. `wanted`
    are names that help to find the header. With `keep_empty`, a row is a case even if it has no
    value in any of them. A label in one of the columns `as_text` does not make a row a subtotal.
    """
    named: list[int] = []
    allowed, n_short, n_empty, n_headers, first_short = 0, 0, 0, 0, ""
    bodies = partial(_bodies, grids, wanted, header_is_first, keep_empty)
    n_last_empty = 0
    for header, body in _without_subtotals(bodies, as_text):
        filled, lengths = any_filled(body.columns, len(body)), _lengths(body)
        if not named:
            named = _named_columns(header, body, bodies())
            allowed = max(len(header), int(np.bincount(lengths, minlength=1).argmax()))
        # A separator too many or too few moves cells into the wrong columns.
        long = any_filled(body.columns[len(header) :], len(body)) | ((lengths > allowed) & filled)
        if long.any():
            raise SyllogError(
                f"the row {_show(body, long.argmax())} has more cells than the header, counting "
                "empty ones; put quotes around text that holds the separator, give every column "
                "a name, or give --separator or --header-row"
            )
        if (short := (lengths <= named[-1]) & filled).any():
            n_short += int(short.sum())
            first_short = first_short or _show(body, short.argmax())
        table = body.select(named).rename_columns([header[at] for at in named])
        again, empty = repeats_header(table), ~(filled | keep_empty)
        n_headers, n_empty = n_headers + int(again.sum()), n_empty + int(empty.sum())
        n_last_empty = int(filled[::-1].argmax()) if filled.any() else n_last_empty + len(body)
        yield table.filter(~(again | empty)) if (again | empty).any() else table
    if n_short:
        warn(
            f"{n_short} row(s) have fewer cells than the header, the first being {first_short}; "
            "their last columns count as missing"
        )
    if n_headers:
        warn(f"left out {n_headers} row(s) that repeat the header")
    if n_empty:
        warn(f"left out {n_empty} empty row(s)")
    # One may well be a case. Several at the end are more often a spreadsheet's leftovers.
    if keep_empty and n_last_empty > 1 and len(named) > 1:
        warn(
            f"the file ends in {n_last_empty:,} rows of empty cells, which count as cases with no "
            "values; if they are not cases, remove them"
        )


def _without_subtotals(bodies: Callable[[], Bodies], as_text: Collection[str]) -> Bodies:
    """The first label such as Subtotal starts a pass over the file, which checks the sums."""

    def labelled(header: list[str], body: pa.Table) -> Mask:
        return labelled_rows(body, {*range(len(header))} - _unread(header, as_text))

    places, start, first, doubt = None, 0, "", ""
    for header, body in bodies():
        is_labelled, is_subtotal = labelled(header, body), np.zeros(len(body), bool)
        if is_labelled.any():
            if places is None:
                with quietly():
                    batches = ((each, labelled(header, each)) for _, each in bodies())
                    places = find_subtotals(batches, len(header))
            is_subtotal = np.isin(start + np.arange(len(body)), places)
            first = first or (_show(body, is_subtotal.argmax()) if is_subtotal.any() else "")
            kept = _take(body, np.flatnonzero(is_labelled & ~is_subtotal)[:1])
            labels = (cell for row in kept for cell in row if cell and "subtot" in fold(cell))
            doubt = doubt or next(labels, "")
        start += len(body)
        yield header, body.filter(~is_subtotal) if is_subtotal.any() else body
    if places is not None and len(places):
        warn(
            f"left out {len(places):,} subtotal(s), the first being {first}; to keep them, name "
            "the column of their labels with --text"
        )
    if doubt:
        warn(
            f"kept the rows labelled like {shorten(doubt)}, since they do not sum the rows above "
            "them; if they are subtotals, remove them"
        )


def _bodies(
    grids: Iterable[pa.Table], wanted: Collection[str], header_is_first: bool, keep_empty: bool
) -> Bodies:
    """The header, with each batch of the rows that are neither above nor below the table."""
    header: list[str] = []
    for grid, is_last in _chunks(grids):
        filled = any_filled(grid.columns, len(grid))
        is_data = filled | (_lengths(grid) > 1) | (grid.num_columns == 1)
        rows = np.flatnonzero(filled)
        if not header:
            header, top = _find_top(grid, rows, wanted, header_is_first)
            rows, is_data[: top + 1] = rows[rows > top], False
            footers = Footers(grids, header, _unread(header, wanted) if keep_empty else ())
            if not header_is_first and (
                what := _leading_extra(grid, rows, footers, header, wanted)
            ):
                warn(
                    f"left out {_show(grid, rows[0])} below the header, as {what}; "
                    "to keep it, give --header-row"
                )
                is_data[rows[0]], rows = False, rows[1:]
        for row in _find_footer(grid, rows, footers) if is_last else ():
            warn(f"left out {_show(grid, row)} below the table, as a total or a note")
            is_data[row] = False
        start = int(is_data.argmax())
        yield header, grid.slice(start) if is_data[start:].all() else grid.filter(is_data)


def _unread(header: list[str], wanted: Collection[str]) -> set[int]:
    read = set(map(fold, wanted))
    return {at for at, name in enumerate(header) if fold(name) not in read}


def _chunks(grids: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, bool]]:
    """Grids joined until each has enough rows to tell a header or a footer, and if it is last."""
    held: list[pa.Table] = []
    pending, count = [], 0
    for grid in grids:
        pending.append(grid)
        count += int(any_filled(grid.columns, len(grid)).sum())
        if count >= 2 * _SAMPLE_ROWS:
            if held:
                yield pa.concat_tables(held, promote_options="default"), False
            held, pending, count = pending, [], 0
    yield pa.concat_tables(held + pending, promote_options="default"), True


def _find_top(
    grid: pa.Table, rows: np.ndarray, wanted: Collection[str], header_is_first: bool
) -> tuple[list[str], int]:
    """The header, and its place in the grid."""
    if not len(rows):
        raise SyllogError("the file has no rows; it needs a header and the data below it")
    if header_is_first:
        return _row(grid, rows[0]), rows[0]
    sample = _sample(grid, rows)
    at = find_header(sample, wanted)
    for start in sorted({0, max(at - 1, 0), at}):
        # A title has one cell, where the questions of a survey have several.
        if sum(map(bool, sample[start])) > 1 and (survey := survey_header(sample[start:])):
            names, n_rows = survey
            warn(
                f"took {n_rows} rows from {_show(grid, rows[start])} on for the header of a "
                "survey; if only one row has names, give --header-row"
            )
            return names, rows[start + n_rows - 1]
    header, top = _row(grid, rows[at]), rows[at]
    if at:
        warn(
            f"took {_show(grid, top)} for the header and skipped the rows above it; "
            "if that is wrong, give --header-row"
        )
    elif looks_like_data(header):
        warn(
            f"took {_show(grid, top)} for the header, but it looks like data; "
            "add a row of column names, or confirm it with --header-row 1"
        )
    if at and rows[at - 1] == top - 1 and sum(map(bool, sample[at - 1])) > 1:
        # In a header of two rows, a column outside every group has its name in the upper one.
        used = map(any, zip(*sample[at:], strict=True))
        header = [
            above if is_used and not name.strip() else name
            for name, above, is_used in zip(header, sample[at - 1], used, strict=False)
        ]
    return header, top


def _leading_extra(
    grid: pa.Table,
    rows: np.ndarray,
    footers: Footers,
    header: list[str],
    wanted: Collection[str],
) -> str:
    """What the first row below the header is, if it is not data."""
    sample = _sample(grid, rows)
    if starts_with_units(sample, header, wanted):
        return "a row of units"
    return "a total" if len(rows) > 5 and footers.is_total(_row(grid, rows[0]), sample[1:]) else ""


def _find_footer(grid: pa.Table, rows: np.ndarray, footers: Footers) -> np.ndarray:
    last = rows[-LAST_ROWS:]
    after_gap = np.diff(last, prepend=last[:1]) > 1
    texts = [[cell for cell in row if cell is not None] for row in _take(grid, last)]
    n_kept = len(last) - footers.count(texts, after_gap.tolist())
    if n_kept and footers.may_be_total(texts[n_kept - 1]):
        warn(
            f"kept {_show(grid, last[n_kept - 1])} as a row, since it does not sum the others; "
            "if it is a total, remove it"
        )
    return last[n_kept:]


def repeats_header(table: pa.Table) -> Mask:
    """Which rows are the header again, as in files that were joined end to end."""
    same = np.full(len(table), table.num_columns > 1)
    for name, cells in zip(table.column_names[::-1], table.columns[::-1], strict=True):
        if not same.any():
            break
        same &= to_numpy(pc.is_in(cells, pa.array([name, f"\ufeff{name}"], cells.type)))
    return same


def _named_columns(header: list[str], first: pa.Table, again: Bodies) -> list[int]:
    """The columns that have a name, or a value anywhere in the file."""
    blank = [at for at, name in enumerate(header) if not name.strip()]
    with quietly():
        for _, body in chain([(header, first)], again):
            if not (blank := [at for at in blank if not _is_filled(body.column(at)).any()]):
                break
    return [at for at in range(len(header)) if at not in blank]


def any_filled(columns: list[pa.ChunkedArray], n_rows: int) -> Mask:
    """Which rows have a value in one of the columns."""
    filled = np.zeros(n_rows, dtype=bool)
    for column in columns:
        if filled.any():
            filled[~filled] = _is_filled(column.filter(~filled))
        else:
            filled = _is_filled(column)
        if filled.all():
            break
    return filled


def _lengths(grid: pa.Table) -> np.ndarray:
    absent = (to_numpy(column.is_null()) for column in grid.columns if column.null_count)
    return grid.num_columns - sum(absent, np.zeros(len(grid), dtype=np.int32))


def _is_filled(column: pa.ChunkedArray) -> Mask:
    if not is_text_type(column.type):
        return to_numpy(column.is_valid())
    blank = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
    return ~to_numpy(blank.fill_null(True))


def _row(grid: pa.Table, at: int) -> list[str]:
    cells = (column[at].as_py() for column in grid.columns)
    return [cell for cell in cells if cell is not None]


def _show(grid: pa.Table, at: int | np.integer) -> str:
    return shorten(", ".join(filter(None, map(str.strip, _row(grid, int(at))))))


def _take(grid: pa.Table, rows: np.ndarray) -> list[tuple[str | None, ...]]:
    """A few nearby rows. A slice comes first, because `take` would join all the chunks."""
    if not len(rows):
        return []
    near = grid.slice(rows[0], rows[-1] - rows[0] + 1).take(rows - rows[0])
    return list(zip(*(column.to_pylist() for column in near.columns), strict=True))


def _sample(grid: pa.Table, rows: np.ndarray) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in _take(grid, rows[:_SAMPLE_ROWS])]
