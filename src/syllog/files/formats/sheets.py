"""What an xlsx sheet's XML says, and fastexcel does not: its extent, merges and hidden rows.

fastexcel fills the whole rectangle around a sheet's values, and ends the process if that fails.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.files.cells.markers import UNSAVED
from syllog.files.cells.strings import matches
from syllog.files.size_limits import check_span, check_unpacked
from syllog.files.threads import in_threads

_BLOCK_BYTES = 2**22
_END_BYTES = 2**15
_FILLED = re.compile(rb' r="([A-Z]{1,3}\d{1,9})"[^>]*+(?<!/)>')
_NAME = re.compile(rb' r="[A-Z]+1"[^>]* t="(?:s|inlineStr)"[^>]*+(?<!/)>')
_SHARED = re.compile(rb' t="s"[^>]*+><[^>]*+>(\d+)')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
_HIDDEN = re.compile(rb'<row(?=[^>]* hidden="(?:1|true)")[^>]*? r="(\d+)"[^>]*+(?<!/)><c')
_RARITIES = 'geCell|hidden|<f|:f[ >/]| t="e"'
# A cell with a formula: its attributes and its result.
_FORMULA = re.compile(
    rb"<c\b([^>]*+)(?<!/)><f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)(?:<v ?/>|<v>([^<]*+)</v>)?</c>"
)
# fastexcel fails on an error that is newer than these, such as #SPILL!.
_NEW_ERROR = re.compile(
    rb'( t="e"[^>]*+>(?:<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>))?<v>)'
    rb"(?!#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)<)[^<]++"
)


@dataclass
class Survey:
    """`merges` of several rows are (first column, first row, row after the last), counted from 0.

    `wide_merges` are the same for those that also span several columns.

    `has_dummies` says that the formulas' results are placeholders. `starts_with_names` says that
    row 1 has only texts, and as many as the sheet has columns.
    """

    is_visible: bool = True
    first_column: int = 0
    merges: list[tuple[int, int, int]] = field(default_factory=list)
    wide_merges: list[tuple[int, int, int]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    needs_repair: bool = False
    has_dummies: bool = False
    n_rows: int = 0
    n_filled: int = 0
    n_booleans: int = 0
    starts_with_names: bool = False
    # The results of the formulas, of which two different ones are enough to keep.
    results: set[bytes] = field(default_factory=set)


def survey(archive: ZipFile, sheet: str, packed: int) -> Survey:
    """Check a sheet against the limits. Other formats than xlsx give an empty survey."""
    found, member = Survey(), _member(archive, sheet)
    if member is None:
        return found
    found.is_visible = _entry(archive, sheet).get("state", "visible") == "visible"
    lengths = _string_lengths(archive)
    columns: set[int] = set()
    n_bytes = n_names = 0
    for block in in_threads(_Block, _blocks(archive, member)):
        xml = block.xml
        if not found.n_filled:
            n_names = len(_NAME.findall(xml, 0, max(xml.find(b"row>"), 0)))
        columns |= {*map(_position, block.letters)}
        found.n_rows = max(found.n_rows, block.last_row)
        found.n_filled += block.n_filled
        found.n_booleans += block.n_booleans
        if lengths.max(initial=0) > 200:  # A long text is stored once, and read for each use.
            uses = Counter(_SHARED.findall(xml)).items()
            n_bytes += sum(int(lengths[int(at) :][:1].sum()) * count for at, count in uses)
        if not block.is_ordinary:
            _note_rarities(_as_excel_writes(xml), found)
    # Some programs write 0 for every result, and ask the spreadsheet to calculate on opening.
    found.has_dummies = found.results == {b"0"} and bool(
        re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    )
    found.needs_repair |= found.has_dummies
    found.first_column = min(columns, default=0)
    width = max(columns, default=0) - found.first_column + 1
    found.starts_with_names = n_names == width
    check_span(found.n_rows, width, found.n_filled)
    check_unpacked(n_bytes, packed)
    return found


def check_sizes(archive: ZipFile) -> None:
    """Read each part, which fails if its stated size is untrue. A sheet is left to its survey."""
    has_surveys = "xl/workbook.xml" in archive.namelist()
    for part in archive.infolist():
        if not (has_surveys and part.filename.startswith("xl/worksheets/sheet")):
            archive.read(part)


def repaired(archive: ZipFile, sheet: str, has_dummies: bool) -> bytes:
    """The workbook with #N/A for this sheet's newer errors, and `UNSAVED` for absent results."""

    def mark(cell: re.Match[bytes]) -> bytes:
        if not (has_dummies or _is_unsaved(cell[1], cell[2])):
            return cell[0]
        untyped = re.sub(rb'\st="\w*"', b"", cell[1])
        return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (untyped, UNSAVED.encode())

    member, data = _member(archive, sheet), BytesIO()
    with ZipFile(data, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if name == member:
                content = _NEW_ERROR.sub(rb"\1#N/A", _FORMULA.sub(mark, _as_excel_writes(content)))
            copy.writestr(name, content)
    return data.getvalue()


def counts_from_1904(archive: ZipFile) -> bool:
    """Whether the workbook counts days from 1904, as older ones from a Mac do."""
    return "xl/workbook.xml" in archive.namelist() and bool(
        re.search(rb'date1904="(1|true)"', archive.read("xl/workbook.xml"))
    )


def shows_durations(archive: ZipFile) -> bool:
    """Whether some cells have a format such as [h]:mm, of which number 46 is built in."""
    return "xl/styles.xml" in archive.namelist() and bool(
        re.search(
            rb'(?i)formatCode="[^"]*\[(h+|m+|s+)\]|numFmtId="46"', archive.read("xl/styles.xml")
        )
    )


class _Block:
    """Some rows of a sheet's XML, and the extent of the cells in them that have content.

    Listing every cell takes half as long as loading the sheet. So only the block's end is listed,
    and one search makes sure that no other cell lies outside its columns or below its last row.
    Arrow and NumPy do the searching and counting, so that several threads can share the blocks.

    `is_ordinary` says that the block has no merge, hidden row, formula or error.
    """

    def __init__(self, xml: bytes) -> None:
        self.xml = xml
        self.letters, self.last_row, _ = _listed(xml[-_END_BYTES:])
        self.n_filled = _count(xml, b"</c>")
        self.n_booleans = _count(xml, b'="b"') if b"b" in xml else 0
        outside = _outside(self.letters, self.last_row) if self.n_filled else ""
        self.is_ordinary = not _occurs(f"{outside}|{_RARITIES}", xml)
        if not self.is_ordinary and _occurs(outside, xml):
            self.letters, self.last_row, self.n_filled = _listed(xml)


def _as_excel_writes(xml: bytes) -> bytes:
    """The XML without prefixes, as in .NET's <x:row>, and without indentation around cells."""
    if b":row" in xml:
        xml = re.sub(rb"(</?)\w+:", rb"\1", xml)
    if b"> " in xml or b"\n" in xml:
        xml = re.sub(rb">\s++(?=<(?:[cfv]\b|/c>))", b">", xml)
    return xml


def _note_rarities(xml: bytes, found: Survey) -> None:
    """Add the merges, hidden rows, formulas and errors of some rows to the survey."""
    for left, top, right, bottom in _MERGE.findall(xml) if _has(xml, b"geCell") else ():
        if top != bottom:
            merges = found.merges if left == right else found.wide_merges
            merges.append((_position(left.decode()), int(top) - 1, int(bottom)))
    if _has(xml, b"hidden"):
        found.hidden_rows += map(int, _HIDDEN.findall(xml))
    formulas = _FORMULA.findall(xml) if b"f" in xml else []
    found.results |= {result for _, result in formulas} if len(found.results) < 2 else set()
    found.needs_repair |= any(_is_unsaved(rest, result) for rest, result in formulas)
    found.needs_repair |= b"#" in xml and bool(_NEW_ERROR.search(xml))


def _outside(letters: list[str], last_row: int) -> str:
    """A pattern for the place of a cell that is outside these columns or below this row."""
    if not letters:
        return ' r="[A-Z]'
    first, last = min(letters, key=_position), max(letters, key=_position)
    left = [f"[A-Z]{{{length}}}" for length in range(1, len(first))]
    left += _differing(first, ascii_uppercase[::-1])
    right = [f"[A-Z]{{{len(last) + 1},}}", *_differing(last, ascii_uppercase)]
    below = [rf"\d{{{len(str(last_row)) + 1}}}", *_differing(str(last_row), digits)]
    return rf' r="(?:(?:{"|".join(left + right)})\d|[A-Z]+(?:{"|".join(below)}))'


def _differing(word: str, alphabet: str) -> list[str]:
    """Patterns for the words of the same length that come after this one in the alphabet."""
    return [
        f"{word[:at]}[{later}][{alphabet}]{{{len(word) - at - 1}}}"
        for at, sign in enumerate(word)
        if (later := alphabet.partition(sign)[2])
    ]


def _occurs(pattern: str, xml: bytes) -> bool:
    ends = pa.py_buffer(np.array([0, len(xml)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(xml)])
    return bool(matches(whole, pattern)[0])


def _count(xml: bytes, four_bytes: bytes) -> int:
    """How often the four bytes occur. Comparing them as one number is quickest."""
    wanted = np.frombuffer(four_bytes, np.uint32)
    shifted = (np.frombuffer(xml, np.uint32, (len(xml) - at) // 4, at) for at in range(4))
    return sum(int(np.count_nonzero(each == wanted)) for each in shifted) if len(xml) > 3 else 0


def _listed(block: bytes) -> tuple[list[str], int, int]:
    places = pa.array(_FILLED.findall(block), pa.string())
    letters = pc.unique(pc.ascii_rtrim(places, "0123456789")).to_pylist()
    rows = pc.ascii_ltrim(places, "ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pa.int64())
    return letters, pc.max(rows).as_py() or 0, len(places)


def _is_unsaved(attributes: bytes, result: bytes | None) -> bool:
    """A formula whose result is text may well have given an empty one."""
    return not result and b't="str"' not in attributes


def _has(block: bytes, word: bytes) -> bool:
    """Rows of numbers have few letters, and the search for one byte is many times faster."""
    return word[:1] in block and word in block


def _entry(archive: ZipFile, sheet: str) -> ElementTree.Element:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    return next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)


def _member(archive: ZipFile, sheet: str) -> str | None:
    if "xl/workbook.xml" not in archive.namelist():
        return None
    entry = _entry(archive, sheet)
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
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
            last = more.rfind(b"row>")
            if last < 0:
                rest += more
            else:
                end = last + len(b"row>")
                yield rest + memoryview(more)[:end]
                rest = more[end:]
        yield rest


def _position(letters: str) -> int:
    """A is 0 and AA is 26."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
