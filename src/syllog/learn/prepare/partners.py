"""Finding the columns together with which one column acts on the outcome.

In an AND, an XOR or a count, what one cause does depends on its partners. If they are commoner in
one environment, its effect seems to differ there. A few yes/no tests on the partners split the rows
into cells, and within those cells the effect is the same everywhere. A beam search finds the tests.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from syllog.rules import Floats

Tests = NDArray[np.bool_]

# A count of five conditions needs five tests, and more would leave most cells nearly empty.
_MOST_TESTS = 5
_ROWS_PER_CELL = 8
# A partner in a parity of three shows nothing until the third joins, so many pairs are tried.
_PAIRS_KEPT, _SETS_KEPT = 16, 4
# These bound the time. The search only proposes, and its proposals are tested on all the rows.
_MOST_ROWS, _MOST_CANDIDATES = 4000, 160
# Each cell's mean must explain this many times the variance of a row, as under Akaike's criterion.
_PENALTY = 2.0


class PartnerSearch:
    """A search among the yes/no `tests` (rows, k) of each column, for one outcome `y`.

    `environments` numbers each row's environment from 0, and the rows are sorted by it.
    """

    def __init__(
        self, tests: Mapping[str, Tests], y: Floats, weight: Floats, environments: NDArray[np.intp]
    ) -> None:
        self._tests = np.hstack([np.empty((len(y), 0), dtype=bool), *tests.values()])
        self._owners = np.repeat(list(tests), [own.shape[1] for own in tests.values()])
        rows = np.linspace(0, len(y) - 1, min(len(y), _MOST_ROWS)).astype(np.intp)
        self._searched, self._weight = self._tests[rows], weight[rows]
        _, self._environments = np.unique(environments[rows], return_inverse=True)
        totals = np.bincount(self._environments, self._weight)
        means = np.bincount(self._environments, self._weight * y[rows]) / totals
        deviation = y[rows] - means[self._environments]
        self._y = deviation / (np.sqrt(np.average(deviation**2, weights=self._weight)) or 1.0)

    def proposals(self, name: str) -> Iterator[tuple[Floats, Floats]]:
        """Ever finer cells as indicators (rows, cells), without and with the column's tests."""
        own = np.flatnonzero(self._owners == name)
        if not len(own):
            return
        first = int(own[np.add(*self._gains([()], own))[0].argmax()])
        # Pairs count by all that they explain, since a missing third makes their effect differ too.
        alone = np.add(*self._gains([(first,)], np.arange(len(self._owners))))[0]
        candidates = np.union1d(own, np.argsort(-alone, kind="stable")[:_MOST_CANDIDATES])
        beam: list[tuple[int, ...]] = [(first,)]
        while len(beam[0]) < _MOST_TESTS and _ROWS_PER_CELL << len(beam[0]) + 1 <= len(self._y):
            shared, differing = self._gains(beam, candidates)
            best = self._best(beam, candidates, shared - differing, _SETS_KEPT)
            if not best:
                return
            others = [test for test in best[0] if self._owners[test] != name]
            yield self._indicators(others), self._indicators(list(best[0]))
            if len(beam[0]) == 1:
                best += self._best(beam, candidates, shared + differing, _PAIRS_KEPT)
            beam = list(dict.fromkeys(best))

    def _best(
        self, beam: list[tuple[int, ...]], candidates: NDArray[np.intp], scores: Floats, most: int
    ) -> list[tuple[int, ...]]:
        """The best sets of one more test. Of those on the same columns, only one is kept."""
        found: dict[tuple[str, ...], tuple[int, ...]] = {}
        for place in np.argsort(-scores, axis=None, kind="stable"):
            chosen, added = beam[place // len(candidates)], int(candidates[place % len(candidates)])
            if added not in chosen:
                tests = tuple(sorted((*chosen, added)))
                found.setdefault(tuple(self._owners[list(tests)]), tests)
            if len(found) == most:
                break
        return list(found.values())

    def _gains(
        self, beam: list[tuple[int, ...]], candidates: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        """Sums of squares (beam, candidates) for each set of tests with each candidate added.

        The first is what the cells' means explain, and the second what it adds to let them differ
        between environments. Both are net of what chance would give.
        """
        n_rows, n_environments = len(self._y), self._environments.max() + 1
        holds = np.column_stack([self._searched[:, candidates], np.ones(n_rows)])
        shared, differing = np.empty((2, len(beam), len(candidates)))
        for at, chosen in enumerate(beam):
            groups = _cells(self._searched[:, list(chosen)]) * n_environments + self._environments
            shape = (n_environments << len(chosen), n_rows)
            sums = []
            for values in (self._weight, self._weight * self._y):
                inside = csr_array((values, (groups, np.arange(n_rows))), shape) @ holds
                halves = np.vstack([inside[:, :-1], inside[:, -1:] - inside[:, :-1]])
                sums.append(halves.reshape(-1, n_environments, len(candidates)))
            weights, totals = sums
            pooled, n_cells = _explained(weights.sum(1), totals.sum(1))
            apart, n_groups = (x.sum(0) for x in _explained(weights, totals))
            shared[at] = pooled - _PENALTY * n_cells
            differing[at] = apart - pooled - (n_groups - n_cells)
        return shared, differing

    def _indicators(self, chosen: list[int]) -> Floats:
        cells = _cells(self._tests[:, chosen])
        return (cells[:, None] == np.unique(cells)).astype(np.float64)


def _cells(tests: Tests) -> NDArray[np.intp]:
    """Each row's answers to the tests, as one number."""
    return tests @ (1 << np.arange(tests.shape[1]))


def _explained(weights: Floats, totals: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The sum of squares that the means along the first axis explain, and how many there are."""
    filled = weights > 1e-9
    return (filled * totals**2 / np.where(filled, weights, 1)).sum(0), filled.sum(0)
