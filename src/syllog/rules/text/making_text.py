"""The @survival line, and those that say how a model was made: @read, @fit and @constraint."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from syllog.errors import SyllogError
from syllog.rules.baseline import Baseline
from syllog.rules.header import Header
from syllog.rules.literals import format_name, format_number, format_set, format_value
from syllog.rules.normalise.checks import check_reading
from syllog.rules.text.header_text import Attribute, Word

_SIGNS = {"raise": 1, "lower": -1}
_SURVIVAL = 'expected a line such as `@survival days: event "died", 0.9 at 365, 0.7 at 730`'


def format_making(header: Header) -> list[str]:
    """A line for the reading options, one for the least coverage, and one for each constraint."""
    lines = []
    if header.reading:
        options = (
            f"{name} {format_value(value) if isinstance(value, str) else format_set(value)}"
            for name, value in header.reading
        )
        lines.append(f"@read {', '.join(options)}")
    if header.min_coverage:
        lines.append(f"@fit min_coverage {format_number(header.min_coverage)}")
    parts = defaultdict(list)
    for name, sign in header.monotone:
        parts[name].append(f"higher values {'raise' if sign > 0 else 'lower'} {_outcome(header)}")
    for name, levels in header.ordered:
        parts[name].append(f"ordered {format_set(levels)}")
    for name, codes in header.special:
        parts[name].append("special {" + ", ".join(map(format_number, codes)) + "}")
    for name in header.alone:
        parts[name].append("alone")
    return lines + [f"@constraint {format_name(x)}: {', '.join(parts[x])}" for x in sorted(parts)]


def read_survival(header: Header, time: str, attributes: Iterable[Attribute]) -> Header:
    """The header with the baseline of a @survival line."""
    if header.baseline:
        raise SyllogError("a rule set has one @survival line; delete the other")
    events, times, chances = [], [], []
    for attribute in attributes:
        match attribute:
            case (Word("event"), str(event)):
                events.append(event)
            case (int(chance) | float(chance), Word("at"), int(moment) | float(moment)):
                times.append(float(moment))
                chances.append(float(chance))
            case _:
                raise SyllogError(_SURVIVAL)
    if len(events) != 1:
        raise SyllogError(_SURVIVAL)
    return replace(header, baseline=Baseline(time, events[0], tuple(times), tuple(chances)))


def format_survival(header: Header) -> list[str]:
    """The @survival line, if the model has a baseline."""
    if (baseline := header.baseline) is None:
        return []
    pairs = zip(baseline.chances, baseline.times, strict=True)
    points = ", ".join(f"{format_number(chance)} at {format_number(x)}" for chance, x in pairs)
    time, event = format_name(baseline.time), format_value(baseline.event)
    return [f"@survival {time}: event {event}, {points}"]


def read_reading(header: Header, attributes: Iterable[Attribute]) -> Header:
    """The header with the options of a @read line."""
    options: dict[str, object] = {}
    for attribute in attributes:
        match attribute:
            case (Word("missing" | "text" as name), tuple(texts)) if name not in options:
                options[name] = texts
            case (Word("decimal" | "date_order" as name), str(choice)) if name not in options:
                options[name] = choice
            case _:
                raise SyllogError(
                    'expected `missing {"-999"}`, `decimal ","`, `date_order "dmy"` or '
                    '`text {"zip"}`, each at most once, after @read'
                )
    return replace(header, reading=check_reading(options))


def read_fit(header: Header, attributes: Iterable[Attribute]) -> Header:
    """The header with the setting of a @fit line."""
    match list(attributes):
        case [(Word("min_coverage"), int(share) | float(share))] if 0 <= share < 1:
            return replace(header, min_coverage=share)
    raise SyllogError("expected a share below 1 after @fit, as in `@fit min_coverage 0.02`")


def read_constraint(header: Header, name: str, attributes: Iterable[Attribute]) -> Header:
    """The header with what a @constraint line says of one column."""
    for attribute in attributes:
        match attribute:
            case (Word("higher"), Word("values"), Word("raise" | "lower" as verb), *outcome):
                sign = _SIGNS[verb] * _side(header, tuple(outcome))
                header = replace(header, monotone=(*header.monotone, (name, sign)))
            case (Word("alone"),):
                header = replace(header, alone=(*header.alone, name))
            case (Word("ordered"), tuple(levels)):
                header = replace(header, ordered=(*header.ordered, (name, levels)))
            case (Word("special"), tuple(codes)) if {*map(type, codes)} <= {int, float}:
                numbers = tuple(float(x) for x in codes if isinstance(x, int | float))
                header = replace(header, special=(*header.special, (name, numbers)))
            case _:
                raise SyllogError(
                    f"expected `higher values raise {_outcome(header)}` (or `lower`), `alone`, "
                    '`ordered {"low", "high"}` or `special {-7}` after the column\'s name'
                )
    return header


def _outcome(header: Header) -> str:
    return format_value(header.classes[header.positive_index]) if header.classes else "the target"


def _side(header: Header, outcome: Attribute) -> int:
    """+1 if the words name the positive class or the number, and -1 if the other class."""
    if len(header.classes or ()) > 2:
        raise SyllogError("a direction needs a number or two classes to predict; leave it out")
    match outcome:
        case (Word("the"), Word("target")) if header.classes is None:
            return 1
        case (str() | int() | float() | date() as label,) if header.classes:
            return 1 if header.place_of(label) == header.positive_index else -1
    raise SyllogError(f"expected {_outcome(header)} after `raise` or `lower`")
