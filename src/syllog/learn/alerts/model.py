"""Alert rules as a `RuleSet`: implications of one head, and one score rule on that head."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from syllog.errors import SyllogError
from syllog.rules import (
    Floats,
    Header,
    Implication,
    Predicate,
    RuleSet,
    ScoreRule,
    final_heads,
    round_weight,
    shortest_between,
)

HEAD = "alert"
LEAST_WEIGHT = 0.1  # An alert must raise the probability, or no threshold could tell it.


def head_for(start: RuleSet | None, columns: Sequence[str]) -> str:
    """The head of the rules to start from, or else `alert`, kept apart from the columns' names."""
    if start is not None and len(heads := final_heads(start.implications)) == 1:
        return heads[0]
    taken, head = {*columns, *(final_heads(start.implications) if start else ())}, HEAD
    while head in taken:
        head += "_"
    return head


def kept_alerts(start: RuleSet | None, head: str) -> list[Implication]:
    """The implications of `start`. Each of its final heads raises the alert."""
    if start is None:
        return []
    heads = final_heads(start.implications)
    if not set(start.conditions) <= set(map(Predicate, heads)):
        raise SyllogError(
            "the rules to start from add up scores, and alerts each stand alone; "
            "write each one as an implication, such as `amount > 5000 -> alert`"
        )
    return [*start.implications, *(Implication(Predicate(x), head) for x in heads if x != head)]


def scored(alerts: Sequence[Implication], head: str, header: Header, counts: Floats) -> RuleSet:
    """The model that predicts the positive class just where an alert holds.

    `counts` is [[cases, others] flagged, [cases, others] not flagged]. The two probabilities are
    the shares of cases on each side, with half a row added to each count to keep them finite.
    """
    flagged, rest = logit((counts[:, 0] + 0.5) / (counts.sum(axis=1) + 1)).tolist()
    base, label = round(rest, 2), header.positive
    weight = max(round(flagged - base, 2), LEAST_WEIGHT) if alerts else math.inf
    low, high = expit([base, base + weight]).tolist()
    margin = (high - low) / 4  # No engine's rounding can carry a probability across this.
    threshold = (
        0.5 if low + margin < 0.5 < high - margin else shortest_between(low + margin, high - margin)
    )
    coverage = round_weight(float(np.sum(counts[0]) / np.sum(counts)))
    assert label is not None
    scores = [ScoreRule(((label, base),))]
    if alerts:
        scores.append(ScoreRule(((label, weight),), Predicate(head), coverage))
    return RuleSet([*scores, *alerts], replace(header, threshold=threshold))
