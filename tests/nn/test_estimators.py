import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from syllog import NeuralRuleClassifier, NeuralRuleRegressor, SyllogError
from syllog.explain import rule_impact_df
from syllog.nn.table_encoder import REACH, Encoder
from syllog.tables import as_table
from tests.nn.test_bridges import customers

QUICK = {"model_params": {"n_rules": 8}, "epochs": 4, "learning_rate": 0.1}
BATCHES = {"check_sample_weight_equivalence_on_dense_data": "repeated rows make other batches"}


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@parametrize_with_checks(
    [NeuralRuleClassifier(**QUICK), NeuralRuleRegressor(**QUICK)],
    expected_failed_checks=lambda _: BATCHES,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [["a", "long", "b"], [3, 1, 2], [True, False, True]])
def test_a_saved_classifier_is_the_same(labels, tmp_path):
    X, _ = customers(90, seed=0)
    X = X.assign(flag=X["age"] > 40, code=pd.Categorical([7, 9, 8] * 30, [9, 8, 7], ordered=True))
    model = NeuralRuleClassifier(**QUICK, class_weight={labels[0]: 2}).fit(X, np.array(labels * 30))
    model.save(tmp_path / "model")
    loaded = NeuralRuleClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)
    assert loaded.encoder_.columns == model.encoder_.columns
    assert vars(loaded).keys() == vars(model).keys()
    pd.testing.assert_frame_equal(rule_impact_df(loaded, X[:1]), rule_impact_df(model, X[:1]))
    with pytest.raises(SyllogError, match=r"use NeuralRuleClassifier\.load"):
        NeuralRuleRegressor.load(tmp_path / "model")


def test_a_saved_regressor_is_the_same_whatever_the_targets_unit(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = NeuralRuleRegressor(**QUICK, random_state=np.random.RandomState(0))
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model")
    plain = clone(model).fit(X, X[:, 0]).predict(X)
    model.fit(X, 2.0**600 * X[:, 0]).save(tmp_path / "model")
    loaded = NeuralRuleRegressor.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(X) / 2.0**600, plain, atol=1e-9)


def test_inputs_are_places_among_quantiles_and_a_sign_for_each_level():
    table = as_table({"x": [1, 2, 10, np.inf, None], "c": ["b", "a", "b", "c", None]})
    often = np.arange(25) % 5  # A value that fewer than five rows hold is not stored.
    encoder = Encoder({name: table[name].take(often) for name in table.names})
    assert encoder.names == ["x", 'c == "b"', 'c == "a"', 'c == "c"']
    expected = [[-REACH, 1, -1, -1], [0, -1, 1, -1], [REACH, 1, -1, -1], [2 * REACH, -1, -1, 1]]
    np.testing.assert_allclose(encoder.encode(table), [*expected, [np.nan] * 4], rtol=1e-6)


def test_an_epoch_of_a_large_table_is_a_sample(monkeypatch):
    monkeypatch.setattr("syllog.nn.fitting.MAX_STEPS", 20)
    X, y = customers(3000, seed=0)
    model = NeuralRuleClassifier(**QUICK, batch_size=32).fit(X, y)
    assert model.history_.steps == 4 * 20
    assert model.score(*customers(500, seed=1)) > 0.93


def test_too_many_inputs_are_refused(monkeypatch):
    monkeypatch.setattr("syllog.nn.estimators.MAX_INPUTS", 5)
    with pytest.raises(SyllogError, match="6 number columns and categories"):
        NeuralRuleClassifier().fit(*customers(50, seed=0))
