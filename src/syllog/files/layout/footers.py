"""Telling a table's rows from the totals and notes around them.

A note that is read as a row shows in the output, while a row that is dropped is lost. So a row is
left out only on evidence that it is no case: what it says, what it adds up to, or where it stands.
"""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.files.cells.markers import is_gap
from syllog.files.cells.numerals import Numerals
from syllog.files.cells.strings import unpad
from syllog.files.layout.headers import FIGURE, Row, are_figures
from syllog.tables import fold

_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|somme):?( \(.*\))?"
)
_STATISTIC = re.compile(r"(average|avg|mean|median|min|max|minimum|maximum|count|std|stdev):?")
_NOTE = re.compile(
    r"(?s)((data )?sources?|notes?|quelle) ?\d?:.*|[*#]+ [^\W\d]+ .*|[©†].*|```"
    r"|(report |file )?(generated|exported|printed|downloaded)(:| on | by | at | from | \d).*"
    r"|all (figures|amounts|values) .*|page \d+ of \d+|end of (report|file|data)"
    r"|\(?[\d,]+ (rows?|records?|row\(s\))( affected| selected)?\)?\.?"
)
# Without a label, a figure is a total only if it is this many times the largest above it. Small
# counts are often the sum of a few rows by chance, as 2 is under 0, 1, 0, 1.
_DWARFS = 3
_SUM_TOLERANCE = 1e-3  # A labelled total may be the rounded sum of figures that were rounded too.


