"""What every scikit-learn estimator that learns a `RuleSet` has in common."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from syllog.errors import SyllogError, warn
from syllog.learn.prepare.examples import ClassWeight, Examples, check_examples
from syllog.rules import Floats, RuleSet, label_array
from syllog.tables import Table, as_table


class TableEstimator(BaseEstimator):
    """An estimator that takes tables as they come.

    A subclass starts its `fit` with `_examples`, and passes what it predicts on through `_table`.
    """

    def _examples(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        class_weight: ClassWeight = None,
        keep: Collection[str] = (),
        groups: Any = None,
        exposure: Any = None,
        environments: Any = None,
    ) -> Examples:
        """Check the training data, and set the fitted attributes that describe it."""
        examples = check_examples(
            X,
            flat(y),
            sample_weight,
            classify=is_classifier(self),
            class_weight=class_weight,
            keep=as_names(keep),
            groups=groups,
            exposure=exposure,
            environments=environments,
            positive=getattr(self, "positive", None),
        )
        self._describe(examples, y)
        return examples

    def _describe(self, examples: Examples, y: Any) -> None:
        self._names = examples.table.names
        self.n_features_in_ = len(self._names)
        self.left_out_ = examples.left_out
        self.unstable_ = examples.unstable
        self.entity_ = examples.entity
        self.__dict__.pop("feature_names_in_", None)
        if examples.table.named:
            self.feature_names_in_ = np.array(self._names, dtype=object)
        if examples.classes is not None:
            self.positive_ = examples.positive
            self.classes_ = label_array(examples.classes)
            if isinstance(dtype := getattr(y, "dtype", None), np.dtype) and dtype.kind in "biufU":
                self.classes_ = self.classes_.astype(dtype)

    def _table(self, X: Any) -> Table:
        """Columns match by name. Where either side has no names, they match by position."""
        if not hasattr(self, "n_features_in_"):  # the check takes longer than predicting a row
            check_is_fitted(self)
        table = as_table(X)
        if table.named and (
            hasattr(self, "feature_names_in_") or set(table.names) <= {*self._names}
        ):
            return table
        if len(table.names) != self.n_features_in_:
            raise SyllogError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input; give the columns that it was fitted on"
            )
        if hasattr(self, "feature_names_in_"):
            warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names; its columns are taken in their order, so give a data frame"
            )
        return Table(self._names, table.n_rows, lambda at: table[table.names[at]])

    def _rows(self, X: Any) -> Any:
        """`_table`, but a dict stays as it is: a `RuleSet` scores one row fastest from that."""
        return X if isinstance(X, dict) and hasattr(self, "feature_names_in_") else self._table(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class BaseRuleSetClassifier(ClassifierMixin, TableEstimator):
    """A classifier that predicts with its `rules_` and nothing else."""

    rules_: RuleSet

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row.

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        """
        rows = self._rows(X)
        return self.rules_.predict(rows).astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shaped (rows, classes).

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        """
        rows = self._rows(X)
        return self.rules_.predict_proba(rows)


class BaseRuleSetRegressor(RegressorMixin, TableEstimator):
    """A regressor that predicts with its `rules_` and nothing else."""

    rules_: RuleSet

    def predict(self, X: Any) -> Floats:
        """The predicted number for each row.

        Parameters
        ----------
        X : table
            Columns match by name, or by position where either side has no names.
        """
        rows = self._rows(X)
        return self.rules_.predict(rows)


def to_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed from any of scikit-learn's forms of `random_state`."""
    return int(check_random_state(random_state).randint(2**31))


def as_names(names: Collection[str] | None) -> Collection[str]:
    """The names, where a lone string is one name and not its letters."""
    return [names] if isinstance(names, str) else () if names is None else names


def flat(y: Any) -> Any:
    """A table of one column counts as that column, with scikit-learn's usual warning."""
    if tuple(getattr(y, "shape", ()))[1:] != (1,):
        return y
    message = "A column-vector y was passed when a 1d array was expected; pass the column itself"
    warnings.warn(message, DataConversionWarning, stacklevel=4)
    return np.asarray(y)[:, 0]
