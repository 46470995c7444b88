"""Merging tests on one column, by trying them on a value of every sort that they can tell apart."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from syllog.rules.domains import UNSEEN, Domain
from syllog.rules.formula import (
    And,
    Between,
    Compare,
    Formula,
    InSet,
    IsMissing,
    Leaf,
    Or,
    leaves,
    map_leaves,
    needs_order,
    values_of,
)
from syllog.rules.literals import value_key
from syllog.rules.run.program import holds_at
from syllog.tables import Column, Value

Truth = NDArray[np.bool_]


def membership(column: str, values: Sequence[Value], negated: bool) -> Formula:
    """`in` or `not in`, which for one value are == and !=."""
    if len(values) == 1:
        return Compare(column, "!=" if negated else "==", values[0])
    return InSet(column, tuple(values), negated)


def merge_tests(tests: list[Formula], kind: type[And | Or], domain: Domain) -> list[Formula]:
    """As few operands as will do, for an AND or an OR of tests on the domain's column."""
    probes = _Probes(tests, domain)
    truth = probes.truth(kind(tuple(tests)))
    if truth.all() or not truth.any():
        return tests
    tests = _drop_implied(tests, kind, probes)
    if len(tests) > 1 and (merged := probes.merge(tests, kind)):
        return [merged]
    # The whole is no single test, but its bounds may be one, and so may its equalities.
    bounds = [test for test in tests if needs_order(test)]
    for group in (bounds, [test for test in tests if not needs_order(test)]):
        plain = [test for test in group if not isinstance(test, IsMissing)]
        if len(plain) > 1 and (merged := probes.merge(plain, kind)):
            return [merged, *(test for test in tests if test not in plain)]
    return tests


def _drop_implied(tests: list[Formula], kind: type[And | Or], probes: "_Probes") -> list[Formula]:
    """Keep a test only if, for some value, it alone makes the AND false or the OR true."""

    def decides(test: Formula) -> Truth:
        return probes.truth(test) == (kind is Or)

    deciding = sum(decides(test).astype(np.int16) for test in tests)
    kept = []
    for test in reversed(tests):
        mine = decides(test)
        if (mine & (deciding == 1)).any():
            kept.append(test)
        else:
            deciding = deciding - mine
    return kept[::-1]


class _Probes:
    """Stand-ins for every value of a column: each one mentioned, and one from each gap.

    They are codes, which are tested as numbers. Mentioned values have the odd codes and gaps
    the even ones; after those come an unseen category and a missing value.
    """

    def __init__(self, tests: Sequence[Formula], domain: Domain) -> None:
        mentioned = (value for test in tests for leaf in leaves(test) for value in values_of(leaf))
        distinct = {value_key(value): value for value in mentioned}
        self._values = sorted(distinct.values(), key=domain.position)
        self._codes = {value_key(value): 2 * at + 1 for at, value in enumerate(self._values)}
        self._name = domain.column.name
        self._has_order = domain.column.ordered or not domain.is_coded
        count = 2 * len(self._values) + 1
        self._domain = Domain(Column(self._name, "number"))
        self._points = np.array([*range(count), UNSEEN if domain.is_coded else 0, np.nan])

    def truth(self, test: Formula) -> Truth:
        if isinstance(test, And | Or):  # One by one, since a program keeps every operand's array.
            combine = np.logical_and if isinstance(test, And) else np.logical_or
            return reduce(combine, map(self.truth, test.operands))
        return holds_at(map_leaves(test, self._recode), self._domain, self._points)

    def merge(self, tests: Sequence[Formula], kind: type[And | Or]) -> Formula | None:
        """One test for them all, if there is one. An AND may also become `... or missing`."""
        truth = self.truth(kind(tuple(tests)))
        if (single := self._spell(truth)) or kind is Or or not truth[-1]:
            return single
        present = self._spell(np.append(truth[:-1], False))
        return present and Or((present, IsMissing(self._name)))

    def _spell(self, truth: Truth) -> Formula | None:
        """The one condition that holds on exactly these probes, if there is one."""
        for candidate in self._candidates(truth[:-2]):
            if (self.truth(candidate) == truth).all():
                return candidate
        return None

    def _candidates(self, line: Truth) -> list[Formula]:
        name, values = self._name, self._values
        if line.all() or not line.any():
            return [IsMissing(name, negated=bool(line[0]))]
        found = []
        if odd := [value for value, on in zip(values, line[1::2], strict=True) if on != line[0]]:
            found.append(membership(name, odd, negated=bool(line[0])))
        if self._has_order and not (line[0] and line[-1]):
            first, last = np.flatnonzero(line)[[0, -1]].tolist()
            found.append(self._interval(first, last))
        return found

    def _interval(self, first: int, last: int) -> Formula:
        low_closed, high_closed = bool(first % 2), bool(last % 2)
        if first == 0:
            return Compare(self._name, "<=" if high_closed else "<", self._values[last // 2])
        low = self._values[(first - 1) // 2]
        if last == 2 * len(self._values):
            return Compare(self._name, ">=" if low_closed else ">", low)
        return Between(self._name, low, self._values[last // 2], low_closed, high_closed)

    def _recode(self, leaf: Leaf) -> Leaf:
        codes = tuple(self._codes[value_key(value)] for value in values_of(leaf))
        match leaf:
            case Compare(name, "<" | "<=" as op):  # An unseen category is negative, but not below.
                return Between(name, 0, codes[0], True, op == "<=")
            case Compare(name, op):
                return Compare(name, op, codes[0])
            case Between(name, _, _, low_closed, high_closed):
                return Between(name, codes[0], codes[1], low_closed, high_closed)
            case InSet(name, _, negated):
                return InSet(name, codes, negated)
        return leaf
