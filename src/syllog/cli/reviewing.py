"""What the commands that review a model share: their options, and reading rows for it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from syllog.cli.constraints import parse_number
from syllog.errors import SyllogError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

    from syllog.files import Cells
    from syllog.rules import RuleSet

Model = Annotated[Path, typer.Argument(help="A .rules file.")]
Rows = Annotated[
    Path, typer.Argument(help="The rows: CSV, TSV, Parquet, xlsx or a folder of parts.")
]
Truth = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The true outcome. Default: the model's target."),
]
Weight = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column with each row's weight.")
]
Entity = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column that tells whom each row is about. Default: an identifier that repeats.",
    ),
]
Reference = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Measure reasons from the average of these rows."),
]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Report results by this column's values.")
]
Compare = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Report drift against this second table.")
]
Cost = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CLASS=5",
        help="Choose the threshold by what it costs to get a row of this class wrong; the other "
        "costs 1. Repeatable.",
    ),
]
Rate = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS=0.2", help="Choose the threshold that gives the class this share."),
]


def parse_aim(cost: Sequence[str] | None, rate: Sequence[str] | None) -> dict[str, Any]:
    """The keywords `costs` and `rate`, of those that were given."""
    aim = {}
    for keyword, option, entries in (("costs", "--cost", cost), ("rate", "--rate", rate)):
        parts = [entry.rpartition("=") for entry in entries or ()]
        if not all(mark for _, mark, _ in parts):
            raise SyllogError(f"{option} needs a class and a number; write it as CLASS=NUMBER")
        if parts:
            aim[keyword] = {label: parse_number(text, option) for label, _, text in parts}
    return aim


def read_frame(rules: "RuleSet", path: Path, reading: dict[str, Any]) -> "pd.DataFrame":
    """The model's columns, as `predict` reads them."""
    return read_with(rules, path, reading)[0]


def batches_for(rules: "RuleSet", path: Path, reading: dict[str, Any]) -> Iterator["Cells"]:
    """The file in batches, read as the model's training file was unless it plainly differs."""
    from syllog.rules import follow_file, read_for

    return (follow_file(rules, cells, reading) for cells in read_for(rules, path, reading))


def read_with(
    rules: "RuleSet",
    path: Path,
    reading: dict[str, Any],
    target: str | None = None,
    others: Sequence[str | None] = (),
    with_rest: bool = False,
) -> tuple["pd.DataFrame", list[Any]]:
    """The frame, and from it the target and each of the others, or None where none is named.

    Names may be in any letter case. The target is read as the model's classes or numbers. With
    `with_rest`, the frame also has the file's other columns, unparsed, so that none can fail.
    """
    from syllog.files import read_cells
    from syllog.rules import columns_for, follow_file, reading_for
    from syllog.tables import Column, find_column, fold

    columns, names = columns_for(rules), [target, *others]
    columns += [name for name in others if name and name not in rules.columns_used]
    if target and rules.classes and all(isinstance(label, bool) for label in rules.classes):
        columns.append(Column(target, "boolean"))
    elif target:
        kind: Any = "category" if rules.classes else "number"
        columns.append(Column(target, kind, rules.classes or ()))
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


def _rest(cells: "Cells", frame: "pd.DataFrame") -> "pd.DataFrame":
    """The columns of texts and numbers that `frame` lacks."""
    import pandas as pd
    import pyarrow as pa

    from syllog.tables import is_text_type

    kinds = (is_text_type, pa.types.is_integer, pa.types.is_floating)
    rest = {
        name: column.to_pandas().replace("", None)
        for name, column in zip(cells.names, cells.table.columns, strict=True)
        if name not in frame and any(is_kind(column.type) for is_kind in kinds)
    }
    return pd.DataFrame(rest, index=frame.index)
