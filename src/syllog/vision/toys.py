"""Drawings of toys whose parts are known, for trying things out with no download."""

import io
from collections.abc import Iterator, Mapping, Sequence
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

# A pale background for each class, to plant with `draw_toys`.
BACKGROUNDS = {
    "bird": (175, 210, 255),
    "plane": (255, 255, 255),
    "car": (255, 175, 175),
    "beetle": (175, 255, 175),
    "stone": (255, 240, 170),
}

_SIZE, _CANVAS = 32, 96


def draw_toys(
    count: int,
    seed: int = 0,
    combinations: Sequence[Sequence[bool]] = COMBINATIONS,
    backgrounds: Mapping[str, tuple[int, int, int]] | None = None,
) -> tuple[Images, dict[str, dict[str, bool]]]:
    """Draw toys at random.

    Parameters
    ----------
    count : int
        How many.
    seed : int
        The same seed gives the same drawings.
    combinations : sequence of sequence of bool
        The sets of `PARTS` to draw from.
    backgrounds : mapping of str to (int, int, int), optional
        A background colour for some classes, which plants a shortcut. The others' is random.

    Returns
    -------
    images : Images
        Labelled by `RULES`.
    parts : dict of str to dict of str to bool
        Which of the `PARTS` each has, by the image's name.
    """
    parts, labels, drawings = _draw_all(count, seed, combinations, backgrounds or {})
    return Images(list(parts), [file for file, _ in drawings], labels), parts


def part_masks(count: int, seed: int = 0) -> list[dict[str, np.ndarray]]:
    """For each image of `draw_toys(count, seed)`, the pixels that show each of its parts."""
    blocks = (_SIZE, _CANVAS // _SIZE) * 2
    return [
        {
            part: (shown == number).reshape(blocks).any((1, 3))
            for number, part in enumerate(PARTS, 1)
            if number in shown
        }
        for shown in (np.asarray(key) for _, key in _draw_all(count, seed, COMBINATIONS, {})[2])
    ]


def _draw_all(
    count: int,
    seed: int,
    combinations: Sequence[Sequence[bool]],
    backgrounds: Mapping[str, tuple[int, int, int]],
) -> tuple[dict[str, dict[str, bool]], list[str], Iterator[tuple[bytes, Image.Image]]]:
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(combinations), size=count)
    parts = {
        f"{n}.png": dict(zip(PARTS, combinations[at], strict=True)) for n, at in enumerate(picks)
    }
    labels = RuleSet.parse(RULES).predict(list(parts.values())).tolist()
    toys = zip(parts.values(), labels, strict=True)
    return parts, labels, (_draw(own, backgrounds.get(label), rng) for own, label in toys)


def _draw(
    parts: dict[str, bool], background: tuple[int, int, int] | None, rng: np.random.Generator
) -> tuple[bytes, Image.Image]:
    """A PNG file, and a key in which each pixel is the number of the part there, from 1.

    Place, size, tilt, colours and noise are random, and say nothing of the parts.
    """
    centre = _CANVAS * rng.uniform(0.42, 0.58, 2)
    radius, tilt = _CANVAS * rng.uniform(0.14, 0.18), rng.uniform(-0.25, 0.25)
    turn = radius * np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
    pale = tuple(rng.integers(170, 256, 3).tolist())
    image = Image.new("RGB", (_CANVAS, _CANVAS), background or pale)
    key = Image.new("L", image.size)
    pen, key_pen = ImageDraw.Draw(image), ImageDraw.Draw(key)
    for part in filter(parts.get, PARTS):
        colour = tuple(rng.integers(0, 150, 3).tolist())
        for polygon in _SHAPES[part]:
            corners = (np.array(polygon) @ turn + centre).ravel().tolist()
            pen.polygon(corners, colour)
            key_pen.polygon(corners, PARTS.index(part) + 1)
    pen.circle(centre.tolist(), radius, tuple(rng.integers(0, 150, 3).tolist()))
    key_pen.circle(centre.tolist(), radius, 0)
    pixels = np.asarray(image.reduce(_CANVAS // _SIZE)) + rng.normal(0, 8, (_SIZE, _SIZE, 3))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG", compress_level=0)
    return file.getvalue(), key
