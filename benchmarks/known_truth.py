"""Whether syllog finds the true rules of synthetic tasks, and no others."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import PLANTED_RULES, additive, planted, planted_logit
from benchmarks.learners import column_sets, fit_rules
from benchmarks.reporting import show_frame, timed
from syllog import RuleClassifier
from syllog.rules import leaves


def recovery(runner):
    true = sorted(sorted((f"x{j}", op) for j, op, _ in tests) for _, tests in PLANTED_RULES)
    rows = {}
    for seed in range(5):
        X, y = planted(seed)
        train, test = slice(21_000), slice(24_000, None)
        model, seconds = timed(RuleClassifier().fit, X[train], y[train])
        tests = [leaves(rule.condition) for rule in model.rules_.score_rules]
        found = sorted(
            sorted((leaf.column, getattr(leaf, "op", "")) for leaf in rule) for rule in tests
        )
        rows[seed] = {
            "rules": len(model.rules_),
            "exactly the true ones": "yes" if found == true else "no",
            "strategy": model.strategy_,
            "AUC": f"{roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]):.4f}",
            "true model's AUC": f"{roc_auc_score(y[test], planted_logit(X[test])):.4f}",
            "seconds": f"{seconds:.2f}",
        }
    show_frame("planted task, by seed", pd.DataFrame(rows).T)


def interactions(runner):
    """How often a rule joins columns that act alone, and how often it joins two that do not."""

    def fits(task, n_rows, interaction):
        for seed in range(20):
            X, y = additive(seed, n_rows, task, interaction)
            yield column_sets(fit_rules(X, y, task).rules_)

    rows = {}
    for task, n_rows in product(("binary", "regression"), (1_000, 3_000, 10_000)):
        false = [any(len(names) > 1 for names in fit) for fit in fits(task, n_rows, 0.0)]
        found = [any({"x0", "x5"} <= names for names in fit) for fit in fits(task, n_rows, 2.0)]
        rows[f"{task}, {n_rows:,} rows"] = {
            "additive truth: a rule on two columns": np.mean(false),
            "planted interaction: found": np.mean(found),
        }
    shares = pd.DataFrame(rows).T
    shares.loc["**all**"] = shares.mean()
    show_frame("share of 20 fits", shares.map("{:.1%}".format))
