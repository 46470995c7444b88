"""The benchmark tables, and synthetic tasks whose true rules are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import train_test_split

REGRESSION = {"abalone", "bike-sharing", "california-housing", "concrete", "wine-quality"}
EXACT = {"kr-vs-kp", "mushroom", "tic-tac-toe"}  # Their labels follow rules without noise.

PLANTED_BASE = -0.3
PLANTED_RULES = [
    (2.4, [(3, ">", 0.7), (17, "<=", -0.2)]),
    (2.0, [(55, ">", 0.0), (120, "<=", 0.0), (7, ">", 0.0)]),
    (-2.0, [(10, "<=", -1.2), (11, "<=", -0.8)]),
    (1.2, [(80, ">", 0.3), (81, ">", 0.3)]),
]
PLANTED_DECOYS = {4: 3, 18: 17, 12: 10, 13: 11}


@dataclass(frozen=True)
class Dataset:
    name: str
    X: pd.DataFrame
    y: pd.Series

    @property
    def task(self):
        if self.name in REGRESSION:
            return "regression"
        return "binary" if self.y.nunique() == 2 else "multiclass"

    @property
    def is_noisy(self):
        return self.task == "binary" and self.name not in EXACT

    def split(self, seed):
        """A 75/25 split, stratified for classes: X_train, X_test, y_train, y_test."""
        strata = None if self.task == "regression" else self.y
        return train_test_split(self.X, self.y, test_size=0.25, random_state=seed, stratify=strata)


def load_datasets(folder, names=()):
    """Every `<name>.csv.gz` in `folder`'s `uci` and `tables` folders, smallest file first."""
    paths = [path for part in ("uci", "tables") for path in Path(folder, part).glob("*.csv.gz")]
    for path in sorted(paths, key=lambda path: path.stat().st_size):
        name = path.name.removesuffix(".csv.gz")
        if not names or name in names:
            frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
            yield Dataset(name, frame.drop(columns="target"), frame["target"])


def planted_logit(X):
    logit = np.full(len(X), PLANTED_BASE)
    for weight, conditions in PLANTED_RULES:
        holds = [(X[:, j] > t) == (op == ">") for j, op, t in conditions]
        logit += weight * np.all(holds, axis=0)
    return logit


def planted(seed, n_rows=30_000, n_columns=200):
    """Normal columns, four decoys correlated 0.9 with true ones, 3% of labels flipped."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    for decoy, original in PLANTED_DECOYS.items():
        X[:, decoy] = 0.9 * X[:, original] + np.sqrt(1 - 0.9**2) * X[:, decoy]
    y = (rng.random(n_rows) < expit(planted_logit(X))) ^ (rng.random(n_rows) < 0.03)
    return X, y.astype(int)


def additive(seed, n_rows, task, interaction=0.0):
    """Five columns that each act alone and four idle ones, with numbers correlated 0.3.

    `interaction` is added to the score where x0 is positive and x5 is not.
    """
    rng = np.random.default_rng(seed)
    x = 0.3**0.5 * rng.standard_normal(n_rows) + 0.7**0.5 * rng.standard_normal((8, n_rows))
    kind = rng.choice(list("pqrst"), n_rows)
    score = 0.7 * x[0] - 1.0 * (x[1] > 0.5) + np.tanh(x[2]) + 0.7 * np.abs(x[3]) - 0.6
    score += 0.8 * np.isin(kind, ["p", "s"]) + interaction * ((x[0] > 0) & (x[5] <= 0))
    noise = rng.normal(size=n_rows) if task == "regression" else rng.logistic(size=n_rows)
    y = score + noise if task == "regression" else (score + noise > 0).astype(int)
    return pd.DataFrame(x.T).add_prefix("x").assign(kind=kind), y
