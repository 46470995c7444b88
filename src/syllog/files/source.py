"""A file, or a folder of parts, as batches of rows under the same columns."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from syllog.errors import SyllogError
from syllog.files.formats.delimited import Delimited
from syllog.files.formats.parquet import read_parquet, read_schema
from syllog.files.layout.grid import find_table
from syllog.files.options import ReadOptions
from syllog.files.paths import blocks_of, find_parts, format_of, partition_of
from syllog.tables import Column


class Source:
    """Each iteration reads the rows anew, in at least one batch. `separator` is then known."""

    def __init__(self, path: Path, options: ReadOptions, columns: Sequence[Column | str]) -> None:
        self.separator: str | None = None
        self._path, self._options, self._wanted = path, options, [*map(column_name, columns)]
        # A row of empty cells can be a case if training had gaps in every column.
        self._keep_empty = bool(columns) and all(
            isinstance(column, Column) and column.has_missing for column in columns
        )

    def __iter__(self) -> Iterator[pa.Table]:
        if not self._path.is_dir():
            yield from self._read(self._path)
            return
        parts, schema = find_parts(self._path), None
        for part in parts:
            try:
                for table in self._read(part):
                    for name, value in partition_of(part, self._path).items():
                        if name not in table.column_names:
                            cells = pa.repeat(pa.scalar(value, pa.large_string()), len(table))
                            table = table.append_column(name, cells)
                    schema = schema or _widened(table.schema, parts)
                    yield _conformed(table, schema)
            except SyllogError as error:
                raise SyllogError(f"{part}: {error}") from None

    def _read(self, path: Path) -> Iterator[pa.Table]:
        grids: Iterable[pa.Table]
        match format_of(path):
            case "parquet":
                return read_parquet(path)
            case "workbook":
                from syllog.files.formats.workbook import read_workbook

                data = b"".join(blocks_of(path))
                grid, has_points = read_workbook(data, self._options, self._wanted)
                # Commas between cells say the same of the decimal mark.
                grids, self.separator = [grid], self.separator or ("," if has_points else None)
            case "text":
                grids = Delimited(path, self._options)
                self.separator = self.separator or grids.separator
        return self.find_table(grids)

    def find_table(self, grids: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The rows below the header in these grids of text, under the header's names."""
        has_header = self._options.get("header_row") is not None
        as_text = self._options.get("text") or ()
        return find_table(grids, self._wanted, has_header, self._keep_empty, as_text)


def column_name(column: Column | str) -> str:
    return column if isinstance(column, str) else column.name


def _widened(schema: pa.Schema, parts: list[Path]) -> pa.Schema:
    """Types that hold every part: integers in one are floats in another that has a gap."""
    others = [read_schema(part) for part in parts if format_of(part) == "parquet"]
    if not others:
        return schema
    try:
        widest = pa.unify_schemas([schema, *others], promote_options="permissive")
    except pa.ArrowException as error:
        raise SyllogError(f"the parts differ in type ({error}); write them alike") from error
    return pa.schema([widest.field(name).with_nullable(True) for name in schema.names])


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if odd := set(table.column_names) ^ set(schema.names):
        raise SyllogError(
            f"only one of this and the first part has the column {min(odd)!r}; "
            "keep only parts of one table in the folder, each with its header"
        )
    try:
        in_order = table.column_names == schema.names  # Names that repeat cannot be selected.
        return (table if in_order else table.select(schema.names)).cast(schema)
    except pa.ArrowException as error:
        raise SyllogError(f"the parts differ in type ({error}); write them alike") from error
