"""How short and how faithful the rules are that `to_rules` gives for a default network.

python -m benchmarks.neural_rules           # MONK-2
python -m benchmarks.neural_rules FOLDER    # adult and telco-churn
"""

import argparse
import itertools

import numpy as np
import pandas as pd
import torch

from benchmarks.datasets import load_datasets
from syllog import NeuralRuleClassifier


def monk_2(n_rows, seed):
    """Rows with exactly two of six columns at their first value. The test is the whole table."""
    values = np.array(list(itertools.product(*map(range, (3, 3, 2, 3, 4, 2))))) + 1
    X = pd.DataFrame(values, columns=[f"a{at}" for at in range(1, 7)]).astype("category")
    y = (values == 1).sum(axis=1) == 2
    rows = np.random.default_rng(seed).permutation(len(X))[:n_rows]
    return X.iloc[rows], X, y[rows], y


def measure(name, X, new, y, truth):
    network = NeuralRuleClassifier().fit(X, y)
    rules = network.to_rules(X)
    theirs, ours = network.predict(new), rules.predict(new)
    print(
        f"{name}: network {np.mean(theirs == truth):.3f}, rules {np.mean(ours == truth):.3f}, "
        f"agreement {np.mean(ours == theirs):.3f}, {len(rules)} rules, "
        f"{rules.n_conditions} conditions",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="with uci/*.csv.gz and tables/*.csv.gz")
    folder = parser.parse_args().folder
    torch.set_num_threads(1)
    if folder is None:
        for seed, n_rows in itertools.product(range(5), (169, 432)):
            measure(f"MONK-2, {n_rows} rows, seed {seed}", *monk_2(n_rows, seed))
    else:
        for data in load_datasets(folder, ["adult", "telco-churn"]):
            measure(data.name, *data.split(0))


if __name__ == "__main__":
    main()
