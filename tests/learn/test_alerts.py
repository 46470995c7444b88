"""Alert rules: planted rules come back, and the budget, the precision and the constraints hold."""

from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from syllog import AlertRules, RuleSet, SyllogError, SyllogWarning, errors_of
from syllog.learn.alerts.scan import (
    FURTHER_CATEGORY,
    OR_MISSING,
    SECOND_END,
    _best_range,
    _best_set,
)
from syllog.learn.large import fit as large_fit
from syllog.learn.large import sources
from syllog.rules import Between, leaf_name, leaves
from tests.learn.claims import claims, planted


def flags(model, X):
    return model.predict(X) == model.positive_


def column_sets(model):
    return [{leaf_name(x) for x in leaves(rule.body)} for rule in model.rules_.implications]


def test_planted_rules_are_recovered_at_their_cuts():
    model = AlertRules(0.1).fit(*claims(6000))
    assert sorted(map(sorted, column_sets(model))) == [["age", "night"], ["amount", "channel"]]
    X, _ = claims(6000, seed=1)
    assert (flags(model, X) != planted(X)).mean() < 0.002


def test_the_text_is_the_model_and_flags_where_any_rule_holds():
    X, y = claims()
    model = AlertRules().fit(X, y)
    rules = RuleSet.parse(str(model.rules_))
    assert (rules.predict(X) == model.predict(X)).all()
    assert (rules.predicate_bounds(X)["alert"][0] == flags(model, X)).all()
    chance = model.predict_proba(X)[:, 0]
    for side in (flags(model, X), ~flags(model, X)):
        assert chance[side] == pytest.approx((y[side] == "fraud").mean(), abs=0.01)


@pytest.mark.parametrize("budget", [0.01, 0.03, 0.06])
def test_the_budget_holds_by_weight_and_is_well_used(budget):
    X, y = claims()
    weight = np.random.default_rng(0).uniform(0.5, 1, len(X)) * (1 + X["night"])
    flagged = flags(AlertRules(budget, max_rules=3).fit(X, y, weight), X)
    assert 0.8 * budget < np.average(flagged, weights=weight) <= budget
    assert (y[flagged] == "fraud").mean() > 0.6


def test_a_cut_is_placed_inside_a_bin_for_a_tiny_budget():
    x = np.random.default_rng(0).permutation(20_000) / 2
    model = AlertRules(0.001).fit({"x": x}, x > 9992)
    assert (flags(model, {"x": x}) == (x > 9992)).all()


@pytest.mark.parametrize("least", [0.5, 0.6])
def test_a_least_precision_holds_on_new_rows(least):
    def rows(seed):
        X = np.random.default_rng(seed).random((8000, 4))
        return X, np.random.default_rng(seed + 9).random(8000) < X[:, 0] * X[:, 1]

    X, _ = rows(1)
    flagged = flags(AlertRules(min_precision=least, positive=True).fit(*rows(0)), X)
    assert least < (X[:, 0] * X[:, 1])[flagged].mean() < least + 0.07


@pytest.mark.parametrize("seed", range(3))
def test_noise_raises_no_alert(seed):
    X, y = claims(1500, seed)
    with pytest.warns(SyllogWarning, match="no rule within a budget of 5%"):
        model = AlertRules().fit(X, np.random.default_rng(seed).permutation(y))
    assert not flags(model, X).any()


def test_a_common_class_is_flagged_only_within_the_budget():
    X, y = claims()
    assert 0 < flags(AlertRules(0.5, positive="honest").fit(X, y), X).mean() <= 0.5


def test_constraints_hold():
    X, y = claims()
    X.loc[::20, "age"] = -1
    limits = {"monotone": {"amount": -1}, "special": {"age": [-1]}, "min_coverage": 0.01}
    model = AlertRules(0.1, positive="fraud", **limits).fit(X, y)
    assert (flags(model, X.assign(amount=X["amount"] + 500)) <= flags(model, X)).all()
    assert flags(model, X.assign(age=19, night=True)).all()
    assert not flags(model, X.assign(age=-1, night=True, channel="post")).any()
    assert model.rules_.header.min_coverage == 0.01
    alone = AlertRules(0.3, alone=["age"]).fit(X, y)
    assert all(x == {"age"} or "age" not in x for x in column_sets(alone))


def test_rare_categories_are_never_named():
    X, y = claims()
    X.loc[y.index[y == "fraud"][:4], "channel"] = "Ann Lee"
    assert "Ann Lee" not in str(AlertRules(0.1).fit(X, y).rules_)


