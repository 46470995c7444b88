"""Images from class folders or Parquet, as square RGB pixels."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from syllog.errors import SyllogError, SyllogWarning, did_you_mean
from syllog.progress import progress

MAX_PIXELS = 80_000_000
BATCH = 64

_NOT_IMAGES = {".csv", ".db", ".html", ".ini", ".json", ".md", ".rules", ".safetensors", ".txt"}
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


@dataclass(frozen=True)
class Images:
    """Image files or their bytes, decoded when needed. A label is None where there is none."""

    names: Sequence[str]
    sources: Sequence[Path | bytes]
    labels: Sequence[str | None]

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Sequence[int]) -> "Images":
        return Images(*([part[row] for row in rows] for part in vars(self).values()))

    def batches(self, size: int) -> Iterator[tuple[list[int], Tensor]]:
        """The rows that can be read and their pixels. One warning names the others."""
        failures = []
        with progress("Reading images", len(self)) as report:
            for start in range(0, len(self), BATCH):
                decoded = {}
                for row in range(start, min(start + BATCH, len(self))):
                    try:
                        decoded[row] = np.asarray(decode(self.sources[row], size))
                    except SyllogError as error:
                        failures.append(f"{self.names[row]} ({error})")
                if decoded:
                    pixels = torch.from_numpy(np.stack([*decoded.values()]))
                    yield list(decoded), pixels.permute(0, 3, 1, 2)
                report(start + BATCH)
        if len(failures) == len(self):
            raise SyllogError(f"no image can be read; check {', '.join(failures[:3])}")
        if failures:
            message = f"left out {len(failures)} unreadable: {', '.join(failures)}"
            warnings.warn(message, SyllogWarning, stacklevel=2)


def read_images(path: str | os.PathLike[str]) -> Images:
    """One image, a folder whose subfolders name the classes, or a Parquet file.

    A Parquet file has the files' bytes in a column `image`, and perhaps `label` and `name`.
    """
    path = Path(path)
    if not path.exists():
        raise SyllogError(f"cannot read {path}: there is no such file or folder")
    if path.is_dir():
        images = _read_folder(path)
    elif path.suffix.lower() == ".parquet":
        images = _read_parquet(path)
    else:
        images = Images([path.name], [path], [None])
    if not len(images):
        raise SyllogError(f"there are no images in {path}; give a folder or file that has some")
    return images


def decode(source: Path | bytes, size: int) -> Image.Image:
    """The image upright, on white where it is transparent, and scaled to size x size."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about metadata, and sizes refused below
            Image.open(
                io.BytesIO(source) if isinstance(source, bytes) else source, "r", _FORMATS
            ) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"more than {MAX_PIXELS:,} pixels")
            image.draft(
                None, (2 * size, 2 * size)
            )  # a large JPEG decodes at a fraction of its size
            return _to_rgb(ImageOps.exif_transpose(image)).resize(
                (size, size), Image.Resampling.BICUBIC
            )
    except Image.UnidentifiedImageError as error:
        raise SyllogError("not an image in a known format") from error
    except _UNREADABLE as error:
        raise SyllogError(getattr(error, "strerror", None) or str(error)) from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
        image = Image.fromarray((np.asarray(image).clip(0, 65_535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _read_folder(folder: Path) -> Images:
    found = [
        (Path(parent) / name).relative_to(folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    ]
    files = sorted(
        file
        for file in found
        if file.suffix.lower() not in _NOT_IMAGES and not any(p.startswith(".") for p in file.parts)
    )
    labels = [file.parts[0] if len(file.parts) > 1 else None for file in files]
    return Images([file.as_posix() for file in files], [folder / file for file in files], labels)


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
