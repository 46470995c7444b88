"""A quadratic model of one output's loss, in which rules can be added, changed and dropped cheaply.

Near given scores every loss is a weighted least-squares problem. The best weights and the loss of
any choice of rules then follow from the rules' overlaps alone, without a pass over the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syllog.learn.kernels import LANES
from syllog.learn.objectives.task import ALL, Loss, Rows
from syllog.learn.prepare.binning import MAX_BINS
from syllog.learn.search.algebra import best_weights, regularised
from syllog.learn.search.candidates import Candidates
from syllog.learn.search.conditions import Rule, Simple, Slope, decode, without
from syllog.learn.search.histograms import Histograms, Ints, Singles
from syllog.learn.search.scan import BASE, COUNT, RESIDUAL, Cells, Terms, best_conditions
from syllog.learn.search.weights import Fit
from syllog.rules import Floats

SPARE_LANES = 4
NEAR = 0.6  # Over a smaller change of a row's score, its loss is all but quadratic.


class Solution(NamedTuple):
    """Rules with their best weights. The base and the kept rules come first in every array.

    `inverse` is that of the rules' overlaps, and `value` is the loss less that of the start.
    """

    rules: tuple[Rule, ...]
    lanes: Ints
    weights: Floats
    inverse: Floats
    value: float

    @property
    def n_fixed(self) -> int:
        return len(self.lanes) - len(self.rules)

    def worth(self) -> Floats:
        """For each rule, the rise in loss if it goes and the others are refitted."""
        return (self.weights**2 / (2 * self.inverse.diagonal()))[self.n_fixed :]


class Found(NamedTuple):
    """A condition, and the fall in loss that it would bring."""

    condition: Simple
    gain: float


class _Pool(NamedTuple):
    """Rules' truths times the hessian, and their sums: of squares, and with the first lanes."""

    rules: tuple[Rule, ...]
    weighted: Singles
    squares: Floats
    overlaps: Floats


