"""A scorecard as tables: each column's bins with their figures, and the risk at each total."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.learn.scorecard.bins import bins_of
from syllog.rules import Evaluator, Floats, PointsLink, RuleSet, as_whole, format_formula
from syllog.tables import MIN_HOLDERS, Table, count_holders

Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

BASE = "(base)"
# Half a row of each class joins every bin, so that a pure one has a finite weight of evidence.
PRIOR_ROWS = 0.5
MOST_TOTALS = 10_000  # With more, the table of risks lists only the totals that rows have.


def has_bins(rules: RuleSet) -> bool:
    """Whether each rule is a plain test of one column, so that a table can show the model."""
    is_crisp = all(map(rules.evaluator.is_crisp, rules.conditions))
    return is_crisp and not rules.implications and set(rules.groups) <= set(rules.domains)


def points_table(
    rules: RuleSet, table: Table, is_positive: Flags, weight: Floats, entities: Places | None
) -> pd.DataFrame:
    """A row for the base, if there is one, and for each bin. `ScorecardClassifier` describes it."""
    link = _link_of(rules)
    weights, rows = link.total(rules.weights), _Rows(is_positive, weight / weight.mean(), entities)
    parts: list[dict[str, Any]] = []
    if rules.base:
        everyone = rows.figures(np.zeros(table.n_rows, dtype=np.intp), 1)
        parts.append({"column": BASE, "bin": "every row", **everyone, "points": weights[0]})
    for name in map(str, rules.groups):
        conditions, points = zip(*bins_of(rules, name, weights[1:]), strict=True)
        with quietly():
            truth = Evaluator(conditions, (), rules.domains).truths(table)
        # A category that the model has never seen may be in no bin.
        place = np.where(truth.any(axis=1), truth.argmax(axis=1), -1)
        figures = rows.figures(place, len(points), toward_positive=link.own == link.positive)
        labels = [*map(format_formula, conditions)]
        notes = [""] * len(labels)
        if rules.domains[name].declared and not rules.domains[name].column.has_missing:
            notes[-1] = _note_on_gap(labels, points, figures["count"])
        parts.append({"column": name, "bin": labels, **figures, "points": points, "note": notes})
    names = ["column", "bin", "count", "share", "rate", "woe", "iv", "points", "note"]
    frames = [*map(pd.DataFrame, parts)] or [pd.DataFrame(columns=names)]
    found = pd.concat(frames, ignore_index=True).reindex(columns=names)
    return found.assign(
        points=as_whole(found["points"].to_numpy(float)),
        note=found["note"].astype(object).fillna(""),
    )


def _note_on_gap(labels: list[str], points: Sequence[float], counts: NDArray[Any]) -> str:
    """Which bin's points a missing value gets, where training had none. Its own bin is the last."""
    alike = [at for at, own in enumerate(points[:-1]) if own == points[-1]]
    if not alike:
        return "not in training; meets no rule"
    return f"not in training; scored as {labels[max(alike, key=counts.__getitem__)]}"


def risk_table(
    rules: RuleSet, table: Table, is_positive: Flags, weight: Floats, entities: Places | None
) -> pd.DataFrame:
    """A row for each total that the points of the bins can add up to."""
    link = _link_of(rules)
    weights = link.total(rules.weights)
    totals = weights[:1]
    for name in map(str, rules.groups):
        points = [each.points for each in bins_of(rules, name, weights[1:])]
        totals = np.unique(np.add.outer(totals, points))
        if len(totals) > MOST_TOTALS:
            totals = totals[:0]
    with quietly():
        own = rules.points(table)
    totals = np.union1d(totals, own)
    risk = link.value(totals[:, None] * (np.arange(2) == link.own))[:, link.positive]
    seen = _Rows(is_positive, weight, entities).figures(totals.searchsorted(own), len(totals))
    return pd.DataFrame({"points": as_whole(totals), "risk": risk, **seen})


def _link_of(rules: RuleSet) -> PointsLink:
    if not isinstance(rules.link, PointsLink) or not has_bins(rules):
        raise SyllogError("these rules are no scorecard; fit one with --scorecard")
    return rules.link


class _Rows(NamedTuple):
    """Labelled rows. `entities` numbers whom each is about, where several may be about one."""

    is_positive: Flags
    weight: Floats
    entities: Places | None

    def figures(
        self, place: Places, size: int, toward_positive: bool | None = None
    ) -> dict[str, NDArray[Any]]:
        """The figures of `size` bins, where a row in none has the place -1.

        With `toward_positive` they include the evidence for the positive class, or against it.
        A bin of very few people has only its size, since the rest would tell of their outcomes.
        """
        positive, other = (
            np.bincount(place + 1, self.weight * side, size + 1)[1:]
            for side in (self.is_positive, ~self.is_positive)
        )
        mass, is_few = positive + other, count_holders(place, size, self.entities) < MIN_HOLDERS
        told = {"rate": positive / np.where(is_few, 1, mass)}
        if toward_positive is not None:
            sides = np.array([positive, other] if toward_positive else [other, positive])
            sides += PRIOR_ROWS
            own, against = sides / sides[:, mass > 0].sum(axis=1, keepdims=True).clip(PRIOR_ROWS)
            told["woe"] = np.log(own / against)
            told["iv"] = (own - against) * told["woe"]
        return {
            "count": np.bincount(place + 1, minlength=size + 1)[1:],
            "share": mass / self.weight.sum(),
            **{name: np.where(is_few, np.nan, values) for name, values in told.items()},
        }
