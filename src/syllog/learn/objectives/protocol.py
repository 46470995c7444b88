"""`Objective`, which owns all that depends on the loss, and the data that it gives and takes."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from syllog.learn.objectives.tails import without_strays
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.examples import Examples
from syllog.rules import Floats, Header, RuleSet, round_weight
from syllog.tables import Value

ROWS_FOR_A_WEIGHT = 200  # With more, the labels alone give a weight as well as a teacher does.
CLIPPED_AT = 6.0  # standard deviations, so that no one value makes its category look special

# Refitted rules, the rows that they learned from, and the rows that they never saw.
Fold = tuple[RuleSet, Any, Any]
# For each measure, the rules' figure and that of a model with no rule.
Metrics = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The user's target, as the outputs that the search scores.

    `labels` has each output's name in the rules. `y` is the target as it was given, and `encode`
    turns such values into (outputs, rows) targets. A score `s` of the search is
    `centre + unit * s` in the rules. `noise` is given where the rows cannot show it, and
    `taught_from` is the teacher's task if the weights were fitted to a teacher.
    """

    task: Task
    labels: list[Value]
    y: NDArray[Any]
    encode: Callable[[NDArray[Any]], Floats]
    centre: float = 0.0
    unit: float = 1.0
    noise: float | None = None
    taught_from: Task | None = None
    counted: Floats | None = None  # `row_weight`, where that is not the task's weight

    @property
    def row_weight(self) -> Floats:
        """How much each row counts in a rule's coverage."""
        return self.task.weight if self.counted is None else self.counted

    @cached_property
    def has_strays(self) -> bool:
        """Whether a few values of a number to predict lie far beyond all others."""
        return bool((without_strays(self.y) != self.y).any())

    def on(self, y: NDArray[Any], weight: Floats, noise: float) -> "Outputs":
        """The same outputs for rows that may each be the mean of many, which hides the noise."""
        task = self.task.taught(self.encode(y), weight)
        return replace(self, task=task, y=y, noise=noise, counted=None)


class Fitted(NamedTuple):
    """One output's weights, in the search's units: the base, free kept rules, then new rules.

    `design` is (weights, rows), with the real rows first. A weight whose entry in `signs` is 1 or
    -1 must not take the other sign.
    """

    design: NDArray[np.float32]
    weights: Floats
    signs: NDArray[np.int64]


