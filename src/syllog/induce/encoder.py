"""From statistics and examples to an embedding and a relevance for each literal."""

import torch
from torch import Tensor, nn

from syllog.induce.statistics import N_STATISTICS, LabelledTables

_KEYS = 2
_VALUES = 7


class ExampleAttention(nn.Module):
    """Each literal attends over the positive and over the negative examples in which it holds.

    An example is embedded as a sum over its true literals, so column order plays no part. The
    attention is kernelised, with weights `φ(query) · φ(key)`, so its cost is linear in the rows.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, 12)
        self.example = nn.Sequential(nn.Linear(13, 24), nn.ReLU(), nn.Linear(24, _KEYS + _VALUES))
        self.query = nn.Linear(width, 2 * _KEYS)
        self.output = nn.Linear(2 * _VALUES, width)

    def forward(self, literals: Tensor, examples: LabelledTables) -> Tensor:
        batch, n_literals, _ = literals.shape
        weights = examples.weights.mT
        summed = examples.truth.mT @ self.message(literals)
        centre = weights.sum(-1)[:, None] @ summed / weights.sum((1, 2), keepdim=True)
        rows = torch.cat([(summed - centre) * (4 / n_literals**0.5), weights[..., :1].sign()], -1)
        keys, values = self.example(rows).split([_KEYS, _VALUES], dim=-1)
        mass = (weights[..., None] * keys.sigmoid()[:, :, None]).flatten(2)
        mean = mass.mT @ values / (mass.sum(1)[..., None] + 1e-3)
        both = torch.cat([values, torch.ones_like(values[..., :1])], dim=-1)
        seen = examples.truth @ (mass[..., None] * both[:, :, None]).flatten(2)
        total, count = seen.view(batch, n_literals, 2 * _KEYS, -1).split([_VALUES, 1], dim=-1)
        query = self.query(literals).sigmoid()[..., None]
        by_class = (batch, n_literals, 2, _KEYS, -1)
        excess = (query * (total - count * mean[:, None])).view(by_class).sum(3)
        attended = excess / ((query * count).view(by_class).sum(3) + 1)
        return self.output(4 * attended.flatten(2))


class LiteralEncoder(nn.Module):
    """Embeds each literal, in the light of its negation and of the table as a whole."""

    def __init__(self, width: int, embedding: int, attention: bool) -> None:
        super().__init__()
        self.first = nn.Linear(N_STATISTICS, width)
        self.attention = ExampleAttention(width) if attention else None
        self.second = nn.Linear(width, width)
        self.pooling = nn.Linear(width, 2)
        self.context = nn.Linear(2 * width, width)
        self.third = nn.Linear(width, width)
        self.output = nn.Linear(width, 1 + embedding)

    def forward(
        self, statistics: Tensor, examples: LabelledTables
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Relevance logits (batch, literals), the literals' embeddings and the table's."""
        hidden = self.first(statistics).relu()
        mixed = self.second(hidden)
        if self.attention is not None:
            mixed = mixed + self.attention(hidden, examples)
        hidden = hidden + mixed.relu()
        context = self.context((self.pooling(hidden).mT.softmax(-1) @ hidden).flatten(1))
        output = self.output((self.third(hidden) + context[:, None]).relu())
        return output[..., 0] - 2, output, context
