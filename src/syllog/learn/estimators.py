"""`RuleClassifier` and `RuleRegressor`: the rule search as scikit-learn estimators."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from syllog.learn.base import RulesClassifier, RulesRegressor, to_seed
from syllog.learn.examples import ClassWeight
from syllog.learn.learner import Settings, learn_rules


class RuleClassifier(RulesClassifier):
    """Learns a few plain rules that predict a class, from a table as it comes.

    max_rules: a hard limit. The data decide how many rules are used below it.
    max_conditions: the most conditions in one rule. A range or a set counts once.
    class_weight: "balanced", or a weight for each label. Probabilities follow the weights.
    keep: columns to use even if they look like identifiers.
    n_jobs: threads; None is one a core. The rules do not depend on it.
    random_state: the same seed gives the same rules.

    After `fit`, `rules_` is the whole model, and `left_out_` maps each identifier column to the
    reason why it was left out.
    """

    def __init__(
        self,
        max_rules: int = 30,
        max_conditions: int = 4,
        *,
        class_weight: ClassWeight = None,
        keep: Collection[str] = (),
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `rules_`. Only the ratios of weights count, and a row of weight 0 is absent."""
        settings = _settings(self)
        examples = self._examples(X, y, sample_weight, self.class_weight, self.keep)
        self.rules_ = learn_rules(examples, settings)
        return self


class RuleRegressor(RulesRegressor):
    """Learns a few plain rules that add up to a number. The parameters are `RuleClassifier`'s."""

    def __init__(
        self,
        max_rules: int = 30,
        max_conditions: int = 4,
        *,
        keep: Collection[str] = (),
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `rules_`. Only the ratios of weights count, and a row of weight 0 is absent."""
        settings = _settings(self)
        self.rules_ = learn_rules(self._examples(X, y, sample_weight, keep=self.keep), settings)
        return self


def _settings(model: RuleClassifier | RuleRegressor) -> Settings:
    seed = to_seed(model.random_state)
    return Settings(model.max_rules, model.max_conditions, seed, model.n_jobs)
