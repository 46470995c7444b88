"""The @target and @column lines of a model file, written and read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from typing import Any

from syllog.errors import SyllogError
from syllog.rules.header import Header
from syllog.rules.literals import DAY, format_name, format_number, format_set, format_value
from syllog.rules.points import Scale
from syllog.rules.rounding import round_weight
from syllog.tables import Column, Value, from_micros, to_micros

FORMAT = 2


@dataclass(frozen=True)
class Word:
    """A bare word in a header line."""

    text: str


@dataclass(frozen=True)
class Span:
    """`low to high`."""

    low: Value
    high: Value


# One of the comma-separated parts of a header line, such as `spread 12.1`.
Attribute = tuple[Word | Span | Value | tuple[Value, ...], ...]


def format_target(header: Header) -> str:
    """The @target line."""
    return f"@target {format_name(header.target)}: {_target_attributes(header)}"


def format_columns(header: Header) -> list[str]:
    """One @column line for each column."""
    names = [format_name(column.name) + ":" for column in header.columns]
    width = max((len(name) for name in names if len(name) <= 32), default=0)
    return [
        f"@column {name:<{width}} {', '.join(_column_attributes(column))}"
        for name, column in zip(names, header.columns, strict=True)
    ]


def read_target(name: str, attributes: Iterable[Attribute], version: int) -> Header:
    """The header that a @target line starts, in a file of this format."""
    attributes = list(attributes)
    for at, attribute in enumerate(attributes):
        if attribute[0] in (Word("odds"), Word("doubling")):
            scale = _read_scale(attributes[at:])
            return replace(read_target(name, attributes[:at], version), scale=scale)
    match attributes:
        case [(Word("number"),), *rest]:
            return reduce(_with_number_attribute, rest, Header(name, None))
        case [(Word("classes"), tuple(classes))]:
            return Header(name, classes)
        case [
            (Word("classes"), (a, b)),
            (str() | int() | float() | date() as label, Word("above"), int(p) | float(p)),
        ]:
            return Header(name, (a, b), threshold=p, positive=label)
        case [(Word("classes"), (a, b)), (Word("threshold"), int(p) | float(p))]:
            if version == 1:
                return Header(name, (a, b), threshold=p)
            first, second = (f"`{format_value(x)} above {format_number(p)}`" for x in (a, b))
            raise SyllogError(
                f"a threshold names the class whose probability it is for; write {first} "
                f"or {second}"
            )
    raise SyllogError(
        'expected `number`, `classes {"a", "b", "c"}` or, for two classes, '
        '`classes {"a", "b"}, "b" above 0.5` after the target\'s name'
    )


def read_column(name: str, attributes: Iterable[Attribute]) -> Column:
    """The column that a @column line describes."""
    first, *rest = attributes
    fields = _read_kind(first)
    for attribute in rest:
        fields |= _read_attribute(attribute, fields["kind"])
    return Column(name, **fields)


def _target_attributes(header: Header) -> str:
    if header.classes is None:
        return ", ".join(_number_attributes(header))
    classes = f"classes {format_set(header.classes)}"
    if len(header.classes) != 2:
        return classes
    positive = format_value(header.classes[header.positive_index])
    decision = f"{classes}, {positive} above {format_number(header.threshold)}"
    return f"{decision}, {_format_scale(header.scale)}" if header.scale else decision


def _format_scale(scale: Scale) -> str:
    odds, points, pdo = map(format_number, (scale.odds, scale.points, scale.pdo))
    return f"odds {odds} for {format_value(scale.label)} at {points} points, doubling every {pdo}"


def _read_scale(attributes: list[Attribute]) -> Scale:
    match attributes:
        case [
            (
                Word("odds"),
                int(odds) | float(odds),
                Word("for"),
                str() | int() | float() | date() as label,
                Word("at"),
                int(points) | float(points),
                Word("points"),
            ),
            (Word("doubling"), Word("every"), int(pdo) | float(pdo)),
        ]:
            return Scale(label, points, odds, pdo)
    raise SyllogError(
        'expected a scale such as `odds 50 for "good" at 600 points, doubling every 20` to end '
        "the line"
    )


def _number_attributes(header: Header) -> Iterable[str]:
    yield "number"
    if header.floor is not None:
        yield f"at least {format_number(header.floor)}"
    if header.multiplied:
        yield "multiplied"
    if header.exposure is not None:
        yield f"per {format_value(header.exposure)}"
    if header.loss:
        yield f"loss {header.loss}" + (f" {format_number(header.power)}" if header.power else "")


def _with_number_attribute(header: Header, attribute: Attribute) -> Header:
    match attribute:
        case (Word("at"), Word("least"), int(floor) | float(floor)):
            return replace(header, floor=float(floor))
        case (Word("multiplied"),):
            return replace(header, multiplied=True)
        case (Word("per"), str(exposure)):
            return replace(header, exposure=exposure)
        case (Word("loss"), Word(loss)):
            return replace(header, loss=loss)
        case (Word("loss"), Word(loss), int(power) | float(power)):
            return replace(header, loss=loss, power=float(power))
    raise SyllogError(
        'expected `at least 0`, `multiplied`, `per "years"` or `loss poisson` after `number`'
    )


def _column_attributes(column: Column) -> Iterable[str]:
    def point(number: float) -> str:
        is_date = column.kind == "date" and math.isfinite(number)
        return format_value(from_micros(number)) if is_date else format_number(number)

    yield f"category {format_set(column.categories)}" if column.kind == "category" else column.kind
    if column.ordered:
        yield "ordered"
    if column.unlisted:
        yield f"unlisted share {format_number(column.unlisted)}"
    if column.low is not None and column.high is not None:
        yield f"range {point(column.low)} to {point(column.high)}"
    if column.spread is not None and column.kind == "date":
        yield f"spread {format_number(round_weight(column.spread / DAY))} days"
    elif column.spread is not None:
        yield f"spread {format_number(column.spread)}"
    if column.whole:
        yield "whole"
    if column.special:
        yield "special {" + ", ".join(map(point, column.special)) + "}"
    if column.has_missing:
        yield "has missing"


def _read_kind(attribute: Attribute) -> dict[str, Any]:
    match attribute:
        case (Word("number" | "date" | "boolean" as kind),):
            return {"kind": kind}
        case (Word("category"), tuple(categories)):
            return {"kind": "category", "categories": categories}
    raise SyllogError(
        'expected `number`, `date`, `boolean` or `category {"a", "b"}` after the column\'s name'
    )


def _read_attribute(attribute: Attribute, kind: str) -> dict[str, Any]:
    match kind, attribute:
        case _, (Word("has"), Word("missing")):
            return {"has_missing": True}
        case "category", (Word("ordered"),):
            return {"ordered": True}
        case "category", (Word("unlisted"), Word("share"), int(share) | float(share)):
            return {"unlisted": float(share)}
        case "number" | "date", (Word("whole"),):
            return {"whole": True}
        case "number" | "date", (Word("range"), Span(low, high)):
            return {"low": _read_point(low, kind), "high": _read_point(high, kind)}
        case "number" | "date", (Word("special"), tuple(codes)):
            return {"special": tuple(_read_point(code, kind) for code in codes)}
        case "number", (Word("spread"), int(spread) | float(spread)):
            return {"spread": float(spread)}
        case "date", (Word("spread"), int(days) | float(days), Word("days")):
            return {"spread": days * DAY}
    options = {
        "number": "`range 0 to 9`, `spread 2.5`, `whole`, `special {-7}` or ",
        "date": "`range 2020-01-01 to 2024-12-31`, `spread 30 days`, `whole` or ",
        "category": "`ordered`, `unlisted share 0.02` or ",
    }
    raise SyllogError(f"expected {options.get(kind, '')}`has missing` for a {kind} column")


def _read_point(value: Value, kind: str) -> float:
    if isinstance(value, date) and kind == "date":
        return to_micros(value)
    if isinstance(value, int | float) and (kind == "number" or math.isinf(value)):
        return float(value)
    raise SyllogError(f"expected a {kind}, found {format_value(value)}")
