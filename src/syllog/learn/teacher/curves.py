"""The building blocks of a smooth curve for every column.

A number gets a straight trend in its values and in its ranks, and a few waves whose size falls as
their frequency rises, as in a random walk. A category gets a level of its own, and so does a gap.
Blocks come in groups, such as one column's waves, which the teacher shrinks together.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel
from syllog.learn.prepare.binning import Binned, NumberBins
from syllog.learn.search.candidates import Candidates
from syllog.rules import Floats

Singles = NDArray[np.float32]
Places = NDArray[np.intp]

TREND, WAVES, LEVELS = 0, 1, 2  # the kinds of group
MOST_WAVES = 8
MOST_LEVELS = 60  # of one column

# Fitting takes rows times the square of the blocks, and then their cube. So a wide or long table
# gets only this many blocks, and the rest are left out, the least promising first.
FEWEST_BLOCKS, MOST_BLOCKS, MOST_WORK = 140, 220, 7e8


class _Group(NamedTuple):
    """`table` is (blocks, bins): each block's value at the upper end of each bin."""

    column: int
    kind: int
    table: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """`design` has the truths of the rules, and then the `blocks`, which are (blocks, rows).

    `groups` has each block's place in `kinds` and `columns`.

    Of the blocks that were left out, `spare` has three rows: each one's kind, its sum of residuals
    and its sum of hessians. They still tell how large effects are in this table.
    """

    design: Singles
    groups: Places
    kinds: Places
    columns: Places
    spare: Floats
    n_columns: int

    @property
    def blocks(self) -> Singles:
        return self.design[len(self.design) - len(self.groups) :]

    def score(self, weights: Floats, sources: Places) -> Floats:
        """The curves' sum on rows whose cells come from real rows: `sources` is (columns, rows)."""
        own = np.zeros((len(self.kinds), len(weights)), dtype=np.float32)
        own[self.groups, np.arange(len(weights))] = weights
        parts = np.take_along_axis(own @ self.blocks, sources[self.columns], axis=1)
        return parts.sum(axis=0, dtype=np.float64)


def curves_for(
    candidates: Candidates,
    truths: Singles,
    needed: Collection[int],
    residual: Floats,
    hessian: Floats,
) -> Curves:
    """Curves for the candidates' columns. Where there is no room for all, `needed` ones lead.

    The blocks are written below the rules' `truths`, because they are too large to copy there.
    """
    data, columns, groups, sums = candidates.data, candidates.columns, [], []
    for at in columns.tolist():
        rows, g, h = _by_bin(data.bins[at], data.n_bins[at], residual, hessian)
        # A curve that goes against `monotone` could not be followed, and would only mislead.
        rising = np.arange(len(g) - 1) @ (g[1:] - h[1:] * g[1:].sum() / (h[1:].sum() + 1e-300))
        if at not in needed and rising * candidates.space.directions[at] < 0:
            continue
        for group in _groups(data, at, rows / data.n_rows):
            # Where rows are worth more than their weight, the blocks are shrunk less.
            group = group._replace(table=group.table / math.sqrt(candidates.space.discounts[at]))
            centred = group.table - (group.table @ h / (h.sum() + 1e-300))[:, None]
            groups.append(group)
            sums.append(np.array([np.full(len(centred), group.kind), centred @ g, centred**2 @ h]))

    def promise(at: int) -> tuple[bool, float]:
        squares = sums[at][1] ** 2 / (sums[at][2] + 1)  # Each is about 1 on noise.
        return groups[at].column in needed, float(
            squares.sum() / math.sqrt(len(squares)) - math.sqrt(len(squares))
        )

    room = np.clip(math.sqrt(MOST_WORK / data.n_rows), FEWEST_BLOCKS, MOST_BLOCKS)
    chosen, spare = [], [np.zeros((3, 0))]
    for at in sorted(range(len(groups)), key=promise, reverse=True):
        if len(groups[at].table) <= room:
            chosen.append(groups[at])
            room -= len(groups[at].table)
        else:
            spare.append(sums[at])
    sizes = [len(group.table) for group in chosen]
    design = np.empty((len(truths) + sum(sizes), data.n_rows), dtype=np.float32)
    design[: len(truths)], blocks = truths, design[len(truths) :]
    for (at, kind, table), end in zip(chosen, np.cumsum(sizes), strict=True):
        along = data.fractions[at] if kind != LEVELS else data.fractions[at, :0]
        _spread(table.astype(np.float32), data.bins[at], along, blocks[end - len(table) : end])
    kinds = np.array([group.kind for group in chosen], dtype=np.intp)
    return Curves(
        design,
        np.repeat(np.arange(len(sizes)), sizes),
        kinds,
        np.array([g.column for g in chosen], dtype=np.intp),
        np.hstack(spare),
        len(columns),
    )


