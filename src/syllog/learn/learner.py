"""From checked examples to a rule set: which evidence the rules are fitted to, and at what price.

First come the rules that the labels prove, each paying in full for the nats that it takes to write
down. If those are many, or predict as well as an ensemble does, the labels are evidence enough.
Otherwise the signal is spread too thinly, and the rules are fitted to that ensemble instead.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from syllog.errors import SyllogError
from syllog.learn.binning import Binned, bin_table
from syllog.learn.examples import Examples
from syllog.learn.kernels import Workers, start_workers
from syllog.learn.losses import Classification, Floats, Task
from syllog.learn.outputs import Outputs
from syllog.learn.search import Search
from syllog.learn.selection import Report, Selection
from syllog.learn.synthetic import with_synthetic_rows
from syllog.learn.teacher import Teacher, train_teacher
from syllog.progress import progress
from syllog.rules import RuleSet

FEWEST_TO_TEACH = 12  # rows
TAUGHT_ROWS = 3500  # synthetic rows make a small table up to this
OPEN_PRICE = 0.3  # once it is clear that weaker rules lie below those proved
TAUGHT_PRICE = 3e-5  # per nat at stake
CHANCE = 2.0  # nats that a teacher can gain on pure noise
MARGIN = 0.01  # of the nats that the teacher explains
NARROW_BEAM, WIDE_BEAM = 3, 8


@dataclass(frozen=True)
class Settings:
    """The limits on a rule set, the seed, and the number of threads (None for one a core)."""

    max_rules: int = 30
    max_conditions: int = 4
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("max_rules", 0), ("max_conditions", 1)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise SyllogError(f"{name} is {value!r}; give a whole number, {least} or more")
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise SyllogError(f"n_jobs is {self.n_jobs!r}; give a number of threads, or -1 for all")


def learn_rules(examples: Examples, settings: Settings) -> RuleSet:
    """The rules that best predict the examples' labels or numbers."""
    outputs = Outputs(examples)
    with _start(examples, settings) as learner:
        return outputs.to_rules(learner.from_labels(outputs.task), learner.data)


def imitate(examples: Examples, scores: Floats, settings: Settings) -> RuleSet:
    """The rules that best reproduce another model's scores on the examples' rows.

    `scores` is shaped like `RuleSet.scores`: a logit for each class, or one column of numbers.
    """
    outputs = Outputs(examples, scores)
    task = outputs.task.taught(outputs.task.targets, examples.weight)
    with _start(examples, settings) as learner:
        stake = task.surprise(task.no_rules()) / 4
        selection = learner.from_model(learner.data, task, stake, WIDE_BEAM, exact=True)
        return outputs.to_rules(selection, learner.data)


@dataclass(frozen=True)
class _Learner:
    data: Binned
    settings: Settings
    workers: Workers
    report: Callable[[float], None]
    rng: np.random.Generator

    def from_labels(self, task: Task) -> Selection:
        proved = self._prove(task)
        if _separates_classes(proved):
            return proved
        if self._crowded(proved) or self.data.n_rows < FEWEST_TO_TEACH or not self.data.columns:
            incomplete = len(proved.marginal()) >= 3
        else:
            teacher = train_teacher(self.data, task, self.rng, self.workers, self._stage(1))
            better, incomplete = _compare(teacher, proved)
            if better:
                return self._from_teacher(teacher, task, len(proved.rules))
        if incomplete:
            proved.search.price = OPEN_PRICE
            proved.grow(self._stage(1))
        proved.polish(2, self._stage(2))
        return proved

    def from_model(
        self, data: Binned, task: Task, stake: float, beam: int, *, exact: bool
    ) -> Selection:
        """Fit targets that hold no noise. A rule must recover a set share of the nats at stake."""
        selection = self._grown(data, task, TAUGHT_PRICE * max(stake, 25), beam, exact, stage=2)
        selection.polish(1)
        return selection

    def _prove(self, task: Task) -> Selection:
        proved = self._grown(self.data, task, 1.0, WIDE_BEAM, exact=True, stage=0)
        proved.polish(1)
        while not self._crowded(proved) and proved.untangle():
            proved.polish(1)
        return proved

    def _from_teacher(self, teacher: Teacher, task: Task, n_proved: int) -> Selection:
        """The more rules the labels proved, the more say they keep in a real row's target."""
        n_real = self.data.n_rows
        data, parents = with_synthetic_rows(self.data, max(TAUGHT_ROWS - n_real, 0), self.rng)
        targets = task.expected(teacher.scores(data, self.workers))
        say = n_proved / self.settings.max_rules / 2
        targets[:, :n_real] += say * (task.targets - targets[:, :n_real])
        task = task.with_noise_of(teacher.held_out)
        left = task.surprise(teacher.held_out)
        explained = task.surprise(task.no_rules()) - left
        taught = task.taught(targets, task.weight[parents] * n_real / data.n_rows)
        beam = NARROW_BEAM if n_real < TAUGHT_ROWS else WIDE_BEAM
        stake = min(explained, (explained * left) ** 0.5)
        return self.from_model(data, taught, stake, beam, exact=False)

    def _grown(
        self, data: Binned, task: Task, price: float, beam: int, exact: bool, stage: int
    ) -> Selection:
        """Single conditions go first, or greed would join unrelated effects into one rule."""
        search = Search(data, self.settings.max_conditions, price, beam, self.rng, self.workers)
        selection = Selection(search, task, self.settings.max_rules, exact)
        selection.grow(self._stage(stage), singles=True)
        selection.grow(self._stage(stage))
        return selection

    def _crowded(self, selection: Selection) -> bool:
        return 3 * len(selection.rules) >= 2 * self.settings.max_rules

    def _stage(self, stage: int) -> Report:
        return lambda share: self.report((stage + share) / 3)


@contextmanager
def _start(examples: Examples, settings: Settings) -> Iterator[_Learner]:
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 1) as report:
        data = bin_table(examples.table, examples.names)
        yield _Learner(data, settings, workers, report, np.random.default_rng(settings.seed))


def _separates_classes(proved: Selection) -> bool:
    task = proved.task
    nearly_nothing = 0.03 * task.surprise(task.no_rules())
    return isinstance(task, Classification) and task.surprise(proved.scores) < nearly_nothing


def _compare(teacher: Teacher, proved: Selection) -> tuple[bool, bool]:
    """Whether the teacher beats the proved rules, and whether it knows something that they do not.

    A rule that was searched for fits its own rows too well: by about half its cost, or by more than
    all of it if it is marginal. Proved rules are the shorter model, so the teacher needs a margin.
    """
    task = proved.task.with_noise_of(teacher.held_out)
    ours, theirs = task.surprise(proved.scores), task.surprise(teacher.held_out)
    blend = task.surprise(0.75 * proved.scores + 0.25 * teacher.held_out)
    explained = task.surprise(task.no_rules()) - theirs
    cost = proved.search.cost
    optimism = sum(map(cost, proved.rules)) / 2 + sum(map(cost, proved.marginal()))
    better = explained > CHANCE and theirs + MARGIN * explained < ours + optimism
    return better, ours - blend > CHANCE + MARGIN * explained / 4
