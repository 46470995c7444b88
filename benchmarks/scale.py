"""Time and peak memory on large tables: python -m benchmarks.scale memory|parquet|csv|spark.

The task is the planted one, with its rules moved to the first 50 columns. Each measurement runs in
a process of its own, after a small fit has loaded the libraries. Peak memory needs Linux.
"""

import argparse
import json
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy.special import expit, ndtri
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import PLANTED_BASE, PLANTED_DECOYS, PLANTED_RULES
from benchmarks.scale_spark import local_spark
from syllog import RuleClassifier, RuleSet, read_table
from syllog.cli import main as syllog

PART_CELLS = 25_000_000
NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
TRUTH = RuleSet.parse(
    f"{PLANTED_BASE} to 1\n"
    + "".join(
        f"{weight} to 1 if {' & '.join(f'x{j % 50} {op} {t}' for j, op, t in conditions)}\n"
        for weight, conditions in PLANTED_RULES
    )
)


def planted(seed, n_rows, n_columns=50, diffuse=False):
    """float32 columns. `diffuse` adds smooth effects, which no 30 rules can match."""
    rng = np.random.default_rng(seed)
    X = NORMAL[rng.integers(2**16, size=(n_columns, n_rows), dtype=np.uint16)].T
    for decoy, original in PLANTED_DECOYS.items():
        X[:, decoy] = 0.9 * X[:, original] + (1 - 0.9**2) ** 0.5 * X[:, decoy]
    logit = TRUTH.scores(X)[:, 1] + (X[:, 35:47] @ np.linspace(0.1, 0.5, 12) if diffuse else 0)
    return X, ((rng.random(n_rows) < expit(logit)) ^ (rng.random(n_rows) < 0.03)).astype(np.int8)


def as_arrow(X, y):
    return pa.table({**{f"x{j}": X[:, j] for j in range(X.shape[1])}, "y": y})


def write_parts(folder, n_rows, n_columns, diffuse):
    folder.mkdir()
    size = PART_CELLS // n_columns
    for part, start in enumerate(range(0, n_rows, size)):
        table = as_arrow(*planted(part, min(size, n_rows - start), n_columns, diffuse))
        path = folder / f"part-{part}.parquet"
        pyarrow.parquet.write_table(table, path, 125_000, use_dictionary=False)


def is_exact(rules):
    def conditions(rules):
        return {frozenset(rule.condition.operands) for rule in rules.score_rules}

    return len(rules) == len(TRUTH) and conditions(rules) == conditions(TRUTH)


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def measured(work):
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
    before, wall, processor = megabytes("VmRSS"), time.perf_counter(), time.process_time()
    result = work()
    return result, {
        "processor s": round(time.process_time() - processor, 2),
        "wall s": round(time.perf_counter() - wall, 2),
        "peak MB": megabytes("VmHWM"),
        "extra MB": megabytes("VmHWM") - before,
    }


def quality(model, n_columns, diffuse):
    X, y = planted(10**6, 200_000, min(n_columns, 50), diffuse)
    found = {"AUC": round(roc_auc_score(y, model.predict_proba(X)[:, 1]), 4)}
    if isinstance(model, RuleSet):
        found |= {"rules": len(model), "exact": not diffuse and is_exact(model)}
    return found


def fit_in_memory(learner, n_rows, diffuse):
    if learner == "LightGBM":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(verbose=-1)
    else:
        model = RuleClassifier(ramps=learner == "syllog")
    X, y = planted(0, n_rows, diffuse=diffuse)
    X = np.ascontiguousarray(X)
    model.fit(X[:2000], y[:2000])
    _, cost = measured(lambda: model.fit(X, y))
    return (
        cost | {"input MB": X.nbytes >> 20} | quality(getattr(model, "rules_", model), 50, diffuse)
    )


def fit_parquet(folder, n_columns, diffuse):
    RuleClassifier().fit(*planted(0, 2000))
    model, cost = measured(lambda: RuleClassifier().fit(folder / "parts", "y"))
    model.rules_.save(folder / "model.rules")
    return cost | quality(model.rules_, n_columns, diffuse)


def fit_spark(folder, n_columns, diffuse):
    with local_spark(folder) as spark:
        model = RuleClassifier().fit(spark.read.parquet(str(folder / "parts")), "y")
    return quality(model.rules_, n_columns, diffuse)


def score(folder, source, output):
    arguments = ["predict", folder / "model.rules", folder / source, "-o", folder / output]
    status, cost = measured(lambda: syllog(list(map(str, arguments))))
    assert status == 0
    return cost


def read_csv(reader, path):
    return measured(lambda: {"syllog": read_table, "pandas": pd.read_csv}[reader](path))[1]


def report(title, job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        print(title, json.dumps(pool.submit(job, *arguments).result()), flush=True)


def run(options, n_rows, n_columns, folder):
    size, diffuse = f"{n_rows:,} x {n_columns}", options.diffuse
    if options.job == "memory":
        # Without ramps, the smooth effects fill the model to its limit of 30 rules.
        for learner in ("syllog", *(["syllog, ramps=False"] if diffuse else []), "LightGBM"):
            report(f"{size} {learner}", fit_in_memory, learner, n_rows, diffuse)
    elif options.job == "csv":
        X, y = planted(0, n_rows, n_columns)
        pyarrow.csv.write_csv(as_arrow(X.round(4), y), folder / "data.csv")
        TRUTH.save(folder / "model.rules")
        for reader in ("syllog", "pandas"):
            report(f"{size} read by {reader}", read_csv, reader, folder / "data.csv")
        report(f"{size} predict", score, folder, "data.csv", "scored.csv")
    else:
        write_parts(folder / "parts", n_rows, n_columns, diffuse)
        if options.job == "spark":
            report(f"{size} in memory", fit_parts_in_memory, folder, n_columns, diffuse)
        report(
            f"{size} fit",
            fit_spark if options.job == "spark" else fit_parquet,
            folder,
            n_columns,
            diffuse,
        )
        if options.predict:
            report(f"{size} predict", score, folder, "parts", "scored.parquet")


def fit_parts_in_memory(folder, n_columns, diffuse):
    frame = read_table(folder / "parts")
    model = RuleClassifier().fit(frame.drop(columns="y"), frame["y"])
    return quality(model.rules_, n_columns, diffuse)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["memory", "parquet", "csv", "spark"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument(
        "--columns", type=int, nargs="+", default=[50], help="50 or more; memory has 50"
    )
    parser.add_argument("--diffuse", action="store_true", help="add smooth effects")
    parser.add_argument("--predict", action="store_true", help="also score the Parquet files")
    options = parser.parse_args()
    for n_rows in options.rows:
        for n_columns in options.columns:
            with TemporaryDirectory() as folder:
                run(options, n_rows, n_columns, Path(folder))


if __name__ == "__main__":
    main()
