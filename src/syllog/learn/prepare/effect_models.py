"""Models whose effects all environments share, and tests of whether they should share them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri, expit

Floats = NDArray[np.float64]
Bands = NDArray[np.intp]
Link = Literal["identity", "logit", "log"]

_NEWTON_STEPS = 6
# A small ridge keeps a fit finite where the terms separate the classes.
_RIDGE = 0.01
# Each environment adds terms to the exact test within bands, so its time grows as their square.
_MOST_COMPARED_EXACTLY = 8
# A comparison is discounted if the bands leave no more than this share of its variance.
_LEAST_OVERLAP = 1e-3


class EffectTest(NamedTuple):
    """Chi-squared statistics for an effect that all environments share, and for differences."""

    shared: float
    shared_degrees: int
    differing: float
    differing_degrees: int

    @property
    def excess(self) -> float:
        return self.differing - self.differing_degrees

    @property
    def strength(self) -> float:
        return self.shared - self.shared_degrees

    @property
    def chance(self) -> float:
        """How often environments that are alike would differ this much."""
        degrees = self.differing_degrees
        return float(chdtrc(degrees, max(self.differing, 0))) if degrees > 0 else 1.0

    def is_shared(self, level: float) -> bool:
        """Whether the shared effect is significant at this level."""
        return bool(self.shared > chdtri(max(self.shared_degrees, 1), level))


class Rows:
    """The weights of rows that are sorted by environment, and sums within each environment."""

    def __init__(
        self, weight: Floats, environments: NDArray[np.intp], design_effect: float
    ) -> None:
        self.weight, self.design_effect = weight, design_effect
        self.codes, self.starts, self.of_row = np.unique(
            environments, return_index=True, return_inverse=True
        )

    def centred(self, values: Floats, weight: Floats) -> Floats:
        """`values` (rows, terms) less their weighted mean in the row's environment."""
        sums = np.add.reduceat(values * weight[:, None], self.starts)
        return values - (sums / np.add.reduceat(weight, self.starts)[:, None])[self.of_row]

    def within(self, values: Floats, weight: Floats, bands: Bands | None) -> Floats:
        """`values` (rows, terms) less one level for each environment and one for each band."""
        values = self.centred(values, weight)
        if bands is None:
            return values
        # This is least squares on the bands' indicators, which are too many to write out.
        shape = (int(bands.max()) + 1, len(self.codes))
        cells = np.bincount(bands * shape[1] + self.of_row, weight, shape[0] * shape[1])
        cells = cells.reshape(shape)
        gram = np.diag(cells.sum(1) + _RIDGE) - (cells / cells.sum(0)) @ cells.T
        sums = np.column_stack([np.bincount(bands, weight * column) for column in values.T])
        return values - self.centred(np.linalg.solve(gram, sums)[bands], weight)

    def means(self, values: Floats) -> Floats:
        """The weighted mean of one value for each row, in each environment."""
        totals = np.bincount(self.of_row, self.weight)
        return np.bincount(self.of_row, self.weight * values) / totals

    def gap(self, values: Floats) -> float:
        """How far apart the environments' means of the values are, as a standard deviation."""
        means = self.means(values)[self.of_row]
        return float(np.sqrt(np.cov(means, aweights=self.weight, ddof=0)))

    def products(self, left: Floats, right: Floats) -> Floats:
        """`left.T @ right` in each environment."""
        parts = zip(np.split(left, self.starts[1:]), np.split(right, self.starts[1:]), strict=True)
        return np.array([a.T @ b for a, b in parts])


