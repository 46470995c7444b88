import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlglot

from syllog import RuleSet, SyllogError
from syllog.cli import main
from syllog.export import onnx_inputs, to_onnx, to_python, to_sql
from syllog.export.check import compare, onnx_runner, onnx_session, python_runner
from syllog.files import output_names
from syllog.rules.lower.sql import Sql
from tests.export.cases import CASES, tied_case
from tests.export.in_memory import sql_runner

LOANS = RuleSet.parse("""
    @target risk: classes {"good", "bad"}, threshold 0.3
    -1.2 to "bad"
    +0.85 to "bad" if duration > 24 & checking in {"low", "none"}
    +0.4 to "bad" if ~(opened <= 2024-01-31)
""")


def test_duckdb():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'America/New_York'")
        for case in CASES:
            database.register('my "table"', case.table)
            result = pa.table(database.sql(to_sql(case.rules, 'my "table"')))
            columns = [column.to_pylist() for column in result.columns]
            case.check_query(result.column_names, zip(*columns, strict=True))


def test_sqlite():
    for case in CASES:
        quoted = ['"' + name.replace('"', '""') + '"' for name in case.table.column_names]
        rows = [
            [x.isoformat() if isinstance(x, date) else x for x in row.values()]
            for row in case.table.to_pylist()
        ]
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f'CREATE TABLE "order" ({", ".join(quoted)})')
            database.executemany(
                f'INSERT INTO "order" VALUES ({",".join("?" * len(quoted))})', rows
            )
            result = database.execute(to_sql(case.rules, "main.order", "sqlite"))
            case.check_query([column[0] for column in result.description], result.fetchall())


