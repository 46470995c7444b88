"""The learner counts conditions, writes rules that make sense, and says how it found them."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.errors import quietly
from syllog.rules import Ramp, leaves
from tests.learn.tables import loans, smooth


def columns_of(model):
    return [{leaf.column for leaf in leaves(rule)} for rule in model.rules_.conditions]


def ramps_of(model):
    return [x for rule in model.rules_.conditions for x in leaves(rule) if isinstance(x, Ramp)]


def additive(seed, n):
    """Related columns with a line, a step, a valley, a wave and a category, none of which meet."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, 8)) + 0.6 * rng.normal(size=(n, 1))
    X = pd.DataFrame(Z).add_prefix("x").assign(kind=rng.choice(["p", "q", "r", "s"], n))
    X = X.assign(x7=X.x7.mask(rng.random(n) < 0.2))
    score = X.x0 + 1.2 * (X.x1 > 0.5) - 0.8 * X.x2.abs() + np.sin(2 * X.x3) / 2 + (X.kind == "p")
    return X, score + 0.5 * (X.x7.fillna(2) > 0), rng


def test_one_ramp_says_what_many_steps_did():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"years": rng.integers(0, 41, 4000), "other": rng.random(4000)})
    y = 100 * np.clip(X.years / 20, 0, 1) + rng.normal(0, 5, 4000)
    model = RuleRegressor().fit(X, y)
    assert [*model.rules_.conditions] == [Ramp("years", 0, 20)]
    assert model.predict({"years": [0, 10, 20, 40]}) == pytest.approx([0, 50, 100, 100], abs=3)
    steps = RuleRegressor(ramps=False).fit(X, y)
    assert not ramps_of(steps)
    assert steps.rules_.size > 2 * model.rules_.size


def test_a_ramp_within_a_segment_and_on_dates():
    rng = np.random.default_rng(0)
    days = rng.integers(0, 1000, 4000)
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    X["purpose"] = rng.choice(["business", "car", "home"], 4000)
    truth = days / 100 * (X.purpose == "business")
    model = RuleRegressor().fit(X, truth + rng.normal(size=4000))
    assert {"day", "purpose"} in columns_of(model)
    assert model.rules_.size <= 5
    assert model.score(X, truth) > 0.99


@pytest.mark.parametrize("size", [0, 1, 4, 9])
@pytest.mark.parametrize("classes", [2, 3])
def test_max_size_is_a_hard_limit(size, classes):
    X, score, _ = additive(0, 1500)
    X["shop"] = [f"s{at % 30}" for at in range(1500)]
    score = score + 2 * (np.arange(1500) % 30 < 9) + 2 * ((X.x4 > 0) & (X.x5 > 0))
    model = RuleClassifier(max_size=size).fit(X, pd.qcut(score, classes, labels=False))
    assert size - 2 <= model.rules_.size <= size


def test_the_path_estimates_each_size_and_at_size_picks_one():
    (X, y, _), (new, labels, _) = smooth(2000), smooth(20_000, seed=1)
    model = pickle.loads(pickle.dumps(RuleClassifier().fit(X, y)))
    assert model.path_.score.iloc[0] == pytest.approx(0.5)
    for size, n_rules, score in model.path_.itertuples(index=False):
        other = model.at_size(size)
        p = other.predict_proba(new)[:, 1]
        assert (other.rules_.size, len(other.rules_)) == (size, n_rules)
        assert roc_auc_score(labels, p) == pytest.approx(score, abs=0.025)
        assert other.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.002)
    assert model.at_size(model.rules_.size).rules_ == model.rules_
    with pytest.raises(SyllogError, match="0 or more"):
        model.at_size(-1)


def test_kept_rules_count_towards_the_size():
    X, y, _ = smooth(1000)
    start = RuleSet.parse("+1 to 1 if c0 > 0 & c1 <= 0")
    assert RuleClassifier(start_from=start, max_size=5).fit(X, y).rules_.size == 5
    with pytest.raises(SyllogError, match="2 conditions to keep and max_size is 1"):
        RuleClassifier(start_from=start, max_size=1).fit(X, y)


def test_effects_that_add_up_share_no_rule_and_those_that_meet_do():
    joined = found = 0
    for seed in range(12):
        X, score, rng = additive(seed, [600, 3000][seed % 2])
        both = 2.5 * ((X.x4 > 0) & (X.x5 < 0.3))
        plain, planted = (
            RuleClassifier().fit(X, rng.random(len(X)) < expit(x))
            if seed % 3
            else RuleRegressor().fit(X, x + rng.normal(size=len(X)))
            for x in (score, score + both)
        )
        joined += any(len(names) > 1 for names in columns_of(plain))
        found += seed % 2 and {"x4", "x5"} in columns_of(planted)
    assert (joined, found) == (0, 6)


def test_an_exclusive_or_is_found_though_neither_column_matters_alone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 12)) < 0.5).add_prefix("b")
    model = RuleClassifier().fit(X, (X.b3 ^ X.b8) ^ (rng.random(2000) < 0.1))
    assert set(model.rules_.columns_used) == {"b3", "b8"}
    assert model.score(X, X.b3 ^ X.b8) == 1


