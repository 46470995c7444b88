"""From checked examples to alert rules, on a table in memory or through a sample of a large one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from syllog.errors import SyllogError, warn
from syllog.learn.alerts.model import head_for, kept_alerts, scored
from syllog.learn.alerts.scan import Mask, Scanner
from syllog.learn.alerts.search import TINY, AlertSearch, Limits, Rules
from syllog.learn.constraints.space import Space
from syllog.learn.constraints.start import Start
from syllog.learn.kernels import start_workers
from syllog.learn.learner import Settings
from syllog.learn.objectives.choice import objective_for
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.conditions import Rule
from syllog.progress import progress
from syllog.rules import Floats, Implication, Predicate, RuleSet, ScoreRule

if TYPE_CHECKING:
    from syllog.learn.large.population import Population

DEFAULT_BUDGET = 0.05
# A condition must catch this share of the standard error of the cases caught, which is about their
# root. With less, rules grow longer and catch no more on new rows.
CHARGE = 0.08
# Rules look better on the rows that chose them: on noisy planted tables, each condition raised the
# precision by about a third of a standard error. A least precision allows for that, and for chance.
OPTIMISM, SPARE_ERRORS = 1 / 3, 1.0
PRECISE_CHARGE = 0.2  # It is higher, since each condition then also takes from the precision.
TIGHTENINGS = 4  # searches under stricter limits, where the rules turn out to need them


@dataclass(frozen=True)
class Goal:
    """The largest share of the rows to flag, and the least share of cases among those flagged."""

    budget: float
    precision: float

    @classmethod
    def of(cls, budget: float | None, min_precision: float | None) -> "Goal":
        """The goal that the estimator's parameters describe, once they are checked."""
        for name, share in (("budget", budget), ("min_precision", min_precision)):
            if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
                raise SyllogError(f"{name} is {share!r}; give a share above 0, such as 0.05 for 5%")
        if min_precision is None:
            return cls(budget or DEFAULT_BUDGET, 0.0)
        return cls(budget or 1.0, min_precision)

    def is_met_by(self, counts: Floats) -> bool:
        """Whether rules with these counts, as `scored` takes them, are within both limits."""
        flagged = counts[0].sum()
        is_precise = counts[0, 0] + TINY >= self.precision * flagged
        return bool(is_precise and flagged <= self.budget * counts.sum() * (1 + TINY))

    def __str__(self) -> str:
        limits = [f"a budget of {100 * self.budget:g}%"] if self.budget < 1 else []
        limits += [f"a precision of {100 * self.precision:g}%"] if self.precision else []
        return " and ".join(limits) or "the limits"


