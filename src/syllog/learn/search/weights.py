"""The weights of one output's rules, and what adding or dropping a rule would be worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.task import ALL, Loss, Rows
from syllog.learn.search.conditions import Conjunction
from syllog.rules import Floats

Singles = NDArray[np.float32]

NEWTON_STEPS = 30
LONGEST_STEP = 4.0  # logits
TOLERANCE = 0.02  # nats still to gain at which Newton's method stops


@dataclass(frozen=True, eq=False)
class Fit:
    """Rules with their best weights under a loss and a ridge. Never changed once made.

    `design` has a row for each weight: the base, any rules that the user keeps, then `rules`.
    `gram` is the hessian of the loss in the weights, and `value` is the loss plus the ridge's.
    """

    rules: tuple[Conjunction, ...]
    design: Singles
    loss: Loss
    ridge: float
    weights: Floats
    score: Floats
    value: float
    residual: Floats
    hessian: Floats
    gram: Floats

    @staticmethod
    def first(loss: Loss, base: float, kept: Singles, ridge: float) -> "Fit":
        """The fit of the base and the kept rules alone."""
        design = np.vstack([np.ones((1, len(loss.target)), dtype=np.float32), kept])
        weights = np.concatenate([[base], np.zeros(len(kept))])
        return _newton((), design, loss, ridge, weights, None, TOLERANCE)

    @property
    def n_fixed(self) -> int:
        """How many rows of the design come before the rules'."""
        return len(self.weights) - len(self.rules)

    def silenced(self, row: int) -> "Fit":
        """Refit with the weight of this row of the design held at 0."""
        design, weights = self.design.copy(), self.weights.copy()
        design[row] = weights[row] = 0
        return _newton(self.rules, design, self.loss, self.ridge, weights, None, TOLERANCE)

    def turned(self, at: int, opposite: Conjunction) -> "Fit":
        """The same scores, with the rule at this place replaced by its opposite."""
        row, design, weights = self.n_fixed + at, self.design.copy(), self.weights.copy()
        design[row] = 1 - design[row]
        weights[0] += weights[row]
        weights[row] *= -1
        rules = (*self.rules[:at], opposite, *self.rules[at + 1 :])
        return _newton(rules, design, self.loss, self.ridge, weights, None, TOLERANCE)

    def under(self, loss: Loss, tolerance: float = TOLERANCE) -> "Fit":
        """The same rules, refitted."""
        return _newton(self.rules, self.design, loss, self.ridge, self.weights, None, tolerance)

    def changed(self, drop: int | None, add: tuple[Conjunction, NDArray[np.bool_]] | None) -> "Fit":
        """Refit without the rule at `drop`, and with a new rule and its rows at the end."""
        fixed = self.n_fixed
        order = [row for row in range(len(self.weights)) if row - fixed != drop]
        rules = tuple(self.rules[row - fixed] for row in order[fixed:])
        if add is not None:
            order.append(0 if drop is None else drop + fixed)  # a new rule inherits the old weight
        design, gram, weights = self.design[order], self.gram[order][:, order], self.weights[order]
        if add is not None:
            rules = (*rules, add[0])
            design[-1] = add[1]
            gram[-1] = gram[:, -1] = design @ (design[-1] * self._hessian)
            weights[-1] *= drop is not None
        # Start from the minimum of the quadratic model at the present scores, or on the way there.
        pull = self.residual + self.hessian * (self.score - _scores(weights, design))
        step = _solve(gram, self.ridge, _slope(design, pull, weights, self.ridge))
        if not self.loss.objective.quadratic:
            step /= max(np.abs(step).max() / LONGEST_STEP, 1)
        known = gram if self.loss.objective.quadratic else None
        return _newton(rules, design, self.loss, self.ridge, weights + step, known, TOLERANCE)

    def weight(self, at: int) -> float:
        return float(self.weights[self.n_fixed + at])

    def share(self, at: int, rows: Rows = ALL) -> Floats:
        """What the rule at this place adds to the rows' scores."""
        return np.multiply(self.weight(at), self.design[self.n_fixed + at, rows], dtype=np.float64)

    def left_out_errors(self) -> Floats:
        """Each row's error, had the weights been fitted without it."""
        spread = self._inverse.astype(np.float32) @ self.design
        leverage = self.hessian * np.einsum("ki,ki->i", spread, self.design)
        return self.residual / self.hessian / np.maximum(1 - leverage, 1e-3)

    def worth(self) -> Floats:
        """For each rule, the estimated rise in loss if it goes and the others are refitted."""
        return (self.weights**2 / (2 * np.diag(self._inverse)))[self.n_fixed :]

    def gains(
        self, covers: NDArray[np.bool_], signs: Sequence[int], instead_of: int | None
    ) -> Floats:
        """The estimated fall in loss from each candidate, with all other weights refitted.

        That is `G² / 2(H - cᵀA⁻¹c + ridge)`, where `c` is the candidate's overlap with the rules
        in place and `A` is theirs with each other (orthogonal gradient boosting). It is 0 for a
        candidate whose weight would go against its entry in `signs`.
        """
        g, fresh, projected = self._project(covers)
        if instead_of is None:
            fresh = fresh + self.loss.objective.slack * np.abs(g)
        else:
            row = self.n_fixed + instead_of
            share = projected[:, row] / self._inverse[row, row]
            g, fresh = g + share * self.weights[row], fresh + share * projected[:, row]
        return np.where(g * signs < 0, 0, g**2 / (2 * fresh))

    def displaced(
        self, covers: NDArray[np.bool_], bars: Floats
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Add each candidate, then drop rules one by one while one is worth less than its bar.

        Returns the estimated fall in loss, and which rules went, shaped (candidates, rules).
        """
        g, fresh, projected = self._project(covers)
        each = np.arange(len(g))
        weights = self.weights - projected * (g / fresh)[:, None]
        inverse = self._inverse + projected[:, None] * (projected / fresh[:, None])[:, :, None]
        gain, dropped = g**2 / (2 * fresh), np.zeros(weights.shape, dtype=bool)
        bars = np.concatenate([np.full(self.n_fixed, -np.inf), bars])
        while True:
            variance = np.where(dropped, 1, np.maximum(np.einsum("cii->ci", inverse), 1e-300))
            net = np.where(dropped, -np.inf, bars - weights**2 / (2 * variance))
            at = net.argmax(axis=1)
            pays = net[each, at] > 0
            if not pays.any():
                return gain, dropped[:, self.n_fixed :]
            column = inverse[each, at] * pays[:, None]
            ratio = column / variance[each, at, None]
            gain = gain - pays * weights[each, at] ** 2 / (2 * variance[each, at])
            weights = weights - ratio * weights[each, at, None]
            inverse = inverse - ratio[:, None] * column[:, :, None]
            dropped[each, at] |= pays

    def _project(self, covers: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
        """Each candidate's `G`, the part of its `H` that the rules leave, and `A⁻¹c`."""
        rows = covers.astype(np.float32)
        g = (rows @ self._residual).astype(np.float64)
        rows *= self._hessian
        overlap = (rows @ self.design.T).astype(np.float64)
        projected = overlap @ self._inverse
        h = overlap[:, 0]
        fresh = np.maximum(h - (projected * overlap).sum(axis=1), 1e-6 * h)  # float32's limit
        return g, fresh + self.ridge, projected

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(_regularised(self.gram, self.ridge)).astype(np.float64, copy=False)

    @cached_property
    def _hessian(self) -> Singles:
        return self.hessian.astype(np.float32)

    @cached_property
    def _residual(self) -> Singles:
        return self.residual.astype(np.float32)


def _newton(
    rules: Sequence[Conjunction],
    design: Singles,
    loss: Loss,
    ridge: float,
    weights: Floats,
    gram: Floats | None,
    tolerance: float,
) -> Fit:
    """Newton's method with a line search, without which rare classes make it diverge."""

    def evaluate(weights: Floats) -> tuple[Floats, float]:
        score = _scores(weights, design)
        return score, float(loss.pointwise(score).sum() + ridge * weights[1:] @ weights[1:] / 2)

    score, value = evaluate(weights)
    for steps_left in reversed(range(NEWTON_STEPS)):
        residual, hessian = loss.derivatives(score)
        if gram is None or not loss.objective.quadratic:
            scaled = design * np.sqrt(hessian, dtype=np.float32)
            gram = (scaled @ scaled.T).astype(np.float64)
        slope = _slope(design, residual, weights, ridge)
        step = _solve(gram, ridge, slope)
        if slope @ step / 2 < tolerance or not steps_left:
            break
        for length in 0.5 ** np.arange(12):
            new_score, new_value = evaluate(weights + length * step)
            if new_value < value:
                break
        else:
            break
        weights, score, value = weights + length * step, new_score, new_value
    assert gram is not None
    return Fit(tuple(rules), design, loss, ridge, weights, score, value, residual, hessian, gram)


def _scores(weights: Floats, design: Singles) -> Floats:
    return (weights.astype(np.float32) @ design).astype(np.float64)


def _slope(design: Singles, residual: Floats, weights: Floats, ridge: float) -> Floats:
    slope = (design @ residual.astype(np.float32)).astype(np.float64)
    slope[1:] -= ridge * weights[1:]
    return slope


def _solve(gram: Floats, ridge: float, slope: Floats) -> Floats:
    return np.linalg.solve(_regularised(gram, ridge), slope).astype(np.float64, copy=False)


def _regularised(gram: Floats, ridge: float) -> Floats:
    """The base has no ridge. A trace of the diagonal keeps float32 sums positive definite."""
    result = gram.copy()
    diagonal = result.reshape(-1)[:: len(gram) + 1]
    diagonal += 1e-6 * diagonal + 1e-9
    diagonal[1:] += ridge
    return result
