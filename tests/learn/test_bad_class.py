"""A class called bad is the one whose risk is scored, even where it is the commoner."""

import numpy as np
import pytest

from syllog import ScorecardClassifier

DEBT = np.linspace(0, 1, 200)


@pytest.mark.parametrize(("bad", "good"), [("Bad", "Good"), ("bad", "ok")])
def test_more_points_mean_less_risk_where_most_loans_are_bad(bad, good):
    model = ScorecardClassifier(n_jobs=1).fit({"debt": DEBT}, np.where(DEBT > 0.3, bad, good))
    safe, risky = model.points({"debt": [0.1, 0.9]})
    assert model.positive_ == bad
    assert safe > risky


def test_the_other_class_can_still_be_asked_for():
    model = ScorecardClassifier(positive="good", n_jobs=1)
    assert model.fit({"debt": DEBT}, np.where(DEBT > 0.3, "bad", "good")).positive_ == "good"
