"""syllog audit"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from syllog.cli import options


@options.reads_table
def audit(
    model: options.Model,
    evidence: Annotated[
        Path,
        typer.Argument(
            help="A row for each case and a column for each predicate. A cell is 0.8, true, "
            "0.8 to 0.9, or empty for unknown. Where rules test a column, it is a value or a "
            "range such as 88 to 95. Empty is missing if the model was trained with gaps there."
        ),
    ],
    row: Annotated[int | None, typer.Option(help="Only this row, counted from 1.")] = None,
    about: Annotated[
        str | None, typer.Option(metavar="PREDICATE", help="Only this and what lies behind it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each row.")] = False,
    logic: Annotated[
        Literal["lukasiewicz", "product", "goedel"] | None,
        typer.Option(help="Read every & and | in this logic."),
    ] = None,
    ignore: Annotated[options.Texts, options.repeatable("COLUMN", "It is no evidence.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what follows from evidence: each predicate's bounds, its verdict and the reasons."""
    from syllog.rules import Audit, RuleSet, audit_file

    rules = RuleSet.load(model).with_logic(logic) if logic else RuleSet.load(model)
    word = partial(Audit.to_json if as_json else Audit.to_text, about=about)
    for number, text in audit_file(rules, evidence, row, word, ignored=ignore or (), **reading):
        print(text if as_json else f"Row {number}\n{text}\n")
