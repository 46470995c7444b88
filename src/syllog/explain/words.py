"""How explanations spell a cell, a prediction and a rule."""

from collections.abc import Collection

from syllog.rules import format_name, format_value
from syllog.tables import Value


def format_cell(value: Value | None) -> str:
    return "missing" if value is None else format_value(value)


def format_holding(name: str, value: Value | None, special: Collection[float]) -> str:
    """What a column holds. A special code is called one, so that nobody takes it for an amount."""
    kind = "the special code " if value in special else ""
    return f"{format_name(name)} is {kind}{format_cell(value)}"


def format_outcome(prediction: Value, probability: float | None) -> str:
    if probability is None:
        return f"{prediction:.10g}"
    return f"{format_value(prediction)} with probability {probability:.3f}"


def rule_code(at: int) -> str:
    """R1 is the first of `score_rules`, in explanations, reason codes and the report alike."""
    return f"R{at + 1}"
