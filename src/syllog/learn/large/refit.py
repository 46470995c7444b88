"""New weights for given rules, from rows that are grouped by the rules that hold on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.amounts import noise_of
from syllog.learn.constraints import Space
from syllog.learn.kernels import start_workers
from syllog.learn.learner import Settings
from syllog.learn.losses import Floats
from syllog.learn.outputs import Outputs
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.draft import Draft
from syllog.learn.search.proposals import Effort, Search
from syllog.learn.start import Start
from syllog.rules import RuleSet
from syllog.tables import Table

SWEEPS = 40  # over the classes, each of which is fitted with the others held
CONVERGED = 1e-7  # nats a row


@dataclass(frozen=True, eq=False)
class Groups:
    """`truth` is (score rules, groups). `y` is a group's class position, or its mean."""

    truth: NDArray[np.float32]
    y: NDArray[Any]
    weight: Floats


def refit(
    rules: RuleSet, held: NDArray[np.bool_], sample: Examples, groups: Groups, settings: Settings
) -> RuleSet:
    """Keep the rules as a fit keeps `start_from`, under the same constraints, and add none."""
    constraints = settings.constraints_on(sample)
    sample = replace(sample, names=tuple(x for x in sample.names if x in rules.columns_used))
    outputs = Outputs(sample)
    space = Space(sample, constraints, settings.max_conditions)
    start = Start(rules, held, sample, space, outputs.labels, outputs.unit)
    no_rows = sample.table.take(slice(0))
    table = Table(no_rows.names, len(groups.y), lambda at: no_rows[no_rows.names[at]])
    noise = None
    if sample.classes is None:
        noise = noise_of(sample.y - rules.predict(sample.table), sample.weight, outputs.unit)
    outputs = outputs.on(replace(sample, table=table, y=groups.y, weight=groups.weight), noise)
    given, task = replace(start.given(no_rows), truth=groups.truth), outputs.task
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
        return outputs.to_rules(draft, space, start)
