"""The report's figures on time to an event, all of which allow for censoring."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.learn import RiskSets, pair_counts, times_and_events
from syllog.review.figures.sample import (
    FEWEST_ROWS,
    Estimate,
    Sample,
    Z,
    design_effect,
    effective_rows,
    n_holders,
    wilson,
)
from syllog.rules import Floats, RuleSet, shortest_between
from syllog.tables import Table

BANDS = {1: ["All"], 2: ["Lower", "Higher"], 3: ["Low", "Middle", "High"]}
ROWS_FOR_A_BAND = 20  # With fewer, a curve would be little more than its rows' own times.


class TimedSample(Sample):
    """Rules for a hazard, run on rows whose `truth` and `outcome` hold signed times.

    `expected` is each row's predicted chance of the event by the `horizon`. What happened by then
    is not known of every row, so the mean outcome of some rows is their Kaplan-Meier estimate.
    """

    def __init__(
        self,
        rules: RuleSet,
        table: Table,
        y: Any,
        sample_weight: Any = None,
        groups: NDArray[np.intp] | None = None,
        notes: tuple[str, ...] = (),
        horizon: float | None = None,
    ) -> None:
        super().__init__(rules, table, y, sample_weight, groups, notes)
        assert self.header.baseline is not None
        self.baseline = self.header.baseline
        self.times, self.happened = times_and_events(self.truth)
        if horizon is None:
            middle = float(np.median(self.times))
            earlier = shortest_between(middle / 2, middle) if middle else 0.0
            horizon = max((time for time in self.baseline.times if time <= middle), default=earlier)
        self.horizon = float(self.baseline.check(horizon))
        with quietly():
            self.expected = 1 - rules.predict_survival(self.table, self.horizon)
        if len(self.times) >= FEWEST_ROWS and self.mean(self.outcome) is None:
            raise SyllogError(
                f"too few of these rows were followed to {self.horizon:.12g} for a report; "
                "give an earlier horizon (--horizon), or more rows"
            )

    def mean(
        self,
        values: NDArray[Any],
        among: NDArray[Any] | None = None,
        is_share: bool | None = None,
        fewest: int = FEWEST_ROWS,
    ) -> Estimate | None:
        if values is not self.outcome:
            return super().mean(values, among, is_share, fewest)
        return self.risk(np.ones(len(values)) if among is None else among, self.horizon)

    def risk(self, among: NDArray[Any], time: float) -> Estimate | None:
        """The share of these rows that have the event by a time, or None if too few tell of it.

        The interval is Wilson's, for as many uncensored rows as would give Greenwood's variance.
        """
        rows = np.flatnonzero(among)
        is_lost = ~self.happened & (self.times < time)
        if n_holders(among * ~is_lost, self.entities) < FEWEST_ROWS:
            return None
        if is_lost[rows].any() and self.times[rows].max() < time:
            return None
        weight = self.weight[rows] * among[rows]
        n = effective_rows(weight)
        sets = RiskSets(self.truth[rows], weight * n / weight.sum())
        left, variance = map(float, sets.kaplan_meier(time))
        n = (1 - left) / (left * variance) if 0 < left < 1 else float(sets.weight @ ~is_lost[rows])
        if self.has_entities:
            by_then = self.happened[rows] & (self.times[rows] <= time)
            n /= design_effect(
                by_then - np.average(by_then, weights=weight), weight, self.groups[rows]
            )
        return wilson(1 - left, n)

    def concordance(self) -> Estimate | None:
        """Harrell's concordance, with an interval from each entity's influence on it."""
        right, pairs = pair_counts(self.truth, self.scores[:, 0], self.weight)
        if not pairs.any():
            return None
        share = float(right.sum() / pairs.sum())
        # Both rows of a pair count it, so the sum of all counts is twice the pairs' weight.
        influence = np.bincount(self.groups, right - share * pairs) / (pairs.sum() / 2)
        half = Z * float(np.linalg.norm(influence))
        return Estimate(share, max(share - half, 0), min(share + half, 1))

    def refitted_factors(self, row_weights: Iterator[Floats]) -> Floats:
        """For each weighting of the rows, the factor on each rule's weight that fits them best."""
        weights, design = self.rules.weights[1:, 0], np.ascontiguousarray(self.fired.T)
        centre = RiskSets(self.truth, self.weight).best_weights(design)
        found = [RiskSets(self.truth, x).best_weights(design, start=centre) for x in row_weights]
        return np.array(found) / np.where(weights, weights, 1)


def survival_figures(sample: TimedSample) -> dict[str, Any]:
    """The horizon, the events, and the bands of predicted hazard with their curves."""
    return {
        "horizon": sample.horizon,
        "time": sample.baseline.time,
        "event": sample.baseline.event,
        "events": int(sample.happened.sum()),
        "bands": [*_bands(sample)],
    }


def _bands(sample: TimedSample) -> Iterator[dict[str, Any]]:
    """Up to three about equal parts. Curves have only round times, so that none shows a row's."""
    scores, parts = sample.scores[:, 0], min(max(len(sample.truth) // ROWS_FOR_A_BAND, 1), 3)
    _, level_of, counts = np.unique(scores, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(scores)  # Equal scores stay in one band.
    band_of = (middles * parts).astype(int)[level_of]
    bands = [band_of == at for at in np.unique(band_of)]
    hazards = sample.rules.link.value(sample.scores)[:, 0]
    times = sorted({*sample.baseline.times, sample.horizon})
    for name, rows in zip(BANDS[len(bands)], bands, strict=True):
        predicted = sample.baseline.survival(hazards[rows], times)
        risks = [(time, sample.risk(rows, time)) for time in times]
        yield {
            "name": name,
            "count": int(rows.sum()),
            "hazard": sample.mean(hazards, rows),
            "outcome": sample.risk(rows, sample.horizon),
            "expected": sample.mean(sample.expected, rows),
            "observed": [(time, 1 - x.value, 1 - x.high, 1 - x.low) for time, x in risks if x],
            "predicted": (times, np.average(predicted, axis=0, weights=sample.weight[rows])),
        }
