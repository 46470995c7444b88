"""syllog explain"""

from pathlib import Path
from typing import Annotated, Any

import typer

import syllog
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.cli.options import Texts, repeatable


@options.reads_table
def explain(
    model: options.Model,
    data: options.Rows,
    row: Annotated[int | None, typer.Option(min=1, help="The row, counted from 1.")] = None,
    plot: Annotated[Path | None, options.file("Save a waterfall as .png, .svg or .pdf.")] = None,
    reference: options.Reference = None,
    counterfactuals: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show the N cheapest changes.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to reach. Default: any other.")
    ] = None,
    at_least: Annotated[
        float | None, typer.Option(help="A probability or number to reach.")
    ] = None,
    at_most: Annotated[float | None, typer.Option(help="One to get down to.")] = None,
    fixed: Annotated[Texts, repeatable("COLUMN", "It cannot change.")] = None,
    direction: Annotated[Texts, repeatable("COLUMN=+1|-1", "It only rises, or falls.")] = None,
    ranges: Annotated[
        Texts, repeatable("COLUMN=LOW,HIGH", "Its new value lies here.", "--range")
    ] = None,
    categories: Annotated[Texts, repeatable("COLUMN=A,B", "It may become these.")] = None,
    effort: Annotated[Texts, repeatable("COLUMN=2", "A factor on its change's cost.")] = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="For each search.")] = 10,
    *,
    reading: dict[str, Any],
) -> None:
    """Show why one row gets its prediction, and what would change it."""
    check_output(plot, model, data)
    rules = syllog.RuleSet.load(model)
    case = review.read_row(rules, data, reading, row)
    limits = review.parse_limits(case, fixed, direction, ranges, categories, effort)
    limits |= {"to": to, "at_least": at_least, "at_most": at_most}
    limits = {name: value for name, value in limits.items() if value is not None}
    count = int(bool(limits)) if counterfactuals is None else counterfactuals
    changes = (
        rules.counterfactuals(case, n=count, time_limit=time_limit, **limits) if count else None
    )
    average = reference and review.read_frame(rules, reference, reading)
    explanation = rules.explain(case, reference=average, time_limit=time_limit)
    if plot:
        explanation.plot(plot)
    print(explanation if changes is None else f"{explanation}\n\n{changes}")
