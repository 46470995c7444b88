"""Networks, and the estimators around them, as subjects of explanations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.explain.networks.wording import NetworkWording
from syllog.explain.cells import TableSubject, number_costs, table_menu
from syllog.explain.interventions.subject import Floats, Mask, Menu, Subject
from syllog.nn import N_LANDMARKS, RuleNetwork, class_scores
from syllog.tables import Numbers, Table, conform, describe


class NetworkSubject(Subject):
    """A network on its own inputs. Its classes are 0, 1, ..."""

    def __init__(self, network: RuleNetwork, names: Sequence[str] | None) -> None:
        self.network, self.names = network, network.column_names(names)
        self.n_rules = sum(network.layer_sizes)
        classifies = network.task_type == "classification"
        self.classes = range(max(len(network.head.bias), 2)) if classifies else None
        self.wording = NetworkWording(network, self.names)

    def read(self, X: Any) -> tuple[Any, int]:
        rows = self.network.as_rows(X)
        return rows, len(rows)

    def run(
        self, rows: Any, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, NDArray[Any]]:
        scores, activations = self.network.recompute(rows, keep, freeze, prune)
        return scores if self.classes is None else class_scores(scores), activations

    def word(self, rules: Sequence[int]) -> list[str]:
        return self.wording.rules(rules)

    def menu(self, row: Any, X_ref: Any) -> Menu:
        if X_ref is None:
            marks = self.network.landmarks.cpu().numpy()
        else:
            marks = np.stack([*map(_real_quantiles, self.network.as_rows(X_ref).T)], axis=1)
        if np.isnan(marks).all():
            raise SyllogError(
                "the network does not know its columns' ranges: "
                "give X_ref, or call model.record(X) with the training rows"
            )
        costs = number_costs(marks, row, np.fmax.reduce(marks) - marks[0])
        return Menu(np.vstack([row, marks]), np.vstack([np.zeros_like(row), costs]))

    def build(self, values: NDArray[Any]) -> Any:
        return values


class EstimatorSubject(TableSubject):
    """A fitted neural estimator: a network behind an encoder."""

    def __init__(self, model: Any) -> None:
        self._encoder, self._inner = model.encoder_, NetworkSubject(model.network_, None)
        self.to_table, self.n_rules = model._table, self._inner.n_rules
        self.names = [column.name for column in self._encoder.columns]
        self.classes = model.classes_.tolist() if hasattr(model, "classes_") else None

    def run(
        self, rows: Table, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, NDArray[Any]]:
        return self._inner.run(self._encoder.encode(rows), keep, freeze, prune)

    def word(self, rules: Sequence[int]) -> list[str]:
        return NetworkWording(self._inner.network, self._inner.names, self._encoder.phrase).rules(rules)

    def menu(self, row: Table, X_ref: Any) -> Menu:
        columns = self._encoder.columns
        if X_ref is None:
            return table_menu(row, columns, self._encoder.landmarks)
        reference = self.to_table(X_ref)
        data = {column.name: conform(reference[column.name], column) for column in columns}
        numbers = {
            name: _real_quantiles(x.values) for name, x in data.items() if isinstance(x, Numbers)
        }
        return table_menu(row, [describe(*pair, private=False) for pair in data.items()], numbers)


def _real_quantiles(values: NDArray[Any]) -> Floats:
    """Up to `N_LANDMARKS` of the values, spread over all of them, and padded with NaN.

    A caller's own rows are never saved, so unlike a network's landmarks they need no rounding.
    """
    found = np.unique(values[np.isfinite(values)]).astype(np.float64)
    if len(found) > N_LANDMARKS:
        return np.quantile(found, np.linspace(0, 1, N_LANDMARKS), method="nearest")
    return np.pad(found, (0, N_LANDMARKS - len(found)), constant_values=np.nan)
