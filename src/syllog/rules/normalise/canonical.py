"""The one form in which a rule set is kept: checked, simplified, merged and ordered."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import TypeVar

from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.domains import Domain, find_domains
from syllog.rules.formula import And, Ramp, leaf_name, ramps_in
from syllog.rules.header import Header
from syllog.rules.links import Link
from syllog.rules.literals import label_key
from syllog.rules.logic.strata import stratify
from syllog.rules.normalise.checks import check_header, check_statement, check_weight, infer_header
from syllog.rules.normalise.simplify import shape, simplify
from syllog.rules.statements import (
    Implication,
    ScoreRule,
    Statement,
    at_line,
    formula_of,
    inputs_of,
    leaves_of,
    map_formula,
    strength,
)
from syllog.rules.text.printer import format_formula

S = TypeVar("S", ScoreRule, Implication)


def canonicalise(
    statements: Iterable[Statement], header: Header | None
) -> tuple[list[ScoreRule], list[Implication], Header | None]:
    """Score rules (the base, then the strongest first), implications as written, and the header."""
    given = list(islice(statements, limits.MAX_STATEMENTS + 1))
    if len(given) > limits.MAX_STATEMENTS:
        raise SyllogError(limits.TOO_MANY)
    if not all(isinstance(statement, Statement) for statement in given):
        raise SyllogError("expected score rules and implications; RuleSet.parse reads text")
    header = header or infer_header(_only(ScoreRule, given))
    header = header and check_header(header)
    checked = _check(given, header)
    domains = find_domains(checked, header)
    _check_heads(_only(Implication, checked), domains)
    simple = [map_formula(statement, partial(simplify, domains=domains)) for statement in checked]
    stratify(_only(Implication, simple))
    implications = [_merge_implications(same) for same in _duplicates(Implication, simple)]
    rules = [
        _merge_score_rules([*map(_ramp_first, same)]) for same in _duplicates(ScoreRule, simple)
    ]
    if header is not None:
        rules = [_printable(rule, header.link) for rule in rules]
        rules.sort(key=partial(_rank, n_outputs=len(header.outputs)))
        used = {leaf_name(leaf) for leaf in leaves_of(simple)}
        header = _keep_columns(header, used)
    return rules, implications, header


def _printable(rule: ScoreRule, link: Link) -> ScoreRule:
    """The rule with the very weights that its text stands for."""
    weights = tuple((output, link.printable(weight)) for output, weight in rule.weights)
    return rule if weights == rule.weights else replace(rule, weights=weights)


def _ramp_first(rule: ScoreRule) -> ScoreRule:
    """The rule with its ramp, if it has one, ahead of the conditions that choose its rows."""
    if rule.condition is None or not (ramps := ramps_in(rule.condition)):
        return rule
    operands = rule.condition.operands if isinstance(rule.condition, And) else (rule.condition,)
    if len(ramps) > 1 or ramps[0] not in operands:
        with at_line(rule.line):
            raise SyllogError(
                "a score rule has at most one ramp, which follows `as`; to combine ramps in "
                "another way, name the result with an implication and score that name"
            )
    segment = [operand for operand in operands if not isinstance(operand, Ramp)]
    return replace(rule, condition=And((*ramps, *segment))) if segment else rule


def _keep_columns(header: Header, used: Container[str]) -> Header:
    """The header without the descriptions of columns that no statement reads.

    The orders and special codes of those columns are still kept, for a fit that starts from this
    model.
    """
    ordered, special = header.all_ordered, header.all_special
    for column in header.columns:
        if column.name in used and column.ordered:
            del ordered[column.name]
        if column.name in used and column.special:
            special.pop(column.name, None)
    training = header.record.training and header.record.training.of_columns(used)
    return replace(
        header,
        record=replace(header.record, training=training),
        columns=tuple(sorted((x for x in header.columns if x.name in used), key=lambda x: x.name)),
        ordered=tuple(sorted(ordered.items())),
        special=tuple(sorted(special.items())),
    )


def _only(kind: type[S], statements: Iterable[Statement]) -> list[S]:
    return [statement for statement in statements if isinstance(statement, kind)]


def _check(statements: Iterable[Statement], header: Header | None) -> list[Statement]:
    outputs = {label_key(output): output for output in (header.outputs if header else ())}
    checked, conditions = [], 0
    for statement in statements:
        with at_line(statement.line):
            checked.append(check_statement(statement, outputs))
        conditions += sum(1 for _ in leaves_of(checked[-1:]))
        if conditions > limits.MAX_ALL_CONDITIONS:
            raise SyllogError(limits.TOO_LONG)
    if len(set(map(leaf_name, inputs_of(checked)))) > limits.MAX_COLUMNS:
        raise SyllogError(limits.TOO_MANY_COLUMNS)
    return checked


def _check_heads(implications: Iterable[Implication], domains: Mapping[str, Domain]) -> None:
    for rule in implications:
        if rule.head in domains:
            with at_line(rule.line):
                raise SyllogError(f"the head {rule.head!r} has a column's name; rename the head")


def _duplicates(kind: type[S], statements: Iterable[Statement]) -> list[list[S]]:
    groups: dict[Hashable, list[S]] = defaultdict(list)
    for statement in _only(kind, statements):
        formula = formula_of(statement)
        head = (statement.head, statement.negated) if isinstance(statement, Implication) else None
        groups[formula and shape(formula), head].append(statement)
    return list(groups.values())


def _merge_implications(same: Sequence[Implication]) -> Implication:
    confidence = max(rule.confidence for rule in same)
    return replace(same[0], confidence=confidence, comments=_comments(same), line=None)


def _merge_score_rules(same: Sequence[ScoreRule]) -> ScoreRule:
    pairs = [pair for rule in same for pair in rule.weights]
    outputs = {label_key(output): output for output, _ in pairs}
    totals = dict.fromkeys(outputs, Fraction(0))
    for output, weight in pairs:
        totals[label_key(output)] += Fraction(repr(weight))  # As decimals: 0.1 + 0.2 is 0.3.
    weights = [(outputs[key], check_weight(float(total))) for key, total in totals.items()]
    coverage = next((rule.coverage for rule in same if rule.coverage is not None), None)
    weights.sort(key=lambda pair: -pair[1])
    return ScoreRule(tuple(weights), same[0].condition, coverage, _comments(same))


def _comments(statements: Iterable[Statement]) -> tuple[str, ...]:
    return tuple(comment for statement in statements for comment in statement.comments)


def _rank(rule: ScoreRule, n_outputs: int) -> tuple[bool, float, str]:
    """The order in which weights are added. A change would alter saved models' last bits."""
    text = "" if rule.condition is None else format_formula(rule.condition)
    return rule.condition is not None, -strength(rule, n_outputs), text
