"""From DNFs to a rule set: a few implications for each head, and a score rule on that head."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn import (
    BinCondition,
    Binned,
    Conjunction,
    Examples,
    Interval,
    conjoin,
    to_formula,
    values_named,
)
from syllog.rules import Implication, Predicate, RuleSet, ScoreRule, round_weight
from syllog.tables import Value

# Probabilities stay this far on their side of even, so that the DNF makes the decision.
_LEAST_LOG_ODDS = 0.04


class Head(NamedTuple):
    """A DNF for the class numbered `label`, with the network's `Proposal.pseudo_counts`."""

    label: int
    clauses: list[Conjunction]
    pseudo_counts: NDArray[np.float64]


def simplified(clauses: Iterable[Conjunction]) -> list[Conjunction]:
    """The clauses that can hold and that no other takes in. No row plays a part in this.

    A DNF that always holds says nothing, and so has no clauses either.
    """
    possible = dict.fromkeys(clause for clause in clauses if not any(map(_is_empty, clause)))
    widest = [a for a in possible if not any(b != a and _implies(a, b) for b in possible)]
    return [clause for clause in widest if clause]


def to_rule_set(heads: Sequence[Head], data: Binned, examples: Examples) -> RuleSet:
    """One head for two classes, or one for each of more, weighted by smoothed class shares."""
    used = {condition.column for head in heads for clause in head.clauses for condition in clause}
    names, header = [data.columns[at].name for at in sorted(used)], examples.header([])
    classes = header.outputs
    fired = [rows_covered(head.clauses, data) for head in heads]
    counts = _base_counts(heads, examples.y[~np.any(fired, axis=0)], len(classes))
    base_odds = np.log(counts / (counts.sum() - counts))
    if len(classes) == 2:
        label = heads[0].label
        if heads[0].clauses:
            base_odds[label] = min(base_odds[label], -_LEAST_LOG_ODDS)
        base = {classes[label]: base_odds[label]}
    else:
        base = dict(zip(classes, np.log(counts) - np.log(counts).mean(), strict=True))
    statements: list[ScoreRule | Implication] = [ScoreRule(_rounded(base))]
    taken = set(examples.table.names)
    for head, rows in zip(heads, fired, strict=True):
        if head.clauses:
            name = _head_name(header.target, classes[head.label], taken)
            taken.add(name)
            weight = max(_log_odds(head, examples.y[rows]) - base_odds[head.label], _LEAST_LOG_ODDS)
            weights = _rounded({classes[head.label]: weight})
            statements.append(ScoreRule(weights, Predicate(name), round_weight(float(rows.mean()))))
            widest_first = sorted(head.clauses, key=lambda c: -rows_covered([c], data).sum())
            statements += [Implication(to_formula(clause, data), name) for clause in widest_first]
    needed = {name: values_named(statements, name) for name in names}
    return RuleSet(statements, examples.header(names, needed))


def _rounded(weights: Mapping[Value, float]) -> tuple[tuple[Value, float], ...]:
    return tuple((label, round_weight(float(weight))) for label, weight in weights.items())


def _is_empty(condition: BinCondition) -> bool:
    if isinstance(condition, Interval):
        return condition.low >= condition.high and not condition.missing
    return condition.members == 0


def _implies(narrow: Conjunction, wide: Conjunction) -> bool:
    return all(conjoin(narrow, condition) == narrow for condition in wide)


def rows_covered(clauses: Iterable[Conjunction], data: Binned) -> NDArray[np.bool_]:
    covered = np.zeros(data.n_rows, dtype=bool)
    for clause in clauses:
        covered |= np.all([condition.holds(data) for condition in clause], axis=0)
    return covered


def _base_counts(
    heads: Sequence[Head], uncovered: NDArray[np.intp], n_classes: int
) -> NDArray[np.float64]:
    """How many rows of each class no head covers, with the network's allowance for new rows."""
    counts = np.bincount(uncovered, minlength=n_classes).astype(np.float64)
    for head in heads:
        counts[head.label] += head.pseudo_counts[1, 0]
    if n_classes == 2:
        counts[1 - heads[0].label] += heads[0].pseudo_counts[1, 1]
    return counts


def _log_odds(head: Head, covered: NDArray[np.intp]) -> float:
    right = np.count_nonzero(covered == head.label)
    positives, negatives = head.pseudo_counts[0] + (right, len(covered) - right)
    return max(float(np.log(positives / negatives)), _LEAST_LOG_ODDS)


def _head_name(target: str, label: Value, taken: Collection[str]) -> str:
    """`is_spam` for a label that is a word, and otherwise `income is >50K` or `churn is 1`."""
    is_word = isinstance(label, str) and label.isidentifier()
    name = f"is_{label}" if is_word else f"{target} is {label}"
    while name in taken:
        name += "_"
    return name
