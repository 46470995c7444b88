"""Grounding predicates by their names, through a vision-language model."""

import torch

from syllog.errors import SyllogError
from syllog.nn import FuzzyGrounding
from syllog.rules import RuleSet
from syllog.vision.model import WORDS, ImageClassifier, input_predicates
from syllog.vision.pretrained import Pretrained

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"

# Each wording of a predicate, and the same words without it, which the image must match less.
_WORDINGS = {
    "a photo of something with {}.": "a photo of something.",
    "a photo of {}.": "a photo.",
    "a blurry photo of something that has {}.": "a blurry photo of something.",
    "a low resolution photo showing {}.": "a low resolution photo.",
}


def ground_by_words(rules: RuleSet, backbone: Pretrained | None = None) -> ImageClassifier:
    """A classifier that needs no training: each predicate means what its name says."""
    backbone = backbone or Pretrained(DEFAULT_BACKBONE)
    names = input_predicates(rules)
    if not backbone.knows_words:
        raise SyllogError(
            f"{backbone.name} reads no words; train on it, or use one such as {DEFAULT_BACKBONE}"
        )
    directions = word_directions(backbone, names)
    grounding = FuzzyGrounding(directions.shape[2], len(names))
    grounding.assign(list(range(len(names))), directions)
    return ImageClassifier(backbone, grounding, rules, dict.fromkeys(names, WORDS)).eval()


def word_directions(backbone: Pretrained, names: list[str]) -> torch.Tensor:
    """For each wording and name, what turns a unit image embedding into the predicate's logit."""
    phrases = [name.replace("_", " ") for name in names]
    embedded = torch.stack(
        [
            backbone.embed_words([neutral, *map(wording.format, phrases)])
            for wording, neutral in _WORDINGS.items()
        ]
    )
    return embedded[:, 1:] - embedded[:, :1]
