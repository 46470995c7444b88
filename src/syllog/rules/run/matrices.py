"""A rule set as dense arrays, for code that changes its parts: interventions and training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from syllog.rules.literals import label_key
from syllog.rules.run.plan import Plan
from syllog.rules.statements import Header, ScoreRule
from syllog.tables import Table


def weight_matrix(header: Header, rules: Sequence[ScoreRule | None]) -> NDArray[np.float64]:
    """The weights as (rules, outputs). None, which stands for an absent base, is a row of zeros."""
    places = {label_key(output): place for place, output in enumerate(header.outputs)}
    matrix = np.zeros((len(rules), len(places)))
    for row, rule in zip(matrix, rules, strict=True):
        for output, weight in rule.weights if rule else ():
            row[places[label_key(output)]] = weight
    return matrix


def bounds_matrix(plan: Plan, table: Table) -> NDArray[np.float64]:
    """The lower and upper truth of the plan's formulas, shaped (2, rows, formulas)."""
    found = np.empty((2, table.n_rows, len(plan.slots)))
    for rows, bounds in plan.bounds(table):
        for at, both in enumerate(bounds):
            found[0, rows, at], found[1, rows, at] = both
    return found
