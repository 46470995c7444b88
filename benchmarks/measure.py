"""One learner on one split of one table: score, size and time."""

import json
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.learners import LEARNERS, rule_budget


def score(task, y, predicted):
    """R² for regression; AUC otherwise, as the mean of one-versus-rest over the test classes."""
    if task == "regression":
        return r2_score(y, predicted)
    return np.mean([roc_auc_score(y == k, predicted[:, k]) for k in np.unique(y)])


def measure(learner, data, seed):
    prepare, fit, _ = LEARNERS[learner]
    y = data.y if data.task == "regression" else pd.Series(pd.factorize(data.y, sort=True)[0])
    X_train, X_test, y_train, y_test = replace(data, X=prepare(data.X), y=y).split(seed)
    with warnings.catch_warnings(action="ignore"):
        wall, processor = time.perf_counter(), time.process_time()
        predict, size = fit(X_train, y_train.to_numpy(), data.task, rule_budget(data))
        # The smaller of the two clocks, so that a busy machine cannot inflate a cached peer.
        seconds = min(time.perf_counter() - wall, time.process_time() - processor)
        result = score(data.task, y_test.to_numpy(), predict(X_test))
    return {"score": float(result), "size": int(size), "seconds": seconds}


def measure_cached(learner, data, seed, cache):
    path = cache / f"{learner}-{data.name}-{seed}.json"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(learner, data, seed)))
    return json.loads(path.read_text())
