"""Estimators for `fit --model`, which train a network and keep only the rules that imitate it."""

from typing import Any, Self

from sklearn.base import clone

from syllog.learn import (
    BaseRuleSetClassifier,
    BaseRuleSetRegressor,
    RuleClassifier,
    RuleRegressor,
    TableEstimator,
)
from syllog.nn.estimators import NeuralRuleClassifier, NeuralRuleRegressor
from syllog.tables import Value


class _Distilled(TableEstimator):
    """Trains a neural estimator and keeps only the rules that imitate it, for `fit --model`."""

    def __init__(
        self, teacher: Any, max_rules: int = 50, max_conditions: int | None = None
    ) -> None:
        self.teacher = teacher
        self.max_rules = max_rules
        self.max_conditions = max_conditions

    @property
    def positive(self) -> Value | None:
        """The class that the teacher is asked to take as positive, if any."""
        return getattr(self.teacher, "positive", None)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train a copy of the teacher, and keep only the `rules_` that imitate it."""
        teacher = clone(self.teacher)
        class_weight = getattr(teacher, "class_weight", None)
        examples = self._examples(X, y, sample_weight, class_weight, teacher.keep, groups)
        teacher._fit(examples)
        limits = (self.max_rules, self.max_conditions)
        self.rules_ = teacher._distil(examples.table, examples.groups, *limits)
        return self


class DistilledClassifier(BaseRuleSetClassifier, _Distilled):
    """The crisp rules of a `NeuralRuleClassifier`, as an estimator that can be cross-validated."""


class DistilledRegressor(BaseRuleSetRegressor, _Distilled):
    """The crisp rules of a `NeuralRuleRegressor`, as an estimator that can be cross-validated."""


def through_network(model: str, search: RuleClassifier | RuleRegressor) -> _Distilled:
    """An estimator with the settings of `search`, whose rules imitate the network `model`."""
    shared: dict[str, Any] = {"keep": search.keep, "random_state": search.random_state}
    limits = (search.max_rules, search.max_conditions)
    if isinstance(search, RuleRegressor):
        return DistilledRegressor(NeuralRuleRegressor(model, **shared), *limits)
    shared |= {"class_weight": search.class_weight, "positive": search.positive}
    teacher = NeuralRuleClassifier(model, **shared)
    return DistilledClassifier(teacher, *limits)
