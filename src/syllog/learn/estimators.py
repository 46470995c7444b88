"""`RuleClassifier` and `RuleRegressor`: the rule search as scikit-learn estimators."""

import os
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from syllog.learn.base import (
    BaseRuleSetClassifier,
    BaseRuleSetRegressor,
    TableEstimator,
    as_names,
    flat,
    to_seed,
)
from syllog.learn.constraints.space import Constraints
from syllog.learn.constraints.start import continuing
from syllog.learn.fitted_path import importances
from syllog.learn.large.sources import as_source
from syllog.learn.learner import Settings, learn_rules
from syllog.learn.loss_choice import with_objective
from syllog.learn.objectives.choice import as_objective, objective_for
from syllog.learn.objectives.protocol import Objective
from syllog.learn.prepare.examples import (
    ClassWeight,
    Examples,
    as_numbers,
    checked_weights,
    one_per_row,
)
from syllog.learn.prepare.exposure import rates_in
from syllog.rules import RuleSet
from syllog.tables import Value


def constraints_of(estimator: Any) -> Constraints:
    """The constraints that an estimator's parameters put on the rules that it learns."""
    return Constraints(
        estimator.monotone or {},
        estimator.ordered or {},
        estimator.special or {},
        estimator.min_coverage,
        as_names(estimator.alone),
    )


def start_of(estimator: Any) -> RuleSet | None:
    """The rules of an estimator's `start_from`, which may be the path of a model file."""
    start = estimator.start_from
    return start if start is None or isinstance(start, RuleSet) else RuleSet.load(start)


@dataclass(eq=False, repr=False)
class _RuleSearch(TableEstimator):
    """The parameters and steps of a fit that the estimators share. The fields make `__init__`."""

    max_rules: int = 30
    max_conditions: int | None = None
    _: KW_ONLY
    max_size: int | None = None
    ramps: bool = True
    alone: Collection[str] = ()
    monotone: Mapping[str, int] | None = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    special: Mapping[str, Collection[float]] | None = None
    min_coverage: float = 0.0
    start_from: RuleSet | str | os.PathLike[str] | None = None
    hold_weights: bool = False
    keep: Collection[str] = ()
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, exposure: Any, environments: Any
    ) -> Self:
        settings = self.settings()
        X, is_large = as_source(X, y, settings.start_from)
        if is_large:
            from syllog.learn.large.fit import learn_large

            given = (flat(y), sample_weight, groups)
            examples, self._path = learn_large(
                X, *given, settings, is_classifier(self), exposure, environments
            )
        else:
            examples = self._examples(
                X,
                y,
                sample_weight,
                settings.class_weight,
                self.keep,
                groups,
                exposure,
                environments,
            )
            examples = continuing(examples, settings.start_from, settings.positive is None)
            settings = with_objective(examples, settings, examples.y.min())
            self._path = learn_rules(examples, settings).at_least(settings.floor)
        self._describe(examples, y)
        self._adopt(examples)
        return self

    def _adopt(self, examples: Examples) -> None:
        """Set the fitted attributes that come from the path."""
        self.rules_, self.strategy_ = self._path.rules, self._path.strategy
        self.feature_importances_ = importances(self.rules_, examples)

    @property
    def path_(self) -> pd.DataFrame:
        """For each size that the fit reached, the number of rules and the estimated score."""
        check_is_fitted(self)
        return self._path.to_frame()

    def at_size(self, size: int) -> Self:
        """A fitted copy whose `rules_` is the largest model of `path_` within this size.

        Parameters
        ----------
        size : int
            The most conditions in the model.

        Returns
        -------
        estimator
            Its `max_size` is `size`. It has no `feature_importances_`, which need the rows.
        """
        check_is_fitted(self)
        other = copy(self)
        other.rules_, other.max_size = self._path.at_size(size), size
        other.__dict__.pop("feature_importances_", None)
        return other

    def settings(self) -> Settings:
        """The parameters as the learner takes them: checked, and with `start_from` loaded."""
        start = start_of(self)
        return Settings(
            self.max_rules,
            self.max_conditions,
            to_seed(self.random_state),
            self.n_jobs,
            constraints_of(self),
            None if start is None else start.in_log_odds(),
            self.hold_weights,
            getattr(self, "positive", None),
            as_objective(self.loss) if hasattr(self, "loss") else None,
            getattr(self, "class_weight", None),
            as_names(self.keep),
            self.max_size,
            self.ramps,
            chooses_loss=getattr(self, "loss", None) == "auto",
        )


