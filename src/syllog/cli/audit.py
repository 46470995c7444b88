"""syllog audit"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from syllog.cli.options import reads_table
from syllog.cli.reviewing import Model
from syllog.errors import SyllogError


@reads_table
def audit(
    model: Model,
    evidence: Annotated[
        Path,
        typer.Argument(
            help="A row for each case and a column for each predicate. A cell is 0.8, true, "
            "0.8 to 0.9, or empty for unknown."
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
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="It is no evidence. Repeatable.")
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what follows from evidence: each predicate's bounds, its verdict and the reasons."""
    from syllog.rules import RuleSet
    from syllog.rules.evidence_file import evidence_rows

    rules = RuleSet.load(model).with_logic(logic) if logic else RuleSet.load(model)
    names = [*rules.columns_used, *dict.fromkeys(rule.head for rule in rules.implications)]
    domains = rules.domains
    _, cases = evidence_rows(evidence, names, domains, ignored=ignore or (), **reading)
    if row is not None and not 1 <= row <= len(cases):
        raise SyllogError(f"there is no row {row}; give one from 1 to {len(cases)}")
    for number in range(1, len(cases) + 1) if row is None else [row]:
        try:
            found = rules.audit(cases[number - 1])
        except SyllogError as error:
            raise SyllogError(f"{evidence}, row {number}: {error}") from None
        print(found.to_json(about) if as_json else f"Row {number}\n{found.to_text(about)}\n")
