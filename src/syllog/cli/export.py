"""syllog export"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import atomic_path, check_output
from syllog.cli.options import reads_table
from syllog.errors import SyllogError, merged_warnings


class Target(StrEnum):
    sql = "sql"
    python = "python"
    onnx = "onnx"


@reads_table
def export(
    model: Annotated[Path, typer.Argument(help="A .rules file.")],
    to: Annotated[Target, typer.Option(help="What to write.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="For SQL: duckdb, postgres, spark, sqlite, ...")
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
    """Write a model as SQL, as Python that needs only NumPy, or as ONNX."""
    check_output(output, model, check)
    if to == Target.onnx and not (output or check):
        raise SyllogError("an ONNX model is not text; name its file with -o model.onnx")

    from syllog import export as exports
    from syllog.rules import RuleSet

    rules = RuleSet.load(model)
    if to == Target.sql:
        data = f"{exports.to_sql(rules, table, dialect)}\n".encode()
    elif to == Target.python:
        data = exports.to_python(rules).encode()
    else:
        data = exports.to_onnx(rules, missing_text).SerializeToString()
    if check:
        from syllog.export import check as checks
        from syllog.files import rereadable

        with merged_warnings(), rereadable(check) as path:
            if to == Target.sql:
                query, engine = data.decode(), dialect.lower()
                agreement = checks.compare_on_file(rules, query, table, engine, path, reading)
            else:
                run = (
                    checks.python_runner(data.decode())
                    if to == Target.python
                    else checks.onnx_runner(rules, data, missing_text)
                )
                agreement = checks.compare(rules, run, checks.frames_of(rules, path, reading))
        print(f"syllog: {agreement}", file=sys.stderr)
        if not agreement.holds:
            raise typer.Exit(1)
    if output:
        with atomic_path(output) as scratch:
            scratch.write_bytes(data)
    elif to != Target.onnx:
        sys.stdout.buffer.write(data)
