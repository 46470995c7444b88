"""An honest score: the same learner, refitted, on rows that each refit never saw."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import clone, is_classifier

from syllog.errors import SyllogWarning
from syllog.learn.dataset import Dataset
from syllog.learn.losses import Floats
from syllog.learn.teacher import assign_folds
from syllog.progress import progress

FOLDS = 5
FEWEST_ROWS = 20
ROWS_FOR_ONE_FOLD = 10_000  # from here on, a fifth of the rows gives a steady score


@dataclass(frozen=True)
class Assessment:
    """`scores` maps each measure to the rules' figure and that of a model with no rule."""

    method: str
    scores: dict[str, tuple[float, float]]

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
    # As categoricals, columns keep in every fold the categories that a written rule may name.
    X = X.astype(dict.fromkeys(X.select_dtypes("string"), "category"))
    dataset = Dataset(X, dataset.y, dataset.weight)
    if dataset.weight is not None:
        dataset = dataset.take(np.flatnonzero(dataset.weight > 0))
    y, classify = dataset.y.to_numpy(), is_classifier(model)
    strata = dataset.y.factorize()[0] if classify else y
    if len(y) < FEWEST_ROWS or (classify and np.sort(np.bincount(strata))[-2] < FOLDS):
        return Assessment("There are too few rows to hold some out for a score.", {})
    if dataset.X.columns.empty:
        return Assessment("There is no column for a rule to use, so no score.", {})
    fold_of = assign_folds(strata, FOLDS, np.random.default_rng(seed))
    n_folds = 1 if len(y) >= ROWS_FOR_ONE_FOLD else FOLDS
    results = []
    with warnings.catch_warnings(), progress("Scoring on held-out rows", n_folds) as report:
        warnings.simplefilter("ignore", SyllogWarning)  # they would speak of a fold, not the file
        for fold in range(n_folds):
            train, test = dataset.take(fold_of != fold), dataset.take(fold_of == fold)
            results.append(_compare(train.fit(clone(model)), train, test))
            report(fold + 1)
    means = {name: np.mean([result[name] for result in results], axis=0) for name in results[0]}
    method = f"Scored by {FOLDS}-fold cross-validation on {len(y):,} rows"
    if n_folds == 1:
        method = (
            f"Scored on {len(test.y):,} held-out rows, by a refit on the other {len(train.y):,}"
        )
    scores = {name: (float(ours), float(base)) for name, (ours, base) in means.items()}
    caveat = "" if start is None else " If the kept rules came from them, the score is too high."
    return Assessment(f"{method}. The rules above use all rows.{caveat}", scores)


def _compare(model: Any, train: Dataset, test: Dataset) -> dict[str, tuple[float, float]]:
    if is_classifier(model):
        shares = np.average(_indicators(train, model.classes_), axis=0, weights=train.weight)
        truth = _indicators(test, model.classes_)
        ours, base = (
            _class_scores(truth, p, test.weight)
            for p in (model.predict_proba(test.X), np.broadcast_to(shares, truth.shape))
        )
    else:
        mean = np.full(len(test.y), np.average(train.y, weights=train.weight))
        ours, base = (_number_scores(test, guess) for guess in (model.predict(test.X), mean))
    return {name: (ours[name], base[name]) for name in ours}


def _indicators(rows: Dataset, classes: NDArray[Any]) -> NDArray[np.bool_]:
    return np.column_stack([(rows.y == label).to_numpy(dtype=bool) for label in classes])


def _class_scores(truth: NDArray[np.bool_], p: Floats, weight: Any) -> dict[str, float]:
    """A row of a class that the refit never saw counts as wrong, with a probability of 1e-15."""
    present = [k for k in range(truth.shape[1]) if 0 < truth[:, k].sum() < len(truth)]
    auc = [metrics.roc_auc_score(truth[:, k], p[:, k], sample_weight=weight) for k in present]
    surprise = -np.log(np.maximum((p * truth).sum(axis=1), 1e-15))
    return {
        "AUC": float(np.mean(auc)),
        "accuracy": float(np.average(truth[np.arange(len(p)), p.argmax(axis=1)], weights=weight)),
        "log loss": float(np.average(surprise, weights=weight)),
    }


def _number_scores(test: Dataset, guess: Floats) -> dict[str, float]:
    measures = {
        "R2": metrics.r2_score,
        "RMSE": metrics.root_mean_squared_error,
        "MAE": metrics.mean_absolute_error,
    }
    return {name: of(test.y, guess, sample_weight=test.weight) for name, of in measures.items()}
