"""How explanations spell a cell, a prediction and a rule."""

from collections.abc import Collection
from typing import cast

from syllog.rules import Ramp, format_name, format_value
from syllog.tables import Value


def format_cell(value: Value | None) -> str:
    return "missing" if value is None else format_value(value)


def format_holding(name: str, value: Value | None, special: Collection[float]) -> str:
    """What a column holds. A special code is called one, so that nobody takes it for an amount."""
    kind = "the special code " if value in special else ""
    return f"{format_name(name)} is {kind}{format_cell(value)}"


def format_figure(number: float) -> str:
    """A computed number, about as long as the weights that it comes from.

    It has four significant digits or two decimals, whichever is finer, unless six digits are exact.
    """
    if f"{number:.6g}" == f"{number:.12g}":
        return f"{number:.6g}"
    return f"{number:.4g}" if abs(number) < 100 else f"{round(number, 2):.12g}"


def format_outcome(prediction: Value, probability: float | None) -> str:
    if probability is None:
        return format_figure(cast(float, prediction))
    return f"{format_value(prediction)} with probability {probability:.3f}"


def format_along(ramp: Ramp, truth: float, only: bool = False) -> str:
    """How far along a ramp a value lies. A share between the ends never rounds to an end."""
    if 0 < truth < 1:
        share = "under 1%" if truth < 0.005 else "over 99%" if truth >= 0.995 else f"{truth:.0%}"
        extent = f"only {share} of" if only and truth >= 0.005 else f"{share} of"
    else:
        extent = "all" if truth else "none of"
    return f"{extent} the way from {format_value(ramp.start)} to {format_value(ramp.end)}"


def format_on_ramp(
    ramp: Ramp, value: Value | None, truth: float, special: Collection[float], only: bool = False
) -> str:
    """A row's value and, unless it is missing or a special code, how far along the ramp it is."""
    holding = format_holding(ramp.column, value, special)
    if value is None or value in special:
        return holding
    return f"{holding}, {format_along(ramp, truth, only)}"
