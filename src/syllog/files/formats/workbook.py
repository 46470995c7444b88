"""A spreadsheet as a grid of text."""

import re
import zipfile
import zlib
from collections.abc import Collection
from datetime import date
from io import BytesIO
from xml.etree import ElementTree

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, warn
from syllog.files.cells.numerals import EITHER_MARK, PLAIN
from syllog.files.cells.strings import matches, replace
from syllog.files.formats.sheets import Survey, counts_from_1904, repaired, survey
from syllog.files.layout.headers import count_names
from syllog.files.options import ReadOptions
from syllog.files.size_limits import check_unpacked
from syllog.tables import fold

_DAMAGE = (
    *(fastexcel.FastExcelError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error),
    *(EOFError, KeyError, RuntimeError, StopIteration),
)
_EARLY_DAY = r"1899-12-31|190[04]-0[12]-\d\d"


def read_workbook(
    data: bytes, options: ReadOptions, wanted: Collection[str]
) -> tuple[pa.Table, bool]:
    """Every row of the sheet as text, with numbers at their full precision.

    The second result says whether each point in them is known to be a decimal point.
    """
    try:
        book = _Book(data)
        name = _choose_sheet(book, options.get("sheet"), wanted)
        skipped = (options.get("header_row") or 1) - 1
        if book.load(name, "string").height <= skipped:
            raise SyllogError(f"sheet {name!r} has no rows; it needs a header and data below it")
        pairs = zip(book.columns(name, "string"), book.columns(name, "float"), strict=True)
        columns = [_as_shown(text, floats, book.day_zero) for text, floats in pairs]
        has_points = not (options.get("decimal") == "," or any(map(_has_comma, columns)))
        if not has_points or any(map(_is_unclear, columns)):
            # Only true numbers convert to booleans; text such as "1.234" does not.
            numbers = book.columns(name, "boolean")
            typed = (x.filter(y.is_null()) for x, y in zip(columns, numbers, strict=True))
            if not (has_points := has_points and not any(map(_is_unclear, typed))):
                columns = list(map(_pin_point, columns, numbers))
    except _DAMAGE as error:
        raise SyllogError(
            "the file is damaged, has a password or is not a workbook; save it again as xlsx or CSV"
        ) from error
    found = book.surveys[name]
    if hidden := [row for row in found.hidden_rows if row > skipped]:
        warn(
            f"read {len(hidden):,} row(s) that the sheet hides or filters out, the first being row "
            f"{hidden[0]}; to leave them out, copy the visible rows to a new sheet"
        )
    columns = _fill_merges(columns, found)
    grid = pa.table({str(at): column for at, column in enumerate(columns)})
    return grid.slice(skipped), has_points


