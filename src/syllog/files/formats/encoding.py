"""Bytes as text."""

import re

from syllog.errors import SyllogError

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# What else Windows, DOS and the Mac save. The detector knows many rarer ones, which only mislead.
_COMMON = [
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "cp950", "mac_roman", "cp850", "cp866"),
]


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252. A byte-order mark is dropped."""
    return data.decode(find_encoding(data)).removeprefix("\ufeff")


def find_encoding(sample: bytes, given: str | None = None) -> str:
    """`given`, once checked, or else the encoding in which the sample is text."""
    if given:
        try:
            "a".encode(given)  # unlike a lookup, this refuses codecs such as hex
        except LookupError as error:
            raise SyllogError(f"unknown encoding {given!r}; use a name such as cp1250") from error
        return given
    from charset_normalizer import from_bytes

    # Left free, the detector takes Western European text for other code pages.
    found = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    possible = [name for match in found for name in match.could_be_from_charset]
    if not possible:
        raise SyllogError(
            "the file is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with --encoding"
            + _suggestions(sample)
        )
    return min(possible, key=_ENCODINGS.index)


def _suggestions(sample: bytes) -> str:
    """The end of a message: likely encodings, each with a word that lets the user choose."""
    from charset_normalizer import from_bytes

    shown: dict[str, str] = {}
    for match in from_bytes(sample, cp_isolation=_COMMON, threshold=0.5):
        if word := re.search(r"[A-Za-z]{0,12}[^\x00-\x7f][^\x00-@]{0,12}", str(match)):
            shown.setdefault(word[0], min(match.could_be_from_charset, key=_COMMON.index))
    likely = [f"{name} (which reads {word!r})" for word, name in shown.items()][:4]
    return f", such as {' or '.join(likely or ['cp1250', 'cp1251', 'mac_roman', 'cp932'])}"
