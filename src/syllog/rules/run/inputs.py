"""A table's columns as positions in their domains, a chunk at a time, and what was odd in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import Notice, SyllogError, warn
from syllog.rules.domains import MISSING, UNSEEN, Domain
from syllog.rules.literals import format_rows, format_value, value_key
from syllog.rules.logic.gates import Bounds
from syllog.rules.run.ranges import Usual
from syllog.tables import Categories, Column, Table, Value, conform

# By chance, even a small table may hold this many rows of rare categories, which is no surprise.
_CHANCE_ROWS = 10
# With more cases than this, a chunk has more cases than rows, so the cases take the last axis.
_MANY_CASES = 256


class Feed:
    """One column of a table, which counts the values in it that training never showed."""

    def __init__(self, table: Table, domain: Domain) -> None:
        self._domain = domain
        self._watch_missing = not domain.may_be_missing
        self._usual = Usual.of(domain.column)
        self._missing = self._unseen = self._far = 0
        self._far_example = 0.0
        self._example: Value = ""
        self._levels: tuple[Value, ...] | None = None
        self._data = table[domain.column.name]

    def read(self, rows: slice) -> NDArray[Any]:
        """The positions of these rows, contiguous and ready to be compared."""
        data = self._domain.without_codes(self._data.take(rows))
        if not self._domain.typed:
            return np.where(data.missing(), np.int8(MISSING), np.int8(UNSEEN))
        data = conform(data, self._domain.column)
        if isinstance(data, Categories):
            return self._recode(data)
        values = np.ascontiguousarray(data.values, dtype=np.float64)
        if self._watch_missing and data.values.dtype.kind == "f":
            self._missing += int(np.count_nonzero(np.isnan(values)))
        if len(far := self._usual.far_values(values)):
            self._far, self._far_example = self._far + len(far), float(far[0])
        return values

    def surprises(self) -> Iterable[Notice]:
        column = self._domain.column
        if self._unseen and self._is_unusual():
            example = format_value(self._example)
            yield self._notice(
                "unseen", self._unseen, f"has an unseen category, such as {example},"
            )
        if self._missing:
            yield self._notice(
                "missing", self._missing, "is missing", ", and never was in training"
            )
        if self._far and column.low is not None and column.high is not None:
            low, high, example = map(
                self._usual.format, (column.low, column.high, self._far_example)
            )
            before = f"is far outside its training range of {low} to {high}, with values such as"
            after = "; check its unit, and any codes for missing values"
            yield self._notice("far", self._far, f"{before} {example},", after)

    def _notice(self, topic: str, count: int, before: str, after: str = "") -> Notice:
        name = self._domain.column.name
        return Notice(
            (topic, name), lambda n: f"column {name!r} {before} in {format_rows(n)}{after}", count
        )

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


class Cases:
    """Values of some columns, each row of which is tried in every row of another table.

    The rows and the cases lie along two axes. NumPy is quick only along the last axis, so that is
    the cases' if they are many, and else the rows'. Without a table, there is only the rows' axis.
    """

    def __init__(self, table: Table | None = None) -> None:
        self._table = table
        self._count = 1 if table is None else table.n_rows
        self.axis = int(self._count > _MANY_CASES)

    def __contains__(self, name: str) -> bool:
        return self._table is not None and name in self._table

    def read(self, domain: Domain) -> NDArray[Any]:
        """The positions of one column of the cases, along their axis."""
        assert self._table is not None
        return np.expand_dims(Feed(self._table, domain).read(slice(None)), 1 - self.axis)

    def across(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each row, along the rows' axis."""
        return values[:, None] if self.axis else values

    def shape(self, rows: slice) -> tuple[int, ...]:
        n_rows = rows.stop - rows.start
        if self._table is None:
            return (n_rows,)
        return (n_rows, self._count) if self.axis else (self._count, n_rows)

    def rows_at_once(self, usual: int) -> int:
        """How many rows a chunk takes, where it would take `usual` without any cases.

        Few steps of a program read the cases, so rows times cases may be four times `usual`.
        """
        return max(min(usual, 4 * usual // self._count), 1)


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
            raise no_truth_error(self._name, outside[0])
        truth = np.nan_to_num(values, nan=0.0)
        return Bounds(truth, truth)

    def surprises(self) -> Iterable[str | Notice]:
        if self._feed is not None:
            return self._feed.surprises()
        return [f"no column or rule gives {self._name!r}, so it is unknown"]


def no_truth_error(name: str, value: float) -> SyllogError:
    """The error for a column that is read as a predicate, and holds a value outside 0 to 1."""
    return SyllogError(
        f"column {name!r} holds {value:g} where the rules need a truth value from 0 to 1; "
        "compare the column with a number instead"
    )


def truth_domain(name: str, domain: Domain | None) -> Domain:
    """How an input predicate's column is read: as numbers, and as the header says if it says so."""
    if domain is not None and domain.declared and domain.column.kind == "number":
        return domain
    codes = domain.missing_codes if domain else ()
    return Domain(Column(name, "number"), declared=False, missing_codes=codes)


def warn_once(surprises: Iterable[str | Notice]) -> None:
    """One warning for all that was odd in a table. A column that was read twice counts once."""
    warn(*{str(surprise): surprise for surprise in surprises}.values())
