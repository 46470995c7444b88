"""Formulas as plain operations on columns, which prediction runs and each export spells."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, assert_never

from syllog.errors import SyllogError
from syllog.rules.domains import Domain, Reading
from syllog.rules.formula import (
    And,
    AtLeast,
    Between,
    Compare,
    Formula,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Not,
    Or,
    Predicate,
    Ramp,
    Weighted,
    Xor,
    children,
    split_ramp,
)
from syllog.tables import Value

ORDER = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
INFIX = frozenset({"+", "-", "*", "/", "and", "or", "==", "!=", *ORDER})
TESTS = frozenset({"and", "or", "not", "in", "not in", "missing", "false", "==", "!=", *ORDER})
# Parsers refuse long chains and deep nests: SQLite's takes 100 levels and 1,000 operands in all.
WIDEST, DEEPEST = 50, 10


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """A value for each row. Besides `INFIX`, which work from left to right, `op` is one of:

    cell (`detail` is its name and `Reading`), constant, false (of the column in `detail`),
    missing, not, max, min, exp, in and not in (of the values in `detail`), if (test, then, else),
    and first: the label in `detail` of the first operand that holds, or the last label. A cell
    that holds one of its `missing_codes` is missing.
    """

    graph: Graph
    op: str
    operands: tuple[Term, ...]
    detail: Any

    @property
    def missing_codes(self) -> tuple[Value, ...]:
        """The values, such as -999, that the model takes for missing in the column of a cell."""
        domain = self.graph.domains.get(self.detail[0])  # An input predicate may have none.
        return domain.missing_codes if domain else ()

    @property
    def comparable_codes(self) -> list[Value]:
        """The `missing_codes` that a cell can equal: texts if it is read as text, else the rest."""
        is_text = self.detail[1] == "text"
        return [code for code in self.missing_codes if isinstance(code, str) == is_text]

    def __add__(self, other: Term | float) -> Term:
        return self.graph.chain("+", [self, other]) if self.graph.matters(other) else self

    def __sub__(self, other: Term | float) -> Term:
        return self.graph.term("-", self, other) if self.graph.matters(other) else self

    def __rsub__(self, other: float) -> Term:
        return self.graph.term("-", other, self)

    def __mul__(self, other: Term | float) -> Term:
        return self.graph.term("*", other, self)

    __rmul__ = __mul__


class Graph:
    """Terms in an order in which they can be computed. Asking twice for one gives the same.

    It has the few array functions that inference needs, so it can stand in for NumPy there.
    """

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.domains = domains
        self.heads: dict[str, Term] = {}
        self.titles: dict[Term, str] = {}
        self._terms: dict[tuple[Any, ...], Term] = {}

    def term(self, op: str, *operands: Term | Value, detail: Any = None) -> Term:
        parts = tuple(
            x if isinstance(x, Term) else self.term("constant", detail=x) for x in operands
        )
        key = (op, parts, repr(detail))  # As text, true is not 1.
        return self._terms.setdefault(key, Term(self, op, parts, detail))

    def titled(self, title: str, term: Term) -> Term:
        """The term, which is now computed in a step of its own, under a name like `title`."""
        if term.op != "constant":
            self.titles.setdefault(term, title)
        return term

    def chain(self, op: str, operands: Sequence[Term | float]) -> Term:
        """`op` over any number of operands, from left to right."""
        first, *rest = operands
        if isinstance(first, Term) and first.op == op and first not in self.titles:
            first, rest = first.operands[0], [*first.operands[1:], *rest]
        for at in range(0, len(rest), WIDEST):
            first = self.term(op, first, *rest[at : at + WIDEST])
        return first if isinstance(first, Term) else self.term("constant", detail=first)

    def matters(self, addend: Term | float) -> bool:
        """Whether adding this changes a sum, which the constant 0 does not."""
        return (addend.detail if isinstance(addend, Term) else addend) != 0

    def cell(self, name: str, reading: Reading | None = None) -> Term:
        """The term that reads a column, by default as its domain says."""
        detail = (name, reading or self.domains[name].reading)
        return self.titled(name, self.term("cell", detail=detail))

    def truth(self, test: Term) -> Term:
        """A test as a number: 1 where it holds, and else 0."""
        return self.term("if", test, 1, 0)

    def define(self, head: str, bodies: Iterable[Formula]) -> None:
        """Let a crisp head hold wherever one of these formulas does."""
        self.heads[head] = self.titled(head, self.test(Or(tuple(bodies))))

    def test(self, formula: Formula) -> Term:
        """Whether a crisp formula holds. Its predicates are `heads` or boolean columns.

        With `ramp`, this is the one place that says what each kind of condition means. Prediction
        runs these terms, and every export spells them.
        """
        operands = [self.test(child) for child in children(formula)]
        match formula:
            case Predicate(name):
                return self.heads.get(name) or self._member(name, [True])
            case Compare(column, "==" | "!=" as op, value):
                return self._member(column, [value], op == "!=")
            case Compare(column, op, value):
                return self._bound(column, op, value)
            case Between(column, low, high, low_closed, high_closed):
                above = self._bound(column, ">=" if low_closed else ">", low)
                below = self._bound(column, "<=" if high_closed else "<", high)
                return self.term("and", above, below)
            case InSet(column, values, negated):
                return self._member(column, values, negated)
            case IsMissing(column, negated):
                missing = self.term("missing", self.cell(column))
                return self.term("not", missing) if negated else missing
            case Not():
                return self.term("not", *operands)
            case And() | Or():
                return self.chain("and" if isinstance(formula, And) else "or", operands)
            case Xor() | Iff():
                op = "!=" if isinstance(formula, Xor) else "=="
                return self.term(op, *map(self.truth, operands))
            case Implies():
                return self.term("or", self.term("not", operands[0]), operands[1])
            case AtLeast(k):
                return self.term(">=", self.chain("+", [*map(self.truth, operands)]), k)
            case Weighted() | Ramp():
                raise TypeError("a ramp or a weighted connective is not crisp")
        assert_never(formula)

    def ramp(self, formula: Formula) -> Term:
        """The truth of a ramp, alone or within a crisp segment, outside which it is 0.

        The value is held between the ends before any arithmetic. So nothing overflows, and the
        truth at the far end is exactly 1.
        """
        ramp, segment = split_ramp(formula)
        assert ramp is not None
        domain, cell = self.domains[ramp.column], self.cell(ramp.column)
        start, end = domain.position(ramp.start), domain.position(ramp.end)
        op = ">" if start < end else "<"
        tests = [self.term(op, cell, ramp.start)]  # A missing value fails this too.
        if codes := [code for code in domain.column.special if ORDER[op](code, start)]:
            tests.append(self._member(ramp.column, codes, negated=True))
        if segment is not None:
            tests.append(self.test(segment))
        held = self.clip(cell, min(start, end), max(start, end))
        distance = held - start if start < end else start - held
        return self.term(
            "if", self.chain("and", tests), self.term("/", distance, abs(end - start)), 0
        )

    def clip(self, term: Term, low: float, high: float) -> Term:
        return self.term("min", self.term("max", term, low), high)

    def maximum(self, left: Term, right: Term) -> Term:
        return left if left is right else self.chain("max", [left, right])

    def minimum(self, left: Term, right: Term) -> Term:
        return left if left is right else self.chain("min", [left, right])

    def zeros_like(self, term: Term) -> Term:
        return self.term("constant", detail=0)

    def zeros(self, shape: tuple[()]) -> Term:
        return self.term("constant", detail=0)

    def needed(self, outputs: Iterable[Term]) -> list[Term]:
        """The terms that the outputs depend on, each after its operands."""
        live = set(outputs)
        for term in reversed(self._terms.values()):
            if term in live:
                live.update(term.operands)
        return [term for term in self._terms.values() if term in live]

    def _bound(self, column: str, op: str, value: Value) -> Term:
        domain = self.domains[column]
        if not domain.is_coded:
            return self.term(op, self.cell(column), value)
        levels, limit = domain.column.categories, domain.position(value)
        return self._member(column, [x for x in levels if ORDER[op](domain.position(x), limit)])

    def _member(self, column: str, values: Sequence[Value], negated: bool = False) -> Term:
        if not values:
            return self.term("false", detail=column)
        return self.term("not in" if negated else "in", self.cell(column), detail=tuple(values))


def refuse_mixed(name: str, reading: Reading, target: str) -> None:
    if reading == "mixed":
        raise SyllogError(
            f"column {name!r} has categories of several types, which {target} cannot hold; "
            "make them all text, or export to Python"
        )


def refuse_characters(text: str, target: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise SyllogError(f"{target} cannot hold a character of {text!r}; export to Python")


Step = dict[str, str]


def spell(
    outputs: Sequence[Term],
    words: Callable[[Term, list[str]], str],
    prefix: str = "",
    taken: Iterable[str] = (),
) -> tuple[list[Step], list[str]]:
    """Steps of named expressions, each reading only earlier steps, and the outputs' expressions.

    `words` spells one term, given its operands' text. A term gets a name if it has a title, is used
    twice or lies deep, so the text grows no faster than the graph. Names avoid those `taken`.
    """
    graph = outputs[0].graph
    terms = graph.needed(outputs)
    uses = Counter([*outputs, *(operand for term in terms for operand in term.operands)])
    names = {name.lower(): 1 for name in taken}
    steps: list[Step] = []
    text: dict[Term, str] = {}
    depth: dict[Term, int] = {}
    ready: dict[Term, int] = {}  # The number of steps that come before its text can be used.
    for term in terms:
        parts = [
            f"({text[x]})" if depth[x] and {term.op, x.op} <= INFIX else text[x]
            for x in term.operands
        ]
        text[term] = words(term, parts)
        depth[term] = 1 + max((depth[x] for x in term.operands), default=-1)
        ready[term] = max((ready[x] for x in term.operands), default=0)
        is_shared = uses[term] > 1 and (depth[term] > 1 or len(parts) > 3)
        if term in graph.titles or is_shared or depth[term] >= DEEPEST:
            name = _free_name(prefix + graph.titles.get(term, f"part_{len(names)}"), names)
            if ready[term] == len(steps):
                steps.append({})
            steps[ready[term]][name] = text[term]
            text[term], depth[term], ready[term] = name, 0, ready[term] + 1
    return steps, [text[term] for term in outputs]


def _free_name(title: str, names: dict[str, int]) -> str:
    """A name like `title` that is not yet in `names`, to which it is added.

    For each name in use, `names` has the last number that was tried as its suffix.
    """
    name = stem = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9]+", "_", title.lower()))[:40]
    while name in names:
        names[stem] += 1
        name = f"{stem}_{names[stem]}"
    names[name] = 1
    return name
