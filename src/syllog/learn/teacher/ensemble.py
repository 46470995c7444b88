"""A smooth, accurate ensemble for rules to imitate where the labels are few or noisy.

It averages boosted models, each trained without one fold of the rows. The folds stop the boosting
and give an honest loss. Steps start small and shallow, and grow for as long as they pay.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import Workers
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.binning import Binned
from syllog.learn.prepare.folds import assign_folds
from syllog.learn.teacher.trees import Bytes, Singles, Tests, add_trees, boost
from syllog.rules import Floats

ROUNDS = 36
PATIENCE = 3  # rounds without a better held-out loss
TREES = 8  # in one round, under one quadratic model of the loss
TRIES = 12  # random splits that a node chooses from
RIDGE = 1.0


@dataclass
class _Member:
    task: Task
    rng: np.random.Generator
    scores: Floats
    rounds: list[tuple[Tests, Singles]] = field(default_factory=list)  # (outputs, trees, ...)

    def advance(self, data: Binned, directions: NDArray[np.int64]) -> None:
        done = len(self.rounds)
        rate, inner = min(0.06 * 1.08**done, 0.3), 2 ** min(3 + done // 12, 5) - 1
        residual, hessian = (part.astype(np.float32) for part in self.task.derivatives(self.scores))
        shape = (len(residual), TREES)
        tests = np.zeros((*shape, inner, 3), dtype=np.int32)
        values = np.zeros((*shape, 2 * inner + 1), dtype=np.float32)
        draws = self.rng.integers(2**32, size=(*shape, inner, TRIES, 2), dtype=np.uint32)
        step = np.zeros_like(residual)
        pool = self._column_pool(len(data.columns))
        table = (data.bins, data.n_bins, data.n_levels, directions, pool)
        for k in range(len(residual)):
            boost(
                *table, residual[k], hessian[k], draws[k], rate, RIDGE, tests[k], values[k], step[k]
            )
        self.scores += step
        self.rounds.append((tests, values))

    def predict(self, bins: Bytes, n_rounds: int) -> Singles:
        total = np.zeros((len(self.scores), bins.shape[1]), dtype=np.float32)
        for tests, values in self.rounds[:n_rounds]:
            for k in range(len(total)):
                add_trees(bins, tests[k], values[k], total[k])
        return total

    def _column_pool(self, n_columns: int) -> Tests:
        """Half of the tries go to columns chosen lately, so that a wide table is not a lottery."""
        lately = [tests[..., 0].ravel() for tests, _ in self.rounds[-3:]]
        size = max(sum(map(len, lately)), 1)
        return np.concatenate([self.rng.integers(n_columns, size=size, dtype=np.int32), *lately])


@dataclass(frozen=True)
class Teacher:
    """`held_out` has each training row's scores from the member that did not train on it."""

    members: list[_Member]
    n_rounds: int
    constant: Floats
    held_out: Floats

    def scores(self, data: Binned, workers: Workers) -> Floats:
        each = workers.map(lambda member: member.predict(data.bins, self.n_rounds), self.members)
        scores: Floats = self.constant + sum(each) / len(each)
        return scores


def train_teacher(
    data: Binned,
    directions: NDArray[np.int64],
    task: Task,
    rng: np.random.Generator,
    workers: Workers,
    report: Callable[[float], None],
    groups: NDArray[np.intp] | None = None,
) -> Teacher:
    """Boost all members in step until their held-out loss stops falling.

    Rows of one group share a fold, or a member would be judged on entities that it has seen.
    """
    folds = 6 if data.n_rows < 5000 else 4
    if groups is not None and groups.max() == 0:  # a single entity cannot be held out
        groups = None
    fold_of = assign_folds(np.arange(1, len(task.targets) + 1) @ task.targets, folds, rng, groups)
    best = task.no_rules()
    constant = best[:, :1]
    members = [
        _Member(replace(task, weight=task.weight * (fold_of != fold)), child, best.copy())
        for fold, child in enumerate(rng.spawn(folds))
    ]
    best_round, best_loss = 0, task.surprise(best)
    for done in range(1, ROUNDS + 1):
        workers.map(lambda member: member.advance(data, directions), members)
        held_out = np.choose(fold_of, [member.scores for member in members])
        loss = task.surprise(held_out)
        if loss < best_loss:
            best_round, best_loss, best = done, loss, held_out
        if done == best_round + PATIENCE:
            break
        report(done / ROUNDS)
    return Teacher(members, best_round, constant, best)
