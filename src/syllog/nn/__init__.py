"""Differentiable rule models in PyTorch, and the parts that they are made of."""

from syllog.errors import require_extra

require_extra("neural", "A neural model")

from syllog.nn.facts import BetaFacts, Calibrators, InteractionFacts, ThresholdFacts
from syllog.nn.gates import HardConcreteGate, ShareGate, SoftTopKGate, SparsemaxGate, TopKGate
from syllog.nn.grounding import FuzzyGrounding
from syllog.nn.heads import (
    FamilyHead,
    LinearExperts,
    LinearHead,
    MixtureHead,
    PrototypeHead,
    RuleExperts,
)
from syllog.nn.logic import JLNNLayer, contradiction_loss
from syllog.nn.network import RuleLayer, RuleNetwork
from syllog.nn.part import Part
from syllog.nn.rules import LogitAndRules, PairRules, SoftRules
from syllog.nn.selection import SoftFactSelection, SoftmaxSelection, SparseSelection
from syllog.nn.soft_rule_set import SoftRuleSet
from syllog.nn.zoo import (
    HierarchicalMoE,
    NousFamilies,
    NousNet,
    SegmentMoE,
    SoftLogicInteraction,
    SoftLogitAND,
)

__all__ = [
    "BetaFacts",
    "Calibrators",
    "FamilyHead",
    "FuzzyGrounding",
    "HardConcreteGate",
    "HierarchicalMoE",
    "InteractionFacts",
    "JLNNLayer",
    "LinearExperts",
    "LinearHead",
    "LogitAndRules",
    "MixtureHead",
    "NousFamilies",
    "NousNet",
    "PairRules",
    "Part",
    "PrototypeHead",
    "RuleExperts",
    "RuleLayer",
    "RuleNetwork",
    "SegmentMoE",
    "ShareGate",
    "SoftFactSelection",
    "SoftLogicInteraction",
    "SoftLogitAND",
    "SoftRuleSet",
    "SoftRules",
    "SoftTopKGate",
    "SoftmaxSelection",
    "SparseSelection",
    "SparsemaxGate",
    "ThresholdFacts",
    "TopKGate",
    "contradiction_loss",
]
