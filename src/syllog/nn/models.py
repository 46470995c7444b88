"""The six ready models, each of which is only an arrangement of parts.

They follow the Nous library, whose parameter names they keep so that its scripts run.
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
    """A network of threshold facts, logit-AND rules and a linear head. Start with this one.

    A fact is a soft test such as `age > 40`. Each rule is a weighted vote among the facts that it
    learns to choose, and the score is a weighted sum of the rules. For a raw table,
    `NeuralRuleClassifier` and `NeuralRuleRegressor` do the scaling and the training.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    n_rules
        The number of rules.
    n_thresh_per_feat
        The number of thresholds on each column. Each threshold gives one fact.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    use_negations
        Whether a rule may also read the negation of each fact.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.

    Examples
    --------
    >>> import torch
    >>> X = torch.linspace(-1, 1, 300).reshape(100, 3)
    >>> model = SoftLogitAND(input_dim=3, n_rules=8, feature_names=["age", "debt", "visits"])
    >>> model.init_from_data(X)  # The thresholds start at each column's quantiles.
    >>> model(X).shape  # One logit for each row; `syllog.training.train_model` trains it.
    torch.Size([100])
    """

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
    """`SoftLogitAND` with further facts, each of which is a learned mix of the threshold facts.

    The mixed facts let one rule respond to a combination of many columns, but are harder to read.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    n_rules
        The number of rules.
    n_thresh_per_feat
        The number of thresholds on each column. Each threshold gives one fact.
    n_inter
        The number of mixed facts to add.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.

    Examples
    --------
    >>> import torch
    >>> model = SoftLogicInteraction(input_dim=3, n_rules=8, n_inter=4)
    >>> model(torch.zeros(5, 3)).shape
    torch.Size([5])
    """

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
    """A mixture of experts that are linear in the facts, with logit-AND rules as their gates.

    The gates share each row among the experts, so each expert learns one segment of the rows. In
    explanations, a gate with its expert counts as one rule.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.
    n_segments
        The number of experts, each with a gate of its own.
    n_thresh_per_feat
        The number of thresholds on each column. Each threshold gives one fact.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".

    Examples
    --------
    >>> import torch
    >>> model = SegmentMoE(input_dim=3, n_segments=2, num_outputs=4)
    >>> model(torch.zeros(5, 3)).shape
    torch.Size([5, 4])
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
    """`SegmentMoE` in which each expert is a weighted sum of logit-AND rules of its own.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.
    n_segments
        The number of experts, each with a gate of its own.
    n_rules_expert
        The number of rules in each expert.
    n_thresh_per_feat
        The number of thresholds on each column. Each threshold gives one fact.
    tau
        The temperature of the softmax with which a rule chooses its facts. A lower one makes a rule
        rest on fewer facts.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".

    Examples
    --------
    >>> import torch
    >>> model = HierarchicalMoE(input_dim=3, n_rules_expert=4, task_type="regression")
    >>> model(torch.zeros(5, 3)).shape
    torch.Size([5])
    """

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
    """Layers of soft rules on threshold facts, with a head that pools the rules into families.

    `head.assignment()` gives each rule's share in each family.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.
    num_facts
        The number of facts. It is rounded up, so that all columns have equally many thresholds.
    rules_per_layer
        The number of rules in each layer. The first layer reads the facts, and each later one reads
        the layer before it.
    n_families
        The number of families that the rules are pooled into.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".

    Examples
    --------
    >>> model = NousFamilies(input_dim=3, rules_per_layer=(8, 4), n_families=2)
    >>> model.head.assignment().shape
    torch.Size([12, 2])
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

    A beta-fact tests a weighted sum of all the columns, where a threshold fact tests one column.

    Parameters
    ----------
    input_dim
        The number of input columns. They should be scaled, with NaN for a missing value.
    num_outputs
        1 for regression, and for two classes, where the output is the logit of the second.
        Otherwise the number of classes.
    task_type
        "classification", where the outputs are logits, or "regression".
    feature_names
        A distinct name for each column, for explanations and for matching data frames. The default
        is x0, x1 and so on.
    num_facts
        The number of facts.
    rules_per_layer
        The number of rules in each layer. The first layer reads the facts, and each later one reads
        the layer before it.
    use_calibrators
        Whether each column first passes through a learned rising map, which helps with skewed
        columns.
    rule_selection_method
        How a rule chooses its facts. "fixed" takes a random pair (`PairRules`). "softmax"
        (`SoftmaxSelection`), "soft_fact" (`SoftFactSelection`) and "sparse" (`SparseSelection`)
        learn the choice.
    use_prototypes
        Whether the head is a `PrototypeHead` in place of a `LinearHead`.
    l0_lambda
        The weight of the L0 penalties of the "sparse" selection and the "hard_concrete" gate.
    rule_gater_name
        Each layer's gate: "top_k", "soft_top_k", "sparsemax", "hard_concrete", or None for no gate.
        "auto" is "top_k", or no gate for fixed pairs.
    top_k_rules
        How many rules of a layer the gate lets through.

    Examples
    --------
    >>> import torch
    >>> model = NousNet(input_dim=3, num_outputs=4, rule_selection_method="soft_fact")
    >>> model(torch.zeros(5, 3)).shape
    torch.Size([5, 4])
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


# The models of this file, by name.
MODELS: dict[str, Callable[..., RuleNetwork]] = {
    kind.__name__: kind for kind in RuleNetwork.__subclasses__() if kind.__module__ == __name__
}


def choose(setting: str, name: object, options: Mapping[Any, T]) -> T:
    """The option called `name`, or an error that lists them."""
    if name not in list(options):
        known = ", ".join(map(str, options))
        raise SyllogError(f"{setting} {name!r} is not one of {known}{did_you_mean(name, options)}")
    return options[name]


def _segments(n_segments: int, n_facts: int, tau: float) -> RuleLayer:
    """A mixture's gates: logit-AND rules whose activations are scaled to sum to 1."""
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
    """A layer of each size, made by `rules(size, n_inputs)` and `gate(size)`."""
    if not isinstance(sizes, Sequence) or not sizes:
        raise SyllogError(f"rules_per_layer must list sizes, such as (24, 12), not {sizes!r}")
    require_counts(MAX_LAYERS, layers=len(sizes))
    return [
        RuleLayer(rules(size, before), gate(size)) for before, size in pairwise([n_facts, *sizes])
    ]