def _groups(data: Binned, at: int, share: Floats) -> Iterator[_Group]:
    """`share` is each bin's share of the rows. A typical block has a variance of about 1."""
    column, each = data.columns[at], math.sqrt(2) * np.eye(len(share))
    if not isinstance(column, NumberBins):
        levels = np.flatnonzero(share)[:MOST_LEVELS]  # The commonest come first.
        yield _Group(
            at, LEVELS, each[levels[:1]] * math.sqrt(2) if len(levels) == 2 else each[levels]
        )
        return
    if share[0]:
        yield _Group(at, LEVELS, each[:1])
    if np.count_nonzero(share[1:]) < 2:
        return
    share = share[1:] / share[1:].sum()

    def group(kind: int, rows: Floats) -> _Group:
        table = np.zeros((len(rows), len(share) + 1))  # A gap is at every block's mean.
        table[:, 1:] = rows - (rows @ share)[:, None]
        return _Group(at, kind, table)

    # A bin of one value is at the middle of its ranks. Any other ends where its ranks do.
    is_flat = np.diff(column.tops) == 1
    is_flat[0] = True
    is_flat[data.last_knots[at] :] = True
    rank = np.cumsum(share) - is_flat * share / 2
    value = np.nan_to_num(data.knots[at, 1 : len(share) + 1], nan=1.0)
    trends = np.array([rank, value] if data.last_knots[at] else [rank])
    spread = np.sqrt((trends - (trends @ share)[:, None]) ** 2 @ share * len(trends))
    yield group(TREND, trends / (spread[:, None] + 1e-9))
    count = min(max(int(math.sqrt(data.n_rows) / 8), 2) + 1, MOST_WAVES, len(share) - 1)
    if count > 1:
        # Waves are spaced half by rows and half by bins, so that the tails get their share. The
        # first is nearly a trend, and counts no more than the second.
        place, speed = (rank + np.linspace(0, 1, len(rank))) / 2, np.arange(1, count + 1)[:, None]
        yield group(WAVES, np.cos(np.pi * speed * place) * math.sqrt(8) / np.maximum(speed, 2))


@kernel
def _by_bin(bins: NDArray[np.uint8], n_bins: int, residual: Floats, hessian: Floats) -> Floats:
    sums = np.zeros((3, n_bins))
    for row in range(len(bins)):
        sums[0, bins[row]] += 1
        sums[1, bins[row]] += residual[row]
        sums[2, bins[row]] += hessian[row]
    return sums


@kernel
def _spread(table: Singles, bins: NDArray[np.uint8], along: Singles, blocks: Singles) -> None:
    """Look up each row's bin. With `along`, go that far from the end of the bin before it."""
    for block in range(len(table)):
        ends, out = table[block], blocks[block]
        for row in range(len(bins)):
            out[row] = ends[bins[row]]
        for row in range(len(along)):
            before = ends[bins[row] - np.uint8(bins[row] > 1)]
            out[row] = before + (out[row] - before) * along[row]
