"""Making an image classifier whose rules are learned, over words or labelled concepts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from syllog.errors import SyllogError, require_counts, warn
from syllog.nn import FuzzyGrounding
from syllog.progress import progress
from syllog.rules import Header, Predicate, RuleSet, ScoreRule
from syllog.training import seeded
from syllog.vision.calibration import DOUBTS, calibrate
from syllog.vision.concept_rules import Truths, learn_concept_rules
from syllog.vision.concepts import Concepts, image_targets
from syllog.vision.findings import Findings, error_steps, find_copies, unlearned
from syllog.vision.fitting import Backbone, PreparedImages, Recipe
from syllog.vision.images import Images
from syllog.vision.model import CONCEPT_LABELS, WORDS, ImageClassifier
from syllog.vision.predictions import Decisions
from syllog.vision.pretrained import Pretrained
from syllog.vision.train import (
    NO_CLASS,
    REMEMBERED,
    class_numbers,
    examine,
    new_vit,
    prepare_examples,
    train_model,
)
from syllog.vision.words import DEFAULT_BACKBONE, other_names, refuse_class_names, word_directions

MAX_CONCEPTS = 1_000
_FOLDS = 5
# A word's logit varies by about 2 between images and reaches 6. Divided by this, its truth still
# tells a good match from a very good one, which is how a cat's ears differ from a dog's.
_WORD_TEMPERATURE = 3.0


def learn_classifier(
    images: Images,
    backbone: Backbone | None = None,
    *,
    words: Sequence[str] | None = None,
    concepts: Concepts | None = None,
    per_class: int = 3,
    recipe: Recipe | None = None,
) -> ImageClassifier:
    """Ground some concepts, and learn rules that tell the classes by them.

    Parameters
    ----------
    images : Images
        Of two or more classes.
    backbone : ViT or Pretrained, optional
        Default: SigLIP base for `words`, and a `ViT` from scratch for `concepts`.
    words : sequence of str, optional
        Things that a picture can show. Each is true as far as an image matches it better than it
        matches the whole list on average, so give some dozens.
    concepts : mapping of str to mapping of str to truth, optional
        In place of `words`: truths of concepts by image name. Any may be left out.
    per_class : int
        The most concepts that count towards one class.
    recipe : Recipe, optional
        How to train. With `words`, only its seed, device and cache matter.

    Returns
    -------
    ImageClassifier
        Its `findings` come from cross-validation with `words`, and otherwise from a held-out tenth.
    """
    if (words is None) == (concepts is None):
        raise SyllogError("give either words or concepts, to say what the rules may speak of")
    require_counts(per_class=per_class)
    recipe, classes = recipe or Recipe(), sorted(filter(None, set(images.labels)))
    labels = class_numbers(images, classes)
    if concepts is None:
        names = _checked(words or (), classes)
        backbone = backbone or Pretrained(DEFAULT_BACKBONE)
        model = _learn_by_words(images, labels, classes, backbone, names, per_class, recipe)
    else:
        names = _checked([name for own in concepts.values() for name in own], classes)
        targets = image_targets(concepts, images, names)
        backbone = backbone or new_vit(images, seed=recipe.seed)
        examples = prepare_examples(backbone, images, recipe, ~targets.isnan().all(1))
        labels, targets = labels[examples.readable], targets[examples.readable]
        model = _learn_by_labels(examples, labels, classes, names, targets, per_class)
    scored = {label for rule in model.rules.score_rules for label, _ in rule.weights}
    if bare := [label for label in classes if label not in scored]:
        warn(
            f"no concept speaks for {', '.join(map(repr, bare))}, which can win only where no "
            "other class does; add concepts that such images show"
        )
    return model


def _checked(names: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The concepts' names, once each."""
    if isinstance(names, str):
        raise SyllogError("words is one text; give a list, such as `read_words` returns")
    names = list(dict.fromkeys(names))
    if not 2 <= len(names) <= MAX_CONCEPTS:
        raise SyllogError(f"give from 2 to {MAX_CONCEPTS:,} concepts, not {len(names):,}")
    refuse_class_names(names, classes)
    # A name that the language cannot hold should fail now, and not after the images are embedded.
    rules = [ScoreRule(((classes[0], 1.0),), Predicate(name)) for name in names]
    RuleSet.parse(str(_no_rules(classes).with_statements(rules)))
    return names


def _no_rules(classes: Sequence[str]) -> RuleSet:
    return RuleSet([], Header("class", tuple(classes)))


