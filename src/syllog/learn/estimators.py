"""`RuleClassifier` and `RuleRegressor`: the rule search as scikit-learn estimators."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from syllog.learn.base import (
    RulesClassifier,
    RulesRegressor,
    TableEstimator,
    as_names,
    flat,
    to_seed,
)
from syllog.learn.constraints import Constraints
from syllog.learn.large.sources import as_source
from syllog.learn.learner import Settings, learn_rules
from syllog.learn.prepare.examples import ClassWeight
from syllog.learn.start import continuing
from syllog.rules import RuleSet
from syllog.tables import Value


class _RuleSearch(TableEstimator):
    def __init__(
        self,
        max_rules: int = 30,
        max_conditions: int = 4,
        *,
        monotone: Mapping[str, int] | None = None,
        ordered: Mapping[str, Sequence[Value]] | None = None,
        special: Mapping[str, Collection[float]] | None = None,
        min_coverage: float = 0.0,
        start_from: RuleSet | str | os.PathLike[str] | None = None,
        hold_weights: bool = False,
        keep: Collection[str] = (),
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotone = monotone
        self.ordered = ordered
        self.special = special
        self.min_coverage = min_coverage
        self.start_from = start_from
        self.hold_weights = hold_weights
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn `rules_`.

        Parameters
        ----------
        X : table
            It may also be a Parquet file or folder, a DuckDB relation or a Spark DataFrame. The
            other arguments are then the names of its columns.
        y : column
            The labels or numbers to predict.
        sample_weight : column, optional
            A table of counts fits like its repeated rows. Of other weights only the ratios count.
            A row of weight 0 is absent.
        groups : column or str, optional
            Whom each row is about, such as a patient, or the name of the column that tells. The
            default is an identifier that repeats. The column stays out of the rules, and the rows
            of one entity do not count as independent evidence.
        """
        settings = self.settings()
        class_weight = getattr(self, "class_weight", None)
        X, is_large = as_source(X, y, settings.start_from)
        if not is_large:
            examples = self._examples(X, y, sample_weight, class_weight, self.keep, groups)
            examples = continuing(examples, settings.start_from, settings.positive is None)
            self._describe(examples, y)
            self.rules_ = learn_rules(examples, settings)
            return self
        from syllog.learn.large.fit import learn_large

        sample, self.rules_ = learn_large(
            X,
            flat(y),
            sample_weight,
            settings,
            classify=is_classifier(self),
            class_weight=class_weight,
            keep=as_names(self.keep),
            groups=groups,
        )
        self._describe(sample, y)
        return self

    def settings(self) -> Settings:
        """The parameters, checked."""
        start = self.start_from
        return Settings(
            self.max_rules,
            self.max_conditions,
            to_seed(self.random_state),
            self.n_jobs,
            Constraints(
                self.monotone or {}, self.ordered or {}, self.special or {}, self.min_coverage
            ),
            start if start is None or isinstance(start, RuleSet) else RuleSet.load(start),
            self.hold_weights,
            getattr(self, "positive", None),
        )


class RuleClassifier(RulesClassifier, _RuleSearch):
    """Learns a few plain rules that predict a class, from a table as it comes.

    max_rules: a hard limit. The data decide how many rules are used below it.
    max_conditions: the most conditions in one rule. A range or a set counts once.
    positive: of two classes, the one that the rules score and the threshold is about. The default
        is 1, true or yes where present, and otherwise the rarer class.
    class_weight: "balanced", or a weight for each label. Probabilities follow the weights.
    monotone: +1 or -1 for a column: the probability of `classes_[1]` only rises, or only falls.
        If `positive` is given, that is the probability of `positive`.
    ordered: a column's categories, lowest first. Rules then take only runs of them.
    special: a column's codes, such as -7, that are no amounts. No range takes them in.
    min_coverage: the least share of the training rows on which a new rule holds.
    start_from: a rule set, or its file, to keep and learn around. It counts towards `max_rules`,
        and the constraints that it was fitted under still hold.
    hold_weights: keep its weights too, instead of refitting them.
    keep: columns to use even if they look like identifiers.
    n_jobs: threads; None is one a core. The rules do not depend on it.
    random_state: the same seed gives the same rules.

    After `fit`, `rules_` is the whole model, and `left_out_` maps each identifier column to the
    reason why it was left out. `entity_` is the column whose rows were kept together, and
    `positive_` the class that the rules score; either may be None.
    """

    def __init__(
        self,
        max_rules: int = 30,
        max_conditions: int = 4,
        *,
        positive: Value | None = None,
        class_weight: ClassWeight = None,
        monotone: Mapping[str, int] | None = None,
        ordered: Mapping[str, Sequence[Value]] | None = None,
        special: Mapping[str, Collection[float]] | None = None,
        min_coverage: float = 0.0,
        start_from: RuleSet | str | os.PathLike[str] | None = None,
        hold_weights: bool = False,
        keep: Collection[str] = (),
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.positive = positive
        self.class_weight = class_weight
        super().__init__(
            max_rules,
            max_conditions,
            monotone=monotone,
            ordered=ordered,
            special=special,
            min_coverage=min_coverage,
            start_from=start_from,
            hold_weights=hold_weights,
            keep=keep,
            n_jobs=n_jobs,
            random_state=random_state,
        )


class RuleRegressor(RulesRegressor, _RuleSearch):
    """Learns a few plain rules that add up to a number.

    The parameters are `RuleClassifier`'s, without `positive` and `class_weight`.
    """
