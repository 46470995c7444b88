"""The experiments. Each tries one learner on one split of one table, and returns its figures."""

import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.learners import LEARNERS, rule_budget

FEW_ROWS = (20, 50, 200)
DRAWS = 3  # samples of the training rows for each split
RISKIEST = 0.3


def score(task, y, predicted):
    """R² for regression; AUC otherwise, as the mean of one-versus-rest over the test classes."""
    if task == "regression":
        return r2_score(y, predicted)
    return np.mean([roc_auc_score(y == k, predicted[:, k]) for k in np.unique(y)])


def prepared(learner, data, seed):
    """A function that fits some of a split's training rows, their labels, and the test rows."""
    prepare, fit, _ = LEARNERS[learner]
    y = data.y if data.task == "regression" else pd.Series(pd.factorize(data.y, sort=True)[0])
    X_train, X_test, y_train, y_test = replace(data, X=prepare(data.X), y=y).split(seed)
    if data.task == "multiclass":  # One row of a class of two would decide its share of the score.
        is_scored = y_test.map(y.value_counts()) > 2
        X_test, y_test = X_test[is_scored], y_test[is_scored]
    y_train, task, budget = y_train.to_numpy(), data.task, rule_budget(data)

    def fit_rows(rows=slice(None)):
        return fit(X_train.iloc[rows], y_train[rows], task, budget)

    return fit_rows, y_train, X_test, y_test.to_numpy()


def accuracy(learner, data, seed):
    fit, _, X_test, y_test = prepared(learner, data, seed)
    wall, processor = time.perf_counter(), time.process_time()
    model = fit()
    # The smaller of the two clocks, so that a busy machine cannot inflate a cached peer.
    seconds = min(time.perf_counter() - wall, time.process_time() - processor)
    return {
        "score": score(data.task, y_test, model.predict(X_test)),
        "size": int(model.size),
        "seconds": seconds,
        "strategy": model.strategy,
    }


def dice(first, second):
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def riskiest(risks):
    """The rows of highest risk. Of rows that tie, the first are taken."""
    return set(np.argsort(-risks, kind="stable")[: round(RISKIEST * len(risks))])


def steadiness(learner, data, seed):
    """How alike fits on random nine tenths of the rows are. Risk is that of the rarer class."""
    fit, y, X_test, _ = prepared(learner, data, seed)
    rng, rarer = np.random.default_rng(seed), np.bincount(y).argmin()
    models = [fit(rng.permutation(len(y))[: round(0.9 * len(y))]) for _ in range(DRAWS)]
    tops = [riskiest(model.predict(X_test)[:, rarer]) for model in models]
    figures = {"swapped": np.mean([1 - dice(*pair) for pair in combinations(tops, 2)])}
    if models[0].column_sets is not None:
        sets = [model.column_sets for model in models]
        figures["Dice"] = np.mean([dice(*pair) for pair in combinations(sets, 2)])
    return figures


def stratified_rows(y, n_rows, rng):
    """A sample with the two classes in their shares, but at least two rows of each."""
    ones = np.clip(round(n_rows * y.mean()), 2, n_rows - 2)
    drawn = [
        rng.permutation(np.flatnonzero(y == k))[:n] for k, n in enumerate([n_rows - ones, ones])
    ]
    return rng.permutation(np.concatenate(drawn))


def few_rows(learner, data, seed, n_rows):
    """Fits on `n_rows` rows. A table with fewer training rows gives them all."""
    fit, y, X_test, y_test = prepared(learner, data, seed)
    rng = np.random.default_rng(seed)
    predictions = [fit(stratified_rows(y, n_rows, rng)).predict(X_test) for _ in range(DRAWS)]
    return {
        "score": np.mean([score(data.task, y_test, predicted) for predicted in predictions]),
        "constant": np.mean([np.ptp(predicted[:, 1]) == 0 for predicted in predictions]),
    }


EXPERIMENTS = {
    "accuracy": accuracy,
    "steadiness": steadiness,
    **{f"{n_rows} rows": partial(few_rows, n_rows=n_rows) for n_rows in FEW_ROWS},
}


def measure(experiment, learner, data, seed):
    with warnings.catch_warnings(action="ignore"):
        return EXPERIMENTS[experiment](learner, data, seed)
