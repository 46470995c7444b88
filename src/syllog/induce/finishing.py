"""The last step of refinement: an exact rule, where the rows support one, in its short form."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from syllog.induce.clauses import Clause
from syllog.induce.description import Describer
from syllog.induce.exact import credible_nats, exact_rule, shortened, worth_adding
from syllog.induce.passes import Proposal
from syllog.induce.refinement import Contender, Contest
from syllog.learn import Binned

# The network's pseudo-counts are for its own rule. An exact one found without it gets Jeffreys's.
_EXACT_PSEUDO_COUNTS = np.full((2, 2), 0.5)


def finish(
    contest: Contest,
    table: NDArray[np.int8],
    positive: NDArray[np.bool_],
    errors: int,
    is_whole: bool,
) -> Contender:
    """An exact rule in place of a winner with errors, or a shorter one for a winner without.

    `errors` counts those that the winner still makes once its thresholds have been moved. Any
    others lie between two offered thresholds, and only chance could give them a clause.
    `is_whole` says that the rows are a whole truth table.
    """
    winner = contest.winner
    describers = {side.flipped: Describer(table, positive ^ side.flipped) for side in contest.sides}

    def cheapest(
        rules: Mapping[bool, list[Clause] | None], counts: NDArray[np.float64]
    ) -> Contender:
        found = [
            Contender(Proposal(tuple(rule), counts), describers[flipped].describe(rule), flipped)
            for flipped, rule in rules.items()
            if rule
        ]
        return min(found, key=lambda contender: contender.description.nats, default=winner)

    # A whole truth table leaves no new row to be wrong about, so any length is worth it.
    credible = most_nats = math.inf if is_whole else credible_nats(positive)
    if errors:
        if not is_whole:
            error_nats = describers[winner.flipped].error_nats
            growth = worth_adding(error_nats[errors] - error_nats[0])
            most_nats = min(credible, winner.description.rule_nats + growth)
        rules = {
            side.flipped: exact_rule(
                table, positive ^ side.flipped, side.proposal.clauses, most_nats
            )
            for side in contest.sides
        }
        winner = cheapest(rules, _EXACT_PSEUDO_COUNTS)
    clauses, pseudo_counts = winner.proposal
    if describers[winner.flipped].errors(clauses):
        return winner
    rules = {
        flipped: shortened(table, positive ^ flipped, clauses, credible) for flipped in describers
    }
    return cheapest(rules, pseudo_counts)


def is_whole_table(data: Binned) -> bool:
    """Whether the rows are a truth table: every combination of three or more columns' values."""
    sizes = [int(ranks.max()) + bool(ranks.min() == 0) for ranks in data.ranks]
    if sum(size > 1 for size in sizes) < 3 or math.prod(sizes) > data.n_rows:
        return False
    return bool(np.unique(data.ranks, axis=1).shape[1] == math.prod(sizes))
