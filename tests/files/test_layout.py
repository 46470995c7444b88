"""What lies around a table, in CSV and in workbooks, and tables that are too large to read."""

import csv
import io
import warnings
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from syllog import SyllogError, SyllogWarning, read_table
from syllog.files import read_batches, size_limits
from syllog.files.formats import delimited
from syllog.tables import Column

HEADER = ["shop", "sales", "staff"]
ROWS = [[f"s{row % 3}", row * 1.5, row % 7] for row in range(1, 31)]
SUMS = [sum(row[at] for row in ROWS) for at in (1, 2)]


def as_csv(rows, separator=","):
    """As a spreadsheet saves it: every row is as wide as the widest."""
    width, text = max(map(len, rows)), io.StringIO()
    mark = "," if separator == ";" else "."
    rows = [[str(x).replace(".", mark) if type(x) is float else x for x in row] for row in rows]
    csv.writer(text, delimiter=separator).writerows([*x, *[""] * (width - len(x))] for x in rows)
    return text.getvalue().encode()


def as_xlsx(rows, merges=(), cells=None, **others):
    book = openpyxl.Workbook()
    sheets = [(book.active, rows), *((book.create_sheet(x), others[x]) for x in others)]
    for sheet, content in sheets:
        for row in content:
            sheet.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    for place, value in (cells or {}).items():
        book.active[place] = value
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    """The header and rows that were read, and the warnings as one text."""

    def read(content, *columns, **options):
        (tmp_path / "data").write_bytes(content)
        with warnings.catch_warnings(record=True, action="always", category=SyllogWarning) as said:
            frame = read_table(tmp_path / "data", columns, **options)
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return [list(frame), *rows], " ".join(str(each.message) for each in said)

    return read


@pytest.fixture(params=[as_csv, lambda rows: as_csv(rows, ";"), as_xlsx], ids=[",", ";", "xlsx"])
def save(request):
    return request.param


@pytest.mark.parametrize(
    "below",
    [
        [["Source: the bank"]],
        [[], ["Confidential"], [], [None, "Made in May"]],
        [["All figures are in thousands"]],
        [["Total (30 shops)", SUMS[0], "-"], ["Average", 23.25, 2.9]],
        [[], ["Mean", 23.25, 2.9]],
        [[None, *SUMS]],
        [["All shops", *SUMS], ["* without tax"]],
    ],
    ids=range(7),
)
def test_totals_and_notes_are_left_out(read, save, below):
    rows, said = read(save([HEADER, *ROWS, *below]))
    assert rows == [HEADER, *ROWS]
    assert said.count("as a total or a note") == sum(map(bool, below))


@pytest.mark.parametrize(
    "last",
    [["Average", 1.5, 2], ["s9", None, None], [None, 9000.5, 9000], ["Total Oil", 9000.5, 9000]],
)
def test_an_odd_last_row_is_data(read, save, last):
    assert read(save([HEADER, *ROWS, last])) == ([HEADER, *ROWS, last], "")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*([f"key {at}", "value"] for at in range(14)), [], HEADER, *ROWS], "for the header"),
        ([["shop", "Figures"], [None, "sales", "staff"], *ROWS], "for the header"),
        ([HEADER, ["Total", *SUMS], *ROWS], "as a total"),
        ([HEADER, *ROWS[:9], HEADER, *ROWS[9:]], "repeat the header"),
    ],
    ids=range(4),
)
def test_rows_above_and_among_the_data(read, save, rows, message):
    found, said = read(save(rows))
    assert found == [HEADER, *ROWS]
    assert message in said


def test_details_above_a_table_of_words(read, save):
    table = [["cap", "stem", "risk"], *([["red", "thin", "yes"], ["tan", "fat", "no"]] * 15)]
    assert read(save([["Exported", "today"], *table]))[0] == table


def test_a_long_note_far_below_is_no_row_with_too_many_cells(read):
    assert read(as_csv([HEADER, *ROWS * 9]) + b"Source: a, b, c, d, e\n")[0] == [HEADER, *ROWS * 9]


def test_one_column_of_decimal_commas(read):
    assert read(b"x\n1,5\n2\n-3,25\n") == ([["x"], [1.5], [2], [-3.25]], "")


def test_a_models_names_find_the_header_and_the_sheet(read, save):
    assert read(save([["Shops", "May", "draft"], HEADER, ROWS[0]]), *HEADER)[0] == [HEADER, ROWS[0]]
    book = as_xlsx([["code", "name"]] * 99, shops=[HEADER, *ROWS])
    assert read(book, "Sales") == ([["shop", "Sales", "staff"], *ROWS], "")


def test_a_cell_merged_over_rows_is_the_value_of_each(read):
    rows = [[], [None, "shop", "n"], [None, "a", 1], [None, None, 2], [None, None, 3]]
    assert read(as_xlsx(rows, ["B3:B4"]))[0] == [["shop", "n"], ["a", 1], ["a", 2], [None, 3]]


