"""Choosing rules that together catch the most cases within a budget.

The budget is turned into a price for each flagged row (a Lagrange multiplier). At a given price,
each rule can be improved on its own, on the rows that no other rule flags. So the search improves
the rules in turn, and moves the price until they just fit. All rules then stop at rows of the same
risk, and no row of the budget could be moved from one rule to another with a gain.
"""

from collections.abc import Callable
from functools import cache, lru_cache, reduce
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from syllog.learn.alerts.proof import Proof
from syllog.learn.alerts.scan import ENDS, Mask, Room, Scanner
from syllog.learn.constraints.space import Space
from syllog.learn.search.conditions import Interval, Rule, conjoin
from syllog.rules import Floats
from syllog.tables import MIN_HOLDERS

Rules = list[Rule]

BEAM = 6  # partial rules that are kept at each length
ROUNDS = 2  # of seeking every rule afresh; more catch no more cases on new rows
HALVINGS = 5  # of the interval in which the right price lies
FILLING = (1.0, 0.94, 0.88, 0.8, 0.7, 0.5, 0.0)  # prices, as shares of the way up from the lowest
FINER_CUT = 1.0  # charges that a cut must gain to leave its rounder place, as a new condition must
LEFT_OVER = 0.25  # of the budget; to spend less than this, no rule gets a condition without proof
TINY = 1e-9  # cases; a smaller gain is a rounding error
UNLIMITED = Room()


class Limits(NamedTuple):
    """The most `rules`, the most `weight` that they flag, and the least `precision`."""

    rules: int
    weight: float
    precision: float


