"""What a model makes of some images, with everything that an audit needs."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from syllog.errors import SyllogError
from syllog.rules import Bounds, probability_bounds, score_bounds, verdict
from syllog.training import choose_device
from syllog.vision.fitting import embed
from syllog.vision.images import Images
from syllog.vision.model import ImageClassifier


@dataclass(frozen=True)
class Decisions:
    """What the rules make of predicates' bounds. The first axis is the images, on the CPU.

    Attributes
    ----------
    best : Tensor of shape (images,)
        The number of the predicted class.
    probabilities : Tensor of shape (images, classes)
    bounds : Tensor of shape (images, classes, 2)
        The least and greatest that they are for truths within the predicates' bounds.
    settled : Tensor of shape (images,)
        Whether `best` wins for all those truths.
    """

    predicates: Tensor
    heads: Tensor
    audit: Tensor
    best: Tensor
    probabilities: Tensor
    bounds: Tensor
    settled: Tensor

    @classmethod
    @torch.no_grad()
    def of(cls, model: ImageClassifier, predicates: Tensor) -> "Decisions":
        audit, heads, logits = model.reason(predicates)
        weights, best = model.logic.weights(), logits.argmax(1, keepdim=True)
        # No truths within the bounds raise a lower bound above what the crossed bounds give.
        most = model.reason(predicates.flip(2))[0]
        scores = score_bounds(
            Bounds(*(a[:, : len(weights) - 1, 0] for a in (audit, most))), weights
        )
        rivals = scores.upper.scatter(1, best, -torch.inf).amax(1)
        settled = scores.lower.gather(1, best)[:, 0] > rivals
        bounds = torch.stack(probability_bounds(scores, torch), 2)
        parts = predicates, heads, audit, best[:, 0], logits.softmax(1), bounds, settled
        return cls(*(part.cpu() for part in parts))

    @property
    def confidence(self) -> Tensor:
        """The predicted class's probability, which finds mistakes better than `widths` does."""
        return self.probabilities.amax(1)

    @property
    def widths(self) -> Tensor:
        """How far apart the bounds on the predicted class's probability are."""
        lower, upper = self.bounds[torch.arange(len(self.best)), self.best].T
        return (upper - lower).clamp(min=0)


