"""The matplotlib figure that every plot of a model is drawn on."""

import io
import os
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from syllog.atomic import atomic_path
from syllog.errors import SyllogError

# A user's `$` is not the start of a formula. This is set on each text, because matplotlib's own
# settings belong to the whole process.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 9}


class Picture(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot has been imported."""

    def save_as(self, path: str | os.PathLike[str] | None) -> None:
        """Write the picture whole or not at all.

        Parameters
        ----------
        path
            A .png, .svg or .pdf file. With None, nothing is written.
        """
        if path is None:
            return
        if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise SyllogError(f"cannot write {path}: end its name in .png, .svg or .pdf")
        with atomic_path(path) as scratch:
            self.savefig(scratch, dpi=150)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


def clipped(text: str, most: int = 75) -> str:
    """A label that is cut short where it would crowd out the plot."""
    return text if len(text) <= most else text[: most - 1] + "…"
