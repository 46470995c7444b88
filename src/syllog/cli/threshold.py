"""syllog threshold"""

from typing import Any

import syllog
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.cli.printing import show_comments, show_rules


@options.reads_table
def threshold(
    model: options.Model,
    data: options.Rows,
    output: options.Output = None,
    cost: options.Cost = None,
    rate: options.Rate = None,
    target: options.Truth = None,
    weight: options.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Choose a model's decision threshold on these rows, by cost or by a target rate."""
    check_output(output, data)
    aim, rules = review.parse_aim(cost, rate), syllog.RuleSet.load(model)
    rules, note = review.threshold_on_file(rules, data, reading, aim, target, weight)
    if output:
        rules.save(output)
    show_rules(rules, output)
    show_comments([note])
