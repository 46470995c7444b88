"""syllog diff"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Model
from syllog.errors import SyllogError


@reads_table
def diff(
    old: Model,
    new: Model,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find the rows whose prediction changes.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write those rows as CSV, TSV or Parquet.")
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show the rules that differ between two models, and the rows whose prediction changes."""
    if output and not data:
        raise SyllogError("--output writes the changed rows; give them with --data")
    check_output(output, old, new, data)

    from syllog.review import differences
    from syllog.rules import RuleSet

    before, after = RuleSet.load(old), RuleSet.load(new)
    if data is None:
        print(differences.diff(before, after))
        return

    from syllog.files import read_cells
    from syllog.rules import as_trained, columns_for, reading_for

    # Each model reads the file as it would in `predict`: they may spell or type a column otherwise.
    ours, theirs = columns_for(before), columns_for(after)
    cells = read_cells(data, [*ours, *theirs], **reading)
    X = as_trained(before, replace(cells, columns=ours), reading).to_frame(model_only=True)
    X_new = None
    if not set(theirs) <= set(ours) or reading_for(before, {}) != reading_for(after, {}):
        X_new = as_trained(after, replace(cells, columns=theirs), reading).to_frame(model_only=True)
    found = differences.diff(before, after, X, X_new)
    if output:
        _write(cells.table, found.rows, output)
    print(found)


def _write(table: Any, changed: Any, path: Path) -> None:
    import pyarrow as pa

    from syllog.files import write_batches

    places = changed.index.to_numpy()
    added = {"row": pa.array(places + 1)}
    for name, column in changed.items():
        is_plain = column.dtype.kind in "biuf"
        added[name] = pa.array(column) if is_plain else pa.array(map(str, column), pa.string())
    write_batches([(table.take(places), added)], path)
