"""An exact search among the rows that one row can be changed into."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from syllog.errors import quietly
from syllog.explain.cells import with_columns
from syllog.explain.counterfactuals.integer_program import (
    IntegerProgram,
    Linear,
    NoExactSearchError,
    total,
)
from syllog.explain.scored_row import ScoredRow
from syllog.rules import (
    Bounds,
    Evaluator,
    Floats,
    Implication,
    Known,
    evaluate,
    head_bounds,
    infer,
    rule_bounds,
)
from syllog.tables import Data, Table

TIME_LIMIT = 10.0  # In seconds: about as long as a person waits for one row.
MAX_CONDITIONS = 5000  # Distinct ones. Writing down a larger program would outlast the time limit.
# A solver has no strict inequality, so it may offer a tie that the rules decide the other way.
# Barring such ties one by one is exact, but a scorecard can have thousands. After this many, a
# strict inequality has to hold by `CLEARANCE`.
TIES = 8
CLEARANCE = 1e-5  # A share of the sum of the weights' sizes, above the solver's tolerance of 1e-6.

Picks = dict[str, int]  # For each changed column, the place of its new value among the options.


class Goal(NamedTuple):
    """What a changed row has to reach, told both to the solver and to the rules.

    `margins` gives the expressions that must be 0 or more, ties included. `met` runs the rules on
    the solver's row, and decides whether it counts.
    """

    margins: Callable[["RowSearch"], list[Linear]]
    met: Callable[[Table], bool]


def _require_searchable(start: ScoredRow, changing: Iterable[str]) -> None:
    if len(start.leaves) > MAX_CONDITIONS:
        raise NoExactSearchError(
            f"an exact search covers at most {MAX_CONDITIONS:,} different conditions; "
            "give a smaller model"
        )
    for stratum in start.strata:
        if stratum.cyclic:
            raise NoExactSearchError(
                f"{next(iter(stratum.rules))!r} depends on itself, and a cycle has no exact "
                "search; write the implications without it"
            )
    for name in filter(start.is_graded, changing):
        raise NoExactSearchError(
            f"{name!r} is a graded truth, whose values cannot all be searched; "
            "hold it fixed, or compare it with a number in the rules"
        )


class RowSearch:
    """A mixed-integer program in which each column keeps its value or takes one of its options.

    Of the options that the rules cannot tell apart only the first is kept, so put the best first.

    Attributes
    ----------
    taken
        By column and place among its options, the variable that is 1 if that option is taken.
    scores
        Each output's score as an expression in those variables, divided by `scale`, so that the
        solver's tolerances mean the same for every model.
    """

    def __init__(self, start: ScoredRow, options: Mapping[str, Data], seconds: float) -> None:
        _require_searchable(start, options)
        self.start, self.program = start, IntegerProgram(seconds)
        self.options = {name: data for name, data in options.items() if len(data)}
        self.taken: dict[str, dict[int, Linear]] = {}
        self.clearance = self.program.variable(0, 1) * CLEARANCE
        rules, self._ties = start.rules, 0
        known = infer(start.strata, self._leaf_truths(), np, self._head_bounds)
        self._truths = [evaluate(c, known, self.program).lower for c in rules.conditions]
        weights = rules.weights
        self.scale = float(np.abs(weights[1:]).max(axis=1, initial=0).sum()) or 1.0
        self.scores = [
            total([base, *(truth * w for truth, w in zip(self._truths, own, strict=True) if w)])
            for base, *own in (weights.T / self.scale).tolist()
        ]

    def changed(self, name: str) -> Linear:
        """1 if the column changes, and 0 if it keeps its value."""
        return total(self.taken.get(name, {}).values())

    def find(
        self, goal: Goal, cost: Linear, at_least_zero: Sequence[Linear] = ()
    ) -> tuple[Picks, bool] | None:
        """The cheapest change that meets the goal, and whether that was proved in time."""
        margins = [*goal.margins(self), *at_least_zero]
        while True:
            strict = [self.clearance * (1 / CLEARANCE) - 1] * (self._ties >= TIES)
            if (found := self.program.solve(cost, margins + strict)) is None:
                return None
            solution, proved = found
            picks = {
                name: at
                for name, own in self.taken.items()
                for at, taken in own.items()
                if taken.at(solution) > 0.5
            }
            with quietly():
                if goal.met(self.table(picks)):
                    return picks, proved
            self._rule_out(solution)

    def table(self, picks: Picks) -> Table:
        """The row with these options in place."""
        new = {name: self.options[name].take(slice(at, at + 1)) for name, at in picks.items()}
        return with_columns(self.start.row, new)

    def _rule_out(self, solution: Floats) -> None:
        """The solver let a tie pass that the rules do not. Bar all that scores the same way."""
        self._ties += 1
        flags = self._truths
        if not all(truth.is_binary for truth in flags):
            flags = [taken for own in self.taken.values() for taken in own.values()]
        self.program.require(total(1 - x if x.at(solution) > 0.5 else x for x in flags) - 1)

    def _head_bounds(self, rules: Sequence[Implication], known: Known) -> Bounds:
        return head_bounds(
            rules, [rule_bounds(r, known, self.program) for r in rules], self.program
        )

    def _leaf_truths(self) -> Known:
        """Each test's truth, which is linear in the choice among its column's options."""
        leaves = self.start.leaves
        with quietly():
            own = Evaluator(leaves, (), self.start.domains).bounds(self.start.row)[:, 0]
        known = {x: Bounds(*map(Linear.of, b)) for x, b in zip(leaves, own.T.tolist(), strict=True)}
        for name, values in self.options.items():
            tests = self.start.tests[name]
            now = np.array([known[test].lower.offset for test in tests], np.int8)
            moved = self.start.truths(name, values).astype(np.int8) - now
            first = {
                moved[at].tobytes(): at for at in np.flatnonzero(moved.any(axis=1))[::-1].tolist()
            }
            self.taken[name] = {at: self.program.variable() for at in sorted(first.values())}
            self.program.require(1 - self.changed(name))
            for test, shift in zip(tests, moved.T, strict=True):
                terms = [
                    taken * int(shift[at]) for at, taken in self.taken[name].items() if shift[at]
                ]
                if terms:  # One option at most is taken, so this stays 0 or 1.
                    truth = total([known[test].lower, *terms])
                    truth = Linear(truth.factors, truth.offset, 0, 1, True)
                    known[test] = Bounds(truth, truth)
        return known
