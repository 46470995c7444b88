"""Cox's partial likelihood, and the estimates of survival that come from the same sums.

The *risk set* of a time holds the rows that were still followed then. Events at one time share a
risk set, which is Breslow's treatment of ties.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from syllog.learn.survival.follow_up import times_and_events
from syllog.rules import Floats

# The penalty is RIDGE / 2 times the squared log of each hazard ratio. That is a normal prior by
# which a ratio beyond 7 is a surprise, and it keeps the ratio of a group with no event finite.
RIDGE = 1.0
NEWTON_STEPS = 50
TOLERANCE = 1e-7  # nats still to gain at which Newton's method stops
HALVINGS = 20  # of the range that holds a step of the baseline, which leaves five digits or more


class RiskSets:
    """Weighted rows with signed times. `times` has each time once, and `events` its events."""

    def __init__(self, signed: Any, weight: Floats) -> None:
        own, self.happened = times_and_events(signed)
        self.times, self.place = np.unique(own, return_inverse=True)
        self.weight = weight
        self.events = np.bincount(self.place, weight * self.happened)

    def at_risk(self, values: Floats | float = 1.0) -> Floats:
        """For each of `times`, the weighted sum of the rows' values over its risk set."""
        return np.bincount(self.place, self.weight * values)[::-1].cumsum()[::-1]

    def cumulative_hazard(self, scores: Floats) -> Floats:
        """For each of `times`, Breslow's estimate for a row with a score of 0."""
        return (self.events / self._exposed(np.exp(scores))).cumsum()

    def product_limit(self, scores: Floats) -> Floats:
        """For each of `times`, minus the log of the chance that a row with a score of 0 gets past.

        This is Kalbfleisch and Prentice's estimate, which without rules is Kaplan and Meier's.
        Breslow's is too hopeful where many events share a time: if half of the rows have the event
        in one year, it lets 61% survive. Each step is the likeliest one, found by bisection.
        """
        hazards, n_times = np.exp(scores), len(self.times)
        place, own = self.place[self.happened], hazards[self.happened]
        weighted = self.weight[self.happened] * own
        ended = np.bincount(place, weighted, n_times)
        left = self.at_risk(hazards) - ended
        if self.happened[self.place == n_times - 1].all():
            left[-1] = weighted[place == n_times - 1].mean() / 2  # Half a row keeps a chance.
        left = np.maximum(left, 1e-12 * ended + 1e-300)
        low, high = self.events / (left + ended), self.events / left
        for _ in range(HALVINGS):
            step = np.sqrt(low * high)
            pulls = weighted / np.expm1(np.clip(step[place] * own, 1e-300, 700))
            is_short = np.bincount(place, pulls, n_times) > left
            low, high = np.where(is_short, step, low), np.where(is_short, high, step)
        return np.sqrt(low * high).cumsum()

    def kaplan_meier(self, times: Any) -> tuple[Floats, Floats]:
        """The share that survives past these times, and Greenwood's variance of its logarithm."""
        at_risk = self._exposed(1.0)
        left = np.maximum(at_risk - self.events, 0)
        variance = np.divide(self.events, at_risk * left, np.zeros(len(left)), where=left > 0)
        passed = np.searchsorted(self.times, times, side="right")
        return np.append(1, left / at_risk).cumprod()[passed], np.append(0, variance).cumsum()[
            passed
        ]

    def loss(self, scores: Floats) -> float:
        """Minus the logarithm of the partial likelihood of these log hazards."""
        scores = scores - scores.max()
        rivals = self.events @ np.log(self._exposed(np.exp(scores)))
        return float(rivals - self.weight @ (self.happened * scores))

    def best_weights(
        self,
        design: Floats,
        offset: Floats | float = 0.0,
        signs: NDArray[np.int64] | None = None,
        start: Floats | None = None,
        ridge: float = RIDGE,
    ) -> Floats:
        """The weights of `design`, shaped (weights, rows), with the least penalised loss.

        They add to the scores in `offset`. A weight whose entry in `signs` is 1 or -1 keeps that
        sign or becomes 0, so each step of Newton's method is a least-squares problem with bounds.
        """
        signs = np.zeros(len(design), dtype=np.int64) if signs is None else signs
        low, high = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        weights = np.zeros(len(design)) if start is None else np.clip(start, low, high)

        def penalised(weights: Floats) -> float:
            return self.loss(weights @ design + offset) + ridge * float(weights @ weights) / 2

        for _ in range(NEWTON_STEPS if len(design) else 0):
            slope, curvature = self._derivatives(design, weights @ design + offset)
            slope -= ridge * weights
            root = np.linalg.cholesky(curvature + ridge * np.eye(len(design)))
            room = low - weights, high - weights
            step = lsq_linear(root.T, np.linalg.solve(root, slope), room, method="bvls").x
            if slope @ step < TOLERANCE:
                return np.clip(weights + step, low, high)
            before = penalised(weights)
            trials = (np.clip(weights + step / 2**halved, low, high) for halved in range(20))
            if (better := next((x for x in trials if penalised(x) < before), None)) is None:
                break
            weights = better
        return weights

    def _derivatives(self, design: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Minus the gradient of `loss` in the weights, and its hessian."""
        scores = scores - scores.max()
        hazards = np.exp(scores)
        expected = self.weight * hazards * self.cumulative_hazard(scores)[self.place]
        means = np.array([self.at_risk(hazards * row) for row in design]) / self._exposed(hazards)
        curvature = (design * expected) @ design.T - (means * self.events) @ means.T
        return design @ (self.weight * self.happened - expected), curvature

    def _exposed(self, hazards: Floats | float) -> Floats:
        """`at_risk`, as a divisor. A resample may leave a risk set empty, and without events."""
        return np.maximum(self.at_risk(hazards), 1e-300)
