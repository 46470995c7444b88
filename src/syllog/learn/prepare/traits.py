"""Telling an identifier by what it does: each of its values has traits of its own.

All the rows of one patient give about the same age and height, and the patient with the next
number has quite another. A measurement may fix other columns too, as an age fixes a year of birth,
but its neighbouring values fix them to nearly the same.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from syllog.learn.prepare.counts import codes_of
from syllog.tables import Categories, Numbers, Table

FEWEST_PAIRS = 20  # Fewer pairs of rows may agree by chance.
MOST_PAIRS = 300  # More would not change the answer.
MOST_COLUMNS = 40  # Tables list a person's traits early, and this bounds the work on a wide one.
VARIED = 10  # values, from which on one number is evidence enough
ALIKE = 0.15  # of the usual difference; it lets an age rise and a height be measured again
UNRELATED = 0.6  # of the usual difference, which unrelated rows show in full


def has_own_traits(name: str, table: Table) -> bool:
    """Whether other columns stay the same within each value of this one, and only there.

    That takes one varied number, or two other columns. One category alone is a mere hierarchy, as
    that of towns and their regions.
    """
    rows = _rows_to_compare(table[name])
    if rows.shape[1] < FEWEST_PAIRS:
        return False
    is_ordered = isinstance(table[name], Numbers)
    others = [other for other in table.names if other != name][:MOST_COLUMNS]
    return sum(_evidence(table[other].take(rows.ravel()), is_ordered) for other in others) >= 2


def _rows_to_compare(data: Numbers | Categories) -> NDArray[np.intp]:
    """Shaped (3, values): the first and last row of a repeated value, and a row of the next one."""
    present = np.flatnonzero(~data.missing())
    codes = codes_of(data.take(present))
    rows, counts = present[np.argsort(codes, kind="stable")], np.bincount(codes)
    ends = np.cumsum(counts)
    repeated = np.random.default_rng(0).permutation(np.flatnonzero(counts > 1))[:MOST_PAIRS]
    return rows[np.array([ends - counts, ends - 1, ends % len(rows)])[:, repeated]]


def _plainly_varies(values: NDArray[np.float64]) -> bool:
    """Whether a stranger's row is often the nearer one. This spares most columns the ranking."""
    first, last, _ = np.clip(values, -1e300, 1e300).reshape(3, -1)
    own, other = np.abs(first - last), np.abs(first[1:] - last[:-1])
    return bool((own[1:] > other).sum() > (own[1:] < other).sum() / 2)


def _evidence(data: Numbers | Categories, must_differ_next: bool) -> int:
    """0 if the column is no trait, 2 if it is one with varied numbers, and otherwise 1."""
    if isinstance(data, Numbers) and _plainly_varies(data.values):
        return 0
    codes = codes_of(data)
    is_number = isinstance(data, Numbers)
    first, last, following = (rankdata(codes) if is_number else codes).reshape(3, -1)

    def difference(other: NDArray[np.number]) -> float:
        return float((np.abs(first - other) if is_number else first != other).mean())

    if np.bincount(codes).max() > 0.85 * len(codes):  # Nearly any two rows agree on it.
        return 0
    usual = difference(np.roll(last, 1))  # The values come in random order.
    if difference(last) > ALIKE * usual:
        return 0
    if must_differ_next and difference(following) < UNRELATED * usual:
        return 0
    return 2 if is_number and codes.max() + 1 >= VARIED else 1
