"""What a person states of predicates and columns, as bounds."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean, quietly
from syllog.files import MARKER, is_gap
from syllog.rules.domains import Domain
from syllog.rules.formula import IsMissing, Leaf, Predicate, leaf_name
from syllog.rules.literals import value_key
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.statements import Implication, Statement, inputs_of
from syllog.rules.text.printer import format_leaf_name
from syllog.tables import Column, Numbers, Table, as_column, conform

Interval = tuple[float, float]
Stated = tuple[tuple[Leaf, Interval], ...]

UNKNOWN = (0.0, 1.0)

_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NO_EVIDENCE = ("", "?", "unknown")
# The file reader takes these for gaps among numbers. As evidence they are answers, so they stay.
_ANSWERS = ("none", "nil")
RANGE = re.compile(r"\.\.|\bto\b")


def read_truth(name: str, value: Any) -> Interval | None:
    """The bounds that a number, a boolean, a pair or a text states. None is no evidence."""
    if _is_empty(value):
        return None
    if isinstance(value, str):
        text = value.strip().casefold()
        ends = RANGE.split(_WORDS.get(text, text).replace(",", "."))
    else:
        ends = list(value) if isinstance(value, tuple | list) else [value]
    try:
        lower, upper = map(float, ends * 2 if len(ends) == 1 else ends)
    except (TypeError, ValueError):
        lower = upper = math.nan
    if not 0 <= lower <= upper <= 1:
        raise SyllogError(
            f"{name!r} is given as {value!r}; give a truth from 0 to 1, true, false, "
            "or bounds with the lower first, such as (0.8, 0.9) or the text 0.8 to 0.9"
        )
    return lower, upper


class EvidenceReader:
    """From one case's values to the bounds of the predicates and conditions that they settle.

    An empty value is unknown: that nobody measured a patient's oxygen does not show that it is
    high. Only `is missing` is settled by it. But a model that was trained with gaps in a column
    has learned what a gap there means, so the value is then missing, exactly as in `predict`.
    """

    def __init__(self, statements: Sequence[Statement], domains: Mapping[str, Domain]) -> None:
        heads = (Predicate(rule.head) for rule in statements if isinstance(rule, Implication))
        self._leaves = list(dict.fromkeys([*inputs_of(statements), *heads]))
        self._names: dict[str, list[Leaf]] = defaultdict(list)
        for leaf in self._leaves:
            self._names[leaf_name(leaf)].append(leaf)
        self._domains = domains
        self._with_gaps = {name for name, domain in domains.items() if domain.column.has_missing}
        self._evaluator = lru_cache(64)(lambda tests: Evaluator(tests, (), domains))

    def __call__(self, evidence: Mapping[str, Any]) -> Stated:
        if not hasattr(evidence, "items"):
            raise SyllogError(
                f"evidence is a dict of names and truths, not a {type(evidence).__name__}"
            )
        evidence = dict(evidence.items())
        for name in evidence:
            if name not in self._names:
                for leaf in self._leaves:
                    if not isinstance(leaf, Predicate) and format_leaf_name(leaf) == name:
                        raise SyllogError(
                            f"{name!r} is a condition, which takes no evidence; "
                            f"give a value for the column {leaf_name(leaf)!r}"
                        )
                hint = did_you_mean(name, list(self._names)) or "; leave it out"
                raise SyllogError(f"the rules have no predicate or column {name!r}{hint}")
        given = [leaf for name in evidence for leaf in self._names[name]]
        truths: dict[Leaf, Interval | None] = {
            x: self._truth(x, evidence[x.name]) for x in given if isinstance(x, Predicate)
        }
        tests_of = defaultdict(list)
        for leaf in given:
            if not isinstance(leaf, Predicate):
                tests_of[leaf.column].append(leaf)
        exact: list[Leaf] = []
        for name, tests in tests_of.items():
            value, domain = evidence[name], self._domains[name]
            if _is_gap(value, domain):
                if name not in self._with_gaps:
                    truths |= {
                        x: _exactly(not x.negated) for x in tests if isinstance(x, IsMissing)
                    }
                    continue
                evidence[name] = None
            elif (ends := _read_range(value, domain)) is not None:
                truths |= zip(tests, self._test_range(tuple(tests), domain, ends), strict=True)
                continue
            exact += tests
        truths |= zip(exact, map(_exactly, self._test(tuple(exact), evidence)), strict=True)
        return tuple((leaf, truth) for leaf in given if (truth := truths.get(leaf)))

    def numbers(self, name: str, values: Sequence[Any]) -> dict[Any, Stated]:
        """What each of a column's plain numbers states, worked out for all of them at once."""
        tests = tuple(self._names[name])
        if Predicate(name) in tests or self._domains[name].column.kind != "number":
            return {}
        codes = self._domains[name].missing_numbers
        points = np.array([value for value in values if type(value) in (int, float)], float)
        points = points[~np.isin(points, codes) & ~np.isnan(points)]
        if not len(points):
            return {}
        truths = self._evaluator(tests).bounds({name: points})[0]
        points, first = np.unique(points, return_index=True)
        stated = cache(lambda row: tuple(zip(tests, map(_exactly, row), strict=True)))
        rows = map(tuple, truths[first].tolist())
        return dict(zip(points.tolist(), map(stated, rows), strict=True))

    def _truth(self, predicate: Predicate, value: Any) -> Interval | None:
        truth = read_truth(predicate.name, value)
        return _exactly(False) if truth is None and predicate.name in self._with_gaps else truth

    def _test_range(
        self, tests: tuple[Leaf, ...], domain: Domain, ends: Interval
    ) -> list[Interval]:
        """Each test's least and greatest truth, which lie at an end or at one of its cuts."""
        points = np.concat([ends, domain.near_cuts(tests)]).clip(*ends)
        data = Numbers(points, is_date=domain.column.kind == "date")
        with quietly():
            table = Table([domain.column.name], len(points), lambda _: data)
            found = self._evaluator(tests).bounds(table)[0]
        return list(zip(found.min(axis=0).tolist(), found.max(axis=0).tolist(), strict=True))

    def _test(self, tests: tuple[Leaf, ...], evidence: dict[str, Any]) -> list[float]:
        if not tests:
            return []
        row = {name: evidence[name] for name in map(leaf_name, tests)}
        for name, value in row.items():
            if np.ndim(value):
                raise SyllogError(f"the column {name!r} takes one value; leave it out if unknown")
        return self._evaluator(tests).bounds(row)[0, 0].tolist()


