"""A spreadsheet as a grid of text."""

import warnings
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from io import BytesIO

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, SyllogWarning
from syllog.tables.files import check_unpacked
from syllog.tables.names import fold
from syllog.tables.numerals import EITHER_MARK, PLAIN
from syllog.tables.options import ReadOptions
from syllog.tables.strings import matches, replace

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def read_workbook(data: bytes, options: ReadOptions) -> pa.Table:
    """Every row of the sheet as text, with numbers at their full precision."""
    skipped = (options.get("header_row") or 1) - 1
    try:
        _check_size(data)
        book = fastexcel.read_excel(data)

        @cache
        def load(name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
            return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

        name = _choose_sheet(book.sheet_names, options.get("sheet"), lambda n: load(n, "string"))
        if load(name, "string").height <= skipped:
            raise SyllogError(f"sheet {name!r} has no rows; it needs a header and data below it")
        floats = load(name, "float").to_arrow().columns
        columns = list(map(_as_shown, load(name, "string").to_arrow().columns, floats))
        if options.get("decimal") == "," or any(matches(c, r"\d,\d").any() for c in columns):
            # Only true numbers convert to booleans; text such as "1.234" does not.
            columns = list(map(_pin_point, columns, load(name, "boolean").to_arrow().columns))
    except (fastexcel.FastExcelError, *_ZIP_ERRORS) as error:
        raise SyllogError(
            "the file is damaged, has a password or is not a workbook; save it again as xlsx or CSV"
        ) from error
    return pa.table({str(at): column for at, column in enumerate(columns)}).slice(skipped)


def _check_size(data: bytes) -> None:
    """A sheet is read whole, so the stated sizes must be within the limit, and true."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(BytesIO(data)) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), len(data))
            if archive.testzip():
                raise zipfile.BadZipFile


def _choose_sheet(
    names: list[str], wanted: str | None, load: Callable[[str], fastexcel.ExcelSheet]
) -> str:
    if wanted is not None:
        for name in names:
            if fold(name) == fold(str(wanted)):
                return name
        raise SyllogError(f"the workbook has no sheet {wanted!r}; give --sheet one of {names}")
    visible = [name for name in names if load(name).visible == "visible"] or names
    tables = [name for name in visible if min(load(name).height, load(name).width) > 1]
    largest = max(tables or visible, key=lambda name: load(name).height * load(name).width)
    if len(tables) > 1:
        warnings.warn(
            f"read {largest!r}, the largest of the sheets {tables}; choose another with --sheet",
            SyllogWarning,
            stacklevel=2,
        )
    return largest


def _as_shown(text: pa.Array, floats: pa.Array) -> pa.Array:
    """Undo what fastexcel does to text: nine decimals at most, and a day and time for both."""
    text = text.fill_null("")
    read = pc.if_else(matches(text, PLAIN), text, None).cast(pa.float64())
    rounded = pc.not_equal(read, floats).fill_null(False)
    if rounded.true_count:
        text = pc.if_else(rounded, floats.cast(pa.string()), text)
    moments = text.filter(matches(text, r"^\d{4}-\d\d-\d\d \d\d:"))
    if len(moments) and matches(moments, "^1899-12-31 ").all():
        text = replace(text, "^1899-12-31 ", "")
    elif len(moments) and matches(moments, " 00:00:00$").all():
        text = replace(text, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    return text.cast(pa.large_string())


def _pin_point(text: pa.Array, booleans: pa.Array) -> pa.Array:
    """Write the number 1.234 as 1.2340, so that its point is not taken to mark thousands."""
    unclear = pc.and_(booleans.is_valid(), matches(text, EITHER_MARK))
    return pc.if_else(unclear, replace(text, r"(\d)$", r"\10"), text)
