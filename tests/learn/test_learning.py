"""What the estimators find, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

from benchmarks.datasets import PLANTED_RULES, planted
from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogWarning
from syllog.rules.formula import InSet, leaves
from tests.learn.tables import loans, smooth


def conditions(model):
    return set(model.rules_.to_frame().condition[1:])


def test_the_planted_rules_come_back_exactly():
    X, y = planted(seed=11, n_rows=15_000, n_columns=125)
    rules = RuleClassifier().fit(X, y).rules_
    found = sorted(
        [(c.column, c.op, c.value) for c in leaves(r.condition)] for r in rules.score_rules
    )
    true = sorted([(f"x{j}", op, t) for j, op, t in sorted(tests)] for _, tests in PLANTED_RULES)
    assert [[c[:2] for c in rule] for rule in found] == [[c[:2] for c in rule] for rule in true]
    for ours, theirs in zip(found, true, strict=True):
        assert [c[2] for c in ours] == pytest.approx([c[2] for c in theirs], abs=0.1)


def test_mixed_columns_give_the_true_rules_in_their_own_words():
    X, y, _ = loans(8000)
    model = RuleClassifier().fit(X, y)
    assert len(model.rules_) == 3
    assert 'age <= 35 & home == "rent"' in conditions(model)
    assert set(model.rules_.columns_used) == {"age", "home", "debt", "income"}


def test_overlapping_rules_are_not_left_as_patches():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)).round(2), columns=list("abcd"))
    y = (
        1e6
        + 300 * ((X.a > 0.3) & (X.b <= 0.5))
        - 200 * (X.c > 0.8)
        + 150 * ((X.a > -1) & (X.d > 0))
    )
    model = RuleRegressor().fit(X, y)
    assert (len(model.rules_), model.rules_.n_conditions) == (3, 5)
    assert model.predict(X) == pytest.approx(y, abs=0.5)


def test_dates_gaps_and_infinities_are_values():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, 2000), "D")
    X = pd.DataFrame({"day": day, "ratio": rng.choice([np.nan, 0.5, 1.5, np.inf], 2000)})
    y = 5.0 * (day > "2024-03-31") + 3 * X.ratio.isna() + 2 * np.isinf(X.ratio)
    model = RuleRegressor().fit(X, y)
    assert len(model.rules_) == 3
    assert any("2024-03-31" in text for text in conditions(model))
    assert model.predict(X) == pytest.approx(y, abs=0.02)


def test_noise_gets_no_rules():
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        sizes.append(
            len(RuleClassifier().fit(rng.normal(size=(400, 10)), rng.random(400) < 0.3).rules_)
        )
    assert sizes.count(0) >= 9


def test_thinly_spread_signal_is_learned_from_few_rows():
    X, y, _ = smooth(400)
    fresh, labels, logit = smooth(5000, seed=1)
    auc = roc_auc_score(labels, RuleClassifier().fit(X, y).predict_proba(fresh)[:, 1])
    assert auc > roc_auc_score(labels, logit) - 0.06


@pytest.mark.parametrize(
    ("load", "scoring", "gap"),
    [
        (load_breast_cancer, "roc_auc", 0.01),
        (load_wine, "roc_auc_ovr", 0.01),
        (load_diabetes, "r2", 0),
    ],
)
def test_about_as_accurate_as_gradient_boosting(load, scoring, gap):
    pair = (RuleClassifier(), HistGradientBoostingClassifier(max_iter=50))
    if scoring == "r2":
        pair = (RuleRegressor(), HistGradientBoostingRegressor(max_iter=50))
    folds = KFold(3, shuffle=True, random_state=0)
    X, y = load(return_X_y=True)
    ours, theirs = (cross_val_score(m, X, y, scoring=scoring, cv=folds).mean() for m in pair)
    assert ours > theirs - gap


@pytest.mark.parametrize(("table", "n"), [(loans, 5000), (smooth, 1500)])
def test_probabilities_are_calibrated(table, n):
    X, y, _ = table(n)
    fresh, labels, _ = table(30_000, seed=1)
    model = RuleClassifier().fit(X, y)
    p, hit = model.predict_proba(fresh)[:, 1], labels == model.classes_[1]
    groups = np.array_split(np.argsort(p, kind="stable"), 8)
    assert np.mean([abs(p[rows].mean() - np.asarray(hit)[rows].mean()) for rows in groups]) < 0.03


def test_a_rare_class_keeps_its_column_and_its_share():
    X, y, _ = loans(2000)
    y[:2] = "fraud"
    model = RuleClassifier().fit(X, y)
    assert model.classes_.tolist() == ["bad", "fraud", "good"]
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.001, rel=0.1)


def test_a_rare_event_in_a_far_tail_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    y = rng.random(20_000) < expit(-7 + 9 * (X[:, 0] > 2.9))
    (rule,) = RuleClassifier().fit(X, y).rules_.score_rules
    assert (rule.condition.column, rule.condition.value) == ("x0", pytest.approx(2.9, abs=0.03))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("max_rules", "max_conditions"), [(0, 4), (1, 1), (5, 2), (7, 3)])
def test_limits_are_hard(classes, max_rules, max_conditions):
    X, _, logit = smooth(600)
    rules = (
        RuleClassifier(max_rules, max_conditions)
        .fit(X, pd.qcut(logit, classes, labels=False))
        .rules_
    )
    assert len(rules) == max_rules
    assert all(len([*leaves(rule.condition)]) <= max_conditions for rule in rules.score_rules)


@pytest.mark.parametrize("table", [loans, smooth])
def test_the_text_is_the_model_and_has_nothing_to_spare(table):
    X, y, _ = table(700)
    model = RuleClassifier().fit(X, y)
    rules = RuleSet.parse(str(model.rules_))
    assert np.array_equal(rules.predict_proba(X), model.predict_proba(X))
    fired = rules.activations(X)
    assert len(np.unique(fired, axis=1).T) == len(rules)
    assert [rule.coverage for rule in rules.score_rules] == pytest.approx(
        fired.mean(axis=0), rel=0.01
    )
    for rule, rows in zip(rules.score_rules, fired.T, strict=True):
        tests = getattr(rule.condition, "operands", ())
        each = [
            RuleSet([type(rule)(rule.weights, test)], rules.header).activations(X) for test in tests
        ]
        for at in range(len(tests)):
            assert np.prod(each[:at] + each[at + 1 :], axis=0).sum() > rows.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_few_huge_claims_do_not_write_the_rules(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(15_000, 8)).round(2)
    chance = np.where(X[:, 0] > 0.5, 0.25, 0.05)
    y = (rng.random(15_000) < chance) * rng.lognormal(7, 1.2, 15_000)
    rules = RuleRegressor().fit(X[:5000], y[:5000]).rules_
    assert r2_score(chance[5000:] * np.exp(7 + 1.2**2 / 2), rules.predict(X[5000:])) > 0.5


def test_a_heavy_tail_that_the_columns_explain_is_learned():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 4)).round(2)
    for y, least in ((np.exp(X[:, 0]), 0.9), (1000.0 * (X[:, 1] > 2.5), 0.99)):
        y = y + rng.normal(size=10_000) / 5
        assert RuleRegressor().fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) > least


def test_one_huge_amount_is_named_and_writes_no_rule():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5)).round(2)
    y = 10.0 * (X[:, 0] > 0) + rng.normal(size=1000)
    y[7] = 1e6
    with pytest.warns(SyllogWarning, match="1e\\+06, far beyond"):
        model = RuleRegressor().fit(X, y)
    assert len(model.rules_) == 1
    means = np.where(X[:, 0] > 0, y[X[:, 0] > 0].mean(), y[X[:, 0] <= 0].mean())
    assert model.predict(X) == pytest.approx(means, abs=1)


@pytest.mark.parametrize("n", [14, 20, 50])
def test_one_rule_that_separates_the_classes_is_enough(n):
    assert len(RuleClassifier().fit({"a": np.arange(n) * 1.5}, np.arange(n) >= n / 2).rules_) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lone_condition_names_its_plainer_side(sign):
    x = np.random.default_rng(0).integers(0, 10, 500).astype(float)
    assert conditions(RuleRegressor().fit({"x": x}, sign * (x > 7))) == {"x > 7"}
    assert conditions(RuleRegressor().fit({"x": x}, sign * (x > 1))) == {"x <= 1"}
    x[:50] = np.nan
    assert conditions(RuleRegressor().fit({"x": x}, sign * (x > 1))) == {"x > 1"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("length", [2, 3])
def test_a_conjunction_without_noise_is_one_rule(seed, length):
    X = np.random.default_rng(seed).normal(size=(2000, 5)).round(1)
    rules = RuleClassifier().fit(X, (X[:, :length] > -0.3 * seed).all(axis=1)).rules_
    assert (len(rules), rules.n_conditions) == (1, length)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_an_exact_policy_is_not_lost_to_broad_rules_that_roughly_fit_it(seed):
    """The class says whether three neighbours in a ring of eight are all "a"."""
    cells = np.random.default_rng(seed).choice(["a", "b", "c"], (600, 8), p=[0.5, 0.3, 0.2])
    runs = [sorted((first + step) % 8 for step in range(3)) for first in range(8)]
    y = np.any([(cells[:, run] == "a").all(axis=1) for run in runs], axis=0)
    true = {" & ".join(f'x{at} == "a"' for at in run) for run in runs}
    assert conditions(RuleClassifier().fit(cells, y)) == true


def test_sets_do_not_gather_the_categories_of_a_noise_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 8))).add_prefix("x")
    y = rng.random(4000) < expit(X.sum(axis=1) / 2)
    X = X.assign(**{name: rng.integers(40, size=4000).astype(str) for name in ("shop", "town")})
    rules = RuleClassifier().fit(X, y).rules_
    tests = [leaf for rule in rules.score_rules for leaf in leaves(rule.condition)]
    assert len(rules) >= 8
    assert sum(len(test.values) - 1 for test in tests if isinstance(test, InSet)) <= 5
