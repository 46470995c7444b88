"""Bounds on a prediction over every value that some columns could take."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean, quietly
from syllog.rules import limits
from syllog.rules.domains import UNSEEN, Domain
from syllog.rules.formula import Compare, Leaf, Predicate, Ramp, leaf_name, split_ramp, values_of
from syllog.rules.links import Floats
from syllog.rules.logic.gates import NOISE, Bounds
from syllog.rules.logic.intervals import formula_bounds, infer
from syllog.rules.logic.strata import rules_in, strata_for
from syllog.rules.parts import RuleSetParts
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.run.program import holds_at
from syllog.rules.run.scoring import Scorer
from syllog.rules.statements import inputs_of, leaves_of, strength
from syllog.tables import Categories, Data, Numbers, Table

# A ramp on an unknown column is cut into pieces: the first of these numbers that keeps the
# combinations within their limit. With 64 pieces and a weight of 3, the bound on a probability is
# within 1e-4.
_PIECES = (64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1)


def prediction_bounds(
    rules: RuleSetParts, scorer: Scorer, table: Table, unknown: Iterable[str]
) -> Bounds:
    """Bounds on the link's values, shaped (rows, outputs)."""
    tests = _tests_by_column(rules, table, unknown)
    if any(ramp.column in tests for ramp in _inferred_ramps(rules)):
        return _by_intervals(rules, table, set(tests))
    cases, count = {}, 1
    for name, own in tests.items():
        data = telling_values(own, rules.domains.get(name), most=limits.MAX_COMBINATIONS // count)
        if data is None:
            return _by_intervals(rules, table, set(tests))
        cases[name], count = data, count * len(data)
    if not (slopes := _bending_slopes(rules, tests)):
        return _by_enumeration(scorer, table, cases)
    for pieces in _PIECES:
        cases |= {name: _positions(tests[name], rules.domains[name], pieces) for name in slopes}
        if math.prod(map(len, cases.values())) <= limits.MAX_COMBINATIONS:
            break
    lower, upper = _by_enumeration(scorer, table, cases)
    # Along a piece over which the scores move apart by d, the logarithm of a probability is
    # concave with a curvature of at most d^2 / 4. So it rises at most d^2 / 32 above the chord.
    with np.errstate(over="ignore", invalid="ignore"):
        upper = upper * np.exp(np.square(np.array([*slopes.values()]) / pieces).sum() / 32)
    with quietly():
        return Bounds(lower, np.fmin(upper, _by_intervals(rules, table, set(tests)).upper))


def _inferred_ramps(rules: RuleSetParts) -> list[Ramp]:
    """The ramps that feed a graded connective, so that scores may bend between their ends."""
    pairs = zip(rules.score_rules, rules.evaluator.slots, strict=True)
    needed = rules_in(strata_for(rules.conditions, rules.implications))
    read = leaves_of([*(rule for rule, slot in pairs if slot is None), *needed])
    return [leaf for leaf in read if isinstance(leaf, Ramp)]


def _bending_slopes(rules: RuleSetParts, unknown: Container[str]) -> dict[str, float]:
    """The summed strength of each unknown column's ramps, if a probability can peak inside one.

    That takes three classes, and ramps that move two of them: the middle class of an ordered
    target is likeliest halfway along. Otherwise predictions are most extreme at the ramps' ends.
    """
    slopes: dict[str, float] = defaultdict(float)
    n_classes, moved = len(rules.classes or ()), []
    for at, (rule, condition) in enumerate(zip(rules.score_rules, rules.conditions, strict=True)):
        if (ramp := split_ramp(condition)[0]) and ramp.column in unknown:
            slopes[ramp.column] += strength(rule, n_classes)
            moved.append(at + 1)
    return slopes if n_classes > 2 and rules.weights[moved].any(axis=0).sum() > 1 else {}


def score_bounds(truths: Bounds, weights: Any) -> Bounds:
    """The scores' bounds, for truths shaped (rows, rules) and weights with the base first."""
    gains, losses = weights[1:] * (weights[1:] > 0), weights[1:] * (weights[1:] < 0)
    return Bounds(*(weights[0] + a @ gains + b @ losses for a, b in (truths, truths[::-1])))


def _tests_by_column(
    rules: RuleSetParts, table: Table, unknown: Iterable[str]
) -> dict[str, list[Leaf]]:
    names = [unknown] if isinstance(unknown, str) else list(unknown)
    tests = defaultdict(list)
    for leaf in inputs_of(rules.statements):
        tests[leaf_name(leaf)].append(leaf)
    for name in names:
        if name not in tests and name not in table:
            hint = did_you_mean(name, [*tests, *table.names]) or "; leave it out of `unknown`"
            raise SyllogError(f"neither the rules nor the data have a column {name!r}{hint}")
    return {name: tests[name] for name in names if name in tests}


def telling_values(
    tests: Sequence[Leaf], domain: Domain | None, most: float = math.inf
) -> Data | None:
    """One value for each way that the tests can come out.

    Of a ramp there are the values between which every truth is a straight line. The result is
    None for a graded predicate, and where there are more than `most` values.
    """
    if domain is None or (
        domain.column.kind != "boolean" and Predicate(domain.column.name) in tests
    ):
        return None
    if any(isinstance(test, Ramp) for test in tests):
        corners = _positions(tests, domain, pieces=1)
        return corners if len(corners) <= most else None
    column = domain.column
    if domain.is_coded:
        points = np.array([*domain.category_positions, *_gap(domain)])
    else:
        points = _without_codes([domain.near_cuts(tests), [0.0], _gap(domain)], domain)
    # Points share a number for as long as every test so far has come out the same on them.
    ways = np.zeros(len(points), np.intp)
    for test in tests:
        ways = 2 * ways + holds_at(test, domain, points)
        numbers = np.cumsum(np.bincount(ways) > 0)
        if numbers[-1] > most:
            return None
        ways = numbers[ways] - 1
    points = points[np.unique(ways, return_index=True)[1]]
    if not domain.is_coded:
        return Numbers(points, is_date=column.kind == "date")
    levels = domain.levels
    if UNSEEN in points:  # A text that is longer than every level stands for the unlisted ones.
        levels = (*levels, "?" + max(map(str, levels), key=len, default=""))
    return Categories(np.where(points == UNSEEN, len(levels) - 1, points), levels)


def _positions(tests: Sequence[Leaf], domain: Domain, pieces: int) -> Numbers:
    """Values that cut each ramp into equal pieces, and those on both sides of every jump."""
    column = domain.column
    ramps = [test for test in tests if isinstance(test, Ramp)]
    ends = [[domain.position(value) for value in values_of(ramp)] for ramp in ramps]
    lines = [np.linspace(start, end, pieces + 1) for start, end in ends]
    codes = [*column.special, *domain.missing_numbers]
    # A ramp's line is broken at a code. If a point falls on one, the floats beside it are tried.
    jumps = [test for test in tests if not isinstance(test, Ramp)]
    jumps += [Compare(column.name, "==", x) for x in np.intersect1d(np.concat(lines), codes)]
    points = _without_codes([*lines, domain.near_cuts(jumps), column.special, _gap(domain)], domain)
    truths = np.column_stack([holds_at(test, domain, points) for test in tests])
    return Numbers(
        points[np.unique(truths, axis=0, return_index=True)[1]], is_date=column.kind == "date"
    )


def _gap(domain: Domain) -> list[float]:
    """The position of a missing value, in a list that is empty if the column is never missing."""
    return [domain.missing_position] if domain.may_be_missing else []


def _without_codes(parts: Sequence[Any], domain: Domain) -> Floats:
    """The parts' points, less any code for a missing value, which stands for no number near it."""
    points = np.concat(parts)
    return points[~np.isin(points, domain.missing_numbers)]


def _by_enumeration(scorer: Scorer, table: Table, cases: Mapping[str, Data]) -> Bounds:
    """Predict every row with every combination of the cases."""
    shape = tuple(map(len, cases.values()))
    count = math.prod(shape)
    picks = np.indices(shape).reshape(len(shape), count)
    columns = [data.take(own) for data, own in zip(cases.values(), picks, strict=True)]
    return scorer.extremes(table, Table(cases, count, columns.__getitem__))


def _by_intervals(rules: RuleSetParts, table: Table, unknown: set[str]) -> Bounds:
    """Let each condition on an unknown column be true or false whatever the others are."""
    conditions, weights = rules.conditions, rules.weights
    strata = strata_for(conditions, rules.implications)
    needed = rules_in(strata)
    inputs = inputs_of([*rules.score_rules, *needed])
    fixed = [leaf for leaf in inputs if leaf_name(leaf) not in unknown]

    # A rule scores its lower bound, which only rises as its inputs narrow. So it is least where
    # they are [0, 1], and no value can raise it above what it is where they are [1, 0].
    def activations(truths: list[Bounds], size: int, free: tuple[int, int]) -> Floats:
        given = dict.fromkeys(inputs, Bounds(*np.outer(free, np.ones(size))))
        given.update(zip(fixed, truths, strict=True))
        known, found = infer(strata, given, np), np.empty((len(conditions), size))
        for at, condition in enumerate(conditions):
            found[at] = formula_bounds(condition, known, np).lower
        return found.T

    slack = NOISE * np.abs(weights).sum(axis=0)  # Prediction adds in another order.
    result = np.empty((2, table.n_rows, weights.shape[1]))
    spare = 2 * (len(inputs) + len(needed) + len(conditions)) + 8 * weights.shape[1]
    for rows, bounds in Evaluator(fixed, (), rules.domains).bound_chunks(table, spare):
        truths = [Bounds(*np.array(both, np.float64)) for both in bounds]
        ends = (activations(truths, rows.stop - rows.start, free) for free in ((0, 1), (1, 0)))
        lower, upper = score_bounds(Bounds(*ends), weights)
        result[:, rows] = rules.link.bounds(Bounds(lower - slack, upper + slack))
    return Bounds(*result)
