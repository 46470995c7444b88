"""New weights for given rules, from rows that are pooled by the rules that hold on them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import Space
from syllog.learn.constraints.start import Start
from syllog.learn.finishing import Finisher
from syllog.learn.kernels import start_workers
from syllog.learn.large.population import PooledRows
from syllog.learn.learner import Settings
from syllog.learn.objectives.squared_error import LEAST_NOISE
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.candidates import Candidates, Manners
from syllog.learn.search.draft import Draft, Limits
from syllog.learn.search.proof import RIDGE
from syllog.rules import RuleSet

# The most passes over the classes. In a pass, each class is refitted while the others are held.
SWEEPS = 40
# The passes end when one lowers the loss by less than this many nats for each row.
CONVERGED = 1e-7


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
        candidates = Candidates(space, space.data, sample.weight, Manners(rows=1), workers)
        draft, before = Draft(candidates, task, given, Limits(0, 0), RIDGE), np.inf
        for _ in range(SWEEPS):
            draft.converge(sweeps=1)
            loss = task.surprise(draft.scores()) / task.weight.sum()
            if before - loss < CONVERGED:
                break
            before = loss
        model = draft.model
        del draft  # It holds a copy of the pools' truth, and the finisher makes another.
        statements = Finisher(outputs, candidates, given, start).statements(model)
    return RuleSet(statements, start.header(statements))
