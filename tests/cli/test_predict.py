import csv
import gzip
import io
import math

import pandas as pd
import pyarrow as pa
import pytest
import typer
from typer.testing import CliRunner

from syllog import RuleSet, SyllogError, SyllogWarning
from syllog.cli.predict import predict
from syllog.files import write_batches
from syllog.rules import Header
from syllog.tables import Column

RULES = """\
-1 to "bad"
+2 to "bad" if income <= 1000.5
+0.5 to "bad" if dish == "Crème"
"""
COLUMNS = (Column("income", "number"), Column("dish", "category", ("Crème", "None")))
ROWS = [
    ["id", " INCOME", "Dish", "note"],
    ["007", "1.000,50", "CRÈME ", 'said "no",\r\ntwice'],
    ["008", "2.000", "none", "01/02/2024"],
    ["009", "3e3", "crème", ""],
]
P_BAD = [1 / (1 + math.exp(-score)) for score in (1.5, -1, -0.5)]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(predict)

    def run(*options, rows=ROWS, rules=RULES, columns=COLUMNS, classes=("bad", "good"), data=None):
        statements = RuleSet.parse(rules).statements
        RuleSet(statements, Header("y", classes, columns)).save("model.rules")
        with (tmp_path / "new.csv").open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)
        arguments = ["model.rules", data or "new.csv", *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return parse(result.stdout_bytes)

    return run


def parse(data, separator=","):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator))


def check(scored):
    assert [row[:4] for row in scored] == ROWS
    assert [row[4] for row in scored] == ["prediction", "bad", "good", "good"]
    assert scored[0][5:] == ["p_bad", "p_good"]
    assert [float(row[5]) for row in scored[1:]] == pytest.approx(P_BAD)
    assert [1 - float(row[6]) for row in scored[1:]] == pytest.approx(P_BAD)


@pytest.mark.parametrize("columns", [COLUMNS, ()], ids=["learned", "written by hand"])
def test_cells_pass_through_unchanged(run, columns):
    check(run(columns=columns))


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.tsv.gz"])
def test_output_as_text(run, tmp_path, name):
    assert run("-o", name) == []
    data = (tmp_path / name).read_bytes()
    data = gzip.decompress(data) if name.endswith(".gz") else data
    check(parse(data, "\t" if "tsv" in name.lower() else ","))


def test_parquet_keeps_its_types(run):
    given = pd.DataFrame({"income": [1000.5, 2000, 3000], "dish": ["Crème", "None", "Crème"]})
    given = given.astype({"dish": "category"}).assign(tags=[[1], [], [2, 3]])
    given.to_parquet("new.parquet")
    run("-o", "out.parquet", data="new.parquet")
    scored = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(scored[list(given)], pd.read_parquet("new.parquet"))
    assert scored["p_bad"].tolist() == pytest.approx(P_BAD)
    with pytest.raises(SyllogError, match=r"write a \.parquet file"):
        run(data="new.parquet")


def test_a_clash_of_names_loses_nothing(run):
    rows = [["income", "dish", "Prediction", "p_bad_2"], ["5", "None", "mine", "too"]]
    with pytest.warns(SyllogWarning, match="end in _3"):
        header, row = run(rows=rows)
    assert header == [*rows[0], "prediction_3", "p_bad_3", "p_good_3"]
    assert row[:5] == [*rows[1], "bad"]


def test_regression_and_reading_options(run):
    job = {"rules": "+1.5 to y\n+2 to y if income > 5", "classes": None}
    rows = [["income", "a", "a"], ["1.234", "x", "y"]]
    with pytest.raises(SyllogError, match="--decimal"):
        run(rows=rows, **job)
    assert run("--decimal", ",", rows=rows, **job) == [[*rows[0], "prediction"], [*rows[1], "3.5"]]
    assert run("--decimal", ".", rows=rows, **job)[1][-1] == "1.5"


def test_no_rows(run):
    assert run(rows=ROWS[:1]) == [[*ROWS[0], "prediction", "p_bad", "p_good"]]


def test_an_empty_row_is_scored_if_training_had_such_gaps(run):
    job = {"rules": "+1 to y if income is missing", "classes": None}
    rows = [["income", "note"], ["", ""], ["5", ""]]
    gaps = (Column("income", "number", has_missing=True),)
    assert [row[-1] for row in run(rows=rows, columns=gaps, **job)] == ["prediction", "1", "0"]


@pytest.mark.parametrize(
    ("classes", "rule", "expected"),
    [
        (("=SUM(A1)", "b"), '+1 to "=SUM(A1)"', ["'=SUM(A1)", "p_=SUM(A1)"]),
        (("-A1", "b"), '+1 to "-A1"', ["'-A1", "p_-A1"]),
        (("\t@x", "b"), '+1 to "\\t@x"', ["'\t@x", "p_\t@x"]),
        (("-1", "b"), '+1 to "-1"', ["-1", "p_-1"]),
        (("-", "+"), '+1 to "-"', ["-", "p_-"]),
        ((False, True), "+1 to false", ["false", "p_false"]),
        ((1, "b"), "+1 to 1", ["1", "p_1"]),
    ],
)
def test_labels(run, classes, rule, expected):
    header, row, *_ = run(rules=rule, classes=classes)
    assert [row[4], header[5]] == expected


@pytest.mark.parametrize(
    ("rows", "output", "message"),
    [
        ([["incme", "dish"], ["1", "None"]], "out.csv", "no column 'income'.*did you mean 'incme'"),
        ([["income", "dish"], ["lots", "None"]], "out.csv", "'income'.*'lots'"),
        (ROWS, "out.xlsx", r"end its name in \.csv"),
    ],
)
def test_a_mistake_leaves_the_old_output(run, tmp_path, rows, output, message):
    (tmp_path / output).write_text("old")
    with pytest.raises(SyllogError, match=message):
        run("-o", output, rows=rows)
    assert (tmp_path / output).read_text() == "old"


def test_the_input_is_not_written_over(run, tmp_path):
    with pytest.raises(SyllogError, match="is an input"):
        run("-o", "new.csv")
    assert (tmp_path / "new.csv").read_bytes().startswith(b"id; INCOME;")


def test_composed_text_is_no_formula_but_cells_stay(run, tmp_path):
    job = {"rules": "+1 to y if -9 < x <= -3", "classes": None, "columns": ()}
    rows = [["x", "=note"], ["-5", "=A1"], ["0", "-A1"]]
    scored = run("--reasons", "1", "--reference", "new.csv", rows=rows, **job)
    assert [row[:2] for row in scored] == rows
    assert scored[1][-1] == "R1: -9 < x <= -3"
    write_batches([(pa.table({"a": ["=1"]}), {"=b": pa.array(["+c"])})], "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,'=b\n=1,'+c\n"


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_stop_in_mid_write_leaves_the_old_output(tmp_path, name, stop):
    def batches():
        yield pa.table({"a": ["1"]}), {"prediction": pa.array([2.0])}
        raise stop

    (tmp_path / name).write_text("old")
    with pytest.raises((KeyboardInterrupt, SyllogError)):
        write_batches(batches(), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}
