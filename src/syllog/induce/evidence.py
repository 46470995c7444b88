"""What a round sees of the rule so far: counts of the examples that each clause keeps and cuts.

Every count is taken three times: among the rows that no other slot covers, among those that no
earlier slot covers (so that of two equal slots only the later gives way), and among all rows.
No gradient flows through any of this.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from syllog.induce.statistics import LabelledTables, squash, z_score

N_LITERAL_FEATURES = 32
N_CLAUSE_FEATURES = 25
_ALMOST_ONE = 1 - 1e-4


def clause_truth(gates: Tensor, falsity: Tensor) -> Tensor:
    """`∏(1 - z(1 - l))` for gates (batch, slots, literals) and `1 - l` (batch, literals, rows).

    For Boolean literals it is one matrix product. The floor keeps clear of denormal numbers.
    """
    return ((1 - _ALMOST_ONE * gates).log() @ falsity).clamp(min=-25).exp()


@dataclass(frozen=True)
class Shortlist:
    """The literals that each slot considers in one round.

    Attributes:
        literals: (batch, slots, candidates), their numbers, the most promising first.
        features: (batch, slots, candidates, N_LITERAL_FEATURES).
        pooling: (batch, slots, 2, candidates), weights on those in use and on the best others.
    """

    literals: Tensor
    features: Tensor
    pooling: Tensor


class Evidence:
    """Counts a batch of examples against rules, round after round."""

    def __init__(self, examples: LabelledTables, correlation: Tensor, relevance: Tensor) -> None:
        self.weights = examples.weights
        self.totals = examples.weights.sum(-1)[:, None]
        self.falsity = 1 - examples.truth
        self.correlation = correlation
        self.log_relevance = torch.nn.functional.logsigmoid(relevance)[:, None].clamp(min=-8)

    def views(self, truth: Tensor, switches: Tensor) -> tuple[Tensor, Tensor]:
        """Each clause's truth within the three sets of rows, and how far no clause holds."""
        log_off = (1 - (_ALMOST_ONE * switches)[..., None] * truth).log()
        running = log_off.cumsum(1)
        log_none = running[:, -1:]
        others = (log_none - log_off).clamp_(min=-15).exp_()
        earlier = (running - log_off).clamp_(min=-15).exp_()
        views = torch.stack([truth * others, truth * earlier, truth], dim=2)
        return views, log_none.clamp(min=-15).exp()

    def _counts(self, rows: Tensor) -> Tensor:
        """Positives and negatives (..., 2) in the soft sets `rows` (batch, ..., rows)."""
        return (rows.flatten(1, -2) @ self.weights.mT).view(*rows.shape[:-1], 2)

    def _log_ratio(self, uncovered: Tensor) -> Tensor:
        """What covering a positive and a negative adds to the log-likelihood: (batch, 1, 2)."""
        covered = (self.totals - uncovered).clamp(min=0) + uncovered.new_tensor([2.0, 0.5])
        left = uncovered + uncovered.new_tensor([0.5, 1.0])
        return (covered / covered.sum(-1, keepdim=True) * left.sum(-1, keepdim=True) / left).log()

    def clause_features(self, gates: Tensor, truth: Tensor, switches: Tensor) -> Tensor:
        """(batch, slots, N_CLAUSE_FEATURES)."""
        views, none = self.views(truth, switches)
        counts, uncovered = self._counts(views), self._counts(none)
        ratio = self._log_ratio(uncovered)
        rest = (uncovered - (1 - switches[..., None]) * counts[:, :, 0]).clamp(min=0)
        z = z_score(counts[..., None], rest[:, :, None, :, None])[..., 0]
        gain = (counts * ratio[:, None]).sum(-1)
        rule = torch.cat(
            [(uncovered + 1).log() / 3, ratio / 2, _precision(uncovered)[..., None]], -1
        )
        parts = [
            (counts + 1).log().flatten(2) / 3,
            _precision(counts),
            squash(z),
            squash(gain) / 2,
            squash(z[..., 2:] - z[..., 2:].amax(1, keepdim=True)),
            gates.sum(-1, keepdim=True) / 3,
            (gates * (1 - gates)).sum(-1, keepdim=True),
            switches[..., None],
            counts[:, :, 0, :1] / (self.totals[..., :1] + 1) * 3,
            rule.expand(-1, gates.shape[1], -1),
        ]
        return torch.cat(parts, dim=-1)

    def shortlist(self, gates: Tensor, truth: Tensor, switches: Tensor, size: int) -> Shortlist:
        views, none = self.views(truth, switches)
        rows = views[:, :, :, None] * self.weights[:, None, None]
        cut = (rows.flatten(1, 3) @ self.falsity.mT).view(*rows.shape[:-1], -1)
        kept = (rows.sum(-1, keepdim=True) - cut).clamp_(min=0)
        # A literal is judged against its clause without it.
        cut /= (1 - _ALMOST_ONE * gates)[:, :, None, None]
        promise = squash(z_score(kept[:, :, :2].mean(2), cut[:, :, :2].mean(2)))
        literals = (4 * promise + self.log_relevance + 16 * gates).topk(size).indices

        index = literals[:, :, None, None].expand(-1, -1, 3, 2, -1)
        kept, cut, in_use = (
            kept.gather(-1, index),
            cut.gather(-1, index),
            gates.gather(-1, literals),
        )
        z = z_score(kept, cut)
        unused_z = z - 8 * in_use[:, :, None] * z.abs()
        ratio = self._log_ratio(self._counts(none))
        used_anywhere = (switches[:, None] @ gates).expand_as(gates).gather(-1, literals)
        parts = [
            (kept + 1).log().flatten(2, 3) / 3,
            (cut + 1).log().flatten(2, 3) / 3,
            _precision(kept.mT),
            _precision(cut.mT),
            squash(z),
            squash(4 * (z - unused_z.amax(-1, keepdim=True))) / 2,
            squash(-(cut * ratio[:, :, None, :, None]).sum(3)) / 2,
            2 * in_use[:, :, None],
            (used_anywhere - switches[..., None] * in_use)[:, :, None],
            redundancy(self.correlation, literals, in_use),
        ]
        pooling = torch.stack([in_use / 2, (2 * unused_z[:, :, 0]).softmax(-1)], dim=2)
        return Shortlist(literals, torch.cat(parts, dim=2).mT, pooling)


def redundancy(correlation: Tensor, literals: Tensor, in_use: Tensor) -> Tensor:
    """Each candidate's correlation with better ones, and with those in use.

    `literals` and `in_use` are (batch, slots, candidates); the result is (batch, slots, 3, ...).
    """
    n_variables = correlation.shape[-1]
    variables = literals % n_variables
    sign = 1.0 - 2.0 * (literals >= n_variables)
    pairs = variables[..., None] * n_variables + variables[..., None, :]
    among = correlation.flatten(1).gather(1, pairs.flatten(1)).view_as(pairs)
    among *= sign[..., None] * sign[..., None, :]
    with_used = among * in_use[..., None]
    return 2 * torch.stack([among.triu(1).amax(2), with_used.amax(2), with_used.amin(2)], dim=2)


def _precision(counts: Tensor) -> Tensor:
    """The smoothed share of positives in `counts` (..., 2), scaled to lie within ±2."""
    positives, negatives = counts.unbind(-1)
    return 2 * (positives - negatives) / (positives + negatives + 1)
