"""Files as surveys, R, reports and spreadsheets write them."""

import csv
import io
import random
import warnings
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from syllog import SyllogError, SyllogWarning, read_table
from syllog.files import read_batches, read_cells
from syllog.files.formats import delimited
from syllog.tables import Column, to_micros


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def read(path):
    """The columns as lists, and the warnings as one text."""

    def read(content, *columns, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True, action="always", category=SyllogWarning) as said:
            frame = read_table(path, columns, **options)
        values = frame.astype(object).where(frame.notna(), None).to_dict("list")
        return values, " ".join(str(each.message) for each in said)

    return read


def workbook(rows, change=lambda book: None, swap=(b"", b"")):
    book = openpyxl.Workbook()
    change(book)
    for row in rows:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(*swap))
    return data.getvalue()


def test_repeated_names_are_numbered(read):
    values, said = read("x,Other,Other ,Other_2,Other\n1,2,3,4,5\n")
    assert values == {"x": [1], "Other": [2], "Other_3": [3], "Other_2": [4], "Other_4": [5]}
    assert "2 column(s)" in said


def test_questions_above_options(read):
    text = "ID,Do you cook?,Which pets?,,Age\n,Response,Cat,Dog,Response\n"
    values, said = read(text + "11,Yes,Cat,,30\n12,No,,Dog,41\n13,No,Cat,Dog,52\n")
    assert values == {
        "ID": [11, 12, 13],
        "Do you cook?": ["Yes", "No", "No"],
        "Which pets?: Cat": ["Cat", None, "Cat"],
        "Which pets?: Dog": [None, "Dog", "Dog"],
        "Age": [30, 41, 52],
    }
    assert "survey" in said


@pytest.mark.parametrize("third", ["", '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'])
def test_codes_above_questions(read, third):
    values, _ = read(f"Q1,Q2\nHow old are you?,Do you cook?\n{third}30,Yes\n41,No\n")
    assert values == {"Q1": [30, 41], "Q2": ["Yes", "No"]}


@pytest.mark.parametrize(
    "text",
    [
        "id,kind,note\n1,Response,\n2,Request,a\n3,Request,b\n",
        "a,b,same\nWho is it?,Who was it?,no\nIs it hot?,Is it warm?,1\nWhy so?,How so?,0\n",
    ],
)
def test_a_first_case_is_no_second_header(read, text):
    assert {*map(len, read(text)[0].values())} == {3}


@pytest.mark.parametrize("separator", " \t,;")
def test_a_table_from_r(read, separator):
    text = '"x"|"say"\n"1"|1.5|"a \\"b\\", c"\n"2"|NA|"C:\\dir"\n"3"|2|"5\\""\n'
    assert read(text.replace("|", separator))[0] == {
        "column 1": [1, 2, 3],
        "x": [1.5, None, 2],
        "say": ['a "b", c', "C:\\dir", '5"'],
    }


def test_an_unquoted_comma_in_every_row_is_no_row_name(read):
    with pytest.raises(SyllogError, match="more cells than the header"):
        read("id,price\n1,2,5\n2,3,7\n3,1,5\n")


@pytest.mark.parametrize("escaped", [False, True])
def test_either_way_of_writing_a_quote_reads_back(path, escaped):
    draw = random.Random(0)
    letters = ['"', ",", " ", "a", "\n" if escaped else "\\"]
    rows = [[str(n), "x" + "".join(draw.choices(letters, k=5))] for n in range(300)]
    text = io.StringIO()
    style = {"doublequote": False, "escapechar": "\\"} if escaped else {}
    csv.writer(text, quoting=csv.QUOTE_ALL, **style).writerows([["n", "say"], *rows])
    path.write_bytes(text.getvalue().encode())
    assert read_cells(path).table["say"].to_pylist() == [say for _, say in rows]


@pytest.mark.parametrize("separator", ",;\t")
def test_ticked_options_are_no_decimals(read, separator):
    text = 'ticks|x\n"1,2"|0.5\n3|1.5\n"2,4"|2\n'.replace("|", separator)
    assert read(text)[0] == {"ticks": ["1,2", "3", "2,4"], "x": [0.5, 1.5, 2]}
    assert read(text, decimal=",")[0]["ticks"] == [1.2, 3, 2.4]


def test_decimal_commas_stay_beside_a_version(read):
    assert read("x;version\n1,2;1.1\n7,5;2.0\n")[0]["x"] == [1.2, 7.5]


