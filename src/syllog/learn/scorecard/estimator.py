"""`ScorecardClassifier`: the rule search, held to steps on one column each, in whole points."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.utils import Tags

from syllog.errors import SyllogError, require_counts
from syllog.learn.estimators import RuleClassifier
from syllog.learn.fitted_path import importances
from syllog.learn.learner import Settings
from syllog.learn.prepare.examples import Examples
from syllog.learn.scorecard.scaling import as_bedside, on_scale
from syllog.learn.scorecard.tables import has_bins, points_table, risk_table
from syllog.rules import RuleSet, Scale

POINTS, ODDS, PDO = 600, 50, 20  # the scale that lenders most often use
MOST_POINTS = 100  # Nobody adds larger numbers by the bed, and `pdo` can make points of any size.


class _Points:
    """`points` names both a parameter and a method.

    Setting the attribute stores the parameter, where `get_params` finds it. Reading the attribute
    gives the method, or on the class the parameter's default.
    """

    def __get__(self, model: Any, owner: type) -> Callable[[Any], NDArray[Any]]:
        return POINTS if model is None else model._totals  # type: ignore[return-value]

    def __set__(self, model: Any, value: float) -> None:
        vars(model)["points"] = value


@dataclass(eq=False, repr=False, kw_only=True)
class ScorecardClassifier(RuleClassifier):
    """Learns a points scorecard for two classes: bins of each column, each worth whole points.

    The points are the model. Once it is fitted, `model.points(X)` gives each row's total.

    Parameters
    ----------
    points, odds : float, default=600 and 50
        At this total, the odds against the positive class are `odds` to 1.
    pdo : float, default=20
        The further points that double those odds. So a higher total is a lower risk.
    max_points : int, optional
        Learn a bedside score instead: each condition that holds adds 1 to `max_points` points,
        and a higher total is a higher risk. Its scale is fitted, so give none.
    max_size : int, optional
        A hard limit on the conditions in all, such as 5 for a bedside score.
    max_rules : int, default=30
        A hard limit on the rules, each of which is one step between bins.
    positive : label, optional
        The class whose risk is scored. The default is 1, true, yes or bad where present, and
        otherwise the rarer class.
    monotone, ordered, special, min_coverage, class_weight, keep, n_jobs, random_state
        As for `RuleClassifier`.
    start_from, hold_weights
        As for `RuleClassifier`. Each rule must test one column. A bedside score takes neither.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model. Its weights are the points, and its header has the scale.
    table_ : DataFrame
        A row for the base and for each `bin` of each `column`, with its `points`. Of the training
        rows it has their `count` and `share`, the `rate` of the positive class, the weight of
        evidence (`woe`) for the class that the points count for, and the bin's part of the
        column's information value (`iv`). A bin of fewer than five people has none of those three.
        For a column that training never lacked, the `note` says how a missing value is scored.
    risk_table_ : DataFrame
        For each total of `points`, the model's `risk` of the positive class, and the training
        rows' `count`, `share` and `rate`.
    path_, strategy_, feature_importances_, classes_, positive_, left_out_, entity_
        As for `RuleClassifier`. The sizes and scores of `path_` are from before the rounding.

    Examples
    --------
    >>> ages = [25] * 200 + [50] * 200
    >>> late = [1] * 100 + [0] * 100 + [1] * 10 + [0] * 190
    >>> model = ScorecardClassifier().fit({"age": ages}, late)
    >>> young, old = model.points({"age": [25, 50]})
    >>> int(round(young, -1)), int(round(old, -1))
    (490, 570)
    """

    points: _Points = _Points()
    odds: float = ODDS
    pdo: float = PDO
    max_points: int | None = None
    max_rules: int = 30
    # What makes the model a scorecard is not a parameter.
    max_conditions: int = field(default=1, init=False)
    ramps: bool = field(default=False, init=False)
    alone: Collection[str] = field(default=(), init=False)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, as for any scikit-learn estimator.

        Parameters
        ----------
        deep : bool, default=True
            It changes nothing, since no parameter is an estimator.
        """
        return {**super().get_params(deep), "points": vars(self)["points"]}

    def settings(self) -> Settings:
        """The parameters as the learner takes them, once those of the points are checked."""
        settings, scale = super().settings(), self._scale(label=0)
        start = settings.start_from
        if start is not None and not has_bins(start):
            raise SyllogError(
                "a scorecard's rules each test one column, with no ramp and no implication; "
                "take the others out of start_from (--start-from)"
            )
        if self.max_points is not None:
            require_counts(max_points=self.max_points)
            if self.max_points > MOST_POINTS:
                raise SyllogError(f"max_points is {self.max_points}; give {MOST_POINTS} or less")
            if start is not None or scale != Scale(0, POINTS, ODDS, PDO):
                raise SyllogError(
                    "a bedside score chooses its own conditions and scale; with max_points, "
                    "leave out start_from, points, odds and pdo"
                )
        return replace(settings, one_column=True)

    def at_size(self, size: int) -> Self:
        """A fitted copy whose `rules_` is the largest scorecard of `path_` within this size.

        Parameters
        ----------
        size : int
            The most conditions in the model.

        Returns
        -------
        estimator
            It has no `table_`, `risk_table_` or `feature_importances_`, which need the rows.
        """
        other = super().at_size(size)
        if self._bedside:
            other.rules_ = self._bedside[max(x for x in self._bedside if x <= size)]
        else:
            other.rules_ = on_scale(other.rules_, self._fitted_scale)
        for name in ("table_", "risk_table_"):
            other.__dict__.pop(name, None)
        return other

    def _describe(self, examples: Examples, y: Any) -> None:
        if (count := len(examples.classes or ())) != 2:
            raise SyllogError(
                f"Only binary classification is supported by a scorecard, and {examples.target!r} "
                f"has {count} classes; join them into two, or use RuleClassifier"
            )
        super()._describe(examples, y)

    def _adopt(self, examples: Examples) -> None:
        """Turn the path's log-odds into points, and measure the bins while the rows are here."""
        assert examples.classes is not None
        path, place = self._path, examples.classes.index(examples.positive)
        self._fitted_scale = self._scale(examples.classes[1 - place])
        self._bedside: dict[int, RuleSet] = {}
        if self.max_points is None:
            self.rules_ = on_scale(path.rules, self._fitted_scale)
        else:
            for size in (other.size for other in path.alternatives):
                self._bedside[size] = as_bedside(path.at_size(size), examples, self.max_points)
            self.rules_ = self._bedside[path.chosen]
        rows = examples.table, examples.y == place, examples.weight, examples.groups
        self.table_ = points_table(self.rules_, *rows)
        self.risk_table_ = risk_table(self.rules_, *rows)
        self.strategy_ = path.strategy
        self.feature_importances_ = importances(self.rules_, examples)

    def _scale(self, label: Any) -> Scale:
        return Scale(label, vars(self)["points"], self.odds, self.pdo)

    def _totals(self, X: Any) -> NDArray[Any]:
        """Each row's total of points.

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        """
        rows = self._rows(X)
        return self.rules_.points(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
