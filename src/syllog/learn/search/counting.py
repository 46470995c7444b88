"""Finding counts: rules that hold where at least so many of some conditions do.

A count takes the place of its members' own rules, so it makes a model little or no longer. Effects
that merely add up look much like a count, so it must also explain clearly more than they do.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import cast

import numpy as np
from scipy.special import xlogy

from syllog.learn.count_beam import count_beams
from syllog.learn.search.algebra import inverse_of
from syllog.learn.search.conditions import (
    BinCondition,
    Count,
    Rule,
    Slope,
    is_single,
    simple_tests,
    variants,
)
from syllog.learn.search.draft import Draft, Weighted
from syllog.learn.search.histograms import Singles
from syllog.learn.search.moves import improve
from syllog.learn.search.sharpening import sharpen
from syllog.rules import Floats

FEWEST_MEMBERS = 3  # Of two conditions, a count is "both" or "either".
BEYOND_CHANCE = 3.0  # nats, or odds of 20 to 1
TRIED = 2  # of the counts that gain most
CLEAN = 0.25  # Labels may be free of noise if the rules leave less than this share of the loss.
FEW_VALUES = 6  # A column with no more can be searched one value at a time.
MOST_TESTS = 40  # Among more, a beam seldom finds members that say nothing alone.
BEAM_ROWS = 600  # A count that decides the label shows on this many rows.
NARROW_BEAM = 6  # for conditions that have already proved to matter


def add_count(draft: Draft, output: int) -> bool:
    """Replace the strongest rules on single columns by a count of them, if that fits better."""
    quadratic = draft.quadratic(output)
    members = _raising_tests(draft, output)[: draft.candidates.space.max_counted]
    if len(members) < FEWEST_MEMBERS:
        return False
    # Rows with the same truth of every member are alike to every count, so they are summed first.
    truths = np.array([draft.candidates.truth((member,)) for member in members])
    pattern = (2 ** np.arange(len(members), dtype=np.float32) @ truths).astype(np.intp)
    g, h = (
        np.bincount(pattern, values, 2 ** len(members)).astype(np.float32)
        for values in (quadratic.residual(), quadratic.hessian)
    )
    choices, holds, bits = _every_count(len(members))
    sums = (holds @ np.column_stack([g, bits * h[:, None]])).astype(np.float64)
    overlaps, gram = sums[:, 1:], ((bits.T * h) @ bits).astype(np.float64)
    # A count's gain is measured beside the base and a weight for each member.
    shares = overlaps @ inverse_of(gram, np.zeros(len(gram)))
    fresh = np.abs(overlaps[:, 0] - (shares * overlaps).sum(axis=1)) + draft.ridge
    gains = np.maximum(sums[:, 0] - shares @ (g @ bits), 0) ** 2 / (2 * fresh)
    bar = draft.candidates.prices.per_nat * (np.log(len(choices)) + BEYOND_CHANCE)
    for at in np.argsort(-gains, kind="stable")[: min(TRIED, (gains > bar).sum())].tolist():
        places, k = choices[at]
        if k in (1, len(places)):  # "Any" or "all" says more, and those are ordinary rules.
            break
        count = _plainer(draft, [members[place] for place in places], k, len(places))
        if count and replace_members(draft, output, count):
            _polish(draft, output, (count,))
            return True
    return False


def replace_members(draft: Draft, output: int, count: Count) -> bool:
    """Put the count in the place of the single rules on its members' columns, if that pays.

    Failing that, one of those columns may keep its rules, as it may have an effect of its own.
    """
    rules = draft.model[output].rules
    if (count,) in rules:
        return False
    own = [rule for rule in rules if is_single(rule) and _counts_column(count, rule)]
    for spared in dict.fromkeys([None, *(rule[0].column for rule in own)]):
        kept = [rule for rule in rules if rule not in own or rule[0].column == spared]
        if draft.offer(output, [*kept, (count,)]):
            return True
    return False


def count_policy(proved: Draft) -> Draft | None:
    """One count, if it describes two classes more briefly than the proved rules do.

    `add_count` misses two kinds. Where labels are free of noise, the members' own rules already fit
    every row. And the members of "exactly two of these six" have no effect of their own.
    """
    task, candidates = proved.task, proved.candidates
    if not proved.may_be_policy:
        return None
    nothing = task.surprise(task.no_rules())
    is_clean = task.surprise(proved.scores()) < CLEAN * nothing
    if not is_clean and candidates.data.n_bins.max(initial=0) > FEW_VALUES + 1:
        return None
    tests = _tests_in_use(proved) if is_clean else candidates.halves[0]
    if not FEWEST_MEMBERS <= len(tests) <= MOST_TESTS:
        return None
    rules = _best_runs(proved, tests, NARROW_BEAM if is_clean else None)
    y, weight, best = task.targets[0], task.weight, proved
    for rule in rules:
        inside = candidates.truth(rule) > 0
        sides = np.bincount(2 * inside + (y > 0.5), weight, 4).reshape(2, 2).astype(float)
        if _entropy(sides) + candidates.nats(rule) < best.length() and candidates.admits(rule):
            base, other = np.log((sides[:, 1] + 0.5) / (sides[:, 0] + 0.5))
            draft = Draft(candidates, task, proved.given, proved.limits, proved.ridge)
            draft.refitted((Weighted((rule,), np.array([base, other - base])),))
            improve(draft, 0)
            best = min(best, draft, key=Draft.length)
    return None if best is proved else best


@cache
def _every_count(n: int) -> tuple[list[tuple[tuple[int, ...], int]], Singles, Singles]:
    """Each count of some of `n` members, as their places and its k.

    Then come its truth on each pattern of the members' truths, and the patterns after a leading 1.
    """
    bits = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(np.float32)
    sets = [x for size in range(2, n + 1) for x in combinations(range(n), size)]
    choices = [(places, k) for places in sets for k in range(1, len(places) + 1)]
    counts = {places: bits[:, places].sum(axis=1) for places in sets}
    holds = np.array([counts[places] >= k for places, k in choices], dtype=np.float32)
    return choices, holds, np.pad(bits, ((0, 0), (1, 0)), constant_values=1)


def _raising_tests(draft: Draft, output: int) -> list[BinCondition]:
    """Each column's strongest single rule as a step, on its side that raises the score."""
    solution, data = draft.quadratic(output).solution, draft.candidates.data
    found: dict[int, BinCondition] = {}
    for at in np.argsort(-solution.worth(), kind="stable").tolist():
        if is_single(rule := solution.rules[at]):
            (test,) = simple_tests(rule)
            step = test.as_step(data) if isinstance(test, Slope) else test
            sides = [step] if solution.weights[solution.n_fixed + at] > 0 else step.opposite(data)
            if sides and _may_count(draft, sides[0]):
                found.setdefault(test.column, sides[0])
    return [*found.values()]


