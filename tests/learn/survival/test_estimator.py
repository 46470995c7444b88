import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from syllog import RuleSet, RuleSurvival, SyllogError
from syllog.export import to_python, to_sql
from syllog.learn.survival.risk_sets import RIDGE
from tests.learn.survival.naive import partial_loss, patients, product_limit

X, Y, TRUTH = patients()
TIME, EVENT = Y.months.to_numpy(), Y.died.to_numpy()
ROW = {"age": 50, "smokes": False, "drug": "old", "noise": 0.0}
pytestmark = pytest.mark.filterwarnings("ignore:the evidence is weak")


@pytest.fixture(scope="module")
def model():
    return RuleSurvival().fit(X, Y)


def test_planted_hazard_ratios_and_chances_are_recovered(model):
    changes = [{"age": 80}, {"smokes": True}, {"drug": "new"}]
    ratios = [model.predict(ROW | x)[0] / model.predict(ROW)[0] for x in changes]
    assert ratios == pytest.approx([3, 2, 0.5], rel=0.12)
    assert model.rules_.size == 3
    assert np.abs(model.predict_survival(X, 24) - TRUTH).mean() < 0.02
    assert model.path_.score.iloc[-1] == pytest.approx(model.score(X, Y), abs=0.02)


@pytest.mark.parametrize("size", [1, 3])
def test_each_size_has_the_best_weights_and_its_own_baseline(model, size):
    rules = model.at_size(size).rules_
    fired, ones = rules.activations(X), np.ones(len(X))
    nudges = 0.01 * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    losses = [
        partial_loss(TIME, EVENT, fired @ w, ones) + RIDGE * w @ w / 2
        for w in rules.weights[1:, 0] + nudges
    ]
    assert np.argmin(losses) == 0
    assert [rule.coverage for rule in rules.score_rules] == pytest.approx(fired.mean(0), abs=0.001)
    baseline, scores = rules.header.baseline, rules.scores(X)[:, 0]
    naive = product_limit(TIME, EVENT, scores, baseline.times)
    assert -np.log(baseline.chances) == pytest.approx(naive, rel=0.005)


def test_the_text_alone_gives_the_same_chances(model):
    chances = model.predict_survival(X, [0, 12.5, 60])
    for copy in (RuleSet.parse(str(model.rules_)), pickle.loads(pickle.dumps(model))):
        assert (copy.predict_survival(X, [0, 12.5, 60]) == chances).all()
    assert (chances[:, 0] == 1).all()
    assert (np.diff(chances) < 0).all()


@pytest.mark.parametrize("n", [12, 60, 400])
def test_the_baseline_holds_no_time_of_one_row(n):
    rng = np.random.default_rng(n)
    time, event = rng.exponential(300, n), rng.random(n) < 0.7
    rules = RuleSurvival().fit(X[:n], {"time": time, "event": event}).rules_
    times = rules.header.baseline.times
    assert not np.isin(times, time).any()
    assert (time >= times[-1]).sum() >= 5
    between = np.histogram(time[event], [0, *times])[0]
    assert len(times) == 1 or ((between == 0) | (between >= 5)).all()


def test_the_baseline_reaches_into_times_that_lie_close_together():
    time = np.random.default_rng(0).uniform(101, 109, 200)
    model = RuleSurvival(max_rules=0).fit(X[:200], {"time": time, "event": [True] * 200})
    assert model.predict_survival(ROW, 105) == pytest.approx(np.mean(time > 105), abs=0.03)


@pytest.mark.parametrize("n_censored", [0, 50])
def test_chances_are_the_shares_that_survive_where_many_events_share_a_time(n_censored):
    years = np.repeat([1, 2, 3], [200, 100, 100])
    y = {"time": years, "event": np.arange(400) < 400 - n_censored}
    chances = RuleSurvival(max_rules=0).fit(X[:400], y).predict_survival(ROW, [1, 2, 3])
    assert chances[0] == pytest.approx([0.5, 0.25, n_censored / 400], abs=0.002)


def test_every_form_of_the_outcome_and_any_order_of_rows_give_one_model():
    few, y = X[:300], Y[:300]
    expected = RuleSurvival().fit(few, y).rules_
    words = y.assign(died=y.died.map({True: "Yes", False: "no"}))
    for form in (y[["died", "months"]].to_records(index=False), words):
        assert RuleSurvival().fit(few, form).rules_ == expected
    assert RuleSurvival().fit(few[::-1], y[::-1]).rules_ == expected


