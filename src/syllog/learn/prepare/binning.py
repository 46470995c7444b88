"""Turning columns into ranks and small bins, which is all that a rule search sees of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.freed_memory import return_freed_memory
from syllog.learn.prepare.knots import knots_for, outer_knots
from syllog.rules import decimals_of, roundest_cut
from syllog.tables import Categories, Column, Numbers, Table, Value, conform, count_holders

MAX_BINS = 256  # what a uint8 holds, with bin 0 for missing
NUMBER_BINS = 64  # few enough to search fast; a chosen cut is then refined on the ranks
FINE = 20  # With fewer bins, the outer cuts of so many are added, so that ramps reach the tails.
MANY_CELLS = 10**6  # With fewer, a search's memory is not worth handing back to the system.
COMMON = 0.3  # A value that this share of the rows hold, such as 0, gets a bin of its own.


@dataclass(frozen=True, eq=False)
class NumberBins:
    """A number or date column. Rank 0 is missing, and rank `r` is `values[r - 1]`.

    Bin 0 is missing, and bin `b` holds the ranks above `tops[b - 1]`, up to `tops[b]`. Where
    the column takes ramps, `knots[b - 1]` is a round number at the upper edge of bin `b`.
    """

    name: str
    values: NDArray[np.float64]
    tops: NDArray[np.intp]
    is_date: bool
    has_missing: bool
    knots: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))

    @property
    def n_bins(self) -> int:
        return len(self.tops)

    @cached_property
    def decimals(self) -> int | None:
        return decimals_of(self.values)

    @cached_property
    def reach(self) -> NDArray[np.float64]:
        """The knots, with one more at each end that lies beyond all values."""
        low, high = outer_knots(self.values, self.is_date)
        return np.array([low, *self.knots, high])

    def along(self) -> NDArray[np.float32]:
        """For each rank, how far its value lies from the knot below it to the one above.

        It is 1 beyond the knots, for a gap, and for the rank -1 of a special code.
        """
        own = np.repeat(np.arange(1, self.n_bins), np.diff(self.tops))
        place = np.interp(self.values / 2, self.knots / 2, np.arange(1, len(self.knots) + 1))
        along = np.where(own > len(self.knots), 1, np.clip(place - own + 1, 0, 1))
        return np.concatenate([[1], along, [1]]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class CategoryBins:
    """A category column. Bin 0 is missing, and bin `b` is `levels[b - 1]`, commonest first.

    Where `pooled`, one more bin holds all the levels that are too rare or did not fit.
    Rules never list those.
    """

    name: str
    levels: tuple[Value, ...]
    pooled: bool
    has_missing: bool

    @property
    def n_bins(self) -> int:
        return 1 + len(self.levels) + self.pooled


ColumnBins = NumberBins | CategoryBins


@dataclass(frozen=True, eq=False)
class Binned:
    """Binned rows. `ranks` and `bins` are (columns, rows); a category's rank is its bin."""

    columns: tuple[ColumnBins, ...]
    ranks: NDArray[np.int32]
    bins: NDArray[np.uint8]

    @property
    def n_rows(self) -> int:
        return self.bins.shape[1]

    @cached_property
    def bins_by_row(self) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.bins.T)

    @cached_property
    def n_bins(self) -> NDArray[np.int64]:
        return np.array([column.n_bins for column in self.columns], dtype=np.int64)

    @cached_property
    def n_levels(self) -> NDArray[np.int64]:
        """For each column, how many categories a rule may list: 0 for numbers."""
        counts = [len(c.levels) if isinstance(c, CategoryBins) else 0 for c in self.columns]
        return np.array(counts, dtype=np.int64)

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        return np.array([column.has_missing for column in self.columns], dtype=bool)

    @cached_property
    def last_knots(self) -> NDArray[np.int64]:
        """For each column, the last bin that ends at a knot, or 0 if it takes no ramps."""
        counts = [len(c.knots) if isinstance(c, NumberBins) else 0 for c in self.columns]
        return np.array(counts, dtype=np.int64)

    @cached_property
    def knots(self) -> NDArray[np.float64]:
        """Shaped (columns, bins): each bin's knot, from 0 at the first to 1 at the last, or NaN."""
        is_number = self.n_levels == 0
        knots = np.full((len(self.columns), self.n_bins[is_number].max(initial=2)), np.nan)
        for row, column in zip(knots, self.columns, strict=True):
            if isinstance(column, NumberBins) and len(ends := column.knots / 2):
                row[1 : len(ends) + 1] = (ends - ends[0]) / (ends[-1] - ends[0])
        return knots

    @cached_property
    def fractions(self) -> NDArray[np.float32]:
        """Shaped like `bins`: how far along its bin each value lies, in columns with knots."""
        fractions = np.ones(self.bins.shape, dtype=np.float32)
        for row, ranks, column in zip(fractions, self.ranks, self.columns, strict=True):
            if isinstance(column, NumberBins) and len(column.knots):
                column.along().take(ranks, out=row)
        return fractions

    @cached_property
    def fractions_by_row(self) -> NDArray[np.float32]:
        """Only ramps read these, so without knots there are none."""
        if not self.last_knots.any():
            return np.empty((self.n_rows, 0), dtype=np.float32)
        return np.ascontiguousarray(self.fractions.T)

    def release(self) -> None:
        """Free the copies by row. They are made again when they are next needed."""
        for name in ("bins_by_row", "fractions_by_row"):
            self.__dict__.pop(name, None)
        if self.bins.size > MANY_CELLS:
            return_freed_memory()

    def take(self, sources: NDArray[np.intp]) -> "Binned":
        """Other rows, whose cells come from these. `sources` is (columns, rows)."""
        ranks, bins = (np.take_along_axis(x, sources, axis=1) for x in (self.ranks, self.bins))
        return Binned(self.columns, np.ascontiguousarray(ranks), np.ascontiguousarray(bins))


