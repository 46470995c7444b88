"""Which way a written rule's truth moves as a monotone column rises."""

from collections.abc import Mapping
from itertools import pairwise

from syllog.errors import SyllogError
from syllog.rules import (
    Between,
    Compare,
    Formula,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Not,
    Predicate,
    Ramp,
    RuleSet,
    Xor,
    children,
    format_clauses,
    value_key,
    values_of,
)
from syllog.tables import Column

BOTH = frozenset({1, -1})


def required_signs(
    rules: RuleSet, monotone: Mapping[str, int], columns: Mapping[str, Column]
) -> list[int]:
    """For each score rule, the sign its weight needs to respect `monotone`, or 0 for either."""
    if not monotone:
        return [0] * len(rules.score_rules)
    heads: dict[str, frozenset[int]] = {rule.head: frozenset() for rule in rules.implications}

    def ways(formula: Formula) -> frozenset[int]:
        match formula:
            case Predicate(name) if name in heads:
                return heads[name]
            case Predicate(name):
                return frozenset({monotone[name]} if name in monotone else ())
            case Compare(name) | Between(name) | InSet(name) if name in monotone:
                return frozenset(way * monotone[name] for way in _ways(formula, columns[name]))
            case Ramp(name, start, end) if name in monotone:
                rises = value_key(start) < value_key(end)
                return frozenset({monotone[name] if rises else -monotone[name]})
            case Compare() | Between() | InSet() | IsMissing() | Ramp():
                return frozenset()
            case Not(operand):
                return _flipped(ways(operand))
            case Implies(left, right):
                return _flipped(ways(left)) | ways(right)
        inner = frozenset().union(*map(ways, children(formula)))
        return BOTH if inner and isinstance(formula, Xor | Iff) else inner

    before = None
    while before != heads:  # heads may read each other in any order, and in cycles
        before = dict(heads)
        for rule in rules.implications:
            heads[rule.head] |= _flipped(ways(rule.body)) if rule.negated else ways(rule.body)
    signs = []
    for condition in rules.conditions:
        if ways(condition) == BOTH:
            raise SyllogError(
                f"the kept rule `{format_clauses(condition)}` can move the score both with and "
                "against monotone; change it or drop it"
            )
        signs.append(sum(ways(condition)))
    return signs


def _ways(test: Compare | Between | InSet, column: Column) -> frozenset[int]:
    """1 if the condition can turn true as the column rises, and -1 if it can turn false."""
    if isinstance(test, Between):
        return BOTH
    if isinstance(test, Compare) and test.op not in ("==", "!="):
        return frozenset({1 if ">" in test.op else -1})
    listed = set(values_of(test))
    if column.kind in ("number", "date"):
        return frozenset() if listed <= set(column.special) else BOTH
    negated = test.negated if isinstance(test, InSet) else test.op == "!="
    holds = [(level in listed) != negated for level in column.categories or (False, True)]
    return frozenset(b - a for a, b in pairwise(holds) if a != b)


def _flipped(ways: frozenset[int]) -> frozenset[int]:
    return frozenset(-way for way in ways)
