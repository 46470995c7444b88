"""Formulas, statements and whole rule sets as text that the parser reads back unchanged."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import assert_never

from syllog.rules.formula import (
    ALWAYS,
    LUKASIEWICZ,
    And,
    AtLeast,
    Between,
    Compare,
    Formula,
    Iff,
    Implies,
    InSet,
    IsMissing,
    Leaf,
    Not,
    Or,
    Predicate,
    Ramp,
    Weighted,
    Xor,
    alternatives,
    children,
    leaf_name,
    split_ramp,
)
from syllog.rules.header import Header, Margins
from syllog.rules.literals import escape, format_name, format_number, format_set, format_value
from syllog.rules.statements import Implication, ScoreRule
from syllog.rules.text.header_text import FORMAT, format_columns, format_target
from syllog.rules.text.making_text import format_making, format_survival
from syllog.rules.text.record_text import format_record, format_training
from syllog.tables import Value

# How tightly each connective binds. The arrows always print in parentheses.
_INFIX: dict[type, tuple[str, int]] = {
    Iff: ("<->", 0),
    Implies: ("->", 0),
    Or: ("|", 1),
    Xor: ("^", 2),
    And: ("&", 3),
}
_ALIGN_UP_TO = 100  # A longer rule does not push the others' coverage out of sight.
_CHECKSUMS_WIDTH = 70  # Ten to a line.


def format_formula(formula: Formula) -> str:
    """A formula as it stands after `if` or before a statement's arrow.

    Parameters
    ----------
    formula
        A condition, a predicate or a connective.

    Examples
    --------
    >>> format_formula(Not(Compare("debt", ">", 0.4)))
    '~(debt > 0.4)'
    """
    return _format(formula, 0)


def format_clauses(condition: Formula) -> str:
    """A score rule's condition as it follows the weights: `as` its ramp, and `if` the rest."""
    clauses = zip(("as", "if"), split_ramp(condition), strict=True)
    return " ".join(f"{word} {format_formula(part)}" for word, part in clauses if part)


def format_leaf_name(leaf: Leaf) -> str:
    """What a truth value goes by: a predicate's bare name, or a condition's text."""
    return leaf.name if isinstance(leaf, Predicate) else format_formula(leaf)


def format_coverage(coverage: float) -> str:
    """A share as a percentage, with all its digits."""
    return f"{Decimal(f'{Decimal(repr(coverage)):f}e2').normalize():f}%"


def format_reach(rule: ScoreRule) -> str:
    """A rule's coverage in words. A ramp's is its mean truth, which is no share of the rows."""
    assert rule.coverage is not None
    share = format_coverage(rule.coverage)
    has_ramp = rule.condition is not None and split_ramp(rule.condition)[0] is not None
    return f"on average {share} of the weight" if has_ramp else f"covers {share}"


def format_heading(column: str | None) -> str:
    """The comment above a column's own rules or, for None, above the rules on several columns."""
    if column is None:
        return "Together"
    return column if column and column == escape(column.strip()) else format_name(column)


def format_head(rule: Implication) -> str:
    return ("~" if rule.negated else "") + format_name(rule.head)


def format_implication(rule: Implication) -> str:
    if rule.only_opens:
        return f"@open {format_head(rule)}"
    confidence = "" if rule.confidence == 1 else f"{format_number(rule.confidence)} :: "
    premise = "" if rule.is_stated else f"{format_formula(rule.body)} -> "
    return f"{confidence}{premise}{format_head(rule)}"


def format_rule(rule: ScoreRule | Implication, header: Header | None) -> str:
    """One statement, without its comments and coverage."""
    if isinstance(rule, Implication):
        return format_implication(rule)
    assert header is not None
    return next(_score_lines([ScoreRule(rule.weights, rule.condition)], header))


def format_header(header: Header) -> list[str]:
    """Every line of a header: the @target line, how the model was made, and the columns."""
    making = [*format_survival(header), *format_record(header.record), *format_making(header)]
    return [format_target(header), *making, *format_columns(header)]


def format_file(
    header: Header | None,
    base: ScoreRule | None,
    groups: Mapping[str | None, Sequence[ScoreRule]],
    implications: Sequence[Implication],
    margins: Margins,
    checksums: Sequence[str],
) -> str:
    """The model file. It has no final line break, so that losing any byte loses its @end."""
    opening = [*_comments(margins.top), f"@syllog format {FORMAT}"]
    blocks = [opening]
    if header is not None:
        opening.append(format_target(header))
        blocks += _score_blocks(header, base, groups)
    blocks.append(list(_implication_lines(implications)))
    if header is not None:
        columns = [*format_columns(header), *format_training(header.record.training)]
        blocks += [
            format_survival(header),
            format_record(header.record),
            format_making(header),
            columns,
        ]
        blocks.append(_checksum_lines(checksums))
    blocks.append([*_comments(margins.bottom), "@end"])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _format(formula: Formula, floor: int) -> str:
    """A formula's text, in parentheses unless its connective binds more tightly than `floor`."""
    if isinstance(formula, Leaf):
        return _format_leaf(formula)
    if formula == ALWAYS:
        return "true"
    if isinstance(formula, AtLeast):
        return f"at_least({formula.k}, {', '.join(map(format_formula, formula.operands))})"
    if isinstance(formula, Not):
        bare = isinstance(formula.operand, Predicate | Not | AtLeast)
        return "~" + _format(formula.operand, 0) if bare else f"~({_format(formula.operand, -1)})"
    if isinstance(formula, Weighted):
        return _format_weighted(formula, floor)
    symbol, tightness = _INFIX[type(formula)]
    if isinstance(formula, Or):
        parts = [
            _format(operand, tightness) + (" or missing" if or_missing else "")
            for operand, or_missing in alternatives(formula.operands)
        ]
    else:
        parts = [_format(child, tightness) for child in children(formula)]
    text = f" {symbol} ".join(parts)
    return text if tightness > floor else f"({text})"


