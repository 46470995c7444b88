"""A rule set in the making, and the one number that judges a change to it.

That number is the loss after refitting every weight, plus the cost of the rules.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import Space
from syllog.learn.constraints.start import Given
from syllog.learn.objectives.task import Loss, Rows, Task
from syllog.learn.search.candidates import Candidates
from syllog.learn.search.conditions import Rule
from syllog.learn.search.histograms import Singles
from syllog.learn.search.quadratic import Quadratic, Solution
from syllog.learn.search.weights import TOLERANCE, Fit, newton, scores_of
from syllog.rules import Floats

BORROWED = 0.4  # the share of its cost that an output pays for a rule that another has

# The quadratic model of the loss is renewed once it is off by this many times a plain rule's cost,
# once the loss has fallen by this share, or once this many rules have come and gone.
OFF_BY, FALLEN, IDLE = 0.7, 0.25, 20
SAME_ROWS = 0.97  # the squared correlation above which two rules say the same
QUICK_CELLS = 200_000  # rows times weights


class Limits(NamedTuple):
    """The most new rules, and the most conditions in them all."""

    rules: float
    size: float


class Weighted(NamedTuple):
    """One output's rules. `weights` begins with the base's and those of the kept rules."""

    rules: tuple[Rule, ...]
    weights: Floats


Model = tuple[Weighted, ...]
_Refit = tuple[Singles, Loss, Fit]


def signs_of(space: Space, given: Given, output: int, rules: Sequence[Rule]) -> NDArray[np.int64]:
    """The sign that each of an output's weights must have under `monotone`, or 0 for either."""
    return np.array([0, *given.signs[given.free[output]], *map(space.sign, rules)])


