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


@pytest.mark.parametrize(("k", "n_bits"), [(3, 5), (3, 8), (2, 8), (4, 8)])
def test_a_count_replaces_a_sum_of_as_many_conditions(k, n_bits):
    bits = np.array(list(itertools.product([False, True], repeat=n_bits)))
    X, counts = pd.DataFrame(bits).add_prefix("x"), bits[:, :5].sum(axis=1)
    scores = np.stack([np.zeros(len(X)), 4 * (counts - k + 0.5)], axis=1)
    header = Header("y", (False, True), positive=True)
    rules = distil(as_table(X), list(X), scores, header, Settings())
    members = ", ".join(f"x{at} == true" for at in range(5))
    assert len(rules) == 1
    assert f"to true if at_least({k}, {members})" in str(rules)
    assert (rules.predict(X) == (counts >= k)).all()


def test_a_weighted_vote_stays_a_sum():
    bits = np.array(list(itertools.product([0, 1], repeat=8)))
    X, logits = pd.DataFrame(bits).add_prefix("x"), bits[:, :5] @ [6, 4, 3, 2, 2] - 8.5
    scores = np.stack([np.zeros(len(X)), logits], axis=1)
    rules = distil(as_table(X), list(X), scores, Header("y", (False, True)), Settings())
    assert (rules.predict(X) == (logits > 0)).all()
