"""From checked examples to a rule set: which evidence the rules are fitted to, and at what price.

First come the rules that the labels prove, each paying in full for the nats that it takes to write
down. If those are many, or predict as well as an ensemble does, the labels are evidence enough.
Otherwise the signal is spread too thinly, and the rules are fitted to that ensemble instead.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from syllog.errors import SyllogError, require_counts
from syllog.learn.constraints.advice import warn_of_lost_signal
from syllog.learn.constraints.space import Constraints, Space
from syllog.learn.constraints.start import Start, inherit
from syllog.learn.kernels import Workers, start_workers
from syllog.learn.objectives.choice import objective_for
from syllog.learn.objectives.protocol import Objective
from syllog.learn.objectives.tails import has_heavy_noise, tamed, warn_of_strays
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.binning import Binned
from syllog.learn.prepare.examples import ClassWeight, Examples
from syllog.learn.search.draft import Draft
from syllog.learn.search.proposals import Effort, Search
from syllog.learn.search.selection import Report, finish, grow, polish, untangle
from syllog.learn.teacher.ensemble import Teacher, train_teacher
from syllog.learn.teacher.synthetic import cross
from syllog.progress import progress
from syllog.rules import Floats, RuleSet
from syllog.tables import Table, Value

FEWEST_TO_TEACH = 12  # rows
TAUGHT_ROWS = 3500  # synthetic rows make a small table up to this
OPEN_PRICE = 0.3  # once it is clear that weaker rules lie below those proved
CLOSED_PRICE = 1.5  # once it is clear that none do, so that a marginal condition is a fluke
TAUGHT_PRICE = 3e-5  # per nat at stake
CHANCE = 3.0  # nats that a teacher can gain on pure noise
MARGIN = 0.01  # of the nats that the teacher explains
CLEAN = 0.2  # the share of the nats that a teacher leaves where labels may have no noise
NARROW_BEAM, WIDE_BEAM = 3, 8


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. `n_jobs` is the number of threads, or None for one a core."""

    max_rules: int = 30
    max_conditions: int = 4
    seed: int = 0
    n_jobs: int | None = None
    constraints: Constraints = field(default_factory=Constraints)
    start_from: RuleSet | None = None
    hold_weights: bool = False
    positive: Value | None = None
    objective: Objective | None = None
    class_weight: ClassWeight = None
    keep: Collection[str] = ()

    def __post_init__(self) -> None:
        require_counts(least=0, max_rules=self.max_rules)
        require_counts(max_conditions=self.max_conditions)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise SyllogError(f"n_jobs is {self.n_jobs!r}; give a number of threads, or -1 for all")
        if self.hold_weights and self.start_from is None:
            raise SyllogError("hold_weights has no weights to hold; give start_from (--start-from)")

    def objective_on(self, examples: Examples) -> Objective:
        """The objective that was asked for, or else the usual one for this kind of target."""
        return self.objective or objective_for(examples)

    def constraints_on(self, examples: Examples) -> Constraints:
        """The constraints, with those of `start_from`. Directions are about the positive class."""
        constraints = self.constraints
        if self.positive is None and examples.classes and examples.positive == examples.classes[0]:
            # Unless a class is named, the user's directions are about the second class.
            turned = {name: -direction for name, direction in constraints.monotone.items()}
            constraints = replace(constraints, monotone=turned)
        return inherit(constraints, self.start_from, examples)


def learn_rules(examples: Examples, settings: Settings) -> RuleSet:
    """The rules that best predict the examples' labels or numbers."""
    if settings.objective_on(examples).tames_tails:
        warn_of_strays(examples.y, examples.target)
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 1) as report:
        learner = _Learner(examples, None, settings, workers, report)
        rules = learner.to_rules(learner.from_labels())
    warn_of_lost_signal(examples, rules, settings.positive is not None)
    return rules


def imitate(examples: Examples, scores: Floats, settings: Settings) -> RuleSet:
    """The rules that best reproduce another model's scores on the examples' rows.

    `scores` is shaped like `RuleSet.scores`: a logit for each class, or one column of numbers.
    """
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 1) as report:
        learner = _Learner(examples, scores, settings, workers, report)
        return learner.to_rules(learner.from_scores())


