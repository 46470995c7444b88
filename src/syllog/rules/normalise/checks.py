"""Holding a header and each statement to the language, and giving their values plain types."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, cast

from syllog.errors import SyllogError, did_you_mean
from syllog.files import ReadOptions, check_options
from syllog.rules import limits
from syllog.rules.formula import (
    LOGICS,
    And,
    AtLeast,
    Between,
    Compare,
    Formula,
    InSet,
    IsMissing,
    Leaf,
    Or,
    Predicate,
    Ramp,
    Weighted,
    children,
    leaf_name,
    map_leaves,
    values_of,
)
from syllog.rules.header import Header
from syllog.rules.literals import (
    DAY,
    Key,
    format_value,
    label_key,
    plain_value,
    shortest_value,
    value_key,
)
from syllog.rules.record import SIDES, Record
from syllog.rules.rounding import round_weight
from syllog.rules.statements import Implication, ScoreRule, Statement
from syllog.tables import Column, Value, to_micros

# The options of `read_table` that say what a cell means. The others (encoding, separator, sheet
# and header_row) describe one file, and would be wrong for the next.
READING = ("missing", "decimal", "date_order", "text")
LOSSES = ("poisson", "gamma", "tweedie")  # those that a header may name
_OPERATORS = (">", ">=", "<", "<=", "==", "!=")


def infer_header(rules: Iterable[ScoreRule]) -> Header | None:
    """The header of score rules that came without one. Its classes are the labels that they score.

    If they score only one label, the other class is made up where that is clear: "not bad" beside
    "bad", and 0 beside 1.
    """
    scored = (plain_value(label) for rule in rules for label, _ in rule.weights)
    labels = sorted({label_key(label): label for label in scored}.values(), key=label_key)
    match labels:
        case []:
            return None
        case [str(label)]:
            labels = [f"not {label}", label]
        case [int(label) | float(label)] if label in (0, 1):
            labels = [type(label)(0), type(label)(1)]
        case [label]:
            raise SyllogError(
                f"the rules score only the class {format_value(label)}, so the other is not known; "
                f"add a line such as: @target y: classes {{0, {format_value(label)}}}"
            )
    return Header("target", tuple(labels))


def check_header(header: Header) -> Header:
    """The header with plain values, or an error that says what is wrong with it."""
    classes = None if header.classes is None else tuple(map(plain_value, header.classes))
    if len(classes or ()) > limits.MAX_CLASSES:
        raise SyllogError(limits.TOO_MANY_CLASSES)
    if classes is not None and len({*map(label_key, classes)}) < max(len(classes), 2):
        raise SyllogError("the target needs two or more classes, each listed once")
    if not 0 <= header.threshold <= 1:
        raise SyllogError(f"the threshold is {header.threshold}; give a probability from 0 to 1")
    if header.threshold != 0.5 and len(classes or ()) != 2:
        raise SyllogError("a threshold needs exactly two classes; leave it out")
    for name, count in Counter(column.name for column in header.columns).most_common(1):
        if count > 1:
            raise SyllogError(f"the header lists the column {name!r} {count} times; keep one")
    _check_number(header)
    columns = tuple(map(check_column, header.columns))
    if header.positive is not None and len(classes or ()) != 2:
        raise SyllogError("a positive class needs exactly two classes; leave it out")
    header = replace(header, target=_name(header.target), classes=classes, columns=columns)
    if scale := header.scale:
        if classes is None or len(classes) != 2:
            raise SyllogError("a scale of points needs exactly two classes; leave it out")
        header = replace(header, scale=replace(scale, label=classes[header.place_of(scale.label)]))
    positive = classes[header.positive_index] if classes and len(classes) == 2 else None
    return _check_constraints(
        replace(
            header,
            threshold=float(header.threshold),
            positive=positive,
            reading=check_reading(dict(header.reading)),
            record=_check_record(header, positive),
        )
    )


def check_reading(options: Mapping[str, Any]) -> tuple[tuple[str, str | tuple[str, ...]], ...]:
    """Of `read_table`'s options, those that a model keeps, as pairs in a fixed order."""
    if not options:
        return ()
    checked: Mapping[str, Any] = check_options(cast(ReadOptions, dict(options)))
    kept = {name: checked[name] for name in READING if checked.get(name)}
    return tuple(
        (name, value if isinstance(value, str) else tuple(dict.fromkeys(value)))
        for name, value in kept.items()
    )