def test_a_row_of_weight_zero_is_absent():
    weighted = RuleSurvival().fit(X[:400], Y[:400], sample_weight=np.arange(400) < 300)
    assert weighted.rules_ == RuleSurvival().fit(X[:300], Y[:300]).rules_


def test_constraints_hold():
    rules = RuleSurvival(monotone={"age": -1}, min_coverage=0.35).fit(X[:800], Y[:800]).rules_
    hazards = rules.predict(pd.DataFrame([ROW | {"age": age} for age in range(40, 90)]))
    assert (np.diff(hazards) <= 0).all()
    assert (rules.activations(X[:800]) > 0).mean(axis=0).min() >= 0.35


def test_a_held_ratio_stays_and_the_rest_is_learned_around_it():
    start = RuleSet.parse("*1.9 to hazard if smokes")
    model = RuleSurvival(start_from=start, hold_weights=True).fit(X, Y)
    assert model.predict(ROW | {"smokes": True}) / model.predict(ROW) == pytest.approx(1.9)
    assert np.abs(model.predict_survival(X, 24) - TRUTH).mean() < 0.02


def test_a_group_with_no_event_gets_a_finite_ratio():
    cured = np.arange(200) % 2 == 0
    y = {"time": np.where(cured, 100, np.arange(200) // 4), "event": ~cured}
    chances = RuleSurvival().fit({"cured": cured}, y).predict_survival({"cured": [1, 0]}, 100)
    assert 0.9 < chances[0] < 1
    assert 0 < chances[1] < 0.1


def test_cross_validation_scores_concordance():
    assert cross_val_score(RuleSurvival(), X[:900], Y[:900], cv=2).min() > 0.6


def test_exports_reasons_and_counterfactuals_speak_of_the_hazard(model):
    rules, module = model.rules_, {}
    exec(to_python(rules), module)
    assert module["predict"](X) == pytest.approx(model.predict(X))
    assert duckdb.from_df(X).query("data", to_sql(rules)).df().prediction.to_numpy() == (
        pytest.approx(model.predict(X))
    )
    worst = ROW | {"age": 80, "smokes": True}
    assert "age" in str(rules.reasons(worst, 1).iloc[0].tolist())
    limit = rules.predict(worst)[0] / 1.5
    found = rules.counterfactuals(worst, at_most=limit, fixed=["age", "drug"])
    assert "smokes" in str(found)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y.months, "two columns"),
        (Y.assign(months=-Y.months), "a time is 0 or more"),
        (Y.assign(died=Y.died + 1), "'died' is neither 1 nor 0 in row"),
        (Y.assign(months=Y.months.mask(Y.index == 4)), "'months' is empty.* row 5"),
        (Y.assign(died=False), "marks no event"),
        (Y.rename(columns={"died": "Is_Censored"}), "rows without the event"),
        (Y.rename(columns={"died": "alive"}), "rows without the event"),
        (Y[:10], "'months' has 10 values"),
    ],
)
def test_a_bad_outcome_is_refused(y, message):
    with pytest.raises(SyllogError, match=message):
        RuleSurvival().fit(X, y)


def test_other_mistakes_are_refused(model):
    with pytest.raises(SyllogError, match="X holds 'died'"):
        RuleSurvival().fit(X.join(Y.died), Y)
    with pytest.raises(SyllogError, match="table in memory"):
        RuleSurvival().fit("patients.parquet", Y)
    for time in (-1, 1000, np.nan):
        with pytest.raises(SyllogError, match="give a time from 0 to"):
            model.predict_survival(X, time)
    with pytest.raises(SyllogError, match="no @survival line"):
        RuleSet.parse("*2 to claims if smokes").predict_survival(X, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('*2 to hazard\n@survival t: event "e", 0.5 at 1, 0.6 at 2', "never rise"),
        ('*2 to hazard\n@survival t: event "e", 0.5 at 2, 0.4 at 1', "rise from 0"),
        ('*2 to hazard\n@survival t: event "e"', "a chance for each time"),
        ("*2 to hazard\n@survival t: 0.5 at 2", "expected a line such as"),
        ('+2 to hazard\n@survival t: event "e", 0.5 at 2', "rules that multiply"),
    ],
)
def test_a_badly_edited_baseline_is_refused(line, message):
    with pytest.raises(SyllogError, match=f"line 2: .*{message}"):
        RuleSet.parse(line)
