"""The README's plot of accuracy against size."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from syllog import RuleClassifier

LIMITS = (2, 3, 5, 7, 10, None)  # None is the default size
PEERS = {
    "fastsparsegams": "fastsparsegams",
    "logistic": "logistic regression",
    "XGBoost": "XGBoost",
}
PLOT = Path(__file__).parents[1] / "docs/images/sizes.png"


def _path(data, seed):
    X, X_test, y, y_test = data.split(seed)
    default = RuleClassifier().fit(X, y)
    for at, limit in enumerate(LIMITS):
        model = default if limit is None else default.at_size(limit)
        score = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
        yield {"limit": at, "size": model.rules_.size, "score": score}


def sizes(runner):
    """One fit gives each of syllog's sizes. Every point is a mean over the noisy tables."""
    rows = [x for data in runner.noisy for seed in range(runner.splits) for x in _path(data, seed)]
    own = pd.DataFrame(rows).groupby("limit").mean()
    peers = runner.results("accuracy", list(PEERS), runner.noisy)
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(own["size"], own["score"], "o-", color="#1f5fa8")
    points = {"syllog, by default": own.iloc[-1]}
    for name, point in peers.groupby("learner")[["size", "score"]].mean().iterrows():
        axes.plot(point["size"], point["score"], "s", color="#666666")
        points[PEERS[name]] = point
    for name, point in points.items():
        axes.annotate(name, (point["size"], point["score"]), (7, -3), textcoords="offset points")
    axes.set(xscale="log", xlim=(1.5, 20_000), ylabel=f"Test AUC on {len(runner.noisy)} tables")
    axes.set_xlabel("Size: conditions, terms or leaves")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PLOT, dpi=150)