def _format_weighted(chain: Weighted, floor: int) -> str:
    tightness = _INFIX[And if chain.op == "&" else Or][1]
    text = f" {chain.op} ".join(
        _format(operand, tightness)
        if weight == 1
        else f"{format_number(weight)} * {_format(operand, _INFIX[And][1])}"
        for operand, weight in zip(chain.operands, chain.weights, strict=True)
    )
    options = "" if chain.bias == 1 else f", bias {format_number(chain.bias)}"
    options += "" if chain.logic == LUKASIEWICZ else f", {chain.logic}"
    return text if tightness > floor and not options else f"({text}{options})"


def _format_leaf(leaf: Leaf) -> str:
    name = format_name(leaf_name(leaf))
    match leaf:
        case Compare(_, op, value):
            return f"{name} {op} {format_value(value)}"
        case Between(_, low, high, low_closed, high_closed):
            first, second = "<=" if low_closed else "<", "<=" if high_closed else "<"
            return f"{format_value(low)} {first} {name} {second} {format_value(high)}"
        case InSet(_, values, negated):
            return f"{name} {'not in' if negated else 'in'} {format_set(values)}"
        case IsMissing(_, negated):
            return f"{name} {'is not' if negated else 'is'} missing"
        case Ramp(_, start, end):
            return f"{name} goes from {format_value(start)} to {format_value(end)}"
        case Predicate():
            return name
    assert_never(leaf)


def _score_blocks(
    header: Header, base: ScoreRule | None, groups: Mapping[str | None, Sequence[ScoreRule]]
) -> Iterator[list[str]]:
    """The base, and each group under its heading. All are aligned with one another."""
    rules = [*([base] if base else []), *(rule for own in groups.values() for rule in own)]
    lines = iter(_score_lines(rules, header))
    if base:
        yield [*_comments(base.comments), next(lines)]
    for column, own in groups.items():
        block = [heading := f"# {format_heading(column)}"]
        for rule in own:
            block += [*(line for line in _comments(rule.comments) if line != heading), next(lines)]
        yield block


def _score_lines(rules: Sequence[ScoreRule], header: Header) -> Iterator[str]:
    texts = _aligned_weights(rules, header)
    width = _width(text for text, rule in zip(texts, rules, strict=True) if rule.condition)
    texts = [
        text if rule.condition is None else f"{text:<{width}} {format_clauses(rule.condition)}"
        for text, rule in zip(texts, rules, strict=True)
    ]
    width = _width(texts, _ALIGN_UP_TO)
    for text, rule in zip(texts, rules, strict=True):
        yield text if rule.coverage is None else f"{text:<{width}}  # {format_reach(rule)}"


def _checksum_lines(checksums: Sequence[str]) -> list[str]:
    lines = textwrap.wrap(" ".join(sorted(checksums)), _CHECKSUMS_WIDTH)
    return [f"@covers checksums {format_value(line)}" for line in lines]


def _aligned_weights(rules: Sequence[ScoreRule], header: Header) -> list[str]:
    spell = header.link.spell
    width = _width(spell(rule.weights[0][1]) for rule in rules)

    def part(position: int, output: Value, weight: float) -> str:
        name = format_name(header.target) if header.classes is None else format_value(output)
        return f"{spell(weight):<{0 if position else width}} to {name}"

    return [", ".join(part(at, *pair) for at, pair in enumerate(rule.weights)) for rule in rules]


def _width(texts: Iterable[str], limit: int = 40) -> int:
    return max((len(text) for text in texts if len(text) <= limit), default=0)


def _implication_lines(rules: Sequence[Implication]) -> Iterator[str]:
    """A line for each implication, below its comments.

    The parser accepts `@open` only for a head that also has a rule. Without one, the same statement
    prints as a fact with a confidence of 0.
    """
    ruled = {rule.head for rule in rules if not rule.only_opens}
    for rule in rules:
        yield from _comments(rule.comments)
        yield format_implication(rule) if rule.head in ruled else f"0 :: {format_head(rule)}"


def _comments(comments: Iterable[str]) -> list[str]:
    return [f"# {escape(comment.strip())}".rstrip() for comment in comments]
