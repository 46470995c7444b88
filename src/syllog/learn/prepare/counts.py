"""Telling a table of counts from a table with survey weights, and turning counts into rows.

A count of 300 is the evidence of 300 rows. A survey weight of 300 is the evidence of one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import chdtr

from syllog.rules import Floats
from syllog.tables import Categories, Numbers, as_column, as_table

Codes = NDArray[np.intp]

MOST_COPIES = 100_000  # beyond this many rows, a fit is slower and hardly more precise
SMALL_COUNT = 5  # sparse tables of counts reach down to this, and survey weights seldom do
FEW_LABELS = 5  # with no more, a table of counts may list each cell once for every label
MANY_VALUES = 10  # a column with no more is no measurement, however short the table
MOST_REPEATS = 8  # dropping a column or two from a table of counts repeats its rows this often
RELATED_COLUMNS = 30  # how many times as often rows may repeat as independent columns suggest
# Rows count as merged if unmerged ones would repeat so evenly less often than this. The second
# limit is for weights that vary by more than their mean, as counts do and survey weights seldom do.
BY_CHANCE, BY_CHANCE_IF_SPREAD = 0.002, 0.1
SHORT = 50  # rows, which are too few for a survey and for that test


def are_counts(X: Any, y: Any, weight: Any) -> bool:
    """Whether the weights say how often each row occurred.

    Counts are whole numbers, and their table shows that equal rows were merged. Either it lists
    each combination of a few values once, or its counts reach down to a handful and its rows
    repeat less, or more evenly, than those of a sample would. Any other weights count only by
    their ratios.

    Parameters
    ----------
    X : table
        The columns to learn from, without identifiers.
    y : column
        The target.
    weight : column of numbers, or None
        The weight of each row. Rows of weight 0 play no part.
    """
    if weight is None:
        return False
    weight = np.asarray(weight, dtype=np.float64)
    rows = np.flatnonzero(weight > 0)
    weight = weight[rows]
    if len(rows) < 2 or (weight != np.rint(weight)).any() or not 1 < weight.max() < 2**53:
        return False
    table = as_table(X)
    columns = [codes_of(table[name].take(rows)) for name in table.names]
    labels = codes_of(as_column(y, "target").take(rows))
    cells = _combined(columns, len(rows))
    repeats = np.bincount(_combined([cells, labels]))
    n_rows, n_cells, n_distinct = len(rows), cells.max() + 1, len(repeats)
    # A measurement has a value of its own in most rows, so equal rows were not there to merge.
    if any(codes.max() + 1 > max(0.6 * n_rows, MANY_VALUES) for codes in columns):
        return False
    same_cell = float(np.prod([_chance_of_match(codes) for codes in columns]))
    same_row = same_cell * _chance_of_match(labels)
    if n_distinct == n_rows:
        # Unmerged rows would each have a twin about this often. In a full grid it is nearly 1.
        twins = (n_rows - 1) * (same_cell if n_cells == n_rows else same_row)
        has_row_for_each_label = labels.max() < FEW_LABELS and n_cells <= 0.7 * n_rows
        if twins >= 0.5 or has_row_for_each_label:
            return True
    claimed_pairs, expected_pairs = weight @ (weight - 1), weight.sum() ** 2 * same_row
    is_spread = weight.std() > weight.mean()
    limit = BY_CHANCE_IF_SPREAD if is_spread else BY_CHANCE
    return bool(
        weight.min() <= SMALL_COUNT
        and len(np.unique(weight)) > 2  # two values are more likely weights for two groups
        and n_rows <= MOST_REPEATS * n_distinct
        and claimed_pairs <= expected_pairs * RELATED_COLUMNS
        and ((is_spread and n_rows <= SHORT) or _chance_if_unmerged(repeats, same_row) < limit)
    )


def _chance_if_unmerged(repeats: Codes, same_row: float) -> float:
    """The chance that a sample's rows repeat as little as these, or as evenly.

    `repeats` says how often each distinct row is listed, and `same_row` is the chance that two
    rows match. A table of counts lists each once, or once for each value of a dropped column. In a
    sample, the repeats vary at least as much as Poisson counts above zero do.
    """
    n_distinct, mean = len(repeats), float(repeats.mean())
    if mean == 1:
        return float(np.exp(-same_row * n_distinct * (n_distinct - 1) / 2))
    rate = brentq(lambda rate: rate / -np.expm1(-rate) - mean, 1e-12, mean)
    variance = mean * (1 + rate - mean)
    return float(chdtr(n_distinct - 1, n_distinct * repeats.var() / variance))


def as_rows(counts: Floats) -> tuple[Codes, Floats]:
    """The position of each row, repeated by its count, and the count that each copy stands for.

    That is 1, unless there would be more than `MOST_COPIES` rows.
    """
    copies = np.ceil(counts * min(MOST_COPIES / counts.sum(), 1)).astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), copies)
    return rows, counts[rows] / copies[rows]


def codes_of(data: Numbers | Categories) -> Codes:
    """A number from 0 up for each distinct value. Missing is one value."""
    values = data.codes if isinstance(data, Categories) else data.values
    return np.unique(values, return_inverse=True)[1]


def _combined(columns: Sequence[Codes], n_rows: int = 1) -> Codes:
    """A code for each distinct combination of the columns' codes."""
    joint = np.zeros(n_rows, dtype=np.intp)
    for codes in columns:
        joint = np.unique(joint * (codes.max() + 1) + codes, return_inverse=True)[1]
    return joint


def _chance_of_match(codes: Codes) -> float:
    """The chance that two rows drawn at random hold the same value."""
    shares = np.bincount(codes) / len(codes)
    return float(shares @ shares)
