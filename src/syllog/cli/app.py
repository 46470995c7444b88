"""The commands, and how their errors and warnings reach the user."""

import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NoReturn

import typer

from syllog import __version__
from syllog.cli.alerts import alerts
from syllog.cli.audit import audit
from syllog.cli.diff import diff
from syllog.cli.explain import explain
from syllog.cli.export import export
from syllog.cli.fit import fit
from syllog.cli.induce import induce
from syllog.cli.monitor import monitor
from syllog.cli.predict import predict
from syllog.cli.pretrain import pretrain
from syllog.cli.report import report
from syllog.cli.threshold import threshold
from syllog.cli.vision import app as vision
from syllog.errors import Notice, SyllogError, warnings_to

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    fit,
    alerts,
    induce,
    predict,
    explain,
    report,
    threshold,
    diff,
    monitor,
    export,
    audit,
    pretrain,
):
    app.command()(command)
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
    words = sys.argv[1:] if arguments is None else arguments
    show_once = cache(_show_warning)

    def show(notices: Sequence[Notice]) -> None:
        show_once("; ".join(map(str, notices)))

    with warnings_to(show):
        try:
            status = app(words or ["--help"], prog_name="syllog", standalone_mode=False)
            sys.stdout.flush()
            return int(status or 0)
        except typer.TyperException as error:
            cause = f"{' '.join(error.format_message().split())} (see --help)"
        except SyllogError as error:
            cause = str(error)
        except MemoryError:
            cause = "there is not enough memory for this; give it fewer rows or columns"
        except BrokenPipeError:  # as after `| head`
            return 1
        except OSError as error:  # such as standard output on a full disk
            cause = str(error)
    print(f"syllog: error: {cause}", file=sys.stderr)
    return 2


def run() -> NoReturn:
    """`main` as a process of its own."""
    # In UTF-8, so that redirected rules load on any machine. Buffered even under `python -u`,
    # where a write that a full disk cuts short raises nothing.
    sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    # `kill` and a closed terminal unwind as Ctrl-C does, which removes a half-written file.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    # Importing the libraries makes many objects and no garbage. Searching them, then and again at
    # the exit, would take a fifth of a short command's time.
    gc.set_threshold(10_000)
    warnings.showwarning = _show_warning  # Those of other libraries take one line too.
    status = main()
    gc.freeze()
    with suppress(OSError):  # `main` has reported what could not be written
        sys.stdout.close()
    sys.exit(status)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"syllog: warning: {message}", file=sys.stderr)
