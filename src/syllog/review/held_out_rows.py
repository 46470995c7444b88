"""Which rows to hold out, so that they are as new to a refit as later rows will be to the model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.learn import are_counts, assign_folds, find_identifiers, moments_of
from syllog.review.dataset import Dataset
from syllog.tables import Numbers, Table, as_column, as_table

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Splits:
    """Ways to part a dataset into training rows and held-out rows.

    Attributes
    ----------
    train, test : arrays shaped (splits, rows)
        Whether each row is on that side. Where counts were split, how much of its count is.
    how : str
        Words for what was kept apart, to follow "held-out rows". Empty for rows drawn at random.
    """

    dataset: Dataset
    train: NDArray[Any]
    test: NDArray[Any]
    how: str = ""

    @property
    def of_counts(self) -> bool:
        return self.test.dtype != bool

    def part(self, side: NDArray[Any]) -> Dataset:
        """The rows on one side of one split."""
        rows = self.dataset.take(side > 0)
        if self.of_counts and rows.weight is not None:
            return replace(rows, weight=pd.Series(side[side > 0], name=rows.weight.name))
        return rows


def split(dataset: Dataset, strata: NDArray[Any], rng: np.random.Generator) -> Splits:
    """Hold out the latest rows if the dataset has a time, and else each fifth of it in turn."""
    if dataset.time is not None:
        return _latest(dataset, strata, rng)
    return deal(dataset, strata, FOLDS, rng)


def deal(dataset: Dataset, strata: NDArray[Any], folds: int, rng: np.random.Generator) -> Splits:
    """Hold out each fold in turn. An entity's rows stay together, and counts are split."""
    each_fold = np.arange(folds)[:, None]
    if (entities := dataset.entity_codes()) is not None:
        test = assign_folds(strata, folds, rng, entities) == each_fold
        return Splits(dataset, ~test, test, f", keeping the rows of each {dataset.entity} together")
    if holds_counts(dataset):
        counts = np.asarray(dataset.weight, dtype=np.int64)
        shares = rng.multinomial(counts, np.full(folds, 1 / folds)).T
        return Splits(dataset, counts - shares, shares, ", taking the weights as counts")
    _, first, copy_of = np.unique(copies_of(dataset.X), return_index=True, return_inverse=True)
    test = assign_folds(strata[first], folds, rng)[copy_of] == each_fold
    return Splits(dataset, ~test, test)


def holds_counts(dataset: Dataset) -> bool:
    """As the learner sees it: a row number does not make equal rows differ."""
    if dataset.weight is None:
        return False
    table = as_table(dataset.X)
    left_out = find_identifiers(table)
    names = [name for name in table.names if name not in left_out]
    usable = Table(names, table.n_rows, lambda at: table[names[at]])
    return are_counts(usable, dataset.y, dataset.weight)


def copies_of(X: pd.DataFrame) -> NDArray[Any]:
    """A key for each row. Where rows are too varied to repeat by chance, copies share one."""
    pairs = len(X) ** 2 / 2
    for name in X:
        pairs *= (X[name].value_counts(normalize=True, dropna=False) ** 2).sum()
        if pairs < 1:  # Further columns could only make a chance repeat rarer.
            return np.asarray(pd.util.hash_pandas_object(X, index=False))
    return np.arange(len(X))


def _latest(dataset: Dataset, strata: NDArray[Any], rng: np.random.Generator) -> Splits:
    """Train on the past and test on the latest fifth. No entity is on both sides."""
    assert dataset.time is not None
    is_late = _is_late(dataset.time)
    how = f", the latest by {dataset.time.name!r}"
    if (entities := dataset.entity_codes()) is None:
        return Splits(dataset, ~is_late[None], is_late[None], how)
    how += f", with no {dataset.entity} on both sides"
    test = is_late[None]
    if np.isin(entities[~is_late], entities[is_late]).mean() > 1 / 2:
        # Most entities last into the latest rows. Holding them all out would leave little to learn
        # from, so they take turns.
        fold_of = assign_folds(strata[is_late], FOLDS, rng, entities[is_late])
        test = np.zeros((fold_of.max() + 1, len(is_late)), dtype=bool)
        test[fold_of, np.flatnonzero(is_late)] = True
    train = np.array([~is_late & ~np.isin(entities, entities[held]) for held in test])
    return Splits(dataset, train, test, how)


def _is_late(time: pd.Series) -> NDArray[np.bool_]:
    """About the latest fifth. Rows of one moment stay together, and one with no time is early."""
    data = as_column(time, str(time.name))
    if (read := moments_of(str(time.name), data)) is not None:
        data = Numbers(read)
    if not isinstance(data, Numbers) or len(np.unique(data.values[~data.missing()])) < 2:
        raise SyllogError(
            f"{time.name!r} cannot put the rows in order of time; "
            "name a column of dates or numbers that differ"
        )
    moments, counts = np.unique(data.values[~data.missing()], return_counts=True)
    share_after = 1 - counts.cumsum()[:-1] / counts.sum()
    return data.values > moments[np.abs(share_after - 1 / FOLDS).argmin()]
