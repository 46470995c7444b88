"""How wide the predicates' bounds should be, judged on held-out images."""

import torch
from torch import Tensor

from syllog.vision.model import ImageClassifier
from syllog.vision.predictions import Decisions

DOUBTS = torch.logspace(-1, 0, 16).tolist()
OPEN_MISTAKES = 2 / 3
MORE_MISTAKES = 1.05


def calibrate(model: ImageClassifier, embeddings: Tensor, labels: Tensor) -> None:
    """Set the least doubt at which the bounds leave `OPEN_MISTAKES` of the mistakes unsettled.

    Rules score their lower bounds, so too much doubt makes mistakes of its own. It stops short of
    `MORE_MISTAKES` times those of the least.
    """
    doubt, fewest = model.grounding.doubt, len(labels)
    for step, value in enumerate(DOUBTS):
        doubt.fill_(value)
        found = Decisions.of(model, model.ground(embeddings))
        wrong = found.best != labels.cpu()
        fewest = fewest if step else int(wrong.sum())
        if wrong.sum() > MORE_MISTAKES * fewest:
            doubt.fill_(DOUBTS[step - 1])
            return
        if (wrong & ~found.settled).sum() >= OPEN_MISTAKES * wrong.sum():
            return
