"""What a user can say about a file where its content leaves a choice."""

from collections.abc import Sequence
from typing import TypedDict

from syllog.errors import SyllogError

SEPARATORS = ("\t", ";", "|", ",")


class ReadOptions(TypedDict, total=False):
    """The keywords of `read_table`, which describes them. None means "work it out"."""

    encoding: str | None
    separator: str | None
    decimal: str | None
    date_order: str | None
    last_year: int | None
    sheet: str | None
    header_row: int | None
    missing: Sequence[str] | None
    text: Sequence[str] | None


def check_options(options: ReadOptions) -> ReadOptions:
    """The options in their standard spelling, or an error that says what is allowed."""
    for name in options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"{name!r} is not an option for reading a table")
    checked = options.copy()
    if options.get("separator") in ("tab", "\\t"):
        checked["separator"] = "\t"
    separator = checked.get("separator")
    if separator is not None and not (
        len(separator) == 1 and separator.isascii() and separator not in '"\r\n'
    ):
        raise SyllogError(f"--separator takes one character or 'tab', not {separator!r}")
    if options.get("decimal") not in (None, ".", ","):
        raise SyllogError(f"--decimal takes '.' or ',', not {options['decimal']!r}")
    if options.get("date_order") not in (None, "dmy", "mdy", "ymd"):
        raise SyllogError(f"--date-order takes dmy, mdy or ymd, not {options['date_order']!r}")
    if (year := options.get("last_year")) is not None and not 1000 <= year <= 9999:
        raise SyllogError(f"--last-year takes a year of four digits, such as 2030, not {year}")
    if (row := options.get("header_row")) is not None and row < 1:
        raise SyllogError(f"--header-row counts from 1, so it cannot be {row}")
    checked["missing"] = _as_list(options.get("missing"))
    checked["text"] = _as_list(options.get("text"))
    return checked


def _as_list(given: Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else [str(item) for item in given or ()]
