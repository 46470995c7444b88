"""The six networks as scikit-learn estimators for raw tables."""

import os
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from syllog.errors import SyllogError, quietly
from syllog.learn import (
    ClassWeight,
    Examples,
    Settings,
    TableEstimator,
    as_names,
    group_codes,
    to_seed,
)
from syllog.nn.average_row import evenly, usual_outputs
from syllog.nn.distil import DistilledRules, distil
from syllog.nn.fitting import TrainingSettings, fit_network
from syllog.nn.models import MODELS, choose
from syllog.nn.part import load_part, save_part, wrong_class
from syllog.nn.table_encoder import Encoder
from syllog.rules import Floats, Header, plain_value
from syllog.tables import Numbers, Table, Value
from syllog.training import History, blaming

# The most inputs of a network. A column of numbers is one input, and so is each common category.
MAX_INPUTS = 20_000
_FROM_DATA = ("input_dim", "num_outputs", "task_type", "feature_names")


# scikit-learn has its own repr, and compares estimators by identity.
@dataclass(eq=False, repr=False)
class NeuralEstimator(TrainingSettings, TableEstimator):
    """What the two neural estimators share. Their docstrings explain the parameters."""

    model: str = "SoftLogitAND"
    model_params: Mapping[str, Any] | None = None
    _: KW_ONLY
    keep: Collection[str] = ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network, and return the estimator.

        Parameters
        ----------
        X
            A data frame, an array or any other table.
        y
            The class or the number of each row.
        sample_weight
            A weight for each row.
        groups
            Each row's entity, such as its customer. The rows of one entity are held out together.
            The default is an identifier column that repeats, if there is one.
        """
        class_weight = getattr(self, "class_weight", None)
        return self._fit(self._examples(X, y, sample_weight, class_weight, self.keep, groups))

    def to_rules(self, X: Any, max_rules: int = 50, max_conditions: int = 4) -> DistilledRules:
        """Search for short rules that imitate the network.

        Parameters
        ----------
        X
            The raw rows on which to imitate it. A fifth of them is held out.
        max_rules
            The most rules in the result.
        max_conditions
            The most conditions in one rule. Unless it is 1, an `at_least` may count up to nine.

        Returns
        -------
        RuleSet
            Its `fidelity` is the share of the network's held-out decisions that it repeats, or for
            regression its R² against them.
        """
        table = self._table(X)
        entity = self.entity_
        groups = group_codes(table[entity]) if entity is not None and entity in table else None
        return self._distil(table, groups, max_rules, max_conditions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator as safetensors, with what it knows of each column.

        Parameters
        ----------
        path
            The file to write. If writing fails, an older file there stays whole.
        """
        check_is_fitted(self)
        params = self.get_params() | {"keep": [*as_names(self.keep)]}
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = None
        extra = {
            "class": type(self).__name__,
            "params": {k: v for k, v in params.items() if not isinstance(v, Mapping)},
            "dicts": {k: [*v.items()] for k, v in params.items() if isinstance(v, Mapping)},
            "names": self._names,
            "named": hasattr(self, "feature_names_in_"),
            "left_out": self.left_out_,
            "target": self._header.target,
            "classes": self._header.classes,
            "positive": self._header.positive,
            "entity": self.entity_,
            "label_type": self.classes_.dtype.char if is_classifier(self) else None,
            "encoder": self.encoder_.to_json(),
            "usual": self._usual.tolist(),
            "history": asdict(self.history_),
        }
        save_part(path, "estimator", self.network_, extra)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read an estimator that `save` wrote.

        Parameters
        ----------
        path
            The file. It must hold an estimator of this class.
        """
        network, saved = load_part(path, "estimator")
        with blaming(path):
            if (found := str(saved["class"])) == cls.__name__:
                params = saved["params"] | {k: dict(v) for k, v in saved["dicts"].items()}
                return cls(**params | {"keep": tuple(params["keep"])})._restore(network, saved)
        raise wrong_class(path, found, cls)

    def _restore(self, network: Any, saved: Mapping[str, Any]) -> Self:
        """Set the fitted attributes from a file, and check that they fit its network."""
        self.network_, self.history_ = network, History.from_json(saved["history"])
        self.encoder_ = Encoder.from_json(saved["encoder"])
        classes = tuple(map(plain_value, saved["classes"])) if is_classifier(self) else None
        self._header = Header(str(saved["target"]), classes)
        positive = None
        if classes is not None and len(classes) == 2:
            positive = classes[replace(self._header, positive=saved.get("positive")).positive_index]
            self._header = replace(self._header, positive=positive)
        table = Table(saved["names"], 0, lambda at: Numbers(np.empty(0)), bool(saved["named"]))
        nothing = np.empty(0)
        examples = Examples(table, (), saved["left_out"], "", classes, nothing, nothing)
        examples = replace(examples, positive=positive, entity=saved.get("entity"))
        self._describe(examples, None)
        if classes is not None:
            self.classes_ = self.classes_.astype(saved["label_type"][0])
        shape = self._evaluate(table).shape
        if shape != (0, _n_outputs(classes)) or (classes is not None and len(classes) < 2):
            raise SyllogError("its network does not fit its classes")
        drawn = usual_outputs(network)  # This stands in where a file has no means of its own.
        self._usual = np.array(saved.get("usual", drawn), np.float64).reshape(drawn.shape)
        return self

    def _distil(
        self,
        table: Table,
        groups: NDArray[np.intp] | None,
        max_rules: int,
        max_conditions: int | None,
    ) -> DistilledRules:
        settings = Settings(max_rules, max_conditions, to_seed(self.random_state))
        names = [column.name for column in self.encoder_.columns]
        scores = self.network_.widen(self._evaluate(table))
        return distil(table, names, scores, self._header, settings, groups)

    def _fit(self, examples: Examples) -> Self:
        kind = choose("model", self.model, MODELS)
        allowed = {name: name for name in signature(kind).parameters if name not in _FROM_DATA}
        params = {} if self.model_params is None else self.model_params
        if not isinstance(params, Mapping):
            raise SyllogError(f"model_params is {params!r}; give a dict of {self.model}'s settings")
        given = {choose("model_params key", key, allowed): v for key, v in params.items()}
        encoder = Encoder({name: examples.table[name] for name in examples.names}, examples.groups)
        if not encoder.inputs:
            raise SyllogError("no column is left to learn from: add one, or name one in keep")
        if len(encoder.inputs) > MAX_INPUTS:
            raise SyllogError(
                f"the table has {len(encoder.inputs):,} number columns and categories, and a "
                f"network's limit is {MAX_INPUTS:,}; drop some columns, or use RuleClassifier"
            )
        build = partial(
            kind,
            len(encoder.inputs),
            num_outputs=_n_outputs(examples.classes),
            task_type="classification" if examples.classes else "regression",
            feature_names=encoder.names,
            **given,
        )
        self.network_, self.history_ = fit_network(build, encoder, examples, self)
        self.encoder_ = encoder
        sample = examples.table.take(evenly(np.arange(examples.table.n_rows)))
        with quietly():  # Training has given the warnings about these rows.
            self._usual = usual_outputs(self.network_, encoder.encode(sample))
        self._header = Header(examples.target, examples.classes, positive=examples.positive)
        return self

    def _values(self, X: Any) -> Floats:
        """The probabilities, or the predicted number as one column."""
        scores = self._evaluate(self._table(X))
        return self.network_.header.link.value(self.network_.widen(scores))

    def _evaluate(self, table: Table) -> Floats:
        rows, expanded = self.encoder_.condensed(table), self.encoder_.expanded
        return self.network_.evaluate_chunks(len(rows), lambda chunk: expanded(rows[chunk]))


def _n_outputs(classes: Collection[Any] | None) -> int:
    return len(classes) if classes and len(classes) > 2 else 1


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralRuleClassifier(ClassifierMixin, NeuralEstimator):
    """Trains one of the six networks on a raw table to predict a class.

    The table may have categories, dates and missing values. An eighth of the rows is held out to
    decide when to stop. The functions of `syllog.explain` take the fitted estimator, with raw rows.

    Parameters
    ----------
    model
        The network: "SoftLogitAND", "SoftLogicInteraction", "SegmentMoE", "HierarchicalMoE",
        "NousFamilies" or "NousNet".
    model_params
        Arguments for that network, such as `{"n_rules": 128}`. Those that the data settles, such as
        `input_dim`, cannot be given.
    epochs
        The most epochs to train for. On a large table, an epoch is 128 random batches.
    patience
        Training stops after this many epochs without progress on the held-out rows.
    learning_rate
        The learning rate of AdamW.
    batch_size
        The most rows in a batch. A small table gets smaller batches.
    class_weight
        "balanced", or a weight for each label.
    positive
        Of two classes, the one that the rules of `to_rules` score. By default it is 1, true, yes
        or bad where present, and else the rarer class. It changes no probability.
    keep
        Columns to use even if they look like identifiers.
    device
        Where to train: "auto", "cpu", "cuda" or "cuda:N". Prediction is always on the CPU.
    random_state
        The seed for the first weights, the held-out rows and the order of the batches.

    Attributes
    ----------
    network_
        The trained network.
    encoder_
        What turns a raw table into the network's inputs.
    history_
        The training and validation loss of each epoch.
    classes_
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> X = {"debt": np.random.default_rng(0).uniform(0, 200, 200)}
    >>> y = ["bad" if debt >= 120 else "good" for debt in X["debt"]]
    >>> model = NeuralRuleClassifier("SoftLogitAND", {"n_rules": 8}, epochs=5).fit(X, y)
    >>> model.predict({"debt": [10, 190]}).tolist()
    ['good', 'bad']
    """

    class_weight: ClassWeight = None
    positive: Value | None = None

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shaped (rows, classes).

        Parameters
        ----------
        X
            A table with the columns that the estimator was fitted on.
        """
        return self._values(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable label of each row.

        Parameters
        ----------
        X
            A table with the columns that the estimator was fitted on.
        """
        values = self._values(X)
        return self.classes_[self.network_.header.link.decide(values)]


class NeuralRuleRegressor(RegressorMixin, NeuralEstimator):
    """Trains one of the six networks on a raw table to predict a number.

    The table may have categories, dates and missing values. An eighth of the rows is held out to
    decide when to stop. The functions of `syllog.explain` take the fitted estimator, with raw rows.

    Parameters
    ----------
    model
        The network: "SoftLogitAND", "SoftLogicInteraction", "SegmentMoE", "HierarchicalMoE",
        "NousFamilies" or "NousNet".
    model_params
        Arguments for that network, such as `{"n_rules": 128}`. Those that the data settles, such as
        `input_dim`, cannot be given.
    epochs
        The most epochs to train for. On a large table, an epoch is 128 random batches.
    patience
        Training stops after this many epochs without progress on the held-out rows.
    learning_rate
        The learning rate of AdamW.
    batch_size
        The most rows in a batch. A small table gets smaller batches.
    keep
        Columns to use even if they look like identifiers.
    device
        Where to train: "auto", "cpu", "cuda" or "cuda:N". Prediction is always on the CPU.
    random_state
        The seed for the first weights, the held-out rows and the order of the batches.

    Attributes
    ----------
    network_
        The trained network.
    encoder_
        What turns a raw table into the network's inputs.
    history_
        The training and validation loss of each epoch.

    Examples
    --------
    >>> X = {"area": np.random.default_rng(0).uniform(20, 200, 200)}
    >>> y = 3 * X["area"]
    >>> model = NeuralRuleRegressor("SegmentMoE", epochs=5).fit(X, y)
    >>> model.score(X, y) > 0.9
    True
    """

    def predict(self, X: Any) -> Floats:
        """The predicted number for each row.

        Parameters
        ----------
        X
            A table with the columns that the estimator was fitted on.
        """
        return self._values(X)[:, 0]
