"""Reading a table from a file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import pandas as pd
import pyarrow as pa

from syllog.errors import SyllogError, did_you_mean, quietly, warn
from syllog.files.cells.conventions import Conventions
from syllog.files.cells.parse import TextColumn, parse_column
from syllog.files.cells.strings import unpad
from syllog.files.formats.parquet import check_whole
from syllog.files.layout.names import numbered
from syllog.files.options import ReadOptions, check_options
from syllog.files.paths import find_parts, format_of, rereadable
from syllog.files.source import Source, column_name
from syllog.tables import (
    Column,
    decimals_as_floats,
    find_column,
    fold,
    is_text_type,
    tidy,
)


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
    return read_cells(path, columns, **options).to_frame()


@dataclass(frozen=True)
class Cells:
    """A file's rows before any tidying: text, or Parquet's own types, under its own names."""

    table: pa.Table
    columns: Sequence[Column | str]
    conventions: Conventions

    def to_frame(
        self,
        model_only: bool = False,
        ignored: Iterable[str] = (),
        needed: Iterable[str | None] = (),
    ) -> pd.DataFrame:
        """The typed table. With `model_only`, no other column is parsed, so none can fail.

        An `ignored` column gives no warning, and stays text where it cannot be typed, unless it is
        also `needed` for something else than the rules, such as weights.
        """
        known = {column_name(column): column for column in self.columns}
        names = self.names
        as_text = {find_column(names, name) for name in self.conventions.options["text"] or ()}
        unused = {find_column(names, name) for name in ignored}
        unused -= {find_column(names, name) for name in needed if name}
        for name, column in known.items():
            if model_only and isinstance(column, Column) and name not in names:
                hint = did_you_mean(name, [each for each in names if each not in known])
                fix = hint or "; add it, or give --header-row if the names are in another row"
                raise SyllogError(f"the file has no column {name!r}, which the model uses{fix}")
        repeats = [
            new
            for new, old in zip(names, self._spelled, strict=True)
            if new != old and (not model_only or old in known)
        ]
        if repeats:
            warn(
                f"{len(repeats):,} column(s) repeat an earlier one's name and are numbered, the "
                f"first as {repeats[0]!r}; to tell them apart in another way, rename them"
            )
        data = {}
        for name, cells in zip(names, self.table.columns, strict=True):
            if name in known or not (model_only or name == "__index_level_0__"):
                read = self._typed_or_text if name in unused else self._typed
                data[name] = read(name, cells, known.get(name, name), name in as_text)
        return pd.DataFrame(data, index=pd.RangeIndex(len(self.table)), copy=False)

    @cached_property
    def names(self) -> list[str]:
        """The names of the typed table's columns, which all differ."""
        return numbered(self._spelled)

    @cached_property
    def _spelled(self) -> list[str]:
        """The file's names without padding, and in the model's spelling where it has one."""
        wanted = dict.fromkeys(map(column_name, self.columns))
        raw = self.table.column_names
        unpadded = unpad(pa.array(raw, pa.string())).to_pylist()
        names = [
            name if name in wanted else tidy(clean) or f"column {at + 1}"
            for at, (name, clean) in enumerate(zip(raw, unpadded, strict=True))
        ]
        spellings = defaultdict(list)
        for each in names:
            if each not in wanted:
                spellings[fold(each)].append(each)
        present = set(names)
        renamed = {
            find_column(spellings.pop(fold(name)), name): name
            for name in wanted
            if name not in present and fold(name) in spellings
        }
        return [renamed.get(each, each) for each in names]

    def _typed(self, name: str, cells: pa.ChunkedArray, known: Column | str, as_text: bool) -> Any:
        column = known if isinstance(known, Column) else None
        if not (as_text or self._needs_parsing(cells.type, column)):
            if pa.types.is_decimal(cells.type):
                cells = decimals_as_floats(cells)
            if pa.types.is_time64(cells.type):  # Python's times of day have no nanoseconds.
                cells = cells.cast(pa.time64("us"), safe=False)
            return cells.to_pandas(date_as_object=False)
        cells = cells.cast(pa.large_string())
        if as_text and column is None:
            text = TextColumn(name, cells, self.conventions)
            text.refuse_unsaved()
            return text.as_text()
        return parse_column(name, cells, self.conventions, column)

    def _typed_or_text(
        self, name: str, cells: pa.ChunkedArray, known: Column | str, as_text: bool
    ) -> Any:
        with quietly():
            try:
                return self._typed(name, cells, known, as_text)
            except SyllogError:
                return TextColumn(name, cells.cast(pa.large_string()), self.conventions).as_text()

    def _needs_parsing(self, kind: pa.DataType, column: Column | None) -> bool:
        """Parquet's own types stand, unless the model or the user speaks of them as text."""
        if pa.types.is_dictionary(kind):
            return column is not None and self._needs_parsing(kind.value_type, column)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            has_words = column is not None and any(isinstance(c, str) for c in column.categories)
            return has_words or bool(self.conventions.options["missing"])
        return is_text_type(kind)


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
