"""Batches of synthetic episodes: rows to learn a rule from, and held-back rows to score it on."""

from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from syllog.induce import prior
from syllog.induce.prior import MAX_CLAUSES, Task

HELD_BACK_ROWS = 112
_MOST_CELLS = 60_000  # in one episode, to bound the cost of a step
# Below this many rows nothing in the data tells a steady distractor from a cause.
_ROWS_TO_EXPOSE_A_DISTRACTOR = 80


@dataclass(frozen=True)
class Episodes:
    """Episodes of one size.

    Attributes:
        table: (episodes, variables, rows) of +1, -1 and 0 for missing.
        labels: (episodes, rows) of 0 and 1, with noise.
        held_table: (episodes, variables, held-back rows).
        held_clean: (episodes, held-back rows), the chance of a positive before label noise.
        held_chance: The same after label noise.
        clauses: (episodes, MAX_CLAUSES, literals), the true DNF; all 0 where there is none.
        counted: (episodes, literals), those of the true counting clause; likewise.
        exactly: (episodes,), 1 where that clause asks for exactly k of them.
    """

    table: Tensor
    labels: Tensor
    held_table: Tensor
    held_clean: Tensor
    held_chance: Tensor
    clauses: Tensor
    counted: Tensor
    exactly: Tensor

    def to(self, device: torch.device) -> "Episodes":
        return Episodes(*(getattr(self, part.name).to(device) for part in fields(self)))


def draw_episodes(
    rng: Generator, count: int, spurious: bool = True, counting: bool = False
) -> Episodes:
    """`count` episodes of a random size: 6 to 400 variables and 6 to 2,000 rows.

    With `counting`, some of their rules have a counting clause.
    """
    n_rows = _from_quantiles(rng, [6, 18, 32, 64, 130, 200, 260, 330, 550, 2000])
    n_variables = _from_quantiles(rng, [6, 11, 13, 18, 26, 36, 50, 72, 110, 400])
    n_variables = min(n_variables, _MOST_CELLS // (n_rows + HELD_BACK_ROWS))
    drawn = [_draw_episode(rng, n_variables, n_rows, spurious, counting) for _ in range(count)]
    tables = np.stack([task.table for task, _ in drawn])
    clauses = np.zeros((count, MAX_CLAUSES, 2 * n_variables), dtype=np.float32)
    counted = np.zeros((count, 2 * n_variables), dtype=np.float32)
    for episode, (task, _) in enumerate(drawn):
        counted[episode, list(task.counted)] = 1
        for number, clause in enumerate(task.clauses or ()):
            clauses[episode, number, clause] = 1
    parts = [
        tables[..., :n_rows],
        [labels for _, labels in drawn],
        tables[..., n_rows:],
        [task.clean[n_rows:] for task, _ in drawn],
        [task.chance[n_rows:] for task, _ in drawn],
        clauses,
        counted,
        [task.exactly for task, _ in drawn],
    ]
    return Episodes(*(torch.from_numpy(np.array(part, dtype=np.float32)) for part in parts))


def _from_quantiles(rng: Generator, quantiles: list[int]) -> int:
    """A size whose logarithm is uniform between each two of these evenly spaced quantiles."""
    place = rng.uniform(0, len(quantiles) - 1)
    return round(np.exp(np.interp(place, np.arange(len(quantiles)), np.log(quantiles))))


def _draw_episode(
    rng: Generator, n_variables: int, n_rows: int, spurious: bool, counting: bool
) -> tuple[Task, NDArray[np.bool_]]:
    n_causes = n_variables
    if spurious and 8 < n_variables < 80 and rng.random() < 0.2:
        n_causes = int(rng.integers(6, min(n_variables, 21)))
    exact = n_causes < n_variables
    # A count of many literals can be told from chance only among several rows for each variable.
    if counting and rng.random() < (0.4 if n_rows >= max(48, 3 * n_causes) else 0.08):
        most_noise = 0.08 * (rng.random() < 0.25) if exact else 0.25 * (rng.random() < 0.4)
        task = prior.counting_task(rng, n_causes, n_rows + HELD_BACK_ROWS, most_noise)
    else:
        task = _draw_task(rng, n_causes, n_rows + HELD_BACK_ROWS, exact)
    labels = rng.random(n_rows) < task.chance[:n_rows]
    if exact:
        task = _with_distractors(rng, task, labels, n_variables - n_causes)
    return task, labels


def _draw_task(rng: Generator, n_variables: int, n_rows: int, exact: bool) -> Task:
    """Distractors go with an `exact` DNF: only a better explanation can show them up."""
    if exact:
        make = prior.coin_task if rng.random() < 0.8 else prior.rule_task
        return make(rng, n_variables, n_rows, 0.08 * (rng.random() < 0.25))
    kind = rng.random()
    enough_rows = n_rows - HELD_BACK_ROWS >= 3 * n_variables
    if kind < (0.08 if not enough_rows else 0.55 if n_variables <= 20 else 0.15):
        return prior.coin_task(rng, n_variables, n_rows, 0.38 * (rng.random() < 0.7))
    kind = rng.random()
    if kind < 0.3:
        return prior.rule_task(rng, n_variables, n_rows, 0.35 * (rng.random() < 0.6))
    if kind < 0.4:
        return prior.negated_rule_task(rng, n_variables, n_rows)
    make_rough = prior.score_task if kind < 0.72 else prior.symptom_task
    return make_rough(rng, n_variables, n_rows)


def _with_distractors(rng: Generator, task: Task, labels: NDArray[np.bool_], count: int) -> Task:
    """Add noisy copies of the label, whose agreement with it depends on the environment.

    The given rows are one environment, or two halves with opposite correlations. The held-back
    rows are another, in which the copies say nothing.
    """
    n_rows = len(labels)
    agreement = np.empty((count, n_rows), dtype=np.float32)
    spread = rng.choice([0, 0.1]) * rng.standard_normal((count, 1))
    agreement[:] = np.clip(rng.uniform(0.55, 0.93) + spread, 0.5, 0.95)
    if n_rows < _ROWS_TO_EXPOSE_A_DISTRACTOR or rng.random() < 0.1:
        agreement[:, n_rows // 2 :] = 1 - agreement[:, n_rows // 2 :]
    given = labels == (rng.random(agreement.shape, dtype=np.float32) < agreement)
    held = rng.integers(0, 2, (count, HELD_BACK_ROWS), dtype=bool)
    copies = prior.signed(np.concatenate([given, held], axis=1) ^ (rng.random((count, 1)) < 0.5))
    n_causes = len(task.table)
    clauses = [clause + count * (clause >= n_causes) for clause in task.clauses or ()]
    counted = tuple(literal + count * (literal >= n_causes) for literal in task.counted)
    table = np.concatenate([task.table, copies])
    return replace(task, table=table, clauses=clauses, counted=counted)
