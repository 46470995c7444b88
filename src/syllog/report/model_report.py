"""One self-contained page on a model, for a validator to file."""

import hashlib
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from syllog import __version__
from syllog.errors import SyllogError
from syllog.explain import outcomes, require_rules
from syllog.learn import (
    are_counts,
    as_rows,
    find_entity,
    find_identifiers,
    group_codes,
    name_of,
    one_per_row,
)
from syllog.report.charts import charts, class_colours
from syllog.report.model_text import model_text
from syllog.report.page import write_page
from syllog.review import FEWEST_ROWS, Estimate, Sample, leak_notice, settling_columns
from syllog.review.figures import columns as column_figures
from syllog.review.figures import resampling
from syllog.review.figures import rules as rule_figures
from syllog.rules import Header, RuleSet, escape, format_implication, label_array, round_weight
from syllog.tables import Table, as_table

MAX_RULES = 500


def write_report(
    rules: RuleSet,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    held_out: bool = False,
    group: str | None = None,
    compare: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    relearned: Sequence[RuleSet] = (),
    notes: Sequence[str] = (),
    leaks: Sequence[str] | None = None,
) -> None:
    """Write the report on the rules, as they do on these labelled rows.

    Args:
        held_out: Whether the rules were made without these rows. The page says so only if told.
        group: A column of `X` by whose values to give results. The rules need not use it.
        compare: A second table, with no need of labels, in which to look for drift.
        groups: Whom each row is about, as a column's name or a value for each row. Intervals then
            allow for an entity's rows being alike. The default is an identifier that repeats.
        relearned: Rule sets learned from resamples, in which to look for each rule again.
        notes: Lines for the page's account of where its figures come from.
        leaks: Sentences on columns that all but settle the target. By default these rows decide.
    """
    require_rules(rules)
    if len(rules.score_rules) > MAX_RULES:
        raise SyllogError(f"a report covers at most {MAX_RULES} score rules; give a smaller model")
    sample, lines = _sample(rules, as_table(X), y, sample_weight, groups)
    if len(sample.truth) < FEWEST_ROWS:
        raise SyllogError(f"a report on so few rows would show them; give {FEWEST_ROWS} or more")
    by_group = [] if group is None else list(column_figures.group_rows(sample, sample.table[group]))
    shifts = None if compare is None else column_figures.drift(sample, as_table(compare))
    as_recorded = _covers_as_recorded(sample)
    classes = _classes(sample)
    write_page(
        "review.html",
        path,
        sample=sample,
        source="held-out" if held_out else "training" if as_recorded else "unverified",
        as_recorded=as_recorded,
        weighted=bool(np.ptp(sample.weight)),
        leaks=[*map(escape, _leaks(sample) if leaks is None else leaks)],
        notes=map(escape, [*notes, *lines]),
        measures=_measures(sample, classes),
        overall=sample.mean(sample.outcome),
        predicted=sample.mean(sample.expected),
        classes=classes,
        colours=class_colours(sample),
        charts=charts(sample),
        base=sample.contrast(sample.weights[0])[0] if sample.n_classes <= 2 else None,
        rules=rule_figures.rule_rows(sample, relearned),
        implications=[*map(format_implication, rules.implications)],
        n_relearned=len(relearned),
        resamples=resampling.RESAMPLES,
        max_rows=rule_figures.MAX_ROWS,
        fewest=FEWEST_ROWS,
        alike=rule_figures.ALIKE,
        effect_rows=min(column_figures.EFFECT_ROWS, len(sample.truth)),
        columns=column_figures.column_rows(sample),
        group=group,
        groups=by_group,
        drift=shifts,
        model_text=model_text(sample),
        fingerprint=hashlib.sha256(str(rules).encode()).hexdigest(),
        version=__version__,
    )


