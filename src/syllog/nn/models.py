"""Six ready models, each only an arrangement of parts.

All take `num_outputs` (1 for two classes or regression, else the number of classes), `task_type`
("classification" or "regression") and `feature_names`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

from syllog.errors import SyllogError, did_you_mean, require_counts
from syllog.nn.facts import BetaFacts, Calibrators, InteractionFacts, ThresholdFacts
from syllog.nn.gates import HardConcreteGate, ShareGate, SoftTopKGate, SparsemaxGate, TopKGate
from syllog.nn.heads import (
    FamilyHead,
    LinearExperts,
    LinearHead,
    MixtureHead,
    PrototypeHead,
    RuleExperts,
)
from syllog.nn.network import RuleLayer, RuleNetwork
from syllog.nn.part import MAX_LAYERS, Part
from syllog.nn.rule_kinds import LogitAndRules, PairRules, Rules, SoftRules
from syllog.nn.selection import SoftFactSelection, SoftmaxSelection, SparseSelection

T = TypeVar("T")


class SoftLogitAND(RuleNetwork):
    """Threshold facts, logit-AND rules and a linear head."""

    def __init__(
        self,
        input_dim: int,
        n_rules: int = 64,
        n_thresh_per_feat: int = 6,
        tau: float = 0.7,
        use_negations: bool = True,
        *,
        num_outputs: int = 1,
        task_type: str = "classification",
        feature_names: Sequence[str] | None = None,
    ) -> None:
        facts = ThresholdFacts(input_dim, n_thresh_per_feat, as_logits=True)
        layer = RuleLayer(LogitAndRules(n_rules, facts.n_facts, tau, use_negations))
        head = LinearHead(n_rules, num_outputs)
        super().__init__(input_dim, [facts], [layer], head, task_type, feature_names)


class SoftLogicInteraction(RuleNetwork):
    """`SoftLogitAND` with `n_inter` more facts, each a mix of the threshold facts."""

    def __init__(
        self,
        input_dim: int,
        n_rules: int = 64,
        n_thresh_per_feat: int = 6,
        n_inter: int = 24,
        tau: float = 0.7,
        *,
        num_outputs: int = 1,
        task_type: str = "classification",
        feature_names: Sequence[str] | None = None,
    ) -> None:
        facts = ThresholdFacts(input_dim, n_thresh_per_feat, as_logits=True)
        more = InteractionFacts(facts.n_facts, n_inter)
        layer = RuleLayer(LogitAndRules(n_rules, more.n_facts, tau))
        head = LinearHead(n_rules, num_outputs)
        super().__init__(input_dim, [facts, more], [layer], head, task_type, feature_names)


class SegmentMoE(RuleNetwork):
    """Logit-AND gates share each row among experts that are linear in the facts.

    A gate with its expert counts as one rule.
    """

    def __init__(
        self,
        input_dim: int,
        feature_names: Sequence[str] | None = None,
        n_segments: int = 6,
        n_thresh_per_feat: int = 6,
        tau: float = 0.7,
        *,
        num_outputs: int = 1,
        task_type: str = "classification",
    ) -> None:
        facts = ThresholdFacts(input_dim, n_thresh_per_feat, as_logits=True)
        layer = _segments(n_segments, facts.n_facts, tau)
        head = MixtureHead(LinearExperts(n_segments, facts.n_facts, num_outputs), num_outputs)
        super().__init__(input_dim, [facts], [layer], head, task_type, feature_names)


class HierarchicalMoE(RuleNetwork):
    """`SegmentMoE` whose experts each have `n_rules_expert` logit-AND rules."""

    def __init__(
        self,
        input_dim: int,
        feature_names: Sequence[str] | None = None,
        n_segments: int = 5,
        n_rules_expert: int = 24,
        n_thresh_per_feat: int = 6,
        tau: float = 0.7,
        *,
        num_outputs: int = 1,
        task_type: str = "classification",
    ) -> None:
        facts = ThresholdFacts(input_dim, n_thresh_per_feat, as_logits=True)
        layer = _segments(n_segments, facts.n_facts, tau)
        experts = RuleExperts(n_segments, facts.n_facts, num_outputs, n_rules_expert, tau)
        head = MixtureHead(experts, num_outputs)
        super().__init__(input_dim, [facts], [layer], head, task_type, feature_names)


class NousFamilies(RuleNetwork):
    """Soft rules on threshold facts, pooled into families that `head.assignment()` lists.

    `num_facts` is rounded up, so that every column has the same number of thresholds.
    """

    def __init__(
        self,
        input_dim: int,
        feature_names: Sequence[str] | None = None,
        num_facts: int = 64,
        rules_per_layer: Sequence[int] = (48, 24),
        n_families: int = 12,
        *,
        num_outputs: int = 1,
        task_type: str = "classification",
    ) -> None:
        require_counts(input_dim=input_dim, num_facts=num_facts)
        facts = ThresholdFacts(input_dim, math.ceil(num_facts / input_dim))
        layers = _layers(facts.n_facts, rules_per_layer, _soft_fact_rules, lambda n: None)
        head = FamilyHead(sum(rules_per_layer), num_outputs, n_families)
        super().__init__(input_dim, [facts], layers, head, task_type, feature_names)


class NousNet(RuleNetwork):
    """Beta-facts under layers of gated soft rules. The head reads the rules of every layer.

    Args:
        rule_selection_method: "fixed", "softmax", "sparse" or "soft_fact".
        l0_lambda: The weight of the penalties of "sparse" and "hard_concrete".
        rule_gater_name: "top_k", "soft_top_k", "sparsemax", "hard_concrete", or None for no gate.
            "auto" is "top_k", or no gate for fixed pairs.
        top_k_rules: How many rules of a layer the gate lets through.
    """

    def __init__(
        self,
        input_dim: int,
        num_outputs: int = 1,
        task_type: str = "classification",
        feature_names: Sequence[str] | None = None,
        num_facts: int = 48,
        rules_per_layer: Sequence[int] = (24, 12),
        use_calibrators: bool = False,
        rule_selection_method: str = "fixed",
        use_prototypes: bool = False,
        l0_lambda: float = 1e-3,
        *,
        rule_gater_name: str | None = "auto",
        top_k_rules: int = 8,
    ) -> None:
        kinds: dict[str, Callable[[int, int], Rules]] = {
            "fixed": PairRules,
            "softmax": lambda *shape: SoftRules(SoftmaxSelection(*shape)),
            "sparse": lambda n, n_facts: SoftRules(SparseSelection(n, n_facts, l0_lambda)),
            "soft_fact": _soft_fact_rules,
        }
        gates: dict[str | None, Callable[[int], Part | None]] = {
            "auto": lambda n_rules: None if rules is PairRules else TopKGate(top_k_rules),
            "top_k": lambda n_rules: TopKGate(top_k_rules),
            "soft_top_k": lambda n_rules: SoftTopKGate(top_k_rules),
            "sparsemax": lambda n_rules: SparsemaxGate(top_k_rules),
            "hard_concrete": lambda n_rules: HardConcreteGate(top_k_rules, n_rules, l0_lambda),
            None: lambda n_rules: None,
        }
        facts: list[Part] = [Calibrators(input_dim)] if use_calibrators else []
        facts.append(BetaFacts(input_dim, num_facts))
        rules = choose("rule_selection_method", rule_selection_method, kinds)
        gate = choose("rule_gater_name", rule_gater_name, gates)
        layers = _layers(num_facts, rules_per_layer, rules, gate)
        head = (PrototypeHead if use_prototypes else LinearHead)(sum(rules_per_layer), num_outputs)
        super().__init__(input_dim, facts, layers, head, task_type, feature_names)


MODELS: dict[str, Callable[..., RuleNetwork]] = {
    kind.__name__: kind
    for kind in (
        SoftLogitAND,
        SoftLogicInteraction,
        SegmentMoE,
        HierarchicalMoE,
        NousFamilies,
        NousNet,
    )
}


def choose(setting: str, name: object, options: Mapping[Any, T]) -> T:
    """The option called `name`, or an error that lists them."""
    if name not in list(options):
        known = ", ".join(map(str, options))
        raise SyllogError(f"{setting} {name!r} is not one of {known}{did_you_mean(name, options)}")
    return options[name]


def _segments(n_segments: int, n_facts: int, tau: float) -> RuleLayer:
    require_counts(n_segments=n_segments)
    return RuleLayer(LogitAndRules(n_segments, n_facts, tau), ShareGate(n_segments))


def _soft_fact_rules(n_rules: int, n_facts: int) -> SoftRules:
    return SoftRules(SoftFactSelection(n_rules, n_facts))


def _layers(
    n_facts: int,
    sizes: Sequence[int],
    rules: Callable[[int, int], Rules],
    gate: Callable[[int], Part | None],
) -> list[RuleLayer]:
    if not isinstance(sizes, Sequence) or not sizes:
        raise SyllogError(f"rules_per_layer must list sizes, such as (24, 12), not {sizes!r}")
    require_counts(MAX_LAYERS, layers=len(sizes))
    return [
        RuleLayer(rules(size, before), gate(size)) for before, size in pairwise([n_facts, *sizes])
    ]
