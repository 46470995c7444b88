"""Kernels that find the best condition on a column, from its histograms.

A condition's gain is the fall in loss from giving it a weight while every other weight is refitted:
`G² / 2(H - cᵀA⁻¹c)`. `G` is its sum of residuals, `H` its sum of hessians, `c` its overlap with the
rules in place and `A` theirs with each other. All but `H` are linear in the condition's truth, so
running sums over the bins give them for every step, range, ramp and set of categories.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.kernels import kernel
from syllog.rules import Floats

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

RESIDUAL, COUNT, BASE = 0, 1, 2  # the lanes that come before those of the rules
INTERVAL, RAMP, SUBSET, OTHERS = 0, 1, 2, 3  # the kinds of condition; OTHERS is `not in`
SET_UNIT = 4  # categories that count as one condition
RANGE_CUTS = 4.0  # A range pays as much as four cuts, since any run of lucky rows is a range.
FEW_CHOICES = 6  # Picking one of more categories than this needs evidence, as filling a set does.
NO_WAY = 2


class Layout(NamedTuple):
    """What the kernels know of each column. `Binned` and `Space` explain the fields."""

    n_bins: Ints
    n_levels: Ints
    last_knots: Ints
    has_missing: Flags
    directions: Ints
    knots: Floats


class Terms(NamedTuple):
    """What every condition is judged by. `Prices` and `Candidates` explain the first six."""

    per_condition: float
    per_nat: float
    per_category: float
    least_count: float
    most_count: float
    distinct: float
    ridge: float
    slack: float
    total_hessian: float
    sign: int  # that the weight must have because of the rule's other conditions, or 0
    both_ways: bool  # whether a falling ramp differs from a rising one even without gaps


class Cells(NamedTuple):
    """Histograms, with `projected` as `sums @ A⁻¹` and `residuals` as each cell's `G`."""

    sums: Floats
    projected: Floats
    residuals: Floats
    squares: Floats


class _Job(NamedTuple):
    """The search of one column, in place of the rule in `lane` unless that is -1.

    `weight` is that rule's, and `variance` its entry on the diagonal of `A⁻¹`. `spans` has the
    other rules' pieces on the column. `running` is room for sums over bins: each row has those of
    the overlaps, of their projections and of the residual. The result goes to `best` and `found`.
    """

    column: int
    lane: int
    weight: float
    variance: float
    spans: Ints
    running: Floats
    best: Floats
    found: Ints


@kernel
def cut_nats(n_bins: int) -> float:
    """The nats that it takes to name one cut. Neighbouring cuts are nearly the same choice."""
    return 0.75 * math.log(max(n_bins - 2, 1))


@kernel
def best_conditions(
    jobs: Ints,
    layout: Layout,
    columns: Ints,
    ramps: Flags,
    starts: Ints,
    cells: Cells,
    weights: Floats,
    variances: Floats,
    spans: Ints,
    terms: Terms,
    best: Floats,
    found: Ints,
    members: Flags,
) -> None:
    """For each job, find the condition whose gain exceeds its price by most.

    A job is a place in `columns`, and the lane of the rule that the condition would replace or -1.
    `weights` and `variances` go by lane. A row of `spans` has a rule's lane and column, and then a
    span as the conditions give it. Each job's row of `best` starts with the profit to beat, and
    gets that profit and the gain. Its rows of `found` and `members` get what `decode` reads.
    """
    running = np.empty((2 * layout.knots.shape[1] + 2, 2 * cells.sums.shape[1] + 1))
    others = np.empty((len(spans), 4), np.int64)
    for at in range(len(jobs)):
        place, lane, count = jobs[at, 0], jobs[at, 1], 0
        column, a, b = columns[place], starts[place], starts[place + 1]
        for span in spans:
            if span[1] == column and span[0] != lane:
                for field in range(4):
                    others[count, field] = span[2 + field]
                count += 1
        own = Cells(cells.sums[a:b], cells.projected[a:b], cells.residuals[a:b], cells.squares[a:b])
        gone = (lane, weights[lane], variances[lane])
        job = _Job(column, *gone, others[:count], running, best[at], found[at])
        if layout.n_levels[column]:
            _best_subset(own, 1 + layout.n_levels[column], job, terms, members[at])
        else:
            _best_interval(own, ramps[place], layout, job, terms)
            if ramps[place]:
                _best_ramp(own, layout, job, terms)


@kernel
def _add(running: Floats, to: int, source: int, cells: Cells, cell: int, factor: float) -> None:
    """Set a row of `running` to another, plus a multiple of a cell."""
    lanes, new, old = cells.sums.shape[1], running[to], running[source]
    for lane in range(lanes):
        new[lane] = old[lane] + factor * cells.sums[cell, lane]
    for lane in range(lanes):
        new[lanes + lane] = old[lanes + lane] + factor * cells.projected[cell, lane]
    new[2 * lanes] = old[2 * lanes] + factor * cells.residuals[cell]


