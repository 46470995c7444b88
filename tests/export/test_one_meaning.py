"""Exports read a value as the model does, whatever type it arrives in, or else they say so."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from syllog import RuleSet, SyllogError
from syllog.cli import main
from syllog.export import to_onnx, to_python, to_sql
from syllog.export.check import onnx_runner, python_runner
from tests.export.cases import with_missing
from tests.export.in_memory import sql_runner


def scores(rules, dialect, kind, cells):
    """The predictions for a column of this type that has been given these SQL literals."""
    connect = duckdb.connect if dialect == "duckdb" else sqlite3.connect
    with closing(connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data (x {kind})")
        database.execute(f"INSERT INTO data VALUES ({'), ('.join(cells)})")
        return [row[-1] for row in database.execute(to_sql(rules, dialect=dialect)).fetchall()]


@pytest.mark.parametrize(
    ("dialect", "condition", "kinds", "holds", "fails"),
    [
        ("duckdb", 'x == "Yes"', ["BOOLEAN", "TEXT", "ENUM('Yes', 'No')"], "'Yes'", "'No'"),
        ("duckdb", 'x != "F"', ["BOOLEAN", "TEXT"], "'T'", "'F'"),
        ("duckdb", 'x == "Yes"', ["TEXT"], "'Yes'", "'true'"),
        ("duckdb", 'x == "00501"', ["INTEGER", "UBIGINT", "TEXT"], "'00501'", "'10001'"),
        ("duckdb", 'x == "00501"', ["TEXT"], "'00501'", "'501'"),
        ("duckdb", 'x == "low"', ["TEXT COLLATE NOCASE"], "'low'", "'LOW'"),
        ("duckdb", 'x == "y"', ["TEXT COLLATE NOCASE"], "'y'", "'Y'"),
        ("duckdb", "x <= 1.14", ["DECIMAL(38, 18)", "TEXT"], "'1.14'", "'1.1400001'"),
        ("sqlite", 'x == "Yes"', ["BOOLEAN"], "TRUE", "FALSE"),
        ("sqlite", 'x == "00501"', ["INTEGER", "NUMERIC", "TEXT"], "'00501'", "'10001'"),
        ("sqlite", 'x == "low"', ["TEXT COLLATE NOCASE"], "'low'", "'LOW'"),
        ("sqlite", 'x != "low"', ["TEXT"], "'high'", "''"),
        ("sqlite", "x is not missing", ["TEXT"], "'high'", "''"),
        ("sqlite", "x == true", ["TEXT", "BOOLEAN"], "'True'", "'False'"),
        ("sqlite", "x > 2024-01-31", ["TEXT", "DATE"], "'2024-02-01'", "''"),
    ],
)
def test_each_type_of_a_column_agrees(dialect, condition, kinds, holds, fails):
    rules = RuleSet.parse(f"+1 to y if {condition}")
    for kind in kinds:
        assert scores(rules, dialect, kind, [holds, fails, "NULL"]) == [1, 0, 0], kind


@pytest.mark.parametrize(
    ("dialect", "condition", "kind", "cell"),
    [
        ("duckdb", 'x == "1.50"', "DOUBLE", "1.5"),
        ("duckdb", 'x == "501"', "DOUBLE", "501"),
        ("duckdb", 'x == "9:30"', "TIME", "'9:30'"),
        ("duckdb", 'x == "31 Jan 2024"', "DATE", "'2024-01-31'"),
        ("duckdb", 'x == "007"\n+2 to y if x == "7"', "INTEGER", "7"),
        ("duckdb", 'x == "Yes"\n+2 to y if x == "Y"', "BOOLEAN", "TRUE"),
        ("duckdb", "x", "INTEGER", "80"),
        ("sqlite", "x == true", "INTEGER", "-1"),
        ("sqlite", 'x == "1.50"', "REAL", "'1.50'"),
        ("sqlite", "x > 2024-01-31", "TEXT", "'31.01.2025'"),
        ("sqlite", "x > 2024-01-31", "INTEGER", "1800000000"),
    ],
)
def test_a_type_that_loses_the_value_stops_the_query(dialect, condition, kind, cell):
    with pytest.raises((duckdb.Error, sqlite3.Error), match="syllog: column x must"):
        scores(RuleSet.parse(f"+1 to y if {condition}"), dialect, kind, [cell])


def test_mysql_compares_text_exactly_and_dates_to_the_microsecond():
    query = to_sql(RuleSet.parse('+1 to y if x == "low" & day > 2024-01-31'), dialect="mysql")
    assert "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', data.`day`)" in query
    assert "COLLATE utf8mb4_0900_bin AS syllog_x" in query


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(rules, rows, options="--to sql"):
        (RuleSet.parse(rules) if isinstance(rules, str) else rules).save("model.rules")
        if isinstance(rows, str):
            Path("data").write_text(rows)
        else:
            pq.write_table(pa.table(rows), "data")
        status = main(f"export model.rules --check data -o out {options}".split())
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_a_check_loads_the_file_as_the_engine_does(check, dialect):
    options = f"--to sql --dialect {dialect}"
    assert check('+1 to y if x == "Yes"', "x,prediction\nYes,1\nNo,2\n,3\n", options)[0] == 0
    # Each of these is tidied by syllog's reader, and by no engine.
    status, message = check('+1 to y if x == "low"', "x,n\nlow,1\nLOW,2\n", options)
    assert (status, "the same number in 1 of 2 rows" in message) == (1, True)
    waits = {"x": pa.array([10**9, 10**12], pa.duration("ns"))}
    assert check("+1 to y if x > 60", waits, options)[0] == 1
    status, message = check("+1 to y if x > 0.5", "x,n\n35%,1\n60%,2\n", options)
    assert (status, "35%" in message) == (2, True)
    status, message = check("+1 to y if x > 1", "id,x\na,1\nb,2\nc,4\nTotal,7\n", options)
    assert (status, "loads 4 rows" in message) == (2, True)


def test_a_check_takes_a_workbook(check):
    RuleSet.parse("+1 to y if x > 1").save("model.rules")
    pd.DataFrame({"x": [1, 2.5], "shop": ["a", "b"]}).to_excel("data.xlsx", index=False)
    assert main(["export", "model.rules", "--to", "sql", "--check", "data.xlsx"]) == 0


CODED = """
    @column code: category {1, 2}, has missing
    @column shop: category {"a", "b"}, has missing
    +1 to y if x < 5
    +2 to y if x is missing
    +4 to y if shop != "a"
    +8 to y if code != 1
    +16 to y if day > 2024-01-31
