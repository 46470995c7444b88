"""The rule language: formulas, statements, their text, and `RuleSet`, which evaluates them."""

from syllog.rules.audit import Audit
from syllog.rules.formula import (
    And,
    AtLeast,
    Between,
    Compare,
    Condition,
    Formula,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Not,
    Or,
    Predicate,
    Weighted,
    Xor,
)
from syllog.rules.gates import Bounds
from syllog.rules.printer import format_formula
from syllog.rules.rounding import round_weight, shortest_between
from syllog.rules.ruleset import RuleSet
from syllog.rules.statements import Header, Implication, ScoreRule

__all__ = [
    "And",
    "AtLeast",
    "Audit",
    "Between",
    "Bounds",
    "Compare",
    "Condition",
    "Formula",
    "Header",
    "Iff",
    "Implication",
    "Implies",
    "InSet",
    "IsMissing",
    "Not",
    "Or",
    "Predicate",
    "RuleSet",
    "ScoreRule",
    "Weighted",
    "Xor",
    "format_formula",
    "round_weight",
    "shortest_between",
]
