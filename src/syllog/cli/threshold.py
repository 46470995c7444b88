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
    """Show what each cut-off does on these rows, or choose one by --cost or --rate."""
    check_output(output, data)
    if not (cost or rate or output):
        lines = review.cutoffs_on_file(syllog.RuleSet.load(model), data, reading, target, weight)
        print(*lines, sep="\n")
        return
    aim, rules = review.parse_aim(cost, rate), syllog.RuleSet.load(model)
    rules, note = review.threshold_on_file(rules, data, reading, aim, target, weight)
    if output:
        rules.save(output)
    show_rules(rules, output)
    show_comments([note])