def test_sqlite_reads_every_number_exactly():
    rng = np.random.default_rng(0)
    numbers = [
        *rng.random(6000).round(6),
        *(rng.normal(size=300) * 10.0 ** np.arange(-300, 300, 2)),
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        for number in [*map(float, numbers), 5e-324, -np.inf]:
            assert database.execute(f"SELECT {Sql('sqlite').number(number)}").fetchone() == (
                number,
            )


def test_sqlite_reports_an_absent_column():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (duration, opened)")
        with pytest.raises(sqlite3.OperationalError, match="checking"):
            database.execute(to_sql(LOANS, dialect="sqlite"))


@pytest.mark.parametrize("kind", ["", "TEXT", "REAL", "INTEGER"])
def test_sqlite_never_takes_text_for_zero(kind):
    rules = RuleSet.parse("+1 to y if x < 1\n+2 to y if x is missing")
    cells = [0, "0.5", "-1e3", 2**60 + 1, "n/a", "", None, "NA"]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data (x {kind})")
        database.executemany("INSERT INTO data VALUES (?)", zip(cells))
        rows = database.execute(to_sql(rules, dialect="sqlite")).fetchall()
        for text in ("0 kg", "1,234.5", "35%"):
            database.execute("UPDATE data SET x = ?", [text])
            with pytest.raises(sqlite3.OperationalError, match=f"plain numbers, not {text}"):
                database.execute(to_sql(rules, dialect="sqlite")).fetchall()
    assert [row[1] for row in rows] == [1, 1, 1, 0, 2, 2, 2, 2]


RUNNERS = {
    "duckdb": lambda rules: sql_runner(rules, to_sql(rules), "data", "duckdb"),
    "sqlite": lambda rules: sql_runner(rules, to_sql(rules, dialect="sqlite"), "data", "sqlite"),
    "python": lambda rules: python_runner(to_python(rules)),
    "onnx": lambda rules: onnx_runner(rules, to_onnx(rules).SerializeToString()),
}


@pytest.mark.parametrize("target", RUNNERS)
@pytest.mark.parametrize(
    "text",
    [
        f"+1 to y if x in {{{', '.join(map(str, range(-5, 40)))}}}",
        f"+1 to y if x not in {{{', '.join(map(str, range(40)))}}}",
        f"+1 to {2**70} if x > 1\n+0.5 to 3",
        '+1 to "a" if x > 1\n+0.5 to "A"',
        "+1 to y if day > 0001-01-01T00:00:00+01:00",
        "+1 to y if `true` > 1 & syllog_x < 2 & x > 0",
    ],
    ids=range(6),
)
def test_large_sets_and_rare_names_and_labels(text, target):
    rules = RuleSet.parse(text)
    frame = pd.DataFrame({"x": [0, 2, 2.5, 40, np.inf, None], "true": 2, "syllog_x": 1})
    frame["day"] = pd.to_datetime(["2024-01-31", None] * 3)
    assert compare(rules, RUNNERS[target](rules), [frame]).holds


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@pytest.mark.parametrize("target", ["python", "onnx"])
def test_a_check_names_a_column_that_the_export_cannot_take(target):
    rules = RuleSet.parse("@column code: category {1, 2}\n+1 to y if code == 1")
    with pytest.raises(SyllogError, match="'code'"):
        compare(rules, RUNNERS[target](rules), [pd.DataFrame({"code": [1, "X"]})])


def test_a_query_that_no_engine_would_run_is_refused():
    chain = "".join(f"0.9 :: h{at} & p -> h{at + 1}\n" for at in range(500))
    with pytest.raises(SyllogError, match="at most 300; export to Python"):
        to_sql(RuleSet.parse(f"{chain}+1 to y if h500"))
    wide = RuleSet.parse("".join(f"+1 to {at} if x > {at}\n" for at in range(500)))
    with pytest.raises(SyllogError, match="at most 1,600 columns"):
        to_sql(wide, dialect="postgres")


def test_onnxruntime():
    for case in CASES:
        model = to_onnx(case.rules)
        onnx.checker.check_model(model, full_check=True)
        session = onnx_session(model.SerializeToString())
        assert [x.name for x in session.get_outputs()] == output_names(case.rules.classes)
        case.check(session.run(None, onnx_inputs(case.rules, case.table)))


def test_python_in_a_process_with_only_numpy(tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (libraries / folder.name).symlink_to(folder)
    for at, case in enumerate(CASES):
        (tmp_path / f"model{at}.py").write_text(to_python(case.rules), "utf-8")
    tables = repr([case.table.to_pydict() for case in CASES])
    script = f"""
import datetime, importlib, importlib.util, json, sys, zoneinfo
from math import inf, nan
sys.path[:0] = [".", "libraries"]
assert not importlib.util.find_spec("syllog")
outputs = [importlib.import_module(f"model{{at}}").outputs(X) for at, X in enumerate({tables})]
print(json.dumps([{{k: v.tolist() for k, v in x.items()}} for x in outputs], default=str))
"""
    (tmp_path / "run.py").write_text(script, "utf-8")
    command = [sys.executable, "-I", "-S", "-B", "-W", "error", "run.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert not done.stderr
    for case, outputs in zip(CASES, json.loads(done.stdout), strict=True):
        assert list(outputs) == output_names(case.rules.classes)
        case.check(outputs.values())


def load(rules):
    exec(to_python(rules), module := {})
    return module


def test_python_takes_the_usual_tables():
    frame = pd.DataFrame({"duration": [36, None, 25], "checking": ["low", "none", None]})
    frame["opened"] = pd.to_datetime(["2024-01-31", None, "2024-02-01"])
    expected, module = LOANS.predict_proba(frame), load(LOANS)
    zoned = frame.assign(opened=frame["opened"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for X in (frame, frame.convert_dtypes(), zoned, frame.to_dict("records"), pa.table(frame)):
        np.testing.assert_array_equal(module["predict_proba"](X), expected)
    assert module["predict"](frame.to_dict("records")[0]).tolist() == ["bad"]
    with pytest.raises(ValueError, match="'duration' holds 'long'"):
        module["predict"](frame.assign(duration="long"))
    by_place = RuleSet.parse("+2 to y if x1 > 0.1")
    assert load(by_place)["predict"](np.float32([[0, 0.1], [1, 0]])).tolist() == [2, 0]


def test_python_keeps_true_and_one_apart():
    rules = RuleSet.parse('+1 to y if c == true\n+2 to y if c == 1\n+4 to y if c == "1"')
    X = {"c": [True, 1, 1.0, "1", None, np.True_]}
    assert load(rules)["predict"](X).tolist() == rules.predict(X).tolist() == [1, 2, 2, 4, 0, 1]


@pytest.mark.parametrize(
    "dialect", ["snowflake", "bigquery", "tsql", "oracle", "redshift", "databricks"]
)
def test_other_dialects_are_marked(dialect):
    query = to_sql(LOANS, "loans", dialect)
    assert query.startswith(f"-- Not executed on {dialect}")
    assert sqlglot.parse_one(query, dialect).named_selects[-3:] == output_names(LOANS.classes)


@pytest.mark.parametrize(
    ("text", "export", "message"),
    [
        ("a -> b\nb | x > 1 -> a\n+1 to y if a", to_python, "cycle .* 'a'"),
        ("a -> b", to_python, "no score rule"),
        ('+1 to y if c in {1, "a"}', to_sql, "'c' has categories of several types"),
        ('+1 to y if c in {1, "a"}', to_onnx, "'c' has categories of several types"),
        ('+1 to y if c == "a\\u0000"', to_sql, "cannot hold"),
        ('+1 to y if c == "\\udc80"', to_onnx, "cannot hold"),
        ('+1 to y if c == ""', to_onnx, "missing_text"),
        ("+1 to y if prediction > 1", to_onnx, "name 'prediction'"),
        ("+1 to y if a > 1 & A > 1", to_sql, "for one"),
        ("+1 to y if `${a}` > 1", lambda rules: to_sql(rules, dialect="spark"), "rename"),
        ("+1 to y", lambda rules: to_sql(rules, dialect="trino"), "no SQL of the dialect 'trino'"),
        ("+1 to y", lambda rules: to_sql(rules, dialect="sqlit"), "did you mean 'sqlite'"),
    ],
)
def test_refusals_name_the_cause(text, export, message):
    with pytest.raises(SyllogError, match=message):
        export(RuleSet.parse(text))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOANS.save("model.rules")
    rows = "Duration;checking;opened\n24;low;2024-01-31\n24.5;low;\n;;2024-02-01\n"
    Path("data.csv").write_text(rows)
    return tmp_path


@pytest.mark.parametrize(
    "target",
    ["sql", "sql --table a.b", "sql --table a.b.c", "sql --dialect sqlite", "python", "onnx"],
)
def test_the_command_checks_and_writes(folder, capsys, target):
    assert main(f"export model.rules --to {target} --check data.csv -o out".split()) == 0
    assert "agrees with the model: the same decision in 3 of 3 rows" in capsys.readouterr().err
    assert b"duration" in (folder / "out").read_bytes()


def test_the_command_prints_text_and_refuses_in_one_line(folder, capsys):
    assert main(["export", "model.rules", "--to", "sql", "--dialect", "postgres"]) == 0
    assert capsys.readouterr().out == to_sql(LOANS, dialect="postgres") + "\n"
    for options in ("onnx", "sql --dialect spark --check data.csv", "python -o model.rules"):
        assert main(f"export model.rules --to {options}".split()) == 2
        assert capsys.readouterr().err.count("\n") == 1


def test_a_check_notices_a_wrong_export():
    frame = pd.DataFrame({"duration": [24, 25], "checking": "low", "opened": date(2020, 1, 1)})
    wrong = python_runner(to_python(LOANS).replace("> 24.0", ">= 24.0"))
    agreement = compare(LOANS, wrong, [frame])
    assert (agreement.holds, agreement.differing) == (False, 1)
    assert agreement.gap == pytest.approx(np.ptp(LOANS.predict_proba(frame)[:, 1]))
    assert str(agreement).endswith(f"probabilities that differ by at most {agreement.gap:.2g}")
    assert str(type(agreement)(3, 0, 0.0, True)).endswith("rows, and identical probabilities")


def test_weights_that_cancel_as_decimals_are_a_tie():
    case = tied_case()
    assert case.rules.scores(case.table).any()
    assert (case.rules.predict_proba(case.table) == 0.5).all()
    assert set(case.rules.predict(case.table)) == {"a"}


@pytest.mark.parametrize("form", ["pandas", "categorical", "objects", "arrow", "polars", "lists"])
def test_python_agrees_on_more_rows_than_one_block(form):
    rules = RuleSet.parse("""
        *1.5 to claims
        *2 to claims as age goes from 20 to 60 if insured == true
        *0.7 to claims if at_least(2, age > 30, job in {"a", "b"}, job is missing)
        *1.1 to claims if job not in {"a", "c"}
    """)
    rng, count = np.random.default_rng(0), 17_000
    X = pd.DataFrame({"age": rng.uniform(0, 90, count), "job": rng.choice([*"abcd"], count)})
    X = X.mask(rng.random(X.shape) < 0.1).assign(insured=rng.random(count) < 0.5)
    given = {
        "pandas": lambda: X,
        "categorical": lambda: X.astype(
            {"job": "category", "insured": "boolean", "age": "Float64"}
        ),
        "objects": lambda: X.astype(object),
        "arrow": lambda: pa.table(X),
        "polars": lambda: pl.from_pandas(X),
        "lists": lambda: X.to_dict("list"),
    }[form]()
    exec(to_python(rules), module := {})
    assert module["predict"](given).tolist() == rules.predict(X).tolist()
    assert module["predict"](given[:0] if form in ("arrow", "polars") else X[:0]).shape == (0,)
    with pytest.raises(ValueError, match="'job' has 2 values for 3 rows"):
        module["predict"]({"age": [1, 2, 3], "job": ["a", "b"], "insured": True})
