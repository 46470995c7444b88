"""Reason codes: the rules that push a row furthest from the average row."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog import explain
from syllog.errors import SyllogError, quietly
from syllog.explain.one_row.reason_wording import Reasons, ReasonWording
from syllog.explain.target import place_of, require_rules
from syllog.rules import SIDES, Floats, RuleSet
from syllog.tables import Table, Value, as_table

if TYPE_CHECKING:
    import pandas as pd

MAX_REASONS = 100  # Each reason is a column of the result, and a pass over the rows.


def reason_codes(
    rules: RuleSet,
    X: Any,
    n: int = 4,
    *,
    toward: Value | None = None,
    reference: Any = None,
    by: str = "rule",
) -> "pd.DataFrame":
    """The rules, or the columns, that push each row furthest from the average row.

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
    import pandas as pd

    coder = coder_for(rules, n, toward, reference, by)
    index = X.index if isinstance(X, pd.DataFrame) else None
    if not isinstance(coder, ReasonCoder):
        rules.scores(X)  # This gives the warnings, which `to_arrow` leaves to a prediction.
        parts = {name: own.to_pandas().array for name, own in coder.to_arrow(X).items()}
        return pd.DataFrame(parts, index=index)
    found = coder.code(X)
    texts = pd.CategoricalDtype(found.texts)
    columns = {
        name: pd.Categorical.from_codes(codes, dtype=texts, validate=False)
        for name, codes in found.columns().items()
    }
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
        if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_REASONS:
            raise SyllogError(f"cannot give {n!r} reasons; ask for 1 to {MAX_REASONS}")
        self._rules, self._n = rules, n
        require_rules(rules)
        weights = rules.weights
        self._toward = None if toward is None else place_of(toward, rules.classes or SIDES)
        self.coverage = _coverage(rules, reference)
        self._average = weights[0, 0] + self.coverage @ weights[1:, 0]
        if rules.classes is None:
            weights = np.hstack([np.zeros_like(weights), weights])
        # (classes, rules): what a rule adds to a class, less its mean over the others.
        others = (weights.sum(axis=1, keepdims=True) - weights) / (weights.shape[1] - 1)
        self.weights = (weights - others)[1:].T
        self._wording = ReasonWording(rules)

    def code(self, X: Any) -> Reasons:
        """The reasons of these rows, as places in a list of texts.

        Parameters
        ----------
        X
            The rows.
        """
        table = as_table(X)
        found = self._wording.blank(self._n, table.n_rows)
        if found.texts:
            with quietly():
                sides = self.sides(table)
            for rows, truths in self._rules.evaluator.truth_chunks(table):
                rank = self._rank_crisp if truths.dtype == bool else self._rank_graded
                rank(truths, sides[rows], found.codes[:, rows])
                self._wording.fit_to_rows(found, truths, table, rows)
        return found

    def to_arrow(self, X: Any) -> dict[str, Any]:
        """`reason_1` to `reason_<n>` as Arrow text, without the warnings that predicting gave.

        Parameters
        ----------
        X
            The rows.
        """
        import pyarrow as pa

        with quietly():
            found = self.code(X)
        texts = pa.array(found.texts, pa.string())
        return {
            name: pa.DictionaryArray.from_arrays(codes, texts, mask=codes < 0)
            for name, codes in found.columns().items()
        }

    def sides(self, table: Table) -> NDArray[Any]:
        """For each row, the place of the class that its reasons speak for.

        Parameters
        ----------
        table
            The rows.
        """
        if self._toward is not None:
            return np.full(table.n_rows, self._toward)
        if self._rules.classes is None:
            return (self._rules.scores(table)[:, 0] > self._average).view(np.uint8)
        return self._rules.link.decide_scores(self._rules.scores(table))

    def _rank_graded(self, truths: Floats, sides: NDArray[Any], codes: NDArray[Any]) -> None:
        weights = self.weights[sides].T
        pushes = weights * (truths - self.coverage[:, None])
        order = np.argsort(-pushes, axis=0, kind="stable")[: self._n]
        found = 2 * order + (np.take_along_axis(weights, order, 0) > 0)
        codes[: len(order)] = np.where(np.take_along_axis(pushes, order, 0) > 0, found, -1)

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


def _coverage(rules: RuleSet, reference: Any) -> Floats:
    if reference is not None:
        if not (table := as_table(reference)).n_rows:
            raise SyllogError("the reference has no rows; give some to average over")
        return rules.evaluator.coverage(table)
    for at, rule in enumerate(rules.score_rules):
        if rule.coverage is None:
            raise SyllogError(
                f"reasons are measured from the average row, and {rules.codes[at]} does not say "
                "what it covers, or was edited since; give the rows to average over as reference "
                "(--reference)"
            )
    return np.array([rule.coverage for rule in rules.score_rules], dtype=np.float64)
