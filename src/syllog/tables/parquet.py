"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from syllog.errors import SyllogError
from syllog.tables.files import blocks_of, find_parts, format_of, is_gzip
from syllog.tables.limits import check_columns, check_unpacked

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
            yield pyarrow.parquet.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
    except MemoryError as error:
        raise SyllogError("the Parquet file does not fit in memory; save fewer rows") from error
    except (pa.ArrowException, OSError) as error:
        raise SyllogError("the Parquet file is damaged or cut off; copy it again") from error
