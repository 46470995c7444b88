"""The exported SQL on a PostgreSQL server that this test starts, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pyarrow as pa
import pytest
from psycopg.sql import SQL, Identifier

from syllog import RuleSet
from syllog.export import to_sql
from tests.export.cases import CASES, Case, with_missing

TYPES = {
    "double": "float8",
    "float": "real",
    "int64": "bigint",
    "bool": "boolean",
    "string": "text",
    "date32[day]": "date",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
}


@pytest.fixture(scope="module")
def database():
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian[::-1], os.environ["PATH"]]))
    assert initdb, "install PostgreSQL's server programs: apt-get install postgresql"
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, timeout=60)

        Path(folder, "password").write_text(password := secrets.token_hex())
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run(
            "initdb",
            "-Utest",
            "-Ascram-sha-256",
            "--pwfile=password",
            "-EUTF8",
            "--no-locale",
            "-N",
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Europe/Berlin"
        run("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            login = {"user": "test", "password": password, "dbname": "postgres"}
            with psycopg.connect(host="127.0.0.1", port=port, autocommit=True, **login) as opened:
                yield opened
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.parametrize("case", CASES)
def test_the_query_agrees(database, case):
    columns = [
        SQL("{} " + TYPES[str(x.type)]).format(Identifier(x.name)) for x in case.table.schema
    ]
    database.execute('DROP TABLE IF EXISTS "order"')
    database.execute(SQL('CREATE TABLE "order" ({})').format(SQL(", ").join(columns)))
    with database.cursor().copy('COPY "order" FROM STDIN') as copy:
        for row in case.table.to_pylist():
            copy.write_row(list(row.values()))
    result = database.execute(to_sql(case.rules, "public.order", "postgres"))
    names, rows = [column.name for column in result.description], result.fetchall()
    # The model gets each REAL as PostgreSQL's clients do: 0.1, and not 0.10000000149.
    reals = [x.cast("string").cast("float64") if x.type == "float" else x for x in case.table]
    Case(case.rules, pa.table(reals, names=case.table.column_names)).check_query(names, rows)


def scores(database, rules, kind, cells):
    database.execute("DROP TABLE IF EXISTS data")
    database.execute(f"CREATE TABLE data (x {kind})")
    with database.cursor().copy("COPY data FROM STDIN") as copy:
        for cell in cells:
            copy.write_row([cell])
    return [row[-1] for row in database.execute(to_sql(rules, dialect="postgres"))]


@pytest.fixture(scope="module")
def own_types(database):
    database.execute("CREATE TYPE answer AS ENUM ('Yes', 'No')")
    database.execute("CREATE DOMAIN zip AS INTEGER")
    database.execute(
        "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', "
        "deterministic = false)"
    )


@pytest.mark.usefixtures("own_types")
@pytest.mark.parametrize(
    ("condition", "kinds", "holds", "fails"),
    [
        ('x == "Yes"', ["BOOLEAN", "answer", "CHAR(6)", "VARCHAR(6)"], "Yes", "No"),
        ('x != "No"', ["BOOLEAN", "answer"], "Yes", "No"),
        ('x == "00501"', ["INTEGER", "BIGINT", "zip", "CHAR(6)", "TEXT"], "00501", "10001"),
        ('x == "low   "', ["CHAR(6)", "TEXT"], "low   ", "high  "),
        ('x == "low"', ["CHAR(6)", "TEXT COLLATE nocase"], "low", "LOW"),
        ("x <= 4.8", ["REAL", "NUMERIC(30, 20)", "FLOAT8", "TEXT"], "4.8", "4.81"),
        ("x in {4.8, 5.1}", ["REAL", "NUMERIC"], "5.1", "4.9"),
        ("x", ["BOOLEAN", "TEXT"], "yes", "false"),
    ],
)
def test_each_type_of_a_column_agrees(database, condition, kinds, holds, fails):
    rules = RuleSet.parse(f"+1 to y if {condition}")
    for kind in kinds:
        assert scores(database, rules, kind, [holds, fails, None]) == [1, 0, 0], kind


@pytest.mark.parametrize(
    ("category", "kind"), [("1.50", "REAL"), ("007", "NUMERIC(5, 1)"), ("9:30", "TIME")]
)
def test_a_type_that_loses_the_spelling_stops_the_query(database, category, kind):
    with pytest.raises(psycopg.DataError, match="column x must be text"):
        scores(database, RuleSet.parse(f'+1 to y if x == "{category}"'), kind, [category])


def test_a_missing_code_is_missing(database):
    rules = with_missing("+1 to y if x < 5\n+2 to y if x is missing", "-999", "?")
    assert scores(database, rules, "REAL", [-999, 1, 9]) == [2, 1, 0]
    assert scores(database, rules, "TEXT", ["?", "-999.0", "1"]) == [2, 2, 1]


def test_a_duration_counts_in_seconds(database):
    rules = RuleSet.parse("+1 to y if x > 86400.25")
    assert scores(database, rules, "INTERVAL", ["1 day 0.5 seconds", "24:00", None]) == [1, 0, 0]
