"""syllog diff"""

from pathlib import Path
from typing import Annotated, Any

import syllog
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.errors import SyllogError


@options.reads_table
def diff(
    old: options.Model,
    new: options.Model,
    data: Annotated[Path | None, options.file("Find the rows whose prediction changes.")] = None,
    output: Annotated[
        Path | None, options.written("Write those rows as CSV, TSV or Parquet.")
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show the rules that differ between two models, and the rows whose prediction changes."""
    if output and not data:
        raise SyllogError("--output writes the changed rows; give them with --data")
    check_output(output, old, new, data)
    pair = syllog.RuleSet.load(old), syllog.RuleSet.load(new)
    print(review.diff_on_file(*pair, data, reading, output) if data else review.diff(*pair))
