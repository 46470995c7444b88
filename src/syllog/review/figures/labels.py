"""How a value is written in a report."""

from syllog.rules import escape, format_value
from syllog.tables import Value


def plain(value: Value | None) -> str:
    """A value for a table's cell, where text needs no quotes."""
    if value is None:
        return "(missing)"
    if isinstance(value, float):
        return f"{value:.12g}"
    return escape(value) if isinstance(value, str) else format_value(value)
