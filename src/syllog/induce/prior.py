"""The prior: random Boolean tables, and random ways in which a label depends on them.

A table is `int8` shaped (variables, rows): +1 is true, -1 false and 0 missing. Of `V` variables,
literal `v` says that variable `v` is true and literal `V + v` that it is false; a missing value
satisfies neither.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from syllog.induce.tallies import MAX_COUNTED

MAX_CLAUSES = 8
_N_FACTORS = 3
_CLAUSE_COUNT_SHARES = np.cumsum([0.2, 0.23, 0.22, 0.17, 0.08, 0.05, 0.025])
_CLAUSE_LENGTH_SHARES = np.cumsum([0.1, 0.36, 0.39, 0.13])

Clauses = list[NDArray[np.intp]]


@dataclass(frozen=True)
class Task:
    """A table and its label.

    Attributes:
        table: (variables, rows).
        clean: The chance that each row is positive, before label noise.
        chance: The same after label noise.
        clauses: The literals of each clause, if the clean label is exactly a DNF, or is one
            together with a counting clause.
        counted: The literals of the counting clause, if there is one.
        exactly: Whether that clause asks for exactly k of them, and not for at least k.
    """

    table: NDArray[np.int8]
    clean: NDArray[np.floating]
    chance: NDArray[np.floating]
    clauses: Clauses | None = None
    counted: tuple[int, ...] = ()
    exactly: bool = False


def signed(truth: NDArray[np.bool_]) -> NDArray[np.int8]:
    return truth.view(np.int8) * np.int8(2) - np.int8(1)


def literals_of(table: NDArray[np.int8]) -> NDArray[np.bool_]:
    return np.concatenate([table > 0, table < 0])


def holds(clauses: Iterable[Iterable[int]], literals: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether any clause holds in each row of `literals`, shaped (literals, rows)."""
    result = np.zeros(literals.shape[1], dtype=bool)
    for clause in clauses:
        result |= literals[list(clause)].all(axis=0)
    return result


def coin_task(rng: Generator, n_variables: int, n_rows: int, most_noise: float) -> Task:
    """Independent fair coins under a DNF whose literals are drawn without a look at the rows."""
    table = signed(rng.integers(0, 2, (n_variables, n_rows), dtype=bool))
    clauses = []
    for length in _clause_lengths(rng):
        variables = rng.permutation(n_variables)[:length]
        clauses.append(variables + n_variables * (rng.random(len(variables)) < 0.5))
    clean = holds(clauses, literals_of(table)).astype(np.float32)
    noise = most_noise * rng.random()
    return Task(table, clean, noise + (1 - 2 * noise) * clean, clauses)


def rule_task(rng: Generator, n_variables: int, n_rows: int, most_noise: float) -> Task:
    """Mixed columns under a DNF, with noise that may differ between the classes."""
    table, _ = _mixed_table(rng, n_variables, _normal(rng, _N_FACTORS, n_rows))
    literals = literals_of(table)
    clauses = _occurring_clauses(rng, literals, _clause_lengths(rng))
    clean = holds(clauses, literals).astype(np.float32)
    gained, lost = most_noise * rng.random(2) ** 2
    return Task(table, clean, gained + (1 - gained - lost) * clean, clauses)