class Quadratic:
    """The loss around `fit`, whose `design` holds the base, the kept rules and then `rules`.

    Each rule that has been in a solution has a lane of `vectors`, which is (rows, lanes).
    """

    def __init__(
        self,
        candidates: Candidates,
        loss: Loss,
        ridge: float,
        rules: Sequence[Rule],
        design: Singles,
        fit: Fit,
    ) -> None:
        self._candidates, self._ridge, self._slack = candidates, ridge, loss.objective.slack
        self._loss, self._fit = loss, fit
        self._used = used = BASE + len(design)
        self._fixed = list(range(BASE, used - len(rules)))
        self._lane_of = {rule: lane for lane, rule in enumerate(rules, used - len(rules))}
        hessian = np.maximum(fit.hessian, 1e-9 * fit.hessian.max() + 1e-25)
        self.hessian = hessian.astype(np.float32, copy=False)
        width = -(-(used + SPARE_LANES) // LANES) * LANES
        self._vectors = np.zeros((len(hessian), width), dtype=np.float32)
        self._vectors[:, RESIDUAL] = fit.residual / hessian
        self._vectors[:, COUNT] = candidates.weight / hessian
        self._vectors[:, BASE:used] = design.T
        self._gram, self._start = np.zeros((width, width)), np.zeros(width)
        self._gram[BASE:used, BASE:used] = fit.gram
        self._gram[BASE:used, RESIDUAL] = design @ fit.residual.astype(np.float32, copy=False)
        self._start[BASE:used] = fit.weights
        self._singles: Histograms | None = None
        self._summed = 0  # the lanes that `_singles` is up to date with
        self._pool: _Pool | None = None
        self._settled = used  # the lanes that have been in the solution
        self.solution = self.solve(rules)

    @property
    def idle_lanes(self) -> int:
        return self._used - BASE - len(self.solution.lanes)

    def solve(self, rules: Sequence[Rule]) -> Solution:
        """The best weights for these rules. `adopt` makes them the `solution`."""
        known = self._lane_of
        lanes = np.array([*self._fixed, *(known.get(x) or self._new_lane(x) for x in rules)])
        pull = self._gram[:, RESIDUAL].copy()
        best = best_weights(self._gram, pull, self._start, lanes, self._ridge)
        return Solution(tuple(rules), lanes, *best)

    def adopt(self, solution: Solution | None) -> None:
        """Go on from this solution, or from the present one, and forget the rules only tried."""
        if solution is not None:
            self.solution = solution
            self._settled = max(self._settled, int(solution.lanes.max()) + 1)
        if self._used > self._settled:
            self._lane_of = {x: at for x, at in self._lane_of.items() if at < self._settled}
            self._used = self._settled

    def is_distinct(self, solution: Solution, rule: Rule) -> bool:
        """Whether the solution's other rules leave enough of this one's variance unexplained."""
        at, lane, gram = (
            solution.n_fixed + solution.rules.index(rule),
            self._lane_of[rule],
            self._gram,
        )
        variance = gram[lane, lane] - gram[lane, BASE] ** 2 / gram[BASE, BASE]
        return bool(solution.inverse[at, at] * variance * self._candidates.manners.distinct < 1)

    def error(self, solution: Solution) -> float:
        """By how much the true loss of a solution exceeds its `value`.

        Only rows whose score has moved far since the start can add much to that.
        """
        if self._loss.objective.quadratic:
            return 0.0
        shift = self.shift(ALL, solution)
        rows = np.flatnonzero(np.abs(shift) > NEAR)
        score, shift = self._fit.score[rows], shift[rows]
        rise = self._loss.pointwise(score + shift, rows) - self._loss.pointwise(score, rows)
        return float(
            rise.sum(dtype=np.float64)
            + shift @ (self._fit.residual[rows] - self.hessian[rows] * shift / 2)
        )

    def shift(self, rows: Rows, solution: Solution | None = None) -> Singles:
        """How far a solution, by default the present one, has moved these rows' scores."""
        coefficients = -self._coefficients(solution).astype(np.float32)
        coefficients[RESIDUAL] = 0
        return self._vectors[rows] @ coefficients

    def residual(self) -> Singles:
        """Each row's residual under the solution."""
        return self.hessian * (self._vectors @ self._coefficients().astype(np.float32))

    def project(self, rules: Sequence[Rule]) -> tuple[Floats, Floats, Floats]:
        """For further rules: their `G`, their overlaps net of the solution's, and `A⁻¹c`."""
        truths = np.array([self._candidates.truth(rule) for rule in rules])
        weighted = truths * self.hessian
        overlap = (weighted @ self._vectors).astype(np.float64)
        g = overlap @ self._coefficients()
        overlap = overlap[:, self.solution.lanes]
        projected = overlap @ self.solution.inverse
        own = (weighted @ truths.T).astype(np.float64)
        return g, regularised(own, np.full(len(g), self._ridge)) - projected @ overlap.T, projected

    def scan(
        self,
        parent: Rule,
        jobs: Sequence[tuple[int, Rule | None]],
        ramps: bool = True,
        least: float = -np.inf,
        most: int = 4,
    ) -> list[Found | None]:
        """For each column in `jobs`, the best condition to join to `parent`.

        The rule beside the column is left out of the solution for that search. A condition is
        returned only if its gain exceeds its own price by `least`, and of the jobs that leave
        out no rule only for the best `most`.
        """
        candidates, solution = self._candidates, self.solution
        histograms = self._histograms(parent, [column for column, _ in jobs], ramps)
        place_of = {column: at for at, column in enumerate(histograms.columns.tolist())}
        work = [(place_of[column], self._lane_of[rule] if rule else -1) for column, rule in jobs]
        width = self._vectors.shape[1]
        inverse, weights = np.zeros((width, width)), np.zeros(width)
        inverse[solution.lanes[:, None], solution.lanes] = solution.inverse
        weights[solution.lanes] = solution.weights
        sums = histograms.sums.astype(np.float64)
        coefficients, space = self._coefficients(), candidates.space
        cells = Cells(sums, sums @ inverse, sums @ coefficients, histograms.squares)
        terms = Terms(
            *candidates.prices,
            *candidates.counts,
            candidates.manners.distinct,
            self._ridge,
            self._slack,
            self._gram[BASE, BASE],
            space.sign(parent),
            bool(parent or space.min_coverage),
        )
        best, found = np.full((len(jobs), 2), least), np.empty((len(jobs), 4), dtype=np.int64)
        members = np.zeros((len(jobs), MAX_BINS), dtype=bool)
        best_conditions(
            np.array(work, dtype=np.int64).reshape(-1, 2),
            candidates.layout,
            histograms.columns,
            histograms.ramps,
            histograms.starts,
            cells,
            weights,
            inverse.diagonal().copy(),
            self._spans(parent),
            terms,
            best,
            found,
            members,
        )
        results: list[Found | None] = [None] * len(jobs)
        room = len(jobs) if space.has_discounts else most  # Discounts change which are best.
        for at in np.argsort(-best[:, 0], kind="stable")[: (best[:, 0] > least).sum()].tolist():
            room -= jobs[at][1] is None
            if jobs[at][1] or room >= 0:
                condition = decode(candidates.data, jobs[at][0], found[at].tolist(), members[at])
                results[at] = Found(condition, float(best[at, 1]))
        return results

    def gains(self, rules: tuple[Rule, ...]) -> Floats:
        """The fall in loss from adding each of these rules alone, as `scan` would work it out."""
        candidates, solution, pool = self._candidates, self.solution, self._pool
        if pool is None or pool.rules != rules:
            truths = np.array([candidates.truth(rule) for rule in rules])
            weighted = truths * self.hessian
            squares = np.einsum("ij,ij->i", weighted, truths).astype(np.float64)
            pool = _Pool(rules, weighted, squares, np.zeros((len(rules), 0)))
        if (known := pool.overlaps.shape[1]) < self._settled:
            new = pool.weighted @ self._vectors[:, known : self._settled]
            pool = self._pool = pool._replace(overlaps=np.hstack([pool.overlaps, new]))
        overlap = pool.overlaps[:, solution.lanes]
        g = pool.overlaps @ self._coefficients()[: self._settled]
        fresh = pool.squares - ((overlap @ solution.inverse) * overlap).sum(axis=1)
        variance = pool.squares - overlap[:, 0] ** 2 / self._gram[BASE, BASE]
        is_new = fresh > candidates.manners.distinct * variance
        is_new &= g * [*map(candidates.space.sign, rules)] >= 0
        return is_new * g**2 / (2 * (np.abs(fresh) + self._ridge + self._slack * np.abs(g)))

    def _spans(self, parent: Rule) -> Ints:
        """What the rules that join one condition to `parent` take up of its column."""
        solution = self.solution
        own = (x[solution.n_fixed :].tolist() for x in (solution.lanes, solution.weights))
        spans = [
            (lane, test.column, kind, low, high, way if weight > 0 else -way)
            for rule, lane, weight in zip(solution.rules, *own, strict=True)
            if len(rule) == len(parent) + 1
            for test in rule
            if not parent or without(rule, test.column) == parent
            for kind, low, high, way in self._candidates.spans(test)
        ]
        return np.array(spans, dtype=np.int64).reshape(-1, 6)

    def _histograms(self, parent: Rule, columns: list[int], ramps: bool) -> Histograms:
        """Those of single conditions are kept, and only brought up to date with new lanes."""
        candidates, width = self._candidates, self._vectors.shape[1]
        first, histograms = (0, None) if parent else (self._summed, self._singles)
        if histograms is None:
            ramps = ramps and not any(isinstance(x, Slope) for x in parent)
            wanted = sorted({*columns}) if parent else candidates.columns
            first, histograms = 0, Histograms.empty(candidates.data, wanted, ramps, width)
        if first < self._used:
            truth, lanes = candidates.truth(parent), range(first, self._used)
            rows = (self._vectors, self.hessian, truth)
            histograms.fill(candidates.data, *rows, lanes, candidates.workers)
        if not parent:
            self._summed, self._singles = self._settled, histograms
        return histograms

    def _coefficients(self, solution: Solution | None = None) -> Floats:
        """The combination of lanes that gives the solution's residuals, over the hessians."""
        coefficients, solution = self._start.copy(), solution or self.solution
        coefficients[solution.lanes] -= solution.weights
        coefficients[RESIDUAL] = 1
        return coefficients

    def _new_lane(self, rule: Rule) -> int:
        lane = self._lane_of[rule] = self._used
        self._used += 1
        if lane == self._vectors.shape[1]:
            self._vectors = np.pad(self._vectors, ((0, 0), (0, LANES)))
            self._gram, self._start = (
                np.pad(self._gram, (0, LANES)),
                np.pad(self._start, (0, LANES)),
            )
            self._singles = None
        truth = self._vectors[:, lane] = self._candidates.truth(rule)
        overlap = (truth * self.hessian) @ self._vectors
        self._gram[lane] = overlap
        self._gram[BASE:, lane] = overlap[BASE:]
        return lane
