"""Tables in memory and in files, and the types of their columns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from syllog.tables.column import Column, conform, describe
from syllog.tables.convert import as_column
from syllog.tables.encoding import decode_text
from syllog.tables.names import find_column
from syllog.tables.options import ReadOptions
from syllog.tables.outputs import free_names, output_labels, output_names
from syllog.tables.repeats import merged_warnings
from syllog.tables.table import Table, as_table
from syllog.tables.values import Categories, Numbers, Value, from_micros, to_micros

if TYPE_CHECKING:
    from syllog.tables.read import read_batches, read_cells, read_table
    from syllog.tables.write import prediction_columns, write_batches, write_table

# These need pandas and Arrow, so they load on first use.
_HOMES = {
    "prediction_columns": "write",
    "read_batches": "read",
    "read_cells": "read",
    "read_table": "read",
    "write_batches": "write",
    "write_table": "write",
}

__all__ = [
    "Categories",
    "Column",
    "Numbers",
    "ReadOptions",
    "Table",
    "Value",
    "as_column",
    "as_table",
    "conform",
    "decode_text",
    "describe",
    "find_column",
    "free_names",
    "from_micros",
    "merged_warnings",
    "output_labels",
    "output_names",
    "prediction_columns",
    "read_batches",
    "read_cells",
    "read_table",
    "to_micros",
    "write_batches",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
