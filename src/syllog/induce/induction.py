"""Inducing a rule set from checked examples."""

import numpy as np
from numpy.typing import NDArray

from syllog.induce import refinement
from syllog.induce.network import Inducer
from syllog.induce.ordering import content_order, sample_rows
from syllog.induce.passes import propose
from syllog.induce.sharpening import sharpen, sharpen_and_prune
from syllog.induce.variables import Thresholds, Variable, bin_columns, list_variables, tabulate
from syllog.induce.wording import Head, rows_covered, simplified, to_rule_set
from syllog.learn import Binned, Conjunction, Examples
from syllog.progress import progress
from syllog.rules import RuleSet

MAX_ROWS = 4096
_ROWS_OF_A_RARE_CLASS = 128


def induce_rules(
    inducer: Inducer, examples: Examples, *, refine: bool, thresholds: Thresholds
) -> RuleSet:
    """A DNF for the second of two classes, or one for each of more.

    With `refine`, the DNF for two classes may describe the first.
    """
    data = bin_columns(examples.table, examples.names, thresholds)
    order, columns = content_order(data, examples.y)
    candidates = list_variables(examples.table, data, columns)
    n_classes = int(examples.y.max()) + 1
    described = [1] if n_classes == 2 else range(n_classes)
    heads = []
    with progress("Inducing rules", len(described)) as report:
        for label in described:
            induce_head = _refined_head if refine else _plain_head
            head = induce_head(inducer, data, candidates, order, examples.y, label)
            if refine and thresholds == "auto":
                improve = sharpen_and_prune if data.n_rows <= MAX_ROWS else sharpen
                clauses = improve(head.clauses, data, examples.y == head.label)
                head = head._replace(clauses=simplified(clauses))
            heads.append(head)
            report(len(heads))
    return to_rule_set(heads, data, examples)


def _plain_head(
    inducer: Inducer,
    data: Binned,
    candidates: list[Variable],
    order: NDArray[np.intp],
    labels: NDArray[np.intp],
    label: int,
) -> Head:
    rows = sample_rows(order, labels == label, MAX_ROWS, least=1)
    positive = labels[rows] == label
    variables = tabulate(candidates, data.bins[:, rows], positive)
    clauses, pseudo_counts = propose(inducer, variables.table, positive)
    return Head(label, simplified(map(variables.conjunction, clauses)), pseudo_counts)


def _refined_head(
    inducer: Inducer,
    data: Binned,
    candidates: list[Variable],
    order: NDArray[np.intp],
    labels: NDArray[np.intp],
    label: int,
) -> Head:
    rows = sample_rows(order, labels == label, MAX_ROWS, least=_ROWS_OF_A_RARE_CLASS)
    positive = labels[rows] == label
    variables = tabulate(candidates, data.bins[:, rows], positive)
    proposal, flipped = refinement.refine(inducer, variables.table, positive, labels.max() == 1)
    label = 0 if flipped else label
    clauses = simplified(map(variables.conjunction, proposal.clauses))
    if len(rows) < data.n_rows:
        clauses = _confirmed(clauses, data, labels == label)
    return Head(label, clauses, proposal.pseudo_counts)


def _confirmed(
    clauses: list[Conjunction], data: Binned, positive: NDArray[np.bool_]
) -> list[Conjunction]:
    """The clauses that also help on all the rows, where a rare class has its true share."""
    covers = {clause: rows_covered([clause], data) for clause in clauses}
    votes = np.sum(list(covers.values()), axis=0, dtype=np.uint8)
    kept = []
    for clause in sorted(
        clauses, key=lambda c: positive[covers[c]].mean() if covers[c].any() else 0
    ):
        only_here = positive[covers[clause] & (votes == 1)]
        if 2 * only_here.sum() > len(only_here):
            kept.append(clause)
        else:
            votes -= covers[clause]
    return kept
