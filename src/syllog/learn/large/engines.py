"""Where a large table lives, behind one method that runs SQL on it.

Queries see the columns as c0, c1, ..., so that no name of the user's reaches one.
"""

import os
import re
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from syllog.errors import SyllogError
from syllog.files import is_parquet
from syllog.learn.large.parquet import parquet_relation
from syllog.rules import Reading, Sql, Term, label_key
from syllog.tables import (
    Categories,
    Data,
    Numbers,
    Table,
    Value,
    as_column,
    is_instance,
    is_text_type,
    to_micros,
)

DATA = "syllog_data"
DUCKDB_MEMORY = "1GB"  # More spills to a temporary folder.

_BATCH_CELLS = 2**18  # Arrow reads many batches ahead, and holds them all.
_PRIME = 2**31 - 1
_HASH = {"duckdb": "HASH(HASH({})) % {}", "spark": "PMOD(XXHASH64({}), {})"}
_ROW = {"duckdb": "ROW_NUMBER() OVER () - 1", "spark": "MONOTONICALLY_INCREASING_ID()"}
# Spark's form has no WHERE. To plan one, Spark lists all that it knows about the columns beneath,
# and that list doubles with each threshold.
_EXPLODE = {
    "duckdb": "(SELECT * FROM (SELECT {kept}, UNNEST(RANGE({count})) AS {place}, "
    "UNNEST([{items}]) AS {item} FROM {source}) AS unnested WHERE {item} IS NOT NULL)",
    "spark": "(SELECT {kept}, INLINE(FILTER(TRANSFORM(ARRAY({items}), (held, at) -> "
    "STRUCT(at, held)), pair -> pair.held IS NOT NULL)) AS ({place}, {item}) FROM {source})",
}
_SECONDS = {
    "duckdb": "EPOCH_US({}) / 1e6",
    "spark": "CAST(CAST(CAST({} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6)) AS DOUBLE)",
}
_UNREAD = "NULL"
_PICK = {"duckdb": "[{items}][{place} + 1]", "spark": "ARRAY({items})[{place}]"}


