"""A bootstrap of the weights of any rule set, with its conditions unchanged."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from syllog.progress import progress
from syllog.review.figures.sample import Sample
from syllog.review.figures.survival import TimedSample
from syllog.rules import Floats

RESAMPLES = 100
PRIOR = 10.0  # A refitted weight's prior deviation, in log-odds or in deviations of the target.
TOLERANCE = 0.03  # In standard errors.
NEWTON_STEPS = 5  # On many rows two or three are enough. A resample that needs more gets L-BFGS.


def resampled_factors(sample: Sample) -> Floats:
    """(resamples, rules): the factor on each rule's weights that best fits each resample.

    A resample draws whole entities.
    """
    rng = np.random.default_rng(0)
    if isinstance(sample, TimedSample):  # Its loss is no sum over rows, so they cannot be pooled.
        return sample.refitted_factors(_resamples(sample, rng))
    problem, weight = _Problem(sample, rng), sample.weight
    centre = np.zeros(len(problem.directions))
    for _ in range(2):
        whiten = problem.whitening(weight, centre)
        centre = problem.refit(weight, centre, whiten)
    found = [problem.refit(drawn, centre, whiten) for drawn in _resamples(sample, rng)]
    return np.array(found)[:, : len(problem.sizes)] / problem.sizes


def _resamples(sample: Sample, rng: np.random.Generator) -> Iterator[Floats]:
    """The weight of each row in each resample."""
    entities, entity_of = np.unique(sample.groups, return_inverse=True)
    n_entities = len(entities)
    with progress("Resampling the weights", RESAMPLES) as report:
        for done in range(RESAMPLES):
            draws = np.bincount(rng.choice(n_entities, n_entities), minlength=n_entities)
            yield sample.weight * draws[entity_of]
            report(done + 1)


class _Problem:
    """One coefficient for each rule, along the direction of its weights, and one for each base.

    Rows on which the same rules fire count as one pattern, with their totals.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        weights, fired, truth = sample.rules.weights[1:], sample.fired, sample.truth
        weights = weights / sample.rules.link.unit
        self._objective, n_outputs = sample.objective, weights.shape[1]
        signature = fired @ rng.random(len(weights))
        _, first, self._pattern = np.unique(signature, return_index=True, return_inverse=True)
        centred = fired[first] - fired.mean(axis=0)
        self._design = np.asfortranarray(np.hstack([centred, np.ones((len(first), n_outputs))]))
        sizes = np.abs(weights).max(axis=1, initial=1e-100)
        self.directions = np.vstack([weights / sizes[:, None], np.eye(n_outputs)])
        # A quadratic loss is the same in any unit, so its target is standardised to suit the prior.
        is_quadratic = sample.objective.quadratic
        origin, unit = (truth.mean(), float(truth.std()) or 1.0) if is_quadratic else (0.0, 1.0)
        self.sizes = sizes / unit
        if sample.header.multiplied:  # The target's unit is then a part of the base alone.
            unit = float(np.average(truth, weights=sample.weight)) or 1.0
        # Only labels have a known noise. A number's may be far smaller than its unit.
        self._tolerance = TOLERANCE if sample.n_classes else 1e-6 if is_quadratic else 1e-4
        # With several outputs, a row's target is 1 in the output that `truth` names.
        self._cell = self._pattern + (truth * len(first) if n_outputs > 1 else 0)
        self._value = 1.0 if n_outputs > 1 else (truth - origin) / unit

    def whitening(self, weight: Floats, beta: Floats) -> Floats:
        """Axes along which the loss curves alike near `beta`, so that a refit takes few steps."""
        (counts, targets), design, scores = self._pooled(weight), self._design, self._scores(beta)
        diagonal = self._objective.derivatives(targets, scores)[1]
        curvature = np.eye(len(beta)) / PRIOR**2
        if len(scores) > 1:  # Outputs that compete have the hessian diag(p) - p p'.
            diagonal = self._objective.expected(scores)
            mean = design.T * (self.directions @ diagonal)
            curvature -= (mean * counts) @ mean.T
        for own, share in zip(self.directions.T, diagonal, strict=True):
            curvature += (design.T * (counts * share)) @ design * np.outer(own, own)
        return solve_triangular(cholesky(curvature), np.eye(len(beta)))

    def refit(self, weight: Floats, start: Floats, whiten: Floats) -> Floats:
        """The coefficients that fit best under these row weights, from `start`.

        Along the whitened axes the curvature is about 1, so a step of Newton's is minus the slope.
        Where that does not quickly flatten the slope, as with a rare rule, L-BFGS takes over.
        """
        (counts, targets), objective = self._pooled(weight), self._objective

        def slope_at(beta: Floats, scores: Floats) -> Floats:
            gradient = counts * objective.derivatives(targets, scores)[0]
            slope = ((gradient @ self._design) * self.directions.T).sum(axis=0)
            return (beta / PRIOR**2 - slope) @ whiten

        def loss(step: Floats) -> tuple[float, Floats]:
            beta = start + whiten @ step
            scores = self._scores(beta)
            value = counts @ objective.loss(targets, scores)[0] + beta @ beta / (2 * PRIOR**2)
            return value, slope_at(beta, scores)

        beta, before = start, np.inf
        for _ in range(NEWTON_STEPS):
            slope = slope_at(beta, self._scores(beta))
            if (steepest := np.abs(slope).max()) <= self._tolerance:
                return beta
            if not steepest < before / 2:
                break
            beta, before = beta - whiten @ slope, steepest

        options = {"gtol": self._tolerance, "ftol": 0}
        best = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=options)
        return start + whiten @ best.x

    def _pooled(self, weight: Floats) -> tuple[Floats, Floats]:
        """Each pattern's total weight, and its mean target shaped (outputs, patterns)."""
        counts = np.bincount(self._pattern, weight).astype(np.float64)
        n_cells = self.directions.shape[1] * len(counts)
        totals = np.bincount(self._cell, weight * self._value, n_cells).reshape(-1, len(counts))
        return counts, totals / np.where(counts, counts, 1)

    def _scores(self, beta: Floats) -> Floats:
        return (self.directions.T * beta) @ self._design.T
