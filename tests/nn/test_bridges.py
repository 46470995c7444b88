import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from torch.utils.data import DataLoader, TensorDataset
from typer.testing import CliRunner

from syllog import NeuralRuleClassifier, NeuralRuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.cli.app import app
from syllog.explain import rule_impact_df, suggest_rule_counterfactuals
from syllog.nn import JLNNLayer, SoftRuleSet
from syllog.nn.models import MODELS
from syllog.training import train_model
from tests.nn.trained import NAMES, SIZES, TASKS, draw, run, trained

WRITTEN = RuleSet.parse("""
    -1 to "bad"
    +2 to "bad" if 20 < age <= 35 & plan in {"a", "b"}
    +0.5 to "good" if ~(debt > 400) | since < 2020-06-01
    +0.7 to "bad" if stretched ^ (debt is missing)
    -0.3 to "bad" if at_least(2, age >= 50, plan != "c", ~stretched)
    0.8 :: debt > 600 & age < 60 -> stretched
""")


def customers(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n_rows),
            "debt": np.where(rng.random(n_rows) < 0.1, np.nan, rng.uniform(0, 1000, n_rows)),
            "plan": rng.choice(["a", "b", "c"], n_rows),
            "since": pd.Timestamp("2020-01-01 12:00")
            + pd.to_timedelta(rng.integers(400, size=n_rows), "D"),
        }
    )
    return X, pd.Series(
        np.where((X["debt"] > 500) & (X["plan"] != "c"), "bad", "good"), name="risk"
    )


@pytest.mark.parametrize("task", TASKS)
def test_a_networks_rules_agree_with_it_as_often_as_they_say(task):
    model = trained("SoftLogitAND", task)
    rules = model.to_rules(draw(task, 1500, seed=4)[0], max_rules=10)
    X, _ = draw(task, 2000, seed=5)
    ours, theirs = rules.predict(pd.DataFrame(X, columns=NAMES)), run(model, X)
    if task == "regression":
        agreement = 1 - np.mean((ours - theirs) ** 2) / theirs.var()
    else:
        agreement = np.mean(ours == (theirs > 0 if task == "binary" else theirs.argmax(axis=1)))
    assert agreement > 0.95
    assert rules.fidelity == pytest.approx(agreement, abs=0.03)
    assert "Fidelity on 300 held-out rows" in str(RuleSet.parse(str(rules)))
    assert pickle.loads(pickle.dumps(rules)).fidelity == rules.fidelity


def test_a_transform_gives_rules_in_raw_units():
    raw = draw("binary", 1000, seed=4)[0] * 10 + 100
    rules = trained("NousNet", "binary").to_rules(raw, transform=lambda X: (X - 100) / 10)
    rows = [{**dict.fromkeys(NAMES, 100), "age": age, "debt": 90} for age in (95, 105)]
    assert rules.predict(rows).tolist() == [0, 1]


def test_a_cold_soft_rule_set_is_the_rule_set(tmp_path):
    X, _ = customers(500, seed=0)
    cooled = WRITTEN.to_torch()
    cooled.temperature = 1e-9
    cooled.save(tmp_path / "soft")
    module = SoftRuleSet.load(tmp_path / "soft")
    np.testing.assert_allclose(module(X).detach(), np.diff(WRITTEN.scores(X))[:, 0], atol=1e-9)
    assert module.to_rules() == WRITTEN


@pytest.mark.parametrize("limit", ["MAX_CONDITIONS", "MAX_SCORE_WEIGHTS"])
@pytest.mark.parametrize("kind", [SoftRuleSet, JLNNLayer])
def test_a_rule_set_past_a_limit_makes_no_module(kind, limit, monkeypatch):
    monkeypatch.setattr(f"syllog.nn.part.{limit}", 7)
    with pytest.raises(SyllogError, match="split the rule set"):
        kind(WRITTEN)


def test_a_soft_conjunction_is_no_truer_than_its_weakest_condition():
    module = RuleSet.parse("+1 to y if a > 1 & b > 1").to_torch(temperature=1)
    held = module.activations({"a": [99.0, 99, 99, np.nan], "b": [99.0, 1, -99, 99]})
    np.testing.assert_allclose(held.detach()[:, 0], [1, 0.5, 0, 0], atol=1e-9)


