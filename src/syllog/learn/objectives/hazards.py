"""The objective for time to an event: Cox's proportional hazards."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.protocol import Fitted, Fold, Metrics, Outputs
from syllog.learn.objectives.task import Task
from syllog.learn.objectives.tweedie import Tweedie
from syllog.learn.prepare.examples import Examples
from syllog.learn.survival.concordance import concordance, pair_counts
from syllog.learn.survival.risk_sets import RiskSets
from syllog.rules import Floats, Header, RuleSet, round_multiplier

LEAST_EXPOSURE = 1e-6  # of the mean, for a row that left before any event and so tells nothing
PAIRED_ROWS = 400  # A concordance is estimated from all pairs of at most this many rows.


@dataclass(frozen=True, eq=False)
class TimedOutputs(Outputs):
    """The outputs, with the risk sets that the final weights are fitted on."""

    sets: RiskSets = field(kw_only=True)

    @property
    def row_weight(self) -> Floats:
        return self.sets.weight


@dataclass(frozen=True, eq=False)
class ProportionalHazards(Tweedie):
    """The examples' target holds signed times, and a score is the logarithm of a relative hazard.

    Once the baseline is fixed, Cox's likelihood is that of a Poisson count: each row has 0 or 1
    events, and its exposure is the baseline's cumulative hazard up to its time. The search sees it
    so, with the baseline that suits `guide`, which is an earlier fit or else a model with no rule.
    The final weights maximise the partial likelihood itself.
    """

    power: float = 1
    guide: RuleSet | None = None

    effect_variance = 1.0  # Hazard ratios are about as large as odds ratios.

    def variance(self, targets: Floats, scores: Floats, weight: Floats) -> float:
        """An event comes once at most, so there is no dispersion to estimate."""
        return 1.0

    def header(self, header: Header) -> Header:
        return replace(header, multiplied=True)

    def outputs(self, examples: Examples, scores: Floats | None = None) -> Outputs:
        """A row's target is its events for a unit of exposure, and it weighs by its exposure."""
        sets = RiskSets(examples.y, examples.weight)
        exposure = sets.cumulative_hazard(self._guided(examples))[sets.place]
        exposure /= np.average(exposure, weights=sets.weight)
        exposure = np.maximum(exposure, LEAST_EXPOSURE * ~sets.happened)
        task = Task(self, (sets.happened / exposure)[None], sets.weight * exposure)
        return TimedOutputs(task, [examples.target], examples.y, np.atleast_2d, sets=sets)

    def signals(self, examples: Examples) -> Iterable[Floats]:
        """Martingale residuals: a row's events, less those that any row would have in its time."""
        sets = RiskSets(examples.y, examples.weight)
        return [sets.happened - sets.cumulative_hazard(np.zeros(len(examples.y)))[sets.place]]

    def final_weights(
        self, outputs: Outputs, fits: Sequence[Fitted], held: Floats
    ) -> tuple[list[list[float]], float]:
        """The best hazard ratios by the lightly penalised partial likelihood, to three digits."""
        assert isinstance(outputs, TimedOutputs)
        design, start, signs = fits[0].design[1:], fits[0].weights[1:], fits[0].signs[1:]
        weights = outputs.sets.best_weights(design.astype(np.float64), held[0], signs, start)
        return [[*map(round_multiplier, weights.tolist())]], 1.0

    def final_base(
        self, outputs: Outputs, fits: Sequence[Fitted], scores: Floats, noise: float
    ) -> list[float]:
        """Any base fits as well as another. This one gives the row of mean score a hazard of 1."""
        assert isinstance(outputs, TimedOutputs)
        return [round_multiplier(-float(np.average(scores[0], weights=outputs.sets.weight)))]

    def metrics(self, folds: Sequence[Fold]) -> Metrics:
        """Concordance, over the pairs within each fold, so that one refit scored both rows."""
        right = pairs = 0.0
        for rules, _, test in folds:
            weight = np.ones(len(test.y)) if test.weight is None else np.asarray(test.weight, float)
            own = pair_counts(test.y, rules.scores(test.X)[:, 0], weight)
            right, pairs = right + own[0].sum(), pairs + own[1].sum()
        return {"concordance": (float(right / pairs) if pairs else np.nan, 0.5)}

    def quality(self, y: NDArray[Any], scores: Floats, weight: Floats) -> float:
        """Concordance. `y` has signed times."""
        return concordance(y, scores[:, 0], weight)

    def estimate(self, scores: Floats, best: Floats, weight: Floats, explained: float) -> float:
        """Concordance, if events came as `best` says.

        A row then has its event before another about as often as its hazard times the exposure
        that the two share.
        """
        rows = slice(None, None, math.ceil(len(weight) / PAIRED_ROWS))
        own = scores[0, rows].round(6)
        first = np.exp(best[0, rows])[:, None] * np.minimum.outer(weight[rows], weight[rows])
        return float(np.average(np.sign(own[:, None] - own), weights=first) + 1) / 2

    def _guided(self, examples: Examples) -> Floats:
        """The guide's scores, which are shifted so that no hazard overflows."""
        if self.guide is None:
            return np.zeros(len(examples.y))
        scores = self.guide.scores(examples.table)[:, 0]
        return scores - scores.max()
