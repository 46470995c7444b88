"""Exposure: how long, or how much, each row was at risk.

Three claims in two years are learned as a rate of 1.5, in a row that weighs twice as much as one
of a single year. For the Poisson loss that is exactly a model with the exposure as an offset.
"""

from typing import Any

import numpy as np

from syllog.errors import SyllogError, warn
from syllog.rules import Floats, RuleSet, format_rows
from syllog.tables import Column, Numbers, as_table, conform


def rates_in(rules: RuleSet, X: Any, y: Any, weight: Any = None) -> tuple[Floats, Floats]:
    """The outcomes and the weights by which these rules are judged on some rows.

    Where the rules predict a rate, each outcome is divided by the exposure, and each weight is
    multiplied by it. A row with no exposure then has the weight 0.

    Parameters
    ----------
    rules : RuleSet
        A model of a number. Its header names the column of exposures, if it has one.
    X : table
        The rows, with that column.
    y : column of numbers
        Each row's count or amount.
    weight : column of numbers, optional
        How much each row counts.

    Examples
    --------
    >>> rules = RuleSet.parse('@target claims: number, multiplied, per "years"')
    >>> rates_in(rules, {"years": [0.5, 2]}, [1, 3])
    (array([2. , 1.5]), array([0.5, 2. ]))
    """
    y = np.asarray(y, dtype=np.float64)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
    name = rules.header.exposure if rules.header else None
    if name is None:
        return y, weight
    if name not in (table := as_table(X)):
        raise SyllogError(
            f"the rules predict a rate per {name!r}, so they cannot be judged without that "
            "column; add it to the table"
        )
    column = conform(table[name], Column(name, "number"))
    assert isinstance(column, Numbers)
    exposure = checked_exposure(column.values.astype(np.float64), name)
    return np.divide(y, exposure, out=np.zeros(len(y)), where=exposure > 0), weight * exposure


def checked_exposure(exposure: Floats, name: str) -> Floats:
    """The exposures, each of which must be a finite number of 0 or more."""
    is_wrong = ~(np.isfinite(exposure) & (exposure >= 0))
    refuse_exposures(int(is_wrong.sum()), name, f", first in row {is_wrong.argmax() + 1}")
    if not exposure.any():
        raise SyllogError(f"the exposure {name!r} is 0 in every row; give some rows an exposure")
    return exposure


def refuse_exposures(n_wrong: int, name: str, where: str = "") -> None:
    if n_wrong:
        raise SyllogError(
            f"the exposure {name!r} is missing, negative or infinite in {format_rows(n_wrong)}"
            f"{where}; an exposure is 0 or more"
        )


def warn_of_unexposed(n_rows: int, target: str, name: str, where: str = "") -> None:
    """A row that was never at risk tells nothing. One with a claim is an error in the data."""
    if n_rows:
        warn(
            f"left out {format_rows(n_rows)} where {target!r} is above 0 and the exposure "
            f"{name!r} is 0{where}: no rate can explain that; give such rows their true exposure "
            "to have them counted"
        )
