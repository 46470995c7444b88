"""A rule set's target: that it has one, and which class a label means."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from syllog.errors import SyllogError, did_you_mean
from syllog.rules import Header, RuleSet, format_set, format_value, label_key, plain_value
from syllog.tables import Value, fold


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
