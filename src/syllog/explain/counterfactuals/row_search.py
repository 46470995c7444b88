"""An exact search among the rows that one row can be changed into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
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
from syllog.explain.counterfactuals.options import Options
from syllog.explain.counterfactuals.stretches import multiples_near
from syllog.explain.scored_row import ScoredRow
from syllog.rules import (
    Bounds,
    Evaluator,
    Floats,
    Known,
    Ramp,
    defined_bounds,
    evaluate,
    infer,
)
from syllog.tables import Data, Numbers, Table

TIME_LIMIT = 10.0  # In seconds: about as long as a person waits for one row.
# The most distinct conditions. Writing down a larger program would outlast the time limit.
MAX_CONDITIONS = 5000
# A solver has no strict inequality, so it may offer a tie that the rules decide the other way.
# Barring such ties one by one is exact, but a scorecard can have thousands. After this many, a
# strict inequality has to hold by `CLEARANCE`.
TIES = 8
CLEARANCE = 1e-5  # A share of the sum of the weights' sizes, above the solver's tolerance of 1e-6.
# Along a ramp, the solver counts whole numbers only where a stretch has at most this many. Finer
# ones would slow it down and lie within its tolerance, so they are rounded afterwards.
MOST_COUNTED = 1000
# A new value is rounded to a step. Where no such value reaches the goal, these shares of the step
# are tried in turn.
FINER = (1, 1e-1, 1e-3, 1e-6)
# The roundings of this many columns are tried in every combination. Any further column takes its
# nearest one. That is rare, because few changes end in the middle of a ramp.
MOST_ROUNDED = 4


class Pick(NamedTuple):
    """A column's new value, as one cell, and what the change costs."""

    value: Data
    cost: float


Picks = dict[str, Pick]


class _Move(NamedTuple):
    """A change to the option in place `near`, or from there a share `along` the way to `far`."""

    near: int
    far: int
    taken: Linear
    along: Linear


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
    """A mixed-integer program in which each column keeps its value or makes one of its moves.

    A move is to one of the column's options, or to anywhere along one of its stretches. Of the
    options that the rules cannot tell apart only the first is kept, so put the best first.

    Attributes
    ----------
    scores
        Each output's score as an expression in the moves, divided by `scale`, so that the
        solver's tolerances mean the same for every model.
    """

    def __init__(self, start: ScoredRow, options: Mapping[str, Options], seconds: float) -> None:
        _require_searchable(start, options)
        self.start, self.program = start, IntegerProgram(seconds)
        self._options = {name: own for name, own in options.items() if len(own.values)}
        self._moves: dict[str, list[_Move]] = {}
        self.clearance = self.program.variable(0, 1) * CLEARANCE
        rules, self._ties = start.rules, 0
        bounds_of = partial(defined_bounds, arithmetic=self.program)
        known = infer(start.strata, self._leaf_truths(), np, bounds_of)
        self._truths = [evaluate(c, known, self.program).lower for c in rules.conditions]
        self._slides = any(move.along.factors for own in self._moves.values() for move in own)
        weights = rules.weights
        self.scale = float(np.abs(weights[1:]).max(axis=1, initial=0).sum()) or 1.0
        self.scores = [
            total([base, *(truth * w for truth, w in zip(self._truths, own, strict=True) if w)])
            for base, *own in (weights.T / self.scale).tolist()
        ]

    def changed(self, name: str) -> Linear:
        """1 if the column changes, and 0 if it keeps its value."""
        return total(move.taken for move in self._moves.get(name, ()))

    def cost(self) -> Linear:
        """The cost of all the changes, in small units: the solver overlooks gaps below 1e-6."""
        unit = min((own.costs.max() for own in self._options.values()), default=1) / 1e3
        return total(
            _reached(self._moves[name], own.costs / unit) for name, own in self._options.items()
        )

    def find(
        self, goal: Goal, cost: Linear, at_least_zero: Sequence[Linear] = ()
    ) -> tuple[Picks, bool] | None:
        """The cheapest change that meets the goal, and whether that was proved in time."""
        margins, misses = goal.margins(self), 0
        while True:
            # A ramp has endless ties, which cannot be barred one by one. After a miss the strict
            # inequalities have to hold by `CLEARANCE`, and after more misses all of them do.
            is_strict = self._ties >= TIES or misses > 0
            strict = [self.clearance * (1 / CLEARANCE) - 1] if is_strict else []
            spare = CLEARANCE * 2 ** (misses - 2) if misses > 1 else 0
            required = [*(margin - spare for margin in margins), *at_least_zero, *strict]
            if (found := self.program.solve(cost, required)) is None:
                return None
            solution, proved = found
            with quietly():
                for picks in self._roundings(solution):
                    if goal.met(self.table(picks)):
                        return picks, proved
            if self._slides:
                misses += 1
            else:
                self._rule_out(solution)

    def table(self, picks: Picks) -> Table:
        """The row with these values in place."""
        return with_columns(self.start.row, {name: pick.value for name, pick in picks.items()})

    def _roundings(self, solution: Floats) -> Iterator[Picks]:
        """The solver's changes with round values: the roundest first, and of those the cheapest."""
        made = {
            name: (move, move.along.at(solution))
            for name, moves in self._moves.items()
            for move in moves
            if move.taken.at(solution) > 0.5
        }
        for finer in FINER:
            choices = [_round_picks(self._options[x], *made[x], finer) for x in made]
            midway = [own for own in choices if len(own) > 1]
            for own in midway[MOST_ROUNDED:]:
                del own[1:]
            for picks in sorted(product(*choices), key=lambda own: sum(x.cost for x in own)):
                yield dict(zip(made, picks, strict=True))
            if not midway:
                return

    def _rule_out(self, solution: Floats) -> None:
        """Bar every change that scores as this solution does.

        The solver offered it as a tie, which the rules decide the other way.
        """
        self._ties += 1
        flags = self._truths
        if not all(truth.is_binary for truth in flags):
            flags = [move.taken for own in self._moves.values() for move in own]
        self.program.require(total(1 - x if x.at(solution) > 0.5 else x for x in flags) - 1)

    def _leaf_truths(self) -> Known:
        """Each test's truth, which is linear in the choice among its column's options."""
        leaves = self.start.leaves
        with quietly():
            own = Evaluator(leaves, (), self.start.domains).bounds(self.start.row)[:, 0]
        known = {x: Bounds(*map(Linear.of, b)) for x, b in zip(leaves, own.T.tolist(), strict=True)}
        for name, options in self._options.items():
            tests = self.start.tests[name]
            now = np.array([known[test].lower.offset for test in tests])
            # Rounding makes one case of a ramp's end and the float beside it.
            moved = (self.start.truths(name, options.values) - now).round(12) + 0.0
            moves = self._moves[name] = self._new_moves(options, moved)
            self.program.require(1 - self.changed(name))
            for test, shift in zip(tests, moved.T, strict=True):
                if (change := _reached(moves, shift)).factors:
                    # One move at most is made, so this stays from 0 to 1.
                    is_crisp = not isinstance(test, Ramp)
                    truth = Linear(change.factors, known[test].lower.offset, 0, 1, is_crisp)
                    known[test] = Bounds(truth, truth)
        return known

    def _new_moves(self, options: Options, moved: Floats) -> list[_Move]:
        """A move for each stretch that changes a test, and for each other case of the tests."""
        program, moves = self.program, []
        spans = [(a, b) for a, b in options.stretches if (moved[a] != moved[b]).any()]
        for near, far in spans:
            count = _counted_steps(options, near, far)
            along = program.variable(0, count or 1, whole=count > 0) * (1 / (count or 1))
            moves.append(_Move(near, far, taken := program.variable(), along))
            program.require(taken - along)
        first = {moved[at].tobytes(): at for at in np.flatnonzero(moved.any(axis=1))[::-1].tolist()}
        points = sorted({*first.values()} - {at for span in spans for at in span})
        return [*moves, *(_Move(at, at, program.variable(), Linear.of(0)) for at in points)]


