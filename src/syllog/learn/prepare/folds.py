"""Dealing rows into folds."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.tables import Categories, Numbers


def assign_folds(
    strata: NDArray[Any], folds: int, rng: np.random.Generator, groups: NDArray[Any] | None = None
) -> NDArray[np.intp]:
    """Deal rows out in the order of their class or number, so that all folds look alike.

    Rows with the same value in `groups` go into one fold. With fewer groups than folds, the last
    folds stay empty.
    """
    if groups is None:
        fold_of = np.empty(len(strata), dtype=np.intp)
        fold_of[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % folds
        return fold_of
    group_of = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    sizes = np.bincount(group_of)
    order = np.lexsort((rng.random(len(sizes)), np.bincount(group_of, strata) / sizes))
    # Each round gives every fold one group. The rounds are shuffled, because the groups' means
    # seldom tie, and a fixed order would give the first fold the lowest mean of every round.
    rounds = np.arange(len(sizes)) // folds
    fold_of = np.empty(len(sizes), dtype=np.intp)
    fold_of[order[np.lexsort((rng.random(len(sizes)), rounds))]] = np.arange(len(sizes)) % folds
    return fold_of[group_of]


def group_codes(entity: Numbers | Categories) -> NDArray[np.intp]:
    """Number the entities from 0. A row whose entity is missing is an entity of its own."""
    values = entity.codes if isinstance(entity, Categories) else entity.values
    missing = entity.missing()
    codes = np.empty(len(values), dtype=np.intp)
    codes[~missing], distinct = pd.factorize(values[~missing])
    codes[missing] = len(distinct) + np.arange(missing.sum())
    return codes
