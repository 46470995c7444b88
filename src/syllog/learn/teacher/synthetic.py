"""Extra rows for the teacher to label, so that rules learn its shape and not one sample of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.binning import Binned
from syllog.tables import Table

Rows = NDArray[np.intp]

SWAPPED = 0.3  # share of a new row's cells that come from its second parent
CONTENDERS = 6  # the second parent is the nearest of this many random rows


@dataclass(frozen=True, eq=False)
class Crosses:
    """The real rows, followed by crosses of two similar rows.

    `parents` has each row's first parent, and `sources` the real row behind each cell of a column.
    """

    parents: Rows
    sources: dict[str, Rows]

    def binned(self, data: Binned) -> Binned:
        rows = np.array([self.sources[column.name] for column in data.columns])
        ranks = np.take_along_axis(data.ranks, rows, axis=1)
        return Binned(data.columns, ranks, np.take_along_axis(data.bins, rows, axis=1))

    def table(self, table: Table) -> Table:
        rows = [self.sources.get(name, self.parents) for name in table.names]
        return Table(
            table.names, len(self.parents), lambda at: table[table.names[at]].take(rows[at])
        )


def cross(data: Binned, count: int, rng: np.random.Generator) -> Crosses:
    """Plan `count` new rows."""
    first = np.resize(rng.permutation(data.n_rows), count)
    contenders = rng.integers(data.n_rows, size=(CONTENDERS, count))
    distances = [_distance(data, first, others) for others in contenders]
    second = contenders[np.argmin(distances, axis=0), np.arange(count)]
    real = np.arange(data.n_rows)
    sources = {
        column.name: np.concatenate([real, np.where(rng.random(count) < SWAPPED, second, first)])
        for column in data.columns
    }
    return Crosses(np.concatenate([real, first]), sources)


def _distance(data: Binned, rows: Rows, others: Rows) -> NDArray[np.float32]:
    """Each column adds about 0.7 for two unrelated rows, whether it holds numbers or categories."""
    is_category = data.n_levels > 0
    a, b = data.bins_by_row.take(rows, axis=0), data.bins_by_row.take(others, axis=0)
    most = np.where(is_category, 1, 255).astype(np.uint8)
    steps = np.minimum(np.maximum(a, b) - np.minimum(a, b), most).astype(np.float32)
    return steps @ np.where(is_category, 0.7, 2 / data.n_bins).astype(np.float32)
