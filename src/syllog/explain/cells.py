"""Subjects that read raw tables, and the values that a row of one may be changed to."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.explain.interventions.subject import Floats, Menu, Subject
from syllog.rules import DAY, Domain
from syllog.tables import (
    Categories,
    Column,
    Data,
    Numbers,
    Table,
    Value,
    as_table,
    conform,
    from_micros,
    to_micros,
)

CATEGORY_COST = 0.5  # of a change of category, or of filling a gap, as a share of a column's range
# Stands for the categories that were too rare to list. No rule names one, so they all score alike.
OTHER_CATEGORY = "(any other)"


class TableSubject(Subject):
    """A model that reads raw tables, through its `to_table`."""

    to_table: Callable[[Any], Table]

    def read(self, X: Any) -> tuple[Table, int]:
        table = self.to_table(lone_as_row(X))
        return table, table.n_rows

    def take(self, rows: Table, part: slice) -> Table:
        return rows.take(part)

    def build(self, values: NDArray[Any]) -> Table:
        return as_table({name: values[:, at].tolist() for at, name in enumerate(self.names)})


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


def with_all_codes(domain: Domain) -> Column:
    """The column, with the numbers that mean "missing" added to its special codes."""
    column = domain.column
    codes = sorted(float(value) for kind, value in domain.missing_keys if kind == "number")
    return replace(column, special=(*column.special, *codes)) if column.kind == "number" else column


def categories_of(column: Column) -> tuple[Value, ...]:
    """What a category column may be changed to: those listed, then one for all the others."""
    return (*column.categories, OTHER_CATEGORY) if column.unlisted else column.categories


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
    """Values on and just either side of the thresholds, of the column's type and in its range.

    None is a special code.
    """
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
    return np.setdiff1d(near, column.special)


def _options(row: Table, column: Column, numbers: dict[str, Floats]) -> tuple[list[Any], Any]:
    data = conform(row[column.name], column)
    own = value_at(data, 0)
    if isinstance(data, Categories):
        levels = (False, True) if column.kind == "boolean" else column.categories
        others = [other for other in levels if other != own]
        return [own, *others], [CATEGORY_COST] * len(others)
    options = Numbers(numbers[column.name], data.is_date)
    span = 0 if column.low is None or column.high is None else column.high - column.low
    values = [value_at(options, at) for at in range(len(options))]
    return [own, *values], number_costs(options.values, float(data.values[0]), span)
