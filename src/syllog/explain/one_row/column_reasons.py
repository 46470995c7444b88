"""Reasons by column: each column at most once, with the row's value and the lender's wording."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import value_at
from syllog.explain.one_row.reasons import ReasonCoder
from syllog.explain.scored_row import ColumnTests
from syllog.explain.target import header_of, place_of
from syllog.explain.words import format_cell, format_holding
from syllog.rules import (
    SIDES,
    Evaluator,
    Floats,
    Formula,
    Iff,
    Implies,
    Leaf,
    Not,
    RuleSet,
    Wording,
    Xor,
    children,
    leaf_name,
    leaves,
)
from syllog.tables import Categories, Data, Numbers, Table, Value, as_table

# A column's pushes may cancel but for their last digits. This share of the largest weight is none.
_NO_PUSH = 1e-9
_PARTS = ("", "_code", "_column", "_value")


class ColumnReasons:
    """The columns that push each row furthest from the average row.

    A column's push is the sum of its rules' pushes. A rule on several columns divides its push
    among the parts that decide it, so one that fails is put down only to the parts that fail. A
    predicate that implications derive stands for itself, like a column.

    The parameters are those of `ReasonCoder`.
    """

    def __init__(
        self, rules: RuleSet, n: int = 4, toward: Value | None = None, reference: Any = None
    ) -> None:
        self._rules, self._n = rules, n
        self._coder = ReasonCoder(rules, n, toward, reference)
        self._read = [[*dict.fromkeys(map(leaf_name, leaves(x)))] for x in rules.conditions]
        self.names = sorted({name for own in self._read for name in own})
        shared = (x for x, own in zip(rules.conditions, self._read, strict=True) if len(own) > 1)
        self._parts = list(dict.fromkeys(part for x in shared for part in _parts_of(x)))
        self._evaluator = Evaluator(
            [*rules.conditions, *self._parts], rules.implications, rules.domains
        )
        record = header_of(rules).record
        self._wordings = {wording.column: wording for wording in record.reasons}
        self._adverse = place_of(record.adverse, rules.classes or SIDES) if record.reasons else -1

    def to_arrow(self, X: Any) -> dict[str, Any]:
        """For each rank, `reason_1` with its `_code`, `_column` and `_value`, as Arrow text."""
        import pyarrow as pa

        table = as_table(X)
        found: dict[str, Any] = {}
        with quietly():
            sides = self._coder.sides(table)
            codes, texts = self._word(table, self._rank(table, sides), sides == self._adverse)
        parts = [pa.array([own[at] for own in texts], pa.string()) for at in range(len(_PARTS))]
        for rank, own in enumerate(codes, 1):
            places = pa.array(own, mask=own < 0)
            found |= {
                f"reason_{rank}{x}": y.take(places) for x, y in zip(_PARTS, parts, strict=True)
            }
        return found

    def _rank(self, table: Table, sides: NDArray[Any]) -> NDArray[np.intp]:
        """The place in `names` of each reason, or -1, shaped (reasons, rows)."""
        ranked = np.full((self._n, table.n_rows), -1)
        least = _NO_PUSH * np.abs(self._coder.weights).max(initial=0)
        for rows, truths in self._evaluator.truth_chunks(table) if self.names else ():
            pushes = self._pushes(truths.astype(np.float64), sides[rows])
            order = np.argsort(-pushes, axis=0, kind="stable")[: self._n]
            is_reason = np.take_along_axis(pushes, order, 0) > least
            ranked[: len(order), rows] = np.where(is_reason, order, -1)
        return ranked

    def _pushes(self, truths: Floats, sides: NDArray[Any]) -> Floats:
        """How far each column moves each row toward its side, shaped (columns, rows)."""
        of_part = dict(zip(self._parts, truths[len(self._read) :], strict=True))
        pushes: dict[str, Any] = defaultdict(float)
        for at, (condition, read) in enumerate(
            zip(self._rules.conditions, self._read, strict=True)
        ):
            excess = truths[at] - self._coder.coverage[at]
            push = self._coder.weights[sides, at] * excess
            if len(read) == 1:
                pushes[read[0]] += push
                continue
            for name, share in _divide(condition, push, excess > 0, of_part):
                pushes[name] += share
        return np.array([pushes[name] for name in self.names])

    def _word(
        self, table: Table, ranked: NDArray[np.intp], is_adverse: NDArray[Any]
    ) -> tuple[NDArray[np.intp], list[tuple[str | None, ...]]]:
        """Each reason as a place in a list of its four texts. Like rows are worded once."""
        codes, reads = np.full(ranked.shape, -1), ColumnTests(self._rules, table)
        texts: list[tuple[str | None, ...]] = []
        for at, name in enumerate(self.names):
            ranks, rows = np.nonzero(ranked == at)
            if not len(rows):
                continue
            data = self._data(reads, table, name).take(rows)
            cells = data.codes if isinstance(data, Categories) else data.values
            case = 2 * np.unique(cells, return_inverse=True)[1] + is_adverse[rows]
            _, first, case = np.unique(case, return_index=True, return_inverse=True)
            codes[ranks, rows] = len(texts) + case
            texts += [self._texts(name, value_at(data, x), is_adverse[rows[x]]) for x in first]
        return codes, texts

    def _data(self, reads: ColumnTests, table: Table, name: str) -> Data:
        if any(rule.head == name for rule in self._rules.implications):
            return Numbers(self._rules.predicate_bounds(table)[name].lower)
        return reads.data(name) if name in table else Numbers(np.full(table.n_rows, np.nan))

    def _texts(self, name: str, value: Value | None, is_adverse: bool) -> tuple[str | None, ...]:
        """The lender's words say what is wrong, so they are kept for the adverse side."""
        special = self._rules.domains[name].column.special if name in self._rules.domains else ()
        wording = self._wordings.get(name, Wording(name)) if is_adverse else Wording(name)
        own = wording.special if value in special else wording.text
        shown = value if isinstance(value, str) else format_cell(value)
        text = (wording.missing if value is None else own).replace("{value}", shown)
        text = text or format_holding(name, value, special)
        return text, wording.code or None, name, None if value is None else shown


def _parts_of(formula: Formula) -> Iterator[Formula]:
    for child in children(formula):
        yield child
        yield from _parts_of(child)


def _divide(
    formula: Formula, push: Floats, holds: NDArray[Any], truths: dict[Formula, Floats]
) -> Iterator[tuple[str, Floats]]:
    """Each column's part of a push. `holds` marks the rows where it comes of the formula's truth.

    On the other rows it comes of its falsity. An operand takes part by how far it lies that way.
    """
    if isinstance(formula, Leaf):
        yield leaf_name(formula), push
        return
    operands = children(formula)
    if isinstance(formula, Xor | Iff):  # Each operand decides these, whichever way it lies.
        ways = [truths[operand] > 0.5 for operand in operands]
    elif isinstance(formula, Not | Implies):  # These hold where the first operand does not.
        ways = [~holds, holds][: len(operands)]
    else:
        ways = [holds] * len(operands)
    own = np.array([truths[operand] for operand in operands])
    extents = np.where(ways, own, 1 - own)
    extents[:, ~extents.any(axis=0)] = 1  # A bias, or an unknown operand, can leave none that way.
    for operand, way, share in zip(operands, ways, extents / extents.sum(axis=0), strict=True):
        yield from _divide(operand, push * share, way, truths)
