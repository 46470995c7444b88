"""What a model knows of a column, and holding new data to it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from syllog.errors import SyllogError
from syllog.tables.names import category_key
from syllog.tables.values import Categories, Data, Numbers, Value, from_micros, to_micros

Kind = Literal["number", "date", "category", "boolean"]

_EXPECTED = {"number": "numbers", "date": "dates", "boolean": "true or false"}


@dataclass(frozen=True)
class Column:
    """What a model file's header says of a column.

    For dates, `low`, `high` and `spread` are in microseconds, and `whole` means whole days.
    """

    name: str
    kind: Kind
    categories: tuple[Value, ...] = ()
    ordered: bool = False
    low: float | None = None
    high: float | None = None
    spread: float | None = None
    whole: bool = False
    has_missing: bool = False
    special: tuple[float, ...] = ()


def describe(name: str, data: Data) -> Column:
    """Summarise training data. Range and spread are those of the finite values."""
    has_missing = bool(data.missing().any())
    if isinstance(data, Numbers):
        return _describe_numbers(name, data, has_missing)
    if data.levels and all(isinstance(level, bool) for level in data.levels):
        return Column(name, "boolean", has_missing=has_missing)
    used = data.used_levels()
    categories = tuple(used if data.ordered else sorted(used, key=_sort_key))
    return Column(name, "category", categories, data.ordered, has_missing=has_missing)


def conform(data: Data, column: Column) -> Data:
    """`data` as the column's kind, or an error that names the column and a value that is not.

    Categories keep their own levels, which may include some that the model has not seen.
    """
    if column.kind == "category":
        data = data if isinstance(data, Categories) else _as_categories(data)
        _check_text(data, column)
        return data
    if column.kind == "boolean":
        return _as_booleans(data if isinstance(data, Categories) else _as_categories(data), column)
    is_date = column.kind == "date"
    if isinstance(data, Numbers) and data.is_date == is_date:
        return data
    return _as_numbers(data if isinstance(data, Categories) else _as_categories(data), column)


def _describe_numbers(name: str, data: Numbers, has_missing: bool) -> Column:
    kind: Kind = "date" if data.is_date else "number"
    finite = data.values[np.isfinite(data.values)].astype(np.float64, copy=False)
    if not len(finite):
        return Column(name, kind, has_missing=has_missing)
    low, high = float(finite.min()), float(finite.max())
    # Scaled first, so that the squares of very large or small values stay finite.
    scale = max(abs(low), abs(high)) or 1.0
    spread = float(f"{(finite / scale).std() * scale:.3g}")
    units = finite / 86_400e6 if data.is_date else finite
    whole = bool((units == np.rint(units)).all())
    return Column(
        name, kind, low=low, high=high, spread=spread, whole=whole, has_missing=has_missing
    )


def _sort_key(value: Value) -> tuple[int, float | str]:
    if isinstance(value, str):
        return 2, value
    return (1, to_micros(value)) if isinstance(value, date) else (0, value)


def _as_categories(data: Numbers) -> Categories:
    """Whole floats become integers: a gap turns a column of integer codes into floats."""
    distinct, codes = np.unique(data.values, return_inverse=True)
    codes[data.missing()] = -1
    present = distinct[~np.isnan(distinct)].tolist()
    if data.is_date:
        return Categories(codes, tuple(map(from_micros, present)))
    return Categories(codes, tuple(int(v) if float(v).is_integer() else v for v in present))


def _check_text(data: Categories, column: Column) -> None:
    """A file that holds only the code 10001 reads as numbers, which would all count as unseen."""
    if str in map(type, data.levels) or set(map(type, column.categories)) != {str}:
        return
    texts = {category_key(str(category)): category for category in column.categories}
    for level in data.used_levels():
        if (key := category_key(str(level))) in texts:
            raise SyllogError(
                f"column {column.name!r} holds {level} where the model has the text "
                f"{texts[key]!r}; convert it, or use read_table(path, rules.header.columns)"
            )


def _as_booleans(data: Categories, column: Column) -> Categories:
    if data.levels == (False, True):
        return Categories(data.codes, (False, True))
    for level in data.used_levels():
        if level not in (False, True):
            raise _wrong_kind(column, level)
    lookup = np.array([*(level == 1 for level in data.levels), -1], dtype=np.int8)
    return Categories(lookup[data.codes], (False, True))


def _as_numbers(data: Categories, column: Column) -> Numbers:
    is_date = column.kind == "date"
    numbers: dict[Value, float] = {}
    for level in data.used_levels():
        if isinstance(level, str) or isinstance(level, date) != is_date:
            raise _wrong_kind(column, level)
        numbers[level] = to_micros(level) if isinstance(level, date) else level
    lookup = np.array([*(numbers.get(level, np.nan) for level in data.levels), np.nan])
    return Numbers(lookup[data.codes], is_date)


def _wrong_kind(column: Column, value: Value) -> SyllogError:
    shown = f"the text {value!r}" if isinstance(value, str) else str(value)
    return SyllogError(
        f"column {column.name!r} holds {shown} where the model expects "
        f"{_EXPECTED[column.kind]}; convert the value or leave it empty, or use "
        "read_table(path, rules.header.columns)"
    )
