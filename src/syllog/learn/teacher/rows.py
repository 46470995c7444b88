"""The rows on which rules are fitted to the teacher.

The teacher's scores hold no noise, so a few thousand rows show all of it. A larger table is thinned
out. A smaller one is filled up with crosses of its rows: on twenty rows alone, a few rules could
match the teacher by coincidence, and differ from it everywhere else.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.binning import Binned
from syllog.rules import Floats
from syllog.tables import Table

Places = NDArray[np.intp]

FEWEST_ROWS, MOST_ROWS = 1200, 3500
SWAPPED = 0.4  # the share of a cross's cells that come from its second parent
CONTENDERS = 4  # The second parent is the nearest of this many rows, so that crosses look real.


@dataclass(frozen=True, eq=False)
class LessonRows:
    """Real rows, which come first, and then crosses of two similar rows.

    `parents` has each row's first parent, and `sources` is (columns, rows): the real row behind
    each cell. `share` is how much of its parent's weight a row stands for.
    """

    data: Binned
    parents: Places
    sources: Places
    share: Floats
    n_real: int

    def table(self, table: Table) -> Table:
        """The same rows of the table itself, for the rules that the user keeps."""
        by_name = {x.name: rows for x, rows in zip(self.data.columns, self.sources, strict=True)}
        rows = [by_name.get(name, self.parents) for name in table.names]
        return Table(
            table.names, len(self.parents), lambda at: table[table.names[at]].take(rows[at])
        )


def lesson_rows(data: Binned, importance: Floats, may_cross: bool) -> LessonRows:
    """Choose the rows. In a large table, a row's chance follows its `importance`.

    The draws are the same in every fit, and the rows are in their standard order, so the choice
    depends on the table alone.
    """
    parents, share = np.arange(data.n_rows), np.ones(data.n_rows)
    if data.n_rows > MOST_ROWS:
        chance = np.minimum(
            MOST_ROWS * (0.8 * importance / importance.sum() + 0.2 / data.n_rows), 1
        )
        parents = np.flatnonzero(np.diff(np.floor(np.cumsum(chance)), prepend=0))
        share = 1 / chance[parents]
    n_real, sources = len(parents), np.broadcast_to(parents, (len(data.columns), len(parents)))
    if may_cross and data.columns and (count := FEWEST_ROWS - data.n_rows) > 0:
        rng, first = np.random.default_rng(0), np.resize(parents, count)
        contenders = rng.integers(n_real, size=(CONTENDERS, count))
        distances = [_distance(data, first, others) for others in contenders]
        second = contenders[np.argmin(distances, axis=0), np.arange(count)]
        # A column that is searched in two ways takes both from the same parent.
        is_swapped = {x.name: rng.random(count) < SWAPPED for x in data.columns}
        crossed = [np.where(is_swapped[column.name], second, first) for column in data.columns]
        parents, sources = np.append(parents, first), np.hstack([sources, crossed])
        share = 1 / np.bincount(parents)[parents]
    return LessonRows(data.take(sources), parents, sources, share, n_real)


def _distance(data: Binned, rows: Places, others: Places) -> NDArray[np.float32]:
    """Each column adds about 0.7 for two unrelated rows, whether it holds numbers or categories."""
    is_category = data.n_levels > 0
    a, b = data.bins_by_row.take(rows, axis=0), data.bins_by_row.take(others, axis=0)
    most = np.where(is_category, 1, 255).astype(np.uint8)
    steps = np.minimum(np.maximum(a, b) - np.minimum(a, b), most).astype(np.float32)
    return steps @ np.where(is_category, 0.7, 2 / data.n_bins).astype(np.float32)
