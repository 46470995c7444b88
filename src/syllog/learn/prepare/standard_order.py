"""Putting rows and columns in an order that follows from their content alone.

Where two rules are exactly as good, or sums differ in their last digit, order would decide. After
this step, any shuffle of a table's rows or columns is the same table.
"""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.tables import Categories, Numbers, Table

if TYPE_CHECKING:
    from syllog.learn.prepare.examples import Examples

Keys = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which scatters bits well


def in_standard_order(examples: "Examples") -> "Examples":
    """The same examples, with their rows and usable columns sorted by hashes of their values.

    A column with one value is no longer usable, so that adding one changes nothing.
    """
    names, keys = _sorted_columns(examples)
    rows = np.argsort(_mixed(keys + _target_keys(examples, keys)) + _bits(examples.weight))
    groups = examples.groups
    if groups is not None:
        _, first, codes = np.unique(groups[rows], return_index=True, return_inverse=True)
        groups = first.argsort().argsort()[codes]
    given, y, weight = examples.table, examples.y[rows], examples.weight[rows]
    # Binning reads each column once, so the sorted numbers are not worth a second copy of them.
    table = Table(
        given.names, len(rows), lambda at: given[given.names[at]].take(rows), given.named, False
    )
    return replace(examples, table=table, names=names, y=y, weight=weight, groups=groups)


def _sorted_columns(examples: "Examples") -> tuple[tuple[str, ...], Keys]:
    """The names in their order, and a hash of each row. Names decide only between like columns."""
    target = _target_keys(examples, np.ones(len(examples.y), dtype=np.uint64))
    keys, marks = np.zeros(len(target), dtype=np.uint64), {}
    for name in examples.names:
        if ((cells := _cell_keys(examples.table[name])) != cells[0]).any():
            marks[name] = int(_mixed(cells + target).sum())
    names = tuple(sorted(marks, key=lambda name: (marks[name], name)))
    for name in names:
        keys = _mixed(keys + _cell_keys(examples.table[name]))
    return names, keys


def _target_keys(examples: "Examples", row_keys: Keys) -> Keys:
    """A class is known by its rows, so that its label plays no part."""
    if examples.classes is None:
        return _mixed(_bits(examples.y))
    sums = np.zeros(len(examples.classes), dtype=np.uint64)
    np.add.at(sums, examples.y, row_keys)
    return _mixed(sums)[examples.y]


def _cell_keys(data: Numbers | Categories) -> Keys:
    if isinstance(data, Numbers):
        return _bits(np.where(data.missing(), np.nan, data.values))
    texts = (repr(level).encode(errors="backslashreplace") for level in data.levels)
    return np.array([*map(zlib.crc32, texts), 0], dtype=np.uint64)[data.codes]


def _bits(values: NDArray[Any]) -> Keys:
    return (values.astype(np.float64) + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.


def _mixed(keys: Keys) -> Keys:
    keys = (keys ^ (keys >> np.uint64(32))) * _ODD
    return keys ^ (keys >> np.uint64(29))
