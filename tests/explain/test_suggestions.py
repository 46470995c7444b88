import random
from datetime import date

import numpy as np
import pandas as pd
import pytest

import syllog.explain
from syllog import RuleClassifier, RuleSet, diff, suggest_rule_counterfactuals
from syllog.explain.counterfactuals import suggestions
from tests.explain.small_models import GRID, VALUES, random_model, same_as
from tests.explain.test_counterfactuals import every_cost
from tests.nn.trained import NAMES, draw, trained

TWO_RULES = RuleSet.parse("""
    @target y: classes {"n", "y"}
    @column debt: number, range 0 to 1000, spread 50, whole
    @column plan: category {"a", "b"}
    -1 to "y"
    +2 to "y" if debt > 300
    +2 to "y" if plan == "b"
""")
ROW = {"debt": 101, "plan": "a"}


def leads(rules, X, place):
    """From the probabilities, how far a class is ahead of its best rival and of its threshold."""
    logs, threshold = np.log(rules.predict_proba(X)), rules.header.threshold
    lead = logs[:, place] - np.delete(logs, place, axis=1).max(axis=1)
    if len(rules.classes) == 2:
        lead -= np.log(threshold / (1 - threshold)) * (1 if place else -1)
    return lead


def random_target(rules, row, rng):
    now, everywhere = rules.predict(row)[0], rules.predict(GRID)
    if rules.classes is None:
        size = rng.choice([-2, -1, 0.5, 1])
        return "reg_delta", size, np.sign(size) * (everywhere - (now + size)) >= 0
    other = rng.choice([label for label in rules.classes if label != now])
    place, drop = rules.classes.index(now), rng.choice([0.5005, 1.5005])
    falls = leads(rules, row, place) - leads(rules, GRID, place) >= drop
    targets = [("flip", None, everywhere != now), ("class", other, everywhere == other)]
    return rng.choice([*targets, ("margin_drop", drop, falls)])


@pytest.mark.parametrize("seed", range(90))
def test_a_rule_sets_suggestions_are_those_of_brute_force(seed):
    (rules, row), rng = random_model(seed), random.Random(seed)
    fixed, most = rng.sample(list(VALUES), rng.randint(0, 1)), rng.randint(1, 3)
    target, value, reaches = random_target(rules, row, rng)
    cost, changed = every_cost(row, fixed, {}, {}, {})
    cost[~reaches | (sum(changed.values()) > most)] = np.inf

    found = suggest_rule_counterfactuals(
        rules, row, target=target, target_value=value, fixed=fixed, max_changes=most
    )

    for each in found:
        after = row | each["changes"]
        [at] = np.flatnonzero(np.all([same_as(after, name) for name in VALUES], axis=0))
        assert each["cost"] == pytest.approx(cost[at])
        assert each["cost"] == pytest.approx(cost.min())
        assert each["prediction"] == pytest.approx(rules.predict(after)[0])
        assert each["verified"]
        cost[np.all([changed[name] for name in each["changes"]], axis=0)] = np.inf
    assert len(found) == 3 or cost.min() == np.inf


def test_both_functions_give_the_same_changes_at_the_same_costs():
    expected = [({"plan": "b"}, 1), ({"debt": 301}, 4)]
    assert [(x.changes, x.cost) for x in TWO_RULES.counterfactuals(ROW, n=3)] == expected
    found = suggest_rule_counterfactuals(TWO_RULES, ROW)
    assert [(x["changes"], x["cost"]) for x in found] == expected


def test_an_estimator_gets_the_counterfactuals_of_its_rules():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    model = RuleClassifier(n_jobs=1).fit(X, (X["a"] > 0.5) | (X["b"] > 1))
    found = suggest_rule_counterfactuals(model, {"a": 0, "b": 0})
    exact = model.rules_.counterfactuals({"a": 0, "b": 0}, n=3)
    assert len(exact) >= 2
    assert [(x["changes"], x["cost"]) for x in found] == [(x.changes, x.cost) for x in exact]


@pytest.mark.parametrize(
    ("text", "row", "changes", "cost"),
    [
        ('+2 to "y" if p', {"p": 0.25}, {"p": 1}, 0.75),
        ('+2 to "y" if h\nx >= 8 | k -> h\nh -> k', {"x": 4}, {"x": 8}, 0.5),
        (
            '+2 to "y" if (h & k, product)\n0.9 :: x >= 8 -> h\n0.9 :: x >= 7 -> k',
            {"x": 4},
            {"x": 8},
            0.5,
        ),
        (
            '+2 to "y" if p & d >= 2021-01-01',
            {"p": 0.9, "d": date(2020, 1, 2)},
            {"d": date(2021, 1, 1)},
            1,
        ),
    ],
)
def test_rules_without_an_exact_search_get_the_beam_at_the_same_costs(text, row, changes, cost):
    [found] = suggest_rule_counterfactuals(RuleSet.parse(f'-1 to "y"\n{text}'), row)
    assert (found["changes"], found["cost"], found["verified"]) == (changes, cost, True)


def test_a_networks_number_costs_its_distance_in_standard_deviations():
    model, reference = (
        trained("SoftLogitAND", "binary"),
        np.nan_to_num(draw("binary", 30, seed=1)[0]),
    )
    found = suggest_rule_counterfactuals(model, reference[0], X_ref=reference)
    assert found
    for each in found:
        moved = {NAMES.index(name): value for name, value in each["changes"].items()}
        steps = [
            abs(x - reference[0, at]) / np.unique(reference[:, at]).std() for at, x in moved.items()
        ]
        assert each["cost"] == pytest.approx(sum(steps), rel=1e-5)
        assert each["verified"]


def test_a_wrong_answer_of_the_search_is_not_verified(monkeypatch):
    wrong = syllog.explain.Counterfactual({"debt": 300}, {"debt": 101}, 4, "y", 0.7)
    monkeypatch.setattr(suggestions, "exact_search", lambda *_, **__: [wrong])
    [found] = suggest_rule_counterfactuals(TWO_RULES, ROW)
    assert (found["prediction"], found["verified"]) == ("n", False)


def test_the_result_of_diff_is_importable_from_explain():
    assert isinstance(diff(TWO_RULES, TWO_RULES, [ROW]), syllog.explain.Difference)
