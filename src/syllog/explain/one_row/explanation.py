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
from syllog.explain.counterfactuals.options import every_case
from syllog.explain.counterfactuals.row_search import TIME_LIMIT, RowSearch
from syllog.explain.one_row.counts import format_met, members_of
from syllog.explain.one_row.pushes import MAX_REASONS
from syllog.explain.one_row.reason_wording import distinct_ramps, implications_behind
from syllog.explain.one_row.reasons import ReasonCoder, RowReasons
from syllog.explain.scored_row import ScoredRow
from syllog.explain.target import header_of, scored_class
from syllog.explain.words import format_figure, format_holding, format_on_ramp, format_outcome
from syllog.rules import (
    Evaluator,
    Formula,
    RuleSet,
    format_formula,
    format_implication,
    format_name,
    format_value,
    leaf_name,
    leaves,
)
from syllog.tables import Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_DIGITS = 10  # More would show the rounding errors of a sum.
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
        How true the condition is. It is 1 unless the condition is graded, as a ramp is.
    values
        The row's own values in the columns that the condition reads.
    through
        The implications that made the condition hold.
    here
        The values in words, with how far along each ramp they lie.
    """

    code: str
    condition: str
    amount: float
    truth: float
    values: dict[str, Value | None]
    through: tuple[str, ...]
    here: str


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
        What the score measures: the target, its logarithm where the rules multiply, or
        the log-odds of one class against another.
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

    @property
    def reasons(self) -> dict[str, float]:
        """What pushes the row from the average toward its prediction, and how far.

        If nothing does, the pushes are measured from the best that a row can do.
        """
        return self._ranked_reasons.pushes

    @cached_property
    def _ranked_reasons(self) -> RowReasons:
        coder = ReasonCoder(self._scored.rules, MAX_REASONS, reference=self._reference)
        with quietly():
            return coder.of_row(self._scored.row)

    @cached_property
    def settled_by(self) -> dict[str, Value | None]:
        """Values that give the prediction whatever the others are, with none to spare.

        Each column is let go in turn, if the exact search then finds no other prediction.
        """
        scored = self._scored
        options = {name: every_case(scored, name) for name in scored.tests}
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
        outcome = format_outcome(self.prediction, self.probability)
        if header_of(self._scored.rules).baseline:
            return f"relative {target}: {outcome}"
        return f"{target}: {outcome}"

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
        return ", ".join(
            format_holding(name, value, self._special(name)) for name, value in values.items()
        )

    def __repr__(self) -> str:
        return "\n".join([self.headline, "", *self._sum(), *self._reasons(), *self._settled()])

    def spell(self, amount: float, digits: int | None = None) -> str:
        """A part of the score as it is printed: with its sign, or as a multiplier.

        Parameters
        ----------
        amount
            The `base`, the `score`, or the amount of a contribution.
        digits
            How many significant digits to show. By default a long number is cut to about four.
        """
        multiplied = header_of(self._scored.rules).multiplied
        number = self._scored.link.value(np.array([[amount]])).item() if multiplied else amount
        text = format_figure(number) if digits is None else f"{number:.{digits}g}"
        return text if text.startswith("-") else ("*" if multiplied else "+") + text

    def _sum(self) -> Iterator[str]:
        header = header_of(self._scored.rules)
        # Weights and their sums are shown in full. A share of one or a product would run on.
        yield f"{self.spell(self.base, ALL_DIGITS):>12}  base"
        for part in self.contributions:
            amount, share = self.spell(part.amount / part.truth, ALL_DIGITS), ""
            if part.truth != 1:
                amount, share = self.spell(part.amount), f"  ({part.truth:.4g} of {amount})"
            yield f"{amount:>12}  {part.code}: {part.condition}{share}"
            yield from (f"{'':16}by {implication}" for implication in part.through)
            if part.values:
                yield f"{'':16}here {part.here}"
        turn = "" if self.boundary is None else f"; the decision turns at {self.boundary:.4g}"
        outcome = format_outcome(self.prediction, self.probability)
        if header.baseline:
            yield f"{outcome:>12}  = relative {format_name(header.target)}"
            yield f"{'':16}the event's rate against the baseline, a typical row, which has 1"
        elif header.multiplied:
            per = "" if header.exposure is None else f" per unit of {format_name(header.exposure)}"
            yield f"{outcome:>12}  = {format_name(header.target)}{per}"
        else:
            digits = ALL_DIGITS if all(part.truth == 1 for part in self.contributions) else None
            yield f"{self.spell(self.score, digits):>12}  = {self.scale}{turn}"
        if header.floor is not None and self.score < header.floor:
            yield f"{'':16}the prediction is never below {header.floor:g}"
        if self.decision_rule:
            yield f"{'':16}{self.decision_rule}"

    def _reasons(self) -> Iterator[str]:
        try:
            pushes, from_average, lower = self._ranked_reasons
        except SyllogError as error:
            yield f"\nNo reasons: {error}."
            return
        if pushes:
            start = "the average row" if from_average else "a row with none of them"
            yield f"\nMain reasons, by their push from {start}:"
        for text, push in list(pushes.items())[:SHOWN_REASONS]:
            # A push toward a class needs no sign, but one on a number may go either way.
            amount = self.spell(-push if lower else push, 4)
            yield f"{amount if self.probability is None else amount.removeprefix('+'):>12}  {text}"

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
        scored = self._scored
        behind = implications_behind(condition, scored.rules)
        fired = [rule for rule in behind if self._fired.get(rule) and not rule.only_opens]
        # A condition can also hold because an implication does not, and then all of them speak.
        formulas = [condition, *(rule.body for rule in fired or behind)]
        names = (leaf_name(leaf) for formula in formulas for leaf in leaves(formula))
        values = {name: scored.value(name) for name in names if name in scored.tests}
        through = tuple(map(format_implication, fired))
        text = format_formula(condition)
        code, here = scored.rules.codes[at], self._here(formulas, values)
        return Contribution(code, text, weight * truth, truth, values, through, here)

    def _here(self, formulas: list[Formula], values: dict[str, Value | None]) -> str:
        scored, ramps = self._scored, distinct_ramps(formulas)
        with quietly():
            truths = Evaluator(ramps, (), scored.domains).truths(scored.row)[0] if ramps else []
        along = [
            format_on_ramp(ramp, values[ramp.column], truth, self._special(ramp.column))
            for ramp, truth in zip(ramps, truths, strict=True)
        ]
        told = {ramp.column for ramp in ramps}
        others = self.describe({name: x for name, x in values.items() if name not in told})
        return "; ".join(filter(None, [self._met(formulas[0], values), *along, others]))

    def _met(self, condition: Formula, values: dict[str, Value | None]) -> str:
        """Which members of the condition's `at_least` the row meets. Without one, it is empty."""
        scored = self._scored
        if not (members := members_of(condition, scored.rules)):
            return ""
        with quietly():
            truths = Evaluator(members, scored.implications, scored.domains).truths(scored.row)[0]
        codes = {x: self.describe({x: own}) for x, own in values.items() if own in self._special(x)}
        return format_met(members, truths.tolist(), codes)

    def _special(self, name: str) -> tuple[float, ...]:
        domains = self._scored.domains
        return domains[name].column.special if name in domains else ()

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
        name = format_name(header.target)
        return f"logarithm of {name}" if header.multiplied else name, None, np.ones(1)
    places = np.arange(len(scores))
    if header.scale:
        own = header.place_of(header.scale.label)
        name = f"points for {format_value(header.scale.label)}"
        return name, scored.link.turning_point(own), np.where(places == own, 1.0, -1.0)
    own = scored_class(scored.rules) if len(scores) == 2 else scored.decision
    rival = int(np.where(places == own, -np.inf, scores).argmax())
    names = " against ".join(format_value(header.classes[at]) for at in (own, rival))
    boundary = scored.link.turning_point(own)
    return f"log-odds of {names}", boundary, 1.0 * (places == own) - (places == rival)