def as_parquet(table):
    pyarrow.parquet.write_table(table, data := io.BytesIO())
    return data.getvalue()


def with_shared_text(length, count):
    """A workbook whose cells all point to one stored text."""
    old = zipfile.ZipFile(io.BytesIO(as_xlsx([[0]] * count)))
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name in {*old.namelist()} - {"xl/sharedStrings.xml"}:
            new.writestr(name, old.read(name).replace(b't="n"', b't="s"'))
        new.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * length}</t></si></sst>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"a," * 200_000 + b"\n1\n", "200,001 columns and the limit is 50,000"),
        (lambda: b"a," * 9000 + b"\n" + b"1,2\n" * 9000, "9,001 rows of 9,001 columns"),
        (lambda: as_xlsx([HEADER], cells={"XFD1048576": 1}), "1,048,576 rows of 16,384 columns"),
        (lambda: with_shared_text(32_000, 200), "unpacks to over"),
        (lambda: as_parquet(pa.table({"a": pa.nulls(2**22, pa.int8())})), "unpacks to over"),
    ],
    ids=["columns", "short rows", "stray cell", "shared text", "parquet"],
)
def test_limits(read, monkeypatch, make, message):
    monkeypatch.setattr(size_limits, "FREE_BYTES", 2**20)
    with pytest.raises(SyllogError, match=message):
        read(make())


PEOPLE = [["name", "age", "income"], *([f"P{at}", 20 + at, 900 + 7 * at] for at in range(30))]
WITH_GAPS = [Column(name, "number", has_missing=True) for name in ("age", "income")]
REAL_ROWS = [
    ["New walk in applicant", None, None],
    ["#12 Smith and Sons", None, None],
    ["Total", 34, 5000],
    ["Sum", 34, None],
    ["Max", 34, 5000],
]


@pytest.mark.filterwarnings("ignore:kept")
@pytest.mark.parametrize("columns", [[], WITH_GAPS], ids=["alone", "for a model"])
@pytest.mark.parametrize("row", REAL_ROWS, ids=lambda row: row[0])
def test_a_real_row_is_kept_at_either_end(read, save, row, columns):
    for table in ([*PEOPLE, row], [PEOPLE[0], row, *PEOPLE[1:]]):
        assert read(save(table), *columns)[0] == table
    assert read(save([*PEOPLE, row, ["Source: the bank"]]), *columns)[0] == [*PEOPLE, row]


@pytest.mark.parametrize("row", REAL_ROWS, ids=lambda row: row[0])
def test_a_real_row_is_kept_below_an_empty_one(read, row):
    assert read(as_csv([*PEOPLE, [], row]), *WITH_GAPS)[0][-1] == row
    assert read(as_csv([*PEOPLE, [], PEOPLE[1], row]))[0][-1] == row


@pytest.mark.filterwarnings("ignore:kept")
def test_a_real_row_is_kept_at_every_batch_edge(tmp_path, monkeypatch):
    rows = [row for _ in range(60) for row in (*PEOPLE[1:4], *REAL_ROWS[::-1])]
    (tmp_path / "data").write_bytes(as_csv([PEOPLE[0], *rows]))
    for size in (97, 1000, 4001):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        batches = read_batches(tmp_path / "data", WITH_GAPS)
        names = [name for cells in batches for name in cells.table["name"].to_pylist()]
        assert names == [row[0] for row in rows]


def test_a_small_count_that_happens_to_be_the_sum_is_no_total(read):
    table = [["name", "claims"], *([f"P{at}", int(at in (2, 5))] for at in range(9)), ["Zoe", 2]]
    assert read(as_csv(table)) == (table, "")


def test_a_last_line_without_separators_is_a_row_where_the_model_can_score_it(read):
    assert read(as_csv(PEOPLE) + b"Jonathan\n", *WITH_GAPS)[0][-1] == ["Jonathan", None, None]


def test_a_first_row_of_words_is_neither_units_nor_the_header(read):
    with pytest.raises(SyllogError, match="'refused' in data row 1"):
        read(as_csv([PEOPLE[0], ["Ann", "refused", "withheld"], *PEOPLE[1:]]), *WITH_GAPS)
    table = [["", "cap", "stem"], ["first", "odd", "rare"], *[["x", "red", "thin"]] * 30]
    assert read(as_csv(table), "cap")[0][1:] == table[1:]


def test_a_note_starts_at_the_left_edge_of_the_table(read, save):
    assert read(save([[None, *row] for row in [*PEOPLE, ["Source: the bank"]]]))[0] == PEOPLE
    table = [["name", "remark"], *([row[0], "fine"] for row in PEOPLE[1:]), [None, "Note: call"]]
    assert read(save(table))[0] == table
