"""The planted task as Nous's quick start prepares it, for syllog and nous alike."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.datasets import planted
from benchmarks.reporting import timed

CACHE = Path(".cache/neural")
SPLITS = {"train": slice(21_000), "val": slice(21_000, 24_000), "test": slice(24_000, None)}
QUICK_START = {"n_rules": 256, "n_thresh_per_feat": 4, "tau": 0.7, "use_negations": True}


@dataclass(frozen=True)
class Task:
    X: np.ndarray
    y: np.ndarray
    scaler: StandardScaler

    @classmethod
    def draw(cls, seed):
        X, y = planted(seed)
        return cls(X, y, StandardScaler().fit(X[SPLITS["train"]]))

    @property
    def names(self):
        return [f"x{j}" for j in range(self.X.shape[1])]

    def raw(self, split):
        return self.X[SPLITS[split]], self.y[SPLITS[split]]

    def scaled(self, split):
        return self.scaler.transform(self.raw(split)[0]).astype("float32")

    def loader(self, split, dtype=torch.float32):
        labels = torch.tensor(self.raw(split)[1], dtype=dtype)
        rows = TensorDataset(torch.tensor(self.scaled(split)), labels)
        return DataLoader(rows, batch_size=512, shuffle=split == "train")

    def probability(self, network, X):
        with torch.no_grad():
            return network(torch.tensor(self.scaler.transform(X)).float()).sigmoid().numpy()

    def metrics(self, probability):
        """AUC, accuracy and log loss on each split, from a function of raw rows."""
        found = {}
        for split in SPLITS:
            X, y = self.raw(split)
            p = probability(X)
            found[split] = [roc_auc_score(y, p), accuracy_score(y, p > 0.5), log_loss(y, p)]
        return found


def train(train_model, network, loaders, epochs, criterion=torch.nn.BCEWithLogitsLoss):
    """Train with the quick start's settings. Gives the number of epochs run, and the seconds."""
    done = []
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=1e-4)
    settings = {
        "epochs": epochs,
        "patience": 30,
        "device": torch.device("cpu"),
        "clip_grad_max_norm": 1.0,
        "zero_grad_set_to_none": True,
        "loss_average": "sample",
        "print_l0": False,
        "verbose": 0,
        "after_epoch_hook": lambda model, epoch: done.append(epoch),
    }
    _, seconds = timed(lambda: train_model(network, *loaders, criterion(), optimizer, **settings))
    return len(done), seconds


def quick_start(kind, train_model, task):
    """The trained network, and its measurements."""
    torch.manual_seed(0)
    network = kind(input_dim=task.X.shape[1], **QUICK_START)
    network.init_from_data(task.scaled("train"))
    epochs, seconds = train(train_model, network, [task.loader("train"), task.loader("val")], 300)
    metrics = task.metrics(lambda X: task.probability(network, X))
    return network, {"epochs": epochs, "seconds": seconds, **metrics}


def cached(name, measure):
    path = CACHE / f"{name}.json"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())
