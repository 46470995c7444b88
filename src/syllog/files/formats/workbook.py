"""A spreadsheet as a grid of text."""

import logging
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from io import BytesIO
from xml.etree import ElementTree

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, warn
from syllog.files.cells.numerals import EITHER_MARK, PLAIN, as_floats, narrow
from syllog.files.cells.strings import Mask, matches, may_contain, replace, to_numpy
from syllog.files.formats.sheets import (
    Survey,
    check_sizes,
    counts_from_1904,
    repaired,
    shows_durations,
    survey,
)
from syllog.files.layout.grid import any_filled
from syllog.files.layout.headers import count_names
from syllog.files.options import ReadOptions
from syllog.files.size_limits import check_unpacked
from syllog.files.threads import in_threads
from syllog.process_state import SharedSetting
from syllog.tables import fold

_DAMAGE = (
    *(fastexcel.FastExcelError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error),
    *(EOFError, KeyError, RuntimeError, StopIteration),
)
_CONVERTED = rf"{PLAIN}|^\d{{4}}-\d\d-\d\d \d\d:"  # what a number or a date among texts becomes
PLAIN_CELLS = 10_000  # With fewer, the second load of a sheet takes too little time to save.
# fastexcel writes a duration as a moment. These days cover a year or more from either day zero.
_EARLY_DAY = r"1899-12-31|190[0-4]-\d\d-\d\d"


@contextmanager
def _mute_fastexcel() -> Iterator[None]:
    """It logs that it cannot tell the type of an empty column, which is no news to the user."""
    logger = logging.getLogger("fastexcel.types.dtype")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


