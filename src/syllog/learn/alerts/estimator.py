"""`AlertRules`: the search for alerts as a scikit-learn estimator."""

import os
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from syllog.errors import SyllogError
from syllog.learn.alerts.errors import WRONG, errors_of, mistakes
from syllog.learn.alerts.learner import AlertLearner, Goal
from syllog.learn.base import BaseRuleSetClassifier, as_names, flat, to_seed
from syllog.learn.constraints.start import continuing
from syllog.learn.estimators import constraints_of, start_of
from syllog.learn.large.sources import as_source
from syllog.learn.learner import Settings
from syllog.learn.prepare.standard_order import in_standard_order
from syllog.rules import RuleSet
from syllog.tables import Table, Value


@dataclass(eq=False, repr=False)
class AlertRules(BaseRuleSetClassifier):
    """Finds a few rules that each stand alone, and together catch the most cases within a budget.

    A case is a row of the positive class. `predict` gives that class wherever any rule holds.

    Parameters
    ----------
    budget : float, optional
        The largest share of the training rows, by weight, that the rules may flag together. The
        default is 0.05, or no limit if `min_precision` is given.
    min_precision : float, optional
        The least share of cases among the flagged rows. The training rows must show it with a
        margin for chance, so that new rows are likely to as well.
    max_rules : int, default=10
        A hard limit. A rule is used only if its rows hold more cases than chance would give.
    max_conditions : int, default=4
        The most conditions in one rule. A range or a set counts once.
    errors_of : RuleSet, path or fitted estimator, optional
        Find where this model fails: a case is then a row that it gets wrong, and the classes are
        "right" and "wrong". Of numbers, the largest tenth of the errors count as wrong.
    start_from : RuleSet or path, optional
        Implications to keep as they are. They count towards the budget and `max_rules`.
    monotone : dict, optional
        +1 or -1 for a column: as it grows, an alert can only be raised, or only be dropped. Unless
        `positive` is given, the direction is that of ``classes_[1]``, as for `RuleClassifier`.
    positive, ordered, special, min_coverage, alone, keep, n_jobs, random_state
        As for `RuleClassifier`. The last two matter only in sampling a large table.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model: an implication for each alert rule, the most precise first, and a score
        rule that gives flagged rows the share of cases that they held in training.
    classes_, positive_, left_out_, entity_
        As for `RuleClassifier`.

    Examples
    --------
    >>> amounts = list(range(1, 101)) * 5
    >>> fraud = ["yes" if amount > 96 else "no" for amount in amounts]
    >>> model = AlertRules(budget=0.05).fit({"amount": amounts}, fraud)
    >>> len(model.rules_.implications), model.predict({"amount": [50, 99]}).tolist()
    (1, ['no', 'yes'])
    """

    budget: float | None = None
    _: KW_ONLY
    min_precision: float | None = None
    max_rules: int = 10
    max_conditions: int = 4
    errors_of: Any = None
    start_from: RuleSet | str | os.PathLike[str] | None = None
    positive: Value | None = None
    monotone: Mapping[str, int] | None = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    special: Mapping[str, Collection[float]] | None = None
    min_coverage: float = 0.0
    alone: Collection[str] = ()
    keep: Collection[str] = ()
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn `rules_`.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `RuleClassifier.fit`. With `errors_of`, `y` is what that model should predict.

        Returns
        -------
        self
            The fitted estimator.
        """
        goal, settings = Goal.of(self.budget, self.min_precision), self.settings()
        source, is_large = as_source(X, y, settings.start_from)
        if self.errors_of is not None:
            if not isinstance(source, Table):
                raise SyllogError("errors_of runs its model in memory; give the rows as a table")
            y = mistakes(self.errors_of, X, flat(y))
        if is_large:
            from syllog.learn.large.fit import drawn

            with drawn(source, flat(y), sample_weight, groups, settings, True) as large:
                learner = AlertLearner(large.undrawn(), settings, large.sample.weight)
                examples, self.rules_ = large.sample, learner.learn(goal, large.population)
        else:
            examples = self._examples(source, y, sample_weight, None, self.keep, groups)
            examples = continuing(examples, settings.start_from, settings.positive is None)
            if self.errors_of is not None:
                examples = replace(examples, positive=WRONG)
            self.rules_ = AlertLearner(in_standard_order(examples), settings).learn(goal)
        self._describe(examples, y)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right, as for any classifier.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        """
        y = y if self.errors_of is None else errors_of(self.errors_of, X, y)
        return float(super().score(X, y, sample_weight))

    def settings(self) -> Settings:
        """The parameters as the learner takes them: checked, and with `start_from` loaded."""
        if self.errors_of is not None and self.positive not in (None, WRONG):
            raise SyllogError(
                "with errors_of, the cases are the model's errors; leave positive out"
            )
        return Settings(
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            seed=to_seed(self.random_state),
            n_jobs=self.n_jobs,
            constraints=constraints_of(self),
            start_from=start_of(self),
            positive=self.positive if self.errors_of is None else WRONG,
            keep=as_names(self.keep),
        )

    def __sklearn_clone__(self) -> Self:
        """An unfitted copy. The model in `errors_of` stays fitted, which `clone` would undo."""
        own = {name: x for name, x in self.get_params(deep=False).items() if name != "errors_of"}
        return type(self)(**deepcopy(own), errors_of=self.errors_of)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Within a small budget, most rows of a common class go unflagged.
        tags.classifier_tags.multi_class, tags.classifier_tags.poor_score = False, True
        return tags