def counting_task(rng: Generator, n_variables: int, n_rows: int, most_noise: float) -> Task:
    """At least k, or exactly k, of some literals; in a quarter of tasks, or a few conjunctions."""
    if rng.random() < 0.55:
        table = signed(rng.integers(0, 2, (n_variables, n_rows), dtype=bool))
    else:
        table, _ = _mixed_table(rng, n_variables, _normal(rng, _N_FACTORS, n_rows))
    literals = literals_of(table)
    size = rng.integers(3, 8) if rng.random() < 0.9 else rng.integers(8, MAX_COUNTED + 1)
    counted = _distinct_literals(rng, literals, int(size))
    counts = literals[counted].sum(axis=0)
    exactly = len(counted) > 2 and rng.random() < 0.2
    # Any k that splits the rows will do. Those that leave a plain AND or OR are drawn less often.
    ks = np.arange(1, len(counted) + 1)
    passing = counts == ks[:, None] if exactly else counts >= ks[:, None]
    share = passing.mean(axis=1)
    odds = np.where((share > 0.03) & (share < 0.97), 1.0, 0.02)
    odds[-1] *= 0.0 if exactly else 0.3
    odds[0] *= 1.0 if exactly else 0.3
    fired = passing[rng.choice(len(ks), p=odds / odds.sum())]
    n_clauses = rng.integers(1, 3) if rng.random() < 0.25 else 0
    clauses = _occurring_clauses(rng, literals, rng.integers(2, 4, n_clauses))
    clean = (fired | holds(clauses, literals)).astype(np.float32)
    noise = most_noise * rng.random()
    return Task(table, clean, noise + (1 - 2 * noise) * clean, clauses, tuple(counted), exactly)


def _distinct_literals(rng: Generator, literals: NDArray[np.bool_], size: int) -> list[int]:
    """Up to `size` literals, of which none is nearly constant or nearly decided by another."""
    signs = signed(literals).astype(np.float32)
    chosen = [int(np.abs(signs.mean(axis=1) + rng.uniform(-1, 1, len(signs))).argmin())]
    for literal in rng.permutation(len(literals))[: 6 * size].tolist():
        alike = np.abs(signs[chosen] @ signs[literal]).max() / literals.shape[1]
        if len(chosen) < size and abs(signs[literal].mean()) < 0.8 and alike < 0.6:
            chosen.append(literal)
    return chosen


def negated_rule_task(rng: Generator, n_variables: int, n_rows: int) -> Task:
    """The rows that a DNF leaves out are the positive ones."""
    task = rule_task(rng, n_variables, n_rows, 0.35 * (rng.random() < 0.6))
    return replace(task, clean=1 - task.clean, chance=1 - task.chance, clauses=None)


def score_task(rng: Generator, n_variables: int, n_rows: int) -> Task:
    """A logistic label on a sum of linear effects and conjunctions: only roughly a DNF."""
    table, latent = _mixed_table(rng, n_variables, _normal(rng, _N_FACTORS, n_rows))
    literals = literals_of(table)
    n_effects = rng.integers(2, 13)
    effects = latent[rng.integers(0, n_variables, n_effects)]
    steps = table[rng.integers(0, n_variables, n_effects)]
    terms = np.where(rng.random((n_effects, 1)) < rng.random(), effects, steps)
    score = (rng.standard_normal(n_effects) * rng.uniform(0.5, 1) ** np.arange(n_effects)) @ terms
    for clause in _occurring_clauses(rng, literals, rng.integers(2, 4, rng.integers(0, 4))):
        score += rng.normal(0, 2.5) * literals[clause].all(axis=0)
    cut = np.sort(score)[int((1 - _positive_share(rng)) * n_rows)]
    sharpness = np.exp(rng.uniform(np.log(1.0), np.log(20)))
    chance = expit(sharpness * (score - cut) / (score.std() + 1e-6))
    return Task(table, chance, chance)


def symptom_task(rng: Generator, n_variables: int, n_rows: int) -> Task:
    """The label comes first and shifts the columns, so its symptoms are all there is to use."""
    label = rng.random(n_rows) < _positive_share(rng)
    factors = _normal(rng, _N_FACTORS, n_rows)
    strength = np.exp(rng.uniform(np.log(0.25), np.log(1.8)))
    shifts = strength * rng.standard_normal(n_variables)
    shifts *= rng.random(n_variables) < rng.uniform(0.15, 1.2)
    severity = label * (1 + rng.uniform(0, 0.6) * rng.standard_normal(n_rows))
    shift = np.outer(shifts, severity - severity.mean()).astype(np.float32)
    table, _ = _mixed_table(rng, n_variables, factors, shift)
    noise = 0.15 * rng.random() ** 2
    clean = label.astype(np.float32)
    return Task(table, clean, noise + (1 - 2 * noise) * clean)


