"""Gates: from (rows, rules) activations to the factor by which each one is multiplied."""

import torch
from torch import Tensor, nn

from syllog.errors import require_counts
from syllog.nn.part import Part
from syllog.nn.selection import chance_open, hard_concrete

TINY = 1e-12


class TopKGate(Part):
    """1 for each row's `k` most active rules, and 0 for the others."""

    def __init__(self, k: int) -> None:
        super().__init__()
        require_counts(top_k_rules=k)
        self.k = k

    def forward(self, activations: Tensor) -> Tensor:
        return (activations >= _kth(activations.detach(), self.k)).to(activations.dtype)


class SoftTopKGate(Part):
    """`sigmoid((z - z_k) / τ)`, where `z_k` is the row's `k`-th largest activation."""

    def __init__(self, k: int, tau: float = 0.1) -> None:
        super().__init__()
        require_counts(top_k_rules=k)
        self.k, self.tau = k, tau

    def forward(self, activations: Tensor) -> Tensor:
        return ((activations - _kth(activations, self.k)) / self.tau).sigmoid()


class SparsemaxGate(Part):
    """`min(1, k · sparsemax(z / τ))`: differentiable, with exact zeros."""

    def __init__(self, k: int, tau: float = 1.0) -> None:
        super().__init__()
        require_counts(top_k_rules=k)
        self.k, self.tau = k, tau

    def forward(self, activations: Tensor) -> Tensor:
        scores = activations / self.tau
        totals = scores.sort(dim=1, descending=True).values.cumsum(dim=1)
        sizes = torch.arange(1, scores.shape[1] + 1, device=scores.device)
        level = ((totals - 1) / sizes).amax(dim=1, keepdim=True)
        return (self.k * (scores - level)).clamp(0, 1)


class HardConcreteGate(Part):
    """A learned switch for each rule, the same for all rows, with a budget of `k` open ones.

    Its penalty is `l0_lambda` times the square of the expected excess.
    """

    def __init__(self, k: int, n_rules: int, l0_lambda: float = 1e-3) -> None:
        super().__init__()
        require_counts(top_k_rules=k, n_rules=n_rules)
        self.k, self.l0_lambda = k, l0_lambda
        self.logits = nn.Parameter(torch.ones(n_rules))

    def forward(self, activations: Tensor) -> Tensor:
        return hard_concrete(self.logits, self.training).expand_as(activations)

    def penalty(self) -> Tensor:
        return self.l0_lambda * (chance_open(self.logits).sum() - self.k).relu().square()


class ShareGate(Part):
    """Makes the activations, weighted by a learned prior, sum to 1: a mixture's gate."""

    def __init__(self, n_rules: int) -> None:
        super().__init__()
        self.prior_logits = nn.Parameter(torch.zeros(n_rules))

    def forward(self, activations: Tensor) -> Tensor:
        prior = self.prior_logits.softmax(dim=0)
        return prior / (activations @ prior).clamp_min(TINY)[:, None]


def _kth(activations: Tensor, k: int) -> Tensor:
    return activations.kthvalue(max(activations.shape[1] + 1 - k, 1), keepdim=True).values
