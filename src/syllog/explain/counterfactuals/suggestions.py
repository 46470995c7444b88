"""Small changes to a row that move its prediction, found by search and checked by a forward pass.

A candidate is a row of picks: for each column, the number of an option on the row's menu.
"""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, did_you_mean, require_counts
from syllog.explain.interventions.impacts import RowUnderStudy
from syllog.explain.interventions.switching import as_subject
from syllog.explain.interventions.subject import Floats, Menu, Subject

Picks = NDArray[np.intp]
Gap = Callable[[Floats], Floats]  # from scores to how far each row is from the goal: below 0 is in

TARGETS = ("flip", "class", "margin_drop", "reg_delta")
_CLEARANCE = 1e-5  # past the goal, so that rounding in another batch cannot undo a suggestion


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
    """Changes to the row `x` that reach a target, cheapest first; none if the search finds none.

    A network's suggestions use the rounded quantiles that it recorded, and a rule set's keep to
    the types and ranges in its header. `X_ref` gives other rows to take these from.

    Args:
        target: "flip" (any other class), "class" (the class `target_value`), "margin_drop" (the
            predicted class's lead falls by `target_value`) or "reg_delta" (the predicted number
            moves by at least `target_value`, in the direction of its sign).
        fixed: Columns that may not change.

    Returns:
        For each: "changes" (column to new value), "cost" (the sum of the shares of their ranges
        that the columns move), "prediction", "rules" (the numbers of those whose activation moves
        most) and "verified", which is always true, as no other suggestion is returned.
    """
    require_counts(max_changes=max_changes)
    require_counts(n_suggestions=n_suggestions)
    subject = as_subject(model, feature_names)
    case = RowUnderStudy(subject, x)
    gap = _goal(case, target, target_value)
    menu = subject.menu(case.row, X_ref)
    known = [*subject.names, *getattr(case.row, "names", ())]
    for name in [fixed] if isinstance(fixed, str) else fixed:
        if name not in known:
            raise SyllogError(
                f"cannot fix {name!r}: there is no such column{did_you_mean(name, known)}"
            )
        menu.costs[1:, [name == other for other in subject.names]] = np.inf
    for effort in (1, 16):  # a narrow search is enough for most rows
        search = _Search(subject, menu, gap, effort * subject.batch_rows)
        if len(picks := search.run(max_changes, n_suggestions)):
            break
    else:
        return []
    scores, activations = subject.run(search.rows(picks))
    moved = np.abs(activations - case.activations)
    return [
        {
            "changes": {
                subject.names[at]: menu.values.item(row[at], at) for at in row.nonzero()[0]
            },
            "cost": float(search.cost(row)),
            "prediction": subject.label(decision),
            "rules": [int(rule) for rule in np.argsort(-change)[:3] if change[rule] > 0],
            "verified": True,
        }
        for row, decision, change, left in zip(
            picks, subject.decide(scores), moved, gap(scores), strict=True
        )
        if left < 0
    ]


def _goal(case: RowUnderStudy, target: str, value: Any) -> Gap:
    subject, classes = case.subject, case.subject.classes
    usable = TARGETS[3:] if classes is None else TARGETS[:3]
    if target not in usable:
        raise SyllogError(f"target {target!r} does not suit this model: use {' or '.join(usable)}")
    if target == "class":
        if classes is None or value not in classes or value == classes[case.decision]:
            raise SyllogError(
                f"target_value must be a class other than the predicted: {value!r} is not"
            )
        return lambda scores: _CLEARANCE - subject.measure(scores, classes.index(value))
    if target == "flip":
        change = -case.score
    elif isinstance(value, Real) and (value != 0 if classes is None else float(value) > 0):
        change = float(value) if classes is None else -float(value)
    else:
        raise SyllogError(f"target {target!r} needs the size of the change: give target_value")
    sign, goal = (1 if change > 0 else -1), case.score + change
    return lambda scores: _CLEARANCE + sign * (goal - subject.measure(scores, case.decision))


class _Search:
    """A beam over changes, one column more at each step, and then a retreat to cheaper values.

    `budget` is about how many rows each step may try.
    """

    def __init__(self, subject: Subject, menu: Menu, gap: Gap, budget: int) -> None:
        self.subject, self.menu, self.gap, self.budget = subject, menu, gap, budget
        self.columns = np.arange(menu.costs.shape[1])
        self.start = np.zeros((1, len(self.columns)), dtype=np.intp)

    def rows(self, picks: Picks) -> Any:
        return self.subject.build(self.menu.values[picks, self.columns])

    def cost(self, picks: Picks) -> Floats:
        return self.menu.costs[picks, self.columns].sum(axis=-1)

    def gaps(self, picks: Picks) -> Floats:
        return self.gap(self.subject.run(self.rows(picks))[0])

    def run(self, max_changes: int, count: int) -> Picks:
        options, columns = self._moves()
        beam = self.start
        for _ in range(max_changes):
            states, moves = np.nonzero(beam[:, columns] == 0)
            if not len(states):
                break
            tried = _changed(beam[states], options[moves], columns[moves])
            gaps = self.gaps(tried)
            if (gaps < 0).any():
                return self._cheapest(self._retreat(self._cheapest(tried[gaps < 0], count)), count)
            width = max(self.budget // len(columns), 1)
            beam = tried[np.argsort(gaps, kind="stable")[:width]]
        return self.start[:0]

    def _moves(self) -> tuple[Picks, Picks]:
        """The (option, column) pairs to try. If they are many, each column's ends pick the best."""
        possible = np.isfinite(self.menu.costs)
        possible[0] = False
        if possible.sum() > self.budget:
            free = np.flatnonzero(possible.any(axis=0))
            ends = [possible.argmax(axis=0), len(possible) - 1 - possible[::-1].argmax(axis=0)]
            options = np.concatenate([end[free] for end in ends])
            probes = _changed(self.start.repeat(len(options), axis=0), options, np.tile(free, 2))
            ranked = free[np.argsort(self.gaps(probes).reshape(2, -1).min(axis=0), kind="stable")]
            beyond = possible.sum(axis=0)[ranked].cumsum() > self.budget
            possible[:, ranked[4:][beyond[4:]]] = False
        options, columns = np.nonzero(possible)
        return options, columns

    def _retreat(self, picks: Picks) -> Picks:
        """Make each candidate's changes cheaper, one at a time, while it stays in the goal."""
        while np.count_nonzero(picks, axis=1).max() > 1:  # a lone change is already the cheapest
            paid = self.menu.costs[picks, self.columns]
            owners, options, columns = np.nonzero(self.menu.costs < paid[:, None])
            tried = _changed(picks[owners], options, columns)
            reached = np.flatnonzero(self.gaps(tried) < 0)
            if not len(reached):
                break
            for at in reached[np.argsort(-self.cost(tried[reached]))]:
                picks[owners[at]] = tried[at]
        return picks

    def _cheapest(self, picks: Picks, count: int) -> Picks:
        """The cheapest candidates that each change a different set of columns."""
        best: dict[bytes, int] = {}
        for at in np.argsort(self.cost(picks), kind="stable"):
            if len(best) < count:
                best.setdefault((picks[at] > 0).tobytes(), at)
        return picks[list(best.values())]


def _changed(picks: Picks, options: Picks, columns: Picks) -> Picks:
    picks[np.arange(len(picks)), columns] = options
    return picks
