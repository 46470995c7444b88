"""Scoring a file in batches gives what reading it whole gives."""

import gzip
import io
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from syllog import RuleSet, SyllogError, read_table
from syllog.cli import main
from syllog.errors import merged_warnings
from syllog.files import read_batches, read_cells, size_limits
from syllog.files.formats import delimited, parquet
from syllog.tables import Column, as_column

NUMBER, DATE = Column("x", "number"), Column("x", "date")
RULES = '@column c: category {"a", "b"}\n-1 to "bad"\n+2 to "bad" if x > 1.5 & c != "a"'


def text(*runs, header="x;note", end=""):
    """Each run of 500 equal cells is longer than a batch."""
    return f"{header}\n" + "".join(f"{cell};n{row}\n" for cell in runs for row in range(500)) + end


def outcome(path, column, read):
    """The cells, the values and the warnings, or else the error."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            with merged_warnings():
                parts = [(x.table, x.to_frame(model_only=True)["x"]) for x in read(path, [column])]
        except SyllogError as error:
            return str(error)
    values = [None if pd.isna(value) else value for _, part in parts for value in part]
    cells = pa.concat_tables(table for table, _ in parts).to_pydict()
    return cells, values, sorted(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        (text("1.234", "1.234", "2,5", "3,5"), NUMBER, 1234),
        (text("1.234", "2.5"), NUMBER, 1.234),
        (text("1.234", "5"), NUMBER, "--decimal"),
        (text("1.234", "2.5", "2,5"), NUMBER, "--decimal"),
        (text("12%", "0", "5%"), NUMBER, 0.12),
        (text("12%", "5"), NUMBER, "should hold numbers"),
        (text("$1", "2", "€3"), NUMBER, "should hold numbers"),
        (text("1", "2", "lots"), NUMBER, "data row 1001"),
        (text("1", "?", "2", "?"), NUMBER, 1),
        (text("01/02/2024", "2024-01-01", "01/31/2024"), DATE, pd.Timestamp("2024-01-02")),
        (text("01/02/2024", "31/01/2024"), DATE, pd.Timestamp("2024-02-01")),
        (text("01/02/2024", "03/04/2024"), DATE, "--date-order"),
        (text("31/01/2024", "01/31/2024"), DATE, "should hold dates"),
        (text("NA", "NA", "1"), "x", None),
        (text("NA", "EU"), "x", "NA"),
        (text("1", "2", header="Loans\n\nx;note", end="Total;7\n" + ";\n" * 3000), NUMBER, 1),
        (text("Total", "b", end="Total;7\n"), Column("x", "category", ("b",)), "Total"),
        (text("1;", "2;", header="x;;note", end="3;late;n\n4\n"), NUMBER, 1),
        (text("1", "2", end='3;"a\n' + ';""\n' * 2000 + '"\n4;5" disk\n'), NUMBER, 1),
        (text("1", "2", end='3;"a\n4;b\n'), NUMBER, "quote on line 1002"),
        (text("1", "2", end="3;crème\n").encode("cp1252"), NUMBER, 1),
        (gzip.compress(text("1", "2").replace("\n", "\r\n").encode("utf-16")), NUMBER, 1),
    ],
    ids=range(22),
)
def test_batches_agree_with_the_whole(tmp_path, monkeypatch, content, column, expected):
    path = tmp_path / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    whole = outcome(path, column, lambda *arguments: [read_cells(*arguments)])
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 900)
    batched = outcome(path, column, read_batches)
    assert batched == whole
    assert expected in whole if isinstance(whole, str) else whole[1][0] == expected


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 900)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 900)
    RuleSet.parse(RULES).save("model.rules")
    (tmp_path / "parts").mkdir()
    return tmp_path


def rows(count):
    rng = np.random.default_rng(0)
    ids = [f"{row:06}" for row in range(count)]
    return pd.DataFrame({"id": ids, "x": rng.integers(4, size=count), "c": [*"abz"] * (count // 3)})


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_keeps_its_order_and_values(folder, capsys, suffix):
    frame = rows(3300)
    for part in range(11):
        piece = frame[part * 300 : part * 300 + 300]
        getattr(piece, f"to_{suffix}")(f"parts/part-{part}.{suffix}", index=False)
    (folder / "parts/_SUCCESS").write_text("done")
    assert main(["predict", "model.rules", "parts", "-o", "out.parquet"]) == 0
    assert capsys.readouterr().err.splitlines() == [
        "syllog: warning: column 'c' has an unseen category, such as \"z\", in 1,100 rows"
    ]
    scored = pd.read_parquet("out.parquet")
    assert scored["id"].tolist() == frame["id"].tolist()
    assert ((scored["prediction"] == "bad") == ((frame["x"] > 1.5) & (frame["c"] != "a"))).all()


def test_parts_may_differ_in_order_and_width_and_have_keys_in_their_folders(folder):
    for key, part in {"a": {"x": [1], "n": [None]}, "b%2Fc": {"n": ["t"], "x": [2.5]}}.items():
        (folder / f"parts/c={key}").mkdir()
        pyarrow.parquet.write_table(pa.table(part), f"parts/c={key}/0.parquet")
    assert read_cells("parts").table.to_pydict() == {
        "x": [1, 2.5],
        "n": [None, "t"],
        "c": ["a", "b/c"],
    }


def test_a_mistake_late_in_a_folder_leaves_the_old_output(folder, capsys):
    rows(900).to_csv("parts/1.csv", index=False)
    rows(3).drop(columns="id").to_csv("parts/2.csv", index=False)
    (folder / "out.csv").write_text("old")
    assert main(["predict", "model.rules", "parts", "-o", "out.csv"]) == 2
    assert (
        "2.csv: only one of this and the first part has the column 'id'" in capsys.readouterr().err
    )
    assert {path.name for path in folder.iterdir()} == {"model.rules", "out.csv", "parts"}
    assert (folder / "out.csv").read_text() == "old"
    assert main(["predict", "model.rules", "parts", "-o", "parts/out.csv"]) == 2


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_memory_does_not_grow_with_the_file(folder, suffix):
    def peak(count):
        getattr(rows(count), f"to_{suffix}")("data", index=False)
        before = pa.total_allocated_bytes()
        return max(pa.total_allocated_bytes() - before for _ in read_batches("data", [NUMBER]))

    small, large = peak(3000), peak(24000)
    assert large < 2 * small + (2**20 if suffix == "parquet" else 0)
    assert max(len(cells.table) for cells in read_batches("data", [NUMBER])) < 500


@pytest.mark.skipif(sys.platform == "win32", reason="has no /dev/stdin")
def test_a_pipe(folder):
    command = [sys.executable, "-m", "syllog", "predict", "model.rules", "/dev/stdin"]
    done = subprocess.run(command, input=b"x,c\n02,b\n", capture_output=True, check=True)
    assert done.stdout.splitlines()[1].startswith(b"02,b,bad,")


def test_packed_files_have_a_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(size_limits, "FREE_BYTES", 2**20)
    content = b"x\n" + b"1\n" * 2**21
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", content)
    for packed in (gzip.compress(content), book.getvalue()):
        (tmp_path / "data").write_bytes(packed)
        with pytest.raises(SyllogError, match="unpacks to over 200 times"):
            read_table(tmp_path / "data")


def test_true_and_one_stay_apart(tmp_path):
    column = as_column([1, True, 1.0, np.True_, 0, None, False], "c")
    assert [repr(column.levels[code]) for code in column.codes if code >= 0] == [
        *("1", "True", "1", "True", "0", "False")
    ]
    rules = RuleSet.parse("@column c: category {1, true}\n+1 to y if c == true\n+2 to y if c == 1")
    (tmp_path / "data.csv").write_text("c\n1\ntrue\n")
    assert rules.predict(read_table(tmp_path / "data.csv", rules.header.columns)).tolist() == [2, 1]
