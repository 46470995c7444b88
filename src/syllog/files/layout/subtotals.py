"""Finding the subtotals among a table's rows: by their labels, and then by what they add up to."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from syllog.files.cells.strings import Mask, matches, may_contain
from syllog.files.layout.footers import both_readings

_LABEL = (
    r"(?i)^\s*(?:(?:sub[- ]?)?totals?\b.*|.*\b(?:sub)?total:?|(?:zwischen)?summe\b.*|.* ergebnis)"
    r"\s*$"
)
_STEMS = (b"otal", b"OTAL", b"umme", b"UMME", b"rgebnis")
_LABEL_COLUMNS = 4  # A report's groups stand at its left.
_TOLERANCE = 1e-3  # A subtotal may be the rounded sum of figures that were rounded too.
_CHANCE = 100  # A lone figure below this may equal the sum of the rows above it by chance.


def has_label(cells: pa.ChunkedArray | pa.Array) -> Mask:
    """Which cells read like Subtotal, North Total or Total for May."""
    return matches(cells, _LABEL) if may_contain(cells, _STEMS) else np.zeros(len(cells), bool)


def labelled_rows(body: pa.Table, kept: Iterable[int]) -> Mask:
    """Which rows have such a label, other than in the columns that are `kept` as they are."""
    found = np.zeros(len(body), bool)
    for at in {*range(min(_LABEL_COLUMNS, body.num_columns))}.difference(kept):
        found |= has_label(body.column(at))
    return found


def find_subtotals(batches: Iterable[tuple[pa.Table, Mask]], width: int) -> np.ndarray:
    """The places in the whole table of the labelled rows that sum the rows above them.

    Total is also a company, so most labelled rows must be such sums, all in the same column.
    """
    places, figures, sums = _running_sums(batches, width)
    # Each has the shape (labelled rows, columns under either decimal mark).
    since_last = np.diff(sums, axis=0, prepend=0)
    is_sum = np.isclose(since_last, figures, rtol=_TOLERANCE)
    sizes = np.diff(places, prepend=-1) - 1
    # A subtotal right below another closes a wider group, which began after an earlier one.
    is_outer = (sizes == 0) & (places > 0)
    proofs = is_sum & (figures != 0) & (sizes > 1)[:, None]
    is_proven = (proofs.sum(axis=0) > 1) | (proofs & (np.abs(figures) >= _CHANCE)).any(axis=0)
    agreeing = np.where(is_proven, is_sum[~is_outer].sum(axis=0), 0)
    if 2 * agreeing.max(initial=0) <= (~is_outer).sum():
        return places[:0]
    best = agreeing.argmax()
    found = is_sum[:, best] & ~is_outer
    for at in np.flatnonzero(is_outer):
        starts = np.append(sums[:at, best], 0)
        found[at] = np.isclose(sums[at, best] - starts, figures[at, best], rtol=_TOLERANCE).any()
    return places[found]


def _running_sums(
    batches: Iterable[tuple[pa.Table, Mask]], width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each labelled row: its place, its figures, and the sums of all other rows above it."""
    places, figures, sums = [], [], []
    n_rows, so_far = 0, np.zeros(2 * width)
    for body, is_labelled in batches:
        values = np.vstack([_figures(cells) for cells in body.columns[:width]]).T
        running = so_far + np.cumsum(np.where(is_labelled[:, None], 0, values), axis=0)
        places.append(n_rows + np.flatnonzero(is_labelled))
        figures.append(values[is_labelled])
        sums.append(running[is_labelled])
        n_rows, so_far = n_rows + len(body), running[-1] if len(body) else so_far
    return np.concatenate(places), np.vstack(figures), np.vstack(sums)


def _figures(cells: pa.ChunkedArray) -> np.ndarray:
    encoded = cells.fill_null("").combine_chunks().dictionary_encode()
    return both_readings(encoded.dictionary)[:, encoded.indices.to_numpy()]
