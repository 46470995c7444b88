"""What each column may hold, as the header says or as the rules that test it imply."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, did_you_mean
from syllog.rules.formula import Leaf, Predicate, Ramp, leaf_name, needs_order, values_of
from syllog.rules.header import Header
from syllog.rules.literals import Key, format_value, value_key
from syllog.rules.missing_codes import missing_markers
from syllog.rules.statements import Statement, at_line, leaves_of
from syllog.tables import Categories, Column, Data, Value

# The positions of a category that is missing, and of one that the domain does not list.
MISSING, UNSEEN = -1, -2

# How an export reads a column. A "truth" is a boolean or a number from 0 to 1, "mixed" categories
# are of several types, and of "any" the rules only ask whether it is missing.
Reading = Literal["number", "date", "boolean", "truth", "text", "mixed", "any"]


@dataclass(frozen=True)
class Domain:
    """The values that a column may hold, each with a position by which tests compare it.

    A number's position is the number, a date's is its microseconds since 1970, and a category's is
    its index among the listed ones.

    `declared` says whether the header lists the column. A column of unknown kind, which the rules
    only test for being missing, has `typed` false. `missing_codes` are the values, such as
    -999, that were read as missing in training, and so are missing wherever they come from.
    """

    column: Column
    declared: bool = True
    typed: bool = True
    missing_codes: tuple[Value, ...] = ()

    @property
    def is_coded(self) -> bool:
        """Whether the column holds categories or booleans, whose positions are their `codes`."""
        return self.column.kind in ("category", "boolean")

    @property
    def is_open(self) -> bool:
        """Whether the column is known to hold categories besides the listed ones."""
        return self.column.kind == "category" and (self.column.unlisted > 0 or not self.declared)

    @property
    def may_be_missing(self) -> bool:
        """Whether a missing value is expected: training had some, or the header does not say."""
        return self.column.has_missing or not self.declared

    @property
    def levels(self) -> tuple[Value, ...]:
        """The listed categories, or false and true. A column of numbers or dates has none."""
        return (False, True) if self.column.kind == "boolean" else self.column.categories

    @property
    def category_positions(self) -> list[int]:
        """The position of each level, and `UNSEEN` too if the column holds other categories."""
        return [*self.codes.values(), UNSEEN] if self.is_open else [*self.codes.values()]

    @cached_property
    def codes(self) -> dict[Key, int]:
        """The position of each of `levels`, by its `value_key`."""
        keys = dict.fromkeys(map(value_key, self.levels))
        return {key: code for code, key in enumerate(keys)}

    @cached_property
    def reading(self) -> Reading:
        if self.column.kind != "category":
            return self.column.kind
        kinds: list[Any] = list({kind for kind, _ in self.codes})
        return kinds[0] if len(kinds) == 1 else "mixed" if kinds else "any"

    def near_cuts(self, tests: Iterable[Leaf]) -> NDArray[np.float64]:
        """Each position that the tests name, and the floats on either side of it.

        A test's truth jumps or bends only at a value that it names, and a ramp's also at the
        special codes, so these show the least and the most that it can be.
        """
        tests = list(tests)
        codes = self.column.special if any(isinstance(test, Ramp) for test in tests) else ()
        cuts = np.array([*(self.position(x) for test in tests for x in values_of(test)), *codes])
        with np.errstate(over="ignore", under="ignore"):
            return np.concat([cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)])

    def position(self, value: Value) -> float:
        key = value_key(value)
        return self.codes[key] if self.is_coded else float(key[1])

    @cached_property
    def missing_keys(self) -> frozenset[Key]:
        return frozenset(map(value_key, self.missing_codes))

    @property
    def missing_position(self) -> float:
        """The position of a missing value."""
        return MISSING if self.is_coded else np.nan

    @property
    def missing_numbers(self) -> list[float]:
        """The positions of the `missing_codes` in a column of numbers or dates, lowest first."""
        return sorted(float(x) for kind, x in self.missing_keys if kind != "text")

    def without_codes(self, data: Data) -> Data:
        """The data with each of `missing_codes` made missing."""
        if not self.missing_codes:
            return data
        if isinstance(data, Categories):
            is_code = [value_key(level) in self.missing_keys for level in data.levels]
            is_missing = np.array([*is_code, True])[data.codes]
            return replace(data, codes=np.where(is_missing, -1, data.codes))
        kind = "date" if data.is_date else "number"
        is_missing = np.isin(data.values, [x for own, x in self.missing_keys if own == kind])
        if not is_missing.any():
            return data
        return replace(data, values=np.where(is_missing, np.nan, data.values))


def find_domains(statements: Sequence[Statement], header: Header | None) -> dict[str, Domain]:
    """The domain of each column in the header or in a condition, with every test checked."""
    domains = {column.name: Domain(column) for column in (header.columns if header else ())}
    undeclared = defaultdict(list)
    for leaf in leaves_of(statements):
        if not isinstance(leaf, Predicate) and leaf.column not in domains:
            undeclared[leaf.column].append(leaf)
    special = dict(header.special if header else ())
    domains |= {x: _infer(x, tests, special.get(x, ())) for x, tests in undeclared.items()}
    for statement in statements:
        with at_line(statement.line):
            for leaf in leaves_of([statement]):
                if leaf_name(leaf) in domains:
                    _check(leaf, domains[leaf_name(leaf)])
    has_dates = any(domain.reading in ("date", "mixed", "any") for domain in domains.values())
    if header is not None and (markers := missing_markers(dict(header.reading), has_dates)):
        return {name: _with_codes(domain, markers) for name, domain in domains.items()}
    return domains


def _with_codes(domain: Domain, markers: Iterable[Value]) -> Domain:
    """The domain, with those of the markers that stand for a missing value in its column.

    A listed category is never such a code. Nor is anything in a column of true and false.
    """
    kinds = {"number": ("number", "text"), "date": ("date", "text"), "boolean": ()}
    allowed = kinds.get(domain.column.kind, ("number", "date", "text"))
    codes = {
        key: marker
        for marker in markers
        if (key := value_key(marker))[0] in allowed and key not in domain.codes
    }
    return replace(domain, missing_codes=tuple(codes.values()))


def _infer(name: str, tests: Iterable[Leaf], special: tuple[float, ...]) -> Domain:
    values = {value_key(value): value for test in tests for value in values_of(test)}
    kinds = {kind for kind, _ in values}
    if kinds == {"number"}:
        column = Column(name, "number", special=special)
    elif kinds == {"date"}:
        column = Column(name, "date")
    elif kinds == {"boolean"}:
        column = Column(name, "boolean")
    else:
        column = Column(name, "category", tuple(values.values()))
    return Domain(column, declared=False, typed=bool(values))


def _check(leaf: Leaf, domain: Domain) -> None:
    column = domain.column
    if isinstance(leaf, Predicate) and domain.typed and column.kind in ("category", "date"):
        raise SyllogError(
            f"{column.name!r} is a {column.kind} column and has no truth value; "
            "compare it with a value"
        )
    if isinstance(leaf, Ramp) and domain.is_coded:
        raise SyllogError(
            f"{column.name!r} is a {column.kind} column, and a ramp needs numbers or dates; "
            "compare it with a value"
        )
    for value in values_of(leaf):
        _check_value(value, domain)
    if domain.is_coded and not column.ordered and needs_order(leaf):
        raise SyllogError(
            f"the values of {column.name!r} have no order; test them with == or `in {{...}}`, "
            "or list them in a @column line that says `ordered`"
        )


def _check_value(value: Value, domain: Domain) -> None:
    column, key = domain.column, value_key(value)
    if column.kind == "category" and key not in domain.codes:
        raise SyllogError(
            f"column {column.name!r} has no category {format_value(value)}"
            + (did_you_mean(value, column.categories) or "; correct it or add it to the header")
        )
    if column.kind not in ("category", key[0]):
        raise SyllogError(
            f"{column.name!r} is a {column.kind} column; compare it with a {column.kind}, "
            f"not with {format_value(value)}"
        )
