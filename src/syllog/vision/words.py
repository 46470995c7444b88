"""Grounding predicates by their names, through a vision-language model."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F

from syllog.errors import SyllogError, unreadable
from syllog.nn import FuzzyGrounding
from syllog.rules import RuleSet, read_text
from syllog.vision.model import WORDS, ImageClassifier, predicates_to_ground
from syllog.vision.pretrained import Pretrained

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"

# Each wording of a predicate, and the same words without it, which the image must match less.
_WORDINGS = {
    "a photo of something with {}.": "a photo of something.",
    "a photo of {}.": "a photo.",
    "a blurry photo of something that has {}.": "a blurry photo of something.",
    "a low resolution photo showing {}.": "a low resolution photo.",
}

# The cosine from which a word counts as another name for a class. With SigLIP, other names for
# CIFAR-10's classes ("puppy", "lorry") reach 0.83 to 0.9, and parts ("beak") up to 0.79.
_SAME_MEANING = 0.8


def read_words(path: str | os.PathLike[str]) -> list[str]:
    """Read a list of things that a picture can show.

    Parameters
    ----------
    path : path
        A text file with a word or phrase on each line. A line that starts with # is a comment.

    Returns
    -------
    list of str
    """
    try:
        lines = [" ".join(line.split()) for line in read_text(path).splitlines()]
    except OSError as error:
        raise unreadable(path, error) from error
    return [line for line in lines if line and not line.startswith("#")]


def refuse_class_names(names: Sequence[str], classes: Sequence[str]) -> None:
    """Refuse a concept that is a class's name, in any letter case, or with an article or plural."""

    def bare(text: str) -> str:
        spaced = " ".join(re.split(r"[\s_-]+", text.casefold())).strip()
        return re.sub(r"^(an?|the) ", "", spaced)

    def forms(text: str) -> set[str]:
        name = bare(text)
        return {name, name + "s", name + "es", re.sub("y$", "ies", name)}

    for name in names:
        for label in classes:
            if bare(name) in forms(label) or bare(label) in forms(name):
                raise SyllogError(
                    f"{name!r} only names the class {label!r}, so a rule on it would explain "
                    "nothing; give parts or looks in its place"
                )


def other_names(
    backbone: Pretrained, words: list[str], classes: list[str], cache: Path | None
) -> dict[str, str]:
    """The words that the backbone takes to mean nearly the same as a class, with that class."""
    own, theirs = (
        F.normalize(word_directions(backbone, names, cache).mean(0)) for names in (words, classes)
    )
    cosines, nearest = (own @ theirs.T).max(1)
    return {
        word: classes[at]
        for word, cosine, at in zip(words, cosines.tolist(), nearest.tolist(), strict=True)
        if cosine >= _SAME_MEANING
    }


def ground_by_words(
    rules: RuleSet, backbone: Pretrained | None = None, *, cache: Path | None = None
) -> ImageClassifier:
    """Make a classifier that needs no training: each predicate means what its name says.

    Parameters
    ----------
    rules : RuleSet
        Rules that score the classes, over predicates named for things that a picture can show.
    backbone : Pretrained, optional
        A vision-language model. Default: SigLIP base.
    cache : Path, optional
        The SQLite file that keeps the words' embeddings.

    Returns
    -------
    ImageClassifier
    """
    backbone, names = backbone or Pretrained(DEFAULT_BACKBONE), predicates_to_ground(rules)
    directions = word_directions(backbone, names, cache)
    grounding = FuzzyGrounding(directions.shape[2], len(names))
    grounding.assign(list(range(len(names))), directions)
    return ImageClassifier(backbone, grounding, rules, dict.fromkeys(names, WORDS)).eval()


def word_directions(
    backbone: Pretrained, names: list[str], cache: Path | None = None
) -> torch.Tensor:
    """For each wording and name, what turns a unit image embedding into the predicate's logit."""
    if not backbone.knows_words:
        raise SyllogError(
            f"{backbone.name} reads no words; train on it, or use one such as {DEFAULT_BACKBONE}"
        )
    phrases = [name.replace("_", " ") for name in names]
    embedded = torch.stack(
        [
            backbone.embed_words([neutral, *map(wording.format, phrases)], cache)
            for wording, neutral in _WORDINGS.items()
        ]
    )
    return embedded[:, 1:] - embedded[:, :1]
