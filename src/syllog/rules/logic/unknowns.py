"""Bounds on a prediction over every value that some columns could take."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean, quietly
from syllog.rules import limits
from syllog.rules.domains import MISSING, UNSEEN, Domain
from syllog.rules.formula import Leaf, Predicate, name_of, values_of
from syllog.rules.logic.gates import NOISE, Bounds
from syllog.rules.logic.intervals import formula_bounds, infer
from syllog.rules.logic.strata import rules_in, strata_for
from syllog.rules.run.crisp import Program
from syllog.rules.run.matrices import weight_matrix
from syllog.rules.run.plan import CHUNK_BYTES, Plan
from syllog.rules.run.scoring import Floats
from syllog.rules.statements import Header, formula_of, inputs_of
from syllog.tables import Categories, Data, Numbers, Table

if TYPE_CHECKING:
    from syllog.rules.ruleset import RuleSet


def prediction_bounds(
    rules: RuleSet, domains: Mapping[str, Domain], table: Table, unknown: Iterable[str]
) -> Bounds:
    """See `RuleSet.predict_bounds`."""
    tests = _tests_by_column(rules, table, unknown)
    cases, count = {}, 1
    for name, own in tests.items():
        data = telling_values(own, domains.get(name), most=limits.MAX_COMBINATIONS // count)
        if data is None:
            return _by_intervals(rules, domains, table, set(tests))
        cases[name], count = data, count * len(data)
    return _by_enumeration(rules, table, cases)


def score_bounds(truths: Bounds, weights: Any) -> Bounds:
    """The scores' bounds, for truths shaped (rows, rules) and weights with the base first."""
    gains, losses = weights[1:] * (weights[1:] > 0), weights[1:] * (weights[1:] < 0)
    return Bounds(*(weights[0] + a @ gains + b @ losses for a, b in (truths, truths[::-1])))


def output_bounds(scores: Bounds, header: Header) -> Bounds:
    """Bounds shaped like `predict_proba`, or like `predict` for regression."""
    if header.classes is None:
        return Bounds(scores.lower[:, 0], scores.upper[:, 0])
    lower, upper = probability_bounds(scores, np)
    return Bounds(np.clip(lower - NOISE, 0, 1), np.clip(upper + NOISE, 0, 1))


def probability_bounds(scores: Bounds, xp: ModuleType) -> Bounds:
    """A class is least probable where its score is lowest and all the others' are highest."""

    def against(own: Any, others: Any) -> Any:
        # The rivals' odds are summed relative to the strongest, so that none is lost to rounding.
        top = xp.amax(others, 1)[:, None]
        leads = (others == top) & ((others == top).cumsum(1) == 1)
        rest = xp.where(leads, -xp.inf, others)
        second, odds = xp.amax(rest, 1)[:, None], xp.exp(others - top)
        rivals = xp.where(leads, xp.exp(rest - second).sum(1)[:, None], odds.sum(1)[:, None] - odds)
        return 1 / (1 + rivals * xp.exp(xp.clip(xp.where(leads, second, top) - own, None, 80)))

    return Bounds(against(*scores), against(*scores[::-1]))


def _tests_by_column(rules: RuleSet, table: Table, unknown: Iterable[str]) -> dict[str, list[Leaf]]:
    names = [unknown] if isinstance(unknown, str) else list(unknown)
    tests = defaultdict(list)
    for leaf in inputs_of(rules.statements):
        tests[name_of(leaf)].append(leaf)
    for name in names:
        if name not in tests and name not in table:
            hint = did_you_mean(name, [*tests, *table.names]) or "; leave it out of `unknown`"
            raise SyllogError(f"neither the rules nor the data have a column {name!r}{hint}")
    return {name: tests[name] for name in names if name in tests}


