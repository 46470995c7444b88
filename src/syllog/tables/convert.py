"""One column from NumPy, pandas, polars, Arrow or plain Python, as Numbers or Categories."""

import sys
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.tables.values import Categories, Data, Numbers, Value, from_micros, to_micros

_BOOLEANS = (object(), object())


def as_column(y: Any, name: str) -> Data:
    """A Series, array or list as a column's data. `name` is for error messages."""
    if isinstance(y, Numbers | Categories):
        return y
    if isinstance(y, list | tuple) and not (y and isinstance(y[0], list | tuple | np.ndarray)):
        return _from_objects(y, name)
    if is_instance(y, "pandas", "Series") or is_instance(y, "pandas", "Index"):
        return _from_pandas(y.array, name)
    if is_instance(y, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(y, name)
    if is_instance(y, "polars", "Series"):
        return _from_objects(y.to_list(), name) if y.dtype.is_object() else _from_arrow(y, name)
    if is_instance(y, "pyarrow", "Array") or is_instance(y, "pyarrow", "ChunkedArray"):
        return _from_arrow(y, name)
    array = as_array(y)
    if array.ndim != 1:
        raise SyllogError(
            f"{name!r} should be a 1d array, one value for each row, but has shape {array.shape}"
        )
    return _from_numpy(array, name)


def is_instance(thing: object, module: str, name: str) -> bool:
    """`isinstance` without importing the library: if it is not loaded, nothing is of its types."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def as_array(values: Any) -> NDArray[Any]:
    """A NumPy array in which a list's values keep their types and masked values are missing."""
    if is_instance(values, "numpy.ma", "MaskedArray"):
        return np.array(values.tolist(), dtype=object)
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def from_scalar(value: Any, name: str) -> Data:
    """A column of one row, without the set-up that pays off on many."""
    plain = _plain(value, name)
    if plain is None:
        return Numbers(np.array([np.nan]))
    if isinstance(plain, str):
        return Categories(np.zeros(1, dtype=np.int8), (plain,))
    if isinstance(plain, bool):
        return Categories(np.array([plain], dtype=np.int8), (False, True))
    if isinstance(plain, date):
        return Numbers(np.array([to_micros(plain)]), is_date=True)
    return Numbers(_number_array([plain]))


def complex_error(name: str) -> SyllogError:
    return SyllogError(
        f"Complex data not supported: split {name!r} into its real and imaginary parts"
    )


def is_text_type(arrow_type: Any) -> bool:
    return str(arrow_type) in ("string", "large_string", "string_view")


def decimals_as_floats(arrow_array: Any) -> Any:
    """Through text, because Arrow's direct cast can miss the nearest float."""
    return arrow_array.cast("string").cast("float64")


def _from_numpy(array: NDArray[Any], name: str) -> Data:
    kind = array.dtype.kind
    if kind in "iuf":
        usable = array.dtype.isnative and (kind != "f" or array.itemsize in (4, 8))
        return Numbers(array if usable else array.astype(np.float64))
    if kind == "b":
        return Categories(array.view(np.int8), (False, True))
    if kind == "M":
        micros = array.astype("datetime64[us]", copy=False).view(np.int64)
        return Numbers(np.where(np.isnat(array), np.nan, micros), is_date=True)
    if kind == "m":
        return Numbers(array / np.timedelta64(1, "s"))
    return _from_objects(array.tolist(), name)


def _from_pandas(array: Any, name: str) -> Data:
    import pandas as pd

    if isinstance(array, pd.Categorical):
        return _categories(array.codes, array.categories.tolist(), name, bool(array.ordered))
    if isinstance(array, pd.arrays.PeriodArray):
        array = array.to_timestamp()
    if isinstance(array, pd.arrays.DatetimeArray) and array.tz is not None:
        array = array.tz_convert(None)
    if hasattr(array, "__arrow_array__") and not isinstance(array, pd.arrays.IntervalArray):
        return _from_arrow(array.__arrow_array__(), name)
    return _from_numpy(np.asarray(array), name)


def _from_arrow(source: Any, name: str) -> Data:
    import pyarrow as pa

    array = source if isinstance(source, pa.Array) else pa.chunked_array(source)
    kind, types = array.type, pa.types
    if is_text_type(kind):
        array = _one_chunk(array.dictionary_encode())
        return Categories(_codes(array.indices), tuple(array.dictionary.to_pylist()))
    array = _one_chunk(array)
    if types.is_dictionary(kind):
        return _categories(_codes(array.indices), array.dictionary.to_pylist(), name, kind.ordered)
    if types.is_boolean(kind):
        return Categories(_codes(array.cast(pa.int8())), (False, True))
    if types.is_decimal(kind):
        array = decimals_as_floats(array)
    elif types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return _from_objects(array.to_pylist(), name)
    return _from_numpy(array.to_numpy(zero_copy_only=False), name)


def _one_chunk(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _codes(indices: Any) -> NDArray[Any]:
    """Arrow's dictionary indices as signed codes, with -1 for null."""
    import pyarrow as pa

    if indices.type == pa.uint32():
        indices = indices.view(pa.int32())
    elif pa.types.is_unsigned_integer(indices.type):
        indices = indices.cast(pa.int32())
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy()


def _from_objects(values: Sequence[Any], name: str) -> Data:
    types = set(map(type, values))
    if types <= {float, int, NoneType}:
        return Numbers(_number_array(values))
    if not all(kind.__hash__ for kind in types):
        values = [_plain(value, name) for value in values]
    has_booleans = not types.isdisjoint({bool, np.bool_})
    keys = list(map(_apart, values)) if has_booleans else values
    positions = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    codes = np.fromiter(map(positions.__getitem__, keys), dtype=np.int32, count=len(values))
    data = _categories(codes, list(map(_unwrapped, positions)), name)
    kinds = set(map(type, data.levels))
    if kinds <= {float, int}:
        gap = [None] if data.missing().any() else []
        return Numbers(_number_array([*data.levels, *gap])[data.codes])
    micros = [to_micros(level) for level in data.levels if isinstance(level, date)]
    if len(micros) == len(data.levels):
        return Numbers(np.array([*micros, np.nan])[data.codes], is_date=True)
    return data


def _apart(value: Any) -> Any:
    """A key under which True is not 1, as in the rules."""
    return _BOOLEANS[bool(value)] if isinstance(value, bool | np.bool_) else value


def _unwrapped(key: Any) -> Any:
    return key is _BOOLEANS[1] if type(key) is object and key in _BOOLEANS else key


def _number_array(values: Sequence[Any]) -> NDArray[Any]:
    """Integers stay integers where they can, because class labels keep their type."""
    array = np.array(values)
    return array.astype(np.float64) if array.dtype.kind == "O" else array


def _categories(
    codes: NDArray[Any], levels: list[Any], name: str, ordered: bool = False
) -> Categories:
    """Categories whose levels are distinct plain values, none of them missing."""
    plain = [_plain(level, name) for level in levels]
    kept = tuple(_unwrapped(key) for key in dict.fromkeys(map(_apart, plain)) if key is not None)
    if kept and all(isinstance(level, bool) for level in kept):
        kept = (False, True)
    if list(kept) != plain:
        positions = {_apart(level): code for code, level in enumerate(kept)}
        codes = np.array([*(positions.get(_apart(x), -1) for x in plain), -1], np.int32)[codes]
    return Categories(codes, kept, ordered)


def _plain(value: Any, name: str) -> Value | None:
    """A value as one of Python's own types, or None if missing. Durations become seconds."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, np.datetime64):
        return _plain(value.astype("datetime64[us]").item(), name)
    if isinstance(value, np.timedelta64):
        return _plain(value / np.timedelta64(1, "s"), name)
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if isinstance(value, Real | Decimal):
        return _plain(float(value), name)
    if isinstance(value, complex | np.complexfloating):
        raise complex_error(name)
    if isinstance(value, date):
        return None if value != value else from_micros(to_micros(value))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if is_instance(value, "pandas.api.typing", "NAType") else str(value)
