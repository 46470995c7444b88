"""A rule model, exported by syllog. It needs only NumPy.

`predict(X)` gives a label or a number for each row, `predict_proba(X)` a column for each of
CLASSES, and `outputs(X)` both, by name. X is a data frame, a dict of columns, a list of dicts,
one row as a dict, or an array whose columns count as x0, x1, ...
"""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def count_rows(X: Any) -> int:
    return len(read(X, next(iter(X)))) if isinstance(X, Mapping) and X else len(X)


def read(X: Any, name: str) -> Any:
    """A column as an array, in which a list's values keep their types."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        if all(name not in row for row in X):
            raise KeyError(name)
        values = [row.get(name) for row in X]
    elif isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 2 and not hasattr(X, "columns")):
        array = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        values = dict(zip((f"x{at}" for at in range(array.shape[1])), array.T, strict=True))[name]
    else:
        values = X[name]
    array = np.atleast_1d(np.asarray(values, None if hasattr(values, "__array__") else object))
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return array.astype("datetime64[us]") if array.dtype.kind == "M" else array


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


def categories(X: Any, name: str, missing: Iterable[Any] = ()) -> Any:
    """A column as `plain` values. Those listed in `missing`, such as -999, become None."""
    gaps = set(map(plain, missing))
    values = map(plain, read(X, name).tolist())
    return np.fromiter((None if value in gaps else value for value in values), dtype=object)


def numbers(
    X: Any, name: str, missing: Iterable[Any] = (), kinds: tuple[str, ...] = ("number", "boolean")
) -> Any:
    """A column as float64, with NaN where it is empty or holds a value listed in `missing`."""
    array = read(X, name)
    if array.dtype.kind in "biuf" and "number" in kinds:
        found = array.astype(np.float64)
    elif array.dtype.kind == "M" and "date" in kinds:
        found = np.where(np.isnat(array), np.nan, array.astype(np.int64))
    else:
        values = categories(X, name, missing)
        for value, cell in zip(values, array, strict=True):
            if value is not None and value[0:1] not in [(kind,) for kind in kinds]:
                raise ValueError(
                    f"column {name!r} holds {cell!r} where the model expects a {kinds[0]}"
                )
        return np.array([np.nan if value is None else value[1] for value in values])
    return np.where(is_in(found, [x for x in missing if not isinstance(x, str)]), np.nan, found)


def dates(X: Any, name: str, missing: Iterable[Any] = ()) -> Any:
    return numbers(X, name, missing, ("date",))


def truths(X: Any, name: str, missing: Iterable[Any] = ()) -> Any:
    values = numbers(X, name, missing)
    if ((values < 0) | (values > 1)).any():
        raise ValueError(f"column {name!r} should hold truth values, from 0 to 1")
    return values


def is_missing(column: Any) -> Any:
    return np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)


def is_in(column: Any, values: Iterable[Any]) -> Any:
    listed = set(map(plain, values))
    if column.dtype == object:
        return np.fromiter(map(listed.__contains__, column), dtype=bool)
    return np.isin(column, [number for _, number in listed])


def not_in(column: Any, values: Iterable[Any]) -> Any:
    return ~is_in(column, values) & ~is_missing(column)


def largest(*values: Any) -> Any:
    return np.max(np.broadcast_arrays(*values), axis=0)


def smallest(*values: Any) -> Any:
    return np.min(np.broadcast_arrays(*values), axis=0)


def first(tests: list[Any], labels: list[Any]) -> Any:
    """The label of the first test that holds, or else the last label."""
    is_plain = set(map(type, labels)) in ({bool}, {int}, {float})
    chosen = np.argmax(np.broadcast_arrays(*tests, True), axis=0)
    return np.array(labels, None if is_plain else object)[np.atleast_1d(chosen)]
