"""One self-contained page that shows images with their predicates, their rules and heat maps."""

import base64
import io
import os
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from syllog.errors import require_counts
from syllog.progress import progress
from syllog.report.page import write_page
from syllog.vision import BackgroundSwap, HeatMap, Predictions, heat_maps, swap_backgrounds
from syllog.vision.images import decode
from syllog.vision.model import (
    CLASS_LABELS,
    CLASS_TABLE,
    CONCEPT_LABELS,
    NOTHING,
    OVERRIDDEN,
    WORDS,
    input_predicates,
)
from syllog.vision.occlusion import has_cheap_passes, predicates_behind

MAX_IMAGES = 200
# How many images get heat maps, by whether passes of the backbone are cheap, and how many at least
# get another background. A pretrained backbone then runs under 200 times.
_MAPPED = {True: 48, False: 8}
_SWAPPED = 48
# The shares of the decisions that another background must change for the page to say "some", and to
# warn. Images near the line between two classes change at any touch, so a few always do.
_SOME, _MANY = 1 / 10, 1 / 3
# A map is at full colour for its own peak, or for this change of a logit if that is more, so that
# a predicate that nothing moves gets a blank map and not magnified noise.
_FULL_HEAT = 1.0
_THUMBNAIL = 160

_MEANINGS = {
    CONCEPT_LABELS: "These learned from labels on single images. The held-out figures say how well "
    "each follows its labels, but not what in the picture it goes by.",
    CLASS_TABLE: "These learned which classes usually have them. True means that the image looks "
    "like one of those classes, and not that this picture shows the part.",
    WORDS: "A vision-language model scored how well the image matches each name, and the classes "
    "did not change that. It also responds to what goes with a word: any horse may match "
    "\N{LEFT DOUBLE QUOTATION MARK}saddle\N{RIGHT DOUBLE QUOTATION MARK}. Under learned rules, "
    "true means only that the image matches this word better than the list's average word.",
    CLASS_LABELS: "These (marked *) need not mean what their names say. Each became whatever "
    "helped the rules to give the right class.",
    OVERRIDDEN: "These have the same truth in every image.",
    NOTHING: "These are unknown in every image.",
}


def write_image_audit(
    predictions: Predictions,
    path: str | os.PathLike[str],
    before: Predictions | None = None,
    *,
    mapped: int | None = None,
) -> None:
    """Write the audit page.

    It starts with images from the least sure to the surest, with heat maps. The least sure of the
    others follow, up to `MAX_IMAGES` in all.

    Parameters
    ----------
    predictions : Predictions
        What `classify` returned.
    path : path
        An HTML file.
    before : Predictions, optional
        The predictions without overrides, to show what those changed.
    mapped : int, optional
        How many images get heat maps. Default: 48 with a small `ViT`, and otherwise 8. With 0, no
        background is swapped either, so the backbone does not run again.
    """
    model, found = predictions.model, predictions.decisions
    mapped = _MAPPED[has_cheap_passes(model)] if mapped is None else mapped
    require_counts(MAX_IMAGES, 0, mapped=mapped)
    order = found.confidence.argsort(stable=True).tolist()
    sample = _spread(order, mapped and max(mapped, _SWAPPED))
    swaps = dict(zip(sample, swap_backgrounds(predictions, sample), strict=True))
    first = _spread(sample, mapped)
    rows = list(dict.fromkeys([*first, *order]))[:MAX_IMAGES]
    cards = []
    with progress("Drawing heat maps", len(first)) as report:
        for row in rows:
            card = _card(predictions, row, swaps[row] if row in first else None)
            cards.append(card | {"before": before and (before.classes[row] or "no class")})
            report(len(cards))
    read = input_predicates(model.rules)
    changed = sum(swap.changed for swap in swaps.values())
    write_page(
        "image_audit.html",
        path,
        cards=cards,
        mapped=len(first),
        count=len(predictions.images),
        accuracy=predictions.accuracy(),
        abstained=predictions.classes.count(None),
        least_probability=predictions.least_probability,
        unsettled=int((~found.settled).sum()),
        swapped=len(swaps),
        changed=changed,
        lost=sum(swap.share for swap in swaps.values()) / max(len(swaps), 1),
        some=changed >= _SOME * len(swaps),
        many=changed >= _MANY * len(swaps),
        grounded={name: model.grounded[name] for name in read},
        findings=model.findings.about(read),
        meanings=_MEANINGS,
        unchecked=CLASS_LABELS,
        class_table=CLASS_TABLE,
        overridden=OVERRIDDEN,
    )


def _spread(rows: list[int], count: int) -> list[int]:
    """Up to `count` of the rows, evenly spaced."""
    count = min(count, len(rows))
    return [rows[int((at + 0.5) * len(rows) / count)] for at in range(count)]


def _card(predictions: Predictions, row: int, swap: BackgroundSwap | None) -> dict[str, Any]:
    """One image's part of the page. An image with a `swap` gets heat maps too."""
    framing = replace(predictions.model.backbone.framing, size=_THUMBNAIL)
    picture = decode(predictions.images.sources[row], framing)
    card = predictions.audit(row) | {"thumbnail": _encoded(picture), "swap": swap}
    if swap is not None:
        maps = heat_maps(predictions, row)
        behind = sorted(predicates_behind(predictions, row), key=lambda name: -maps[name].truth)
        card["maps"] = [(name, maps[name], _overlay(picture, maps[name])) for name in behind]
        painted = Image.fromarray(swap.pixels.permute(1, 2, 0).numpy())
        card["swapped"] = _encoded(painted.resize(picture.size))
    return card


def _overlay(picture: Image.Image, found: HeatMap) -> str:
    """The picture in grey, so that its own colours are not taken for heat, under the map."""
    heat = (found.heat / found.heat.max().clamp(min=_FULL_HEAT)).clamp(0, 1).numpy()
    opacity = Image.fromarray((heat * 215).astype(np.uint8))
    ink = Image.new("RGB", picture.size, "#ff3d00" if found.truth > 0.5 else "#1565ff")
    mask = opacity.resize(picture.size, Image.Resampling.BILINEAR)
    return _encoded(Image.composite(ink, picture.convert("L").convert("RGB"), mask))


def _encoded(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
