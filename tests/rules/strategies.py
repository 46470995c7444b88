"""Random rule sets over the whole language, with awkward names and values, and rows for them."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from syllog.rules import (
    And,
    AtLeast,
    Between,
    Compare,
    Header,
    Iff,
    Implication,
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
from syllog.tables import Column
from tests.rules.naive import comparable

AWKWARD_TEXT = [
    *("", " ", "1", "1.0", "true", "inf", "if", "to", "in", "is", "not", "missing", "at_least"),
    *("as", "goes", "from", "or", "Together"),
    *("info", "iffy", "end", "@end", "target", "2020-01-01", "a b", "x > 3", "a -> b", "x²"),
    *("`", '"', "\\", "\\`", '\\"', "\\n", "#", "a # covers 5%", "<b>&", "crème", "年齢", "🙂"),
    *("\n", "\r\n", "\n@end\n", "\t", "\x00", "\x1b[31m", "\x7f", "\x85", "\xa0", "\u2028"),
    *("\u2029", "\u202e", "\ufeff", "\udc80", "\U000e0001"),
]
NUMBERS = [0, -0.0, 1, 1.0, 2, 2.5, -3, 0.1, 1e-7, 5e-324, 1e16, 10**22, 1.7976931348623157e308]
MOMENTS = [
    date(1, 1, 1),
    date(2020, 1, 1),
    date(9999, 12, 31),
    datetime(2020, 1, 1),
    datetime(2020, 1, 1, 12, 30),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2020, 1, 1, 1, tzinfo=timezone(timedelta(hours=1))),
    datetime(2020, 1, 1, tzinfo=timezone(-timedelta(hours=3, minutes=30))),
]

texts = st.sampled_from(AWKWARD_TEXT) | st.text(max_size=4)
numbers = st.sampled_from([*NUMBERS, math.inf, -math.inf]) | st.floats(allow_nan=False)
moments = st.sampled_from(MOMENTS)
values = st.one_of(st.sampled_from([1, 1.0, True, "1", 0, False]), texts, numbers, moments)
weights = st.sampled_from([1, -1, 0.5, 0.0, 0.1, 0.2, 1e-12, 12500.0]) | st.floats(-5, 5)
shares = st.sampled_from([0.0, 0.25, 0.5, 0.75, 1.0, 1.0, 1.0]) | st.floats(0, 1)
comments = st.lists(texts, max_size=1).map(tuple)


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@dataclass
class Case:
    statements: list
    header: Header
    rows: list
    orders: dict
    special: set


def conditions(name, pool, has_order):
    value, flag, column = st.sampled_from(pool), st.booleans(), st.just(name)
    ops = ["==", "!=", *([">", ">=", "<", "<="] if has_order else [])]
    return st.one_of(
        st.builds(Compare, column, st.sampled_from(ops), value),
        st.builds(InSet, column, st.lists(value, min_size=1, max_size=3).map(tuple), flag),
        st.builds(IsMissing, column, flag),
        st.builds(lambda x: Or((Compare(name, ops[-1], x), IsMissing(name))), value),
        *([st.builds(Between, column, value, value, flag, flag)] if has_order else []),
    )


def ramps(name, kind):
    """Rising and falling ones, with ends on both sides of most values and of the special code."""
    days = [date(1969, 1, 1), date(2020, 1, 1), datetime(2020, 1, 2, 6), date(2024, 1, 1)]
    ends = st.sampled_from(days if kind == "date" else [-10, -7, -3, 0, 0.3, 2.5, 4, 1e22])
    return st.lists(ends, min_size=2, max_size=2, unique=True).map(lambda x: Ramp(name, *x))


@st.composite
def formulas(draw, leaves, depth=3):
    kind = draw(st.sampled_from([None, None, And, And, Or, Or, Not, Xor, Implies, Iff, AtLeast]))
    if kind is None or not depth:
        return draw(leaves)
    size = {Not: 1, Xor: 2, Implies: 2, Iff: 2}.get(kind) or draw(st.integers(1, 3))
    operands = tuple(draw(formulas(leaves, depth - 1)) for _ in range(size))
    if kind is AtLeast:
        return AtLeast(draw(st.integers(1, size)), operands)
    return kind(operands) if kind in (And, Or) else kind(*operands)


@st.composite
def columns(draw, name):
    """A column, the values that rules may mention, and the further ones that rows may hold."""
    kind = draw(st.sampled_from(["number", "category", "date", "boolean"]))
    source = {"number": numbers, "date": moments, "boolean": st.booleans()}.get(kind, values)
    pool = draw(st.lists(source, min_size=1, max_size=3, unique_by=comparable))
    others = [None, draw(source)]
    if kind == "category":
        return Column(name, kind, tuple(pool), draw(st.booleans())), pool, others
    if kind == "number":
        facts = {"low": float(min(pool)), "high": float(max(pool)), "spread": draw(shares)}
        return Column(name, kind, special=(-7.0,), whole=True, **facts), pool, [*others, -7]
    return Column(name, kind, has_missing=draw(st.booleans())), pool, others


@st.composite
def cases(draw):
    names = draw(st.lists(texts, min_size=8, max_size=8, unique=True))
    # An absent predicate that is spelled nearly like another name would be refused as a slip.
    target, graded, unknown, heads = names[0], names[1], f"no evidence on {names[2]}", names[3:5]
    cells, declared, leaves = {graded: st.none() | shares}, [], []
    slopes = []
    for name in names[5 : draw(st.integers(6, 8))]:
        column, pool, others = draw(columns(name))
        # A table, like a dict, cannot hold both true and 1 in one column.
        cells[name] = st.sampled_from(list(dict.fromkeys([*pool, *others])))
        leaves.append(conditions(name, pool, column.ordered or column.kind in ("number", "date")))
        if column.kind == "category" or draw(st.booleans()):
            declared.append(column)
        if column.kind in ("number", "date"):
            slopes.append(ramps(name, column.kind))
        if column.kind == "boolean":
            leaves.append(st.just(Predicate(name)))
    if draw(st.booleans()):
        leaves.append(st.sampled_from([Predicate(graded), Predicate(graded), Predicate(unknown)]))

    statements = []
    for head in heads[: draw(st.integers(0, 2))]:
        body, negated = (
            formulas(st.one_of(leaves + slopes), 2),
            st.sampled_from([False, False, True]),
        )
        rule = st.builds(Implication, body, st.just(head), negated, shares, comments)
        statements += draw(st.lists(rule, min_size=1, max_size=2))
        leaves.append(st.just(Predicate(head)))

    labels = st.lists(values, min_size=2, max_size=3, unique_by=comparable).map(tuple)
    classes = draw(labels | labels | st.none())
    pairs = st.tuples(st.sampled_from(classes or [target]), weights)
    scored = st.lists(pairs, min_size=1, max_size=2).map(tuple)
    rule = st.builds(ScoreRule, scored, formulas(st.one_of(leaves)), st.none() | shares, comments)
    statements += draw(st.lists(rule, min_size=1, max_size=3))
    if slopes:
        ramp = st.one_of(slopes)
        sloped = ramp | st.builds(And, st.tuples(formulas(st.one_of(leaves), 1), ramp))
        statements += draw(st.lists(st.builds(ScoreRule, scored, sloped, shares), max_size=2))
    statements += draw(st.lists(st.builds(ScoreRule, scored), max_size=2))
    threshold = draw(shares) if len(classes or ()) == 2 else 0.5
    rows = draw(st.lists(st.fixed_dictionaries(cells), min_size=3, max_size=5))
    orders = {column.name: column.categories for column in declared if column.ordered}
    special = {(column.name, code) for column in declared for code in column.special}
    header = Header(target, classes, tuple(declared), threshold)
    return Case(statements, header, rows, orders, special)
