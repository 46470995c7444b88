"""The formula tree: conditions on columns, predicates, and the connectives between them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from syllog.tables import Value

LUKASIEWICZ = "lukasiewicz"
LOGICS = (LUKASIEWICZ, "product", "goedel")
MEMBERS_PER_CONDITION = 4  # About as many of a set's members as are read at one glance.


@dataclass(frozen=True)
class Compare:
    """The condition `column op value`. It is false where the column is missing.

    Parameters
    ----------
    column
        The name of the column.
    op
        One of ">", ">=", "<", "<=", "==" and "!=".
    value
        The number, text, boolean or date that the column is compared with.
    """

    column: str
    op: str
    value: Value
    # Python holds True == 1. The language does not, so equality also looks at this field.
    _boolean: bool = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_boolean", isinstance(self.value, bool))


@dataclass(frozen=True)
class Between:
    """The condition `low < column <= high`. It is false where the column is missing.

    Parameters
    ----------
    column
        The name of the column.
    low, high
        The ends of the range: numbers, dates, or categories of an ordered column.
    low_closed, high_closed
        Whether that end itself belongs to the range.
    """

    column: str
    low: Value
    high: Value
    low_closed: bool = False
    high_closed: bool = True


@dataclass(frozen=True)
class InSet:
    """`column in {...}` or `column not in {...}`. Both are false where the value is missing.

    Parameters
    ----------
    column
        The name of the column.
    values
        The members of the set. There must be at least one.
    negated
        True for `not in`.
    """

    column: str
    values: tuple[Value, ...]
    negated: bool = False
    _booleans: tuple[bool, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_booleans", tuple(isinstance(v, bool) for v in self.values))


@dataclass(frozen=True)
class IsMissing:
    """`column is missing` or `column is not missing`.

    Parameters
    ----------
    column
        The name of the column.
    negated
        True for `is not missing`.
    """

    column: str
    negated: bool = False


@dataclass(frozen=True)
class Ramp:
    """`column goes from start to end`, a condition whose truth rises in a line from 0 to 1.

    It is flat beyond both ends, and 0 where the column is missing or holds a special code.

    Parameters
    ----------
    column
        The name of a column of numbers or dates.
    start, end
        The values at which the truth is 0 and 1. Either may be the larger.
    """

    column: str
    start: Value
    end: Value


@dataclass(frozen=True)
class Predicate:
    """A named truth value: the head of some implications, or else an input.

    Parameters
    ----------
    name
        The head's name, or that of a column of booleans or of truths from 0 to 1.
    """

    name: str


@dataclass(frozen=True)
class Not:
    """`~operand`, whose truth is one minus that of the operand.

    Parameters
    ----------
    operand
        The formula to negate.
    """

    operand: Formula


@dataclass(frozen=True)
class And:
    """`a & b & ...`. Of graded truths it gives `max(0, 1 - sum(1 - x))`.

    Parameters
    ----------
    operands
        The formulas that must all hold.
    """

    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Or:
    """`a | b | ...`. Of graded truths it gives `min(1, sum(x))`.

    Parameters
    ----------
    operands
        The formulas of which one must hold.
    """

    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Xor:
    """`left ^ right`. Of graded truths it gives the distance between them.

    Parameters
    ----------
    left, right
        The formulas of which exactly one must hold.
    """

    left: Formula
    right: Formula


@dataclass(frozen=True)
class Implies:
    """`left -> right`, as a truth value inside a formula.

    Parameters
    ----------
    left
        The premise.
    right
        What must hold wherever the premise does.
    """

    left: Formula
    right: Formula


@dataclass(frozen=True)
class Iff:
    """`left <-> right`. Of graded truths it gives one minus the distance between them.

    Parameters
    ----------
    left, right
        The formulas that must both hold or both fail.
    """

    left: Formula
    right: Formula


@dataclass(frozen=True)
class AtLeast:
    """`at_least(k, a, b, ...)`, which holds where `k` or more of its operands do.

    Parameters
    ----------
    k
        How many operands must hold, from 1 to their number.
    operands
        The formulas that are counted.
    """

    k: int
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Weighted:
    """`(0.8 * a & 1.2 * b, bias 1.1, product)`: an `op`, & or |, with a weight for each operand.

    Its truth may be graded even where its operands are 0 or 1.

    Parameters
    ----------
    op
        "&" or "|".
    operands
        Two or more formulas.
    weights
        For each operand, how much it counts: 0 or more, and 1 in a plain connective.
    bias
        It is 1 in a plain connective. A larger bias makes & easier to meet, and | harder.
    logic
        How the operands combine: "lukasiewicz", "product" or "goedel".
    """

    op: str
    operands: tuple[Formula, ...]
    weights: tuple[float, ...]
    bias: float = 1.0
    logic: str = LUKASIEWICZ


Condition = Compare | Between | InSet | IsMissing | Ramp
Leaf = Condition | Predicate
Formula = Leaf | Not | And | Or | Xor | Implies | Iff | AtLeast | Weighted

ALWAYS = And(())  # A conjunction of nothing is true. It is the body of a stated fact.


def children(formula: Formula) -> tuple[Formula, ...]:
    """The operands of a connective; a leaf has none."""
    match formula:
        case Not(operand):
            return (operand,)
        case And(operands) | Or(operands) | AtLeast(_, operands) | Weighted(_, operands):
            return tuple(operands)
        case Xor(left, right) | Implies(left, right) | Iff(left, right):
            return (left, right)
    return ()


def leaves(formula: Formula) -> Iterator[Leaf]:
    """The conditions and predicates of a formula, from left to right, with repeats."""
    if isinstance(formula, Leaf):
        yield formula
    for child in children(formula):
        yield from leaves(child)


def has_weights(formula: Formula) -> bool:
    """Whether any of its connectives is `Weighted`."""
    return isinstance(formula, Weighted) or any(map(has_weights, children(formula)))


def ramps_in(formula: Formula) -> list[Ramp]:
    """The ramps of a formula, from left to right, with repeats."""
    return [leaf for leaf in leaves(formula) if isinstance(leaf, Ramp)]


def split_ramp(formula: Formula) -> tuple[Ramp | None, Formula | None]:
    """A score rule's condition as what follows `as` and what follows `if`. Either may be None."""
    match formula:
        case Ramp():
            return formula, None
        case And([Ramp() as ramp, segment]):
            return ramp, segment
        case And([Ramp() as ramp, *others]) if others:
            return ramp, And(tuple(others))
    return None, formula


