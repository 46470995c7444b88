"""Cells that are easy to misread without a word: mixed units, lists, and unusual workbooks."""

import io
import re
import warnings
import zipfile
from datetime import date, timedelta

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from syllog import SyllogError, SyllogWarning, read_table
from syllog.files import read_batches
from syllog.files.formats import delimited, workbook
from syllog.tables import Column

NUMBER = Column("x", "number")
PERCENTAGES = [f"{number}%" for number in range(1, 40)]


@pytest.fixture
def csv_of(tmp_path):
    """Writes the cells as the column x, beside a column with decimal points."""

    def write(cells):
        (path := tmp_path / "table.csv").write_text(
            "x,y\n" + "".join(f'"{x}",0.5\n' for x in cells)
        )
        return path

    return write


@pytest.fixture
def xlsx_of(tmp_path):
    """Writes the rows, after `change` to the sheet and `rewrite` of its XML."""

    def write(rows, change=lambda sheet: None, rewrite=str, epoch=CALENDAR_WINDOWS_1900):
        book = openpyxl.Workbook()
        book.epoch = epoch
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "book.xlsx", "w") as new:
            for name in old.namelist():
                xml = old.read(name).decode()
                new.writestr(name, rewrite(xml) if "worksheets/" in name else xml)
        return tmp_path / "book.xlsx"

    return write


@pytest.mark.parametrize("columns", [(), [NUMBER]], ids=["fit", "predict"])
@pytest.mark.parametrize(
    ("usual", "odd"),
    [(PERCENTAGES, "0.35"), (PERCENTAGES, "$5"), ([f"${n}" for n in range(1, 40)], "€5")],
)
def test_a_lone_number_in_another_unit_is_named(csv_of, usual, odd, columns):
    with pytest.raises(SyllogError, match=re.escape(f"has {odd!r} beside {usual[0]!r}")):
        read_table(csv_of([*usual, odd, *usual]), columns)


def test_a_plain_number_in_a_later_batch_than_the_percentages_is_named(csv_of, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 3000)
    first = next(batches := read_batches(csv_of(PERCENTAGES * 20 + ["0.35"]), [NUMBER]))
    assert "0.35" not in first.table["x"].to_pylist()
    with pytest.raises(SyllogError, match=r"has '0\.35' beside '1%'"):
        first.to_frame()
    batches.close()


@pytest.mark.parametrize("cells", [["10%", "20%", "10%", "0.35"], ["$1", "€2"]])
def test_a_few_numbers_in_different_units_are_categories_with_a_warning(csv_of, cells):
    with pytest.warns(SyllogWarning, match=f"categories, not numbers.*{cells[-1]}"):
        assert read_table(csv_of(cells))["x"].tolist() == cells


def test_a_missing_code_is_no_other_unit(csv_of):
    values = read_table(csv_of(["35%", "40%", "-999"]), missing=["-999"])["x"]
    assert values.fillna(-1).tolist() == [0.35, 0.4, -1]


def test_percentages_with_an_exponent(csv_of):
    cells = ["3.5e1%", "1.23E-05%", "12.3%", "1E+02%"]
    assert read_table(csv_of(cells))["x"].tolist() == [0.35, 1.23e-7, 0.123, 1]


@pytest.mark.parametrize("columns", [(), [NUMBER]], ids=["fit", "predict"])
def test_the_signed_nan_of_c_is_missing(csv_of, columns):
    assert read_table(csv_of(["1.5", "-nan"]), columns)["x"].isna().tolist() == [False, True]


@pytest.mark.parametrize("no_answer", ["0", "999"])
def test_ticked_options_beside_a_code_for_no_answer(csv_of, no_answer):
    cells = ["1,2", "3", no_answer]
    with pytest.warns(SyllogWarning, match="looks like a list of options"):
        assert read_table(csv_of(cells))["x"].tolist() == cells