@kernel
def _gain(
    rows: tuple[int, int, int],
    scale: float,
    square: float,
    sign: int,
    price: float,
    job: _Job,
    terms: Terms,
) -> float:
    """The gain of the truth `scale * (a - b) + c`, of these three rows, whose `H` is `square`.

    Its weight must have this `sign`, unless that is 0. The result is -inf wherever the gain less
    the `price` could not be the job's best.
    """
    sums, (a, b, c), lanes = job.running, rows, np.uint64(job.running.shape[1] // 2)

    def total(at: Any) -> float:
        return scale * (sums[a, at] - sums[b, at]) + sums[c, at]

    if not terms.least_count <= total(COUNT) <= terms.most_count:
        return -np.inf
    g, fresh = total(lanes + lanes), square
    if job.lane >= 0:
        along = total(lanes + np.uint64(job.lane))
        g, fresh = g + along * job.weight / job.variance, fresh + along * along / job.variance
    least_fresh = terms.distinct * (square - total(BASE) ** 2 / terms.total_hessian)
    # Most conditions would lose even with the least `fresh`, which saves the sum over all lanes.
    if g * sign < 0 or g * g <= 2 * (job.best[0] + price) * (max(least_fresh, 0) + terms.ridge):
        return -np.inf
    for lane in range(lanes):
        fresh -= total(lane) * total(lanes + lane)
    if fresh <= least_fresh:
        return -np.inf
    return g * g / (2 * (abs(fresh) + terms.ridge + (job.lane < 0) * terms.slack * abs(g)))


@kernel
def _keep(job: _Job, gain: float, price: float, condition: tuple[int, int, int, int]) -> None:
    if gain - price > job.best[0]:
        job.best[0], job.best[1] = gain - price, gain
        job.found[0], job.found[1], job.found[2], job.found[3] = condition


@kernel
def _way(spans: Ints, kind: int, low: int, high: int) -> int:
    """Which way a piece between these knots must move the score: 1, -1, 0 for either, or `NO_WAY`.

    A column's effect is drawn by pieces that lie side by side, and none undoes another. A ramp may
    take one end of another ramp, which it then cuts in two. A step, whose `low` is its `high`, may
    lie within a ramp that goes its way. Nothing else overlaps.
    """
    way = 0
    for at in range(len(spans)):
        other, start, stop, goes = spans[at, 0], spans[at, 1], spans[at, 2], spans[at, 3]
        if not (low < stop and start < high):
            continue
        if kind == RAMP and other == RAMP:
            if not ((low == start and high < stop) or (high == stop and low > start)):
                return NO_WAY
        elif (start == stop if kind == RAMP else other == RAMP and low == high) and way * goes >= 0:
            way = goes
        else:
            return NO_WAY
    return way


@kernel
def _best_interval(cells: Cells, has_ramps: bool, layout: Layout, job: _Job, terms: Terms) -> None:
    """Try steps, ranges and gaps. Row `b` of `running` becomes the sum of the bins 1 to `b`."""
    last, gap = layout.n_bins[job.column] - 1, len(job.running) - 1
    direction = layout.directions[job.column]
    has_missing = layout.has_missing[job.column] and cells.sums[0, BASE] > 0
    squares = np.zeros(last + 2)  # in the order of `running`, with the gaps' last
    job.running[0] = 0
    for at in range(last + 1):
        row, before = (at, at - 1) if at else (-1, 0)
        _add(job.running, row, before, cells, at, 1.0)
        squares[row] = squares[before] + cells.sums[at, BASE] + (not has_ramps) * cells.squares[at]
    if has_missing:
        gain = _gain((0, 0, gap), 1.0, squares[-1], terms.sign, terms.per_condition, job, terms)
        _keep(job, gain, terms.per_condition, (INTERVAL, 0, 0, 1))
    for low in range(last):
        for high in range(low + 1, last + 1):
            rises = int(low > 0) - int(high < last)
            is_range = low > 0 and high < last
            if not (rises or is_range or has_missing):
                continue  # `is not missing` would say nothing.
            way = _way(job.spans, INTERVAL, low or high, high if is_range else low or high)
            if way == NO_WAY or (is_range and direction) or way * direction < 0:
                continue
            sign, cuts = (way + direction) * rises, RANGE_CUTS if is_range else abs(rises)
            price = terms.per_condition + terms.per_nat * cuts * cut_nats(last + 1)
            for missing in range(
                1 + int(has_missing and rises != 0) if sign * terms.sign >= 0 else 0
            ):
                square = squares[high] - squares[low] + missing * squares[-1]
                gain = _gain(
                    (high, low, gap * missing), 1.0, square, sign + terms.sign, price, job, terms
                )
                _keep(job, gain, price, (INTERVAL, low, high, missing))


@kernel
def _best_ramp(cells: Cells, layout: Layout, job: _Job, terms: Terms) -> None:
    """Try ramps, going on from `_best_interval`. Each is two hinges' difference over its width."""
    n_bins, top = layout.n_bins[job.column], layout.last_knots[job.column]
    sums, running, knots, last = cells.sums, job.running, layout.knots[job.column], n_bins - 1
    # Row `n_bins + b` becomes the sum of how far each value has come from the first knot to knot b.
    running[n_bins + 1] = 0
    for at in range(2, top + 1):
        width = knots[at] - knots[at - 1]
        _add(running, n_bins + at, n_bins + at - 1, cells, n_bins + at, width)
        for lane in range(running.shape[1]):
            running[n_bins + at, lane] += width * (running[last, lane] - running[at, lane])
    both_ways, present = terms.both_ways or sums[0, BASE] > 0, running[last, BASE]
    price = terms.per_condition + terms.per_nat * cut_nats(n_bins)
    for low in range(1, top):
        inside = 0.0  # the sum of squared distances from `low`, up to `high`
        for high in range(low + 1, top + 1):
            before, width = knots[high - 1] - knots[low], knots[high] - knots[high - 1]
            inside += before * (before * sums[high, BASE] + 2 * width * sums[n_bins + high, BASE])
            inside += width * width * cells.squares[high]
            way, direction = _way(job.spans, RAMP, low, high), layout.directions[job.column]
            if way == NO_WAY or way * direction < 0:
                continue
            sign, scale, a, b = way + direction, 1 / (before + width), n_bins + high, n_bins + low
            square = inside * scale * scale + present - running[high, BASE]
            if sign * terms.sign >= 0:
                gain = _gain((a, b, 0), scale, square, terms.sign + sign, price, job, terms)
                _keep(job, gain, price, (RAMP, low, high, 0))
            if both_ways and sign * terms.sign <= 0:
                square += present - 2 * scale * (running[a, BASE] - running[b, BASE])
                gain = _gain((a, b, last), -scale, square, terms.sign - sign, price, job, terms)
                _keep(job, gain, price, (RAMP, high, low, 0))


@kernel
def _best_subset(cells: Cells, n_levels: int, job: _Job, terms: Terms, members: Flags) -> None:
    """List the categories with the most extreme effects, from either end, or take all the others.

    No category is listed by two rules. Row 1 of `running` is the whole, and row 2 the list.
    """
    sums, running = cells.sums, job.running
    running[0] = running[1] = 0
    whole, choices = 0.0, 0
    for at in range(len(sums)):
        _add(running, 1, 1, cells, at, 1.0)
        whole += sums[at, BASE] + cells.squares[at]
        choices += sums[at, BASE] > 0
    order = _by_effect(cells, n_levels, job, terms)
    for end in range(2):
        running[2] = 0
        square, listing = 0.0, terms.per_nat * math.log(min(max(choices, 2), FEW_CHOICES) / 2)
        listing += terms.per_category * math.log(max(choices / FEW_CHOICES, 1))
        for at in range(min(len(order), choices // 2)):
            level = order[-1 - at if end else at]
            _add(running, 2, 2, cells, level, 1.0)
            square += sums[level, BASE] + cells.squares[level]
            listing += terms.per_category * math.log(choices / (at + 1)) if at else 0.0
            price, before = terms.per_condition * (1 + at // SET_UNIT) + listing, job.best[0]
            gain = _gain((2, 0, 0), 1.0, square, terms.sign, price, job, terms)
            _keep(job, gain, price, (SUBSET, 0, 0, 0))
            gain = _gain((1, 2, 0), 1.0, whole - square, terms.sign, price, job, terms)
            _keep(job, gain, price, (OTHERS, 0, 0, 0))
            for other in range(len(order) if job.best[0] > before else 0):
                members[order[-1 - other if end else other]] = other <= at


@kernel
def _by_effect(cells: Cells, n_levels: int, job: _Job, terms: Terms) -> Ints:
    """The categories that may be listed, in the order of their effect. Rare ones are drawn to 0."""
    effects, order, count = np.empty(n_levels), np.empty(n_levels, np.int64), 0
    for at in range(n_levels):
        effects[at] = cells.residuals[at]
        if job.lane >= 0:
            effects[at] += cells.projected[at, job.lane] * job.weight / job.variance
    mean = effects.sum() / (job.running[1, BASE] + 1e-300)
    for level in range(n_levels):
        h, is_free = cells.sums[level, BASE], True
        for span in job.spans:
            is_free &= span[1] != level
        if h > 0 and is_free:
            effects[level] = (effects[level] - mean * h) / (h + 4 * terms.per_category)
            place, count = count, count + 1
            while place and effects[order[place - 1]] > effects[level]:  # Quicker to compile.
                order[place] = order[place - 1]
                place -= 1
            order[place] = level
    return order[:count]
