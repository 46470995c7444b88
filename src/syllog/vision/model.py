"""The image classifier: backbone -> predicates -> rules -> logits."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from syllog.errors import SyllogError, did_you_mean
from syllog.nn import FuzzyGrounding, JLNNLayer, Part
from syllog.rules import (
    UNKNOWN,
    Implication,
    Predicate,
    RuleSet,
    format_formula,
    format_value,
    inputs_of,
    read_truth,
)
from syllog.vision.fitting import Backbone
from syllog.vision.pretrained import Pretrained

# How a predicate got its meaning.
CONCEPT_LABELS = "concept labels"
CLASS_TABLE = "class table"
WORDS = "words"
CLASS_LABELS = "class labels only"
OVERRIDDEN = "set by hand"
NOTHING = "nothing"


class ImageClassifier(Part):
    """`audit, predicates, logits = model(images)`. The logits are computed from the audit alone.

    Make one with `train_classifier`, `ground_by_words` or `ImageClassifier.load`.

    Args:
        grounded: For each of the grounding's predicates, in order, how it got its meaning.
        overrides: Bounds that stand in for what the image says of some predicates.
    """

    def __init__(
        self,
        backbone: Backbone,
        grounding: FuzzyGrounding,
        rules: RuleSet,
        grounded: Mapping[str, str],
        overrides: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__()
        self.backbone, self.grounding, self.logic = backbone, grounding, JLNNLayer(rules)
        self._grounded, self._overrides = dict(grounded), dict(overrides or {})
        self.classes = class_names(rules)
        self.grounded = self._grounded | {
            name: NOTHING if tuple(truth) == UNKNOWN else OVERRIDDEN
            for name, truth in self._overrides.items()
        }
        self.predicates = tuple(self.grounded)
        for name in input_predicates(rules):
            if name not in self.grounded:
                hint = did_you_mean(name, self.grounded) or "; train again with these rules"
                raise SyllogError(f"the model has not learned the predicate {name!r}{hint}")
        for name in self.grounded.keys() & self.logic.heads:
            raise SyllogError(
                f"{name!r} comes from the image and cannot be a head; rename the head"
            )
        self._inputs = [self.predicates.index(name) for name in self.logic.inputs]

    @property
    def rules(self) -> RuleSet:
        return self.logic.to_rules()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Classify images shaped (batch, 3, height, width): uint8, or floats from 0 to 1.

        Returns:
            audit: The bounds of each score rule and then each implication, (batch, rules, 2).
            predicates: The bounds of `self.predicates`, (batch, predicates, 2).
            logits: For `self.classes`, (batch, classes).
        """
        predicates = self.ground(self.backbone(_pixels(images, self.backbone.size)))
        audit, _, logits = self.reason(predicates)
        return audit, predicates, logits

    def ground(self, embeddings: Tensor) -> Tensor:
        """The bounds of `self.predicates`, overrides included."""
        bounds = self.grounding(embeddings)
        bounds = F.pad(bounds, (0, 0, 0, len(self.predicates) - bounds.shape[1]))
        for name, truth in self._overrides.items():
            bounds[:, self.predicates.index(name)] = bounds.new_tensor(truth)
        return bounds

    def reason(self, predicates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The audit, the bounds of `self.logic.heads`, and the logits."""
        audit, heads = self.logic.infer(predicates[:, self._inputs])
        return audit, heads, self.logic.logits(audit)

    def with_rules(self, rules: RuleSet) -> "ImageClassifier":
        """A model that sees the same predicates and decides by other rules.

        A head that has lost all its implications is unknown.
        """
        orphans = [name for name in input_predicates(rules) if name in self.logic.heads]
        return self._copy(rules, self._overrides | dict.fromkeys(orphans, UNKNOWN))

    def override(self, truths: Mapping[str, Any]) -> "ImageClassifier":
        """A model in which these predicates have these truths. A head loses its implications."""
        overrides, names = dict(self._overrides), [*self.predicates, *self.logic.heads]
        for name, value in truths.items():
            if name not in names:
                raise SyllogError(
                    f"the rules have no predicate {name!r}{did_you_mean(name, names)}"
                )
            overrides[name] = read_truth(name, value) or UNKNOWN
        rules = self.rules
        kept = (
            s for s in rules.statements if not (isinstance(s, Implication) and s.head in truths)
        )
        return self._copy(rules.with_statements(kept), overrides)

    def _try_out(self) -> Tensor:
        if isinstance(self.backbone, Pretrained):  # whose weights are not loaded yet
            return self.reason(self.ground(self.grounding.centre[None]))[2]
        return self(torch.zeros(1, 3, 1, 1))[2]

    def _copy(self, rules: RuleSet, overrides: Mapping[str, Any]) -> "ImageClassifier":
        model = ImageClassifier(self.backbone, self.grounding, rules, self._grounded, overrides)
        return model.to(self.grounding.doubt.device).train(self.training)


def class_names(rules: RuleSet) -> tuple[str, ...]:
    """The classes as the names of their folders."""
    if rules.classes is None:
        raise SyllogError('the rules score no class; add some such as `+4 to "bird" if wings`')
    return tuple(c if isinstance(c, str) else format_value(c) for c in rules.classes)


def input_predicates(rules: RuleSet) -> list[str]:
    """The predicates that an image must give."""
    names = []
    for leaf in inputs_of(rules.statements):
        if not isinstance(leaf, Predicate):
            raise SyllogError(
                f"an image has no columns; write a predicate for {format_formula(leaf)}"
            )
        names.append(leaf.name)
    return names


def _pixels(images: Tensor, size: int) -> Tensor:
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] != 3:
        raise SyllogError(
            "expected a tensor shaped (batch, 3, height, width); `classify` takes files"
        )
    if images.is_floating_point():
        if not ((images >= 0) & (images <= 1)).all():
            raise SyllogError("float pixels must be from 0 to 1; the model normalises them itself")
        images = images * 255
    if images.shape[2:] == (size, size):
        return images
    scaled = F.interpolate(images.float(), (size, size), mode="bicubic", antialias=True)
    return scaled.clamp(0, 255)
