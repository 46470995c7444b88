import pytest
import torch

from syllog.training import Muon, precision


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_takes_the_steps_of_torchs_own(dtype, monkeypatch):
    monkeypatch.setattr(precision, "fast_dtype", lambda device: dtype)
    gradients = torch.randn(3, 12, 20, generator=torch.Generator().manual_seed(0))
    ends = []
    for kind in (Muon, torch.optim.Muon):
        weights = torch.nn.Parameter(torch.zeros(12, 20))
        optimizer = kind([weights], lr=0.1)
        for gradient in gradients:
            weights.grad = gradient.clone()
            optimizer.step()
        ends.append(weights.detach())
    assert (ends[0] - ends[1]).norm() < 0.05 * ends[1].norm()
    assert torch.equal(*ends) == (dtype == torch.bfloat16)
