"""Telling a table's header from the titles above it, and its rows from totals and notes."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.tables.markers import FALSE, TRUE, is_gap
from syllog.tables.names import fold
from syllog.tables.numerals import Numerals
from syllog.tables.strings import unpad

Row = Sequence[str]

_TITLE_ROWS = 30
_FIGURE = re.compile(r"[-+\u2212($€£ ]*\d[\d.,:/'\s-]*([eE][-+]?\d+)?[)%$€£ ]*")
_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|somme):?( \(.*\))?"
)
_STATISTIC = re.compile(r"(average|avg|mean|median|min|max|minimum|maximum|count|std|stdev):?")
_TRUTH = re.compile("|".join([*TRUE, *FALSE, "yes", "no", r"[\d.,%]+ *(to|\.\.) *[\d.,%]+"]))
_NOTE = re.compile(r"(?s)((sources?|notes?|quelle) ?\d?:|[*#©†]+ ?\w+ ).*")


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The first row that spans the table, or a row of names below it that fills its gaps, as under
    group names or export details. A row with more of the `wanted` names wins over either."""
    counts = [sum(map(bool, row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    top = next(at for at, count in enumerate(counts) if 2 * count > usual)
    for at in range(top + 1, min(top + _TITLE_ROWS, len(rows) - 1)):
        fills = any(cell and not above for cell, above in zip(rows[at], rows[top], strict=True))
        if fills and counts[at] >= counts[top]:
            if not _holds_names(rows[at], rows[at + 1 :]):
                break
            top = at
    if count_names(rows[top], wanted) == len(wanted):
        return top
    hits = [count_names(row, wanted) for row in rows]
    return hits.index(max(hits)) if max(hits) > max(hits[top], 1) else top


def count_names(cells: Iterable[str], wanted: Collection[str]) -> int:
    return len({*map(fold, wanted)}.intersection(map(fold, cells))) if wanted else 0


def looks_like_data(header: Row) -> bool:
    """Years or positions can be names, but those are distinct and in order."""
    figures = [name.strip() for name in header if _FIGURE.fullmatch(name)]
    in_order = figures == sorted(set(figures), key=lambda figure: (len(figure), figure))
    return any("." in figure or "," in figure for figure in figures) or not in_order


def starts_with_units(rows: Sequence[Row], header: Row, wanted: Collection[str]) -> bool:
    """Units are like a second header, over at least two columns that hold only numbers.

    A row in which the `wanted` columns have none is a case to score, whatever else it holds.
    """
    if len(rows) < 3 or not _holds_names(rows[0], rows[1:]):
        return False
    names = [
        name
        for name, unit, *cells in zip(header, *rows, strict=False)
        if unit and not _TRUTH.fullmatch(fold(unit)) and _are_figures(cells)
    ]
    return len(names) > 1 and (not wanted or count_names(names, wanted) > 0)


def count_footer(rows: Sequence[Row], n_apart: int, width: int, grids: Iterable[pa.Table]) -> int:
    """How many of a table's last `rows` are totals and notes. The last `n_apart` follow an empty
    row. Each has only the cells that its line reaches."""
    count = 0
    for at in range(len(rows) - 1, 0, -1):
        row, above, is_apart = rows[at], rows[:at], len(rows) - at <= n_apart
        if (
            _is_note(row, above, is_apart, width)
            or is_total(row, grids)
            or (is_apart and _summarises(row, _STATISTIC))
            or (width > 1 and _adds_up(row, above, grids))
        ):
            count = len(rows) - at
        elif not _summarises(row, _STATISTIC):  # "Average" is a category, unless under a total.
            break
    return count


def is_total(row: Row, grids: Iterable[pa.Table]) -> bool:
    """Whether the row is figures under a label such as Total, which no other row has."""
    if len(row) < 2 or not _summarises(row, _TOTAL):
        return False
    at, label = _filled(row)[0]
    columns = (grid.column(at) for grid in grids if at < grid.num_columns)
    return sum(pc.sum(pc.equal(cells, label), min_count=0).as_py() for cells in columns) == 1


def _holds_names(row: Row, below: Sequence[Row]) -> bool:
    """Names are not values and do not come again. Some stand over numbers or over categories."""
    columns = []
    for name, *cells in zip(row, *below, strict=True):
        if _FIGURE.fullmatch(name) or (name and name in cells):
            return False
        if name.strip("-") and is_gap(name) and _are_figures(cells):
            return False
        columns += [cells] if name else []
    repeating = sum(all(cells) and 10 * len(set(cells)) <= len(cells) for cells in columns)
    return repeating > 1 or any(_FIGURE.fullmatch(cell) for cells in columns for cell in cells)


def _are_figures(cells: Iterable[str]) -> bool:
    values = [cell for cell in cells if not is_gap(cell)]
    return bool(values) and all(map(_FIGURE.fullmatch, values))


def _filled(row: Row) -> list[tuple[int, str]]:
    return [(at, cell) for at, cell in enumerate(row) if cell.strip()]


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]


def _is_note(row: Row, above: Sequence[Row], is_apart: bool, width: int) -> bool:
    """A line without separators, a source, or a lone text that is unlike those above it."""
    (at, text), *others = _filled(row)
    if len(row) == 1 and width > 2:
        return True
    if width == 1 or _FIGURE.fullmatch(text) or is_gap(text) or text in _column(above, at):
        return False
    if _NOTE.fullmatch(fold(text)):
        return not others or len(row) != width
    if others or text.strip()[0].isdigit():
        return False
    if is_apart:
        return len(text) > 5
    usual = _column(above[:-5] or above[:1], at)  # The nearest rows may be notes too.
    return width > 2 and all(len(text.split()) > len(cell.split()) + 1 for cell in usual)


def _summarises(row: Row, labels: re.Pattern[str]) -> bool:
    label, *others = (cell for _, cell in _filled(row))
    return bool(labels.fullmatch(fold(label))) and all(
        _FIGURE.fullmatch(cell) or is_gap(cell) or cell.startswith("=") for cell in others
    )


def _adds_up(row: Row, above: Sequence[Row], grids: Iterable[pa.Table]) -> bool:
    """Whether the row's first figures are the sums of their columns, under any label or none."""
    filled = _filled(row)
    figures = [at for at, cell in filled if _FIGURE.fullmatch(cell)]
    return len(figures) >= max(len(filled) - 1, 1) and all(
        _is_sum(pa.array(_column([*above, row], at)), at, grids) for at in figures[:3]
    )


def _is_sum(last: pa.Array, at: int, grids: Iterable[pa.Table]) -> bool:
    """Only a figure that dwarfs those above it is worth a pass over the file."""
    *above, figure = _both_readings(last).T
    if len(above) < 5 or not (np.abs(figure) > np.abs(above).max(axis=0)).any():
        return False
    if not (1.001 * np.abs(figure) >= np.abs(np.sum(above, axis=0))).any():
        return False
    columns = (grid.column(at).combine_chunks() for grid in grids if at < grid.num_columns)
    total = sum(_both_readings(cells).sum(axis=1) for cells in columns)
    return bool((np.isclose(total, 2 * figure, rtol=1e-5) & (figure != 0)).any())


def _both_readings(cells: pa.Array) -> np.ndarray:
    """(2, cells): the numbers with a decimal point and with a decimal comma. Other text is 0."""
    numerals = Numerals(unpad(cells.fill_null("")))
    values = np.array([numerals.values(lambda: "."), numerals.values(lambda: ",")])
    return np.where(np.abs(values) < 1e100, values, 0.0)
