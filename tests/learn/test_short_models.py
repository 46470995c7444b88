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


def test_an_interaction_with_many_categories_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 6))).add_prefix("x")
    X = X.assign(month=rng.choice(list("abcdefghijkl"), 6000), year=rng.choice([1, 2, 3], 6000))
    season = X.month.isin(list("ehjk")) - 1 / 3
    y = rng.random(6000) < expit(X.x0 + 1.5 * season * ((X.year == 2) - 1 / 3))
    assert {"month", "year"} in columns_of(RuleClassifier().fit(X, y))


def test_a_count_gets_steps_and_single_values_in_plain_words():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"late": rng.integers(0, 5, 4000), "floor": rng.integers(1, 7, 4000)})
    X = X.join(pd.DataFrame(rng.normal(size=(4000, 6))).add_prefix("x"))
    y = rng.random(4000) < expit(
        1.5 * (X.late > 0) - 2 * (X.floor == 3) + X.iloc[:, 2:].sum(axis=1) / 4
    )
    text = str(RuleClassifier().fit(X, y).rules_)
    assert "floor == 3" in text
    assert "late <= 0" in text


def test_infinities_do_not_stop_a_ramp():
    rng = np.random.default_rng(0)
    u = rng.random(600)
    x = np.where(u > 0.95, np.inf, np.where(u < 0.05, -np.inf, u))
    model = RuleRegressor(loss="squared").fit({"x": x}, 5 * u + rng.normal(0, 0.3, 600))
    assert len(ramps_of(model)) == 1
    assert model.rules_.size <= 3


def test_copies_of_a_column_share_no_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 4))).add_prefix("x").assign(inches=rng.random(800))
    y = rng.random(800) < expit(4 * X.inches - 2 + X.iloc[:, :4].sum(axis=1) / 3)
    model = RuleClassifier().fit(X.assign(again=X.inches, cm=2.54 * X.inches), y)
    assert len({"inches", "again", "cm"} & set(model.rules_.columns_used)) == 1


def test_a_handful_of_far_values_is_named_and_reverses_nothing():
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(600))
    y = np.where(np.arange(600) < 4, 9999, 5 * x + rng.normal(0, 0.3, 600) - 3)
    x[:4] = [0.1, 0.2, 0.3, 0.15]
    with pytest.warns(SyllogWarning, match="9999, far beyond"):
        low, high = RuleRegressor().fit({"x": x}, y).predict({"x": [0.05, 0.95]})
    assert low <= high


def test_the_path_below_exact_rules_has_good_short_models():
    X = pd.DataFrame(np.random.default_rng(0).random((1500, 6)) < 0.6).add_prefix("b")
    y = (X.b0 & X.b1 & X.b2) | (X.b0 & X.b3 & X.b4)
    model = RuleClassifier().fit(X, y)
    assert model.strategy_ == "exact"
    assert model.at_size(1).rules_.columns_used == ("b0",)


def test_the_path_expects_little_of_noise():
    best = []
    for seed in range(8):
        with quietly():
            X = np.random.default_rng(seed).normal(size=(100, 20))
            best.append(RuleClassifier().fit(X, np.arange(100) % 2).path_.score.max())
    assert np.mean(best) < 0.58


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("T", "F")])
def test_a_letter_for_yes_is_the_positive_class_although_it_is_common(yes, no):
    x = np.arange(200) % 10
    assert RuleClassifier().fit({"x": x}, np.where(x > 2, yes, no)).positive_ == yes


def test_an_entity_counts_as_one_holder_of_a_category():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 8)
    X = pd.DataFrame({"address": [f"{x} Elm Street" for x in person], "x": rng.random(480)})
    with quietly():
        model = RuleClassifier(keep=["address"]).fit(X, (person < 10) | (X.x > 0.8), groups=person)
    assert "Elm" not in str(model.rules_)


@pytest.mark.parametrize(("spread", "n", "noise"), [("lognormal", 2000, 0.1), ("normal", 40, 0)])
def test_a_straight_line_is_one_ramp_through_the_tails(spread, n, noise):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(getattr(rng, spread)(size=(n, 6)), columns=list("abcdef"))
    y = 2 * X.a + 1 + noise * rng.normal(size=n)
    model = RuleRegressor().fit(X, y)
    assert columns_of(model) == [{"a"}]
    np.testing.assert_allclose(model.predict(X), 2 * X.a + 1, atol=0.1)


def test_a_limit_that_the_exact_rules_meet_loses_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 3)), columns=list("abc"))
    X = X.assign(g=rng.choice(list("pqrstuvwxy"), 1200))
    y = (X.a > 0) & (X.b > 0) & (X.c > 0) | X.g.isin(list("prtvx"))
    assert RuleClassifier(max_rules=2).fit(X, y).score(X, y) == 1
