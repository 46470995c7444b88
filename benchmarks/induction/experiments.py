"""The measurements. Each returns a data frame, and accuracy is in percent."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.datasets import load_datasets
from benchmarks.induction.learners import (
    CACHED,
    MEDIAN_ONLY,
    ONE_PASS,
    OURS,
    PEERS,
    WITH_ENVIRONMENTS,
    zero_shot,
)
from benchmarks.induction.tasks import (
    Setting,
    draw_task,
    m_of_n,
    monk,
    parity,
    stratified_samples,
    with_echoes,
)
from benchmarks.reporting import times
from syllog import ZeroShotRuleClassifier
from syllog.induce.estimator import shipped_inducer
from syllog.induce.passes import propose
from syllog.induce.pretraining import Recipe, validation_error
from syllog.induce.weights import load_inducer
from syllog.rules import leaves

SAMPLES = {0.04: 10, 0.2: 5}  # how many disjoint training samples of each share of the rows
RHOS = [rho / 10 for rho in range(1, 10)]
NOISY = Setting(noise=0.3)
REVERSED = Setting(distractors=16, rho=0.8, reverse=True)
# For each exact concept: how to draw it, and how many episodes ours and the peers get.
CONCEPTS = {
    "MONK-1": (partial(monk, 1), 20, 10),
    "MONK-2": (partial(monk, 2), 20, 10),
    "parity-4": (parity, 5, 2),
    "m-of-n": (m_of_n, 100, 20),
    "m-of-n, with AND and OR": (partial(m_of_n, plain=True), 100, 20),
}
AGREEMENTS = (0.9, 0.3)  # of the echoes with the label, in two environments
ECHO_SPLITS = 3
MOST_ECHO_ROWS = 1000


def synthetic(learner, setting, episodes):
    """Accuracy on the truth table with its standard error, and how often all of it is right."""
    scores = []
    for seed in range(episodes):
        X, y, X_test, truth = draw_task(setting, seed)
        scores.append(100 * np.mean(learner(X, y, X_test) == truth))
    error = np.std(scores) / np.sqrt(episodes)
    return {
        "accuracy": np.mean(scores),
        "error": error,
        "exact": 100 * np.mean(np.equal(scores, 100)),
    }


def concept(learner, draw, episodes):
    """Accuracy on the whole truth table, and how often all of it is right."""
    scores = []
    for seed in range(episodes):
        X, y, X_test, truth, _ = draw(seed)
        scores.append(100 * np.mean(learner(X, y, X_test) == truth))
    return {"accuracy": np.mean(scores), "exact": 100 * np.mean(np.equal(scores, 100))}


def short_concept(settings, draw, episodes):
    """`concept` for the inducer, with how often its rule is exact and as short as the true one."""
    scores, short = [], []
    for seed in range(episodes):
        X, y, X_test, truth, size = draw(seed)
        model = ZeroShotRuleClassifier(**settings).fit(X, y)
        scores.append(100 * model.score(X_test, truth))
        short.append(scores[-1] == 100 and conditions_in(model.rules_) <= size)
    exact = 100 * np.mean(np.equal(scores, 100))
    return {"accuracy": np.mean(scores), "exact": exact, "short": 100 * np.mean(short)}


def conditions_in(rules):
    return sum(len(list(leaves(rule.body))) for rule in rules.implications)


def echoes(estimator, folder):
    """Accuracy without echoes, with them, and with them and their environments.

    Each of a few splits learns from half of the rows. In the other half the echoes are random.
    """
    rows = []
    for data in uci_tables(folder):
        y = data.y.to_numpy(dtype=str)
        for seed in range(ECHO_SPLITS):
            rng = np.random.default_rng(seed)
            train, test = np.split(rng.permutation(len(y)), [min(len(y) // 2, MOST_ECHO_ROWS)])
            site = rng.integers(2, size=len(train))
            X = with_echoes(data.X.iloc[train], y[train], np.take(AGREEMENTS, site), rng)
            X_test = with_echoes(data.X.iloc[test], y[test], 1 / len(set(y)), rng)
            models = {
                "no echoes": estimator().fit(X[data.X.columns], y[train]),
                "echoes": estimator().fit(X, y[train]),
                "environments": estimator().fit(X, y[train], environments=site),
            }
            named = [name.startswith("echo") for name in models["environments"].unstable_]
            scores = {name: 100 * model.score(X_test, y[test]) for name, model in models.items()}
            counts = {"echoes named": sum(named), "others named": len(named) - sum(named)}
            rows.append({"table": data.name, **scores, **counts})
    return pd.DataFrame(rows).groupby("table").mean()


def real(learner, data, share):
    """Mean accuracy on all the rows outside each training sample."""
    y = data.y.to_numpy(dtype=str)
    scores = [
        np.mean(learner(data.X[train], y[train], data.X[~train]) == y[~train])
        for train in stratified_samples(y, share, SAMPLES[share])
    ]
    return {"accuracy": 100 * np.mean(scores)}


def uci_tables(folder):
    names = [path.name.removesuffix(".csv.gz") for path in Path(folder, "uci").glob("*.csv.gz")]
    if not names:
        raise SystemExit(f"{folder} has no uci/*.csv.gz: name the folder with --data")
    return sorted(load_datasets(folder, names), key=lambda data: data.name)


class Bench:
    """Runs the named learners. Other libraries are slow, so `cache` keeps their results."""

    def __init__(self, learners, cache):
        self.learners, self.cache = learners, cache

    def _measure(self, name, key, measure):
        if name not in CACHED:
            return measure()
        path = self.cache / f"{'-'.join(map(str, [name, *key]))}.json"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())

    def _chosen(self, learners):
        return [(name, learner) for name, learner in learners.items() if name in self.learners]

    def _sweep(self, settings, episodes, peer_episodes=0, learners=OURS | PEERS):
        rows = []
        for name, learner in self._chosen(learners):
            count = peer_episodes if name in PEERS else episodes
            for setting in settings:
                key = [count, *asdict(setting).values()]
                result = self._measure(name, key, partial(synthetic, learner, setting, count))
                rows.append({"learner": name, **asdict(setting), **result})
        return pd.DataFrame(rows)

    def uci(self, folder):
        rows = []
        for data in uci_tables(folder):
            for name, learner in self._chosen(OURS | MEDIAN_ONLY | PEERS):
                for share in SAMPLES:
                    measure = partial(real, learner, data, share)
                    result = self._measure(name, [data.name, share], measure)
                    rows.append({"learner": name, "table": data.name, "share": share, **result})
        return pd.DataFrame(rows)

    def concepts(self):
        rows = []
        for task, (draw, episodes, peer_episodes) in CONCEPTS.items():
            for name, learner in self._chosen(OURS | PEERS):
                if name in PEERS:
                    measure = partial(concept, learner, draw, peer_episodes)
                else:
                    measure = partial(short_concept, {"refine": name == "default"}, draw, episodes)
                result = self._measure(name, [task, peer_episodes], measure)
                rows.append({"task": task, "learner": name, **result})
        return pd.DataFrame(rows)

    def echoes(self, folder):
        return {name: echoes(model, folder) for name, model in self._chosen(WITH_ENVIRONMENTS)}

    def synthetic(self):
        """The four figures that sum up `noise`, `distractors` and `recovery`, for each learner."""
        tests = {
            "flipped labels": self._noisy(),
            "worst rho": self._most_distractors()
            .sort_values("accuracy")
            .drop_duplicates("learner"),
            "reversed": self._reversed(),
            "4 clauses of 3": self._four_of_three(),
        }
        return pd.concat(tests, names=["test"]).reset_index("test")

    def noise(self):
        milder = [Setting(noise=noise) for noise in (0.0, 0.1, 0.2)]
        return pd.concat([self._sweep(milder, 40, 40), self._noisy()])

    def distractors(self):
        settings = [Setting(distractors=count, rho=rho) for count in (4, 8, 16) for rho in RHOS]
        fewer = self._sweep(settings, 30, learners=ONE_PASS)
        return pd.concat([fewer, self._most_distractors(), self._reversed()])

    def recovery(self):
        sizes = [(clauses, literals) for clauses in (1, 2, 4, 6) for literals in (2, 3, 4)]
        others = [Setting(*size) for size in sizes if size != (4, 3)]
        return pd.concat([self._sweep(others, 20, 10), self._four_of_three()])

    def _noisy(self):
        return self._sweep([NOISY], 1000, 100)

    def _most_distractors(self):
        return self._sweep([Setting(distractors=32, rho=rho) for rho in RHOS], 30, 10)

    def _reversed(self):
        return self._sweep([REVERSED], 100, 40)

    def _four_of_three(self):
        return self._sweep([Setting(4, 3)], 200, 40)


def ablations(weights_folder, data_folder):
    """One row for each weights file in the folder, with `refine=False`."""
    rows, tables = {}, uci_tables(data_folder)
    for path in sorted(Path(weights_folder).glob("*.safetensors")):
        learner = partial(zero_shot, refine=False, weights=path)
        error = validation_error(load_inducer(path), Recipe(seed=1))
        rows[path.stem] = {
            "prior": 100 * (1 - error),
            **{
                f"UCI {share:.0%}": np.mean([real(learner, t, share)["accuracy"] for t in tables])
                for share in SAMPLES
            },
            "exact 4x3": synthetic(learner, Setting(4, 3), 200)["exact"],
            "exact 6x4": synthetic(learner, Setting(6, 4), 200)["exact"],
            "noise": synthetic(learner, NOISY, 500)["accuracy"],
            "reversed": synthetic(learner, REVERSED, 200)["accuracy"],
        }
    return pd.DataFrame(rows).T


def latency():
    """Median milliseconds on two threads, for one pass of the network and for a whole `fit`."""
    torch.set_num_threads(2)
    rng = np.random.default_rng(0)
    rows = {}
    for n_variables, n_rows in [(12, 32), (64, 32), (512, 32), (12, 256), (512, 256)]:
        X = rng.random((n_rows, n_variables)) < 0.5
        y = X[:, 0] & X[:, 1] | X[:, 2] & ~X[:, 3]
        table = np.where(X.T, 1, -1).astype(np.int8)
        rows[f"{n_variables} variables, {n_rows} rows"] = {
            "one pass": _milliseconds(partial(propose, shipped_inducer(), table, y), 50),
            "fit, refine=False": _milliseconds(partial(ZeroShotRuleClassifier(False).fit, X, y), 7),
            "fit, default": _milliseconds(partial(ZeroShotRuleClassifier().fit, X, y), 5),
        }
    return pd.DataFrame(rows).T


def _milliseconds(work, repeats):
    work()
    return 1000 * np.median(times(repeats, work))


def induced_rules(folder):
    """For each table, the statements from one pass over the first of its 20% samples."""
    for data in uci_tables(folder):
        train = stratified_samples(data.y.to_numpy(dtype=str), 0.2, 1)[0]
        model = ZeroShotRuleClassifier(refine=False).fit(data.X[train], data.y[train])
        yield data.name, model.rules_, 100 * model.score(data.X[~train], data.y[~train])
