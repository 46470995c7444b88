"""Why one row got its prediction."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from syllog.errors import SyllogError, quietly, require_positive
from syllog.explain.counterfactuals.goals import decision_goal
from syllog.explain.counterfactuals.integer_program import Linear
from syllog.explain.counterfactuals.row_search import TIME_LIMIT, RowSearch
from syllog.explain.one_row.reasons import MAX_REASONS, ReasonCoder
from syllog.explain.scored_row import ScoredRow
from syllog.explain.target import header_of, scored_class
from syllog.explain.words import format_holding, format_outcome, rule_code
from syllog.rules import (
    Evaluator,
    Formula,
    Predicate,
    RuleSet,
    format_formula,
    format_implication,
    format_name,
    format_value,
    leaf_name,
    leaves,
    stratify,
    telling_values,
)
from syllog.tables import Data, Numbers, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_REASONS = 4  # As many as a notice of adverse action usually gives.


@dataclass(frozen=True)
class Contribution:
    """A rule that fired on a row, and what it added to the score.

    Attributes
    ----------
    code, condition
        The rule's code, such as "R1", and its condition as text.
    amount
        The rule's weight times its `truth`.
    truth
        How true the condition is. It is 1 unless the condition is graded.
    values
        The row's own values in the columns that the condition reads.
    through
        The implications that made the condition hold.
    """

    code: str
    condition: str
    amount: float
    truth: float
    values: dict[str, Value | None]
    through: tuple[str, ...]


class Explanation:
    """One row's prediction, taken apart. Print it, or read its parts.

    Parameters
    ----------
    rules
        The rule set.
    row
        One row, as a dict, a flat array or a table of one row.
    reference
        Rows whose average the `reasons` are measured from, in place of the coverage in the rules.
    time_limit
        The seconds that the search for `settled_by` may take.

    Attributes
    ----------
    prediction, probability
        The class and its probability, or the number and None.
    base, contributions, score
        The score is the base plus the amounts of the contributions, which come largest first.
    scale
        What the score measures: the target, or the log-odds of one class against another.
    boundary
        The score at which the decision turns, or None for regression.

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('''
    ...     -1 to "bad"
    ...     +2 to "bad" if debt > 500
    ...     +0.5 to "bad" if age < 25
    ... ''')
    >>> explanation = Explanation(rules, {"debt": 700, "age": 40})
    >>> explanation.prediction, explanation.score, explanation.settled_by
    ('bad', 1.0, {'debt': 700})
    """

    def __init__(
        self, rules: RuleSet, row: Any, reference: Any = None, time_limit: float = TIME_LIMIT
    ) -> None:
        require_positive(time_limit=time_limit)
        self._scored = scored = ScoredRow(rules, row)
        self._reference, self._time_limit = reference, time_limit
        self.prediction, self.probability = scored.prediction, scored.probability
        with quietly():
            truths = rules.activations(scored.row)[0]
        self.scale, self.boundary, signs = _scale(scored)
        self.base, *weights = (rules.weights @ signs).tolist()
        fired = [
            self._contribution(at, rule.condition, weights[at], truth)
            for at, (rule, truth) in enumerate(zip(rules.score_rules, truths.tolist(), strict=True))
            if truth > 0 and rule.condition
        ]
        self.contributions = sorted(fired, key=lambda part: -abs(part.amount))
        self.score = math.fsum([self.base, *(part.amount for part in fired)])

    @cached_property
    def reasons(self) -> dict[str, float]:
        """What pushes the row from the average toward its prediction, and how far."""
        rules, row = self._scored.rules, self._scored.row
        coder = ReasonCoder(rules, MAX_REASONS, reference=self._reference)
        with quietly():
            codes = [int(code[0]) for code in coder.columns(row).values() if code[0] >= 0]
            pushes = coder.weights[coder.sides(row)] * (rules.activations(row) - coder.coverage)
        return {coder.texts[code]: float(pushes[0, coder.rule_of[code]]) for code in codes}

    @cached_property
    def settled_by(self) -> dict[str, Value | None]:
        """Values that give the prediction whatever the others are, with none to spare.

        Each column is let go in turn, if the exact search then finds no other prediction.
        """
        scored = self._scored
        options = {name: _every_case(scored, name) for name in scored.tests}
        search, goal = RowSearch(scored, options, self._time_limit), decision_goal(scored)
        kept = list(scored.tests)
        for name in reversed(scored.tests):  # Those of the weakest rules are let go first.
            held = [search.changed(other) * -1 for other in kept if other != name]
            if search.find(goal, Linear.of(0), held) is None:
                kept.remove(name)
        return {name: scored.value(name) for name in kept}

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw a waterfall from the base to the score.

        Parameters
        ----------
        path
            A .png, .svg or .pdf file in which to save it as well.
        """
        from syllog.explain.one_row.waterfall import waterfall

        return waterfall(self, path)

    @property
    def headline(self) -> str:
        """The target and the prediction, in one line."""
        target = format_name(header_of(self._scored.rules).target)
        return f"{target}: {format_outcome(self.prediction, self.probability)}"

    @property
    def decision_rule(self) -> str:
        """Of two classes, the positive one and its threshold, in words. Otherwise empty."""
        header = header_of(self._scored.rules)
        if header.classes is None or len(header.classes) != 2:
            return ""
        positive = format_value(header.classes[header.positive_index])
        return f"{positive} is predicted above probability {header.threshold:.4g}"

    def describe(self, values: dict[str, Value | None]) -> str:
        """Put some of the row's values in words, and say which are special codes.

        Parameters
        ----------
        values
            Values by column, such as a contribution's `values`, or `settled_by`.
        """
        domains = self._scored.domains
        return ", ".join(
            format_holding(name, value, domains[name].column.special if name in domains else ())
            for name, value in values.items()
        )

    def __repr__(self) -> str:
        return "\n".join([self.headline, "", *self._sum(), *self._reasons(), *self._settled()])

    def _sum(self) -> Iterator[str]:
        yield f"{self.base:>+12.10g}  base"
        for part in self.contributions:
            truth = "" if part.truth == 1 else f"  (truth {part.truth:.4g})"
            yield f"{part.amount:>+12.10g}  {part.code}: {part.condition}{truth}"
            yield from (f"{'':16}by {implication}" for implication in part.through)
            if part.values:
                yield f"{'':16}here {self.describe(part.values)}"
        turn = "" if self.boundary is None else f"; the decision turns at {self.boundary:.4g}"
        yield f"{self.score:>+12.10g}  = {self.scale}{turn}"
        if self.decision_rule:
            yield f"{'':16}{self.decision_rule}"

    def _reasons(self) -> Iterator[str]:
        try:
            shown = list(self.reasons.items())[:SHOWN_REASONS]
        except SyllogError as error:
            yield f"\nNo reasons: {error}."
        else:
            if shown:
                yield "\nMain reasons, by their push from the average row:"
            yield from (f"{push:>12.4g}  {text}" for text, push in shown)

    def _settled(self) -> Iterator[str]:
        try:
            values = self.describe(self.settled_by)
        except SyllogError as error:
            yield f"\nNo settling values: {error}."
        else:
            yield f"\nSettled, whatever the other values are, by {values or 'the rules alone'}."

    def _contribution(
        self, at: int, condition: Formula, weight: float, truth: float
    ) -> Contribution:
        scored, implications = self._scored, self._scored.rules.implications
        heads = [leaf.name for leaf in leaves(condition) if isinstance(leaf, Predicate)]
        strata = stratify(implications, heads) if heads else []
        behind = [rule for stratum in strata for own in stratum.rules.values() for rule in own]
        fired = [rule for rule in behind if self._fired.get(rule)]
        # A condition can also hold because an implication does not, and then all of them speak.
        formulas = [condition, *(rule.body for rule in fired or behind)]
        names = (leaf_name(leaf) for formula in formulas for leaf in leaves(formula))
        values = {name: scored.value(name) for name in names if name in scored.tests}
        through = tuple(map(format_implication, fired))
        text = format_formula(condition)
        return Contribution(rule_code(at), text, weight * truth, truth, values, through)

    @cached_property
    def _fired(self) -> dict[Any, float]:
        """How true the body is of each implication that the scores depend on."""
        scored = self._scored
        bodies = [rule.body for rule in scored.implications]
        evaluator = Evaluator(bodies, scored.implications, scored.domains)
        with quietly():
            return dict(zip(scored.implications, evaluator.truths(scored.row)[0], strict=True))


def _scale(scored: ScoredRow) -> tuple[str, float | None, Any]:
    """The score's name, where the decision turns, and each output's sign in the score."""
    header, scores = header_of(scored.rules), scored.scores
    if header.classes is None:
        return format_name(header.target), None, np.ones(1)
    places = np.arange(len(scores))
    own = scored_class(scored.rules) if len(scores) == 2 else scored.decision
    rival = int(np.where(places == own, -np.inf, scores).argmax())
    names = " against ".join(format_value(header.classes[at]) for at in (own, rival))
    boundary = scored.link.turning_point(own)
    return f"log-odds of {names}", boundary, 1.0 * (places == own) - (places == rival)


def _every_case(scored: ScoredRow, name: str) -> Data:
    """One value of the column for each way in which its tests can come out."""
    if truth := scored.truth_column(name):
        return Numbers(np.array([0.0, 1.0, np.nan] if truth.has_missing else [0.0, 1.0]))
    cases = telling_values(scored.tests[name], scored.domains[name])
    assert cases is not None
    return cases
