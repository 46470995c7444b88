"""Networks, and the estimators around them, as subjects of explanations."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from syllog.explain.interventions.subject import Mask, Subject, TableSubject
from syllog.explain.networks.wording import NetworkWording, Phrase
from syllog.nn import RuleNetwork, scores_against, usual_outputs
from syllog.rules import Floats, SoftmaxLink
from syllog.tables import Table


class NetworkSubject(Subject):
    """A network on its own inputs. Its classes are 0, 1, ..."""

    def __init__(
        self,
        network: RuleNetwork,
        names: Sequence[str] | None,
        phrase: Phrase | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.network, self.names = network, network.column_names(names)
        self.n_rules = sum(network.layer_sizes)
        self.classes, self.link = network.header.classes, network.header.link
        self.wording = NetworkWording(network, self.names, phrase, columns)

    def read(self, X: Any) -> tuple[Any, int]:
        rows = self.network.as_rows(X)
        return rows, len(rows)

    def run(
        self, rows: Any, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, NDArray[Any]]:
        scores, activations = self.network.recompute(rows, keep, freeze, prune)
        return self.network.widen(scores), activations

    def usual(self, rows: Any | None) -> Floats:
        return usual_outputs(self.network, rows)

    def against(self, row: Any, keep: Mask, usual: Floats) -> Floats:
        return self.network.widen(scores_against(self.network, row, keep, usual))

    def word(self, rules: Sequence[int]) -> list[str]:
        return self.wording.rules(rules)

    def twins(self, rules: Sequence[int]) -> Mask:
        return self.wording.twins(rules)

    def with_values(self, row: Any, names: Sequence[str], values: NDArray[Any]) -> Any:
        rows, places = row.repeat(len(values), axis=0), {x: at for at, x in enumerate(self.names)}
        rows[:, [places[name] for name in names]] = values
        return rows


class EstimatorSubject(TableSubject):
    """A fitted neural estimator: a network behind an encoder."""

    def __init__(self, model: Any) -> None:
        self.encoder, self._usual = model.encoder_, model._usual
        columns = [name for name, _ in self.encoder.inputs]
        self._inner = NetworkSubject(model.network_, None, self.encoder.phrase, columns)
        self.to_table, self.n_rules = model._table, self._inner.n_rules
        self.classes = tuple(model.classes_.tolist()) if self._inner.classes else None
        self.link = SoftmaxLink(self.classes) if self.classes else self._inner.link

    def run(
        self, rows: Table, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, NDArray[Any]]:
        return self._inner.run(self.encoder.encode(rows), keep, freeze, prune)

    def usual(self, rows: Table | None) -> Floats:
        return self._usual if rows is None else self._inner.usual(self.encoder.encode(rows))

    def against(self, row: Table, keep: Mask, usual: Floats) -> Floats:
        return self._inner.against(self.encoder.encode(row), keep, usual)

    def word(self, rules: Sequence[int]) -> list[str]:
        return self._inner.word(rules)

    def twins(self, rules: Sequence[int]) -> Mask:
        return self._inner.twins(rules)
