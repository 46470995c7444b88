"""What `loss="auto"` stands for: whether the rules add or multiply, and by which loss."""

from dataclasses import replace

import numpy as np

from syllog.errors import quietly
from syllog.learn.learner import Settings, sketch
from syllog.learn.objectives.choice import objective_for
from syllog.learn.objectives.protocol import Objective
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.objectives.tails import without_strays
from syllog.learn.objectives.tweedie import Tweedie
from syllog.learn.prepare.examples import Examples
from syllog.learn.prepare.standard_order import in_standard_order
from syllog.rules import Floats

SKEWED = 1.0  # the skewness above which multipliers are tried; the usual mark of a long tail
SKEWED_COUNTS = 0.3  # that of Poisson counts with a mean of `SMALL_COUNT`
FEWEST_ROWS, MOST_ROWS = 100, 2000  # Fewer rows cannot tell the two apart, and more need not.
SMALL_COUNT = 10  # Whole numbers whose median is no more than this are taken for counts.
PRICE = 4.0  # nats for each condition, which is about what naming one takes
MARGIN = 0.01  # of the error, by which a kind of model must beat the one that is preferred
EXACT = 1e-4  # of the error with no rule; models that leave less are equally right
NOISY = 0.25  # of the error with no rule; a model that leaves less has found the true form
LOWEST = 0.05  # of the mean. No prediction counts as lower, since a 0 has an endless deviance.


def known_objective(settings: Settings, has_exposure: bool) -> Settings:
    """The settings with the objective that follows from the rules to keep, or from an exposure."""
    if settings.objective is not None or not settings.chooses_loss:
        return settings
    start = settings.start_from
    if start is not None and start.header and (start.score_rules or start.header.multiplied):
        is_number = start.classes is None
        return replace(settings, objective=objective_for(start) if is_number else SquaredError())
    return replace(settings, objective=Tweedie(1)) if has_exposure else settings


def with_objective(examples: Examples, settings: Settings, least: float) -> Settings:
    """The settings with an objective chosen, for a target whose least value is `least`.

    Where the target is never negative, neither are the predictions. If it is also skewed, both
    kinds of model are tried on some of the rows.
    """
    settings = known_objective(settings, examples.exposure is not None)
    if not settings.chooses_loss or least < 0:
        return settings
    settings = replace(settings, floor=0.0)
    if settings.objective is not None or len(examples.y) < FEWEST_ROWS:
        return settings
    y = examples.y
    if len(np.unique(y)) <= 2:  # Two values have no tail, however rare one of them is.
        return settings
    are_counts = bool((y == np.rint(y)).all() and np.median(y[y > 0]) <= SMALL_COUNT)
    if _skewness(without_strays(y)) <= (SKEWED_COUNTS if are_counts else SKEWED):
        return settings
    rival = Tweedie(1 if are_counts else 1.5 if least == 0 else 2)
    trial = _some_rows(examples)
    added = multiplied = np.ones(2)
    if np.ptp(trial.y):
        added, multiplied = (_errors(trial, settings, x) for x in (SquaredError(), rival))
    gain = np.log(added / multiplied)
    # Noisy counts and claims are read as tariffs, so for them multipliers win a tie.
    needed = -MARGIN if (are_counts or np.median(y) == 0) and added[0] > NOISY else MARGIN
    is_better = gain.mean() > needed and gain[0] > -2 * MARGIN
    return replace(settings, objective=rival) if is_better else settings


def _skewness(y: Floats) -> float:
    y = y / (y.max() or 1.0)  # keeps the cubes finite
    return float(np.mean((y - y.mean()) ** 3) / y.std() ** 3) if np.ptp(y) else 0.0


def _some_rows(examples: Examples) -> Examples:
    """The first rows of the standard order, which is a shuffle that depends on no seed.

    A target that is mostly 0, as claims are, gets twice as many.
    """
    examples, rows = (
        in_standard_order(examples),
        slice(MOST_ROWS if np.median(examples.y) else 2 * MOST_ROWS),
    )
    groups = None if examples.groups is None else examples.groups[rows]
    table, y, weight = examples.table.take(rows), examples.y[rows], examples.weight[rows]
    return replace(examples, table=table, y=y, weight=weight, groups=groups)


def _errors(examples: Examples, settings: Settings, objective: Objective) -> Floats:
    """The squared error and the Poisson deviance of a fit, raised by the price of its size.

    Each is a share of that of a model with no rule. The first sees mostly the large values, and the
    second the small ones too. Neither alone would be fair to both kinds of model.
    """
    with quietly():  # The final fit gives the warnings.
        rules = sketch(examples, replace(settings, objective=objective))
        predicted = rules.predict(examples.table)
    weight = examples.weight / examples.weight.sum()
    mean = examples.y @ weight
    y, lowest = examples.y / mean, np.minimum(examples.y[examples.y > 0].min() / mean, LOWEST)

    def errors(p: Floats) -> Floats:
        deviance = Tweedie(1).loss(y, np.log(np.maximum(p, lowest if y.all() else LOWEST)))
        return np.array([(y - p) ** 2, deviance]) @ weight

    left = errors(predicted / mean) / errors(np.ones(len(y))) + EXACT
    return np.asarray(
        left * np.exp(2 * PRICE * rules.size / max(examples.weight.sum(), FEWEST_ROWS))
    )
