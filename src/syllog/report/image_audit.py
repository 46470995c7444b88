"""One self-contained page that shows images with the bounds of their predicates and rules."""

import base64
import io
import os
from pathlib import Path

from syllog.report.page import write_page
from syllog.vision import Predictions
from syllog.vision.images import decode
from syllog.vision.model import CLASS_LABELS, OVERRIDDEN

MAX_IMAGES = 200
_THUMBNAIL = 160


def write_image_audit(
    predictions: Predictions, path: str | os.PathLike[str], before: Predictions | None = None
) -> None:
    """Write the page, with the `MAX_IMAGES` widest bounds first.

    `before` holds the predictions without overrides, to show what those changed.
    """
    rows = predictions.decisions.widths.argsort(descending=True, stable=True)[:MAX_IMAGES].tolist()
    cards = [
        predictions.audit(row)
        | {
            "thumbnail": _thumbnail(predictions.images.sources[row]),
            "before": before and (before.classes[row] or "no class"),
        }
        for row in rows
    ]
    write_page(
        "image_audit.html",
        path,
        cards=cards,
        count=len(predictions.images),
        accuracy=predictions.accuracy(),
        abstained=predictions.classes.count(None),
        unsettled=int((~predictions.decisions.settled).sum()),
        grounded=predictions.model.grounded,
        unchecked=CLASS_LABELS,
        overridden=OVERRIDDEN,
    )


def _thumbnail(source: Path | bytes) -> str:
    """The image as the model saw it: upright and square."""
    file = io.BytesIO()
    decode(source, _THUMBNAIL).save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
