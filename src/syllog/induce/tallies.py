"""What the counting slot sees of its clause: the examples, tallied by how many literals hold.

Every tally is taken twice: among all rows, and among those that the kept conjunctions leave
uncovered. No gradient flows through any of this.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from syllog.induce.statistics import LabelledTables, squash

MAX_COUNTED = 9  # a longer checklist is hard to take in
N_CANDIDATE_FEATURES = 24
N_TEST_FEATURES = 11
N_TALLY_FEATURES = 12
# Counts run from 0, and a candidate may add one to the largest.
_N_COUNTS = MAX_COUNTED + 2


def passes(counts: Tensor) -> Tensor:
    """Whether `counts` (batch, rows) pass each test: (batch, tests, rows) of 0 and 1.

    The tests are "at least k" for k from 1 to `MAX_COUNTED`, and then "exactly k" likewise.
    """
    k = torch.arange(1, MAX_COUNTED + 1, device=counts.device)[:, None]
    return torch.cat([counts[:, None] >= k, counts[:, None] == k], dim=1).to(counts.dtype)


class Tally:
    """The examples, grouped by how many of the `counted` literals (batch, literals) hold.

    `covered` (batch, rows) marks the rows that the kept conjunctions cover.
    """

    def __init__(self, examples: LabelledTables, counted: Tensor, covered: Tensor) -> None:
        self.truth, self.counted = examples.truth, counted
        self.counts = (counted[:, None] @ examples.truth)[:, 0]
        levels = torch.arange(_N_COUNTS, device=counted.device)[:, None]
        # (batch, counts, rows), and (batch, views, classes, rows)
        self.groups = (self.counts[:, None] == levels).to(counted.dtype)
        self.weights = torch.stack([examples.weights, examples.weights * (1 - covered[:, None])], 1)
        # (batch, views, classes, counts)
        self.sizes = (self.weights.flatten(1, 2) @ self.groups.mT).unflatten(1, (2, 2))

    def promise(self) -> Tensor:
        """Z-scores (batch, 4, literals) of each literal against what the count leaves unexplained.

        The first two ask whether the literal favours the positives. The others ask whether it does
        so where one more count would, which also finds the members of an "exactly k".
        """
        share = (self.sizes[:, :, 0] + 0.1) / (self.sizes.sum(2) + 0.2)
        padded = pad(share, (1, 1), mode="replicate")
        slope = (padded[..., 2:] - padded[..., :-2]) @ self.groups
        residual = self.weights[:, :, 0] - self.weights.sum(2) * (share @ self.groups)
        residuals = torch.cat([residual, residual * slope], dim=1)
        rate = self.truth.mean(-1)[:, None]
        variance = residuals.square().sum(-1, keepdim=True) * rate * (1 - rate)
        return residuals @ self.truth.mT / (variance + 0.05).sqrt()

    def candidate_features(self, literals: Tensor, promise: Tensor) -> Tensor:
        """How the count fares with and without each of `literals` (batch, candidates)."""
        truth = self.truth.gather(1, literals[..., None].expand(-1, -1, self.truth.shape[-1]))
        in_use = self.counted.gather(1, literals)[:, None]
        rows = self.weights[:, :, :, None] * self.groups[:, None, None]
        true = (rows.flatten(1, 3) @ truth.mT).unflatten(1, rows.shape[1:4])
        false = self.sizes[..., None] - true
        # From here on, rows are grouped by their count without the candidate.
        true = torch.where(in_use[:, None, None] > 0, true.roll(-1, 3), true)
        gains = _losses(false + true) - _losses(false + true.roll(1, 3))
        given = promise.gather(2, literals[:, None].expand(-1, 4, -1))
        scores = torch.cat([gains, _stratified_z(true, false)], dim=1)
        best_unused = (scores - 1e4 * in_use).amax(-1, keepdim=True).clamp(min=0)
        relative = scores / (scores.abs().amax(-1, keepdim=True) + 1)
        parts = [squash(scores), squash(scores - best_unused) / 2, 2 * relative[:, [0, 1, 6, 7]]]
        return torch.cat([*parts, squash(given)], dim=1).mT

    def features(self) -> Tensor:
        """How well the count alone tells the classes apart: (batch, N_TALLY_FEATURES)."""
        losses = _losses(self.sizes[..., None])[..., 0]
        totals = self.sizes.sum(-1).flatten(1)
        size = self.counted.sum(-1, keepdim=True)
        return torch.cat(
            [(torch.cat([losses, totals], 1) + 1).log() / 3, size / 4, size.log1p()], 1
        )

    def tests(self) -> tuple[Tensor, Tensor]:
        """Each test's errors beyond the best one's (batch, tests), and its features.

        A test that needs more literals than the clause has, or that repeats another, errs without
        bound.
        """
        levels = torch.arange(_N_COUNTS).to(self.counts)
        passed = self.sizes.flatten(1, 2) @ passes(levels[None])[0].T
        failed = self.sizes.sum(-1).flatten(1)[..., None] - passed
        k = levels[1:-1].repeat(2).expand(len(passed), -1)
        exactly = (torch.arange(k.shape[1], device=k.device) >= MAX_COUNTED).to(k).expand_as(k)
        size = self.counted.sum(-1, keepdim=True)
        errors = (passed[:, 3] + failed[:, 2]).masked_fill(k + exactly > size, 1e6)
        excess = errors - errors.amin(-1, keepdim=True)
        shape = torch.stack([exactly, k / 4, (size - k) / 4], dim=1)
        return excess, torch.cat([(passed + 1).log() / 3, (failed + 1).log() / 3, shape], 1).mT


def _losses(sizes: Tensor) -> Tensor:
    """The nats that the labels take given the count, and the errors of the best test of each kind.

    From (batch, views, classes, counts, candidates) to (batch, 3 * views, candidates).
    """
    total = sizes.sum(2, keepdim=True)
    nats = (sizes * ((total + 1) / (sizes + 0.5)).log()).sum((2, 3))
    positives = sizes[:, :, 0].sum(2)
    worth = sizes[:, :, 0] - sizes[:, :, 1]
    at_least = positives - worth.flip(2).cumsum(2).amax(2)
    return torch.cat([nats, at_least, positives - worth.amax(2)], dim=1)


def _stratified_z(true: Tensor, false: Tensor) -> Tensor:
    """The Mantel-Haenszel z-score of a literal among rows with the same count of the others."""
    n_true, n_false = true.sum(2), false.sum(2)
    positives, negatives = (true + false).unbind(2)
    total = (n_true + n_false).clamp(min=1)
    excess = (true[:, :, 0] - n_true * positives / total).sum(2)
    variance = (n_true * n_false * positives * negatives / total**3).sum(2)
    return excess / (variance + 0.1).sqrt()
