"""What the network knows of a literal before it has any rule: statistics, never an identity."""

from dataclasses import dataclass

import torch
from torch import Tensor

N_STATISTICS = 33
_REFERENCES = 64


@dataclass(frozen=True)
class LabelledTables:
    """A batch of labelled tables.

    Attributes:
        table: (batch, variables, rows) of +1, -1 and 0 for missing.
        truth: (batch, literals, rows) of 0 and 1; the variables, then their negations.
        weights: (batch, 2, rows), how much each row counts as a positive and as a negative.
    """

    table: Tensor
    truth: Tensor
    weights: Tensor

    @classmethod
    def of(cls, table: Tensor, labels: Tensor) -> "LabelledTables":
        weights = torch.stack([labels, 1 - labels], dim=1)
        return cls(table, literal_truth(table), weights)


def literal_truth(table: Tensor) -> Tensor:
    return torch.cat([table, -table], dim=1).clamp_(min=0)


def z_score(kept: Tensor, cut: Tensor) -> Tensor:
    """How surely the kept rows are more often positive than the cut ones.

    Both are counts whose last dimension but one is (positive, negative); the result lacks it.
    """
    (kept_yes, kept_no), (cut_yes, cut_no) = kept.unbind(-2), cut.unbind(-2)
    n_kept, n_cut = kept_yes + kept_no, cut_yes + cut_no
    margins = (n_kept + 0.5) * (n_cut + 0.5) * (kept_yes + cut_yes + 0.5) * (kept_no + cut_no + 0.5)
    return (kept_yes * cut_no - kept_no * cut_yes) * ((n_kept + n_cut + 1) / margins).sqrt()


def squash(values: Tensor) -> Tensor:
    """Linear near 0 and logarithmic far from it."""
    return (values.abs() + 1).log().copysign(values)


def describe_literals(examples: LabelledTables) -> tuple[Tensor, Tensor]:
    """Statistics (batch, literals, N_STATISTICS), and the variables' correlation matrices."""
    totals = examples.weights.sum(-1, keepdim=True)
    true = examples.weights @ examples.truth.mT
    n_variables = examples.table.shape[1]
    false = true.roll(n_variables, dims=-1)
    z = z_score(true, totals - true)[:, None]
    n_rows = totals.sum(1, keepdim=True)
    strength = z / (n_rows + 1).sqrt()
    rate = (true.sum(1, keepdim=True) + 0.5) / (n_rows + 1)
    rates = (true + 0.5) / (totals + 1)
    dependence, correlation = _dependence(examples, strength[..., :n_variables])
    columns = [
        2 * rates - 1,
        2 * (false + 0.5) / (totals + 1) - 1,
        4 * (1 - (true + false + 1) / (totals + 1)),
        2 * rate - 1,
        2 * (torch.special.entr(rate) + torch.special.entr(1 - rate)),
        (true + 1).log() / 3,
        (totals - true + 1).clamp(min=1).log() / 3,
        squash(z),
        3 * strength,
        squash(z - z.amax(-1, keepdim=True)),
        (rates[:, :1] + rates[:, 1:] - 1).abs() * 4,
        ((totals + 1).log() / 3 - 1).expand_as(true),
        torch.full_like(z, n_variables).log() / 2 - 1.5,
        dependence,
    ]
    return torch.cat(columns, dim=1).mT, correlation


def _dependence(examples: LabelledTables, strength: Tensor) -> tuple[Tensor, Tensor]:
    """How each literal moves with the others: among positives, among negatives and overall.

    Causes of a label explain one another away within a class, while its noisy copies are
    independent there and correlated overall. The others are the variables most tied to the label,
    each turned to favour the positive class, or a literal and its negation would cancel.
    """
    weights = torch.cat([examples.weights, examples.weights.sum(1, keepdim=True)], dim=1)
    totals = weights.sum(-1)[..., None, None]
    mean = (weights @ examples.table.mT)[..., None] / (totals + 1e-6)
    centred = (examples.table[:, None] - mean) * weights.sqrt()[:, :, None]
    centred *= (torch.linalg.vector_norm(centred, dim=-1, keepdim=True).square() + 0.5).rsqrt()
    references = strength.abs().topk(min(_REFERENCES, strength.shape[-1])).indices[:, None]
    picked = centred.gather(2, references.mT.expand(-1, 3, -1, centred.shape[-1]))
    correlation = (centred @ picked.mT).scatter_(2, references.expand(-1, 3, -1, -1), 0.0)
    all_pairs = centred[:, 2] @ centred[:, 2].mT
    all_pairs.diagonal(dim1=-2, dim2=-1).zero_()

    scale = totals[..., 0].sqrt()
    direction = strength[:, None].gather(-1, references)
    turned = correlation * (direction * 20).clamp(-1, 1)
    along = (correlation * direction).sum(-1) / (direction.norm(dim=-1) + 1e-3) * scale
    high, low = turned.amax(-1) * scale, turned.amin(-1) * scale
    size = correlation.abs()
    overall = size.mean(-1) * scale
    contrast = (correlation[:, 0] - correlation[:, 1]).abs().amax(-1)[:, None]
    even = [overall, size[:, 2:].amax(-1) * 3, contrast * scale[:, :2].amin(1, keepdim=True)]
    as_given = torch.cat([along, high, low, *even], dim=1)
    negated = torch.cat([-along, -low, -high, *even], dim=1)
    return squash(torch.cat([as_given, negated], dim=-1)), all_pairs
