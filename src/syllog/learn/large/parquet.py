"""Parquet as a DuckDB relation with the names and values that `read_table` gives.

DuckDB reads the columns on which it agrees with Arrow. The few others, such as durations, which
it takes for plain integers, are read by `read_table`'s own code and looked up row by row.
"""

import glob
from collections import Counter
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa

from syllog.errors import SyllogError
from syllog.files import (
    Cells,
    Conventions,
    check_options,
    count_rows,
    find_parts,
    partition_of,
    read_column,
    read_schema,
)
from syllog.rules import Sql
from syllog.tables import Categories, as_column, duplicate_error, is_text_type

_ALIKE = ("integer", "floating", "decimal", "boolean", "date", "timestamp", "nested", "null")
_PANDAS_INDEX = "__index_level_0__"


def parquet_relation(database: Any, path: Path, without: Collection[str]) -> Any:
    """The file or folder at `path`, less the columns named in `without`."""
    parts = find_parts(path)
    schema, keys = _shared_columns(parts, path)
    stored = [*schema.names, *keys.column_names]
    names = _cells(pa.table([pa.nulls(0)] * len(stored), names=stored)).names
    if len(set(names)) < len(names):
        raise duplicate_error(*Counter(names).most_common(1)[0])
    first_rows = list(accumulate(map(count_rows, parts[:-1]), initial=0))
    part = "CAST(file_index AS BIGINT)"
    row = f"{first_rows}[{part} + 1] + file_row_number"
    sql, columns = Sql("duckdb"), []
    for at, name in enumerate(names):
        if name == _PANDAS_INDEX or name in without:
            continue
        if at >= len(schema):
            value = _look_up(database, f"syllog_{at}", name, keys[stored[at]], part)
        elif _is_read_alike(schema.types[at]):
            value = f"c{at}"
        else:
            cells = read_column(parts, schema.field(at))
            value = _look_up(database, f"syllog_{at}", name, cells, row)
        columns.append(f"{value} AS {sql.name(name)}")
    files = ", ".join(sql.text(glob.escape(str(part))) for part in parts)  # A path is no pattern.
    # Columns are taken by position, because DuckDB renames those that differ only in case.
    places = ", ".join(f"c{at}" for at in range(len(schema)))
    return database.sql(
        f"SELECT {', '.join(columns)} FROM read_parquet([{files}], "
        f"hive_partitioning = false, union_by_name = true) AS parts({places})"
    )


def _shared_columns(parts: list[Path], folder: Path) -> tuple[pa.Schema, pa.Table]:
    """The types that hold every part, and a row for each part with the keys of its folders."""
    schemas = [read_schema(part) for part in parts]
    keys = [
        {key: value for key, value in partition_of(part, folder).items() if key not in own.names}
        for part, own in zip(parts, schemas, strict=True)
    ]
    for part, own, its_keys in zip(parts, schemas, keys, strict=True):
        if odd := ({*own.names} ^ {*schemas[0].names}) | (its_keys.keys() ^ keys[0].keys()):
            raise SyllogError(
                f"{part}: only one of this and the first part has the column {min(odd)!r}; "
                "keep only parts of one table in the folder"
            )
    try:
        schema = (
            pa.unify_schemas(schemas, promote_options="permissive") if parts[1:] else schemas[0]
        )
    except pa.ArrowException as error:
        raise SyllogError(f"the parts differ in type ({error}); write them alike") from error
    texts = {key: pa.array([each[key] for each in keys], pa.large_string()) for key in keys[0]}
    return schema, pa.table(texts)


def _is_read_alike(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_read_alike(kind.value_type)
    is_plain = any(getattr(pa.types, f"is_{test}")(kind) for test in _ALIKE)
    return is_plain or is_text_type(kind) or kind == pa.uuid()


def _cells(table: pa.Table) -> Cells:
    return Cells(table, (), Conventions(table, None, check_options({})))


def _look_up(database: Any, function: str, name: str, cells: pa.ChunkedArray, place: str) -> str:
    """SQL for the one of the `cells` that stands at `place`, typed as by `read_table`."""
    data = as_column(_cells(pa.table({name: cells})).to_frame()[name], name)
    if isinstance(data, Categories):
        levels = pa.array(data.levels, None if data.levels else pa.string())
        values = levels.take(pa.array(data.codes, mask=data.missing()))
    else:
        values = pa.array(data.values, mask=data.missing())
        if data.is_date:
            values = values.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    (kind,) = database.from_arrow(pa.table({"value": values[:0]})).types
    database.create_function(
        function,
        lambda places: values.take(places),
        ["BIGINT"],
        kind,
        type="arrow",
        null_handling="special",
    )
    return f"{function}({place})"