def _check_number(header: Header) -> None:
    """Refuse a header whose parts on predicting a number do not go together."""
    if header.classes is not None and (header.multiplied or header.floor is not None):
        raise SyllogError("only a number can be multiplied or have a least value; leave that out")
    if header.floor is not None and (header.multiplied or not math.isfinite(header.floor)):
        raise SyllogError("`at least` takes a finite number, and rules that add; leave it out")
    if header.baseline and (not header.multiplied or header.loss or header.exposure is not None):
        raise SyllogError(
            "a @survival line needs rules that multiply a hazard, with no loss and no exposure; "
            "write `@target hazard: number, multiplied`"
        )
    if header.loss not in (None, *LOSSES):
        raise SyllogError(f"there is no loss {header.loss!r}; use one of {', '.join(LOSSES)}")
    if not header.multiplied and (header.loss or header.exposure is not None):
        raise SyllogError("a loss or an exposure needs rules that multiply; add `multiplied`")
    if not (1 < (header.power or 0) < 2 if header.loss == "tweedie" else header.power is None):
        raise SyllogError("only tweedie has a power, between 1 and 2; write `loss tweedie 1.5`")


def _check_record(header: Header, positive: Value | None) -> Record:
    """The record, with its adverse side checked.

    A record with reasons always names that side. Otherwise a later change of the positive class
    would turn the meaning of every reason around.
    """
    adverse, classes = header.record.adverse, header.classes
    if adverse is None and header.record.reasons:
        adverse = positive if classes else "higher"
        if adverse is None:
            raise SyllogError(
                "wording for reasons needs the class that it explains; give `adverse`"
            )
    if adverse is not None and not classes and adverse not in SIDES:
        raise SyllogError(f'the adverse side of a number is "higher" or "lower", not {adverse!r}')
    if adverse is not None and classes:
        adverse = classes[header.place_of(adverse)]
    return replace(header.record, adverse=adverse)


def _check_constraints(header: Header) -> Header:
    if header.monotone and len(header.classes or ()) > 2:
        raise SyllogError("a direction needs a number or two classes to predict; leave it out")
    for name, sign in header.monotone:
        if sign not in (1, -1):
            raise SyllogError(f"monotone gives {name!r} the direction {sign!r}; give +1 or -1")
    if not 0 <= header.min_coverage < 1:
        raise SyllogError(f"min_coverage is {header.min_coverage}; give a share such as 0.02")
    ordered = {
        _name(name): check_column(Column(name, "category", tuple(levels), True)).categories
        for name, levels in header.ordered
    }
    special = {
        _name(name): tuple(float(plain_value(code)) for code in codes)  # type: ignore[arg-type]
        for name, codes in header.special
    }
    return replace(
        header,
        monotone=tuple(sorted({_name(name): int(sign) for name, sign in header.monotone}.items())),
        ordered=tuple(sorted(ordered.items())),
        special=tuple(sorted((name, codes) for name, codes in special.items() if codes)),
        min_coverage=float(header.min_coverage),
        alone=tuple(sorted(set(map(_name, header.alone)))),
    )


def check_statement(statement: Statement, outputs: dict[Key, Value]) -> Statement:
    """The statement with plain values. `outputs` holds what it may score, by `label_key`."""
    if isinstance(statement, Implication):
        if not 0 <= statement.confidence <= 1:
            raise SyllogError(f"the confidence is {statement.confidence}; give one from 0 to 1")
        return replace(
            statement,
            body=statement.body if statement.is_stated else _check_formula(statement.body),
            head=_name(statement.head),
            negated=bool(statement.negated),
            confidence=float(statement.confidence),
        )
    if not statement.weights:
        raise SyllogError("a score rule needs at least one weight")
    condition, coverage = statement.condition, statement.coverage
    if coverage is not None and not 0 <= coverage <= 1:
        raise SyllogError(f"the coverage is {coverage:.0%}; give one from 0% to 100%")
    return replace(
        statement,
        weights=tuple((_output(name, outputs), check_weight(w)) for name, w in statement.weights),
        condition=None if condition is None else _check_formula(condition),
        coverage=None if coverage is None else float(coverage) + 0.0,
    )


def check_weight(weight: float) -> float:
    if not abs(weight) <= limits.MAX_WEIGHT:
        raise SyllogError(f"a weight is {weight}; give a finite one, up to {limits.MAX_WEIGHT}")
    return float(weight) + 0.0


def check_column(column: Column) -> Column:
    """The column with plain values, or an error that says what is wrong with it."""
    categories = tuple(map(plain_value, column.categories))
    if column.ordered and len({*map(value_key, categories)}) < len(categories):
        raise SyllogError(f"column {column.name!r} lists a category twice; keep one")
    if column.low is not None and column.high is not None and column.low > column.high:
        raise SyllogError(f"the range of {column.name!r} runs backwards; put its lower end first")
    if not _fits_its_kind(column):
        raise SyllogError(f"the header's facts about {column.name!r} do not fit a {column.kind}")
    if not 0 <= column.unlisted <= (column.kind == "category"):
        raise SyllogError(f"the unlisted share of {column.name!r} must be from 0 to 1")
    spread = column.spread
    if column.kind == "date" and spread is not None:
        spread = round_weight(spread / DAY) * DAY  # As it prints.
    return replace(column, name=_name(column.name), categories=categories, spread=spread)


