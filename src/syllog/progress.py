"""A progress bar on standard error, shown only in a terminal and only once work runs long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 1.0


@contextmanager
def progress(description: str | None, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done so far, out of `total`.

    With no description, there is no bar.
    """
    if description is None or sys.stderr is None or not sys.stderr.isatty():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(description), total=total)
    began = time.monotonic()

    def report(done: float) -> None:
        bar.update(task, completed=done)
        if time.monotonic() - began >= QUIET_SECONDS:
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
