"""Small networks of every kind, trained once on a planted rule and shared by the tests."""

from functools import cache

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from syllog.nn import NousNet
from syllog.nn.models import MODELS
from syllog.training import train_model

NAMES = ["age", "debt", "owner", "visits", "noise"]
TASKS = ["binary", "multiclass", "regression"]
SIZES = {
    "SoftLogitAND": {"n_rules": 12},
    "SoftLogicInteraction": {"n_rules": 12, "n_inter": 4},
    "SegmentMoE": {"n_segments": 4},
    "HierarchicalMoE": {"n_segments": 3, "n_rules_expert": 4},
    "NousFamilies": {"num_facts": 30, "rules_per_layer": (16, 6), "n_families": 6},
    "NousNet": {"num_facts": 24, "rules_per_layer": (16, 6), "use_calibrators": True},
}
EVERY = [(name, task) for name in MODELS for task in TASKS]
VARIANTS = [
    {"rule_selection_method": "soft_fact"},
    {"rule_selection_method": "softmax", "rule_gater_name": "soft_top_k"},
    {"rule_selection_method": "sparse", "rule_gater_name": "hard_concrete"},
    {"rule_selection_method": "soft_fact", "rule_gater_name": "sparsemax"},
    {"rule_selection_method": "soft_fact", "rule_gater_name": None, "use_prototypes": True},
]


def draw(task, n_rows, seed):
    """The rule is `age > 0 & debt <= 0.3`. A second one, `debt is missing`, makes a third class."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, len(NAMES))).astype(np.float32)
    X[:, 2], X[:, 3] = rng.integers(2, size=n_rows), rng.integers(-2, 3, size=n_rows)
    X[rng.random(n_rows) < 0.15, 1] = np.nan
    holds, missing = (X[:, 0] > 0) & (X[:, 1] <= 0.3), np.isnan(X[:, 1])
    y = {"binary": holds, "multiclass": holds + 2 * missing, "regression": 2.0 * holds - missing}
    return X, y[task].astype(np.float32)


def loader(X, y, **settings):
    return DataLoader(TensorDataset(torch.tensor(X), torch.tensor(y)), batch_size=100, **settings)


def fit(model, task, epochs=20):
    X, y = draw(task, 1000, seed=0)
    model.init_from_data(X)
    losses = [torch.nn.BCEWithLogitsLoss(), torch.nn.CrossEntropyLoss(), torch.nn.MSELoss()]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05, fused=True)
    loaders = loader(X, y, shuffle=True), loader(*draw(task, 200, seed=1))
    train_model(model, *loaders, losses[TASKS.index(task)], optimizer, epochs, epochs, verbose=0)
    return model


@cache
def trained(name, task):
    torch.manual_seed(0)
    model = MODELS[name](
        len(NAMES),
        feature_names=NAMES,
        num_outputs=3 if task == "multiclass" else 1,
        task_type="regression" if task == "regression" else "classification",
        **SIZES[name],
    )
    return fit(model, task)


@cache
def variant(number):
    torch.manual_seed(0)
    return fit(NousNet(len(NAMES), **SIZES["NousNet"], **VARIANTS[number]), "binary")


def run(model, X):
    with torch.no_grad():
        return model(torch.tensor(np.atleast_2d(X), dtype=torch.float32)).numpy()


def run_without(model, x, dropped):
    """The plain forward pass, with hooks that silence some rules: no part of `syllog.explain`."""
    hooks, first = [], 0
    for layer in model.layers:
        mask = torch.tensor([first + at not in dropped for at in range(layer.rules.n_rules)])
        hooks.append(layer.rules.register_forward_hook(lambda m, i, out, mask=mask: out * mask))
        first += len(mask)
    scores = run(model, x)
    for hook in hooks:
        hook.remove()
    return scores
