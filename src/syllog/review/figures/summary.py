"""All the figures of a report on a model, under the names that its page uses."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any

import numpy as np

from syllog.errors import SyllogError
from syllog.explain import require_rules
from syllog.learn import (
    are_counts,
    as_rows,
    find_entity,
    find_identifiers,
    follow_up,
    group_codes,
    one_per_row,
    series_name,
)
from syllog.review.figures import columns, curves, resampling
from syllog.review.figures import rules as rule_figures
from syllog.review.figures.alerts import alert_figures
from syllog.review.figures.cutoffs import cutoff_figures
from syllog.review.figures.effects import column_effects
from syllog.review.figures.fairness import fairness_figures
from syllog.review.figures.model_text import model_text
from syllog.review.figures.periods import period_rows
from syllog.review.figures.sample import FEWEST_ROWS, Estimate, Sample
from syllog.review.figures.scorecard import scorecard_figures
from syllog.review.figures.survival import TimedSample, survival_figures
from syllog.review.leaks import leak_notice, settling_columns, settling_follow_up
from syllog.review.true_values import outcomes
from syllog.rules import (
    Header,
    RuleSet,
    escape,
    format_implication,
    format_making,
    label_array,
    round_weight,
)
from syllog.tables import Table, as_table

MOST_SURPRISE = -math.log(1e-15)  # As in the held-out score, so that one row cannot decide it.
MAX_RULES = 500  # Each resample refits all weights together, at a cost of their number squared.


def report_figures(
    sample: Sample,
    held_out: bool = False,
    group: str | None = None,
    compare: Any = None,
    relearned: Iterable[RuleSet] = (),
    notes: Sequence[str] = (),
    leaks: Sequence[str] | None = None,
    time: str | None = None,
) -> dict[str, Any]:
    """Measure the rules on the sample's rows. `syllog.write_report` explains the parameters."""
    if len(sample.truth) < FEWEST_ROWS:
        raise SyllogError(f"a report on so few rows would show them; give {FEWEST_ROWS} or more")
    as_recorded, classes = _covers_as_recorded(sample), _classes(sample)
    relearned, counted = tee(relearned)
    return {
        # These two come first, so that a mistake in what they are given shows at once.
        "groups": [] if group is None else [*columns.group_rows(sample, group)],
        "drift": None if compare is None else columns.drift(sample, as_table(compare)),
        "group": group,
        "fairness": None if group is None else fairness_figures(sample, group),
        "time": time,
        "periods": [] if time is None else period_rows(sample, time),
        "cutoffs": cutoff_figures(sample),
        "making": _constraints(sample.header),
        "command": None,  # A fit on a file fills this in.
        "sample": sample,
        "source": "held-out" if held_out else "training" if as_recorded else "unverified",
        "as_recorded": as_recorded,
        "weighted": bool(np.ptp(sample.weight)),
        "leaks": [*map(escape, _leaks(sample) if leaks is None else leaks)],
        "notes": [*map(escape, [*notes, *sample.notes])],
        "measures": _measures(sample, classes),
        "overall": sample.mean(sample.outcome),
        "predicted": sample.mean(sample.expected),
        "classes": classes,
        "survival": survival_figures(sample) if isinstance(sample, TimedSample) else None,
        "roc": [*curves.roc_curves(sample)],
        "operating_point": curves.operating_point(sample) if sample.n_classes == 2 else None,
        "tenths": [*curves.tenths(sample)],
        "scorecard": scorecard_figures(sample),
        "size_curve": rule_figures.size_curve(sample),
        "base": sample.contrast(sample.rules.weights[0])[0] if sample.n_classes <= 2 else None,
        "alerts": alert_figures(sample),
        "implications": [*map(format_implication, sample.rules.implications)],
        "resamples": resampling.RESAMPLES,
        "max_rows": rule_figures.MAX_ROWS,
        "fewest": FEWEST_ROWS,
        "alike": rule_figures.ALIKE,
        "effect_rows": min(columns.EFFECT_ROWS, len(sample.truth)),
        "columns": columns.column_rows(sample),
        "effects": {effect.name: effect for effect in column_effects(sample.rules)},
        "is_graded": not all(map(sample.rules.evaluator.is_crisp, sample.rules.conditions)),
        "model_text": model_text(sample),
        "fingerprint": hashlib.sha256(str(sample.rules).encode()).hexdigest(),
        # These come last, since the other rule sets may still be being learned.
        "rules": rule_figures.rule_rows(sample, relearned),
        "n_relearned": len([*counted]),
    }


