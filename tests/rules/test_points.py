"""Rules whose weights are points: their text, their probabilities, and all that reads them."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError
from syllog.export import to_onnx, to_python, to_sql
from syllog.export.check import compare, onnx_runner, python_runner

TARGET = '@target risk: classes {"bad", "good"}, "bad" above 0.1'
SCALE = 'odds 50 for "good" at 600 points, doubling every 20'
RULES = """
+600 to "good"
-20 to "good" if debt > 0.4
-40 to "good" if home == "rent"
+7 to "good" if age > 50
"""
CARD = RuleSet.parse(f"{TARGET}, {SCALE}{RULES}")
X = pd.DataFrame(
    {"debt": [0.1, 0.9, 0.9, None], "home": ["own", "own", "rent", "rent"], "age": [30, 30, 30, 60]}
)
TOTALS = [600, 580, 540, 567]
BAD = 1 / (1 + 50 * 2 ** ((np.array(TOTALS) - 600) / 20))


def test_the_total_gives_the_odds_that_the_scale_promises():
    assert CARD.points(X).tolist() == TOTALS
    assert CARD.points(X).dtype == np.int64
    assert CARD.predict_proba(X)[:, 0] == pytest.approx(BAD, rel=1e-12)
    assert CARD.predict(X).tolist() == ["good", "good", "bad", "good"]
    assert CARD.points({"debt": 0.9, "home": "own", "age": 30}).tolist() == [580]


def test_the_scale_is_printed_and_survives_changes():
    assert f"{TARGET}, {SCALE}\n" in str(CARD)
    assert RuleSet.parse(str(CARD)) == CARD
    turned = CARD.with_threshold(0.9, "good").with_statements(CARD.statements)
    assert turned.points(X).tolist() == TOTALS
    assert turned.predict(X).tolist() == CARD.predict(X).tolist()


def test_points_for_the_other_class_count_against_the_total():
    card = RuleSet.parse(f'{TARGET}, {SCALE}{RULES}+2.5 to "bad" if age > 20')
    assert card.points(X).tolist() == [total - 2.5 for total in TOTALS]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TARGET}, odds 50", "expected a scale such as"),
        (f"{TARGET}, doubling every 20", "expected a scale such as"),
        (f"{TARGET}, {SCALE.replace('50', '0')}", "odds 0; give a number above 0"),
        (f"{TARGET}, {SCALE.replace('20', '-20')}", "pdo -20"),
        (f"{TARGET}, {SCALE.replace('good', 'fine')}", '"fine" is not a class'),
        (f'@target risk: classes {{"bad", "good", "odd"}}, {SCALE}', "exactly two classes"),
        (f"@target risk: number, {SCALE}", "exactly two classes"),
    ],
)
def test_a_bad_scale_is_refused(line, message):
    with pytest.raises(SyllogError, match=message):
        RuleSet.parse(line + RULES)


def test_ordinary_rules_have_no_points():
    with pytest.raises(SyllogError, match="no scale of points"):
        RuleSet.parse(TARGET + RULES).points(X)


def test_in_log_odds_predicts_the_same():
    plain = CARD.in_log_odds()
    assert plain.header.scale is None
    assert plain.predict_proba(X)[:, 0] == pytest.approx(BAD, rel=1e-12)
    assert plain.in_log_odds() is plain


def test_bounds_are_the_probabilities_of_the_extreme_totals():
    lower, upper = CARD.predict_bounds({"age": [30], "debt": [0.9]}, unknown=["home"])
    assert [lower[0, 0], upper[0, 0]] == pytest.approx(BAD[1:3])


def test_an_explanation_adds_up_points_and_a_counterfactual_crosses_the_threshold():
    row = X.iloc[2].to_dict()
    explanation = CARD.explain(row)
    assert (explanation.base, explanation.score) == (600, 540)
    assert explanation.scale == 'points for "good"'
    assert explanation.boundary == pytest.approx(600 + 20 * np.log2(9 / 50))
    assert explanation.settled_by.keys() == {"debt", "home"}  # Seven points would not be enough.
    assert "good" in str(CARD.counterfactuals(row, "good"))


@pytest.mark.parametrize("rules", [CARD, CARD.with_statements([CARD.base])])
def test_every_export_gives_the_total(rules):
    expected = rules.points(X).tolist()
    found = duckdb.sql(to_sql(rules, "X")).df()
    with sqlite3.connect(":memory:") as database:
        X.to_sql("data", database, index=False)
        lite = pd.read_sql(to_sql(rules, dialect="sqlite"), database)
    database.close()
    for table in (found, lite):
        assert table["total_points"].tolist() == expected
        assert table["p_bad"].to_numpy() == pytest.approx(rules.predict_proba(X)[:, 0])
    module = {}
    exec(to_python(rules), module)
    assert module["outputs"](X)["total_points"].tolist() == expected
    assert module["predict_proba"](X) == pytest.approx(rules.predict_proba(X))
    assert compare(rules, onnx_runner(rules, to_onnx(rules).SerializeToString()), [X]).holds


def test_the_check_of_an_export_sees_a_wrong_total():
    run = python_runner(to_python(CARD))
    assert compare(CARD, run, [X]).holds
    assert not compare(CARD, lambda frame: [*run(frame)[:-1], run(frame)[-1] + 1], [X]).holds
