"""From the rules that hold to scores, probabilities and predictions.

Every row goes through the same additions in the same order, alone or in any batch.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules.domains import Domain
from syllog.rules.literals import label_key
from syllog.rules.plan import Plan
from syllog.rules.statements import Header, Implication, ScoreRule
from syllog.tables import Value, as_table

Floats = NDArray[np.float64]

_GROUP = 8  # Crisp rules to a byte. One look-up by that byte adds all their weights.


class Scorer:
    """A rule set's score rules, prepared for evaluation."""

    def __init__(
        self,
        header: Header,
        rules: Sequence[ScoreRule],
        implications: Sequence[Implication],
        domains: Mapping[str, Domain],
    ) -> None:
        self._header = header
        self._labels = _label_array(header.outputs)
        places = {label_key(output): place for place, output in enumerate(header.outputs)}
        self._base = [0.0] * len(places)
        conditions, weights = [], []
        for rule in rules:
            by_place = {places[label_key(output)]: weight for output, weight in rule.weights}
            if rule.condition is None:
                self._base = [by_place.get(place, 0.0) for place in places.values()]
            else:
                conditions.append(rule.condition)
                weights.append(by_place)
        self._plan = Plan(conditions, implications, domains)
        paired = list(zip(self._plan.slots, weights, strict=True))
        self._graded = [by_place for slot, by_place in paired if slot is None]
        crisp = [(slot, by_place) for slot, by_place in paired if slot is not None]
        self._groups = [_group(crisp[at : at + _GROUP]) for at in range(0, len(crisp), _GROUP)]

    def activations(self, X: Any) -> Floats:
        table = as_table(X)
        result = np.empty((table.n_rows, len(self._plan.slots)))
        for rows, slots, bounds in self._plan.chunks(table):
            graded = iter(bounds)
            for place, slot in enumerate(self._plan.slots):
                result[rows, place] = next(graded).lower if slot is None else slots[slot]
        return result

    def scores(self, X: Any) -> Floats:
        n_rows, chunks = self._score_chunks(X)
        result = np.empty((n_rows, len(self._base)))
        for rows, scores in chunks:
            _store(scores, result[rows])
        return result

    def probabilities(self, X: Any) -> Floats:
        n_rows, chunks = self._score_chunks(X)
        result = np.empty((n_rows, len(self._base)))
        for rows, scores in chunks:
            _store(_softmax(scores), result[rows])
        return result

    def classify(self, X: Any, with_proba: bool) -> tuple[NDArray[Any], Floats | None]:
        n_rows, chunks = self._score_chunks(X)
        labels = np.empty(n_rows, self._labels.dtype)
        result = np.empty((n_rows, len(self._base))) if with_proba else None
        for rows, scores in chunks:
            proba = _softmax(scores)
            if len(proba) == 2:
                labels[rows] = self._labels.take(proba[1] > self._header.threshold)
            else:
                labels[rows] = self._labels.take(proba.argmax(axis=0))
            if result is not None:
                _store(proba, result[rows])
        return labels, result

    def _score_chunks(self, X: Any) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        """The number of rows, and their scores in chunks shaped (outputs, rows)."""
        if type(X) is dict and (slots := self._plan.row(X)) is not None:
            return 1, iter([(slice(1), self._score_row(slots))])
        table = as_table(X)
        chunks = self._plan.chunks(table, spare_floats=2 * len(self._base))
        return table.n_rows, ((rows, self._score_chunk(rows, *rest)) for rows, *rest in chunks)

    def _score_row(self, slots: list[Any]) -> Floats:
        scores = self._base.copy()
        for members, tables in self._groups:
            byte = 0
            for slot in members:
                byte += byte + bool(slots[slot])
            for place, table in tables:
                scores[place] += table[byte]
        return np.array(scores)[:, None]

    def _score_chunk(self, rows: slice, slots: list[Any], bounds: list[Any]) -> Floats:
        scores = np.empty((len(self._base), rows.stop - rows.start))
        scores.T[:] = self._base
        for members, tables in self._groups:
            byte = np.zeros(scores.shape[1], np.uint8)
            for slot in members:
                byte += byte
                byte += slots[slot].view(np.uint8)
            index = byte.astype(np.intp)
            for place, table in tables:
                scores[place] += table.take(index, mode="wrap")  # "wrap" skips the bounds check.
        for (lower, _), by_place in zip(bounds, self._graded, strict=True):
            for place, weight in by_place.items():
                scores[place] += weight * lower
        return scores


def _group(
    rules: Sequence[tuple[int, dict[int, float]]],
) -> tuple[list[int], list[tuple[int, Floats]]]:
    """The rules' slots and, for each output that they score, its sum for every byte."""
    tables = []
    for place in {place for _, by_place in rules for place in by_place}:
        table = np.zeros(1)
        for _, by_place in rules:
            table = np.add.outer(table, [0.0, by_place.get(place, 0.0)]).ravel()
        tables.append((place, table))
    return [slot for slot, _ in rules], tables


def _softmax(scores: Floats) -> Floats:
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    # One class after another: `sum(axis=0)` would add a single row in another order.
    scores /= sum(scores[1:], scores[0])
    return scores


def _store(chunk: Floats, into: Floats) -> None:
    for place, values in enumerate(chunk):
        into[:, place] = values


def _label_array(labels: Sequence[Value]) -> NDArray[Any]:
    """Numbers and booleans of one type get its dtype. Other labels stay Python objects."""
    if {type(label) for label in labels} in ({bool}, {int}, {float}):
        array = np.array(labels)
        if type(array.item(0)) is type(labels[0]):
            return array
    return np.array(labels, dtype=object)
