"""Writing a table, with a model's predictions beside the input's cells."""

import gzip
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from numpy.typing import NDArray

from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.files.cells.strings import matches, replace
from syllog.files.output_columns import free_names, output_labels, output_names
from syllog.tables import Value, is_text_type

Batches = Iterable[tuple[pa.Table, Mapping[str, pa.Array]]]

_BATCH_ROWS = 65_536
_TEXT_SUFFIX = re.compile(r"\.(csv|tsv)(\.gz)?$")
# Labels such as "+" and "-1" are no formulas.
_FORMULA, _NO_FORMULA = r"^\s*[-+=@]", r"^[-+]*$|^[-+]\d+(\.\d+)?$"


def prediction_columns(
    predictions: NDArray[Any], probabilities: NDArray[Any] | None, classes: Sequence[Value] | None
) -> dict[str, pa.Array]:
    """`prediction`, and `p_<class>` for each class."""
    if probabilities is None or classes is None:
        return {"prediction": pa.array(predictions)}
    kind = pa.array(output_labels(classes)).type
    if len(set(map(type, classes))) > 1:
        predictions = predictions.astype(str)
    columns = [pa.array(predictions, kind), *map(pa.array, probabilities.T)]
    return dict(zip(output_names(classes), columns, strict=True))


def write_table(
    table: pa.Table, added: Mapping[str, pa.Array], path: str | os.PathLike[str] | None
) -> None:
    """`write_batches` for one batch."""
    write_batches([(table, added)], path)


def write_batches(batches: Batches, path: str | os.PathLike[str] | None) -> None:
    """Write each table unchanged and then its added columns, as CSV to standard output if no path.

    Added text or names that a spreadsheet would run as formulas get an apostrophe in CSV and TSV.
    """
    name = "" if path is None else Path(path).name.lower()
    is_parquet, suffix = name.endswith(".parquet"), _TEXT_SUFFIX.search(name)
    if path is not None and not (is_parquet or suffix):
        raise SyllogError(
            f"cannot write {path}: end its name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet"
        )
    tables = _joined(batches, as_text=not is_parquet)
    if path is None:
        _write_delimited(tables, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if suffix is None:
            _write_parquet(tables, file)
        else:
            with gzip.GzipFile("", "wb", 6, file, mtime=0) if suffix[2] else file as stream:
                _write_delimited(tables, stream, "\t" if suffix[1] == "tsv" else ",")


def _joined(batches: Batches, as_text: bool) -> Iterator[pa.Table]:
    """Each table with its added columns, under names that the table does not have yet."""
    titles: list[str] = []
    for table, added in batches:
        if not titles:
            names = pa.array(list(added), pa.string())
            titles = free_names(
                (_inert(names) if as_text else names).to_pylist(), table.column_names
            )
        for title, column in zip(titles, added.values(), strict=True):
            table = table.append_column(title, _inert(column) if as_text else _decoded(column))
        yield table


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _inert(texts: pa.Array) -> pa.Array:
    """The texts, with an apostrophe before any that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(texts.type):
        return pa.DictionaryArray.from_arrays(texts.indices, _inert(texts.dictionary))
    if not is_text_type(texts.type) or not (runs := matches(texts, _FORMULA)).any():
        return texts
    return pc.if_else(
        runs & ~matches(texts, _NO_FORMULA), replace(texts, "(?s)^(.)", r"'\1"), texts
    )


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    """A dictionary seldom pays for floats, and trying one takes most of the time."""
    first = next(tables)
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_delimited(
    tables: Iterator[pa.Table], stream: BinaryIO | BufferedIOBase, separator: str
) -> None:
    """Arrow's own writer would put quotes around every cell that was read as text."""
    header = b""
    for table in tables:
        for batch in table.to_batches(_BATCH_ROWS) or [table.schema.empty_table()]:
            lines = _lines(batch.columns, separator) if len(batch) else b""
            if not header:
                header = _lines([pa.array([name]) for name in table.column_names], separator)
                stream.write(header)
            stream.write(lines)


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    *cells, last = (_cells(column, separator) for column in columns)
    between, end, nothing = (pa.scalar(x, pa.large_string()) for x in (separator, "\n", ""))
    last = pc.binary_join_element_wise(last, end, nothing)
    return _content(pc.binary_join_element_wise(*cells, last, between))


def _cells(column: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_dictionary(column.type) and len(column.dictionary):
        return _cells(column.dictionary, separator).take(column.indices).fill_null("")
    return _quoted(_as_text(column), separator)


def _content(texts: pa.Array) -> bytes:
    """The bytes of all the texts, which Arrow holds end to end."""
    _, offsets, data = texts.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return bytes(data[start:stop])


def _as_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.large_string()).fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise SyllogError(
            f"a column of type {column.type} cannot be written as text; write a .parquet file"
        ) from error


def _quoted(texts: pa.Array, separator: str) -> pa.Array:
    content = _content(texts)
    if not any(mark in content for mark in f'"\r\n{separator}'.encode()):
        return texts
    special = matches(texts, f'["\r\n{separator}]')
    quoted = replace(pc.replace_substring(texts, '"', '""'), "(?s)^(.+)$", r'"\1"')
    return pc.if_else(special, quoted, texts)
