"""The baseline for image rules: the same backbone and recipe, with a linear head."""

import sys

import torch
import torch.nn.functional as F
from torch import nn

from syllog.vision.fitting import PreparedImages, fit


def linear_head(backbone, train, test, recipe):
    """Train, and return the predicted label of each test image."""
    examples = PreparedImages.prepare(backbone, train, recipe)
    classes = sorted(set(train.labels))
    labels = torch.tensor([classes.index(train.labels[row]) for row in examples.readable])
    width = examples.width
    head = nn.Sequential(
        nn.RMSNorm(width, elementwise_affine=False), nn.Linear(width, len(classes))
    )

    def loss(embeddings, rows):
        return F.cross_entropy(head(embeddings), labels[rows].to(embeddings.device))

    def report(epoch):
        guesses = head(examples.embeddings(examples.held_out)).argmax(1).cpu()
        accuracy = (guesses == labels[examples.held_out]).float().mean()
        print(f"linear head, epoch {epoch + 1}: {accuracy:.1%} held out", file=sys.stderr)

    fit(nn.ModuleList([backbone, head]), examples, loss, {"head": "linear"}, report)
    with torch.no_grad():
        logits = head(
            PreparedImages.prepare(backbone, test, recipe).embeddings(torch.arange(len(test)))
        )
    return [classes[at] for at in logits.argmax(1)]
