"""Moving the thresholds that a sample gave to where all the rows put them.

One query finds, for each threshold, how the loss would change if the rows near it changed sides.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

import numpy as np

from syllog.learn.large.population import Population
from syllog.learn.objectives.protocol import Objective
from syllog.learn.prepare.binning import NUMBER_BINS
from syllog.learn.prepare.examples import Examples
from syllog.rules import (
    And,
    Between,
    Compare,
    Floats,
    Formula,
    Graph,
    Or,
    Ramp,
    RuleSet,
    Term,
    decimals_of,
    score_terms,
    threshold_between,
)
from syllog.tables import Column, Numbers, Value, to_micros

# A threshold may move past this share of its column's values, in either direction.
REACH = 0.04
# That reach is cut into this many buckets, which are finer than a threshold's rounding.
BUCKETS = 1024
# The noise is taken to be at least this share of the target's spread, so that an exact fit does not
# chase rounding errors.
LEAST_NOISE = 1e-5
CROWDED = 0.01  # a bucket with this share of the rows in reach may be one repeated value


@dataclass(frozen=True)
class _Cut:
    """The threshold in `field` of a part of a rule. It is `at`, and may go from `low` to `high`.

    If all that it leaves out is in reach, it `may_go` altogether.
    """

    rule: int
    part: int
    field: str
    holds_above: bool
    column: Column
    at: float
    low: float
    high: float
    may_go: bool
    decimals: int | None


def refine(
    rules: RuleSet,
    objective: Objective,
    kept: Container[Formula | None],
    sample: Examples,
    population: Population,
    min_coverage: float,
) -> RuleSet:
    """The rules with better thresholds, apart from the conditions that are `kept` as written."""
    cuts = list(_find_cuts(rules, kept, sample))
    if not cuts:
        return rules
    found = _buckets(rules, objective, cuts, sample, population)
    parts = [list(_parts(condition)) for condition in rules.conditions]
    tolerance = math.log(population.total) / 2  # the nats that one more parameter costs under BIC
    for place, cut in enumerate(cuts):
        coverage = rules.score_rules[cut.rule].coverage or 0
        spare = max(coverage - min_coverage, 0) / sum(other.rule == cut.rule for other in cuts)
        own = found[1:, found[0] == place]
        if own.shape[1] > 1:
            value = _best(cut, own, tolerance, spare * population.total)
            parts[cut.rule][cut.part] = _moved(parts[cut.rule][cut.part], cut.field, value)
    moved = [
        replace(rule, condition=And(tuple(filter(None, map(_remainder, own))) or _parts(old)))
        for rule, old, own in zip(rules.score_rules, rules.conditions, parts, strict=True)
    ]
    return rules.with_statements([*filter(None, [rules.base]), *moved, *rules.implications])


def _parts(condition: Formula) -> tuple[Formula, ...]:
    return condition.operands if isinstance(condition, And) else (condition,)


def _moved(part: Any, field: str, value: Value | None) -> Formula:
    if isinstance(part, Or):
        return Or((_moved(part.operands[0], field, value), *part.operands[1:]))
    return replace(part, **{field: value})


def _remainder(part: Any) -> Any:
    """What is left of a part once its thresholds of None are gone."""
    match part:
        case Compare(_, _, None) | Or((Compare(_, _, None), _)) | Between(_, None, None):
            return None
        case Between(name, None, high):
            return Compare(name, "<=", high)
        case Between(name, low, None):
            return Compare(name, ">", low)
    return part


def _find_cuts(rules: RuleSet, kept: Container[Formula | None], sample: Examples) -> Iterator[_Cut]:
    assert rules.header is not None
    columns = {x.name: x for x in rules.header.columns if x.kind in ("number", "date")}
    values = cache(lambda name: _sorted(sample.table[name]))
    for at, condition in enumerate(rules.conditions):
        # In a rule with a ramp, rows would not all move by the rule's weight.
        stays = condition in kept or any(isinstance(part, Ramp) for part in _parts(condition))
        for place, part in enumerate(() if stays else _parts(condition)):
            takes_gaps = isinstance(part, Or)
            match test := part.operands[0] if isinstance(part, Or) else part:
                case Compare(name, ">" | "<=" as op) if name in columns:
                    ends = {"value": op == ">"}
                case Between(name, _, _, False, True) if name in columns:
                    ends = {"low": True, "high": False}
                case _:
                    continue
            points = [_number(getattr(test, field)) for field in ends]
            # The ends of a range stay apart, and no threshold passes a special code.
            walls = [*columns[name].special, *[sum(points) / 2] * (len(points) - 1)]
            for (field, holds_above), point in zip(ends.items(), points, strict=True):
                if reach := _reach(values(name), point, walls):
                    column = columns[name]
                    outer = 0 if holds_above else -1
                    is_all = reach[outer] == values(name)[outer] and not column.special
                    may_go = is_all and (takes_gaps or not column.has_missing)
                    decimals = decimals_of(values(name))
                    yield _Cut(
                        at, place, field, holds_above, column, point, *reach, may_go, decimals
                    )


def _number(value: Any) -> float:
    return to_micros(value) if isinstance(value, date) else float(value)


def _sorted(data: Any) -> Floats:
    """The finite values, or none if they are so few that the sample has seen them all."""
    assert isinstance(data, Numbers)
    values = np.sort(data.values[np.isfinite(data.values)].astype(np.float64))
    return values if np.count_nonzero(values[1:] > values[:-1]) >= NUMBER_BINS else values[:0]


def _reach(values: Floats, point: float, walls: list[float]) -> tuple[float, float] | None:
    floor = max([-math.inf, *(wall for wall in walls if wall <= point)])
    ceiling = min([math.inf, *(wall for wall in walls if wall > point)])
    steps, values = int(REACH * len(values)), values[(values > floor) & (values < ceiling)]
    place = int(np.searchsorted(values, point, side="right"))
    if not 0 < place < len(values):
        return None
    low, high = values[max(place - steps, 0)], values[min(place + steps, len(values) - 1)]
    return (float(low), float(high)) if 1e-300 < high / 2 - low / 2 < 1e300 else None


def _buckets(
    rules: RuleSet, objective: Objective, cuts: list[_Cut], sample: Examples, population: Population
) -> Floats:
    """Six rows: the cut, the bucket (up to 0 below the threshold), its least and greatest value,
    its weight, and the loss that its rows would add by changing sides."""
    graph, engine = Graph(rules.domains), population.engine
    outputs = rules.link.value_terms(graph, score_terms(rules, graph))
    near = [_near(graph, _parts(rules.conditions[cut.rule]), cut) for cut in cuts]
    cells = [graph.cell(cut.column.name) for cut in cuts]
    places, first, second = range(len(outputs)), len(outputs), len(outputs) + len(cuts)
    items = [f"CASE WHEN t{first + at} THEN t{second + at} END" for at in range(len(cuts))]
    # A row that goes up past a cut moves its scores by m0, m1, ..., and one that goes down, back.
    up = [rules.weights[1 + cut.rule] * (1 if cut.holds_above else -1) for cut in cuts]
    facts = [(x.at, (x.high - x.low) / BUCKETS, *moves) for x, moves in zip(cuts, up, strict=True)]
    # A join would do, but an engine that cannot count the rows builds its hash table of them.
    names = ["point", "step", *(f"m{at}" for at in places)]
    known = (f"{engine.pick(x, 'cut')} AS {name}" for name, *x in zip(names, *facts, strict=True))
    noise = engine.number(objective.noise(rules, sample, LEAST_NOISE))
    expected = [f"t{at}" for at in places]
    change = objective.change_sql(expected, [f"(way * m{at})" for at in places], noise)
    exploded = engine.explode("{rows}", ", ".join(["y", "w", *expected]), items, "cut", "x")
    found = population.query(
        f"SELECT cut, bucket, MIN(x) AS low, MAX(x) AS high, SUM(w) AS weight, SUM(w * ({change})) "
        f"AS loss FROM (SELECT *, CASE WHEN x > point THEN -1 ELSE 1 END AS way, "
        f"CEIL(GREATEST(LEAST((x - point) / step, {BUCKETS}), -{BUCKETS})) AS bucket FROM "
        f"(SELECT *, {', '.join(known)} FROM {exploded} AS exploded) AS known) AS near "
        f"GROUP BY cut, bucket ORDER BY cut, bucket",
        [*outputs, *near, *cells],
    )
    return np.array([column.to_numpy() for column in found.columns], dtype=np.float64)


def _near(graph: Graph, parts: tuple[Formula, ...], cut: _Cut) -> Term:
    """Whether the row is in reach, and the rest of the rule holds."""
    low = -math.inf if cut.may_go and cut.holds_above else cut.low
    high = math.inf if cut.may_go and not cut.holds_above else cut.high
    others = (part for at, part in enumerate(parts) if at != cut.part)
    return graph.test(And((Between(cut.column.name, low, high, True, True), *others)))


def _best(cut: _Cut, buckets: Floats, tolerance: float, spare: float) -> Value | None:
    """The roundest threshold of nearly the least loss that takes at most `spare` off the rule.

    It is None if the rule does nearly as well without it.
    """
    numbers, lows, highs, weights, changes = buckets
    is_above = numbers > 0

    def outwards(values: Floats) -> Floats:
        """For the place after each bucket but the last, the sum from the threshold to there."""
        return (np.cumsum(np.where(is_above, values, -values)) + values[~is_above].sum())[:-1]

    loss = outwards(changes)
    loss[outwards(weights * (is_above == cut.holds_above)) > spare] = np.inf
    best = loss.argmin()
    if cut.may_go and changes[is_above != cut.holds_above].sum() < loss[best] + tolerance:
        return None
    worse = np.flatnonzero(loss > loss[best] + tolerance)
    start = worse[worse < best].max(initial=-1) + 1
    stop = worse[worse > best].min(initial=len(loss))
    # The true threshold may lie inside the bucket on either side.
    thin = weights < CROWDED * weights.sum()
    low, high = (lows if thin[start] else highs)[start], (highs if thin[stop] else lows)[stop]
    return threshold_between(float(low), float(high), cut.column.kind == "date", cut.decimals)
