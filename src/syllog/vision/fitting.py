"""How any head on a backbone is trained: batches, augmentation, optimisers and schedule."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.errors import require_counts
from syllog.training import History, Muon, TrainingPlan, choose_device, run_training
from syllog.vision.images import Images, batch_size
from syllog.vision.pretrained import Pretrained
from syllog.vision.vit import ViT

Backbone = ViT | Pretrained

MAX_HELD_OUT = 1_000
_FEWEST_STEPS = 600


@dataclass(frozen=True)
class Recipe:
    """How to train.

    Attributes
    ----------
    epochs : int, optional
        Default: 12 from scratch and 40 on a frozen backbone, and more for few images.
    flip : bool
        Whether to mirror images at random. Turn it off if left and right matter.
    seed : int
        Seeds the held-out split, the first weights and the batches.
    device : str
        "auto", "cpu", "cuda" or "cuda:N".
    checkpoint : Path, optional
        Written after each epoch. Training resumes from it if it exists.
    cache : Path, optional
        The SQLite file that keeps a frozen backbone's embeddings.
    reshape : bool
        Whether the class loss may also move predicates that have labels, and move the rules'
        numbers freely. That can raise accuracy, but wrong rules then score well too.
    """

    epochs: int | None = None
    flip: bool = True
    seed: int = 0
    device: str = "auto"
    checkpoint: Path | None = None
    cache: Path | None = None
    reshape: bool = False


@dataclass(frozen=True)
class PreparedImages:
    """The pixels or, for a frozen backbone, the embeddings of the images that can be read.

    `readable` has their places among all the images. `fitted` and `held_out` index `inputs`.
    """

    backbone: Backbone
    readable: list[int]
    inputs: Tensor
    fitted: Tensor
    held_out: Tensor
    recipe: Recipe

    @classmethod
    def prepare(
        cls, backbone: Backbone, images: Images, recipe: Recipe, labelled: Tensor | None = None
    ) -> "PreparedImages":
        """Decode or embed the images once, and hold out some of each class.

        `labelled` marks the images with concept labels, of which a fair share is held out too.
        """
        if recipe.epochs is not None:
            require_counts(epochs=recipe.epochs)
        device, kept, parts = choose_device(recipe.device), [], []
        for rows, pixels in images.batches(backbone.framing):
            kept += rows
            if isinstance(backbone, Pretrained):
                pixels = backbone.embed(pixels.to(device), recipe.cache)
            parts.append(pixels)
        marks = [False] * len(kept) if labelled is None else labelled[kept].tolist()
        split = hold_out([images.labels[row] for row in kept], marks, recipe.seed)
        return cls(backbone, kept, torch.cat(parts), *split, recipe)

    @property
    def width(self) -> int:
        return self.backbone.width if isinstance(self.backbone, ViT) else self.inputs.shape[1]

    @property
    def batch_size(self) -> int:
        most = batch_size(self.backbone.size, 256) if isinstance(self.backbone, ViT) else 256
        return min(max(len(self.fitted) // 16, 32), most)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.fitted) / self.batch_size)

    @property
    def epochs(self) -> int:
        usual = 12 if isinstance(self.backbone, ViT) else 40
        return self.recipe.epochs or max(usual, math.ceil(_FEWEST_STEPS / self.steps_per_epoch))

    def embeddings(self, rows: Tensor) -> Tensor:
        """The embeddings of these images, augmented while the backbone trains."""
        inputs = self.inputs[rows].to(choose_device(self.recipe.device))
        if isinstance(self.backbone, Pretrained):
            return inputs
        if self.backbone.training:
            return self.backbone(_augment(inputs, self.recipe.flip))
        return torch.cat([self.backbone(part) for part in inputs.split(self.batch_size)])


def hold_out(
    labels: Sequence[str | None], marks: Sequence[bool], seed: int
) -> tuple[Tensor, Tensor]:
    """The rows to fit and those to hold out: a tenth of each class, up to about `MAX_HELD_OUT`.

    A class of two or more has some in each part, and its marked rows are shared in proportion.
    """
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    members = defaultdict(list)
    for row in sorted(order.tolist(), key=marks.__getitem__):
        members[labels[row]].append(row)
    share = min(0.1, MAX_HELD_OUT / len(labels))
    held = torch.zeros(len(labels), dtype=torch.bool)
    for rows in members.values():
        count = min(max(round(share * len(rows)), 1), len(rows) - 1)
        held[[rows[int((at + 0.5) * len(rows) / count)] for at in range(count)]] = True
    return order[~held[order]], order[held[order]]


def embed(backbone: Backbone, pixels: Tensor, cache: Path | None) -> Tensor:
    """The embeddings of a batch, through the cache if the backbone is frozen."""
    return backbone.embed(pixels, cache) if isinstance(backbone, Pretrained) else backbone(pixels)


def fit(
    model: nn.Module,
    examples: PreparedImages,
    loss: Callable[[Tensor, Tensor], Tensor],
    settings: Mapping[str, Any],
    finish_epoch: Callable[[int], None] = lambda epoch: None,
    scarce: Tensor | None = None,
) -> History:
    """Train `model`, which holds the backbone, on `loss(embeddings, rows)`.

    `finish_epoch` runs in evaluation mode, before the epoch's checkpoint is written. Each batch
    gets half as many rows again from `scarce`.
    """
    recipe, steps = examples.recipe, examples.epochs * examples.steps_per_epoch
    model.to(choose_device(recipe.device))

    def batches(epoch: int) -> Iterator[Tensor]:
        shuffled = examples.fitted[torch.randperm(len(examples.fitted))]
        for rows in shuffled.tensor_split(examples.steps_per_epoch):
            if scarce is None:
                yield rows
            else:
                yield torch.cat([rows, scarce[torch.randperm(len(scarce))[: len(rows) // 2]]])
        model.eval()
        with torch.no_grad():
            finish_epoch(epoch)

    plan = TrainingPlan(
        examples.epochs,
        schedule=lambda step: min((step + 1) / (0.05 * steps), (1 - step / steps) / 0.95, 1),
        seed=recipe.seed,
        checkpoint=recipe.checkpoint,
        settings={"epochs": examples.epochs, "seed": recipe.seed, "flip": recipe.flip, **settings},
    )
    optimizers = _optimizers(model, examples.backbone)
    return run_training(
        model, optimizers, batches, lambda rows: loss(examples.embeddings(rows), rows), plan
    )


def _optimizers(model: nn.Module, backbone: Backbone) -> list[torch.optim.Optimizer]:
    """Muon for the backbone's matrices, and AdamW for the rest."""
    hidden = backbone.matrices() if isinstance(backbone, ViT) else []
    rest = [p for p in model.parameters() if all(p is not matrix for matrix in hidden)]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "lr": 0.004, "weight_decay": 0.1},
        {"params": [p for p in rest if p.ndim <= 1], "lr": 0.01, "weight_decay": 0.0},
    ]
    muon = [Muon(hidden, lr=0.012, weight_decay=0.15, momentum=0.9)] if hidden else []
    return [torch.optim.AdamW(groups), *muon]


def _augment(pixels: Tensor, flip: bool) -> Tensor:
    """Shift each image by up to a tenth of its side, and perhaps mirror it, in one gather."""
    count, _, size, _ = pixels.shape
    reach = max(size // 10, 1)
    shifts = torch.randint(2 * reach + 1, (2, count, 1))
    down, across = (torch.arange(size) + shifts).to(pixels.device)
    if flip:
        across = torch.where(torch.rand(count, 1).to(across.device) < 0.5, across, across.flip(1))
    padded = F.pad(pixels, (reach,) * 4, "reflect").permute(0, 2, 3, 1)
    each = torch.arange(count, device=pixels.device)[:, None, None]
    return padded[each, down[:, :, None], across[:, None]].permute(0, 3, 1, 2)
