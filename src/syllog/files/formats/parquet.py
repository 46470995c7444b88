"""Parquet, a batch of rows at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# This tells Arrow of pandas's periods, which it would otherwise read as plain integers.
import pandas.core.arrays.arrow.extension_types  # noqa: F401
import pyarrow as pa
import pyarrow.parquet

from syllog.errors import SyllogError
from syllog.files.paths import blocks_of, find_parts, format_of, is_gzip
from syllog.files.size_limits import check_unpacked
from syllog.tables import check_columns

BATCH_CELLS = 2**22


def is_parquet(path: Path) -> bool:
    """Whether the file, or each part in the folder, is Parquet and not gzipped."""
    return (path.is_file() or path.is_dir()) and all(
        format_of(part) == "parquet" and not is_gzip(part) for part in find_parts(path)
    )


def count_rows(path: Path) -> int:
    with _open(path) as file:
        return int(file.metadata.num_rows)


def check_whole(path: Path) -> None:
    """Refuse to hold a file in memory that has far more cells than bytes."""
    with _open(path) as file:
        check_unpacked(file.metadata.num_rows * file.metadata.num_columns, path.stat().st_size)


def read_schema(path: Path) -> pa.Schema:
    with _open(path) as file:
        return file.schema_arrow


def read_column(parts: Iterable[Path], field: pa.Field) -> pa.ChunkedArray:
    """One column of all the parts, in the type of `field`."""
    chunks = []
    for part in parts:
        with _open(part) as file:
            cells = file.read([field.name])[field.name]
        chunks += cells.cast(field.type).chunks
    return pa.chunked_array(chunks, field.type)


def read_parquet(path: Path) -> Iterator[pa.Table]:
    with _open(path) as file:
        check_columns(file.metadata.num_columns)
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        rows = min(max(BATCH_CELLS // max(file.metadata.num_columns, 1), 1), 2**17)
        for batch in file.iter_batches(rows):
            yield pa.table(batch)


@contextmanager
def _open(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """With a buffer, Arrow reads a page at a time, however large a row group is."""
    source = pa.BufferReader(b"".join(blocks_of(path))) if is_gzip(path) else pa.OSFile(str(path))
    try:
        with source:
            # Spark's INT96 times would overflow as nanoseconds, before 1677 and after 2262.
            yield pyarrow.parquet.ParquetFile(
                source, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
    except MemoryError as error:
        raise SyllogError("the Parquet file does not fit in memory; save fewer rows") from error
    except (pa.ArrowException, OSError) as error:
        raise SyllogError("the Parquet file is damaged or cut off; copy it again") from error