def _fits_its_kind(column: Column) -> bool:
    ends = [end for end in (column.low, column.high) if end is not None]
    points = [*ends, *column.special]
    if column.kind in ("category", "boolean"):
        is_numeric = points or column.whole or column.spread is not None
        is_listed = column.categories or column.ordered
        return not is_numeric and (column.kind == "category" or not is_listed)
    earliest = to_micros(date.min) if column.kind == "date" else -math.inf
    return (
        column.kind in ("number", "date")
        and not (column.categories or column.ordered)
        and all(point >= earliest or point == -math.inf for point in points)
        and (not ends or (len(ends) == 2 and ends[0] <= ends[1]))
        and (column.spread is None or column.spread >= 0)
    )


def _output(output: Value, outputs: dict[Key, Value]) -> Value:
    output = plain_value(output)
    if label_key(output) not in outputs:
        known = ", ".join(map(format_value, list(outputs.values())[:10]))
        raise SyllogError(
            f"a rule adds to {format_value(output)}, but the target has only {known}"
            + did_you_mean(output, outputs.values())
        )
    return outputs[label_key(output)]


def _check_formula(formula: Formula) -> Formula:
    # Level by level, because a formula that is too deep would overflow a recursive walk.
    level, conditions = [formula], 0
    for _ in range(limits.MAX_DEPTH + 1):
        for node in level:
            _check_node(node)
        conditions += sum(isinstance(node, Leaf) for node in level)
        level = [child for node in level for child in children(node)]
        if conditions + len(level) > limits.MAX_CONDITIONS:
            raise SyllogError(limits.TOO_WIDE)
        if not level:
            return map_leaves(formula, _plain_leaf)
    raise SyllogError(limits.TOO_DEEP)


def _check_node(node: Formula) -> None:
    match node:
        case Compare(_, op) if op not in _OPERATORS:
            raise SyllogError(f"{op!r} is no comparison; use one of {' '.join(_OPERATORS)}")
        case InSet(_, []) | And([]) | Or([]):
            raise SyllogError("a set or a connective is empty; give it at least one member")
        case AtLeast(k, operands) if k not in range(1, len(operands) + 1):
            raise SyllogError(f"at_least counts from 1 to {len(operands)} here, not to {k}")
        case Weighted():
            _check_weighted(node)
    if not isinstance(node, Formula):
        raise SyllogError(f"{node!r} is not a formula; RuleSet.parse reads rules from text")


def _check_weighted(node: Weighted) -> None:
    if node.op not in ("&", "|") or not 1 < len(node.operands) == len(node.weights):
        raise SyllogError("a weight belongs on an operand of & or |, as in 0.8 * a & b")
    for number in (*node.weights, node.bias):
        if not 0 <= number <= limits.MAX_OPERAND_WEIGHT:
            raise SyllogError(
                f"an operand's weight or a bias is {number}; "
                f"give one from 0 to {limits.MAX_OPERAND_WEIGHT:,}"
            )
    if node.logic not in LOGICS:
        raise SyllogError(f"there is no logic {node.logic!r}; use one of {', '.join(LOGICS)}")


def _plain_leaf(leaf: Leaf) -> Leaf:
    name = _name(leaf_name(leaf))
    values = [shortest_value(plain_value(value)) for value in values_of(leaf)]
    match leaf:
        case Compare(_, op):
            return Compare(name, op, values[0])
        case Between(_, _, _, low_closed, high_closed):
            return Between(name, values[0], values[1], bool(low_closed), bool(high_closed))
        case InSet(_, _, negated):
            return InSet(name, tuple(values), bool(negated))
        case IsMissing(_, negated):
            return IsMissing(name, bool(negated))
        case Ramp():
            _check_ends(name, *values)
            return Ramp(name, *values)
    return Predicate(name)


def _check_ends(column: str, start: Value, end: Value) -> None:
    (kind, first), (other_kind, last) = value_key(start), value_key(end)
    ramp = f"the ramp on {column!r} goes from {format_value(start)} to {format_value(end)}"
    if kind != other_kind or kind not in ("number", "date"):
        raise SyllogError(f"{ramp}; give two numbers or two dates")
    if first == last:
        raise SyllogError(f"{ramp}; give two different ends, or write a step with >")
    if not math.isfinite(float(last) - float(first)):
        raise SyllogError(f"{ramp}; give ends that are a finite distance apart")


def _name(name: str) -> str:
    if not isinstance(name, str):
        raise SyllogError(f"the name {name!r} is not text; write {str(name)!r}")
    return str.__str__(name)