class Predictions:
    """What a model makes of the images that could be read. `classify` makes one.

    Parameters
    ----------
    model : ImageClassifier
        The model that decides.
    images : Images
        Those images.
    embeddings : Tensor of shape (images, features)
        What the backbone gave for them.
    abstain : float or None
        The model abstains where the bounds on the top probability are wider than this.
    least_probability : float
        It also abstains where the top probability is below this.
    cache : Path, optional
        The SQLite file for the embeddings that heat maps need.

    Attributes
    ----------
    decisions : Decisions
        The bounds of predicates, rules and probabilities in each image.
    classes : list of str or None
        Each image's predicted class, or None where the model abstains.
    """

    def __init__(
        self,
        model: ImageClassifier,
        images: Images,
        embeddings: Tensor,
        abstain: float | None,
        least_probability: float = 0.0,
        cache: Path | None = None,
    ) -> None:
        self.model, self.images, self.cache = model, images, cache
        self._embeddings, self._abstain = embeddings, abstain
        self.least_probability = least_probability
        with torch.no_grad():
            self.decisions = found = Decisions.of(model, model.ground(embeddings))
        answered = found.confidence >= least_probability
        if abstain is not None:
            answered &= found.widths <= abstain
        self.classes = [
            model.classes[best] if answers else None
            for best, answers in zip(found.best.tolist(), answered.tolist(), strict=True)
        ]

    def override(self, truths: dict[str, Any]) -> "Predictions":
        """The predictions if these predicates had these truths in every image.

        Parameters
        ----------
        truths : mapping of str to truth
            A number from 0 to 1, a boolean or a pair of bounds, by predicate.
        """
        model, limits = self.model.override(truths), (self._abstain, self.least_probability)
        return Predictions(model, self.images, self._embeddings, *limits, self.cache)

    def accuracy(self) -> float | None:
        """The share right of the images, if any, that have both a prediction and a known class."""
        pairs, known = zip(self.classes, self.images.labels, strict=True), self.model.classes
        right = [guess == label for guess, label in pairs if guess is not None and label in known]
        return sum(right) / len(right) if right else None

    def audit(self, row: int) -> dict[str, Any]:
        """One image's audit, as plain values.

        Parameters
        ----------
        row : int
            The image's place in `images`.
        """
        model, found = self.model, self.decisions
        best = int(found.best[row])
        sources = model.grounded | dict.fromkeys(model.logic.heads, "rules")
        truths = torch.cat([found.predicates[row], found.heads[row]])
        return {
            "image": self.images.names[row],
            "label": self.images.labels[row],
            "prediction": self.classes[row],
            "most_probable": model.classes[best],
            "probability": round(float(found.probabilities[row, best]), 4),
            **_entry(found.bounds[row, best]),
            "settled": bool(found.settled[row]),
            "predicates": {
                name: {
                    **_entry(bounds),
                    "verdict": verdict(*_entry(bounds).values()),
                    "grounded_by": source,
                }
                for (name, source), bounds in zip(sources.items(), truths, strict=True)
            },
            "rules": [
                {"rule": text, **_entry(bounds)}
                for text, bounds in zip(model.logic.rule_texts, found.audit[row], strict=True)
            ],
        }

    def columns(self) -> dict[str, list[Any]]:
        """A table with a row for each image."""
        found, heads = self.decisions, self.model.logic.heads
        chosen = found.bounds[torch.arange(len(self.images)), found.best]
        crossed = (found.heads[..., 0] > found.heads[..., 1] + 1e-4).tolist()
        return {
            "image": list(self.images.names),
            "prediction": self.classes,
            "lower": _rounded(chosen[:, 0]),
            "upper": _rounded(chosen[:, 1]),
            "settled": found.settled.tolist(),
            "contradictions": [", ".join(compress(heads, row)) for row in crossed],
            **{
                f"p_{c}": _rounded(p)
                for c, p in zip(self.model.classes, found.probabilities.T, strict=True)
            },
        }


@torch.no_grad()
def classify(
    model: ImageClassifier,
    images: Images,
    *,
    error_rate: float | None = None,
    abstain: float | None = None,
    device: str = "auto",
    cache: Path | None = None,
) -> Predictions:
    """Classify the images that can be read. A warning names the others.

    Parameters
    ----------
    model : ImageClassifier
        Trained, learned or grounded by words.
    images : Images
        They need no labels.
    error_rate : float, optional
        Give no class where the top probability is too low to keep mistakes to this share of the
        answers, as judged by the model's held-out images.
    abstain : float, optional
        Give no class where the bounds on its probability are wider than this.
    device : str
        "auto", "cpu", "cuda" or "cuda:N".
    cache : Path, optional
        The SQLite file that keeps a frozen backbone's embeddings.

    Returns
    -------
    Predictions
    """
    if abstain is not None and not 0 <= abstain <= 1:
        raise SyllogError(f"abstain is a width of bounds, from 0 to 1, not {abstain}")
    least = 0.0 if error_rate is None else _least_probability(model, error_rate)
    place, backbone = choose_device(device), model.backbone
    model.to(place).eval()
    kept, parts = [], []
    for rows, pixels in images.batches(backbone.framing):
        kept += rows
        parts.append(embed(backbone, pixels.to(place), cache))
    return Predictions(model, images.take(kept), torch.cat(parts).to(place), abstain, least, cache)


def _least_probability(model: ImageClassifier, error_rate: float) -> float:
    if not 0 < error_rate < 1:
        raise SyllogError(
            f"an error rate must be above 0% and below 100%, not {100 * error_rate:g}%"
        )
    if not model.findings.steps:
        raise SyllogError(
            "no held-out images have measured this model with these rules, so it can promise no "
            "error rate; train it with them, or abstain by the width of the bounds"
        )
    return model.findings.least_probability(error_rate)


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 4) for value in values.tolist()]


def _entry(bounds: Tensor) -> dict[str, float]:
    return dict(zip(("lower", "upper"), _rounded(bounds), strict=True))