"""
RUNNERS = {
    "model": lambda rules: lambda frame: [rules.predict(frame)],
    "duckdb": lambda rules: sql_runner(rules, to_sql(rules), "data", "duckdb"),
    "sqlite": lambda rules: sql_runner(rules, to_sql(rules, dialect="sqlite"), "data", "sqlite"),
    "python": lambda rules: python_runner(to_python(rules)),
    "onnx": lambda rules: onnx_runner(rules, to_onnx(rules).SerializeToString()),
}


@pytest.mark.parametrize("target", RUNNERS)
def test_stored_missing_codes_are_missing_in_every_export(target):
    rules = with_missing(CODED, "-999", "?", "9999-12-31")
    frame = pd.DataFrame({"x": [-999, 1, 9], "shop": ["-999", "b", "?"], "code": [-999, 2, 1]})
    frame["day"] = [date.max, date(2025, 1, 1), date(2020, 1, 1)]
    assert np.ravel(RUNNERS[target](rules)(frame)).tolist() == [2, 29, 0]


@pytest.mark.parametrize("target", RUNNERS)
def test_a_truth_value_outside_0_to_1_is_refused(target):
    with pytest.raises(SyllogError, match="truth value"):
        RUNNERS[target](RuleSet.parse("+1 to y if x"))(pd.DataFrame({"x": [0.5, 80]}))


@pytest.mark.parametrize("target", ["sql", "sql --dialect sqlite", "python", "onnx"])
def test_a_check_uses_the_stored_missing_codes(check, target):
    rules = with_missing("+1 to y if x < 5\n+2 to y if x is missing", "-999", "?")
    assert check(rules, "x,n\n-999,1\n?,1\n1,1\n-999.0,1\n", f"--to {target}")[0] == 0


def test_exports_hold_no_value_that_no_rule_needs():
    rules = RuleSet.parse("""
        @column email: category {"none", "ann@example.com", "00123"}
        @column salary: number, range 0 to 987654
        +1 to y if email == "none" & salary > 5
    """)
    onnx = to_onnx(rules).SerializeToString().decode("latin-1")
    for text in (to_python(rules), onnx, to_sql(rules)):
        assert "none" in text
        assert not any(value in text for value in ("ann@example.com", "00123", "987654"))
