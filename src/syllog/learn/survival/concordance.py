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

    The ranks below any rank fall into one block for each of its binary digits that is 1. So one
    sort for each digit counts them for all rows, where a look at each pair would be quadratic.
    """
    span = int(order.max()) + 1

    def later_in(block: Ranks, blocks: Ranks) -> Floats:
        keys = blocks * span + order
        places = np.argsort(keys)
        keys, totals = keys[places], np.append(0, weight[places].cumsum())
        first = np.searchsorted(keys, block * span + order, side="right")
        return totals[np.searchsorted(keys, (block + 1) * span)] - totals[first]

    lower = later_in(ranks, ranks) / 2
    for digit in range(int(ranks.max()).bit_length()):
        blocks = ranks >> digit
        lower += (blocks & 1) * later_in(blocks - 1, blocks)
    return np.array([lower, later_in(0 * ranks, 0 * ranks)])
