"""The rules that the labels prove: each gains more than chance would give the best of its kind."""

from collections.abc import Collection
from functools import reduce
from itertools import combinations, product

import numpy as np

from syllog.learn.constraints.start import Given
from syllog.learn.objectives.task import Task
from syllog.learn.search.candidates import Candidates, Prices
from syllog.learn.search.conditions import Rule, conjoin, variants, without
from syllog.learn.search.counting import CLEAN, add_count
from syllog.learn.search.covering import Covering
from syllog.learn.search.draft import Draft, Limits, Weighted
from syllog.learn.search.interactions import add_interactions, untangle
from syllog.learn.search.moves import drop_weak, improve, revise, stretch
from syllog.learn.search.sharpening import sharpen
from syllog.rules import Floats

RIDGE = 0.1  # on each weight; more would pay a rule to split into near copies
FLOOR = 5e-4  # of the stake, which each condition must gain however many rows there are
LARGE = 0.05  # of the whole loss
ROUNDS = 6  # of looking for interactions
STRICT = 1.5  # the price of a nat once no weaker rules are left, so that a marginal one is a fluke
LEEWAY = 1.25  # how much longer than the proved rules a policy that fits every row may be
FEW = 12  # rules, among which every pair is tried as one


def stake(task: Task, scores: Floats) -> float:
    """What a condition's gain is measured against: the loss that these scores explain.

    Where little is left, a few times that is the measure, or large effects would hide sure ones.
    """
    left = task.surprise(scores)
    return max(min(task.surprise(task.no_rules()) - left, 4 * left), 0.0)


def prove(
    candidates: Candidates, task: Task, given: Given, most_rules: int, rounds: int = ROUNDS
) -> Draft:
    """Each column's own effect comes first, and then counts and conjunctions."""
    draft = Draft(candidates, task, given, Limits(most_rules, np.inf), RIDGE)
    outputs = range(len(task.targets))
    whole = task.surprise(task.no_rules())
    mender = _Mender(draft)
    # Large effects get their exact cuts first, or smaller rules would patch what they get wrong.
    for price in (LARGE * whole, FLOOR * whole / 4):
        candidates.prices = Prices(price, 1.0, 1.0)
        for output in outputs:
            improve(draft, output, at_once=4)
            mender.mend(output)
    apart, counts = draft.model, 0
    for output in outputs:
        while add_count(draft, output):
            counts += 1
            improve(draft, output, at_once=4)
            mender.mend(output)
    _join(draft, mender, rounds)
    if not counts:
        return draft
    # A count can be a rough likeness of some conjunctions, and would then hide them.
    other = Draft(candidates, task, given, draft.limits, RIDGE)
    other.restart(apart)
    _join(other, _Mender(other), rounds)
    return other if other.length(draft.task) <= draft.length() else draft


def _join(draft: Draft, mender: "_Mender", rounds: int) -> None:
    """Add conjunctions in rounds, until no output finds another."""
    unsettled = list(range(len(draft.model)))
    barren: list[set[Rule]] = [set() for _ in unsettled]
    for _ in range(rounds):
        draft.candidates.prices = Prices(FLOOR * stake(draft.task, draft.scores()), 1.0, 1.0)
        for output in unsettled.copy():
            if added := add_interactions(draft, output, barren[output]):
                mender.mend(output, added)
            else:
                unsettled.remove(output)
            improve(draft, output, at_once=4)


class _Mender:
    """Revises and sharpens each rule once, and again when less noise would show finer flaws."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._variance = draft, draft.task.variance
        self._mended: set[tuple[int, Rule]] = set()

    def mend(self, output: int, fitted: Collection[Rule] = ()) -> None:
        """The `fitted` rules have just been revised and sharpened."""
        draft = self._draft
        for rule in draft.model[output].rules:
            if (output, rule) not in self._mended:
                mended = (
                    rule if rule in fitted else sharpen(draft, output, revise(draft, output, rule))
                )
                self._mended.add((output, stretch(draft, output, mended)))
        draft.scores()
        if draft.task.variance < self._variance / 2:
            self._variance, self._mended = draft.task.variance, set()
            self.mend(output)


def policy(proved: Draft) -> Draft | None:
    """Rules that each hold on one class only, if they describe two classes more briefly."""
    task, candidates = proved.task, proved.candidates
    if not proved.may_be_policy:
        return None
    if task.surprise(proved.scores()) > CLEAN * task.surprise(task.no_rules()):
        return None
    covering, best, prices = Covering(candidates), proved, candidates.prices

    def length(draft: Draft) -> float:
        return draft.length() * (1 if task.is_separated_by(draft.scores()) else LEEWAY)

    for label, sign in ((1, 1.0), (0, -1.0)):
        if rules := covering.cover(task.targets[0] == label, length(best)):
            draft = Draft(candidates, task, proved.given, proved.limits, RIDGE)
            draft.restart((Weighted(tuple(rules), sign * np.append(-3, [6] * len(rules))),))
            tidy(draft)
            candidates.prices = prices
            best = min(best, draft, key=length)
    return None if best is proved else best


def marginal(draft: Draft) -> int:
    """How many weights are worth less than twice their cost. Weaker effects lie below such ones."""
    count = 0
    for output in range(len(draft.model)):
        solution = draft.quadratic(output).solution
        costs = np.array([draft.cost(output, rule) for rule in solution.rules])
        count += int((solution.worth() < 2 * costs).sum())
    return count


def tidy(draft: Draft) -> None:
    """Make proved rules final: merge a rule with its patches, and drop what may be a fluke."""
    draft.candidates.prices = draft.candidates.prices._replace(per_nat=STRICT, per_category=STRICT)
    draft.forget()
    for output in range(len(draft.model)):
        for _ in range(3):
            before = draft.model[output].rules
            while untangle(draft, output, _relatives(draft, output)):
                pass
            _Mender(draft).mend(output)
            drop_weak(draft, output)
            if draft.model[output].rules == before:
                break


def _relatives(draft: Draft, output: int) -> list[Rule]:
    """Rules that could stand for several: others' parts, turned round or joined.

    Without noise, two large weights can do the work of `a & b`, so there single rules join too.
    """
    rules, data = draft.model[output].rules, draft.candidates.data
    joint = [rule for rule in rules if len(rule) > 1]
    parts = [*joint, *(without(rule, test.column) for rule in joint for test in rule)]
    found = [variant for part in parts for variant in variants(part, data)]
    if len(rules) <= FEW and draft.task.is_separated_by(draft.scores()):
        ways = [variants(rule, data) if len(rule) == 1 else [rule] for rule in rules]
        found += [
            reduce(conjoin, second, first)
            for pair in combinations(ways, 2)
            for first, second in product(*pair)
            if all(draft.candidates.space.may_join(first, test.column) for test in second)
        ]
    return found