class Engine(Sql):
    """`execute` gets a function from the table's name to a query, and returns the result.

    `conversions` has a template of SQL for each column that queries should not see as it is stored.
    """

    def __init__(
        self,
        dialect: str,
        names: Sequence[str],
        execute: Callable[[Callable[[str], str]], Any],
        conversions: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(dialect)
        self.names = tuple(names)
        self.named = True
        self._places = {name: at for at, name in enumerate(names)}
        self._execute, self._conversions = execute, conversions or {}

    def name(self, name: str) -> str:
        return f"c{self._places[name]}"

    def run(self, query: str) -> pa.Table:
        """The result of a query that reads from `DATA`."""
        stored = ", ".join(map(self.name, self._places))
        seen = ", ".join(
            f"{self._conversions.get(name, '{}').format(self.name(name))} AS {self.name(name)}"
            for name in self._places
        )
        rest = f", {query.removeprefix('WITH')}" if query.startswith("WITH") else f" {query}"
        return self._execute(
            lambda table: f"WITH {DATA} AS (SELECT {seen} FROM {table} t({stored})){rest}"
        )

    def example(self, name: str) -> Data:
        """One of the column's values, or none if all are missing. Of texts, it is one that does
        not spell a number, if there is such a text."""
        if self._conversions.get(name) == _UNREAD:
            raise SyllogError(
                f"{name!r} is not numbers, dates, booleans or text; cast it to one of these"
            )
        cell = self.name(name)
        present = f"SELECT {cell} FROM {DATA} WHERE {cell} IS NOT NULL"
        found = self.run(f"{present} LIMIT 1").column(0)
        if is_text_type(found.type):
            words = self.run(f"{present} AND TRY_CAST({cell} AS DOUBLE) IS NULL LIMIT 1").column(0)
            found = words if len(words) else found
        return self.read(name, found)

    def numbered(self) -> str:
        """For a FROM: the rows of `DATA`, each with a number of its own as `place`."""
        return f"(SELECT *, {_ROW[self.dialect]} AS place FROM {DATA}) AS numbered"

    def uniform(self, keys: str) -> str:
        """A number between 0 and 1 that depends only on the keys."""
        return f"(({_HASH[self.dialect].format(keys, _PRIME)}) + 1e0) / {_PRIME + 1}e0"

    def explode(self, source: str, kept: str, items: Sequence[str], place: str, item: str) -> str:
        """For a FROM: a row for each of a source row's items that is not NULL.

        It has the columns `kept`, the `item`, and its `place` among the items.
        """
        names = {"source": source, "kept": kept, "place": place, "item": item}
        return _EXPLODE[self.dialect].format(count=len(items), items=", ".join(items), **names)

    def pick(self, numbers: Sequence[float], place: str) -> str:
        """The number at `place`, counted from 0."""
        items = ", ".join(f"CAST({self.number(x)} AS {self.double})" for x in numbers)
        return _PICK[self.dialect].format(items=items, place=place)

    def read(self, name: str, values: pa.ChunkedArray) -> Data:
        """Values of this column that a query has returned."""
        return as_column(values, name)

    def equals(self, name: str, label: Value) -> str:
        return f"{self.name(name)} = {self.label(label)}"

    def sample(self, share: str, seed: int) -> tuple[Table, list[str]]:
        """Rows drawn with the probability `share`, and the columns that are of no usable type."""
        rows = self.draw(share, seed)
        usable = [_is_usable(kind) for kind in rows.schema.types]
        table = Table(self.names, len(rows), lambda at: self.read(self.names[at], rows.column(at)))
        return table, [name for name, fits in zip(self.names, usable, strict=True) if not fits]

    def draw(self, share: str, seed: int, columns: str | None = None) -> pa.Table:
        columns = columns or ", ".join(map(self.name, self.names))
        chance = self.uniform(f"place, {seed}")
        return self.run(f"SELECT {columns} FROM {self.numbered()} WHERE {chance} < {share}")


class InMemory(Engine):
    """DuckDB reads a table's columns in batches: categories as codes, and dates as numbers."""

    def __init__(self, table: Table, database: Any) -> None:
        super().__init__("duckdb", table.names, lambda query: None)
        self.named = table.named
        self._table, self._database = table, database

    def run(self, query: str) -> pa.Table:
        read = set(re.findall(r"\bc\d+\b", query)) | {self.name(self.names[-1])}  # Never none.
        columns = {self.name(x): self._table[x] for x in self.names if self.name(x) in read}
        size = max(_BATCH_CELLS // len(columns), 2048)

        def batch(start: int) -> pa.RecordBatch:
            rows = slice(start, start + size)
            return pa.record_batch({name: _stored(x.take(rows)) for name, x in columns.items()})

        batches = map(batch, range(0, self._table.n_rows, size))
        self._database.register(DATA, pa.RecordBatchReader.from_batches(batch(0).schema, batches))
        return pa.table(self._database.sql(query))

    def cell(self, name: str, reading: Reading) -> str:
        return super().cell(name, "number")

    def read(self, name: str, values: pa.ChunkedArray) -> Data:
        data = self._table[name]
        if isinstance(data, Numbers):
            return replace(data, values=values.to_numpy())
        return replace(data, codes=values.fill_null(-1).to_numpy())

    def equals(self, name: str, label: Value) -> str:
        return super().equals(name, *self._codes(name, [label]))

    def sample(self, share: str, seed: int) -> tuple[Table, list[str]]:
        return self._table.take(self.draw(share, seed, "place").column(0).to_numpy()), []

    def _read(self, cell: Term) -> str:
        name, codes = cell.detail[0], cell.missing_codes
        if isinstance(self._table[name], Numbers):
            codes = tuple(code for code in codes if not isinstance(code, str))
        return self._unless(self.cell(*cell.detail), self._codes(name, codes) if codes else ())

    def _words(self, term: Term, parts: list[str]) -> str:
        if term.op in ("in", "not in"):
            term = replace(term, detail=self._codes(term.operands[0].detail[0], term.detail))
        return super()._words(term, parts)

    def _codes(self, name: str, values: Sequence[Any]) -> list[Any]:
        data = self._table[name]
        if isinstance(data, Numbers):
            return [to_micros(value) if data.is_date else value for value in values]
        codes = {label_key(level): code for code, level in enumerate(data.levels)}
        return [codes.get(label_key(value), -1) for value in values]


@contextmanager
def open_engine(X: Any, n_jobs: int | None = None) -> Iterator[Engine]:
    """For a `Table`, a Parquet file or folder, a DuckDB relation or a Spark DataFrame."""
    view = f"syllog_{uuid.uuid4().hex}"
    with ExitStack() as stack:
        try:
            if is_instance(X, "pyspark.sql", "DataFrame"):
                yield stack.enter_context(_on_spark(X, view))
            elif isinstance(X, Table):
                yield InMemory(X, stack.enter_context(_connect(n_jobs)))
            else:
                is_path = isinstance(X, str | os.PathLike)
                rows = stack.enter_context(open_parquet(X, n_jobs)) if is_path else X
                stack.callback(rows.query, view, f"DROP VIEW {view}")
                kinds = zip(rows.columns, map(str, rows.types), strict=True)
                durations = {name: _SECONDS["duckdb"] for name, kind in kinds if kind == "INTERVAL"}
                yield Engine(
                    "duckdb", rows.columns, lambda q: pa.table(rows.query(view, q(view))), durations
                )
        except (duckdb.Error, pa.ArrowException) as error:
            raise _failure("DuckDB", error) from error


@contextmanager
def _on_spark(frame: Any, view: str) -> Iterator[Engine]:
    """No setting of the session is touched, because serverless platforms forbid that."""
    from pyspark.errors import PySparkException
    from pyspark.sql import types

    plain = (types.NumericType, types.BooleanType, types.StringType, types.DateType)
    # Spark cannot hand over some other types, such as months, even where no rule could use them.
    conversions = {
        field.name: _SECONDS["spark"]
        if isinstance(field.dataType, types.DayTimeIntervalType)
        else _UNREAD
        for field in frame.schema
        if not isinstance(field.dataType, (*plain, types.TimestampType, types.TimestampNTZType))
    }
    session = frame.sparkSession
    frame.createOrReplaceTempView(view)
    try:
        yield Engine("spark", frame.columns, lambda q: session.sql(q(view)).toArrow(), conversions)
    except (PySparkException, pa.ArrowException) as error:
        raise _failure("Spark", error) from error
    finally:
        session.catalog.dropTempView(view)


def _failure(engine: str, error: Exception) -> SyllogError:
    reason = str(error).strip().partition("\n")[0]
    return SyllogError(f"{engine} failed on the table: {reason}")


@contextmanager
def _connect(n_jobs: int | None) -> Iterator[Any]:
    with TemporaryDirectory() as folder:
        config: dict[str, Any] = {"memory_limit": DUCKDB_MEMORY, "temp_directory": folder}
        config |= {"autoinstall_known_extensions": False, "enable_external_file_cache": False}
        # What a query has freed goes back to the system, for the search and the refit to use.
        config |= {"allocator_flush_threshold": "4MB"}
        config |= {"allocator_bulk_deallocation_flush_threshold": "4MB"}
        config |= {"threads": int(n_jobs)} if n_jobs and n_jobs > 0 else {}
        with duckdb.connect(config=config) as database:
            yield database


@contextmanager
def open_parquet(
    path: str | os.PathLike[str], n_jobs: int | None = None, without: Collection[str] = ()
) -> Iterator[Any]:
    """A Parquet file or folder as a DuckDB relation."""
    path = Path(path).expanduser().resolve()
    if not is_parquet(path):
        raise SyllogError(
            f"{path} is not a Parquet file or a folder of them; syllog.read_table reads other files"
        )
    with _connect(n_jobs) as database:
        yield parquet_relation(database, path, without)


def _stored(data: Data) -> pa.Array:
    if isinstance(data, Categories):
        return pa.array(data.codes, mask=data.missing())
    return pa.array(np.ascontiguousarray(data.values))


def _is_usable(kind: pa.DataType) -> bool:
    tests = ("integer", "floating", "decimal", "boolean", "date", "timestamp", "dictionary")
    return is_text_type(kind) or any(getattr(pa.types, f"is_{test}")(kind) for test in tests)
