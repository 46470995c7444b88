"""Monitoring and reasons by column on real tables: `python -m benchmarks.signoff FOLDER`.

A model learns from half of each table. Fresh samples are drawn from the other half, and a planted
shift draws the rows above the median of the model's main column three times as often as the others.
"""

import sys
from pathlib import Path

import numpy as np

import syllog
from syllog.errors import quietly

TABLES = ("heloc", "credit-card-default", "telco-churn")
SIZES = (50, 1000)
DRAWS = 100


def measure(path: Path) -> str:
    rng, rows = np.random.default_rng(0), syllog.read_table(path).sample(frac=1, random_state=0)
    half = min(len(rows) // 2, 5000)
    train, fresh = rows[:half], rows[half:]
    rules = syllog.RuleClassifier().fit(train.drop(columns="target"), train["target"]).rules_
    rules, fresh = syllog.with_shares(rules, train), fresh[list(rules.columns_used)]
    main = fresh[next(x for x in rules.groups if x and fresh[x].dtype.kind in "iuf")]
    odds = np.where(main > main.median(), 3, 1)

    def alarms(size: int, weights: np.ndarray | None) -> int:
        draws = (
            fresh.sample(size, weights=weights, replace=True, random_state=rng)
            for _ in range(DRAWS)
        )
        return sum(syllog.monitor(rules, draw).drifted for draw in draws)

    declined = fresh[rules.predict(fresh) == rules.positive]
    named = rules.reasons(declined, 4, by="column").filter(like="_column")
    repeats = (named.nunique(axis=1) < named.count(axis=1)).sum()
    return (
        f"alarms in {DRAWS} draws of {SIZES} rows: unchanged {[alarms(n, None) for n in SIZES]}, "
        f"shifted {[alarms(n, odds) for n in SIZES]}; of {len(declined)} declines, {repeats} "
        f"repeat a column and {(named.count(axis=1) == 0).sum()} have no reason"
    )


if __name__ == "__main__":
    with quietly():
        for name in TABLES:
            print(f"{name}: {measure(Path(sys.argv[1], f'{name}.csv.gz'))}", flush=True)
