"""Telling a table's header from the titles above it, and its first row from a row of units."""

import re
from collections.abc import Collection, Iterable, Sequence

from syllog.files.cells.markers import FALSE, TRUE, is_gap
from syllog.tables import fold

Row = Sequence[str]

_TITLE_ROWS = 30
FIGURE = re.compile(r"[-+\u2212($€£ ]*\d[\d.,:/'\s-]*([eE][-+]?\d+)?[)%$€£ ]*")
_TRUTH = re.compile("|".join([*TRUE, *FALSE, "yes", "no", r".*\d%? *(to|\.\.) *\W*\d.*"]))
# In brackets, with a sign such as % or /, as short as kg and mmHg, or a span of time.
_UNIT = re.compile(
    r"[(\[].*|.*[%/°$€£²³].*|\w{1,4}|in \w+|(year|month|week|day|hour|minute|second)s?|count"
)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The place of the header among the first rows of a file.

    It is the first row that spans the table. A row of names below it that fills its gaps takes its
    place, as under group names or export details. A row with more of the `wanted` names wins over
    either.
    """
    counts = [sum(map(bool, row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    top = next(at for at, count in enumerate(counts) if 2 * count > usual)
    for at in range(top + 1, min(top + _TITLE_ROWS, len(rows) - 1)):
        fills = any(cell and not above for cell, above in zip(rows[at], rows[top], strict=True))
        if fills and counts[at] >= counts[top]:
            loses_names = count_names(rows[at], wanted) < count_names(rows[top], wanted)
            if loses_names or not holds_names(rows[at], rows[at + 1 :]):
                break
            top = at
    if count_names(rows[top], wanted) == len(wanted):
        return top
    hits = [count_names(row, wanted) for row in rows]
    return hits.index(max(hits)) if max(hits) > max(hits[top], 1) else top


def count_names(cells: Iterable[str], wanted: Collection[str]) -> int:
    return len({*map(fold, wanted)}.intersection(map(fold, cells))) if wanted else 0


def looks_like_data(header: Row) -> bool:
    """Whether the header has figures that are unlike years or positions, which come in order."""
    figures = [name.strip() for name in header if FIGURE.fullmatch(name)]
    in_order = figures == sorted(set(figures), key=lambda figure: (len(figure), figure))
    return any("." in figure or "," in figure for figure in figures) or not in_order


def starts_with_units(rows: Sequence[Row], header: Row, wanted: Collection[str]) -> bool:
    """Whether the first row holds units, over at least two columns that are otherwise numbers.

    A row in which the `wanted` columns have no unit is a case to score, whatever else it holds.
    """
    if len(rows) < 3 or not holds_names(rows[0], rows[1:]):
        return False
    columns = [column for column in zip(header, *rows, strict=False) if column[1]]
    units = {
        name: fold(unit)
        for name, unit, *cells in columns
        if not _TRUTH.fullmatch(fold(unit)) and are_figures(cells)
    }
    # A row that also fills a column of words may be a person who answered "refused" twice.
    if len(units) < len(columns) and not any(map(_UNIT.fullmatch, units.values())):
        return False
    names = list(units)
    return len(names) > 1 and (not wanted or count_names(names, wanted) > 0)


def holds_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row looks like column names.

    Names are not numbers, and do not come again below. Some stand over numbers or categories.
    """
    columns = []
    for name, *cells in zip(row, *below, strict=True):
        if FIGURE.fullmatch(name) or (name and name in cells):
            return False
        if name.strip("-") and is_gap(name) and are_figures(cells):
            return False
        columns += [cells] if name else []
    repeating = sum(all(cells) and 10 * len(set(cells)) <= len(cells) for cells in columns)
    return repeating > 1 or any(FIGURE.fullmatch(cell) for cells in columns for cell in cells)


def are_figures(cells: Iterable[str]) -> bool:
    values = [cell for cell in cells if not is_gap(cell)]
    return bool(values) and all(map(FIGURE.fullmatch, values))
