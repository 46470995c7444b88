"""Raw columns as a network's inputs, and thresholds on those inputs back in raw units."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from syllog.errors import Notice
from syllog.nn.landmarks import landmark_matrix, landmarks
from syllog.rules import MISSING, Compare, Domain, Feed, format_formula, format_name, warn_once
from syllog.tables import (
    MIN_HOLDERS,
    Categories,
    Column,
    Numbers,
    Table,
    Value,
    count_holders,
    describe,
    from_micros,
)

# The most categories of one column that get an input. Rarer ones all look alike to the network.
MAX_LEVELS = 48
REACH = 3**0.5  # even steps from -REACH to REACH have a variance of about 1

Groups = NDArray[np.intp] | None  # Each row's entity, where that is known.


class Encoder:
    """Turns raw columns into a network's inputs, with NaN for a missing value.

    A number becomes its place among the column's quantiles, so that outliers and skew do no harm. A
    category becomes one input for each level, which is 1 or -1. `inputs` lists each input's column,
    with its level or else None. As a column may give many inputs, a large table is kept
    `condensed`, with one value for each column, and is `expanded` a batch at a time.
    """

    def __init__(self, data: Mapping[str, Numbers | Categories], groups: Groups = None) -> None:
        numbers = {name: values for name, values in data.items() if isinstance(values, Numbers)}
        marks = {name: landmarks(v.values, v.is_date) for name, v in numbers.items()}
        inputs = [
            (name, level) for name, values in data.items() for level in _levels(values, groups)
        ]
        self._adopt(
            [_describe(name, values, groups) for name, values in data.items()], marks, inputs
        )

    def to_json(self) -> dict[str, Any]:
        columns = list(map(asdict, self.columns))
        return {"columns": columns, "landmarks": self.landmarks, "inputs": self.inputs}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        columns = [
            Column(**c | {key: tuple(c[key]) for key in ("categories", "special")})
            for c in saved["columns"]
        ]
        marks = {
            c.name: _rising(np.array(saved["landmarks"][c.name], np.float64))
            for c in columns
            if c.kind in ("number", "date")
        }
        encoder = cls.__new__(cls)
        encoder._adopt(columns, marks, [(name, level) for name, level in saved["inputs"]])
        return encoder

    def _adopt(
        self,
        columns: list[Column],
        marks: dict[str, NDArray[np.float64]],
        inputs: list[tuple[str, Value | None]],
    ) -> None:
        self.columns, self.landmarks, self.inputs = columns, marks, inputs
        self._domains = {column.name: Domain(column) for column in columns}
        self._knots = {name: _knots(values) for name, values in marks.items()}
        places = {name: at for at, name in enumerate(self._domains)}
        self._sources = np.array([places[name] for name, _ in inputs], np.intp)
        self._is_level = np.array([name not in marks for name, _ in inputs], bool)
        codes = [0 if x is None else self._domains[name].position(x) for name, x in inputs]
        self._codes = np.array(codes, np.float32)

    @property
    def names(self) -> list[str]:
        return [
            name if level is None else format_formula(Compare(name, "==", level))
            for name, level in self.inputs
        ]

    def encode(self, table: Table) -> NDArray[np.float32]:
        """The (rows, inputs) array. Warns once of values that training never showed."""
        return self.expanded(self.condensed(table))

    def condensed(self, table: Table) -> NDArray[np.float32]:
        """(rows, columns): a number's input, or a category's code."""
        found = np.empty((table.n_rows, len(self._domains)), dtype=np.float32)
        surprises: list[Notice] = []
        for at, (name, domain) in enumerate(self._domains.items()):
            feed = Feed(table, domain)
            values = feed.read(slice(None))
            if domain.is_coded:
                found[:, at] = np.where(values == MISSING, np.nan, values)
            else:  # NaN stays, and an infinity lies beyond every finite value
                beyond = 2 * REACH * np.sign(values)
                places = np.interp(values, *self._knots[name])
                found[:, at] = np.where(np.isfinite(values), places, beyond)
            surprises += feed.surprises()
        warn_once(surprises)
        return found

    def expanded(self, condensed: NDArray[Any]) -> NDArray[np.float32]:
        """(rows, inputs), from some rows of `condensed`."""
        values = condensed.take(self._sources, axis=1)
        # Codes are whole, so this is 1 for the input's own, -1 for another, and NaN for NaN.
        signs = np.maximum(1 - 2 * np.abs(values - self._codes), -1)
        return np.where(self._is_level, signs, values)

    def typical(self, condensed: NDArray[np.float32]) -> NDArray[np.float64]:
        """The landmarks of each input, shaped (N_LANDMARKS, inputs) and padded with NaN."""
        rows = landmark_matrix(condensed).take(self._sources, axis=1)
        rows[:, self._is_level] = np.nan
        rows[:2, self._is_level] = [[-1], [1]]
        return rows

    def phrase(self, at: int, threshold: float, above: bool) -> str:
        """The condition, in raw units, that input `at` is above a threshold, or is not."""
        name, level = self.inputs[at]
        if level is not None:
            return format_formula(Compare(name, "==" if above else "!=", level))
        raw = float(np.interp(threshold, *self._knots[name][::-1]))
        if self._domains[name].column.kind == "date":
            return format_formula(
                Compare(name, ">" if above else "<=", from_micros(raw // 1e6 * 1e6))
            )
        return comparison(name, raw, above)


def _describe(name: str, values: Numbers | Categories, groups: Groups) -> Column:
    """A network compares no categories by order, so it lists no rare ones, ordered or not."""
    if isinstance(values, Numbers) or not values.ordered:
        return describe(name, values, groups=groups)
    column = describe(name, replace(values, ordered=False), groups=groups)
    if column.kind != "category":
        return column
    listed = set(column.categories)
    return replace(column, categories=tuple(x for x in values.levels if x in listed), ordered=True)


def _levels(values: Numbers | Categories, groups: Groups) -> list[Value | None]:
    """The level of each input that a column gives. A column of two levels needs only one input.

    An input is named for its level, so a level that only a few rows or entities hold gets none.
    """
    if isinstance(values, Numbers):
        return [None]
    counts = count_holders(values.codes, len(values.levels), groups)
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= MIN_HOLDERS)]
    most = 1 if np.count_nonzero(counts) == 2 else MAX_LEVELS
    return [values.levels[code] for code in commonest[:most]]


def _rising(marks: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.unique(marks[np.isfinite(marks)])


def _knots(marks: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The points of the map from a column's raw values to its input: raw values, then inputs."""
    if len(marks) < 2:
        return np.array([marks.sum()]), np.zeros(1)
    return marks, np.linspace(-REACH, REACH, len(marks))


def comparison(name: str, threshold: float, above: bool) -> str:
    """A soft threshold in words, to four digits, or to a tenth where those would not reach it."""
    shown = f"{threshold:.4g}" if abs(threshold) < 1000 else f"{threshold:.1f}"
    return f"{format_name(name)} {'>' if above else '<='} {shown}"
