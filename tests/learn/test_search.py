"""The fast parts of the search against naive versions."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from syllog.learn.objectives.log_loss import LogLoss
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.objectives.task import Loss
from syllog.learn.prepare.binning import bin_table
from syllog.learn.search.conditions import NO_TOP, Interval, Subset, conjoin, relatives, to_formula
from syllog.learn.search.splits import MAX_LISTED, Scale, best_splits, decode, pack
from syllog.learn.search.weights import Fit
from syllog.learn.teacher.trees import add_trees, boost
from syllog.rules import Header, RuleSet, ScoreRule
from syllog.tables import as_table, describe


def awkward_table(seed, n=400):
    rng = np.random.default_rng(seed)
    gaps = rng.random((3, n)) < 0.2
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 500, n), "D")
    return as_table(
        pd.DataFrame(
            {
                "wide": np.where(gaps[0], np.nan, rng.normal(size=n) * 1e3),
                "few": rng.choice([-np.inf, 0.1, 0.2, 0.3, np.inf], n),
                "single": rng.normal(size=n).astype(np.float32),
                "kind": pd.Series(rng.choice(list("abcde"), n)).mask(gaps[1]),
                "many": rng.integers(0, 2000, n).astype(str),
                "flag": rng.random(n) < 0.3,
                "day": pd.Series(days).mask(gaps[2]),
                "moment": days + pd.to_timedelta(rng.integers(0, 86400, n), "s"),
            }
        )
    )


def splits_of(data, parent, residual, hessian):
    packed, *units = pack(residual, hessian)
    scale = Scale(*units, hessian.sum(), 0.0, 1.0, 0.0, 0.0, 0.0)
    gains = np.full((1, len(data.columns), 2), -np.inf)
    splits = np.zeros((*gains.shape, MAX_LISTED + 1), dtype=np.uint8)
    free = np.zeros(len(data.columns), dtype=np.int64)
    columns = (data.bins_by_row, data.n_bins, data.n_levels, free)
    best_splits(*columns, parent[None], free[:1], packed, scale, 0, len(free), gains, splits)
    return gains[0], splits[0]


@pytest.mark.parametrize("seed", range(3))
def test_best_splits_match_trying_every_condition(seed):
    rng = np.random.default_rng(seed)
    table = awkward_table(seed)
    data = bin_table(table, ["wide", "few", "kind"])
    residual, hessian, parent = rng.normal(size=400), rng.random(400), rng.random(400) < 0.6

    def gain(condition):
        rows = parent & condition.holds(data)
        if not 0 < rows.sum() < parent.sum():
            return -np.inf
        h = hessian[rows].sum()
        return residual[rows].sum() ** 2 / (2 * (h * (1 - h / hessian.sum()) + 1))

    gains, splits = splits_of(data, parent, residual, hessian)
    for at, way in np.ndindex(gains.shape):
        found = decode(data, at, way, splits[at, way].tolist())
        assert gain(found) == pytest.approx(gains[at, way], rel=1e-4)
    for at in (0, 1):
        ends = [(end, int(cut)) for cut in data.columns[at].tops[:-1] for end in (0, 1)]
        every = [
            Interval(at, cut * end, NO_TOP if end else cut, missing)
            for end, cut in ends
            for missing in (False, True)
        ]
        assert gains[at].max() == pytest.approx(max(map(gain, every)), rel=1e-4)
    # Categories are taken in order of their mean, which is a heuristic: it must come close.
    subsets = [
        Subset(2, sum(1 << b for b in s)) for k in range(1, 6) for s in combinations(range(6), k)
    ]
    assert gains[2].max() > 0.8 * max(map(gain, subsets))


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_s_wording_holds_on_the_rows_that_were_fitted(seed):
    rng = np.random.default_rng(seed)
    table = awkward_table(seed)
    data = bin_table(table, table.names)
    columns = tuple(describe(name, table[name], private=False) for name in table.names)
    header = Header("y", None, columns)
    assert data.columns[4].pooled
    checked = 0
    for _ in range(12):
        rule, rows = (), np.ones(400, dtype=bool)
        for _ in range(3):
            gains, splits = splits_of(data, rows, rng.normal(size=400), np.ones(400))
            at, way = rng.choice(np.argwhere(gains > -np.inf)).tolist()
            rule = conjoin(rule, decode(data, at, way, splits[at, way].tolist()))
            rows = np.all([condition.holds(data) for condition in rule], axis=0)
            if rows.sum() < 20:
                break
        for other in relatives(rule, data):
            worded = RuleSet([ScoreRule((("y", 1.0),), to_formula(other, data))], header)
            expected = np.all([condition.holds(data) for condition in other], axis=0)
            assert np.array_equal(RuleSet.parse(str(worded)).predict(table), expected)
            checked += 1
    assert checked > 30


def fit_of(loss, covers, ridge=0.5):
    fit = Fit.first(loss, 0.0, np.zeros((0, covers.shape[1]), np.float32), ridge)
    for at, cover in enumerate(covers):
        fit = fit.changed(None, ((Subset(at, 1),), cover))
    return fit.under(loss, 1e-9)


def test_newton_finds_the_optimum_for_a_very_rare_class():
    rng = np.random.default_rng(0)
    covers = rng.random((4, 5000)) < [[0.002], [0.3], [0.5], [0.05]]
    y = (covers[0] | (rng.random(5000) < 0.001)).astype(float)
    loss = Loss(LogLoss(), y, np.ones(5000), np.zeros(5000))

    def objective(w):
        score = w[0] + w[1:] @ covers
        return (np.logaddexp(0, score) - y * score).sum() + 0.25 * w[1:] @ w[1:]

    assert fit_of(loss, covers).weights == pytest.approx(
        minimize(objective, np.zeros(5)).x, abs=2e-3
    )


def test_estimated_gains_are_exact_for_squared_error():
    rng = np.random.default_rng(1)
    covers = rng.random((7, 300)) < 0.4
    y = covers.T @ rng.normal(size=7) + rng.normal(size=300)
    loss = Loss(SquaredError(), y, rng.random(300) + 0.5, np.zeros(300))
    fit, without = fit_of(loss, covers[:4]), fit_of(loss, covers[1:4])
    added = [fit.value - fit_of(loss, np.vstack([covers[:4], c])).value for c in covers[4:]]
    swapped = [without.value - fit_of(loss, np.vstack([covers[1:4], c])).value for c in covers[4:]]
    assert fit.gains(covers[4:], [0] * 3, None) == pytest.approx(added, rel=1e-2, abs=1e-3)
    assert fit.gains(covers[4:], [0] * 3, 0) == pytest.approx(swapped, rel=1e-2, abs=1e-3)
    assert fit.worth()[0] == pytest.approx(without.value - fit.value, rel=1e-3)
    gain, dropped = fit.displaced(covers[4:], np.array([1e9, 0, 0, 0]))
    assert dropped.tolist() == [[True, False, False, False]] * 3
    assert gain == pytest.approx(np.array(swapped) - fit.worth()[0], rel=1e-2, abs=1e-2)


def test_trees_predict_what_a_walk_down_each_one_gives():
    rng = np.random.default_rng(0)
    table = awkward_table(0)
    data = bin_table(table, table.names)
    target = (2.0 * (data.bins[0] > 30) - data.bins[5]).astype(np.float32)
    tests, values = np.zeros((40, 7, 3), np.int32), np.zeros((40, 15), np.float32)
    draws = rng.integers(2**32, size=(40, 7, 12, 2), dtype=np.uint32)
    step, total = np.zeros((2, 400), np.float32)
    columns = (
        data.bins,
        data.n_bins,
        data.n_levels,
        np.zeros(8, np.int64),
        np.arange(8, dtype=np.int32),
    )
    boost(*columns, target.copy(), np.ones(400, np.float32), draws, 0.3, 1.0, tests, values, step)
    add_trees(data.bins, tests, values, total)

    def walk(tree, row, node=0):
        if node >= 7:
            return values[tree, node]
        column, low, width = tests[tree, node]
        return walk(tree, row, 2 * node + 1 + (low <= data.bins[column, row] <= low + width))

    walked = [sum(walk(tree, row) for tree in range(40)) for row in range(50)]
    assert total[:50] == pytest.approx(walked, abs=1e-4)
    assert total == pytest.approx(step, abs=1e-4)
    assert np.mean((target - total) ** 2) < 0.1 * target.var()
