"""Identifiers, mistakes in the training data, and columns at prediction."""

import numpy as np
import pandas as pd
import pytest

from syllog import RuleClassifier, RuleRegressor, SyllogError, SyllogWarning
from tests.learn.tables import loans

X, y, _ = loans(1500)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", np.arange(1500)),
        ("row", 90_000 - 10.0 * np.arange(1500)),
        ("row", np.r_[0, np.arange(1499)]),
        ("patient_id", np.arange(1500) // 2),
        ("patient_id", [f"P{at // 3}" for at in range(1500)]),
        ("account_number", np.cumsum(np.random.default_rng(0).integers(1, 10**6, 1500))),
        ("ref", [f"L-{at:05}" for at in range(1500)]),
        ("customerID", np.cumsum(np.random.default_rng(0).integers(1, 10**6, 1500))),
    ],
)
@pytest.mark.parametrize("share", [1.0, 0.5])
def test_an_identifier_in_a_file_sorted_by_label_enters_no_rule(name, values, share):
    table = X.assign(risk=y).sort_values("risk").assign(**{name: values})
    table = table if share == 1 else table.sample(frac=share, random_state=0)
    with pytest.warns(SyllogWarning, match=f"left out as identifiers: '{name}'"):
        model = RuleClassifier().fit(table.drop(columns="risk"), table.risk)
    assert list(model.left_out_) == [name]
    assert name not in model.rules_.columns_used


def test_a_sorted_amount_is_no_identifier_and_keep_overrules():
    amount = np.sort(np.random.default_rng(0).choice(10**6, 300, replace=False))
    assert RuleClassifier().fit({"amount": amount}, amount > 5e5).rules_.columns_used == ("amount",)
    years = {"year": np.arange(1950, 2020)}
    assert len(RuleRegressor(keep=["year"]).fit(years, years["year"] > 1990).rules_) == 1


def test_a_table_of_identifiers_alone_gives_the_base_rate():
    with pytest.warns(SyllogWarning):
        model = RuleClassifier().fit({"id": np.arange(100)}, np.arange(100) < 25)
    assert model.predict_proba({"id": 3})[0, 1] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, ["bad"] * 1500), "one class only, 'bad'"),
        ((X[:0], y[:0]), "no rows"),
        ((X, y.mask(y.index == 7)), "'risk' is missing .* 1 of 1500 rows, first in row 8"),
        ((X.set_axis(list("abcdea"), axis=1), y), "duplicate column name.*'a'"),
        ((X, y[:-1]), "1499 values for 1500 rows"),
        ((X, X.noise), "continuous.*RuleRegressor"),
        ((np.zeros((2, 50_001)), [0, 1]), "50,001 columns and the limit is 50,000"),
        ((X, np.arange(1500)), "1500 classes and the limit is 200"),
        ((X, y, -np.ones(1500)), "a weight is 0 or more"),
        ((X, y, np.full(1500, np.nan)), "NaN"),
        ((X, y, np.zeros(1500)), "every weight is zero"),
        ((X, y, y == "bad"), "one class only"),
    ],
)
def test_bad_training_data_is_one_line(arguments, message):
    with pytest.raises(SyllogError, match=message) as caught:
        RuleClassifier().fit(*arguments)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_rules": -1}, "max_rules must be .* not -1"),
        ({"max_conditions": 1.5}, "max_conditions must be .* not 1.5"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"class_weight": {"Bad": 2}}, "did you mean 'bad'"),
        ({"keep": ["agee"]}, "did you mean 'age'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(SyllogError, match=message):
        RuleClassifier(**parameters).fit(X, y)


def test_a_regression_needs_numbers():
    with pytest.raises(SyllogError, match="'risk' holds the text"):
        RuleRegressor().fit(X, y)


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_the_target_s_scale_does_not_matter(scale):
    target = (X.age > 40) * 2.0 * scale
    assert RuleRegressor().fit(X, target).predict(X) / scale == pytest.approx(
        target / scale, abs=0.01
    )


def test_constant_and_empty_columns_and_targets_are_harmless():
    odd = X.assign(same=1.0, word="a", empty=np.nan, nothing=None)
    assert set(RuleClassifier().fit(odd, y).rules_.columns_used) <= set(X)
    assert RuleRegressor().fit(odd, np.full(1500, 7.25)).predict(odd[:2]).tolist() == [7.25, 7.25]


def test_columns_match_by_name_at_prediction():
    model = RuleClassifier().fit(X, y)
    shuffled = X[X.columns[::-1]].assign(extra="x").drop(columns="noise")
    assert np.array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.warns(SyllogWarning, match="does not have valid feature names"):
        assert np.array_equal(model.predict(X.to_numpy()), model.predict(X))
    with pytest.raises(SyllogError, match="no column 'debt'"):
        model.predict(X.drop(columns="debt"))
    with pytest.raises(SyllogError, match="'debt' holds the text 'high'"):
        model.predict(X.assign(debt="high"))


def test_integer_codes_match_when_a_gap_turns_them_into_floats():
    codes = np.random.default_rng(0).integers(1, 6, 600)
    model = RuleClassifier().fit(pd.DataFrame({"zone": pd.Categorical(codes)}), codes % 2 == 0)
    with pytest.warns(SyllogWarning, match="missing"):
        predicted = model.predict(pd.DataFrame({"zone": [1.0, 2.0, 4.0, np.nan]}))
    assert predicted[:3].tolist() == [False, True, True]
