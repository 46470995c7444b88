"""syllog report"""

from pathlib import Path
from typing import Annotated, Any

import typer

import syllog.report
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.cli.printing import tell


@options.reads_table
def report(
    model: options.Model,
    data: options.Rows,
    output: Annotated[Path, options.written("The page.")] = Path("report.html"),
    held_out: Annotated[
        bool, typer.Option("--held-out", help="State that the rules were made without these rows.")
    ] = False,
    target: options.Truth = None,
    group: options.Group = None,
    compare: options.Compare = None,
    horizon: options.Horizon = None,
    weight: options.Weight = None,
    entity: options.Entity = None,
    time: Annotated[str | None, options.column("Report results by period of this column.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write one self-contained HTML page on how a model does on labelled rows."""
    check_output(output, model, data, compare)
    rules = syllog.RuleSet.load(model)
    figures = review.figures_on_file(
        rules, data, reading, target, weight, entity, group, compare, held_out, time, horizon
    )
    syllog.report.draw_report(figures, output)
    tell(f"wrote {output}")
