"""The forms in which a column enters the comparison of environments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.effect_models import Bands, Floats
from syllog.learn.prepare.partners import Tests
from syllog.tables import Categories, Numbers

# These keep the tests' degrees of freedom low, and with that their power high.
ROWS_PER_TERM = 30
_MOST_CATEGORIES = 8
_CUTS = 15
# Bands cost the tests no degrees of freedom, so only time limits their number.
_MOST_BANDS = 250
# A column is silent in an environment where at least this many rows should differ from its usual
# value there, to judge by the whole table, and no more than this share of that number do.
_LEAST_EXPECTED, _STRAY_SHARE = 10, 0.02


def standardised(values: Floats) -> Floats:
    """Scaled to a spread of 1, with the rare values beyond five times that drawn in."""
    values = values / (np.abs(values).max() or 1.0)
    return np.clip((values - values.mean()) / (values.std() or 1.0), -5, 5)


def term_of(data: Numbers | Categories, rows_per_environment: int) -> Floats:
    """A few functions (rows, k) of a column, whose sums can take the shape of its effect.

    They are a line with up to two bends for numbers, and indicators for the commoner categories.
    """
    missing = data.missing()
    most = max(1, rows_per_environment // ROWS_PER_TERM)
    parts: list[NDArray[Any]] = [missing]
    if isinstance(data, Categories):
        counts = np.bincount(data.codes[~missing], minlength=len(data.levels))
        commonest = np.lexsort((np.array([str(level) for level in data.levels]), -counts))
        # The rarest category is what the others leave, and needs no indicator.
        listed = min(np.count_nonzero(counts) - 1, max(most, 3), _MOST_CATEGORIES)
        parts += [data.codes == code for code in commonest[: max(listed, 0)]]
    elif (finite := np.isfinite(data.values)).any():
        values = np.zeros(len(finite))
        values[finite] = standardised(data.values[finite].astype(np.float64))
        shares = np.linspace(0, 1, min(most, 3) + 1)[:-1]
        knots = np.unique(np.quantile(values[finite], shares, method="lower"))
        parts += [np.maximum(values - knot, 0) * finite for knot in knots]
    term = np.column_stack(parts).astype(np.float64)
    return term[:, np.ptp(term, axis=0) > 0]


def bands_of(data: Numbers | Categories) -> Bands:
    """Each row's band, from 0: a category, a narrow range of numbers, or the missing values."""
    missing = data.missing()
    if isinstance(data, Categories):
        _, codes, counts = np.unique(data.codes, return_inverse=True, return_counts=True)
        # Beyond the limit, the rarest categories share a band.
        least = np.sort(counts)[-_MOST_BANDS] if len(counts) > _MOST_BANDS else 0
        bands = np.where(counts[codes] > least, codes, -1)
    else:
        present = data.values[~missing]
        count = min(max(len(present) // ROWS_PER_TERM, 2), _MOST_BANDS)
        cuts = np.unique(np.sort(present)[:: max(len(present) // count, 1)])
        # A value that fills a band by itself, as 0 often does, shares it with no other value.
        tied = np.unique(present, return_counts=True)
        common = tied[0][tied[1] * count >= len(present)]
        bands = np.searchsorted(cuts, data.values, "right") + np.searchsorted(common, data.values)
        bands[missing] = -1
    return np.unique(bands, return_inverse=True)[1]


def silent_environments(bands: Bands, environments: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each environment, whether the column is constant or empty there, and not by chance."""
    shape = (environments.max() + 1, bands.max() + 1)
    counts = np.bincount(environments * shape[1] + bands, minlength=shape[0] * shape[1])
    counts = counts.reshape(shape)
    expected = counts.sum(1) * (1 - counts.sum(0)[counts.argmax(1)] / len(bands))
    others = counts.sum(1) - counts.max(1)
    return (expected >= _LEAST_EXPECTED) & (others <= _STRAY_SHARE * expected)


def splits_of(data: Numbers | Categories) -> Tests:
    """Yes/no tests (rows, k) of a column: for a gap, the commoner categories, or even cuts."""
    if isinstance(data, Categories):
        return term_of(data, _MOST_CATEGORIES * ROWS_PER_TERM).astype(bool)
    present = data.values[~data.missing()]
    shares = np.arange(1, _CUTS + 1) / (_CUTS + 1)
    cuts = np.unique(np.quantile(present, shares, method="lower"))
    tests = np.column_stack([data.missing(), data.values[:, None] > cuts])
    return tests[:, tests.any(0)]


def products(first: Floats, second: Floats) -> Floats:
    """The terms by which one column's effect may depend on the other column."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
