"""An honest score: the same learner, refitted, on rows that each refit never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import clone, is_classifier

from syllog.errors import quietly
from syllog.learn.dataset import Dataset
from syllog.learn.folds import assign_folds
from syllog.learn.losses import Floats
from syllog.progress import progress
from syllog.tables import Categories, Column, Value, as_column, conform

FOLDS = 5
FEWEST_ROWS = 20
ROWS_FOR_ONE_FOLD = 10_000  # from here on, a fifth of the rows gives a steady score


@dataclass(frozen=True)
class Assessment:
    """`scores` maps each measure to the rules' figure and that of a model with no rule.

    `refits` has each refitted estimator, with the rows that it never saw.
    """

    method: str
    scores: dict[str, tuple[float, float]]
    refits: tuple[tuple[Any, Dataset], ...] = ()

    def lines(self) -> list[str]:
        if not self.scores:
            return [self.method]
        rows = [
            f"{name:<10}{ours:>#12.4g}{base:>#12.4g}" for name, (ours, base) in self.scores.items()
        ]
        return [self.method, f"{'':<10}{'rules':>12}{'no rules':>12}", *rows]


def assess(model: Any, dataset: Dataset, seed: int = 0) -> Assessment:
    """Cross-validate a fitted estimator's settings, averaging each measure over the folds."""
    start = getattr(model, "start_from", None)
    needed = () if start is None else model.rules_.columns_used
    X = dataset.X.drop(columns=[name for name in model.left_out_ if name not in needed])
    dataset = Dataset(X, dataset.y, dataset.weight).as_categories()
    if dataset.weight is not None:
        dataset = dataset.take(np.flatnonzero(dataset.weight > 0))
    y, classify = dataset.y.to_numpy(), is_classifier(model)
    strata = dataset.y.factorize()[0] if classify else y
    if dataset.X.columns.empty:
        return Assessment("There is no column for a rule to use, so no score.", {})
    fold_of = deal_folds(dataset.X, strata, seed)
    variety = [len(np.unique(strata[fold_of == fold])) for fold in range(FOLDS)]
    if len(y) < FEWEST_ROWS or min(variety) < 1 + classify:
        return Assessment("There are too few rows to hold some out for a score.", {})
    n_folds = 1 if len(y) >= ROWS_FOR_ONE_FOLD else FOLDS
    results, refits = [], []
    # Warnings would speak of a fold, and not of the file.
    with quietly(), progress("Scoring on held-out rows", n_folds) as report:
        for fold in range(n_folds):
            train, test = dataset.take(fold_of != fold), dataset.take(fold_of == fold)
            refits.append((train.fit(clone(model)), test))
            results.append(_compare(refits[-1][0], train, test))
            report(fold + 1)
    means = {name: np.mean([result[name] for result in results], axis=0) for name in results[0]}
    method = f"Scored by {FOLDS}-fold cross-validation on {len(y):,} rows"
    if n_folds == 1:
        method = (
            f"Scored on {len(test.y):,} held-out rows, by a refit on the other {len(train.y):,}"
        )
    scores = {name: (float(ours), float(base)) for name, (ours, base) in means.items()}
    caveat = "" if start is None else " If the kept rules came from them, the score is too high."
    if getattr(model, "class_weight", None):
        caveat += " The score weighs the classes as they occur, and the rules do not."
    return Assessment(f"{method}. The rules above use all rows.{caveat}", scores, tuple(refits))


def deal_folds(X: pd.DataFrame, strata: NDArray[Any], seed: int) -> NDArray[np.intp]:
    """Where rows are too varied to repeat by chance, copies of a row go into one fold."""
    pairs = len(X) ** 2 / 2
    for name in X:
        pairs *= (X[name].value_counts(normalize=True, dropna=False) ** 2).sum()
    keys = pd.util.hash_pandas_object(X, index=False) if pairs < 1 else np.arange(len(X))
    _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    return assign_folds(strata[first], FOLDS, np.random.default_rng(seed))[copy_of]


def _compare(model: Any, train: Dataset, test: Dataset) -> dict[str, tuple[float, float]]:
    if is_classifier(model):
        classes = model.rules_.classes
        shares = np.average(_indicators(train.y, classes), axis=0, weights=train.weight)
        truth = _indicators(test.y, classes)
        predicted, p = model.rules_.predict_with_proba(test.X)
        right = (_indicators(predicted, classes) & truth).sum(axis=1) > 0
        ours = _class_scores(truth, p, right, test.weight)
        constant = np.broadcast_to(shares, truth.shape)
        base = _class_scores(truth, constant, truth[:, shares.argmax()], test.weight)
    else:
        mean = np.full(len(test.y), np.average(train.y, weights=train.weight))
        ours, base = (_number_scores(test, guess) for guess in (model.predict(test.X), mean))
    return {name: (ours[name], base[name]) for name in ours}


def _indicators(labels: Any, classes: Sequence[Value]) -> NDArray[np.bool_]:
    """Shaped (rows, classes). A label that is none of the classes has no true cell."""
    data = conform(as_column(labels, "target"), Column("target", "category"))
    assert isinstance(data, Categories)
    return np.array([[level == label for label in classes] for level in data.levels])[data.codes]


def _class_scores(
    truth: NDArray[np.bool_], p: Floats, right: NDArray[np.bool_], weight: Any
) -> dict[str, float]:
    """A row of a class that the refit never saw counts as wrong, with a probability of 1e-15."""
    present = [k for k in range(truth.shape[1]) if 0 < truth[:, k].sum() < len(truth)]
    auc = [metrics.roc_auc_score(truth[:, k], p[:, k], sample_weight=weight) for k in present]
    surprise = -np.log(np.maximum((p * truth).sum(axis=1), 1e-15))
    return {
        "AUC": float(np.average(auc, weights=truth[:, present].sum(axis=0))),
        "accuracy": float(np.average(right, weights=weight)),
        "log loss": float(np.average(surprise, weights=weight)),
    }


def _number_scores(test: Dataset, guess: Floats) -> dict[str, float]:
    measures = {
        "R2": metrics.r2_score,
        "RMSE": metrics.root_mean_squared_error,
        "MAE": metrics.mean_absolute_error,
    }
    return {name: of(test.y, guess, sample_weight=test.weight) for name, of in measures.items()}
