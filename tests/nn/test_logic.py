import numpy as np
import pytest
import torch
import torch.nn.functional as F

from syllog import RuleSet, SyllogError
from syllog.nn import FuzzyGrounding, JLNNLayer, contradiction_loss
from syllog.rules import Bounds, Predicate
from syllog.rules.logic.intervals import formula_bounds, infer
from syllog.rules.logic.strata import stratify
from tests.rules import graded


def descend(layer, loss, steps=60, rate=0.05, also=()):
    optimizer = torch.optim.Adam([*layer.parameters(), *also], rate)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


@pytest.mark.parametrize("with_gradients", [False, True])
def test_the_batched_layer_agrees_with_numpy(with_gradients):
    for seed in range(40):
        rules = graded.rule_set(seed)
        layer, bounds = JLNNLayer(rules).double(), graded.nested_bounds(seed, 4, 20)[1]
        inputs = {Predicate(name): Bounds(*bounds[:, at]) for at, name in enumerate(layer.inputs)}
        known = infer(stratify(rules.implications), inputs, np)
        with torch.set_grad_enabled(with_gradients):
            audit, heads = (
                x.detach().permute(1, 2, 0) for x in layer.infer(torch.tensor(bounds.T))
            )
        np.testing.assert_allclose(heads, [known[Predicate(h)] for h in layer.heads], atol=1e-9)
        expected = [formula_bounds(rule.condition, known, np) for rule in rules.score_rules]
        np.testing.assert_allclose(audit[: len(expected)], expected, atol=1e-9)


def test_the_trained_text_is_the_layer_on_a_table(tmp_path):
    text = '# Why.\n+1 to "yes" if h & x > 0\n+1 to "no" if ~a\n0.5 :: a | b -> h'
    rng = np.random.default_rng(0)
    table = {"a": rng.random(200), "b": rng.random(200), "x": rng.normal(size=200)}
    layer, labels = JLNNLayer(text), torch.tensor((table["b"] > 0.5) & (table["x"] > 0)).long()
    truths = layer.encode(table)
    assert layer.to_rules() == RuleSet.parse(text)

    def loss():
        return F.cross_entropy(layer.logits(layer(truths)), labels)

    before = loss().item()
    descend(layer, loss)
    assert loss() < before / 2
    trained = RuleSet.parse(str(layer.to_rules()))
    assert "# Why." in str(trained)
    logits = layer.logits(layer(truths)).detach()
    np.testing.assert_allclose(trained.scores(table), logits, atol=0.05)
    layer.save(tmp_path / "layer")
    loaded = JLNNLayer.load(tmp_path / "layer")
    assert torch.equal(loaded.logits(loaded(truths)), logits)


@pytest.mark.parametrize("sign", [1, -1])
def test_weights_stay_valid_under_a_reckless_optimiser(sign):
    layer, truths = JLNNLayer(["0.5 :: a & b -> h"]), torch.tensor([[0.8, 0.9]])
    descend(layer, lambda: sign * layer(truths).sum(), 10, rate=5)
    (rule,) = layer.to_rules().implications
    assert rule.confidence == (0 if sign > 0 else 1)
    assert min(rule.body.weights) >= 0
    assert layer(truths).flatten().tolist() == [rule.confidence] * 2


def test_a_clipped_and_can_still_learn_to_hold():
    truths = torch.full((1, 4), 0.3, requires_grad=True)
    lower = JLNNLayer("a & b & c & d -> h")(truths)[0, 0, 0]
    assert lower == 0
    assert (torch.autograd.grad(-lower, truths, retain_graph=True)[0] < 0).all()
    assert not torch.autograd.grad(lower, truths)[0].any()


def test_the_contradiction_loss_resolves_a_contradiction():
    layer, truths = JLNNLayer("fur -> animal\nwheels -> ~animal"), torch.tensor([[0.75, 0.5]])
    assert contradiction_loss(layer.infer(truths)[1]) == 0.25
    descend(layer, lambda: contradiction_loss(layer.infer(truths)[1]), 10)
    assert contradiction_loss(layer.infer(truths)[1]) == 0


def test_the_operations_do_not_grow_with_the_rules():
    def operations(count):
        layer = JLNNLayer([f"0.9 :: a & b{at % 7} -> h{at}" for at in range(count)])
        stack, seen = [layer(torch.rand(3, len(layer.inputs))).grad_fn], set()
        while stack:
            seen.add(node := stack.pop())
            stack += [f for f, _ in node.next_functions if f is not None and f not in seen]
        return len(seen)

    assert operations(300) == operations(10)


def test_shapes_are_checked_and_an_empty_batch_passes():
    layer = JLNNLayer("a & b -> h")
    assert layer(torch.rand(0, 2)).shape == (0, 1, 2)
    with pytest.raises(SyllogError, match=r"expected truths shaped \(batch, 2\)"):
        layer(torch.rand(5, 3))


def test_grounding_follows_its_formula_and_doubts_what_is_new():
    torch.manual_seed(0)
    grounding, usual = FuzzyGrounding(16, 3), torch.randn(400, 4) @ torch.randn(4, 16)
    unit = usual / usual.square().mean(1, keepdim=True).sqrt()
    expected = ((unit @ grounding.linear.weight.T - 1.2) / 1.4).sigmoid()
    torch.testing.assert_close(grounding(usual), torch.stack([expected, expected], 2))
    grounding.remember(usual[:300], usual[300:], doubt=0.2)
    familiar, strange = (grounding(x).diff().mean() for x in (usual, torch.randn(100, 16)))
    assert 0 < 3 * familiar < strange