class AlertLearner:
    """Learns alerts from examples of two classes.

    A sample that drew more of one class has weights that undo the draw. Its own weights, as
    `evidence`, still tell how much its rows prove.
    """

    def __init__(
        self, examples: Examples, settings: Settings, evidence: Floats | None = None
    ) -> None:
        if examples.classes is None or len(examples.classes) != 2:
            raise SyllogError(
                f"Only binary classification is supported: alerts need two classes, and "
                f"{examples.target!r} has {len(examples.classes or ())}; "
                "give a target that says whether each row is a case"
            )
        self._examples, self._positive = examples, examples.classes.index(examples.positive)
        is_case = examples.y == self._positive
        self._sides = np.array([is_case, ~is_case]) * examples.weight
        self._evidence = self._sides if evidence is None else (self._sides > 0) * evidence
        objective, start = settings.objective_on(examples), settings.start_from
        constraints = settings.constraints_on(examples)
        self._space = Space(examples, objective, constraints, settings.max_conditions)

        self._head = head_for(start, examples.table.names)
        self._kept = kept_alerts(start, self._head)
        if start is not None:
            raising = ScoreRule(((examples.classes[self._positive], 1.0),), Predicate(self._head))
            header = start.header and replace(start.header, classes=examples.classes)
            start = RuleSet([raising, *self._kept], header) if self._kept else None
        self._start = Start(start, True, examples, self._space, objective.outputs(examples, None))
        truth = self._start.given(examples.table).truth
        if ((truth > 0) & (truth < 1)).any():
            raise SyllogError(
                "a rule to start from holds only in part on some rows, and an alert is raised or "
                "not; take out its confidence, weights or ramp"
            )
        self._given: Mask = truth.sum(axis=0) > 0
        n_kept = sum(rule.head == self._head for rule in self._kept)
        self._room = settings.max_rules - n_kept
        if self._room < 0:
            raise SyllogError(
                f"there are {n_kept} rules to keep and max_rules is {settings.max_rules}; "
                "raise max_rules (--max-rules)"
            )

    def learn(self, goal: Goal, population: "Population | None" = None) -> RuleSet:
        """The rules. They meet the goal on the `population`, if the examples are its sample."""
        with start_workers(1), progress("Learning alerts", 1) as report:
            found = self._search(goal, report)
            rules, counts = self._counted(found, population)
            aim = goal
            for _ in range(TIGHTENINGS):
                if goal.is_met_by(counts) or not found:
                    break
                aim = _tightened(aim, goal, self._counts(found), counts)
                found = self._search(aim, report)
                rules, counts = self._counted(found, population)
            while found and not goal.is_met_by(counts):
                found = found[:-1]
                rules, counts = self._counted(found, population)
        if not goal.is_met_by(counts):
            warn(f"the rules to start from do not keep to {goal}, so none was added; edit them")
        elif not rules.implications:
            advice = "; ask for a lower precision" if goal.precision else ""
            warn(f"no rule within {goal} finds cases beyond chance, so none is raised{advice}")
        return rules

    def _search(self, goal: Goal, report: Callable[[float], None]) -> Rules:
        """New rules, the most precise first."""
        found = self._search_once(goal, report)
        aim = goal
        for _ in range(TIGHTENINGS if goal.precision else 0):
            cases, others = self._counts(found)[0]
            error = math.sqrt(goal.precision * (1 - goal.precision) / max(cases + others, 1))
            errors = SPARE_ERRORS + OPTIMISM * sum(map(len, found))
            safe = min(goal.precision + errors * error, 1.0)
            if not found or cases >= safe * (cases + others) or safe <= aim.precision:
                break
            aim = replace(goal, precision=safe)
            found = self._search_once(aim, report)
        sums = {rule: self._sides @ self._cover(rule) for rule in found}
        return sorted(found, key=lambda rule: -(sums[rule][0] + 0.5) / (sums[rule].sum() + 1))

    def _search_once(self, goal: Goal, report: Callable[[float], None]) -> Rules:
        cases, weight = self._sides[0], self._examples.weight
        most = goal.budget * weight.sum()
        if not self._room or not self._space.data.columns or weight @ self._given >= most:
            return []
        charge = (PRECISE_CHARGE if goal.precision else CHARGE) * math.sqrt(min(most, cases.sum()))
        scanner = Scanner(self._space, cases, weight, charge)
        limits = Limits(self._room, most + TINY, max(goal.precision - TINY**1.5, 0.0))
        return AlertSearch(self._space, scanner, limits, self._given, self._evidence).run(report)

    def _cover(self, rule: Rule) -> Mask:
        return np.all([test.truth(self._space.data) for test in rule], axis=0)

    def _counts(self, found: Rules) -> Floats:
        flagged = np.any([self._given, *map(self._cover, found)], axis=0)
        return np.array([self._sides @ flagged, self._sides @ ~flagged])

    def _counted(self, found: Rules, population: "Population | None") -> tuple[RuleSet, Floats]:
        """The model with these new rules, and its counts on all the rows."""
        new = [Implication(self._space.formula(rule), self._head) for rule in found]
        alerts, counts = [*self._kept, *new], self._counts(found)
        header = self._start.header(alerts)
        rules = scored(alerts, self._head, header, counts)
        if population is None or not alerts:
            return rules, counts
        pools = population.pooled(rules, objective_for(rules), np.ones(2))
        is_case = pools.y if self._positive else 1 - pools.y
        flagged = pools.truth[0] > 0
        counts = np.array([flagged, ~flagged]) @ (np.array([is_case, 1 - is_case]) * pools.weight).T
        header = replace(header, columns=population.summarise(rules)[1])
        return scored(alerts, self._head, header, counts), counts


def _tightened(aim: Goal, goal: Goal, sample: Floats, whole: Floats) -> Goal:
    """The limits to set on a sample, which made its rules look better than all the rows show."""
    shares = [x[0].sum() / x.sum() for x in (sample, whole)]
    precisions = [x[0, 0] / x[0].sum() for x in (sample, whole)]
    budget, precision = aim.budget, aim.precision
    # Each goes a hundredth further, since the next rules will look a little too good as well.
    if shares[1] > goal.budget:
        budget = 0.99 * shares[0] * goal.budget / shares[1]
    if precisions[1] < goal.precision:
        precision = min(1.01 * precision + goal.precision - precisions[1], 1.0)
    return Goal(float(budget), float(precision))
