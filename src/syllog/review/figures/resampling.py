"""A bootstrap of the weights of any rule set, with its conditions unchanged."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from syllog.explain import Floats
from syllog.progress import progress
from syllog.review.figures.sample import Sample

RESAMPLES = 100
PRIOR = 10.0  # A refitted weight's prior deviation, in log-odds or in deviations of the target.
TOLERANCE = 0.03  # In standard errors.


def resampled_factors(sample: Sample) -> Floats:
    """(resamples, rules): the factor on each rule's weights that best fits each resample.

    A resample draws whole entities.
    """
    rng = np.random.default_rng(0)
    problem, weight = _Problem(sample, rng), sample.weight
    entities, entity_of = np.unique(sample.groups, return_inverse=True)
    n_entities = len(entities)
    centre = np.zeros(len(problem.directions))
    for _ in range(2):
        whiten = problem.whitening(weight, centre)
        centre = problem.refit(weight, centre, whiten)
    found = []
    with progress("Resampling the weights", RESAMPLES) as report:
        for done in range(RESAMPLES):
            draws = np.bincount(rng.choice(n_entities, n_entities), minlength=n_entities)
            found.append(problem.refit(weight * draws[entity_of], centre, whiten))
            report(done + 1)
    return np.array(found)[:, : len(problem.sizes)] / problem.sizes


class _Problem:
    """One coefficient for each rule, along the direction of its weights, and one for each base.

    Rows on which the same rules fire count as one pattern, with their totals.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        weights, fired, truth = sample.weights[1:], sample.fired, sample.truth
        self._is_class, n_outputs = sample.n_classes > 0, weights.shape[1]
        signature = fired @ rng.random(len(weights))
        _, first, self._pattern = np.unique(signature, return_index=True, return_inverse=True)
        centred = fired[first] - fired.mean(axis=0)
        self._design = np.hstack([centred, np.ones((len(first), n_outputs))])
        sizes = np.abs(weights).max(axis=1, initial=1e-100)
        self.directions = np.vstack([weights / sizes[:, None], np.eye(n_outputs)])
        unit = 1.0 if self._is_class else float(truth.std()) or 1.0
        self.sizes = sizes / unit
        self._cell = self._pattern + (truth * len(first) if self._is_class else 0)
        self._value = 1.0 if self._is_class else (truth - truth.mean()) / unit

    def whitening(self, weight: Floats, beta: Floats) -> Floats:
        """Axes along which the loss curves alike near `beta`, so that a refit takes few steps."""
        counts, design = np.bincount(self._pattern, weight), self._design
        p = softmax(self._scores(beta), axis=0)
        curvature = np.eye(len(beta)) / PRIOR**2
        for own, share in zip(self.directions.T, p, strict=True):
            curvature += (design.T * (counts * share)) @ design * np.outer(own, own)
        if self._is_class:
            mean = design.T * (self.directions @ p)
            curvature -= (mean * counts) @ mean.T
        return solve_triangular(cholesky(curvature), np.eye(len(beta)))

    def refit(self, weight: Floats, start: Floats, whiten: Floats) -> Floats:
        counts = np.bincount(self._pattern, weight)
        n_cells = self.directions.shape[1] * len(counts)
        totals = np.bincount(self._cell, weight * self._value, n_cells).reshape(-1, len(counts))

        def loss(step: Floats) -> tuple[float, Floats]:
            beta = start + whiten @ step
            scores = self._scores(beta)
            if self._is_class:
                scores = log_softmax(scores, axis=0)
                value, expected = -(totals * scores).sum(), np.exp(scores)
            else:
                value, expected = ((counts * scores / 2 - totals) * scores).sum(), scores
            slope = (((counts * expected - totals) @ self._design) * self.directions.T).sum(axis=0)
            return value + beta @ beta / (2 * PRIOR**2), (slope + beta / PRIOR**2) @ whiten

        # A number's errors are smaller than its deviation, which is the unit here.
        options = {"gtol": TOLERANCE if self._is_class else 1e-6, "ftol": 0}
        return (
            start
            + whiten @ minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=options).x
        )

    def _scores(self, beta: Floats) -> Floats:
        return (self.directions.T * beta) @ self._design.T
