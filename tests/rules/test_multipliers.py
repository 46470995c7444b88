"""Rules that multiply, and rules with a floor: their text, exports and explanations."""

import math

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError
from syllog.export import to_onnx, to_python, to_sql
from syllog.export.check import onnx_runner, python_runner
from syllog.rules import Compare, Header, ScoreRule
from tests.export.in_memory import sql_runner

TARIFF = RuleSet.parse("""
    @target claims: number, multiplied, per "years", loss poisson
    *0.1 to claims
    *1.35 to claims if age <= 25
    *0.25 to claims as bonus goes from 0 to 10
""")
FLOORED = RuleSet.parse("""
    @target cost: number, at least 0
    +1 to cost
    -3 to cost if age > 25
    +1 to cost as bonus goes from 0 to 10
""")
ROWS = pd.DataFrame({"age": [20.0, 40, 40], "bonus": [0.0, 5, 20]})
EXPECTED = [(TARIFF, [0.135, 0.05, 0.025]), (FLOORED, [1, 0, 0])]


@pytest.mark.parametrize(("rules", "expected"), EXPECTED, ids=["tariff", "floored"])
def test_the_model_and_its_exports_predict_what_the_text_says(rules, expected):
    assert RuleSet.parse(str(rules)).predict(ROWS) == pytest.approx(expected)
    runners = [
        python_runner(to_python(rules)),
        onnx_runner(rules, to_onnx(rules).SerializeToString()),
    ]
    runners += [
        sql_runner(rules, to_sql(rules, dialect=x), "data", x) for x in ("duckdb", "sqlite")
    ]
    for run in runners:
        assert np.ravel(run(ROWS)[0]) == pytest.approx(expected)


def test_any_weight_comes_back_from_its_multiplier():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=200) * 10.0 ** rng.integers(-14, 3, 200)
    statements = [ScoreRule((("y", w),), Compare("x", ">", at)) for at, w in enumerate(weights)]
    rules = RuleSet(statements, Header("y", None, multiplied=True))
    assert np.array_equal(RuleSet.parse(str(rules)).weights, rules.weights)
    assert np.sort(rules.weights[1:, 0]) == pytest.approx(np.sort(weights), abs=1e-11)


def test_two_rules_with_one_condition_multiply():
    rules = RuleSet.parse("*1.1 to y if x > 1\n*1.2 to y if x > 1")
    assert "*1.32 to y if x > 1" in str(rules)
    assert rules.to_frame()["multiplier"].tolist() == [1.32]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*2 to y\n+1 to y if x > 1", "cannot both add and multiply"),
        ("+2 to y\n*3 to y if x > 1", "cannot both add and multiply"),
        ("*0 to y", "a multiplier above 0"),
        ("@target y: number, multiplied, loss tweedie 2.5", "between 1 and 2"),
        ("@target y: number, multiplied, loss huber", "no loss 'huber'"),
        ('@target y: number, per "years"', "needs rules that multiply"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SyllogError, match=message):
        RuleSet.parse(text)


def test_an_explanation_multiplies_too():
    explanation = TARIFF.explain({"age": 20, "bonus": 5})
    figures = [line.split()[0] for line in str(explanation).splitlines()[2:8] if "here" not in line]
    assert figures == ["*0.1", "*0.5", "*1.35", "0.0675"]
    assert math.exp(explanation.score) == pytest.approx(explanation.prediction)


def test_bounds_and_counterfactuals_are_in_the_targets_units():
    lower, upper = TARIFF.predict_bounds({"age": [20]}, unknown=["bonus"])
    assert [*lower, *upper] == pytest.approx([0.03375, 0.135])
    (found,) = TARIFF.counterfactuals({"age": 40, "bonus": 0}, at_most=0.05, fixed=["age"])
    assert found.changes["bonus"] == pytest.approx(5, abs=0.11)
    assert found.prediction <= 0.05
    with pytest.raises(SyllogError, match="never predict as little as 0"):
        TARIFF.counterfactuals({"age": 40, "bonus": 0}, at_most=0)


def test_scores_below_the_floor_are_one_prediction():
    row = {"age": 40, "bonus": 5}
    assert FLOORED.explain(row).settled_by == {"age": 40}
    assert "never below 0" in str(FLOORED.explain(row))
    assert [*FLOORED.counterfactuals(row, at_least=0.5)[0].changes] == ["age"]
    assert [x.changes for x in FLOORED.counterfactuals(row, at_least=0)] == [{}]