@torch.no_grad()
def _learn_by_words(
    images: Images,
    labels: Tensor,
    classes: list[str],
    backbone: Backbone,
    words: list[str],
    per_class: int,
    recipe: Recipe,
) -> ImageClassifier:
    """No image shapes a word, so the rules can learn from all, and be cross-validated on all."""
    if not isinstance(backbone, Pretrained):
        raise SyllogError(f"a ViT reads no words; give a backbone such as {DEFAULT_BACKBONE}")
    directions = word_directions(backbone, words, recipe.cache)
    if synonyms := other_names(backbone, words, classes, recipe.cache):
        pairs = ", ".join(f"{word!r} for {label!r}" for word, label in synonyms.items())
        warn(f"these words may only be other names of classes: {pairs}; give parts or looks")
    examples = prepare_examples(backbone, images, recipe)
    grounding = FuzzyGrounding(examples.width, len(words))
    # Some images match every word better than others do, which says nothing of what they show.
    relative = directions - directions.mean(1, keepdim=True)
    grounding.assign(list(range(len(words))), relative / _WORD_TEMPERATURE)
    seen, unseen = examples.inputs[examples.fitted[:REMEMBERED]], examples.inputs[examples.held_out]
    grounding.remember(seen, unseen, DOUBTS[0])
    model = ImageClassifier(backbone, grounding, _no_rules(classes), dict.fromkeys(words, WORDS))

    labels = labels[examples.readable]
    bounds, labels = grounding(examples.inputs[labels != NO_CLASS]), labels[labels != NO_CLASS]
    steps = _cross_validate(model, bounds, labels, per_class, recipe.seed)
    copies, class_copies = find_copies(words, classes, (bounds.mean(2).numpy(), labels.numpy()))
    model = _with_learned_rules(model, bounds, labels, per_class, recipe.seed)
    return model.with_findings(Findings({}, copies, class_copies | synonyms, steps)).eval()


def _cross_validate(
    model: ImageClassifier, bounds: Tensor, labels: Tensor, per_class: int, seed: int
) -> list[tuple[float, int, int]]:
    """`Findings.steps`, with each image decided by rules that were learned without it."""
    shuffled = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    # Dealt out in the order of the classes, so that each fold gets its share of each.
    folds = shuffled[labels[shuffled].argsort(stable=True)].argsort() % _FOLDS
    confidence, wrong = torch.zeros(len(labels)), torch.zeros(len(labels), dtype=torch.bool)
    with progress("Cross-validating", _FOLDS) as report:
        for fold in folds.unique().tolist():
            out = folds == fold
            fitted = _with_learned_rules(model, bounds[~out], labels[~out], per_class, seed)
            found = Decisions.of(fitted, bounds[out])
            confidence[out], wrong[out] = found.confidence, found.best != labels[out]
            report(fold + 1)
    return error_steps(confidence.numpy(), wrong.numpy())


def _learn_by_labels(
    examples: PreparedImages,
    labels: Tensor,
    classes: list[str],
    names: list[str],
    targets: Tensor,
    per_class: int,
) -> ImageClassifier:
    """Train the concepts with no rules, and then learn the rules from the same images."""
    for name, own in zip(names, targets[examples.fitted].T, strict=True):
        if not ((own > 0.5).any() and (own < 0.5).any()):
            raise SyllogError(
                f"{name!r} has too few labels to learn from; label more images that show it and "
                "more that do not, or leave it out"
            )
    seed, grounded = examples.recipe.seed, dict.fromkeys(names, CONCEPT_LABELS)
    with seeded(seed):
        grounding = FuzzyGrounding(examples.width, len(names))
    model = ImageClassifier(examples.backbone, grounding, _no_rules(classes), grounded)
    train_model(model, examples, labels, targets)
    fitted, held = (rows[labels[rows] != NO_CLASS] for rows in (examples.fitted, examples.held_out))
    with torch.no_grad():
        # The doubt can be judged only by the mistakes of rules, so they start from the least.
        model.grounding.doubt.fill_(DOUBTS[0])
        bounds = model.ground(examples.embeddings(fitted)).cpu()
        model = _with_learned_rules(model, bounds, labels[fitted], per_class, seed, targets[fitted])
        calibrate(model, examples.embeddings(held), labels[held])
    if missed := unlearned(names, bounds.mean(2).numpy(), targets[fitted].numpy()):
        warn(
            f"the model has not learned {', '.join(map(repr, missed))}: it often misses their own "
            "labels, so rules on them mislead; train for more epochs, or give a pretrained backbone"
        )
    return model.with_findings(examine(model, examples, labels, targets))


def _with_learned_rules(
    model: ImageClassifier,
    bounds: Tensor,
    labels: Tensor,
    per_class: int,
    seed: int,
    targets: Tensor | None = None,
) -> ImageClassifier:
    """The rules learn from the lower bounds, because those are what they will score."""

    def by_name(values: Tensor) -> Truths:
        return dict(zip(model.predicates, values.T.double().numpy(), strict=True))

    truths, labelled = by_name(bounds[..., 0]), None if targets is None else by_name(targets)
    return model.with_rules(
        learn_concept_rules(truths, labels.numpy(), model.classes, per_class, seed, labelled)
    )
