"""The last step of a fit: from fitted weights to the rule set as it is printed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from syllog.learn.constraints.space import Space
from syllog.learn.constraints.start import Given, Start
from syllog.learn.objectives.protocol import Fitted, Outputs
from syllog.learn.search.conditions import Conjunction
from syllog.rules import RuleSet, ScoreRule, Statement, round_weight
from syllog.tables import Value


def to_rules(
    outputs: Outputs,
    fits: Sequence[Fitted],
    rules: Sequence[Sequence[Conjunction]],
    given: Given,
    space: Space,
    start: Start,
) -> RuleSet:
    """Round the weights, refit the base to them on the real rows, and word the rules.

    `fits` and `rules` have an entry for each output. `given` has the rules that `start` keeps.
    """
    objective, row_weight = outputs.task.objective, outputs.task.weight

    def coverage(truth: np.ndarray) -> float:
        return round_weight(float(np.average(truth, weights=row_weight)))

    truth, kept = given.truth[:, : len(row_weight)], np.zeros(given.held.shape)
    covers = {rule: space.actual_cover(rule) for own in rules for rule in own}
    weights: dict[Conjunction, list[tuple[Value, float]]] = defaultdict(list)
    scores = given.held @ truth * outputs.unit
    final, noise = objective.final_weights(outputs, fits, scores)
    for k, (own, free, rounded) in enumerate(zip(rules, given.free, final, strict=True)):
        for weight, row in zip(rounded, [*truth[free], *(covers[x] for x in own)], strict=True):
            scores[k] += np.float64(weight) * row
        kept[k, free] = rounded[: free.sum()]
        for rule, weight in zip(own, rounded[free.sum() :], strict=True):
            if weight:
                weights[rule].append((outputs.labels[k], weight))
    base = objective.final_base(outputs, fits, scores, noise)
    statements: list[Statement] = [ScoreRule(tuple(zip(outputs.labels, base, strict=True)))]
    statements += start.statements(kept, [coverage(row) for row in truth])
    for rule, pairs in weights.items():
        statements.append(ScoreRule(tuple(pairs), space.formula(rule), coverage(covers[rule])))
    return RuleSet(statements, start.header(statements))
