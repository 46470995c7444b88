"""Saved networks hold no rare value, and the estimators know entities and the positive class."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open

from syllog import NeuralRuleClassifier, NeuralRuleRegressor, RuleSet, SoftLogitAND
from syllog.errors import SyllogWarning
from syllog.nn.fitting import split_rows
from syllog.nn.landmarks import landmarks

SMALL = {"model_params": {"n_rules": 4}, "epochs": 3}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    email = ["none" if at % 5 < 2 else f"person{at}@example.org" for at in range(400)]
    return pd.DataFrame({"email": email, "salary": rng.lognormal(11, 0.5, 400).round(2)})


@pytest.fixture(scope="module")
def fitted(people):
    y = np.where(people["email"] == "none", "bad", "good")
    return NeuralRuleClassifier(keep=["email"], **SMALL).fit(people, y)


def test_a_saved_estimator_holds_no_address_and_no_salary(people, fitted, tmp_path):
    fitted.save(tmp_path / "model")
    with safe_open(tmp_path / "model", "pt") as file:
        contents = file.metadata()["contents"]
    numbers = []
    json.loads(contents, parse_float=lambda text: numbers.append(float(text)))
    assert len(numbers) > 30
    assert "example.org" not in contents + str(fitted.to_rules(people))
    assert not np.isin(numbers, people["salary"]).any()
    loaded = NeuralRuleClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(people), fitted.predict_proba(people))
    assert loaded.positive_ == loaded.to_rules(people).positive == "bad"


def test_a_network_records_no_single_value():
    X = np.random.default_rng(0).normal(size=(300, 2))
    network = SoftLogitAND(2, n_rules=4)
    network.init_from_data(X)
    assert not np.isin(network.landmarks.numpy(), X).any()


@pytest.mark.parametrize("n", [1, 2, 7, 30, 3000])
def test_landmarks_follow_the_quantiles_and_keep_common_values(n):
    rare = np.random.default_rng(n).lognormal(3, 1, n)
    marks = landmarks(np.append(rare, [0.123] * (5 + n // 10)))
    assert 0.123 in marks
    assert marks[-1] > rare.max()
    assert not np.isin(marks, rare).any()
    assert np.histogram(rare, marks)[0].max() <= 6 + n / 15


def test_a_network_warns_of_another_unit(fitted):
    with pytest.warns(SyllogWarning, match="'salary' is far outside"):
        fitted.predict(pd.DataFrame({"email": ["none"], "salary": [55.5]}))


def test_positive_names_the_class_that_the_rules_score(people):
    X, y = people[["salary"]], np.where(people["salary"] > 80_000, "high", "low")
    rules = NeuralRuleClassifier(positive="low", **SMALL).fit(X, y).to_rules(X)
    assert rules.positive == "low"
    assert {label for rule in rules.score_rules for label, _ in rule.weights} == {"low"}


@pytest.mark.parametrize("n_entities", [2, 5, 50])
def test_an_entity_is_trained_on_or_held_out_whole(n_entities):
    groups = np.arange(400) % n_entities
    train, held = split_rows(groups % 2, groups, seed=0)
    assert len(train) + len(held) == 400 > len(held) > 0
    assert not set(groups[train]) & set(groups[held])


def test_held_out_entities_show_that_nothing_was_learned():
    rng = np.random.default_rng(0)
    groups = np.arange(480) // 8
    X, y = rng.normal(size=(60, 12))[groups], rng.integers(2, size=60)[groups]
    model = NeuralRuleClassifier(model_params={"n_rules": 16}, epochs=8)
    by_row, by_entity = (
        model.fit(X, y, groups=x).history_.validation_loss for x in (np.arange(480), groups)
    )
    assert min(by_row) < 0.3
    assert min(by_entity) > 0.5  # A coin has a log loss of 0.69.


def test_a_regressor_has_the_mean_of_its_target(people):
    y = np.where(np.arange(400) % 50 == 0, 10_000.0, 0.0)
    model = NeuralRuleRegressor(**SMALL).fit(people[["salary"]], y)
    assert model.predict(people[["salary"]]).mean() == pytest.approx(200)


def test_a_trained_cut_decides_alike_at_either_precision():
    soft = RuleSet.parse(
        "@target y: number\n@column x: number, spread 0.11\n+1 to y if x > 4.95"
    ).to_torch()
    soft.threshold_shifts.detach().fill_(-0.05 / 0.11)
    rules, values = soft.to_rules(), np.array([4.8, 4.9, 5.0])
    assert rules.score_rules[0].condition.value == pytest.approx(4.9, abs=0.001)
    assert (rules.predict({"x": values}) == rules.predict({"x": np.float32(values)})).all()


def test_threads_fit_alike_and_leave_the_random_state_alone(people):
    X, before = people[["salary"]], torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda _: NeuralRuleRegressor(**SMALL).fit(X, X["salary"]), range(3))
    assert len({model.predict(X).tobytes() for model in found}) == 1
    assert torch.equal(torch.get_rng_state(), before)


def test_one_huge_value_stays_with_its_own_group():
    rng = np.random.default_rng(0)
    X = {"flood": rng.random(3000) < 0.3, "z": rng.normal(size=3000)}
    y = 100 + 50 * X["flood"] + rng.normal(0, 10, 3000)
    y[X["flood"].argmax()] = 1e6
    predicted = NeuralRuleRegressor().fit(X, y).predict(X)
    for group in (X["flood"], ~X["flood"]):
        assert predicted[group].mean() == pytest.approx(y[group].mean(), rel=0.1)
