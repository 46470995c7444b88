import pytest
import torch
from torch.testing import assert_close

from syllog import SegmentMoE, SoftLogicInteraction, SoftLogitAND
from syllog.nn import sampled_gradient


@pytest.fixture(autouse=True)
def _small_batches_sample(monkeypatch):
    monkeypatch.setattr(sampled_gradient, "LARGE_PRODUCT", 0)
    torch.manual_seed(0)


def gradients(model, x):
    found = torch.autograd.grad(model(x).square().mean(), [*model.parameters()])
    return dict(zip(dict(model.named_parameters()), found, strict=True))


def rows_with_gaps():
    return torch.randn(50, 3).masked_fill(torch.rand(50, 3) < 0.1, torch.nan)


@pytest.mark.parametrize("kind", [SoftLogitAND, SoftLogicInteraction])
def test_the_samples_average_to_the_exact_gradient(kind, monkeypatch):
    model, x = kind(3, n_rules=131).double(), rows_with_gaps()
    exact, draws = gradients(model, x), []
    with model.sampling_gradients():
        for offset in range(4):
            monkeypatch.setattr(torch, "randint", lambda stride, _, at=offset: at % stride)
            draws.append(gradients(model, x))
    for name, gradient in exact.items():
        assert_close(sum(draw[name] for draw in draws) / 4, gradient)
        assert torch.allclose(draws[0][name], gradient) != name.startswith("facts")
    assert_close(gradients(model, x), exact)


def test_small_layers_and_evaluation_stay_exact():
    for model in (SegmentMoE(3), SoftLogitAND(3, 63), SoftLogitAND(3, 128).eval()):
        exact = gradients(model, x := rows_with_gaps())
        with model.sampling_gradients():
            assert_close(gradients(model, x), exact)