def _tests_in_use(draft: Draft) -> list[BinCondition]:
    """The conditions of the draft's rules, each on one of its two sides."""
    data = draft.candidates.data
    found: dict[BinCondition, None] = {}
    for test in (test for rule in draft.users for test in simple_tests(rule)):
        step = test.as_step(data) if isinstance(test, Slope) else test
        if _may_count(draft, step):
            found[min([step, *step.opposite(data)])] = None
    return [*found]


def _may_count(draft: Draft, test: BinCondition) -> bool:
    space = draft.candidates.space
    return space.may_join((), test.column) and not space.is_banded(test.column)


def _plainer(draft: Draft, members: Sequence[BinCondition], low: int, high: int) -> Count | None:
    """The count in its plainest form. Of equally plain ones, that on the same rows is taken.

    Another form may count the members' opposites, or hold on just the other rows.
    """
    data, n = draft.candidates.data, len(members)
    opposites = [other for member in members for other in member.opposite(data)]
    ways = [(members, low, high), (opposites, n - high, n - low)]
    if low == 0:
        ways.append((members, high + 1, n))
    elif high == n:
        ways.append((opposites, n - low + 1, n))
    ways = [(own, first, last) for own, first, last in ways if first and len(own) == n]
    counts = [Count(tuple(sorted(own, key=lambda x: x.column)), *ends) for own, *ends in ways]
    return min(counts, key=lambda count: count.is_awkward(data), default=None)


