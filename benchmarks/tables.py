"""syllog beside EBM, XGBoost, RuleFit and FIGS: python -m benchmarks.tables DATA_FOLDER"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import PLANTED_RULES, load_datasets, planted, planted_logit
from benchmarks.learners import LEARNERS, as_categories
from benchmarks.measure import measure, measure_cached
from benchmarks.reporting import show_frame, timed, times
from syllog import RuleClassifier
from syllog.rules.formula import leaves


def accuracy(arguments):
    tables = list(load_datasets(arguments.data, arguments.tables))
    results = []
    for learner, (_, _, tasks) in LEARNERS.items():
        suited = [data for data in tables if data.task in tasks]
        suited = [data for data in suited if f"{learner}:{data.name}" not in arguments.skip]
        if suited and learner not in arguments.cached:
            measure(learner, suited[0], 0)  # imports and compilation are not part of a fit
        for data in suited:
            print(learner, data.name, file=sys.stderr)
            for seed in range(arguments.splits):
                if learner in arguments.cached:
                    result = measure_cached(learner, data, seed, arguments.cache)
                else:
                    result = measure(learner, data, seed)
                results.append(
                    {"task": group(data), "table": data.name, "learner": learner, **result}
                )
    for task, rows in pd.DataFrame(results).groupby("task"):
        means = rows.pivot_table(["score", "size", "seconds"], "table", "learner")
        show_task(task, means.reindex(columns=rows["learner"].unique(), level="learner"))


def group(data):
    return "many classes" if data.task == "multiclass" and data.y.nunique() > 10 else data.task


def show_task(task, means):
    cells = means["score"].map("{:.3f}".format) + means["seconds"].map(" ({:.2f})".format)
    cells["syllog's rules"] = means["size"]["syllog"].map("{:.0f}".format)
    summary = {
        "mean " + ("R²" if task == "regression" else "AUC"): means["score"]
        .mean()
        .map("{:.4f}".format),
        "median size": means["size"].median().map("{:,.0f}".format),
        "seconds, geometric mean": means["seconds"].apply(gmean).map("{:.3g}".format),
        "time over syllog's": means["seconds"]
        .div(means["seconds"]["syllog"], axis=0)
        .apply(gmean)
        .map("{:.1f}".format),
    }
    footer = pd.DataFrame({f"**{name}**": row for name, row in summary.items()}).T
    show_frame(f"{task}: score (seconds)", pd.concat([cells, footer]).fillna(""))


def recovery(arguments):
    true = sorted([(f"x{j}", op) for j, op, _ in sorted(tests)] for _, tests in PLANTED_RULES)
    rows = {}
    for seed in range(5):
        X, y = planted(seed)
        train, test = slice(21_000), slice(24_000, None)
        model, seconds = timed(RuleClassifier().fit, X[train], y[train])
        tests = [leaves(rule.condition) for rule in model.rules_.score_rules]
        found = sorted(
            [(leaf.column, getattr(leaf, "op", None)) for leaf in rule] for rule in tests
        )
        rows[seed] = {
            "rules": len(model.rules_),
            "exactly the true ones": "yes" if found == true else "no",
            "AUC": f"{roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]):.4f}",
            "true model's AUC": f"{roc_auc_score(y[test], planted_logit(X[test])):.4f}",
            "seconds": f"{seconds:.2f}",
        }
    show_frame("planted task, by seed", pd.DataFrame(rows).T)


def constraints(arguments):
    """What a lender would expect of heloc's columns, for the probability of "Good"."""
    rising = "ExternalRiskEstimate MSinceOldestTradeOpen MSinceMostRecentTradeOpen AverageMInFile"
    rising += " NumSatisfactoryTrades PercentTradesNeverDelq MSinceMostRecentDelq"
    rising += " MSinceMostRecentInqexcl7days"
    falling = "NumTrades60Ever2DerogPubRec NumTrades90Ever2DerogPubRec NumTradesOpeninLast12M"
    falling += " NumInqLast6M NumInqLast6Mexcl7days NetFractionRevolvingBurden"
    falling += " NetFractionInstallBurden NumBank2NatlTradesWHighUtilization"
    monotone = dict.fromkeys(rising.split(), 1) | dict.fromkeys(falling.split(), -1)
    special = {"MSinceMostRecentDelq": [-7], "MSinceMostRecentInqexcl7days": [-7]}
    constrained = RuleClassifier(monotone=monotone, special=special, min_coverage=0.01)
    rows = {}
    for data in load_datasets(arguments.data, ["heloc"]):
        splits = [data.split(seed) for seed in range(arguments.splits)]
        for name, model in (("free", RuleClassifier()), ("constrained", constrained)):
            aucs = [
                roc_auc_score(y_test, model.fit(X, y).predict_proba(X_test)[:, 1])
                for X, X_test, y, y_test in splits
            ]
            rows[name] = {"mean AUC": f"{np.mean(aucs):.4f}"}
    show_frame("heloc", pd.DataFrame(rows).T)


def prediction(arguments):
    from xgboost import XGBClassifier

    rows = {}
    for data in load_datasets(arguments.data, ["adult", "heloc"]):
        X, y = as_categories(data.X), pd.factorize(data.y)[0]
        million = X.iloc[np.random.default_rng(0).integers(len(X), size=1_000_000)]
        models = [RuleClassifier().fit(X, y), XGBClassifier(enable_categorical=True).fit(X, y)]
        ours, theirs = (min(times(3, m.predict_proba, million)) for m in models)
        rows[data.name] = {
            "syllog": f"{ours:.3f}",
            "XGBoost": f"{theirs:.3f}",
            "ratio": f"{theirs / ours:.1f}",
        }
    show_frame("seconds for a million rows", pd.DataFrame(rows).T)


def commands(arguments):
    table = Path(arguments.data, "uci", "german-credit.csv.gz")
    fit = ["fit", str(table), "--target", "target"]
    with tempfile.TemporaryDirectory() as empty_cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": empty_cache}

        def median(count, words):
            command = [sys.executable, "-m", "syllog", *words]
            options = {"env": environment, "check": True, "capture_output": True}
            return np.median(times(count, subprocess.run, command, **options))

        seconds = {
            "`syllog fit`, compiling": median(1, fit),
            "`syllog fit`": median(3, fit),
            "`syllog --help`": median(5, ["--help"]),
        }
    show_frame("whole process", pd.DataFrame({"seconds": seconds}).map("{:.2f}".format))


def main():
    parts = {
        part.__name__: part for part in (accuracy, recovery, constraints, prediction, commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with uci/ and tables/, of <name>.csv.gz files")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tables", nargs="+", default=(), help="default: all")
    parser.add_argument("--skip", nargs="+", default=(), metavar="LEARNER:TABLE")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cached", nargs="*", choices=LEARNERS, default=["EBM", "RuleFit"])
    parser.add_argument("--cache", type=Path, default=Path(".cache/benchmarks"))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)


if __name__ == "__main__":
    main()
