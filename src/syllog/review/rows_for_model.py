"""Reading a file's rows for a model, with the names, types and categories that it knows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from syllog.errors import SyllogError, did_you_mean
from syllog.files import Cells, read_cells
from syllog.rules import RuleSet, columns_for, follow_file, format_rows, read_for, reading_for
from syllog.tables import Column, find_column, fold, is_text_type

Reading = Mapping[str, Any]  # options of `read_table`


def read_frame(rules: RuleSet, path: Path, reading: Reading) -> pd.DataFrame:
    """The model's columns, as `predict` reads them."""
    return read_with(rules, path, reading)[0]


def batches_for(rules: RuleSet, path: Path, reading: Reading) -> Iterator[Cells]:
    """The file in batches, read as the model's training file was unless it plainly differs."""
    return read_for(rules, path, reading)


def read_with(
    rules: RuleSet,
    path: Path,
    reading: Reading,
    target: str | None = None,
    others: Sequence[str | None] = (),
    with_rest: bool = False,
) -> tuple[pd.DataFrame, list[Any]]:
    """The frame, and from it the target and each of the others, or None where none is named.

    Names may be in any letter case. The target is read as the model's classes or numbers. With
    `with_rest`, the frame also has the file's other columns, unparsed, so that none can fail.
    """
    columns, names = columns_for(rules), [target, *others]
    columns += [name for name in others if name and name not in rules.columns_used]
    if target and rules.classes and all(isinstance(label, bool) for label in rules.classes):
        columns.append(Column(target, "boolean"))
    elif target:
        kind: Any = "category" if rules.classes else "number"
        columns.append(Column(target, kind, rules.classes or ()))
    if target and rules.header and rules.header.exposure not in (None, *rules.columns_used):
        columns.append(Column(str(rules.header.exposure), "number"))
    cells = follow_file(rules, read_cells(path, columns, **reading_for(rules, reading)), reading)
    if target and fold(target) not in map(fold, cells.table.column_names):
        hint = did_you_mean(target, cells.table.column_names)
        fix = hint or "; name the one with the true outcome in --target"
        raise SyllogError(f"{path} has no column {target!r}{fix}")
    for name in filter(None, others):
        find_column(cells.table.column_names, name)
    frame = cells.to_frame(model_only=True)
    if with_rest:
        frame = frame.join(_rest(cells, frame))
    return frame, [frame[find_column(list(frame), name)] if name else None for name in names]


def read_row(rules: RuleSet, path: Path, reading: Reading, row: int | None) -> pd.DataFrame:
    """The row that `predict` gives this number, read no further than its batch.

    Columns that the rules do not use are there by name, and empty.
    """
    case, n_rows, wanted = None, 0, row or 1
    for cells in batches_for(rules, path, reading):
        before, n_rows = n_rows, n_rows + len(cells.table)
        if row is None and n_rows > 1:
            raise SyllogError(f"{path} has several rows; name one with --row, counted from 1")
        if before < wanted <= n_rows:
            frame = cells.to_frame(model_only=True)
            unused = {*map(fold, cells.table.column_names)} - {*map(fold, frame)}
            case = frame.iloc[[wanted - before - 1]].reindex(columns=[*frame, *sorted(unused)])
            if row:
                break
    if case is None:
        raise SyllogError(f"{path} has {format_rows(n_rows)}, so there is no row {wanted:,}")
    return case


def _rest(cells: Cells, frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of texts and numbers that `frame` lacks."""
    kinds = (is_text_type, pa.types.is_integer, pa.types.is_floating)
    rest = {
        name: column.to_pandas().replace("", None)
        for name, column in zip(cells.names, cells.table.columns, strict=True)
        if name not in frame and any(is_kind(column.type) for is_kind in kinds)
    }
    return pd.DataFrame(rest, index=frame.index)