@dataclass(eq=False, repr=False, kw_only=True)
class RuleClassifier(BaseRuleSetClassifier, _RuleSearch):
    """Learns a few plain rules that predict a class, from a table as it comes.

    Parameters
    ----------
    max_rules : int, default=30
        A hard limit. The data decide how many rules are used below it.
    max_conditions : int, optional
        The most conditions in one rule, where a range or a set counts once. By default a rule joins
        up to 4 with `&`, or counts up to 9 with `at_least`.
    max_size : int, optional
        A hard limit on `RuleSet.size`, the conditions in all. Within the limits, the fit returns
        the smallest model that is about as good as the best.
    ramps : bool, default=True
        Whether a rule may follow a number along a straight line. False gives steps only.
    alone : collection of str, default=()
        Columns that share no rule with another.
    monotone : dict, optional
        +1 or -1 for a column: as it grows, the probability of ``classes_[1]`` only rises, or only
        falls. If `positive` is given, that is the probability of `positive`.
    ordered : dict, optional
        A column's categories, lowest first. Rules then take only runs of them.
    special : dict, optional
        A column's codes, such as -7, that are not amounts. No range takes them in.
    min_coverage : float, default=0.0
        The least share of the training rows on which a new rule holds.
    start_from : RuleSet or path, optional
        Rules to keep and learn around. They count towards `max_rules`, and the constraints that
        they were fitted under still hold.
    hold_weights : bool, default=False
        Keep the weights of `start_from` too, instead of refitting them.
    keep : collection of str, default=()
        Columns to use even if they look like identifiers.
    n_jobs : int, optional
        The number of threads, by default one for each core. The rules do not depend on it.
    random_state : int, RandomState or None, default=0
        It draws the sample of a large table. Nothing else is random.
    positive : label, optional
        Of two classes, the one that the rules score and the threshold is about. The default is 1,
        true, yes or bad where present, and otherwise the rarer class.
    class_weight : "balanced" or dict, optional
        A weight for each label. The probabilities then describe the weighted rows.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model.
    path_ : DataFrame
        The `size`, the number of `rules` and the estimated `score` on new rows of each model that
        `at_size` can give. The score is AUC for two classes, accuracy for more, and else R².
    strategy_ : str
        How the rules were found: "exact", "proved" or "taught".
    feature_importances_ : ndarray
        Each column's share of how far the rules move the score.
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    positive_ : label or None
        Of two classes, the one that the rules score.
    left_out_ : dict
        For each column that was left out, such as an identifier, the reason.
    unstable_ : dict
        The same for those whose effect differs between the `environments` given to `fit`.
    entity_ : str or None
        The column whose rows were kept together.

    Examples
    --------
    >>> ages = list(range(20, 70)) * 4
    >>> late = ["yes" if age <= 30 else "no" for age in ages]
    >>> model = RuleClassifier().fit({"age": ages}, late)
    >>> len(model.rules_), model.predict({"age": [25, 50]}).tolist()
    (1, ['yes', 'no'])
    """

    positive: Value | None = None
    class_weight: ClassWeight = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        environments: Any = None,
    ) -> Self:
        """Learn `rules_`.

        Parameters
        ----------
        X : table
            It may also be a Parquet file or folder, a DuckDB relation or a Spark DataFrame. The
            other arguments are then the names of its columns.
        y : column
            The labels to predict.
        sample_weight : column, optional
            A table of counts fits like its repeated rows. Of other weights only the ratios count.
            A row of weight 0 is absent.
        groups : column or str, optional
            Whom each row is about, such as a patient, or the name of the column that tells. The
            default is an identifier that repeats. The column stays out of the rules, and the rows
            of one entity do not count as independent evidence.
        environments : column or str, optional
            Where or when each row was gathered, or the name of the column that tells. Columns
            whose effect differs between environments are left out, and named in `unstable_`.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, groups, None, environments)


@dataclass(eq=False, repr=False, kw_only=True)
class RuleRegressor(BaseRuleSetRegressor, _RuleSearch):
    """Learns a few plain rules that add up to a number, or that multiply like a tariff.

    Parameters
    ----------
    max_rules : int, default=30
        A hard limit. The data decide how many rules are used below it.
    max_conditions : int, optional
        The most conditions in one rule, where a range or a set counts once. By default a rule joins
        up to 4 with `&`, or counts up to 9 with `at_least`.
    monotone : dict, optional
        +1 or -1 for a column: as it grows, the prediction only rises, or only falls.
    max_size, ramps, alone, ordered, special, min_coverage
        As for `RuleClassifier`.
    start_from, hold_weights, keep, n_jobs, random_state
        As for `RuleClassifier`.
    loss : {"auto", "squared", "poisson", "gamma", "tweedie"} or Objective, default="auto"
        What the fit minimises. Under "squared" the rules add, and under the last three they
        multiply. "auto" is "poisson" where there is an exposure. Otherwise it is "squared", unless
        the target is skewed and multipliers fit it better. Under "auto", a target that is never
        negative gets no negative prediction. `syllog.learn.Tweedie` takes another power than 1.5,
        and `syllog.learn.Objective` shows how to write another loss.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model.
    path_ : DataFrame
        The `size`, the number of `rules` and the estimated `score` on new rows of each model that
        `at_size` can give. The score is R², or for multipliers the share of deviance explained.
    strategy_ : str
        How the rules were found: "exact", "proved" or "taught".
    feature_importances_ : ndarray
        Each column's share of how far the rules move the score.
    left_out_ : dict
        For each column that was left out, such as an identifier, the reason.
    unstable_ : dict
        The same for those whose effect differs between the `environments` given to `fit`.
    entity_ : str or None
        The column whose rows were kept together.

    Examples
    --------
    >>> ages = list(range(20, 70)) * 4
    >>> premiums = [500 if age <= 30 else 300 for age in ages]
    >>> RuleRegressor().fit({"age": ages}, premiums).predict({"age": [25, 50]})
    array([500., 300.])
    """

    loss: str | Objective = "auto"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
        environments: Any = None,
    ) -> Self:
        """Learn `rules_`.

        Parameters
        ----------
        X : table
            It may also be a Parquet file or folder, a DuckDB relation or a Spark DataFrame. The
            other arguments are then the names of its columns.
        y : column
            The numbers to predict.
        sample_weight, groups, environments : column, optional
            As for `RuleClassifier.fit`.
        exposure : column or str, optional
            How long or how much each row was at risk, or the name of the column that tells. The
            column stays out of the rules, and `predict` gives the rate for one unit of it.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, groups, exposure, environments)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or after a fit with an exposure, the share of the deviance that is explained.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. If that had an exposure, `X` must hold its column.
        """
        check_is_fitted(self)
        rules = self.rules_
        if rules.header is None or rules.header.exposure is None:
            return float(super().score(X, y, sample_weight))
        table = self._table(X)
        totals = as_numbers(one_per_row(flat(y), "y", table.n_rows), "y")
        rates, weight = rates_in(rules, table, totals, checked_weights(sample_weight, len(totals)))
        return objective_for(rules).quality(rates, rules.scores(table), weight)
