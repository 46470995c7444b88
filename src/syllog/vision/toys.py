"""Drawings of toys whose parts are known, for trying things out with no download."""

import io
from collections.abc import Sequence
from itertools import product

import numpy as np
from PIL import Image, ImageDraw

from syllog.rules import RuleSet
from syllog.vision.images import Images

RULES = """\
wings & (legs | tail) -> flies

+4 to "bird"   if flies
+4 to "plane"  if wings & ~flies
+4 to "car"    if wheels & ~wings
+4 to "beetle" if antenna & ~wheels & ~wings
+4 to "stone"  if ~antenna & ~wheels & ~wings
"""

# The polygons of each part, around a body whose centre is (0, 0) and whose radius is 1.
_SHAPES = {
    "wings": [[(0.6 * side, -0.2), (2.1 * side, -1.3), (1.9 * side, 0.1)] for side in (-1, 1)],
    "wheels": [
        [(1.2 * side + 0.45 * np.cos(a), 1.1 + 0.45 * np.sin(a)) for a in np.linspace(0, 6.28, 12)]
        for side in (-1, 1)
    ],
    "legs": [
        [(x - 0.1, 0.7), (x + 0.1, 0.7), (x + 0.1, 2.1), (x - 0.1, 2.1)] for x in (-0.35, 0.35)
    ],
    "tail": [[(0.8, 0.2), (2.3, 0.3), (2.3, 0.6), (0.8, 0.5)]],
    "antenna": [[(-0.1, -0.8), (-0.1, -1.8), (-0.4, -2.2), (0.4, -2.2), (0.1, -1.8), (0.1, -0.8)]],
}
PARTS = tuple(_SHAPES)
COMBINATIONS = tuple(product((False, True), repeat=len(PARTS)))

_SIZE, _CANVAS = 32, 96


def draw_toys(
    count: int, seed: int = 0, combinations: Sequence[Sequence[bool]] = COMBINATIONS
) -> tuple[Images, dict[str, dict[str, bool]]]:
    """Images labelled by `RULES`, and which of the `PARTS` each has, by the image's name."""
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(combinations), size=count)
    parts = {
        f"{n}.png": dict(zip(PARTS, combinations[at], strict=True)) for n, at in enumerate(picks)
    }
    labels = RuleSet.parse(RULES).predict(list(parts.values())).tolist()
    return Images(list(parts), [_draw(own, rng) for own in parts.values()], labels), parts


def _draw(parts: dict[str, bool], rng: np.random.Generator) -> bytes:
    """Place, size, tilt, colours and noise are random, and say nothing of the parts."""
    centre = _CANVAS * rng.uniform(0.42, 0.58, 2)
    radius, tilt = _CANVAS * rng.uniform(0.14, 0.18), rng.uniform(-0.25, 0.25)
    turn = radius * np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
    image = Image.new("RGB", (_CANVAS, _CANVAS), tuple(rng.integers(170, 256, 3).tolist()))
    pen = ImageDraw.Draw(image)
    for part in filter(parts.get, PARTS):
        colour = tuple(rng.integers(0, 150, 3).tolist())
        for polygon in _SHAPES[part]:
            pen.polygon((np.array(polygon) @ turn + centre).ravel().tolist(), colour)
    pen.circle(centre.tolist(), radius, tuple(rng.integers(0, 150, 3).tolist()))
    pixels = np.asarray(image.reduce(_CANVAS // _SIZE)) + rng.normal(0, 8, (_SIZE, _SIZE, 3))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG", compress_level=0)
    return file.getvalue()
