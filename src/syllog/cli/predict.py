"""syllog predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Model, Reference, Rows, batches_for, read_frame
from syllog.errors import SyllogError, merged_warnings

if TYPE_CHECKING:
    from syllog.files import Cells


@reads_table
def predict(
    model: Model,
    data: Rows,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. Default: standard output.",
        ),
    ] = None,
    reasons: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add each row's N strongest reason codes.")
    ] = 0,
    toward: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Give reasons for this class, not the predicted one."),
    ] = None,
    reference: Reference = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Score a file: write its columns, then the prediction and each class's probability."""
    check_output(output, model, data, reference)
    if output and data.is_dir() and output.resolve().is_relative_to(data.resolve()):
        raise SyllogError(f"{output} would become a part of {data}; write it outside that folder")
    if (toward or reference) and not reasons:
        raise SyllogError("--toward and --reference shape the reason codes; add --reasons 4")

    from syllog.files import prediction_columns, write_batches
    from syllog.rules import RuleSet
    from syllog.tables import as_table

    rules = RuleSet.load(model)
    coder = None
    if reasons:
        from syllog.explain import ReasonCoder

        average = reference and read_frame(rules, reference, reading)
        coder = ReasonCoder(rules, reasons, toward, average)

    def score(cells: "Cells") -> tuple[Any, dict[str, Any]]:
        table = as_table(cells.to_frame(model_only=True))
        added = prediction_columns(*rules.predict_with_proba(table), rules.classes)
        return cells.table, added | (coder.to_arrow(table) if coder else {})

    with merged_warnings():
        write_batches(map(score, batches_for(rules, data, reading)), output)
