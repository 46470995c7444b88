"""Rules that a fit starts from: they stay as written, and new rules are learned around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly, warn
from syllog.learn.constraints import Constraints, Space
from syllog.learn.directions import required_signs
from syllog.learn.examples import Examples
from syllog.learn.losses import Floats
from syllog.rules import Header, Predicate, RuleSet, ScoreRule, format_formula
from syllog.rules.formula import name_of, values_of
from syllog.rules.statements import Statement, leaves_of
from syllog.tables import Categories, Column, Table, Value


@dataclass(frozen=True, eq=False)
class Given:
    """Kept rules as the search sees them. `truth` is (rules, rows), `signs` one for each rule.

    `held` has the weights that stay, and `free` marks those to refit; both are (outputs, rules).
    """

    truth: NDArray[np.float32]
    held: Floats
    free: NDArray[np.bool_]
    signs: NDArray[np.int64]


class Start:
    """A rule set to keep, checked against the examples. It may be None, or implications alone.

    `labels` are the outputs that the search scores, and `unit` is the size of one of its weights.
    `hold` says, of all score rules or of each, whether the weights stay.
    """

    def __init__(
        self,
        rules: RuleSet | None,
        hold: bool | NDArray[np.bool_],
        examples: Examples,
        space: Space,
        labels: Sequence[Value],
        unit: float,
    ) -> None:
        self._examples, self._space, self._labels = examples, space, labels
        unscored = rules is not None and not rules.score_rules
        self._hold = np.logical_and(hold, not unscored)
        self._rules = _scored(RuleSet([]) if rules is None else rules, examples, labels)
        assert self._rules.header is not None
        self._header = self._rules.header
        kept = self._rules.score_rules
        weights = np.zeros((len(labels), len(kept)))
        named = np.zeros(weights.shape, dtype=bool)
        for at, rule in enumerate(kept):
            for output, weight in rule.weights:
                # Of two classes, only one is scored. A weight for the other counts against it.
                scored = output in labels
                place = (labels.index(output) if scored else 0, at)
                weights[place] += (weight if scored else -weight) / unit
                named[place] = True
        self._held, self._free = weights * self._hold, named & ~self._hold
        columns = {name: self.column(name) for name in self._rules.columns_used}
        self._signs = np.array(required_signs(self._rules, space.monotone, columns), dtype=np.int64)
        for rule, held, sign in zip(kept, self._held.T, self._signs, strict=True):
            if (held * sign < 0).any():
                raise SyllogError(
                    f"{_named(rule)} goes against monotone; change its sign or drop it"
                )

    def __len__(self) -> int:
        return len(self._rules)

    @property
    def threshold(self) -> float:
        return self._header.threshold

    def given(self, table: Table) -> Given:
        truth = np.zeros((0, table.n_rows), dtype=np.float32)
        if self._rules.score_rules:
            with quietly():  # new categories and gaps are about to be learned
                truth = np.ascontiguousarray(self._rules.activations(table).T, dtype=np.float32)
        return Given(truth, self._held, self._free, self._signs)

    def statements(self, weights: Floats, coverages: Sequence[float]) -> list[Statement]:
        """The kept statements, with these (outputs, rules) weights unless they are held."""
        rules = []
        for at, rule in enumerate(self._rules.score_rules):
            fitted = zip(self._labels, weights[:, at].tolist(), self._free[:, at], strict=True)
            pairs = tuple((label, weight) for label, weight, free in fitted if free)
            if self._signs[at] and pairs and not pairs[0][1]:
                message = f"{_named(rule)} gets weight 0, since the data go against monotone there"
                warn(message)
            rules.append(replace(rule, weights=pairs or rule.weights, coverage=coverages[at]))
        return [*rules, *self._rules.implications]

    def column(self, name: str) -> Column:
        """The column's description, with any category that a kept rule knows and the rows lack."""
        column, data = self._space.column(name), self._examples.table[name]
        if column.kind != "category" or column.ordered or name not in self._rules.columns_used:
            return column
        known = {level for c in self._header.columns if c.name == name for level in c.categories}
        known |= set(data.levels) if isinstance(data, Categories) else set()
        leaves = [leaf for leaf in leaves_of(self._rules.statements) if name_of(leaf) == name]
        mentioned = [value for leaf in leaves for value in values_of(leaf) if value in known]
        return replace(column, categories=tuple(dict.fromkeys([*column.categories, *mentioned])))


def inherit(constraints: Constraints, rules: RuleSet | None) -> Constraints:
    """The constraints, with the orders and special codes of the header of the rules to keep."""
    columns = rules.header.columns if rules is not None and rules.header else ()
    ordered: Mapping[str, Sequence[Value]] = {c.name: c.categories for c in columns if c.ordered}
    special = {c.name: c.special for c in columns if c.special and c.kind == "number"}
    return replace(
        constraints,
        ordered={**ordered, **constraints.ordered},
        special={**special, **constraints.special},
    )


def _scored(rules: RuleSet, examples: Examples, labels: Sequence[Value]) -> RuleSet:
    """The rules with this fit's outputs. In implications alone, each final head gets a weight."""
    header, outputs = rules.header, examples.classes or (examples.target,)
    kept: Sequence[ScoreRule] = rules.score_rules
    if not kept:
        read = {name_of(leaf) for leaf in leaves_of(rules.implications)}
        heads = dict.fromkeys(rule.head for rule in rules.implications if rule.head not in read)
        kept = [ScoreRule(tuple((label, 1.0) for label in labels), Predicate(h)) for h in heads]
    elif examples.classes is None and rules.classes is None:
        kept = [replace(rule, weights=((examples.target, rule.weights[0][1]),)) for rule in kept]
    for output in (output for rule in kept for output, _ in rule.weights):
        if output not in outputs:
            raise SyllogError(
                f"the rules to start from score {output!r}, but this fit predicts "
                f"{', '.join(map(repr, outputs[:10]))}; start from rules for the same target"
            )
    columns, threshold = (header.columns, header.threshold) if header else ((), 0.5)
    if header and header.classes and header.classes[::-1] == examples.classes:
        threshold = round(1 - threshold, 12)
    return RuleSet(
        [*kept, *rules.implications], Header(examples.target, examples.classes, columns, threshold)
    )


def _named(rule: ScoreRule) -> str:
    assert rule.condition is not None
    return f"the kept rule `if {format_formula(rule.condition)}`"
