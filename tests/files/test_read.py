import csv
import gzip
import io
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from syllog import RuleSet, SyllogError, SyllogWarning, read_table
from syllog.files import decode_text, read_cells
from syllog.files.cells.conventions import Conventions
from syllog.files.cells.parse import TextColumn
from syllog.files.cells.shortcuts import find_forms, read_plain
from syllog.files.options import check_options
from syllog.tables import Column

CLEAN = """\
zip,income,count,dish,opened,member,risk
00501,1234.5,1200,crème brûlée,2024-01-31,true,yes
10001,,7,None,2024-02-01,false,no
02134,-0.25,35,"pie, hot",,true,no
"""
EXPECTED = pd.DataFrame(
    {
        "zip": ["00501", "10001", "02134"],
        "income": [1234.5, np.nan, -0.25],
        "count": [1200, 7, 35],
        "dish": ["crème brûlée", "None", "pie, hot"],
        "opened": np.array(["2024-01-31", "2024-02-01", "NaT"], dtype="datetime64[us]"),
        "member": [True, False, True],
        "risk": ["yes", "no", "no"],
    }
)
GERMAN = """\
zip;income;count;dish;opened;member;risk
00501;1.234,5;1.200;crème brûlée;31.01.2024;TRUE;yes
10001;;7;None;01.02.2024;FALSE;no
02134;-0,25;35;pie, hot;;TRUE;no
"""
MANY = [str(number) for number in range(100, 130)]


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        path = tmp_path / "data [1]*.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns, **options)

    return read


@pytest.fixture
def column(read):
    def column(cells, *columns, **options):
        text = "x;y\n" + "".join(f"{cell};a\n" for cell in cells)
        values = read(text, *columns, **options)["x"]
        return [None if pd.isna(value) else value for value in values]

    return column


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


