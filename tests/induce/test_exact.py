"""Where labels are free of noise and a rule within the limits exists, refinement finds it."""

import itertools
from functools import partial

import numpy as np
import pytest

from benchmarks.induction.experiments import conditions_in, short_concept
from benchmarks.induction.tasks import m_of_n, monk, parity
from syllog import ZeroShotRuleClassifier
from syllog.induce.description import Describer
from syllog.induce.exact import credible_nats, exact_rule


def every_row(n_bits):
    return np.array(list(itertools.product([False, True], repeat=n_bits)))


def signed(X):
    return np.where(X.T, 1, -1).astype(np.int8)


@pytest.mark.parametrize("draw", [partial(monk, 1), partial(monk, 2), parity, m_of_n])
def test_classic_concepts_are_exact_and_short(draw):
    assert short_concept({}, lambda seed: draw(1000 + seed), 2)["short"] == 100


@pytest.mark.parametrize(
    ("concept", "n_rows", "size"),
    [
        (lambda X: X[:, 2:9].sum(1) % 2 == 0, 100, 7),
        (lambda X: (X[:, :3].sum(1) % 2 == 1) | X[:, 4] & X[:, 5], 300, 5),
        (lambda X: (X[:, :5].sum(1) >= 3) & ~X[:, 7], 300, 6),
        (lambda X: (X[:, :5].sum(1) >= 4) | (X[:, 5:10].sum(1) >= 4), 500, 10),
        (lambda X: X[:, :6].sum(1) == 3, 300, 12),
        (lambda X: X[np.arange(len(X)), 3 + X[:, :3] @ [1, 2, 4]], 2048, 32),
    ],
    ids=["even", "parity or", "count and", "two counts", "half", "multiplexer"],
)
def test_other_concepts_are_exact_and_short(concept, n_rows, size):
    X = np.random.default_rng(0).permutation(every_row(11))
    model = ZeroShotRuleClassifier().fit(X[:n_rows], concept(X)[:n_rows])
    assert model.score(X, concept(X)) == 1
    assert conditions_in(model.rules_) <= size


@pytest.mark.parametrize(("n_bits", "n_classes"), [(3, 2), (4, 3), (5, 2), (6, 2)])
def test_any_small_truth_table_is_reproduced(n_bits, n_classes):
    X = every_row(n_bits)
    y = np.random.default_rng(n_bits).permutation(len(X)) % n_classes
    assert ZeroShotRuleClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("seed", range(6))
def test_the_search_alone_is_exact_and_no_longer_than_a_random_dnf(seed):
    rng = np.random.default_rng(seed)
    table = signed(every_row(10))
    true = [
        tuple(sorted((rng.permutation(10)[:length] + 10 * rng.integers(2, size=length)).tolist()))
        for length in rng.integers(3, 7, 10)
    ]
    truth = np.concatenate([table > 0, table < 0])
    positive = np.any([truth[list(clause)].all(axis=0) for clause in true], axis=0)
    describer = Describer(table, positive)
    found = exact_rule(table, positive, [], np.inf)
    assert describer.errors(found) == 0
    assert describer.cost(found) <= describer.cost(true) + 1e-9


@pytest.mark.parametrize("n_rows", [12, 40, 150])
def test_random_labels_get_no_exact_rule(n_rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table, positive = signed(rng.random((n_rows, 30)) < 0.5), np.arange(n_rows) % 2 == 0
        assert exact_rule(table, positive, [], credible_nats(positive)) is None


def test_a_few_wrong_labels_are_not_memorised():
    X = np.random.default_rng(0).random((300, 20)) < 0.5
    y = (X[:, 0] & X[:, 1]) ^ (np.arange(300) < 4)
    assert set(ZeroShotRuleClassifier().fit(X, y).rules_.columns_used) == {"x0", "x1"}


def test_a_vote_among_echoes_is_no_exact_rule():
    rng = np.random.default_rng(0)
    y = rng.random(256) < 0.5
    echoes = y[:, None] == (rng.random((256, 32)) < 0.9)
    assert ((echoes[:, :9].sum(axis=1) >= 5) == y).all()
    assert not any(hasattr(c, "members") for c in exact_rule(signed(echoes), y, [], 40) or ())
