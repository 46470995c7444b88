"""The report's figures on rules: what each covers, how steady it is, and how many are needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_softmax

from syllog.explain.decisions import quietly
from syllog.explain.subject import Floats
from syllog.explain.words import format_weights, rule_code
from syllog.report.sample import Estimate, Sample
from syllog.rules import RuleSet, format_formula

RESAMPLES = 100
MAX_RESAMPLED_ROWS = 50_000
PRIOR = 10.0  # A refitted weight's prior deviation, in log-odds or in deviations of the target.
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


def resampled_factors(sample: Sample) -> Floats:
    """(resamples, rules): the factor on each rule's weights that best fits each resample."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(sample.truth))[:MAX_RESAMPLED_ROWS]
    n_rules, n_outputs = sample.weights[1:].shape
    fired, truth = sample.fired[rows], sample.truth[rows]
    # Rows on which the same rules fire count as one, with their totals.
    signature = fired @ rng.random(n_rules)
    _, first, pattern = np.unique(signature, return_index=True, return_inverse=True)
    design = np.hstack([fired[first] - fired.mean(axis=0), np.ones((len(first), n_outputs))])
    unit = 1.0 if sample.n_classes else float(truth.std()) or 1.0
    sizes = np.abs(sample.weights[1:]).max(axis=1, keepdims=True, initial=1e-300)
    directions = np.vstack([sample.weights[1:] / sizes, np.eye(n_outputs)])
    # Whitened by a bound on the curvature, so that each refit takes a few steps.
    overlap = (design.T * np.bincount(pattern)) @ design * (directions @ directions.T)
    curvature = overlap / max(2 * sample.n_classes, 1) + np.eye(len(overlap)) / PRIOR**2
    whiten = solve_triangular(cholesky(curvature), np.eye(len(overlap)))

    def refit(weight: Floats, start: Floats) -> Floats:
        counts = np.bincount(pattern, weight)[None]
        if sample.n_classes:
            cells = truth * len(first) + pattern
            totals = np.bincount(cells, weight, n_outputs * len(first)).reshape(n_outputs, -1)
        else:
            totals = np.bincount(pattern, weight * (truth - truth.mean()) / unit)[None]

        def loss(point: Floats) -> tuple[float, Floats]:
            beta = whiten @ point
            scores = (directions.T * beta) @ design.T
            if sample.n_classes:
                scores = log_softmax(scores, axis=0)
                value, slope = -(totals * scores).sum(), counts * np.exp(scores) - totals
            else:
                value, slope = (
                    ((counts * scores / 2 - totals) * scores).sum(),
                    counts * scores - totals,
                )
            gradient = ((slope @ design) * directions.T).sum(axis=0) + beta / PRIOR**2
            return value + beta @ beta / (2 * PRIOR**2), gradient @ whiten

        return minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"gtol": 0.01, "ftol": 0}
        ).x

    weight = sample.weight[rows]
    centre = refit(weight, np.zeros(len(whiten)))
    draws = (
        np.bincount(rng.choice(len(rows), len(rows)), minlength=len(rows)) for _ in range(RESAMPLES)
    )
    points = np.array([refit(weight * draw, centre) for draw in draws])
    return (points @ whiten.T)[:, :n_rules] * unit / sizes.T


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
