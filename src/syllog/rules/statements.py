"""What a rule set is made of: score rules, implications and a header."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from syllog.errors import SyllogError
from syllog.rules.formula import Formula, Leaf, Predicate, leaves

if TYPE_CHECKING:
    from syllog.tables import Column, Value


@dataclass(frozen=True)
class ScoreRule:
    """Adds each weight, times the lower bound of the condition, to its output.

    `weights` holds (output, weight) pairs, where an output is a class label or, for regression,
    the target's name. The rule with no condition is the base. `coverage` is the share of the
    training rows, in [0, 1], on which the condition held. `comments` are a person's notes, and
    `line` is where the parser found the rule, for error messages.
    """

    weights: tuple[tuple[Value, float], ...]
    condition: Formula | None = None
    coverage: float | None = None
    comments: tuple[str, ...] = field(default=(), compare=False, repr=False)
    line: int | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Implication:
    """`confidence :: body -> head`, or `-> ~head` when negated."""

    body: Formula
    head: str
    negated: bool = False
    confidence: float = 1.0
    comments: tuple[str, ...] = field(default=(), compare=False, repr=False)
    line: int | None = field(default=None, compare=False, repr=False)


Statement = ScoreRule | Implication


def formula_of(statement: Statement) -> Formula | None:
    """A score rule's condition or an implication's body."""
    return statement.condition if isinstance(statement, ScoreRule) else statement.body


def map_formula(statement: Statement, change: Callable[[Formula], Formula]) -> Statement:
    """The statement with `change` applied to its condition or body."""
    if isinstance(statement, Implication):
        return replace(statement, body=change(statement.body))
    return replace(statement, condition=statement.condition and change(statement.condition))


def leaves_of(statements: Iterable[Statement]) -> Iterator[Leaf]:
    """Every condition and predicate that the statements read, with repeats."""
    for formula in map(formula_of, statements):
        if formula is not None:
            yield from leaves(formula)


def inputs_of(statements: Sequence[Statement]) -> list[Leaf]:
    """The conditions and predicates that the statements read and do not define, once each."""
    heads = {Predicate(rule.head) for rule in statements if isinstance(rule, Implication)}
    return [leaf for leaf in dict.fromkeys(leaves_of(statements)) if leaf not in heads]


@contextmanager
def at_line(line: int | None) -> Iterator[None]:
    """Add the line, if there is one, to any error raised in the block."""
    try:
        yield
    except SyllogError as error:
        if line is None:
            raise
        raise SyllogError(f"line {line}: {error}") from None


@dataclass(frozen=True)
class Header:
    """What the rules predict and which columns they read. `classes` is None for regression.

    With two classes, the second is predicted where its probability is above `threshold`.
    """

    target: str
    classes: tuple[Value, ...] | None
    columns: tuple[Column, ...] = ()
    threshold: float = 0.5

    @property
    def outputs(self) -> tuple[Value, ...]:
        """What the rules add to: the classes, or for regression the target."""
        return (self.target,) if self.classes is None else self.classes


@dataclass(frozen=True)
class Margins:
    """The comments of a file that belong to no statement: above its rules, and below them."""

    top: tuple[str, ...] = ()
    bottom: tuple[str, ...] = ()