def test_copies_of_an_entity_are_no_evidence():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(60), 30)
    with pytest.warns(SyllogWarning, match="no rule"):
        AlertRules(0.2).fit(rng.random((60, 5))[who], (rng.random(60) < 0.2)[who], groups=who)


def test_kept_rules_stay_and_count_towards_the_limits():
    X, y = claims()
    start = RuleSet.parse("noise > 0.98 -> odd")
    model = AlertRules(0.05, max_rules=2, start_from=start).fit(X, y)
    assert model.rules_.implications[0] == start.implications[0]
    assert len(model.rules_.implications) == 2
    assert flags(model, X)[X["noise"] > 0.98].all()
    assert 0.04 < flags(model, X).mean() <= 0.05
    again = AlertRules(0.12, start_from=model.rules_).fit(X, y)
    assert again.rules_.implications[:2] == model.rules_.implications
    assert flags(again, X)[planted(X)].mean() > 0.95
    with pytest.warns(SyllogWarning, match="do not keep to a budget of 1%"):
        AlertRules(0.01, start_from=start).fit(X, y)


def test_a_column_may_be_named_alert():
    X, y = claims()
    X = X.rename(columns={"night": "alert"})
    assert {"age", "alert"} in column_sets(AlertRules(0.1).fit(X, y))


def test_errors_show_where_a_model_fails():
    X, y = claims()
    half = RuleSet.parse("""
        @target verdict: classes {"fraud", "honest"}, "fraud" above 0.5
        -3 to "fraud"
        +6 to "fraud" if age <= 25 & night == true
    """)
    model = AlertRules(0.04, max_rules=1, errors_of=half).fit(X, y)
    assert (model.positive_, column_sets(model)) == ("wrong", [{"amount", "channel"}])
    assert model.score(X, y) == (model.predict(X) == errors_of(half, X, y)).mean()


def test_errors_of_an_estimator_survive_a_clone_and_numbers_have_a_worst_tenth():
    X = pd.DataFrame(np.random.default_rng(0).random((1000, 2)), columns=["a", "b"])
    y = (X["a"] > 0.5) ^ (X["b"] > 0.9)
    model = clone(AlertRules(0.1, errors_of=LogisticRegression().fit(X, y))).fit(X, y)
    assert X["b"][flags(model, X)].gt(0.9).mean() > 0.8
    wrong = errors_of(RuleSet.parse("+0 to cost"), X, X["a"]) == "wrong"
    assert (wrong == (X["a"].rank() > 900)).all()


@pytest.mark.parametrize("goal", [{"budget": 0.03}, {"min_precision": 0.7}])
def test_a_large_table_meets_the_goal_on_all_its_rows(goal, monkeypatch):
    monkeypatch.setattr(large_fit, "LARGE_ROWS", 5000)
    monkeypatch.setattr(sources, "LARGE_ROWS", 5000)
    monkeypatch.setattr(large_fit, "SAMPLE_ROWS", 3000)
    X, y = claims(20_000)
    model = AlertRules(**goal).fit(duckdb.from_df(X.assign(verdict=y)), "verdict")
    flagged = flags(model, X)
    precision = (y[flagged] == "fraud").mean()
    assert 0.024 < flagged.mean() <= goal.get("budget", 1)
    assert precision >= 0.7
    assert model.predict_proba(X)[flagged, 0] == pytest.approx(precision, abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 5}, "budget is 5; give a share"),
        ({"budget": 0}, "budget is 0"),
        ({"min_precision": "high"}, "min_precision is 'high'"),
        ({"errors_of": 3}, "no predict method"),
        ({"start_from": RuleSet.parse('+1 to "fraud" if age > 3')}, "add up scores"),
        ({"start_from": RuleSet.parse("0.5 :: age > 3 -> alert")}, "only in part"),
        (
            {"start_from": RuleSet.parse("age > 75 -> alert"), "monotone": {"age": 1}},
            "against monotone",
        ),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(SyllogError, match=message):
        AlertRules(**options).fit(*claims(300))


def test_more_than_two_classes_are_refused():
    X, _ = claims(300)
    with pytest.raises(SyllogError, match="alerts need two classes"):
        AlertRules().fit(X[["age"]], X["channel"])


