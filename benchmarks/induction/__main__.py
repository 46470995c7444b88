"""python -m benchmarks.induction EXPERIMENT... [--data FOLDER] [--plots FOLDER]"""

import argparse
import warnings
from pathlib import Path

from benchmarks.induction import experiments
from benchmarks.induction.learners import MEDIAN_ONLY, OURS, PEERS

EXPERIMENTS = (
    "uci",
    "synthetic",
    "noise",
    "distractors",
    "recovery",
    "concepts",
    "echoes",
    "latency",
    "rules",
    "ablations",
)
LEARNERS = [*OURS, *MEDIAN_ONLY, *PEERS]


def show_uci(results):
    for share, rows in results.groupby("share"):
        table = rows.pivot_table("accuracy", "table", "learner", sort=False)
        table.loc["mean"] = table.mean()
        print(f"from {share:.0%} of the rows\n{table.round(1).to_string()}\n")


def show_synthetic(name, results, folder):
    varying = results.loc[:, results.nunique() > 1]
    print(varying.round(2).to_string(index=False))
    if folder:
        from benchmarks.induction import plots

        getattr(plots, name)(results).savefig(folder / f"induction-{name}.png", dpi=110)


def run(name, options):
    bench = experiments.Bench(options.learners, options.cache)
    if name == "uci":
        show_uci(bench.uci(options.data))
    elif name == "concepts":
        print(bench.concepts().round(1).to_string(index=False))
    elif name == "echoes":
        for learner, table in bench.echoes(options.data).items():
            table.loc["mean"] = table.mean()
            print(f"{learner}\n{table.round(2).to_string()}\n")
    elif name == "synthetic":
        table = bench.synthetic()[["test", "learner", "accuracy", "error", "exact"]]
        print(table.round(1).to_string(index=False))
    elif name == "latency":
        print(experiments.latency().round(1).to_string())
    elif name == "ablations":
        print(experiments.ablations(options.weights, options.data).round(1).to_string())
    elif name == "rules":
        for table, rules, accuracy in experiments.induced_rules(options.data):
            print(f"# {table}: {accuracy:.1f}%\n{rules}")
    else:
        show_synthetic(name, getattr(bench, name)(), options.plots)


def main():
    parser = argparse.ArgumentParser(description="Benchmark zero-shot rule induction.")
    parser.add_argument("experiments", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--data", type=Path, default="data", help="the folder that holds uci/")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--plots", type=Path, help="write the plots to this folder")
    parser.add_argument("--weights", type=Path, default="ablations", help="a folder of weights")
    parser.add_argument("--cache", type=Path, default=".cache/induction", help="peers' results")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name in options.experiments:
            print(f"== {name}")
            run(name, options)


if __name__ == "__main__":
    main()
