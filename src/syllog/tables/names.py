"""Matching names as people type them."""

import re
import unicodedata
from collections.abc import Sequence

from syllog.errors import SyllogError, did_you_mean


def tidy(text: str) -> str:
    """Text without padding, with single plain spaces and with composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def fold(text: str) -> str:
    """The text without differences of case and spacing, for comparing names."""
    return tidy(text).casefold()


def category_key(text: str) -> str:
    """What the spellings of one category have in common, after other programs have changed it.

    Spreadsheets turn the code 007 into 7 and 1.5 into 1,5, and pandas turns 7 into 7.0.
    """
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", re.sub(r"^(\d+),(\d+)$", r"\1.\2", fold(text)))


def shorten(text: str) -> str:
    """The text in quotes, cut to a length that suits a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that `wanted` stands for: itself, or the only one in another case or padding."""
    if wanted in names:
        return wanted
    key = fold(wanted)
    alike = [name for name in names if fold(name) == key]
    if not alike:
        listed = ", ".join(map(shorten, names[:12])) + (", ..." if len(names) > 12 else "")
        hint = did_you_mean(wanted, names) or f"; its columns are {listed}"
        raise SyllogError(f"the data has no column {wanted!r}{hint}")
    if len(set(alike)) > 1:
        raise SyllogError(
            f"{wanted!r} could be the column {' or '.join(map(repr, alike))}; spell it exactly"
        )
    return alike[0]


def name_words(name: str) -> str:
    """The name in lower case, with a space between words: "PatientID" gives "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
