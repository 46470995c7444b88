"""Arrow's string kernels, in the forms that reading a file uses."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

PADDED = "^[ =]| $|[^ -~]"  # the texts that `unpad` may change
_WIDE_FIGURE = re.compile("[-+.,\uff0b-\uff19]+")  # as East Asian keyboards type it


def to_numpy(array: pa.Array) -> NDArray[Any]:
    return array.to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Which texts the pattern occurs in. A null matches nothing."""
    if not len(texts):  # Arrow would still compile the pattern, which takes up to a millisecond.
        return np.zeros(0, bool)
    return to_numpy(pc.match_substring_regex(texts, pattern).fill_null(False))


def may_contain(texts: pa.Array | pa.ChunkedArray, parts: Iterable[bytes]) -> bool:
    """False only if no text has any of the parts. One search of all the bytes is quick."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    # Searches for single bytes are faster still, and often settle it.
    return any(
        all(byte in data for byte in part) and part in data for data in contents for part in parts
    )


def with_gaps(cells: pa.ChunkedArray, present: Mask) -> pa.ChunkedArray:
    """The cells, with nulls where they are not `present`. Their bytes are not copied."""
    chunks, start = [], 0
    for chunk in cells.chunks:
        own = np.concatenate([np.zeros(chunk.offset, bool), present[start : start + len(chunk)]])
        buffers = [pa.py_buffer(np.packbits(own, bitorder="little")), *chunk.buffers()[1:]]
        chunks.append(pa.Array.from_buffers(cells.type, len(chunk), buffers, offset=chunk.offset))
        start += len(chunk)
    return pa.chunked_array(chunks, cells.type)


def replace(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def is_among(texts: pa.Array, words: list[str]) -> Mask:
    """Which texts are one of the words, in any letter case."""
    known = pc.utf8_lower(pa.array(words, texts.type))
    return to_numpy(pc.is_in(pc.utf8_lower(texts), known))


def unpad(texts: pa.Array) -> pa.Array:
    """Texts without padding or invisible marks, with plain spaces and with composed accents."""
    if not matches(texts, PADDED).any():
        return texts
    # Quotes stay in the cell after a space, as in `a, "b"`, and in ="007", which guards a zero.
    unquoted = replace(texts, r'^(?: +|=)"(.*)" *$', r"\1")
    texts = pc.utf8_trim_whitespace(replace(unquoted, "[\\x00\u200b\u200e\u200f\ufeff]", ""))
    foreign = pc.invert(pc.string_is_ascii(texts))
    if not foreign.true_count:
        return texts
    composed = [
        unicodedata.normalize("NFKC" if _WIDE_FIGURE.fullmatch(text) else "NFC", text)
        for text in texts.filter(foreign).to_pylist()
    ]
    spaced = replace(pa.array(composed, texts.type), r"\p{Zs}", " ")
    return pc.replace_with_mask(texts, foreign, spaced)
