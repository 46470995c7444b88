"""One pass of the network over one table."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from syllog.induce.network import Inducer
from syllog.induce.statistics import Examples

Clause = tuple[int, ...]  # literal numbers, ascending


class Proposal(NamedTuple):
    """A DNF, and the (covered, uncovered) by (positive, negative) counts that calibrate it."""

    clauses: tuple[Clause, ...]
    pseudo_counts: NDArray[np.float64]


def propose(inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_]) -> Proposal:
    """The network's DNF for the `positive` rows of `table`, which is (variables, rows)."""
    if table.size == 0:
        return Proposal((), np.ones((2, 2)))
    with torch.inference_mode():
        values, labels = (torch.from_numpy(part).to(inducer.queries) for part in (table, positive))
        induction = inducer(Examples.of(values[None], labels[None]))
        literals, in_use = (part[0].cpu().numpy() for part in induction.clauses())
    clauses = dict.fromkeys(tuple(np.flatnonzero(slot).tolist()) for slot in literals[in_use])
    return Proposal(tuple(clauses), induction.pseudo_counts[0].cpu().double().numpy())
