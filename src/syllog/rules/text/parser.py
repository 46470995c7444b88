"""One line of text as a statement or a header line. Importing this module loads lark."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache, reduce
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.formula import (
    ALWAYS,
    LOGICS,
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
    as_weighted,
)
from syllog.rules.literals import unquote
from syllog.rules.statements import Implication, ScoreRule, opening
from syllog.rules.text.header_text import Attribute, Span, Word
from syllog.rules.text.syntax_errors import describe_surprise
from syllog.tables import Value

# No level of a formula leaves more entries than this on the parser's stack.
_STACK_PER_LEVEL = 16
_NUMBERS = re.compile(r"[-+.,0-9 ]+")
_COMMAS = "write numbers as 1000 or 1.5, with a comma and a space between the members of a set"


class Name(str):
    """A name, as opposed to a text value: `to price` is regression, `to "price"` is a class."""


class Multiplied(Name):
    """The target's name after a multiplier, as in `*1.35 to claims`."""


@dataclass(frozen=True)
class Directive:
    """A line that starts with @. `subject` is the name that it describes, or its one value."""

    kind: str  # The word after the @, or "format".
    subject: str = ""
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True)
class Implications:
    """The implications of one line, one for each head. `declared` marks an @open line."""

    rules: tuple[Implication, ...]
    declared: bool = False


Item = ScoreRule | Implications | Directive


class _NoArrow(Exception):
    """A formula that ends without a head, and is no stated fact either."""


class _Misspelled(Exception):
    """A token that has the right shape and no meaning, such as the 13th month."""

    def __init__(self, token: Token, problem: str) -> None:
        self.column, self.problem = token.column, problem


def parse_line(text: str, number: int) -> tuple[Item | None, str | None]:
    """What a line holds, and its comment. `number` is the line's place, for errors."""
    if (bare := text.lstrip()).startswith("#"):
        return None, _comment(bare)
    parser = _lark().parse_interactive(text)
    stack = parser.parser_state.state_stack
    names = 0
    try:
        for token in parser.iter_parse():
            # These two only refuse a hopeless line early. The exact limits are held later.
            names += token.type in ("WORD", "BACKTICKED")
            if names > 3 * limits.MAX_CONDITIONS:
                raise _Misspelled(token, limits.TOO_WIDE)
            if len(stack) > _STACK_PER_LEVEL * limits.MAX_DEPTH:
                raise _Misspelled(token, limits.TOO_DEEP)
            if token.type == "_OPEN_SET" and _has_commas_in_numbers(text, token.start_pos or 0):
                raise _Misspelled(token, _COMMAS)
        return parser.feed_eof()
    except _Misspelled as error:
        column, problem = error.column, error.problem
    except _NoArrow:
        column = len(text.rstrip()) + 1
        problem = "expected '->' and a head; a stated fact is only a name, such as rain or ~snow"
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        start = len(text) if at_end else error.column - 1
        column, problem = start + 1, describe_surprise(text, start, _expected(text[:start]))
    raise SyllogError(f"line {number}, column {column}: {problem}")


def _comment(text: str) -> str:
    """Tabs and no-break spaces become plain ones, which would else be printed as escapes."""
    return re.sub(r"[^\S ]", " ", text[1:]).strip()


def _has_commas_in_numbers(text: str, start: int) -> bool:
    """Whether the set here is like {1,000} or {1,5, 2,5}, and not like {1,2,3}."""
    members = _NUMBERS.match(text, start + 1)
    return bool(members and re.search(r"\d,\d" if ", " in members[0] else r"\d,0\d", members[0]))


def _expected(good_start: str) -> Iterable[str]:
    # Parsed afresh, because LALR may reduce on a wrong token and so forget some of the options.
    parser = _lark().parse_interactive(good_start)
    parser.exhaust_lexer()
    return parser.accepts()


@cache
def _lark() -> Lark:
    grammar = files("syllog.rules.text").joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, start="line", parser="lalr", lexer="basic", transformer=_Builder())


def _unquote(token: Token) -> str:
    try:
        return unquote(token)
    except ValueError:
        raise _Misspelled(token, r"expected one of JSON's escapes after \; write \\") from None


def _as_head(stated: Formula) -> tuple[str, bool]:
    """The name in a stated fact, and whether it is negated."""
    match stated:
        case Predicate(name):
            return name, False
        case Not(Predicate(name)):
            return name, True
    raise _NoArrow