class Draft:
    """Rules and weights for each output. Outputs may share a rule, which then counts once.

    It always respects the constraints and the limits. One output at a time is open to change,
    under a quadratic model of its loss. `on_change` is called after each change.
    """

    def __init__(
        self, candidates: Candidates, task: Task, given: Given, limits: Limits, ridge: float
    ) -> None:
        self.candidates, self.task, self.given, self.limits = candidates, task, given, limits
        self.ridge = ridge
        self.on_change: Callable[[], None] = lambda: None
        self.users: Counter[Rule] = Counter()  # the number of outputs that use each rule
        self.size = 0  # the conditions of all those rules
        self._own: list[frozenset[Rule]] = [frozenset() for _ in given.free]
        self._held = given.held_scores()
        self._scores = task.no_rules()
        self._free = given.free.copy()
        self._outputs = [
            Weighted((), np.append(score[0], np.zeros(free.sum())))
            for score, free in zip(self._scores, given.free, strict=True)
        ]
        self._ones = np.ones(len(task.weight), dtype=np.float32)
        self._open: tuple[int, Quadratic] | None = None
        self._latest: tuple[int, _Refit] | None = None  # the last refit, while it is up to date
        self._loss: tuple[int, Task, Loss] | None = None
        self._value = self._error = 0.0  # its loss, and how far the quadratic model is off since
        self._changed = False
        self._tried: set[tuple[int, frozenset[Rule]]] = set()
        if len(given.truth):
            self.converge()
        self.task = self.task.with_noise_of(self._scores)

    @property
    def model(self) -> Model:
        return tuple(self._outputs)

    @property
    def may_be_policy(self) -> bool:
        """Whether one policy could be the whole model: the labels are two, and no rule is kept."""
        is_binary = self.task.objective.can_separate and len(self._outputs) == 1
        return is_binary and not len(self.given.truth)

    def scores(self) -> Floats:
        """Shaped (outputs, rows), with the open output refitted."""
        if self._open and self._changed:
            self._refit(self._open[0])
        return self._scores

    def own_scores(self, output: int, rows: Rows) -> Floats:
        """The output's scores without the held rules, as `loss` takes them."""
        shift = self.quadratic(output).shift(rows)
        return self._scores[output, rows] - self._held[output, rows] + shift

    def length(self, task: Task | None = None) -> float:
        """The nats that it takes to write down the rules, their weights, and the labels.

        Two lengths compare only if they assume the same noise, so another draft's `task` is taken.
        """
        scores = self.scores()
        penalty = sum(self.ridge * w[1:] @ w[1:] / 2 for _, w in self._outputs)
        naming = sum(
            self.candidates.nats(x) * (1 + BORROWED * (n - 1)) for x, n in self.users.items()
        )
        return (task or self.task).surprise(scores) + float(penalty) + naming

    def quadratic(self, output: int) -> Quadratic:
        """Open this output to change."""
        if self._open and self._open[0] == output:
            return self._open[1]
        self.scores()
        if not self._latest or self._latest[0] != output:
            self._refit(output)
        assert self._latest is not None
        (design, loss, fit), rules = self._latest[1], self._outputs[output].rules
        self._open = (output, Quadratic(self.candidates, loss, self.ridge, rules, design, fit))
        return self._open[1]

    def loss(self, output: int) -> Loss:
        """The output's loss, which stays the same until the noise or another output changes."""
        if self._loss is None or self._loss[:2] != (output, self.task):
            self._loss = output, self.task, self.task.loss(output, self._scores, self._held[output])
        return self._loss[2]

    def design(self, output: int, rules: Sequence[Rule]) -> Singles:
        """The truth of the base, of the kept rules whose weights are free, and of these rules."""
        free = np.flatnonzero(self.given.free[output])
        kept = (self.given.truth[at] * self._free[output, at] for at in free)
        design = np.empty((1 + len(free) + len(rules), len(self._ones)), dtype=np.float32)
        for at, truth in enumerate(chain([self._ones], kept, map(self.candidates.truth, rules))):
            design[at] = truth
        return design

    def _scores_of(self, model: Model) -> Floats:
        return self._held + [
            scores_of(weights, self.design(output, rules))
            for output, (rules, weights) in enumerate(model)
        ]

    def cost(self, output: int, rule: Rule) -> float:
        """What the rule costs this output. One that another output uses is cheap."""
        cost = self.candidates.cost(rule)
        if len(self._outputs) > 1 and self.users[rule] > (rule in self._own[output]):
            return BORROWED * cost / self.candidates.size(rule)
        return cost

    def offer(self, output: int, rules: Sequence[Rule], margin: float = 1e-3) -> bool:
        """Give the output these rules, if that is allowed and pays by more than `margin`."""
        quadratic = self.quadratic(output)
        present, wanted, own = quadratic.solution, frozenset(rules), self._own[output]
        key, new = (output, wanted), [rule for rule in rules if rule not in own]
        if key in self._tried or len(wanted) < len(rules) or not self.has_room(output, wanted):
            return False
        if not all(self.candidates.admits(x) and not self._undoes_hold(output, x) for x in new):
            return False
        trial = self._feasible(output, quadratic.solve(rules))
        if len(trial.rules) < len(rules) or trial is present:
            if (wanted := frozenset(trial.rules)) == own:
                quadratic.adopt(None)
                return False
            new = [rule for rule in new if rule in wanted]
        saved = math.fsum(self.cost(output, x) for x in own - wanted)
        saved -= sum(self.cost(output, x) for x in new)
        pays = present.value - trial.value + saved > margin
        if not (pays and all(quadratic.is_distinct(trial, x) for x in new)):
            quadratic.adopt(None)
            return False
        # The quadratic models differ a little, and could otherwise lead round in a circle.
        self._tried.add(key)
        error, fitted = quadratic.error(trial), None
        if not present.value + self._error - trial.value - error + saved > margin:
            # The quadratic model is far off, as it is for a rule that separates the classes. The
            # best weights may still pay, which is worth finding out where that is quick.
            is_quick = len(self._ones) * len(trial.lanes) < QUICK_CELLS
            fitted = self._newton(output, trial.rules, trial.weights) if is_quick else None
            before = self._value + present.value + self._error
            if not fitted or not before - fitted[2].value + saved > margin:
                quadratic.adopt(None)
                return False
        quadratic.adopt(trial)
        self._set(output, Weighted(trial.rules, trial.weights))
        self._changed, self._error = True, error
        tolerated = OFF_BY * (
            1 + self.candidates.prices.per_condition + 4 * self.candidates.prices.per_nat
        )
        has_fallen = -trial.value > FALLEN * self._value
        if fitted or abs(error) > tolerated or has_fallen or quadratic.idle_lanes > IDLE:
            self._refit(output, fitted=fitted)
        self.on_change()
        return True

    def _undoes_hold(self, output: int, rule: Rule) -> bool:
        """Whether the rule holds on all but the same rows as one with a held weight, or the others.

        Its weight would change the held one in effect, and in print too where the two merge.
        """
        if not len(held := np.flatnonzero(self.given.held[output])):
            return False
        own = self.candidates.truth(rule) - self.candidates.truth(rule).mean()
        for at in held.tolist():
            other = self.given.truth[at] - self.given.truth[at].mean()
            if float(own @ other) ** 2 > SAME_ROWS * float(own @ own) * float(other @ other):
                return True
        return False

    def has_room(self, output: int, rules: Iterable[Rule]) -> bool:
        """Whether the limits allow the output to have these rules."""
        own, wanted = self._own[output], frozenset(rules)
        come = [rule for rule in wanted - own if rule not in self.users]
        gone = [rule for rule in own - wanted if self.users[rule] == 1]
        size = (
            self.size + sum(map(self.candidates.size, come)) - sum(map(self.candidates.size, gone))
        )
        return (
            len(self.users) + len(come) - len(gone) <= self.limits.rules
            and size <= self.limits.size
        )

    def restart(self, model: Model) -> None:
        """Go on from another model."""
        for output, weighted in enumerate(model):
            self._set(output, weighted)
        self._scores = self._scores_of(model)
        self._open = self._latest = self._loss = None
        self.task = self.task.with_noise_of(self._scores)
        self.forget()

    def refitted(self, model: Model, tolerance: float = 1e-4, sweeps: int = 3) -> Model:
        """Go on from another model, and give it with its best weights."""
        self.restart(model)
        self.converge(sweeps, tolerance)
        return self.model

    def remove(self, output: int, at: int) -> None:
        """Drop the output's rule at this place, whatever that costs."""
        quadratic = self.quadratic(output)
        rules = self._outputs[output].rules
        trial = quadratic.solve(rules[:at] + rules[at + 1 :])
        self._set(output, Weighted(trial.rules, trial.weights))
        self._refit(output)

    def release(self) -> None:
        """Free what only a search needs. It is made again if the search goes on."""
        self.scores()
        self._open = self._latest = None
        self.candidates.release()

    def forget(self) -> None:
        """Allow choices of rules that were made before, since the prices have changed."""
        self._tried.clear()

    def converge(self, sweeps: int = 6, tolerance: float = 1e-4) -> None:
        """Refit every weight closely. Several outputs take turns, each with the others held."""
        for _ in range(1 if len(self._outputs) == 1 else sweeps):
            for output in range(len(self._outputs)):
                self._refit(output, tolerance)

    def _set(self, output: int, weighted: Weighted) -> None:
        before, after = self._own[output], frozenset(weighted.rules)
        self._outputs[output], self._own[output] = weighted, after
        for rule in before - after:
            self.users[rule] -= 1
            if not self.users[rule]:
                del self.users[rule]
                self.size -= self.candidates.size(rule)
        for rule in (rule for rule in weighted.rules if rule not in before):
            self.size += 0 if rule in self.users else self.candidates.size(rule)
            self.users[rule] += 1

    def _newton(
        self, output: int, rules: Sequence[Rule], weights: Floats, tolerance: float = TOLERANCE
    ) -> _Refit:
        design, loss = self.design(output, rules), self.loss(output)
        ridge = np.append(0, np.full(len(design) - 1, self.ridge))
        return design, loss, newton(design, loss, ridge, weights, tolerance)

    def _refit(
        self, output: int, tolerance: float = TOLERANCE, fitted: _Refit | None = None
    ) -> None:
        """Fit the output's weights to its true loss, which ends its quadratic model."""
        self._open = self._latest = None  # Their arrays are as large as the new ones.
        while True:
            (rules, weights), task = self._outputs[output], self.task
            (design, loss, fit), fitted = (
                fitted or self._newton(output, rules, weights, tolerance),
                None,
            )
            self._scores[output] = fit.score + self._held[output]
            self._loss = output, task, loss
            self._outputs[output] = Weighted(rules, fit.weights)
            self.task = task.with_noise_of(self._scores)
            if (against := self._worst_against(output, rules, fit.weights)) is not None:
                self._without(output, against)
            elif self.task is task:
                break
        self._changed, self._latest = False, (output, (design, loss, fit))
        self._error = 0.0
        self._value = fit.value - self.ridge * float(fit.weights[1:] @ fit.weights[1:]) / 2

    def _worst_against(self, output: int, rules: Sequence[Rule], weights: Floats) -> int | None:
        """The place of the weight that goes most against `monotone`, if any does."""
        space = self.candidates.space
        if not space.monotone:
            return None
        against = weights * signs_of(space, self.given, output, rules)
        return int(against.argmin()) if against.min() < 0 else None

    def _without(self, output: int, at: int) -> None:
        """Drop the rule with the weight at this place. A kept rule stays, with a weight of 0."""
        rules, weights = self._outputs[output]
        if (place := at - len(weights) + len(rules)) >= 0:
            self._set(output, Weighted(rules[:place] + rules[place + 1 :], np.delete(weights, at)))
        else:
            self._free[output, np.flatnonzero(self.given.free[output])[at - 1]] = False
            self._set(output, Weighted(rules, np.where(np.arange(len(weights)) == at, 0, weights)))

    def _feasible(self, output: int, trial: Solution) -> Solution:
        """The solution without each new rule whose weight goes against `monotone`, worst first."""
        while (at := self._worst_against(output, trial.rules, trial.weights)) is not None:
            if (place := at - trial.n_fixed) < 0:
                return self.quadratic(output).solution
            trial = self.quadratic(output).solve(trial.rules[:place] + trial.rules[place + 1 :])
        return trial
