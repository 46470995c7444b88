"""Gates: from (rows, rules) activations to the factor by which each one is multiplied."""

import torch
from torch import Tensor, nn

from syllog.errors import require_counts
from syllog.nn.part import Part
from syllog.nn.selection import chance_open, hard_concrete

TINY = 1e-12  # The least divisor, for a row in which no rule is active.


class TopKGate(Part):
    """Lets each row's `k` most active rules through, and switches the others off.

    Rules that tie for the last place all pass. A rule that is switched off gets no gradient.

    Parameters
    ----------
    k
        How many rules to let through.

    Examples
    --------
    >>> TopKGate(k=2)(torch.tensor([[0.9, 0.1, 0.5]]))
    tensor([[1., 0., 1.]])
    """

    def __init__(self, k: int) -> None:
        super().__init__()
        require_counts(top_k_rules=k)
        self.k = k

    def forward(self, activations: Tensor) -> Tensor:
        return (activations >= _kth(activations.detach(), self.k)).to(activations.dtype)


class SoftTopKGate(Part):
    """A smooth `TopKGate`: `sigmoid((z - z_k) / τ)`, for the row's `k`-th activation `z_k`.

    Parameters
    ----------
    k
        The rank of the rule that is let half through.
    tau
        The width of the step, in units of activation. A lower one is closer to `TopKGate`.
    """

    def __init__(self, k: int, tau: float = 0.1) -> None:
        super().__init__()
        require_counts(top_k_rules=k)
        self.k, self.tau = k, tau

    def forward(self, activations: Tensor) -> Tensor:
        return ((activations - _kth(activations, self.k)) / self.tau).sigmoid()


class SparsemaxGate(Part):
    """`min(1, k · sparsemax(z / τ))`, which is differentiable and yet has exact zeros.

    Sparsemax (Martins and Astudillo, 2016) subtracts the one level from a row's activations at
    which what stays above 0 sums to 1.

    Parameters
    ----------
    k
        The most that a row's gate values sum to.
    tau
        The temperature. A lower one lets fewer rules through.
    """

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
    """A learned switch for each rule, the same for all rows, with a budget of open switches.

    Parameters
    ----------
    k
        How many switches may be open without a penalty.
    n_rules
        The number of rules.
    l0_lambda
        The weight of the L0 penalty in the training loss. A larger one closes more switches.
    """

    def __init__(self, k: int, n_rules: int, l0_lambda: float = 1e-3) -> None:
        super().__init__()
        require_counts(top_k_rules=k, n_rules=n_rules)
        self.k, self.l0_lambda = k, l0_lambda
        self.logits = nn.Parameter(torch.ones(n_rules))

    def forward(self, activations: Tensor) -> Tensor:
        return hard_concrete(self.logits, self.training).expand_as(activations)

    def penalty(self) -> Tensor:
        """`l0_lambda` times the square of the expected number of open switches beyond `k`."""
        return self.l0_lambda * (chance_open(self.logits).sum() - self.k).relu().square()


class ShareGate(Part):
    """A mixture's gate, which makes each row's activations, times a learned prior, sum to 1.

    Parameters
    ----------
    n_rules
        The number of rules.
    """

    def __init__(self, n_rules: int) -> None:
        super().__init__()
        self.prior_logits = nn.Parameter(torch.zeros(n_rules))

    def forward(self, activations: Tensor) -> Tensor:
        prior = self.prior_logits.softmax(dim=0)
        return prior / (activations @ prior).clamp_min(TINY)[:, None]


def _kth(activations: Tensor, k: int) -> Tensor:
    """Each row's `k`-th largest activation, or its smallest if it has fewer than `k`."""
    return activations.kthvalue(max(activations.shape[1] + 1 - k, 1), keepdim=True).values