def _reached(moves: Sequence[_Move], amounts: Floats) -> Linear:
    """The amount where the chosen move ends, given the amount at each option. No move gives 0."""
    return total(
        move.taken * float(amounts[move.near])
        + move.along * float(amounts[move.far] - amounts[move.near])
        for move in moves
        if amounts[move.near] or amounts[move.far]
    )


def _ends(options: Options, near: int, far: int) -> list[float]:
    assert isinstance(options.values, Numbers)
    return options.values.values[[near, far]].tolist()


def _counted_steps(options: Options, near: int, far: int) -> int:
    """The whole steps of a stretch if the solver counts them, and otherwise 0."""
    low, high = _ends(options, near, far)
    count = round((high - low) / options.step)
    return count if options.whole and count <= MOST_COUNTED else 0


def _round_picks(options: Options, move: _Move, along: float, finer: float) -> list[Pick]:
    """The round values at or around the end of a move, nearest first."""
    if move.near == move.far or not 1e-9 < along < 1 - 1e-9:
        at = move.far if along > 0.5 else move.near
        return [Pick(options.values.take(slice(at, at + 1)), float(options.costs[at]))]
    assert isinstance(options.values, Numbers)
    low, high = ends = _ends(options, move.near, move.far)
    exact = low + along * (high - low)
    around = multiples_near(exact, options.step * (1 if options.whole else finer))
    values = sorted({min(max(x, low), high) for x in around}, key=lambda x: abs(x - exact))
    if _counted_steps(options, move.near, move.far):
        values = values[:1]
    costs = np.interp(values, ends, options.costs[[move.near, move.far]]).tolist()
    cells = (Numbers(np.array([x], dtype=float), options.values.is_date) for x in values)
    return list(map(Pick, cells, costs))
