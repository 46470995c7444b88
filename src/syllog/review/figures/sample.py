"""Rules run on labelled rows, and the measures and intervals that every section shares."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from syllog.errors import quietly
from syllog.explain import header_of, place_of
from syllog.learn import objective_for, rates_in
from syllog.review.true_values import outcomes, row_weights
from syllog.rules import Floats, PointsLink, RuleSet
from syllog.tables import Table

Z = 1.959964  # Every interval is a 95% one.
FEWEST_ROWS = 5  # A figure on fewer rows would tell of a person, and nothing of the model.

Entities = NDArray[np.intp] | None  # Whom each row is about, where rows may be about the same one.


def n_holders(rows: NDArray[Any], entities: Entities) -> int:
    """How many people the marked rows are about. One person's many rows still tell of one."""
    return int(np.count_nonzero(rows if entities is None else np.bincount(entities, rows != 0)))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Sample:
    """A rule set, run on labelled rows.

    `outcome` is what happened and `expected` what the rules said of it, for each row.

    They are the target and its prediction; of two classes, the positive class (`focus`) and its
    probability; and of more, whether the prediction is right and its probability. `groups` numbers
    the entities, whose rows are not independent. Without entities, each row is its own.
    """

    def __init__(
        self,
        rules: RuleSet,
        table: Table,
        y: Any,
        sample_weight: Any = None,
        groups: NDArray[np.intp] | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        self.rules, self.header, self.objective = rules, header_of(rules), objective_for(rules)
        self.table, self.truth = table, outcomes(self.header, y, table.n_rows)
        self.weight = row_weights(sample_weight, table.n_rows)
        if self.header.exposure is not None:
            self.truth, self.weight = rates_in(rules, table, self.truth, self.weight)
            self.weight /= self.weight.mean()
        self.notes = notes  # Lines for the page, where rows are not each independent.
        self.has_entities = groups is not None
        self.groups = np.arange(table.n_rows) if groups is None else groups
        if not (counts := self.weight > 0).all():
            self._keep(counts)
        self.scores = rules.scores(self.table)
        self.n_classes = len(rules.classes or ())
        self.focus = place_of(rules.positive, rules.classes) if self.n_classes == 2 else 0
        with quietly():
            self.fired = rules.evaluator.truths(self.table)
            values = rules.link.value(self.scores)
            self.outcome, self.expected = self.truth, values[:, 0]
            if self.n_classes:
                self.proba = values
                self.decision = rules.link.decide(self.proba)
                about = self.focus if self.n_classes == 2 else self.decision
                self.outcome = 1.0 * (self.truth == about)
                self.expected = self.proba[np.arange(len(self.proba)), about]

    @property
    def entities(self) -> Entities:
        return self.groups if self.has_entities else None

    def drawn(self, count: int) -> "Sample":
        """At most this many of the rows, at random but always the same."""
        if len(self.truth) <= count:
            return self
        part = copy(self)
        part._keep(np.sort(np.random.default_rng(0).choice(len(self.truth), count, replace=False)))
        return part

    def _keep(self, rows: NDArray[Any]) -> None:
        self.table = self.table.take(rows)
        # Every array of a sample has an entry for each row.
        arrays = {name: x for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        vars(self).update({name: x[rows] for name, x in arrays.items()})

    def mean(
        self,
        values: NDArray[Any],
        among: NDArray[Any] | None = None,
        is_share: bool | None = None,
        fewest: int = FEWEST_ROWS,
    ) -> Estimate | None:
        """Wilson's interval for a share and Student's for a mean. None among too few rows."""
        weight, groups = self.weight, self.groups
        if among is not None:
            if n_holders(among, self.entities) < fewest:
                return None
            rows = np.flatnonzero(among)
            groups = groups[rows]
            values, weight = np.take(values, rows), weight[rows] * np.take(among, rows)
        mean, n = float(np.average(values, weights=weight)), effective_rows(weight)
        freedom = n - 1
        if self.has_entities:
            n /= design_effect(values - mean, weight, groups)
            freedom = min(
                freedom, effective_rows(np.bincount(groups, weight).astype(np.float64)) - 1
            )
        if self.n_classes if is_share is None else is_share:
            return wilson(mean, n)
        variance = np.average((values - mean) ** 2, weights=weight)
        half = np.nan
        if min(freedom, n - 1) > 0.5:
            half = stdtrit(freedom, 0.975) * np.sqrt(variance / (n - 1))
        return Estimate(mean, mean - half, mean + half)

    def auc(self, place: int, among: Any = slice(None)) -> Estimate | None:
        """One class against the rest, with DeLong's interval. None unless both sides have rows."""
        own, weight = self.truth[among] == place, self.weight[among]
        if own.all() or not own.any():
            return None
        level = np.unique(self.proba[among, place], return_inverse=True)[1]
        variance = 0.0
        for side in (~own, own):  # For each row, the share of the other side that it outranks.
            mass = np.bincount(level, weight * ~side) / weight[~side].sum()
            beaten = (mass.cumsum() - mass / 2)[level[side]]
            area = float(np.average(beaten, weights=weight[side]))
            spread = np.average((beaten - area) ** 2, weights=weight[side])
            n = effective_rows(weight[side])
            if self.has_entities:
                n /= design_effect(beaten - area, weight[side], self.groups[among][side])
            variance += spread / max(n - 1, 1)
        return Estimate(area, max(area - Z * variance**0.5, 0), min(area + Z * variance**0.5, 1))

    def quality(self, scores: Floats) -> float:
        """The objective's one figure for these scores, such as AUC or R²."""
        return self.objective.quality(self.truth, scores, self.weight)

    def contrast(self, scores: Floats) -> Floats:
        """Of two classes, the log-odds of `focus` or the points. Other scores stay as they are."""
        if isinstance(link := self.rules.link, PointsLink):
            return link.total(scores)[..., None]
        if self.n_classes == 2:
            return scores[..., [self.focus]] - scores[..., [1 - self.focus]]
        return scores


def wilson(share: float, n: float) -> Estimate:
    """A share of `n` independent rows, with Wilson's interval."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * np.sqrt(max(share * (1 - share), 0) / n + (Z / (2 * n)) ** 2) / (1 + Z**2 / n)
    return Estimate(share, max(centre - half, 0), min(centre + half, 1))


def design_effect(errors: Floats, weight: Floats, groups: NDArray[np.intp]) -> float:
    """How many times the variance of a mean grows because an entity's rows err together.

    Where no row differs from the mean, an entity's rows are taken to tell no more than one.
    """
    weighted = weight * (errors if np.ptp(errors) else 1)
    return max(float((np.bincount(groups, weighted) ** 2).sum() / (weighted**2).sum()), 1.0)


def effective_rows(weight: Floats) -> float:
    """How many rows of equal weight would tell as much."""
    return float(weight.sum() ** 2 / (weight**2).sum())
