"""From clauses to a rule set: a few implications for each head, and a score rule on that head."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Count, any_holds, parts_of
from syllog.induce.phrasing import count_formula
from syllog.induce.variables import TableClause, is_empty
from syllog.learn import (
    BinCondition,
    Binned,
    Conjunction,
    Examples,
    conjoin,
    to_formula,
    values_named,
)
from syllog.rules import (
    Formula,
    Implication,
    Predicate,
    RuleSet,
    ScoreRule,
    round_weight,
)
from syllog.tables import Value

# Probabilities stay this far on their side of even, so that the rule makes the decision.
_LEAST_LOG_ODDS = 0.04


class Head(NamedTuple):
    """A rule for the class numbered `label`, with the network's `Proposal.pseudo_counts`."""

    label: int
    clauses: list[TableClause]
    pseudo_counts: NDArray[np.float64]


def simplified(clauses: Iterable[TableClause]) -> list[TableClause]:
    """The clauses that can hold and that no other takes in. No row plays a part in this.

    A rule that always holds says nothing, and so has no clauses either.
    """
    possible = dict.fromkeys(c for c in clauses if not any(map(is_empty, _required(c))))
    widest = [a for a in possible if not any(b != a and _implies(a, b) for b in possible)]
    return [clause for clause in widest if clause]


def to_rule_set(heads: Sequence[Head], data: Binned, examples: Examples) -> RuleSet:
    """One head for two classes, or one for each of more, weighted by smoothed class shares."""
    used = {part.column for head in heads for clause in head.clauses for part in parts_of(clause)}
    names, header = [data.columns[at].name for at in sorted(used)], examples.header([])
    classes = header.outputs
    fired = [rows_covered(head.clauses, data) for head in heads]
    counts = _base_counts(heads, examples.y[~np.any(fired, axis=0)], len(classes))
    base_odds = np.log(counts / (counts.sum() - counts))

    def toward(label: int, weight: float) -> dict[Value, float]:
        """Of two classes, the positive one is scored, even where the rule describes the other."""
        if len(classes) == 2 and label != header.positive_index:
            return {classes[header.positive_index]: -weight}
        return {classes[label]: weight}

    if len(classes) == 2:
        label = heads[0].label
        if heads[0].clauses:
            base_odds[label] = min(base_odds[label], -_LEAST_LOG_ODDS)
        base = toward(label, base_odds[label])
    else:
        base = dict(zip(classes, np.log(counts) - np.log(counts).mean(), strict=True))
    statements: list[ScoreRule | Implication] = [ScoreRule(_rounded(base))]
    taken = set(examples.table.names)
    for head, rows in zip(heads, fired, strict=True):
        if head.clauses:
            name = _head_name(header.target, classes[head.label], taken)
            taken.add(name)
            weight = max(_log_odds(head, examples.y[rows]) - base_odds[head.label], _LEAST_LOG_ODDS)
            weights = _rounded(toward(head.label, weight))
            statements.append(ScoreRule(weights, Predicate(name), round_weight(float(rows.mean()))))
            widest_first = sorted(head.clauses, key=lambda c: -rows_covered([c], data).sum())
            statements += [Implication(_formula(clause, data), name) for clause in widest_first]
    needed = {name: values_named(statements, name) for name in names}
    return RuleSet(statements, examples.header(names, needed))


def _formula(clause: TableClause, data: Binned) -> Formula:
    return count_formula(clause, data) if isinstance(clause, Count) else to_formula(clause, data)


def _rounded(weights: Mapping[Value, float]) -> tuple[tuple[Value, float], ...]:
    return tuple((label, round_weight(float(weight))) for label, weight in weights.items())


def _required(clause: TableClause) -> Conjunction:
    return clause.given if isinstance(clause, Count) else clause


def _implies(narrow: TableClause, wide: TableClause) -> bool:
    required = _required(narrow)

    def follows(condition: BinCondition) -> bool:
        return conjoin(required, condition) == required

    if not isinstance(wide, Count):
        return all(map(follows, wide))
    possible = range(sum(map(follows, wide.members)), len(wide.members) + 1)
    return all(map(follows, wide.given)) and all(number in wide.accepted for number in possible)


def rows_covered(clauses: Iterable[TableClause], data: Binned) -> NDArray[np.bool_]:
    return any_holds(clauses, lambda condition: condition.holds(data), data.n_rows)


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
