"""A search for changes that needs only forward passes, for models without an exact search.

It changes one more column at each step, and keeps the candidates nearest to the goal. Once some
reach it, they retreat to cheaper values. A candidate is a row of picks: for each column, the
number of an option on the menu.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.explain.cells import value_at
from syllog.explain.counterfactuals.options import Options
from syllog.explain.interventions.impacts import RowUnderStudy
from syllog.rules import Floats
from syllog.tables import Value

# The rows to try at each step. 512 take about as long as the call itself and suffice for most
# rows, so the wide search runs only where the narrow one finds nothing.
BUDGETS = (512, 8192)
CLEARANCE = 1e-5  # How far past the goal, so that float32 rounding in another batch cannot undo it.

Picks = NDArray[np.intp]
Gap = Callable[[Floats], Floats]  # From scores to how far each row falls short of the goal.


class Menu(NamedTuple):
    """The options of all the columns as two (options, columns) arrays. Option 0 is no change.

    A cost is infinite where a column has no such option.
    """

    names: Sequence[str]
    values: NDArray[Any]
    costs: Floats

    @classmethod
    def of(cls, own: Mapping[str, Value | None], options: Mapping[str, Options]) -> "Menu":
        """The menu of a table's row, whose own values are `own`."""
        shape = (1 + max((len(each.costs) for each in options.values()), default=0), len(options))
        menu = cls(list(options), np.full(shape, None), np.full(shape, np.inf))
        for at, (name, (data, costs, *_)) in enumerate(options.items()):
            values = [own[name], *(value_at(data, place) for place in range(len(data)))]
            menu.values[: len(values), at], menu.costs[: len(values), at] = values, [0, *costs]
        return menu


def beam_search(
    study: RowUnderStudy, menu: Menu, gap: Gap, count: int, max_changes: int
) -> list[tuple[dict[str, Value], float]]:
    """Up to `count` changes that close the gap, with their costs, cheapest first."""
    for budget in BUDGETS:
        beam = _Beam(study, menu, gap, budget)
        if len(found := beam.run(max_changes, count)):
            break
    return [
        (
            {menu.names[at]: menu.values.item(picks[at], at) for at in picks.nonzero()[0]},
            float(beam.cost(picks)),
        )
        for picks in found
    ]


class _Beam:
    """One search, in which each step may try about `budget` rows."""

    def __init__(self, study: RowUnderStudy, menu: Menu, gap: Gap, budget: int) -> None:
        self.study, self.menu, self.gap, self.budget = study, menu, gap, budget
        self.columns = np.arange(len(menu.names))
        self.start = np.zeros((1, len(self.columns)), dtype=np.intp)

    def cost(self, picks: Picks) -> Floats:
        return self.menu.costs[picks, self.columns].sum(axis=-1)

    def gaps(self, picks: Picks) -> Floats:
        scores, _ = self.study.changed(self.menu.names, self.menu.values[picks, self.columns])
        return self.gap(scores) + CLEARANCE

    def run(self, max_changes: int, count: int) -> Picks:
        options, columns = self._moves()
        beam = self.start
        for _ in range(max_changes):
            states, moves = np.nonzero(beam[:, columns] == 0)
            if not len(states):
                break
            tried = _changed(beam[states], options[moves], columns[moves])
            gaps = self.gaps(tried)
            if (gaps < 0).any():
                return self._cheapest(self._retreat(self._cheapest(tried[gaps < 0], count)), count)
            width = max(self.budget // len(columns), 1)
            beam = tried[np.argsort(gaps, kind="stable")[:width]]
        return self.start[:0]

    def _moves(self) -> tuple[Picks, Picks]:
        """The (option, column) pairs to try.

        If there are more than the budget, each column is first tried at its two extreme options.
        The columns that come nearest to the goal there are kept.
        """
        possible = np.isfinite(self.menu.costs)
        possible[0] = False
        if possible.sum() > self.budget:
            free = np.flatnonzero(possible.any(axis=0))
            ends = [possible.argmax(axis=0), len(possible) - 1 - possible[::-1].argmax(axis=0)]
            options = np.concatenate([end[free] for end in ends])
            probes = _changed(self.start.repeat(len(options), axis=0), options, np.tile(free, 2))
            ranked = free[np.argsort(self.gaps(probes).reshape(2, -1).min(axis=0), kind="stable")]
            beyond = possible.sum(axis=0)[ranked].cumsum() > self.budget
            # The four most promising columns stay, however many options they have.
            possible[:, ranked[4:][beyond[4:]]] = False
        options, columns = np.nonzero(possible)
        return options, columns

    def _retreat(self, picks: Picks) -> Picks:
        """Make each candidate's changes cheaper, one at a time, while it stays in the goal."""
        while np.count_nonzero(picks, axis=1).max() > 1:  # a lone change is already the cheapest
            paid = self.menu.costs[picks, self.columns]
            owners, options, columns = np.nonzero(self.menu.costs < paid[:, None])
            tried = _changed(picks[owners], options, columns)
            reached = np.flatnonzero(self.gaps(tried) < 0)
            if not len(reached):
                break
            for at in reached[np.argsort(-self.cost(tried[reached]))]:
                picks[owners[at]] = tried[at]
        return picks

    def _cheapest(self, picks: Picks, count: int) -> Picks:
        """The cheapest candidates that each change a different set of columns."""
        best: dict[bytes, int] = {}
        for at in np.argsort(self.cost(picks), kind="stable"):
            if len(best) < count:
                best.setdefault((picks[at] > 0).tobytes(), at)
        return picks[list(best.values())]


def _changed(picks: Picks, options: Picks, columns: Picks) -> Picks:
    picks[np.arange(len(picks)), columns] = options
    return picks
