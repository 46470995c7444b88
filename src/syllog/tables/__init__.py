"""Tables in memory and in files, and the types of their columns."""

from syllog.tables.column import Column, conform, describe
from syllog.tables.convert import as_column
from syllog.tables.encoding import decode_text
from syllog.tables.table import Table, as_table
from syllog.tables.values import Categories, Numbers, Value, from_micros, to_micros

__all__ = [
    "Categories",
    "Column",
    "Numbers",
    "Table",
    "Value",
    "as_column",
    "as_table",
    "conform",
    "decode_text",
    "describe",
    "from_micros",
    "to_micros",
]
