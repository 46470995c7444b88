"""Tasks with known rules, written apart from the prior that the network was trained on."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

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


def m_of_n(seed, plain=False):
    """At least m of n literals, for n from 3 to 7. Like `draw_task`, and then n.

    With `plain`, m may also be 1 or n, which makes a plain OR or AND.
    """
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 8)
    m = rng.integers(1, n + 1) if plain else rng.integers(2, n)
    chosen = rng.choice(N_VARIABLES, n, replace=False)
    truth = (EVERY_ROW[:, chosen] == (rng.random(n) < 0.5)).sum(axis=1) >= m
    rows = rng.integers(len(EVERY_ROW), size=N_ROWS)
    while truth[rows].min() == truth[rows].max():
        rows = rng.integers(len(EVERY_ROW), size=N_ROWS)
    return EVERY_ROW[rows], truth[rows], EVERY_ROW, truth, n


def monk(number, seed):
    """MONK-1 or MONK-2, from a random sample of their usual size. Likewise, with their size."""
    values = np.array(list(itertools.product(*map(range, (3, 3, 2, 3, 4, 2))))) + 1
    if number == 1:
        truth, n_rows, size = (values[:, 0] == values[:, 1]) | (values[:, 4] == 1), 124, 7
    else:
        truth, n_rows, size = (values == 1).sum(axis=1) == 2, 169, 12
    X = pd.DataFrame(values, columns=[f"a{at}" for at in range(1, 7)]).astype("category")
    rows = np.random.default_rng(seed).permutation(len(X))[:n_rows]
    return X.iloc[rows], truth[rows], X, truth, size


def parity(seed):
    """The whole table of ten bits, labelled by the parity of four. Likewise."""
    X = EVERY_ROW[: 2**10, :10]
    truth = X[:, np.random.default_rng(seed).choice(10, 4, replace=False)].sum(axis=1) % 2 == 1
    return X, truth, X, truth, 4


def with_echoes(X, y, agreement, rng):
    """`X` and eight more columns, each of which is the label with the chance `agreement`.

    Otherwise it is another class.
    """
    classes, codes = np.unique(y, return_inverse=True)
    echoes = {}
    for number in range(8):
        shift = rng.integers(1, len(classes), len(y)) * (rng.random(len(y)) >= agreement)
        echoes[f"echo{number}"] = classes[(codes + shift) % len(classes)]
    return X.assign(**echoes)


def stratified_samples(y, share, count):
    """Masks of `count` disjoint samples, each with that share of every class."""
    order = np.random.default_rng(0).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    fold = np.empty(len(y), dtype=int)
    fold[order] = np.arange(len(y)) % round(1 / share)
    return [fold == number for number in range(count)]
