"""syllog explain"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.constraints import parse_number, per_column
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Model, Reference, Rows, batches_for, read_frame
from syllog.errors import SyllogError

if TYPE_CHECKING:
    import pandas as pd

    from syllog.rules import RuleSet


def _limit(metavar: str, explanation: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{explanation} Repeatable.")


@reads_table
def explain(
    model: Model,
    data: Rows,
    row: Annotated[int | None, typer.Option(min=1, help="The row, counted from 1.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a waterfall as .png, .svg or .pdf.")
    ] = None,
    reference: Reference = None,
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
    fixed: Annotated[list[str] | None, _limit("COLUMN", "It cannot change.")] = None,
    direction: Annotated[
        list[str] | None, _limit("COLUMN=+1|-1", "It only rises, or falls.")
    ] = None,
    ranges: Annotated[
        list[str] | None, _limit("COLUMN=LOW,HIGH", "Its new value lies here.", "--range")
    ] = None,
    categories: Annotated[list[str] | None, _limit("COLUMN=A,B", "It may become these.")] = None,
    effort: Annotated[
        list[str] | None, _limit("COLUMN=2", "A factor on its change's cost.")
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="For each search.")] = 10,
    *,
    reading: dict[str, Any],
) -> None:
    """Show why one row gets its prediction, and what would change it."""
    check_output(plot, model, data)

    from syllog.rules import RuleSet
    from syllog.tables import find_column

    rules = RuleSet.load(model)
    case = _read_row(rules, data, reading, row)
    limits: dict[str, Any] = {
        "to": to,
        "at_least": at_least,
        "at_most": at_most,
        "fixed": [find_column(list(case), name) for name in fixed or ()] or None,
        "directions": _parse(case, direction, "--direction"),
        "ranges": _parse(case, ranges, "--range"),
        "categories": _parse(case, categories, "--categories"),
        "costs": _parse(case, effort, "--effort"),
    }
    limits = {name: value for name, value in limits.items() if value is not None}
    count = int(bool(limits)) if counterfactuals is None else counterfactuals
    changes = (
        rules.counterfactuals(case, n=count, time_limit=time_limit, **limits) if count else None
    )
    average = reference and read_frame(rules, reference, reading)
    explanation = rules.explain(case, reference=average, time_limit=time_limit)
    if plot:
        explanation.plot(plot)
    print(explanation if changes is None else f"{explanation}\n\n{changes}")


def _read_row(
    rules: "RuleSet", path: Path, reading: dict[str, Any], row: int | None
) -> "pd.DataFrame":
    """The row that `predict` gives this number, read no further than its batch.

    Columns that the rules do not use are there by name, and empty.
    """
    from syllog.rules import format_rows
    from syllog.tables import fold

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


def _parse(frame: "pd.DataFrame", entries: list[str] | None, option: str) -> dict[str, Any] | None:
    def value(name: str, text: str) -> Any:
        if option == "--categories":
            return text
        if option != "--range" or (text and frame[name].dtype.kind != "M"):
            return parse_number(text, option)
        try:
            return datetime.fromisoformat(text) if text else None
        except ValueError:
            raise SyllogError(f"{option} got {text!r}; write a date as 2024-01-31") from None

    found = {
        name: [value(name, text) for text in texts or [""]]
        for name, texts in per_column(frame, entries or (), option).items()
    }
    is_list = option in ("--range", "--categories")
    return {name: own if is_list or len(own) > 1 else own[0] for name, own in found.items()} or None
