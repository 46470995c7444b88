"""Scorecards beside optbinning and FasterRisk: python -m benchmarks.scorecards DATA_FOLDER"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.datasets import load_datasets
from benchmarks.reporting import show_frame
from benchmarks.runner import Runner

PEERS = ("optbinning", "fasterrisk")


def compare(runner, ours, theirs):
    """Each table's mean over the splits, the mean of those, and how the two learners differ."""
    results = runner.results("accuracy", [ours, theirs], runner.noisy)
    figures = ["score", "size", "seconds"]
    by_table = results.pivot_table(figures, "table", "learner", sort=False)
    shown = pd.concat([by_table, by_table.mean().to_frame("mean").T])
    shown.columns = [f"{learner} {figure}" for figure, learner in shown.columns]
    show_frame(f"{ours} and {theirs}", shown.map("{:.3f}".format))
    lead = by_table["score", ours] - by_table["score", theirs]
    speed = by_table["seconds", theirs] / by_table["seconds", ours]
    total = by_table["seconds"].sum()
    print(
        f"{ours} has the higher AUC on {(lead > 0).sum()} of {len(lead)} tables, with a median "
        f"lead of {lead.median():+.4f}. It is {total[theirs] / total[ours]:.1f} times as fast in "
        f"all, {speed.median():.1f} times on the median table, and at least {speed.min():.1f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with uci/ and tables/, of <name>.csv.gz files")
    parser.add_argument("--peers", required=True, metavar="PYTHON", help="a Python that has both")
    parser.add_argument("--tables", nargs="+", default=(), help="default: all")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--bedside-splits", type=int, default=1, help="FasterRisk is slow")
    parser.add_argument("--cache", type=Path, default=Path(".cache/benchmarks"))
    arguments = parser.parse_args()
    tables = list(load_datasets(arguments.data, arguments.tables))
    pythons = dict.fromkeys(PEERS, arguments.peers)
    runner = Runner(arguments.data, tables, arguments.splits, arguments.cache, pythons=pythons)
    compare(runner, "scorecard", "optbinning")
    compare(replace(runner, splits=arguments.bedside_splits), "bedside", "fasterrisk")


if __name__ == "__main__":
    main()
