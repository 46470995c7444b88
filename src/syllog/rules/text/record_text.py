"""The lines of a model's record (@about, @reason, @training and @shares), written and read."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

from syllog.errors import SyllogError
from syllog.rules.literals import format_name, format_set, format_value, value_key
from syllog.rules.record import ABOUT, WORDING, Record, Shares, Training, wording_of
from syllog.rules.text.header_text import Attribute, Word

SHARE_LINES = ("@training ", "@shares ")
_DAMAGED = "these training shares are damaged; delete the @training and @shares lines, or refit"


def format_record(record: Record) -> list[str]:
    """A line for each thing that is said about the model, and one for each column's reason."""
    about = {name: getattr(record, name) for name in (*ABOUT, "adverse")}
    lines = [
        f"@about {x}: {format_value(own)}" for x, own in about.items() if own not in (None, "")
    ]
    for wording in record.reasons:
        parts = (f"{x} {format_value(own)}" for x in WORDING if (own := getattr(wording, x)))
        lines.append(f"@reason {format_name(wording.column)}: {', '.join(parts)}")
    return lines


def format_training(training: Training | None) -> list[str]:
    """A line for the prediction and the rules, and one for each column."""
    if training is None:
        return []
    first = (
        f"@training rows {training.rows}, checksum {format_value(training.checksum)}, "
        f"firing {format_set(training.firing)}, {_format_shares(training.prediction)}"
    )
    return [
        first,
        *(f"@shares {format_name(x.column)}: {_format_shares(x)}" for x in training.columns),
    ]


def read_record(record: Record, kind: str, name: str, attributes: Iterable[Attribute]) -> Record:
    """The record with what one more line says. `name` is the word before the line's colon."""
    given = list(attributes)
    if kind == "about":
        return _with_about(record, name, given)
    if kind == "reason":
        return record.with_parts({"reasons": [*record.reasons, wording_of(name, _texts(given))]})
    if kind == "training":
        return replace(record, training=_read_training(given))
    if record.training is None:
        raise SyllogError(
            "a @shares line needs the @training line above it; delete both or neither"
        )
    columns = (*record.training.columns, _read_shares(name, given))
    return replace(record, training=replace(record.training, columns=columns))


def _format_shares(shares: Shares) -> str:
    n_ranges = len(shares.cuts) + 1
    ranges, values, missing = (
        shares.percent[:n_ranges],
        shares.percent[n_ranges:-1],
        shares.percent[-1],
    )
    parts = []
    if shares.cuts:
        parts.append(f"cuts {format_set(shares.cuts)} percent {format_set(ranges)}")
    if shares.values:
        parts.append(f"values {format_set(shares.values)} percent {format_set(values)}")
    if not shares.cuts and (ranges[0] or not parts):
        parts.append(f"others {ranges[0]}")
    if missing:
        parts.append(f"missing {missing}")
    return ", ".join(parts)


def _with_about(record: Record, name: str, attributes: list[Attribute]) -> Record:
    match attributes:
        case [(str(text),)] if name in ABOUT:
            return record.with_parts({name: text})
        case [(str() | int() | float() | date() as label,)] if name == "adverse":
            return replace(record, adverse=label)
    raise SyllogError(
        'expected `purpose: "..."`, `definition: "..."`, `owner: "..."` or `adverse:` and a class '
        "after @about"
    )


def _texts(attributes: list[Attribute]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for attribute in attributes:
        match attribute:
            case (Word(part), str(text)) if part not in texts:
                texts[part] = text
            case _:
                raise SyllogError(
                    'expected `text "..."`, `code "..."`, `missing "..."` or `special "..."`, '
                    "each at most once, after the column's name"
                )
    return texts


def _read_training(attributes: list[Attribute]) -> Training:
    match attributes:
        case [
            (Word("rows"), int(rows)),
            (Word("checksum"), str(checksum)),
            (Word("firing"), tuple(firing)),
            *rest,
        ] if 0 < rows < 2**63:
            return Training(rows, checksum, _read_shares("", rest), _percentages(firing))
    raise SyllogError(_DAMAGED)


def _read_shares(name: str, attributes: list[Attribute]) -> Shares:
    cuts: tuple[Any, ...] = ()
    values: tuple[Any, ...] = ()
    in_ranges: tuple[Any, ...] = (0,)
    at_values: tuple[Any, ...] = ()
    missing = 0
    for attribute in attributes:
        match attribute:
            case (Word("cuts"), tuple(listed), Word("percent"), tuple(percent)):
                cuts, in_ranges = listed, percent
            case (Word("values"), tuple(listed), Word("percent"), tuple(percent)):
                values, at_values = listed, percent
            case (Word("others"), int(share)):
                in_ranges = (share,)
            case (Word("missing"), int(share)):
                missing = share
            case _:
                raise SyllogError(_DAMAGED)
    keys = [*map(value_key, cuts)]
    kinds = {kind for kind, _ in keys}
    are_cuts = kinds in (set(), {"number"}, {"date"}) and all(a < b for a, b in pairwise(keys))
    shares = _percentages((*in_ranges, *at_values, missing))
    fits = len(in_ranges) == len(cuts) + 1 and len(at_values) == len(values)
    if not (are_cuts and fits and any(shares)):
        raise SyllogError(_DAMAGED)
    return Shares(name, cuts, values, shares)


def _percentages(numbers: tuple[Any, ...]) -> tuple[int, ...]:
    if not all(type(number) is int and 0 <= number <= 100 for number in numbers):
        raise SyllogError(_DAMAGED)
    return numbers