def takes_missing(test: Formula, following: Formula) -> bool:
    """Whether these two operands of an | are the one condition `test or missing`."""
    return isinstance(test, Compare | Between | InSet) and following == IsMissing(test.column)


def alternatives(operands: Sequence[Formula]) -> list[tuple[Formula, bool]]:
    """The operands of an |, each with whether `or missing` follows it in place of the next."""
    found: list[tuple[Formula, bool]] = []
    for operand in operands:
        if found and not found[-1][1] and takes_missing(found[-1][0], operand):
            found[-1] = found[-1][0], True
        else:
            found.append((operand, False))
    return found


def size_of(formula: Formula) -> int:
    """How many conditions a reader has to take in.

    A ramp, a range, a predicate and a test with `or missing` are one each. A set counts one for
    every four members, rounded up.
    """
    if isinstance(formula, InSet):
        return -(-len(formula.values) // MEMBERS_PER_CONDITION)
    if isinstance(formula, Or):
        return sum(size_of(operand) for operand, _ in alternatives(formula.operands))
    return 1 if isinstance(formula, Leaf) else sum(map(size_of, children(formula)))


def leaf_name(leaf: Leaf) -> str:
    """The column that a condition tests, or a predicate's name."""
    return leaf.name if isinstance(leaf, Predicate) else leaf.column


def values_of(leaf: Leaf) -> tuple[Value, ...]:
    """The values that a condition mentions."""
    match leaf:
        case Compare(_, _, value):
            return (value,)
        case Between(_, low, high):
            return (low, high)
        case Ramp(_, start, end):
            return (start, end)
        case InSet(_, values):
            return tuple(values)
    return ()


def needs_order(formula: Formula) -> bool:
    """Whether the formula asks, anywhere, if one value is below another."""
    return any(
        isinstance(leaf, Between | Ramp)
        or (isinstance(leaf, Compare) and leaf.op not in ("==", "!="))
        for leaf in leaves(formula)
    )


def with_children(formula: Formula, operands: Iterable[Formula]) -> Formula:
    """The same connective over other operands. A leaf comes back as it is."""
    match formula:
        case And() | Or():
            return type(formula)(tuple(operands))
        case AtLeast(k):
            return AtLeast(k, tuple(operands))
        case Weighted():
            return replace(formula, operands=tuple(operands))
        case Not() | Xor() | Implies() | Iff():
            return type(formula)(*operands)
    return formula


def map_leaves(formula: Formula, change: Callable[[Leaf], Formula]) -> Formula:
    """The same formula with each condition and predicate replaced by `change(leaf)`."""
    if isinstance(formula, Leaf):
        return change(formula)
    return with_children(formula, (map_leaves(child, change) for child in children(formula)))


def as_weighted(formula: Formula) -> Weighted | None:
    """An & or | with its weights written out, and None for any other formula."""
    if isinstance(formula, And | Or) and formula.operands:
        op = "&" if isinstance(formula, And) else "|"
        return Weighted(op, formula.operands, (1.0,) * len(formula.operands))
    return formula if isinstance(formula, Weighted) else None


def with_logic(formula: Formula, logic: str) -> Formula:
    """The same formula with each & and | in this logic. An `or missing` stays one condition."""

    def change(chain: Weighted) -> Formula:
        is_one_condition = chain.op == "|" and len(alternatives(chain.operands)) == 1
        return chain if is_one_condition else replace(chain, logic=logic)

    return map_chains(formula, change)


def map_chains(formula: Formula, change: Callable[[Weighted], Formula]) -> Formula:
    """The same formula with each & and |, inner ones first, replaced by `change(it)`."""
    formula = with_children(formula, (map_chains(child, change) for child in children(formula)))
    chain = as_weighted(formula)
    return formula if chain is None else change(chain)
