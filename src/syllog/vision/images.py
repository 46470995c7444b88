"""Images from class folders or Parquet, as square RGB pixels."""

import io
import os
import re
import struct
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from syllog.errors import SyllogError, did_you_mean, warn
from syllog.process_state import SharedSetting
from syllog.progress import progress
from syllog.vision.framing import Framing

# The most pixels that an image may be decoded to. A large JPEG is decoded at a 64th of its pixels,
# so its file may hold more.
MAX_PIXELS = 80_000_000
MAX_SIZE = 1024  # the side that images are scaled to

_BATCH_PIXELS = 2**22
# Pillow warns of odd metadata, and of sizes that `decode` refuses anyway.
_QUIET = SharedSetting(lambda: warnings.catch_warnings(action="ignore"))
_NOT_IMAGES = re.compile(
    r"\.(checkpoint|[ct]sv|db|docx?|gz|html|ini|ipynb|jsonl?|md|ods|parquet|pdf|py|rules"
    r"|safetensors|txt|xlsx?|xml|xmp|ya?ml|zip)$",
    re.IGNORECASE,
)
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")
# Pillow's decoders and its EXIF reader raise all of these for damaged files.
_UNREADABLE = (
    *(OSError, EOFError, SyntaxError, RuntimeError, struct.error),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    Image.DecompressionBombError,
)


@dataclass(frozen=True)
class Images:
    """Images that are decoded when needed.

    Attributes
    ----------
    names : sequence of str
        What outputs and concept labels call each image.
    sources : sequence of Path or bytes
        Each image's file, or the file's bytes.
    labels : sequence of str or None
        Each image's class, or None where it has none.
    """

    names: Sequence[str]
    sources: Sequence[Path | bytes]
    labels: Sequence[str | None]

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Sequence[int]) -> "Images":
        """The images at some places.

        Parameters
        ----------
        rows : sequence of int
            The places, in the order wanted.
        """
        return Images(*([part[row] for row in rows] for part in vars(self).values()))

    def batches(self, size: int | Framing) -> Iterator[tuple[list[int], Tensor]]:
        """The rows that can be read and their pixels. One warning names the others.

        Parameters
        ----------
        size : int or Framing
            A side to stretch each image to, or a backbone's `framing`.
        """
        failures, count = [], batch_size(size.size if isinstance(size, Framing) else size, 64)
        with progress("Reading images", len(self)) as report:
            for start in range(0, len(self), count):
                decoded = {}
                for row in range(start, min(start + count, len(self))):
                    try:
                        decoded[row] = np.asarray(decode(self.sources[row], size))
                    except SyllogError as error:
                        failures.append(f"{self.names[row]} ({error})")
                if decoded:
                    pixels = torch.from_numpy(np.stack([*decoded.values()]))
                    yield list(decoded), pixels.permute(0, 3, 1, 2)
                report(start + count)
        if len(failures) == len(self):
            raise SyllogError(f"no image can be read; check {', '.join(failures[:3])}")
        if failures:
            message = f"left out {len(failures)} unreadable: {', '.join(failures)}"
            warn(message)


def batch_size(size: int, most: int) -> int:
    """How many images of this side to take at a time, so that large ones fit in memory."""
    return min(most, _BATCH_PIXELS // size**2)


def read_images(path: str | os.PathLike[str]) -> Images:
    """List images and their classes, without decoding them.

    Parameters
    ----------
    path : path
        One image, a folder whose subfolders name the classes, or a Parquet file with the files'
        bytes in a column `image`, and perhaps `label` and `name`.

    Returns
    -------
    Images
    """
    path = Path(path)
    if not path.exists():
        raise SyllogError(f"cannot read {path}: there is no such file or folder")
    if path.is_dir():
        images = _read_folder(path)
    elif path.suffix.lower() == ".parquet":
        images = _read_parquet(path)
    else:
        images = Images([_name(Path(path.name))], [path], [None])
    if not len(images):
        raise SyllogError(f"there are no images in {path}; give a folder or file that has some")
    return images


def decode(source: Path | bytes, size: int | Framing) -> Image.Image:
    """The image upright, on white where it is transparent, and made square."""
    framing = size if isinstance(size, Framing) else Framing(size)
    try:
        with (
            _QUIET,
            Image.open(
                io.BytesIO(source) if isinstance(source, bytes) else source, "r", _FORMATS
            ) as image,
        ):
            image.draft(
                None, (2 * framing.size,) * 2
            )  # a JPEG can decode at a fraction of its size
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"more than {MAX_PIXELS:,} pixels")
            ImageOps.exif_transpose(image, in_place=True)
            return framing.apply(_to_rgb(image))
    except Image.UnidentifiedImageError as error:
        raise SyllogError("not an image in a known format") from error
    except _UNREADABLE as error:
        raise SyllogError(getattr(error, "strerror", None) or str(error)) from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        image = _to_bytes(image)
    if not image.has_transparency_data:
        return image.convert("RGB")
    white, image = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    white.paste(image, mask=image)
    return white


def _to_bytes(image: Image.Image) -> Image.Image:
    """Grey of more than 8 bits, which Pillow would clip and not scale."""
    values = np.asarray(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM"):
        return Image.fromarray((values >> 8).astype(np.uint8))
    if image.mode == "F" and 0 <= values.min() <= values.max() <= 1:
        return Image.fromarray((values * 255 + 0.5).astype(np.uint8))
    raise ValueError("its pixels have no fixed range: save it with 8 or 16 bits, unsigned")


def _read_folder(folder: Path) -> Images:
    files = sorted(file.relative_to(folder) for file in _walk(folder, ()))
    names = list(map(_name, files))
    labels = [name.partition("/")[0] if "/" in name else None for name in names]
    return Images(names, [folder / file for file in files], labels)


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """The files that may be images. Links are followed, except back into a folder on the way."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
        folders = {entry for entry in entries if entry.is_dir()}
    except OSError as error:
        raise SyllogError(f"cannot read {error.filename}: {error.strerror}") from error
    for entry in entries:
        if entry in folders:
            yield from _walk(Path(entry), (*above, real))
        elif not _NOT_IMAGES.search(entry.name):
            yield Path(entry)


def _name(file: Path) -> str:
    """Valid text, with accents composed as in a rules file: macOS stores them apart."""
    return unicodedata.normalize("NFC", os.fsencode(file.as_posix()).decode(errors="replace"))


def _read_parquet(path: Path) -> Images:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(path).read().flatten()  # Hugging Face nests `image.bytes`
    except (OSError, pa.ArrowException) as error:
        raise SyllogError(f"cannot read {path}: it is not a whole Parquet file") from error
    columns = {name.removesuffix(".bytes"): table[name] for name in table.column_names}
    if "image" not in columns or columns["image"].type not in (
        pa.binary(),
        pa.large_binary(),
        pa.binary_view(),
    ):
        raise SyllogError(
            f"{path} needs a column 'image' that holds each file's bytes"
            + did_you_mean("image", columns.keys() - {"image"})
        )

    def texts(name: str) -> list[str | None]:
        values = columns[name].to_pylist() if name in columns else [None] * len(table)
        return [None if value is None else str(value) for value in values]

    names = [name or str(row) for row, name in enumerate(texts("name"))]
    return Images(names, [data or b"" for data in columns["image"].to_pylist()], texts("label"))