@runtime_checkable
class Objective(Protocol):
    """A loss with its derivatives, its SQL and its metrics.

    A subclass writes `loss`, `derivatives` and `change_sql`. The other members have defaults that
    suit any convex loss of one number, in the target's own units. Targets and scores are shaped
    (outputs, rows). The loss is in nats, because a rule must save as many nats as it takes to
    write down, and it is near 0 for a perfect fit.

    Attributes
    ----------
    quadratic : bool
        Whether the hessian is constant, so that one Newton step is exact.
    slack : float
        Gains are estimated with ``slack * |G|`` added to the hessian ``H``. Unless the loss is
        quadratic, ``G² / 2H`` promises too much for long steps.
    fewest_rows : int
        The rows that a rule must hold on. With fewer, one odd number would pay for a rule.
    can_separate : bool
        Whether the targets are labels, which rules may get all right.
    tames_tails : bool
        Whether the search needs extreme targets clipped, as `tails.py` does.
    pools_targets : bool
        Whether rows with equal scores fit like one row with their mean target. A large fit then
        pools them, and otherwise it pools only those whose targets are equal too.
    effect_variance : float
        The square of a large effect on a score, by which the teacher's first beliefs are scaled.
    precision : type
        The kind of float in which the search gives targets and scores. float32 is several times as
        quick where the loss has exponentials, but suits only targets that are never huge.

    Examples
    --------
    The pseudo-Huber loss is nearly squared for errors below 1 and nearly absolute beyond.

    >>> import numpy as np
    >>> from syllog import RuleRegressor
    >>> class PseudoHuber(Objective):
    ...     def loss(self, targets, scores):
    ...         return np.hypot(1, targets - scores)
    ...     def derivatives(self, targets, scores):
    ...         root = np.hypot(1, targets - scores)
    ...         return (targets - scores) / root, root**-3
    ...     def change_sql(self, expected, moves, noise):
    ...         error = f"y - {expected[0]}"
    ...         return f"SQRT(1 + POWER({error} - {moves[0]}, 2)) - SQRT(1 + POWER({error}, 2))"
    >>> x = np.arange(200) % 2
    >>> y = 3.0 * x
    >>> y[0] = 1000
    >>> RuleRegressor(loss=PseudoHuber()).fit({"x": x}, y).predict({"x": [0, 1]}).round(1)
    array([0., 3.])
    """

    quadratic: bool = False
    slack: float = 0.15
    fewest_rows: int = 5
    can_separate: bool = False
    tames_tails: bool = False
    pools_targets: bool = False
    effect_variance: float = 1.0
    precision: type = np.float64

    @abstractmethod
    def loss(self, targets: Floats, scores: Floats) -> Floats:
        """Each row's loss, shaped (1, rows).

        Parameters
        ----------
        targets : ndarray of shape (outputs, rows)
            What the scores should predict.
        scores : ndarray of shape (outputs, rows)
            The scores, before the link.
        """

    @abstractmethod
    def derivatives(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Minus the gradient of `loss` in each score, and the second derivative in that score.

        Parameters
        ----------
        targets : ndarray of shape (outputs, rows)
            What the scores should predict.
        scores : ndarray of shape (outputs, rows)
            The scores, before the link.
        """

    @abstractmethod
    def change_sql(self, expected: Sequence[str], moves: Sequence[str], noise: str) -> str:
        """SQL for how much the loss of a row with the target `y` grows when its scores move.

        Parameters
        ----------
        expected : sequence of str
            For each of the header's outputs, SQL for its expected value before the move.
        moves : sequence of str
            For each of those outputs, SQL for what is added to its score.
        noise : str
            SQL for the result of the method `noise`.
        """

    def header(self, header: Header) -> Header:
        """The header of a model that is fitted by this loss. It says which link the model has.

        Parameters
        ----------
        header : Header
            A header that names the target.
        """
        return header

    def expected(self, scores: Floats) -> Floats:
        """The targets that these scores predict.

        Parameters
        ----------
        scores : ndarray of shape (outputs, rows)
            The scores, before the link.
        """
        return scores

    def scores_for(self, targets: Floats) -> Floats:
        """The scores that predict these targets: the inverse of `expected`.

        Parameters
        ----------
        targets : ndarray of shape (outputs, rows)
            A model's predictions.
        """
        return targets

    def rival(self, output: int, scores: Floats) -> Floats | float:
        """What the other outputs take off this one's score, when it is fitted on its own.

        Parameters
        ----------
        output : int
            The position of the output that is being fitted.
        scores : ndarray of shape (outputs, rows)
            The scores, before the link.
        """
        return 0.0

    def constant(self, targets: Floats, weight: Floats) -> Floats:
        """The best score of each output for a model with no rule.

        Parameters
        ----------
        targets : ndarray of shape (outputs, rows)
            What the scores should predict.
        weight : ndarray of shape (rows,)
            The weight of each row.
        """
        return np.array([self._best_shift(targets, np.zeros_like(targets), weight)])

    def variance(self, targets: Floats, scores: Floats, weight: Floats) -> float:
        """What the loss must be divided by to be in nats, judging by these scores' errors.

        Parameters
        ----------
        targets : ndarray of shape (outputs, rows)
            What the scores should predict.
        scores : ndarray of shape (outputs, rows)
            The scores, before the link.
        weight : ndarray of shape (rows,)
            The weight of each row.
        """
        return 1.0

    def noise(self, rules: RuleSet, examples: Examples, least: float) -> float:
        """The root of `variance` in the target's units, judging by the errors of these rules.

        Parameters
        ----------
        rules : RuleSet
            The fitted rules.
        examples : Examples
            The checked training rows.
        least : float
            The smallest result, as a share of the target's standard deviation.
        """
        return 1.0

    def outputs(self, examples: Examples, scores: Floats | None = None) -> Outputs:
        """The target, encoded as the outputs that the search scores.

        Parameters
        ----------
        examples : Examples
            The checked training rows.
        scores : ndarray of shape (rows, outputs), optional
            The scores of a model to imitate, which take the place of the examples' target.
        """
        y = examples.y if scores is None else self.expected(scores.T)[0]
        return Outputs(Task(self, y[None], examples.weight), [examples.target], y, np.atleast_2d)

    def check_target(self, least: float, greatest: float, target: str) -> None:
        """Raise a `SyllogError` if the loss cannot fit a target with these extremes.

        Parameters
        ----------
        least, greatest : float
            The extremes of a number to predict.
        target : str
            Its name.
        """
        return

    def signals(self, examples: Examples) -> Iterable[Floats]:
        """For each output, a number for each row whose mean shows the effect of a category.

        Parameters
        ----------
        examples : Examples
            The checked training rows.
        """
        y = examples.y / (np.abs(examples.y).max() or 1.0)
        return [np.clip(y, y.mean() - CLIPPED_AT * y.std(), y.mean() + CLIPPED_AT * y.std())]

    def final_weights(
        self, outputs: Outputs, fits: Sequence[Fitted], held: Floats
    ) -> tuple[list[list[float]], float]:
        """Each output's weights as they are printed, without the base, and the noise left.

        Parameters
        ----------
        outputs : Outputs
            The encoded target.
        fits : sequence of Fitted
            For each output, the design matrix, the fitted weights and their required signs.
        held : ndarray of shape (outputs, rows)
            The scores from the weights that the user holds, in the rules' units.
        """
        return [[*map(round_weight, fit.weights[1:].tolist())] for fit in fits], 1.0

    def final_base(
        self, outputs: Outputs, fits: Sequence[Fitted], scores: Floats, noise: float
    ) -> list[float]:
        """Each output's base as it is printed, refitted to the `scores` of the rounded weights.

        It has more digits than a weight, since it may be far larger than the target's spread.

        Parameters
        ----------
        outputs : Outputs
            The encoded target.
        fits : sequence of Fitted
            For each output, the design matrix, the fitted weights and their required signs.
        scores : ndarray of shape (outputs, rows)
            The scores from all the rounded weights, in the rules' units.
        noise : float
            The noise that `final_weights` returned.
        """
        return [
            round_weight(self._best_shift(outputs.task.targets, scores, outputs.task.weight), 6)
        ]

    def metrics(self, folds: Sequence[Fold]) -> Metrics:
        """Each measure over all held-out rows at once, since a small fold has little variance.

        Parameters
        ----------
        folds : sequence of (RuleSet, rows, rows)
            Refitted rules, their training rows and their held-out rows. Each set of rows has the
            attributes `X`, `y` and `weight`, of which the last may be None.
        """
        parts = [
            (
                test.y,
                np.ones(len(test.y)) if test.weight is None else test.weight,
                rules.predict(test.X),
                np.full(len(test.y), np.average(train.y, weights=train.weight)),
            )
            for rules, train, test in folds
        ]
        y, weight, ours, base = map(np.concatenate, zip(*parts, strict=True))
        measures = {"R2": r2_score, "RMSE": root_mean_squared_error, "MAE": mean_absolute_error}
        return {
            name: (of(y, ours, sample_weight=weight), of(y, base, sample_weight=weight))
            for name, of in measures.items()
        }

    def quality(self, y: NDArray[Any], scores: Floats, weight: Floats) -> float:
        """One figure for how good the scores are: R², or NaN where the target is constant.

        Parameters
        ----------
        y : ndarray of shape (rows,)
            Each row's number, or the position of its class.
        scores : ndarray of shape (rows, outputs)
            The scores, as `RuleSet.scores` gives them.
        weight : ndarray of shape (rows,)
            The weight of each row.
        """
        predictions = (self.expected(scores.T)[0], np.average(y, weights=weight))
        left, whole = (weight @ (y - x) ** 2 for x in predictions)
        return float(1 - left / whole) if whole else np.nan

    def estimate(self, scores: Floats, best: Floats, weight: Floats, explained: float) -> float:
        """The `quality` that scores are expected to have on new rows: here, `explained`.

        Parameters
        ----------
        scores, best : ndarray of shape (outputs, rows)
            The scores to judge, and those of the best model that is known.
        weight : ndarray of shape (rows,)
            The weight of each row.
        explained : float
            The share of the loss that the scores are expected to explain.
        """
        return explained

    def _best_shift(self, targets: Floats, scores: Floats, weight: Floats) -> float:
        return float(minimize_scalar(lambda x: weight @ self.loss(targets, scores + x)[0]).x)
