"""The provably cheapest changes to a row that reach a class or a score."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean, quietly, require_counts, warn
from syllog.explain.decisions import odds, place_of, scored_class, spelled
from syllog.explain.counterfactuals.integer_program import Linear, OutOfTimeError, total
from syllog.explain.cells import beside, categories_of, value_at, with_all_codes
from syllog.explain.counterfactuals.row_search import (
    TIME_LIMIT,
    Goal,
    ScoredRow,
    Picks,
    RowSearch,
    check_time_limit,
    decision_goal,
    outcome,
)
from syllog.explain.interventions.subject import Floats
from syllog.explain.words import format_cell, format_outcome
from syllog.rules import DAY, RuleSet, format_name, format_set, plain_value, value_key, values_of
from syllog.tables import Categories, Column, Data, Numbers, Table, Value, to_micros

Limit = float | date | None


@dataclass(frozen=True)
class Counterfactual:
    """`changes` has the new values and `before` the old. The rules gave the rest on the new row."""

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
    """Cheapest first. Unless time ran out, `proved` is true: none cheaper or further exists."""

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
    """Up to `n` cheapest changes. None changes all the columns that an earlier one does.

    A number costs its distance in standard deviations, and an ordered category its steps. Any other
    category costs 1, as does replacing a missing value or a special code. Where a column has
    categories too rare to list, the value "(any other)" stands for them.

    Args:
        to: The class to reach. By default, any other than the row's.
        at_least, at_most: The prediction to reach, or for two classes the probability of `to`.
        fixed: Columns that cannot change.
        directions: +1 for a column that can only rise, -1 for one that can only fall.
        ranges: The (low, high) of a new value, in place of training's. None keeps that end.
        categories: The categories that a column may change to, in place of training's.
        costs: A factor on a column's cost.
        time_limit: In seconds. At the limit, it warns and returns what it has found.
    """
    require_counts(n=n)
    check_time_limit(time_limit)
    inputs = ScoredRow(rules, row)
    goal = _goal(inputs, to, at_least, at_most)
    fixed = [fixed] if isinstance(fixed, str) else fixed
    allowed = _Allowed(inputs, directions or {}, ranges or {}, categories or {}, costs or {})
    allowed.check(fixed)
    inputs.check_searchable()
    menus = {name: allowed.menu(name) for name in inputs.tests if name not in fixed}
    found = Counterfactuals()
    try:
        search = RowSearch(inputs, {name: menu[0] for name, menu in menus.items()}, time_limit)
        _collect(found, n, search, goal, {name: menu[1] for name, menu in menus.items()})
    except OutOfTimeError:
        found.proved = False
    if not found.proved:
        message = f"the search stopped at its limit of {time_limit:g} seconds, before a proof"
        warn(message)
    return found


def _collect(
    found: Counterfactuals, n: int, search: RowSearch, goal: Goal, prices: Mapping[str, Floats]
) -> None:
    terms = [(x, prices[name][at]) for name, own in search.taken.items() for at, x in own.items()]
    # The solver overlooks differences below 1e-6, so costs count in far smaller units.
    unit = min((float(own.max()) for own in prices.values() if len(own)), default=1) / 1000
    cost = total(taken * (float(price) / unit) for taken, price in terms)
    different: list[Linear] = []
    while len(found) < n and found.proved and (result := search.find(goal, cost, different)):
        picks, found.proved = result
        found.append(_describe(search, picks, prices))
        different.append(len(picks) - 1 - total(map(search.changed, picks)))


def _describe(search: RowSearch, picks: Picks, prices: Mapping[str, Floats]) -> Counterfactual:
    with quietly():
        after = outcome(search.inputs.rules, search.table(picks))[:2]
    changes: Any = {name: value_at(search.options[name], at) for name, at in picks.items()}
    before = {name: search.inputs.value(name) for name in picks}
    return Counterfactual(changes, before, math.fsum(prices[c][picks[c]] for c in picks), *after)


def _goal(inputs: ScoredRow, to: Value | None, low: float | None, high: float | None) -> Goal:
    rules = inputs.rules
    place = None if to is None else place_of(to, rules.classes)
    if low is None and high is None:
        if rules.classes is None:
            raise SyllogError(
                "these rules predict a number; "
                "give at_least or at_most (--at-least, --at-most) to reach"
            )
        return decision_goal(inputs, place)
    if len(rules.classes or ()) > 2:
        raise SyllogError("a probability among more than two classes has no exact search; give to")
    bars = [(sign, bar) for sign, bar in ((1, low), (-1, high)) if bar is not None]
    for _, bar in bars:
        if not (isinstance(bar, Real) and math.isfinite(bar)) or (
            rules.classes and not 0 < bar < 1
        ):
            wanted = "a probability between 0 and 1" if rules.classes else "a finite number"
            raise SyllogError(f"cannot reach {bar!r}; give {wanted}")
    if low is not None and high is not None and low > high:
        raise SyllogError(f"nothing is at least {low:g} and at most {high:g}; swap them")
    own = scored_class(rules) if place is None and rules.classes else place

    def margins(search: RowSearch) -> list[Linear]:
        score = search.scores[0] if own is None else search.scores[own] - search.scores[1 - own]
        return [
            (score - (bar if own is None else odds(bar)) / search.scale) * sign
            for sign, bar in bars
        ]

    def met(row: Table) -> bool:
        value = rules.predict(row)[0] if own is None else rules.predict_proba(row)[0, own]
        return all(sign * value >= sign * bar for sign, bar in bars)

    return Goal(margins, met)


@dataclass(frozen=True)
class _Allowed:
    """What each column may change to, and at what cost."""

    inputs: ScoredRow
    directions: Mapping[str, int]
    ranges: Mapping[str, tuple[Limit, Limit]]
    categories: Mapping[str, Sequence[Value]]
    costs: Mapping[str, float]

    def check(self, fixed: Iterable[str]) -> None:
        known = [*self.inputs.rules.columns_used, *self.inputs.row.names]
        for name in (*fixed, *self.directions, *self.ranges, *self.categories, *self.costs):
            if name not in known:
                hint = did_you_mean(name, known) or "; leave it out"
                raise SyllogError(f"neither the rules nor the row have a column {name!r}{hint}")
        for name, sign in self.directions.items():
            if sign not in (1, -1):
                raise SyllogError(f"the direction of {name!r} is {sign!r}; give +1 or -1")
        for name, factor in self.costs.items():
            if not (isinstance(factor, Real) and 1e-3 <= float(factor) <= 1e3):
                raise SyllogError(f"the cost of {name!r} is {factor!r}; give 0.001 to 1000")

    def menu(self, name: str) -> tuple[Data, Floats]:
        """The column's options and their costs, cheapest first."""
        own, direction = self.inputs.value(name), self.directions.get(name, 0)
        truth = self.inputs.truth_column(name)
        column = truth or with_all_codes(self.inputs.domains[name])
        if truth:
            column = replace(column, low=0, high=1, spread=1, whole=True)
        is_coded = column.kind in ("category", "boolean")
        if name in (self.ranges if is_coded else self.categories):
            right = "categories" if is_coded else "a range"
            raise SyllogError(f"{name!r} is a {column.kind} column; limit it with {right}")
        data, steps = (self._categories if is_coded else self._numbers)(column, own)
        if truth and isinstance(own, bool) and isinstance(data, Numbers):
            data = Categories(data.values.astype(int), (False, True))
        prices = np.where(np.isfinite(steps), np.abs(steps), 1) * self.costs.get(name, 1)
        order = np.argsort(prices, kind="stable")
        order = order[(steps[order] != 0) & ~(np.sign(steps[order]) * direction < 0)]
        return data.take(order), prices[order]

    def _categories(self, column: Column, own: Value | None) -> tuple[Data, Floats]:
        """The options, and the signed steps to each: NaN where there is no order to step along."""
        name, domain = column.name, self.inputs.domains[column.name]
        listed = (False, True) if column.kind == "boolean" else column.categories
        levels = categories_of(column) or listed
        if (given := self.categories.get(name)) is not None:
            is_closed = not domain.is_open
            levels = tuple(
                _category(name, level, listed, is_closed)
                for level in ([given] if isinstance(given, Value) else given)
            )
        steps = np.full(len(levels), np.nan)
        if column.ordered or column.kind == "boolean":
            start = np.nan if own is None else domain.codes.get(value_key(own), np.nan)
            steps = np.array([domain.position(level) - start for level in levels], dtype=float)
        elif name in self.directions:
            raise SyllogError(f"the categories of {name!r} have no order; list the allowed ones")
        return Categories(np.arange(len(levels)), levels), steps

    def _numbers(self, column: Column, own: Value | None) -> tuple[Data, Floats]:
        is_date = column.kind == "date"
        low, high = self._range(column)
        mentioned = [
            _position(v) for test in self.inputs.tests[column.name] for v in values_of(test)
        ]
        cuts = np.unique([x for x in (*mentioned, *column.special) if math.isfinite(x)])
        spread = column.spread or (365 * DAY if is_date else np.abs(cuts).max(initial=0) or 1)
        marks = np.unique([x for x in (*cuts, low, high) if math.isfinite(x)] or [0.0])
        near = beside(marks, replace(column, low=None, spread=spread))
        if not (column.whole or is_date):  # Halfway points reach cells narrower than a step.
            is_bare = np.diff(np.searchsorted(near, marks)) == 1
            near = np.union1d(near, (marks[1:] / 2 + marks[:-1] / 2)[is_bare])
        near = near[(low <= near) & (near <= high) & ~np.isin(near, column.special)]
        start = np.nan if own is None or _position(own) in column.special else _position(own)
        return Numbers(near, is_date), (near - start) / spread

    def _range(self, column: Column) -> tuple[float, float]:
        given = self.ranges.get(column.name, (None, None))
        kind = date if column.kind == "date" else Real
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        if not is_pair or not all(x is None or (isinstance(x, kind) and x == x) for x in given):
            raise SyllogError(
                f"the range of {column.name!r} is {given!r}; give (low, high) as {column.kind}s"
            )
        low, high = (
            next(_position(x) for x in choices if x is not None)
            for choices in zip(given, (column.low, column.high), (-math.inf, math.inf), strict=True)
        )
        if not low <= high:
            ends = Numbers(np.array([low, high]), column.kind == "date")
            shown = " to ".join(format_cell(value_at(ends, at)) for at in (0, 1))
            fix = (
                "give both ends, as the other is the header's"
                if None in given
                else "put the low end first"
            )
            raise SyllogError(f"the range of {column.name!r} is {shown}; {fix}")
        return low, high


def _category(name: str, level: Any, listed: Sequence[Value], is_closed: bool) -> Value:
    if (at := spelled(level, listed)) is not None:
        return listed[at]
    if is_closed:
        hint = did_you_mean(level, listed) or f"; it has {format_set(listed[:12])}"
        raise SyllogError(f"column {name!r} has no category {level!r}{hint}")
    return plain_value(level)


def _position(value: Any) -> float:
    return to_micros(value) if isinstance(value, date) else float(value)
