"""The baseline as a model file holds it: at round times, with no figure that few rows decide."""

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np

from syllog.learn.survival.follow_up import FollowUp
from syllog.learn.survival.risk_sets import RiskSets
from syllog.rules import Baseline, Floats, round_weight, shortest_between

FEWEST = 5  # events between listed times, and rows followed to the last. Fewer tell of a person.
PARTS = 12  # With more times, the line would be long and its steps lost in their own noise.


def baseline_of(sets: RiskSets, scores: Floats, times: list[float], names: FollowUp) -> Baseline:
    """The chances of surviving to these times, given the log hazard of each row."""
    passed = np.searchsorted(sets.times, times, side="right")
    totals = np.append(0, sets.product_limit(scores))[passed]
    chances = np.minimum.accumulate([_rounded(total) for total in totals.tolist()])
    return Baseline(names.time, names.event, tuple(times), tuple(chances.tolist()))


def round_times(sets: RiskSets) -> list[float]:
    """Round times that follow the events where they are dense, and cover all of the follow-up."""
    events = np.sort(sets.times[sets.place[sets.happened]])
    own = np.sort(sets.times[sets.place])
    middle, last = float(np.median(own)), float(own[-FEWEST:][0])
    if (own == last).sum() < FEWEST:  # The end of a study is nobody's own time.
        # Two digits would cut off too much where all times lie close together, far from 0.
        last = max(_two_digits(last), shortest_between(middle, last) if middle < last else 0.0)
    # The roundest time within each part of the events. The outer parts are smaller, because the
    # rate often changes fastest at the start, and the last events are spread over a long time.
    shares = np.append([1 / 8, 1 / 4, PARTS - 1 / 8], np.arange(PARTS) + 0.5) / PARTS
    edges = np.unique(np.quantile(events, shares, method="lower"))
    wanted = {shortest_between(low, high) for low, high in pairwise(edges)}
    # Where many events share a time, as at the end of each month, survival drops right there.
    is_drop = np.bincount(sets.place, sets.happened) >= max(FEWEST, len(events) / PARTS / 2)
    wanted |= {*sets.times[is_drop].tolist()}
    times, n_before, n_all = [], 0, np.searchsorted(events, last, side="right")
    for time in sorted(x for x in wanted if x < last):
        n_by_then = int(np.searchsorted(events, time, side="right"))
        if n_by_then - n_before >= FEWEST and not 0 < n_all - n_by_then < FEWEST:
            times.append(time)
            n_before = n_by_then
    return [*times, last]


def _two_digits(value: float) -> float:
    """The value, rounded down to two significant digits."""
    exact = Decimal(repr(value))
    unit = Decimal(1).scaleb(exact.adjusted() - 1)
    return float(exact // unit * unit)


def _rounded(total: float) -> float:
    """The chance of surviving this cumulative hazard, to three digits of it or of its opposite."""
    chance = math.exp(-min(total, 700))
    return round_weight(chance) if chance < 0.5 else round(1 - round_weight(1 - chance), 15)
