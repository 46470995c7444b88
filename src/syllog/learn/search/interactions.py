"""Finding conditions that act together, and keeping apart those that do not.

Two effects that merely add up can be packed into one rule, which then saves a line and misleads the
reader. So a rule on several columns must beat the model in which each of its conditions also stands
apart from the others, by more than chance would give the best of all the rules that were searched.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from syllog.learn.search.conditions import BinCondition, Rule, Slope, conjoin, variants, without
from syllog.learn.search.draft import Draft
from syllog.learn.search.moves import drop_weak, revise
from syllog.learn.search.quadratic import Quadratic
from syllog.learn.search.sharpening import sharpen
from syllog.rules import Floats

PARENTS = 12  # rules that are extended in one round, each by its best condition
PAIRS = 3  # pairs of columns that are tried although neither has an effect of its own
POOLING = 0.75  # nats that each further category must bring; chance gives a half
SHORTFALL = 0.6  # the share of its cost that a rule must gain before its cuts are fitted


def add_interactions(draft: Draft, output: int, barren: set[Rule]) -> list[Rule]:
    """One round: extend the strongest rules by a condition, and return what passes the test.

    `barren` collects the rules that had no good extension, which later rounds pass over.
    """
    candidates, quadratic = draft.candidates, draft.quadratic(output)
    if candidates.space.max_conditions < 2:
        return []

    def extended(parent: Rule) -> list[tuple[float, Rule, Rule]]:
        columns = [x for x in candidates.columns.tolist() if candidates.space.may_join(parent, x)]
        cost, jobs = candidates.cost(parent), [(column, None) for column in columns]
        least = min(SHORTFALL * cost, candidates.least_cost() + cost)
        found = filter(None, quadratic.scan(parent, jobs, False, least, 1) if jobs else [])
        rules = [(gain, conjoin(parent, condition)) for condition, gain in found]
        profits = [(gain - candidates.cost(rule), rule, parent) for gain, rule in rules]
        return sorted(profits, key=lambda proposal: -proposal[0])[:1]

    parents = _parents(draft, output, barren)
    proposals = [proposal for parent in parents for proposal in extended(parent)]
    barren.update(parents)
    added = []
    for _, rule, parent in sorted(proposals, key=lambda proposal: -proposal[0]):
        if chosen := _try(draft, output, rule):
            barren.discard(parent)
            added.append(chosen)
    return added


def evidence(quadratic: Quadratic, rule: Rule) -> float:
    """The least that the rule gains over any one of its conditions standing apart from the rest."""
    splits = [
        ((test,), without(rule, test.column)) for test in rule[: 1 if len(rule) == 2 else None]
    ]
    g, overlaps, _ = quadratic.project([rule, *(part for split in splits for part in split)])
    gains = []
    for at in range(len(splits)):
        parts = slice(1 + 2 * at, 3 + 2 * at)
        share = np.linalg.solve(overlaps[parts, parts], overlaps[parts, 0])
        fresh = overlaps[0, 0] - share @ overlaps[parts, 0]
        gains.append((g[0] - share @ g[parts]) ** 2 / (2 * abs(fresh)))
    return float(min(gains))


def untangle(draft: Draft, output: int, rules: Sequence[Rule], margin: float = 1e-3) -> Rule | None:
    """Add the one of these rules that pays best once the rules that it makes needless are gone."""
    quadratic = draft.quadratic(output)
    present = quadratic.solution.rules
    rules = [x for x in dict.fromkeys(rules) if x not in present and draft.candidates.admits(x)]
    if not rules:
        return None
    costs = np.array([draft.cost(output, rule) for rule in present])
    gain, dropped = _displaced(quadratic, rules, costs, [*map(draft.candidates.space.sign, rules)])
    profit = gain + dropped @ costs - [draft.cost(output, rule) for rule in rules]
    for best in np.argsort(-profit, kind="stable")[:2].tolist():
        kept = [rule for rule, gone in zip(present, dropped[best], strict=True) if not gone]
        if profit[best] > margin and draft.offer(output, [*kept, rules[best]], margin):
            return rules[best]
    return None


def _try(draft: Draft, output: int, rule: Rule) -> Rule | None:
    candidates = draft.candidates
    cost = candidates.cost(rule)
    bar = cost - candidates.prices.per_condition * (candidates.size(rule) - 1)
    if evidence(draft.quadratic(output), rule) < SHORTFALL * bar:
        return None
    chosen = untangle(draft, output, variants(rule, candidates.data), (SHORTFALL - 1) * cost)
    if chosen is None:
        return None
    chosen = sharpen(draft, output, revise(draft, output, chosen))
    drop_weak(draft, output)
    return chosen if chosen in draft.quadratic(output).solution.rules else None


def _parents(draft: Draft, output: int, barren: set[Rule]) -> list[Rule]:
    """The strongest rules and their conditions, and halves of the columns that pair best."""
    candidates, quadratic = draft.candidates, draft.quadratic(output)
    data, solution = candidates.data, quadratic.solution

    def forms(rule: Rule) -> Iterator[Rule]:
        if len(rule) < candidates.space.max_conditions:
            yield rule
        for test in rule if len(rule) > 1 else ():
            yield without(rule, test.column)
        if len(rule) == 1 and isinstance(rule[0], Slope):
            yield (rule[0].as_step(data),)

    def smaller_side(rule: Rule) -> Rule:
        if len(rule) == 1 and candidates.coverage(rule) > 0.5:
            return (*rule[0].opposite(data),) or rule
        return rule

    strongest = (solution.rules[at] for at in np.argsort(-solution.worth(), kind="stable"))
    parents = dict.fromkeys(smaller_side(form) for rule in strongest for form in forms(rule))
    fresh = [rule for rule in parents if rule not in barren][:PARENTS]
    halves = [way for half in _best_paired(draft, quadratic) for way in variants((half,), data)]
    return [*dict.fromkeys([*fresh, *(half for half in halves if half not in barren)])]


def _best_paired(draft: Draft, quadratic: Quadratic) -> list[BinCondition]:
    """Conditions from the pairs of columns whose product follows the residuals most closely.

    This finds effects such as an exclusive or, in which neither column matters on average.
    """
    candidates = draft.candidates
    halves, centred = candidates.halves
    if len(halves) < 2:
        return []
    residual = quadratic.residual()
    products = ((centred * residual) @ centred.T).astype(np.float64)
    nats = products**2 / (2 * float(quadratic.hessian.sum()))
    # Each condition is set against each other column: its best category, or all of them together.
    _, firsts, places, counts = np.unique([half.column for half in halves], True, True, True)
    pooled = np.add.reduceat(nats, firsts, axis=1) - POOLING * (counts - 1)
    strength = np.maximum(np.maximum.reduceat(nats, firsts, axis=1), pooled)
    strength[np.arange(len(halves)), places] = 0
    least = candidates.prices.per_nat * (np.log(len(halves) ** 2 / 2) + 1)
    chosen: dict[frozenset[int], BinCondition] = {}
    for at in np.argsort(-strength, axis=None, kind="stable")[: 4 * PAIRS].tolist():
        half, other = divmod(at, len(firsts))
        if strength[half, other] > least:
            chosen.setdefault(frozenset((places[half], other)), halves[half])
    return [*chosen.values()][:PAIRS]


def _displaced(
    quadratic: Quadratic, rules: Sequence[Rule], bars: Floats, signs: Sequence[int]
) -> tuple[Floats, np.ndarray]:
    """Add each rule, then drop others one by one while one is worth less than its bar.

    Returns the fall in loss, and which rules went, shaped (new rules, rules in place). A rule
    whose weight would go against its entry in `signs` gains -inf.
    """
    solution = quadratic.solution
    g, overlaps, projected = quadratic.project(rules)
    fresh, each = np.abs(overlaps.diagonal()), np.arange(len(g))
    weights = solution.weights - projected * (g / fresh)[:, None]
    inverse = solution.inverse + projected[:, None] * (projected / fresh[:, None])[:, :, None]
    gain, dropped = g**2 / (2 * fresh), np.zeros(weights.shape, dtype=bool)
    gain[g * signs < 0] = -np.inf
    bars = np.concatenate([np.full(solution.n_fixed, -np.inf), bars])
    while True:
        variance = np.where(dropped, 1, np.maximum(np.einsum("cii->ci", inverse), 1e-300))
        net = np.where(dropped, -np.inf, bars - weights**2 / (2 * variance))
        at = net.argmax(axis=1)
        pays = net[each, at] > 0
        if not pays.any():
            return gain, dropped[:, solution.n_fixed :]
        column = inverse[each, at] * pays[:, None]
        ratio = column / variance[each, at, None]
        gain = gain - pays * weights[each, at] ** 2 / (2 * variance[each, at])
        weights = weights - ratio * weights[each, at, None]
        inverse = inverse - ratio[:, None] * column[:, :, None]
        dropped[each, at] |= pays
