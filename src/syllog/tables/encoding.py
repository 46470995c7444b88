"""Bytes as text."""

import codecs
from collections.abc import Callable, Iterable

from syllog.errors import SyllogError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, or else `encoding`. A byte-order mark is dropped."""
    return data.decode(find_encoding(lambda: [data], encoding)).removeprefix("\ufeff")


def find_encoding(blocks: Callable[[], Iterable[bytes]], given: str | None = None) -> str:
    """The encoding in which all the blocks are text. Nearly any bytes are Windows-1252."""
    start = next(iter(blocks()), b"")
    marked = [name for mark, name in _MARKS.items() if start.startswith(mark)]
    for encoding in [given] if given else marked or ["utf-8", "cp1252"]:
        try:
            "a".encode(encoding)
            decoder = codecs.getincrementaldecoder(encoding)()
            for block in blocks():
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except LookupError as error:
            raise SyllogError(f"unknown encoding {given!r}; use a name such as cp1250") from error
        except UnicodeError:
            continue
        return encoding
    if given:
        raise SyllogError(f"the file is not {given} text; name another --encoding")
    raise SyllogError(
        "the file is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with --encoding"
    )
