"""Moved to `syllog.errors`."""

from syllog.errors import merged_warnings

__all__ = ["merged_warnings"]
