"""The values that each column of a row may be changed to under a rule set."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.explain.cells import value_at
from syllog.explain.counterfactuals.costs import category_steps, cost_of, number_steps
from syllog.explain.counterfactuals.stretches import (
    multiples_near,
    ramp_widths,
    round_step,
    unbroken_pairs,
)
from syllog.explain.scored_row import ScoredRow
from syllog.explain.target import spelled
from syllog.explain.words import format_cell
from syllog.rules import (
    DAY,
    Domain,
    Floats,
    as_number,
    format_set,
    plain_value,
    telling_values,
    values_of,
)
from syllog.tables import Categories, Column, Data, Numbers, Table, Value, conform, describe

# Stands for the categories that were too rare to list. No rule names one, so they all score alike.
OTHER_CATEGORY = "(any other)"

Limit = float | date | None


class Options(NamedTuple):
    """The values that a column may change to, and what each costs.

    Where a ramp reads the column, it may also take the numbers within each of `stretches`. Those
    are pairs of places in `values`, between which every test and the cost are straight lines. A
    round number there is a multiple of `step`, and if `whole` is set no other number is allowed.
    """

    values: Data
    costs: Floats
    stretches: Sequence[tuple[int, int]] = ()
    step: float = 1.0
    whole: bool = False


class _Line(NamedTuple):
    """A column of numbers or dates, with the range that a new value has to lie in.

    `marks` are the points, rising, at which a test or the cost jumps or bends.
    """

    column: Column
    low: float
    high: float
    marks: Floats
    step: float
    whole: bool
    has_ramp: bool


def every_case(start: ScoredRow, name: str) -> Options:
    """Options, at no cost, that cover every way in which a column's tests can come out."""
    tests = start.tests[name]
    if widths := ramp_widths(tests):
        domain = start.domains[name]
        column = domain.column
        marks = np.unique([*(as_number(x) for t in tests for x in values_of(t)), *column.special])
        with np.errstate(under="ignore"):
            sides = [np.nextafter(marks, way) for way in (-np.inf, np.inf)]
        gaps = [np.nan] if domain.may_be_missing else []
        points = np.concatenate([*sides, marks, gaps])
        values, step = Numbers(points, column.kind == "date"), round_step(min(widths))
        return Options(values, np.zeros(len(points)), unbroken_pairs(points, marks), step)
    if truth := start.truth_column(name):
        cases: Data | None = Numbers(np.array([0, 1, np.nan] if truth.has_missing else [0.0, 1.0]))
    else:
        cases = telling_values(tests, start.domains[name])
    assert cases is not None
    return Options(cases, np.zeros(len(cases)))


