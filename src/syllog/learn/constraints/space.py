"""What the user demands of learned rules: directions, orders, special codes and coverage."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import cast

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, did_you_mean
from syllog.learn.objectives.protocol import Objective
from syllog.learn.prepare.binning import Binned, CategoryBins, NumberBins, as_categories, bin_table
from syllog.learn.prepare.effect_bands import Bands, find_bands
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.conditions import NO_TOP, BinCondition, Conjunction, Interval, to_formula
from syllog.rules import And, Between, Compare, Formula, Header, InSet, Not, as_written, forms_of
from syllog.tables import MIN_HOLDERS, Categories, Column, Numbers, Table, Value, describe

CONFLICT = 2  # the sign of a rule that no weight makes monotone


@dataclass(frozen=True)
class Constraints:
    """As the estimators take them."""

    monotone: Mapping[str, int] = field(default_factory=dict)
    ordered: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    special: Mapping[str, Collection[float]] = field(default_factory=dict)
    min_coverage: float = 0.0

    def __post_init__(self) -> None:
        for name in ("monotone", "ordered", "special"):
            if not isinstance(getattr(self, name), Mapping):
                raise SyllogError(f"{name} must be a dict whose keys are column names")
        for name, direction in self.monotone.items():
            if direction not in (1, -1, 0):
                raise SyllogError(
                    f"monotone gives {name!r} the direction {direction!r}; give +1 or -1"
                )
        if not isinstance(self.min_coverage, Real) or not 0 <= self.min_coverage < 1:
            raise SyllogError(f"min_coverage is {self.min_coverage!r}; give a share such as 0.02")


class Space:
    """The rules that the constraints allow on these examples, and how each one is worded.

    An ordered column is searched as numbers. A column with special codes is searched twice: as its
    ordinary numbers, where a code has rank -1 and so lies in no interval, and as its codes. A
    column of very many values is also searched as their `Bands`.
    The directions in `constraints` are those of the score, as `start.inherit` gives them.
    """

    def __init__(
        self,
        examples: Examples,
        objective: Objective,
        constraints: Constraints,
        max_conditions: int,
    ) -> None:
        self.max_conditions, self._constraints = max_conditions, constraints
        self.min_coverage, self._max_coverage = constraints.min_coverage, np.inf
        self.monotone = {str(n): int(d) for n, d in constraints.monotone.items() if d}
        if self.monotone and len(examples.classes or ()) > 2:
            raise SyllogError("monotone needs a number or two classes to predict; leave it out")
        for name in (*self.monotone, *constraints.ordered, *constraints.special):
            if name in examples.left_out:
                raise SyllogError(
                    f"{name!r} looks like an identifier; to use it, add keep (--keep)"
                )
        self._examples, self._total = examples, examples.weight.sum()
        if objective.fewest_rows:
            self.need_rows(objective.fewest_rows)
        self._orders = _orders(examples, constraints, self.monotone)
        self._codes = _special_codes(examples.table, constraints)
        self._bands: dict[int, Bands] = {}  # by their position among the searched columns
        self.data = self._with_bands(self._bin(), objective)
        effects = examples.design_effects
        self._discounts = [
            effects[column.name] / max(effects.values()) if effects else 1.0
            for column in self.data.columns
        ]
        directions = [
            self.monotone.get(column.name, 0) * isinstance(column, NumberBins)
            for column in self.data.columns
        ]
        self.directions = np.array(directions, dtype=np.int64)

    def need_rows(self, count: float) -> None:
        """From now on a rule must hold on this many rows, and fail on as many, or on a tenth."""
        share = min((count - 0.5) / self._examples.table.n_rows, 0.1)
        self.min_coverage, self._max_coverage = max(self.min_coverage, share), 1 - share

    def sign(self, rule: Conjunction) -> int:
        """The sign that the rule's weight must have: 1, -1, 0 for either, or `CONFLICT`."""
        if not self.monotone:
            return 0
        signs = set()
        for test in rule:
            if isinstance(test, Interval) and (direction := int(self.directions[test.column])):
                signs |= {direction} if test.low > 0 else set()
                signs |= {-direction} if 0 < test.high < NO_TOP else set()
        return CONFLICT if len(signs) > 1 else sum(signs)

    def discount(self, rule: Conjunction) -> float:
        """The share of its usual cost that the rule pays. It is 1 without entities.

        The weights are scaled down for the columns that vary least within an entity. About other
        columns, each row is worth more than its weight.
        """
        return max((self._discounts[test.column] for test in rule), default=1.0)

    def actual_cover(self, rule: Conjunction) -> NDArray[np.bool_]:
        """The training rows on which the rule holds as it is worded, without cross-fitting."""
        rows = np.ones(self.data.n_rows, dtype=bool)
        for test in rule:
            if bands := self._bands.get(test.column):
                assert isinstance(test, Interval)
                rows &= test.holds_on(bands.actual)
            else:
                rows &= test.holds(self.data)
        return rows

    def is_short_enough(self, rule: Conjunction) -> bool:
        """Keeping a special code out of a range takes a condition of its own."""
        extra = sum(bool(self._codes_inside(test)) for test in rule) if self._codes else 0
        return len(rule) + extra <= self.max_conditions

    def allows_coverage(self, cover: NDArray[np.bool_]) -> bool:
        weight = self._examples.weight
        share = weight @ cover[: len(weight)] / self._total
        return bool(self.min_coverage <= share <= self._max_coverage)

    def formula(self, rule: Conjunction) -> Formula:
        parts: list[Formula] = []
        for test in rule:
            name = self.data.columns[test.column].name
            if isinstance(test, Interval) and test.column in self._bands:
                parts.append(self._bands[test.column].formula(test))
                continue
            plain = to_formula((test,), self.data)
            if name in self._codes and not isinstance(test, Interval):
                plain = _in_both_precisions(plain)
            parts.append(_with_levels(plain, self._orders[name]) if name in self._orders else plain)
            if isinstance(test, Interval) and (codes := _forms(self._codes_inside(test))):
                parts.append(Not(InSet(name, codes)) if test.missing else InSet(name, codes, True))
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def recorded_in(self, header: Header) -> Header:
        """The header with the constraints, also those on columns that no rule uses."""
        declared = self._constraints.ordered
        return replace(
            header,
            monotone=tuple(self.monotone.items()),
            ordered=tuple((name, self._orders[name]) for name in declared),
            special=tuple((name, _forms(codes)) for name, codes in self._codes.items()),
            min_coverage=self._constraints.min_coverage,
        )

    def column(self, name: str, needed: Collection[Value] = ()) -> Column:
        """The column as a model's header describes it. Rules name the `needed` categories."""
        data = self._examples.table[name]
        if name in self._codes:
            assert isinstance(data, Numbers)
            codes = _forms(self._codes[name])
            return replace(describe(name, data.take(~np.isin(data.values, codes))), special=codes)
        column = describe(name, data, needed=needed)
        if name in self._orders and column.kind != "boolean":
            levels = self._orders[name]
            return Column(name, "category", levels, ordered=True, has_missing=column.has_missing)
        return column

    def _bin(self) -> Binned:
        table, names = self._examples.table, self._examples.names
        searched = Table(names, table.n_rows, lambda at: self._as_searched(names[at]))
        # A rule that names a rare category may point at a person. In a table of a few dozen rows
        # every category is rare, so there a tenth of the rows will do.
        fewest = min(MIN_HOLDERS, max(table.n_rows // 10, 1))
        data = bin_table(searched, names, fewest_rows=fewest)
        columns, flags = list(data.columns), []
        for at, name in enumerate(names):
            if name in self._codes:
                numbers = table[name]
                assert isinstance(numbers, Numbers)
                is_code = np.array(
                    [np.isin(numbers.values, forms_of(code)) for code in self._codes[name]]
                )
                has_missing = bool(numbers.missing().any())
                data.ranks[at, is_code.any(axis=0)] = -1
                columns[at] = replace(columns[at], has_missing=has_missing)
                columns.append(CategoryBins(name, self._codes[name], True, has_missing))
                flags.append(1 + np.vstack([is_code, ~is_code.any(axis=0)]).argmax(axis=0))
                flags[-1][numbers.missing()] = 0
        if not flags:
            return data
        ranks = np.vstack([data.ranks, *flags]).astype(np.int32)
        return Binned(tuple(columns), ranks, np.vstack([data.bins, *flags]).astype(np.uint8))

    def _with_bands(self, data: Binned, objective: Objective) -> Binned:
        constrained = {*self._orders, *self._codes, *self.monotone}
        names = [name for name in self._examples.names if name not in constrained]
        found = [bands for name in names for bands in find_bands(self._examples, objective, name)]
        if not found:
            return data
        columns = list(data.columns)
        for bands in found:
            self._bands[len(columns)] = bands
            tops = np.arange(bands.band_of.max() + 1)
            has_missing = not bands.actual.all()
            columns.append(NumberBins(bands.name, 1.0 * tops[1:], tops, False, has_missing))
        held_out = [bands.held_out for bands in found]
        ranks = np.vstack([data.ranks, *held_out], dtype=np.int32)
        return Binned(tuple(columns), ranks, np.vstack([data.bins, *held_out]).astype(np.uint8))

    def _as_searched(self, name: str) -> Numbers | Categories:
        data = self._examples.table[name]
        if name in self._orders:
            return _positions(name, data, self._orders[name])
        if name in self._codes:
            assert isinstance(data, Numbers)
            is_code = np.isin(data.values, _forms(self._codes[name]))
            return Numbers(np.where(is_code, np.nan, data.values))
        return data

    def _codes_inside(self, test: BinCondition) -> tuple[float, ...]:
        """The special codes that the condition's plain wording might let in."""
        column = self.data.columns[test.column]
        if not isinstance(test, Interval) or column.name not in self._codes or test.high == 0:
            return ()
        assert isinstance(column, NumberBins)
        above = column.values[test.low - 1] if test.low else -math.inf
        below = column.values[test.high] if test.high < NO_TOP else math.inf
        return tuple(code for code in self._codes[column.name] if above < code < below)


def _orders(
    examples: Examples, constraints: Constraints, monotone: Collection[str]
) -> dict[str, tuple[Value, ...]]:
    """The order of each column that is declared ordered, comes ordered, or is monotone yes/no."""
    table = examples.table
    columns = {name: table[name] for name in examples.names}
    orders = {n: c.levels for n, c in columns.items() if isinstance(c, Categories) and c.ordered}
    for name, levels in constraints.ordered.items():
        table[name]  # an unknown name is an error
        if (
            isinstance(levels, str)
            or not isinstance(levels, Collection)
            or len(set(levels)) < len(levels)
        ):
            raise SyllogError(f"ordered must list each category of {name!r} once, lowest first")
        orders[name] = tuple(v.item() if isinstance(v, np.generic) else v for v in levels)
    for name in monotone:
        if isinstance(table[name], Categories) and name not in orders:
            if describe(name, table[name]).kind != "boolean":
                raise SyllogError(
                    f"{name!r} cannot be monotone, since its categories have no order; "
                    "list them in ordered (--ordered)"
                )
            orders[name] = (False, True)
    return orders


def _special_codes(table: Table, constraints: Constraints) -> dict[str, tuple[float, ...]]:
    codes = {}
    for name, listed in constraints.special.items():
        data = table[name]
        values = np.array(list(listed) if isinstance(listed, Collection) else [listed])
        if not isinstance(data, Numbers) or data.is_date or name in constraints.ordered:
            raise SyllogError(f"special codes need a column of numbers, and {name!r} is not one")
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all() or len(values) > 100:
            raise SyllogError(f"the special codes of {name!r} must be up to 100 finite numbers")
        written = {as_written(float(value)) for value in values}
        written -= {single for code in written for single in forms_of(code)[1:]}
        if written:
            codes[name] = tuple(sorted(written))
    return codes


def _forms(codes: Sequence[Value]) -> tuple[float, ...]:
    """Each code, and also its float32 where that differs, as it does for -999.9."""
    return tuple(sorted(form for code in codes for form in forms_of(cast(float, code))))


def _in_both_precisions(formula: Formula) -> Formula:
    """A condition on special codes that finds them in a float32 column too."""
    match formula:
        case Not(operand):
            return Not(_in_both_precisions(operand))
        case Compare(name, op, code) if len(_forms([code])) > 1:
            return InSet(name, _forms([code]), op == "!=")
        case InSet(name, codes, negated):
            return InSet(name, _forms(codes), negated)
    return formula


def _positions(name: str, data: Numbers | Categories, order: Sequence[Value]) -> Numbers:
    data = as_categories(data, name)
    position = {level: at for at, level in enumerate(order)}
    for level in data.used_levels():
        if level not in position:
            hint = did_you_mean(level, order) or "; add it"
            raise SyllogError(f"the order of {name!r} lacks the category {level!r}{hint}")
    lookup = np.array([*(position.get(level, np.nan) for level in data.levels), np.nan])
    return Numbers(lookup[data.codes])


def _with_levels(formula: Formula, order: Sequence[Value]) -> Formula:
    """A condition on positions in the order, reworded with the categories themselves."""

    def level(position: Value, step: int = 0) -> Value:
        assert isinstance(position, int | float)
        return order[math.floor(position) + step]

    match formula:
        case Not(operand):
            return Not(_with_levels(operand, order))
        case Compare(name, op, _) if isinstance(order[0], bool):
            return Compare(name, "==", order[op == ">"])
        case Compare(name, ">", position):
            return Compare(name, ">=", level(position, 1))
        case Compare(name, op, position):
            return Compare(name, op, level(position))
        case Between(name, low, high):
            return Between(name, level(low, 1), level(high), low_closed=True)
    return formula
