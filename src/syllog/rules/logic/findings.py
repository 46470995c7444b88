"""What further evidence must show, in words: `spo2 >= 92`, and not `~(spo2 < 92)`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from syllog.rules.formula import Between, Compare, InSet, IsMissing, Leaf, Ramp
from syllog.rules.literals import format_name, format_number, format_truth
from syllog.rules.logic.backward import DIGITS
from syllog.rules.logic.columns import ColumnValues
from syllog.rules.text.printer import format_formula

Findings = Mapping[Leaf, float]  # A truth for each of some predicates and conditions.

_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "==": "!=", "!=": "=="}


def with_implied(findings: Findings, columns: Iterable[ColumnValues]) -> dict[Leaf, float]:
    """The findings, and the truth of each other condition that they decide."""
    exact = {leaf: (truth, truth) for leaf, truth in findings.items()}
    implied = {}
    for column in columns:
        if not findings.keys().isdisjoint(column.leaves):
            for leaf, (lower, upper) in column.implied(exact).items():
                if round(lower, DIGITS) == round(upper, DIGITS):
                    implied[leaf] = round(lower, DIGITS)
    return implied | dict(findings)


def format_finding(leaf: Leaf, truth: float) -> str:
    """What gives a predicate or a condition this truth."""
    if isinstance(leaf, Ramp):
        return _ramp_finding(leaf, truth)
    if truth == 1:
        return format_formula(leaf)
    if truth != 0:
        return f"{format_formula(leaf)} is {format_truth(truth)}"
    match leaf:
        case Compare():
            return format_formula(replace(leaf, op=_OPPOSITES[leaf.op]))
        case InSet() | IsMissing():
            return format_formula(replace(leaf, negated=not leaf.negated))
        case Between():
            return f"not ({format_formula(leaf)})"
    return f"not {format_formula(leaf)}"


def _ramp_finding(ramp: Ramp, truth: float) -> str:
    start, end = ramp.start, ramp.end
    if isinstance(start, int | float) and isinstance(end, int | float):
        if truth not in (0, 1):
            value = float(f"{start + truth * (end - start):.8g}")  # The truth was rounded.
            return f"{format_name(ramp.column)} == {format_number(value)}"
        op = ">=" if (start < end) == (truth == 1) else "<="
        return format_formula(Compare(ramp.column, op, end if truth else start))
    return f"({format_formula(ramp)}) is {format_truth(truth)}"
