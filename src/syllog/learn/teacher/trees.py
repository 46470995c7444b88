"""Kernels for the teacher: boosting small trees whose splits are the best of a few random ones.

A tree is complete and stored in heap order. Each inner node is a test `(column, low, width)`
that sends a row right where `low <= bin <= low + width`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel

Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]
Tests = NDArray[np.int32]


@kernel
def boost(
    bins: Bytes,
    n_bins: NDArray[np.int64],
    n_levels: NDArray[np.int64],
    directions: NDArray[np.int64],
    pool: Tests,
    residual: Singles,
    hessian: Singles,
    draws: NDArray[np.uint32],
    rate: float,
    ridge: float,
    tests: Tests,
    values: Singles,
    step: Singles,
) -> None:
    """Fill `tests` (trees, inner nodes, 3) and `values` (trees, nodes) under one quadratic model.

    `draws` (trees, inner nodes, tries, 2) picks each try's column from `pool`, and the row whose
    bin is its threshold or category. The trees' sum is added to `step`; `residual` is used up.
    """
    n_rows = len(residual)
    node_of = np.empty(n_rows, np.uint8)
    node_residual = np.empty(n_rows, np.float32)
    node_hessian = np.empty(n_rows, np.float32)
    for tree in range(len(tests)):
        for row in range(n_rows):
            node_of[row] = 0
        value = values[tree]
        for node in range(tests.shape[1]):
            g, h = _isolate(node_of, node, residual, hessian, node_residual, node_hessian)
            if node == 0:
                value[0] = rate * g / (h + ridge)
            mean = g / (h + 1e-12)
            best, right, left = 0.0, 0.0, 0.0
            test = tests[tree, node]
            for attempt in range(draws.shape[2]):
                column = pool[draws[tree, node, attempt, 0] % len(pool)]
                draw = draws[tree, node, attempt, 1]
                low, width = _random_test(
                    bins[column], n_bins[column], n_levels[column] > 0, node_of, node, draw
                )
                g_in, h_in = _sums(bins[column], low, width, node_residual, node_hessian)
                excess = g_in - mean * h_in
                up, down = excess / (h_in + ridge), -excess / (max(h - h_in, 0.0) + ridge)
                # No step goes against a monotone column: rules would try to imitate it.
                rising = 0 if low == 0 else 1 if low + width == 255 else -1
                if excess * (up - down) > best and excess * rising * directions[column] >= 0:
                    best, right, left = excess * (up - down), up, down
                    test[0], test[1], test[2] = column, low, width
            value[2 * node + 1] = value[node] + rate * left
            value[2 * node + 2] = value[node] + rate * right
            _route(bins, test, node, node_of)
        for row in range(n_rows):
            change = value[node_of[row]]
            step[row] += change
            residual[row] -= hessian[row] * change


@kernel
def add_trees(bins: Bytes, tests: Tests, values: Singles, total: Singles) -> None:
    """Add every tree's prediction for the columns in `bins` to `total`."""
    node_of = np.empty(len(total), np.uint8)
    for tree in range(len(tests)):
        for row in range(len(total)):
            node_of[row] = 0
        for node in range(tests.shape[1]):
            _route(bins, tests[tree, node], node, node_of)
        value = values[tree]
        for row in range(len(total)):
            total[row] += value[node_of[row]]


@kernel
def _random_test(
    column: Bytes, n_bins: int, is_category: bool, node_of: Bytes, node: int, draw: int
) -> tuple[int, int]:
    """A test at the bin of a random row, from this node if one turns up. Missing goes either way.

    Half of the thresholds are at a random bin instead, which reaches a column's rare values.
    """
    row = (draw >> 2) % len(column)
    for _ in range(32):
        if node_of[row] == node:
            break
        row = (row * 7 + draw) % len(column)
    chosen: Any = np.int64(column[row])
    if draw & 2 and not is_category:
        chosen = 1 + (draw >> 2) % (n_bins - 1)
    if is_category or chosen == 0:
        return chosen, 0
    return (chosen, 255 - chosen) if draw & 1 else (1, chosen - 1)


@kernel
def _isolate(
    node_of: Bytes, node: int, g: Singles, h: Singles, node_g: Singles, node_h: Singles
) -> tuple[Any, Any]:
    """Copy one node's rows and zero the rest: whole arrays under SIMD beat gathering rows."""
    g_sum = h_sum = np.float32(0)
    wanted = np.uint8(node)
    for row in range(len(g)):
        inside = np.float32(node_of[row] == wanted)
        node_g[row] = g[row] * inside
        node_h[row] = h[row] * inside
        g_sum += g[row] * inside
        h_sum += h[row] * inside
    return g_sum, h_sum


@kernel
def _sums(column: Bytes, low: int, width: int, g: Singles, h: Singles) -> tuple[Any, Any]:
    g_sum = h_sum = np.float32(0)
    first, span = np.uint8(low), np.uint8(width)
    for row in range(len(column)):
        inside = np.float32(np.uint8(column[row] - first) <= span)
        g_sum += g[row] * inside
        h_sum += h[row] * inside
    return g_sum, h_sum


@kernel
def _route(bins: Bytes, test: Tests, node: int, node_of: Bytes) -> None:
    column = bins[test[0]]
    first, span = np.uint8(test[1]), np.uint8(test[2])
    parent, left = np.uint8(node), np.uint8(2 * node + 1)
    for row in range(len(node_of)):
        child = np.uint8(left + (np.uint8(column[row] - first) <= span))
        current = node_of[row]
        node_of[row] = child if current == parent else current
