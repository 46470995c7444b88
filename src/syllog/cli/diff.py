"""syllog diff"""

from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import refuse_overwriting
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
    refuse_overwriting(output, old, new, data or old)

    import pyarrow as pa

    from syllog.explain import differences
    from syllog.rules import RuleSet
    from syllog.rules.files import columns_for
    from syllog.tables import read_cells, write_batches

    before, after = RuleSet.load(old), RuleSet.load(new)
    # Where both read a column, the later entry counts: the one with a header's full account of it.
    columns = sorted(
        [*columns_for(before), *columns_for(after)], key=lambda c: len(getattr(c, "categories", ()))
    )
    cells = data and read_cells(data, columns, **reading)
    found = differences.diff(before, after, cells and cells.to_frame(model_only=True))
    if output and cells and found.rows is not None:
        places = found.rows.index.to_numpy()
        added = {"row": pa.array(places + 1)}
        for name, column in found.rows.items():
            is_plain = column.dtype.kind in "biuf"
            added[name] = pa.array(column) if is_plain else pa.array(map(str, column), pa.string())
        write_batches([(cells.table.take(places), added)], output)
    print(found)