def test_a_column_that_stays_alone_joins_no_rule_now_or_later():
    X, y, _ = loans(4000)
    model = RuleClassifier(alone=["age"]).fit(X, y)
    later = RuleClassifier(start_from=RuleSet.parse(str(model.at_size(1).rules_))).fit(X, y)
    for fitted in (model, later):
        assert {"age"} in columns_of(fitted)
        assert all(names == {"age"} for names in columns_of(fitted) if "age" in names)
    with pytest.raises(SyllogError, match="did you mean 'age'"):
        RuleClassifier(alone="agee").fit(X, y)


@pytest.mark.parametrize("seed", range(4))
def test_each_column_is_drawn_by_pieces_that_lie_side_by_side(seed):
    X, score, rng = additive(seed, 5000)
    model = RuleRegressor().fit(X, score + rng.normal(size=5000) / 2)
    assert "~" not in str(model.rules_)
    for a, b in combinations(ramps_of(model), 2):
        (low, high), (start, end) = sorted([a.start, a.end]), sorted([b.start, b.end])
        assert a.column != b.column or high <= start or end <= low
    assert (model.rules_.activations(X) > 0).sum(axis=0).min() >= 10


def test_gaps_join_a_side_in_plain_words():
    x = np.random.default_rng(0).integers(0, 10, 2000).astype(float)
    x[:300] = np.nan
    z = np.arange(2000) % 2
    model = RuleRegressor().fit({"x": x, "z": z}, 5.0 * (~(x > 3) & (z == 1)))
    assert "x <= 3 or missing" in str(model.rules_)


def test_labels_with_a_plain_order_keep_it():
    rng = np.random.default_rng(0)
    grades = [f"{letter}{step}" for letter in "ABCDEFG" for step in range(1, 6)]
    place = rng.integers(35, size=3000)
    y = rng.random(3000) < expit(place / 8 - 3)
    model = RuleClassifier().fit({"grade": np.array(grades)[place]}, y)
    p = model.predict_proba({"grade": grades})[:, 1]
    assert (np.diff(p) >= 0).all()
    assert p[-1] > p[0] + 0.5


def test_an_order_of_people_is_not_saved():
    rng = np.random.default_rng(0)
    email = np.where(rng.random(1000) < 0.4, "none", [f"p{at}@example.org" for at in range(1000)])
    X = pd.DataFrame({"email": pd.Categorical(email, ordered=True)})
    model = RuleClassifier().fit(X, rng.random(1000) < 0.1 + 0.6 * (email == "none"))
    assert model.rules_.columns_used == ("email",)
    assert b"example.org" not in pickle.dumps(model)


@pytest.mark.parametrize("n", [60, 700, 7000])
def test_the_order_of_rows_and_columns_and_the_seed_change_nothing(n):
    X, score, rng = additive(n, n)
    score = score + rng.logistic(size=n)
    y = np.where(score > score.median(), "a", "b")  # Even classes leave most to chance.
    rows, names = rng.permutation(n), rng.permutation(X.columns)
    with quietly():
        first = RuleClassifier().fit(X, y)
        second = RuleClassifier(random_state=7).fit(X.iloc[rows][names], y[rows])
    assert len(first.rules_) > 2
    assert str(second.rules_) == str(first.rules_)


@pytest.mark.parametrize("n", [20, 50])
def test_few_rows_give_a_shrunken_model_as_good_as_logistic_regression(n):
    X, y = load_diabetes(return_X_y=True)
    y, gaps = y > np.median(y), []
    for seed in range(12):
        rows, others = np.split(np.random.default_rng(seed).permutation(len(y)), [n])
        with quietly():
            p = RuleClassifier().fit(X[rows], y[rows]).predict_proba(X[others])[:, 1]
        peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[rows], y[rows])
        theirs = peer.predict_proba(X[others])[:, 1]
        gaps.append(roc_auc_score(y[others], p) - roc_auc_score(y[others], theirs))
        assert 0.01 < np.quantile(p, 0.05) < np.quantile(p, 0.95) < 0.99
    assert np.mean(gaps) > -0.01


def test_weak_evidence_is_called_weak():
    X, y, _ = smooth(20)
    with pytest.warns(SyllogWarning, match="the evidence is weak"):
        rules = RuleClassifier().fit(X, y).rules_
    assert "# The evidence is weak" in str(rules)
    assert "weak" not in str(RuleClassifier().fit(*smooth(500)[:2]).rules_)


def test_the_strategy_is_recorded():
    X, y, _ = loans(4000)
    assert RuleClassifier().fit(X, y).strategy_ == "proved"
    assert RuleClassifier().fit(X, (X.age > 40) & X.insured).strategy_ == "exact"
    assert RuleClassifier().fit(*smooth(500)[:2]).strategy_ == "taught"


def test_importances_are_each_column_s_share_of_the_spread():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((3000, 3)) < 0.5, columns=["a", "b", "c"])
    model = RuleRegressor().fit(X, 3.0 * X.c + X.a + rng.normal(size=3000) / 10)
    assert model.feature_importances_ == pytest.approx([0.25, 0, 0.75], abs=0.01)
