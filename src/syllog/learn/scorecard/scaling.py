"""From fitted log-odds to whole points: on a lender's scale, or as a bedside score."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit

from syllog.errors import quietly
from syllog.learn.prepare.examples import Examples
from syllog.learn.scorecard.integers import best_points
from syllog.rules import (
    And,
    Compare,
    Domain,
    Floats,
    Formula,
    InSet,
    IsMissing,
    Not,
    Or,
    RuleSet,
    Scale,
    ScoreRule,
    leaf_name,
    leaves,
    round_weight,
    size_of,
    value_key,
)

# The most rows on which a bedside score's points are chosen. They come in a shuffled order.
MOST_ROWS = 50_000
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def on_scale(rules: RuleSet, scale: Scale) -> RuleSet:
    """The rules in whole points. The base makes up for what rounding adds to the average row."""
    assert rules.header is not None
    base, *exact = scale.unit * _log_odds(rules, rules.header.place_of(scale.label))
    scaled = []
    for rule, points in zip(rules.score_rules, exact, strict=True):
        base += (points - round(points)) * (rule.coverage or 0)
        if round(points):
            scaled.append(replace(rule, weights=((scale.label, round(points)),)))
    start = ScoreRule(((scale.label, round(base + scale.even_points)),))
    return rules.with_scale(scale, [start, *scaled])


def as_bedside(rules: RuleSet, examples: Examples, most: int) -> RuleSet:
    """Conditions worth 1 to `most` points each for the positive class, with no base.

    The points and the scale follow the rules' probabilities and not the labels, so they keep the
    caution with which the rules were fitted.
    """
    assert rules.header is not None
    assert rules.positive is not None
    weights, share = _log_odds(rules, rules.header.positive_index), examples.weight[:MOST_ROWS]
    with quietly():
        truth = rules.activations(examples.table.take(slice(MOST_ROWS)))
    logits = weights[0] + truth @ weights[1:]
    is_against = weights[1:] < 0
    truth[:, is_against] = 1 - truth[:, is_against]
    points = np.zeros(len(is_against), dtype=np.int64)
    if np.ptp(logits):
        curvature = share * expit(logits) * expit(-logits)
        covariance = np.atleast_2d(np.cov(truth.T, aweights=curvature, bias=True))
        points = best_points(np.abs(weights[1:]), covariance, most)
    scored = [
        replace(_turned(rule, rules.domains) if turn else rule, weights=((rules.positive, own),))
        for rule, turn, own in zip(rules.score_rules, is_against, points.tolist(), strict=True)
        if own
    ]
    start, slope = _line(truth @ points, logits, share)
    odds, pdo = (float(f"{x:.4g}") for x in (math.exp(start), math.log(2) / slope))
    return rules.with_scale(Scale(rules.positive, 0, odds, pdo), scored)


def _log_odds(rules: RuleSet, place: int) -> Floats:
    """What the base and each rule add to the log-odds of the class in this place."""
    return rules.weights[:, place] - rules.weights[:, 1 - place]


def _line(totals: Floats, logits: Floats, share: Floats) -> tuple[float, float]:
    """The log-odds at no points, and for each point, that best give the logits' probabilities."""
    if not np.ptp(totals):
        return float(logits[0]), math.log(2)
    levels, level = np.unique(totals, return_inverse=True)
    rows = np.bincount(level, share)
    risk = np.clip(np.bincount(level, share * expit(logits)) / rows, 1e-12, 1 - 1e-12)
    design, fitted = np.c_[np.ones(len(levels)), levels], np.log(risk / (1 - risk))
    for _ in range(8):  # Newton's method, which starts so near that a few steps are plenty.
        p = np.clip(expit(fitted), 1e-12, 1 - 1e-12)
        root = np.sqrt(rows * p * (1 - p))
        line = np.linalg.lstsq(design * root[:, None], root * fitted + rows * (risk - p) / root)[0]
        fitted = design @ line
    return float(line[0]), float(line[1])


def _turned(rule: ScoreRule, domains: Mapping[str, Domain]) -> ScoreRule:
    """The rule that holds on just the other training rows."""
    assert rule.condition is not None
    name = leaf_name(next(iter(leaves(rule.condition))))
    condition = _opposite(rule.condition, domains[name])
    if size_of(condition) > size_of(rule.condition):
        condition = Not(rule.condition)
    coverage = None if rule.coverage is None else round_weight(1 - rule.coverage)
    return replace(rule, condition=condition, coverage=coverage)


def _opposite(condition: Formula, domain: Domain) -> Formula:
    """The negation, without `~` where it can be.

    Missing values are named even if training had none, or they would lose the points of every
    turned rule and pass for the lowest risk.
    """
    gap = IsMissing(domain.column.name)
    match condition:
        case IsMissing(_, negated):
            return replace(gap, negated=not negated)
        case Or((Compare() | InSet() as test, IsMissing(_, False))):
            return _other_values(test, domain)
        case Compare() | InSet():
            others: list[Formula] = [_other_values(condition, domain)]
        case And((Compare() as test, InSet() as codes)):
            others = [_other_values(codes, domain), _other_values(test, domain)]
        case _:
            return Not(condition)
    return Or((*others, gap))


def _other_values(test: Compare | InSet, domain: Domain) -> Formula:
    """A set lists the categories that earn the points, unless the others are fewer."""
    if isinstance(test, InSet):
        named = set(map(value_key, test.values))
        rest = tuple(x for x in domain.column.categories if value_key(x) not in named)
        if 0 < len(rest) <= len(named) and not (test.negated or domain.is_open):
            return InSet(test.column, rest)
        return replace(test, negated=not test.negated)
    if test.op == "==" and isinstance(test.value, bool):
        return replace(test, value=not test.value)
    return replace(test, op=_OPPOSITES[test.op])