def bin_table(
    table: Table,
    names: Sequence[str],
    max_bins: int = NUMBER_BINS,
    fewest_rows: int = 1,
    with_knots: Collection[str] = (),
    groups: NDArray[np.intp] | None = None,
) -> Binned:
    """Bin the named columns, with at most `max_bins` bins of values for each number column.

    Categories that fewer than `fewest_rows` rows hold are pooled, so that no rule names them.
    The rows of one of the `groups` count once for that. The columns `with_knots` may take ramps.
    """
    ranks = np.empty((len(names), table.n_rows), dtype=np.int32)
    bins = np.empty(ranks.shape, dtype=np.uint8)
    columns: list[ColumnBins] = []
    for at, name in enumerate(names):
        data = table[name]
        column: ColumnBins
        if isinstance(data, Categories) and 0 < _holders(data, groups).max(initial=0) < fewest_rows:
            data = Numbers(np.where(data.missing(), np.nan, 0.0))  # only its gaps can be tested
        if isinstance(data, Numbers):
            column, ranks[at] = _bin_numbers(name, data, max_bins, name in with_knots)
            sizes = np.diff(column.tops, prepend=-1)
            bins[at] = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)[ranks[at]]
        else:
            column, ranks[at] = _bin_categories(name, data, _holders(data, groups) >= fewest_rows)
            bins[at] = ranks[at]
        columns.append(column)
    return Binned(tuple(columns), ranks, bins)


def as_categories(data: Numbers | Categories, name: str) -> Categories:
    """The column with each distinct value as a category. `name` is for messages."""
    return cast(Categories, conform(data, Column(name, "category")))


def by_frequency(codes: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
    """The codes that occur, commonest first. Ties go by first row, so names play no part."""
    counts = np.bincount(codes)
    first_row = np.full(len(counts), len(codes))
    np.minimum.at(first_row, codes, np.arange(len(codes)))
    return np.lexsort((first_row, -counts))[: np.count_nonzero(counts)]


def _bin_numbers(
    name: str, data: Numbers, max_bins: int, has_knots: bool
) -> tuple[NumberBins, NDArray[np.intp]]:
    numbers = data.values.astype(np.float64, copy=False)
    values, ranks, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    ranks += 1
    has_missing = bool(np.isnan(values[-1]))
    if has_missing:
        ranks[ranks == len(values)] = 0
        values, counts = values[:-1], counts[:-1]
    tops = np.arange(len(values) + 1)
    if len(values) > max_bins:
        common = np.flatnonzero(has_knots & (counts > COMMON * counts.sum()))
        cuts = _cuts(values, counts, max_bins)
        if has_knots and max_bins < FINE:
            cuts = np.append(cuts, _cuts(values, counts, FINE)[[0, -1]])
        tops = np.unique([0, *cuts, *common, *(common + 1), len(values)])
    knots = knots_for(values, counts, tops, data.is_date) if has_knots else np.zeros(0)
    return NumberBins(name, values, tops, data.is_date, has_missing, knots), ranks


def _cuts(values: NDArray[np.float64], counts: NDArray[np.intp], n_bins: int) -> NDArray[np.intp]:
    """Round values near the quantiles, closer together in the tails, where rare outcomes live."""
    mass = counts.astype(np.float64)
    for _ in range(4):  # a value that fills many bins, such as 0, leaves them to the others
        np.minimum(mass, mass.sum() / n_bins, out=mass)
    even = (np.arange(1, n_bins) + np.array([[-0.4], [0.4]])) / n_bins
    shares = 0.2 * even + 0.8 * (1 - np.cos(np.pi * even)) / 2
    below = np.cumsum(mass)
    first, last = np.clip(np.searchsorted(below, shares * below[-1]) + 1, 1, len(values) - 1)
    return roundest_cut(values, first, last)


def _holders(data: Categories, groups: NDArray[np.intp] | None) -> NDArray[np.intp]:
    return count_holders(data.codes, len(data.levels), groups)


def _bin_categories(
    name: str, data: Categories, is_common: NDArray[np.bool_]
) -> tuple[CategoryBins, NDArray[np.uint8]]:
    present = data.codes[data.codes >= 0]
    order = by_frequency(present)
    listed = order[is_common[order]][: MAX_BINS - 2]
    bin_of = np.full(len(data.levels) + 1, len(listed) + 1, dtype=np.uint8)
    bin_of[listed] = np.arange(1, len(listed) + 1)
    bin_of[-1] = 0
    levels = tuple(data.levels[code] for code in listed)
    column = CategoryBins(name, levels, len(order) > len(listed), len(present) < len(data))
    return column, bin_of[data.codes]