_MUTED = SharedSetting(_mute_fastexcel)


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
        if book.shape(name)[0] <= skipped:
            raise SyllogError(f"sheet {name!r} has no rows; it needs a header and data below it")
        columns, mixed = book.texts(name)
        has_points = not (options.get("decimal") == "," or any(map(_has_comma, mixed)))
        if not has_points or any(map(_is_unclear, mixed)):
            numbers = book.numbers(name)
            words = (x.filter(~y) for x, y in zip(columns, numbers, strict=True))
            if not (has_points := has_points and not any(map(_is_unclear, words))):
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
            check_sizes(self._archive)
        self._reader = fastexcel.read_excel(data)
        self._loaded: dict[tuple[str, str], fastexcel.ExcelSheet] = {}
        self._plains: dict[str, pa.RecordBatch | None] = {}
        self._visible: dict[str, bool] = {}
        self.names = self._reader.sheet_names
        self.surveys: dict[str, Survey] = {}
        is_mac = self._archive is not None and counts_from_1904(self._archive)
        self.day_zero = date(1904, 1, 1) if is_mac else date(1899, 12, 31)
        self.has_durations = self._archive is not None and shows_durations(self._archive)

    def shape(self, name: str) -> tuple[int, int]:
        if (plain := self._plain(name)) is not None:
            return len(plain) + 1, plain.num_columns
        sheet = self._load(name, "string")
        return sheet.height, sheet.width

    def is_visible(self, name: str) -> bool:
        self.shape(name)
        return self._visible[name]

    def texts(self, name: str) -> tuple[list[pa.Array], list[pa.Array]]:
        """Every column as text, and apart from that those in which someone may have typed text."""
        if (plain := self._plain(name)) is None:
            pairs = zip(self._columns(name, "string"), self._columns(name, "float"), strict=True)
            columns = [_as_shown(text, floats, self) for text, floats in pairs]
            return columns, columns
        named = zip(plain.schema.names, in_threads(_as_text, plain.columns), strict=True)
        columns = [pa.concat_arrays([pa.array([name], x.type), x]) for name, x in named]
        kinds = zip(columns, plain.schema.types, strict=True)
        return columns, [x if pa.types.is_string(kind) else x[:1] for x, kind in kinds]

    def top_rows(self, name: str) -> Iterable[Sequence[str]]:
        if (plain := self._plain(name)) is not None:
            return [plain.schema.names]
        tops = (column[:30].fill_null("").to_pylist() for column in self._columns(name, "string"))
        return zip(*tops, strict=True)

    def numbers(self, name: str) -> list[Mask]:
        """Which cells are true numbers. They convert to booleans, and the text "1.234" does not."""
        return [to_numpy(column.is_valid()) for column in self._columns(name, "boolean")]

    def _survey(self, name: str) -> Survey:
        if name not in self.surveys:
            archive = self._archive
            self.surveys[name] = survey(archive, name, self._packed) if archive else Survey()
            if archive and self.surveys[name].needs_repair:
                data = repaired(archive, name, self.surveys[name].has_dummies)
                self._archive = zipfile.ZipFile(BytesIO(data))
                self._reader = fastexcel.read_excel(data)
        return self.surveys[name]

    def _plain(self, name: str) -> pa.RecordBatch | None:
        """A large sheet from one load, if it is names above columns that are each of one type."""
        if name not in self._plains:
            found, self._plains[name] = self._survey(name), None
            if found.starts_with_names and found.n_filled >= PLAIN_CELLS and not found.needs_repair:
                with _MUTED, suppress(fastexcel.FastExcelError):  # It refuses some mixed types.
                    # An eager load is the quickest, but does not tell whether the sheet is hidden.
                    cells = self._reader.load_sheet(name, schema_sample_rows=None, eager=True)
                    self._visible[name] = found.is_visible
                    self._plains[name] = cells if _lost_nothing(cells, found) else None
        return self._plains[name]

    def _load(self, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        if (name, dtype) not in self._loaded:
            self._survey(name)
            sheet = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
            self._loaded[name, dtype], self._visible[name] = sheet, sheet.visible == "visible"
        return self._loaded[name, dtype]

    def _columns(self, name: str, dtype: fastexcel.DType) -> list[pa.Array]:
        return list(self._load(name, dtype).to_arrow().columns)


def _lost_nothing(cells: pa.RecordBatch, found: Survey) -> bool:
    """Whether fastexcel's own types kept every cell and name of the sheet as it is.

    It drops NA among numbers, takes booleans among them for numbers, rounds numbers among texts,
    and renames a column whose name is empty or taken.
    """
    names, n_values, n_booleans = cells.schema.names, cells.num_columns, 0
    if any(x.startswith("__UNNAMED__") or re.sub(r"_\d+$", "", x) in {*names} - {x} for x in names):
        return False
    for column in cells.columns:
        n_values += len(column) - column.null_count
        if pa.types.is_boolean(column.type):
            n_booleans += len(column) - column.null_count
        elif pa.types.is_floating(column.type):
            if pc.any(pc.is_nan(column)).as_py():
                return False
        elif pa.types.is_timestamp(column.type):
            moments = to_numpy(column.drop_null())
            if (moments < np.datetime64("1905")).any() or (
                moments != moments.astype("M8[s]")
            ).any():
                return False
        elif not pa.types.is_string(column.type) or matches(pc.unique(column), _CONVERTED).any():
            return False
    counts = len(cells) + 1, n_values, n_booleans
    return counts == (found.n_rows, found.n_filled, found.n_booleans)


def _as_text(cells: pa.Array) -> pa.Array:
    """A column of one type, in the spelling that `_as_shown` gives."""
    if pa.types.is_timestamp(cells.type):
        is_days = pc.all(pc.equal(pc.floor_temporal(cells, unit="day"), cells)).as_py()
        cells = cells.cast(pa.date32() if is_days else pa.timestamp("s"))
    elif pa.types.is_floating(cells.type) and not cells.null_count:
        cells = pa.array(narrow(to_numpy(cells)))  # Integers are written several times faster.
    text = cells.cast(pa.large_string())
    if pa.types.is_floating(cells.type) and may_contain(text, [b"e"]):
        # Arrow writes an exponent sooner than fastexcel, which would spoil long identifiers.
        powers = matches(text, "e")
        numbers = cells.filter(powers).to_pylist()
        fixed = pa.array([f"{x:.9f}".rstrip("0").rstrip(".") for x in numbers], text.type)
        text = pc.replace_with_mask(text, pa.array(powers), _unrounded(fixed, pa.array(numbers)))
    return text.fill_null("")


def _choose_sheet(book: _Book, given: str | None, wanted: Collection[str]) -> str:
    """The visible table with the most of the wanted names, and of those the largest."""
    if not book.names:
        raise SyllogError("the workbook has no sheets; save it again as xlsx or CSV")
    if given is not None:
        for name in book.names:
            if fold(name) == fold(str(given)):
                return name
        raise SyllogError(f"the workbook has no sheet {given!r}; give --sheet one of {book.names}")
    visible = [name for name in book.names if book.is_visible(name)] or book.names
    tables = [name for name in visible if min(book.shape(name)) > 1]
    if len(tables) > 1 and wanted:
        hits = {
            name: max(count_names(row, wanted) for row in book.top_rows(name)) for name in tables
        }
        tables = [name for name in tables if hits[name] == max(hits.values())]
    largest = max(tables or visible, key=lambda name: math.prod(book.shape(name)))
    if len(tables) > 1:
        warn(f"read {largest!r}, the largest of the sheets {tables}; choose another with --sheet")
    return largest


def _fill_merges(columns: list[pa.Array], found: Survey) -> list[pa.Array]:
    """A cell that is merged down a column is the value of each.

    A block of several columns may be a title or a note, so it fills only rows with other values.
    """
    sources: dict[int, np.ndarray] = {}
    merges = list(found.merges)
    if found.wide_merges:
        filled = any_filled(columns, len(columns[0]))
        merges += [(at, top, end) for at, top, end in found.wide_merges if filled[top:end].all()]
    for column, top, end in merges:
        if 0 <= (at := column - found.first_column) < len(columns):
            if at not in sources:
                sources[at] = np.arange(len(columns[at]))
            sources[at][top:end] = top
    return [x.take(sources[at]) if at in sources else x for at, x in enumerate(columns)]


def _as_shown(text: pa.Array, floats: pa.Array, book: _Book) -> pa.Array:
    """Undo what fastexcel does to text: nine decimals at most, and a day and time for both."""
    text = _unrounded(text.fill_null(""), floats)
    moments = text.filter(matches(text, r"^\d{4}-\d\d-\d\d \d\d:"))
    may_be_times = matches(moments, "" if book.has_durations else f"^{book.day_zero} ").any()
    if may_be_times and matches(moments, f"^({_EARLY_DAY})").all():
        text = pa.array([x and _as_duration(x, book.day_zero) for x in text.to_pylist()])
    elif len(moments) and matches(moments, " 00:00:00$").all():
        text = replace(text, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    return text.cast(pa.large_string())


def _unrounded(text: pa.Array, floats: pa.Array) -> pa.Array:
    """Nine decimals are too few for a small number, and show noise in one of many millions."""
    read = as_floats(pc.if_else(matches(text, PLAIN), text, None))
    is_noisy = matches(text, r"^-?[1-9](\d{6}\.\d{9}|\d{7}\.\d{8}|\d{8}\.\d{7}|\d{9}\.\d{6})")
    rounded = pc.or_(pc.not_equal(read, floats), is_noisy & to_numpy(floats.is_valid()))
    rounded = rounded.fill_null(False)
    return pc.if_else(rounded, floats.cast(text.type), text) if rounded.true_count else text


def _as_duration(text: str, day_zero: date) -> str:
    """A spreadsheet keeps a time of day or a duration as a moment from its day zero on."""
    if not (found := re.match(rf"({_EARLY_DAY}) (\d\d)(:.*)", text)):
        return text
    day = date.fromisoformat(found[1])
    # Spreadsheets count a 29 February 1900, which never was.
    days = (day - day_zero).days + (day_zero < date(1900, 3, 1) <= day)
    return f"{24 * days + int(found[2]):02}{found[3]}"


def _has_comma(text: pa.Array) -> bool:
    return may_contain(text, [b","]) and bool(matches(text, r"\d,\d").any())


def _is_unclear(text: pa.Array) -> bool:
    """Whether most points could also mark thousands."""
    if not may_contain(text, [b"."]):
        return False
    pointed = text.filter(pc.match_substring(text, "."))
    return bool(2 * matches(pointed, r"^\D*[1-9]\d{0,2}\.\d{3}\D*$").sum() > len(pointed))


def _pin_point(text: pa.Array, is_number: Mask) -> pa.Array:
    """Write the number 1.234 as 1.2340, so that its point is not taken to mark thousands."""
    unclear = is_number & matches(text, EITHER_MARK)
    return pc.if_else(unclear, replace(text, r"(\d)$", r"\10"), text)
