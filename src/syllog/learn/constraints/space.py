"""What the user demands of learned rules: directions, orders, special codes and coverage."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha1
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.learn.constraints.orders import orders_of, positions_in, with_levels
from syllog.learn.constraints.special_codes import all_forms, in_both_precisions, special_codes
from syllog.learn.objectives.protocol import Objective
from syllog.learn.prepare.binning import Binned, CategoryBins, NumberBins, bin_table
from syllog.learn.prepare.effect_bands import Bands, find_bands
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.conditions import (
    NO_COLUMN,
    NO_TOP,
    Count,
    Interval,
    Piece,
    Rule,
    Simple,
    Slope,
    Subset,
    simple_tests,
)
from syllog.learn.search.wording import to_formula
from syllog.rules import (
    And,
    AtLeast,
    Formula,
    Header,
    InSet,
    Not,
    forms_of,
    size_of,
)
from syllog.tables import MIN_HOLDERS, Categories, Column, Numbers, Table, Value, describe

# A number gets at most this many bins, and fewer in a small table. More would give rules that
# differ from one sample to the next by a knot or two, and predict no better.
MOST_BINS = 24
# Unless the user sets one limit for both, a rule joins and counts at most so many conditions. A
# checklist is easier to take in than a conjunction of the same length.
MOST_JOINED, MOST_COUNTED = 4, 9
Singles = NDArray[np.float32]
CONFLICT = 2  # the sign of a rule that no weight makes monotone


@dataclass(frozen=True)
class Constraints:
    """As the estimators take them."""

    monotone: Mapping[str, int] = field(default_factory=dict)
    ordered: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    special: Mapping[str, Collection[float]] = field(default_factory=dict)
    min_coverage: float = 0.0
    alone: Collection[str] = ()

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
        max_conditions: int | None,
        ramps: bool = True,
        one_column: bool = False,
    ) -> None:
        self._counts_codes = not one_column
        self.max_conditions, self._constraints = max_conditions or MOST_JOINED, constraints
        self.max_counted = max_conditions or MOST_COUNTED
        self.min_coverage, self._ramps = constraints.min_coverage, ramps
        self.monotone = {str(n): int(d) for n, d in constraints.monotone.items() if d}
        if self.monotone and len(examples.classes or ()) > 2:
            raise SyllogError("monotone needs a number or two classes to predict; leave it out")
        for name in (*self.monotone, *constraints.ordered, *constraints.special):
            if name in examples.unstable:
                raise SyllogError(
                    f"{name!r} is unstable between environments; to use it, add keep (--keep)"
                )
            if name in examples.left_out:
                raise SyllogError(
                    f"{name!r} looks like an identifier; to use it, add keep (--keep)"
                )
        self._examples, self._alone = examples, frozenset(constraints.alone)
        for name in self._alone:
            examples.table[name]  # an unknown name is an error
        self._orders = orders_of(examples, constraints.ordered, self.monotone)
        self._codes = special_codes(examples.table, constraints.special, constraints.ordered)
        self._bands: dict[int, Bands] = {}  # by their position among the searched columns
        self.data = self._with_bands(self._bin(), objective)
        effects = examples.design_effects
        self.has_discounts = bool(effects)
        self.discounts = [
            effects[column.name] / max(effects.values()) if effects else 1.0
            for column in self.data.columns
        ]
        directions = [
            self.monotone.get(column.name, 0) * isinstance(column, NumberBins)
            for column in self.data.columns
        ]
        self.directions = np.array(directions, dtype=np.int64)
        self._worded, self._described = cache(self._word), cache(self._describe)

    def without_copies(self, columns: Sequence[int]) -> list[int]:
        """Those of the columns that do not repeat an earlier one, perhaps in another unit.

        Each copy would get a part of the effect, and so each line would understate it.
        """
        data = self.data
        firsts: dict[tuple[object, ...], int] = {}
        for at in columns:
            name = data.columns[at].name
            treatment = (data.n_levels[at], self.directions[at], name in self._alone)
            firsts.setdefault((*treatment, sha1(data.ranks[at].tobytes()).digest()), at)
        return [*firsts.values()]

    def sign(self, rule: Rule) -> int:
        """The sign that the rule's weight must have: 1, -1, 0 for either, or `CONFLICT`."""
        if not self.monotone:
            return 0
        signs = set()
        has_top = any(isinstance(test, Count) and test.is_range() for test in rule)
        for test in simple_tests(rule):
            if direction := int(self.directions[test.column]):
                if has_top and test not in rule:
                    return CONFLICT
                if isinstance(test, Slope):
                    signs |= {direction if test.end > test.start else -direction}
                elif isinstance(test, Interval):
                    signs |= {direction} if test.low > 0 else set()
                    signs |= {-direction} if 0 < test.high < NO_TOP else set()
        return CONFLICT if len(signs) > 1 else sum(signs)

    def discount(self, rule: Rule) -> float:
        """The share of its usual cost that the rule pays. It is 1 without entities.

        The weights are scaled down for the columns that vary least within an entity. About other
        columns, each row is worth more than its weight.
        """
        return max((self.discounts[test.column] for test in simple_tests(rule)), default=1.0)

    def actual_truth(self, rule: Rule, truth: Callable[[Rule], Singles]) -> Singles:
        """The rule's truth as it is worded. `truth` gives it with bands that are cross-fitted."""
        rows = truth(tuple(test for test in rule if test.column not in self._bands))
        for test in rule:
            if isinstance(test, Interval) and test.column in self._bands:
                rows = rows * test.holds_on(self._bands[test.column].actual)
        return rows

    def is_banded(self, column: int) -> bool:
        """Whether this searched column holds the `Bands` of a column of very many values."""
        return column in self._bands

    def may_join(self, rule: Rule, column: int) -> bool:
        """Whether a condition on this column could share a rule with these."""
        if column == NO_COLUMN:
            return False
        places = (column, *(test.column for test in simple_tests(rule)))
        names = [self.data.columns[at].name for at in places]
        return names[0] not in names[1:] and self._alone.isdisjoint(names)

    def allows(self, rule: Rule) -> bool:
        """Keeping a special code out of a range takes a condition of its own, in most models."""
        tests = simple_tests(rule)
        extra = sum(map(bool, map(self._codes_inside, tests))) if self._codes else 0
        counted = [test for test in tests if test not in rule]
        if (
            len(tests) + extra * self._counts_codes > self._most_tests(rule)
            or len(rule) > self.max_conditions
            or self.sign(rule) == CONFLICT
            or any(test.column in self._bands for test in counted)
        ):
            return False
        is_apart = all(
            self.may_join(tuple(tests[:at]), tests[at].column) for at in range(1, len(tests))
        )
        return is_apart and sum(isinstance(test, Slope) for test in rule) < 2

    def _most_tests(self, rule: Rule) -> int:
        return self.max_counted if rule and isinstance(rule[0], Count) else self.max_conditions

    def size(self, rule: Rule) -> int:
        """The rule's size as it is worded. A plain step, range or ramp is always 1."""
        return sum(
            size_of(self._worded(test))
            if isinstance(test, Subset | Count)
            or test.column in self._bands
            or self._codes_inside(test)
            else 1
            for test in rule
        )

    def formula(self, rule: Rule) -> Formula:
        """The conditions go by their columns' names, with a ramp first and a count last."""
        parts = [*map(self._worded, sorted(rule, key=self._place))]
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def _place(self, test: Piece) -> tuple[int, list[str | int]]:
        if isinstance(test, Count):
            return 2, []
        parts = re.split(r"([0-9]{1,9})", self.data.columns[test.column].name)
        return not isinstance(test, Slope), [int(x) if at % 2 else x for at, x in enumerate(parts)]

    def _word(self, test: Piece) -> Formula:
        if isinstance(test, Count):
            members = tuple(map(self._worded, sorted(test.members, key=self._place)))
            enough = AtLeast(test.low, members)
            return (
                And((enough, Not(AtLeast(test.high + 1, members)))) if test.is_range() else enough
            )
        name = self.data.columns[test.column].name
        if isinstance(test, Interval) and test.column in self._bands:
            return self._bands[test.column].formula(test)
        plain = to_formula((test,), self.data)
        if name in self._orders:
            return with_levels(plain, self._orders[name])
        if name in self._codes and isinstance(test, Subset):
            return in_both_precisions(plain)
        codes = all_forms(self._codes_inside(test))
        return And((plain, InSet(name, codes, True))) if codes else plain

    def recorded_in(self, header: Header) -> Header:
        """The header with the constraints, also those on columns that no rule uses."""
        declared = self._constraints.ordered
        return replace(
            header,
            monotone=tuple(self.monotone.items()),
            ordered=tuple((name, self._orders[name]) for name in declared),
            special=tuple((name, all_forms(codes)) for name, codes in self._codes.items()),
            min_coverage=self._constraints.min_coverage,
            alone=tuple(sorted(self._alone)),
        )

    def column(self, name: str, needed: Collection[Value] = ()) -> Column:
        """The column as a model's header describes it. Rules name the `needed` categories."""
        is_listed = isinstance(self._examples.table[name], Categories)
        return self._described(name, tuple(needed) if is_listed else ())

    def _describe(self, name: str, needed: Collection[Value]) -> Column:
        data, groups = self._examples.table[name], self._examples.groups
        if name in self._codes:
            assert isinstance(data, Numbers)
            codes = all_forms(self._codes[name])
            rows = ~np.isin(data.values, codes)
            ordinary = describe(
                name, data.take(rows), groups=None if groups is None else groups[rows]
            )
            return replace(ordinary, special=codes)
        column = describe(name, data, needed=needed, groups=groups)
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
        root = math.sqrt(table.n_rows)
        n_bins = int(min(MOST_BINS, 8 + root / 3, 3 + 0.6 * root))
        smooth = {*names} - {*self._orders} if self._ramps else ()
        data = bin_table(searched, names, n_bins, fewest, smooth, self._examples.groups)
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
                columns[at] = replace(
                    columns[at], has_missing=False
                )  # The codes' column has the gaps.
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
            return positions_in(name, data, self._orders[name])
        if name in self._codes:
            assert isinstance(data, Numbers)
            is_code = np.isin(data.values, all_forms(self._codes[name]))
            return Numbers(np.where(is_code, np.nan, data.values))
        return data

    def _codes_inside(self, test: Simple) -> tuple[float, ...]:
        """The special codes that the condition's plain wording might let in."""
        column = self.data.columns[test.column]
        if not isinstance(test, Interval) or column.name not in self._codes or test.high == 0:
            return ()
        assert isinstance(column, NumberBins)
        above = column.values[test.low - 1] if test.low else -math.inf
        below = column.values[test.high] if test.high < NO_TOP else math.inf
        return tuple(code for code in self._codes[column.name] if above < code < below)
