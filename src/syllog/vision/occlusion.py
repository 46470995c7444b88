"""Where in an image a decision comes from, found by hiding parts of it and recomputing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from syllog.progress import progress
from syllog.rules import Predicate, leaf_name, leaves
from syllog.vision.fitting import embed
from syllog.vision.images import batch_size
from syllog.vision.model import ImageClassifier
from syllog.vision.predictions import Predictions
from syllog.vision.vit import ViT

# The cells along a side of a heat map, and along a side of the window that is hidden at once. A
# pass of the small ViT is thousands of times cheaper than one of a pretrained backbone, so it can
# afford 225 overlapping windows where the others get 16.
_FINE, _COARSE = (16, 2), (4, 1)
_LARGEST_FINE_SIZE = 64
_BORDER = 1 / 8  # Of the side. Its outer half is replaced, and its inner half fades.
# Levels of 255, in each channel: wide enough for noise and soft shading, and not for another hue.
_SAME_COLOUR = 32


@dataclass(frozen=True)
class HeatMap:
    """Where one predicate's truth in one image comes from.

    Attributes
    ----------
    heat : Tensor of shape (cells, cells)
        How far hiding each place moves the predicate's logit towards the opposite truth.
    truth : float
        The predicate's truth in the whole image.
    truth_hidden : float
        Its truth with the window hidden that moves it most.
    """

    heat: Tensor
    truth: float
    truth_hidden: float


@dataclass(frozen=True)
class BackgroundSwap:
    """One image's decision, recomputed with another border and background colour.

    Attributes
    ----------
    pixels : Tensor of shape (3, size, size)
        The image as it was repainted.
    prediction : str
        The most probable class in that image.
    changed : bool
        Whether that is another class than before.
    share : float
        The share of the first class's probability that was lost.
    """

    pixels: Tensor
    prediction: str
    changed: bool
    share: float


def has_cheap_passes(model: ImageClassifier) -> bool:
    """Whether the backbone is small enough to run hundreds of times for each image."""
    return isinstance(model.backbone, ViT) and model.backbone.size <= _LARGEST_FINE_SIZE


@torch.no_grad()
def heat_maps(predictions: Predictions, row: int) -> dict[str, HeatMap]:
    """Hide each region of an image in turn, and see what becomes of the predicates.

    A region is painted in the median colour of the image's edge. That is likely to be the
    background's, so a part seems absent and not replaced by something else.

    Parameters
    ----------
    predictions : Predictions
        What `classify` returned.
    row : int
        The image's place in `predictions.images`.

    Returns
    -------
    dict of str to HeatMap
        A map for each predicate that the image gives.
    """
    model, pixels = predictions.model, _pixels(predictions, row)
    cells, reach = _FINE if has_cheap_passes(model) else _COARSE
    starts, cell_of = torch.arange(cells - reach + 1), torch.arange(pixels.shape[1])
    cell_of = cell_of * cells // len(cell_of)
    bands = (cell_of >= starts[:, None]) & (cell_of < starts[:, None] + reach)
    windows = (bands[:, None, :, None] & bands[None, :, None, :]).flatten(0, 1)
    hidden = torch.where(windows[:, None], _edge_colour(pixels), pixels)
    # Logits, because a truth near 1 hardly moves when one of two wings is hidden.
    scores = model.grounding.scores(_embed(predictions, torch.cat([pixels[None], hidden])))
    whole, without = scores[0].cpu(), scores[1:].T.cpu()
    drops = (whole[:, None] - without) * torch.where(whole > 0, 1, -1)[:, None]
    # A cell's heat is the mean over the windows that cover it.
    grid = drops.view(len(whole), len(starts), len(starts))
    heat = F.avg_pool2d(F.pad(grid, (reach - 1,) * 4, "replicate"), reach, stride=1)
    least = without.gather(1, drops.argmax(1, keepdim=True))[:, 0]
    return {
        name: HeatMap(heat[at], float(whole[at].sigmoid()), float(least[at].sigmoid()))
        for at, name in enumerate(model.predicates)
        if model.is_seen(name)
    }


@torch.no_grad()
def swap_backgrounds(predictions: Predictions, rows: Sequence[int]) -> list[BackgroundSwap]:
    """Repaint the border and background of some images, and recompute their decisions.

    The border and the background's colour come from an image that got another class, or are grey
    if there is none. A model that reads the class from them then changes its mind.

    Parameters
    ----------
    predictions : Predictions
        What `classify` returned.
    rows : sequence of int
        The images' places in `predictions.images`.

    Returns
    -------
    list of BackgroundSwap
        One for each of `rows`.
    """
    model, found, swaps = predictions.model, predictions.decisions, []
    generator = torch.Generator().manual_seed(0)
    with progress("Swapping backgrounds", len(rows)) as report:
        for row in rows:
            pixels, best = _pixels(predictions, row), int(found.best[row])
            donor = torch.full_like(pixels, 128)
            if len(others := (found.best != best).nonzero()):
                pick = others[torch.randint(len(others), (), generator=generator)]
                donor = _pixels(predictions, int(pick))
            painted = _repaint(pixels, donor)
            logits = model.reason(model.ground(_embed(predictions, painted[None])))[2][0]
            kept = float(logits.softmax(0)[best]) / float(found.probabilities[row, best])
            now = int(logits.argmax())
            swaps.append(BackgroundSwap(painted, model.classes[now], now != best, max(1 - kept, 0)))
            report(len(swaps))
    return swaps


def predicates_behind(predictions: Predictions, row: int) -> list[str]:
    """The predicates that the winning class's rules read, directly or through heads.

    A class with no rule wins where the rules of the others fail, so then theirs count.
    """
    model, rules = predictions.model, predictions.model.rules
    winner = (rules.classes or ())[int(predictions.decisions.best[row])]
    own = [rule for rule in rules.score_rules if dict(rule.weights).get(winner)]
    formulas, names = [rule.condition for rule in own or rules.score_rules], []
    for formula in formulas:  # The list grows as heads are met.
        for leaf in leaves(formula) if formula else ():
            if (name := leaf_name(leaf)) not in names:
                names.append(name)
                formulas += [r.body for r in rules.implications if Predicate(r.head) == leaf]
    return [name for name in names if model.is_seen(name)]


def _repaint(pixels: Tensor, donor: Tensor) -> Tensor:
    """The image with the donor's border, and its background tinted to the donor's edge colour.

    The background is all that joins the edge in a colour like the edge's. In a photograph that
    often takes in some of the object, so it is tinted and not covered, and every seam is soft.
    Flat paint would wreck the picture, and any model would then seem to rest on the background.
    """
    size, own = pixels.shape[1], _edge_colour(pixels).float()
    places = torch.arange(size)
    inwards = torch.minimum(places, size - 1 - places)
    depth = torch.minimum(inwards[:, None], inwards)
    alike = ((pixels - own).abs().amax(0) <= _SAME_COLOUR).numpy()
    joined = ndimage.binary_propagation(alike & (depth == 0).numpy(), mask=alike)
    background = torch.from_numpy(ndimage.gaussian_filter(joined.astype(np.float32), size / 64))
    tinted = pixels + background * (_edge_colour(donor) - own)
    border = (2 - 2 * (depth + 0.5) / (_BORDER * size)).clamp(0, 1)
    return tinted.lerp(donor.float(), border).round().clamp(0, 255).to(torch.uint8)


def _edges(pixels: Tensor) -> Tensor:
    """The outermost pixels, shaped (3, 4, size)."""
    return torch.stack([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], 1)


def _edge_colour(pixels: Tensor) -> Tensor:
    return _edges(pixels).flatten(1).median(1).values[:, None, None]


def _pixels(predictions: Predictions, row: int) -> Tensor:
    return next(predictions.images.take([row]).batches(predictions.model.backbone.framing))[1][0]


def _embed(predictions: Predictions, pixels: Tensor) -> Tensor:
    model = predictions.model
    device, parts = model.grounding.doubt.device, pixels.split(batch_size(pixels.shape[2], 256))
    found = [embed(model.backbone, part.to(device), predictions.cache) for part in parts]
    return torch.cat(found).to(device)
