"""syllog threshold"""

from typing import Any

from syllog.atomic import check_output
from syllog.cli.learning import Output, show
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Cost, Model, Rate, Rows, Truth, Weight, parse_aim, read_with


@reads_table
def threshold(
    model: Model,
    data: Rows,
    output: Output = None,
    cost: Cost = None,
    rate: Rate = None,
    target: Truth = None,
    weight: Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Choose a model's decision threshold on these rows, by cost or by a target rate."""
    check_output(output, data)

    from syllog.explain import header_of
    from syllog.review import Aim
    from syllog.rules import RuleSet

    aim, rules = Aim(**parse_aim(cost, rate)), RuleSet.load(model)
    target = (target or header_of(rules).target) if cost else None
    frame, (truth, weights) = read_with(rules, data, reading, target, [weight])
    rules, note = aim.on_rows(rules, frame, truth, weights)
    show(rules, output, [note])
