import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from syllog import SyllogError, SyllogWarning
from syllog.vision import images, read_images


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("L", 90, "PNG", (90, 90, 90)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("1", 1, "BMP", (255, 255, 255)),
        ("RGBA", (9, 9, 9, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
    ],
)
def test_any_mode_and_size_becomes_square_rgb(mode, colour, kind, expected):
    pixels = np.asarray(images.decode(encoded(Image.new(mode, (301, 7), colour), kind), 16))
    np.testing.assert_allclose(pixels, np.full((16, 16, 3), expected), atol=2)


def test_exif_rotation_is_applied():
    upright, exif = Image.new("RGB", (40, 80), "white"), Image.Exif()
    upright.paste("black", (0, 0, 40, 40))
    exif[0x0112] = 6
    pixels = np.asarray(
        images.decode(encoded(upright.rotate(90, expand=True), "JPEG", exif=exif), 8)
    )
    assert pixels[0].max() < 20
    assert pixels[-1].min() > 235


def test_unreadable_files_are_named_and_left_out(folder, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 2000)
    whole = next(folder.glob("toys/car/*")).read_bytes()
    bad = {"cut.png": whole[:200], "empty.jpg": b"", "huge.png": encoded(Image.new("L", (99, 99)))}
    for name, data in (bad | {".DS_Store": b"", "notes.txt": b""}).items():
        (folder / "toys/car" / name).write_bytes(data)
    found = read_images("toys")
    message = "3 unreadable: car/cut.png .*car/empty.jpg .*car/huge.png .more than 2,000 pixels"
    with pytest.warns(SyllogWarning, match=message):
        kept = [row for rows, _ in found.batches(8) for row in rows]
    assert len(kept) == 40
    assert all(found.names[row].startswith(f"{found.labels[row]}/") for row in kept)


def test_parquet_with_plain_or_nested_bytes(tmp_path):
    data = encoded(Image.new("RGB", (5, 5), "red"))
    for column in ([data], [{"bytes": data, "path": "x.png"}]):
        pq.write_table(pa.table({"image": column, "label": [3]}), tmp_path / "i.parquet")
        found = read_images(tmp_path / "i.parquet")
        assert (found.sources, found.labels) == ([data], ["3"])
    pq.write_table(pa.table({"images": [data]}), tmp_path / "i.parquet")
    with pytest.raises(SyllogError, match="needs a column 'image'"):
        read_images(tmp_path / "i.parquet")
