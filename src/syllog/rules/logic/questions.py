"""What could still be found out about a case, and the answers that each question can have."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from syllog.rules.formula import Leaf, Predicate
from syllog.rules.links import Floats
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.logic.evidence import UNKNOWN, Interval


@dataclass(frozen=True, eq=False)
class Question:
    """One predicate, or one column, whose value settles all of its conditions at once.

    `answers` has a row for each answer, with a truth for each of `leaves`, or NaN for one that
    the answer leaves open. `gap` is the place of the answer that the value is missing, if any.
    """

    name: str
    leaves: tuple[Leaf, ...]
    answers: Floats
    gap: int | None = None


def predicate_question(predicate: Predicate, given: Mapping[Leaf, Interval]) -> Question | None:
    """A graded truth goes to either end of its bounds. There is no question if it is exact."""
    lower, upper = given.get(predicate, UNKNOWN)
    answers = np.array([[upper], [lower]])
    return Question(predicate.name, (predicate,), answers) if lower < upper else None


def column_question(
    column: ColumnValues, read: Collection[Leaf], given: Mapping[Leaf, Interval]
) -> Question | None:
    """The truths that one value can give to those of the column's conditions that are `read`."""
    lower, upper = np.array([given.get(leaf, UNKNOWN) for leaf in column.leaves]).T
    if is_blank := column.is_blank(given):  # The value that is found takes the empty cell's place.
        lower, upper = np.where(column.tests_gap, 0, lower), np.where(column.tests_gap, 1, upper)
    is_asked = (lower < upper) & [leaf in read for leaf in column.leaves]
    if not is_asked.any():
        return None
    # A graded truth goes to either end of its bounds. A test has to agree with what is known.
    within = column.recorded.clip(lower, upper)
    agrees = ((within == column.recorded) | column.is_graded).all(axis=1)
    answers = np.unique(within[agrees][:, is_asked], axis=0)[::-1]
    leaves = tuple(leaf for leaf, asked in zip(column.leaves, is_asked, strict=True) if asked)

    gap = None
    may_be_empty = not is_blank and not any(
        leaf in given and given[leaf] != UNKNOWN for leaf in column.leaves
    )
    if may_be_empty and (column.has_gaps or column.tests_gap[is_asked].any()):
        # Unless the model was trained with gaps, an empty cell settles only `is missing`.
        empty = np.where(column.tests_gap | column.has_gaps, column.missing, np.nan)[is_asked]
        if not (answers == empty).all(axis=1).any():
            gap, answers = len(answers), np.vstack([answers, empty])
    return Question(column.name, leaves, answers, gap) if len(answers) else None
