"""What an xlsx sheet's XML says, and fastexcel does not: its extent, merges and formulas.

fastexcel fills the whole rectangle around a sheet's values, and ends the process if that fails.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.files.size_limits import check_span, check_unpacked

_BLOCK_BYTES = 2**22
_FILLED = re.compile(rb' r="([A-Z]{1,3}\d{1,9})"[^>]*+(?<!/)>')
_SHARED = re.compile(rb' t="s"[^>]*+><[^>]*+>(\d+)')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')
_UNCOMPUTED = re.compile(rb'>(?<!t="str">)<f>[^<]*+</f>(?:<v ?/>|<v></v>|</c>)')


@dataclass
class Survey:
    """`merges` within a column are (column, first row, row after the last), counted from 0."""

    first_column: int = 0
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    n_uncomputed: int = 0


def survey(archive: ZipFile, sheet: str, packed: int) -> Survey:
    """Check a sheet against the limits. Other formats than xlsx give an empty survey."""
    found, member = Survey(), _member(archive, sheet)
    if member is None:
        return found
    lengths = _string_lengths(archive)
    columns: set[int] = set()
    n_rows = n_filled = n_bytes = 0
    for block in _blocks(archive, member):
        places = pa.array(_FILLED.findall(block), pa.string())
        columns.update(map(_position, pc.unique(pc.ascii_rtrim(places, "0123456789")).to_pylist()))
        rows = pc.ascii_ltrim(places, "ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pa.int64())
        n_rows, n_filled = max(n_rows, pc.max(rows).as_py() or 0), n_filled + len(places)
        if lengths.max(initial=0) > 200:  # A long text is stored once, and read for each use.
            uses = Counter(_SHARED.findall(block)).items()
            n_bytes += sum(int(lengths[int(at) :][:1].sum()) * count for at, count in uses)
        for letters, top, bottom in _MERGE.findall(block):
            found.merges.append((_position(letters.decode()), int(top) - 1, int(bottom)))
        found.n_uncomputed += len(_UNCOMPUTED.findall(block)) if b"<f>" in block else 0
    found.first_column = min(columns, default=0)
    check_span(n_rows, max(columns, default=0) - found.first_column + 1, n_filled)
    check_unpacked(n_bytes, packed)
    return found


def _member(archive: ZipFile, sheet: str) -> str | None:
    if "xl/workbook.xml" not in archive.namelist():
        return None
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _string_lengths(archive: ZipFile) -> np.ndarray:
    if "xl/sharedStrings.xml" not in archive.namelist():
        return np.zeros(0)
    ends = re.finditer(rb"si>", archive.read("xl/sharedStrings.xml"))
    places = np.fromiter((end.start() for end in ends), np.int64)
    return places[1::2] - places[: len(places) // 2 * 2 : 2]


def _blocks(archive: ZipFile, member: str) -> Iterator[bytes]:
    """The XML in pieces that end where a row does."""
    with archive.open(member) as file:
        rest = b""
        while more := file.read(max(_BLOCK_BYTES, len(rest))):
            block, end, rest = (rest + more).rpartition(b"row>")
            yield block + end
        yield rest


def _position(letters: str) -> int:
    """A is 0 and AA is 26."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
