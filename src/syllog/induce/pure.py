"""Searches for pure clauses: those that hold in some positive rows and in no negative one.

They are what an exact rule is made of. None of the searches needs a literal to say anything about
the label by itself, which is where both the network and polishing lose their way.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Count, Literals
from syllog.induce.description import MAX_LITERALS, Bits, Describer, size_of, unpack
from syllog.induce.tallies import MAX_COUNTED
from syllog.learn import count_beams

MAX_PARITY = 24
_CONJUNCTION_BEAM = 12
_COUNTS_PER_SIZE = 3
# A true threshold has many rows just on either side: about as many as the smaller class has. A vote
# among echoes of the label may also fit every row, but its threshold lies in a thin gap.
_LEAST_SHARE_AT_THRESHOLD = 0.6


def pure_conjunctions(describer: Describer, seed: int, wanted: Bits) -> list[Literals]:
    """Short pure conjunctions that hold in the row `seed` and in many of the `wanted` rows.

    This is a beam search. A pure conjunction must shut out the negative that is most like the
    seed, so only the literals that do so are tried at each step. In a whole truth table that
    leaves hardly any choice.
    """
    usable = np.flatnonzero(describer.truth[:, seed])
    truth, bits = describer.truth[usable], describer.literals[usable]
    likeness = truth.sum(axis=0) + 1
    negatives = describer.everything & ~describer.positives
    beam: list[Literals] = [()]
    found: list[Literals] = []
    for _ in range(MAX_LITERALS):
        is_last = bool(found)  # one more literal may buy a wider clause, but two seldom do
        scores: dict[Literals, float] = {}
        for stem in beam:
            rows = describer.rows(stem)
            nearest = (likeness * unpack(rows & negatives, len(likeness))).argmax()
            cutting = np.flatnonzero(~truth[:, nearest])
            narrower = rows & bits[cutting]
            right, wrong = size_of(narrower & wanted), size_of(narrower & negatives)
            score = right * ((right + 1) / (right + wrong + 2)) ** 2
            for at in np.argsort(-score, kind="stable")[:_CONJUNCTION_BEAM]:
                clause = tuple(sorted((*stem, int(usable[cutting[at]]))))
                if wrong[at]:
                    scores[clause] = score[at]
                else:
                    found.append(clause)
        beam = sorted(scores, key=lambda clause: -scores[clause])[:_CONJUNCTION_BEAM]
        if is_last:
            break
    return list(dict.fromkeys(_widened(describer, clause) for clause in dict.fromkeys(found)))


def pure_counts(describer: Describer) -> Iterator[Count[int]]:
    """Pure counting clauses, among the rows that have whatever all the positives have."""
    given = tuple(np.flatnonzero(describer.truth[:, describer.positive].all(axis=1)).tolist())
    rows = describer.truth[list(given)].all(axis=0)
    truth, positive = describer.truth[:, rows], describer.positive[rows]
    if positive.all():
        return
    for count in [*_parities(truth, positive), *_counts_by_beam(truth, positive)]:
        needed = _widened(describer, given, describer.rows(count))
        if len(needed) <= MAX_LITERALS:
            yield Count(count.members, count.accepted, needed)


def _widened(describer: Describer, literals: Literals, within: Bits | None = None) -> Literals:
    """Without the literals that the conjunction does not need to stay pure `within` some rows."""
    negatives = (describer.everything if within is None else within) & ~describer.positives
    # The literals that hold most often shut out the least, so they are the first to go.
    for literal in sorted(literals, key=lambda at: -size_of(describer.literals[at])):
        rest = tuple(other for other in literals if other != literal)
        if not (describer.rows(rest) & negatives).any():
            literals = rest
    return literals


def _parities(truth: NDArray[np.bool_], positive: NDArray[np.bool_]) -> Iterator[Count[int]]:
    """The variables whose exclusive or is the label, by Gaussian elimination modulo 2.

    Each column of the system is one integer, with a bit for each row. A second integer records the
    variables that were added up to make it. The last variable is the constant 1.
    """
    n_variables = len(truth) // 2
    columns = np.vstack([truth[:n_variables], np.ones_like(positive), positive])
    pivots: dict[int, tuple[int, int]] = {}
    null_sums = []
    for at, column in enumerate(np.packbits(columns, axis=1)):
        value, sources = int.from_bytes(column.tobytes()), 1 << at
        while value.bit_length() in pivots:
            other, its_sources = pivots[value.bit_length()]
            value, sources = value ^ other, sources ^ its_sources
        if value:
            pivots[value.bit_length()] = value, sources
        else:
            null_sums.append(sources)
    if value:
        return
    *null_sums, solution = null_sums
    # Variables may depend on one another, as a column's categories do, and so offer a shorter sum.
    variables = (1 << n_variables) - 1
    for null_sum in null_sums:
        solution = min(solution, solution ^ null_sum, key=lambda s: (s & variables).bit_count())
    members = tuple(at for at in range(n_variables) if solution >> at & 1)
    if 2 <= len(members) <= MAX_PARITY:
        yield Count(members, range(1 - (solution >> n_variables & 1), len(members) + 1, 2))


def _counts_by_beam(truth: NDArray[np.bool_], positive: NDArray[np.bool_]) -> Iterator[Count[int]]:
    """The widest pure tests of each size, among the counts that say most about the label."""
    for beam in count_beams(truth, positive, MAX_COUNTED):
        pure = [found for counted in beam for found in _pure_tests(*counted)]
        pure.sort(key=lambda found: -found[0])
        yield from (count for _, count in pure[:_COUNTS_PER_SIZE])
        if pure and pure[0][0] == positive.sum():
            return


def _pure_tests(
    members: Literals, yes: NDArray[np.float64], no: NDArray[np.float64]
) -> Iterator[tuple[float, Count[int]]]:
    """The pure tests of a count with these tallies, each after the positives that it covers.

    Two literals are left to conjunctions, which say as much more plainly.
    """
    if len(members) < 3:
        return
    positives, negatives = yes.tolist(), no.tolist()
    for first in (0, 1):
        if not any(negatives[first::2]):
            yield sum(positives[first::2]), Count(members, range(first, len(members) + 1, 2))
    start = 1
    for stop in range(1, len(positives) + 1):
        if stop == len(positives) or negatives[stop]:
            if covered := sum(positives[start:stop]):
                at_threshold = positives[start] + negatives[start - 1]
                if at_threshold >= _LEAST_SHARE_AT_THRESHOLD * min(covered, sum(negatives)):
                    yield covered, Count(members, range(start, stop))
            start = stop + 1
