"""A rule set's classes and decisions, and the true outcomes and weights to hold them against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, did_you_mean
from syllog.explain.cells import Floats
from syllog.rules import (
    Header,
    RuleSet,
    format_set,
    format_value,
    label_key,
    plain_value,
)
from syllog.tables import Categories, Column, Data, Kind, Value, as_column, conform, fold


def require_rules(rules: object) -> None:
    if not isinstance(rules, RuleSet):
        raise SyllogError(
            f"expected a RuleSet, got {type(rules).__name__}; "
            "give a fitted estimator's rules_, or what RuleSet.load reads"
        )


def header_of(rules: RuleSet) -> Header:
    require_rules(rules)
    if rules.header is None:
        raise SyllogError("there is no score rule, so no prediction; add one, or use audit")
    return rules.header


def scored_class(rules: RuleSet) -> int:
    """The output that the rules add to. If they add to both of two, it is the positive class."""
    sizes = np.abs(rules.weights).sum(axis=0)
    positive = header_of(rules).positive_index if rules.classes else 0
    return positive if sizes[positive] or not sizes.any() else 1 - positive


def spelled(label: Any, values: Sequence[Value]) -> int | None:
    """The label's place. Text also finds the only value that is spelled so, in any letter case."""
    label = plain_value(label)
    found = [at for at, value in enumerate(values) if label_key(value) == label_key(label)]
    if not found and isinstance(label, str):
        found = [at for at, value in enumerate(values) if fold(label) == fold(_spelling(value))]
    return found[0] if len(found) == 1 else None


def _spelling(value: Value) -> str:
    return value if isinstance(value, str) else format_value(value)


def place_of(label: Any, classes: Sequence[Value] | None) -> int:
    """Where a label stands among the classes."""
    if classes is None:
        raise SyllogError(f"these rules predict a number, so {label!r} is no class; leave it out")
    if (at := spelled(label, classes)) is None:
        hint = did_you_mean(label, classes) or f"; the classes are {format_set(classes)}"
        raise SyllogError(f"there is no class {format_value(plain_value(label))}{hint}")
    return at


def full_column(values: Any, name: str, kind: Kind, n_rows: int) -> Data:
    """A value for each row, none missing. Errors use the values' own name, if they have one."""
    name = _name_of(values, name)
    data = conform(as_column(values, name), Column(name, kind))
    if len(data) != n_rows:
        raise SyllogError(f"{name!r} has {len(data)} values for {n_rows} rows; give one each")
    unusable = data.missing() if isinstance(data, Categories) else ~np.isfinite(data.values)
    if unusable.any():
        raise SyllogError(
            f"{name!r} is missing or infinite in {unusable.sum():,} of {n_rows:,} rows, "
            f"first in row {unusable.argmax() + 1}; fill them in or remove them"
        )
    return data


def _name_of(values: Any, default: str) -> str:
    return str(getattr(values, "name", None) or default)


def outcomes(header: Header, y: Any, n_rows: int) -> NDArray[Any]:
    """Each row's true number, or the place of its true class."""
    data = full_column(y, header.target, "category" if header.classes else "number", n_rows)
    if not isinstance(data, Categories):
        return data.values.astype(np.float64)
    places = np.zeros(len(data.levels), dtype=np.intp)
    for code in np.flatnonzero(np.bincount(data.codes)):
        try:
            places[code] = place_of(data.levels[code], header.classes)
        except SyllogError as error:
            where = f"{_name_of(y, header.target)!r}, row {np.argmax(data.codes == code) + 1}"
            raise SyllogError(f"column {where}: {error}") from None
    return places[data.codes]


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A weight for each row, with a mean of 1."""
    if not n_rows:
        raise SyllogError("the table has no rows; give it some")
    if sample_weight is None:
        return np.ones(n_rows)
    weight = outcomes(Header("sample_weight", None), sample_weight, n_rows)
    if weight.min() < 0 or not weight.any():
        raise SyllogError("a weight is 0 or more, and some must be above 0; correct them")
    return weight / weight.mean()
