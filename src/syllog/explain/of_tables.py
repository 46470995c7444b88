"""Subjects that read raw tables, and the values that a row of one may be changed to."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.explain.subject import Floats, Menu, Subject
from syllog.tables import Categories, Column, Table, as_table, conform, from_micros, to_micros

DAY = 86_400e6
CATEGORY_COST = 0.5  # of a change of category, or of filling a gap, as a share of a column's range


class TableSubject(Subject):
    """A model that reads raw tables, through its `to_table`."""

    to_table: Callable[[Any], Table]

    def read(self, X: Any) -> tuple[Table, int]:
        table = self.to_table(X.reshape(1, -1) if isinstance(X, np.ndarray) and X.ndim == 1 else X)
        return table, table.n_rows

    def build(self, values: NDArray[Any]) -> Table:
        return as_table({name: values[:, at].tolist() for at, name in enumerate(self.names)})


def number_costs(options: Floats, own: Any, spans: Any) -> Floats:
    """How far each option is from the row's own value; infinite for NaN and for no change."""
    with np.errstate(invalid="ignore"):
        costs = np.abs(options - own) / np.where(spans > 0, spans, 1)
    costs = np.where(np.isfinite(costs), costs, CATEGORY_COST)
    return np.where(np.isnan(options) | (options == own), np.inf, costs)


def table_menu(row: Table, columns: Sequence[Column], numbers: dict[str, Floats]) -> Menu:
    """A menu of each column's categories, or of its `numbers`."""
    lists = [_options(row, column, numbers) for column in columns]
    shape = (max((len(values) for values, _ in lists), default=1), len(lists))
    menu = Menu(np.full(shape, None), np.full(shape, np.inf))
    for at, (values, costs) in enumerate(lists):
        menu.values[: len(values), at], menu.costs[: len(values), at] = values, [0, *costs]
    return menu


def beside(thresholds: Iterable[Any], column: Column) -> Floats:
    """Values on and just either side of the thresholds, of the column's type and in its range."""
    points = np.array([to_micros(t) if isinstance(t, date) else t for t in thresholds], dtype=float)
    points = points[np.isfinite(points)]
    if column.whole or column.kind == "date":
        unit = DAY if column.kind == "date" else 1
        near = unit * np.concatenate([np.ceil(points / unit) + step for step in (-1, 0, 1)])
    else:
        scale = column.spread or np.abs(points).max(initial=0) or 1
        step = 10 ** (np.floor(np.log10(scale)) - 2)
        sides = [float(f"{point + side:.15g}") for point in points for side in (-step, step)]
        near = np.concatenate([points, sides])
    if column.low is not None:
        near = near.clip(column.low, column.high)
    return np.unique(near)


def _options(row: Table, column: Column, numbers: dict[str, Floats]) -> tuple[list[Any], Any]:
    data = conform(row[column.name], column)
    if isinstance(data, Categories):
        level = None if data.missing()[0] else data.levels[data.codes[0]]
        levels = (False, True) if column.kind == "boolean" else column.categories
        others = [other for other in levels if other != level]
        return [level, *others], [CATEGORY_COST] * len(others)
    own, options = float(data.values[0]), numbers[column.name]
    span = 0 if column.low is None or column.high is None else column.high - column.low
    values = [_typed(value, column) for value in (own, *options.tolist())]
    return values, number_costs(options, own, span)


def _typed(value: float, column: Column) -> Any:
    if np.isnan(value):
        return None
    if column.kind == "date":
        return from_micros(value)
    return int(value) if column.whole and value.is_integer() and abs(value) < 2**53 else value
