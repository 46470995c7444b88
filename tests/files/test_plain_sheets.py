"""A sheet that is loaded once gives exactly the cells that the two careful loads give."""

import io
import random
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils import get_column_letter

from syllog.files.formats import sheets, workbook

KINDS = [
    lambda draw: round(draw.gauss(0, 50), 3),
    lambda draw: draw.gauss(0, 1) * 10.0 ** draw.randrange(-12, 22),
    lambda draw: draw.choice([None, 0, 7, 1234567890123456]),
    lambda draw: draw.choice(["red", " dark green", "crème", "NA", "1,5"]),
    lambda draw: draw.random() < 0.5,
    lambda draw: date(2024, 1, draw.randrange(1, 29)),
    lambda draw: datetime(2024, 1, 2) + timedelta(seconds=draw.randrange(10**7)),
]
ODD_CELLS = [
    *(None, " ", "NA", "NaN", "007", "1.234", "x", "#N/A", "=A2", True, 1 / 3, 1e-12, "a", "a_1"),
    *(date(2020, 1, 1), time(9, 30), timedelta(hours=30), datetime(2020, 1, 1, 1, 1, 1, 500_000)),
]


@pytest.mark.parametrize("seed", range(60))
def test_a_sheet_with_at_most_one_odd_cell(monkeypatch, seed):
    draw, book = random.Random(seed), openpyxl.Workbook()
    kinds = draw.choices(KINDS, k=3)
    rows = [["a", "b", "c", "n"], *([*(kind(draw) for kind in kinds), at] for at in range(12))]
    if seed % 3:
        rows[draw.choice([0, 1, 5, -1])][draw.randrange(4)] = draw.choice(ODD_CELLS)
    for row in rows:
        book.active.append(row)
    book.save(data := io.BytesIO())
    careful = workbook.read_workbook(data.getvalue(), {}, ())
    monkeypatch.setattr(workbook, "PLAIN_CELLS", 0)
    if seed % 3 == 0:  # A clean sheet must not need the careful loads.
        monkeypatch.delattr(workbook, "_as_shown")
    quick = workbook.read_workbook(data.getvalue(), {}, ())
    assert (quick[0].to_pydict(), quick[1]) == (careful[0].to_pydict(), careful[1])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over_though_it_is_larger(monkeypatch, state):
    book = openpyxl.Workbook()
    for sheet, name, n_rows in (book.active, "shown", 3), (book.create_sheet(), "secret", 9):
        for row in [[name, "n"], *([at, at] for at in range(n_rows))]:
            sheet.append(row)
    book.worksheets[1].sheet_state = state
    book.save(data := io.BytesIO())
    monkeypatch.setattr(workbook, "PLAIN_CELLS", 0)
    grid, _ = workbook.read_workbook(data.getvalue(), {}, ())
    assert grid["0"].to_pylist() == ["shown", "0", "1", "2"]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_for_cells_outside_a_rectangle_agrees_with_counting(seed):
    draw = random.Random(seed)

    def near(number):
        return max(1, number + draw.choice([-700, -26, -1, 0, 1, 10, 26, 700]))

    for _ in range(10):
        first, last = sorted(draw.choices([1, 2, 25, 26, 27, 52, 701, 702, 703, 16_000], k=2))
        last_row = draw.choice([1, 9, 10, 99, 1090, 500_001])
        pattern = sheets._outside([get_column_letter(first), get_column_letter(last)], last_row)
        for _ in range(40):
            column, row = near(draw.choice([first, last])), near(last_row)
            xml = f'<row r="{row}"><c r="{get_column_letter(column)}{row}"><v>1</v></c></row>'
            is_inside = first <= column <= last and row <= last_row
            assert sheets._occurs(pattern, xml.encode()) != is_inside
