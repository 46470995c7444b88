"""A scorecard as tables: each column's bins with their figures, and the risk at each total."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.learn.scorecard.bins import bins_of
from syllog.rules import Evaluator, Floats, PointsLink, RuleSet, as_whole, format_formula
from syllog.tables import Table

BASE = "(base)"
# Half a row of each class joins every bin, so that a pure one has a finite weight of evidence.
PRIOR_ROWS = 0.5


def has_bins(rules: RuleSet) -> bool:
    """Whether each rule is a plain test of one column, so that a table can show the model."""
    is_crisp = all(map(rules.evaluator.is_crisp, rules.conditions))
    return is_crisp and not rules.implications and set(rules.groups) <= set(rules.domains)


def points_table(
    rules: RuleSet, table: Table, is_positive: NDArray[np.bool_], weight: Floats
) -> pd.DataFrame:
    """A row for the base, if there is one, and for each bin. `ScorecardClassifier` describes it."""
    link = _link_of(rules)
    weights, weight = link.total(rules.weights), weight / weight.mean()
    is_own = is_positive == (link.own == link.positive)
    sides = np.array([weight * is_own, weight * ~is_own])
    parts = []
    if rules.base:
        everyone = _outcomes(np.zeros(table.n_rows, dtype=np.intp), 1, is_positive, weight)
        parts.append({"column": BASE, "bin": "every row", **everyone, "points": weights[0]})
    for name in map(str, rules.groups):
        conditions, points = zip(*bins_of(rules, name, weights[1:]), strict=True)
        with quietly():
            truth = Evaluator(conditions, (), rules.domains).truths(table)
        held = truth.any(axis=1)  # A category that the model has never seen may be in no bin.
        place = truth.argmax(axis=1)[held]
        parts.append(
            {
                "column": name,
                "bin": [*map(format_formula, conditions)],
                **_outcomes(place, len(points), is_positive[held], weight[held]),
                **_evidence(place, len(points), sides[:, held]),
                "points": points,
            }
        )
    names = ["column", "bin", "count", "share", "rate", "woe", "iv", "points"]
    frames = [*map(pd.DataFrame, parts)] or [pd.DataFrame(columns=names)]
    found = pd.concat(frames, ignore_index=True).reindex(columns=names)
    return found.assign(points=as_whole(found["points"].to_numpy(float)))


def risk_table(
    rules: RuleSet, table: Table, is_positive: NDArray[np.bool_], weight: Floats
) -> pd.DataFrame:
    """A row for each total that the points of the bins can add up to."""
    link = _link_of(rules)
    weights = link.total(rules.weights)
    totals = weights[:1]
    for name in map(str, rules.groups):
        points = [each.points for each in bins_of(rules, name, weights[1:])]
        totals = np.unique(np.add.outer(totals, points))
    with quietly():
        own = rules.points(table)
    totals = np.union1d(totals, own)
    risk = link.value(totals[:, None] * (np.arange(2) == link.own))[:, link.positive]
    seen = _outcomes(totals.searchsorted(own), len(totals), is_positive, weight)
    return pd.DataFrame({"points": as_whole(totals), "risk": risk, **seen})


def _link_of(rules: RuleSet) -> PointsLink:
    if not isinstance(rules.link, PointsLink) or not has_bins(rules):
        raise SyllogError("these rules are no scorecard; fit one with --scorecard")
    return rules.link


def _outcomes(
    place: NDArray[np.intp], size: int, is_positive: NDArray[np.bool_], weight: Floats
) -> dict[str, NDArray[np.generic]]:
    mass, positive = (np.bincount(place, x, size) for x in (weight, weight * is_positive))
    rate = np.divide(positive, mass, out=np.full(size, np.nan), where=mass > 0)
    return {"count": np.bincount(place, minlength=size), "share": mass / mass.sum(), "rate": rate}


def _evidence(place: NDArray[np.intp], size: int, sides: Floats) -> dict[str, Floats]:
    """Each bin's weight of evidence for the first side, and its part of the information value."""
    mass = np.array([np.bincount(place, side, size) for side in sides])
    is_held = mass.any(axis=0)
    mass = mass[:, is_held] + PRIOR_ROWS
    own, other = mass / mass.sum(axis=1, keepdims=True)
    woe, iv = np.full(size, np.nan), np.zeros(size)
    woe[is_held] = np.log(own / other)
    iv[is_held] = (own - other) * woe[is_held]
    return {"woe": woe, "iv": iv}
