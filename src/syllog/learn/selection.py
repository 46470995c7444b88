"""Choosing rules: add the best, revise or drop those in place, and trade the weakest for better.

One number judges every move: the refitted loss plus the cost of the rules' text.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from syllog.learn.conditions import Conjunction, relatives, simpler
from syllog.learn.losses import Task
from syllog.learn.search import Search
from syllog.learn.weights import Fit

Report = Callable[[float], None]

RIDGE = 0.1  # at price 1; more would pay a rule to split into near copies
BORROWED_LENGTH = 6.0  # nats to name a rule that another output already has
FAILED_TRADES = 2
MERGERS_TRIED = 3
NEARLY = 0.1  # of a rule's worth
CELLS_AT_ONCE = 2**21
ROUNDING = 1e-4  # estimated gains this close are equal, and the shorter rule gets the refit


def _silent(share: float) -> None:
    pass


class Selection:
    """A rule set in the making, with one `Fit` for each output. Outputs may share a rule.

    With `exact`, thresholds leave the bins' edges for the best raw value.
    """

    def __init__(self, search: Search, task: Task, max_rules: int, exact: bool) -> None:
        self.search = search
        self.task = task
        self.scores = task.no_rules()
        self.fits = [
            Fit.constant(task.loss(k, self.scores), score[0], RIDGE * search.price**0.5)
            for k, score in enumerate(self.scores)
        ]
        self.rules: Counter[Conjunction] = Counter()  # with the number of outputs that use each
        self._max_rules = max_rules
        self._exact = exact
        self._stale = [False] * len(self.fits)

    def grow(self, report: Report = _silent, singles: bool = False) -> int:
        """Add rules while they pay, each time to the output whose last rule paid best.

        With `singles`, only rules of one condition, in at most a third of the room.
        """
        room = self._max_rules // 3 if singles else self._max_rules
        promise = [fit.value for fit in self.fits]
        added, misfit = 0, self._misfit()
        while max(promise) > 0:
            output = int(np.argmax(promise))
            fit = self._current(output)
            fresh = self.search.fresh(fit, singles) if len(self.rules) < room else []
            trial = self._best(output, [*self.rules, *fresh], None)
            promise[output] = self._profit(output, trial)
            if not self._try(output, trial):
                promise[output] = 0
                continue
            added += 1
            report(len(self.rules) / self._max_rules)
            # Flaws that noise used to hide now show. Mend them, or new rules would patch them.
            if self._exact and self._misfit() < misfit / 2:
                self._revise_all()
                misfit = self._misfit()
        return added

    def polish(self, sweeps: int, report: Report = _silent) -> None:
        """Revise every rule and refill, up to `sweeps` times, or until nothing changes."""
        outputs = range(len(self.fits))
        for sweep in range(sweeps):
            moves = self._revise_all()
            moves += self.grow() if moves else 0
            moves += sum(self._trade(k) for k in outputs if not self._has_room())
            if not moves:
                break
            report((sweep + 1) / sweeps)

    def untangle(self) -> int:
        """Replace several rules by one, where greedy growth built a narrow rule and its patches."""
        moves = 0
        for output in range(len(self.fits)):
            while any(self._try(output, trial) for trial in self._mergers(output)):
                moves += 1
        return moves

    def marginal(self) -> list[Conjunction]:
        """The rules that are worth less than twice their cost to every output."""
        strong = {
            rule
            for k, fit in enumerate(self.fits)
            for rule, net in zip(
                fit.rules, fit.worth() - 2 * self._costs(k, fit.rules), strict=True
            )
            if net > 0
        }
        return [rule for rule in self.rules if rule not in strong]

    def finish(self, n_real: int) -> None:
        """Drop what makes no difference on the first `n_real` rows, and converge the weights."""
        seen = {np.full(n_real, value).tobytes(): () for value in (False, True)}
        for rule in sorted(self.rules, key=self.search.cost):
            rows = self.search.cover(rule)[:n_real].tobytes()
            plain = seen.setdefault(rows, self._plainest(rule, n_real))
            for output, fit in enumerate(self.fits):
                if plain != rule and rule in fit.rules:
                    new = (
                        (plain, self.search.cover(plain)) if plain not in ((), *fit.rules) else None
                    )
                    self._accept(output, fit.changed(fit.rules.index(rule), new))
        for _ in range(1 if len(self.fits) == 1 else 6):
            for output, fit in enumerate(self.fits):
                self._accept(output, fit.under(self.task.loss(output, self.scores), 1e-4))

    def _plainest(self, rule: Conjunction, n_real: int) -> Conjunction:
        count = np.count_nonzero(self.search.cover(rule)[:n_real])
        for shorter in simpler(rule):
            if np.count_nonzero(self.search.cover(shorter)[:n_real]) == count:
                return self._plainest(shorter, n_real)
        return rule

    def _misfit(self) -> float:
        return sum(fit.value for fit in self.fits) * self.task.variance

    def _revise_all(self) -> int:
        return sum(self._revise(k, rule) for k, fit in enumerate(self.fits) for rule in fit.rules)

    def _revise(self, output: int, rule: Conjunction) -> bool:
        """Give a rule the chance to go, to change a condition, or to move a threshold."""
        fit = self._current(output)
        at = fit.rules.index(rule)
        weak = fit.worth()[at] < self._costs(output, [rule])[0]
        if weak and self._try(output, fit.changed(at, None)):
            return True
        if self.rules[rule] > 1 and not self._has_room():
            return False
        changed = self._best(output, self.search.near(fit, at), at)
        return self._try(output, changed) or self._try(output, self._sharpened(fit, at))

    def _trade(self, output: int) -> int:
        """With no room left, put a new rule in the place of the weakest while that pays."""
        moves = 0
        failed: list[Conjunction] = []
        while len(failed) < FAILED_TRADES and moves < len(self.fits[output].rules):
            fresh = self.search.fresh(self._current(output))
            larger = self._best(output, [rule for rule in fresh if rule not in failed], None)
            if larger is None:
                break
            net = larger.worth() - self._costs(output, larger.rules)
            net[[self.rules[rule] > 1 for rule in larger.rules]] = np.inf
            weakest = int(net.argmin())
            if weakest < len(net) - 1 and self._try(output, larger.changed(weakest, None)):
                moves += 1
            else:
                failed.append(larger.rules[-1])
        return moves

    def _mergers(self, output: int) -> Iterator[Fit]:
        fit = self._current(output)
        kin = (other for rule in fit.rules for other in relatives(rule, self.search.data))
        candidates = [rule for rule in dict.fromkeys(kin) if rule not in fit.rules]
        if not candidates:
            return
        costs = self._costs(output, fit.rules)
        # A candidate's thresholds are borrowed and a little off, so it need only nearly suffice.
        bars = costs + NEARLY * fit.worth()
        size = max(CELLS_AT_ONCE // self.search.data.n_rows, 8)
        parts = [
            fit.displaced(np.array([*map(self.search.cover, candidates[at : at + size])]), bars)
            for at in range(0, len(candidates), size)
        ]
        gain, dropped = (np.concatenate(part) for part in zip(*parts, strict=True))
        saved = dropped @ costs - self._costs(output, candidates)
        shorter = np.flatnonzero(saved > self.search.price)
        for best in shorter[np.argsort(-(gain + saved)[shorter], kind="stable")][:MERGERS_TRIED]:
            trial = fit.changed(None, (candidates[best], self.search.cover(candidates[best])))
            for at in reversed(np.flatnonzero(dropped[best]).tolist()):
                trial = trial.changed(at, None)
            yield self._sharpened(trial, len(trial.rules) - 1) or trial

    def _best(
        self, output: int, candidates: Sequence[Conjunction], instead_of: int | None
    ) -> Fit | None:
        """The refit with the most promising candidate, unless none is worth a refit."""
        fit = self.fits[output]
        present = set(fit.rules)
        candidates = [rule for rule in candidates if rule not in present]
        if not candidates:
            return None
        covers = np.array([self.search.cover(rule) for rule in candidates])
        gains, costs = fit.gains(covers, instead_of), self._costs(output, candidates)
        gains[gains > gains.max() * (1 - ROUNDING)] = gains.max() * (1 + ROUNDING)
        best = int(np.argmax(gains - costs))
        if instead_of is None:
            bar = -costs[best] / 2  # an estimate can fall short of the true gain
        else:
            bar = fit.worth()[instead_of] - self._costs(output, [fit.rules[instead_of]])[0]
        if gains[best] - costs[best] <= bar:
            return None
        trial = fit.changed(instead_of, (candidates[best], covers[best]))
        if candidates[best] in self.rules:
            return trial
        return self._sharpened(trial, len(trial.rules) - 1) or trial

    def _sharpened(self, fit: Fit, at: int) -> Fit | None:
        rule = self.search.sharpen(fit, at) if self._exact else fit.rules[at]
        return None if rule in fit.rules else fit.changed(at, (rule, self.search.cover(rule)))

    def _has_room(self) -> bool:
        return len(self.rules) < self._max_rules

    def _costs(self, output: int, rules: Sequence[Conjunction]) -> np.ndarray:
        costs = np.array([self.search.cost(rule) for rule in rules])
        if len(self.fits) > 1:
            own = set(self.fits[output].rules)
            borrowed = [self.rules[rule] > (rule in own) for rule in rules]
            costs = np.where(
                borrowed, np.minimum(costs, self.search.price * BORROWED_LENGTH), costs
            )
        return costs

    def _profit(self, output: int, trial: Fit | None) -> float:
        if trial is None:
            return 0.0
        fit = self.fits[output]
        before, after = set(fit.rules), set(trial.rules)
        saved = self._costs(output, [rule for rule in fit.rules if rule not in after]).sum()
        spent = self._costs(output, [rule for rule in trial.rules if rule not in before]).sum()
        return float(fit.value - trial.value + saved - spent)

    def _try(self, output: int, trial: Fit | None) -> bool:
        if trial is None or self._profit(output, trial) <= 1e-3:
            return False
        if len(self._with(output, trial)) > self._max_rules:
            return False
        self._accept(output, trial)
        return True

    def _with(self, output: int, fit: Fit) -> Counter[Conjunction]:
        fits = [*self.fits[:output], fit, *self.fits[output + 1 :]]
        return Counter(rule for each in fits for rule in each.rules)

    def _accept(self, output: int, fit: Fit) -> None:
        self.rules = self._with(output, fit)
        self.fits[output], self.scores[output] = fit, fit.score
        task = self.task.with_noise_of(self.scores)
        self._stale = [k != output or task is not self.task for k in range(len(self.fits))]
        self.task = task

    def _current(self, output: int) -> Fit:
        """The output's fit, brought up to date with the other outputs and the level of noise."""
        if self._stale[output]:
            self._accept(output, self.fits[output].under(self.task.loss(output, self.scores)))
        return self.fits[output]
