"""Extra rows for the teacher to label, so that rules learn its shape and not one sample of it."""

import numpy as np
from numpy.typing import NDArray

from syllog.learn.binning import Binned

SWAPPED = 0.3  # share of a new row's cells that come from its second parent
CONTENDERS = 6  # the second parent is the nearest of this many random rows


def with_synthetic_rows(
    data: Binned, count: int, rng: np.random.Generator
) -> tuple[Binned, NDArray[np.intp]]:
    """The real rows, then `count` crosses of two similar rows; and each row's first parent."""
    first = np.resize(rng.permutation(data.n_rows), count)
    contenders = rng.integers(data.n_rows, size=(CONTENDERS, count))
    distances = [_distance(data, first, others) for others in contenders]
    second = contenders[np.argmin(distances, axis=0), np.arange(count)]
    parents = np.concatenate([np.arange(data.n_rows), first])
    ranks, bins = data.ranks.take(parents, axis=1), data.bins.take(parents, axis=1)
    for column in range(len(data.columns)):
        swapped = np.flatnonzero(rng.random(count) < SWAPPED)
        ranks[column, data.n_rows + swapped] = data.ranks[column, second[swapped]]
        bins[column, data.n_rows + swapped] = data.bins[column, second[swapped]]
    return Binned(data.columns, ranks, bins), parents


def _distance(
    data: Binned, rows: NDArray[np.intp], others: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Each column adds about 0.7 for two unrelated rows, whether it holds numbers or categories."""
    is_category = data.n_levels > 0
    a, b = data.bins_by_row.take(rows, axis=0), data.bins_by_row.take(others, axis=0)
    most = np.where(is_category, 1, 255).astype(np.uint8)
    steps = np.minimum(np.maximum(a, b) - np.minimum(a, b), most)
    return steps.astype(np.float32) @ np.where(is_category, 0.7, 2 / data.n_bins).astype(np.float32)
