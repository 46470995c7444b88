"""A beam search for sets of literals whose count says much about a label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

# The beam is as wide as this many cells of the table allow, within the two limits. Only a wide one
# finds "exactly k", whose members say little until most of them are together.
_BEAM_CELLS = 1_500_000
_BEAM = (4, 160)


class Counted(NamedTuple):
    """Some literals, and the positive and the negative rows in which 0, 1, 2, ... of them hold."""

    members: tuple[int, ...]
    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]


def count_beams(
    truth: NDArray[np.bool_], positive: NDArray[np.bool_], most: int, width: int | None = None
) -> Iterator[list[Counted]]:
    """For each size up to `most`, the sets whose counts leave the label least uncertain.

    `truth` is (literals, rows), and its second half holds the opposites of the first, in order.
    `width` is the number of sets that are kept of each size, by default as many as is quick.
    """
    n_literals = len(truth)
    width = width or int(np.clip(_BEAM_CELLS // max(truth.size, 1), *_BEAM))
    sides = [truth[:, rows].astype(np.float32) for rows in (positive, ~positive)]
    beam: list[tuple[int, ...]] = [()]
    for _ in range(min(most, n_literals // 2)):
        yes, no = (_tallies(side, beam) for side in sides)
        nats = (xlogy(yes + no, yes + no) - xlogy(yes, yes) - xlogy(no, no)).sum(axis=1)
        for number, stem in enumerate(beam):
            used = [(at + turn) % n_literals for at in stem for turn in (0, n_literals // 2)]
            nats[number, used] = np.inf
        best: dict[tuple[int, ...], tuple[int, int]] = {}
        for flat in np.argsort(nats, axis=None, kind="stable")[: np.isfinite(nats).sum()].tolist():
            number, literal = divmod(flat, n_literals)
            best.setdefault(tuple(sorted((*beam[number], literal))), (number, literal))
            if len(best) == width:
                break
        beam = list(best)
        yield [
            Counted(members, yes[number, :, literal], no[number, :, literal])
            for members, (number, literal) in best.items()
        ]


def _tallies(truth: NDArray[np.float32], stems: list[tuple[int, ...]]) -> NDArray[np.float64]:
    """The rows with each count, for each stem with a literal added: (stems, counts, literals)."""
    counts = truth[np.array(stems, dtype=np.intp)].sum(axis=1)
    levels = (counts[:, None] == np.arange(len(stems[0]) + 2)[:, None]).astype(np.float32)
    moved = (np.concatenate(levels) @ truth.T).reshape(*levels.shape[:2], len(truth))
    tallies = levels.sum(axis=2, keepdims=True) - moved + np.roll(moved, 1, axis=1)
    return tallies.astype(np.float64)
