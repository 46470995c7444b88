"""A rule set as dense arrays, for code that changes its parts: interventions and training."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from syllog.rules.literals import label_key
from syllog.rules.plan import Plan
from syllog.rules.statements import Header, ScoreRule
from syllog.tables import Table


def weight_matrix(header: Header, rules: Iterable[ScoreRule | None]) -> NDArray[np.float64]:
    """The weights as (rules, outputs). None, which stands for an absent base, is a row of zeros."""
    keys = [label_key(output) for output in header.outputs]
    rows = [{label_key(o): w for o, w in rule.weights} if rule else {} for rule in rules]
    return np.array([[row.get(key, 0.0) for key in keys] for row in rows])


def bounds_matrix(plan: Plan, table: Table) -> NDArray[np.float64]:
    """The lower and upper truth of the plan's formulas, shaped (2, rows, formulas)."""
    found = np.empty((2, table.n_rows, len(plan.slots)))
    for rows, slots, bounds in plan.chunks(table):
        graded = iter(bounds)
        for at, slot in enumerate(plan.slots):
            found[:, rows, at] = next(graded) if slot is None else slots[slot]
    return found