def _exactly(truth: float) -> Interval:
    return float(truth), float(truth)


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().casefold() in _NO_EVIDENCE or bool(re.match(MARKER, value.strip()))
    if value is None or isinstance(value, int | float):
        return value is None or value != value
    is_single = not isinstance(value, tuple | list) and not np.ndim(value)
    return is_single and bool(as_column([value], "evidence").missing()[0])  # NaT and pandas' NA


def _is_gap(value: Any, domain: Domain) -> bool:
    """Whether a column's value is empty, or a code that meant "missing" in training."""
    if isinstance(value, str | Real):
        key = value_key(value if isinstance(value, str | int) else float(value))
        if key in domain.missing_keys or key in domain.codes:
            return key in domain.missing_keys
    if isinstance(value, str) and value.strip().casefold() not in _ANSWERS and is_gap(value):
        return True
    return _is_empty(value)


def _read_range(value: Any, domain: Domain) -> Interval | None:
    """The ends of a range of numbers or dates, given as a pair or as text. None for one value."""
    column = domain.column
    if not domain.typed and isinstance(value, tuple | list):
        # The rules only ask whether the column is missing, so the range itself shows its kind.
        has_dates = any(isinstance(end, date | np.datetime64 | str) for end in value)
        column = Column(column.name, "date" if has_dates else "number")
    elif domain.is_coded:
        return None
    if isinstance(value, str) and RANGE.search(value):
        ends = [_read_end(text, column) for text in RANGE.split(value)]
    elif isinstance(value, tuple | list):
        ends = list(value)
    else:
        return None
    positions = conform(as_column(ends, column.name), column) if len(ends) == 2 else None
    if not isinstance(positions, Numbers) or not positions.values[0] <= positions.values[1]:
        raise SyllogError(
            f"the column {column.name!r} is given as {value!r}; give one {column.kind}, or a range "
            "with both ends and the lower first, such as (88, 95) or the text 88 to 95"
        )
    return float(positions.values[0]), float(positions.values[1])


def _read_end(text: str, column: Column) -> float | date | None:
    try:
        return datetime.fromisoformat(text.strip()) if column.kind == "date" else float(text)
    except ValueError:
        return None
