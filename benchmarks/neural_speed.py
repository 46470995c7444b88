"""Each model and explanation call beside its counterpart in nous 0.6.0, on the planted task.

python -m benchmarks.neural_speed            # everything
python -m benchmarks.neural_speed --quick    # only the quick start's SoftLogitAND
"""

import argparse
import tempfile
import warnings
from functools import partial
from itertools import islice
from pathlib import Path

import nous
import nous.export
import torch
from threadpoolctl import threadpool_limits

import syllog
import syllog.export
import syllog.training
from benchmarks.neural_task import QUICK_START, Task, train
from benchmarks.reporting import timed

PACKAGES = {nous: nous.train_model, syllog: syllog.training.train_model}


def row(name, calls, repeats):
    """Time nous's call and syllog's in turns, and print the best of each."""
    times = [[timed(call)[1] for call in calls] for _ in range(repeats)]
    theirs, ours = map(min, zip(*times, strict=True))
    print(f"| {name} | {theirs * 1e3:,.1f} | {ours * 1e3:,.1f} | {theirs / ours:.1f} |", flush=True)


def models(task):
    """Each model's class, the words that tell it apart, and its arguments."""
    named = {"feature_names": task.names}
    yield "SoftLogitAND", "", QUICK_START
    yield "SoftLogicInteraction", "", {}
    for name in ("SegmentMoE", "HierarchicalMoE", "NousFamilies"):
        yield name, "", named
    for method in ("fixed", "softmax", "sparse", "soft_fact"):
        yield "NousNet", f" {method}", {"num_outputs": 2, "rule_selection_method": method}


def time_models(task, kinds):
    """Gives the pairs of networks, nous's and syllog's, after the epochs that timed them."""
    pairs, X = {}, task.scaled("train")
    for name, detail, arguments in kinds:
        torch.manual_seed(0)
        pair = [getattr(package, name)(X.shape[1], **arguments) for package in PACKAGES]
        for network in pair:
            if hasattr(network, "init_from_data"):  # nous's NousNet has none
                network.init_from_data(X)
        two = "num_outputs" in arguments
        loaders = [task.loader(s, torch.long if two else torch.float32) for s in ("train", "val")]
        criterion = torch.nn.CrossEntropyLoss if two else torch.nn.BCEWithLogitsLoss
        epochs = [
            partial(train, train_model, network, loaders, 1, criterion)
            for train_model, network in zip(PACKAGES.values(), pair, strict=True)
        ]
        row(f"`{name}`{detail}, epoch", epochs, 6 if name == "SoftLogitAND" else 2)
        with torch.no_grad():
            calls = [partial(network, torch.tensor(X[:512])) for network in pair]
            row(f"`{name}`{detail}, 512 rows", calls, 5)
        pairs[name + detail] = pair
    return pairs


def time_explanations(task, pairs):
    X = task.scaled("test")

    def on_rows(function, network):
        return [function(network, x, task.names) for x in X[:10]]

    sides = list(zip(PACKAGES, pairs["NousNet soft_fact"], strict=True))
    for name in (
        "rule_impact_df",
        "minimal_sufficient_explanation",
        "suggest_rule_counterfactuals",
    ):
        calls = [partial(on_rows, getattr(package, name), network) for package, network in sides]
        row(f"`{name}`, 10 rows", calls, 3)
    with tempfile.TemporaryDirectory() as folder:
        calls = [
            partial(export, *side, Path(folder, f"{side[0].__name__}.py"), X) for side in sides
        ]
        row("export, load and validate", calls, 3)

    explainers = [
        package.SoftLogitANDPosthocExplainer(network, task.names, task.scaler)
        for package, network in zip(PACKAGES, pairs["SoftLogitAND"], strict=True)
    ]
    reference, (raw, labels) = task.scaled("train"), task.raw("test")
    row("`fit_posthoc`", [partial(e.fit_posthoc, reference) for e in explainers], 2)
    row("`report`", [partial(e.report, raw[0]) for e in explainers], 3)
    explainers[0].fit_rule_stats(reference, task.raw("train")[1], X, labels)
    explainers[0].add_mean_abs_contrib_to_rule_stats(reference, X)
    row("column importance", [e.global_feature_importance_mass_weighted for e in explainers], 3)


def export(package, network, path, X):
    package.export.export_numpy_inference(network, str(path))
    module = package.export.load_numpy_module(str(path))
    return package.export.validate_numpy_vs_torch(network, module, X, task="classification")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    warnings.simplefilter("ignore")
    task = Task.draw(0)
    print("| call | nous, ms | syllog, ms | ratio |\n| --- | ---: | ---: | ---: |")
    with threadpool_limits(options.threads):
        pairs = time_models(task, islice(models(task), 1 if options.quick else None))
        if not options.quick:
            time_explanations(task, pairs)


if __name__ == "__main__":
    main()
