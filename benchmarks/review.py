"""Time counterfactuals, reason codes and the report: python -m benchmarks.review DATA [TABLE]"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.datasets import load_datasets
from benchmarks.reporting import timed, times
from syllog import RuleClassifier, SyllogWarning


def counterfactuals(rules, X, fixed):
    rows = X.sample(200, random_state=0).to_dict("records")
    rules.counterfactuals(rows[0])  # Loads the solver.
    results, seconds = zip(
        *(timed(rules.counterfactuals, r, fixed=fixed) for r in rows), strict=True
    )
    flips = [
        rules.predict(row | found[0].changes)[0] != rules.predict(row)[0]
        for row, found in zip(rows, results, strict=True)
        if found
    ]
    print(
        f"counterfactuals, {len(fixed)} columns fixed: {len(flips)} of {len(rows)} rows have one, "
        f"{sum(flips)} flip, {sum(found.proved for found in results)} proved; "
        f"median {np.median(seconds) * 1e3:.0f} ms, slowest {max(seconds) * 1e3:.0f} ms"
    )


def reasons(rules, X):
    text = X.sample(1_000_000, replace=True, random_state=0)
    coded = text.astype(dict.fromkeys(text.select_dtypes("string"), "category"))
    for name, rows in (("text", text), ("categorical", coded)):
        ours, plain = (
            min(times(3, function, rows)) for function in (rules.reasons, rules.predict_proba)
        )
        print(f"4 reasons for a million rows, {name} columns: {ours:.3f} s, {ours / plain:.1f}x")


def reports(rules, data, folder):
    table, model, page = (folder / name for name in ("data.csv", "model.rules", "report.html"))
    data.X.assign(target=data.y).to_csv(table, index=False)
    rules.save(model)
    for command in (["report", model, table, "-o"], ["fit", table, "--target=target", "--report"]):
        line = [sys.executable, "-m", "syllog", *command, page]
        line += ["--group", data.X.columns[0], "--compare", table]
        _, seconds = timed(subprocess.run, line, check=True, capture_output=True)
        print(f"syllog {command[0]}: {seconds:.1f} s, {page.stat().st_size / 1e6:.2f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder with uci/ and tables/")
    parser.add_argument("table", nargs="?", default="adult", help="a table with classes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SyllogWarning)  # Of categories that the split left out.
    [data] = load_datasets(arguments.folder, [arguments.table])
    X_train, X_test, y_train, _ = data.split(0)
    rules = RuleClassifier().fit(X_train, y_train).rules_
    print(f"{data.name}: {len(rules)} rules, {rules.n_conditions} conditions")
    for fixed in ((), rules.columns_used[::2]):
        counterfactuals(rules, X_test, fixed)
    reasons(rules, data.X)
    with tempfile.TemporaryDirectory() as folder:
        reports(rules, data, Path(folder))


if __name__ == "__main__":
    main()
