"""A rule model, exported by syllog. It needs only NumPy.

`predict(X)` gives a label or a number for each row, `predict_proba(X)` a column for each of
CLASSES, and `outputs(X)` both, by name. X is a data frame, a dict of columns, a list of dicts,
one row as a dict, or an array whose columns count as x0, x1, ...
"""

import datetime
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np


class Categories:
    """A column as its distinct `plain` values, and each row's place among them."""

    def __init__(self, levels: list[Any], places: Any) -> None:
        self.levels, self.places = levels, places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice) -> "Categories":
        return Categories(self.levels, self.places[rows])


def in_blocks(compute: Callable[..., Any], n_rows: int, **columns: Any) -> dict[str, Any]:
    """The outputs of all rows, computed for as many at a time as fit in the processor's cache."""
    for name, column in columns.items():
        if len(column) not in (1, n_rows):
            raise ValueError(f"column {name!r} has {len(column)} values for {n_rows} rows")
    # Each block looks at every level again, so a block is never shorter than the list of them.
    size = max([16_384, *(len(x.levels) for x in columns.values() if isinstance(x, Categories))])
    found: dict[str, Any] = {}
    for start in range(0, n_rows or 1, size):
        rows = slice(start, start + size)
        block = {name: x if len(x) == 1 else x[rows] for name, x in columns.items()}
        for name, values in compute(**block).items():
            if name not in found:
                found[name] = np.empty(n_rows, np.asarray(values).dtype)
            found[name][rows] = values
    return found


def count_rows(X: Any) -> int:
    return len(as_array(X[next(iter(X))])) if isinstance(X, Mapping) and X else len(X)


def find(X: Any, name: str) -> Any:
    """A column, in whatever form the table holds it."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        if all(name not in row for row in X):
            raise KeyError(name)
        return [row.get(name) for row in X]
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 2 and not hasattr(X, "columns")):
        array = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        return dict(zip((f"x{at}" for at in range(array.shape[1])), array.T, strict=True))[name]
    return X[name]


def as_array(values: Any) -> Any:
    """A column as an array, in which a list's values keep their types."""
    array = np.atleast_1d(np.asarray(values, None if hasattr(values, "__array__") else object))
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return array.astype("datetime64[us]", copy=False) if array.dtype.kind == "M" else array


def distinct(column: Any) -> tuple[list[Any], Any]:
    """A column's distinct values, and each row's place among them. The place -1 is missing."""
    if hasattr(column, "factorize") and column.dtype not in (object, bool):  # This is pandas.
        places, levels = column.factorize()
        return as_array(levels).tolist(), places
    if hasattr(column, "chunks") and "string" in str(column.type):  # This is Arrow.
        coded = column.dictionary_encode().combine_chunks()
        return coded.dictionary.to_pylist(), np.asarray(coded.indices.fill_null(-1))
    if hasattr(column, "replace_strict") and str(column.dtype).startswith(
        ("String", "Cat", "Enum")
    ):
        texts = column.cast(str)  # This is polars.
        levels = texts.drop_nulls().unique().to_list()
        places = texts.replace_strict(levels, [*range(len(levels))], default=-1, return_dtype=int)
        return levels, np.asarray(places)
    array = as_array(column)
    if array.dtype == bool:
        return [False, True], array.view(np.uint8)
    cells = keys = array.tolist()
    if set(map(type, cells)) & {bool, np.bool_}:  # To a dict, True and 1 are one key.
        keys = list(zip(map(type, cells), cells, strict=True))
    place_of = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    places = np.fromiter(map(place_of.__getitem__, keys), np.intp, len(keys))
    return [key if keys is cells else key[1] for key in place_of], places


