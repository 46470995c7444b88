"""Finding the echoes of the outcome whose own effect shows no difference between environments.

The other columns expose two kinds: an echo whose slope happens to be the same everywhere, and one
that is constant or empty in an environment.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from syllog.learn.prepare.column_terms import bands_of, silent_environments, standardised
from syllog.learn.prepare.effect_models import Floats, Model, Rows
from syllog.learn.prepare.outcome import Outcome
from syllog.tables import Numbers

# A column's fit is uneven if what it explains, and what it leaves, differ between environments by
# this share of the outcome's variance, and by this many standard errors.
_UNEVEN_FIT, _UNEVEN_ERRORS = 0.05, 3
# Such a column must add differences of this share of the evidence for its effect. The share is
# high, because the simple shapes of several causes add some too.
_LEAST_UNSETTLING = 0.15
# A column outdoes the others if it leaves no more than this share of the error that they leave.
_ERROR_LEFT = 0.75
# A column accounts for the environments' different base rates if it leaves only this share of them.
_GAP_LEFT = 0.5
# The outcome accounts for a link if it leaves no more than this share of it, or than chance leaves
# in all but this share of tables.
_LINK_LEFT, _UNLUCKY_ECHOES = 0.03, 0.005


def uneven_echoes(outcome: Outcome, terms: dict[str, Floats], patchy: Collection[str]) -> list[str]:
    """The columns whose slope is alike everywhere when taken alone, but not beside the rest.

    A fainter echo of a number is also narrower, so its slope can stay the same. Beside the
    causes it differs, but so do theirs beside it. The echo is the one that leaves less
    unexplained where it explains more. A cause that is wider in one place leaves the same.
    The `patchy` columns are exempt, since their gaps make them explain less in some places.
    """
    if outcome.link == "logit" or len(terms) < 2:
        return []
    squares = outcome.fit().residual ** 2
    least = max(_UNEVEN_FIT, _UNEVEN_ERRORS / np.sqrt(len(outcome.y)))
    uneven = {
        name: _unevenness(outcome.rows, squares, outcome.fit(term).residual ** 2)
        for name, term in terms.items()
        if name not in patchy
    }
    doubted = sorted((n for n in uneven if uneven[n] > least), key=uneven.__getitem__)
    trusted = [name for name in terms if name not in doubted]
    for name in doubted:
        others = outcome.covariates([terms[other] for other in terms if other in trusted])
        if not (others and _unsettles(outcome, terms[name], others)):
            trusted.append(name)
    return [name for name in doubted if name not in trusted]


def _unsettles(outcome: Outcome, term: Floats, others: list[Floats]) -> bool:
    """Whether adding the term makes its effect and the others' differ, and by much."""
    effects = outcome.fit(*others).effects[:, None]
    without, both = outcome.fit(effects), np.hstack([effects, term])
    test = outcome.fit(both).test(both)
    added = test.differing - without.test(effects).differing
    by_chance = chdtri(max(test.differing_degrees, 1), outcome.level)
    return bool(added - by_chance > _LEAST_UNSETTLING * max(without.test(term).strength, 0))


def local_echoes(outcome: Outcome, terms: dict[str, Floats]) -> dict[str, int]:
    """The echoes that are constant or empty in an environment, each with its code.

    Their effects cannot be compared. But an echo follows the other columns' effects only
    because the outcome does, so among rows with the same outcome it no longer follows them.
    """
    rows, names = outcome.rows, outcome.clear_effects(outcome.unfitted(terms))
    silent = {name: silent_environments(outcome.bands(name), rows.of_row) for name in names}
    local = [name for name in names if silent[name].any()]
    others = outcome.covariates([terms[name] for name in names if name not in local])
    if not local or not others:
        return {}
    together, empty = outcome.fit(*others), outcome.fit()
    effects = np.column_stack([outcome.fit(other).effects for other in others])
    echoes = {}
    for name in local:
        fit, heard = outcome.fit(terms[name]), ~silent[name][rows.of_row]
        # Where a cause is absent the base rate shows it, and allowing for it closes that gap.
        is_missed = rows.gap(fit.score - fit.effects) < _GAP_LEFT * rows.gap(empty.score)
        # Classes say too little to tell an echo from a cause that is linked to the others,
        # unless it outdoes them all.
        own, theirs = ((rows.weight * heard) @ x.residual**2 for x in (fit, together))
        can_tell = outcome.link != "logit" or own < _ERROR_LEFT * theirs
        if not heard.any() or is_missed or not can_tell:
            continue
        if _follows_outcome(outcome, fit.effects, effects, heard):
            echoes[name] = int(rows.codes[silent[name].argmax()])
    return echoes


def _follows_outcome(
    outcome: Outcome, own: Floats, others: Floats, where: NDArray[np.bool_]
) -> bool:
    """Whether, in these rows, the outcome accounts for all that links `own` to `others`."""
    rows = Rows(outcome.rows.weight[where], outcome.rows.of_row[where], outcome.rows.design_effect)
    own, others = standardised(own[where]), others[where]
    outcomes = bands_of(Numbers(outcome.y[where]))
    link = Model(rows, own, "identity", []).test(others)
    given = Model(rows, own, "identity", [], outcomes)
    left = given.test(rows.within(others, rows.weight, outcomes)).shared
    by_chance = chdtri(max(link.shared_degrees, 1), _UNLUCKY_ECHOES)
    allowed = max(by_chance, _LINK_LEFT * link.shared)
    return bool(link.shared - left > chdtri(1, outcome.level) and left < allowed)


def _unevenness(rows: Rows, before: Floats, after: Floats) -> float:
    """How far a fit's squared errors fall in the environments where it takes more of them away.

    The figure is a share of the mean squared error `before` the fit.
    """
    taken, left = (rows.means(x)[rows.of_row] for x in (before - after, after))
    moments = np.cov(taken, left, aweights=rows.weight, ddof=0)
    spread = np.sqrt(moments[0, 0])
    fall = min(spread, -moments[0, 1] / (spread or 1.0))
    return float(fall / np.average(before, weights=rows.weight))