def test_thresholds_and_weights_train_and_come_back():
    X, _ = customers(2000, seed=0)
    X["age"] = X["age"].round()
    truth = 100 + 50.0 * ((X["debt"] <= 500) & (X["age"] >= 40) & (X["since"] > "2020-07-01"))
    start = RuleSet.parse("+90 to y\n+30 to y if debt <= 420 & age >= 45 & since > 2020-06-20")
    module = start.to_torch(temperature=0.02)
    rows = DataLoader(TensorDataset(module.encode(X), torch.tensor(truth)), batch_size=250)
    optimizer = torch.optim.Adam(module.parameters(), lr=0.01)
    train_model(module, rows, rows, torch.nn.MSELoss(), optimizer, 30, 30, verbose=0)
    rules = module.to_rules(X)
    (rule,) = rules.score_rules
    found = {test.column: test.value for test in rule.condition.operands}
    assert found["debt"] == pytest.approx(500, abs=15)
    assert 39 < found["age"] <= 40
    assert found["since"].timetuple()[:2] in [(2020, 6), (2020, 7)]
    assert rule.weights[0][1] == pytest.approx(50, abs=3)
    assert rule.coverage == pytest.approx(rules.activations(X).mean(), abs=1e-3)
    assert np.mean(np.abs(rules.predict(X) - truth)) < 1.5


@pytest.mark.parametrize("name", MODELS)
def test_estimators_take_raw_tables(name):
    (X, y), (new, truth) = customers(600, seed=0), customers(400, seed=1)
    settings = {"epochs": 10, "learning_rate": 0.05}
    classifier = NeuralRuleClassifier(name, SIZES[name], **settings).fit(X, y)
    assert classifier.score(new[new.columns[::-1]], truth) > 0.93
    regressor = NeuralRuleRegressor(name, SIZES[name], **settings).fit(X, 9e4 + 500 * (y == "bad"))
    assert regressor.score(new, 9e4 + 500 * (truth == "bad")) > 0.75


def test_an_estimator_repeats_itself_and_is_explained_in_raw_terms():
    X, y = customers(600, seed=0)
    state = torch.get_rng_state()
    model = NeuralRuleClassifier(epochs=10).fit(X, y)
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(clone(model).fit(X, y).predict_proba(X), model.predict_proba(X))
    row = {"age": 30, "debt": 900.0, "plan": "a", "since": date(2020, 5, 1)}
    assert rule_impact_df(model, row)["text"].str.contains('plan [!=]= "c"').any()
    found = suggest_rule_counterfactuals(model, row, fixed=["debt"])
    assert found[0]["changes"] == {"plan": "c"}
    assert found[0]["prediction"] == model.predict({**row, "plan": "c"})[0] == "good"
    rules = model.to_rules(X)
    assert (rules.header.target, rules.classes) == ("risk", ("bad", "good"))
    assert np.mean(rules.predict(X) == model.predict(X)) > 0.97
    with pytest.warns(SyllogWarning, match="unseen category"):
        model.predict({**row, "plan": "z"})


def test_weights_move_the_probabilities():
    X, y = {"x": [0.0, 1.0] * 100}, [0, 0, 1, 1] * 50
    model = NeuralRuleClassifier(class_weight={0: 1, 1: 4}, epochs=20).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.8, atol=0.08)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "softlogitand"}, "did you mean 'SoftLogitAND'"),
        ({"model_params": {"n_rule": 3}}, "did you mean 'n_rules'"),
        ({"epochs": 0}, "epochs must be"),
        ({"device": "gpu"}, "unknown device"),
        ({"device": "meta"}, "unknown device"),
        ({"learning_rate": "fast"}, "learning_rate must be"),
        ({"model_params": 3}, "give a dict"),
        ({"model_params": {"n_rules": 10**6, "n_thresh_per_feat": 10**5}}, "the limit is"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SyllogError, match=message):
        NeuralRuleClassifier(**settings).fit(*customers(50, seed=0))


def test_the_command_line_reaches_the_networks(tmp_path, monkeypatch):
    X, y = customers(200, seed=0)
    monkeypatch.setattr("syllog.review.holdout.ROWS_FOR_ONE_FOLD", 0)
    X.assign(risk=y).to_csv(tmp_path / "data.csv", index=False)
    command = ["fit", str(tmp_path / "data.csv"), "--target", "risk", "--model", "SegmentMoE"]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert "approximate a network" in printed
    assert np.mean(RuleSet.parse(printed).predict(X) == y) > 0.93
