"""From an embedding to the truth bounds of predicates."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.errors import SyllogError, require_counts, require_positive
from syllog.nn.part import Part

N_PROTOTYPES = 256
N_RIVALS = 4


class FuzzyGrounding(Part):
    """`[sigmoid(s - m), sigmoid(s + m)]`, where `s = (W norm(e) + b) / tau`.

    The margin `m` is no parameter, because a loss would only shrink it. It is `doubt` times the
    embedding's novelty, plus the disagreement among rival groundings of the predicate. It is 0
    until `remember` or `assign` gives it something to go by.

    Parameters
    ----------
    n_features : int
        The length of an embedding.
    n_predicates : int
        How many predicates it grounds.
    tau : float
        The temperature. Above 1, it keeps predicates from sticking at 0 or 1.
    bias_init : float
        Where `b` starts, so that a predicate begins as rather false than true.
    """

    centre: Tensor
    prototypes: Tensor
    usual_distance: Tensor
    doubt: Tensor
    rivals: Tensor

    def __init__(
        self, n_features: int, n_predicates: int, tau: float = 1.4, bias_init: float = -1.2
    ) -> None:
        super().__init__()
        require_counts(n_features=n_features, n_predicates=n_predicates)
        require_positive(tau=tau)
        self.tau = tau
        self.linear = nn.Linear(n_features, n_predicates)
        nn.init.constant_(self.linear.bias, bias_init)
        self.register_buffer("centre", torch.zeros(n_features))
        self.register_buffer("prototypes", torch.zeros(N_PROTOTYPES, n_features))
        self.register_buffer("usual_distance", torch.ones(()))
        self.register_buffer("doubt", torch.zeros(()))
        self.register_buffer("rivals", torch.zeros(N_RIVALS, n_predicates, n_features))

    def forward(self, embeddings: Tensor) -> Tensor:
        """(batch, features) to (batch, predicates, 2)."""
        return self.bounds(self.scores(embeddings), self.margins(embeddings))

    @staticmethod
    def bounds(scores: Tensor, margins: Tensor | float) -> Tensor:
        """`[sigmoid(s - m), sigmoid(s + m)]`, along a new last axis.

        Parameters
        ----------
        scores : Tensor
            The logits `s`.
        margins : Tensor or float
            The margins `m`.
        """
        return torch.stack([scores - margins, scores + margins], -1).sigmoid()

    def scores(self, embeddings: Tensor) -> Tensor:
        """`s`, the logit of each predicate.

        Parameters
        ----------
        embeddings : Tensor of shape (batch, features)
            What the backbone gave.
        """
        if embeddings.shape[-1] != self.linear.in_features:
            raise SyllogError(
                f"the embeddings have {embeddings.shape[-1]} features and the grounding takes "
                f"{self.linear.in_features}; use the backbone that it was made for"
            )
        return self.linear(_norm(embeddings)) / self.tau

    @torch.no_grad()
    def margins(self, embeddings: Tensor) -> Tensor:
        """`m`, shaped like `s`.

        Parameters
        ----------
        embeddings : Tensor of shape (batch, features)
            What the backbone gave.
        """
        gaps = _norm(embeddings) @ self.rivals.mT / self.tau
        return self.doubt * self.novelty(embeddings)[:, None] + gaps.norm(dim=0) / N_RIVALS

    def novelty(self, embeddings: Tensor) -> Tensor:
        """How far each is from all that it remembers: 1 for the median held-out embedding.

        It grows slowly, so that known parts in a new arrangement are doubted and still seen.

        Parameters
        ----------
        embeddings : Tensor of shape (batch, features)
            What the backbone gave.
        """
        return (1 + (self._distances(embeddings) / self.usual_distance).square()).log2()

    @torch.no_grad()
    def remember(self, seen: Tensor, unseen: Tensor, doubt: float = 1.0) -> None:
        """Sum up the training embeddings by k-means, and learn how far off held-out ones lie.

        Parameters
        ----------
        seen : Tensor of shape (images, features)
            Embeddings that it was trained on.
        unseen : Tensor of shape (images, features)
            Embeddings that were held out.
        doubt : float
            The margin of an embedding whose novelty is 1.
        """
        self.centre.copy_(_norm(seen).mean(0))
        points = self._directions(seen)
        # With about 8 points each, no prototype is one training example.
        centres = points[: min(len(points) // 8 + 1, N_PROTOTYPES)]
        for _ in range(5):
            members = F.one_hot((points @ centres.T).argmax(1), len(centres)).to(points)
            centres = F.normalize(members.T @ points + 1e-3 * centres, dim=1)
        self.prototypes.copy_(centres[torch.arange(N_PROTOTYPES) % len(centres)])
        self.usual_distance.copy_(self._distances(unseen).median().clamp(min=1e-3))
        self.doubt.fill_(doubt)

    @torch.no_grad()
    def assign(self, predicates: list[int], directions: Tensor) -> None:
        """Ground some predicates by rival directions.

        `s` becomes the mean of the directions' products with the unit embedding.

        Parameters
        ----------
        predicates : list of int
            The predicates' places.
        directions : Tensor of shape (N_RIVALS, predicates, features)
            The rival directions of each.
        """
        weights = directions.to(self.rivals) * self.tau / self.linear.in_features**0.5
        self.linear.weight[predicates] = weights.mean(0)
        self.linear.bias[predicates] = 0
        self.rivals[:, predicates] = weights - weights.mean(0)

    def _directions(self, embeddings: Tensor) -> Tensor:
        return F.normalize(_norm(embeddings) - self.centre, dim=1)

    def _distances(self, embeddings: Tensor) -> Tensor:
        return 1 - (self._directions(embeddings) @ self.prototypes.T).amax(1)


def _norm(embeddings: Tensor) -> Tensor:
    return F.rms_norm(embeddings, embeddings.shape[-1:])
