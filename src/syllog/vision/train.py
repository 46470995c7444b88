"""Training an image classifier whose rules decide."""

from collections.abc import Callable, Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.errors import SyllogError, did_you_mean, warn
from syllog.nn import FuzzyGrounding, contradiction_loss
from syllog.rules import Predicate, RuleSet, inputs_of
from syllog.training import digest, seeded
from syllog.vision.calibration import calibrate
from syllog.vision.concepts import Concepts, class_targets, image_targets
from syllog.vision.findings import Findings, error_steps, find_copies, label_agreement
from syllog.vision.fitting import Backbone, PreparedImages, Recipe, fit
from syllog.vision.images import Images
from syllog.vision.model import (
    CLASS_LABELS,
    CLASS_TABLE,
    CONCEPT_LABELS,
    WORDS,
    ImageClassifier,
    class_names,
    predicates_to_ground,
)
from syllog.vision.predictions import Decisions
from syllog.vision.pretrained import Pretrained
from syllog.vision.vit import ViT
from syllog.vision.words import word_directions

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
FEWEST_IMAGES = 10
NO_CLASS = -1
REMEMBERED = 4_096  # The most embeddings that a grounding sums up.

# From a few hundred CIFAR-10 images a new ViT is barely above chance, and it needs tens of
# thousands to come near a frozen backbone.
_FEW_FOR_SCRATCH = 5_000
_CONCEPT_WEIGHT = 5.0
_CONTRADICTION_WEIGHT = 0.1
_LEEWAY = 0.1  # The share by which a number within a condition may move.
_SMOOTHING = 0.02  # Keeps a labelled predicate from sticking at 0 or 1.


