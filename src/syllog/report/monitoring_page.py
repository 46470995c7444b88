"""One self-contained page on what monitoring found."""

import os

from syllog import __version__, review
from syllog.report.page import write_page


def draw_monitoring(found: "review.Monitoring", path: str | os.PathLike[str]) -> None:
    """Write the page for what `syllog.monitor` gave."""
    write_page("monitoring.html", path, found=found, version=__version__)