class Model:
    """A generalised linear fit, with shared `terms` and an intercept for each environment.

    With `bands`, each band of one column's values has a shared level too. That column's effect may
    then take any shape, and values that only one environment holds leave nothing to test.
    """

    def __init__(
        self,
        rows: Rows,
        y: Floats,
        link: Link,
        terms: Sequence[Floats],
        bands: Bands | None = None,
    ) -> None:
        self.rows = rows
        design = np.hstack([np.empty((len(y), 0)), *terms])
        score = np.zeros_like(y)
        mean, slope = _mean_and_slope(score, link)
        for _ in range(1 if link == "identity" else _NEWTON_STEPS):
            target, curvature = score + (y - mean) / slope, rows.weight * slope
            both = rows.within(np.column_stack([design, target]), curvature, bands)
            gram = both.T @ (both * curvature[:, None])
            ridge = _RIDGE * np.eye(design.shape[1])
            coefficients = np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1])
            fitted = target - both[:, -1] + both[:, :-1] @ coefficients
            # Under the log link a full step upwards overshoots by orders of magnitude.
            score = np.minimum(fitted, score + 1.5) if link == "log" else fitted
            mean, slope = _mean_and_slope(score, link)
        self.score, self.effects, self.residual = score, design @ coefficients, y - mean
        self.curvature = rows.weight * slope
        # Squared residuals allow for a wrong model, and the model's variance for too few rows.
        squares, expected = self.residual**2, slope
        if link != "logit":
            ratios = (squares / slope)[:, None]
            expected = slope * (ratios - rows.centred(ratios, self.curvature))[:, 0]
        self.variance = rows.design_effect * rows.weight**2 * (squares + expected) / 2

    def test(self, term: Floats) -> EffectTest:
        """Score tests of `term` (rows, k): Cochran's Q over the environments' own estimates."""
        rows = self.rows
        term = rows.centred(term, self.curvature)
        gradient = rows.products(term, (rows.weight * self.residual)[:, None])
        hessian = rows.products(term, term * self.curvature[:, None])
        inverse, ranks = pseudo_inverse(rows.products(term, term * self.variance[:, None]))
        pooled = (hessian @ inverse @ gradient).sum(0)
        pooled_inverse, rank = pseudo_inverse((hessian @ inverse @ hessian).sum(0))
        shared = (pooled.T @ pooled_inverse @ pooled).item()
        total = float((gradient * (inverse @ gradient)).sum())
        return EffectTest(shared, int(rank), total - shared, int(ranks.sum() - rank))

    def test_within(self, term: Floats, bands: Bands) -> EffectTest:
        """Like `test`, for a model fitted with these bands, comparing only rows in one band.

        Where environments overlap little, the bands' levels take up most of any difference, and
        `test` understates what is left. Many environments seldom have a band each to themselves.
        """
        rows, rough = self.rows, self.test(term)
        if len(rows.codes) > _MOST_COMPARED_EXACTLY:
            return rough
        means = np.column_stack([np.bincount(bands, column) for column in term.T])
        term = rows.centred((means / np.bincount(bands)[:, None])[bands], self.curvature)
        own = np.hstack([term * (rows.of_row == at)[:, None] for at in range(1, len(rows.codes))])
        left = rows.within(own, self.curvature, bands)
        gradient = left.T @ (rows.weight * self.residual)
        variance = (left.T * self.variance) @ left + _LEAST_OVERLAP * (own.T * self.variance) @ own
        return rough._replace(differing=float(gradient @ pseudo_inverse(variance)[0] @ gradient))


def _mean_and_slope(score: Floats, link: Link) -> tuple[Floats, Floats]:
    """The expected outcome, and how fast it rises with the score. A floor keeps steps finite."""
    if link == "identity":
        return score, np.ones_like(score)
    mean = expit(score) if link == "logit" else np.exp(score)
    return mean, np.maximum(mean * (1 - mean) if link == "logit" else mean, 1e-4)


def pseudo_inverse(matrices: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The pseudo-inverses and ranks of covariance matrices, whose sums run over rows.

    Directions with almost no variance are those in which an environment's rows do not vary.
    """
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-9 * np.maximum(values[..., -1:], 1)
    scaled = vectors * (kept / np.where(kept, values, 1))[..., None, :]
    return scaled @ np.swapaxes(vectors, -1, -2), kept.sum(-1)
