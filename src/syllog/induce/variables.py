"""From binned columns to the Boolean variables that the network reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from syllog.induce.clauses import Clause, Count
from syllog.induce.ordering import sorted_bins
from syllog.induce.statistics import z_score
from syllog.learn import (
    NO_TOP,
    BinCondition,
    Binned,
    CategoryBins,
    Conjunction,
    Interval,
    NumberBins,
    Subset,
    bin_table,
    conjoin,
)
from syllog.tables import Categories, Table

MAX_VARIABLES = 512
Thresholds = int | Literal["auto", "median"]
TableClause = Conjunction | Count[BinCondition]


class Variable(NamedTuple):
    """A condition and its opposite. `values` is +1, -1 or 0 (neither) for each of the bins."""

    yes: BinCondition
    no: BinCondition
    values: NDArray[np.int8]


@dataclass(frozen=True)
class Variables:
    """Variables, and their values on some rows as a (variables, rows) table of +1, -1 and 0."""

    members: Sequence[Variable]
    table: NDArray[np.int8]

    def clauses(self, clauses: Iterable[Clause]) -> Iterator[TableClause]:
        """The clauses in terms of columns. A count of "all" or "any" becomes conjunctions."""
        for clause in clauses:
            if isinstance(clause, Count):
                yield from self._counted(clause)
            else:
                yield self._conjunction(clause)

    def _counted(self, count: Count[int]) -> Iterator[TableClause]:
        # The opposite of a column's only category never holds, and no condition says that.
        members = tuple(at for at in count.members if not is_empty(self._condition(at)))
        first, last, step = count.accepted[0], count.accepted[-1], count.accepted.step
        count = Count(members, range(first, min(last, len(members)) + 1, step), count.given)
        if not count.accepted:
            return
        if (plain := count.as_conjunctions()) is not None:
            yield from map(self._conjunction, plain)
        else:
            conditions = tuple(sorted(map(self._condition, members)))
            yield Count(conditions, count.accepted, self._conjunction(count.given))

    def _condition(self, literal: int) -> BinCondition:
        negated, at = divmod(literal, len(self.members))
        return self.members[at].no if negated else self.members[at].yes

    def _conjunction(self, literals: Sequence[int]) -> Conjunction:
        """The literals with these numbers, with those on one column merged."""
        nothing: Conjunction = ()
        return reduce(conjoin, map(self._condition, literals), nothing)


def is_empty(condition: BinCondition) -> bool:
    if isinstance(condition, Interval):
        return condition.low >= condition.high and not condition.missing
    return condition.members == 0


def bin_columns(table: Table, names: Sequence[str], thresholds: Thresholds) -> Binned:
    """Bin the columns, with that many thresholds for each number column."""
    if thresholds == "auto":
        return bin_table(table, names, int(np.clip(np.sqrt(table.n_rows), 4, 16)) + 1)
    if thresholds != "median":
        return bin_table(table, names, thresholds + 1)
    data = bin_table(table, names)
    columns = list(data.columns)
    for at, (column, ranks) in enumerate(zip(data.columns, data.ranks, strict=True)):
        if isinstance(column, NumberBins) and len(column.values) > 2:
            last = len(column.values)
            median = min(int(np.quantile(ranks[ranks > 0], 0.5, method="lower")), last - 1)
            columns[at] = replace(column, tops=np.array([0, median, last]))
            data.bins[at] = np.sign(ranks) + (ranks > median)
    return replace(data, columns=tuple(columns))


def list_variables(table: Table, data: Binned, columns: NDArray[np.intp]) -> list[Variable]:
    """Thresholds for numbers and ordered categories, one for each other category, and gaps."""
    variables: list[Variable] = []
    for at in columns.tolist():
        column = data.columns[at]
        if isinstance(column, NumberBins):
            variables += _number_variables(at, column)
        else:
            source = table[column.name]
            assert isinstance(source, Categories)
            variables += _category_variables(at, column, source)
    return variables


def tabulate(
    variables: Sequence[Variable], bins: NDArray[np.uint8], positive: NDArray[np.bool_]
) -> Variables:
    """The variables that vary and differ on these rows; if too many, those most tied to the label.

    `bins` is (columns, rows).
    """
    if len(variables) > MAX_VARIABLES:
        strongest = np.argsort(-_strengths(variables, bins, positive), kind="stable")
        variables = [variables[at] for at in strongest]
    distinct: dict[bytes, tuple[Variable, NDArray[np.int8]]] = {}
    for variable in variables:
        values = variable.values[bins[variable.yes.column]]
        if values.min() < values.max() and (-values).tobytes() not in distinct:
            distinct.setdefault(values.tobytes(), (variable, values))
        if len(distinct) == MAX_VARIABLES:
            break
    table = np.array([values for _, values in distinct.values()], dtype=np.int8)
    return Variables(
        [variable for variable, _ in distinct.values()], table.reshape(-1, len(positive))
    )


def _strengths(
    variables: Sequence[Variable], bins: NDArray[np.uint8], positive: NDArray[np.bool_]
) -> NDArray[np.float64]:
    offsets = 256 * ~positive
    counts = [np.bincount(column + offsets, minlength=512).reshape(2, 256) for column in bins]
    true = np.array([counts[v.yes.column][:, : len(v.values)] @ (v.values > 0) for v in variables])
    kept = torch.from_numpy(true.T).double()
    totals = torch.tensor([[positive.sum()], [(~positive).sum()]])
    return z_score(kept, totals - kept).abs().numpy()


def _number_variables(at: int, column: NumberBins) -> Iterator[Variable]:
    bins = np.arange(column.n_bins)
    for number, top in enumerate(column.tops[1:-1].tolist(), 1):
        values = (np.where(bins > number, 1, -1) * (bins > 0)).astype(np.int8)
        yield Variable(Interval(at, top, NO_TOP, False), Interval(at, 0, top, False), values)
    if column.has_missing:
        values = np.where(bins == 0, 1, -1).astype(np.int8)
        yield Variable(Interval(at, 0, 0, True), Interval(at, 0, NO_TOP, False), values)


def _category_variables(at: int, column: CategoryBins, source: Categories) -> Iterator[Variable]:
    present = 2**column.n_bins - 2
    bins = sorted_bins(column)[1 : len(column.levels) + 1].tolist()
    if source.ordered and not column.pooled:
        bins.sort(key=lambda number: source.levels.index(column.levels[number - 1]))
        groups = [sum(1 << number for number in bins[cut:]) for cut in range(1, len(bins))]
    else:
        groups = [1 << number for number in bins]
    sides = [(group, present ^ group) for group in groups]
    if column.has_missing:
        sides.append((1, present))
    for yes, no in sides:
        values = [(yes >> number & 1) - (no >> number & 1) for number in range(column.n_bins)]
        yield Variable(Subset(at, yes), Subset(at, no), np.array(values, dtype=np.int8))
