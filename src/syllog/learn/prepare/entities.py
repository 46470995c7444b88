"""How much less rows prove when several of them come from one entity, such as a patient."""

import numpy as np

from syllog.learn.prepare.counts import Codes, codes_of
from syllog.tables import Categories, Numbers


def design_effect(groups: Codes, target_likeness: float, column_likeness: float) -> float:
    """How many rows give the evidence of one independent row about a column's effect.

    This is Moulton's factor. It is the size of an entity where the target and the column are both
    constant within entities, and 1 where either varies as freely within them as between them.
    """
    sizes = np.bincount(groups)
    typical_size = float(sizes @ sizes / sizes.sum())
    return 1 + (typical_size - 1) * target_likeness * column_likeness


def likeness(data: Numbers | Categories, groups: Codes) -> float:
    """The correlation between two rows of one entity, from 0 to 1.

    Numbers count by their ranks, since rules see only their order.
    """
    codes = codes_of(data)
    counts, sizes = np.bincount(codes), np.bincount(groups)
    if len(counts) == 1 or len(sizes) in (1, len(groups)):
        return 0.0
    if isinstance(data, Numbers):
        ranks = (np.cumsum(counts) - counts / 2)[codes]
        ranks -= ranks.mean()
        total = ranks @ ranks
        within = total - (np.bincount(groups, ranks) ** 2 / sizes).sum()
    else:  # the same sums of squares, added up over an indicator of each category
        cells, together = np.unique(groups * len(counts) + codes, return_counts=True)
        total = len(codes) - counts @ counts / len(codes)
        within = len(codes) - (together**2 / sizes[cells // len(counts)]).sum()
    unshared = (within / (len(groups) - len(sizes))) / (total / (len(groups) - 1))
    return float(np.clip(1 - unshared, 0, 1))