def _normal(rng: Generator, *shape: int) -> NDArray[np.float32]:
    return rng.standard_normal(shape, dtype=np.float32)


def _positive_share(rng: Generator) -> float:
    return float(np.clip(rng.beta(2.5, 2.5), 0.04, 0.96))


def _clause_lengths(rng: Generator) -> NDArray[np.intp]:
    """Lengths of 1 to 5: all alike in some rules, and seldom 1 where there are many clauses."""
    count = 1 + np.searchsorted(_CLAUSE_COUNT_SHARES, rng.random())
    draws = np.full(count, rng.random()) if rng.random() < 0.3 else rng.random(count)
    lengths = 1 + np.searchsorted(_CLAUSE_LENGTH_SHARES, draws)
    return np.maximum(lengths, 1 + (count > 3) + (count > 5))


def _occurring_clauses(
    rng: Generator, literals: NDArray[np.bool_], lengths: NDArray[np.intp]
) -> Clauses:
    """Clauses that each hold in some row, and in which every literal cuts some rows."""
    clauses = []
    favourites = rng.integers(0, len(literals), rng.integers(12, 80))
    for length in lengths:
        seed_row = literals[favourites, rng.integers(literals.shape[1])]
        chosen: list[int] = []
        kept = np.ones(literals.shape[1], dtype=bool)
        n_kept = len(kept)
        for literal in rng.permutation(favourites[seed_row])[: 3 * length]:
            narrower = kept & literals[literal]
            n_narrower = int(np.count_nonzero(narrower))
            if 0.02 * len(kept) < n_narrower < 0.88 * n_kept and len(chosen) < length:
                chosen.append(literal)
                kept, n_kept = narrower, n_narrower
        if chosen:
            clauses.append(np.array(chosen))
    return clauses


def _mixed_table(
    rng: Generator,
    n_variables: int,
    factors: NDArray[np.float32],
    shift: NDArray[np.float32] | None = None,
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Yes/no columns, one-hot groups and nested thresholds, cut from correlated normal columns.

    Returns the table, and for each variable the column that it was cut from.
    """
    starts = rng.random(n_variables) < rng.choice([0.1, 0.2, 0.3, 0.5, 1.0])
    starts[0] = True
    column = np.cumsum(starts) - 1
    n_columns, n_rows = column[-1] + 1, factors.shape[1]
    loadings = _normal(rng, n_columns, _N_FACTORS) * np.float32(max(0, rng.uniform(-0.4, 1)))
    latent = _normal(rng, n_columns, n_rows) + loadings @ factors
    if shift is not None:
        latent += shift[:n_columns]
    latent = (latent / latent.std(axis=1, keepdims=True))[column]
    low, high = _intervals(rng, column, np.flatnonzero(starts))
    table = signed((latent > low[:, None]) & (latent <= high[:, None]))
    if rng.random() < 0.25:
        rates = 0.4 * rng.random((n_columns, 1)) ** 3
        table *= (rng.random((n_columns, n_rows), dtype=np.float32) >= rates)[column]
    return table, latent


def _intervals(
    rng: Generator, column: NDArray[np.intp], starts: NDArray[np.intp]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each variable, the part of its standard normal column in which it is true."""
    size = np.bincount(column)[column]
    place = np.arange(len(column)) - starts[column]
    one_hot = (rng.random(len(starts)) < rng.uniform(-0.3, 1.3))[column] & (size > 2)
    skew = np.exp(rng.uniform(0, 1.2) * rng.standard_normal(len(starts)))[column]
    low = np.where(one_hot, place / size, (place + 1) / (size + 1)) ** skew
    high = np.where(one_hot, (place + 1) / size, 1.0) ** skew
    return ndtri(low).astype(np.float32), ndtri(high).astype(np.float32)
