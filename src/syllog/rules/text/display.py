"""A rule set as a table."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from syllog.rules.formula import Ramp, split_ramp
from syllog.rules.header import Header
from syllog.rules.links import IdentityLink
from syllog.rules.literals import format_name, format_number, format_value
from syllog.rules.statements import Implication, ScoreRule, leaves_of
from syllog.rules.text.printer import format_formula, format_head, format_reach
from syllog.tables import Value

_FIELDS = ["condition", "output", "weight", "coverage", "confidence"]


def to_frame(
    header: Header | None, rules: Sequence[ScoreRule], implications: Sequence[Implication]
) -> Any:
    """One row for each weight, and one for each implication, whose output is its head."""
    import pandas as pd

    rows: list[tuple[Any, ...]] = [
        (_condition(rule), output, weight, rule.coverage, None)
        for rule in rules
        for output, weight in rule.weights
    ]
    rows += [
        (format_formula(r.body), format_head(r), None, None, r.confidence) for r in implications
    ]
    rows = [(_enclosed(condition), _quoted(output), *rest) for condition, output, *rest in rows]
    frame = pd.DataFrame(rows, columns=_FIELDS, dtype=object)
    frame = frame.astype({"condition": str} | dict.fromkeys(_FIELDS[2:], float))
    if header and header.multiplied:
        frame.insert(3, "multiplier", frame["weight"].map(header.link.written, na_action="ignore"))
    return frame if implications else frame.drop(columns="confidence")


def to_html(
    header: Header | None, rules: Sequence[ScoreRule], implications: Sequence[Implication]
) -> str:
    """A table of the score rules and one of the implications, with all text escaped."""
    spell = format_value if header and header.classes else lambda name: format_name(str(name))
    has_ramps = any(isinstance(leaf, Ramp) for leaf in leaves_of(rules))
    link = header.link if header else IdentityLink()
    verb = "multiply" if header and header.multiplied else "add"
    titles = (verb, "as", "if", "coverage") if has_ramps else (verb, "if", "coverage")
    scores = [
        (
            ", ".join(f"{link.spell(weight)} to {spell(name)}" for name, weight in rule.weights),
            *(_clauses(rule) if has_ramps else [_condition(rule)]),
            "" if rule.coverage is None else format_reach(rule).removeprefix("covers "),
        )
        for rule in rules
    ]
    heads = [
        (format_formula(r.body), format_head(r), format_number(r.confidence)) for r in implications
    ]
    tables = _table(titles, scores) + _table(("if", "then", "confidence"), heads)
    if tables and header and header.positive is not None:
        label, threshold = escape(format_value(header.positive)), format_number(header.threshold)
        tables += (
            '<p class="tex2jax_ignore mathjax_ignore">'
            f"Predicts {label} where its probability is above {threshold}.</p>"
        )
    return tables or "<p>No rules.</p>"


def _enclosed(condition: str) -> str:
    """The condition, in parentheses if a spreadsheet would run it as a formula.

    That can only be a range with a negative lower end, such as `-5 < x <= 5`.
    """
    return f"({condition})" if condition.startswith("-") else condition


def _quoted(output: Value) -> Value:
    is_formula = isinstance(output, str) and re.match(r"\s*[-+=@].", output, re.DOTALL)
    return format_value(output) if is_formula else output


def _condition(rule: ScoreRule) -> str:
    return "(base)" if rule.condition is None else format_formula(rule.condition)


def _clauses(rule: ScoreRule) -> list[str]:
    """What follows `as` and what follows `if`."""
    if rule.condition is None:
        return ["", _condition(rule)]
    return [format_formula(part) if part else "" for part in split_ramp(rule.condition)]


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        inside = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inside)}</tr>"

    if not rows:
        return ""
    body = "".join(line("td", row) for row in rows)
    # The classes keep notebooks from typesetting what lies between two dollar signs.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', titles)}</thead><tbody>{body}</tbody></table>"
    )
