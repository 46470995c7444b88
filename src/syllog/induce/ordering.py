"""An order of rows and columns that depends on their content alone.

The network ignores order, but rounding errors, ties and subsamples do not. Sorting first makes
the rule exactly the same however the table was shuffled or its columns were named.
"""

import numpy as np
from numpy.typing import NDArray

from syllog.learn import Binned, CategoryBins, ColumnBins

_REFINEMENTS = 2


def sorted_bins(column: ColumnBins) -> NDArray[np.intp]:
    """The column's bins, with categories by their text and not by where they first occur."""
    bins = np.arange(column.n_bins)
    if isinstance(column, CategoryBins):
        bins[1 : len(column.levels) + 1] = 1 + np.argsort([str(v) for v in column.levels])
    return bins


def content_order(
    data: Binned, labels: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows, grouped by class, and the columns, each sorted by a hash of what they hold.

    Rows and columns hash one another in turn (colour refinement), by sums, which know no order.
    """
    row_keys = _mix(labels.astype(np.uint64))
    column_keys = np.zeros(len(data.columns), dtype=np.uint64)
    codes = [_mix(np.argsort(sorted_bins(column)).astype(np.uint64)) for column in data.columns]
    for _ in range(_REFINEMENTS):
        sums = row_keys.copy()
        for at, (code, bins) in enumerate(zip(codes, data.bins, strict=True)):
            column_keys[at] = code[bins] @ row_keys
            sums += _mix(code ^ column_keys[at])[bins]
        row_keys = _mix(sums)
    return np.lexsort((row_keys, labels)), np.argsort(column_keys, kind="stable")


def sample_rows(
    order: NDArray[np.intp], positive: NDArray[np.bool_], most: int, least: int
) -> NDArray[np.intp]:
    """About `most` rows, evenly spaced along `order`.

    The positives and the rest keep their shares, except that each gives `least` rows if it can.
    """
    if len(order) <= most:
        return order
    parts = []
    for side in (order[~positive[order]], order[positive[order]]):
        count = min(len(side), max(least, round(most * len(side) / len(order))))
        parts.append(side[((np.arange(count) + 0.5) * (len(side) / count)).astype(np.intp)])
    return np.concatenate(parts)


def _mix(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 hash."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
