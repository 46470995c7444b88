"""New weights for given rules, from rows that are pooled by the rules that hold on them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import Space
from syllog.learn.constraints.start import Start
from syllog.learn.kernels import start_workers
from syllog.learn.large.population import PooledRows
from syllog.learn.learner import Settings
from syllog.learn.objectives.squared_error import LEAST_NOISE
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.draft import Draft
from syllog.learn.search.proposals import Effort, Search
from syllog.rules import RuleSet

SWEEPS = 40  # over the classes, each of which is fitted with the others held
CONVERGED = 1e-7  # nats a row


def refit(
    rules: RuleSet, held: NDArray[np.bool_], sample: Examples, pools: PooledRows, settings: Settings
) -> RuleSet:
    """Keep the rules as a fit keeps `start_from`, under the same constraints, and add none."""
    constraints = settings.constraints_on(sample)
    sample = replace(sample, names=tuple(x for x in sample.names if x in rules.columns_used))
    objective = settings.objective_on(sample)
    noise = objective.noise(rules, sample, LEAST_NOISE)
    outputs = objective.outputs(sample).on(pools.y, pools.weight, noise)
    space = Space(sample, objective, constraints, settings.max_conditions)
    start = Start(rules, held, sample, space, outputs)
    given, task = (
        replace(start.given(sample.table.take(slice(0))), truth=pools.truth),
        outputs.task,
    )
    with start_workers(1) as workers:
        search = Search(space.data, space, Effort(1.0, 1, True), np.random.default_rng(0), workers)
        draft, before = Draft(search, task, given, 0), np.inf
        for _ in range(SWEEPS):
            for output in range(len(draft.fits)):
                draft.refit(output, tolerance=1e-4)
            loss = task.surprise(draft.scores) / task.weight.sum()
            if before - loss < CONVERGED:
                break
            before = loss
        return draft.to_rules(outputs, start)
