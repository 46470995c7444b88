"""From checked examples to a rule set, and to the best rule sets of other sizes."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np

from syllog.errors import SyllogError, quietly, require_counts, warn
from syllog.learn.constraints.advice import warn_of_lost_signal
from syllog.learn.constraints.space import Constraints, Space
from syllog.learn.constraints.start import Start, inherit
from syllog.learn.finishing import Finisher
from syllog.learn.fitted_path import Alternative, FittedPath
from syllog.learn.kernels import start_workers
from syllog.learn.objectives.choice import objective_for
from syllog.learn.objectives.protocol import Objective, Outputs
from syllog.learn.objectives.tails import warn_of_strays
from syllog.learn.prepare.examples import ClassWeight, Examples
from syllog.learn.prepare.standard_order import in_standard_order
from syllog.learn.search.candidates import Candidates, Manners
from syllog.learn.search.draft import Limits
from syllog.learn.strategies import CLEAR, Found, Search
from syllog.progress import progress
from syllog.rules import Floats, Margins, RuleSet, formula_of
from syllog.tables import Value

WEAK = (
    "the evidence is weak: chance alone could give such rows, so these rules are a cautious guess "
    "that more rows may overturn"
)


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. `n_jobs` is the number of threads, or None for one a core."""

    max_rules: int = 30
    max_conditions: int | None = None
    seed: int = 0
    n_jobs: int | None = None
    constraints: Constraints = field(default_factory=Constraints)
    start_from: RuleSet | None = None
    hold_weights: bool = False
    positive: Value | None = None
    objective: Objective | None = None
    class_weight: ClassWeight = None
    keep: Collection[str] = ()
    max_size: int | None = None
    ramps: bool = True
    one_column: bool = False  # whether a rule is one test, however many conditions that takes
    chooses_loss: bool = False  # whether `loss_choice` is to set `objective` and `floor`
    floor: float | None = None  # the least prediction

    def __post_init__(self) -> None:
        require_counts(least=0, max_rules=self.max_rules)
        require_counts(least=0, max_size=0 if self.max_size is None else self.max_size)
        if not isinstance(self.ramps, bool | np.bool_):
            raise SyllogError(f"ramps is {self.ramps!r}; give True or False")
        require_counts(max_conditions=1 if self.max_conditions is None else self.max_conditions)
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
            self._refuse_unclear(turned, examples)
            constraints = replace(constraints, monotone=turned)
        return inherit(constraints, self.start_from, examples)

    def _refuse_unclear(self, directions: Mapping[str, int], examples: Examples) -> None:
        """A saved model's directions name one class, and new ones would be about the other."""
        saved = inherit(Constraints(), self.start_from, examples).monotone
        if saved and any(way and way != saved.get(name) for name, way in directions.items()):
            raise SyllogError(
                f"the directions of start_from are about {examples.positive!r}; say which class "
                "those in monotone are about, with positive (--positive)"
            )


def learn_rules(examples: Examples, settings: Settings) -> FittedPath:
    """The rules that best predict the examples' labels or numbers."""
    if settings.objective_on(examples).tames_tails:
        warn_of_strays(examples.y, examples.target)
    examples = in_standard_order(examples)
    path = _learn(examples, None, settings)
    warn_of_lost_signal(examples, path.rules, settings.positive is not None)
    return path


def imitate(examples: Examples, scores: Floats, settings: Settings) -> RuleSet:
    """The rules that best reproduce another model's scores on the examples' rows.

    `scores` is shaped like `RuleSet.scores`: a logit for each class, or one column of numbers.
    """
    return _learn(examples, scores, settings).rules


def sketch(examples: Examples, settings: Settings) -> RuleSet:
    """Rules for the largest effects alone, by which two ways to fit can be compared quickly."""
    with _searching(examples, None, settings) as (search, outputs):
        search, _, proved = replace(search, is_rough=True).proved(outputs.task)
        proved.converge()
        finisher = Finisher(outputs, search.candidates, search.given, search.start)
        statements = finisher.statements(proved.model)
        return RuleSet(statements, search.start.header(statements))


def _learn(examples: Examples, scores: Floats | None, settings: Settings) -> FittedPath:
    with _searching(examples, scores, settings) as (search, outputs):
        task, given, start = outputs.task, search.given, search.start
        found = search.from_labels(task) if scores is None else search.from_scores(task)
        if found.strategy == "taught" and scores is None:
            outputs = replace(outputs, taught_from=found.task)
        return _worded(found, Finisher(outputs, found.candidates, given, start), start)


@contextmanager
def _searching(
    examples: Examples, scores: Floats | None, settings: Settings
) -> Iterator[tuple[Search, Outputs]]:
    objective = settings.objective_on(examples)
    outputs = objective.outputs(examples, scores)
    constraints = settings.constraints_on(examples)
    shape = settings.max_conditions, settings.ramps, settings.one_column
    space = Space(examples, objective, constraints, *shape)
    start = Start(settings.start_from, settings.hold_weights, examples, space, outputs)
    limits, given = _room(settings, start), start.given(examples.table)
    with start_workers(settings.n_jobs) as workers, progress("Learning rules", 1) as report:
        manners = Manners(rows=max(objective.fewest_rows, 1))
        candidates = Candidates(space, space.data, examples.row_weight(), manners, workers)
        yield Search(candidates, start, given, limits, report), outputs


def _room(settings: Settings, start: Start) -> Limits:
    """What the limits leave for new rules."""
    most = np.inf if settings.max_size is None else settings.max_size
    for what, name, option, kept, limit in (
        ("rules", "max_rules", "--max-rules", len(start), settings.max_rules),
        ("conditions", "max_size", "--size", start.size, most),
    ):
        if kept > limit:
            raise SyllogError(
                f"there are {kept} {what} to keep and {name} is {limit}; raise {name} ({option})"
            )
    return Limits(settings.max_rules - len(start), most - start.size)


def _worded(found: Found, finisher: Finisher, start: Start) -> FittedPath:
    chosen = finisher.statements(found.steps[found.size].model)
    alternatives = []
    with quietly():  # The chosen model has given the warnings.
        for size, step in sorted(found.steps.items()):
            own = tuple(chosen if size == found.size else finisher.statements(step.model))
            alternatives.append(Alternative(size + start.size, len(own) - 1, step.score, own))
    margins = Margins()
    if found.size and found.evidence < CLEAR:
        warn(WEAK)
        margins = Margins(top=(f"{WEAK.capitalize()}.",))
    rules = RuleSet(chosen, start.header(chosen), margins)
    every = {formula_of(x): x for other in alternatives for x in other.statements}
    header = start.header([*every.values()])
    return FittedPath(
        rules, found.size + start.size, found.strategy, tuple(alternatives), header, margins
    )