@pytest.mark.parametrize("seed", range(20))
def test_the_kernels_match_a_full_enumeration(seed):
    rng = np.random.default_rng(seed)
    weight = rng.uniform(1, 9, 7)
    sums, price, charge = np.column_stack([weight * rng.random(7), weight]), 0.4, 0.3

    def best(options, most):
        totals = [(*sums[list(bins)].sum(axis=0), length) for bins, length in options]
        return max(c - price * w - charge * length for c, w, length in totals if 0 < w <= most)

    runs = [(range(a, b + 1), (a > 1) + (b < 6)) for a in range(1, 7) for b in range(a, 7)]
    ranges = [([0], 1), *((bins, 1 + SECOND_END * (ends == 2)) for bins, ends in runs)]
    ranges += [([0, *bins], 1 + OR_MISSING) for bins, ends in runs if ends == 1]
    chosen = np.zeros(256, dtype=bool)
    found, length = _best_range(sums, 0, True, price, charge, np.array([15, 0, np.inf]), chosen)
    assert found == pytest.approx(best(ranges, 15))
    assert found == pytest.approx(best([(np.flatnonzero(chosen), length)], 15))

    lists = [set(x) for count in range(1, 8) for x in combinations(range(7), count)]
    sets = [(s, 1 + FURTHER_CATEGORY * (len(x) - 1)) for x in lists for s in (x, {*range(7)} - x)]
    found, _ = _best_set(sums, 6, True, price, charge, np.array([np.inf, 0, np.inf]), chosen)
    assert found == pytest.approx(best(sets, np.inf))


def test_overlapping_ranges_are_one_rule():
    rng = np.random.default_rng(0)
    for _ in range(12):
        age = rng.integers(18, 70, 640)
        y = rng.random(640) < np.where(age > 62, 0.7, 0.05)
        model = AlertRules(0.1).fit({"age": age}, y)
        raised = model.predict({"age": np.arange(17, 70)}).astype(int)
        assert len(model.rules_.implications) == (np.diff(raised) == 1).sum()


def test_labels_of_another_type_are_not_all_called_wrong():
    rules = RuleSet.parse("@target y: classes {0, 1}\n-1 to 1\n+2 to 1 if late > 0")
    with pytest.raises(SyllogError, match="predicts none of the labels"):
        errors_of(rules, {"late": [0, 3]}, ["0", "1"])


def payments(seed, n=20_000):
    """Within each of the two risky groups, every payment is as risky as any other."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.lognormal(5, 1, n).round(-1),
            "abroad": rng.random(n) < 0.2,
            "hour": rng.integers(0, 24, n),
            "new_device": rng.random(n) < 0.1,
        }
    )
    chance = 0.005 + 0.6 * (X.abroad & (X.amount > 500)) + 0.35 * (X.new_device & (X.hour <= 5))
    return X[:15_000], (rng.random(n) < chance)[:15_000]


@pytest.mark.parametrize(("seed", "least"), [(0, 0.5), (0, 0.55), (1, 0.5), (2, 0.45)])
def test_no_condition_merely_gathers_lucky_rows_for_a_precision(seed, least):
    model = AlertRules(min_precision=least).fit(*payments(seed))
    assert all(x in ({"abroad", "amount"}, {"hour", "new_device"}) for x in column_sets(model))
    assert flags(model, {"amount": 5000, "abroad": True, "hour": 12, "new_device": False}).all()


@pytest.mark.parametrize("seed", range(2))
def test_a_small_budget_makes_no_range_of_lucky_rows(seed):
    rules = AlertRules(0.01).fit(*payments(seed)).rules_
    assert rules.implications
    assert not any(isinstance(x, Between) for rule in rules.implications for x in leaves(rule.body))


def test_a_rule_with_no_cut_to_move_is_still_cut_down_to_the_budget():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.random(3000) < 0.1, "noise": rng.random(3000)})
    flagged = flags(AlertRules(0.05).fit(X, rng.random(3000) < 0.02 + 0.6 * X.flag), X)
    assert 0.04 < flagged.mean() <= 0.05
    assert X.flag[flagged].all()


def test_a_real_range_keeps_both_ends():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, 4000)
    y = rng.random(4000) < np.where((x > 40) & (x <= 45), 0.7, 0.02)
    flagged = flags(AlertRules(min_precision=0.6).fit({"x": x}, y), {"x": np.arange(100)})
    assert np.flatnonzero(flagged).tolist() == [41, 42, 43, 44, 45]
