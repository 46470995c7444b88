"""The quick way through a clean CSV file gives exactly what the careful way gives."""

import random
import threading
import warnings

import pandas as pd
import pyarrow as pa
import pytest

from syllog import SyllogError, read_table
from syllog.errors import warn
from syllog.files import check_options, clean, frame, read_cells
from syllog.files.cells import conventions, shortcuts, words
from syllog.files.formats import pieces
from syllog.files.threads import in_threads
from syllog.tables import Column

N_ROWS, N_HEAD = 700, 450
KINDS = {
    "whole": lambda draw: str(draw.randrange(-5, 900)),
    "decimal": lambda draw: f"{draw.gauss(0, 50):.2f}",
    "precise": lambda draw: repr(draw.gauss(0, 1) * 10.0 ** draw.randrange(-20, 20)),
    "comma": lambda draw: f"{draw.gauss(0, 50):.2f}".replace(".", ","),
    "gaps": lambda draw: draw.choice(["", "NA", "7", "12", "30"]),
    "day": lambda draw: f"2024-{draw.randrange(10, 13)}-{draw.randrange(10, 29)}",
    "moment": lambda draw: draw.choice(["", "2024-01-31T09:30:00Z", "2024-02-01T10:00+02:00"]),
    "word": lambda draw: draw.choice(["red", "Dark green", "crème", "", "blue"]),
    "quoted": lambda draw: draw.choice(['say "no"', "a, b; c", "plain"]),
    "lines": lambda draw: draw.choice(["two\nlines", "one line", 'a "b"\r\nc']),
    "truth": lambda draw: draw.choice(["True", "False"]),
    "zip": lambda draw: f"{draw.randrange(20_000):05}",
    "long": lambda draw: str(draw.randrange(10**16, 10**17)),
    "unclear": lambda draw: f"{draw.randrange(1, 99)}.{draw.randrange(1000):03}",
    "order_date": lambda draw: str(draw.randrange(45_000, 46_000)),
    "slashed": lambda draw: f"{draw.randrange(1, 13)}/{draw.randrange(1, 13)}/2024",
}
ODD_CELLS = [
    *("007", "00", "-007", " 007", "0x1F", "-0x1F", "0X1f", "+5", "-0", "1e3", "1_000", "1.5"),
    *("1,5", "1.234", "1,234", "1,234.5", "1.", ".5", " 5", "5 ", "\t5", " 1.5 ", "\xa05", "5%"),
    *("inf", "-Infinity", "nan", "-nan", "nan(1)", "1e999", "0x1p3", "1d3", "9" * 16, "9" * 19),
    *("9" * 30, "-" + "9" * 17, "", " ", "NA", " NA", "n/a", "null", "#N/A", "?", "-", "x", "RED"),
    *("2024-01-31", " 2024-01-31", "2024-02-30", "2024-01", "2024-01-31 09", "2024-01-31T09:30Z"),
    *("20240131", "25/12/2024", "Total", "North Total", "Subtotal", "#UNSAVED!", "\ufeff5", "5\0"),
    *('="007"', "a\nb", "5\n", "\r"),
]
RAW_CELLS = ['"open', '5" pipe', '"a"b', '"a\\"b"', '"5"', '""', '"007"', '"a\nb"c', ' "a"', '"']


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    monkeypatch.setattr(clean, "SMALLEST_BYTES", 0)
    monkeypatch.setattr(clean, "SAMPLE_ROWS", N_HEAD)
    monkeypatch.setattr(conventions, "SAMPLE_ROWS", N_HEAD)
    monkeypatch.setattr(shortcuts, "_HEAD_ROWS", N_HEAD)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2500)
    monkeypatch.setattr(pieces, "PIECE_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(frame, "_THREADED_ROWS", 0)


def draw_rows(draw, names, separator):
    quote_all = draw.random() < 0.2

    def written(cell):
        needs_quotes = quote_all or any(each in cell for each in separator + '"\r\n')
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    rows = [names, *([KINDS[name](draw) for name in names] for _ in range(N_ROWS))]
    return [[*map(written, row)] for row in rows], written


def spoil(draw, rows, written):
    """One change, mostly between the file's ends, where only the quick way's own checks see it."""
    at = draw.choice([1, 3, N_ROWS, *(draw.randrange(N_HEAD + 2, N_ROWS - 60) for _ in range(9))])
    row, width = rows[at], len(rows[0])
    if (choice := draw.random()) < 0.7:
        cell = written(draw.choice(ODD_CELLS)) if choice < 0.58 else draw.choice(RAW_CELLS)
        row[draw.randrange(len(row))] = cell
        return
    sums = [
        str(sum(int(cell) for cell in column if cell.lstrip("-").isdecimal()))
        for column in zip(*rows[1:at], strict=False)
    ]
    extras = [rows[0], [""] * width, [" "] * width, ["NA"] * width, [""], row[:-1], [*row, "5"]]
    extras += [["Total", *sums[1:]], sums or [""], ["Source: a survey"]]
    rows.insert(draw.choice([at, at, at, 0, len(rows)]), list(draw.choice(extras)))


def outcome(read):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = read()
        except SyllogError as error:
            result = str(error)
    return result, [str(each.message) for each in caught]


def assert_same_both_ways(monkeypatch, path, columns=(), **options):
    quick, said = outcome(lambda: read_table(path, columns, **options))
    monkeypatch.setattr(frame, "_THREADED_ROWS", 10**9)
    monkeypatch.setattr(words.Words, "notable", lambda _, texts: words.matches(texts, ""))
    careful, expected = outcome(lambda: read_cells(path, columns, **options).to_frame())
    assert said == expected
    if isinstance(careful, str) or isinstance(quick, str):
        assert quick == careful
    else:
        pd.testing.assert_frame_equal(quick, careful, check_exact=True)


def check_seed(monkeypatch, path, seed):
    draw = random.Random(seed)
    names = draw.sample([*KINDS][: draw.choice([5, 11, 16])], draw.randrange(2, 5))
    separator, end = draw.choice(",,;\t|"), draw.choice(["\n", "\n", "\r\n"])
    rows, written = draw_rows(draw, names, separator)
    for _ in range(draw.choice([0, 1, 1, 1, 2])):
        spoil(draw, rows, written)
    text = end.join(map(separator.join, rows)) + draw.choice([end, ""])
    path.write_bytes(text.encode(draw.choice(["utf-8"] * 6 + ["utf-8-sig", "cp1252"]), "replace"))
    options = [{"decimal": ","}, {"text": [names[0]]}, {"missing": ["7"]}, {"header_row": 1}]
    model = [Column(names[0], draw.choice(["number", "number", "date", "category"])), names[1]]
    columns = draw.choice([(), (), (), model])
    assert_same_both_ways(monkeypatch, path, columns, **draw.choice([{}] * 10 + options))


@pytest.mark.parametrize("seed", range(40))
def test_a_drawn_file_reads_the_same_both_ways(monkeypatch, tmp_path, seed):
    check_seed(monkeypatch, tmp_path / "table.csv", seed)


def write(path, names, changes=()):
    rows, _ = draw_rows(random.Random(1), names, ";")
    for at, row in dict(changes).items():
        rows[at] = row
    path.write_bytes("\n".join(map(";".join, rows)).encode())
    return path


@pytest.mark.parametrize(
    "row",
    [
        *([cell, "2.5", "red"] for cell in ("007", '"007"', "0x1F", " 5", "1.5", "9" * 17)),
        *(["5", cell, "red"] for cell in ("2,5", " -nan", "n/a")),
        *(["5", "2.5", cell] for cell in ('"open', "Subtotal", '"a\\"b"')),
        *(["", "", ""], ["5", "2.5"], ["whole", "decimal", "word"]),
    ],
    ids=";".join,
)
def test_one_odd_row_between_the_ends(monkeypatch, tmp_path, row):
    path = write(tmp_path / "table.csv", ["whole", "decimal", "word"], {550: row})
    assert_same_both_ways(monkeypatch, path)


def test_a_header_again_among_words(monkeypatch, tmp_path):
    path = write(tmp_path / "table.csv", ["word", "truth"], {550: ["word", "truth"]})
    assert_same_both_ways(monkeypatch, path)


def test_a_clean_file_is_converted_by_arrow_and_a_stray_cell_costs_only_its_column(tmp_path):
    names = ["whole", "comma", "gaps", "day", "lines"]
    path = write(tmp_path / "table.csv", names, {550: ["?", "1,5", "7", "2024-10-10", "x"]})
    cells = clean.read_clean(path, (), check_options({}))
    text = pa.large_string()
    assert cells.table.schema.types == [text, pa.float64(), pa.int64(), pa.timestamp("us"), text]


def test_the_table_can_be_changed_in_place(tmp_path):
    (tmp_path / "table.csv").write_text("x,day\n0.5,2024-01-31\n1.5,2024-02-01\n")
    table = read_table(tmp_path / "table.csv")
    table.loc[0, "x"], table.loc[0, "day"] = 2.5, table["day"][1]
    assert table["x"].tolist() == [2.5, 1.5]
    assert table["day"].nunique() == 1


def test_a_number_beyond_every_float_is_infinite(tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n$2,1\n$1e999,1e-999\n")
    assert read_table(tmp_path / "table.csv").to_numpy().tolist() == [[2, 1], [float("inf"), 0]]


def test_threads_warn_and_fail_in_the_order_of_their_jobs():
    later_is_done = threading.Event()

    def work(at):
        if at == 0 and pa.cpu_count() > 1:
            later_is_done.wait(5)
        warn(f"job {at}")
        later_is_done.set()
        if at:
            raise SyllogError(f"job {at} failed")

    assert outcome(lambda: list(in_threads(work, range(3)))) == ("job 1 failed", ["job 0", "job 1"])
