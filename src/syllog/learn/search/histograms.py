"""Sums of many values of each row, for every bin of some columns.

The search weighs thousands of conditions against the rules in place, and needs each condition's
overlap with each rule. A row's values (its residual, and the truth of each rule) therefore lie side
by side as the *lanes* of one vector, which a single processor instruction adds to the row's bin.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import LANES, Workers, add_lanes, kernel
from syllog.learn.prepare.binning import Binned

Ints = NDArray[np.int64]
Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Histograms:
    """The sums over the rows on which a rule holds, for the bins of `columns`.

    The cells of `columns[j]` begin at `starts[j]`, one for each bin. Where `ramps[j]` is set, as
    many cells again follow, in which each row counts by how far it lies along its bin. The sum of
    any ramp between two knots follows from the two. `sums` is (cells, lanes), and `squares` has
    what else is needed for the sum of a condition's squared truth.
    """

    columns: Ints
    ramps: NDArray[np.bool_]
    starts: Ints
    sums: Singles
    squares: NDArray[np.float64]

    @classmethod
    def empty(cls, data: Binned, columns: Sequence[int] | Ints, ramps: bool, lanes: int) -> Self:
        columns = np.asarray(columns, dtype=np.int64)
        has_ramps = (data.last_knots[columns] > 0) & ramps
        starts = np.zeros(len(columns) + 1, dtype=np.int64)
        np.cumsum(data.n_bins[columns] * (1 + has_ramps), out=starts[1:])
        sums = np.zeros((starts[-1], lanes), dtype=np.float32)
        return cls(columns, has_ramps, starts, sums, np.empty(starts[-1]))

    def fill(
        self,
        data: Binned,
        vectors: Singles,
        hessian: Singles,
        truth: Singles,
        lanes: range,
        workers: Workers,
    ) -> None:
        """Sum these lanes of `vectors`, each row times its hessian and its `truth`."""
        layout = (self.columns, self.ramps, self.starts, self.sums, self.squares)
        rows = (data.bins_by_row, data.fractions_by_row, vectors, hessian, truth)
        first, last = lanes.start // LANES * LANES, lanes.stop
        work = data.n_rows * len(self.columns) * (1 + (last - 1 - first) // LANES)
        spans = workers.spans(len(self.columns), work)
        workers.map(lambda span: _fill(*layout, *rows, first, last, *span), spans)


@kernel
def _fill(
    columns: Ints,
    ramps: NDArray[np.bool_],
    starts: Ints,
    sums: Singles,
    squares: NDArray[np.float64],
    bins: NDArray[np.uint8],
    fractions: Singles,
    vectors: Singles,
    hessian: Singles,
    truth: Singles,
    first_lane: int,
    last_lane: int,
    first: int,
    last: int,
) -> None:
    cell: Any
    rows, count = np.empty(len(truth), np.uint32), 0
    for row in range(len(truth)):
        rows[count] = row
        count += truth[row] > 0
    for lane in range(first_lane, last_lane, LANES):
        for cell in range(starts[first], starts[last]):
            for at in range(lane, lane + LANES):
                sums[cell, at] = 0
            squares[cell] = 0
        for at in range(count):
            row = rows[at]
            factor = hessian[row] * truth[row]
            for place in range(np.uint64(first), np.uint64(last)):  # unsigned indices are faster
                column = np.uint64(columns[place])
                cell = np.uint64(starts[place] + bins[row, column])
                add_lanes(sums, cell, vectors, row, lane, factor)
                if ramps[place]:
                    along = fractions[row, column]
                    second = cell + np.uint64(starts[place + np.uint64(1)] - starts[place] >> 1)
                    add_lanes(sums, second, vectors, row, lane, factor * along)
                    squares[cell] += factor * along * along
                elif truth[row] < 1:
                    squares[cell] += factor * (truth[row] - 1)
