"""A rate or a hazard is never judged as if it were the outcome itself."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score

from syllog import RuleRegressor, RuleSet, SyllogError, errors_of

TARIFF = RuleSet.parse(
    '@target claims: number, multiplied, per "days", loss poisson\n'
    "*0.01 to claims\n*3 to claims if age <= 28"
)


def policies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 60, 500), "days": rng.integers(30, 730, 500)})
    return X, TARIFF.predict(X) * X.days, rng


def test_the_score_of_a_fit_with_an_exposure_is_the_deviance_explained():
    X, expected, rng = policies()
    claims, weight = rng.poisson(expected), rng.uniform(1, 3, len(X))
    model = RuleRegressor(max_rules=1).fit(X, claims, exposure="days")
    share = d2_tweedie_score(
        claims / X.days, model.predict(X), sample_weight=X.days * weight, power=1
    )
    assert model.score(X, claims, weight) == pytest.approx(share)
    assert share > 0.5
    with pytest.raises(SyllogError, match="rate per 'days'"):
        model.score(X[["age"]], claims)


def test_no_rule_reads_an_exposure_that_was_given_as_an_array():
    X, expected, rng = policies()
    claims = rng.poisson(expected / 5)
    X["days"] = np.where(claims > 0, X.days // 4, X.days)  # A claim ends the policy.
    rules = RuleRegressor().fit(X, claims, exposure=X.days.to_numpy()).rules_
    assert [*rules.columns_used] == ["age"]


def test_the_errors_of_a_tariff_are_those_of_the_expected_claims():
    X, expected, rng = policies()
    is_off = X.index % 10 == 0
    claims = expected + np.where(is_off, 1, rng.uniform(0, 0.1, len(X)))
    assert ((errors_of(TARIFF, X, claims) == "wrong") == is_off).all()


def test_a_hazard_has_no_errors():
    rules = RuleSet.parse('*2 to hazard if age > 50\n@survival t: event "e", 0.5 at 2')
    with pytest.raises(SyllogError, match="cannot compare a hazard"):
        errors_of(rules, {"age": [40, 60]}, [1, 3])
