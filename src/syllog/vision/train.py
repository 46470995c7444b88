"""Training an image classifier whose rules decide."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.errors import SyllogError, did_you_mean
from syllog.nn import FuzzyGrounding, contradiction_loss
from syllog.rules import RuleSet
from syllog.training import digest, seeded
from syllog.vision.calibration import calibrate
from syllog.vision.concepts import Concepts, class_targets, image_targets
from syllog.vision.fitting import Backbone, Examples, Recipe, fit
from syllog.vision.images import Images
from syllog.vision.model import (
    CLASS_LABELS,
    CLASS_TABLE,
    CONCEPT_LABELS,
    WORDS,
    ImageClassifier,
    class_names,
    input_predicates,
)
from syllog.vision.pretrained import Pretrained
from syllog.vision.vit import ViT
from syllog.vision.words import word_directions

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
FEWEST_IMAGES = 10

_NO_CLASS = -1
_REMEMBERED = 4_096
_CONCEPT_WEIGHT = 5.0
_CONTRADICTION_WEIGHT = 0.1
_SMOOTHING = 0.02  # Keeps a labelled predicate from sticking at 0 or 1.


class Trace(nn.Module):
    """What the held-out images showed after each epoch. As buffers, it survives a resume.

    Attributes:
        rules: Each rule's mean bounds, shaped (epochs, rules, 2), in the order of `rule_names`.
        predicates: The `QUANTILES` of each predicate's midpoint, shaped (epochs, predicates, 7).
        accuracy: Shaped (epochs,).
    """

    rules: Tensor
    predicates: Tensor
    accuracy: Tensor

    def __init__(self, epochs: int, model: ImageClassifier) -> None:
        super().__init__()
        self.rule_names, self.predicate_names = model.logic.rule_texts, model.predicates
        self.register_buffer("rules", torch.zeros(epochs, len(self.rule_names), 2))
        self.register_buffer(
            "predicates", torch.zeros(epochs, len(model.predicates), len(QUANTILES))
        )
        self.register_buffer("accuracy", torch.zeros(epochs))

    def stuck(self) -> list[str]:
        """The predicates that ended on one side of a half for every held-out image."""
        ranges = zip(self.predicate_names, self.predicates[-1].tolist(), strict=True)
        return [name for name, (least, *_, most) in ranges if not least < 0.5 < most]

    def record(
        self, epoch: int, model: ImageClassifier, embeddings: Tensor, labels: Tensor
    ) -> None:
        predicates = model.ground(embeddings)
        audit, _, logits = model.reason(predicates)
        self.rules[epoch] = audit.mean(0)
        self.predicates[epoch] = predicates.mean(2).quantile(audit.new_tensor(QUANTILES), dim=0).T
        self.accuracy[epoch] = (logits.argmax(1) == labels)[labels != _NO_CLASS].float().mean()


def train_classifier(
    rules: RuleSet,
    images: Images,
    backbone: Backbone | None = None,
    *,
    concepts: Concepts | None = None,
    class_concepts: Concepts | None = None,
    recipe: Recipe | None = None,
) -> tuple[ImageClassifier, Trace]:
    """Train the predicates and the rules' weights, and by default a `ViT` from scratch.

    Args:
        concepts: Truths of predicates by image name. Any may be left out.
        class_concepts: The same by class, for images that have none of their own.
    """
    recipe, names, classes = recipe or Recipe(), input_predicates(rules), class_names(rules)
    labels = _class_numbers(images, classes)
    own = image_targets(concepts or {}, images, names)
    inherited = class_targets(class_concepts or {}, classes, names)[labels]
    examples = Examples.prepare(backbone or ViT(seed=recipe.seed), images, recipe)
    if len(examples.inputs) < FEWEST_IMAGES:
        raise SyllogError(f"training needs at least {FEWEST_IMAGES} readable images; add some")
    labels, own, inherited = (part[examples.readable] for part in (labels, own, inherited))
    grounded = _groundings(
        names, own[examples.fitted], inherited[examples.fitted], examples.backbone
    )
    with seeded(recipe.seed):
        grounding = FuzzyGrounding(examples.width, len(names))
    model = ImageClassifier(examples.backbone, grounding, rules, grounded)
    targets = own.where(~own.isnan(), inherited)
    trace = _train(model, examples, labels, targets)
    return model.with_rules(model.rules), trace  # From here on, the rounded weights are the model.


def _train(model: ImageClassifier, examples: Examples, labels: Tensor, targets: Tensor) -> Trace:
    trace = Trace(examples.epochs, model)
    hold_words = _word_holder(model)

    def loss(embeddings: Tensor, rows: Tensor) -> Tensor:
        hold_words()
        scores = model.grounding.scores(embeddings)
        _, heads, logits = model.reason(model.grounding.bounds(scores, 0))
        wrong_class = F.cross_entropy(
            logits, labels[rows].to(logits.device), ignore_index=_NO_CLASS, reduction="sum"
        )
        return (
            wrong_class / len(rows)
            + _CONCEPT_WEIGHT * _concept_loss(scores, targets[rows].to(scores))
            + _CONTRADICTION_WEIGHT * contradiction_loss(heads)
        )

    def finish_epoch(epoch: int) -> None:
        hold_words()
        held_out = examples.embeddings(examples.held_out)
        truth = labels[examples.held_out].to(held_out.device)
        is_last = epoch == examples.epochs - 1
        seen = examples.embeddings(examples.fitted[: _REMEMBERED if is_last else _REMEMBERED // 4])
        model.grounding.remember(seen, held_out)
        calibrate(model, held_out[truth != _NO_CLASS], truth[truth != _NO_CLASS])
        trace.record(epoch, model, held_out, truth)

    shapes = [str(tensor.shape) for tensor in model.state_dict().values()]
    settings = {
        "rules": digest({}, str(model.rules)),
        "backbone": digest({}, " ".join(shapes)),
        "data": digest({"inputs": examples.inputs, "labels": labels, "targets": targets}),
    }
    fit(nn.ModuleList([model, trace]), examples, loss, settings, finish_epoch)
    return trace.cpu()


def _class_numbers(images: Images, classes: Sequence[str]) -> Tensor:
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    numbers[None] = _NO_CLASS
    for label in set(images.labels) - numbers.keys():
        hint = did_you_mean(label, classes) or "; add a rule for it, or leave its images out"
        raise SyllogError(f"the images have the class {label!r}, and the rules do not{hint}")
    if len(set(images.labels) - {None}) < 2:
        raise SyllogError(
            "training needs images of two or more classes; put each class in a subfolder "
            "of its name, or give the Parquet file a column 'label'"
        )
    return torch.tensor([numbers[label] for label in images.labels])


def _groundings(
    names: Sequence[str], own: Tensor, inherited: Tensor, backbone: Backbone
) -> dict[str, str]:
    """The most direct source of each predicate's meaning."""
    otherwise = WORDS if isinstance(backbone, Pretrained) and backbone.knows_words else CLASS_LABELS
    by_image, by_class = (~targets.isnan().all(0) for targets in (own, inherited))
    return {
        name: CONCEPT_LABELS if by_image[at] else CLASS_TABLE if by_class[at] else otherwise
        for at, name in enumerate(names)
    }


def _word_holder(model: ImageClassifier) -> Callable[[], None]:
    """A function that puts the predicates that words ground back to what the words say."""
    worded = {at: name for at, name in enumerate(model.predicates) if model.grounded[name] == WORDS}
    if not worded:
        return lambda: None
    assert isinstance(model.backbone, Pretrained)
    directions = word_directions(model.backbone, list(worded.values()))
    return lambda: model.grounding.assign(list(worded), directions)


def _concept_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy of the labels that there are."""
    known = ~targets.isnan()
    smoothed = targets[known] * (1 - 2 * _SMOOTHING) + _SMOOTHING
    total = F.binary_cross_entropy_with_logits(scores[known], smoothed, reduction="sum")
    return total / max(len(smoothed), 1)
