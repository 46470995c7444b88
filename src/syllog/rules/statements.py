"""The two kinds of statement that a rule set is made of: score rules and implications."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from syllog.errors import SyllogError
from syllog.rules.formula import (
    ALWAYS,
    And,
    Formula,
    Leaf,
    Predicate,
    leaf_name,
    leaves,
    split_ramp,
)

if TYPE_CHECKING:
    from syllog.tables import Value


@dataclass(frozen=True)
class ScoreRule:
    """A rule that adds each weight, times the lower bound of its condition, to an output.

    Parameters
    ----------
    weights
        Pairs of an output and its weight. An output is a class label or, for regression, the
        target's name. Where rules multiply, a weight is the logarithm of the multiplier.
    condition
        When the weights are added. The rule with no condition is the base, and always adds them.
    coverage
        The share of the training rows, from 0 to 1, on which the condition held. Of a graded
        condition, such as a ramp, it is the mean truth.
    comments
        A person's notes, which are printed above the statement.
    line
        Where the parser found the statement, for error messages.
    """

    weights: tuple[tuple[Value, float], ...]
    condition: Formula | None = None
    coverage: float | None = None
    comments: tuple[str, ...] = field(default=(), compare=False, repr=False)
    line: int | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Implication:
    """`confidence :: body -> head`, or `-> ~head` when negated.

    Parameters
    ----------
    body
        The formula that supports the head. That of a stated fact is `And(())`, which always holds.
    head
        The name of the predicate that follows.
    negated
        Whether the body speaks against the head instead.
    confidence
        From 0 to 1. The support is the truth of the body less `1 - confidence`.
    comments
        A person's notes, which are printed above the statement.
    line
        Where the parser found the statement, for error messages.
    """

    body: Formula
    head: str
    negated: bool = False
    confidence: float = 1.0
    comments: tuple[str, ...] = field(default=(), compare=False, repr=False)
    line: int | None = field(default=None, compare=False, repr=False)

    @property
    def is_stated(self) -> bool:
        """Whether it has no premise, as with a stated fact or an `@open` line."""
        return self.body == ALWAYS

    @property
    def only_opens(self) -> bool:
        """Whether it is `@open head`: a fact with no confidence, which lets the head be true."""
        return self.is_stated and not self.negated and self.confidence == 0


def opening(head: str) -> Implication:
    """The statement `@open head`."""
    return Implication(ALWAYS, head, confidence=0.0)


Statement = ScoreRule | Implication


def formula_of(statement: Statement) -> Formula | None:
    """A score rule's condition or an implication's body."""
    return statement.condition if isinstance(statement, ScoreRule) else statement.body


def map_formula(statement: Statement, change: Callable[[Formula], Formula]) -> Statement:
    """The statement with `change` applied to its condition or body."""
    if isinstance(statement, Implication):
        return replace(statement, body=change(statement.body))
    return replace(statement, condition=statement.condition and change(statement.condition))


def map_connectives(statement: Statement, change: Callable[[Formula], Formula]) -> Statement:
    """`map_formula`, but a score rule's ramp stays as it is, and only what follows `if` changes."""
    if isinstance(statement, ScoreRule) and statement.condition is not None:
        ramp, segment = split_ramp(statement.condition)
        if ramp is not None:
            return replace(statement, condition=And((ramp, change(segment))) if segment else ramp)
    return map_formula(statement, change)


def leaves_of(statements: Iterable[Statement]) -> Iterator[Leaf]:
    """Every condition and predicate that the statements read, with repeats."""
    for formula in map(formula_of, statements):
        if formula is not None:
            yield from leaves(formula)


def column_of(rule: ScoreRule) -> str | None:
    """The one column or predicate that a rule reads, or None if it reads several or none."""
    names = set(map(leaf_name, leaves_of([rule])))
    return names.pop() if len(names) == 1 else None


def strength(rule: ScoreRule, n_outputs: int) -> float:
    """The most that a rule moves one output against another, or against zero."""
    weights = [weight for _, weight in rule.weights]
    if len(weights) < max(n_outputs, 2):
        weights.append(0.0)
    return max(weights) - min(weights)


def inputs_of(statements: Sequence[Statement]) -> list[Leaf]:
    """The conditions and predicates that the statements read and do not define, once each."""
    heads = {Predicate(rule.head) for rule in statements if isinstance(rule, Implication)}
    return [leaf for leaf in dict.fromkeys(leaves_of(statements)) if leaf not in heads]


def final_heads(implications: Sequence[Implication]) -> list[str]:
    """The heads that none of these implications reads, which are their conclusions."""
    read = set(map(leaf_name, leaves_of(implications)))
    return list(dict.fromkeys(rule.head for rule in implications if rule.head not in read))


@contextmanager
def at_line(line: int | None) -> Iterator[None]:
    """Add the line, if there is one, to any error raised in the block."""
    try:
        yield
    except SyllogError as error:
        if line is None:
            raise
        raise SyllogError(f"line {line}: {error}") from None
