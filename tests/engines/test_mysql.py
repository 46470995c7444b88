"""The exported SQL on a MySQL server that this test starts, on a socket in its own folder."""

import math
import os
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pymysql
import pytest

from syllog import RuleSet, SyllogError
from syllog.export import to_sql
from tests.export.cases import CASES, Case

TYPES = {"double": "DOUBLE", "int64": "BIGINT", "bool": "BOOLEAN", "string": "TEXT"}
TYPES |= {"date32[day]": "DATE"}

pytestmark = pytest.mark.skipif(not shutil.which("mysqld"), reason="needs MySQL 8's mysqld")


@pytest.fixture(scope="module")
def database():
    with TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        command = ["mysqld", "--no-defaults", f"--datadir={folder}/data"]
        command += ["--user=root"] * (os.geteuid() == 0)
        subprocess.run([*command, "--initialize-insecure"], check=True, timeout=120)
        command += [f"--socket={socket}", "--skip-networking", "--mysqlx=OFF", "--skip-log-bin"]
        with subprocess.Popen([*command, "--innodb-flush-log-at-trx-commit=0"]) as server:
            try:
                deadline = time.monotonic() + 60
                while not socket.exists() and time.monotonic() < deadline:
                    time.sleep(0.1)
                with pymysql.connect(unix_socket=str(socket), user="root") as connection:
                    cursor = connection.cursor()
                    cursor.execute("CREATE DATABASE test")
                    cursor.execute("USE test")
                    yield cursor
            finally:
                server.kill()


def storable(value):
    """MySQL has no NaN, infinity or time zone."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def load(database, definitions, rows):
    database.execute("DROP TEMPORARY TABLE IF EXISTS data")
    database.execute(f"CREATE TEMPORARY TABLE data ({', '.join(definitions)})")
    database.executemany(f"INSERT INTO data VALUES ({', '.join(['%s'] * len(definitions))})", rows)


@pytest.mark.parametrize("case", CASES)
def test_the_query_agrees(database, case):
    columns, definitions = {}, []
    for name, column in zip(case.table.column_names, case.table.columns, strict=True):
        column = column.cast(pa.float64()) if column.type == pa.float32() else column
        columns[name] = [*map(storable, column.to_pylist())]
        kind = TYPES.get(str(column.type), "DATETIME(6)")
        definitions.append(f"`{name.replace('`', '``')}` {kind}")
    # It allows no name that ends in a space or has a character such as an emoji.
    if unfit := [x for x in columns if x.endswith((" ", "\n")) or max(x) > "\uffff"]:
        if set(unfit) & set(case.rules.columns_used):
            with pytest.raises(SyllogError, match="rename it"):
                to_sql(case.rules, dialect="mysql")
            return
        definitions = [x for x, name in zip(definitions, columns, strict=True) if name not in unfit]
        columns = {name: own for name, own in columns.items() if name not in unfit}
    try:
        query = to_sql(case.rules, dialect="mysql")
    except SyllogError as error:
        assert "name 'p_" in str(error)  # noqa: PT017
        return
    load(database, definitions, [*zip(*columns.values(), strict=True)])
    database.execute(f"{query} ORDER BY `row number`")
    names = [each[0] for each in database.description]
    Case(case.rules, pa.table(columns)).check_query(names, database.fetchall())


@pytest.mark.parametrize(
    ("condition", "kind", "holds", "fails"),
    [
        ('x == "low"', "VARCHAR(9)", "low", "LOW"),
        ('x == "Yes"', "BOOLEAN", 1, 0),
        ('x == "00501"', "INTEGER", 501, 10001),
        ("x <= 4.8", "FLOAT", 4.8, 4.81),
    ],
)
def test_each_type_of_a_column_agrees(database, condition, kind, holds, fails):
    load(database, [f"x {kind}"], [(holds,), (fails,), (None,)])
    database.execute(to_sql(RuleSet.parse(f"+1 to y if {condition}"), dialect="mysql"))
    assert [row[-1] for row in database.fetchall()] == [1, 0, 0]


def test_text_among_numbers_stops_the_query(database):
    load(database, ["x TEXT"], [("35%",)])
    with pytest.raises(pymysql.Error, match="column x must hold plain numbers"):
        database.execute(to_sql(RuleSet.parse("+1 to y if x > 1"), dialect="mysql"))
