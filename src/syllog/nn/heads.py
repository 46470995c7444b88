"""Heads: from (rows, rules) activations to (rows, outputs) scores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from syllog.errors import require_counts
from syllog.nn.part import Part
from syllog.nn.rule_kinds import LogitAndRules


class Head(Part):
    """A last part, whose `bias` has one entry for each output."""

    def __init__(self, n_outputs: int) -> None:
        super().__init__()
        require_counts(num_outputs=n_outputs)
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def rescale(self, factor: float, shift: float) -> None:
        """Turn the scores into `factor * scores + shift`."""
        for name, parameter in self.named_parameters():
            if name.endswith(("weight", "bias")):
                parameter.detach().mul_(factor)
        self.bias.detach().add_(shift)


class LinearHead(Head):
    """`z W + b`."""

    def __init__(self, n_rules: int, n_outputs: int) -> None:
        super().__init__(n_outputs)
        self.weight = _weights(n_rules, n_outputs)

    def forward(self, activations: Tensor) -> Tensor:
        return torch.addmm(self.bias, activations, self.weight)


class FamilyHead(Head):
    """A softmax assigns each rule to families, and the score is linear in the families' means."""

    def __init__(self, n_rules: int, n_outputs: int, n_families: int, tau: float = 0.7) -> None:
        super().__init__(n_outputs)
        require_counts(n_families=n_families)
        self.tau = tau
        self.logits = nn.Parameter(2 * torch.randn(n_rules, n_families))
        self.family_weight = _weights(n_families, n_outputs)

    def assignment(self) -> Tensor:
        """(rules, families) shares; each rule's sum to 1."""
        return (self.logits / self.tau).softmax(dim=1)

    @property
    def weight(self) -> Tensor:
        """(rules, outputs): what a rule adds through all its families."""
        return functional.normalize(self.assignment(), p=1, dim=0) @ self.family_weight

    def forward(self, activations: Tensor) -> Tensor:
        return torch.addmm(self.bias, activations, self.weight)


class PrototypeHead(Head):
    """Linear in `exp(-τ · distance)` from the unit-length activations to learned prototypes."""

    def __init__(self, n_rules: int, n_outputs: int, n_prototypes: int = 10) -> None:
        super().__init__(n_outputs)
        require_counts(n_prototypes=n_prototypes)
        self.prototypes = nn.Parameter(torch.rand(n_prototypes, n_rules) / n_rules**0.5)
        self.log_tau = nn.Parameter(torch.zeros(()))
        self.weight = _weights(n_prototypes, n_outputs)

    def forward(self, activations: Tensor) -> Tensor:
        points = functional.normalize(activations), functional.normalize(self.prototypes)
        # Through a matrix product, a distance near 0 would lose half of its digits.
        distances = torch.cdist(*points, compute_mode="donot_use_mm_for_euclid_dist")
        return torch.addmm(self.bias, (-self.log_tau.exp() * distances).exp(), self.weight)


class MixtureHead(Head):
    """`Σ z · expert(facts) + b`. An expert speaks only as far as its rule is active."""

    def __init__(self, experts: Part, n_outputs: int) -> None:
        super().__init__(n_outputs)
        self.experts = experts

    def forward(self, activations: Tensor, logits: Tensor) -> Tensor:
        return (activations[:, :, None] * self.experts(logits)).sum(dim=1) + self.bias


class LinearExperts(Part):
    """From the facts' logits to (rows, experts, outputs) scores that are linear in the facts."""

    def __init__(self, n_experts: int, n_facts: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = _weights(n_facts, n_experts * n_outputs)
        self.bias = nn.Parameter(torch.zeros(n_experts, n_outputs))

    def forward(self, logits: Tensor) -> Tensor:
        return ((logits.sigmoid() - 0.5) @ self.weight).unflatten(1, self.bias.shape) + self.bias


class RuleExperts(Part):
    """Like `LinearExperts`, but each is linear in `n_rules` logit-AND rules of its own."""

    def __init__(
        self, n_experts: int, n_facts: int, n_outputs: int, n_rules: int, tau: float = 0.7
    ) -> None:
        super().__init__()
        require_counts(n_rules_expert=n_rules)
        self.rules = LogitAndRules(n_experts * n_rules, n_facts, tau)
        self.weight = _weights(n_rules, n_experts, n_outputs)
        self.bias = nn.Parameter(torch.zeros(n_experts, n_outputs))

    def forward(self, logits: Tensor) -> Tensor:
        activations = self.rules(logits).unflatten(1, self.weight.shape[:2])
        return (activations[..., None] * self.weight).sum(dim=1) + self.bias


def _weights(n_inputs: int, *shape: int) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(n_inputs, *shape) - 1) / n_inputs**0.5)
