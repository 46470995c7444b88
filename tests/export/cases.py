"""Seeded random rule sets with awkward names and values, and tables that probe their edges."""

import math
import random
import warnings
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa

from syllog import RuleSet, SyllogWarning
from syllog.files import output_names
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
    ScoreRule,
    Weighted,
    Xor,
)
from syllog.tables import Column

TEXTS = [
    *("select", "order", "a b", "it's", 'say "no"', "`", "back\\slash", "end\\", "\\'", "%s", "?"),
    *("two\nlines", "\r\n", "-- x", "/* x", "*/", "'; DROP TABLE data; --", "{0}", "a.b", "$1"),
    *("crème", "年齢", "🙂", "NaN", "null", "1", "np", "lambda", "data", "top", '"""', " "),
]
NUMBERS = [0, 1, -3, 0.1, 0.3, 2.5, 1e-7, 0.1 + 0.2, 16777217, 1e22, 1e-300, 1.5e300, math.inf]
DAYS = [date(1969, 12, 31), date(2024, 1, 31), date(2024, 3, 31), date(9999, 12, 31)]
MOMENTS = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2024, 1, 31),
    datetime(2024, 1, 31, 0, 0, 0, 1),
    datetime(2024, 3, 31, 2, 30),
]
WEIGHTS = [0.1, 0.2, -0.3, 0.85, -1.2, 0.35, 1, -1, 12500]
EXTREME = [720, -720, 800, -800, 1e300, -1e300, 1e-12]
CLASSES = [None, (0, 1), (False, True), (-1.5, 2.0, 7.0), (1, "1"), tuple(DAYS[:2])]
N_ROWS = 60


@dataclass
class Case:
    rules: RuleSet
    table: pa.Table

    def check(self, columns, tolerance=1e-9):
        """`columns` holds the prediction and then each probability, for the table's rows."""
        with warnings.catch_warnings(action="ignore", category=SyllogWarning):
            expected, probabilities = self.rules.predict_with_proba(self.table)
        found, *shares = (np.broadcast_to(np.array(x, object), len(expected)) for x in columns)
        if probabilities is None:
            assert not shares
            np.testing.assert_allclose(found.astype(float), expected, tolerance, tolerance)
            return
        for ours, theirs in zip(found.tolist(), expected.tolist(), strict=True):
            assert ours in (theirs, str(theirs)), self.rules
        shares = np.column_stack(shares).astype(float)
        np.testing.assert_allclose(shares, probabilities, 0, tolerance, err_msg=str(self.rules))

    def check_query(self, names, rows):
        """A query's result has the table's columns and then the outputs."""
        assert names == [*self.table.column_names, *output_names(self.rules.classes)]
        self.check(list(zip(*rows, strict=True))[self.table.num_columns :])


def random_case(seed):
    rng = random.Random(seed)
    names = rng.sample(TEXTS, 8)
    cells, declared, makers = {}, [], []
    for name in names[:5]:
        cells[name], column, make = _column(rng, name)
        declared += [column] if column and (column.ordered or rng.random() < 0.7) else []
        makers.append(make)

    def formula(depth):
        kind = rng.choice(
            [None, None, And, And, Or, Not, Not, Xor, Implies, Iff, AtLeast, Weighted]
        )
        if kind is None or not depth or (kind is Weighted and seed % 3):
            return rng.choice(makers)()
        size = {Not: 1, Xor: 2, Implies: 2, Iff: 2}.get(kind) or rng.randint(2, 3)
        operands = tuple(formula(depth - 1) for _ in range(size))
        if kind is Weighted:
            weights = tuple(rng.choice([0.5, 0.8, 1.2]) for _ in operands)
            logic = rng.choice(["lukasiewicz", "product", "goedel"])
            return Weighted(rng.choice("&|"), operands, weights, rng.choice([1.0, 1.1]), logic)
        if kind is AtLeast:
            return AtLeast(rng.randint(1, size), operands)
        return kind(operands) if kind in (And, Or) else kind(*operands)

    statements = []
    for head in names[5 : rng.randint(5, 7)]:
        for _ in range(rng.randint(1, 3)):
            confidence = rng.choice([1, 1, 1, 0.75])
            statements.append(Implication(formula(2), head, rng.random() < 0.15, confidence))
        makers.append(lambda head=head: Predicate(head))
    labels = [tuple(rng.sample([*TEXTS, "${env:HOME}"], count)) for count in (2, 2, 2, 4)]
    classes = rng.choice([*CLASSES, *labels])
    outputs, weights = classes or [names[7]], WEIGHTS + EXTREME * (seed % 4 == 1)
    for condition in [None, *(formula(rng.randint(0, 3)) for _ in range(rng.choice([2, 5, 12])))]:
        scored = rng.sample(outputs, rng.randint(1, min(len(outputs), 2)))
        statements.append(ScoreRule(tuple((x, rng.choice(weights)) for x in scored), condition))
    threshold = rng.choice([0.5, 0.5, 0.2, 0.9, 0, 1]) if len(classes or ()) == 2 else 0.5
    rules = RuleSet(statements, Header(names[7], classes, tuple(declared), threshold))
    return Case(rules, pa.table({"row number": range(N_ROWS), **cells}))


