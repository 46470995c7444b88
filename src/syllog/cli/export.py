"""syllog export"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import atomic_path, check_output
from syllog.cli.options import reads_table
from syllog.errors import SyllogError


class Target(StrEnum):
    sql = "sql"
    python = "python"
    onnx = "onnx"
    pmml = "pmml"


@reads_table
def export(
    model: Annotated[Path, typer.Argument(help="A .rules file.")],
    to: Annotated[Target, typer.Option(help="What to write.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: duckdb, postgres, spark, mysql, ...")
    ] = "duckdb",
    table: Annotated[str, typer.Option(metavar="NAME", help="For SQL: the table.")] = "data",
    missing_text: Annotated[
        str, typer.Option(metavar="TEXT", help="For ONNX: what is missing in a text input.")
    ] = "",
    check: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="Run the export on this file and compare the results."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write a model as SQL, as Python that needs only NumPy, as ONNX or as PMML."""
    check_output(output, model, check)
    if to == Target.onnx and not (output or check):
        raise SyllogError("an ONNX model is not text; name its file with -o model.onnx")

    from syllog.export import ExportFile
    from syllog.rules import RuleSet

    exported = ExportFile(RuleSet.load(model), to, table, dialect, missing_text)
    data = exported.data
    if check:
        agreement = exported.check(check, reading)
        print(f"syllog: {agreement}", file=sys.stderr)
        if not agreement.holds:
            raise typer.Exit(1)
    if output:
        with atomic_path(output) as scratch:
            scratch.write_bytes(data)
    elif to != Target.onnx:
        sys.stdout.buffer.write(data)
