"""What a fit on a file writes into the model's record, beside the rules that it learned."""

from typing import Any

from syllog.errors import SyllogError
from syllog.explain import place_of
from syllog.review import shares
from syllog.review.dataset import Dataset
from syllog.review.fit_options import FitOptions
from syllog.review.spec import read_spec
from syllog.rules import ABOUT, Record, RuleSet
from syllog.tables import as_table, find_column


def record_parts(options: FitOptions, columns: list[str], start: RuleSet | None) -> dict[str, Any]:
    """The keywords of `RuleSet.with_record`: as given, or else as in the rules to start from."""
    kept = start.header.record if start is not None and start.header else Record()
    parts = {name: getattr(options, name) or getattr(kept, name) for name in (*ABOUT, "adverse")}
    given = read_spec(options.spec).get("reasons", {}) if options.spec else {}
    try:
        if isinstance(given, dict):
            given = {find_column(columns, name): wording for name, wording in given.items()}
        reasons = Record().with_parts({"reasons": given}).reasons
    except SyllogError as error:
        raise SyllogError(f"{options.spec}, under reasons: {error}") from None
    return parts | {"reasons": [*{own.column: own for own in (*kept.reasons, *reasons)}.values()]}


def with_papers(rules: RuleSet, parts: dict[str, Any], rows: Dataset) -> RuleSet:
    """The rules with these parts, and with the shares of the rows that they were learned from."""
    if parts["adverse"] is not None and rules.classes:
        parts = parts | {"adverse": rules.classes[place_of(parts["adverse"], rules.classes)]}
    training = shares.measure(rules, as_table(rows.X), rows.weight, rows.entity_codes())
    return rules.with_record(**parts, training=training)
