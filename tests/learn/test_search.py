"""The fast parts of the search against naive versions."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from syllog.learn.constraints.space import Constraints, Space
from syllog.learn.constraints.start import Given
from syllog.learn.kernels import start_workers
from syllog.learn.objectives.log_loss import LogLoss
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.examples import Examples
from syllog.learn.search.candidates import Candidates, Manners, Prices
from syllog.learn.search.conditions import NO_TOP, Interval, Slope, Subset, variants
from syllog.learn.search.draft import Draft, Limits, Weighted
from syllog.learn.search.weights import left_out_scores, newton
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


@pytest.fixture
def workers():
    with start_workers(2) as workers:
        yield workers


def free_draft(table, rng, workers):
    """A weighted least-squares fit of noise, in which rules cost nothing."""
    y, weight = rng.normal(size=400), rng.random(400) + 0.5
    examples = Examples(table, table.names, {}, "y", None, y, weight)
    space = Space(examples, SquaredError(), Constraints(), 4)
    candidates = Candidates(space, space.data, weight, Manners(rows=1, distinct=1e-3), workers)
    candidates.prices = Prices(0.0, 0.0, 0.0)
    none = np.zeros((1, 0))
    given = Given(np.zeros((0, 400), np.float32), none, none > 0, np.zeros(0, int))
    task = Task(SquaredError(), y[None], weight, noise_is_known=True)
    return Draft(candidates, task, given, Limits(99, 99), 0.0)


def least_loss(draft, rules):
    root = np.sqrt(draft.task.weight)
    design, y = draft.design(0, rules).T * root[:, None], draft.task.targets[0] * root
    return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum() / 2


def every_condition(data, at, ramps):
    column = data.columns[at]
    cuts = column.tops[1:-1].tolist()
    yield from (Interval(at, low, high, False) for low, high in combinations([0, *cuts, NO_TOP], 2))
    yield Interval(at, 0, 0, True)
    for cut in cuts:
        yield from (Interval(at, cut, NO_TOP, True), Interval(at, 0, cut, True))
    for ends in permutations(range(1, len(column.knots) + 1), 2) if ramps else ():
        yield Slope(at, *ends)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("parent", [(), (Subset(3, 0b1110),), (Slope(2, 3, 9),)])
@pytest.mark.parametrize("replaces", [False, True])
def test_the_scan_matches_refitting_with_every_condition(seed, parent, replaces, workers):
    draft = free_draft(awkward_table(seed), np.random.default_rng(seed), workers)
    present = [(Slope(7, 2, 8),), (Subset(5, 2),), (Subset(3, 2), Slope(7, 9, 4))]
    assert draft.offer(0, present, -np.inf)
    old, kept = (present[1], present[::2]) if replaces else (None, present)
    data, before = draft.candidates.data, least_loss(draft, kept)
    found = draft.quadratic(0).scan(parent, [(0, old), (6, old), (1, old)])
    for at, (condition, gain) in zip((0, 6, 1), found, strict=True):
        tests = every_condition(data, at, ramps=not any(isinstance(x, Slope) for x in parent))
        best = max(before - least_loss(draft, [*kept, (*parent, test)]) for test in tests)
        own = before - least_loss(draft, [*kept, (*parent, condition)])
        assert (gain, own) == pytest.approx((best, best), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_s_wording_holds_on_the_rows_that_were_fitted(seed, workers):
    table, rng = awkward_table(seed), np.random.default_rng(seed)
    header = Header("y", None, tuple(describe(x, table[x], private=False) for x in table.names))
    checked = 0
    for parent in [(), (), (Subset(5, 2),), (Interval(0, 150, NO_TOP, True),)]:
        draft = free_draft(table, rng, workers)
        candidates, space = draft.candidates, draft.candidates.space
        jobs = [(at, None) for at in candidates.columns.tolist() if space.may_join(parent, at)]
        for condition, _ in filter(None, draft.quadratic(0).scan(parent, jobs, most=9)):
            for rule in variants((*parent, condition), space.data):
                worded = RuleSet([ScoreRule((("y", 1.0),), space.formula(rule))], header)
                truth = RuleSet.parse(str(worded)).predict(table)
                assert truth == pytest.approx(candidates.truth(rule), abs=1e-5)
                assert worded.size == candidates.size(rule)
                checked += 1
    assert checked > 50


def test_a_quadratic_model_gives_the_loss_of_any_choice_of_rules(workers):
    draft = free_draft(awkward_table(0), np.random.default_rng(0), workers)
    rules = [(Slope(2, low, low + 1),) for low in range(1, 12)]
    rules += [(Slope(0, low, low + 1),) for low in range(1, 12)]  # more than one set of lanes
    draft.restart((Weighted(tuple(rules[:5]), np.zeros(6)),))
    quadratic, start = draft.quadratic(0), least_loss(draft, rules[:5])
    for choice in (rules[3:], rules[:2], rules[::3]):
        loss = quadratic.solve(choice).value
        assert loss == pytest.approx(least_loss(draft, choice) - start, abs=0.01)


def test_newton_reaches_the_optimum_even_for_a_rare_class():
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(2000), rng.random((3, 2000)) < 0.02]).astype(np.float32)
    y = 1.0 * (rng.random(2000) < 0.002 + 0.9 * design[1])
    loss = Task(LogLoss(), y[None], np.ones(2000)).loss(0, y[None], np.zeros(2000))
    ridge = np.array([0, 0.1, 0.1, 0.1])

    def naive(w):
        return (np.logaddexp(0, w @ design) - y * (w @ design)).sum() + ridge @ w**2 / 2

    best = minimize(naive, np.zeros(4))
    fit = newton(design, loss, ridge, np.array([-5.0, 0, 0, 0]), tolerance=1e-6)
    assert fit.weights == pytest.approx(best.x, abs=0.01)


def test_left_out_scores_match_refitting_without_each_row():
    rng = np.random.default_rng(0)
    design, y = np.vstack([np.ones(30), rng.random((3, 30))]), rng.normal(size=30)
    scores = np.linalg.lstsq(design.T, y)[0] @ design
    others = [np.arange(30) != row for row in range(30)]
    naive = [np.linalg.lstsq(design.T[x], y[x])[0] @ design[:, ~x][:, 0] for x in others]
    task = Task(SquaredError(), y[None], np.ones(30))
    found = left_out_scores(design.astype(np.float32), task, scores[None])
    assert found[0] == pytest.approx(naive, abs=1e-3)
