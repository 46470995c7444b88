"""Kernels that find, for a partial rule, the best further condition on every column.

Each row's residual and hessian are fixed-point halves of one int64. A histogram update is then a
single add, and sums are exact, so they cannot depend on how the work is shared between threads.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel
from syllog.learn.prepare.binning import Binned, NumberBins
from syllog.learn.search.conditions import NO_TOP, BinCondition, Interval, Subset
from syllog.rules import Floats

Ints = NDArray[np.int64]

MAX_LISTED = 16  # categories in one condition
_LOW_HALF = 2**32 - 1


class Scale(NamedTuple):
    """What turns packed sums into a gain, in nats, net of a condition's price."""

    residual_unit: float
    hessian_unit: float
    total_hessian: float
    least_hessian: float
    ridge: float
    slack: float
    price: float
    listing_price: float


def pack(residual: Floats, hessian: Floats) -> tuple[Ints, float, float]:
    """The packed rows, and the units of their halves. No sum of rows overflows either half."""
    residual_unit = float(np.abs(residual).sum()) / 2**30 + 1e-300
    hessian_unit = float(hessian.sum()) / 2**30 + 1e-300
    high = np.rint(residual / residual_unit).astype(np.int64)
    return (high << 32) + (hessian / hessian_unit).astype(np.int64) + 1, residual_unit, hessian_unit


def decode(data: Binned, at: int, way: int, split: list[int]) -> BinCondition:
    """The condition on column `at` that `best_splits` wrote."""
    column = data.columns[at]
    if isinstance(column, NumberBins):
        cut, missing = int(column.tops[split[0]]), bool(split[1]) and column.has_missing
        return Interval(at, cut, NO_TOP, missing) if way else Interval(at, 0, cut, missing)
    listed = Subset(at, sum(1 << level for level in split[1 : 1 + split[0]]))
    return listed.opposite(data)[0] if way else listed


@kernel
def best_splits(
    bins_by_row: NDArray[np.uint8],
    n_bins: Ints,
    n_levels: Ints,
    directions: Ints,
    parents: NDArray[np.bool_],
    signs: Ints,
    packed: Ints,
    scale: Scale,
    first: int,
    last: int,
    gains: Floats,
    splits: NDArray[np.uint8],
) -> None:
    """For each parent and each column from `first` up to `last`, find two splits, one each way.

    `gains` is (parents, columns, 2). `splits` adds an axis that `decode` reads. `signs` has the
    sign that each parent's weight must have, and `directions` that of each monotone column.
    """
    histogram = np.empty((last - first, 264), np.int64)  # not 256: columns would share cache sets
    rows = np.empty(len(packed), np.uint32)
    ratios = np.empty(256)
    for parent in range(len(parents)):
        count = 0
        for row in range(len(packed)):
            rows[count] = row
            count += parents[parent, row]
        for column in range(first, last):
            for at in range(n_bins[column]):
                histogram[column - first, at] = 0
        sign = signs[parent]
        total = _fill(histogram, bins_by_row, rows, count, packed, first)
        for column in range(first, last):
            sums, gain, split = (
                histogram[column - first],
                gains[parent, column],
                splits[parent, column],
            )
            if n_levels[column]:
                _best_subsets(sums, n_levels[column], total, sign, scale, ratios, gain, split)
            else:
                _best_cuts(
                    sums, n_bins[column], total, sign, directions[column], scale, gain, split
                )


@kernel
def _fill(
    histogram: Ints,
    bins_by_row: NDArray[np.uint8],
    rows: NDArray[np.uint32],
    count: int,
    packed: Ints,
    first: int,
) -> int:
    total = 0
    offset = np.uint64(first)  # unsigned indices spare the checks for negative ones
    for at in range(count):
        row = rows[at]
        value = packed[row]
        total += value
        for column in range(np.uint64(len(histogram))):
            histogram[column, bins_by_row[row, offset + column]] += value
    return total


@kernel
def _gain(inside: int, total: int, sign: int, scale: Scale) -> float:
    """The fall in loss from a weight on these rows, when the base is refitted too."""
    g = (inside >> 32) * scale.residual_unit
    h = (inside & _LOW_HALF) * scale.hessian_unit
    if inside == total or inside == 0 or h < scale.least_hessian or g * sign < 0:
        return -np.inf
    curvature = h * max(1 - h / scale.total_hessian, 0.0) + scale.ridge + scale.slack * abs(g)
    return g * g / (2 * curvature)


@kernel
def _best_cuts(
    sums: Ints,
    n_bins: int,
    total: int,
    sign: int,
    direction: int,
    scale: Scale,
    gains: Floats,
    splits: NDArray[np.uint8],
) -> None:
    """Way 0 keeps the bins up to a cut and way 1 those above it, with or without missing."""
    missing = sums[0]
    cost = scale.price * math.log(2 * n_bins - 2)
    below = 0
    for cut in range(n_bins - 1):
        if cut and not sums[cut]:
            continue
        below += sums[cut] if cut else 0
        for with_missing in range(2 if missing else 1):
            low_side = below + missing * with_missing
            for way in range(2):
                own = (direction if way else -direction) if cut else 0
                gain = _gain(total - low_side if way else low_side, total, sign + own, scale) - cost
                if gain > gains[way] and sign * own >= 0:
                    gains[way] = gain
                    splits[way, 0] = cut
                    splits[way, 1] = missing != 0 and with_missing != way


@kernel
def _best_subsets(
    sums: Ints,
    n_levels: int,
    total: int,
    sign: int,
    scale: Scale,
    ratios: Floats,
    gains: Floats,
    splits: NDArray[np.uint8],
) -> None:
    """List the most extreme categories, from either end. Way 0 keeps them and way 1 the rest."""
    mean = (total >> 32) / max(total & _LOW_HALF, 1)
    smoothing = 4 * scale.ridge / scale.hessian_unit
    choices = n_levels + (sums[0] != 0)
    listed = np.empty(MAX_LISTED, np.uint8)
    for end in (1.0, -1.0):
        for at in range(n_levels + 1):
            h = sums[at] & _LOW_HALF
            ratios[at] = end * ((sums[at] >> 32) - mean * h) / (h + smoothing) if h else -np.inf
        inside, cost = 0, 0.0
        for size in range(min(MAX_LISTED, max(choices // 2, 1))):
            pick = 0
            for at in range(n_levels + 1):
                if ratios[at] > ratios[pick]:
                    pick = at
            if ratios[pick] == -np.inf:
                break
            listed[size], ratios[pick] = pick, -np.inf
            inside += sums[pick]
            price = scale.listing_price if size else scale.price
            cost += price * math.log(max(choices, 2) / (size + 1))
            for way in range(2):
                gain = _gain(total - inside if way else inside, total, sign, scale) - cost
                if gain > gains[way]:
                    gains[way] = gain
                    splits[way, 0] = size + 1
                    for at in range(size + 1):
                        splits[way, at + 1] = listed[at]
