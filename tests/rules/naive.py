"""The language's meaning, one row at a time, with none of the package's evaluation code."""

import math
import operator
from datetime import UTC, date, datetime
from fractions import Fraction

from syllog.rules import (
    And,
    AtLeast,
    Between,
    Compare,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Not,
    Or,
    Predicate,
    Ramp,
    ScoreRule,
    Xor,
)

ORDER = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def comparable(value):
    if isinstance(value, bool | str):
        return type(value).__name__, value
    if isinstance(value, datetime):
        return "date", (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    if isinstance(value, date):
        return comparable(datetime(value.year, value.month, value.day))
    return "number", float(value)


def holds(condition, cell, order):
    """`order` lists an ordered column's categories."""
    if isinstance(condition, IsMissing):
        return (cell is None) != condition.negated
    if cell is None:
        return False
    match condition:
        case InSet(_, values, negated):
            return (comparable(cell) in map(comparable, values)) != negated
        case Between(name, low, high, low_closed, high_closed):
            above = Compare(name, ">=" if low_closed else ">", low)
            below = Compare(name, "<=" if high_closed else "<", high)
            return holds(above, cell, order) and holds(below, cell, order)
        case Compare(_, "==" | "!=" as op, value):
            return (comparable(cell) == comparable(value)) == (op == "==")
    mine, theirs = comparable(cell), comparable(condition.value)
    if order:
        ranks = [comparable(category) for category in order]
        return mine in ranks and ORDER[condition.op](ranks.index(mine), ranks.index(theirs))
    return ORDER[condition.op](mine, theirs)


def clip(x):
    return min(1.0, max(0.0, x))


def along(ramp, cell):
    """How far the cell is from the ramp's start to its end, in exact arithmetic."""
    x, start, end = map(position, (cell, ramp.start, ramp.end))
    if math.isinf(x):
        return float((x > 0) == (end > start))
    return float(clip((Fraction(x) - Fraction(start)) / (Fraction(end) - Fraction(start))))


def position(value):
    return comparable(value)[1]


def bounds(formula, row, heads, orders, special=()):
    """`special` holds a pair of a column and a value for each special code."""

    def of(part):
        return bounds(part, row, heads, orders, special)

    match formula:
        case Predicate(name) if name in heads:
            return heads[name]
        case Predicate(name):
            return (float(row[name] or 0),) * 2 if name in row else (0.0, 1.0)
        case Ramp(name):
            is_silent = row[name] is None or (name, row[name]) in special
            return (0.0 if is_silent else along(formula, row[name]),) * 2
        case Not(operand):
            low, high = of(operand)
            return 1 - high, 1 - low
        case And(operands):
            return of(AtLeast(len(operands), operands))
        case Or(operands):
            return of(Not(And(tuple(map(Not, operands)))))
        case AtLeast(k, operands):
            return tuple(clip(sum(side) - k + 1) for side in zip(*map(of, operands), strict=True))
        case Implies(left, right):
            return of(Not(And((left, Not(right)))))
        case Iff(left, right):
            return tuple(map(min, of(Implies(left, right)), of(Implies(right, left))))
        case Xor(left, right):
            return of(Not(Iff(left, right)))
    return (float(holds(formula, row[formula.column], orders.get(formula.column))),) * 2


def head_bounds(implications, row, orders, special=()):
    """For implications in which each head reads only those defined before it."""
    heads = {}
    for head in dict.fromkeys(rule.head for rule in implications):
        own = [
            (r, bounds(r.body, row, heads, orders, special)) for r in implications if r.head == head
        ]
        lower = [clip(low + r.confidence - 1) for r, (low, _) in own if not r.negated]
        upper = [high for r, (_, high) in own if not r.negated]
        caps = [1 - clip(low + r.confidence - 1) for r, (low, _) in own if r.negated]
        heads[head] = max(lower, default=0.0), min([max(upper, default=1.0), *caps])
    return heads


def scores(statements, outputs, row, orders, special=()):
    heads = head_bounds(
        [s for s in statements if not isinstance(s, ScoreRule)], row, orders, special
    )
    totals = {comparable(output): 0.0 for output in outputs}
    for rule in (s for s in statements if isinstance(s, ScoreRule)):
        truth = (
            1 if rule.condition is None else bounds(rule.condition, row, heads, orders, special)[0]
        )
        for output, weight in rule.weights:
            totals[comparable(output)] += weight * truth
    return list(totals.values())
