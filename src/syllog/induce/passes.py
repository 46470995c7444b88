"""One pass of the network over one table."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from syllog.induce.clauses import Clause, Count
from syllog.induce.counting import Counting
from syllog.induce.network import Inducer
from syllog.induce.statistics import LabelledTables
from syllog.induce.tallies import MAX_COUNTED


class Proposal(NamedTuple):
    """A rule, and the (covered, uncovered) by (positive, negative) counts that calibrate it."""

    clauses: tuple[Clause, ...]
    pseudo_counts: NDArray[np.float64]


def propose(
    inducer: Inducer, table: NDArray[np.int8], positive: NDArray[np.bool_], count: bool = True
) -> Proposal:
    """The network's rule for the `positive` rows of `table`, which is (variables, rows).

    Without `count`, the rule is a DNF.
    """
    if table.size == 0:
        return Proposal((), np.ones((2, 2)))
    with torch.inference_mode():
        values, labels = (torch.from_numpy(part).to(inducer.queries) for part in (table, positive))
        induction = inducer(LabelledTables.of(values[None], labels[None]), count=count)
        literals, in_use = (part[0] for part in induction.clauses())
        counts, pseudo_counts = [], induction.pseudo_counts
        if (counting := induction.counting) is not None and counting.switch_logit[0] > 0:
            counts, pseudo_counts = [_count(counting)], counting.pseudo_counts
            in_use = counting.kept()[0, -1] > 0
        conjunctions = dict.fromkeys(map(_numbers, literals[in_use]))
    return Proposal((*counts, *conjunctions), pseudo_counts[0].cpu().double().numpy())


def _count(counting: Counting) -> Count[int]:
    members = _numbers(counting.counted[0, -1])
    is_exact, below = divmod(int(counting.test_logits[0, -1].argmax()), MAX_COUNTED)
    return Count(members, range(below + 1, (below + 1 if is_exact else len(members)) + 1))


def _numbers(chosen: torch.Tensor) -> tuple[int, ...]:
    return tuple(chosen.nonzero()[:, 0].tolist())
