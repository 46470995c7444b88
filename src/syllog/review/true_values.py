"""The true outcomes and the row weights that a model is held against, checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.explain import place_of
from syllog.rules import Floats, Header
from syllog.tables import Categories, Column, Data, Kind, as_column, conform


def full_column(values: Any, name: str, kind: Kind, n_rows: int) -> Data:
    """A value for each row, none missing. Errors use the values' own name, if they have one."""
    name = _name_of(values, name)
    data = conform(as_column(values, name), Column(name, kind))
    if len(data) != n_rows:
        raise SyllogError(f"{name!r} has {len(data)} values for {n_rows} rows; give one each")
    unusable = data.missing() if isinstance(data, Categories) else ~np.isfinite(data.values)
    if unusable.any():
        raise SyllogError(
            f"{name!r} is missing or infinite in {unusable.sum():,} of {n_rows:,} rows, "
            f"first in row {unusable.argmax() + 1}; fill them in or remove them"
        )
    return data


def _name_of(values: Any, default: str) -> str:
    return str(getattr(values, "name", None) or default)


def outcomes(header: Header, y: Any, n_rows: int) -> NDArray[Any]:
    """Each row's true number, or the place of its true class."""
    data = full_column(y, header.target, "category" if header.classes else "number", n_rows)
    if not isinstance(data, Categories):
        return data.values.astype(np.float64)
    places = np.zeros(len(data.levels), dtype=np.intp)
    for code in np.flatnonzero(np.bincount(data.codes)):
        try:
            places[code] = place_of(data.levels[code], header.classes)
        except SyllogError as error:
            where = f"{_name_of(y, header.target)!r}, row {np.argmax(data.codes == code) + 1}"
            raise SyllogError(f"column {where}: {error}") from None
    return places[data.codes]


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A weight for each row, with a mean of 1."""
    if not n_rows:
        raise SyllogError("the table has no rows; give it some")
    if sample_weight is None:
        return np.ones(n_rows)
    weight = outcomes(Header("sample_weight", None), sample_weight, n_rows)
    if weight.min() < 0 or not weight.any():
        raise SyllogError("a weight is 0 or more, and some must be above 0; correct them")
    return weight / weight.mean()