def telling_values(
    tests: Sequence[Leaf], domain: Domain | None, most: float = math.inf
) -> Data | None:
    """One value for each way that the tests can come out.

    None for a graded truth, and where there are more than `most` ways.
    """
    if domain is None or (
        domain.column.kind != "boolean" and Predicate(domain.column.name) in tests
    ):
        return None
    column = domain.column
    may_be_missing = column.has_missing or not domain.declared
    if domain.is_coded:
        unseen = domain.is_open
        points = np.array([*domain.codes.values(), *[UNSEEN] * unseen, *[MISSING] * may_be_missing])
    else:
        cuts = np.array([domain.position(value) for test in tests for value in values_of(test)])
        with np.errstate(over="ignore", under="ignore"):
            around = [np.nextafter(cuts, side) for side in (-np.inf, np.inf)]
        points = np.concat([cuts, *around, [0.0], [np.nan] * may_be_missing])
        # A code for a missing value cannot stand for the numbers around it.
        points = points[~np.isin(points, [x for kind, x in domain.missing_keys if kind != "text"])]
    ways = np.zeros(len(points), np.intp)  # Numbered, and split further by each test.
    for test in tests:
        program = Program({column.name: domain})
        slot = program.add(test)
        ways = 2 * ways + program.run([points])[slot]
        numbers = np.cumsum(np.bincount(ways) > 0)
        if numbers[-1] > most:
            return None
        ways = numbers[ways] - 1
    points = points[np.unique(ways, return_index=True)[1]]
    if not domain.is_coded:
        return Numbers(points, is_date=column.kind == "date")
    levels = (False, True) if column.kind == "boolean" else column.categories
    if UNSEEN in points:
        levels = (*levels, "?" + max(map(str, levels), key=len, default=""))
    return Categories(np.where(points == UNSEEN, len(levels) - 1, points), levels)


def _by_enumeration(rules: RuleSet, table: Table, cases: Mapping[str, Data]) -> Bounds:
    """Predict every row with every combination of the cases."""
    predict = rules.predict_proba if rules.classes else rules.predict
    shape = tuple(map(len, cases.values()))
    count = math.prod(shape)
    picks = dict(zip(cases, np.indices(shape).reshape(len(shape), count), strict=True))
    names = list(dict.fromkeys([*table.names, *cases]))

    def filled(rows: Any, combinations: Any) -> Floats:
        def load(at: int) -> Data:
            if (name := names[at]) in cases:
                return cases[name].take(picks[name][combinations])
            return table[name].take(rows)

        return predict(Table(names, len(rows), load, table.named))

    every = np.arange(table.n_rows)
    lower = filled(every, np.zeros_like(every))  # Warns of the known columns, with true counts.
    upper, step = lower.copy(), max(CHUNK_BYTES // (8 * count * (len(rules.classes or ()) + 16)), 1)
    with quietly():
        for start in range(0, table.n_rows, step):
            rows = every[start : start + step]
            found = filled(rows.repeat(count), np.tile(np.arange(count), len(rows)))
            found = found.reshape(len(rows), count, *found.shape[1:])
            lower[rows], upper[rows] = found.min(axis=1), found.max(axis=1)
    return Bounds(lower, upper)


def _by_intervals(
    rules: RuleSet, domains: Mapping[str, Domain], table: Table, unknown: set[str]
) -> Bounds:
    """Let each condition on an unknown column be true or false whatever the others are."""
    assert rules.header is not None
    conditions = [formula for formula in map(formula_of, rules.score_rules) if formula]
    strata = strata_for(conditions, rules.implications)
    needed = rules_in(strata)
    inputs = inputs_of([*rules.score_rules, *needed])
    fixed = [leaf for leaf in inputs if name_of(leaf) not in unknown]

    # A rule scores its lower bound, which only rises as its inputs narrow. So it is least where
    # they are [0, 1], and no value can raise it above what it is where they are [1, 0].
    def activations(truths: list[Bounds], size: int, free: tuple[int, int]) -> Floats:
        given = dict.fromkeys(inputs, Bounds(*np.outer(free, np.ones(size))))
        given.update(zip(fixed, truths, strict=True))
        known, found = infer(strata, given, np), np.empty((len(conditions), size))
        for at, condition in enumerate(conditions):
            found[at] = formula_bounds(condition, known, np).lower
        return found.T

    weights = weight_matrix(rules.header, [rules.base, *rules.score_rules])
    slack = NOISE * np.abs(weights).sum(axis=0)  # Prediction adds in another order.
    result = np.empty((2, table.n_rows, *weights.shape[1:] * bool(rules.classes)))
    spare = 2 * (len(inputs) + len(needed) + len(conditions)) + 8 * weights.shape[1]
    for rows, bounds in Plan(fixed, (), domains).bounds(table, spare):
        truths = [Bounds(*np.array(both, np.float64)) for both in bounds]
        ends = (activations(truths, rows.stop - rows.start, free) for free in ((0, 1), (1, 0)))
        lower, upper = score_bounds(Bounds(*ends), weights)
        result[:, rows] = output_bounds(Bounds(lower - slack, upper + slack), rules.header)
    return Bounds(*result)
