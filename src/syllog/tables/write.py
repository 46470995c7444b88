"""Writing a table, with a model's predictions beside the input's cells."""

import gzip
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from io import BufferedIOBase
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.atomic import atomic_path
from syllog.errors import SyllogError, SyllogWarning
from syllog.tables.names import fold
from syllog.tables.strings import matches, replace
from syllog.tables.values import Value

_BATCH_ROWS = 65_536
_TEXT_SUFFIX = re.compile(r"\.(csv|tsv)(\.gz)?$")
# Labels such as "+", "-1" and "-ve" are common and harmless; a call or a link is not.
_FORMULA = r"^(\s*(?:[=@].|[-+].*[(|!]))"


def prediction_columns(
    predictions: NDArray[Any], probabilities: NDArray[Any] | None, classes: Sequence[Value] | None
) -> dict[str, pa.Array]:
    """`prediction`, and `p_<class>` for each class."""
    if probabilities is None or classes is None:
        return {"prediction": pa.array(predictions)}
    mixed = len(set(map(type, classes))) > 1
    return {"prediction": pa.array(predictions.astype(str) if mixed else predictions)} | {
        f"p_{str(label).lower() if isinstance(label, bool) else label}": pa.array(column)
        for label, column in zip(classes, probabilities.T, strict=True)
    }


def write_table(
    table: pa.Table, added: Mapping[str, pa.Array], path: str | os.PathLike[str] | None
) -> None:
    """Write `table` unchanged and then the `added` columns, as CSV to standard output if no path.

    Added text that a spreadsheet would run as a formula gets an apostrophe in CSV and TSV.
    """
    name = "" if path is None else Path(path).name.lower()
    is_parquet, suffix = name.endswith(".parquet"), _TEXT_SUFFIX.search(name)
    if path is not None and not (is_parquet or suffix):
        raise SyllogError(
            f"cannot write {path}: end its name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet"
        )
    for title, column in zip(_free_names(list(added), table), added.values(), strict=True):
        if not is_parquet and pa.types.is_string(column.type):
            column = replace(column, _FORMULA, r"'\1")
        table = table.append_column(title, column)
    if path is None:
        _write_delimited(table, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if suffix is None:
            import pyarrow.parquet

            pyarrow.parquet.write_table(table, file)
        else:
            with gzip.GzipFile("", "wb", 6, file, mtime=0) if suffix[2] else file as stream:
                _write_delimited(table, stream, "\t" if suffix[1] == "tsv" else ",")


def _free_names(names: list[str], table: pa.Table) -> list[str]:
    """The names, all with the same number after them if the table has one of them already."""
    taken = set(map(fold, table.column_names))
    clashes = [name for name in names if fold(name) in taken]
    if not clashes:
        return names
    number = next(n for n in count(2) if taken.isdisjoint(fold(f"{x}_{n}") for x in names))
    warnings.warn(
        f"the input has a column {clashes[0]!r} already, so the new columns end in _{number}",
        SyllogWarning,
        stacklevel=2,
    )
    return [f"{name}_{number}" for name in names]


def _write_delimited(table: pa.Table, stream: BinaryIO | BufferedIOBase, separator: str) -> None:
    """Arrow's own writer would put quotes around every cell that was read as text."""
    stream.write(_lines([pa.array([name]) for name in table.column_names], separator))
    for batch in table.to_batches(_BATCH_ROWS):
        if len(batch):
            stream.write(_lines(batch.columns, separator))


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    cells = [_quoted(_as_text(column), separator) for column in columns]
    lines = pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string()))
    return ("\n".join(lines.to_pylist()) + "\n").encode()


def _as_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.large_string()).fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise SyllogError(
            f"a column of type {column.type} cannot be written as text; write a .parquet file"
        ) from error


def _quoted(texts: pa.Array, separator: str) -> pa.Array:
    special = matches(texts, f'["\r\n{separator}]')
    if not special.any():
        return texts
    quoted = replace(pc.replace_substring(texts, '"', '""'), "(?s)^(.+)$", r'"\1"')
    return pc.if_else(special, quoted, texts)
