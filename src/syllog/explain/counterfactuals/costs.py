"""What it costs to change a value. Every search, for every kind of model, uses these costs.

A change is first measured in signed steps. A number steps in standard deviations, which makes
columns in different units comparable, and an ordered category steps from one level to the next.
The steps are NaN where there is no distance to measure: between categories without an order, and
from a missing value or a special code.
"""

from collections.abc import Sequence

import numpy as np

from syllog.rules import Domain, Floats, as_number, value_key
from syllog.tables import Column, Value


def cost_of(steps: Floats) -> Floats:
    """The cost of each change, given its steps.

    A change without a distance costs 1. One of no steps changes nothing, and so gets an infinite
    cost, which rules it out.
    """
    return np.where(steps == 0, np.inf, np.where(np.isfinite(steps), np.abs(steps), 1))


def number_steps(column: Column, own: Value | None, options: Floats) -> Floats:
    """The steps from a row's own number or date to each of the options."""
    start = np.nan if own is None or as_number(own) in column.special else as_number(own)
    return (options - start) / (column.spread or 1)


def category_steps(domain: Domain, own: Value | None, options: Sequence[Value]) -> Floats:
    """The steps from a row's own category to each of the options."""
    start, keys = None if own is None else value_key(own), map(value_key, options)
    if start and (domain.column.ordered or domain.column.kind == "boolean"):
        places = np.array([domain.codes.get(key, np.nan) for key in keys], dtype=float)
        return places - domain.codes.get(start, np.nan)
    return np.array([0 if key == start else np.nan for key in keys], dtype=float)
