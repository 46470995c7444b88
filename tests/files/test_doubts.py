"""Cells that could be read in two ways are settled by evidence, or else never silently."""

from datetime import timedelta

import openpyxl
import pytest

from syllog import SyllogError, SyllogWarning, read_table
from syllog.files import read_cells
from syllog.tables import Column

INCOME = Column("x", "number", low=699, high=89960, whole=True)
RATIO = Column("x", "number", low=1.1, high=80.5)


@pytest.fixture(params=["tabs", "workbook"])
def read(request, tmp_path):
    def read(cells, *columns, **options):
        rows, path = [("x", "kind"), *((cell, "a") for cell in cells)], tmp_path / "data"
        if request.param == "tabs":
            path.write_text("".join(f"{x}\t{kind}\n" for x, kind in rows), "utf-16")
        else:
            save_workbook(rows, path)
        return read_table(path, columns, **options)["x"].tolist()

    return read


def save_workbook(rows, path):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.mark.parametrize("cells", [["809", "50.994", "85.000"], ["1.200 €", "50.994 €"]])
def test_points_that_look_like_thousands_ask_for_the_decimal_mark(read, cells):
    with pytest.raises(SyllogError, match="decimals or thousands"):
        read(cells)
    assert read(cells, decimal=",")[1] == read(cells, INCOME)[1] == 50994
    assert read(cells, decimal=".")[1] == read(cells, RATIO)[1] == 50.994


def test_three_decimals_and_nothing_else_get_a_warning(read):
    with pytest.warns(SyllogWarning, match="if they are thousands"):
        assert read(["1.234", "2.345"]) == [1.234, 2.345]
    assert read(["1.234", "0.345"]) == [1.234, 0.345]


def test_a_workbooks_own_numbers_are_in_no_doubt(tmp_path):
    save_workbook([["x"], [809], [50.994]], tmp_path / "data")
    assert read_table(tmp_path / "data")["x"].tolist() == [809, 50.994]
    assert read_table(tmp_path / "data", [INCOME])["x"].tolist() == [809, 50.994]


def test_durations_are_no_dates(tmp_path):
    save_workbook([["x"], [timedelta(hours=30)], [timedelta(hours=2)]], tmp_path / "data")
    assert read_table(tmp_path / "data")["x"].tolist() == ["30:00:00", "02:00:00"]


@pytest.mark.parametrize(
    "cells", [[*map(str, range(1, 300)), "05"], [*"12345" * 20, *["keine"] * 20]]
)
def test_a_few_odd_cells_do_not_silently_make_numbers_categories(read, cells):
    with pytest.warns(SyllogWarning, match="is read as categories, not numbers"):
        assert read(cells) == cells


def test_codes_of_one_width_get_no_warning(read):
    codes = [*map(str, range(10_000, 10_100)), "00501"]
    assert read(codes) == codes


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("body,wheels\ntrue,no\n0.8,0.1\n0.2,0.9\n", ["body", "wheels"]),
        ("body,wheels\n0.8 to 0.9,0 to 0.1\n0.8,0.1\n0.2,0.9\n", ["body", "wheels"]),
        ("id,x,n,k\nA,,pending,open\nB,1,2,5\nC,3,4,6\n", ["x"]),
    ],
)
def test_a_first_case_is_no_row_of_units(tmp_path, text, columns):
    (tmp_path / "data").write_text(text)
    typed = [Column(name, "number" if name == "x" else "category") for name in columns]
    assert len(read_cells(tmp_path / "data", typed).table) == 3


def test_full_width_digits_are_digits(read):
    assert read(["\uff10\uff0e\uff17\uff15", "2.5"]) == [0.75, 2.5]
