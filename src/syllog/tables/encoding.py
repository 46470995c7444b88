"""Bytes as text."""

from syllog.errors import SyllogError

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, or else `encoding`. A byte-order mark is dropped."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # Left free, the detector takes Western European text for other code pages.
        found = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
        )
        possible = [name for match in found for name in match.could_be_from_charset]
        if not possible:
            raise SyllogError(
                "the file is not UTF-8, UTF-16 or Windows-1252 text; "
                "name its encoding with --encoding"
            )
        encoding = min(possible, key=_ENCODINGS.index)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise SyllogError(f"unknown encoding {encoding!r}; use a name such as cp1250") from error
    except UnicodeError as error:
        raise SyllogError(f"the file is not {encoding} text; name another --encoding") from error
