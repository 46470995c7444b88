"""A scorecard's bins: for each column, the values that get the same points."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from syllog.errors import quietly
from syllog.rules import (
    Between,
    Compare,
    Domain,
    Evaluator,
    Floats,
    Formula,
    InSet,
    IsMissing,
    RuleSet,
    leaves,
    values_of,
)
from syllog.tables import Categories, Data, Numbers, Table, Value, from_micros


class Bin(NamedTuple):
    """A value is in the first of its column's bins whose condition holds."""

    condition: Formula
    points: float


def bins_of(rules: RuleSet, name: str, weights: Floats) -> list[Bin]:
    """The bins of one column: special codes, the other values in order, and a missing value.

    `weights` has the points of each score rule.
    """
    places, domain = list(rules.groups[name]), rules.domains[name]
    conditions = [rules.conditions[at] for at in places]
    evaluator = Evaluator(conditions, (), rules.domains)

    def points(values: Data) -> list[float]:
        with quietly():
            truth = evaluator.truths(Table([name], len(values), lambda _: values))
        return (truth @ weights[places]).tolist()

    named = [x for condition in conditions for test in leaves(condition) for x in values_of(test)]
    found = _sets(domain, points) if domain.is_coded else _ranges(domain, named, points)
    gap = Bin(IsMissing(name), points(Numbers(np.array([np.nan])))[0])
    return [*found, gap]


def _ranges(
    domain: Domain, named: list[Value], points: Callable[[Data], list[float]]
) -> Iterator[Bin]:
    """The cuts part the line into cells: 2k + 1 is cut k itself, and 2k lies just below it."""
    name, special = domain.column.name, domain.column.special
    is_date = domain.column.kind == "date"
    for code, own in zip(special, points(Numbers(np.array(special, float), is_date)), strict=True):
        yield Bin(Compare(name, "==", _as_value(code, is_date)), own)
    values = {domain.position(x): x for x in named if domain.position(x) not in special}
    positions = np.array(sorted(values))
    cuts = [values[x] for x in positions]
    examples = np.full(2 * len(cuts) + 1, np.nextafter(max(values, default=0.0), np.inf))
    examples[:-1:2], examples[1::2] = np.nextafter(positions, -np.inf), positions
    scored = points(Numbers(examples, is_date))
    for own, run in groupby(range(len(scored)), scored.__getitem__):
        cells = [*run]
        first, last = cells[0], cells[-1]
        has_low, has_high = first > 0, last < len(scored) - 1
        condition: Formula = IsMissing(name, negated=True)
        if first == last and first % 2:
            condition = Compare(name, "==", cuts[first // 2])
        elif has_low and has_high:
            ends = cuts[(first - 1) // 2], cuts[last // 2]
            condition = Between(name, *ends, bool(first % 2), bool(last % 2))
        elif has_low:
            condition = Compare(name, ">=" if first % 2 else ">", cuts[(first - 1) // 2])
        elif has_high:
            condition = Compare(name, "<=" if last % 2 else "<", cuts[last // 2])
        yield Bin(condition, own)


def _as_value(code: float, is_date: bool) -> Value:
    return from_micros(code) if is_date else int(code) if float(code).is_integer() else code


def _sets(domain: Domain, points: Callable[[Data], list[float]]) -> Iterator[Bin]:
    """Ordered categories make runs, and others make sets, from the fewest points to the most."""
    column = domain.column
    levels = domain.levels
    scored = dict(zip(levels, points(Categories(np.arange(len(levels)), levels)), strict=True))
    order = levels if column.ordered else sorted(levels, key=scored.__getitem__)
    groups = [(own, tuple(run)) for own, run in groupby(order, scored.__getitem__)]
    rest = None
    if domain.is_open:  # A text longer than every listed one stands for those that are not listed.
        unlisted = "?" + max(map(str, levels), key=len, default="")
        rest = points(Categories(np.zeros(1, dtype=int), (unlisted,)))[0]
    apart = [(own, run) for own, run in groups if own != rest]
    for own, run in apart:
        yield Bin(InSet(column.name, run) if run[1:] else Compare(column.name, "==", run[0]), own)
    if rest is not None:
        listed = tuple(x for _, run in apart for x in run)
        others = InSet(column.name, listed, True) if listed else IsMissing(column.name, True)
        yield Bin(others, rest)
