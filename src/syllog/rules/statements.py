"""What a rule set is made of: score rules, implications and a header."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from syllog.rules.formula import Formula

if TYPE_CHECKING:
    from syllog.tables import Column, Value


@dataclass(frozen=True)
class ScoreRule:
    """Adds each weight, times the lower bound of the condition, to its output.

    `weights` holds (output, weight) pairs, where an output is a class label or, for regression,
    the target's name. The rule with no condition is the base. `coverage` is the share of the
    training rows, in [0, 1], on which the condition held. `comments` are a person's notes.
    """

    weights: tuple[tuple[Value, float], ...]
    condition: Formula | None = None
    coverage: float | None = None
    comments: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Implication:
    """`confidence :: body -> head`, or `-> ~head` when negated."""

    body: Formula
    head: str
    negated: bool = False
    confidence: float = 1.0
    comments: tuple[str, ...] = field(default=(), compare=False)


Statement = ScoreRule | Implication


@dataclass(frozen=True)
class Header:
    """What the rules predict and which columns they read. `classes` is None for regression.

    With two classes, the second is predicted where its probability is above `threshold`.
    """

    target: str
    classes: tuple[Value, ...] | None
    columns: tuple[Column, ...] = ()
    threshold: float = 0.5
