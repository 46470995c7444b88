"""syllog fit"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.constraints import Monotone, Ordered, Special, parse_constraints
from syllog.cli.learning import (
    Data,
    Ignore,
    Output,
    Positive,
    Seed,
    Target,
    Time,
    directions,
    learn_and_show,
    show,
)
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Compare, Cost, Entity, Group, Rate, Weight, parse_aim, read_frame
from syllog.errors import SyllogError

if TYPE_CHECKING:
    from syllog.review import Dataset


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
        typer.Option(help="Default: classification, unless the target holds amounts."),
    ] = None,
    max_rules: Annotated[int, typer.Option(min=0, help="The most rules in the model.")] = 30,
    max_conditions: Annotated[int, typer.Option(min=1, help="The most conditions in a rule.")] = 4,
    positive: Positive = None,
    entity: Entity = None,
    time: Time = None,
    weight: Weight = None,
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
    cost: Cost = None,
    rate: Rate = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Hold out a fifth of the rows, and report on them as HTML."
        ),
    ] = None,
    group: Group = None,
    compare: Compare = None,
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
    check_output(output, data, compare)
    check_output(report, data, compare, start_from)
    if report and output and report.resolve() == output.resolve():
        raise SyllogError(f"{report} cannot hold both the rules and the report; name another file")
    if (group or compare) and not report:
        raise SyllogError("--group and --compare are parts of the report; add --report FILE")

    from syllog.review import Aim, read_dataset
    from syllog.rules import RuleSet
    from syllog.tables import find_column

    goal = parse_aim(cost, rate)
    aim = Aim(**goal) if goal else None
    start = RuleSet.load(start_from) if start_from else None
    dataset, frame, as_read = read_dataset(
        data,
        target,
        weight,
        ignore or (),
        start,
        reading,
        seed=seed,
        whole=bool(network or report),
        entity=entity,
        time=time,
        keep=keep or (),
    )
    settings = parse_constraints(dataset.X, monotone or (), ordered or (), special or ())
    settings |= {"min_coverage": min_coverage, "start_from": start, "hold_weights": hold_weights}
    if network and (start is not None or any(settings.values())):
        raise SyllogError("--model takes no constraints and no --start-from; leave one side out")
    if task is None and (positive or (start is not None and start.header)):
        task = (
            Task.classification if positive or getattr(start, "classes", None) else Task.regression
        )
    model = _estimator(dataset, task, balanced, positive).set_params(
        max_rules=max_rules,
        max_conditions=max_conditions,
        keep=[find_column(list(dataset.X), name) for name in keep or ()],
        random_state=seed,
        **settings,
    )
    if network:
        from syllog.nn import through_network

        model = through_network(network, model)
    if report is None:
        learn_and_show(model, dataset, as_read, output, seed, aim)
        return

    from syllog.report import ReviewedFit

    group = group and find_column(list(frame), group)
    fitted = ReviewedFit(model, dataset, aim, seed)
    fitted.rules = fitted.rules.with_reading(as_read)
    show(fitted.rules, output, [*directions(fitted.rules), *fitted.notes, *fitted.leaks])
    other = compare and read_frame(fitted.rules, compare, reading)
    fitted.write_report(report, frame, group, other)
    print(f"syllog: wrote {report}", file=sys.stderr)


def _estimator(dataset: "Dataset", task: Task | None, balanced: bool, positive: str | None) -> Any:
    """Whole numbers can be classes or amounts, so a guess between the two is always told."""
    from syllog.learn import RuleClassifier, RuleRegressor
    from syllog.review import could_be_codes, holds_classes

    if task is None:
        task = Task.classification if holds_classes(dataset.X, dataset.y) else Task.regression
        if could_be_codes(dataset.y) and dataset.y.nunique() > 2:
            note = (
                "taking the target's numbers as classes; --task regression takes them as amounts"
                if task == Task.classification
                else "taking the target's whole numbers as amounts, in a regression; "
                "--task classification takes them as classes"
            )
            print(f"syllog: {note}", file=sys.stderr)
    if task == Task.classification:
        return RuleClassifier(positive=positive, class_weight="balanced" if balanced else None)
    if balanced:
        raise SyllogError("--balanced weighs classes, and this is a regression; leave it out")
    if positive:
        raise SyllogError("--positive names a class, and this is a regression; leave it out")
    return RuleRegressor()
