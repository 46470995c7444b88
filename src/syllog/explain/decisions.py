"""A rule set's classes by name and by number, and which score speaks for a decision."""

import math
import warnings
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, SyllogWarning, did_you_mean
from syllog.explain.subject import Floats
from syllog.rules import Header, RuleSet
from syllog.rules.literals import format_set, format_value, label_key, plain_value
from syllog.rules.matrices import weight_matrix
from syllog.tables import Categories, Column, Value, as_column, conform


def header_of(rules: RuleSet) -> Header:
    if rules.header is None:
        raise SyllogError("there is no score rule, so no prediction; add one, or use audit")
    return rules.header


def weights_of(rules: RuleSet) -> Floats:
    """The weights, shaped (1 + score rules, outputs), with the base first."""
    return weight_matrix(header_of(rules), [rules.base, *rules.score_rules])


def decide(rules: RuleSet, probabilities: Floats) -> NDArray[Any]:
    """The place in `classes` of what `predict` gives for these probabilities."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > header_of(rules).threshold).view(np.uint8)
    return probabilities.argmax(axis=1)


def odds(probability: float) -> float:
    """The log-odds, as far as float64 probabilities reach."""
    return math.log(max(probability, 5e-324)) - math.log(max(1 - probability, 2**-54))


def scored_class(rules: RuleSet) -> int:
    """Of two classes, the one that the rules add to; the second if they add to both."""
    return int(weights_of(rules)[:, 1].any() or not weights_of(rules)[:, 0].any())


def place_of(label: Any, classes: tuple[Value, ...] | None) -> int:
    """Where a label stands among the classes. Text also finds the class that is spelled so."""
    if classes is None:
        raise SyllogError(f"these rules predict a number, so {label!r} is no class; leave it out")
    label = plain_value(label)
    places = {("text", format_value(c)): at for at, c in enumerate(classes)}
    places |= {("text", str(c)): at for at, c in enumerate(classes)}
    if (
        at := (places | {label_key(c): at for at, c in enumerate(classes)}).get(label_key(label))
    ) is None:
        hint = did_you_mean(label, classes) or f"; the classes are {format_set(classes)}"
        raise SyllogError(f"there is no class {format_value(label)}{hint}")
    return at


def outcomes(header: Header, y: Any, n_rows: int) -> NDArray[Any]:
    """Each row's true number, or the place of its true class."""
    kind: Any = "number" if header.classes is None else "category"
    data = conform(as_column(y, header.target), Column(header.target, kind))
    if len(data) != n_rows:
        raise SyllogError(
            f"{header.target!r} has {len(data)} values for {n_rows} rows; give one each"
        )
    unusable = data.missing() if isinstance(data, Categories) else ~np.isfinite(data.values)
    if unusable.any():
        raise SyllogError(
            f"{header.target!r} is missing or infinite in {unusable.sum()} of "
            f"{len(data)} rows, first in row {unusable.argmax() + 1}; fill them in or remove them"
        )
    if not isinstance(data, Categories):
        return data.values.astype(np.float64)
    places = np.zeros(len(data.levels), dtype=np.intp)
    for code in np.unique(data.codes):
        places[code] = place_of(data.levels[code], header.classes)
    return places[data.codes]


def quietly() -> AbstractContextManager[Any]:
    """For running rules again on rows that were warned of, or that a search made up."""
    return warnings.catch_warnings(action="ignore", category=SyllogWarning)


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