def _column(rng, name):
    """Its cells, what a header may say of it, and a function that makes conditions on it."""
    kind = rng.choice(
        ["number", "number", "text", "text", "codes", "date", "flag", "truth", "gaps"]
    )
    column, pool, has_order = None, [], False
    if kind == "number":
        pool = [*rng.sample(NUMBERS, 3), round(rng.random(), 6), rng.gauss(0, 1)]
        near = [math.nextafter(x, way) for x in pool if x for way in (-math.inf, math.inf)]
        values, arrow = [*pool, *pool, *near, -0.0, math.nan, -math.inf], pa.float64()
        if rng.random() < 0.4:
            values, arrow = (
                [float(np.float32(x)) for x in values if not abs(x) > 1e30],
                pa.float32(),
            )
        values = [float(x) for x in values]
        column, has_order = Column(name, "number"), True
    elif kind in ("text", "codes"):
        levels = rng.sample([*TEXTS, "${env:HOME}"] if kind == "text" else range(-2, 9), 5)
        pool, values, arrow = levels[:4], levels, pa.string() if kind == "text" else pa.int64()
        has_order = rng.random() < 0.4
        column = Column(name, "category", tuple(pool), has_order)
    elif kind == "date":
        pool, column, has_order = DAYS + MOMENTS, Column(name, "date"), True
        zoned = [moment.replace(tzinfo=UTC) for moment in MOMENTS]
        values, arrow = rng.choice(
            [(DAYS, pa.date32()), (MOMENTS, pa.timestamp("us")), (zoned, pa.timestamp("us", "UTC"))]
        )
    elif kind == "flag":
        pool, column = [False, True], Column(name, "boolean")
        values, arrow = rng.choice([(pool, pa.bool_()), ([0, 1], pa.int64())])
    else:
        shares = [0.0, 0.1, 0.25, 0.7, 1.0, math.nan]
        options = [(shares, pa.float64()), (shares, pa.float32()), ([False, True], pa.bool_())]
        values, arrow = rng.choice(options + [(["NaN", "a"], pa.string())] * (kind == "gaps"))

    def make():
        if kind == "truth" or (kind == "flag" and column and rng.random() < 0.5):
            return Predicate(name)
        form, flag = rng.random(), rng.random() < 0.5
        if form < 0.15 or not pool:
            return IsMissing(name, flag)
        if form < 0.4:
            return InSet(name, tuple(rng.sample(pool, 2)), flag)
        if form < 0.55 and has_order:
            return Between(name, *rng.sample(pool, 2), flag, rng.random() < 0.5)
        ops = ["==", "!=", *[">", ">=", "<", "<="] * has_order]
        return Compare(name, rng.choice(ops), rng.choice(pool))

    return pa.array([rng.choice([*values, None]) for _ in range(N_ROWS)], arrow), column, make


