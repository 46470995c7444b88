import io
import os
import random
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from syllog import SyllogError, SyllogWarning
from syllog.vision import Images, images, read_images
from syllog.vision.concepts import image_targets


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("L", 90, "PNG", (90, 90, 90)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("I;16", 90 * 257, "PPM", (90, 90, 90)),
        ("F", 90 / 255, "TIFF", (90, 90, 90)),
        ("1", 1, "BMP", (255, 255, 255)),
        ("RGBA", (9, 9, 9, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
    ],
)
def test_any_mode_and_size_becomes_square_rgb(mode, colour, kind, expected):
    pixels = np.asarray(images.decode(encoded(Image.new(mode, (301, 7), colour), kind), 16))
    np.testing.assert_allclose(pixels, np.full((16, 16, 3), expected), atol=2)


def test_pixels_of_unknown_range_are_refused_and_not_read_as_black():
    with pytest.raises(SyllogError, match="no fixed range"):
        images.decode(encoded(Image.new("I", (9, 9), 200), "TIFF"), 8)


def test_the_limit_counts_the_pixels_that_are_decoded(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 10_000)
    large = Image.new("RGB", (640, 640), "white")
    assert np.asarray(images.decode(encoded(large, "JPEG"), 8)).min() > 250
    with pytest.raises(SyllogError, match="more than 10,000 pixels"):
        images.decode(encoded(large)[:100], 8)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "GIF"])
def test_a_damaged_image_is_read_or_refused(kind):
    exif, rng, read = Image.Exif(), random.Random(0), 0
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})
    whole = encoded(Image.linear_gradient("L").resize((16, 16)), kind, exif=exif.tobytes())
    for _ in range(100):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        with suppress(SyllogError):
            read += images.decode(bytes(data), 8).size == (8, 8)
    assert 0 < read < 100


def test_a_folder_as_people_have_it(tmp_path):
    (tmp_path / "cafe\u0301/.cache").mkdir(parents=True)
    (tmp_path / "cafe\u0301/back").symlink_to(tmp_path)
    for name in ("A.JPG", ".cache/b.png", "Labels.XLSX", os.fsdecode(b"\xe9.png")):
        (tmp_path / "cafe\u0301" / name).touch()
    found = read_images(tmp_path)
    assert found.names == ["caf\xe9/A.JPG", "caf\xe9/\ufffd.png"]
    assert found.labels == ["caf\xe9"] * 2


def test_a_label_finds_its_image_however_it_is_spelled():
    names = ["cat/IMG_1.JPG", "cat/2.png", "dog/2.png", "dog/3.png"]
    found = Images(names, [b""] * 4, [None] * 4)
    labels = {"img_1.jpg": {"fur": 0.25}, "dog\\2.png": {"fur": 0.5}, "3": {"fur": 1}}
    np.testing.assert_array_equal(image_targets(labels, found, ["fur"]).T, [[0.25, np.nan, 0.5, 1]])
    for wrong, message in (({"2.png": {}}, "there are 2"), ({"3": {}, "3.png": {}}, "keep one")):
        with pytest.raises(SyllogError, match=message):
            image_targets(wrong, found, ["fur"])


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
