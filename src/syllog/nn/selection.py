"""How soft rules choose their facts. Calling a selection gives (rules, facts) shares in [0, 1]."""

import math

import torch
from torch import Tensor, nn

from syllog.errors import require_counts
from syllog.nn.part import PACE, Part

# The number of facts that a rule selects.
ARITY = 2
_STRETCH = 0.1  # a hard-concrete draw spans (-0.1, 1.1), so clipping makes exact 0s and 1s
_TEMPERATURE = 2 / 3  # This and the stretch are the values of Louizos et al.


class SoftFactSelection(Part):
    """Each rule spreads two facts' worth of weight over all facts: `min(1, 2 softmax(s / τ))`.

    Parameters
    ----------
    n_rules
        The number of rules.
    n_facts
        The number of facts that it reads.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    """

    def __init__(self, n_rules: int, n_facts: int, tau: float = 0.7) -> None:
        super().__init__()
        require_counts(n_rules=n_rules, n_facts=n_facts)
        self.tau = tau
        self.selectors = nn.Parameter(torch.randn(n_rules, n_facts) / PACE)

    def forward(self) -> Tensor:
        return (ARITY * (self.selectors * (PACE / self.tau)).softmax(dim=1)).clamp_max(1)


class SoftmaxSelection(Part):
    """Each rule reads its two likeliest facts.

    That choice has no gradient, so training uses the gradient of the softmax behind it (a
    straight-through estimator).

    Parameters
    ----------
    n_rules
        The number of rules.
    n_facts
        The number of facts that it reads.
    """

    def __init__(self, n_rules: int, n_facts: int) -> None:
        super().__init__()
        require_counts(n_rules=n_rules, n_facts=n_facts)
        self.selectors = nn.Parameter(torch.randn(n_rules, n_facts) / PACE)

    def forward(self) -> Tensor:
        soft = self.selectors.softmax(dim=1)
        return _largest(self.selectors.detach()) + (soft - soft.detach())


class SparseSelection(Part):
    """A hard-concrete switch for each fact of each rule (Louizos et al., 2018).

    The switches are noisy in training. A rule starts with two random facts open and the rest shut.

    Parameters
    ----------
    n_rules
        The number of rules.
    n_facts
        The number of facts that it reads.
    l0_lambda
        The weight of the L0 penalty in the training loss. A larger one closes more switches.
    """

    def __init__(self, n_rules: int, n_facts: int, l0_lambda: float = 1e-3) -> None:
        super().__init__()
        require_counts(n_rules=n_rules, n_facts=n_facts)
        self.l0_lambda = l0_lambda
        self.selectors = nn.Parameter((6 * _largest(torch.rand(n_rules, n_facts)) - 4) / PACE)

    def forward(self) -> Tensor:
        return hard_concrete(PACE * self.selectors, self.training)

    def penalty(self) -> Tensor:
        """`l0_lambda` times the expected number of open switches in a rule."""
        return self.l0_lambda * chance_open(PACE * self.selectors).sum(dim=1).mean()


def hard_concrete(logits: Tensor, noisy: bool) -> Tensor:
    """How far each switch is open, in [0, 1]. `noisy` adds the logistic noise of training."""
    if noisy:
        logits = (logits + torch.rand_like(logits).logit(1e-6)) / _TEMPERATURE
    return (logits.sigmoid() * (1 + 2 * _STRETCH) - _STRETCH).clamp(0, 1)


def chance_open(logits: Tensor) -> Tensor:
    """The probability that a noisy `hard_concrete` is above 0."""
    return (logits - _TEMPERATURE * math.log(_STRETCH / (1 + _STRETCH))).sigmoid()


def _largest(scores: Tensor) -> Tensor:
    """1 for the `ARITY` largest scores of each row, and 0 for the others."""
    places = scores.topk(min(ARITY, scores.shape[1])).indices
    return torch.zeros_like(scores).scatter(1, places, 1.0)