def test_decimal_commas_that_could_be_options_counted_from_zero(csv_of):
    with pytest.warns(SyllogWarning, match="'0,2', which is read as a decimal"):
        assert read_table(csv_of(["0,2", "1", "1,2"]))["x"].tolist() == [0.2, 1, 1.2]
    assert read_table(csv_of(["0,2", "1"]), text=["x"])["x"].tolist() == ["0,2", "1"]
    assert read_table(csv_of(["0,2", "12,5"]))["x"].tolist() == [0.2, 12.5]


def test_one_stray_point_does_not_make_thousands_decimals(tmp_path):
    (path := tmp_path / "table.csv").write_text("x;y\n" + "1.234;0,5\n" * 5 + "1.5;0,5\n")
    with pytest.raises(SyllogError, match="decimals or thousands"):
        read_table(path)


def test_the_fence_around_a_pasted_table_is_no_row(tmp_path):
    (path := tmp_path / "table.csv").write_text("```csv\nx,y\n1,a\n2,b\n3,c\n```\n")
    with pytest.warns(SyllogWarning):
        assert read_table(path).to_dict("list") == {"x": [1, 2, 3], "y": ["a", "b", "c"]}


def test_empty_rows_that_are_scored_at_the_end_get_a_warning(tmp_path):
    model = [Column("x", "number", has_missing=True)]
    (path := tmp_path / "table.csv").write_text("x,y\n,\n,\n1,a\n,\n")
    assert len(read_table(path, model)) == 4
    path.write_text("x,y\n1,a\n,\n,\n,\n")
    with pytest.warns(SyllogWarning, match="ends in 3 rows of empty cells"):
        assert len(read_table(path, model)) == 4


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("hours", [[30, 100], [2, 1400, 1500, 8000]])
def test_durations_of_any_length_are_no_dates(xlsx_of, hours, epoch):
    rows = [["x", "day"], *([timedelta(hours=each), date(2024, 1, 31)] for each in hours)]
    table = read_table(xlsx_of(rows, epoch=epoch))
    assert table["x"].tolist() == [f"{each:02}:00:00" for each in hours]
    assert set(table["day"]) == {pd.Timestamp("2024-01-31")}


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace("><", ">\n  <").replace("<v>\n  </v>", "<v></v>"),
        lambda xml: xml.replace("<c r=", '<c s="0" r='),
    ],
    ids=["prefixed", "indented", "reordered"],
)
def test_sheets_as_other_programs_write_them(xlsx_of, rewrite):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    rows = [["x", "y"], [1, "#N/A"], [2, 5], [3, "=A2"]]
    path = xlsx_of(rows, hide, lambda xml: rewrite(xml.replace("#N/A", "#SPILL!")))
    with pytest.warns(SyllogWarning, match="hides or filters out, the first being row 3"):
        table = read_table(path, missing=["#UNSAVED!"])
    assert table.fillna(-1).to_dict("list") == {"x": [1, 2, 3], "y": [-1, 5, -1]}
    with warnings.catch_warnings(action="ignore"), pytest.raises(SyllogError, match="1 formula"):
        read_table(path)


def test_a_merged_block_fills_its_rows_unless_it_is_a_note(xlsx_of):
    def merge(sheet):
        for block in ("A1:B1", "A2:B3", "A4:B4", "A5:C6"):
            sheet.merge_cells(block)

    rows = [["region", None, "n"], ["North", None, 1], [None, None, 2], ["South", None, 3]]
    with pytest.warns(SyllogWarning, match="left out 'Source: a survey'"):
        table = read_table(xlsx_of([*rows, ["Source: a survey"]], merge))
    assert table.to_dict("list") == {"region": ["North", "North", "South"], "n": [1, 2, 3]}


def test_an_empty_column_of_a_large_sheet_logs_nothing(xlsx_of, monkeypatch, caplog):
    monkeypatch.setattr(workbook, "PLAIN_CELLS", 0)
    table = read_table(xlsx_of([["n", "x", "y"], [1, None, 2], [3, None, 4]]))
    assert table["x"].isna().all()
    assert not caplog.records
