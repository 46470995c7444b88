"""Values and names: when two are the same, and how each is spelled."""

import json
import math
import re
import sys
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

import numpy as np

from syllog.errors import SyllogError
from syllog.tables import Value, from_micros, to_micros

RESERVED = frozenset({"at_least", "false", "if", "in", "inf", "is", "missing", "not", "to", "true"})
DAY = 86_400e6  # In microseconds, the unit of date columns.

Key = tuple[str, float | str]

_WORD = re.compile(r"[^\W\d]\w*")


def value_key(value: Value) -> Key:
    """(kind, magnitude), which sorts, and is equal for values that a condition cannot tell apart.

    So 1 and 1.0 share a key, while true and "1" each have their own.
    """
    if isinstance(value, str):
        return "text", value
    if isinstance(value, date):
        return "date", to_micros(value)
    return "boolean" if isinstance(value, bool) else "number", float(value)


def as_number(value: Any) -> float:
    """A number or a boolean as a float, or a date as the microseconds that a table holds for it."""
    return to_micros(value) if isinstance(value, date) else float(value)


def label_key(label: Value) -> Key:
    """`value_key` for class labels, where large integers stay distinct."""
    return ("number", label) if type(label) is int else value_key(label)


def plain_value(value: object) -> Value:
    """The value as a built-in type, or an error if the language cannot spell it."""
    if isinstance(value, np.datetime64) and not np.isnat(value):
        return from_micros(value.astype("datetime64[us]").astype(float))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, bool | date):
        return value
    if isinstance(value, int):
        if abs(value) > sys.float_info.max:
            raise SyllogError("a number is too large for float64; write inf")
        return int(value)
    if isinstance(value, float) and not math.isnan(value):
        return float(value)
    raise SyllogError(f"{value!r} cannot stand in a rule; use a number, text, a boolean or a date")


def shortest_value(value: Value) -> Value:
    """The plainest value with the same key: 24 for 24.0, and a date for its midnight."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return int(value)
    if isinstance(value, datetime) and to_micros(value) == to_micros(value.date()):
        return value.date()
    return value


def format_value(value: Value) -> str:
    """The value as the language spells it, which keeps its type."""
    if isinstance(value, str):
        return _quote(value, '"')
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, date) else repr(value)


def format_number(number: float) -> str:
    """The shortest spelling of a number whose type does not matter."""
    return format_value(shortest_value(float(number)))


def format_truth(truth: float) -> str:
    """A truth or a bound as an audit shows it, with at most three decimals."""
    return format_number(round(truth, 3))


def format_rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def format_set(values: Iterable[Value]) -> str:
    return "{" + ", ".join(map(format_value, values)) + "}"


def format_name(name: str) -> str:
    """A column, predicate or target, in backticks unless it is an ordinary word."""
    is_word = _WORD.fullmatch(name) and name.isidentifier() and name not in RESERVED
    return name if is_word else _quote(name, "`")


def escape(text: str) -> str:
    """Text with JSON's escapes for line breaks, control characters and other invisible ones."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def unquote(quoted: str) -> str:
    """The text inside double quotes or backticks. A bad escape raises `ValueError`."""
    inner = quoted[1:-1]
    if quoted[0] == "`":
        swap = {"\\`": "`", '"': '\\"'}
        inner = re.sub(r'\\.|"', lambda found: swap.get(found[0], found[0]), inner)
    return json.loads(f'"{inner}"', strict=False)


def _quote(text: str, mark: str) -> str:
    return mark + escape(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark
