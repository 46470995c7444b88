"""How explanations spell a cell, a prediction and a rule."""

from syllog.rules import Implication, ScoreRule, format_formula
from syllog.rules.literals import format_value
from syllog.rules.printer import format_implication, format_weight
from syllog.rules.statements import Statement
from syllog.tables import Value


def format_cell(value: Value | None) -> str:
    return "missing" if value is None else format_value(value)


def format_outcome(prediction: Value, probability: float | None) -> str:
    if probability is None:
        return f"{prediction:.10g}"
    return f"{format_value(prediction)} with probability {probability:.3f}"


def rule_code(at: int) -> str:
    """R1 is the first of `score_rules`, in explanations, reason codes and the report alike."""
    return f"R{at + 1}"


def format_weights(rule: ScoreRule) -> str:
    return ", ".join(f"{format_weight(w)} to {format_value(output)}" for output, w in rule.weights)


def format_statement(rule: Statement) -> str:
    if isinstance(rule, Implication):
        return format_implication(rule)
    return format_weights(rule) + (
        f" if {format_formula(rule.condition)}" if rule.condition else ""
    )
