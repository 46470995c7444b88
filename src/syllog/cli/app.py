"""The commands, and how their errors and warnings reach the user."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from syllog import __version__
from syllog.cli.audit import audit
from syllog.cli.diff import diff
from syllog.cli.explain import explain
from syllog.cli.export import export
from syllog.cli.fit import fit
from syllog.cli.induce import induce
from syllog.cli.predict import predict
from syllog.cli.pretrain import pretrain
from syllog.cli.report import report
from syllog.cli.threshold import threshold
from syllog.cli.vision import app as vision
from syllog.errors import SyllogError, SyllogWarning

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fit)
app.command()(induce)
app.command()(predict)
app.command()(explain)
app.command()(report)
app.command()(threshold)
app.command()(diff)
app.command()(export)
app.command()(audit)
app.command()(pretrain)
app.add_typer(vision, name="vision")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"syllog {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Models that people can read: learn plain rules from a table, and put them to work."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2, after one line, for a user's mistake."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # redirected rules must load on any machine
    with warnings.catch_warnings():
        warnings.simplefilter("default", SyllogWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="syllog")
        except SyllogError as error:
            print(f"syllog: error: {error}", file=sys.stderr)
            return 2
        except SystemExit as stop:
            return int(stop.code or 0)
    return 0


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"syllog: warning: {message}", file=sys.stderr)