def _polish(draft: Draft, output: int, rule: Rule) -> None:
    """Move the members' cuts, and let members come and go, for as long as that pays."""
    changed: Rule | None = rule
    while changed:
        rule = sharpen(draft, output, changed)
        rules = draft.model[output].rules
        if rule not in rules:
            return
        others, count, changed = [x for x in rules if x != rule], cast(Count, rule[0]), None
        for neighbour in _neighbours(draft, output, rule):
            gone = [x for x in others if is_single(x) and _counts_column(neighbour, x)]
            kept = [x for x in others if x not in gone or _counts_column(count, x)]
            if draft.offer(output, [*kept, (neighbour,)]):
                changed = (neighbour,)
                break


def _counts_column(count: Count, rule: Rule) -> bool:
    return any(member.column == rule[0].column for member in count.members)


def _neighbours(draft: Draft, output: int, rule: Rule) -> Iterator[Count]:
    """The count without each member, and with the conditions that matter most at its edge."""
    (count,), candidates = rule, draft.candidates
    assert isinstance(count, Count)
    sets = [tuple(x for x in count.members if x != gone) for gone in count.members]
    columns = [x for x in candidates.columns.tolist() if candidates.space.may_join(rule, x)]
    for edge in (count.low - 1, count.low) if columns else ():
        parent, jobs = (Count(count.members, edge, edge),), [(x, None) for x in columns]
        for found in filter(None, draft.quadratic(output).scan(parent, jobs, False, most=1)):
            for (test,) in variants((found.condition,), candidates.data):
                assert not isinstance(test, Slope | Count)
                sets.append(tuple(sorted((*count.members, test), key=lambda x: x.column)))
    for members in sets:
        change = len(members) - len(count.members)
        for low in (count.low, count.low + change):
            if 1 < low < len(members):
                yield Count(members, low, len(members))


def _best_runs(draft: Draft, tests: list[BinCondition], width: int | None) -> list[Rule]:
    """For a beam's best set of each size, the run of counts that best splits the labels."""
    candidates, data = draft.candidates, draft.candidates.data
    truth = np.array([candidates.truth((test,))[:BEAM_ROWS] > 0 for test in tests])
    literals = [[test] for test in tests] + [test.opposite(data) for test in tests]
    positive = draft.task.targets[0, :BEAM_ROWS] > 0.5
    rules: list[Rule] = []
    most = candidates.space.max_counted
    for (places, yes, no), *_ in count_beams(np.vstack([truth, ~truth]), positive, most, width):
        members, n = [test for at in places for test in literals[at]], len(places)
        if len(members) < max(n, FEWEST_MEMBERS):
            continue
        low, stop = _best_run(np.column_stack([no, yes]))
        if stop > n and yes[low:].sum() * no[:low].sum() < no[low:].sum() * yes[:low].sum():
            low, stop = 0, low  # The rule is to name the rows of the positive class.
        # "All" and "any" are plainer as ordinary rules.
        if any(1 < k < n for k in (low, stop)) and (
            count := _plainer(draft, members, low, stop - 1)
        ):
            rules.append((count,))
    return rules


def _best_run(tallies: Floats) -> tuple[int, int]:
    """The first count of a run and the one past its last. `tallies` is (counts, classes)."""

    def nats(run: tuple[int, int]) -> float:
        inside = tallies[run[0] : run[1]].sum(axis=0)
        upper_end = np.log(len(tallies)) if run[1] < len(tallies) else 0.0
        return _entropy(np.array([inside, tallies.sum(axis=0) - inside])) + upper_end

    return min(combinations(range(1, len(tallies) + 1), 2), key=nats)


def _entropy(tallies: Floats) -> float:
    """The nats in the labels, given their side. `tallies` is (sides, classes)."""
    sizes = tallies.sum(axis=1)
    return float(xlogy(sizes, sizes).sum() - xlogy(tallies, tallies).sum())
