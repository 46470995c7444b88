"""Bytes as text."""

from syllog.errors import SyllogError

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
        )
    return min(possible, key=_ENCODINGS.index)
