"""Each objective's parts agree with each other, and a new objective is a few lines."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import clone

from syllog import RuleRegressor, RuleSet, SyllogError
from syllog.learn import Objective, objective_for
from syllog.learn.large import fit, sources
from syllog.learn.objectives.log_loss import LogLoss
from syllog.learn.objectives.squared_error import SquaredError


class PseudoHuber(Objective):
    def loss(self, targets, scores):
        return np.hypot(1, targets - scores)

    def derivatives(self, targets, scores):
        root = np.hypot(1, targets - scores)
        return (targets - scores) / root, root**-3

    def change_sql(self, expected, moves, noise):
        error = f"y - {expected[0]}"
        return f"SQRT(1 + POWER({error} - {moves[0]}, 2)) - SQRT(1 + POWER({error}, 2))"


@pytest.mark.parametrize("is_large", [False, True])
def test_a_new_objective_reaches_its_own_optimum(is_large, monkeypatch):
    for module in (sources, fit) if is_large else ():
        monkeypatch.setattr(module, "SAMPLE_ROWS", 1000)
        monkeypatch.setattr(module, "LARGE_ROWS", 2000)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(4000), "b": rng.random(4000)})
    is_slip = (rng.random(4000) < 0.1) & (X.a > 0.6)  # these would add 10 to a mean
    y = 50 + 4 * (X.a > 0.6) + 0.3 * rng.normal(size=4000) + 100 * is_slip
    rules = clone(RuleRegressor(1, loss=PseudoHuber(), n_jobs=1)).fit(X, y).rules_
    fired = rules.activations(X)[:, 0]
    assert abs(np.corrcoef(fired, X.a > 0.6)[0, 1]) > 0.99
    best = minimize(lambda w: np.hypot(1, y - w[0] - w[1] * fired).mean(), [50, 0]).x
    assert rules.predict(X) == pytest.approx(best[0] + best[1] * fired, abs=0.02)


@pytest.mark.parametrize(
    ("objective", "n_outputs"), [(SquaredError(), 1), (LogLoss(), 1), (LogLoss(), 3)]
)
def test_derivatives_are_those_of_the_loss(objective, n_outputs):
    rng = np.random.default_rng(0)
    targets, scores = rng.dirichlet(np.ones(3), 20).T[:n_outputs], rng.normal(size=(n_outputs, 20))
    residual, hessian = objective.derivatives(targets, scores)
    for k, step in enumerate(1e-4 * np.eye(n_outputs)[:, :, None]):
        below, at, above = (objective.loss(targets, scores + x * step)[0] for x in (-1, 0, 1))
        assert residual[k] == pytest.approx((below - above) / 2e-4, abs=1e-6)
        assert hessian[k] == pytest.approx((below + above - 2 * at) / 1e-8, abs=1e-5)


@pytest.mark.parametrize(
    ("objective", "y", "targets"),
    [(SquaredError(), 1.5, [1.5]), (LogLoss(), 1, [0, 1]), (LogLoss(), 2, [0, 0, 1])],
)
def test_the_sql_gives_the_change_in_the_loss(objective, y, targets):
    scores, moves = np.random.default_rng(0).normal(size=(2, len(targets), 1))
    expected, moved = ([f"({x:e})" for x in z[:, 0]] for z in (objective.expected(scores), moves))
    query = f"SELECT {objective.change_sql(expected, moved, '1')} FROM (SELECT {y} AS y)"
    before, after = (objective.loss(np.c_[targets], x).item() for x in (scores, scores + moves))
    assert duckdb.sql(query).fetchall()[0][0] == pytest.approx(after - before, abs=1e-5)


def test_a_saved_model_has_the_objective_of_its_target():
    number = RuleSet.parse("+1 to y if x > 0")
    classes = RuleSet.parse('@target y: classes {"a", "b"}\n+1 to "a" if x > 0')
    assert isinstance(objective_for(number), SquaredError)
    assert isinstance(objective_for(classes.header), LogLoss)


@pytest.mark.parametrize("loss", ["huber", None, np.abs, PseudoHuber])
def test_an_unknown_loss_is_refused(loss):
    with pytest.raises(SyllogError, match=r"give 'auto', 'squared', 'poisson', .* or"):
        RuleRegressor(loss=loss).fit({"x": [1, 2, 3]}, [1, 2, 3])