class _Book:
    """A workbook whose sheets are checked against the limits, and then loaded once."""

    def __init__(self, data: bytes) -> None:
        self._packed = len(data)
        self._archive = zipfile.ZipFile(BytesIO(data)) if data.startswith(b"PK") else None
        if self._archive:  # A sheet is read whole, so the stated sizes must be small, and true.
            check_unpacked(sum(part.file_size for part in self._archive.infolist()), len(data))
            if self._archive.testzip():
                raise zipfile.BadZipFile
        self._reader = fastexcel.read_excel(data)
        self._loaded: dict[tuple[str, str], fastexcel.ExcelSheet] = {}
        self.names = self._reader.sheet_names
        self.surveys: dict[str, Survey] = {}
        is_mac = self._archive is not None and counts_from_1904(self._archive)
        self.day_zero = date(1904, 1, 1) if is_mac else date(1899, 12, 31)

    def load(self, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        if name not in self.surveys:
            archive = self._archive
            found = self.surveys[name] = (
                survey(archive, name, self._packed) if archive else Survey()
            )
            if archive and found.needs_repair:
                data = repaired(archive, name, found.has_dummies)
                self._archive = zipfile.ZipFile(BytesIO(data))
                self._reader = fastexcel.read_excel(data)
        if (name, dtype) not in self._loaded:
            sheet = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
            self._loaded[name, dtype] = sheet
        return self._loaded[name, dtype]

    def columns(self, name: str, dtype: fastexcel.DType) -> list[pa.Array]:
        return list(self.load(name, dtype).to_arrow().columns)


def _choose_sheet(book: _Book, given: str | None, wanted: Collection[str]) -> str:
    """The visible table with the most of the wanted names, and of those the largest."""
    if not book.names:
        raise SyllogError("the workbook has no sheets; save it again as xlsx or CSV")
    if given is not None:
        for name in book.names:
            if fold(name) == fold(str(given)):
                return name
        raise SyllogError(f"the workbook has no sheet {given!r}; give --sheet one of {book.names}")
    sheets = {name: book.load(name, "string") for name in book.names}
    visible = [name for name in sheets if sheets[name].visible == "visible"] or book.names
    tables = [name for name in visible if min(sheets[name].height, sheets[name].width) > 1]
    if len(tables) > 1 and wanted:
        hits = {name: _most_names(book.columns(name, "string"), wanted) for name in tables}
        tables = [name for name in tables if hits[name] == max(hits.values())]
    largest = max(tables or visible, key=lambda name: sheets[name].height * sheets[name].width)
    if len(tables) > 1:
        warn(f"read {largest!r}, the largest of the sheets {tables}; choose another with --sheet")
    return largest


def _most_names(columns: list[pa.Array], wanted: Collection[str]) -> int:
    rows = zip(*(column[:30].fill_null("").to_pylist() for column in columns), strict=True)
    return max(count_names(row, wanted) for row in rows)


def _fill_merges(columns: list[pa.Array], found: Survey) -> list[pa.Array]:
    """A cell that is merged down a column is the value of each."""
    sources: dict[int, np.ndarray] = {}
    for column, top, end in found.merges:
        if 0 <= (at := column - found.first_column) < len(columns):
            if at not in sources:
                sources[at] = np.arange(len(columns[at]))
            sources[at][top:end] = top
    return [x.take(sources[at]) if at in sources else x for at, x in enumerate(columns)]


def _as_shown(text: pa.Array, floats: pa.Array, day_zero: date) -> pa.Array:
    """Undo what fastexcel does to text: nine decimals at most, and a day and time for both."""
    text = text.fill_null("")
    read = pc.if_else(matches(text, PLAIN), text, None).cast(pa.float64())
    rounded = pc.not_equal(read, floats).fill_null(False)
    if rounded.true_count:
        text = pc.if_else(rounded, floats.cast(pa.string()), text)
    moments = text.filter(matches(text, r"^\d{4}-\d\d-\d\d \d\d:"))
    if matches(moments, f"^{day_zero} ").any() and matches(moments, f"^({_EARLY_DAY})").all():
        text = pa.array([x and _as_duration(x, day_zero) for x in text.to_pylist()])
    elif len(moments) and matches(moments, " 00:00:00$").all():
        text = replace(text, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    return text.cast(pa.large_string())


def _as_duration(text: str, day_zero: date) -> str:
    """A spreadsheet keeps a time of day or a duration as a moment from its day zero on."""
    if not (found := re.match(rf"({_EARLY_DAY}) (\d\d)(:.*)", text)):
        return text
    days = (date.fromisoformat(found[1]) - day_zero).days
    return f"{24 * days + int(found[2]):02}{found[3]}"


def _has_comma(text: pa.Array) -> bool:
    return bool(matches(text, r"\d,\d").any())


def _is_unclear(text: pa.Array) -> bool:
    """Whether most points could also mark thousands."""
    pointed = text.filter(pc.match_substring(text, "."))
    return bool(2 * matches(pointed, r"^\D*[1-9]\d{0,2}\.\d{3}\D*$").sum() > len(pointed))


def _pin_point(text: pa.Array, booleans: pa.Array) -> pa.Array:
    """Write the number 1.234 as 1.2340, so that its point is not taken to mark thousands."""
    unclear = pc.and_(booleans.is_valid(), matches(text, EITHER_MARK))
    return pc.if_else(unclear, replace(text, r"(\d)$", r"\10"), text)
