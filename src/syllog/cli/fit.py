"""syllog fit"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import refuse_overwriting
from syllog.cli.constraints import Monotone, Ordered, Special, parse_constraints
from syllog.cli.learning import Data, Ignore, Output, Seed, Target, learn_and_show
from syllog.cli.options import reads_table
from syllog.errors import SyllogError


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


@reads_table
def fit(
    data: Data,
    target: Target,
    output: Output = None,
    task: Annotated[
        Task | None,
        typer.Option(help="Default: classification, unless the target holds many numbers."),
    ] = None,
    max_rules: Annotated[int, typer.Option(min=0, help="The most rules in the model.")] = 30,
    max_conditions: Annotated[int, typer.Option(min=1, help="The most conditions in a rule.")] = 4,
    weight: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with each row's weight.")
    ] = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Weigh all classes alike.")] = False,
    ignore: Ignore = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Use although it looks like an identifier. Repeatable."
        ),
    ] = None,
    monotone: Monotone = None,
    ordered: Ordered = None,
    special: Special = None,
    min_coverage: Annotated[
        float, typer.Option(metavar="SHARE", help="The least share of rows that a rule covers.")
    ] = 0.0,
    start_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep these rules and learn around them.")
    ] = None,
    hold_weights: Annotated[
        bool, typer.Option("--hold-weights", help="Keep the weights of --start-from too.")
    ] = False,
    seed: Seed = 0,
    network: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help="Train this network, then learn rules that imitate it: SoftLogitAND, "
            "SoftLogicInteraction, SegmentMoE, HierarchicalMoE, NousFamilies or NousNet.",
        ),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Learn rules from a table, print them, and score them on held-out rows."""
    refuse_overwriting(output, data)

    from syllog.learn.dataset import Dataset
    from syllog.learn.estimators import RuleClassifier, RuleRegressor
    from syllog.rules import RuleSet
    from syllog.tables import find_column, read_table

    start = RuleSet.load(start_from) if start_from else None
    known = () if start is None else start.header.columns if start.header else start.columns_used
    dataset = Dataset.of(read_table(data, known, **reading), target, weight, ignore or ())
    kept = [find_column(list(dataset.X), name) for name in keep or ()]
    shared = parse_constraints(dataset.X, monotone or (), ordered or (), special or ())
    shared |= {"min_coverage": min_coverage, "start_from": start, "hold_weights": hold_weights}
    if network and (start is not None or any(shared.values())):
        raise SyllogError("--model takes no constraints and no --start-from; leave one side out")
    shared |= {"keep": kept, "random_state": seed}
    model: RuleClassifier | RuleRegressor
    if task == Task.classification or (task is None and dataset.looks_like_classes()):
        if task is None and dataset.could_be_quantity():
            note = "taking the target's numbers as classes; --task regression takes them as amounts"
            print(f"syllog: {note}", file=sys.stderr)
        class_weight: Any = "balanced" if balanced else None
        model = RuleClassifier(max_rules, max_conditions, class_weight=class_weight, **shared)
    elif balanced:
        raise SyllogError("--balanced weighs classes, and this is a regression; leave it out")
    else:
        model = RuleRegressor(max_rules, max_conditions, **shared)
    learn_and_show(model if network is None else _through(network, model), dataset, output, seed)


def _through(network: str, search: Any) -> Any:
    from syllog.nn.estimators import through_network

    return through_network(network, search)
