"""How far each rule pushes each row toward a class, which is what reasons are ranked by."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.explain.target import header_of, place_of, require_rules
from syllog.rules import SIDES, Floats, Formula, RuleSet, Scorer
from syllog.tables import Table, Value, as_table

MAX_REASONS = 100  # Each reason is a column of the result, and a pass over the rows.


class Chunk(NamedTuple):
    """A run of rows, with each rule's truth on them.

    `sides` has the place of the class that each row's reasons speak for. `is_decided` marks the
    rows for which that class is predicted, which are owed a reason.
    """

    rows: slice
    truths: Sequence[NDArray[Any]]
    sides: NDArray[Any]
    is_decided: NDArray[np.bool_]

    def lacking(self, ranked: NDArray[Any]) -> tuple[NDArray[np.intp], "Chunk"]:
        """The places of the rows that are owed a reason and have none yet, and those rows alone."""
        at = np.flatnonzero((ranked[0] < 0) & self.is_decided)
        truths = [truth[at] for truth in self.truths] if len(at) else []
        return at, Chunk(self.rows, truths, self.sides[at], self.is_decided[at])


class Pushes:
    """A rule's push is its weight times how far its truth lies from that of the average row.

    It can also be measured from the best row, whose truth is the one that counts least toward the
    class. `also` has further formulas, whose truths follow those of the rules in each chunk.
    """

    def __init__(
        self, rules: RuleSet, toward: Value | None, reference: Any, also: Sequence[Formula] = ()
    ) -> None:
        self._rules = rules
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
        self._scorer = Scorer(rules, header_of(rules), also)

    def chunks(self, table: Table) -> Iterator[Chunk]:
        for rows, scores, truths in self._scorer.truth_chunks(table):
            if self._rules.classes is None:
                predicted = (scores[:, 0] > self._average).view(np.uint8)
            else:
                predicted = self._rules.link.decide_scores(scores)
            sides = predicted if self._toward is None else np.full(len(scores), self._toward)
            yield Chunk(rows, truths, sides, (sides == predicted) & bool(self._rules.classes))

    def of_rules(self, chunk: Chunk, from_average: bool = True) -> Floats:
        """How far each rule moves each row toward its side, shaped (rules, rows)."""
        pushes = np.empty((len(self.coverage), len(chunk.sides)))
        sides, signs = chunk.sides.astype(np.intp), 2.0 * chunk.sides - 1
        for at, push in enumerate(pushes):
            weights = self.weights[:, at]
            # Of two classes, one's weight is minus the other's, which saves a look-up.
            own = weights[1] * signs if len(weights) == 2 else weights.take(sides)
            start = self.coverage[at] if from_average else own < 0
            np.subtract(chunk.truths[at], start, out=push, dtype=np.float64)
            push *= own
        return pushes


def check_count(n: int) -> int:
    """The number of reasons that was asked for, if it can be given."""
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_REASONS:
        raise SyllogError(f"cannot give {n!r} reasons; ask for 1 to {MAX_REASONS}")
    return n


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
