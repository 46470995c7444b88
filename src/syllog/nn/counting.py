"""Where a network's decision is a count, such as "exactly two of these six", rules that say so.

Conjunctions need one rule for each way to reach the count, and so miss those that no row shows.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn import (
    NO_TOP,
    BinCondition,
    Binned,
    Examples,
    Interval,
    NumberBins,
    Subset,
    bin_table,
    count_beams,
    to_formula,
)
from syllog.rules import AtLeast, Floats, ScoreRule, round_weight
from syllog.tables import MIN_HOLDERS

MAX_MEMBERS = 9  # A longer checklist is hard to take in.
SEARCH_ROWS = 2000  # A count that holds almost everywhere shows on this many rows.
NUMBER_BINS = 16  # More thresholds would crowd the beam with near copies of one set.
# A count gives only two probabilities, so it must be the whole story. It may differ from the
# network on this share of the rarer class, as a network also errs on an exact concept.
STRAY_SHARE = 0.05
EXACT_MARGIN = 3.0  # In nats. By chance, a faultless count saves this much once in twenty times.


class _Test(NamedTuple):
    """From `low` to `high` of the `members` hold, in one class. The shortest test sorts first."""

    nats: float
    is_negative: bool  # Of two that say the same, the one for the positive class sorts first.
    low: int
    high: int
    members: tuple[int, ...]
    errors: float


class Count(NamedTuple):
    """Rules that count, and whether they fit too well for that to be chance or half the story."""

    statements: list[ScoreRule]
    is_convincing: bool


def counting_rules(examples: Examples, scores: Floats) -> Count | None:
    """A constant and one or two `at_least` rules, as near to two classes' `scores` as found."""
    assert examples.classes is not None
    own = examples.classes.index(examples.positive)
    logits = (scores[:, own] - scores[:, 1 - own])[:SEARCH_ROWS]
    positive, rows = logits > 0, np.arange(len(logits))
    if not (rarer := min(positive.sum(), (~positive).sum())):
        return None
    groups = None if examples.groups is None else examples.groups[rows]
    data = bin_table(
        examples.table.take(rows), examples.names, NUMBER_BINS, MIN_HOLDERS, groups=groups
    )
    if not (pairs := list(_literals(data))):
        return None
    conditions, truths = zip(*(pair[side] for side in (0, 1) for pair in pairs), strict=True)
    truth = np.array(truths)
    if (test := min(_tests(truth, positive), default=None)) is None:
        return None
    # Some count fits any few rows, so it must also be far shorter than a list of the decisions.
    listed = math.log(math.comb(len(rows), int(rarer)))
    margin = test.nats if test.errors else EXACT_MARGIN
    is_convincing = test.errors <= STRAY_SHARE * rarer and test.nats + margin <= listed
    counts = truth[list(test.members)].sum(axis=0)
    inside = (test.low <= counts) & (counts <= test.high)
    if inside.all() or not inside.any():
        return None
    # Each side gets its median score, and at least the smallest weight of the right sign.
    sign = -1 if test.is_negative else 1
    base = -sign * max(round(float(np.median(-sign * logits[~inside])), 1), 0.1)
    step = round(sign * max(float(np.median(sign * logits[inside])), 0.1) - base, 1)
    in_order = sorted(test.members, key=lambda at: conditions[at].column)
    members = tuple(to_formula((conditions[at],), data) for at in in_order)
    steps = [(step, test.low), (-step, test.high + 1)]
    label = examples.classes[own]
    rules = [
        ScoreRule(
            ((label, weight),), AtLeast(k, members), round_weight(float(np.mean(counts >= k)))
        )
        for weight, k in steps
        if k <= len(members)
    ]
    return Count([ScoreRule(((label, base),)), *rules], bool(is_convincing))


_Literal = tuple[BinCondition, NDArray[np.bool_]]


def _literals(data: Binned) -> Iterator[tuple[_Literal, _Literal]]:
    """Each threshold and category with its opposite, and where they hold. In a gap neither does."""
    for at, (column, bins) in enumerate(zip(data.columns, data.bins, strict=True)):
        known = bins > 0
        if isinstance(column, NumberBins):
            for number, top in enumerate(column.tops[1:-1].tolist(), 1):
                above, below = Interval(at, top, NO_TOP, False), Interval(at, 0, top, False)
                yield (above, bins > number), (below, known & (bins <= number))
            continue
        every = 2**column.n_bins - 2
        # Of two categories, the second is the opposite of the first.
        for number in range(1, min(len(column.levels) + 1, column.n_bins - (column.n_bins <= 3))):
            this, rest = Subset(at, 1 << number), Subset(at, every ^ 1 << number)
            yield (this, bins == number), (rest, known & (bins != number))


def _tests(truth: NDArray[np.bool_], positive: NDArray[np.bool_]) -> Iterator[_Test]:
    """For each set of three or more literals in the beams, its best run of counts."""
    for beam in count_beams(truth, positive, MAX_MEMBERS):
        for members, positives, negatives in beam:
            if len(members) < 3:
                break
            for is_negative, own in ((False, positives), (True, negatives)):
                gains = [0.0, *np.cumsum(2 * own - positives - negatives).tolist()]
                # A run that starts at 0 is the other class's run to the top.
                runs = combinations(range(1, len(gains)), 2)
                gain, low, stop = max((gains[b] - gains[a], a, b) for a, b in runs)
                errors = float(own.sum()) - gain
                nats = len(members) * math.log(len(truth)) + errors * math.log(len(positive))
                # "All" and "any" are plainer as ordinary rules.
                if any(1 < k < len(members) for k in (low, stop)):
                    yield _Test(nats, is_negative, low, stop - 1, members, errors)
