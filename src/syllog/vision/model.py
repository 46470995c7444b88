"""The image classifier: backbone -> predicates -> rules -> logits."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from syllog.errors import SyllogError, did_you_mean
from syllog.nn import FuzzyGrounding, JLNNLayer, Part
from syllog.rules import (
    UNKNOWN,
    Between,
    Compare,
    Implication,
    InSet,
    IsMissing,
    Leaf,
    Predicate,
    RuleSet,
    format_formula,
    format_value,
    inputs_of,
    leaf_name,
    read_truth,
    values_of,
)
from syllog.vision.findings import Findings
from syllog.vision.fitting import Backbone
from syllog.vision.framing import Framing
from syllog.vision.pretrained import Pretrained

# How a predicate got its meaning.
CONCEPT_LABELS = "concept labels"
CLASS_TABLE = "class table"
WORDS = "words"
CLASS_LABELS = "class labels only"
OVERRIDDEN = "set by hand"
NOTHING = "nothing"

NO_RULES_ADVICE = 'write some such as `+4 to "bird" if wings`, or run `syllog vision learn`'


class ImageClassifier(Part):
    """`audit, predicates, logits = model(images)`. The logits are computed from the audit alone.

    Make one with `train_classifier`, `learn_classifier`, `ground_by_words` or
    `ImageClassifier.load`.

    Parameters
    ----------
    backbone : ViT or Pretrained
        Turns pixels into an embedding.
    grounding : FuzzyGrounding
        Turns the embedding into the predicates' bounds.
    rules : RuleSet
        Turns those into the classes' scores.
    grounded : mapping of str to str
        For each of the grounding's predicates, in order, how it got its meaning.
    overrides : mapping of str to (float, float), optional
        Bounds that stand in for what the image says of some predicates.
    findings : Findings, optional
        What held-out images showed, if there were any.
    """

    def __init__(
        self,
        backbone: Backbone,
        grounding: FuzzyGrounding,
        rules: RuleSet,
        grounded: Mapping[str, str],
        overrides: Mapping[str, Sequence[float]] | None = None,
        findings: Findings | None = None,
    ) -> None:
        super().__init__()
        self.backbone, self.grounding, self.logic = backbone, grounding, JLNNLayer(rules)
        self._grounded, self._overrides = dict(grounded), dict(overrides or {})
        self.classes = class_names(rules)
        if not isinstance(findings, Findings | None):
            raise SyllogError("findings must be a Findings or None")
        self.findings = findings or Findings({}, [], {}, [])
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
        inputs = inputs_of(rules.statements)
        self._inputs = [self.predicates.index(leaf_name(leaf)) for leaf in inputs]
        self._conditions = [at for at, leaf in enumerate(inputs) if not isinstance(leaf, Predicate)]

    @property
    def rules(self) -> RuleSet:
        return self.logic.to_rules()

    def is_seen(self, name: str) -> bool:
        """Whether this is a predicate whose truth comes from the image.

        Parameters
        ----------
        name : str
            A predicate or a head.
        """
        return name in self._grounded and name not in self._overrides

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Classify images shaped (batch, 3, height, width): uint8, or floats from 0 to 1.

        Returns
        -------
        audit : Tensor of shape (batch, rules, 2)
            The bounds of each score rule and then each implication.
        predicates : Tensor of shape (batch, predicates, 2)
            The bounds of `self.predicates`.
        logits : Tensor of shape (batch, classes)
            For `self.classes`.
        """
        predicates = self.ground(self.backbone(_pixels(images, self.backbone.framing)))
        audit, _, logits = self.reason(predicates)
        return audit, predicates, logits

    def ground(self, embeddings: Tensor) -> Tensor:
        """The bounds of `self.predicates`, overrides included.

        Parameters
        ----------
        embeddings : Tensor of shape (batch, features)
            What the backbone gave.
        """
        bounds = self.grounding(embeddings)
        bounds = F.pad(bounds, (0, 0, 0, len(self.predicates) - bounds.shape[1]))
        for name, truth in self._overrides.items():
            bounds[:, self.predicates.index(name)] = bounds.new_tensor(truth)
        return bounds

    def reason(self, predicates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The audit, the bounds of `self.logic.heads`, and the logits.

        Parameters
        ----------
        predicates : Tensor of shape (batch, predicates, 2)
            The bounds of `self.predicates`.
        """
        audit, heads = self.logic.infer(self._input_bounds(predicates))
        return audit, heads, self.logic.logits(audit)

    def _input_bounds(self, predicates: Tensor) -> Tensor:
        """The bounds of what the rules read: predicates, and conditions on their truths.

        Each condition only rises or only falls with its predicate, so its bounds are its values
        at the predicate's bounds. Two more rows, all false and all true, show which way it goes.
        """
        bounds = predicates[:, self._inputs]
        if not self._conditions:
            return bounds
        ends = predicates.detach().cpu().double().transpose(0, 1).flatten(1)
        ends = F.pad(F.pad(ends, (0, 1), value=0), (0, 1), value=1)
        table = dict(zip(self.predicates, ends.numpy(), strict=True))
        values = self.logic.encode(table)[:, self._conditions, 0]
        pairs = values[:-2].unflatten(0, (len(predicates), 2)).mT
        rises = (values[-1] >= values[-2])[:, None]
        bounds[:, self._conditions] = torch.where(rises, pairs, pairs.flip(2)).to(bounds)
        return bounds

    def with_rules(self, rules: RuleSet) -> "ImageClassifier":
        """A model that sees the same predicates and decides by other rules.

        A head that has lost all its implications is unknown. The held-out error rates are
        dropped, unless the rules are the same.

        Parameters
        ----------
        rules : RuleSet
            Rules over any of `self.predicates`.
        """
        orphans = [name for name in input_predicates(rules) if name in self.logic.heads]
        return self._copy(rules, self._overrides | dict.fromkeys(orphans, UNKNOWN))

    def with_findings(self, findings: Findings) -> "ImageClassifier":
        """The same model, with this record of what held-out images showed.

        Parameters
        ----------
        findings : Findings
            The record.
        """
        return self._copy(self.rules, self._overrides, findings)

    def override(self, truths: Mapping[str, Any]) -> "ImageClassifier":
        """A model in which these predicates have these truths. A head loses its implications.

        Parameters
        ----------
        truths : mapping of str to truth
            A number from 0 to 1, a boolean or a pair of bounds, by predicate.
        """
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

    def _copy(
        self, rules: RuleSet, overrides: Mapping[str, Any], findings: Findings | None = None
    ) -> "ImageClassifier":
        if findings is None:
            is_same = rules == self.rules and overrides == self._overrides
            findings = self.findings if is_same else self.findings.without_steps()
        model = ImageClassifier(
            self.backbone, self.grounding, rules, self._grounded, overrides, findings
        )
        return model.to(self.grounding.doubt.device).train(self.training)


def class_names(rules: RuleSet) -> tuple[str, ...]:
    """The classes as the names of their folders."""
    if rules.classes is None:
        raise SyllogError(f"the rules score no class; {NO_RULES_ADVICE}")
    return tuple(c if isinstance(c, str) else format_value(c) for c in rules.classes)


def input_predicates(rules: RuleSet) -> list[str]:
    """The predicates that an image must give."""
    inputs = inputs_of(rules.statements)
    for leaf in inputs:
        if not reads_a_truth(leaf):
            raise SyllogError(
                f"an image has no columns; for {format_formula(leaf)}, write a predicate, "
                "or a test of one such as wings > 0.5"
            )
    return list(dict.fromkeys(map(leaf_name, inputs)))


def predicates_to_ground(rules: RuleSet) -> list[str]:
    """`input_predicates` for a new model, which needs some."""
    if not (names := input_predicates(rules)):
        raise SyllogError(f"no rule reads the image; {NO_RULES_ADVICE}")
    return names


def reads_a_truth(leaf: Leaf) -> bool:
    """Whether it is a predicate, or a condition that only rises or only falls with a truth."""
    if isinstance(leaf, Between | InSet | IsMissing):
        return False
    if isinstance(leaf, Compare) and leaf.op in ("==", "!="):
        return False
    return all(isinstance(value, int | float) and 0 <= value <= 1 for value in values_of(leaf))


def _pixels(images: Tensor, framing: Framing) -> Tensor:
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] != 3:
        raise SyllogError(
            "expected a tensor shaped (batch, 3, height, width); `classify` takes files"
        )
    if images.is_floating_point():
        if not ((images >= 0) & (images <= 1)).all():
            raise SyllogError("float pixels must be from 0 to 1; the model normalises them itself")
        images = images * 255
    size = framing.size
    if images.shape[2:] == (size, size):  # Already framed, as by `Images.batches`.
        return images
    left, top, right, bottom = framing.box(images.shape[3], images.shape[2])
    images = images[..., int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
    scaled = F.interpolate(images.float(), (size, size), mode="bicubic", antialias=True)
    return scaled.clamp(0, 255)
