"""Handing freed memory back to the system between the stages of a large fit."""

import ctypes
import sys


def return_freed_memory() -> None:
    """Make the GNU C library give up the pages of arrays that are gone.

    It would keep them for later small arrays, and yet take new pages for a large one. DuckDB has
    an allocator of its own, and could not use them either.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
