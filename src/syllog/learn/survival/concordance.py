"""Harrell's concordance: how often, of two rows, the one with the higher score has its event first.

A pair counts if one row had its event while the other was still followed without one. Equal scores
count as half right, so a model with no rule has 0.5.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.survival.follow_up import times_and_events
from syllog.rules import Floats

Ranks = NDArray[np.intp]


def concordance(signed: Any, scores: Floats, weight: Floats) -> float:
    """The weighted share of pairs in the right order, or NaN if no pair counts."""
    right, pairs = pair_counts(signed, scores, weight)
    return float(right.sum() / pairs.sum()) if pairs.any() else np.nan


def pair_counts(signed: Any, scores: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """For each row, the weight of its pairs in the right order, and that of all its pairs."""
    times, happened = times_and_events(signed)
    # A row that was censored at the time of an event has outlived it.
    order = 2 * np.unique(times, return_inverse=True)[1] + ~happened
    ranks = np.unique(scores.round(12), return_inverse=True)[1]
    as_first = _later_rows(order, ranks, weight) * happened
    as_second = _later_rows(order.max() - order, ranks.max() - ranks, weight * happened)
    right, pairs = (as_first + as_second) * weight
    return right, pairs


def _later_rows(order: Ranks, ranks: Ranks, weight: Floats) -> Floats:
    """For each row, the weight of later rows of a lower rank (ties count half), and of all.

    With the rows in order, those later than a row are one run. The rows are then parted by each
    binary digit of their rank, from the highest, keeping their order. Each row's run narrows to
    those that share its digits so far, and those that it leaves with a 0 for its 1 are lower.
    """
    rows = np.argsort(order)
    start = np.bincount(order).cumsum()[order[rows]]
    stop, ranks, weight = np.full(len(rows), len(rows)), ranks[rows], weight[rows]

    def in_run(values: Floats) -> Floats:
        totals = np.append(0, values.cumsum())
        return totals[stop] - totals[start]

    found, lower = np.empty((2, len(rows))), np.zeros(len(rows))
    found[1, rows] = in_run(weight)
    for digit in reversed(range(int(ranks.max()).bit_length())):
        is_one = (ranks & 1 << digit) > 0
        lower += is_one * in_run(weight * ~is_one)
        zeros = np.append(0, (~is_one).cumsum())
        parted = np.argsort(is_one, kind="stable")
        start, stop = (
            np.where(is_one, zeros[-1] + end - zeros[end], zeros[end])[parted]
            for end in (start, stop)
        )
        rows, ranks, weight, lower = rows[parted], ranks[parted], weight[parted], lower[parted]
    found[0, rows] = lower + in_run(weight) / 2
    return found
