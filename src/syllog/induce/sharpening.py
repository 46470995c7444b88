"""Moving a rule's thresholds from the few that the network was offered to where the rows say."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import combine, parts_of, with_parts
from syllog.induce.variables import TableClause
from syllog.induce.wording import rows_covered
from syllog.learn import NO_TOP, Binned, Interval, NumberBins
from syllog.rules import roundest_cut

_MOST_MOVES = 16
_AS_GOOD_NATS = 2.0  # among cuts this close to the best, the roundest is taken


class _Move(NamedTuple):
    gain: float
    number: int
    clause: TableClause


def sharpen(
    clauses: list[TableClause], data: Binned, positive: NDArray[np.bool_]
) -> list[TableClause]:
    """Move the threshold that gains most, while the gain exceeds the nats that name its place."""
    clauses = list(clauses)
    for _ in range(_MOST_MOVES):
        best = max(_moves(clauses, data, positive), key=lambda move: move.gain, default=None)
        if best is None or best.gain <= 0:
            break
        clauses[best.number] = best.clause
    return clauses


def sharpen_and_prune(
    clauses: list[TableClause], data: Binned, positive: NDArray[np.bool_]
) -> list[TableClause]:
    """`sharpen`, and drop each clause whose work the others do as well with moved thresholds.

    Among few rows, some chance conjunction often picks out those between two offered thresholds.
    """

    def errors(rule: list[TableClause]) -> int:
        return int(np.count_nonzero(rows_covered(rule, data) != positive))

    given = set(clauses)
    clauses = sorted(sharpen(clauses, data, positive), key=lambda c: -rows_covered([c], data).sum())
    for at in reversed(range(len(clauses))):
        shorter = sharpen(clauses[:at] + clauses[at + 1 :], data, positive)
        if not given.issuperset(shorter) and errors(shorter) <= errors(clauses):
            clauses = shorter
    return clauses


def _moves(
    clauses: list[TableClause], data: Binned, positive: NDArray[np.bool_]
) -> Iterator[_Move]:
    covers = [rows_covered([clause], data) for clause in clauses]
    votes = np.sum(covers, axis=0, dtype=np.uint8)
    errors = np.count_nonzero((votes > 0) != positive)
    nats_per_error = math.log((data.n_rows - errors + 1) / (errors + 1))
    for number, clause in enumerate(clauses if nats_per_error > 0 else ()):
        left_to_it = votes == covers[number]
        parts = parts_of(clause)
        truths = np.array([part.holds(data) for part in parts])
        for at, condition in enumerate(parts):
            if isinstance(condition, Interval):
                is_this = np.arange(len(parts))[:, None] == at
                if_true, if_false = (
                    combine(clause, truths | is_this),
                    combine(clause, truths & ~is_this),
                )
                # Only the rows in which this condition decides matter. In a count with a top,
                # meeting it may also take a row out of the clause.
                rows = left_to_it & (if_true != if_false)
                worth = np.where(positive[rows] == if_true[rows], nats_per_error, -nats_per_error)
                for gain, moved in _moved_ends(condition, data, rows, worth):
                    yield _Move(
                        gain, number, with_parts(clause, (*parts[:at], moved, *parts[at + 1 :]))
                    )


def _moved_ends(
    interval: Interval, data: Binned, rows: NDArray[np.bool_], worth: NDArray[np.float64]
) -> Iterator[tuple[float, Interval]]:
    """The best place for each end, where taking in one of `rows` gains its `worth`."""
    column = data.columns[interval.column]
    assert isinstance(column, NumberBins)
    n_values = len(column.values)
    up_to = np.bincount(data.ranks[interval.column][rows], worth, n_values + 1).cumsum()

    def best(now: int, first: int, last: int, sign: int) -> tuple[float, int]:
        gains = sign * (up_to[first : last + 1] - up_to[now])
        good = first + np.flatnonzero(gains >= gains.max() - _AS_GOOD_NATS)
        cut = int(roundest_cut(column.values, good[0], good[-1]))
        if cut not in good:
            cut = first + int(gains.argmax())
        return float(gains[cut - first]) - math.log(n_values), cut

    if interval.low > 0:
        gain, low = best(interval.low, 1, min(interval.high, n_values) - 1, -1)
        yield gain, interval._replace(low=low)
    if 0 < interval.high < NO_TOP:
        gain, high = best(interval.high, interval.low + 1, n_values - 1, 1)
        yield gain, interval._replace(high=high)
