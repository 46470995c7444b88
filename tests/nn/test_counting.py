import itertools

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.learn import Settings
from syllog.nn.distil import distil
from syllog.rules import Header
from syllog.tables import as_table

VALUES = np.array(list(itertools.product(*map(range, (3, 3, 2, 3, 4, 2)))))
TABLE = pd.DataFrame(VALUES, columns=list("abcdef"))
COUNTS = (VALUES == 0).sum(axis=1)


def imitated(X, decisions, **limits):
    scores = np.stack([np.zeros(len(X)), np.where(decisions, 4.0, -4.0)], axis=1)
    return distil(as_table(X), list(X), scores, Header("y", (False, True)), Settings(**limits))


@pytest.mark.parametrize(
    ("kind", "truth", "size"),
    [("category", COUNTS == 2, 12), (int, COUNTS != 2, 12), ("category", COUNTS >= 3, 6)],
)
def test_a_count_is_said_as_one_despite_a_stray_decision(kind, truth, size):
    X, decisions = TABLE.astype(kind), truth.copy()
    decisions[7] ^= True
    rules = RuleSet.parse(str(imitated(X, decisions)))
    assert rules.n_conditions <= size
    assert (rules.predict(X) == truth).all()


def test_a_conjunction_stays_one_and_limits_hold():
    assert "at_least" not in str(imitated(TABLE, (VALUES[:, :3] > 0).all(axis=1)))
    assert len(imitated(TABLE, COUNTS == 2, max_rules=1)) <= 1
