"""Removing what is redundant from a formula, without changing its value for any input.

Tests are 0 or 1 and obey Boolean algebra. Predicates and ramps may be graded, and under the
Lukasiewicz connectives `p & p` is not `p`, so whatever holds one of those is never merged.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

from syllog.rules.domains import Domain
from syllog.rules.formula import (
    LUKASIEWICZ,
    And,
    AtLeast,
    Formula,
    Implies,
    InSet,
    IsMissing,
    Leaf,
    Not,
    Or,
    Predicate,
    Ramp,
    Weighted,
    children,
    has_weights,
    leaf_name,
    leaves,
    with_children,
)
from syllog.rules.literals import value_key
from syllog.rules.normalise.one_column import membership, merge_tests


def simplify(formula: Formula, domains: Mapping[str, Domain]) -> Formula:
    """An equal formula with no redundant condition. One that can never hold is left to be seen."""
    while (simpler := _pass(formula, domains)) != formula:
        formula = simpler
    return formula


def shape(formula: Formula) -> Hashable:
    """Equal for formulas that differ only in the order of operands, where order does not matter."""
    if isinstance(formula, Leaf):
        return formula
    operands = [shape(child) for child in children(formula)]
    if isinstance(formula, Implies):
        return tuple(operands)
    if isinstance(formula, Weighted):
        terms = Counter(zip(operands, formula.weights, strict=True))
        return formula.op, formula.bias, formula.logic, frozenset(terms.items())
    counts = frozenset(Counter(operands).items())
    return type(formula).__name__, formula.k if isinstance(formula, AtLeast) else 0, counts


def _pass(formula: Formula, domains: Mapping[str, Domain]) -> Formula:
    formula = with_children(formula, (_pass(child, domains) for child in children(formula)))
    match formula:
        case InSet(column, values, negated):
            distinct = {value_key(value): value for value in values}.values()
            ordered = domains[column].column.ordered
            key = domains[column].position if ordered else value_key
            return membership(column, sorted(distinct, key=key), negated)
        case Not(Not(operand)):
            return operand
        case Not(IsMissing(column, negated)):
            return IsMissing(column, not negated)
        case AtLeast(k, operands):
            return AtLeast(int(k), operands)
        case Weighted(op, operands, weights, bias, logic):
            if {*weights, bias} == {1} and logic == LUKASIEWICZ:
                return (And if op == "&" else Or)(operands)
            return Weighted(op, operands, tuple(map(float, weights)), float(bias), logic)
        case And() | Or():
            return _simplify_chain(formula, domains)
    return formula


def _simplify_chain(chain: And | Or, domains: Mapping[str, Domain]) -> Formula:
    kind = type(chain)
    flat = [part for operand in chain.operands for part in _parts(operand, kind)]
    operands = _drop_absorbed(_merge_columns(flat, kind, domains), Or if kind is And else And)
    return operands[0] if len(operands) == 1 else kind(tuple(operands))


def _merge_columns(
    operands: Sequence[Formula], kind: type[And | Or], domains: Mapping[str, Domain]
) -> list[Formula]:
    """Merge the operands that test one and the same column, at the place of the first."""
    groups: dict[str | int, list[Formula]] = defaultdict(list)
    for place, operand in enumerate(operands):
        columns = {leaf_name(leaf) for leaf in leaves(operand)}
        groups[columns.pop() if len(columns) == 1 and _is_crisp(operand) else place].append(operand)
    places = {id(operand): place for place, operand in reversed(list(enumerate(operands)))}
    placed = []
    for column, group in groups.items():
        merged = merge_tests(group, kind, domains[str(column)]) if len(group) > 1 else group
        first = places[id(group[0])]
        placed += [(places.get(id(operand), first), operand) for operand in merged]
    return [operand for _, operand in sorted(placed, key=lambda pair: pair[0])]


def _drop_absorbed(operands: Sequence[Formula], dual: type[And | Or]) -> list[Formula]:
    """`a & a` and `a & (a | b)` are `a`, and likewise with & and | exchanged, for crisp `a`."""
    parts = [frozenset(map(shape, _parts(operand, dual))) for operand in operands]
    crisp = [place for place, operand in enumerate(operands) if _is_crisp(operand)]

    def is_absorbed(place: int) -> bool:
        mine = parts[place]
        return any(parts[at] < mine or (at < place and parts[at] == mine) for at in crisp)

    return [operand for place, operand in enumerate(operands) if not is_absorbed(place)]


def _parts(formula: Formula, kind: type[And | Or]) -> Sequence[Formula]:
    return formula.operands if isinstance(formula, kind) else (formula,)


def _is_crisp(formula: Formula) -> bool:
    has_graded_leaves = any(isinstance(leaf, Predicate | Ramp) for leaf in leaves(formula))
    return not (has_graded_leaves or has_weights(formula))
