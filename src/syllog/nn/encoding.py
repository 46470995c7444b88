"""Raw columns as a network's inputs, and thresholds on those inputs back in raw units."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from syllog.nn.landmarks import landmarks
from syllog.rules import Compare, format_formula
from syllog.rules.domains import MISSING, Domain
from syllog.rules.inputs import Feed, warn_once
from syllog.rules.literals import format_name
from syllog.tables import Categories, Numbers, Table, Value, describe, from_micros

MAX_LEVELS = 48  # of a category column; the rarer ones all look alike to the network
REACH = 3**0.5  # even steps from -REACH to REACH have a variance of about 1


class Encoder:
    """A number becomes its place among the column's quantiles, and a category one ±1 per level.

    Missing is NaN. `inputs` lists each input's column, with its level or else None.
    """

    def __init__(self, data: Mapping[str, Numbers | Categories]) -> None:
        self.columns = [describe(name, values) for name, values in data.items()]
        self.landmarks: dict[str, NDArray[np.float64]] = {}
        self.inputs: list[tuple[str, Value | None]] = []
        for name, values in data.items():
            if isinstance(values, Numbers):
                self.landmarks[name] = landmarks(values.values)
                self.inputs.append((name, None))
            else:
                counts = np.bincount(values.codes[values.codes >= 0])
                commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
                wanted = 1 if len(commonest) == 2 else MAX_LEVELS
                self.inputs += [(name, values.levels[code]) for code in commonest[:wanted]]

    @property
    def names(self) -> list[str]:
        return [
            name if level is None else format_formula(Compare(name, "==", level))
            for name, level in self.inputs
        ]

    def encode(self, table: Table) -> NDArray[np.float32]:
        """The (rows, inputs) array. Warns once of values that training never showed."""
        domains = {column.name: Domain(column) for column in self.columns}
        feeds = {name: Feed(table, domain) for name, domain in domains.items()}
        encoded = np.empty((len(self.inputs), table.n_rows), dtype=np.float32)
        last = None
        for into, (name, level) in zip(encoded, self.inputs, strict=True):
            if name != last:
                last, values = name, feeds[name].read(slice(None))
            if level is not None:
                into[:] = np.where(values == domains[name].position(level), 1, -1)
                into[values == MISSING] = np.nan
            else:
                into[:] = np.interp(values, *self._knots(name))
                into[np.isnan(values)] = np.nan
        warn_once(surprise for feed in feeds.values() for surprise in feed.surprises())
        return np.ascontiguousarray(encoded.T)

    def phrase(self, at: int, threshold: float, above: bool) -> str:
        """The condition, in raw units, that input `at` is above a threshold, or is not."""
        name, level = self.inputs[at]
        if level is not None:
            return format_formula(Compare(name, "==" if above else "!=", level))
        raw = float(np.interp(threshold, *self._knots(name)[::-1]))
        if any(column.name == name and column.kind == "date" for column in self.columns):
            return format_formula(
                Compare(name, ">" if above else "<=", from_micros(raw // 1e6 * 1e6))
            )
        return comparison(name, raw, above)

    def _knots(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        marks = self.landmarks[name]
        if len(marks) < 2:
            return np.array([marks.sum()]), np.zeros(1)
        return marks, np.linspace(-REACH, REACH, len(marks))


def comparison(name: str, threshold: float, above: bool) -> str:
    """A soft threshold in words, to four digits, or to a tenth where those would not reach it."""
    shown = f"{threshold:.4g}" if abs(threshold) < 1000 else f"{threshold:.1f}"
    return f"{format_name(name)} {'>' if above else '<='} {shown}"
