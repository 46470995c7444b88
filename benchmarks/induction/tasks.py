"""Random DNFs over fair coins, written apart from the prior that the network was trained on."""

from dataclasses import dataclass

import numpy as np

N_VARIABLES = 12
N_ROWS = 256
EVERY_ROW = (np.arange(2**N_VARIABLES)[:, None] >> np.arange(N_VARIABLES) & 1).astype(bool)


@dataclass(frozen=True)
class Setting:
    """Without `clauses` and `literals`, a rule has 1 to 3 clauses of 2 or 3 literals.

    A distractor equals the label with the chance `rho`; in the test rows, `1 - rho` if `reverse`.
    """

    clauses: int | None = None
    literals: int | None = None
    noise: float = 0.0
    distractors: int = 0
    rho: float = 0.5
    reverse: bool = False


def draw_task(setting, seed):
    """X and noisy y to learn from; then every row of the truth table, with its clean label."""
    rng = np.random.default_rng(seed)
    truth = np.zeros(len(EVERY_ROW), dtype=bool)
    while truth.min() == truth.max():
        truth[:] = False
        for _ in range(setting.clauses or rng.integers(1, 4)):
            chosen = rng.choice(N_VARIABLES, setting.literals or rng.integers(2, 4), replace=False)
            truth |= (EVERY_ROW[:, chosen] == (rng.random(len(chosen)) < 0.5)).all(axis=1)
    rows = rng.integers(len(EVERY_ROW), size=N_ROWS)
    y = truth[rows] ^ (rng.random(N_ROWS) < setting.noise)
    order = rng.permutation(N_VARIABLES + setting.distractors)

    def with_distractors(X, labels, rho):
        copies = labels[:, None] == (rng.random((len(X), setting.distractors)) < rho)
        return np.hstack([X, copies])[:, order]

    X = with_distractors(EVERY_ROW[rows], y, setting.rho)
    X_test = with_distractors(EVERY_ROW, truth, 1 - setting.rho if setting.reverse else setting.rho)
    return X, y, X_test, truth


def stratified_samples(y, share, count):
    """Masks of `count` disjoint samples, each with that share of every class."""
    order = np.random.default_rng(0).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    fold = np.empty(len(y), dtype=int)
    fold[order] = np.arange(len(y)) % round(1 / share)
    return [fold == number for number in range(count)]
