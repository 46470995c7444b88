"""Saved inducers keep giving the rules that they gave when they were written.

`inducer-without-counting.safetensors` holds the weights that syllog 0.1 shipped, and
`induced_rules.json` what that release induced with them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from syllog import ZeroShotRuleClassifier
from syllog.rules import format_formula

HERE = Path(__file__).parent
CONCEPTS = {
    "dnf": lambda X: X["b0"] & (X["age"] > 40) | (X["home"] == "rent") & ~X["b1"],
    "noisy": lambda X: (X["b0"] & X["b1"] | (X["age"] > 60)) ^ (X.index % 7 == 0),
    "majority": lambda X: X[["b0", "b1", "b2"]].sum(axis=1) >= 2,
}


def induced(weights, concept, refine):
    """The clauses, and the probabilities that the rule gives."""
    draws = np.random.RandomState(0).randint(60, size=(8, 200))
    X = pd.DataFrame({f"b{at}": draws[at] < 30 for at in range(6)})
    X = X.assign(age=20 + draws[6], home=np.take(["own", "rent", "family"], draws[7] % 3))
    model = ZeroShotRuleClassifier(refine, weights=weights).fit(X, CONCEPTS[concept](X))
    clauses = [format_formula(rule.body) for rule in model.rules_.implications]
    return [clauses, np.unique(model.predict_proba(X)[:, 1]).round(6).tolist()]


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("concept", CONCEPTS)
def test_an_inducer_without_a_counting_slot_gives_the_same_rules(concept, refine):
    expected = json.loads((HERE / "induced_rules.json").read_text())[f"{concept}, refine={refine}"]
    assert induced(HERE / "inducer-without-counting.safetensors", concept, refine) == expected
