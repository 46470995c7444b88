"""Rules that a fit starts from: they stay as written, and new rules are learned around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly, warn
from syllog.learn.constraints.advice import what_moves
from syllog.learn.constraints.directions import required_signs
from syllog.learn.constraints.space import Constraints, Space
from syllog.learn.objectives.protocol import Outputs
from syllog.learn.prepare.examples import Examples
from syllog.rules import (
    Floats,
    Header,
    Predicate,
    RuleSet,
    ScoreRule,
    Statement,
    final_heads,
    format_formula,
    forms_of,
    inputs_of,
    leaf_name,
    leaves_of,
    values_of,
)
from syllog.tables import Categories, Column, Numbers, Table, Value

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Given:
    """Kept rules as the search sees them. `truth` is (rules, rows), `signs` one for each rule.

    `held` has the weights that stay, and `free` marks those to refit; both are (outputs, rules).
    """

    truth: NDArray[np.float32]
    held: Floats
    free: NDArray[np.bool_]
    signs: NDArray[np.int64]

    def held_scores(self) -> Floats:
        """What the held rules add, shaped (outputs, rows). `@` would copy the truth as float64."""
        return np.einsum("ok,kn->on", self.held, self.truth, dtype=np.float64)


class Start:
    """A rule set to keep, checked against the examples. It may be None, or implications alone.

    `hold` says, of all score rules or of each, whether the weights stay.
    """

    def __init__(
        self,
        rules: RuleSet | None,
        hold: bool | NDArray[np.bool_],
        examples: Examples,
        space: Space,
        outputs: Outputs,
    ) -> None:
        labels, unit = outputs.labels, outputs.unit
        self._examples, self._space, self._labels = examples, space, labels
        unscored = rules is not None and not rules.score_rules
        self._hold = np.logical_and(hold, not unscored)
        self._rules = _scored(RuleSet([]) if rules is None else rules, examples, outputs)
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
        columns = {x: self._column(x, self._rules.statements) for x in self._rules.columns_used}
        self._signs = np.array(required_signs(self._rules, space.monotone, columns), dtype=np.int64)
        for rule, held, sign in zip(kept, self._held.T, self._signs, strict=True):
            if (held * sign < 0).any():
                raise SyllogError(
                    f"{_named(rule)} goes against monotone, by which it may only "
                    f"{self._allowed(sign)}; change its sign or drop it"
                )

    def __len__(self) -> int:
        return len(self._rules)

    @property
    def size(self) -> int:
        return self._rules.size

    @property
    def table(self) -> Table:
        return self._examples.table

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
                warn(
                    f"{_named(rule)} gets weight 0, since the data go against monotone there, "
                    f"by which it may only {self._allowed(self._signs[at])}"
                )
            rules.append(replace(rule, weights=pairs or rule.weights, coverage=coverages[at]))
        return [*rules, *self._rules.implications]

    def _allowed(self, sign: int) -> str:
        return f"{'raise' if sign > 0 else 'lower'} {what_moves(self._examples.positive)}"

    def header(self, statements: Sequence[Statement]) -> Header:
        """The header of the fitted model that has these statements."""
        used = {leaf_name(leaf) for leaf in inputs_of(statements)}
        names = sorted(name for name in used if name in self._examples.table)
        columns = tuple(self._column(name, statements) for name in names)
        return self._space.recorded_in(replace(self._header, columns=columns))

    def _column(self, name: str, statements: Sequence[Statement]) -> Column:
        """The column's description, with any category that a kept rule knows and the rows lack."""
        named = values_named(statements, name)
        column, data = self._space.column(name, named), self._examples.table[name]
        if column.kind != "category" or column.ordered or name not in self._rules.columns_used:
            return column
        known = {level for c in self._header.columns if c.name == name for level in c.categories}
        known |= set(data.levels) if isinstance(data, Categories) else set()
        mentioned = [value for value in named if value in known]
        return replace(column, categories=tuple(dict.fromkeys([*column.categories, *mentioned])))


def values_named(statements: Sequence[Statement], name: str) -> list[Value]:
    """The values that the statements' conditions on this column mention."""
    leaves = [leaf for leaf in leaves_of(statements) if leaf_name(leaf) == name]
    return [value for leaf in leaves for value in values_of(leaf)]


