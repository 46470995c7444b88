import pickle

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from syllog import AlertRules, RuleClassifier, RuleRegressor
from tests.learn.tables import loans

RESAMPLES = {"check_sample_weight_equivalence_on_dense_data": "the teacher resamples the rows"}


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@parametrize_with_checks(
    [RuleClassifier(n_jobs=1), RuleRegressor(n_jobs=1), AlertRules()],
    expected_failed_checks=lambda _: RESAMPLES,
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, y, _ = loans(1500)
    scale = make_column_transformer((StandardScaler(), ["income"]), remainder="passthrough")
    pipeline = make_pipeline(scale.set_output(transform="pandas"), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [1, 5]}, scoring="roc_auc", cv=3)
    search.fit(X, y)
    assert search.best_params_ == {"ruleclassifier__max_rules": 5}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
