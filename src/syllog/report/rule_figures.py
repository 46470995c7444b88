"""The report's figures on rules: what each covers, how steady it is, and how many are needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from syllog.explain.decisions import quietly
from syllog.explain.subject import Floats
from syllog.explain.words import format_weights, rule_code
from syllog.report.resampling import resampled_factors
from syllog.report.sample import Estimate, Sample
from syllog.rules import RuleSet, format_formula

ALIKE = 0.7  # Two rules are alike if where they fire correlates this much, in either sign.
CURVE_POINTS = 31


def rule_rows(sample: Sample, relearned: Sequence[RuleSet]) -> list[dict[str, Any]]:
    """For each score rule, its figures. Of many classes, they are of the one that it moves most."""
    effects = sample.contrast(sample.weights[1:])
    factors, found = resampled_factors(sample), _found_again(sample, relearned)
    rows = []
    for at, rule in enumerate(sample.rules.score_rules):
        assert rule.condition is not None
        place, fired = int(np.abs(effects[at]).argmax()), sample.fired[:, at]
        outcome = sample.truth == place if sample.n_classes > 2 else sample.outcome
        weight = sample.weights[1 + at, place] if sample.n_classes > 2 else effects[at, place]
        refits = np.quantile(factors[:, at] * weight, [0.5, 0.025, 0.975])
        varies = np.ptp(fired) > 0 and weight != 0
        rows.append(
            {
                "code": rule_code(at),
                "condition": format_formula(rule.condition),
                "weights": format_weights(rule),
                "weight": weight,
                "place": place,
                "comments": rule.comments,
                "training": rule.coverage,
                "count": int(np.count_nonzero(fired)),
                "coverage": sample.mean(fired, is_share=True),
                "outcome": sample.mean(outcome, fired),
                "expected": sample.mean(
                    sample.proba[:, place] if sample.n_classes > 2 else sample.expected, fired
                ),
                "refit": Estimate(*refits) if varies else None,
                "same_sign": float((factors[:, at] > 0).mean()) if varies else None,
                "found": int(found[at]),
            }
        )
    return rows


def size_curve(sample: Sample) -> tuple[list[int], list[float]]:
    """The quality with only the first few rules, each other one replaced by its average.

    The next rule is always the one that leaves least of the scores' variance out. No label plays a
    part in that order, and no weight is refitted.
    """
    centred = sample.fired - np.average(sample.fired, axis=0, weights=sample.weight)
    effects, n_rules = sample.contrast(sample.weights[1:]), centred.shape[1]
    shared = (centred.T * sample.weight) @ centred * (effects @ effects.T)
    left, sizes, qualities = np.ones(n_rules, dtype=bool), [], []
    shown = set(np.linspace(0, n_rules, CURVE_POINTS).round().tolist())
    for size in range(n_rules + 1):
        if size:
            gains = 2 * shared @ left - shared.diagonal()
            left[np.where(left, gains, -np.inf).argmax()] = False
        if size in shown:
            scores = (
                np.average(sample.scores, axis=0, weights=sample.weight)
                + centred[:, ~left] @ sample.weights[1:][~left]
            )
            sizes.append(size)
            qualities.append(sample.quality(scores if left.any() else sample.scores))
    return sizes, qualities


def _found_again(sample: Sample, relearned: Sequence[RuleSet]) -> Floats:
    """For each rule, how many of the other rule sets have one like it."""

    def standard(fired: Floats) -> Floats:
        return (fired - fired.mean(axis=0)) / np.maximum(fired.std(axis=0), 1e-12)

    ours, found = standard(sample.fired), np.zeros(sample.fired.shape[1])
    for rules in relearned:
        with quietly():
            likeness = np.abs(ours.T @ standard(rules.activations(sample.table))) / len(ours)
        found += likeness.max(axis=1, initial=0) >= ALIKE
    return found
