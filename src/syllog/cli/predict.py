"""syllog predict"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import syllog
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.errors import SyllogError

_OUTPUT = "A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. Default: standard output."


@options.reads_table
def predict(
    model: options.Model,
    data: options.Rows,
    output: Annotated[Path | None, options.written(_OUTPUT)] = None,
    reasons: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add each row's N strongest reason codes.")
    ] = 0,
    toward: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Give reasons for this class, not the predicted one."),
    ] = None,
    by: Annotated[
        Literal["rule", "column"],
        typer.Option(help="Reasons name rules, or each column once, in the model's wording."),
    ] = "rule",
    reference: options.Reference = None,
    horizon: Annotated[
        list[float] | None,
        typer.Option(metavar="TIME", help="Add the chance of surviving to this time. Repeatable."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Score a file: write its columns, then the prediction and each class's probability."""
    check_output(output, model, data, reference)
    if output and data.is_dir() and output.resolve().is_relative_to(data.resolve()):
        raise SyllogError(f"{output} would become a part of {data}; write it outside that folder")
    if (toward or reference or by != "rule") and not reasons:
        raise SyllogError("--by, --toward and --reference shape the reason codes; add --reasons 4")
    rules = syllog.RuleSet.load(model)
    review.predict_file(rules, data, reading, output, reasons, toward, reference, by, horizon or ())
