"""The changes that improve a draft's rules one at a time: add, revise, drop and trade."""

from collections.abc import Sequence

import numpy as np

from syllog.learn.search.conditions import Count, Rule, Slope, conjoin, is_single, without
from syllog.learn.search.draft import Draft

STILL = 0.7  # of the profit that a scan promised, which must be left after other changes
ADDS_TRIED = 4  # The best new rules may break a constraint that the scan does not know of.
STRETCH_NATS = 3.0  # A ramp goes on through a tail only if the odds for that are 20 to 1.
LEAST_CHANGE = 0.1  # of a rule's cost, which a new form must gain to be worth the time


def improve(draft: Draft, output: int, pool: Sequence[Rule] = (), at_once: int = 1) -> int:
    """Add, revise and drop rules of one condition while that pays, and count the changes.

    The rules in `pool`, and those of other outputs, may be added too. Up to `at_once` rules are
    added after one scan, which is quicker, but does not give the best rules of each size.
    """
    changes = 0
    while True:
        revised, new = _scan_singles(draft, output)
        made = sum(draft.offer(output, _with(draft, output, rule, old)) for old, rule in revised)
        new = sorted(new + _pooled(draft, output, pool), key=lambda pair: -pair[0])
        room = at_once
        for profit, rule in new[:ADDS_TRIED]:
            # Other changes may have taken the rule's gain, which then goes to a better form of it.
            margin = STILL * profit if made else 1e-3
            if room and add(draft, output, rule, margin):
                made, room = made + 1, room - 1
        if not (made := made + drop_weak(draft, output)):
            return changes
        changes += made


def add(draft: Draft, output: int, rule: Rule, margin: float) -> bool:
    """Add the rule if it pays. Where there is no room, it may take the weakest rules' place."""
    rules = _with(draft, output, rule)
    if not draft.has_room(output, rules):
        quadratic = draft.quadratic(output)
        while rules and not draft.has_room(output, rules):
            sizes = [draft.candidates.size(x) for x in rules]
            worth = quadratic.solve(rules).worth() / sizes
            worth[[draft.users[x] > 1 for x in rules]] = np.inf
            del rules[int(worth.argmin())]
        quadratic.adopt(None)
        if rule not in rules:
            return False
    return draft.offer(output, rules, margin)


def drop_weak(draft: Draft, output: int) -> int:
    """Drop rules, the weakest first, while one is worth less than it costs."""
    dropped, needed = 0, set()
    while rules := (solution := draft.quadratic(output).solution).rules:
        costs = [-np.inf if rule in needed else draft.cost(output, rule) for rule in rules]
        net = solution.worth() - costs
        if net[at := int(net.argmin())] >= 0:
            break
        if draft.offer(output, rules[:at] + rules[at + 1 :]):
            dropped += 1
        else:
            needed.add(rules[at])
    return dropped


def revise(draft: Draft, output: int, rule: Rule) -> Rule:
    """Let each condition of a rule on several columns move or go, and return the rule then."""
    for column in [test.column for test in rule if not isinstance(test, Count)]:
        quadratic, rest = draft.quadratic(output), without(rule, column)
        if rule not in quadratic.solution.rules or not rest:
            break
        (found,) = quadratic.scan(rest, [(column, rule)])
        for other in [conjoin(rest, found.condition), rest] if found else [rest]:
            if other != rule and draft.offer(output, _with(draft, output, other, rule)):
                rule = other
    return rule


def stretch(draft: Draft, output: int, rule: Rule) -> Rule:
    """Carry a ramp on through the tails of its column if that pays, and return the rule then.

    Where a number follows a straight line with little noise, the few rows beyond the knots are
    far off. Rules on unrelated columns would otherwise be found to patch them.
    """
    ramps, quadratic = [x for x in rule if isinstance(x, Slope)], draft.quadratic(output)
    if not ramps or draft.task.objective.can_separate or rule not in quadratic.solution.rules:
        return rule
    rest = without(rule, ramps[0].column)
    pieces = {
        other: test
        for other in quadratic.solution.rules
        for test in other
        if isinstance(test, Slope)
        and test.column == ramps[0].column
        and without(other, test.column) == rest
    }
    for longer in ramps[0].stretched(draft.candidates.data):
        if (new := conjoin(rest, longer)) not in (rules := draft.quadratic(output).solution.rules):
            kept = [
                x for x in rules if x != rule and not (x in pieces and longer.overlaps(pieces[x]))
            ]
            if draft.offer(output, [*kept, new], STRETCH_NATS):
                rule = new
    return rule


def _scan_singles(
    draft: Draft, output: int
) -> tuple[list[tuple[Rule, Rule]], list[tuple[float, Rule]]]:
    """The rules of one condition that have a better form, and each column's best new rule."""
    quadratic, candidates = draft.quadratic(output), draft.candidates
    solution = quadratic.solution
    worth = dict(zip(solution.rules, solution.worth().tolist(), strict=True))
    own = [rule for rule in solution.rules if is_single(rule) and draft.users[rule] == 1]
    jobs: list[tuple[int, Rule | None]] = [(rule[0].column, rule) for rule in own]
    jobs += [(column, None) for column in candidates.columns.tolist()]
    results = (
        quadratic.scan((), jobs, least=candidates.least_cost(), most=ADDS_TRIED) if jobs else []
    )
    revised, new, used = [], [], {rule[0].column for rule in own}
    for (_, old), found in zip(jobs, results, strict=True):
        if found and (rule := (found.condition,)) != old:
            profit = found.gain - draft.cost(output, rule)
            if old is None:
                new.append((profit - (rule[0].column in used) * candidates.manners.further, rule))
            elif (
                profit := profit - worth[old] + candidates.cost(old)
            ) > LEAST_CHANGE * candidates.cost(old):
                revised.append((profit, old, rule))
    revised.sort(key=lambda change: -change[0])
    return [change[1:] for change in revised], [pair for pair in new if pair[0] > 0]


def _pooled(draft: Draft, output: int, pool: Sequence[Rule]) -> list[tuple[float, Rule]]:
    """The rules of the pool and of other outputs that would pay, with their profits."""
    quadratic, models = draft.quadratic(output), draft.model
    others = (rule for at, model in enumerate(models) if at != output for rule in model.rules)
    if not (rules := tuple(dict.fromkeys([*pool, *others]))):
        return []
    gains = zip(quadratic.gains(rules).tolist(), rules, strict=True)
    profits = [
        (gain - draft.cost(output, x), x)
        for gain, x in gains
        if gain and x not in models[output].rules
    ]
    return [(profit, rule) for profit, rule in profits if profit > 0]


def _with(draft: Draft, output: int, new: Rule, old: Rule | None = None) -> list[Rule]:
    """The output's rules with `new` in place of `old`.

    A ramp that takes one end of another cuts that in two, which says the same without an overlap.
    """
    rules = [rule for rule in draft.quadratic(output).solution.rules if rule != old]
    for ramp in (test for test in new if isinstance(test, Slope)):
        rest = without(new, ramp.column)
        for at, rule in enumerate(rules):
            for other in (x for x in rule if isinstance(x, Slope) and x.column == ramp.column):
                if without(rule, ramp.column) == rest and ramp.overlaps(other):
                    parts = other.split(ramp)
                    return [*rules[:at], *(conjoin(rest, x) for x in parts), *rules[at + 1 :]]
    return [*rules, new]
