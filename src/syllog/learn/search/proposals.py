"""Proposing rules: a beam over conjunctions, small changes to a rule, and exact thresholds."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.constraints.space import CONFLICT, Space
from syllog.learn.kernels import Workers
from syllog.learn.prepare.binning import Binned, NumberBins
from syllog.learn.search.conditions import (
    NO_TOP,
    Conjunction,
    Interval,
    conjoin,
    either_way,
    simpler,
)
from syllog.learn.search.splits import MAX_LISTED, Ints, Scale, best_splits, decode, pack
from syllog.learn.search.weights import Fit
from syllog.rules import Floats, roundest_cut

Mask = NDArray[np.bool_]

CACHE_BYTES = 2**25
LISTING = 8  # times a low price


class Effort(NamedTuple):
    """`price` is the cost of a nat of a rule's text. `exact` thresholds leave the bins' edges."""

    price: float
    beam: int
    exact: bool


class Search:
    """Finds candidate rules on binned rows, of which the space's real rows come first."""

    def __init__(
        self,
        data: Binned,
        space: Space,
        effort: Effort,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.data = data
        self.space = space
        self.price, self._beam, self.exact = effort
        self._kept = self._beam + self._beam // 2 + 1  # candidates from each step
        self._rng = rng
        self._workers = workers
        self._holds = lru_cache(CACHE_BYTES // data.n_rows + 1)(lambda test: test.holds(data))
        naming = math.log(max(len(data.columns), 1))
        weighing = math.log(data.n_rows) / 2  # a weight, to the precision that the rows allow

        def lengths(rule: Conjunction) -> tuple[float, float]:
            names = sum(max(len(test.loosened()), 1) for test in rule)  # a range pays twice
            own = sum(test.length(data) for test in rule)
            listing, share = sum(test.listing(data) for test in rule), space.discount(rule)
            return share * (weighing + naming * names + own), share * listing

        self._lengths = lru_cache(2**14)(lengths)

    def cost(self, rule: Conjunction) -> float:
        """The fall in loss that a rule must bring. At price 1, chance alone seldom brings it."""
        length, listing = self._lengths(rule)
        return float(self.price * length + self._listing_price() * listing)

    def _listing_price(self) -> float:
        """Nearby thresholds are nearly one choice, so they can be had cheaply. Each category is a
        choice of its own, and at a low price a set would gather all that chance has favoured."""
        return max(self.price, min(LISTING * self.price, 1.0))

    def admits(self, rule: Conjunction) -> bool:
        """Whether the constraints allow the rule."""
        space = self.space
        if not space.is_short_enough(rule) or space.sign(rule) == CONFLICT:
            return False
        return not space.min_coverage or space.allows_coverage(self.cover(rule))

    def cover(self, rule: Conjunction) -> Mask:
        """The rows on which the rule holds. The array may be shared: do not write to it."""
        if not rule:
            return np.ones(self.data.n_rows, dtype=bool)
        rows: Mask = self._holds(rule[0])
        for condition in rule[1:]:
            rows = rows & self._holds(condition)
        return rows

    def fresh(self, fit: Fit, singles: bool = False) -> list[Conjunction]:
        """The best few new rules of each length, by beam search, or of one condition only."""
        packed, scale = self._pack(fit, fit.residual, fit.loss.objective.slack)
        found: dict[Conjunction, None] = {}
        beam: list[Conjunction] = [()]
        for _ in range(1 if singles else self.space.max_conditions):
            best = [rule for rule in self._extend(beam, packed, scale) if rule not in found]
            found.update(dict.fromkeys(best))
            beam = best[: self._beam]
            if not beam:
                break
        if fit.rules and not singles:
            # The beam undervalues a rule that mostly overlaps one in place: start from those too.
            kin = [way for rule in fit.rules for way in either_way(rule, self.data)]
            kin += [part for rule in fit.rules for part in simpler(rule) if part]
            picks = self._rng.permutation(len(kin))[: self._kept]
            found.update(dict.fromkeys(self._extend([kin[at] for at in picks], packed, scale)))
        return list(found)

    def near(self, fit: Fit, at: int) -> list[Conjunction]:
        """Rules that drop, change or add one condition of the fit's rule at this place."""
        packed, scale = self._pack(fit, fit.residual + fit.hessian * fit.share(at), 0.0)
        shorter = simpler(fit.rules[at])
        changed = self._extend([*either_way(fit.rules[at], self.data), *shorter], packed, scale)
        return [rule for rule in dict.fromkeys([*shorter, *changed]) if rule and self.admits(rule)]

    def sharpen(self, fit: Fit, at: int) -> Conjunction:
        """The fit's rule at this place, with each threshold moved to the best raw value nearby."""
        if not self.exact:
            return fit.rules[at]
        rule = list(fit.rules[at])
        for place, condition in enumerate(rule):
            column = self.data.columns[condition.column]
            if isinstance(column, NumberBins) and len(column.values) >= column.n_bins:
                assert isinstance(condition, Interval)
                others = self.cover((*rule[:place], *rule[place + 1 :]))
                _, low, high, _ = condition
                if low > 0:
                    low = self._best_cut(fit, at, others, condition.column, low, 1, high - 1, -1)
                if 0 < high < NO_TOP:
                    high = self._best_cut(
                        fit, at, others, condition.column, high, low + 1, NO_TOP, 1
                    )
                rule[place] = condition._replace(low=low, high=high)
        return tuple(rule)

    def _best_cut(
        self, fit: Fit, at: int, others: Mask, on: int, cut: int, least: int, most: int, sign: int
    ) -> int:
        """By the exact loss, within two bins. Of nearly equal cuts, the roundest wins.

        `sign` is 1 where a higher cut lets more rows in, and -1 where it lets fewer in.
        """
        column, ranks = self.data.columns[on], self.data.ranks[on]
        assert isinstance(column, NumberBins)
        near = int(np.searchsorted(column.tops, cut))
        first = max(column.tops[max(near - 2, 0)], least)
        last = min(column.tops[min(near + 2, column.n_bins - 1)], most, len(column.values) - 1)
        rows = np.flatnonzero(others & (ranks > first) & (ranks <= last))
        weight, without = fit.weight(at), fit.score[rows] - fit.share(at, rows)
        harm = fit.loss.pointwise(without + weight, rows) - fit.loss.pointwise(without, rows)
        loss = sign * np.bincount(ranks[rows] - first, harm, last - first + 1).cumsum()
        best = loss.argmin()
        worse = np.flatnonzero(loss > loss[best] + self.price)
        start = worse[worse < best].max(initial=-1) + 1
        stop = worse[worse > best].min(initial=len(loss)) - 1
        return int(roundest_cut(column.values, first + start, first + stop))

    def _pack(self, fit: Fit, residual: Floats, slack: float) -> tuple[Ints, Scale]:
        total = float(fit.hessian.sum()) + 1e-300
        centred = residual - fit.hessian * (residual.sum() / total)
        packed, g_unit, h_unit = pack(centred, fit.hessian)
        # A share of the hessian only roughly follows coverage, so `admits` has the last word.
        share = self.space.min_coverage * (0.9 if fit.loss.objective.quadratic else 0.5)
        ridge, prices = min(3 * self.price, 1.0), (self.price, self._listing_price())
        return packed, Scale(g_unit, h_unit, total, share * total, ridge, slack, *prices)

    def _extend(
        self, parents: Sequence[Conjunction], packed: Ints, scale: Scale
    ) -> list[Conjunction]:
        """The best rules that narrow one of the parents by a condition."""
        data, n_columns = self.data, len(self.data.columns)
        covers = np.array([self.cover(parent) for parent in parents])
        gains = np.full((len(parents), n_columns, 2), -np.inf)
        splits = np.zeros((*gains.shape, MAX_LISTED + 1), dtype=np.uint8)
        signs = np.array([self.space.sign(parent) for parent in parents], dtype=np.int64)
        columns = (data.bins_by_row, data.n_bins, data.n_levels, self.space.directions)
        inputs = (*columns, covers, signs, packed, scale)
        spans = self._workers.spans(n_columns, int(np.count_nonzero(covers)) * n_columns)
        self._workers.map(lambda span: best_splits(*inputs, *span, gains, splits), spans)
        for at, parent in enumerate(parents):
            if len(parent) == self.space.max_conditions:  # only its own conditions can narrow
                closed = np.ones(n_columns, dtype=bool)
                closed[[condition.column for condition in parent]] = False
                gains[at, closed] = -np.inf
        net = gains.reshape(len(parents), -1) - [[self.cost(parent)] for parent in parents]
        found: dict[Conjunction, None] = {}
        for index in np.argsort(-net, axis=None, kind="stable")[: 4 * self._kept].tolist():
            at, column, way = index // (2 * n_columns), index // 2 % n_columns, index % 2
            if len(found) == self._kept or gains[at, column, way] == -np.inf:
                break
            condition = decode(data, column, way, splits[at, column, way].tolist())
            if self.admits(rule := conjoin(parents[at], condition)):
                found[rule] = None
        return list(found)
