"""Inducing a rule set from checked examples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syllog.induce import refinement
from syllog.induce.finishing import finish, is_whole_table
from syllog.induce.network import Inducer
from syllog.induce.ordering import content_order, sample_rows
from syllog.induce.passes import propose
from syllog.induce.sharpening import sharpen, sharpen_and_prune
from syllog.induce.variables import (
    TableClause,
    Thresholds,
    Variable,
    Variables,
    bin_columns,
    list_variables,
    tabulate,
)
from syllog.induce.wording import Head, rows_covered, simplified, to_rule_set
from syllog.learn import Binned, Examples
from syllog.progress import progress
from syllog.rules import RuleSet

MAX_ROWS = 4096
_ROWS_OF_A_RARE_CLASS = 128


def induce_rules(
    inducer: Inducer, examples: Examples, first: int, *, refine: bool, thresholds: Thresholds
) -> RuleSet:
    """A rule for the class numbered `first` of two, or one for each of more.

    With `refine`, the rule for two classes may describe the other.
    """
    data = bin_columns(examples.table, examples.names, thresholds)
    order, columns = content_order(data, examples.y)
    candidates = list_variables(examples.table, data, columns)
    n_classes = int(examples.y.max()) + 1
    described = [first] if n_classes == 2 else range(n_classes)
    job = _Job(inducer, data, candidates, order, examples.y, thresholds == "auto")
    heads = []
    with progress("Inducing rules", len(described)) as report:
        for label in described:
            heads.append(job.refined_head(label) if refine else job.plain_head(label))
            report(len(heads))
    return to_rule_set(heads, data, examples)


@dataclass(frozen=True)
class _Job:
    """A table, ready for the network. `order` is that of its rows by their content."""

    inducer: Inducer
    data: Binned
    candidates: list[Variable]
    order: NDArray[np.intp]
    labels: NDArray[np.intp]
    moves_thresholds: bool

    def plain_head(self, label: int) -> Head:
        _, positive, variables = self._sample(label, least=1)
        clauses, pseudo_counts = propose(self.inducer, variables.table, positive)
        return Head(label, simplified(variables.clauses(clauses)), pseudo_counts)

    def refined_head(self, label: int) -> Head:
        rows, positive, variables = self._sample(label, least=_ROWS_OF_A_RARE_CLASS)
        if not variables.members:
            return self.plain_head(label)
        contest = refinement.refine(self.inducer, variables.table, positive, self.labels.max() == 1)
        head = self._head(contest.winner, variables, label)
        # The exact search writes counts, so an inducer that writes only DNFs goes without it.
        if not self.inducer.architecture.counting:
            return head
        wrong = rows_covered(head.clauses, self.data) != (self.labels == head.label)
        errors, is_whole = np.count_nonzero(wrong[rows]), is_whole_table(self.data)
        finished = finish(contest, variables.table, positive, int(errors), is_whole)
        return head if finished is contest.winner else self._head(finished, variables, label)

    def _sample(
        self, label: int, least: int
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_], Variables]:
        """The rows that reach the network, which of them have the label, and their variables."""
        rows = sample_rows(self.order, self.labels == label, MAX_ROWS, least)
        positive = self.labels[rows] == label
        return rows, positive, tabulate(self.candidates, self.data.bins[:, rows], positive)

    def _head(self, contender: refinement.Contender, variables: Variables, label: int) -> Head:
        """The contender in terms of columns, held against all the rows."""
        label = 1 - label if contender.flipped else label
        positive, is_sampled = self.labels == label, self.data.n_rows > MAX_ROWS
        clauses = simplified(variables.clauses(contender.proposal.clauses))
        if variables.table.shape[1] < self.data.n_rows:
            clauses = _confirmed(clauses, self.data, positive)
        if self.moves_thresholds:
            improve = sharpen if is_sampled else sharpen_and_prune
            clauses = simplified(improve(clauses, self.data, positive))
        return Head(label, clauses, contender.proposal.pseudo_counts)


def _confirmed(
    clauses: list[TableClause], data: Binned, positive: NDArray[np.bool_]
) -> list[TableClause]:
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
