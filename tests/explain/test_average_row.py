import re

import numpy as np
import pandas as pd
import pytest
import torch

from syllog import NeuralRuleClassifier, RuleSet, SoftLogicInteraction, SyllogError
from syllog.explain import minimal_sufficient_explanation, rule_impact_df
from tests.nn.trained import NAMES, SIZES, draw, trained

CHURN = RuleSet.parse("""
    +2 to "churn"
    -3 to "churn" if tenure > 12
    -1 to "churn" if plan == "year"
""")
CUSTOMERS = {"tenure": [1, 20, 30, 40], "plan": ["month", "month", "year", "year"]}


def test_a_row_that_the_constant_favours_is_explained_by_what_it_lacks():
    found = minimal_sufficient_explanation(CHURN, {"tenure": 1, "plan": "month"}, X_ref=CUSTOMERS)
    assert found["rules"] == ["not met: tenure > 12"]
    assert found["score_average"] == pytest.approx(2 - 3 * 0.75 - 0.5)
    assert found["score_kept"] == pytest.approx(1.5)


def test_a_row_of_the_average_rows_class_keeps_half_of_its_lead():
    found = minimal_sufficient_explanation(CHURN, {"tenure": 40, "plan": "year"}, X_ref=CUSTOMERS)
    assert found["rules"] == ["tenure > 12"]
    with pytest.raises(SyllogError, match="X_ref has no rows"):
        minimal_sufficient_explanation(CHURN, {"tenure": 1, "plan": "year"}, X_ref={"tenure": []})


def test_an_estimator_remembers_its_average_row(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["age", "debt"])
    model = NeuralRuleClassifier(model_params={"n_rules": 8}, epochs=5).fit(X, X["debt"] > 0.5)
    model.save(tmp_path / "model.safetensors")
    loaded = NeuralRuleClassifier.load(tmp_path / "model.safetensors")
    for at in np.argsort(model.predict_proba(X)[:, 1])[[0, 1, -2, -1]]:
        found = minimal_sufficient_explanation(loaded, X.iloc[[at]])
        assert found["size"] > 0
        assert found == minimal_sufficient_explanation(model, X.iloc[[at]], X_ref=X)


@pytest.mark.parametrize("name", SIZES)
def test_every_model_is_worded_in_columns_and_values(name):
    for text in rule_impact_df(trained(name, "binary"), draw("binary", 1, seed=3)[0])["text"]:
        assert not re.search(r"interaction|others|fact|rule", text)
        assert re.search(rf"({'|'.join(NAMES)}) (>|<=) -?\d", text)


def test_an_interaction_is_worded_by_the_columns_that_it_mixes():
    model = SoftLogicInteraction(2, n_rules=1, n_thresh_per_feat=1, n_inter=1)
    with torch.no_grad():
        model.facts[1].mix.weight[:] = torch.tensor([3.0, -1.0])
        model.layers[0].rules.selectors[:] = torch.tensor([0, 0, 0, 0, 0, 9.0])  # its negation
    (text,) = rule_impact_df(model, np.zeros(2), ["age", "debt"])["text"]
    assert text == "vote of age <= 0 (75%), debt > 0 (25%)"