def require_columns(names: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a limit on a column that is not there, which would silently limit nothing."""
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or "; leave it out"
            raise SyllogError(f"neither the rules nor the row have a column {name!r}{hint}")


@dataclass(frozen=True)
class AllowedChanges:
    """The limits on changing one row, as `cheapest_changes` describes them.

    Where there are `reference` rows, their ranges and categories replace those of the header.
    """

    start: ScoredRow
    fixed: Collection[str] = ()
    directions: Mapping[str, int] = field(default_factory=dict)
    ranges: Mapping[str, tuple[Limit, Limit]] = field(default_factory=dict)
    categories: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    reference: Table | None = None

    def options(self) -> dict[str, Options]:
        """The options of each column that may change, cheapest first."""
        limited = (*self.fixed, *self.directions, *self.ranges, *self.categories, *self.costs)
        require_columns(limited, [*self.start.rules.columns_used, *self.start.row.names])
        for name, sign in self.directions.items():
            if sign not in (1, -1):
                raise SyllogError(f"the direction of {name!r} is {sign!r}; give +1 or -1")
        # The solver's tolerances would hide the cheap columns beside much dearer ones.
        for name, factor in self.costs.items():
            if not (isinstance(factor, Real) and 1e-3 <= float(factor) <= 1e3):
                raise SyllogError(f"the cost of {name!r} is {factor!r}; give 0.001 to 1000")
        return {name: self._options(name) for name in self.start.tests if name not in self.fixed}

    def _options(self, name: str) -> Options:
        own, truth = self.start.value(name), self.start.truth_column(name)
        column = truth or self._column(self.start.domains[name])
        is_coded = column.kind in ("category", "boolean")
        if name in (self.ranges if is_coded else self.categories):
            right = "categories" if is_coded else "a range"
            raise SyllogError(f"{name!r} is a {column.kind} column; limit it with {right}")
        line = None if is_coded else self._line(column, own)
        data, steps = self._numbers(line, own) if line else self._categories(column, own)
        if truth and isinstance(own, bool) and isinstance(data, Numbers):
            data = Categories(data.values.astype(int), (False, True))
        costs = cost_of(steps) * self.costs.get(name, 1)
        costs[np.sign(steps) * self.directions.get(name, 0) < 0] = np.inf
        order = np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()]
        data, costs = data.take(order), costs[order]
        if not (line and line.has_ramp and isinstance(data, Numbers)):
            return Options(data, costs)
        stretches = unbroken_pairs(data.values, line.marks)
        return Options(data, costs, stretches, line.step, line.whole)

    def _column(self, domain: Domain) -> Column:
        """What the column may hold. The numbers that mean "missing" count as special codes."""
        column = domain.column
        if column.kind == "number":
            column = replace(column, special=(*column.special, *domain.missing_numbers))
        if self.reference is None:
            return column
        data = conform(domain.without_codes(self.reference[column.name]), column)
        if isinstance(data, Numbers):
            data = data.take(~np.isin(data.values, column.special))
        seen = describe(column.name, data, private=False)
        return replace(seen, special=column.special, spread=column.spread or seen.spread)

    def _categories(self, column: Column, own: Value | None) -> tuple[Data, Floats]:
        """The allowed categories, and the steps to each."""
        name, domain = column.name, self.start.domains[column.name]
        if name in self.directions and not (column.ordered or column.kind == "boolean"):
            raise SyllogError(f"the categories of {name!r} have no order; list the allowed ones")
        listed = Domain(column).levels
        levels = (*listed, OTHER_CATEGORY) if column.unlisted else listed
        if (given := self.categories.get(name)) is not None:
            levels = tuple(
                _category(name, level, listed, is_closed=not domain.is_open)
                for level in ([given] if isinstance(given, Value) else given)
            )
        return Categories(np.arange(len(levels)), levels), category_steps(domain, own, levels)

    def _line(self, column: Column, own: Value | None) -> _Line:
        """Whole numbers step by 1 and dates by a day. Others step by a small, round amount."""
        is_date, tests = column.kind == "date", self.start.tests[column.name]
        low, high = self._range(column)
        named = [as_number(value) for test in tests for value in values_of(test)]
        cuts = np.unique([x for x in (*named, *column.special) if math.isfinite(x)])
        spread = column.spread or (365 * DAY if is_date else np.abs(cuts).max(initial=0) or 1)
        widths = ramp_widths(tests)
        # Along a ramp the cost bends too, at the row's own value.
        here = [as_number(own)] if widths and own is not None else []
        marks = np.unique([x for x in (*cuts, low, high, *here) if math.isfinite(x)] or [0.0])
        step = DAY if is_date else 1 if column.whole else round_step(min([spread, *widths]))
        column = replace(column, spread=spread)
        return _Line(column, low, high, marks, step, column.whole or is_date, bool(widths))

    def _numbers(self, line: _Line, own: Value | None) -> tuple[Data, Floats]:
        """The numbers or dates worth trying, and the steps to each.

        A crisp test changes its outcome only at a cut, so the nearest value with a given outcome
        lies on or beside a cut, or at an end of the range. These also bound a ramp's stretches.
        """
        column, marks = line.column, line.marks
        near = np.setdiff1d(_beside(line), column.special)
        if not line.whole:  # Halfway points reach cells narrower than a step.
            is_bare = np.diff(np.searchsorted(near, marks)) == 1
            if line.has_ramp and own is not None:  # No rule parts the row from a cut beside it.
                is_bare &= (marks[1:] != as_number(own)) & (marks[:-1] != as_number(own))
            near = np.union1d(near, (marks[1:] / 2 + marks[:-1] / 2)[is_bare])
        near = near[(line.low <= near) & (near <= line.high) & ~np.isin(near, column.special)]
        return Numbers(near, column.kind == "date"), number_steps(column, own, near)

    def _range(self, column: Column) -> tuple[float, float]:
        given = self.ranges.get(column.name, (None, None))
        kind = date if column.kind == "date" else Real
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        if not is_pair or not all(x is None or (isinstance(x, kind) and x == x) for x in given):
            raise SyllogError(
                f"the range of {column.name!r} is {given!r}; give (low, high) as {column.kind}s"
            )
        low, high = (
            next(as_number(x) for x in choices if x is not None)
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


def _beside(line: _Line) -> Floats:
    """Values of the column's type on and just either side of the marks."""
    marks, step = line.marks, line.step
    if line.whole:
        return step * np.concatenate([np.ceil(marks / step) + shift for shift in (-1, 0, 1)])
    if line.has_ramp:  # One mark is the row's own value, which need not be round.
        sides = [x for mark in marks.tolist() for x in multiples_near(mark, step)]
    else:
        sides = [float(f"{mark + side:.15g}") for mark in marks for side in (-step, step)]
    return np.concatenate([marks, sides])
