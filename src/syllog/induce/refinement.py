"""A better rule from a few passes of the network, each polished against the rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Clause
from syllog.induce.description import Description, unpack
from syllog.induce.network import Inducer
from syllog.induce.passes import Proposal, propose
from syllog.induce.polishing import Polisher

_SUBSAMPLE_PASSES = 3
_RESIDUAL_PASSES = 3
_EVIDENCE_NATS = 1.0


class Contender(NamedTuple):
    """A rule. If it is `flipped`, it describes the rows that are not positive."""

    proposal: Proposal
    description: Description
    flipped: bool


class Contest(NamedTuple):
    """The chosen rule, and the best polished rule for each side that may be described."""

    winner: Contender
    sides: list[Contender]


def refine(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_], either_side: bool
) -> Contest:
    """Rules for the `positive` rows and, with `either_side`, for the others."""
    first, polished = _contenders(inducer, table, positive, flipped=False)
    sides = [polished]
    if either_side:
        sides.append(_contenders(inducer, table, ~positive, flipped=True)[1])
    best = min(sides, key=lambda contender: contender.description.nats)
    return Contest(best if _overrules(best.description, first.description) else first, sides)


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
) -> tuple[Contender, Contender]:
    """The network's rule for the `positive` rows, and the best that polishing leads to."""
    first = propose(inducer, table, positive)
    polisher = Polisher(table, positive)

    def pass_over(rows: NDArray[np.bool_]) -> tuple[Clause, ...]:
        return propose(inducer, table[:, rows], positive[rows], count=False).clauses

    folds = np.arange(len(positive)) % _SUBSAMPLE_PASSES
    starts = [first.clauses, *(pass_over(folds != fold) for fold in range(_SUBSAMPLE_PASSES))]
    offers = list(dict.fromkeys(clause for start in starts for clause in start))
    rule = min((polisher.polish(start, offers) for start in starts), key=polisher.cost)
    for _ in range(_RESIDUAL_PASSES):
        # With its misses as the only positives, the network writes the clauses that a rule lacks.
        missed = positive & ~unpack(polisher.covered(rule), len(positive))
        larger = polisher.polish(rule, pass_over(missed | ~positive)) if missed.any() else rule
        if larger == rule:
            break
        rule = larger
    return (
        Contender(first, polisher.describe(first.clauses), flipped),
        Contender(first._replace(clauses=tuple(rule)), polisher.describe(rule), flipped),
    )
