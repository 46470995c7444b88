"""How a picture of any shape becomes the square that a backbone takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from PIL import Image


@dataclass(frozen=True)
class Framing:
    """By default, the whole picture is stretched to the square.

    Attributes
    ----------
    size : int
        The side of the square, in pixels.
    keeps_shape : bool
        Whether the longer side is cropped, and not squeezed.
    share : float
        The central share of the picture's sides that is kept.
    resample : int
        The number of Pillow's resampling filter.
    """

    size: int
    keeps_shape: bool = False
    share: float = 1.0
    resample: int = Image.Resampling.BICUBIC

    @classmethod
    def of_processor(cls, settings: Mapping[str, Any], size: int) -> "Framing":
        """The framing that a Hugging Face `preprocessor_config.json` describes, at this size."""
        scaled = settings.get("size") or size
        resample = int(settings.get("resample", cls.resample))
        # ConvNeXt's processor, which ResNets share, crops only below 384 pixels.
        if settings.get("crop_pct") and shortest_side(scaled) < 384:
            return cls(size, True, settings["crop_pct"], resample)
        if not settings.get("do_center_crop", "crop_size" in settings):
            return cls(size, resample=resample)
        share = shortest_side(settings.get("crop_size") or scaled) / shortest_side(scaled)
        keeps_shape = isinstance(scaled, int) or bool(scaled.get("shortest_edge"))
        return cls(size, keeps_shape, min(share, 1.0), resample)

    def box(self, width: int, height: int) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the part that is kept."""
        sides = (min(width, height),) * 2 if self.keeps_shape else (width, height)
        left, top = (width - self.share * sides[0]) / 2, (height - self.share * sides[1]) / 2
        return left, top, width - left, height - top

    def apply(self, image: Image.Image) -> Image.Image:
        """The square."""
        return image.resize((self.size, self.size), self.resample, self.box(*image.size))


def shortest_side(sides: int | Mapping[str, int | None]) -> int:
    """The least side in one of a processor's sizes, which may be a number or a few by name."""
    return sides if isinstance(sides, int) else min(filter(None, sides.values()))