class Trace(nn.Module):
    """What the held-out images showed after each epoch. As buffers, it survives a resume.

    Parameters
    ----------
    epochs : int
        How many there will be.
    model : ImageClassifier
        The model that will train.

    Attributes
    ----------
    rules : Tensor of shape (epochs, rules, 2)
        Each rule's mean bounds, in the order of `rule_names`.
    predicates : Tensor of shape (epochs, predicates, 7)
        The `QUANTILES` of each predicate's midpoint, in the order of `predicate_names`.
    accuracy : Tensor of shape (epochs,)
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
        """Note what the held-out images show now.

        Parameters
        ----------
        epoch : int
            The epoch that has just ended, from 0.
        model : ImageClassifier
            The model in training.
        embeddings : Tensor of shape (images, features)
            The held-out images' embeddings.
        labels : Tensor of shape (images,)
            Their classes' numbers, or -1.
        """
        predicates = model.ground(embeddings)
        audit, _, logits = model.reason(predicates)
        self.rules[epoch] = audit.mean(0)
        self.predicates[epoch] = predicates.mean(2).quantile(audit.new_tensor(QUANTILES), dim=0).T
        self.accuracy[epoch] = (logits.argmax(1) == labels)[labels != NO_CLASS].float().mean()


def train_classifier(
    rules: RuleSet,
    images: Images,
    backbone: Backbone | None = None,
    *,
    concepts: Concepts | None = None,
    class_concepts: Concepts | None = None,
    recipe: Recipe | None = None,
) -> tuple[ImageClassifier, Trace]:
    """Train the predicates that written rules read, and the rules' weights.

    A predicate that has labels learns from them alone, and one that words ground stays as it is.
    The classes shape only the other predicates, and the weights.

    Parameters
    ----------
    rules : RuleSet
        Rules that score the classes.
    images : Images
        A tenth of each class is held out.
    backbone : ViT or Pretrained, optional
        Default: a `ViT` from scratch, which needs thousands of photographs.
    concepts : mapping of str to mapping of str to truth, optional
        Truths of predicates by image name. Any may be left out.
    class_concepts : mapping of str to mapping of str to truth, optional
        The same by class, for images that have none of their own.
    recipe : Recipe, optional
        How to train.

    Returns
    -------
    model : ImageClassifier
        Its `findings` say what the held-out images showed in the end.
    trace : Trace
        What they showed after each epoch.
    """
    recipe, names, classes = recipe or Recipe(), predicates_to_ground(rules), class_names(rules)
    labels = class_numbers(images, classes)
    own = image_targets(concepts or {}, images, names)
    inherited = class_targets(class_concepts or {}, classes, names)[labels]
    backbone = backbone or new_vit(images, seed=recipe.seed)
    examples = prepare_examples(backbone, images, recipe, ~own.isnan().all(1))
    labels, own, inherited = (part[examples.readable] for part in (labels, own, inherited))
    grounded = _groundings(names, own[examples.fitted], inherited[examples.fitted], backbone)
    _require_gradients(rules, grounded)
    with seeded(recipe.seed):
        grounding = FuzzyGrounding(examples.width, len(names))
    model = ImageClassifier(backbone, grounding, rules, grounded)
    targets = own.where(~own.isnan(), inherited)
    trace = train_model(model, examples, labels, targets)
    model = model.with_rules(model.rules)  # From here on, the rounded weights are the model.
    # A predicate with labels of its own is judged by those, and not by its classes' table.
    by_image = torch.tensor([source == CONCEPT_LABELS for source in grounded.values()])
    return model.with_findings(
        examine(model, examples, labels, own.where(by_image, targets))
    ), trace


def new_vit(images: Images, size: int = 32, seed: int = 0) -> ViT:
    """The backbone for those who name none, with advice first if it is unlikely to learn."""
    if len(images) < _FEW_FOR_SCRATCH:
        warn(
            f"a ViT from scratch learns little from {len(images):,} images, unless they are simple "
            "drawings; give a pretrained backbone, such as --backbone facebook/dinov2-small"
        )
    return ViT(size, seed=seed)


def prepare_examples(
    backbone: Backbone, images: Images, recipe: Recipe, labelled: Tensor | None = None
) -> PreparedImages:
    """`PreparedImages.prepare`, refusing too few images to fit some and check on others."""
    examples = PreparedImages.prepare(backbone, images, recipe, labelled)
    if len(examples.inputs) < FEWEST_IMAGES:
        raise SyllogError(f"training needs at least {FEWEST_IMAGES} readable images; add some")
    if all(images.labels[examples.readable[row]] is None for row in examples.held_out):
        raise SyllogError("no class has two readable images, so none can be held out; add some")
    return examples


def train_model(
    model: ImageClassifier, examples: PreparedImages, labels: Tensor, targets: Tensor
) -> Trace:
    """Train in place, on each image's class number and its predicates' labels, NaN for none."""
    trace, recipe = Trace(examples.epochs, model), examples.recipe
    hold_words, hold_rules = _word_holder(model, recipe), _rule_holder(model, recipe)
    shaped = torch.tensor([recipe.reshape or by == CLASS_LABELS for by in model.grounded.values()])
    # The classes still teach a new backbone what to see, through a linear head that is then thrown
    # away. It knows nothing of the rules, so it cannot bend a predicate to suit them.
    with seeded(recipe.seed):
        is_new = isinstance(model.backbone, ViT)
        teachers = [nn.Linear(examples.width, len(model.classes))] if is_new else []

    def loss(embeddings: Tensor, rows: Tensor) -> Tensor:
        hold_words()
        hold_rules()
        scores = model.grounding.scores(embeddings)
        read = scores.where(shaped.to(scores.device), scores.detach())
        _, heads, logits = model.reason(model.grounding.bounds(read, 0))
        normed = F.rms_norm(embeddings, embeddings.shape[1:])
        return (
            sum(_class_loss(head(normed), labels[rows]) for head in teachers)
            + _class_loss(logits, labels[rows])
            + _CONCEPT_WEIGHT * _concept_loss(scores, targets[rows].to(scores))
            + _CONTRADICTION_WEIGHT * contradiction_loss(heads)
        )

    def finish_epoch(epoch: int) -> None:
        hold_words()
        hold_rules()
        held_out = examples.embeddings(examples.held_out)
        truth = labels[examples.held_out].to(held_out.device)
        is_last = epoch == examples.epochs - 1
        seen = examples.embeddings(examples.fitted[: REMEMBERED if is_last else REMEMBERED // 4])
        model.grounding.remember(seen, held_out)
        calibrate(model, held_out[truth != NO_CLASS], truth[truth != NO_CLASS])
        trace.record(epoch, model, held_out, truth)

    shapes = [str(tensor.shape) for tensor in model.state_dict().values()]
    data = {"inputs": examples.inputs, "labels": labels, "targets": targets}
    settings = {
        "rules": digest({}, str(model.rules)),
        "backbone": digest({}, " ".join(shapes)),
        "data": digest(data | {"held_out": examples.held_out}),
        "reshape": recipe.reshape,
    }
    # A predicate with labels learns only from the images that have them, so no batch may lack some.
    labelled = examples.fitted[~targets[examples.fitted].isnan().all(1)]
    scarce = labelled if 0 < len(labelled) < len(examples.fitted) / 2 else None
    fit(nn.ModuleList([model, trace, *teachers]), examples, loss, settings, finish_epoch, scarce)
    return trace.cpu()


@torch.no_grad()
def examine(
    model: ImageClassifier, examples: PreparedImages, labels: Tensor, targets: Tensor
) -> Findings:
    """What the held-out images show. `labels` and `targets` are as for `train_model`."""
    rows = examples.held_out
    found = Decisions.of(model, model.ground(examples.embeddings(rows)))
    truths, truth = found.predicates.mean(2).numpy(), labels[rows].numpy()
    known = truth != NO_CLASS
    views = (truths, truth), (targets.numpy(), labels.numpy())
    return Findings(
        label_agreement(model.predicates, truths, targets[rows].numpy()),
        *find_copies(model.predicates, model.classes, *views),
        error_steps(found.confidence.numpy()[known], (found.best.numpy() != truth)[known]),
    )


def class_numbers(images: Images, classes: Sequence[str]) -> Tensor:
    """The place of each image's class among `classes`, or `NO_CLASS`."""
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    numbers[None] = NO_CLASS
    for label in set(images.labels) - numbers.keys():
        hint = did_you_mean(label, classes) or "; add a rule for it, or leave its images out"
        raise SyllogError(f"the images have the class {label!r}, and the rules do not{hint}")
    if len(set(images.labels) - {None}) < 2:
        raise SyllogError(
            "training needs images of two or more classes; put each class in a subfolder "
            "of its name, or give the Parquet file a column 'label'"
        )
    return torch.tensor([numbers[label] for label in images.labels])


