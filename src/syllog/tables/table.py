"""Any table in memory, behind one small interface."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.tables.convert import as_array, as_column, complex_error, from_scalar, is_instance
from syllog.tables.values import Categories, Data, Rows

_SCALARS = frozenset({str, float, int, bool, type(None)})
_RESHAPE = (
    "Reshape your data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row, "
    "or give one row as a dict"
)

MAX_COLUMNS = 50_000


class Table:
    """Named columns of equal length, each converted when it is first asked for.

    Parameters
    ----------
    names
        The columns' names.
    n_rows
        The number of rows.
    load
        A function from a column's position to its data.
    named
        False if the input had no names, so that these were made up.
    keep_numbers
        Whether a converted column of numbers is kept. Categories, which are small, always are.
    """

    def __init__(
        self,
        names: Iterable[Any],
        n_rows: int,
        load: Callable[[int], Data],
        named: bool = True,
        keep_numbers: bool = True,
    ) -> None:
        self._keep_numbers = keep_numbers
        self.names: tuple[str, ...] = tuple(map(str, names))
        self.n_rows = n_rows
        self.named = named
        self._load = load
        self._loaded: dict[str, Data] = {}
        self._positions = dict(zip(self.names, range(len(self.names)), strict=True))
        if len(self._positions) < len(self.names):
            raise duplicate_error(*Counter(self.names).most_common(1)[0])

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Data:
        data = self.peek(name)
        if self._keep_numbers or isinstance(data, Categories):
            self._loaded[name] = data
        return data

    def peek(self, name: str) -> Data:
        """The column, without keeping its conversion."""
        if name not in self._positions:
            raise self._absent(name)
        return self._loaded[name] if name in self._loaded else self._load(self._positions[name])

    def take(self, rows: Rows) -> "Table":
        """The rows at these positions, in this slice or under this mask."""
        n_rows = len(np.broadcast_to(False, self.n_rows)[rows])
        return Table(self.names, n_rows, lambda at: self[self.names[at]].take(rows), self.named)

    def _absent(self, name: str) -> SyllogError:
        if self.named:
            return SyllogError(f"the data has no column {name!r}{did_you_mean(name, self.names)}")
        return SyllogError(
            f"the data has no column {name!r}: it is an array of {len(self.names)} columns, "
            "which count as x0, x1, ...; give a data frame with the model's column names"
        )


def duplicate_error(name: str, count: int) -> SyllogError:
    return SyllogError(f"duplicate column name: {count} columns are called {name!r}; rename them")


def as_table(X: Any) -> Table:
    """A data frame, array, list of rows or dicts, dict of columns, or single row, as a Table."""
    if isinstance(X, Table):
        return X
    if isinstance(X, Mapping):
        return _from_mapping(list(X), list(X.values()))
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_records(X)
    if is_instance(X, "pandas", "DataFrame"):
        labels = X.columns.tolist()
        return Table(labels, len(X), lambda at: as_column(X[labels[at]], str(labels[at])))
    if is_instance(X, "pandas", "Series") and X.index.dtype.kind not in "iu":
        return _from_row(X.index.tolist(), X.tolist())
    if is_instance(X, "scipy.sparse", "sparray") or is_instance(X, "scipy.sparse", "spmatrix"):
        raise SyllogError("sparse input is not supported; convert it with X.toarray()")
    if is_instance(X, "polars", "LazyFrame"):
        raise SyllogError("a lazy frame has no rows yet; call .collect() on it first")
    if hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__"):
        return _from_frame(X)
    return _from_array(X)


def _from_frame(frame: Any) -> Table:
    if is_instance(frame, "polars", "DataFrame"):
        names = frame.columns
        return Table(names, len(frame), lambda at: as_column(frame.to_series(at), names[at]))
    import pyarrow as pa

    table = pa.table(frame)
    names = table.column_names
    return Table(names, table.num_rows, lambda at: as_column(table.column(at), names[at]))


def _from_array(X: Any) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.names:
        return _from_mapping(X.dtype.names, [X[name] for name in X.dtype.names])
    array = as_array(X)
    if array.ndim == 0:
        raise SyllogError(
            f"expected a table, got {type(X).__name__}; "
            "give a data frame or a 2D array (syllog.read_table reads a file)"
        )
    if array.ndim != 2:
        raise SyllogError(
            f"expected a 2D array with rows of equal length, got shape {array.shape}. {_RESHAPE}"
        )
    if array.dtype.kind == "c":
        raise complex_error("X")
    names = [f"x{at}" for at in range(array.shape[1])]
    return Table(names, len(array), lambda at: as_column(array[:, at], names[at]), named=False)


def _from_mapping(names: Sequence[Any], values: Sequence[Any]) -> Table:
    if _SCALARS.issuperset(map(type, values)) or not all(map(_is_column, values)):
        return _from_row(names, values)
    for name, column in zip(names, values, strict=True):
        if len(column) != len(values[0]):
            raise SyllogError(
                f"column {name!r} has {len(column)} values but {names[0]!r} has "
                f"{len(values[0])}; give every column one value for each row"
            )
    return Table(names, len(values[0]), lambda at: as_column(values[at], str(names[at])))


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _from_row(names: Sequence[Any], values: Sequence[Any]) -> Table:
    def load(at: int) -> Data:
        if type(values[at]) not in _SCALARS and _is_column(values[at]):
            raise SyllogError(
                f"column {names[at]!r} has several values where others have one; "
                "give one row, or a list for every column"
            )
        return from_scalar(values[at], names[at])

    return Table(names, 1, load)


def _from_records(rows: Sequence[Mapping[Any, Any]]) -> Table:
    """A key that some rows lack is missing in those rows."""
    keys = list({key: None for row in rows for key in row})
    return Table(
        keys, len(rows), lambda at: as_column([row.get(keys[at]) for row in rows], str(keys[at]))
    )


def check_columns(count: int) -> None:
    """Refuse a table that is too wide, before memory is spent on its columns."""
    if count > MAX_COLUMNS:
        raise SyllogError(
            f"the table has {count:,} columns and the limit is {MAX_COLUMNS:,}; give fewer of them"
        )
