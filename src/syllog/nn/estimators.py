"""The six networks as scikit-learn estimators for raw tables."""

from collections.abc import Collection, Mapping
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin, clone

from syllog.errors import SyllogError
from syllog.learn.base import RulesClassifier, RulesRegressor, TableEstimator, to_seed
from syllog.learn.estimators import RuleClassifier, RuleRegressor
from syllog.learn.examples import ClassWeight, Examples
from syllog.learn.learner import Settings
from syllog.learn.losses import Floats
from syllog.nn.distil import DistilledRules, distil
from syllog.nn.encoding import Encoder
from syllog.nn.fitting import Schedule, fit_network
from syllog.nn.network import class_scores
from syllog.nn.zoo import MODELS, choose
from syllog.tables import Table

_FROM_DATA = ("input_dim", "num_outputs", "task_type", "feature_names")


class NeuralEstimator(TableEstimator):
    """Trains one of the six networks on a table as it comes.

    model: the network's name. model_params: arguments for it, such as `{"n_rules": 128}`.
    patience: stop after this many epochs without progress on an eighth of the rows, held out.
    batch_size: the most rows in a batch. keep: columns to use even if they look like identifiers.
    device: where to train: "auto", "cpu", "cuda" or "cuda:N". Prediction is on the CPU.

    After `fit`, `network_` is the network, `encoder_` makes its inputs, and `history_` has the
    losses. The functions of `syllog.explain` take the estimator itself, with raw rows.
    """

    def __init__(
        self,
        model: str = "SoftLogitAND",
        model_params: Mapping[str, Any] | None = None,
        *,
        epochs: int = 200,
        patience: int = 8,
        learning_rate: float = 0.01,
        batch_size: int = 256,
        keep: Collection[str] = (),
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.model = model
        self.model_params = model_params
        self.epochs = epochs
        self.patience = patience
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.keep = keep
        self.device = device
        self.random_state = random_state

    def to_rules(self, X: Any, max_rules: int = 50, max_conditions: int = 4) -> DistilledRules:
        """Crisp rules that imitate the network on `X`, with their `fidelity` on held-out rows."""
        return self._distil(self._table(X), max_rules, max_conditions)

    def _distil(self, table: Table, max_rules: int, max_conditions: int) -> DistilledRules:
        settings = Settings(max_rules, max_conditions, to_seed(self.random_state))
        names = [column.name for column in self.encoder_.columns]
        scores = self.network_.evaluate(self.encoder_.encode(table))
        return distil(table, names, scores, self._header, settings)

    def _fit(self, examples: Examples) -> Self:
        limits = (self.epochs, self.patience, self.learning_rate, self.batch_size)
        schedule = Schedule(*limits, self.device, to_seed(self.random_state))
        kind = choose("model", self.model, MODELS)
        allowed = {name: name for name in signature(kind).parameters if name not in _FROM_DATA}
        given = {
            choose("model_params key", k, allowed): v for k, v in (self.model_params or {}).items()
        }
        encoder = Encoder({name: examples.table[name] for name in examples.names})
        if not encoder.inputs:
            raise SyllogError("no column is left to learn from: add one, or name one in keep")
        n_classes = len(examples.classes or ())
        build = partial(
            kind,
            len(encoder.inputs),
            num_outputs=n_classes if n_classes > 2 else 1,
            task_type="classification" if n_classes else "regression",
            feature_names=encoder.names,
            **given,
        )
        inputs = encoder.encode(examples.table)
        self.network_, self.history_ = fit_network(build, inputs, examples, schedule)
        self.encoder_, self._header = encoder, examples.header([])
        return self

    def _scores(self, X: Any) -> Floats:
        table = self._table(X)
        return self.network_.evaluate(self.encoder_.encode(table))


class NeuralRuleClassifier(ClassifierMixin, NeuralEstimator):
    """A network that predicts a class. `class_weight` is "balanced" or a weight for each label.

    The other parameters and the fitted attributes are `NeuralEstimator`'s.
    """

    def __init__(
        self,
        model: str = "SoftLogitAND",
        model_params: Mapping[str, Any] | None = None,
        *,
        epochs: int = 200,
        patience: int = 8,
        learning_rate: float = 0.01,
        batch_size: int = 256,
        class_weight: ClassWeight = None,
        keep: Collection[str] = (),
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        super().__init__(
            model,
            model_params,
            epochs=epochs,
            patience=patience,
            learning_rate=learning_rate,
            batch_size=batch_size,
            keep=keep,
            device=device,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train `network_`. Only the ratios of weights count, and a row of weight 0 is absent."""
        return self._fit(self._examples(X, y, sample_weight, self.class_weight, self.keep))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shaped (rows, classes)."""
        return softmax(class_scores(self._scores(X)), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class NeuralRuleRegressor(RegressorMixin, NeuralEstimator):
    """A network that predicts a number. The parameters are `NeuralEstimator`'s."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train `network_`. Only the ratios of weights count, and a row of weight 0 is absent."""
        return self._fit(self._examples(X, y, sample_weight, keep=self.keep))

    def predict(self, X: Any) -> Floats:
        """The predicted number for each row."""
        return self._scores(X)[:, 0]


class _Distilled(TableEstimator):
    def __init__(self, teacher: Any, max_rules: int = 50, max_conditions: int = 4) -> None:
        self.teacher = teacher
        self.max_rules = max_rules
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a copy of the teacher, and keep only the `rules_` that imitate it."""
        teacher = clone(self.teacher)
        class_weight = getattr(teacher, "class_weight", None)
        examples = self._examples(X, y, sample_weight, class_weight, teacher.keep)
        teacher._fit(examples)
        self.rules_ = teacher._distil(examples.table, self.max_rules, self.max_conditions)
        return self


class DistilledClassifier(RulesClassifier, _Distilled):
    """The crisp rules of a `NeuralRuleClassifier`, as an estimator that can be cross-validated."""


class DistilledRegressor(RulesRegressor, _Distilled):
    """The crisp rules of a `NeuralRuleRegressor`, as an estimator that can be cross-validated."""


def through_network(model: str, search: RuleClassifier | RuleRegressor) -> _Distilled:
    """An estimator with the settings of `search`, whose rules imitate the network `model`."""
    shared: dict[str, Any] = {"keep": search.keep, "random_state": search.random_state}
    limits = (search.max_rules, search.max_conditions)
    if isinstance(search, RuleRegressor):
        return DistilledRegressor(NeuralRuleRegressor(model, **shared), *limits)
    teacher = NeuralRuleClassifier(model, class_weight=search.class_weight, **shared)
    return DistilledClassifier(teacher, *limits)