def continuing(examples: Examples, rules: RuleSet | None, keep_positive: bool) -> Examples:
    """The examples as a model to start from sees them.

    The codes that it reads as missing are gaps. With `keep_positive`, its positive class stays,
    provided that it is a saved model whose rules score that class.
    """
    if rules is None or rules.header is None:
        return examples
    header, table = rules.header, examples.table
    scored = {label for rule in rules.score_rules for label, _ in rule.weights}
    if keep_positive and header.columns and scored == {header.positive} and examples.classes:
        same = [label for label in examples.classes if label == header.positive]
        if same and len(examples.classes) == 2:
            examples = replace(examples, positive=same[0])
    if not dict(header.reading).get("missing"):
        return examples

    def load(at: int) -> Numbers | Categories:
        name = table.names[at]
        return _with_gaps(table[name], dict(header.reading)["missing"])

    return replace(examples, table=Table(table.names, table.n_rows, load, table.named))


def _with_gaps(data: Numbers | Categories, codes: Sequence[str]) -> Numbers | Categories:
    numbers = pd.to_numeric(pd.Series(codes), errors="coerce").dropna().tolist()
    if isinstance(data, Numbers):
        is_code = np.isin(data.values, [form for x in numbers for form in forms_of(x)])
        return data if data.is_date else Numbers(np.where(is_code, np.nan, data.values))
    gaps = [
        at
        for at, level in enumerate(data.levels)
        if level in codes or (level in numbers and not isinstance(level, bool))
    ]
    return replace(data, codes=np.where(np.isin(data.codes, gaps), -1, data.codes))


def inherit(constraints: Constraints, rules: RuleSet | None, examples: Examples) -> Constraints:
    """The constraints, with those that the rules to keep were fitted under.

    Where both speak of a column, `constraints` wins, so a direction of 0 lifts an inherited one.
    Directions are about the examples' positive class.
    """
    if rules is None or rules.header is None:
        return constraints
    header = rules.header
    sign = -1 if _is_turned(header, examples) else 1
    monotone = {name: sign * direction for name, direction in header.monotone}

    def present(old: Mapping[str, T]) -> dict[str, T]:
        unusable = {*examples.left_out, *examples.unstable}
        return {x: value for x, value in old.items() if x in examples.table and x not in unusable}

    return Constraints(
        {**present(monotone), **constraints.monotone},
        {**present(header.all_ordered), **constraints.ordered},
        {**present(header.all_special), **constraints.special},
        constraints.min_coverage or header.min_coverage,
        {*present(dict.fromkeys(header.alone)), *constraints.alone},
    )


def _scored(rules: RuleSet, examples: Examples, encoded: Outputs) -> RuleSet:
    """The rules with this fit's outputs. In implications alone, each final head gets a weight."""
    labels = encoded.labels
    header, outputs = rules.header, examples.classes or (examples.target,)
    kept: Sequence[ScoreRule] = rules.score_rules
    if not kept:
        heads = final_heads(rules.implications)
        kept = [ScoreRule(tuple((label, 1.0) for label in labels), Predicate(h)) for h in heads]
    elif examples.classes is None and rules.classes is None:
        kept = [replace(rule, weights=((examples.target, rule.weights[0][1]),)) for rule in kept]
    for output in (output for rule in kept for output, _ in rule.weights):
        if output not in outputs:
            raise SyllogError(
                f"the rules to start from score {output!r}, but this fit predicts "
                f"{', '.join(map(repr, outputs[:10]))}; start from rules for the same target"
            )
    fitted = encoded.task.objective.header(examples.header([]))
    _check_link(rules, fitted)
    if header is not None:
        # The threshold keeps its decisions where the other class has become the positive one.
        is_turned = examples.positive is not None and _is_turned(header, examples)
        threshold = round(1 - header.threshold, 12) if is_turned else header.threshold
        fitted = replace(
            fitted, columns=header.columns, threshold=threshold, reading=header.reading
        )
    return RuleSet([*kept, *rules.implications], fitted)


def _check_link(rules: RuleSet, fitted: Header) -> None:
    """Rules to keep must mean in the fitted model what they meant in their own."""
    if fitted.exposure is not None and not fitted.multiplied:
        raise SyllogError(
            "an exposure needs rules that multiply; use the poisson, gamma or tweedie loss, and "
            "start from no rules that add"
        )
    if rules.header is None or not rules.score_rules:
        return
    if rules.header.multiplied != fitted.multiplied:
        theirs, ours = ("add", "multiply") if fitted.multiplied else ("multiply", "add")
        raise SyllogError(
            f"the rules to start from {theirs}, but those of this fit {ours}; leave the loss "
            "unset, or start from other rules"
        )
    if rules.header.exposure is not None and fitted.exposure is None:
        raise SyllogError(
            f"the rules to start from predict a rate per {rules.header.exposure!r}; "
            "give that exposure (--exposure)"
        )


def _is_turned(header: Header, examples: Examples) -> bool:
    """Whether the header's positive class is not this fit's."""
    return header.positive not in (None, examples.positive)


def _named(rule: ScoreRule) -> str:
    assert rule.condition is not None
    return f"the kept rule `if {format_formula(rule.condition)}`"
