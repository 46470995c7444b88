"""A better rule from a few passes of the network, each polished against the rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.network import Inducer
from syllog.induce.passes import Clause, Proposal, propose
from syllog.induce.polishing import Description, Polisher
from syllog.induce.prior import holds, literals_of

_SUBSAMPLE_PASSES = 3
_RESIDUAL_PASSES = 3
_EVIDENCE_NATS = 1.0


class _Contender(NamedTuple):
    proposal: Proposal
    description: Description
    flipped: bool


def refine(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_], either_side: bool
) -> tuple[Proposal, bool]:
    """A DNF, and whether it describes the rows that are not positive, as `either_side` allows."""
    if table.size == 0:
        return propose(inducer, table, positive), False
    first, best = _contenders(inducer, table, positive, flipped=False)
    if either_side:
        _, opposite = _contenders(inducer, table, ~positive, flipped=True)
        best = min(best, opposite, key=lambda contender: contender.description.nats)
    winner = best if _overrules(best.description, first.description) else first
    return winner.proposal, winner.flipped


def _overrules(challenger: Description, network: Description) -> bool:
    """Whether the rows speak clearly for the searched rule.

    The network has learned how little few or noisy rows prove, and a search has not. So a search
    must be shorter and fit no worse, or fit better by more than its added length explains.
    """
    added_length = challenger.rule_nats - network.rule_nats
    better_fit = network.error_nats - challenger.error_nats
    return better_fit >= 0 if added_length < 0 else better_fit > added_length + _EVIDENCE_NATS


def _contenders(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_], flipped: bool
) -> tuple[_Contender, _Contender]:
    """The network's rule for the `positive` rows, and the best that polishing leads to."""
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
        larger = polisher.polish(rule, pass_over(missed | ~positive)) if missed.any() else rule
        if larger == rule:
            break
        rule = larger
    return (
        _Contender(first, polisher.describe(first.clauses), flipped),
        _Contender(first._replace(clauses=tuple(rule)), polisher.describe(rule), flipped),
    )
