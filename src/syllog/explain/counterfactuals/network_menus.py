"""The values that a row may be changed to under a network: quantiles, and categories."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.explain.cells import value_at
from syllog.explain.counterfactuals.beam_search import Menu
from syllog.explain.counterfactuals.costs import category_steps, cost_of, number_steps
from syllog.explain.counterfactuals.options import Options
from syllog.explain.interventions.network_subjects import EstimatorSubject, NetworkSubject
from syllog.nn import N_LANDMARKS
from syllog.rules import Domain, Floats
from syllog.tables import Categories, Column, Numbers, Table, Value, conform, describe


def network_menu(subject: NetworkSubject, row: NDArray[Any], X_ref: Any) -> Menu:
    """The quantiles that the network recorded, or else those of `X_ref`.

    A network keeps no standard deviations, so those of the quantiles stand in for them.
    """
    if X_ref is None:
        marks = subject.network.landmarks.cpu().numpy()
    else:
        marks = np.stack([*map(_real_quantiles, subject.network.as_rows(X_ref).T)], axis=1)
    if np.isnan(marks).all():
        raise SyllogError(
            "the network does not know its columns' ranges: "
            "give X_ref, or call model.record(X) with the training rows"
        )
    is_known = ~np.isnan(marks)
    spreads = marks.std(axis=0, dtype=np.float64, where=is_known | ~is_known.any(axis=0))
    costs = np.where(is_known, cost_of((marks - row) / np.where(spreads > 0, spreads, 1)), np.inf)
    return Menu(subject.names, np.vstack([row, marks]), np.vstack([np.zeros_like(row), costs]))


def estimator_menu(subject: EstimatorSubject, row: Table, X_ref: Any) -> Menu:
    """The categories and quantiles that the estimator's encoder recorded, or those of `X_ref`."""
    columns, marks = subject.encoder.columns, subject.encoder.landmarks
    own = {column.name: value_at(conform(row[column.name], column), 0) for column in columns}
    if X_ref is not None:
        reference = subject.to_table(X_ref)
        data = {column.name: conform(reference[column.name], column) for column in columns}
        columns = [describe(*pair, private=False) for pair in data.items()]
        marks = {n: _real_quantiles(x.values) for n, x in data.items() if isinstance(x, Numbers)}
    return Menu.of(own, {c.name: _options(c, own[c.name], marks.get(c.name)) for c in columns})


def _options(column: Column, own: Value | None, marks: Floats | None) -> Options:
    if marks is None:
        domain = Domain(column)
        levels = domain.levels
        steps = category_steps(domain, own, levels)
        return Options(Categories(np.arange(len(levels)), levels), cost_of(steps))
    marks = marks[~np.isnan(marks)]
    return Options(Numbers(marks, column.kind == "date"), cost_of(number_steps(column, own, marks)))


def _real_quantiles(values: NDArray[Any]) -> Floats:
    """Up to `N_LANDMARKS` of the values, spread over all of them, and padded with NaN.

    A caller's own rows are never saved, so unlike a network's landmarks they need no rounding.
    """
    found = np.unique(values[np.isfinite(values)]).astype(np.float64)
    if len(found) > N_LANDMARKS:
        return np.quantile(found, np.linspace(0, 1, N_LANDMARKS), method="nearest")
    return np.pad(found, (0, N_LANDMARKS - len(found)), constant_values=np.nan)
