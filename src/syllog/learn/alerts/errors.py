"""A model's errors as a target, so that alert rules can show where it fails."""

import os
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from syllog.errors import SyllogError
from syllog.learn.prepare.binning import as_categories
from syllog.learn.prepare.examples import one_per_row, series_name
from syllog.learn.prepare.exposure import rates_in
from syllog.rules import RuleSet, label_key
from syllog.tables import Column, as_column, conform

RIGHT, WRONG = "right", "wrong"
WORST_SHARE = 0.1  # A number is never just right, so the largest tenth of the errors count.


def errors_of(model: Any, X: Any, y: Any) -> pd.Series:
    """Whether the model's prediction for each row is "right" or "wrong".

    Parameters
    ----------
    model : RuleSet, path or fitted estimator
        Anything with `predict`, or a file of rules.
    X : table
        The rows. Those that the model learned from hide its errors, so give others.
    y : column
        Each row's true class or number. Of numbers, the largest tenth of the errors are "wrong".
        Where rules predict a rate, the error is that of the rate times the row's exposure.

    Returns
    -------
    pandas.Series
        It is named "prediction".

    Examples
    --------
    >>> rules = RuleSet.parse('-1 to "bad"\\n+2 to "bad" if late > 0')
    >>> errors_of(rules, {"late": [0, 3]}, ["bad", "bad"]).tolist()
    ['wrong', 'right']
    """
    model = RuleSet.load(model) if isinstance(model, str | os.PathLike) else model
    if not hasattr(model, "predict"):
        raise SyllogError("errors_of has no predict method; give a fitted model or a .rules file")
    rules = getattr(model, "rules_", model)
    header = rules.header if isinstance(rules, RuleSet) else None
    if header and header.baseline:
        raise SyllogError(
            "errors_of cannot compare a hazard with a time or an event; judge a model of "
            "survival by its report"
        )
    name = series_name(y, "target")
    predicted = as_column(model.predict(X), "prediction")
    truth = one_per_row(y, name, len(predicted))
    if truth.missing().any():
        raise SyllogError(
            f"the target {name!r} is missing in row {truth.missing().argmax() + 1}; "
            "fill such rows in or remove them"
        )
    if _predicts_numbers(model):
        true, said = (conform(x, Column(name, "number")).values for x in (truth, predicted))  # type: ignore[union-attr]
        if header and header.exposure:
            said = said * rates_in(rules, X, true)[1]
        sizes = np.abs(true - said)
        is_wrong = sizes > np.quantile(sizes, 1 - WORST_SHARE)
    else:
        true, said = (
            np.array([*map(repr, map(label_key, labels.levels))])[labels.codes]
            for labels in (as_categories(truth, name), as_categories(predicted, name))
        )
        is_wrong = true != said
        if is_wrong.all() and len({*true}) > 1 and {*true}.isdisjoint(said):
            raise SyllogError(
                f"the model predicts none of the labels in {name!r}; check that they have its "
                'spelling and type, since the text "1" is not the number 1'
            )
    return pd.Series(np.where(is_wrong, WRONG, RIGHT), name="prediction")


def mistakes(model: Any, X: Any, y: Any) -> pd.Series:
    """`errors_of`, where there are both right and wrong rows to tell apart."""
    errors = errors_of(model, X, y)
    if errors.nunique() == 1:
        raise SyllogError(
            f"the model does equally well on every row (all count as {errors[0]}), so no part "
            "stands out; check the target, or give rows that the model did not learn from"
        )
    return errors


def _predicts_numbers(model: Any) -> bool:
    if isinstance(model, RuleSet):
        return model.classes is None
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)
