"""One self-contained page on a model, for a validator to file."""

import hashlib
import math
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from syllog import __version__
from syllog.atomic import atomic_path
from syllog.errors import SyllogError
from syllog.report import column_figures, resampling, rule_figures
from syllog.report.charts import charts
from syllog.report.column_figures import plain
from syllog.report.sample import Estimate, Sample
from syllog.rules import RuleSet, round_weight
from syllog.rules.literals import escape
from syllog.rules.printer import format_implication
from syllog.tables import as_table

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
    relearned: Sequence[RuleSet] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write the report on the rules, as they do on these labelled rows.

    Args:
        held_out: Whether the rules were made without these rows. The page says so only if told.
        group: A column of `X` by whose values to give results. The rules need not use it.
        compare: A second table, with no need of labels, in which to look for drift.
        relearned: Rule sets learned from resamples, in which to look for each rule again.
        notes: Lines for the page's account of where its figures come from.
    """
    if not isinstance(rules, RuleSet):
        raise SyllogError(f"expected a RuleSet, got {type(rules).__name__}; give its rules_")
    if len(rules.score_rules) > MAX_RULES:
        raise SyllogError(f"a report covers at most {MAX_RULES} score rules; give a smaller model")
    sample = Sample(rules, as_table(X), y, sample_weight)
    groups = [] if group is None else list(column_figures.group_rows(sample, sample.table[group]))
    shifts = None if compare is None else column_figures.drift(sample, as_table(compare))
    as_recorded = _covers_as_recorded(sample)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(plain=plain, number=_number, percent=_percent)
    environment.globals.update(zip=zip)
    template = environment.from_string(
        files(__package__).joinpath("review.html").read_text("utf-8")
    )
    page = template.render(
        sample=sample,
        source="held-out" if held_out else "training" if as_recorded else "unverified",
        as_recorded=as_recorded,
        weighted=sample_weight is not None,
        notes=map(escape, notes),
        measures=_measures(sample),
        overall=sample.mean(sample.outcome),
        classes=_classes(sample),
        charts=charts(sample),
        base=sample.contrast(sample.weights[0])[0] if sample.n_classes <= 2 else None,
        rules=rule_figures.rule_rows(sample, relearned),
        implications=[*map(format_implication, rules.implications)],
        n_relearned=len(relearned),
        resampling=resampling,
        alike=rule_figures.ALIKE,
        effect_rows=min(column_figures.EFFECT_ROWS, len(sample.truth)),
        columns=column_figures.column_rows(sample),
        group=group,
        groups=groups,
        drift=shifts,
        fingerprint=hashlib.sha256(str(rules).encode()).hexdigest(),
        version=__version__,
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8")


def _covers_as_recorded(sample: Sample) -> bool:
    """Training rows give themselves away: each rule covers just the share that it recorded."""
    pairs = zip(sample.rules.score_rules, sample.fired.mean(axis=0), strict=True)
    same = [round_weight(r.coverage) == round_weight(x) for r, x in pairs if r.coverage is not None]
    return bool(same) and all(same)


def _measures(sample: Sample) -> list[tuple[str, Estimate | None]]:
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
    areas = [area.value for k in range(sample.n_classes) if (area := sample.auc(k))]
    mean_area = Estimate(float(np.mean(areas)), math.nan, math.nan) if areas else None
    return [
        ("AUC", sample.auc(sample.focus)) if sample.n_classes == 2 else ("Mean AUC", mean_area),
        ("Accuracy", sample.mean(sample.decision == sample.truth)),
        ("Log loss", sample.mean(surprise, is_share=False)),
    ]


def _classes(sample: Sample) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "count": int((sample.truth == k).sum()),
            "predicted": int((sample.decision == k).sum()),
            "recall": sample.mean(sample.decision == k, sample.truth == k),
            "precision": sample.mean(sample.truth == k, sample.decision == k),
            "auc": sample.auc(k),
        }
        for k, label in enumerate(sample.rules.classes or ())
    ]


def _number(value: float, sign: str = "") -> str:
    """Three significant digits, or all that stand before the point."""
    if not math.isfinite(value):
        return "n/a"
    spelling = ",.0f" if 100 <= abs(value) < 1e12 else "#.3g" if value else ".0f"
    return f"{value + 0.0:{sign}{spelling}}".removesuffix(".").replace("-", "\N{MINUS SIGN}")


def _percent(share: float) -> str:
    return f"{share:.2%}" if 1e-9 < share < 0.01 else f"{share:.1%}"
