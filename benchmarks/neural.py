"""Nous's published experiments on the planted task, and the networks on real tables.

python -m benchmarks.neural planted        # peers' results are kept in .cache/neural
python -m benchmarks.neural tables FOLDER
"""

import argparse
import warnings
from functools import partial

import joblib
import numpy as np
import torch
from scipy.special import expit
from threadpoolctl import threadpool_limits

import syllog
import syllog.training
from benchmarks.datasets import PLANTED_RULES, load_datasets, planted_logit
from benchmarks.measure import score
from benchmarks.neural_task import SPLITS, Task, cached, quick_start
from benchmarks.reporting import show_header, show_row, timed
from syllog.nn.models import MODELS

TRUE_COLUMNS = {column for _, conditions in PLANTED_RULES for column, _, _ in conditions}
FORCING_MARGIN = 0.5


def measure_fit(task, fit, importance=None):
    model, seconds = timed(lambda: fit(*task.raw("train")))
    found = {"seconds": seconds, **task.metrics(lambda X: model.predict_proba(X)[:, 1])}
    if importance is not None:
        found["ranking"] = np.argsort(-importance(model), kind="stable").tolist()
    return found


def measure_nous(task):
    import nous

    return quick_start(nous.SoftLogitAND, nous.train_model, task)[1]


def measure_ebm(task):
    """Its defaults are very slow on 200 columns, so it gets fewer bags, bins and pairs."""
    from interpret.glassbox import ExplainableBoostingClassifier

    def importance(model):
        total = np.zeros(task.X.shape[1])
        for columns, value in zip(model.term_features_, model.term_importances(), strict=True):
            total[list(columns)] += value / len(columns)
        return total

    model = ExplainableBoostingClassifier(outer_bags=2, max_bins=64, interactions=10, n_jobs=1)
    with joblib.parallel_config(backend="threading"):
        return measure_fit(task, model.fit, importance)


def measure_xgboost(task):
    from xgboost import XGBClassifier

    model = XGBClassifier(
        n_estimators=2000, learning_rate=0.1, max_depth=3, early_stopping_rounds=30, n_jobs=1
    )
    fit = partial(model.fit, eval_set=[task.raw("val")], verbose=False)
    return measure_fit(task, fit, lambda model: model.feature_importances_)


def forcing_effect(probability, X, conditions):
    """The mean probability with every condition made true, less that with every one made false."""
    on, off = X.copy(), X.copy()
    for column, op, threshold in conditions:
        step = FORCING_MARGIN if op == ">" else -FORCING_MARGIN
        on[:, column], off[:, column] = threshold + step, threshold - step
    return float(np.mean(probability(on) - probability(off)))


def planted(seed):
    task = Task.draw(seed)
    network, ours = quick_start(syllog.SoftLogitAND, syllog.training.train_model, task)
    explainer = syllog.SoftLogitANDPosthocExplainer(network).fit_posthoc(task.scaled("train"))
    ranked = explainer.global_feature_importance_mass_weighted()["feature"]

    def truth(X):
        return 0.03 + 0.94 * expit(planted_logit(X))

    results = {
        "the true rules": task.metrics(truth),
        "SoftLogitAND": {**ours, "ranking": [task.names.index(name) for name in ranked]},
        "NeuralRuleClassifier": measure_fit(task, syllog.NeuralRuleClassifier().fit),
        "nous": cached(f"nous-{seed}", partial(measure_nous, task)),
        "EBM": cached(f"EBM-{seed}", partial(measure_ebm, task)),
        "XGBoost": cached(f"XGBoost-{seed}", partial(measure_xgboost, task)),
    }
    show_header(
        "model", *(f"{split} AUC" for split in SPLITS), "accuracy", "log loss", "epochs", "seconds"
    )
    for name, found in results.items():
        cost = found.get("epochs", ""), f"{found.get('seconds', 0):.1f}"
        show_row(name, *(found[split][0] for split in SPLITS), *found["test"][1:], *cost)
    show_header("true columns found", "top 10", "top 20", "top 40")
    for name, found in results.items():
        if "ranking" in found:
            show_row(name, *(len(TRUE_COLUMNS & {*found["ranking"][:k]}) for k in (10, 20, 40)))
    show_header("rule", "weight", "true effect", "effect on SoftLogitAND")
    for weight, conditions in PLANTED_RULES:
        models = truth, partial(task.probability, network)
        text = " & ".join(f"x{column} {op} {threshold}" for column, op, threshold in conditions)
        show_row(
            text, weight, *(forcing_effect(p, task.raw("test")[0], conditions) for p in models)
        )


def tables(folder, names, models, seed):
    show_header(
        "table",
        "model",
        "AUC",
        "seconds",
        "rules",
        "their AUC",
        "stated fidelity",
        "on the test rows",
    )
    for data in load_datasets(folder, names):
        X, new, y, truth = data.split(seed)
        for name in models:
            model, seconds = timed(partial(syllog.NeuralRuleClassifier(name).fit, X, y))
            rules, labels = model.to_rules(X), np.searchsorted(model.classes_, truth)
            ours, theirs = (score(data.task, labels, m.predict_proba(new)) for m in (model, rules))
            agreement = np.mean(rules.predict(new) == model.predict(new))
            show_row(
                data.name,
                name,
                ours,
                f"{seconds:.1f}",
                len(rules),
                theirs,
                rules.fidelity,
                agreement,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["planted", "tables"])
    parser.add_argument("folder", nargs="?", help="with uci/*.csv.gz and tables/*.csv.gz")
    parser.add_argument("--tables", nargs="+", default=["adult", "telco-churn"])
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.experiment == "tables" and args.folder is None:
        parser.error("tables needs the folder of the data")
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", syllog.SyllogWarning)
    with threadpool_limits(1):
        if args.experiment == "planted":
            planted(args.seed)
        else:
            tables(args.folder, args.tables, args.models, args.seed)


if __name__ == "__main__":
    main()