def test_an_ignored_column_cannot_fail(path):
    path.write_text("district,y\n" + "".join(f"{x},1\n" for x in [*range(1, 54), "At-Large"]))
    assert read_cells(path).to_frame(ignored=["District"])["district"].iloc[-1] == "At-Large"
    with pytest.raises(SyllogError, match="At-Large"):
        read_cells(path).to_frame(ignored=["district"], needed=["DISTRICT", None])


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp932", "東京、大阪、これは名前です"), ("cp1250", "Šťastný žluťoučký kůň")],
)
def test_a_likely_encoding_is_suggested(read, encoding, words):
    with pytest.raises(SyllogError, match=f"--encoding, such as .*{encoding}"):
        read(("name;n\n" + f"{words};1\n" * 9).encode(encoding))


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total", "Total for {}"])
def test_subtotals_are_left_out_in_any_batches(read, path, monkeypatch, label):
    lines, sales = ["region,sales"], []
    for region in range(90):
        own = [region + 3 * at + 1 for at in range(2 + region % 5)]
        lines += [*(f"r{region},{x}" for x in own), f"{label.format(f'r{region}')},{sum(own)}"]
        sales += own
    text = "\n".join([*lines, f"Grand Total,{sum(sales)}"])
    values, said = read(text)
    assert values["sales"] == sales
    assert "90 subtotal(s)" in said
    assert "kept" not in said
    assert len(read(text, text=["region"])[0]["sales"]) == len(sales) + 90
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    with pytest.warns(SyllogWarning):
        assert sum(len(cells.table) for cells in read_batches(path, [])) == len(sales)


def test_serial_numbers_under_the_name_of_a_date(read):
    text = "OrderDate,sales_to_date\n45322,45322\n,30000\n45323.5,40000\n"
    days = [pd.Timestamp("2024-01-31"), None, pd.Timestamp("2024-02-01 12:00")]
    values, said = read(text)
    assert values == {"OrderDate": days, "sales_to_date": [45322, 30000, 40000]}
    assert "serial numbers" in said
    assert read(text, Column("OrderDate", "date"))[0]["OrderDate"] == days


def test_the_century_of_a_two_digit_year(read):
    def years(name, *columns, **options):
        values, _ = read(f"{name},n\n31/01/65,1\n28/02/04,2\n01/03/2065,3\n", *columns, **options)
        return [day.year for day in values[name]]

    with pytest.raises(SyllogError, match=r"31/01/65.*--last-year"):
        years("start")
    trained = Column("start", "date", low=to_micros(date(1950, 1, 1)), high=0)
    assert years("start", last_year=2030) == years("start", trained) == [1965, 2004, 2065]
    assert years("BirthDate") == [1965, 2004, 2065]
    assert years("start", last_year=2070) == [2065, 2004, 2065]


def test_hidden_rows_are_read_and_named(read):
    def hide(book):
        book.active.row_dimensions[3].hidden = True

    values, said = read(workbook([["x"], [1], [2], [3]], hide))
    assert values == {"x": [1, 2, 3]}
    assert "first being row 3" in said


def test_a_newer_error_is_missing(read):
    content = workbook([["x", "y"], [1, 2], ["#REF!", 3]], swap=(b"#REF!", b"#SPILL!"))
    assert read(content) == ({"x": [1, None], "y": [2, 3]}, "")


def test_times_in_a_1904_workbook(read):
    rows = [["at", "on"], [time(9, 30), date(2020, 1, 2)], [timedelta(hours=30), date(1999, 1, 2)]]
    mac = workbook(rows, lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    assert read(mac) == read(workbook(rows))
    assert read(mac)[0]["at"] == ["09:30:00", "30:00:00"]


@pytest.mark.parametrize("result", [b"", b"<v>0</v>"])
def test_formulas_without_results_stop_only_their_own_column(read, path, result):
    content = workbook(
        [["a", "b"], [1, "=A2"], [2, "=A3"], [3, 3]], swap=(b"</f><v />", b"</f>" + result)
    )
    with pytest.raises(SyllogError, match=r"'b' has 2 formula\(s\)"):
        read(content)
    assert read_cells(path, ["a"]).to_frame(model_only=True)["a"].tolist() == [1, 2, 3]
    assert read(content, missing=["#UNSAVED!"])[0]["b"] == [None, None, 3]


@pytest.mark.parametrize("line", ["x" * 100, "x" * 99 + "\n"], ids=["one line", "many lines"])
def test_a_huge_cell_in_a_short_row_is_refused_in_one_line(read, line):
    with pytest.raises(SyllogError, match="limit of 16 MB"):
        read(f'a,b,c\n0,d,e\n1,"{line * 170_000}"\n2,c,d\n')


@pytest.mark.parametrize("title", ['"Exported";"today"', "Exported;today"])
def test_a_title_that_is_one_cell_short_is_no_header_from_r(read, title):
    values, _ = read(f'{title}\n"id";"x";"y"\n1;2;3\n2;4;5\n3;6;7\n')
    assert list(values) == ["id", "x", "y"]


def test_repeated_names_in_a_folder_of_parts(tmp_path):
    for part in "12":
        (tmp_path / part).write_text(f"a,a\n{part},9\n")
    with pytest.warns(SyllogWarning, match="numbered"):
        assert read_table(tmp_path).to_dict("list") == {"a": [1, 2], "a_2": [9, 9]}
