"""Getting values out of tables and tensors, and putting other values in."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules import Domain
from syllog.tables import Categories, Data, Table, Value, conform, from_micros


def as_array(tensor: Any) -> NDArray[Any]:
    """A torch tensor's values, wherever it lies."""
    return tensor.detach().cpu().numpy()


def lone_as_row(X: Any) -> Any:
    """A flat array is one row."""
    return X.reshape(1, -1) if isinstance(X, np.ndarray) and X.ndim == 1 else X


def with_columns(table: Table, columns: Mapping[str, Data]) -> Table:
    """The table with these columns added, or in place of its own."""
    names = list(dict.fromkeys([*table.names, *columns]))

    def load(at: int) -> Data:
        return columns[names[at]] if names[at] in columns else table[names[at]]

    return Table(names, table.n_rows, load, table.named)


def value_at(data: Data, at: int) -> Value | None:
    """One cell as a plain value, or None where it is missing."""
    if isinstance(data, Categories):
        return None if data.codes[at] < 0 else data.levels[data.codes[at]]
    if math.isnan(number := float(data.values[at])):
        return None
    if data.is_date:
        return from_micros(number)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def as_read(data: Data, domain: Domain) -> Data:
    """The data as the rules see it: of the column's kind, and missing where a code says so."""
    data = domain.without_codes(data)
    return conform(data, domain.column) if domain.typed else data


def require_one_row(count: int) -> None:
    if count != 1:
        raise SyllogError(f"this explains one row, and got {count}: pick one")