def plain(value: Any) -> Any:
    """None if missing, else what the value is compared by. True, 1 and "1" all differ."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, datetime.date | np.datetime64):
        return "date", micros(value)
    if isinstance(value, datetime.timedelta):
        return "number", value.total_seconds()
    return "boolean" if isinstance(value, bool | np.bool_) else "number", float(value)


def micros(moment: Any) -> float:
    """Microseconds since 1970. A time without a zone is in UTC."""
    offset = datetime.timedelta()
    if getattr(moment, "tzinfo", None) is not None:
        moment, offset = moment.replace(tzinfo=None), moment.utcoffset()
    return float(
        np.datetime64(moment, "us").astype(np.int64) - offset // datetime.timedelta.resolution
    )


def categories(X: Any, name: str, missing: Iterable[Any] = ()) -> Categories:
    """A column as `plain` values. Those listed in `missing`, such as -999, become None."""
    gaps, (levels, places) = set(map(plain, missing)), distinct(find(X, name))
    return Categories([*(None if x in gaps else x for x in map(plain, levels)), None], places)


def numbers(
    X: Any, name: str, missing: Iterable[Any] = (), kinds: tuple[str, ...] = ("number", "boolean")
) -> Any:
    """A column as float64, with NaN where it is empty or holds a value listed in `missing`."""
    array = as_array(find(X, name))
    if array.dtype == object and set(map(type, array)) <= {float, int, type(None)}:
        array = array.astype(np.float64) if "number" in kinds else array
    if array.dtype.kind in "biuf" and "number" in kinds:
        found = np.ascontiguousarray(array, np.float64)
    elif array.dtype.kind == "M" and "date" in kinds:
        found = np.where(np.isnat(array), np.nan, array.view(np.int64))
    else:
        column = categories(X, name, missing)
        is_wrong = [
            x is not None and (isinstance(x, str) or x[0] not in kinds) for x in column.levels
        ]
        for cell in array[np.take(is_wrong, column.places)][:1]:
            raise ValueError(f"column {name!r} holds {cell!r} where the model expects a {kinds[0]}")
        return np.take([np.nan if x is None else x[1] for x in column.levels], column.places)
    codes = [x for x in missing if not isinstance(x, str)]
    return np.where(is_in(found, codes), np.nan, found) if codes else found


def dates(X: Any, name: str, missing: Iterable[Any] = ()) -> Any:
    return numbers(X, name, missing, ("date",))


def truths(X: Any, name: str, missing: Iterable[Any] = ()) -> Any:
    values = numbers(X, name, missing)
    if ((values < 0) | (values > 1)).any():
        raise ValueError(f"column {name!r} should hold truth values, from 0 to 1")
    return values


def is_missing(column: Any) -> Any:
    return is_in(column, [None]) if isinstance(column, Categories) else np.isnan(column)


def is_in(column: Any, values: Iterable[Any]) -> Any:
    listed = set(map(plain, values))
    if isinstance(column, Categories):
        return np.array([level in listed for level in column.levels]).take(column.places)
    return np.isin(column, [number for _, number in listed])


def not_in(column: Any, values: Iterable[Any]) -> Any:
    return ~is_in(column, values) & ~is_missing(column)


def when(test: Any, value: Any) -> Any:
    """The value where the test holds, and 0 elsewhere.

    Multiplying its bits by 0 or 1 is several times quicker than `np.where`, and also clears a NaN.
    """
    return (np.asarray(value, np.float64).view(np.int64) * test).view(np.float64)


def largest(*values: Any) -> Any:
    return reduce(np.maximum, values)


def smallest(*values: Any) -> Any:
    return reduce(np.minimum, values)


def first(tests: list[Any], labels: list[Any]) -> Any:
    """The label of the first test that holds, or else the last label."""
    is_plain = set(map(type, labels)) in ({bool}, {int}, {float})
    chosen, none_yet = 0, True
    for test in tests:
        none_yet = none_yet & np.logical_not(test)
        chosen = chosen + none_yet
    return np.array(labels, None if is_plain else object).take(np.atleast_1d(chosen))
