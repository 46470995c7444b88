"""What each column's own rules add to the score, from the rules alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from syllog.errors import SyllogError, did_you_mean, quietly
from syllog.explain import header_of, implications_behind
from syllog.review.figures.labels import plain
from syllog.rules import (
    DAY,
    Domain,
    Evaluator,
    Floats,
    Leaf,
    Predicate,
    RuleSet,
    inputs_of,
    leaf_name,
    value_key,
    values_of,
)
from syllog.tables import Categories, Column, Data, Numbers, Table

# Besides the cuts, a curve passes through this many even points, since graded logic can bend it
# anywhere.
EVEN_POINTS = 101
# A curve is flat beyond its outer cuts, so it is drawn only this share of their distance further.
# A column's whole range would often squeeze all that happens into one corner.
MARGIN = 0.25
OTHER = "(any other)"


@dataclass(frozen=True)
class Effect:
    """The summed weights of the rules that read only one column, by that column's value.

    Attributes
    ----------
    points, curve
        Rising numbers or dates, and the (points, outputs) sums there. For categories, None.
    labels, bars
        Categories, special codes and the missing value, and the (labels, outputs) sums for them.
    shared
        The codes of the rules that read this column together with others, which add to the sums.
    """

    name: str
    points: Numbers | None
    curve: Floats | None
    labels: list[str]
    bars: Floats
    shared: list[str]


def column_effects(rules: RuleSet, columns: Sequence[str] | None = None) -> list[Effect]:
    """The effect of these columns, or of all that the scores depend on, in the printed order.

    Of two classes the one output is the log-odds of the positive class, or a scorecard's points.
    """
    header = header_of(rules)
    weights = rules.weights[1:]
    if len(header.outputs) == 2:
        side = header.place_of(header.scale.label) if header.scale else header.positive_index
        weights = weights[:, [side]] - weights[:, [1 - side]]
    reads = [
        inputs_of([rule, *implications_behind(condition, rules)])
        for rule, condition in zip(rules.score_rules, rules.conditions, strict=True)
    ]
    readers: dict[str, list[int]] = {}
    for at in printed_order(rules):
        for name in dict.fromkeys(map(leaf_name, reads[at])):
            readers.setdefault(name, []).append(at)
    found = []
    for name in readers if columns is None else [columns] if isinstance(columns, str) else columns:
        if name not in readers:
            hint = did_you_mean(name, list(readers)) or "; leave it out"
            raise SyllogError(f"no score rule reads a column {name!r}{hint}")
        own = [at for at in readers[name] if len({*map(leaf_name, reads[at])}) == 1]
        shared = [rules.codes[at] for at in readers[name] if at not in own]
        tests = [test for at in own for test in reads[at]]
        found.append(_OwnRules(rules, name, own, tests, weights[own]).effect(shared))
    return found


def printed_order(rules: RuleSet) -> list[int]:
    """The places among the score rules, in the order in which the rules print."""
    return [at for group in rules.groups.values() for at in group]


class _OwnRules:
    """The rules that read one column and no other."""

    def __init__(
        self, rules: RuleSet, name: str, places: list[int], tests: list[Leaf], weights: Floats
    ) -> None:
        conditions = [rules.conditions[at] for at in places]
        self._evaluator = Evaluator(conditions, rules.implications, rules.domains)
        self._name, self._tests, self._weights = name, tests, weights
        self._domain = rules.domains.get(name) or Domain(Column(name, "number"), declared=False)

    def effect(self, shared: list[str]) -> Effect:
        if not self._tests:
            return Effect(self._name, None, None, [], self._weights, shared)
        if self._domain.is_coded and self._domain.typed:
            points, cases = None, list(self._categories())
        else:
            points, codes = self._points(), self._domain.column.special
            sums = self._sums(Numbers(np.array(codes, dtype=float)))
            cases = list(zip(map(plain, codes), sums, strict=True))
        cases.append((plain(None), self._sums(Numbers(np.array([np.nan])))[0]))
        labels, bars = zip(*cases, strict=True)
        curve = None if points is None else self._sums(points)
        return Effect(self._name, points, curve, list(labels), np.array(bars), shared)

    def _sums(self, values: Data) -> Floats:
        with quietly():
            table = Table([self._name], len(values), lambda _: values)
            return self._evaluator.truths(table) @ self._weights

    def _points(self) -> Numbers:
        column = self._domain.column
        is_date = column.kind == "date"
        named = {self._domain.position(x) for test in self._tests for x in values_of(test)}
        cuts = sorted(x for x in named - {*column.special} if math.isfinite(x))
        if Predicate(self._name) in self._tests:
            low, high = 0.0, 1.0
        else:
            first, last = (cuts[0], cuts[-1]) if cuts else (column.low or 0, column.high or 0)
            spread = column.spread or (365 * DAY if is_date else abs(first) or 1)
            margin = MARGIN * (last - first) or spread
            low, high = first - margin, last + margin
            if column.low is not None and column.high is not None and column.low < column.high:
                low, high = max(low, min(column.low, first)), min(high, max(column.high, last))
        with np.errstate(under="ignore"):
            sides = [np.nextafter(cuts, way) for way in (-np.inf, np.inf)]
        points = np.unique(np.concatenate([np.linspace(low, high, EVEN_POINTS), cuts, *sides]))
        codes = [*column.special, *self._domain.missing_numbers]
        return Numbers(
            points[(low <= points) & (points <= high) & ~np.isin(points, codes)], is_date
        )

    def _categories(self) -> Iterator[tuple[str, Floats]]:
        """A bar for each run of ordered levels, or each set of categories, that scores alike.

        Of unordered categories it names only those that a rule names.
        """
        column = self._domain.column
        levels = self._domain.levels
        words = [plain(level) for level in levels]
        if self._domain.is_open:  # A text longer than every listed one stands for the rest.
            levels, words = (*levels, "?" + max(words, key=len, default="")), [*words, OTHER]
        sums = self._sums(Categories(np.arange(len(levels)), levels)).tolist()
        order = list(range(len(levels)))
        if column.kind == "category" and not column.ordered:
            named = {value_key(x) for test in self._tests for x in values_of(test)}
            words = [
                w if value_key(x) in named else OTHER for w, x in zip(words, levels, strict=True)
            ]
            order.sort(key=lambda at: ([-x for x in sums[at]], words[at] == OTHER))
        for own, run in groupby(order, key=sums.__getitem__):
            alike = list(dict.fromkeys(words[at] for at in run))
            is_span = column.ordered and len(alike) > 2
            yield f"{alike[0]} to {alike[-1]}" if is_span else ", ".join(alike), np.array(own)
