"""Moving a cut from the edge of a bin to the very value at which the outcome changes."""

from typing import cast

import numpy as np

from syllog.learn.prepare.binning import NumberBins
from syllog.learn.search.conditions import (
    NO_TOP,
    Count,
    Interval,
    Rule,
    Simple,
    Slope,
    conjoin,
    simple_tests,
    without,
)
from syllog.learn.search.draft import Draft
from syllog.rules import roundest_cut

STEEP = 3  # bins; a ramp over so few may be a step that falls inside one of them
PLAINER = 1.5  # nats by which such a ramp must beat the step, which is easier to read
BY_CHANCE = 2.5  # nats that the best of many neighbouring cuts gains on noise alone


def sharpen(draft: Draft, output: int, rule: Rule) -> Rule:
    """Give each of the rule's cuts and steep ramps its best place, and return the rule then."""
    data = draft.candidates.data
    for at in range(len(simple_tests(rule))):
        column = data.columns[simple_tests(rule)[at].column]
        if not isinstance(column, NumberBins):
            continue
        for end in ("low", "high"):
            rules, old = draft.model[output].rules, simple_tests(rule)[at]
            if rule in rules and (new := _sharpened(draft, output, rule, old, column, end)):
                better = _replaced(rule, old, new)
                if draft.offer(output, [better if x == rule else x for x in rules], -np.inf):
                    rule = better
    return rule


def _replaced(rule: Rule, old: Simple, new: Interval) -> Rule:
    if old in rule:
        return conjoin(without(rule, old.column), new)
    count = cast(Count, rule[0])
    members = tuple(new if member == old else member for member in count.members)
    return (count._replace(members=members), *rule[1:])


def _deciding(rule: Rule, test: Simple) -> Rule:
    """Where the rule holds just if `test` does. For a member, the count is then one short."""
    if test in rule:
        return without(rule, test.column)
    count = cast(Count, rule[0])
    others = tuple(member for member in count.members if member != test)
    return (Count(others, count.low - 1, count.low - 1), *rule[1:])


def _sharpened(
    draft: Draft, output: int, rule: Rule, test: Simple, column: NumberBins, end: str
) -> Interval | None:
    """The condition with this end at the roundest of the nearly best cuts, if that gains enough."""
    candidates, tops = draft.candidates, column.tops
    if test not in rule and cast(Count, rule[0]).is_range():
        return None  # Such a member also switches the rule off, which the sums below do not see.
    if isinstance(test, Slope):
        if abs(test.end - test.start) > STEEP or (end == "low") != (test.end > test.start):
            return None
        step, (first, last) = test.as_step(candidates.data), tops[sorted(test[1:])]
        last, least_gain = last - 1, -PLAINER * candidates.prices.per_nat
    else:
        assert isinstance(test, Interval)
        step, cut, least_gain = test, getattr(test, end), BY_CHANCE * candidates.prices.per_nat
        if not 0 < cut < NO_TOP or (test in rule and len(column.values) < column.n_bins):
            return None
        near = int(np.searchsorted(tops, cut))
        first, last = tops[max(near - 2, 0)], tops[min(near + 1, len(tops) - 1)]
        if test not in rule:  # No scan moves the member of a count, so it may go anywhere here.
            first, last = tops[0], tops[-1]
        first, last = (
            (first, min(last, test.high - 1)) if end == "low" else (max(first, test.low + 1), last)
        )
    first, last = max(first, 1), min(last, len(column.values) - 1)
    ranks, others = candidates.data.ranks[test.column], candidates.truth(_deciding(rule, test))
    rows = np.flatnonzero(
        (others > 0) & (ranks > first) & (ranks <= last + isinstance(test, Slope))
    )
    score = draft.own_scores(output, rows)
    rules, weights = draft.model[output]
    if rule not in rules or not len(rows) or last < first:
        return None
    weight, loss = weights[rules.index(rule) - len(rules)], draft.loss(output)
    off = score - weight * candidates.truth(rule)[rows]
    sides = [loss.pointwise(off, rows), loss.pointwise(off + weight * others[rows], rows)]
    below, above = sides if end == "low" else sides[::-1]
    # The loss of the rows nearby for each cut from `first` to `last`, less what it is now.
    losses = np.bincount(ranks[rows] - first, below - above, last - first + 2).cumsum()[:-1]
    losses += above.sum() - loss.pointwise(score, rows).sum()
    best = losses.argmin()
    worse = np.flatnonzero(losses > losses[best] + 1.5)
    start, stop = (
        worse[worse < best].max(initial=-1) + 1,
        worse[worse > best].min(initial=len(losses)) - 1,
    )
    cut = int(roundest_cut(column.values, first + start, first + stop))
    moved = step._replace(low=cut) if end == "low" else step._replace(high=cut)
    return moved if losses[cut - first] < -least_gain else None