class AlertSearch:
    """Finds rules around the rows that are `given`: those that kept rules flag already.

    `evidence` is shaped (2, rows): how much each row counts as a case, and as none, in a proof.
    """

    def __init__(
        self, space: Space, scanner: Scanner, limits: Limits, given: Mask, evidence: Floats
    ) -> None:
        self._proof = Proof(space, evidence, self.cover, borrow=not limits.precision)
        self._space, self._scanner, self._limits, self._given = space, scanner, limits, given
        self._holds = lru_cache(2000)(lambda condition: condition.holds(space.data))
        self._admits, self._closed = cache(self._is_allowed), cache(self._closed_to)
        # Rows that are no riskier than average are never worth an alert, even with budget to spare.
        self._lowest = scanner.cases.sum() / scanner.weight.sum()

    def run(self, report: Callable[[float], None]) -> Rules:
        """The best rules that any round found."""
        # The first price lies midway, by ratio, between the average risk and certainty.
        price, rules, found = self._lowest**0.5, list[Rule](), [list[Rule]()]
        for done in range(ROUNDS):
            rules = self._improved(rules, price, afresh=True)
            price, fitting = self._priced(rules, price)
            found.append(self._filled(fitting, price))
            rules = found[-1]
            report((done + 1) / ROUNDS)
        best = max(found, key=lambda x: self._profit(x, ~self._given, self._lowest))
        return self._merged(self._centred(best))

    def cover(self, rule: Rule) -> Mask:
        return reduce(np.logical_and, map(self._holds, rule), np.ones_like(self._given))

    def flagged(self, rules: Rules) -> Mask:
        return reduce(np.logical_or, map(self.cover, rules), self._given)

    def _priced(self, rules: Rules, price: float) -> tuple[float, Rules]:
        """The lowest price at which the rules, once adjusted to it, fit; and those rules."""
        low, high, fitting = self._lowest, 1.0, list[Rule]()
        for _ in range(HALVINGS + 1):
            adjusted = self._improved(rules, price)
            if self._room(self.flagged(adjusted)).allows(0.0, 0.0):
                high, fitting = price, adjusted
                price = max((low + price) / 2, 0.75 * price)
            else:
                low = price
                price = min((price + high) / 2, 1.5 * price)
        return high, fitting

    def _filled(self, rules: Rules, price: float) -> Rules:
        """Spend what is left of the budget. The price falls in steps, so the best rows go first."""
        for share in FILLING:
            lower = self._lowest + share * (price - self._lowest)
            rules = self._improved(rules, lower, limited=True, extend=share in (1.0, 0.7, 0.0))
        return rules

    def _centred(self, rules: Rules) -> Rules:
        """Move each cut to the middle of the gap between the rows on its two sides.

        Among equal places the scan takes the first, which would shut out new cases just beyond it.
        """
        rules = list(rules)
        for at, rule in enumerate(rules):
            flagged = self.flagged(rules[:at] + rules[at + 1 :])
            for place, end in product(range(len(rule)), ENDS):
                others = rule[:place] + rule[place + 1 :]
                rows, room = ~flagged & self.cover(others), self._room(flagged)
                test = self._scanner.sharpened(rule[place], end, rows, self._lowest, room, 0.0)
                if self._admits(moved := conjoin(others, test)):
                    rule = rules[at] = moved
        return rules

    def _merged(self, rules: Rules) -> Rules:
        """Write two rules as one where they differ only in a range, and no row lies between."""
        for first, second in combinations(rules, 2):
            match [*({*first} ^ {*second})]:
                case [Interval() as a, Interval() as b] if a.column == b.column:
                    ends = min(a.low, b.low), max(a.high, b.high)
                    wide = Interval(a.column, *ends, a.missing or b.missing)
                    rule = tuple(wide if test in (a, b) else test for test in first)
                    both = self.cover(first) | self.cover(second)
                    if (self.cover(rule) == both).all() and self._admits(rule):
                        return self._merged([rule, *(x for x in rules if x not in (first, second))])
        return rules

    def _improved(
        self,
        rules: Rules,
        price: float,
        afresh: bool = False,
        limited: bool = False,
        extend: bool = False,
    ) -> Rules:
        """Improve or drop each rule in turn, with the others held. If `limited`, they must fit.

        `afresh` also tries a wholly new rule in each place. That and `extend` fill empty places.
        """
        done, waiting = list[Rule](), list(rules)
        while waiting or ((afresh or extend) and len(done) < self._limits.rules):
            old = [waiting.pop(0)] if waiting else []
            flagged = self.flagged(done + waiting)
            free, room = ~flagged, self._room(flagged) if limited else UNLIMITED
            starts = old + (self._sketches(free, price) if afresh or not old else [])
            polished = [self._polished(start, free, price, room) for start in starts]
            proved = [x for x in polished if x[0] > -np.inf and self._proof.holds_for(x[1], free)]
            profit, rule = max(proved, key=lambda x: x[0], default=(0.0, ()))
            if old and not room.allows(0.0, 0.0):  # The others need this rule's precision.
                done.append(rule or old[0])
            elif profit > TINY:
                done.append(rule)
            elif not old:
                break
        return done

    def _sketches(self, free: Mask, price: float) -> Rules:
        """Promising rules, by a beam search.

        A rule's first conditions seldom make a profit at the full price. So the price starts at the
        average risk, where any useful condition does, and rises with each further condition.
        """
        scanner, depth = self._scanner, self._space.max_conditions
        cases, weight = self._totals(free)
        average = cases / max(weight, TINY)
        beam, sketches = [Rule()], []
        for length in range(1, depth + 1):
            asked = average + (price - average) * length / (depth + 0.5)
            profits: dict[Rule, float] = {}
            for parent in beam:
                rows, used = free & self.cover(parent), self._closed(parent)
                for profit, test in scanner.best(rows, asked, UNLIMITED, used, BEAM):
                    profits[conjoin(parent, test)] = profit - self._charge(parent)
                if (length > 1 and parent == beam[0]) or length == 1:
                    best = scanner.best(rows, price, UNLIMITED, used, 1)
                    sketches += [conjoin(parent, test) for _, test in best]
            distinct = {
                tuple(t.column for t in x): x for x in sorted(profits, key=profits.__getitem__)
            }
            beam = sorted(distinct.values(), key=lambda x: -profits[x])[:BEAM]
        return sketches + beam

    def _polished(self, rule: Rule, free: Mask, price: float, room: Room) -> tuple[float, Rule]:
        """Add, drop or replace one condition at a time, while that raises the profit."""
        worth = cache(lambda rule: self._proved_profit(rule, free, price, room))
        if worth(rule) == -np.inf:
            rule = self._proof.core(rule, free)
        best = worth(rule)
        margin = FINER_CUT * self._scanner.charge
        while True:
            options: list[tuple[float, Rule]] = []
            parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            for parent in parents + ([rule] if len(rule) < self._space.max_conditions else []):
                rows, used = free & self.cover(parent), self._closed(parent)
                charge = self._charge(parent)
                options.append((self._margin(rows, price, room) - charge, parent))
                for profit, test in self._scanner.best(rows, price, room, used, 2, or_cut=True):
                    options.append((profit - charge, conjoin(parent, test)))
            for parent, old in zip(parents, rule, strict=True):
                rows = free & self.cover(parent)
                for end in ENDS:
                    test = self._scanner.sharpened(old, end, rows, price, room, margin)
                    if test != old:
                        moved = conjoin(parent, test)
                        options.append((self._profit([moved], free, price, room), moved))
            before = rule
            # An option's profit on the rows is the most that it can be worth.
            for profit, option in sorted(options, key=lambda option: -option[0]):
                if profit > best + TINY and worth(option) > best + TINY:
                    best, rule = worth(option), option
            if rule == before:
                return best, rule

    def _proved_profit(self, rule: Rule, free: Mask, price: float, room: Room) -> float:
        """The rule's profit, with no credit for rows that a condition gathers by luck.

        A condition without proof serves only to cut down a rule that the budget cannot hold in
        any other way. Its rows then count as no riskier than those of the whole rule.
        """
        if not self._admits(rule):
            return -np.inf
        core = self._proof.core(rule, free)
        cases, weight = self._totals(free & self.cover(rule))
        if core != rule:
            core_cases, core_weight = self._totals(free & self.cover(core))
            has_range = any(x.is_range() for x in _intervals(rule) if x not in core)
            is_too_wide = core and LEFT_OVER * self._limits.weight <= room.weight < core_weight
            if has_range or not is_too_wide or self._fits_by_a_cut(core, free, room):
                return -np.inf
            cases = min(cases, weight * core_cases / core_weight)
        return (
            cases - price * weight - self._charge(rule) if room.allows(cases, weight) else -np.inf
        )

    def _fits_by_a_cut(self, rule: Rule, free: Mask, room: Room) -> bool:
        """Whether moving one of the rule's own cuts can make it fill over half the room."""
        rows = np.flatnonzero(free & self.cover(rule))
        for test in _intervals(rule):
            by_rank = np.bincount(
                self._space.data.ranks[test.column, rows].clip(0), self._scanner.weight[rows]
            )
            kept = np.cumsum(by_rank[::-1] if test.low else by_rank)
            if ((kept > room.weight / 2) & (kept <= room.weight)).any():
                return True
        return False

    def _is_allowed(self, rule: Rule) -> bool:
        rows, weight = self.cover(rule), self._scanner.weight
        # A rule on very few rows could point to a person.
        is_wide = (
            rows.sum() >= MIN_HOLDERS and weight @ rows >= self._space.min_coverage * weight.sum()
        )
        return bool(rule and is_wide and self._space.allows(rule))

    def _closed_to(self, rule: Rule) -> list[int]:
        """The columns that a further condition may not test. Bands would list too many values."""
        space = self._space
        return [
            at
            for at in range(len(space.data.columns))
            if space.is_banded(at) or (rule and not space.may_join(rule, at))
        ]

    def _room(self, flagged: Mask) -> Room:
        """What is left of the limits once these rows are flagged."""
        cases, weight = self._totals(flagged)
        _, most, precision = self._limits
        return Room(most - weight, precision, cases - precision * weight)

    def _totals(self, rows: Mask) -> tuple[float, float]:
        places = np.flatnonzero(rows)
        return self._scanner.cases[places].sum(), self._scanner.weight[places].sum()

    def _margin(self, rows: Mask, price: float, room: Room) -> float:
        cases, weight = self._totals(rows)
        return cases - price * weight if room.allows(cases, weight) else -np.inf

    def _profit(self, rules: Rules, free: Mask, price: float, room: Room = UNLIMITED) -> float:
        return self._margin(free & self.flagged(rules), price, room) - sum(map(self._charge, rules))

    def _charge(self, rule: Rule) -> float:
        return self._scanner.charge * sum(map(self._scanner.length, rule))


def _intervals(rule: Rule) -> list[Interval]:
    return [test for test in rule if isinstance(test, Interval)]
