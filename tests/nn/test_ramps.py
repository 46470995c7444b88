"""Ramps in torch: the same scores as the rules, and ends that train and come back as text."""

from datetime import date

import numpy as np
import pytest
import torch

from syllog import RuleSet
from syllog.nn import JLNNLayer, SoftRuleSet

RULES = RuleSet.parse("""
    @target y: number
    @column x: number, range -9 to 20, spread 4, has missing, special {3}
    @column day: date, has missing
    x goes from 1 to 4 -> high
    +2 to y as x goes from 0 to 10
    -1 to y as x goes from 8 to 2 if kind == "a" & kind is not missing & day is not missing
    +3 to y as day goes from 2024-01-01 to 2024-03-01
    +5 to y if high
""")
X = {
    "x": [-9, 2.5, 3, 7, 15, None, np.inf],
    "kind": list("aabaaab"),
    "day": [date(2024, 1, 1 + 5 * at) for at in range(6)] + [None],
}


def train(module, loss, steps):
    optimiser = torch.optim.Adam(module.parameters(), 0.03)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def test_a_module_scores_as_its_rules_do_before_and_after_training(tmp_path):
    soft = RULES.to_torch()
    assert soft(X).tolist() == pytest.approx(RULES.predict(X))
    assert soft.to_rules() == RULES
    train(soft, lambda: soft(X).square().mean(), 5)
    assert set(soft.to_rules().conditions) & set(RULES.conditions) == {
        x for x in RULES.conditions if "high" in repr(x)
    }
    assert soft.to_rules().predict(X) == pytest.approx(soft(X).tolist(), abs=0.1)
    soft.save(tmp_path / "soft.safetensors")
    assert SoftRuleSet.load(tmp_path / "soft.safetensors")(X).tolist() == soft(X).tolist()


def test_training_finds_the_ends_and_the_weight():
    x = np.linspace(0, 20, 200)
    soft = RuleSet.parse("+2 to y as x goes from 2 to 10").to_torch()
    rows, y = soft.encode({"x": x}), torch.tensor(3 * np.clip((x - 6) / 9, 0, 1))
    train(soft, lambda: (soft(rows) - y).square().mean(), 300)
    [rule] = soft.to_rules().score_rules
    found = rule.condition.start, rule.condition.end, rule.weights[0][1]
    assert found == pytest.approx((6, 15, 3), abs=0.1)


def test_a_jlnn_layer_reads_a_ramp_as_a_graded_input():
    layer = JLNNLayer(RULES)
    truths = layer.encode(X)
    assert layer.logits(layer(truths))[:, 0].tolist() == pytest.approx(RULES.predict(X), abs=1e-5)
    train(layer, lambda: layer.logits(layer(truths)).square().mean(), 5)
    trained = RuleSet.parse(str(layer.to_rules()))
    scores = layer.logits(layer(truths))[:, 0].tolist()
    assert trained.predict(X) == pytest.approx(scores, abs=0.05)
