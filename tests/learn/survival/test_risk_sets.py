"""The fast sums against naive versions that look at each row or each pair."""

import numpy as np
import pytest
from scipy.optimize import minimize

from syllog.learn.survival.concordance import concordance
from syllog.learn.survival.follow_up import follow_up
from syllog.learn.survival.risk_sets import RIDGE, RiskSets
from tests.learn.survival.naive import cumulative_hazard, partial_loss


def tied_rows(seed, n=60):
    rng = np.random.default_rng(seed)
    design = np.vstack([rng.random((2, n)) < 0.4, rng.random(n)])
    time = np.floor(rng.exponential(6 / np.exp([1, -1, 0.5] @ design)))
    event, weight = rng.random(n) < 0.7, rng.uniform(0.5, 2, n)
    return design, time, event, weight, follow_up({"time": time, "event": event}).signed


@pytest.mark.parametrize("seed", range(4))
def test_the_weights_maximise_the_naive_partial_likelihood_within_their_signs(seed):
    design, time, event, weight, signed = tied_rows(seed)
    offset, signs = np.linspace(0, 1, len(time)), np.array([1, seed % 2, 0])
    best = minimize(
        lambda w: partial_loss(time, event, w @ design + offset, weight) + RIDGE * w @ w / 2,
        np.zeros(3),
        bounds=[(0 if sign else None, None) for sign in signs],
    )
    ours = RiskSets(signed, weight).best_weights(design, offset, signs)
    assert ours == pytest.approx(best.x, abs=1e-3)


def test_the_baseline_is_breslows():
    design, time, event, weight, signed = tied_rows(0)
    sets = RiskSets(signed, weight)
    naive = [cumulative_hazard(time, event, design[2], weight, at) for at in sets.times]
    assert sets.cumulative_hazard(design[2]) == pytest.approx(naive)


def test_kaplan_meier_by_hand():
    signed = follow_up({"time": [1, 2, 2, 3, 5], "event": [1, 1, 0, 0, 1]}).signed
    left, variance = RiskSets(signed, np.ones(5)).kaplan_meier([0.5, 1, 4, 5])
    assert left == pytest.approx([1, 4 / 5, 4 / 5 * 3 / 4, 0])
    assert variance[2] == pytest.approx(1 / (5 * 4) + 1 / (4 * 3))


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_the_pairs(seed):
    design, time, event, weight, signed = tied_rows(seed)
    scores = design.sum(axis=0).round(1)
    outlived = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = event[:, None] * outlived * np.outer(weight, weight)
    right = (np.sign(scores[:, None] - scores) + 1) / 2
    assert concordance(signed, scores, weight) == pytest.approx(np.average(right, weights=pairs))