def _require_gradients(rules: RuleSet, grounded: Mapping[str, str]) -> None:
    """The class loss does not pass back through a condition, so nothing would train these."""
    read = inputs_of(rules.statements)
    for name, source in grounded.items():
        if source == CLASS_LABELS and Predicate(name) not in read:
            raise SyllogError(
                f"only conditions read {name!r}, so the classes cannot teach it; "
                "give it labels, or a backbone that reads words"
            )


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


def _word_holder(model: ImageClassifier, recipe: Recipe) -> Callable[[], None]:
    """A function that puts the predicates that words ground back to what the words say."""
    worded = {at: name for at, name in enumerate(model.predicates) if model.grounded[name] == WORDS}
    if not worded:
        return lambda: None
    assert isinstance(model.backbone, Pretrained)
    directions = word_directions(model.backbone, list(worded.values()), recipe.cache)
    return lambda: model.grounding.assign(list(worded), directions)


def _rule_holder(model: ImageClassifier, recipe: Recipe) -> Callable[[], None]:
    """A function that puts the rules back to what they were written to say.

    Left free, training makes wrong rules score well: it weighs their wrong parts at 0, or turns
    them against their class. So the numbers within a condition stay near the written ones, and a
    rule's weight keeps its sign.
    """
    if recipe.reshape:
        return lambda: None
    logic = model.logic
    written, signs = logic.numbers.detach().clone(), logic.score_weights.detach().sign()
    signs[: len(model.classes)] = 0  # The base comes first, and is free.

    @torch.no_grad()
    def hold() -> None:
        numbers = written.to(logic.numbers)
        logic.numbers.clamp_(numbers * (1 - _LEEWAY), numbers * (1 + _LEEWAY))
        logic.score_weights.masked_fill_(logic.score_weights * signs.to(numbers) < 0, 0)

    return hold


def _class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean cross-entropy, in which an image with no class counts as 0."""
    total = F.cross_entropy(
        logits, labels.to(logits.device), ignore_index=NO_CLASS, reduction="sum"
    )
    return total / len(labels)


def _concept_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy of the labels that there are."""
    known = ~targets.isnan()
    smoothed = targets[known] * (1 - 2 * _SMOOTHING) + _SMOOTHING
    total = F.binary_cross_entropy_with_logits(scores[known], smoothed, reduction="sum")
    return total / max(len(smoothed), 1)