def deep_case():
    """Past what SQL parsers nest, and with sharing that doubles a naive export at each head."""
    nested = "x > 0"
    for level in range(24):
        nested = f"~(x > {level} {'|&'[level % 2]} {nested})"
    chain = "".join(f"0.99 :: h{at} ^ (h{at} & x > {at}) -> h{at + 1}\n" for at in range(12))
    many = "".join(f"+0.01 to y if x > {at / 10}\n" for at in range(450))
    rules = RuleSet.parse(f"+1 to y if {nested}\nx < 20 -> h0\n{chain}+2 to y if h12\n{many}")
    return Case(rules, pa.table({"row number": range(32), "x": [None, *range(-1, 30)]}))


def with_missing(text, *codes):
    """The rules, as a fit with these `--missing` codes would store them."""
    rules = RuleSet.parse(text)
    return RuleSet(rules.statements, replace(rules.header, reading=(("missing", codes),)))


def ramp_case(seed):
    """Rising and falling ramps, alone, in segments and in an implication, on their edge values."""
    rng = random.Random(seed)
    text = """
        @target y: classes {"a", "b", "c"}
        @read missing {"-999", "01.01.1900"}
        @column x: number, special {-7, 3}, has missing
        @column d: date, special {2024-02-29}, has missing
        +1.5 to "a" as x goes from 0 to 1
        -0.7 to "b" as x goes from 7.3 to -10
        +0.4 to "c", -0.2 to "a" as n goes from 1 to 0
        +0.9 to "c" as n goes from -2 to 5 if x <= 1 or missing
        +1.1 to "b" as d goes from 2024-03-31T02:30:00 to 1969-12-31 if n != 2 & ~(x > 3)
        -0.6 to "a" as d goes from 2024-01-01 to 2024-06-01 if warm
        +0.3 to "b" if warm
        0.9 :: x goes from -1 to 4 & ~(n goes from 3 to 9) -> warm
    """
    values = {
        "x": [-999, -7, 3, -10, 0, 1, 0.3, 2.5, 7.3, 1.5e300, -math.inf, math.inf, math.nan],
        "n": [-999, *range(-3, 8)],
        "d": [*DAYS, date(1900, 1, 1), date(2024, 2, 29), date(2001, 2, 3)],
    }
    cells = {name: rng.choices([*own, None], k=N_ROWS) for name, own in values.items()}
    return Case(RuleSet.parse(text), pa.table({"row number": range(N_ROWS), **cells}))


def fixed_cases():
    constant = RuleSet.parse('@target y: classes {"a", "b", "c"}\n+1 to "b"\n+1 to "c"')
    return [deep_case(), Case(constant, pa.table({"row number": range(3)})), tied_case()]


def link_cases():
    """Rules that multiply, and rules with a floor that some rows reach."""
    table = pa.table({"row number": range(12), "x": [None, *range(-1, 10)]})
    texts = [
        "*0.14 to y\n*1.35 to y if x <= 2 or missing\n*0.4 to y as x goes from 1 to 8",
        "@target y: number, at least 0\n+1 to y\n-3 to y as x goes from 1 to 8",
    ]
    return [Case(RuleSet.parse(text), table) for text in texts]


def tied_case():
    """Each row's weights add up to 0 as decimals, and as floats to all sorts of nearly 0."""
    rng, lines = random.Random(0), ['@target y: classes {"a", "b"}']
    for row in range(N_ROWS):
        first, second = rng.randint(1, 999), rng.randint(1, 999)
        for at, weight in enumerate([first, second, -first - second]):
            lines.append(f'{weight / 1000:+} to "b" if x{at} == {row}')
    columns = dict.fromkeys(["row number", "x0", "x1", "x2"], range(N_ROWS))
    return Case(RuleSet.parse("\n".join(lines)), pa.table(columns))


def survival_case():
    rules = RuleSet.parse(
        "*0.6 to hazard\n*3.1 to hazard as age goes from 40 to 90\n"
        '*0.52 to hazard if drug == "new"\n@survival months: event "died", 0.88 at 12, 0.7 at 24'
    )
    cells = {"age": [30, 55.5, None, 95], "drug": ["new", "old", "new", None]}
    return Case(rules, pa.table({"row number": range(4), **cells}))


CASES = [*map(random_case, range(60)), *map(ramp_case, range(2)), *fixed_cases(), survival_case()]
CASES += link_cases()
