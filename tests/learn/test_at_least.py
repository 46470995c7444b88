"""The search writes `at_least` where a count is the short truth, and nowhere else."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogWarning
from syllog.rules import AtLeast, format_formula, leaves

CHECKLIST = 'at_least({}, cards > 5, home == "rent", income <= 18000, late > 0)'


def loans(seed, n_rows=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "late": rng.poisson(0.6, n_rows),
            "cards": rng.integers(0, 12, n_rows),
            "home": rng.choice(["rent", "own", "free"], n_rows),
            "income": rng.integers(5, 60, n_rows) * 1000,
            "age": rng.integers(18, 80, n_rows),
        }
    )
    signs = 1 * (X.late > 0) + (X.cards > 5) + (X.home == "rent") + (X.income <= 18000)
    return X, signs, rng


def counts_in(model):
    return [format_formula(x) for x in model.rules_.conditions if isinstance(x, AtLeast)]


@pytest.mark.parametrize("seed", range(8))
def test_an_exact_m_of_n_concept_is_one_rule(seed):
    rng = np.random.default_rng(seed)
    n = 3 + seed % 5
    k, members, wanted = rng.integers(2, n), rng.permutation(12)[:n], rng.random(n) < 0.5
    table = pd.DataFrame(product([False, True], repeat=12)).add_prefix("x")
    y = (table.to_numpy()[:, members] == wanted).sum(axis=1) >= k
    rows = rng.permutation(len(table))[:256]
    model = RuleClassifier().fit(table.iloc[rows], y[rows])
    assert (model.predict(table) == y).all()
    assert (len(model.rules_.score_rules), model.rules_.size) == (1, n)


def test_exactly_two_of_six_is_found_from_few_rows():
    table = pd.DataFrame(product("abc", "abc", "ab", "abc", "abcd", "ab")).add_prefix("x")
    y = (table == "a").sum(axis=1) == 2
    rows = np.random.default_rng(0).permutation(len(table))[:169]
    rules = RuleClassifier().fit(table.iloc[rows], y[rows]).rules_
    assert (RuleSet.parse(str(rules)).predict(table) == y).all()
    assert rules.size == 12


def test_a_count_is_found_beside_other_effects_and_noise():
    X, signs, rng = loans(0)
    bad = rng.random(len(X)) < expit(2.5 * (signs >= 2) - 0.03 * X.age)
    assert counts_in(RuleClassifier().fit(X, bad)) == [CHECKLIST.format(2)]
    loss = 3 * (signs >= 3) + 0.05 * X.age + rng.normal(size=len(X))
    assert counts_in(RuleRegressor().fit(X, loss)) == [CHECKLIST.format(3)]


@pytest.mark.parametrize(("n_rows", "weight"), [(150, 2.0), (600, 1.0), (5000, 0.5), (5000, 2.0)])
def test_effects_that_only_add_up_stay_apart(n_rows, weight):
    X, signs, rng = loans(n_rows, n_rows)
    bad = rng.random(n_rows) < expit(weight * (signs - 1.5))
    assert counts_in(RuleClassifier().fit(X, bad)) == []


def test_a_count_keeps_to_the_constraints():
    X, signs, _ = loans(1, 1500)

    def fit(**options):
        return RuleClassifier(**options).fit(X, signs >= 2)

    assert counts_in(fit(monotone={"late": 1, "income": -1})) == [CHECKLIST.format(2)]
    assert max(len([*leaves(x)]) for x in fit(max_conditions=3).rules_.conditions) <= 3
    assert not any("home" in count for count in counts_in(fit(alone=["home"])))
    assert fit(max_size=3).rules_.size <= 3
    with pytest.warns(SyllogWarning, match="in the data it rises"):
        against = fit(monotone={"late": -1})
    assert "late" not in against.rules_.columns_used


def test_a_gap_counts_as_the_training_rows_say():
    X, signs, rng = loans(2, 1500)
    gaps = rng.random(len(X)) < 0.2
    y = signs + (gaps & (X.cards <= 5)) >= 2
    model = RuleClassifier().fit(X.assign(cards=X.cards.mask(gaps)), y)
    assert counts_in(model) == [CHECKLIST.format(2).replace("> 5", "> 5 or missing")]


@pytest.mark.parametrize("others", [0.0, 1.0])
def test_sizes_below_a_count_have_useful_models(others):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 12)).round(2)).add_prefix("x")
    signs = (X.iloc[:, :6] > 0.5).sum(axis=1)
    y = rng.random(len(X)) < expit(
        4 * (signs >= 3) - 2 + others * (X.iloc[:, 6:] - 0.5).sum(axis=1)
    )
    model = RuleClassifier().fit(X, y)
    assert len(counts_in(model)) == 1
    assert model.at_size(5).rules_.size >= 4


def test_a_member_may_have_an_effect_of_its_own():
    X, signs, rng = loans(3)
    loss = 3 * (signs >= 2) + 2 * (X.home == "rent") + rng.normal(size=len(X))
    model = RuleRegressor().fit(X, loss)
    assert (counts_in(model), model.rules_.size) == ([CHECKLIST.format(2)], 5)
