"""The rules that a search may consider: their truth on some rows, their size and their cost."""

import math
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import Space
from syllog.learn.kernels import Workers
from syllog.learn.prepare.binning import Binned
from syllog.learn.search.conditions import (
    BinCondition,
    Count,
    Piece,
    Rule,
    halves_of,
    simple_tests,
    without,
)
from syllog.learn.search.histograms import Singles
from syllog.learn.search.scan import Layout
from syllog.rules import Floats

CACHE_BYTES = 2**24
WEIGHT_NATS = 1.5  # to state a rule's weight, and to keep the odds of a fluke to about 1 in 20
PAIRED_SHARE = 0.04  # With a rarer condition, a few rows would make any pair look strong.
PAIRED_COLUMNS = 500  # Beyond these, the table of all pairs would take longer than the fit.


class Prices(NamedTuple):
    """The fall in loss, in nats, that each part of a rule must bring.

    `per_condition` keeps the model short. `per_nat` is paid for each nat that it takes to single
    out the rule among all that were searched: at 1, chance alone seldom pays for any. The further
    categories of a set pay `per_category` for each such nat.
    """

    per_condition: float
    per_nat: float
    per_category: float


class Manners(NamedTuple):
    """What a rule must be like to make sense, beyond what the user demands.

    It holds on at least `rows` rows and fails on as many, or on a tenth. `distinct` is the share
    of its variance that the other rules leave unexplained: nearly equal rules get large weights
    that cancel. On several columns, it holds on at most the share `widest` of the rows, and each
    condition rules out at least the share `narrowing` of the rows that the others let in. A
    column's second rule must gain `further` nats more than its first.

    `noise` has each row's squared error over their mean, where that is very uneven. A rule on
    noisier rows then needs more evidence.
    """

    rows: float
    distinct: float = 0.03
    widest: float = 1.0
    narrowing: float = 0.0
    further: float = 0.0
    noise: Floats | None = None


class Candidates:
    """The space's rules on the rows of `data`, at the present `prices`.

    Where those are not the training rows, `real` has these, on which the constraints are checked.
    """

    def __init__(
        self,
        space: Space,
        data: Binned,
        weight: Floats,
        manners: Manners,
        workers: Workers,
        real: "Candidates | None" = None,
    ) -> None:
        self.space, self.data, self.weight, self.manners = space, data, weight, manners
        self.workers, self.prices = workers, Prices(0.0, 1.0, 1.0)
        varied = np.flatnonzero(data.n_bins - ~data.has_missing > 1).tolist()
        self.columns: NDArray[np.intp] = (
            real.columns if real else np.array(space.without_copies(varied), dtype=np.intp)
        )
        kinds = (data.n_levels, data.last_knots, data.has_missing)
        self.layout = Layout(data.n_bins, *kinds, space.directions, data.knots)
        total, n_real = float(weight.sum()), space.data.n_rows
        least = min((manners.rows - 0.5) / n_real, 0.1)
        self._shares = (max(least, space.min_coverage), 1 - least)
        self.counts = (self._shares[0] * total, self._shares[1] * total)
        self.truth, self._forget_truths = _truths(data)
        shares = (weight / total).astype(np.float32)
        truth = self.truth
        self.coverage: Callable[[Rule], float] = (
            real.coverage if real else cache(lambda rule: float(truth(rule) @ shares))
        )

        def measure(rule: Rule) -> tuple[int, float, float]:
            share = space.discount(rule)
            if manners.noise is not None:
                # A rule's own effect is part of the errors, which matters most for a lone one.
                squares = (truth(rule) - truth(rule).mean()) ** 2
                ratio = max(float(squares @ manners.noise / (squares.sum() + 1e-30)), 1.0)
                share *= ratio if rule[1:] else math.sqrt(ratio)
            return _measure(space, rule, share)

        self.spans = cache(lambda test: test.spans(data))
        self._measures: Callable[[Rule], tuple[int, float, float]] = (
            real._measures if real else cache(measure)
        )

    def release(self) -> None:
        """Empty the caches that have a value for each row."""
        self._forget_truths()
        self.__dict__.pop("halves", None)
        self.data.release()

    def size(self, rule: Rule) -> int:
        return self._measures(rule)[0]

    def nats(self, rule: Rule) -> float:
        """What it takes to single out the rule, whatever the prices."""
        return sum(self._measures(rule)[1:])

    def cost(self, rule: Rule) -> float:
        """The fall in loss that a rule must bring."""
        size, nats, listing = self._measures(rule)
        per_condition, per_nat, per_category = self.prices
        return per_condition * size + per_nat * nats + per_category * listing

    def least_cost(self) -> float:
        """What any rule costs beyond the price of its last condition, which the scan takes off."""
        naming = WEIGHT_NATS + math.log(max(len(self.data.columns), 1))
        return -math.inf if self.space.has_discounts else self.prices.per_nat * naming

    def admits(self, rule: Rule) -> bool:
        """Whether the constraints and the manners allow the rule."""
        if not self.space.allows(rule):
            return False
        share, (least, most) = self.coverage(rule), self._shares
        if len(rule) == 1 or not self.manners.narrowing:
            return least <= share <= most
        wider = min(self.coverage(without(rule, test.column)) for test in rule)
        return least <= share <= min(self.manners.widest, (1 - self.manners.narrowing) * wider)

    @cached_property
    def halves(self) -> tuple[list[BinCondition], Singles]:
        """Conditions that split each column about evenly, and their standardised truths."""
        columns = [
            at for at in self.columns[:PAIRED_COLUMNS].tolist() if self.space.may_join((), at)
        ]
        tests = [test for at in columns for test in halves_of(self.data, at)]
        tests = [test for test in tests if PAIRED_SHARE < self.coverage((test,)) < 1 - PAIRED_SHARE]
        truths = np.empty((len(tests), self.data.n_rows), dtype=np.float32)
        for row, test in zip(truths, tests, strict=True):
            holds = test.truth(self.data)
            share = np.count_nonzero(holds) / len(holds)
            np.subtract(holds, np.float32(share), out=row)
            row /= math.sqrt(share * (1 - share)) or 1
        return tests, truths


def _truths(data: Binned) -> tuple[Callable[[Rule], Singles], Callable[[], None]]:
    """A function that gives a rule's truth, and one that empties its cache."""

    @lru_cache(max(CACHE_BYTES // (4 * data.n_rows), 64))
    def single(test: Piece) -> Singles:
        return test.truth(data).astype(np.float32, copy=False)

    ones = np.ones(data.n_rows, dtype=np.float32)

    def truth(rule: Rule) -> Singles:
        """The array may be shared: do not write to it."""
        return math.prod(map(single, rule[1:]), start=single(rule[0])) if rule else ones

    return truth, single.cache_clear


def _measure(space: Space, rule: Rule, share: float) -> tuple[int, float, float]:
    data = space.data
    tests = simple_tests(rule)
    nats = WEIGHT_NATS + sum(math.log(len(data.columns)) + test.nats(data) for test in tests)
    nats -= math.lgamma(len(tests) + 1)  # The order of the conditions says nothing.
    nats += sum(test.nats(data) for test in rule if isinstance(test, Count))
    return space.size(rule), share * nats, share * sum(test.listing(data) for test in rule)
