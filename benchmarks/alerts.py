"""Held-out cases caught within a budget of alerts: python -m benchmarks.alerts DATA [TABLE ...]

Rules are chosen to fit the budget on the training rows. Where they flag more than the budget on the
held-out rows, their cases are scaled down to it. XGBoost flags just its riskiest held-out rows.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.datasets import load_datasets
from benchmarks.learners import as_categories, fit_xgboost, one_hot
from benchmarks.reporting import show_header, show_row
from syllog import AlertRules

TABLES = ("insurance-fraud", "bank-marketing", "credit-card-default", "thyroid-sick")


def within_budget(covers, y, train, budget):
    """The rows that a peer's rules flag: the most precise first, skipping those that do not fit."""
    flagged = np.zeros(len(y), dtype=bool)
    for rows in sorted(covers, key=lambda rows: -y[train][rows[train]].mean()):
        is_useful = y[train][rows[train]].mean() > y[train].mean()
        if is_useful and (flagged | rows)[train].mean() <= budget:
            flagged |= rows
    return flagged


def tree_leaves(X, y, train):
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X.iloc[train], y[train])
    leaves = tree.apply(X)
    return [leaves == leaf for leaf in np.unique(leaves)]


def skope_rules(X, y, train):
    """Its default least precision, 0.5, would leave it no rule where cases are rare."""
    from imodels import SkopeRulesClassifier

    model = SkopeRulesClassifier(precision_min=y[train].mean(), max_depth=[3, 4], random_state=0)
    model.fit(X.iloc[train].to_numpy(), y[train], feature_names=list(X))
    return [X.eval(str(rule)).to_numpy() for rule in model.rules_]


def caught(flagged, y, budget):
    return y[flagged].sum() * min(1, budget * len(y) / max(flagged.sum(), 1))


def measure(data, seed, budget):
    """One split's figures. The rarer class is the case."""
    y = (data.y == data.y.value_counts().idxmin()).to_numpy().astype(int)
    train, test = (part.index.to_numpy() for part in data.split(seed)[:2])
    model = AlertRules(budget).fit(data.X.iloc[train], y[train])
    flagged = model.predict(data.X.iloc[test]) == 1
    figures = {"AlertRules": caught(flagged, y[test], budget)}
    coded = one_hot(data.X)
    for name, find in (("depth-4 tree", tree_leaves), ("SkopeRules", skope_rules)):
        theirs = within_budget(find(coded, y, train), y, train, budget)
        figures[name] = caught(theirs[test], y[test], budget)
    coded = as_categories(data.X)
    predict = fit_xgboost(coded.iloc[train], y[train], "binary", None).predict
    riskiest = np.argsort(-predict(coded.iloc[test])[:, 1])[: int(budget * len(test))]
    figures["XGBoost"] = float(y[test][riskiest].sum())
    size = {"rules": len(model.rules_.implications), "size": model.rules_.size - 1}
    return figures | {"flagged %": 100 * flagged.mean()} | size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder with uci/ and tables/")
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--budget", type=float, default=0.05)
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for at, data in enumerate(load_datasets(arguments.folder, arguments.tables)):
        splits = [measure(data, seed, arguments.budget) for seed in range(arguments.splits)]
        means = pd.DataFrame(splits).mean()
        if not at:
            show_header("table", *means.index, "of XGBoost")
        share = means["AlertRules"] / means["XGBoost"]
        show_row(data.name, *(f"{x:.1f}" for x in means), f"{share:.0%}")


if __name__ == "__main__":
    main()
