"""Changes to a row that move the prediction of any kind of model, each checked by running it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from syllog.errors import SyllogError, quietly, require_counts
from syllog.explain.counterfactuals.beam_search import Menu, beam_search
from syllog.explain.counterfactuals.cheapest import exact_search
from syllog.explain.counterfactuals.goals import decision_goal, lead_goal, value_goal
from syllog.explain.counterfactuals.integer_program import NoExactSearchError
from syllog.explain.counterfactuals.options import AllowedChanges, require_columns
from syllog.explain.counterfactuals.row_search import Goal
from syllog.explain.interventions.impacts import RowUnderStudy
from syllog.explain.interventions.rule_set_subject import RuleSetSubject
from syllog.explain.interventions.subject import TableSubject
from syllog.explain.interventions.switching import as_subject
from syllog.explain.scored_row import ScoredRow
from syllog.rules import Floats
from syllog.tables import Value

SHOWN_RULES = 3  # A change moves most of a network's rules a little, so only the top are named.


def suggest_rule_counterfactuals(
    model: Any,
    x: Any,
    feature_names: Sequence[str] | None = None,
    *,
    target: str = "flip",
    target_value: Any = None,
    X_ref: Any = None,
    fixed: Sequence[str] = (),
    max_changes: int = 4,
    n_suggestions: int = 3,
) -> list[dict[str, Any]]:
    """Changes to one row that reach a target, cheapest first.

    A rule set, or an estimator with `rules_`, gets the exact search of `RuleSet.counterfactuals`.
    A network gets a beam search, and so does a rule set that the exact search refuses. There an
    empty list does not prove that no change works. All price a change as `cheapest_changes` does.

    Parameters
    ----------
    model
        A rule set, a network or a fitted estimator.
    x
        One row: scaled for a network, and raw for the others.
    feature_names
        The names of a network's columns. Other models know theirs.
    target
        "flip" (any other class), "class" (the class `target_value`), "margin_drop" (the predicted
        class's lead falls by `target_value`) or "reg_delta" (the predicted number moves by at
        least `target_value`, in the direction of its sign).
    target_value
        The class, or the size of the change, that the target needs.
    X_ref
        Rows to take the possible values from. By default a network uses the rounded quantiles that
        it recorded, and a rule set keeps to the types and ranges in its header.
    fixed
        Columns that may not change.
    max_changes
        How many columns one suggestion may change.
    n_suggestions
        How many suggestions to give, at most.

    Returns
    -------
    list of dict
        For each suggestion: "changes" (column to new value), "cost", "prediction", "rules" (the
        numbers of those whose activation moves most) and "verified" (whether the model reached the
        target when it was run again on the row with these changes).

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('-1 to "bad"\\n+2 to "bad" if debt > 500')
    >>> [found] = suggest_rule_counterfactuals(rules, {"debt": 700})
    >>> found["changes"], found["verified"]
    ({'debt': 500}, True)
    """
    require_counts(max_changes=max_changes, n_suggestions=n_suggestions)
    subject = as_subject(model, feature_names)
    study = RowUnderStudy(subject, x)
    aim = _read_target(study, target, target_value)
    fixed = [fixed] if isinstance(fixed, str) else fixed
    if isinstance(subject, RuleSetSubject):
        with quietly():
            start = ScoredRow(subject.rules, study.row)
        reference = None if X_ref is None else subject.to_table(X_ref)
        options = AllowedChanges(start, fixed, reference=reference).options()
        try:
            goal = aim.exact_goal(start)
            cheapest = exact_search(start, goal, options, n_suggestions, max_changes=max_changes)
            return [aim.check(each.changes, each.cost) for each in cheapest]
        except NoExactSearchError:
            menu = Menu.of({name: start.value(name) for name in options}, options)
    else:
        menu = _network_menu(study, X_ref, fixed)
    found = beam_search(study, menu, aim.gap, n_suggestions, max_changes)
    return [aim.check(changes, cost) for changes, cost in found]


@dataclass(frozen=True)
class _Target:
    """To move the lead of the class in `place`, or the predicted number, past `bar`.

    `sign` is +1 where it has to rise, and -1 where it has to fall.
    """

    study: RowUnderStudy
    name: str
    place: Any
    sign: int
    bar: float

    def gap(self, scores: Floats) -> Floats:
        """How far each row of scores falls short."""
        return self.sign * (self.bar - self.study.subject.link.lead(scores, self.place))

    def is_reached(self, scores: Floats) -> bool:
        """Whether one row's scores reach the target. A tie counts as the model decides it."""
        if self.name in ("flip", "class"):
            is_chosen = self.study.subject.link.decide_scores(scores)[0] == self.place
            return bool(is_chosen == (self.sign > 0))
        return bool(self.gap(scores)[0] <= 0)

    def exact_goal(self, start: ScoredRow) -> Goal:
        """The same target for the exact search."""
        if self.name == "margin_drop":
            return lead_goal(self.place, self.bar, lambda x: self.is_reached(start.rules.scores(x)))
        if self.name == "reg_delta":
            low, high = (self.bar, None) if self.sign > 0 else (None, self.bar)
            return value_goal(start, None, low, high)
        return decision_goal(start, self.place if self.name == "class" else None)

    def check(self, changes: dict[str, Value], cost: float) -> dict[str, Any]:
        """The suggestion, from running the model on the row with exactly the reported changes."""
        subject, values = self.study.subject, np.array([[*changes.values()]], dtype=object)
        scores, activations = self.study.changed(list(changes), values)
        moved = np.abs(activations[0] - self.study.activations)
        return {
            "changes": changes,
            "cost": cost,
            "prediction": subject.link.predict(subject.link.value(scores)).item(),
            "rules": [int(rule) for rule in np.argsort(-moved)[:SHOWN_RULES] if moved[rule] > 0],
            "verified": self.is_reached(scores),
        }


def _read_target(study: RowUnderStudy, name: str, value: Any) -> _Target:
    classes = study.subject.classes
    usable = ("flip", "class", "margin_drop") if classes else ("reg_delta",)
    if name not in usable:
        raise SyllogError(f"target {name!r} does not suit this model: use {' or '.join(usable)}")
    if name == "flip":
        return _Target(study, name, study.decision, -1, 0)
    if name == "class":
        if not classes or value not in classes or value == study.prediction:
            raise SyllogError(
                f"target_value must be a class other than the predicted: {value!r} is not"
            )
        return _Target(study, name, classes.index(value), 1, 0)
    size = float(value) if isinstance(value, Real) and math.isfinite(value) else 0
    if size == 0 or (name == "margin_drop" and size < 0):
        raise SyllogError(f"target {name!r} needs the size of the change: give target_value")
    change = -size if name == "margin_drop" else size
    return _Target(study, name, study.decision, 1 if change > 0 else -1, study.score + change)


def _network_menu(study: RowUnderStudy, X_ref: Any, fixed: Sequence[str]) -> Menu:
    # Imported here, because it needs torch and rule sets do not.
    from syllog.explain.counterfactuals.network_menus import estimator_menu, network_menu

    subject: Any = study.subject
    menu_for = estimator_menu if isinstance(subject, TableSubject) else network_menu
    menu = menu_for(subject, study.row, X_ref)
    require_columns(fixed, [*menu.names, *getattr(study.row, "names", ())])
    menu.costs[1:, [name in fixed for name in menu.names]] = np.inf
    return menu
