"""What a model file keeps for those who sign it off and watch it. None of it changes a score."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from syllog.errors import SyllogError, did_you_mean
from syllog.tables import Value

ABOUT = ("purpose", "definition", "owner")
WORDING = ("text", "code", "missing", "special")
SIDES = ("lower", "higher")  # What stands in for the classes where the target is a number.


@dataclass(frozen=True)
class Wording:
    """How a column is put to a customer when it counts against them.

    `text` is for an ordinary value. It would be untrue of a gap or of a special code, so `missing`
    and `special` are for those. `code` is the lender's own code for the reason.
    """

    column: str
    text: str = ""
    code: str = ""
    missing: str = ""
    special: str = ""


@dataclass(frozen=True)
class Shares:
    """How the training rows were spread over the bands of a column, in whole percent.

    The bands are, in the order of `percent`: the numbers up to each of `cuts` and those above the
    last, or without cuts all values that are not listed; each of `values`; and a missing value.
    """

    column: str
    cuts: tuple[Value, ...]
    values: tuple[Value, ...]
    percent: tuple[int, ...]


@dataclass(frozen=True)
class Training:
    """What new rows are held against, to see whether they have drifted.

    `rows` is the rounded number of independent training rows, and `firing` each score rule's mean
    truth in percent. That and `prediction` hold only for the statements with this `checksum`.
    """

    rows: int
    checksum: str
    prediction: Shares
    firing: tuple[int, ...]
    columns: tuple[Shares, ...] = ()

    def of_columns(self, used: Container[str]) -> "Training":
        """The same without the columns that no rule reads, and with the others sorted by name."""
        kept = (shares for shares in self.columns if shares.column in used)
        return replace(self, columns=tuple(sorted(kept, key=lambda shares: shares.column)))


@dataclass(frozen=True)
class Record:
    """What a model says of itself for review and monitoring. See `RuleSet.with_record`."""

    purpose: str = ""
    definition: str = ""
    owner: str = ""
    adverse: Value | None = None
    reasons: tuple[Wording, ...] = ()
    training: Training | None = None

    def with_parts(self, parts: Mapping[str, Any]) -> "Record":
        """The record with these parts replaced. Reasons may be given as a mapping by column."""
        _refuse_unknown(parts, [part.name for part in fields(self)], "a model's record")
        for name in ABOUT:
            if not isinstance(parts.get(name, ""), str):
                raise SyllogError(f"the {name} is {parts[name]!r}; give it as text")
        reasons = parts.get("reasons", self.reasons)
        if isinstance(reasons, Mapping):
            reasons = [wording_of(str(column), given) for column, given in reasons.items()]
        if not isinstance(reasons, list | tuple) or {*map(type, reasons)} - {Wording}:
            raise SyllogError('give reasons by column, as in {"income": "Your income is too low"}')
        reasons = tuple(sorted(reasons, key=lambda wording: wording.column))
        return replace(self, **{**parts, "reasons": reasons})


def wording_of(column: str, given: Any) -> Wording:
    """A column's wording, from its text alone or from a mapping of the parts of `Wording`."""
    parts = given if isinstance(given, Mapping) else {"text": given}
    _refuse_unknown(parts, WORDING, f"the reason for {column!r}")
    if not any(parts.values()) or not all(isinstance(text, str) for text in parts.values()):
        raise SyllogError(f"the reason for {column!r} is {given!r}; give each part as quoted text")
    return Wording(column, **parts)


def _refuse_unknown(given: Mapping[str, Any], known: Any, owner: str) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f"; its parts are {', '.join(known)}"
            raise SyllogError(f"{owner} has no part {name!r}{hint}")
