"""Bounds on a prediction over every value that some columns could take."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from syllog.errors import SyllogError, SyllogWarning, did_you_mean
from syllog.rules import limits
from syllog.rules.crisp import Program
from syllog.rules.domains import MISSING, UNSEEN, Domain
from syllog.rules.formula import Leaf, Predicate, name_of, values_of
from syllog.rules.gates import NOISE, Bounds
from syllog.rules.intervals import formula_bounds, infer
from syllog.rules.matrices import bounds_matrix, weight_matrix
from syllog.rules.plan import CHUNK_ROWS, Plan
from syllog.rules.scoring import Floats
from syllog.rules.statements import Header, formula_of, inputs_of
from syllog.rules.strata import stratify
from syllog.tables import Categories, Numbers, Table

if TYPE_CHECKING:
    from syllog.rules.ruleset import RuleSet

Data = Numbers | Categories


def prediction_bounds(
    rules: RuleSet, domains: Mapping[str, Domain], table: Table, unknown: Iterable[str]
) -> Bounds:
    """See `RuleSet.predict_bounds`."""
    tests = _tests_by_column(rules, table, unknown)
    cases = {name: telling_values(own, domains.get(name)) for name, own in tests.items()}
    listed = {name: data for name, data in cases.items() if data is not None}
    if (
        len(listed) == len(cases)
        and math.prod(map(_length, listed.values())) <= limits.MAX_COMBINATIONS
    ):
        return _by_enumeration(rules, table, listed)
    return _by_intervals(rules, domains, table, set(tests))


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
        rows = []
        for at in range(own.shape[1]):
            gaps = xp.concat([others[:, :at], others[:, at + 1 :]], 1) - own[:, at, None]
            rows.append(1 / (1 + xp.exp(xp.clip(gaps, None, 80)).sum(1)))
        return xp.stack(rows, 1)

    return Bounds(against(*scores), against(*scores[::-1]))


def _tests_by_column(rules: RuleSet, table: Table, unknown: Iterable[str]) -> dict[str, list[Leaf]]:
    names = [unknown] if isinstance(unknown, str) else list(unknown)
    used = rules.columns_used
    for name in names:
        if name not in used and name not in table:
            hint = did_you_mean(name, [*used, *table.names]) or "; leave it out of `unknown`"
            raise SyllogError(f"neither the rules nor the data have a column {name!r}{hint}")
    inputs = inputs_of(rules.statements)
    return {name: [x for x in inputs if name_of(x) == name] for name in names if name in used}


def telling_values(tests: Sequence[Leaf], domain: Domain | None) -> Data | None:
    """One value for each way that the tests can come out, or None for a graded truth."""
    if domain is None or (
        domain.column.kind != "boolean" and Predicate(domain.column.name) in tests
    ):
        return None
    column, program = domain.column, Program({domain.column.name: domain})
    may_be_missing = column.has_missing or not domain.declared
    slots = [program.add(test) for test in tests]
    if domain.is_coded:
        unseen = column.kind == "category" and not domain.declared
        points = np.array([*domain.codes.values(), *[UNSEEN] * unseen, *[MISSING] * may_be_missing])
    else:
        cuts = np.array([domain.position(value) for test in tests for value in values_of(test)])
        with np.errstate(over="ignore", under="ignore"):
            around = [np.nextafter(cuts, side) for side in (-np.inf, np.inf)]
        points = np.concat([cuts, *around, [0.0], [np.nan] * may_be_missing])
    outcomes = program.run([points])
    points = points[np.unique([outcomes[slot] for slot in slots], axis=1, return_index=True)[1]]
    if not domain.is_coded:
        return Numbers(points, is_date=column.kind == "date")
    levels = (False, True) if column.kind == "boolean" else column.categories
    if UNSEEN in points:
        levels = (*levels, "?" + max(map(str, levels), key=len, default=""))
    return Categories(np.where(points == UNSEEN, len(levels) - 1, points), levels)


def _length(data: Data) -> int:
    return len(data.missing())


def _by_enumeration(rules: RuleSet, table: Table, cases: Mapping[str, Data]) -> Bounds:
    """Predict every row with every combination of the cases."""
    predict = rules.predict_proba if rules.classes else rules.predict
    shape = tuple(map(_length, cases.values()))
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
    upper, step = lower.copy(), max(4 * CHUNK_ROWS // count, 1)
    with warnings.catch_warnings(action="ignore", category=SyllogWarning):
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
    read = (leaf.name for leaf in inputs_of(rules.score_rules) if isinstance(leaf, Predicate))
    strata = stratify(rules.implications, read)
    needed = [rule for stratum in strata for own in stratum.rules.values() for rule in own]
    inputs = inputs_of([*rules.score_rules, *needed])
    fixed = [leaf for leaf in inputs if name_of(leaf) not in unknown]
    truths = bounds_matrix(Plan(fixed, (), domains), table)

    def activations(start: int, free: tuple[int, int]) -> Floats:
        part = truths[:, start : start + CHUNK_ROWS]
        given = dict.fromkeys(inputs, Bounds(*np.outer(free, np.ones(part.shape[1]))))
        given |= {leaf: Bounds(*part[..., at]) for at, leaf in enumerate(fixed)}
        known, found = infer(strata, given, np), np.empty((part.shape[1], len(conditions)))
        for at, condition in enumerate(conditions):
            found[:, at] = formula_bounds(condition, known, np).lower
        return found

    # A rule scores its lower bound, which only rises as its inputs narrow. So it is least where
    # they are [0, 1], and no value can raise it above what it is where they are [1, 0].
    weights = weight_matrix(rules.header, [rules.base, *rules.score_rules])
    parts = [
        score_bounds(Bounds(activations(start, (0, 1)), activations(start, (1, 0))), weights)
        for start in range(0, max(table.n_rows, 1), CHUNK_ROWS)
    ]
    lower, upper = np.concat(parts, axis=1)
    slack = NOISE * np.abs(weights).sum(axis=0)  # Prediction adds in another order.
    return output_bounds(Bounds(lower - slack, upper + slack), rules.header)
