"""syllog report"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.options import reads_table
from syllog.cli.reviewing import (
    Compare,
    Entity,
    Group,
    Model,
    Rows,
    Truth,
    Weight,
    read_frame,
    read_with,
)


@reads_table
def report(
    model: Model,
    data: Rows,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    held_out: Annotated[
        bool, typer.Option("--held-out", help="State that the rules were made without these rows.")
    ] = False,
    target: Truth = None,
    group: Group = None,
    compare: Compare = None,
    weight: Weight = None,
    entity: Entity = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write one self-contained HTML page on how a model does on labelled rows."""
    check_output(output, model, data, compare)

    from syllog.explain import header_of
    from syllog.report import write_report
    from syllog.rules import RuleSet

    rules = RuleSet.load(model)
    target = target or header_of(rules).target
    # The other columns show whether an identifier repeats, and whether the weights are counts.
    frame, (truth, groups, weights, entities) = read_with(
        rules, data, reading, target, [group, weight, entity], with_rest=True
    )
    write_report(
        rules,
        frame,
        truth,
        output,
        held_out=held_out,
        group=group and groups.name,
        compare=compare and read_frame(rules, compare, reading),
        sample_weight=weights,
        groups=entities,
    )
    print(f"syllog: wrote {output}", file=sys.stderr)
