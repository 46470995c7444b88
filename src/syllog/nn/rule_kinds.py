"""The kinds of rule, each from (rows, facts) to (rows, rules) activations in [0, 1]."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from syllog.errors import require_counts, require_positive
from syllog.nn.part import PACE, Part, evaluating

CONNECTIVES = ("and", "or", "k-of-n", "not")
COUNT_SLOPE = 6.0  # one fact more or less takes a k-of-n from 0.05 to 0.95
# In a product, false counts as this truth. That bounds the slope of its logarithm.
FLOOR = 1e-2


class LogitAndRules(Part):
    """Rules `sigmoid(Σ p · logit(literal) - b)`, where `p = softmax(s / τ)` over the literals.

    It takes the facts' logits. A literal is a fact or its negation. As `logit(1 - f) = -logit(f)`,
    the two fold into one signed weight, so the rule is a weighted vote and not a conjunction.

    Parameters
    ----------
    n_rules
        The number of rules.
    n_facts
        The number of facts that it reads.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    use_negations
        Whether a rule may also read the negation of each fact.
    """

    def __init__(
        self, n_rules: int, n_facts: int, tau: float = 0.7, use_negations: bool = True
    ) -> None:
        super().__init__()
        require_counts(n_rules=n_rules, n_facts=n_facts)
        require_positive(tau=tau)
        self.n_rules, self.tau, self.use_negations = n_rules, tau, use_negations
        n_literals = 2 * n_facts if use_negations else n_facts
        self.selectors = nn.Parameter(0.2 / PACE * torch.randn(n_rules, n_literals))
        # Starting mostly off, a rule is convex in its vote, and so responds to facts in concert.
        self.hurdles = nn.Parameter(torch.full((n_rules,), 2 / PACE))

    def bias(self) -> Tensor:
        """`b`: the vote at which each rule is half active."""
        return PACE * self.hurdles

    def weights(self) -> Tensor:
        """(rules, facts): each fact's share of the vote, less its negation's."""
        sharpness = PACE / self.tau
        if torch.is_grad_enabled():
            return self._fold((self.selectors * sharpness).softmax(dim=1))
        # The softmax is most of the cost of a few rows. In base 2 and in place, it takes less.
        sharpness /= math.log(2)
        peaks = self.selectors.amax(dim=1, keepdim=True)
        powers = torch.add(-sharpness * peaks, self.selectors, alpha=sharpness).exp2_()
        return self._fold(powers).div_(powers.sum(dim=1, keepdim=True))

    def _fold(self, shares: Tensor) -> Tensor:
        return torch.sub(*shares.chunk(2, dim=1)) if self.use_negations else shares

    def forward(self, logits: Tensor) -> Tensor:
        weights = self.weights()
        if self.training and _suits_onednn(logits, weights):
            votes = functional.linear(logits.to_mkldnn(), weights).to_dense()
        else:
            votes = functional.linear(logits, weights)
        return (votes - self.bias()).sigmoid_()


class PairRules(Part):
    """Each rule is the product of a fixed random pair of facts, times a learned strength.

    Parameters
    ----------
    n_rules
        The number of rules.
    n_facts
        The number of facts that it reads.
    """

    pairs: Tensor

    def __init__(self, n_rules: int, n_facts: int) -> None:
        super().__init__()
        require_counts(n_rules=n_rules, n_facts=n_facts)
        self.n_rules, self.n_facts = n_rules, n_facts
        first = torch.randint(n_facts, (n_rules,))
        second = (first + torch.randint(1, max(n_facts, 2), (n_rules,))) % n_facts
        self.register_buffer("pairs", torch.stack([first, second]))
        self.strength_logits = _strength_logits(n_rules)

    def forward(self, facts: Tensor) -> Tensor:
        first, second = (facts.index_select(1, side) for side in self.pairs)
        return first * second * self.strength_logits.sigmoid()


class SoftRules(Part):
    """Each rule is a learned blend of four connectives over some facts, times a learned strength.

    With shares `m` from the selection, AND is `∏ f^m`, NOT (none of them) is `∏ (1 - f)^m`, OR is
    one minus that, and k-of-n is `sigmoid(6(Σ m f - k + 1/2))` with a learned `k`. For shares of 0
    and 1, AND and OR are the product and the probabilistic sum. Each takes one matrix product.

    Parameters
    ----------
    selection
        How the rules choose their facts: a `SoftmaxSelection`, `SoftFactSelection` or
        `SparseSelection`. It also sets the numbers of rules and facts.

    Examples
    --------
    >>> from syllog.nn import SparseSelection
    >>> rules = SoftRules(SparseSelection(n_rules=4, n_facts=6))
    >>> rules(torch.full((5, 6), 0.5)).shape
    torch.Size([5, 4])
    """

    def __init__(self, selection: Part) -> None:
        super().__init__()
        self.selection = selection
        self.n_rules = len(next(iter(selection.state_dict().values()), ()))
        require_counts(n_rules=self.n_rules)
        self.connective_logits = nn.Parameter(torch.randn(len(CONNECTIVES), self.n_rules))
        self.k = nn.Parameter(torch.full((self.n_rules,), 1.5))
        self.strength_logits = _strength_logits(self.n_rules)

    def shares(self) -> Tensor:
        """(rules, facts): how far each rule reads each fact, without the noise of training."""
        with evaluating(self.selection):
            return self.selection()

    def blend(self) -> Tensor:
        """(connectives, rules) weights, which sum to each rule's strength."""
        return self.connective_logits.softmax(dim=0) * self.strength_logits.sigmoid()

    def forward(self, facts: Tensor) -> Tensor:
        shares = self.selection().T
        every, none = ((_log(truth) @ shares).exp() for truth in (facts, 1 - facts))
        enough = (COUNT_SLOPE * (facts @ shares - self.k + 0.5)).sigmoid()
        return (torch.stack([every, 1 - none, enough, none]) * self.blend()[:, None]).sum(dim=0)


Rules = LogitAndRules | PairRules | SoftRules


def _strength_logits(n_rules: int) -> nn.Parameter:
    """Strengths start near 0.9, but differ, so that rules do not tie in a top-k gate."""
    return nn.Parameter(2 + 0.1 * torch.randn(n_rules))


def _log(truth: Tensor) -> Tensor:
    return (truth * (1 - FLOOR) + FLOOR).log()


def _suits_onednn(logits: Tensor, weights: Tensor) -> bool:
    """Whether a product repays the change of layout that oneDNN needs.

    On AMD processors the default BLAS leaves AVX-512 unused, and oneDNN does not. Without AVX-512
    the default is the faster of the two.
    """
    return (
        len(weights) >= 32
        and len(logits) * weights.numel() >= 2**23
        and logits.is_cpu
        and logits.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
    )
