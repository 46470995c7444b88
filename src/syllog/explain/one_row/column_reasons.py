"""Reasons by column: each column at most once, with the row's value and the lender's wording."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import value_at
from syllog.explain.one_row.pushes import Chunk, Pushes, check_count
from syllog.explain.one_row.ranking import strongest
from syllog.explain.one_row.row_texts import (
    Places,
    Worded,
    as_texts,
    cells_of,
    distinct,
    fill,
    kinds_of,
    spell_numbers,
    texts_at,
    word_by_code,
)
from syllog.explain.scored_row import ColumnTests
from syllog.explain.target import header_of, place_of, require_rules
from syllog.explain.words import format_cell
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
    format_name,
    leaf_name,
    leaves,
    telling_values,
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

    If no column pushes a row toward its predicted class, each column's push is measured from its
    best value instead. A row that has the best value everywhere gets the columns whose rules count
    against it, in plain words, since no value of it is too high or too low.

    The parameters are those of `ReasonCoder`.
    """

    def __init__(
        self, rules: RuleSet, n: int = 4, toward: Value | None = None, reference: Any = None
    ) -> None:
        self._rules, self._n = rules, check_count(n)
        require_rules(rules)
        self._read = [[*dict.fromkeys(map(leaf_name, leaves(x)))] for x in rules.conditions]
        self.names = sorted({name for own in self._read for name in own})
        shared = (x for x, own in zip(rules.conditions, self._read, strict=True) if len(own) > 1)
        self._parts = list(dict.fromkeys(part for x in shared for part in _parts_of(x)))
        self._pushes = Pushes(rules, toward, reference, self._parts)
        record = header_of(rules).record
        self._wordings = {wording.column: wording for wording in record.reasons}
        self._adverse = place_of(record.adverse, rules.classes or SIDES) if record.reasons else -1

    def texts(self, X: Any) -> dict[str, pa.Array]:
        """For each rank, `reason_1` with its `_code`, `_column` and `_value`, as Arrow text."""
        table = as_table(X)
        places, parts = word_by_code(self._rank(table), partial(self._word, table), len(_PARTS))
        names = [f"reason_{rank + 1}{part}" for rank in range(self._n) for part in _PARTS]
        return dict(zip(names, texts_at(places, parts), strict=True))

    def to_arrow(self, X: Any) -> dict[str, pa.Array]:
        """`texts`, without the warnings that predicting gave."""
        with quietly():
            return self.texts(X)

    def _rank(self, table: Table) -> NDArray[Any]:
        """A code for each reason, or -1, shaped (reasons, rows).

        It is twice the column's place in `names`, plus 1 where the lender's words apply. Those say
        what is wrong, so they are kept for the adverse side.
        """
        codes = np.full((self._n, table.n_rows), -1, np.min_scalar_type(-2 * len(self.names) - 1))
        least = _NO_PUSH * np.abs(self._pushes.weights).max(initial=0)

        def rank(pushes: Floats, is_worded: Any) -> NDArray[Any]:
            return np.maximum(2 * strongest(pushes, self._n, least) + is_worded, -1)

        for chunk in self._pushes.chunks(table) if self.names else ():
            own = codes[: len(self.names), chunk.rows]
            own[:] = rank(self._by_column(chunk, from_average=True), chunk.sides == self._adverse)
            at, rest = chunk.lacking(own)
            if len(at):
                against = self._by_column(rest, from_average=False)
                from_best = rank(against - self._best[:, rest.sides], rest.sides == self._adverse)
                own[:, at] = np.where(from_best[0] < 0, rank(against, False), from_best)
        return codes

    def _by_column(self, chunk: Chunk, from_average: bool) -> Floats:
        """How far each column moves each row toward its side, shaped (columns, rows)."""
        of_part = dict(zip(self._parts, chunk.truths[len(self._read) :], strict=True))
        pushes = np.zeros((len(self.names), len(chunk.sides)))
        of_column = dict(zip(self.names, pushes, strict=True))
        of_rules = self._pushes.of_rules(chunk, from_average)
        for at, condition in enumerate(self._rules.conditions):
            if len(self._read[at]) == 1:
                of_column[self._read[at][0]] += of_rules[at]
                continue
            if from_average:
                holds = chunk.truths[at] > self._pushes.coverage[at]
            else:
                holds = self._pushes.weights[chunk.sides, at] > 0
            for name, share in _divide(condition, of_rules[at], holds, of_part):
                of_column[name] += share
        return pushes

    @cached_property
    def _best(self) -> Floats:
        """The least that a column's own rules count toward each class, shaped (columns, classes).

        It is above 0 where no one value escapes them all. Only ordinary values are tried, or else
        the highest income would be "too low" wherever a missing one scores better.
        """
        rules, weights = self._rules, self._pushes.weights
        best = np.zeros((len(self.names), len(weights)))
        for name, into in zip(self.names, best, strict=True):
            own = [at for at, read in enumerate(self._read) if read == [name]]
            conditions, domain = [rules.conditions[at] for at in own], rules.domains.get(name)
            values = telling_values([x for y in conditions for x in leaves(y)], domain)
            if not own or domain is None or values is None:
                continue
            values = values.take(kinds_of(values, domain.column.special) == 0)
            with quietly():
                truths = Evaluator(conditions, (), rules.domains).truths(as_table({name: values}))
            against = truths @ weights[:, own].T - np.minimum(weights[:, own], 0).sum(axis=1)
            into[:] = against.min(axis=0) if len(values) else 0
        return best

    def _word(self, table: Table, code: int, rows: Places) -> Worded:
        """The four texts of each distinct value among these rows."""
        name, table = self.names[code // 2], table.take(rows)
        wording = self._wordings.get(name, Wording(name)) if code % 2 else Wording(name)
        data = self._data(ColumnTests(self._rules, table), table, name)
        which, examples = distinct([cells_of(data)])
        data, domain = data.take(examples), self._rules.domains.get(name)
        kinds = kinds_of(data, domain.column.special if domain else ())
        if isinstance(data, Categories):
            values = [value_at(data, at) for at in range(len(data))]
            spelled = as_texts([*map(format_cell, values)])
            shown = as_texts([x if isinstance(x, str) else format_cell(x) for x in values])
        else:
            spelled = shown = spell_numbers(data)
        # These are in the order of `kinds_of`. The lender's words show a text without its quotes.
        own = wording.text, wording.missing, wording.special
        plain = [[f"{format_name(name)} is {x}", ""] for x in ("", "", "the special code ")]
        forms = [x.split("{value}") if x else y for x, y in zip(own, plain, strict=True)]
        blank = pc.if_else(np.array([*map(bool, own)])[kinds], shown, spelled)
        text = fill(forms, kinds.astype(np.intp), [blank] * max(map(len, forms)))
        fixed = [pa.repeat(as_texts([x])[0], len(data)) for x in (wording.code or None, name)]
        return which, [text, *fixed, pc.if_else(kinds == 1, None, shown)]

    def _data(self, reads: ColumnTests, table: Table, name: str) -> Data:
        if any(rule.head == name for rule in self._rules.implications):
            return Numbers(self._rules.predicate_bounds(table)[name].lower)
        return reads.data(name) if name in table else Numbers(np.full(table.n_rows, np.nan))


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
    extents = np.empty((len(operands), len(push)))
    for extent, operand, way in zip(extents, operands, ways, strict=True):
        np.abs(np.subtract(truths[operand], ~way, out=extent, dtype=np.float64), out=extent)
    if not (total := extents.sum(axis=0)).all():
        extents[:, total == 0] = 1  # A bias, or an unknown operand, can leave none that way.
        total = extents.sum(axis=0)
    for operand, way, share in zip(operands, ways, extents / total, strict=True):
        yield from _divide(operand, push * share, way, truths)