class _Learner:
    def __init__(
        self,
        examples: Examples,
        scores: Floats | None,
        settings: Settings,
        workers: Workers,
        report: Report,
    ) -> None:
        self._objective = settings.objective_on(examples)
        self._table, self._outputs = examples.table, self._objective.outputs(examples, scores)
        self._groups = examples.groups
        self._workers, self._report = workers, report
        self._rng = np.random.default_rng(settings.seed)
        constraints = settings.constraints_on(examples)
        self._space = Space(examples, self._objective, constraints, settings.max_conditions)
        self._data = self._space.data
        self._start = Start(
            settings.start_from, settings.hold_weights, examples, self._space, self._outputs
        )
        self._room = settings.max_rules - len(self._start)
        if self._room < 0:
            raise SyllogError(
                f"there are {len(self._start)} rules to keep and max_rules is "
                f"{settings.max_rules}; raise max_rules (--max-rules)"
            )

    def from_labels(self) -> Draft:
        task = self._outputs.task
        proved = self._prove(task)
        if (
            self._objective.tames_tails
            and self._can_teach()
            and has_heavy_noise(task, proved.fits[0].left_out_errors())
        ):
            task, fewest = tamed(task, self._teacher(task, 0).held_out)
            self._space.need_rows(fewest)
            proved = self._prove(task)
        if task.is_separated_by(proved.scores):
            return proved
        if _crowded(proved) or not self._can_teach():
            incomplete = len(proved.marginal()) >= 3
        else:
            teacher = self._teacher(task, 1)
            if (exact := self._exact(proved, teacher)) is not None:
                return exact
            better, incomplete = _compare(teacher, proved)
            # Kept rules that explain the broad effects leave only thin ones. Labels at a low
            # price would fill that room with chance, which the teacher's scores cannot.
            if better or (incomplete and len(self._start) > len(proved.rules)):
                return self._from_teacher(
                    teacher, task, proved.rules.total() / max(self._room, 1) / 2
                )
        proved.search.price = OPEN_PRICE if incomplete else CLOSED_PRICE
        if incomplete:
            grow(proved, self._stage(1))
        polish(proved, 2, self._stage(2))
        return proved

    def from_scores(self) -> Draft:
        task = self._outputs.task
        effort = Effort(_taught_price(task.surprise(task.no_rules()) / 4), WIDE_BEAM, exact=True)
        draft = self._grown(
            self._data, self._table, task.taught(task.targets, task.weight), effort, 2
        )
        polish(draft, 1)
        return draft

    def to_rules(self, draft: Draft) -> RuleSet:
        finish(draft, self._data.n_rows)
        return draft.to_rules(self._outputs, self._start)

    def _prove(self, task: Task, pure: int | None = None) -> Draft:
        effort = Effort(1.0, WIDE_BEAM, exact=True)
        proved = self._grown(self._data, self._table, task, effort, 0, pure)
        polish(proved, 1)
        while not _crowded(proved) and untangle(proved):
            polish(proved, 1)
        return proved

    def _exact(self, proved: Draft, teacher: Teacher) -> Draft | None:
        """A shorter model that separates two classes, if starting from pure rules finds one.

        Where labels follow a policy, broad rules that roughly fit it can hide its clauses.
        """
        task = proved.task
        if not self._objective.can_separate or len(task.targets) > 1:
            return None
        if task.surprise(teacher.held_out) > CLEAN * task.surprise(task.no_rules()):
            return None
        for label in (1, 0):
            other = self._prove(task, pure=label)
            if task.is_separated_by(other.scores) and _length(other) < _length(proved):
                return other
        return None

    def _from_teacher(self, teacher: Teacher, task: Task, say: float) -> Draft:
        """`say` is the label's share in a real row's target: more, the more rules it has proved."""
        self._outputs = replace(self._outputs, taught_from=task)
        task, n_real = task.with_noise_of(teacher.held_out), self._data.n_rows
        crosses = cross(self._data, max(TAUGHT_ROWS - n_real, 0), self._rng)
        data = crosses.binned(self._data)
        targets = self._objective.expected(teacher.scores(data, self._workers))
        targets[:, :n_real] += say * (task.targets - targets[:, :n_real])
        left = task.surprise(teacher.held_out)
        explained = task.surprise(task.no_rules()) - left
        price = _taught_price(min(explained, (explained * left) ** 0.5))
        effort = Effort(price, NARROW_BEAM if n_real < TAUGHT_ROWS else WIDE_BEAM, exact=False)
        taught = task.taught(targets, task.weight[crosses.parents] * n_real / data.n_rows)
        draft = self._grown(data, crosses.table(self._table), taught, effort, 2)
        polish(draft, 1)
        return draft

    def _can_teach(self) -> bool:
        return bool(self._data.columns) and self._data.n_rows >= FEWEST_TO_TEACH

    def _teacher(self, task: Task, stage: int) -> Teacher:
        directions, report = self._space.directions, self._stage(stage)
        return train_teacher(
            self._data, directions, task, self._rng, self._workers, report, self._groups
        )

    def _grown(
        self,
        data: Binned,
        table: Table,
        task: Task,
        effort: Effort,
        stage: int,
        pure: int | None = None,
    ) -> Draft:
        """Single conditions go first, or greed would join unrelated effects into one rule.

        With `pure`, rules that hold on that class alone go first instead.
        """
        search = Search(data, self._space, effort, self._rng, self._workers)
        draft = Draft(search, task, self._start.given(table), self._room)
        grow(draft, self._stage(stage), singles=pure is None, pure=pure)
        grow(draft, self._stage(stage))
        return draft

    def _stage(self, stage: int) -> Report:
        return lambda share: self._report((stage + share) / 3)


def _taught_price(stake: float) -> float:
    """A model's scores hold no noise: a rule need only recover a set share of what is at stake."""
    return TAUGHT_PRICE * max(stake, 25)


def _length(draft: Draft) -> float:
    """The nats that it takes to write down the rules, and the labels given the rules."""
    return sum(map(draft.search.cost, draft.rules)) + draft.task.surprise(draft.scores)


def _crowded(draft: Draft) -> bool:
    """Whether the weights fill two thirds of the room. With no room, that is no evidence."""
    return 3 * draft.rules.total() >= 2 * max(draft.max_rules, 1)


def _compare(teacher: Teacher, proved: Draft) -> tuple[bool, bool]:
    """Whether the teacher beats the proved rules, and whether it knows something that they do not.

    A rule that was searched for fits its own rows too well: by about half its cost, or by more than
    all of it if it is marginal. A kept rule's refitted weight does so by about one nat (Akaike).
    Proved rules are the shorter model, so the teacher needs a margin.
    """
    task = proved.task.with_noise_of(teacher.held_out)
    ours, theirs = task.surprise(proved.scores), task.surprise(teacher.held_out)
    blend = task.surprise(0.75 * proved.scores + 0.25 * teacher.held_out)
    explained = task.surprise(task.no_rules()) - theirs
    cost = proved.search.cost
    optimism = sum(map(cost, proved.rules)) / 2 + sum(map(cost, proved.marginal()))
    optimism += int(proved.given.free.sum())
    better = explained > CHANCE and theirs + MARGIN * explained < ours + optimism
    return better, ours - blend > CHANCE + MARGIN * explained / 4
