"""syllog alerts"""

from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.cli import options
from syllog.cli.fit import fit_and_print
from syllog.cli.options import file

_BUDGET = "The largest share of rows to flag. Default: 0.05, or no limit with --min-precision."
_ERRORS = "Find where these rules fail: a case is then a row whose target they get wrong."


@options.reads_table
def alerts(
    data: options.Data,
    target: options.Target,
    output: options.Output = None,
    budget: Annotated[float | None, typer.Option(metavar="SHARE", help=_BUDGET)] = None,
    min_precision: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The least share of cases among the flagged rows."),
    ] = None,
    errors_of: Annotated[Path | None, file(_ERRORS)] = None,
    max_rules: Annotated[int, typer.Option(min=0, help="The most alert rules.")] = 10,
    max_conditions: options.MaxConditions = 4,
    positive: options.Positive = None,
    entity: options.Entity = None,
    time: options.Time = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    monotone: options.Monotone = None,
    ordered: options.Ordered = None,
    special: options.Special = None,
    alone: options.Alone = None,
    min_coverage: options.MinCoverage = 0.0,
    start_from: Annotated[Path | None, file("Keep these alerts and add to them.")] = None,
    report: Annotated[Path | None, file("Report on the held-out rows as HTML.")] = None,
    group: options.Group = None,
    compare: options.Compare = None,
    seed: options.Seed = 0,
    *,
    reading: dict[str, Any],
) -> None:
    """Find a few alert rules within a budget, and measure each on held-out rows."""
    given = dict(locals())  # The others are the fields of `FitOptions` with their names.
    goal = {name: given.pop(name) for name in ("budget", "min_precision")}
    fit_and_print(**given, alerts=goal)
