"""Sorting the values of a column such as a zip code into a few bands by their effect.

No one of 5,000 zip codes has the rows to prove a rule, yet the 500 riskiest together may decide
the target. So each value's mean target is shrunk towards the overall mean, as far as the noise
calls for (empirical Bayes), and values with like means share a band. The search treats the bands as
one more column, and a condition on them is worded as a set of values.

The search must not see a row in a band that the row's own label put it in, or noise would look
like signal. It sees each row's band as the other folds alone would give it (cross-fitting).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.protocol import Objective
from syllog.learn.prepare.binning import as_categories
from syllog.learn.prepare.counts import Codes
from syllog.learn.prepare.examples import Examples
from syllog.learn.prepare.folds import assign_folds
from syllog.learn.search.conditions import Interval
from syllog.learn.search.wording import or_missing
from syllog.rules import Floats, Formula, InSet, IsMissing
from syllog.tables import MIN_HOLDERS, Categories, Numbers, Value, count_holders

MANY_CATEGORIES = 50  # up to here, the search's own sets of categories do as well
MANY_NUMBERS = 200  # whole numbers are taken for codes only if there are more than this
BANDS = 4  # each further band would print another long set, for little gain
FOLDS = 10  # so that a held-out band rests on nine tenths of the rows, and is near the actual one
CLEAR = 4.0  # standard errors by which held-out effects must predict the target
SMOOTH = 0.3  # correlation between neighbours' effects, above which numbers are amounts


@dataclass(frozen=True, eq=False)
class Bands:
    """The band of each of a column's `levels`, from 1 up in order of effect.

    Rare and unseen values are in the band `neutral`. `actual` has each row's band, and `held_out`
    its band by the other folds. Both are 0 where the value is missing.
    """

    name: str
    levels: tuple[Value, ...]
    band_of: Codes
    neutral: int
    actual: Codes
    held_out: Codes

    def formula(self, test: Interval) -> Formula:
        """The condition as a set of values. It lists the side that unseen values are not on."""
        inside = (self.band_of > test.low) & (self.band_of <= test.high)
        takes_unseen = test.low < self.neutral <= test.high
        listed = tuple(self.levels[at] for at in np.flatnonzero(inside != takes_unseen))
        if not listed:
            return IsMissing(self.name, negated=not test.missing)
        return or_missing(InSet(self.name, listed, takes_unseen), self.name, test.missing)


def find_bands(examples: Examples, objective: Objective, name: str) -> Iterator[Bands]:
    """Bands of this column for each output that its values clearly predict."""
    data = examples.table[name]
    values = _as_codes(name, data)
    if values is None:
        return
    present = ~values.missing()
    codes, n_levels = values.codes[present].astype(np.intp), len(values.levels)
    # The weights are not discounted for entities where this column varies within them.
    effects = examples.design_effects
    weight = examples.weight[present] * (max(effects.values()) / effects[name] if effects else 1)
    groups = None if examples.groups is None else examples.groups[present]
    fold_of = assign_folds(np.zeros(len(codes)), FOLDS, np.random.default_rng(0), groups)
    is_named = count_holders(codes, n_levels, groups) >= MIN_HOLDERS
    for target in objective.signals(examples):
        y = target[present] - np.average(target[present], weights=weight)
        totals, sums = (
            np.bincount(fold_of * n_levels + codes, x, FOLDS * n_levels).reshape(FOLDS, n_levels)
            for x in (weight, weight * y)
        )
        total, summed = totals.sum(axis=0), sums.sum(axis=0)
        prior_rows = _prior_rows(y, weight, codes, total, summed)
        effect = is_named * summed / (total + prior_rows)
        unseen = (is_named * (summed - sums) / (total - totals + prior_rows))[fold_of, codes]
        agreement = weight * y * unseen
        noise = np.sqrt(2 * agreement @ (y * unseen))  # each pair of rows counts twice in the sum
        if not agreement.sum() > CLEAR * noise:
            continue
        if isinstance(data, Numbers) and _is_smooth(effect[is_named]):
            continue
        edges = _edges(effect, total)
        band_of, neutral = 1 + np.searchsorted(edges, effect), 1 + int(np.searchsorted(edges, 0))
        rows = np.zeros((2, len(present)), dtype=np.intp)
        rows[:, present] = band_of[codes], 1 + np.searchsorted(edges, unseen)
        yield Bands(name, values.levels, band_of, neutral, rows[0], rows[1])


def _as_codes(name: str, data: Numbers | Categories) -> Categories | None:
    """The column as categories, if it has many values and most rows share theirs with others."""
    present = data.take(~data.missing())
    if isinstance(present, Categories):
        counts, many = np.bincount(present.codes), MANY_CATEGORIES
    elif present.is_date or (present.values != np.rint(present.values)).any():
        return None
    else:
        counts, many = np.unique(present.values, return_counts=True)[1], MANY_NUMBERS
    common = counts[counts >= MIN_HOLDERS]
    if len(common) <= many or (isinstance(data, Numbers) and 2 * common.sum() < len(present)):
        return None
    return as_categories(data, name)


def _prior_rows(y: Floats, weight: Floats, codes: Codes, total: Floats, summed: Floats) -> float:
    """The variance within values over that between them: the rows that the overall mean is worth.

    Both come from an analysis of variance. The result is infinite if the values do not differ.
    """
    n_values = np.count_nonzero(total)
    between = summed @ (summed / np.where(total > 0, total, 1))
    within = (weight @ y**2 - between) / (weight.sum() * (1 - n_values / len(codes)))
    # Noise alone gives each value's mean a share of `within`, by its number of effective rows.
    squares = np.bincount(codes, weight**2, len(total))
    by_chance = within * (squares / np.where(total > 0, total, 1)).sum()
    spread = (between - by_chance) / weight.sum()
    return max(float(within / spread * np.average(weight)), 1e-6) if spread > 0 else np.inf


def _is_smooth(effect: Floats) -> bool:
    """Whether neighbouring numbers have like effects, which thresholds describe better."""
    centred = effect - effect.mean()
    return bool(centred[1:] @ centred[:-1] > SMOOTH * (centred @ centred))


def _edges(effect: Floats, total: Floats) -> NDArray[np.float64]:
    """The borders between at most `BANDS` clusters of the effects, by Lloyd's k-means."""
    effect, total = effect[total > 0], total[total > 0]
    edges = np.linspace(effect.min(), effect.max(), BANDS + 1)[1:-1]
    for _ in range(30):
        band = np.searchsorted(edges, effect)
        mass = np.bincount(band, total)
        centres = np.bincount(band, total * effect)[mass > 0] / mass[mass > 0]
        edges = (centres[1:] + centres[:-1]) / 2
    return edges
