"""The provably cheapest changes to a row that reach a class or a score."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from syllog.errors import SyllogError, quietly, require_counts, require_positive, warn
from syllog.explain.cells import value_at
from syllog.explain.counterfactuals.goals import decision_goal, value_goal
from syllog.explain.counterfactuals.integer_program import OutOfTimeError, total
from syllog.explain.counterfactuals.options import AllowedChanges, Limit, Options
from syllog.explain.counterfactuals.row_search import TIME_LIMIT, Goal, Picks, RowSearch
from syllog.explain.scored_row import ScoredRow
from syllog.explain.target import place_of
from syllog.explain.words import format_cell, format_outcome
from syllog.rules import RuleSet, format_name
from syllog.tables import Value


@dataclass(frozen=True)
class Counterfactual:
    """A change to a row, and what the rules predict after it.

    Attributes
    ----------
    changes
        The new value of each column that changes.
    before
        The row's own values in those columns.
    cost
        The sum of the columns' costs, which `cheapest_changes` describes.
    prediction, probability
        The new class and its probability, or the new number and None.
    """

    changes: dict[str, Value]
    before: dict[str, Value | None]
    cost: float
    prediction: Value
    probability: float | None

    def __str__(self) -> str:
        steps = ", ".join(
            f"{format_name(name)} from {format_cell(self.before[name])} to {format_cell(value)}"
            for name, value in self.changes.items()
        )
        outcome = format_outcome(self.prediction, self.probability)
        return f"Change {steps or 'nothing'} (cost {self.cost:.3g}): {outcome}"


class Counterfactuals(list[Counterfactual]):
    """A list of counterfactuals, cheapest first.

    Parameters
    ----------
    iterable
        The counterfactuals, as for any list.

    Attributes
    ----------
    proved
        Whether the search ended in time, which proves that it missed no cheaper or further one.
    """

    proved = True

    def __repr__(self) -> str:
        lines = [*map(str, self)]
        if not self.proved:
            lines.append("The time limit ended the search: other or cheaper changes may exist.")
        return "\n".join(lines) or "No allowed change reaches the goal."


def cheapest_changes(
    rules: RuleSet,
    row: Any,
    to: Value | None = None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    n: int = 1,
    fixed: Collection[str] = (),
    directions: Mapping[str, int] | None = None,
    ranges: Mapping[str, tuple[Limit, Limit]] | None = None,
    categories: Mapping[str, Sequence[Value]] | None = None,
    costs: Mapping[str, float] | None = None,
    time_limit: float = TIME_LIMIT,
) -> Counterfactuals:
    """The cheapest changes to a row that reach a goal, with a proof that none is cheaper.

    A number costs its distance in standard deviations, and an ordered category its steps. Any other
    category costs 1, as does replacing a missing value or a special code. Where a column has
    categories too rare to list, the value "(any other)" stands for them. Along a ramp, the
    search is over all numbers, and the new value is then rounded to a step of at most 1% of the
    column's spread, such that the goal is still reached.

    Parameters
    ----------
    rules
        The rule set.
    row
        One row, as a dict, a flat array or a table of one row.
    to
        The class to reach. By default it is any other than the row's.
    at_least, at_most
        The prediction to reach, or for two classes the probability of `to`.
    n
        How many counterfactuals to find. None changes all the columns that an earlier one does.
    fixed
        Columns that cannot change.
    directions
        +1 for a column that can only rise, and -1 for one that can only fall.
    ranges
        The (low, high) of a new value, in place of training's. None keeps that end.
    categories
        The categories that a column may change to, in place of training's.
    costs
        A factor on a column's cost.
    time_limit
        In seconds. At the limit, the search warns and returns what it has found.

    Returns
    -------
    Counterfactuals
        Cheapest first, and empty if no allowed change reaches the goal.

    Examples
    --------
    >>> rules = RuleSet.parse('-1 to "bad"\\n+2 to "bad" if debt > 500')
    >>> cheapest_changes(rules, {"debt": 700})[0].changes
    {'debt': 500}
    """
    require_counts(n=n)
    require_positive(time_limit=time_limit)
    start = ScoredRow(rules, row)
    place = None if to is None else place_of(to, rules.classes)
    if at_least is not None or at_most is not None:
        goal = value_goal(start, place, at_least, at_most)
    elif rules.classes:
        goal = decision_goal(start, place)
    else:
        raise SyllogError(
            "these rules predict a number; "
            "give at_least or at_most (--at-least, --at-most) to reach"
        )
    fixed = [fixed] if isinstance(fixed, str) else fixed
    limits = directions or {}, ranges or {}, categories or {}, costs or {}
    return exact_search(start, goal, AllowedChanges(start, fixed, *limits).options(), n, time_limit)


def exact_search(
    start: ScoredRow,
    goal: Goal,
    options: Mapping[str, Options],
    n: int,
    time_limit: float = TIME_LIMIT,
    max_changes: int | None = None,
) -> Counterfactuals:
    """Up to `n` cheapest choices among the options that meet the goal, one solve for each."""
    found = Counterfactuals()
    try:
        search = RowSearch(start, options, time_limit)
        cost = search.cost()
        limits = [max_changes - total(map(search.changed, options))] if max_changes else []
        while len(found) < n and found.proved and (result := search.find(goal, cost, limits)):
            picks, found.proved = result
            found.append(_describe(search, picks))
            # Each later one leaves at least one of these columns as it is.
            limits.append(len(picks) - 1 - total(map(search.changed, picks)))
    except OutOfTimeError:
        found.proved = False
    found.sort(key=lambda each: round(each.cost, 9))  # Rounding may swap two of nearly one cost.
    if not found.proved:
        warn(f"the search stopped at its limit of {time_limit:g} seconds, before a proof")
    return found


def _describe(search: RowSearch, picks: Picks) -> Counterfactual:
    with quietly():
        after = ScoredRow(search.start.rules, search.table(picks))
    changes: Any = {name: value_at(pick.value, 0) for name, pick in picks.items()}
    before = {name: search.start.value(name) for name in picks}
    cost = math.fsum(pick.cost for pick in picks.values())
    return Counterfactual(changes, before, cost, after.prediction, after.probability)
