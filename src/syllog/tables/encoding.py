"""Bytes as text."""

from syllog.errors import SyllogError


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, or else `encoding`. A byte-order mark is dropped."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # Left free, the detector takes Western European text for other code pages.
        found = from_bytes(
            data,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            threshold=float("inf"),
            preemptive_behaviour=False,
        ).best()
        if found is None:
            raise SyllogError(
                "the file is not UTF-8, UTF-16 or Windows-1252 text; "
                "name its encoding with --encoding"
            )
        encoding = found.encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise SyllogError(f"unknown encoding {encoding!r}; use a name such as cp1250") from error
    except UnicodeError as error:
        raise SyllogError(f"the file is not {encoding} text; name another --encoding") from error
