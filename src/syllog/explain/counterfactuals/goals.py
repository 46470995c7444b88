"""What an exact search has to reach: a class, a predicted value, or a smaller lead."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from syllog.errors import SyllogError
from syllog.explain.counterfactuals.integer_program import Linear, total
from syllog.explain.counterfactuals.row_search import Goal, RowSearch
from syllog.explain.scored_row import ScoredRow
from syllog.explain.target import header_of, scored_class
from syllog.tables import Table


def decision_goal(start: ScoredRow, to: int | None = None) -> Goal:
    """To be predicted as the class in place `to`, or else as anything but what the row is now."""
    rules, now = start.rules, start.decision
    if rules.classes is None:
        return _other_number(start)
    # The first among equals wins, except that a positive class has to be above its threshold.
    last_wins_ties = len(rules.classes) == 2 and header_of(rules).positive_index == 0

    def margins(search: RowSearch) -> list[Linear]:
        def beats(ours: int, theirs: int) -> Linear:
            loses_ties = (ours > theirs) != last_wins_ties
            return _lead(search, ours, theirs) - search.clearance * loses_ties

        if to is not None:
            return [beats(to, other) for other in _rivals(search, to)]
        return [search.program.largest([beats(other, now) for other in _rivals(search, now)])]

    def met(row: Table) -> bool:
        decision = start.link.decide_scores(rules.scores(row)).item()
        return bool(decision != now if to is None else decision == to)

    return Goal(margins, met)


def value_goal(start: ScoredRow, place: int | None, low: float | None, high: float | None) -> Goal:
    """To bring the predicted number, or the probability of one of two classes, within limits."""
    rules, link = start.rules, start.link
    if len(start.scores) > 2:
        raise SyllogError("a probability among more than two classes has no exact search; give to")
    limits = [(sign, limit) for sign, limit in ((1, low), (-1, high)) if limit is not None]
    least, most = (0, 1) if rules.classes else (-math.inf, math.inf)
    for _, limit in limits:
        if not (isinstance(limit, Real) and least < limit < most):
            wanted = "a probability between 0 and 1" if rules.classes else "a finite number"
            raise SyllogError(f"cannot reach {limit!r}; give {wanted}")
    if low is not None and high is not None and low > high:
        raise SyllogError(f"nothing is at least {low:g} and at most {high:g}; swap them")
    if not rules.classes:
        if high is not None and high < link.lowest:
            raise SyllogError(f"these rules never predict as little as {high:g}; give more")
        limits = [(sign, limit) for sign, limit in limits if sign < 0 or limit > link.lowest]
    own = scored_class(rules) if place is None else place
    # The value rises with its own score, and falls with that of the other class, if there is one.
    signs = np.where(np.arange(len(start.scores)) == own, 1, -1)

    def score_at(value: float) -> float:
        return float(link.inverse(np.where(signs > 0, value, 1 - value)[None])[0] @ signs)

    def margins(search: RowSearch) -> list[Linear]:
        score = total(x * sign for x, sign in zip(search.scores, signs.tolist(), strict=True))
        return [(score - score_at(limit) / search.scale) * sign for sign, limit in limits]

    def met(row: Table) -> bool:
        value = link.value(rules.scores(row))[0, own]
        return all(sign * value >= sign * limit for sign, limit in limits)

    return Goal(margins, met)


def lead_goal(place: int, at_most: float, met: Callable[[Table], bool]) -> Goal:
    """To bring a class's lead in logits over its best rival down to a limit."""

    def margins(search: RowSearch) -> list[Linear]:
        best = search.program.largest([_lead(search, k, place) for k in _rivals(search, place)])
        return [best + at_most / search.scale]

    return Goal(margins, met)


def _rivals(search: RowSearch, place: int) -> list[int]:
    return [other for other in range(len(search.scores)) if other != place]


def _lead(search: RowSearch, ours: int, theirs: int) -> Linear:
    """How far one class is ahead of another, counted from where the decision turns."""
    turning_point = search.start.link.turning_point(ours) / search.scale
    return search.scores[ours] - search.scores[theirs] - turning_point


def _other_number(start: ScoredRow) -> Goal:
    def margins(search: RowSearch) -> list[Linear]:
        if start.decision == start.link.lowest:  # All lower scores predict the same.
            edge = start.link.inverse(np.array([[start.decision]])).item()
            return [search.scores[0] - edge / search.scale - search.clearance]
        gap = search.scores[0] - start.scores.item() / search.scale
        return [search.program.largest([gap, gap * -1]) - search.clearance]

    return Goal(margins, lambda row: not math.isclose(start.rules.predict(row)[0], start.decision))