def sample_for(
    rules: RuleSet, X: Any, y: Any, weight: Any, groups: Any, horizon: float | None = None
) -> Sample:
    """The rows to measure, allowing for entities that repeat and for weights that are counts."""
    require_rules(rules)
    if len(rules.score_rules) > MAX_RULES:
        raise SyllogError(f"a report covers at most {MAX_RULES} score rules; give a smaller model")
    table, outcome_names = as_table(X), set()
    measured: Callable[..., Sample] = Sample
    if rules.header and rules.header.baseline:
        y, *names = follow_up(y)
        measured, outcome_names = partial(TimedSample, horizon=horizon), {*names}
    elif horizon is not None:
        raise SyllogError("a horizon is for rules on the time to an event; leave it out")
    if groups is None:
        groups = find_entity(table, keep=rules.columns_used)
    if groups is not None:
        name = groups if isinstance(groups, str) else series_name(groups, "group")
        data = table[name] if isinstance(groups, str) else one_per_row(groups, name, table.n_rows)
        codes = group_codes(data)
        line = f"Intervals allow for these rows coming from {codes.max() + 1:,} values of {name!r}."
        return measured(rules, table, y, weight, codes, (line,))
    sample = measured(rules, table, y, weight)
    if weight is None or sample.header.exposure is not None:
        return sample
    weights = outcomes(Header("sample_weight", None), weight, table.n_rows)
    weights = weights[weights > 0]
    # The table may also hold identifiers, and the target and the weights themselves.
    skipped = {sample.header.target, series_name(y, ""), series_name(weight, "")}
    skipped = {*skipped, *outcome_names, *find_identifiers(sample.table)} - {*rules.columns_used}
    names = [name for name in table.names if name not in skipped]
    rest = Table(names, len(weights), lambda at: sample.table[names[at]])
    if series_name(weight, "") in rules.columns_used or not are_counts(rest, sample.truth, weights):
        return sample
    rows, shares = as_rows(weights)
    truth = label_array(rules.classes)[sample.truth] if rules.classes else sample.truth
    line = "The weights are counts, so a line of the table stands for that many rows."
    return measured(rules, sample.table.take(rows), truth[rows], shares, notes=(line,))


def _constraints(header: Header) -> list[str]:
    """The lines on how a model was made, with the orders and codes that its @column lines hold."""
    ordered = [(x.name, x.categories) for x in header.columns if x.ordered]
    special = [(x.name, x.special) for x in header.columns if x.special and x.kind == "number"]
    return format_making(
        replace(header, ordered=(*header.ordered, *ordered), special=(*header.special, *special))
    )


def _leaks(sample: Sample) -> list[str]:
    reads = [x.name for x in sample.header.columns if x.kind != "date" and x.name in sample.table]
    if isinstance(sample, TimedSample):
        targets = sample.baseline.time, sample.baseline.event
        return [*settling_follow_up(sample.table, reads, sample.truth, targets, sample.groups)]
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
    if isinstance(sample, TimedSample):
        return [
            ("Concordance", sample.concordance()),
            (f"Event by {sample.horizon:.12g}", sample.mean(sample.outcome)),
            ("Event predicted", sample.mean(sample.expected)),
        ]
    if sample.header.multiplied:
        deviances = 2 * sample.objective.loss(sample.truth[None], sample.scores.T)[0]
        expected = np.average(sample.expected, weights=sample.weight)
        return [
            ("Deviance explained", Estimate(sample.quality(sample.scores), math.nan, math.nan)),
            ("Mean deviance", sample.mean(deviances)),
            (
                "Actual over expected",
                sample.mean(1 + (sample.outcome - sample.expected) / expected),
            ),
        ]
    if not sample.n_classes:
        errors = sample.outcome - sample.expected
        squared = sample.mean(errors**2)
        assert squared is not None
        return [
            ("R²", Estimate(sample.quality(sample.scores), math.nan, math.nan)),
            ("RMS error", Estimate(*np.sqrt(np.maximum(squared, 0)))),
            ("Mean absolute error", sample.mean(np.abs(errors))),
        ]
    targets = sample.truth == np.arange(sample.n_classes)[:, None]
    logits = sample.rules.link.natural(sample.scores)
    surprise = np.minimum(sample.objective.loss(targets * 1.0, logits.T)[0], MOST_SURPRISE)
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
