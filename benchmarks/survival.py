"""Time to an event: held-out concordance beside Cox's model, and planted hazard ratios.

Run it as `python -m benchmarks.survival FOLDER`. The folder holds gbsg2.csv.gz, whas500.csv.gz and
aids.csv.gz as scikit-survival ships them, with the outcome in the columns `time` and `event`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from syllog import RuleSurvival
from syllog.errors import quietly
from syllog.learn.survival.risk_sets import RIDGE

TABLES = ("gbsg2", "whas500", "aids")
SIZE = 15
CODES = {"aids": ["ivdrug", "raceth", "txgrp"]}  # These numbers stand for categories.


def held_out(folder, name, repeats):
    table = pd.read_csv(folder / f"{name}.csv.gz").astype(dict.fromkeys(CODES.get(name, []), str))
    X, y = table.drop(columns=["time", "event"]), Surv.from_arrays(table.event, table.time)
    numbers = pd.get_dummies(X, drop_first=True, dtype=float)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    for train, test in folds.split(X, y["event"]):
        with quietly():
            model = RuleSurvival(max_size=SIZE, n_jobs=1).fit(X.iloc[train], y[train])
            hazards = model.predict(X.iloc[test])
        cox = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(alpha=1.0))
        cox.fit(numbers.iloc[train], y[train])
        yield {
            "table": name,
            "rules": concordance_index_censored(y["event"][test], y["time"][test], hazards)[0],
            "Cox": cox.score(numbers.iloc[test], y[test]),
            "size": model.rules_.size,
            "Cox terms": numbers.shape[1],
            "weight gap": weight_gap(model.rules_, X.iloc[train], y[train]),
        }


def weight_gap(rules, X, y):
    """The most that a log hazard ratio differs from scikit-survival's on the same terms."""
    theirs = CoxPHSurvivalAnalysis(alpha=RIDGE, ties="breslow").fit(rules.activations(X), y).coef_
    return np.abs(rules.weights[1:, 0] - theirs).max()


def planted(seed, n_rows=5000):
    """Ratios of 2, 0.5 and 3 among ten columns, with a rising hazard, ties and censoring."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 10, (n_rows, 10))).add_prefix("x")
    hazard = 2.0 ** (X.x0 > 6) * 0.5 ** (X.x1 > 4) * 3.0 ** ((X.x2 > 4) & (X.x3 > 5))
    months = np.ceil(40 * rng.weibull(1.5, n_rows) / hazard ** (1 / 1.5))
    left = rng.integers(1, 80, n_rows)
    y = {"time": np.minimum(months, left), "event": months <= left}
    rules = RuleSurvival(n_jobs=1).fit(X, y).rules_
    return "; ".join(
        " ".join(line.split("#")[0].split()) for line in str(rules).split("\n") if line[:1] == "*"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=4, help="of five-fold cross-validation")
    given = parser.parse_args()
    rows = pd.DataFrame(x for name in TABLES for x in held_out(given.folder, name, given.repeats))
    means = rows.groupby("table", sort=False).mean()
    means["weight gap"] = rows.groupby("table")["weight gap"].max()
    print(means.round(4), means[["rules", "Cox"]].mean().round(4), sep="\n")
    for seed in range(5):
        print(planted(seed))


if __name__ == "__main__":
    main()