def _chain(kind: type[And | Or], terms: tuple[Formula, ...]) -> Formula:
    """An & or an | of these terms, which takes over the weight of each `0.8 * a` among them.

    A weight that no connective takes over stays in the formula, and a later check refuses it.
    """
    pairs = [
        (term.operands[0], term.weights[0])
        if isinstance(term, Weighted) and term.op == "*"
        else (term, 1)
        for term in terms
    ]
    operands, weights = zip(*pairs, strict=True)
    if set(weights) == {1}:
        return kind(operands)
    return Weighted("&" if kind is And else "|", operands, weights)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def line(self, item: Item | None, comment: Token | None) -> tuple[Item | None, str | None]:
        return item, None if comment is None else _comment(comment)

    def score_rule(
        self, weights: Any, _: Token | None, ramp: Ramp | None, condition: Formula | None
    ) -> ScoreRule:
        if ramp is None or condition is None:
            return ScoreRule(weights, ramp or condition)
        segment = condition.operands if isinstance(condition, And) else (condition,)
        return ScoreRule(weights, And((ramp, *segment)))

    def weights(self, *pairs: tuple[Value, float]) -> tuple[tuple[Value, float], ...]:
        return pairs

    def weight(self, number: Token, output: Value) -> tuple[Value, float]:
        return output, float(number)

    def multiplier(self, number: Token, output: Name) -> tuple[Value, float]:
        if not 1e-300 <= float(number) <= 1e300:
            raise _Misspelled(number, "expected a multiplier above 0, such as *0.8 or *1.35")
        return Multiplied(output), math.log(float(number))

    def implication(
        self, confidence: Token | None, body: Formula, *heads: tuple[str, bool]
    ) -> Implications:
        return Implications(tuple(Implication(body, *x, float(confidence or 1)) for x in heads))

    def head(self, tilde: Token | None, name: Name) -> tuple[str, bool]:
        return str(name), tilde is not None

    def facts(self, confidence: Token | None, stated: Formula) -> Implications:
        parts = stated.operands if isinstance(stated, And) else (stated,)
        return self.implication(confidence, ALWAYS, *map(_as_head, parts))

    def opening(self, *names: Name) -> Implications:
        return Implications(tuple(opening(str(name)) for name in names), declared=True)

    def iff(self, left: Formula, right: Formula) -> Formula:
        return Iff(left, right)

    def implies(self, left: Formula, right: Formula) -> Formula:
        return Implies(left, right)

    def disjunction(self, *operands: Formula) -> Formula:
        return _chain(Or, operands)

    def exclusion(self, *operands: Formula) -> Formula:
        return reduce(Xor, operands)

    def conjunction(self, *operands: Formula) -> Formula:
        return _chain(And, operands)

    def weighted(self, weight: Token, operand: Formula) -> Formula:
        return Weighted("*", (operand,), (self.number(weight),))

    def option(self, word: Token, number: Token | None) -> tuple[Token, dict[str, Any]]:
        if word == "bias" and number is not None:
            return word, {"bias": self.number(number)}
        if word in LOGICS and number is None:
            return word, {"logic": str(word)}
        raise _Misspelled(word, "expected `product`, `goedel`, or a bias such as `bias 1.2`")

    def with_options(self, formula: Formula, *options: tuple[Token, dict[str, Any]]) -> Formula:
        if (chain := as_weighted(formula)) is None:
            raise _Misspelled(options[0][0], "only & and | take a bias or a logic")
        return reduce(lambda chain, option: replace(chain, **option[1]), options, chain)

    def negation(self, _: Token, operand: Formula) -> Formula:
        return Not(operand)

    def at_least(self, count: Token, *operands: Formula) -> Formula:
        k = self.number(count)
        if not isinstance(k, int):
            raise _Misspelled(count, "expected a whole number")
        return AtLeast(k, operands)

    def predicate(self, name: Name) -> Formula:
        return Predicate(str(name))

    def compare(self, column: Name, op: Token, value: Value) -> Formula:
        return Compare(str(column), str(op), value)

    def between(self, low: Value, first: Token, name: Name, second: Token, high: Value) -> Formula:
        return Between(str(name), low, high, first == "<=", second == "<=")

    def in_set(self, column: Name, negation: Token | None, values: tuple[Value, ...]) -> Formula:
        return InSet(str(column), values, negation is not None)

    def ramp(self, column: Name, _goes: Token, _from: Token, start: Value, end: Value) -> Formula:
        return Ramp(str(column), start, end)

    def or_missing(self, test: Compare | Between | InSet, *_: Token) -> Formula:
        return Or((test, IsMissing(test.column)))

    def is_missing(self, column: Name, negation: Token | None, _: Token) -> Formula:
        return IsMissing(str(column), negation is not None)

    def format(self, version: Token) -> Directive:
        return Directive("format", str(version))

    def target(self, name: Name, *attributes: Attribute) -> Directive:
        return Directive("target", str(name), attributes)

    def column(self, name: Name, *attributes: Attribute) -> Directive:
        return Directive("column", str(name), attributes)

    def constraint(self, name: Name, *attributes: Attribute) -> Directive:
        return Directive("constraint", str(name), attributes)

    def survival(self, name: Name, *attributes: Attribute) -> Directive:
        return Directive("survival", str(name), attributes)

    def record(self, kind: Token, name: Name, *attributes: Attribute) -> Directive:
        return Directive(kind.removeprefix("@"), str(name), attributes)

    def training(self, *attributes: Attribute) -> Directive:
        return Directive("training", "", attributes)

    def read(self, *attributes: Attribute) -> Directive:
        return Directive("read", "", attributes)

    def fit(self, attribute: Attribute) -> Directive:
        return Directive("fit", "", (attribute,))

    def covers(self, _: Token | None, checksums: Token) -> Directive:
        return Directive("covers", _unquote(checksums))

    def end(self) -> Directive:
        return Directive("end")

    def attribute(self, *parts: Any) -> Attribute:
        return tuple(Word(str(part)) if isinstance(part, Token) else part for part in parts)

    def span(self, low: Value, high: Value) -> Span:
        return Span(low, high)

    def set(self, *values: Value) -> tuple[Value, ...]:
        return values

    def name(self, token: Token) -> Name:
        return Name(_unquote(token) if token.type == "BACKTICKED" else token)

    def number(self, token: Token) -> float:
        number = float(token)
        if math.isinf(number) and not token.endswith("inf"):
            raise _Misspelled(token, "expected a number that fits float64; write inf")
        digits = token.lstrip("+-")
        if not digits.isdigit():
            return number
        return int(digits.lstrip("0") or 0) * (-1 if number < 0 else 1)

    def string(self, token: Token) -> str:
        return _unquote(token)

    def moment(self, token: Token) -> date:
        try:
            return (datetime if ":" in token else date).fromisoformat(str(token))
        except ValueError:
            problem = "expected a date such as 2024-01-31 or 2024-01-31T09:30:00"
            raise _Misspelled(token, problem) from None

    def true(self, _: Token) -> bool:
        return True

    def false(self, _: Token) -> bool:
        return False
