"""Running an export on a table, and comparing it with its rule set."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from syllog.errors import SyllogError
from syllog.rules import RuleSet
from syllog.rules.lowering import lower
from syllog.rules.sql import Sql

# From a data frame to the prediction and the probabilities, one column each.
Run = Callable[[Any], Sequence[Any]]

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Agreement:
    """`gap` is the largest difference in a probability, or relative difference in a number."""

    rows: int
    differing: int
    gap: float
    classifies: bool

    @property
    def holds(self) -> bool:
        return not self.differing and self.gap <= TOLERANCE

    def __str__(self) -> str:
        what, unit = ("decision", "probabilities") if self.classifies else ("number", "numbers")
        return (
            f"the export {'agrees' if self.holds else 'DISAGREES'} with the model: the same {what} "
            f"in {self.rows - self.differing:,} of {self.rows:,} rows, "
            f"and {unit} within {self.gap:.2g}"
        )


def compare(rules: RuleSet, run: Run, frames: Iterable[Any]) -> Agreement:
    rows, differing, gap = 0, 0, 0.0
    inputs = lower(rules).inputs
    for frame in filter(len, frames):
        for name in inputs.keys() - set(frame):
            raise SyllogError(f"the file has no column {name!r}, which the export reads; add it")
        expected, probabilities = rules.predict_with_proba(frame)
        found, *shares = (np.broadcast_to(column, len(frame)) for column in run(frame))
        if probabilities is None:
            gaps = np.abs(found.astype(float) - expected) / np.maximum(np.abs(expected), 1)
            same = gaps <= TOLERANCE
        else:
            gaps = np.abs(np.column_stack(shares).astype(float) - probabilities)
            same = np.fromiter(map(_same_label, found.tolist(), expected.tolist()), dtype=bool)
        rows, differing = rows + len(frame), differing + int((~same).sum())
        gap = float(np.maximum(gap, gaps.max()))
    if not rows:
        raise SyllogError("there are no rows to check the export on; give a file that has some")
    return Agreement(rows, differing, gap, rules.classes is not None)


def python_runner(source: str) -> Run:
    module: dict[str, Any] = {}
    exec(source, module)

    def run(frame: Any) -> Sequence[Any]:
        try:
            return list(module["outputs"](frame).values())
        except ValueError as error:
            raise SyllogError(f"the Python export refuses these rows: {error}") from error

    return run


def onnx_session(model: bytes) -> Any:
    """Unless told otherwise before its import, onnxruntime reports its use over the network."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def onnx_runner(rules: RuleSet, model: bytes, missing_text: str = "") -> Run:
    from syllog.export.onnx import onnx_inputs

    session = onnx_session(model)
    return lambda frame: session.run(None, onnx_inputs(rules, frame, missing_text))


def sql_runner(rules: RuleSet, query: str, table: str, dialect: str) -> Run:
    """Runs the query in a database of its own, in memory, where the frame is `table`."""
    if dialect not in ("duckdb", "sqlite"):
        raise SyllogError(f"--check runs duckdb and sqlite, not {dialect}; check one of those")
    sql, model = Sql(dialect), lower(rules)
    *outer, name = map(sql.name, table.split("."))
    setup = [f"ATTACH ':memory:' AS {x}" for x in outer[:1] if x not in ('"main"', '"memory"')]
    setup += [f"CREATE SCHEMA IF NOT EXISTS {'.'.join(outer)}"] * (len(outer) > 1)
    path = ".".join([*outer, name])
    execute = _on_duckdb if dialect == "duckdb" else _on_sqlite

    def run(frame: Any) -> Sequence[Any]:
        columns = {x: _to_arrow(frame, x) for x in model.inputs} or {"row": np.arange(len(frame))}
        try:
            return execute(pa.table(columns), setup, path, query)[-len(model.outputs) :]
        except (duckdb.Error, sqlite3.Error) as error:
            reason = str(error).splitlines()[0]
            raise SyllogError(f"the query fails on {dialect}: {reason}") from error

    return run


def _to_arrow(frame: Any, name: str) -> pa.Array:
    try:
        return pa.array(frame[name])
    except (pa.ArrowException, OverflowError) as error:
        raise SyllogError(
            f"no SQL type holds all the values of column {name!r}; check on rows of one type"
        ) from error


def _on_duckdb(rows: pa.Table, setup: list[str], table: str, query: str) -> list[Any]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register("syllog_rows", rows)
        for statement in [*setup, f"CREATE TABLE {table} AS SELECT * FROM syllog_rows"]:
            database.execute(statement)
        result = pa.table(database.sql(query))
    return [column.to_numpy() for column in result.columns]


def _on_sqlite(rows: pa.Table, setup: list[str], table: str, query: str) -> list[Any]:
    names, marks = map(Sql("sqlite").name, rows.column_names), "?" * rows.num_columns
    columns = [[str(x) if isinstance(x, date) else x for x in c.to_pylist()] for c in rows.columns]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        for statement in [*setup, f"CREATE TABLE {table} ({', '.join(names)})"]:
            database.execute(statement)
        insert = f"INSERT INTO {table} VALUES ({', '.join(marks)})"
        database.executemany(insert, zip(*columns, strict=True))
        return list(np.array(database.execute(query).fetchall(), dtype=object).T)


def _same_label(found: Any, expected: Any) -> bool:
    """A target that lacks the label's type gives it as text."""
    return bool(found == expected or (isinstance(found, str) and found == str(expected)))
