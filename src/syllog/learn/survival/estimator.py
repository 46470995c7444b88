"""`RuleSurvival`: the rule search for time to an event, as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.utils import Tags

from syllog.errors import SyllogError
from syllog.learn.constraints.start import continuing
from syllog.learn.estimators import _RuleSearch
from syllog.learn.fitted_path import importances
from syllog.learn.large.sources import as_source
from syllog.learn.prepare.examples import checked_weights, one_per_row
from syllog.learn.survival.concordance import concordance
from syllog.learn.survival.fit import learn_survival
from syllog.learn.survival.follow_up import follow_up, refuse_outcome_among
from syllog.rules import Floats
from syllog.tables import Table


@dataclass(eq=False, repr=False, kw_only=True)
class RuleSurvival(_RuleSearch):
    """Learns a few plain rules that multiply the hazard of an event, from censored times.

    Parameters
    ----------
    max_rules : int, default=30
        A hard limit. The data decide how many rules are used below it.
    max_conditions : int, optional
        The most conditions in one rule, where a range or a set counts once. By default a rule joins
        up to 4 with `&`, or counts up to 9 with `at_least`.
    monotone : dict, optional
        +1 or -1 for a column: as it grows, the hazard only rises, or only falls.
    max_size, ramps, alone, ordered, special, min_coverage
        As for `RuleClassifier`.
    start_from, hold_weights, keep, n_jobs, random_state
        As for `RuleClassifier`. The baseline is always fitted afresh.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model, with its baseline.
    path_ : DataFrame
        The `size`, the number of `rules` and the estimated concordance, as `score`, of each model
        that `at_size` can give.
    strategy_, feature_importances_, left_out_, entity_
        As for `RuleClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> smokes = rng.random(2000) < 0.3
    >>> years = rng.exponential(np.where(smokes, 5, 10))
    >>> y = {"time": np.minimum(years, 8), "event": years < 8}
    >>> model = RuleSurvival().fit({"smokes": smokes}, y)
    >>> model.predict_survival({"smokes": [False, True]}, 5).round(1)
    array([0.6, 0.4])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn `rules_`.

        Parameters
        ----------
        X : table
            The columns to learn from, in memory.
        y : table or structured array
            Two columns: each row's time, and whether the event came then (1, true or yes) or its
            follow-up ended without it. They may have any names and come in either order.
        sample_weight, groups : column, optional
            As for `RuleClassifier`.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings = self.settings()
        table = as_source(X, y, None)[0]
        if not isinstance(table, Table):
            raise SyllogError(
                "RuleSurvival learns from a table in memory, and not from a file, DuckDB or Spark; "
                "read the table, or a sample of its rows, into a data frame"
            )
        outcome = follow_up(y)
        refuse_outcome_among(table, outcome)
        hazard = pd.Series(outcome.signed, name="hazard")  # It names what the rules multiply.
        one_per_row(hazard, outcome.time, table.n_rows)
        examples = self._examples(table, hazard, sample_weight, None, self.keep, groups)
        examples = continuing(examples, settings.start_from, keep_positive=False)
        self._path = learn_survival(examples, settings, outcome)
        self.rules_, self.strategy_ = self._path.rules, self._path.strategy
        self.feature_importances_ = importances(self.rules_, examples)
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's hazard, relative to that of a typical training row.

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        """
        rows = self._rows(X)
        return self.rules_.predict(rows)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """The chance of no event up to each time, shaped (rows, times), or (rows,) for one time.

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        times : number or list of numbers
            From 0 to the last time of the baseline, which is near the end of the follow-up.
        """
        rows = self._rows(X)
        return self.rules_.predict_survival(rows, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance: how often, of two rows, the higher hazard has its event first.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        """
        rows, outcome = self._rows(X), follow_up(y)
        scores = self.rules_.scores(rows)[:, 0]
        one_per_row(outcome.signed, outcome.time, len(scores))
        return concordance(outcome.signed, scores, checked_weights(sample_weight, len(scores)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
