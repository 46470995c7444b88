"""From examples with signed times to rules that multiply a hazard, each with its baseline."""

from dataclasses import dataclass, replace
from functools import partial

from syllog.errors import SyllogError, quietly
from syllog.learn.fitted_path import FittedPath
from syllog.learn.learner import Settings, learn_rules, sketch
from syllog.learn.objectives.hazards import ProportionalHazards
from syllog.learn.prepare.examples import Examples
from syllog.learn.survival.follow_up import FollowUp
from syllog.learn.survival.risk_sets import RiskSets
from syllog.learn.survival.round_times import baseline_of, round_times
from syllog.rules import Baseline, RuleSet


@dataclass(frozen=True, kw_only=True)
class SurvivalPath(FittedPath):
    """The model of each size has a baseline of its own, which `baselines` has by that size."""

    baselines: dict[int, Baseline]

    def at_size(self, size: int) -> RuleSet:
        rules = super().at_size(size)
        baseline = self.baselines[max(own for own in self.baselines if own <= size)]
        return self.with_baseline(rules, baseline)

    def with_baseline(self, rules: RuleSet, baseline: Baseline) -> RuleSet:
        assert rules.header is not None
        return RuleSet(rules.statements, replace(rules.header, baseline=baseline), self.margins)


def learn_survival(examples: Examples, settings: Settings, names: FollowUp) -> SurvivalPath:
    """Sketch a model under the baseline of no rules, and then search under that of the sketch.

    Rows at high risk leave early, so the first baseline is too flat, and it makes every effect look
    weaker than it is. The sketch's weights do not rest on it, so the second baseline is close.
    """
    sets = RiskSets(examples.y, examples.weight)
    if not sets.happened.any():
        raise SyllogError(
            f"{names.event!r} marks no event in any row; give rows that had the event"
        )
    with quietly():  # The second search gives the warnings.
        guide = sketch(examples, replace(settings, objective=ProportionalHazards()))
    path = learn_rules(examples, replace(settings, objective=ProportionalHazards(guide=guide)))
    baseline_for = partial(baseline_of, sets, times=round_times(sets), names=names)
    baselines = {}
    with quietly():
        for size, *_ in path.alternatives:
            scores = path.at_size(size).scores(examples.table)
            baselines[size] = baseline_for(scores[:, 0])
    found = SurvivalPath(**vars(path), baselines=baselines)
    return replace(found, rules=found.at_size(found.chosen))
