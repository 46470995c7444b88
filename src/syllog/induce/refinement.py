"""A better rule from a few passes of the network, each polished against the rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.network import Inducer
from syllog.induce.passes import Clause, Proposal, propose
from syllog.induce.polishing import Polisher
from syllog.induce.prior import holds, literals_of

_SUBSAMPLE_PASSES = 3
_RESIDUAL_PASSES = 3
# The network has learned how little few or noisy rows prove, and a search has not. So the search
# overrules it only when the rows make its rule this many nats more probable.
_EVIDENCE_TO_OVERRULE = 3.0


class _Refined(NamedTuple):
    proposal: Proposal
    cost: float


def refine(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_], either_side: bool
) -> tuple[Proposal, bool]:
    """A DNF, and whether it describes the rows that are not positive, as `either_side` allows."""
    if table.size == 0:
        return propose(inducer, table, positive), False
    direct = _refine_side(inducer, table, positive)
    if either_side:
        opposite = _refine_side(inducer, table, ~positive)
        if opposite.cost < direct.cost - _EVIDENCE_TO_OVERRULE:
            return opposite.proposal, True
    return direct.proposal, False


def _refine_side(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_]
) -> _Refined:
    first = propose(inducer, table, positive)
    polisher = Polisher(table, positive)

    def pass_over(rows: NDArray[np.bool_]) -> tuple[Clause, ...]:
        return propose(inducer, table[:, rows], positive[rows]).clauses

    folds = np.arange(len(positive)) % _SUBSAMPLE_PASSES
    starts = [first.clauses, *(pass_over(folds != fold) for fold in range(_SUBSAMPLE_PASSES))]
    offers = list(dict.fromkeys(clause for start in starts for clause in start))
    rule = min((polisher.polish(start, offers) for start in starts), key=polisher.cost)
    for _ in range(_RESIDUAL_PASSES):
        # With its misses as the only positives, the network writes the clauses that a rule lacks.
        missed = positive & ~holds(rule, literals_of(table))
        if not missed.any():
            break
        larger = polisher.polish(rule, _for_misses(inducer, table, positive, missed))
        if larger == rule:
            break
        rule = larger

    cost = polisher.cost(rule)
    if cost > polisher.cost(first.clauses) - _EVIDENCE_TO_OVERRULE:
        return _Refined(first, cost)
    return _Refined(first._replace(clauses=tuple(rule)), cost)


def _for_misses(
    inducer: Inducer,
    table: NDArray[np.int8],
    positive: NDArray[np.bool_],
    missed: NDArray[np.bool_],
) -> tuple[Clause, ...]:
    rows = missed | ~positive
    return propose(inducer, table[:, rows], missed[rows]).clauses
