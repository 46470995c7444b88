from itertools import product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from syllog import nn
from syllog.nn.landmarks import landmarks
from syllog.nn.part import PACE
from syllog.nn.selection import chance_open, hard_concrete


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("use_negations", [True, False])
def test_logit_and_equals_its_definition(use_negations):
    model = nn.SoftLogitAND(3, 5, 2, use_negations=use_negations).double()
    facts, rules = model.facts[0], model.layers[0].rules
    x = torch.randn(40, 3, dtype=torch.float64)
    truth = torch.sigmoid(facts.slopes() * (x[:, None] - facts.thresholds)).flatten(1)
    literals = torch.cat([truth, 1 - truth], dim=1) if use_negations else truth
    shares = torch.softmax(PACE * rules.selectors / 0.7, dim=1)
    expected = torch.sigmoid(literals.clamp(1e-6, 1 - 1e-6).logit() @ shares.T - rules.bias())
    assert_close(model.trace(x).activations, expected)


def test_the_fast_product_of_training_has_the_plain_ones_values_and_gradients(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    rules, logits = nn.LogitAndRules(64, 512), torch.randn(256, 512, requires_grad=True)
    found = []
    for training in (True, False):
        z = rules.train(training)(logits)
        found.append((z, *torch.autograd.grad(z.square().sum(), [logits, rules.selectors])))
    assert_close(*found)


@pytest.mark.parametrize(
    ("connective", "truth"),
    list(enumerate([all, any, lambda row: sum(row) >= 2, lambda row: not any(row)])),
)
def test_soft_connectives_follow_their_truth_tables(connective, truth):
    rules = nn.SoftRules(nn.SparseSelection(1, 3)).eval()
    with torch.no_grad():
        rules.selection.selectors[:] = 50
        rules.connective_logits[connective] = rules.strength_logits[0] = 50
        rules.k[0] = 2
    rows = list(product([0.0, 1.0], repeat=3))
    expected = torch.tensor([[float(truth(row))] for row in rows])
    assert_close(rules(torch.tensor(rows)), expected, atol=0.05, rtol=0)


def test_beta_facts_equal_their_definition():
    facts, x = nn.BetaFacts(3, 4), torch.randn(9, 3)
    facts.log_powers.data.normal_()
    expected = torch.sigmoid(facts.log_slopes.exp() * facts.plane(x)) ** facts.log_powers.exp()
    assert_close(facts(x), expected)


def test_calibrators_interpolate_rising_knots():
    calibrators = nn.Calibrators(1, 4)
    calibrators.log_rises.data.normal_()
    heights = np.append(0, calibrators.log_rises.detach().exp().numpy().cumsum())
    x = np.append(np.linspace(-5, 5, 41), np.nan)
    expected = np.interp(x, [-3, -1.5, 0, 1.5, 3], heights - heights[-1] / 2)
    found = calibrators(torch.tensor(x[:, None])).detach()[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_gates():
    z = torch.tensor([[0.9, 0.1, 0.6, 0.0]])
    assert nn.TopKGate(2)(z).tolist() == [[1, 0, 1, 0]]
    assert nn.TopKGate(9)(z).tolist() == [[1, 1, 1, 1]]
    assert_close(nn.SoftTopKGate(2, tau=1e-3)(z), torch.tensor([[1, 0, 0.5, 0]]))
    assert_close(nn.SparsemaxGate(1)(z), torch.tensor([[0.65, 0, 0.35, 0]]))
    assert_close(z * nn.ShareGate(4)(z), z / z.sum())


def test_the_l0_penalty_is_the_share_of_open_draws():
    logits = torch.tensor([-3.0, 0.0, 1.0])
    draws = hard_concrete(logits.expand(20_000, 3), noisy=True)
    assert_close((draws > 0).float().mean(dim=0), chance_open(logits), atol=0.01, rtol=0)


def test_a_family_head_is_linear_in_each_familys_mean():
    head, z = nn.FamilyHead(6, 2, n_families=3), torch.rand(4, 6)
    means = z @ head.assignment() / head.assignment().sum(dim=0)
    assert_close(head(z), means @ head.family_weight + head.bias)


def test_landmarks_are_round_values_that_span_a_column_of_mostly_zeros():
    values = np.concatenate([np.zeros(9000), np.arange(1.0, 1001), [np.nan, np.inf]])
    marks = landmarks(values)
    assert (marks[0], marks[-1]) == (0, 1200)  # One row holds 1000, so that end is rounded.
    assert (marks == marks.round()).all()
    assert np.diff([*marks[:-1], 1000]).max() < 50
