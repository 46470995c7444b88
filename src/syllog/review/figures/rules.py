"""The report's figures on rules: what each covers, how steady it is, and how many are needed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from syllog.errors import quietly
from syllog.review.figures.effects import printed_order
from syllog.review.figures.resampling import resampled_factors
from syllog.review.figures.sample import FEWEST_ROWS, Estimate, Sample
from syllog.rules import Floats, RuleSet, format_formula, format_rule, size_of

ALIKE = 0.7  # Two rules are alike if where they fire correlates this much, in either sign.
CURVE_POINTS = 31  # So that a model of 30 rules has a point for each.
MAX_ROWS = 50_000  # For the figures that refit or rerun the rules many times.


def rule_rows(sample: Sample, relearned: Iterable[RuleSet]) -> list[dict[str, Any]]:
    """Each score rule's figures, as printed. Of many classes, they are of the one it moves most."""
    few, rules = sample.drawn(MAX_ROWS), sample.rules
    factors, found = resampled_factors(few), _found_again(few, relearned)
    weights, is_many, rows = sample.contrast(sample.rules.weights[1:]), sample.n_classes > 2, []
    for at in printed_order(rules):
        rule, condition = rules.score_rules[at], rules.conditions[at]
        place, fired = _most_moved(few, at) if is_many else 0, sample.fired[:, at]
        outcome = sample.truth == place if is_many else sample.outcome
        expected = sample.proba[:, place] if is_many else sample.expected
        weight = weights[at, place]
        refits = np.quantile(factors[:, at] * weight, [0.5, 0.025, 0.975])
        varies = weight != 0 and _varies(few.fired[:, at])
        rows.append(
            {
                "code": rules.codes[at],
                "condition": format_formula(condition),
                "weights": format_rule(replace(rule, condition=None), sample.header),
                "weight": weight,
                "written": rules.link.written(weight),
                "place": place,
                "comments": rule.comments,
                "training": rule.coverage,
                "count": int(np.count_nonzero(fired)),
                "coverage": sample.mean(fired, is_share=True),
                "outcome": sample.mean(outcome, fired),
                "expected": sample.mean(expected, fired),
                "refit": Estimate(*map(rules.link.written, refits.tolist())) if varies else None,
                "same_sign": float((factors[:, at] > 0).mean()) if varies else None,
                "found": int(found[at]),
            }
        )
    return rows


def size_curve(sample: Sample) -> tuple[list[int], list[float]]:
    """The size and quality of the first few rules, each other one replaced by its average.

    The next rule is always the one that takes in most of the scores' variance for each of its
    conditions. No label plays a part in that order, and no weight is refitted.
    """
    sample = sample.drawn(MAX_ROWS)
    centred = sample.fired - np.average(sample.fired, axis=0, weights=sample.weight)
    effects, n_rules = sample.contrast(sample.rules.weights[1:]), centred.shape[1]
    if sample.n_classes > 2:  # A rare class's score swings widely and decides little.
        shares = sample.proba.mean(axis=0)
        effects = (effects - (effects @ shares)[:, None]) * np.sqrt(shares)
    average = np.average(sample.scores, axis=0, weights=sample.weight)
    shared = (centred.T * sample.weight) @ centred * (effects @ effects.T)
    left, sizes, qualities = np.ones(n_rules, dtype=bool), [], []
    shown = set(np.linspace(0, n_rules, CURVE_POINTS).round().tolist())
    own_sizes = np.array([size_of(condition) for condition in sample.rules.conditions])
    for count in range(n_rules + 1):
        if count:
            gains = (2 * shared @ left - shared.diagonal()) / own_sizes
            left[np.where(left, gains, -np.inf).argmax()] = False
        if count in shown:
            scores = average + centred @ (sample.rules.weights[1:] * ~left[:, None])
            sizes.append(int(own_sizes @ ~left))
            qualities.append(sample.quality(scores if left.any() else sample.scores))
    return sizes, qualities


def _varies(truths: Floats) -> bool:
    """Whether enough rows lie on each side for a refitted weight to be more than one's outcome."""
    return min((truths > truths.min()).sum(), (truths < truths.max()).sum()) >= FEWEST_ROWS


def _most_moved(sample: Sample, at: int) -> int:
    """Of the classes that a rule scores, the one whose probability changes most without it."""
    weights, rows = sample.rules.weights[1 + at], np.flatnonzero(sample.fired[:, at])[:2000]
    without = sample.rules.link.value(
        sample.scores[rows] - np.outer(sample.fired[rows, at], weights)
    )
    moves = np.abs((sample.proba[rows] - without).sum(axis=0))
    return int(np.lexsort((np.abs(weights), moves, weights != 0))[-1])


def _found_again(sample: Sample, relearned: Iterable[RuleSet]) -> Floats:
    """For each rule, how many of the other rule sets have one like it."""

    def standard(fired: Floats) -> Floats:
        return (fired - fired.mean(axis=0)) / np.maximum(fired.std(axis=0), 1e-12)

    ours, found = standard(sample.fired), np.zeros(sample.fired.shape[1])
    for rules in relearned:
        with quietly():
            likeness = np.abs(ours.T @ standard(rules.activations(sample.table))) / len(ours)
        found += likeness.max(axis=1, initial=0) >= ALIKE
    return found
