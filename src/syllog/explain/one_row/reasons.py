"""Reason codes: the rules that push a row furthest from the average row."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from syllog import explain
from syllog.errors import SyllogError, quietly
from syllog.explain.one_row.pushes import Chunk, Pushes, check_count
from syllog.explain.one_row.ranking import strongest
from syllog.explain.one_row.reason_wording import Reasons, ReasonWording
from syllog.explain.one_row.row_texts import texts_at
from syllog.rules import RuleSet
from syllog.tables import Table, Value, as_table


class RowReasons(NamedTuple):
    """Each reason's push, whether that is from the average row, and whether it lowers a number."""

    pushes: dict[str, float]
    from_average: bool
    lower: bool


def reason_codes(
    rules: RuleSet,
    X: Any,
    n: int = 4,
    *,
    toward: Value | None = None,
    reference: Any = None,
    by: str = "rule",
) -> pd.DataFrame:
    """The rules, or the columns, that push each row furthest from the average row.

    A low threshold can decline a row that is nowhere worse than the average. Its reasons are then
    measured from the best that a row can do.

    Parameters
    ----------
    rules
        The rule set.
    X
        The rows.
    n
        How many reasons a row gets, at most.
    toward
        The class to give reasons for, by default each row's prediction. For a number it is
        "higher" or "lower", by default the side of the average on which the row lies.
    reference
        Rows whose average to measure from, in place of the coverage in the rules.
    by
        "rule", or "column" for reasons that a customer can be sent: each column at most once, in
        the wording that `RuleSet.with_record` gave it.

    Returns
    -------
    pandas.DataFrame
        The columns `reason_1` to `reason_<n>`, strongest first, and missing where there are fewer.
        By column, each is followed by its `_code`, `_column` and `_value`, all as text.

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('''
    ...     -1 to "bad"
    ...     +2 to "bad" if debt > 500
    ...     +0.5 to "bad" if age < 25
    ... ''')
    >>> X = {"debt": [700, 100], "age": [40, 20]}
    >>> reason_codes(rules, X, 1, reference=X)["reason_1"].tolist()
    ['R2: debt > 500', 'R2 not met: debt > 500']
    >>> reason_codes(rules, X, 1, reference=X, by="column")["reason_1"].tolist()
    ['debt is 700', 'debt is 100']
    """
    coder = coder_for(rules, n, toward, reference, by)
    index = X.index if isinstance(X, pd.DataFrame) else None
    columns = {name: own.to_pandas().array for name, own in coder.texts(X).items()}
    return pd.DataFrame(columns, index=index, copy=False)


def coder_for(
    rules: RuleSet, n: int, toward: Value | None, reference: Any, by: str
) -> "ReasonCoder | explain.ColumnReasons":
    """What gives reasons by rule or by column, for any number of batches."""
    if by not in ("rule", "column"):
        raise SyllogError(f'reasons are by "rule" or by "column", not by {by!r}')
    return (ReasonCoder if by == "rule" else explain.ColumnReasons)(rules, n, toward, reference)


