"""syllog beside its peers on public tables: python -m benchmarks.tables DATA_FOLDER"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import comparisons, known_truth, sizes
from benchmarks.datasets import load_datasets
from benchmarks.learners import LEARNERS, as_categories
from benchmarks.reporting import show_frame, times
from benchmarks.runner import CACHED, ELSEWHERE, Runner
from syllog import RuleClassifier


def constraints(runner):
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
    for data in load_datasets(runner.folder, ["heloc"]):
        splits = [data.split(seed) for seed in range(runner.splits)]
        for name, model in (("free", RuleClassifier()), ("constrained", constrained)):
            aucs = [
                roc_auc_score(y_test, model.fit(X, y).predict_proba(X_test)[:, 1])
                for X, X_test, y, y_test in splits
            ]
            rows[name] = {"mean AUC": f"{np.mean(aucs):.4f}"}
    show_frame("heloc", pd.DataFrame(rows).T)


def prediction(runner):
    from xgboost import XGBClassifier

    rows = {}
    for data in load_datasets(runner.folder, ["adult", "heloc"]):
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


def commands(runner):
    table = Path(runner.folder, "uci", "german-credit.csv.gz")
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
    ordered = (
        comparisons.accuracy,
        comparisons.short,
        sizes.sizes,
        comparisons.steadiness,
        comparisons.few_rows,
        comparisons.strategies,
        known_truth.recovery,
        known_truth.interactions,
        constraints,
        prediction,
        commands,
    )
    parts = {part.__name__: part for part in ordered}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with uci/ and tables/, of <name>.csv.gz files")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tables", nargs="+", default=(), help="default: all")
    parser.add_argument("--skip", nargs="+", default=(), metavar="LEARNER[:TABLE]")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cached", nargs="*", choices=LEARNERS, default=CACHED)
    parser.add_argument("--cache", type=Path, default=Path(".cache/benchmarks"))
    for learner, what in ELSEWHERE.items():
        parser.add_argument(f"--{learner}", metavar="PYTHON", help=f"a Python that has {what}")
    arguments = parser.parse_args()
    runner = Runner(
        arguments.data,
        list(load_datasets(arguments.data, arguments.tables)),
        arguments.splits,
        arguments.cache,
        arguments.cached,
        arguments.skip,
        {learner: getattr(arguments, learner) for learner in ELSEWHERE},
    )
    for part in arguments.parts:
        parts[part](runner)


if __name__ == "__main__":
    main()