ROWS = list(csv.reader(CLEAN.splitlines()))
CELLS = [ROWS[0], *EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()]
FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": EXPECTED.to_parquet(),
    "xlsx": workbook(notes=[["Read me"]], data=[[], *([None, *row] for row in CELLS)]),
    "xlsx of text": workbook(data=list(csv.reader(GERMAN.splitlines(), delimiter=";"))),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": delimited(ROWS, delimiter="\t").encode("utf-16"),
    "german": GERMAN.encode("cp1252"),
    "sep line": "sep=;\r\n" + GERMAN,
    "pipes and quotes": delimited(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
    "spaces before quotes": "\n".join(", ".join(f'"{c}"' for c in row) for row in ROWS),
    "padding": GERMAN.replace(";", " ;\xa0"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "separator after data only": CLEAN.replace("o\n", "o,\n").replace("s\n", "s,\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(read, form):
    pd.testing.assert_frame_equal(read(FORMS[form]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Loans, by branch\n\n" + CLEAN, "--header-row"),
        ("Loans,,,,,,\n,,,,,,\n" + CLEAN, "--header-row"),
        ("Who,Money,,What,,Flags,\n" + CLEAN, "--header-row"),
        (workbook(data=[["Loans"], [], *CELLS]), "--header-row"),
        (workbook(notes=[["a", "b"], ["c", "d"]], data=CELLS), "--sheet"),
        (CLEAN.replace("risk\n", "risk\n,EUR,-,,,,\n"), "row of units"),
        (CLEAN + ",,,,,,\n", "1 empty row"),
        (CLEAN + "Total,1234.25,1242,,,,\n", "left out 'Total"),
        (CLEAN + "Source: the bank\n", "left out 'Source"),
        (CLEAN.replace("yes", "No").replace("risk", "risk "), "differ only in case"),
    ],
    ids=range(10),
)
def test_what_is_left_out_or_merged_is_said(read, content, message):
    with pytest.warns(SyllogWarning, match=message):
        frame = read(content)
    pd.testing.assert_frame_equal(frame.iloc[:, :-1], EXPECTED.iloc[:, :-1])
    assert frame["risk"].tolist()[1:] == ["no", "no"]


def test_options_choose_the_header_and_sheet(read):
    pd.testing.assert_frame_equal(read('"Loans\n\n' + CLEAN, header_row=3), EXPECTED)
    book = workbook(big=[["a"] * 9] * 9, small=[[], ["Loans"], *CELLS])
    pd.testing.assert_frame_equal(read(book, sheet="Small", header_row=3), EXPECTED)
    assert read("a:b\nč:2\n".encode("cp1250"), encoding="cp1250", separator=":")["a"][0] == "č"


def test_a_header_with_gaps_is_still_the_header(read):
    assert list(read(",a,b\n0,x,1.5\n1,y,2.5\n")) == ["column 1", "a", "b"]
    assert read(",a,b\nann,x,u\nbob,y,v\ncy,z,w\n").shape == (3, 3)
    assert list(read("id,2019,2020\na,1,2\n")) == ["id", "2019", "2020"]


def test_a_first_row_of_gaps_is_data(read):
    assert read("a,b\nNA,n/a\n1,2\n3,4\n").shape == (3, 2)


def test_a_file_without_a_header(read):
    with pytest.warns(SyllogWarning, match="looks like data"):
        read("5.1,3.5,setosa\n4.9,3.0,setosa\n")


def test_short_rows_keep_their_place(read):
    with pytest.warns(SyllogWarning, match="2 row.* fewer cells"):
        frame = read('a,b,c\n1,"x\ny",u\n\n2,y\n3,z,w\n4,y\n5,z,w\n')
    assert frame["a"].tolist() == [1, 2, 3, 4, 5]
    assert frame["c"].isna().tolist() == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        (",,\n,,\n", {}, "no rows"),
        (workbook(), {}, "no rows"),
        ("a,b\n1,2\n3,pie, hot\n5,6\n", {}, "'3, pie, hot' has more cells"),
        ("a,b,c\n1,2,3\n3,pie, hot,\n5,6,7\n", {}, "more cells"),
        ("a,b\n" + "1,2\n" * 300 + "3,4,5\n", {}, "more cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "quote on line 2"),
        ('a,b\n1,"x\n2,"y\n3,z\n', {}, "quote on line 2"),
        ("a;b\n1.234;x\n", {}, "'1.234'.*--decimal"),
        ("a\tb\n1,234\tx\n", {}, "'1,234'.*--decimal"),
        ("a,b\n01/02/2024,x\n", {}, "'01/02/2024'.*--date-order dmy or mdy"),
        ("a,b\n24-01-31,x\n", {}, "--date-order dmy or ymd"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cut-off"),
        (EXPECTED.to_parquet()[:-9], {}, "cut off"),
        (workbook(data=CELLS)[:-99], {}, "damaged"),
        (b"a,b\n\x81\x8d,1\n", {}, "--encoding"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding"),
        (CLEAN, {"text": ["zipp"]}, "did you mean 'zip'"),
        (CLEAN, {"separator": "::"}, "one character"),
        (workbook(data=CELLS), {"sheet": "x"}, "no sheet 'x'.*'data'"),
    ],
    ids=range(21),
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(SyllogError, match=message) as caught:
        read(content, **options)
    assert "\n" not in str(caught.value)


def test_a_path_is_not_a_pattern(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    with pytest.raises(SyllogError, match="No such file"):
        read_table(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+.5", "-inf", "NA", "n/a", "#DIV/0!"], [1000, 0.5, -np.inf, None, None, None]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1\xa0234,5", "1'000", "1,234"], [1234.5, 1000, 1.234]),
        (["\u22121.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["$1,234.50", "-$2", "($3.00)", "4"], [1234.5, -2, -3, 4]),
        (["12,3 %", "0", "100%"], [0.123, 0, 1]),
        (["12.5", "13,5"], [12.5, 13.5]),
        (["2", "3", "4", "5more"] * 2, ["2", "3", "4", "5more"] * 2),
        (["None", "NA", "?", "EU"], ["None", "NA", "?", "EU"]),
        (["None", "NA"], ["None", "NA"]),
        (["t", "f"], ["t", "f"]),
        (["WAHR", "FALSCH"], [True, False]),
        (["1,50 EUR", "-2 EUR", "#NV"], [1.5, -2, None]),
        (["R$ 1,50", "R$ 2"], [1.5, 2]),
        (["EUR5", "EUR6"], ["EUR5", "EUR6"]),
        ([" $1.50 ", " $-   ", " $(2.00)"], [1.5, 0, -2]),
        (["\u200b12", "\u201313"], [12, -13]),
        (['="007"', '="010"'], ["007", "010"]),
        (["True", "", "FALSE"], [True, None, False]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["12345678901234567890"], ["12345678901234567890"]),
        ([*MANY * 40, "007"], [*MANY * 40, "007"]),
    ],
)
def test_cells(column, cells, expected):
    assert column(cells) == expected


def test_unclear_numbers_follow_the_option_or_the_file(column, read):
    assert column(["1.234", "5"], decimal=",") == [1234, 5]
    assert column(["1.234", "5"], decimal=".") == [1.234, 5]
    assert read("a;b\n1.234;0,5\n")["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n")["a"][0] == 1.234
    assert read('a,b\n1.234,"1,234"\n').iloc[0].tolist() == [1.234, 1234]


def test_a_few_words_never_silently_turn_numbers_into_categories(column):
    with pytest.warns(SyllogWarning, match=r"1 cell.*'\?'"):
        assert column(["1", "?", "2"]) == [1, None, 2]
    with pytest.raises(SyllogError, match=r"'about 5' in data row 31.*--missing"):
        column([*MANY, "about 5"])
    with pytest.warns(SyllogWarning, match="read as categories.*'3[+]'"):
        assert column(["1", "2"] * 9 + ["3+"])[-2:] == ["2", "3+"]
    assert column([*MANY, "about 5"], missing="About 5")[-2:] == [129, None]
    assert column([*MANY, "about 5"], text="X")[-2:] == ["129", "about 5"]
    assert column(["1", "-999"], missing=[-999]) == [1, None]
    assert column(["1.5", "-999.0"], missing=[-999]) == [1.5, None]
    with pytest.warns(SyllogWarning, match="read as categories.*'not asked'"):
        column([*MANY, *["not asked"] * 99])
    assert column(["a", "A"], text=["x"]) == ["a", "A"]


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d%b%Y", "%d-%m-%Y"]
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%fZ"])
def test_date_spellings(column, form, clock):
    moments = [datetime(2024, 1, 31, 15, 4), datetime(1950, 2, 3, 0, 30)]
    expected = moments if clock else [datetime.combine(each, time()) for each in moments]
    assert column([moment.strftime(form + clock) for moment in moments]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 Sept 2024", "2024-09-01"),
        ("Tuesday, April 2nd, 2024", "2024-04-02"),
        ("2024-Jun-30", "2024-06-30"),
        ("Dec-2015", "2015-12-01"),
        ("01.31.2024", "2024-01-31"),
        ("01.02.2024", "2024-02-01"),
        ("Wed, 31 Jan 2024 10:00:00 GMT", "2024-01-31 10:00"),
        ("31JAN2024:10:00:00", "2024-01-31 10:00"),
        ("2024-01-31 10:00:00,25", "2024-01-31 10:00:00.25"),
        ("July 4, 2024 at 3:04 p.m.", "2024-07-04 15:04"),
        ("1/31/2024 3:04:05 PM +01:00", "2024-01-31 14:04:05"),
    ],
)
def test_more_date_spellings(column, text, expected):
    assert column([text]) == [datetime.fromisoformat(expected)]


@pytest.mark.parametrize("form", ["{}.3.24", "Mar {}, 24", "{}-March-24"])
def test_short_years(column, form):
    with pytest.warns(SyllogWarning, match="two-digit years"):
        days = column(map(form.format, range(1, 29)))
    assert days == [datetime(2024, 3, day) for day in range(1, 29)]


@pytest.mark.parametrize("form", ["{}. März 2024", "2024-03-{} 10:00 CET"])
def test_dates_that_cannot_be_read_are_not_silent(column, form):
    with pytest.warns(SyllogWarning, match="read as categories, not dates"):
        column(map(form.format, range(10, 29)))


def test_unclear_dates(column, read):
    assert column(["01/02/2024"], date_order="mdy") == [datetime(2024, 1, 2)]
    assert read("a,b\n01/02/2024,31/01/2024\n")["a"][0] == datetime(2024, 2, 1)
    assert column(["2024-01-01T03:00:00+02:00"]) == [datetime(2024, 1, 1, 1)]
    with pytest.warns(SyllogWarning, match="two-digit years"):
        assert column(["1/31/24"]) == [datetime(2024, 1, 31)]
    with pytest.raises(SyllogError, match="'2023-02-30'"):
        column([f"2023-02-{day}" for day in (*range(10, 29), 30)])


def test_workbook_cells_keep_their_values(read):
    rows = [
        ["small", "mixed", "clock", "stamp"],
        [1.234e-12, 1.234, time(3, 4), datetime(2024, 1, 2, 3, 4, 5)],
        [0.123456789012345, "2,5", time(5, 6), date(2024, 1, 3)],
    ]
    assert read(workbook(data=rows)).to_dict("list") == {
        "small": [1.234e-12, 0.123456789012345],
        "mixed": [1.234, 2.5],
        "clock": ["03:04:00", "05:06:00"],
        "stamp": [datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 1, 3)],
    }


def test_parquet_keeps_its_types(read):
    grade = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    table = pa.table({"grade": grade, "money": [Decimal("0.3"), None], "doors": [2, 4]})
    pyarrow.parquet.write_table(table, data := io.BytesIO())
    frame = read(data.getvalue())
    assert frame["grade"].dtype == grade.dtype
    assert frame["money"][0] == 0.3
    doors = Column("Doors", "category", ("2", "4", "5more"))
    assert read(data.getvalue(), doors)["Doors"].tolist() == ["2", "4"]


@pytest.mark.parametrize(
    ("model", "cells", "expected"),
    [
        (Column("x", "category", ("Red", "NA")), [" RED", "NA", "x", ""], ["Red", "NA", "x", None]),
        (Column("x", "category", ("ab", "AB")), ["ab", "AB ", "Ab"], ["ab", "AB", "Ab"]),
        (Column("x", "category", ("007", "2")), ["7", "2.0"], ["007", "2"]),
        (Column("x", "category", (1, 2)), ["1.0", "", "2"], [1, None, 2]),
        (Column("x", "category", (1, "a")), ["1", "A"], [1, "a"]),
        (Column("x", "number"), ["007", "NA"], [7, None]),
        (Column("x", "boolean"), ["Yes", "0", ""], [True, False, None]),
        (Column("x", "category", ("1.5", "x")), ["1,5"], ["1.5"]),
        (Column("x", "date"), ["20240131"], [datetime(2024, 1, 31)]),
        (Column("x", "date"), ["", ""], [None, None]),
        (Column("x", "number"), ["", ""], [None, None]),
    ],
)
def test_a_model_decides_types_and_spelling(column, model, cells, expected):
    assert column(cells, model) == expected


def test_a_model_with_gaps_takes_na_for_one_unless_it_is_a_category(column):
    model = Column("x", "category", ("EU", "NA"), has_missing=True)
    with pytest.warns(SyllogWarning, match="'NULL' among its categories"):
        assert column(["NA", "NULL"], model) == ["NA", None]


def test_serial_numbers_are_named_as_the_cause(column):
    with pytest.raises(SyllogError, match="serial number"):
        column(["45322"], Column("x", "date"))


def test_codes_that_were_read_as_numbers_are_not_scored_as_unseen(read):
    rules = RuleSet.parse('@column zip: category {"00501", "10001"}\n+1 to y if zip == "10001"')
    with pytest.raises(SyllogError, match=r"rules\.header\.columns"):
        rules.predict(read("zip,a\n10001,1\n"))
    assert rules.predict(read("zip,a\n10001,1\n", *rules.header.columns)).tolist() == [1]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.sampled_from(
        [
            ["1", "0", "007", "1.234", "2.5", "1e3", "-inf", "12345678901234567"],
            ["1", "1,234", "2,5", "0,125", "1.234", "-3,"],
            ["2024-01-31", "2024-02-30", "2024-01-31 10:00", "2024-01-31T10:00:00.5+01:00"],
        ]
    ).flatmap(lambda texts: st.lists(st.sampled_from([*texts, "", "NA"]), min_size=1, max_size=4)),
    st.sampled_from([None, ".", ","]),
)
def test_the_shortcut_agrees_with_careful_reading(texts, decimal):
    cells = pa.chunked_array([texts], pa.large_string())
    conventions = Conventions(pa.table({"x": cells}), ";", check_options({"decimal": decimal}))
    [form] = find_forms([cells], conventions, [None])
    if form and (quick := read_plain(cells, form)) is not None:
        careful = TextColumn("x", cells, conventions).infer()
        np.testing.assert_array_equal(quick, careful, strict=True)


def test_a_column_that_starts_like_identifiers(column):
    names = [f"n{row}" for row in range(2500)]
    with pytest.warns(SyllogWarning, match="differ only in case"):
        assert column([*names, "n7", "N7", ""]) == [*names, "n7", "n7", None]


def test_a_model_decides_names(read):
    assert list(read("DEBT  RATIO ,b\n1,2\n", Column("debt ratio", "number"))) == [
        "debt ratio",
        "b",
    ]
    assert list(read("a,b\n1,2\n", "A", "a")) == ["a", "b"]
    with pytest.raises(SyllogError, match="'a' should hold numbers but has 'x'"):
        read("a,b\nx,2\n", Column("a", "number"))


@pytest.mark.parametrize(
    "text", ["x\n€5\n", "é", "a,b\n" + "1,2\n" * 9999 + "crème,3\n", ""], ids=range(4)
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_decode_text(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.tuples(*[st.text(',;"\n\r\t aé1', max_size=5)] * 2), max_size=6),
    st.sampled_from(",;\t|"),
)
@example([(";\r", ";\r"), (";\r1", ";")], ",")
def test_cells_come_back_as_the_csv_module_wrote_them(tmp_path_factory, pairs, separator):
    rows = [["row", *pair] for pair in pairs]
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(delimited([["a", "b", "c"], *rows], delimiter=separator).encode())
    assert [list(row.values()) for row in read_cells(path).table.to_pylist()] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("block", [30, 32, 34, 36])
def test_the_encoding_is_found_wherever_a_block_ends(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr("syllog.files.paths._BLOCK_BYTES", block)
    words = ["plain"] * 7 + ["éèêë€àç"] * 20
    (tmp_path / "a.csv").write_text("a,b\n" + "".join(f"{word},1\n" for word in words), encoding)
    assert read_table(tmp_path / "a.csv")["a"].tolist() == words
