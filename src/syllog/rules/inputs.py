"""A table's columns as positions in their domains, a chunk at a time, and what was odd in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, warn
from syllog.rules.domains import MISSING, UNSEEN, Domain
from syllog.rules.gates import Bounds
from syllog.rules.literals import format_rows, format_value, value_key
from syllog.tables import Categories, Column, Table, Value, conform

_CHANCE_ROWS = 10  # So many rows of rare categories may come together in a table of any size.


class Feed:
    """One column of a table, which counts the values in it that training never showed."""

    def __init__(self, table: Table, domain: Domain) -> None:
        self._domain = domain
        self._watch_missing = domain.declared and not domain.column.has_missing
        self._missing = self._unseen = 0
        self._example: Value = ""
        self._levels: tuple[Value, ...] | None = None
        self._data = table[domain.column.name]

    def read(self, rows: slice) -> NDArray[Any]:
        """The positions of these rows, contiguous and ready to be compared."""
        data = self._data.take(rows)
        if not self._domain.typed:
            return np.where(data.missing(), np.int8(MISSING), np.int8(UNSEEN))
        data = conform(data, self._domain.column)
        if isinstance(data, Categories):
            return self._recode(data)
        values = np.ascontiguousarray(data.values, dtype=np.float64)
        if self._watch_missing and data.values.dtype.kind == "f":
            self._missing += int(np.count_nonzero(np.isnan(values)))
        return values

    def surprises(self) -> Iterable[str]:
        name = self._domain.column.name
        if self._unseen and self._is_unusual():
            yield (
                f"column {name!r} has an unseen category, such as {format_value(self._example)}, "
                f"in {format_rows(self._unseen)}"
            )
        if self._missing:
            rows = format_rows(self._missing)
            yield f"column {name!r} is missing in {rows}, and never was in training"

    def _is_unusual(self) -> bool:
        """Whether more categories are unknown than the rare ones of training would explain.

        Far more of them mean that the column is coded in another way now.
        """
        usual = self._domain.column.unlisted
        most = min(3 * usual + 0.1, (1 + usual) / 2) * len(self._data) + _CHANCE_ROWS
        return not usual or self._unseen > most

    def _recode(self, data: Categories) -> NDArray[Any]:
        if data.levels is not self._levels:
            known = self._domain.codes
            codes = [known.get(value_key(level), UNSEEN) for level in data.levels]
            self._levels, self._same_codes = data.levels, codes == list(range(len(codes)))
            self._codes = np.array([*codes, MISSING], np.min_scalar_type(-len(known) - 2))
        if self._same_codes:
            positions = data.codes.astype(self._codes.dtype, copy=False)
        else:
            positions = self._codes.take(data.codes)
            if self._domain.declared and (unseen := positions == UNSEEN).any():
                self._unseen += int(np.count_nonzero(unseen))
                self._example = data.levels[data.codes[unseen.argmax()]]
        if self._watch_missing:
            self._missing += int(np.count_nonzero(positions == MISSING))
        return positions


class Evidence:
    """An input predicate: the column of its name, or unknown if the table has none."""

    def __init__(self, table: Table, name: str, domain: Domain | None) -> None:
        self._name = name
        is_given = name in table or domain is not None
        self._feed = Feed(table, truth_domain(name, domain)) if is_given else None

    def read(self, rows: slice) -> Bounds:
        if self._feed is None:
            return Bounds(np.zeros(rows.stop - rows.start), np.ones(rows.stop - rows.start))
        values = self._feed.read(rows)
        outside = values[(values < 0) | (values > 1)]
        if len(outside):
            raise SyllogError(
                f"column {self._name!r} holds {outside[0]:g} where the rules need a truth value "
                "from 0 to 1; compare the column with a number instead"
            )
        truth = np.nan_to_num(values, nan=0.0)
        return Bounds(truth, truth)

    def surprises(self) -> Iterable[str]:
        if self._feed is not None:
            return self._feed.surprises()
        return [f"no column or rule gives {self._name!r}, so it is unknown"]


def truth_domain(name: str, domain: Domain | None) -> Domain:
    """How an input predicate's column is read: as numbers, and as the header says if it says so."""
    if domain is not None and domain.declared and domain.column.kind == "number":
        return domain
    return Domain(Column(name, "number"), declared=False)


def warn_once(surprises: Iterable[str]) -> None:
    """One warning for all that was odd in a table."""
    if message := "; ".join(dict.fromkeys(surprises)):
        warn(message)
