"""How the conditions on one column bear on each other, since the column has only one value."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from syllog.rules.domains import Domain
from syllog.rules.formula import IsMissing, Leaf, Predicate, Ramp, leaf_name
from syllog.rules.links import Floats
from syllog.rules.logic.evidence import UNKNOWN, Interval
from syllog.rules.logic.gates import NOISE, Bounds
from syllog.rules.run.program import holds_at
from syllog.tables import Column

# Dividing by a gentle slope magnifies rounding errors. So a share of a piece's length is compared
# with a wider tolerance than a truth is.
_SHARE_NOISE = 1e-9


class ColumnValues:
    """Every way in which one column's conditions, its `leaves`, can come out together.

    The column's values are cut into pieces. Along a piece, a ramp's truth is a straight line and
    every other condition's is constant. Bounds on some conditions rule out pieces, or parts of
    them, and what is left bounds all the others.

    Unless the model was trained with gaps in the column, an empty cell hides a value that nobody
    recorded. So `is missing` may then hold together with any value.
    """

    def __init__(self, leaves: Sequence[Leaf], domain: Domain) -> None:
        self.name, self.leaves = domain.column.name, tuple(leaves)
        self.has_gaps = domain.column.has_missing
        self.gap_tests = [leaf for leaf in leaves if isinstance(leaf, IsMissing)]
        if not domain.typed:
            domain = replace(domain, column=Column(self.name, "number"))
        self._domain = domain
        # A number that is read as a predicate is its own truth, like a ramp from 0 to 1.
        self._tests = [
            Ramp(self.name, 0, 1) if isinstance(x, Predicate) and not domain.is_coded else x
            for x in leaves
        ]
        self.is_graded = np.array([isinstance(test, Ramp) for test in self._tests])
        self.tests_gap = np.array([isinstance(leaf, IsMissing) for leaf in leaves])

    @cached_property
    def recorded(self) -> Floats:
        """The conditions' truths, in a row for each value that tells them apart, lowest first."""
        return self._truths(self._points)

    @cached_property
    def missing(self) -> Floats:
        """The conditions' truths where the column has no value, as `predict` has them."""
        return self._truths(np.array([self._domain.missing_position]))[0]

    def is_open(self, given: Mapping[Leaf, Interval]) -> bool:
        """Whether the evidence leaves the truth of some condition open."""
        return any(lower < upper for lower, upper in (given.get(x, UNKNOWN) for x in self.leaves))

    def is_blank(self, given: Mapping[Leaf, Interval]) -> bool:
        """Whether the cell is empty, and hides a value that could still be found out."""
        says_missing = (given.get(x) == (float(not x.negated),) * 2 for x in self.gap_tests)
        return any(says_missing) and self.is_open(given)

    def narrow(self, bounds: Sequence[Bounds]) -> Bounds:
        """Each condition's least and greatest truth over the values that meet all these bounds.

        `bounds` has a pair for each condition, of numbers or of arrays with one entry per case.
        The result is shaped (conditions,) or (conditions, cases). Where no value meets them all,
        every condition gets the crossed bounds [1, 0].
        """
        starts, ends = self._pieces
        sides = np.array(np.broadcast_arrays(*(end for pair in bounds for end in pair)), float)
        lower, upper = sides[0::2].T, sides[1::2].T
        holds = starts * ~self.is_graded
        fails = (1 - starts) * ~self.is_graded
        possible = (lower > NOISE) @ fails.T + (upper < 1 - NOISE) @ holds.T == 0

        # What is left of each piece runs from the share `first` of its length to the share `last`.
        first, last = np.zeros(possible.shape), np.ones(possible.shape)
        ramps = [
            (at, starts[:, at], ends[:, at] - starts[:, at]) for at in self.is_graded.nonzero()[0]
        ]
        for at, start, rise in ramps:
            below, above = lower[..., at, None] - start, upper[..., at, None] - start
            possible &= (below <= above + NOISE) & (below <= rise.clip(min=0) + NOISE)
            possible &= above >= rise.clip(max=0) - NOISE
            is_flat = abs(rise) <= NOISE
            shares = np.array([below, above]) / np.where(is_flat, 1, rise)
            first = np.where(is_flat, first, np.maximum(first, shares.min(axis=0).clip(0, 1)))
            last = np.where(is_flat, last, np.minimum(last, shares.max(axis=0).clip(0, 1)))
        # A line stands for the values strictly between two cuts, so its ends alone do not count.
        possible &= (first <= last + _SHARE_NOISE) & (last > NOISE) & (first < 1 - NOISE)

        least, most = (possible @ fails == 0) * 1.0, (possible @ holds > 0) * 1.0
        for at, start, rise in ramps:
            reached = start + rise * np.array([first, last])
            least[..., at] = np.where(possible, reached.min(axis=0), 1).min(axis=-1)
            most[..., at] = np.where(possible, reached.max(axis=0), 0).max(axis=-1)
        return Bounds(least.T, most.T)

    def implied(self, given: Mapping[Leaf, Interval]) -> dict[Leaf, Interval]:
        """`narrow` for one case, in which a condition that is not given is unknown."""
        lower, upper = self.narrow([Bounds(*given.get(x, UNKNOWN)) for x in self.leaves])
        return dict(zip(self.leaves, zip(lower.tolist(), upper.tolist(), strict=True), strict=True))

    @cached_property
    def _points(self) -> Floats:
        domain = self._domain
        if domain.is_coded:
            return np.array(domain.category_positions)
        points = np.unique(domain.near_cuts(self._tests))
        return points if len(points) else np.zeros(1)

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats]:
        """The truths at the start and at the end of each piece, shaped (pieces, conditions)."""
        at = self.recorded
        pieces = np.stack([at, at], axis=1)
        if self.is_graded.any():
            # A truth jumps only between neighbouring floats. Other points are joined by a line.
            with np.errstate(over="ignore", under="ignore"):
                are_apart = np.nextafter(self._points[:-1], np.inf) < self._points[1:]
            lines = np.stack([at[:-1], at[1:]], axis=1)[are_apart]
            on_a_line = np.append(are_apart, False) | np.append(False, are_apart)
            pieces = np.concat([pieces[~on_a_line], lines])
        if self.gap_tests and not self.has_gaps:
            pieces = np.concat([pieces, np.where(self.tests_gap, self.missing, pieces)])
        if self.gap_tests or self.has_gaps:
            pieces = np.concat([pieces, [[self.missing] * 2]])
        pieces = np.unique(pieces, axis=0)
        return pieces[:, 0], pieces[:, 1]

    def _truths(self, points: Floats) -> Floats:
        return np.column_stack([holds_at(x, self._domain, points) for x in self._tests]) * 1.0


def tested_columns(inputs: Iterable[Leaf], domains: Mapping[str, Domain]) -> list[ColumnValues]:
    """The columns that some condition tests."""
    by_name = defaultdict(list)
    for leaf in inputs:
        by_name[leaf_name(leaf)].append(leaf)
    return [
        ColumnValues(own, domains[name])
        for name, own in by_name.items()
        if own != [Predicate(name)]
    ]
