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
        """Change the weights so that the scores become `factor * scores + shift`.

        Parameters
        ----------
        factor
            What to multiply the scores by.
        shift
            What to add to them afterwards.
        """
        for name, parameter in self.named_parameters():
            if name.endswith(("weight", "bias")):
                parameter.detach().mul_(factor)
        self.bias.detach().add_(shift)


class LinearHead(Head):
    """The score is a weighted sum of the rules' activations, plus a bias.

    Parameters
    ----------
    n_rules
        The number of rules in all layers together.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    """

    def __init__(self, n_rules: int, n_outputs: int) -> None:
        super().__init__(n_outputs)
        self.weight = _weights(n_rules, n_outputs)

    def forward(self, activations: Tensor) -> Tensor:
        return torch.addmm(self.bias, activations, self.weight)


class FamilyHead(Head):
    """A softmax assigns each rule to families, and the score is linear in the families' means.

    Parameters
    ----------
    n_rules
        The number of rules in all layers together.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    n_families
        The number of families that the rules are pooled into.
    tau
        The temperature of that softmax. A lower one puts each rule in fewer families.
    """

    def __init__(self, n_rules: int, n_outputs: int, n_families: int, tau: float = 0.7) -> None:
        super().__init__(n_outputs)
        require_counts(n_families=n_families)
        self.tau = tau
        self.logits = nn.Parameter(2 * torch.randn(n_rules, n_families))
        self.family_weight = _weights(n_families, n_outputs)

    def assignment(self) -> Tensor:
        """Each rule's share in each family, shaped (rules, families). A rule's shares sum to 1."""
        return (self.logits / self.tau).softmax(dim=1)

    @property
    def weight(self) -> Tensor:
        """(rules, outputs): what a rule adds through all its families."""
        return functional.normalize(self.assignment(), p=1, dim=0) @ self.family_weight

    def forward(self, activations: Tensor) -> Tensor:
        return torch.addmm(self.bias, activations, self.weight)


class PrototypeHead(Head):
    """The score is linear in how close the activations are to each of some learned prototypes.

    Closeness is `exp(-τ · distance)`, after both are scaled to length 1, with a learned τ.

    Parameters
    ----------
    n_rules
        The number of rules in all layers together.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    n_prototypes
        The number of prototypes.
    """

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
    """The score is the sum of each rule's activation times its expert's score, plus a bias.

    An expert counts only as far as its rule is active, so nothing goes round the rules.

    Parameters
    ----------
    experts
        `LinearExperts` or `RuleExperts`, with one expert for each rule.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    """

    def __init__(self, experts: Part, n_outputs: int) -> None:
        super().__init__(n_outputs)
        self.experts = experts

    def forward(self, activations: Tensor, logits: Tensor) -> Tensor:
        return (activations[:, :, None] * self.experts(logits)).sum(dim=1) + self.bias


class LinearExperts(Part):
    """Experts whose scores are linear in the facts.

    It takes the facts' logits, and gives scores shaped (rows, experts, outputs).

    Parameters
    ----------
    n_experts
        The number of experts, which must equal the number of rules that gate them.
    n_facts
        The number of facts that it reads.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    """

    def __init__(self, n_experts: int, n_facts: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = _weights(n_facts, n_experts * n_outputs)
        self.bias = nn.Parameter(torch.zeros(n_experts, n_outputs))

    def forward(self, logits: Tensor) -> Tensor:
        return ((logits.sigmoid() - 0.5) @ self.weight).unflatten(1, self.bias.shape) + self.bias


class RuleExperts(Part):
    """Like `LinearExperts`, but each expert is linear in logit-AND rules of its own.

    Parameters
    ----------
    n_experts
        The number of experts, which must equal the number of rules that gate them.
    n_facts
        The number of facts that it reads.
    n_outputs
        The number of scores for each row: 1, or one for each class.
    n_rules
        The number of rules in each expert.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    """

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
    """Uniform within ±1/√n_inputs, as in torch, so that scores start small at any size."""
    return nn.Parameter((2 * torch.rand(n_inputs, *shape) - 1) / n_inputs**0.5)