def _sample(
    rules: RuleSet, table: Table, y: Any, weight: Any, groups: Any
) -> tuple[Sample, list[str]]:
    """The rows to measure, with a line if they are not each one independent row of the table."""
    if groups is None:
        groups = find_entity(table, keep=rules.columns_used)
    if groups is not None:
        name = groups if isinstance(groups, str) else name_of(groups, "group")
        data = table[name] if isinstance(groups, str) else one_per_row(groups, name, table.n_rows)
        codes = group_codes(data)
        line = f"Intervals allow for these rows coming from {codes.max() + 1:,} values of {name!r}."
        return Sample(rules, table, y, weight, codes), [line]
    sample = Sample(rules, table, y, weight)
    if weight is None:
        return sample, []
    weights = outcomes(Header("sample_weight", None), weight, table.n_rows)
    weights = weights[weights > 0]
    # The table may also hold identifiers, and the target and the weights themselves.
    skipped = {sample.header.target, name_of(y, ""), name_of(weight, "")}
    skipped = {*skipped, *find_identifiers(sample.table)} - {*rules.columns_used}
    names = [name for name in table.names if name not in skipped]
    columns = Table(names, len(weights), lambda at: sample.table[names[at]])
    if name_of(weight, "") in rules.columns_used or not are_counts(columns, sample.truth, weights):
        return sample, []
    rows, shares = as_rows(weights)
    truth = label_array(rules.classes)[sample.truth] if rules.classes else sample.truth
    line = "The weights are counts, so a line of the table stands for that many rows."
    return Sample(rules, sample.table.take(rows), truth[rows], shares), [line]


def _leaks(sample: Sample) -> list[str]:
    reads = [x.name for x in sample.header.columns if x.kind != "date" and x.name in sample.table]
    found = settling_columns(sample.table, reads, sample.truth, sample.n_classes > 0, sample.groups)
    return [leak_notice(name, sample.header.target) for name in found]


def _covers_as_recorded(sample: Sample) -> bool:
    """Training rows give themselves away: each rule covers just the share that it recorded."""
    rules = sample.rules.score_rules
    recorded = [(x, rule.coverage) for x, rule in zip(sample.fired.T, rules, strict=True)]
    return any(share is not None for _, share in recorded) and any(
        all(
            share is None or round_weight(share) == round_weight(np.average(x, weights=weights))
            for x, share in recorded
        )
        for weights in (None, sample.weight)
    )


def _measures(sample: Sample, classes: list[dict[str, Any]]) -> list[tuple[str, Estimate | None]]:
    if not sample.n_classes:
        errors = sample.outcome - sample.expected
        squared = sample.mean(errors**2)
        assert squared is not None
        return [
            ("R²", Estimate(sample.quality(sample.scores), math.nan, math.nan)),
            ("RMS error", Estimate(*np.sqrt(np.maximum(squared, 0)))),
            ("Mean absolute error", sample.mean(np.abs(errors))),
        ]
    surprise = -np.log(np.maximum(sample.proba[np.arange(len(sample.truth)), sample.truth], 1e-15))
    areas = [
        (c["auc"].value, sample.weight @ (sample.truth == k))
        for k, c in enumerate(classes)
        if c["auc"]
    ]
    values, sizes = np.reshape(areas, (-1, 2)).T
    mean_area = Estimate(np.average(values, weights=sizes), math.nan, math.nan) if areas else None
    return [
        ("AUC", classes[sample.focus]["auc"]) if sample.n_classes == 2 else ("Mean AUC", mean_area),
        ("Accuracy", sample.mean(sample.decision == sample.truth)),
        ("Log loss", sample.mean(surprise, is_share=False)),
    ]


def _classes(sample: Sample) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "count": int((sample.truth == k).sum()),
            "predicted": int((sample.decision == k).sum()),
            "recall": sample.mean(sample.decision == k, sample.truth == k, fewest=1),
            "precision": sample.mean(sample.truth == k, sample.decision == k, fewest=1),
            "auc": sample.auc(k),
        }
        for k, label in enumerate(sample.rules.classes or ())
    ]
