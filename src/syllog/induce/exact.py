"""The shortest rule that is right in every row, where the labels are free of noise.

Pure clauses are collected until they cover the positives, and then the cheapest cover is chosen
among them. Any labels can be fitted like that, noise too, so the result has to earn its length.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from syllog.induce.clauses import Clause, parts_of, with_parts
from syllog.induce.description import MAX_CLAUSES, Describer, size_of, unpack
from syllog.induce.pure import pure_conjunctions, pure_counts

# Random labels are described in this many nats fewer than they hold once in 20,000 tables.
_LEAST_SAVING_NATS = 10.0
# Clauses found one after another overlap, and the cheapest cover may need only half of them.
_OVERLAP = 2
_COVER_NODES = 200
# A rule with at most this many literals is kept as it is, since no count would say it more plainly.
_SHORT_ENOUGH = 4


def exact_rule(
    table: NDArray[np.int8], positive: NDArray[np.bool_], known: Sequence[Clause], most_nats: float
) -> list[Clause] | None:
    """A rule without errors that takes less than `most_nats`, starting from the `known` clauses."""
    if positive.all() or not positive.any() or _has_conflicts(table, positive):
        return None
    describer = Describer(table, positive)
    pure = [c for c in known if not (describer.rows(c) & ~describer.positives).any()]
    counts = [count for count in pure_counts(describer) if count.as_conjunctions() is None]
    pool: list[Clause] = [*pure, *counts]
    rule: list[Clause] = []
    while (wanted := describer.positives & ~describer.covered(rule)).any():
        if len(rule) == _OVERLAP * MAX_CLAUSES or _nats(describer, rule) > _OVERLAP * most_nats:
            return None
        seed = int(unpack(wanted, len(positive)).argmax())
        pool += pure_conjunctions(describer, seed, wanted)
        options = [c for c in pool if unpack(describer.rows(c), len(positive))[seed]]
        if not options:
            return None
        rule.append(
            max(
                options,
                key=lambda c: size_of(describer.rows(c) & wanted) / describer.clause_nats(c),
            )
        )
    cover = _cheapest_cover(describer, list(dict.fromkeys(pool)), most_nats)
    rules = [r for r in (rule, cover) if r and len(r) <= MAX_CLAUSES]
    best = min(rules, key=describer.cost, default=None)
    return best if best and _nats(describer, best) < most_nats else None


def shortened(
    table: NDArray[np.int8], positive: NDArray[np.bool_], rule: Sequence[Clause], most_nats: float
) -> list[Clause] | None:
    """`exact_rule` on the variables of `rule` alone, and shorter than it.

    The other variables stay out. Among many of them, some short mixture of echoes would often fit
    as well, and the network has already judged them.
    """
    n_variables = len(table)
    parts = [part for clause in rule for part in parts_of(clause)]
    if len(parts) <= _SHORT_ENOUGH:
        return None
    used = sorted({part % n_variables for part in parts})
    outer = [*used, *(variable + n_variables for variable in used)]
    known = [with_parts(c, tuple(map(outer.index, parts_of(c)))) for c in rule]
    most_nats = min(most_nats, _nats(Describer(table[used], positive), known))
    found = exact_rule(table[used], positive, known, most_nats)
    return found and [with_parts(c, tuple(outer[at] for at in parts_of(c))) for c in found]


def credible_nats(positive: NDArray[np.bool_]) -> float:
    """The longest exact rule that chance does not explain: one clearly shorter than the labels."""
    return math.log(math.comb(len(positive), int(positive.sum()))) - _LEAST_SAVING_NATS


def worth_adding(error_nats: float) -> float:
    """How much longer a rule may grow to be rid of errors that take so many nats.

    A few wrong labels can always be patched for about their own cost, so a margin is kept back.
    """
    return error_nats - min(error_nats / 2, _LEAST_SAVING_NATS)


def _nats(describer: Describer, rule: Sequence[Clause]) -> float:
    return sum(map(describer.clause_nats, rule))


def _has_conflicts(table: NDArray[np.int8], positive: NDArray[np.bool_]) -> bool:
    """Whether a positive row and a negative one look the same."""
    rows = np.ascontiguousarray(table.T)
    return not set(map(bytes, rows[positive])).isdisjoint(map(bytes, rows[~positive]))


def _cheapest_cover(describer: Describer, pool: list[Clause], most_nats: float) -> list[Clause]:
    """Weighted set cover, or no clauses if it cannot be had for less than `most_nats`.

    The linear relaxation is quick. It rules out most pools made from noise, and shortlists the
    clauses for the integer program, whose limit is on nodes and not time, to keep it repeatable.
    """
    covers = unpack(np.array([describer.rows(clause) for clause in pool]), len(describer.positive))
    demands = np.unique(covers[:, describer.positive].T, axis=0)
    costs = np.array([describer.clause_nats(clause) for clause in pool])
    relaxed = milp(costs, constraints=LinearConstraint(demands, lb=1), bounds=Bounds(0, 1))
    if relaxed.fun >= most_nats:
        return []
    shortlist = np.flatnonzero(relaxed.x > 1e-6)
    found = milp(
        costs[shortlist],
        constraints=LinearConstraint(demands[:, shortlist], lb=1),
        integrality=np.ones(len(shortlist)),
        bounds=Bounds(0, 1),
        options={"node_limit": _COVER_NODES},
    )
    return [] if found.x is None else [pool[at] for at in shortlist[found.x > 0.5]]
