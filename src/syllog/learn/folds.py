"""Dealing rows into folds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def assign_folds(strata: NDArray[Any], folds: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Deal rows out in the order of their class or number, so that all folds look alike."""
    fold_of = np.empty(len(strata), dtype=np.intp)
    fold_of[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % folds
    return fold_of
