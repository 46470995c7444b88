"""Reading a table from a file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd
import pyarrow as pa

from syllog.files.cells.conventions import Conventions
from syllog.files.clean import read_clean
from syllog.files.formats.parquet import check_whole
from syllog.files.frame import Cells
from syllog.files.options import ReadOptions, check_options
from syllog.files.paths import find_parts, format_of, rereadable
from syllog.files.source import Source
from syllog.tables import Column


def read_table(
    path: str | os.PathLike[str],
    columns: Sequence[Column | str] = (),
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Read a file as a pandas table, however it was saved.

    The encoding, the separator, the header's row and each column's type are worked out from the
    file. An option is needed only where an error or a warning asks for it.

    Parameters
    ----------
    path
        A CSV or TSV file (also gzipped), a Parquet file, an xlsx workbook, or a folder of parts.
    columns
        A model's columns (`rules.header.columns`). The file's names, types and categories are
        matched to them. A plain name matches only the name.
    **options
        Any of the keywords below.
    encoding
        A text encoding other than UTF-8, UTF-16 or Windows-1252.
    separator
        The character between cells, or "tab".
    decimal
        "." or ",": the decimal mark in numbers such as 1.234.
    date_order
        "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
    last_year
        The latest year that a two-digit year can stand for. With 2030, 55 is 1955.
    sheet
        The name of the workbook's sheet.
    header_row
        The line or row with the column names, counted from 1.
    missing
        Further texts that stand for a missing value.
    text
        Columns to keep as text, exactly as they are spelled.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("plan;debt\\na;1.200,50\\nb;80,25\\n")
    ...     read_table(path)["debt"].tolist()
    [1200.5, 80.25]
    """
    return read_for_frame(path, columns, **options).to_frame()


def read_for_frame(
    path: str | os.PathLike[str],
    columns: Sequence[Column | str] = (),
    **options: Unpack[ReadOptions],
) -> Cells:
    """`read_cells` for a caller that needs only `to_frame`, and not how the cells are spelled."""
    clean = read_clean(Path(path).expanduser(), columns, check_options(options))
    return clean or read_cells(path, columns, **options)


def read_cells(
    path: str | os.PathLike[str],
    columns: Sequence[Column | str] = (),
    **options: Unpack[ReadOptions],
) -> Cells:
    """The first half of `read_table`, for commands that write the cells out again unchanged."""
    options = check_options(options)
    with rereadable(path) as found:
        for part in find_parts(found):
            if format_of(part) == "parquet":
                check_whole(part)
        source = Source(found, options, columns)
        tables = list(source)
    conventions = Conventions(tables[0], source.separator, options)
    return Cells(pa.concat_tables(tables), columns, conventions)


def read_batches(
    path: str | os.PathLike[str],
    columns: Sequence[Column | str],
    **options: Unpack[ReadOptions],
) -> Iterator[Cells]:
    """`read_cells` in constant memory. Use each batch before asking for the next.

    Where a batch leaves a doubt, such as 01/02/2024, its column is looked up in the whole file.
    """
    options = check_options(options)
    with rereadable(path) as found:
        source = Source(found, options, columns)
        conventions = None

        def scan(name: str) -> Iterator[pa.ChunkedArray]:
            at = cells.names.index(name)
            return (table.column(at).cast(pa.large_string()) for table in source)

        for table in source:
            conventions = conventions or Conventions(table, source.separator, options, scan)
            cells = Cells(table, columns, conventions)
            yield cells
            conventions.rows_before += len(table)
