"""From checked examples to a rule set: which evidence the rules are fitted to, and at what price.

First come the rules that the labels prove, each paying in full for the nats that it takes to write
down. If those are many, or predict as well as an ensemble does, the labels are evidence enough.
Otherwise the signal is spread too thinly, and the rules are fitted to that ensemble instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from syllog.errors import SyllogError
from syllog.learn.binning import Binned, bin_table
from syllog.learn.examples import Examples
from syllog.learn.kernels import Workers, start_workers
from syllog.learn.losses import Floats, Task
from syllog.learn.outputs import Outputs
from syllog.learn.search import Search
from syllog.learn.selection import Selection
from syllog.learn.synthetic import with_synthetic_rows
from syllog.learn.teacher import Teacher, train_teacher
from syllog.progress import progress
from syllog.rules import RuleSet

Report = Callable[[float], None]

TEACHER_ROWS = range(12, 60_000)  # with more rows than these, the labels are evidence enough
TAUGHT_ROWS = 3000  # synthetic rows make a small table up to this
LABEL_SHARE = 0.25  # of a real row's target; the rest is the teacher's
OPEN_PRICE = 0.3  # once the labels have shown that weaker rules lie below those proved
TAUGHT_PRICE = 4e-5  # per nat that the teacher explains
MARGIN = 0.01
DEBUG = {}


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
    data = bin_table(examples.table, examples.names)
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 3) as report:
        selection = _Learner(data, settings, workers, report).from_labels(outputs.task())
        return outputs.to_rules(selection, data)


def imitate(examples: Examples, scores: Floats, settings: Settings) -> RuleSet:
    """The rules that best reproduce another model's scores on the examples' rows.

    `scores` is shaped like `RuleSet.scores`: a logit for each class, or one column of numbers.
    """
    outputs = Outputs(examples, scores)
    data = bin_table(examples.table, examples.names)
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 3) as report:
        task = outputs.task()
        task = task.taught(task.targets, task.weight)
        learner = _Learner(data, settings, workers, report)
        selection = learner.from_model(data, task, task.surprise(task.no_rules()) / 4, exact=True)
        return outputs.to_rules(selection, data)


@dataclass(frozen=True)
class _Learner:
    data: Binned
    settings: Settings
    workers: Workers
    report: Report

    def from_labels(self, task: Task) -> Selection:
        proved = self._selection(self.data, task, price=1.0, exact=True)
        proved.grow(self._stage(0))
        if 3 * len(proved.rules) < 2 * self.settings.max_rules and self._can_teach():
            proved.polish(1)
            rng = np.random.default_rng(self.settings.seed)
            teacher = train_teacher(self.data, task, rng, self.workers, self._stage(1))
            if _teacher_is_better(teacher, proved):
                DEBUG["path"] = "T"
                return self._from_teacher(teacher, task, rng)
        DEBUG["path"] = "D"
        proved.polish(1, self._stage(1))
        if proved.n_marginal() >= 3:
            DEBUG["path"] = "O"
            proved.search.price = OPEN_PRICE
            proved.grow(self._stage(2))
        proved.polish(2, self._stage(2))
        return proved

    def from_model(self, data: Binned, task: Task, stake: float, exact: bool) -> Selection:
        """Fit targets that hold no noise. A rule must recover a set share of the nats at stake."""
        selection = self._selection(data, task, TAUGHT_PRICE * max(stake, 25), exact)
        selection.grow(self._stage(2))
        selection.polish(1)
        return selection

    def _from_teacher(self, teacher: Teacher, task: Task, rng: np.random.Generator) -> Selection:
        n_real = self.data.n_rows
        data, parents = with_synthetic_rows(self.data, max(TAUGHT_ROWS - n_real, 0), rng)
        targets = task.expected(teacher.scores(data, self.workers))
        targets[:, :n_real] += LABEL_SHARE * (task.targets - targets[:, :n_real])
        task = task.with_noise_of(teacher.held_out)
        left = task.surprise(teacher.held_out)
        explained = task.surprise(task.no_rules()) - left
        weight = task.weight[parents] * n_real / data.n_rows
        taught = task.taught(targets, weight)
        return self.from_model(data, taught, min(explained, (explained * left) ** 0.5), exact=False)

    def _can_teach(self) -> bool:
        return bool(self.data.columns) and self.data.n_rows in TEACHER_ROWS

    def _selection(self, data: Binned, task: Task, price: float, exact: bool) -> Selection:
        search = Search(data, self.settings.max_conditions, price, self.workers)
        return Selection(search, task, self.settings.max_rules, exact)

    def _stage(self, stage: int) -> Report:
        return lambda share: self.report(stage + share)


def _teacher_is_better(teacher: Teacher, proved: Selection) -> bool:
    """Compares the teacher's held-out loss with the rules' training loss plus its optimism.

    Rules that were searched for fit their own rows too well by about half their length in nats.
    Proved rules are the shorter model, so the teacher must win by a margin. One that is within
    2 nats of a constant has found nothing.
    """
    task = proved.task.with_noise_of(teacher.held_out)
    held_out = task.surprise(teacher.held_out)
    optimism = sum(map(proved.search.cost, proved.rules)) / 2
    DEBUG["edge"] = (held_out - task.surprise(proved.scores)) / (2 * optimism + 1e-9)
    explained = task.surprise(task.no_rules()) - held_out
    return explained > 2 and held_out + MARGIN * explained < task.surprise(proved.scores) + optimism
