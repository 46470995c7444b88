"""A rule set in the making, and the one number that judges a change to it.

That number is the refitted loss plus the cost of the rules' text.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from syllog.learn.constraints.start import Given, Start
from syllog.learn.finishing import to_rules
from syllog.learn.objectives.protocol import Fitted, Outputs
from syllog.learn.objectives.task import Loss, Task
from syllog.learn.search.conditions import Conjunction
from syllog.learn.search.proposals import Search
from syllog.learn.search.weights import TOLERANCE, Fit
from syllog.rules import Floats, RuleSet

RIDGE = 0.1  # at price 1; more would pay a rule to split into near copies
BORROWED_LENGTH = 6.0  # nats to name a rule that another output already has


class Draft:
    """One `Fit` for each output. Outputs may share a rule, which then counts once.

    Every fit in it respects the constraints and the limit on the number of rules.
    """

    def __init__(self, search: Search, task: Task, given: Given, max_rules: int) -> None:
        self.search = search
        self.task = task
        self.given = given
        self.max_rules = max_rules
        self.rules: Counter[Conjunction] = Counter()  # with the number of outputs that use each
        self._held = given.held @ given.truth
        self.scores = task.no_rules()
        ridge = RIDGE * search.price**0.5
        self.fits = [
            self._feasible(k, Fit.first(self._loss(k), score[0], given.truth[given.free[k]], ridge))
            for k, score in enumerate(self.scores)
        ]
        self.scores = self._held + [fit.score for fit in self.fits]
        self.task = task.with_noise_of(self.scores)
        self._stale = [len(given.truth) > 0] * len(self.fits)

    def has_room(self) -> bool:
        return len(self.rules) < self.max_rules

    def current(self, output: int) -> Fit:
        """The output's fit, brought up to date with the other outputs and the level of noise."""
        if self._stale[output]:
            self.refit(output)
        return self.fits[output]

    def refit(self, output: int, tolerance: float = TOLERANCE) -> None:
        self.accept(output, self.fits[output].under(self._loss(output), tolerance))

    def misfit(self) -> float:
        """The loss, on a scale that does not move with the estimated noise."""
        return sum(fit.value for fit in self.fits) * self.task.variance

    def costs(self, output: int, rules: Sequence[Conjunction]) -> Floats:
        """What each rule costs this output. One that another output uses is cheap."""
        costs = np.array([self.search.cost(rule) for rule in rules])
        if len(self.fits) == 1:
            return costs
        own = set(self.fits[output].rules)
        borrowed = [self.rules[rule] > (rule in own) for rule in rules]
        return np.where(borrowed, np.minimum(costs, self.search.price * BORROWED_LENGTH), costs)

    def offer(self, output: int, trial: Fit | None) -> float:
        """Take the trial if it is allowed and pays. Returns what it paid, or else 0."""
        if trial is None:
            return 0.0
        fit, trial = self.fits[output], self._feasible(output, trial)
        before, after = set(fit.rules), set(trial.rules)
        new = [rule for rule in trial.rules if rule not in before]
        saved = self.costs(output, [rule for rule in fit.rules if rule not in after]).sum()
        profit = float(fit.value - trial.value + saved - self.costs(output, new).sum())
        allowed = (
            all(map(self.search.admits, new)) and len(self._with(output, trial)) <= self.max_rules
        )
        if not allowed or not profit > 1e-3:
            return 0.0
        self.accept(output, trial)
        return profit

    def accept(self, output: int, fit: Fit) -> None:
        fit = self._feasible(output, fit)
        self.rules = self._with(output, fit)
        self.fits[output], self.scores[output] = fit, fit.score + self._held[output]
        task = self.task.with_noise_of(self.scores)
        self._stale = [k != output or task is not self.task for k in range(len(self.fits))]
        self.task = task

    def marginal(self) -> list[Conjunction]:
        """The rules that are worth less than twice their cost to every output."""
        strong: set[Conjunction] = set()
        for k, fit in enumerate(self.fits):
            net = fit.worth() - 2 * self.costs(k, fit.rules)
            strong.update(fit.rules[at] for at in np.flatnonzero(net > 0))
        return [rule for rule in self.rules if rule not in strong]

    def to_rules(self, outputs: Outputs, start: Start) -> RuleSet:
        fits = [Fitted(x.design, x.weights, self._signs(k, x)) for k, x in enumerate(self.fits)]
        rules = [fit.rules for fit in self.fits]
        return to_rules(outputs, fits, rules, self.given, self.search.space, start)

    def _signs(self, output: int, fit: Fit) -> np.ndarray:
        kept = self.given.signs[self.given.free[output]]
        return np.array([0, *kept, *map(self.search.space.sign, fit.rules)])

    def _loss(self, output: int) -> Loss:
        return self.task.loss(output, self.scores, self._held[output])

    def _with(self, output: int, fit: Fit) -> Counter[Conjunction]:
        fits = [*self.fits[:output], fit, *self.fits[output + 1 :]]
        return Counter(rule for each in fits for rule in each.rules)

    def _feasible(self, output: int, fit: Fit) -> Fit:
        """The fit with each weight that goes against `monotone` set to 0, the worst one first."""
        while self.search.space.monotone:
            against = fit.weights * self._signs(output, fit)
            at = int(against.argmin())
            if against[at] >= 0:
                break
            fit = fit.silenced(at) if at < fit.n_fixed else fit.changed(at - fit.n_fixed, None)
        return fit