class ReasonCoder:
    """Reason codes, prepared once for any number of batches.

    A rule's push is its weight times how far its truth lies from its coverage. So a rule with a
    positive weight is a reason where it is met, and one with a negative weight where it is not.
    If no rule pushes a row toward its predicted class, pushes are measured from the truth that
    counts least toward that class, in place of the coverage.

    Parameters
    ----------
    rules
        The rule set.
    n
        How many reasons a row gets, at most.
    toward
        The class to give reasons for, by default each row's prediction. For a number it is
        "higher" or "lower", by default the side of the average on which the row lies.
    reference
        Rows whose average to measure from, in place of the coverage in the rules.
    """

    def __init__(
        self, rules: RuleSet, n: int = 4, toward: Value | None = None, reference: Any = None
    ) -> None:
        self._rules, self._n = rules, check_count(n)
        self._pushes = Pushes(rules, toward, reference)
        self.coverage, self.weights = self._pushes.coverage, self._pushes.weights
        self._wording = ReasonWording(rules)
        self._is_crisp = all(map(rules.evaluator.is_crisp, rules.conditions))

    def code(self, X: Any) -> Reasons:
        """The reasons of these rows, as places in an array of texts.

        Parameters
        ----------
        X
            The rows.
        """
        table = as_table(X)
        return self._wording.word(self._rank(table), table)

    def texts(self, X: Any) -> dict[str, pa.Array]:
        """`reason_1` to `reason_<n>` as Arrow text, which is a dictionary unless there are ramps.

        Parameters
        ----------
        X
            The rows.
        """
        found = self.code(X)
        ranks = found.columns()
        if self._wording.holds_values:
            return dict(zip(ranks, texts_at(found.codes, [found.texts]), strict=True))
        return {
            name: pa.DictionaryArray.from_arrays(codes, found.texts, mask=codes < 0, safe=False)
            for name, codes in ranks.items()
        }

    def to_arrow(self, X: Any) -> dict[str, pa.Array]:
        """`texts`, without the warnings that predicting gave.

        Parameters
        ----------
        X
            The rows.
        """
        with quietly():
            return self.texts(X)

    def of_row(self, row: Table) -> RowReasons:
        """One row's reasons, with their pushes.

        Parameters
        ----------
        row
            A table of one row.
        """
        ranked = self._rank(row)
        found, [chunk] = self._wording.word(ranked, row), self._pushes.chunks(row)
        from_average = bool((self._pushes.of_rules(chunk) > 0).any())
        pushes, texts = self._pushes.of_rules(chunk, from_average)[:, 0], found.texts.to_pylist()
        pairs = zip(ranked[:, 0].tolist(), found.codes[:, 0].tolist(), strict=True)
        own = {texts[at]: float(pushes[code // 2]) for code, at in pairs if at >= 0}
        return RowReasons(own, from_average, self._rules.classes is None and not chunk.sides[0])

    def _rank(self, table: Table) -> NDArray[Any]:
        """The plain codes of `ReasonWording`, or -1, shaped (reasons, rows)."""
        n_rules = len(self.coverage)
        codes = np.full((self._n, table.n_rows), -1, np.min_scalar_type(-2 * n_rules - 1))
        for chunk in self._pushes.chunks(table) if n_rules else ():
            own = codes[:n_rules, chunk.rows]
            if self._is_crisp:
                self._rank_crisp(np.array(chunk.truths), chunk.sides, own)
            else:
                own[:] = self._rank_graded(chunk, from_average=True)
            at, rest = chunk.lacking(own)
            if len(at):
                own[:, at] = self._rank_graded(rest, from_average=False)
        return codes

    def _rank_graded(self, chunk: Chunk, from_average: bool) -> NDArray[Any]:
        places = strongest(self._pushes.of_rules(chunk, from_average), self._n)
        codes = 2 * np.arange(len(self.coverage)) + (self.weights > 0)
        code_of = np.insert(codes, 0, -1, axis=1)
        return code_of.take(chunk.sides.astype(np.intp) * code_of.shape[1] + 1 + places)

    def _rank_crisp(self, truths: NDArray[Any], sides: NDArray[Any], codes: NDArray[Any]) -> None:
        """`_rank_graded` for crisp rules, without sorting each row.

        A crisp rule that is a reason pushes equally in all rows of a class. So the rules are ranked
        once, and a row's reasons are the highest ranks that hold in it.
        """
        ranks, code_of = self._ranks
        held = np.zeros(truths.shape, ranks.dtype)
        for side, weights in enumerate(self.weights):
            if (rows := sides == side).any():
                held += ((truths == (weights > 0)[:, None]) & rows) * ranks[side][:, None]
        start = sides.astype(np.intp) * code_of.shape[1]
        for into in codes[: len(truths)]:
            best = held.max(axis=0)
            into[:] = code_of.take(start + best)
            held *= held != best

    @cached_property
    def _ranks(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """By class, each rule's rank (higher is stronger, 0 is no reason) and each rank's code."""
        pushes = self.weights * ((self.weights > 0) - self.coverage)
        order = np.argsort(-pushes, axis=1, kind="stable")[:, ::-1]
        ranks = (np.argsort(order, axis=1) + 1) * (pushes > 0)
        codes = 2 * order + (np.take_along_axis(self.weights, order, 1) > 0)
        return ranks.astype(np.min_scalar_type(order.shape[1])), np.insert(codes, 0, -1, axis=1)
