"""The exported SQL on a PostgreSQL server that this test starts, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from syllog.export import to_sql
from tests.export.cases import CASES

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
    case.check_query([column.name for column in result.description], result.fetchall())
