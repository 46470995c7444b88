"""Running an exported query on a file that the engine has loaded in its own way.

syllog's reader tidies a file and gives each column the model's type. An engine does neither, so a
check on syllog's reading of the file would miss the very disagreements that a user will meet.
"""

import csv
import glob
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from syllog.errors import SyllogError
from syllog.files import find_parts, format_of, is_gzip, partition_of, read_cells
from syllog.rules import Sql

# The reading options that say how a file is laid out, under the names of DuckDB's `read_csv`.
_LAYOUT = {"separator": "sep", "encoding": "encoding", "decimal": "decimal"}


def run_on_file(
    query: str, table: str, dialect: str, path: Path, options: Mapping[str, Any], n_outputs: int
) -> list[Any]:
    """The last `n_outputs` columns that the query gives, where `table` holds the file's rows."""
    with _connect(dialect) as database, TemporaryDirectory() as folder:
        rows = _load(database, path, options, Path(folder), as_text=dialect == "sqlite")
        return _run(database, rows, query, table, dialect, n_outputs)


@contextmanager
def _connect(dialect: str) -> Iterator[Any]:
    if dialect not in ("duckdb", "sqlite"):
        raise SyllogError(f"--check runs duckdb and sqlite, not {dialect}; check one of those")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            yield database
    except (duckdb.Error, sqlite3.Error) as error:
        reason = str(error).splitlines()[0]
        raise SyllogError(
            f"the query fails on the rows as {dialect} loads them: {reason}"
        ) from error


def _load(
    database: Any, path: Path, options: Mapping[str, Any], scratch: Path, as_text: bool
) -> Any:
    """The file as DuckDB reads it or, with `as_text`, as SQLite's `.import` does."""
    parts = find_parts(path)
    has_keys = path.is_dir() and bool(partition_of(parts[0], path))
    files = [glob.escape(str(part.resolve())) for part in parts]  # A path is not a pattern.
    kind = format_of(parts[0])
    if kind == "parquet":
        return database.read_parquet(files, hive_partitioning=has_keys, union_by_name=True)
    layout = {theirs: options[ours] for ours, theirs in _LAYOUT.items() if options.get(ours)}
    layout |= {"skiprows": options["header_row"] - 1} if options.get("header_row") else {}
    layout |= {"compression": "gzip"} if is_gzip(parts[0]) else {}
    if kind == "workbook":  # Neither engine reads one, so it is first saved as CSV.
        files, layout, has_keys = [_saved_as_csv(path, options, scratch)], {}, False
    rows = database.read_csv(
        files, header=True, all_varchar=as_text, hive_partitioning=has_keys, **layout
    )
    return rows.select("COALESCE(CAST(COLUMNS(*) AS TEXT), '') AS \"\\0\"") if as_text else rows


def _saved_as_csv(path: Path, options: Mapping[str, Any], scratch: Path) -> str:
    cells = read_cells(path, **options).table
    with (scratch / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        rows = zip(*(column.to_pylist() for column in cells.columns), strict=True)
        csv.writer(file).writerows([cells.column_names, *rows])
    return glob.escape(file.name)


def _run(
    database: Any, rows: Any, query: str, table: str, dialect: str, n_outputs: int
) -> list[Any]:
    *outer, name = map(Sql(dialect).name, table.split("."))
    setup = [f"ATTACH ':memory:' AS {x}" for x in outer[:1] if x not in ('"main"', '"memory"')]
    if len(outer) > 1:
        setup.append(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(outer)}")
    table = ".".join([*outer, name])
    if dialect == "sqlite":
        return _on_sqlite(pa.table(rows), setup, table, query, n_outputs)
    rows.create_view("syllog_rows")
    for statement in [*setup, f"CREATE VIEW {table} AS SELECT * FROM memory.main.syllog_rows"]:
        database.execute(statement)
    result = database.sql(query)
    places = range(len(result.columns) - n_outputs, len(result.columns))
    outputs = pa.table(result.select(", ".join(f"#{at + 1}" for at in places)))
    return [column.to_numpy() for column in outputs.columns]


def _on_sqlite(
    rows: pa.Table, setup: Sequence[str], table: str, query: str, n_outputs: int
) -> list[Any]:
    names, marks = map(Sql("sqlite").name, rows.column_names), "?" * rows.num_columns
    columns = [list(map(_storable, column.to_pylist())) for column in rows.columns]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        for statement in [*setup, f"CREATE TABLE {table} ({', '.join(names)})"]:
            database.execute(statement)
        insert = f"INSERT INTO {table} VALUES ({', '.join(marks)})"
        database.executemany(insert, zip(*columns, strict=True))
        outputs = [row[-n_outputs:] for row in database.execute(query)]
    return list(np.array(outputs, dtype=object).reshape(-1, n_outputs).T)


def _storable(value: Any) -> Any:
    """SQLite has floats, integers of 64 bits and text. Dates and decimals go in as text."""
    is_integer = isinstance(value, int) and abs(value) < 2**63
    return value if value is None or is_integer or isinstance(value, float) else str(value)