class Footers:
    """Finds the rows of one file that are not cases.

    Parameters
    ----------
    grids
        The whole file, which is read again only to check a likely total.
    header
        The column names.
    unread
        The columns in which a lone text makes a case that the model can score, because it does not
        read them and was trained with gaps in all those that it reads.
    """

    def __init__(self, grids: Iterable[pa.Table], header: Row, unread: Collection[int]) -> None:
        self._grids, self._header, self._unread = grids, header, unread

    def count(self, rows: Sequence[Row], after_gap: Sequence[bool]) -> int:
        """How many of the table's last `rows` are totals and notes.

        Each row has only the cells that its line reaches. `after_gap` says which rows follow an
        empty one. A doubtful row counts only below a gap or a total, with no case in between.
        """
        count = 0
        for at in range(len(rows) - 1, 0, -1):
            row, above, below = rows[at], rows[:at], rows[at + 1 :]
            if self.is_total(row, above, below) or self._adds_up(row, above, below):
                count = len(rows) - at
            elif self._is_note(row, above):
                if after_gap[at] or count == len(below):
                    count = len(rows) - at
            elif not (_summarises(row, _STATISTIC) or self._may_be_note(row, above)):
                break
            elif after_gap[at] and (below or fold(_filled(row)[0][1]) not in ("min", "max")):
                count = len(rows) - at  # Alone, Min and Max are more likely people.
        return count

    def is_total(self, row: Row, cases: Sequence[Row], below: Sequence[Row] = ()) -> bool:
        """Whether the row has a label such as Total, which no other row has, and holds a sum.

        The label alone is not enough, since Total is also a company and Sum a surname, unless it
        stands where the `cases` near it have figures. `below` are rows that follow the table.
        """
        if len(row) < 2 or not _summarises(row, _TOTAL):
            return False
        (place, label), *others = _filled(row)
        if self._repeats(place, label):
            return False
        figures = [at for at, cell in others if FIGURE.fullmatch(cell)]
        if place not in self._unread and (not figures or are_figures(_usual(cases, place))):
            return True
        # Where the rows include subtotals, they add up to twice the total.
        return any(self._is_sum(row, at, below, _SUM_TOLERANCE, times=(1, 2)) for at in figures)

    def may_be_total(self, row: Row) -> bool:
        """Whether the row is figures under a lone label such as Total, whatever they add up to."""
        filled = _filled(row)
        return len(filled) > 1 and _summarises(row, _TOTAL) and not self._repeats(*filled[0])

    def _repeats(self, at: int, label: str) -> bool:
        counts = (pc.sum(pc.equal(cells, label), min_count=0) for cells in self._cells(at))
        return bool(sum(count.as_py() for count in counts) > 1)

    def _is_note(self, row: Row, above: Sequence[Row]) -> bool:
        """Whether the row says that it is a note, or is text that cannot be a case."""
        (at, text), *others = _filled(row)
        width, usual = len(self._header), _usual(above, at)
        # Notes start at the table's left edge. Further right, the same words are a case's remark.
        if _NOTE.fullmatch(fold(text)) and not any(self._header[:at]) and width > 1:
            is_alone = not others or len(row) != width
            return is_alone and not any(_NOTE.fullmatch(fold(cell)) for cell in usual)
        if not self._may_be_note(row, above):
            return False
        # A line with no separator at all, unless the file's rows leave out their last empty cells.
        lengths = {len(case) for case in above if len(_filled(case)) > 1}
        if len(row) == 1 and width > 2 and len(lengths) == 1:
            return True
        return width > 2 and len(text.split()) > 2 and are_figures(usual)

    def _may_be_note(self, row: Row, above: Sequence[Row]) -> bool:
        """Whether the row is a lone text, new to its column, that the model has no use for."""
        (at, text), *others = _filled(row)
        if others or len(self._header) == 1 or at in self._unread or len(text) <= 5:
            return False
        return not (text.strip()[0].isdigit() or is_gap(text) or FIGURE.fullmatch(text)) and (
            text not in _column(above, at)
        )

    def _adds_up(self, row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
        """Whether the row's first figures are the sums of their columns, under any new label."""
        filled = _filled(row)
        figures = [at for at, cell in filled if FIGURE.fullmatch(cell)]
        labels = [(at, cell) for at, cell in filled if at not in figures]
        if len(self._header) == 1 or not figures or len(labels) > 1 or len(above) < 5:
            return False
        if any(label in _column(above, at) for at, label in labels):
            return False
        # Only a figure that dwarfs those above it is worth a pass over the file.
        return any(_dwarfs(row, above, at) for at in figures[:3]) and all(
            self._is_sum(row, at, below, 1e-5) for at in figures[:3]
        )

    def _is_sum(
        self, row: Row, at: int, below: Sequence[Row], tolerance: float, times: Sequence[int] = (1,)
    ) -> bool:
        """Whether the rest of a column adds up to one of these multiples of the row's figure."""
        whole = sum(both_readings(cells).sum(axis=1) for cells in self._cells(at))
        outside = both_readings(pa.array(_column([row, self._header, *below], at)))
        figure, rest = outside[:, 0], whole - outside.sum(axis=1)
        matches = np.isclose(rest, np.outer(times, figure), rtol=tolerance)
        return bool((matches & (figure != 0)).any())

    def _cells(self, at: int) -> Iterable[pa.Array]:
        return (grid.column(at).combine_chunks() for grid in self._grids if at < grid.num_columns)


def _filled(row: Row) -> list[tuple[int, str]]:
    return [(at, cell) for at, cell in enumerate(row) if cell.strip()]


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]


def _usual(above: Sequence[Row], at: int) -> list[str]:
    """What the column holds in cases. The nearest rows are left out, as they may be notes too."""
    return _column(above[:-5] or above[:1], at)


def _summarises(row: Row, labels: re.Pattern[str]) -> bool:
    label, *others = (cell for _, cell in _filled(row))
    return bool(labels.fullmatch(fold(label))) and all(
        FIGURE.fullmatch(cell) or is_gap(cell) or cell.startswith("=") for cell in others
    )


def _dwarfs(row: Row, above: Sequence[Row], at: int) -> bool:
    figure, *others = np.abs(both_readings(pa.array(_column([row, *above], at)))).T
    return bool(others) and bool((figure > _DWARFS * np.max(others, axis=0)).any())


def both_readings(cells: pa.Array) -> np.ndarray:
    """(2, cells): the numbers with a decimal point and with a decimal comma. Other text is 0."""
    numerals = Numerals(unpad(cells.fill_null("")))
    values = np.array([numerals.values(lambda: "."), numerals.values(lambda: ",")])
    return np.where(np.abs(values) < 1e100, values, 0.0)
