"""From the rules that hold to scores, probabilities and predictions.

Every row goes through the same additions in the same order, alone or in any batch.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules.formula import Formula, leaf_name
from syllog.rules.header import Header
from syllog.rules.links import Floats
from syllog.rules.literals import label_key
from syllog.rules.logic.gates import Bounds
from syllog.rules.parts import RuleSetParts
from syllog.rules.run.evaluator import Evaluator
from syllog.rules.run.inputs import Cases
from syllog.rules.statements import leaves_of
from syllog.tables import Table, as_table

GROUP = 8  # Crisp rules to a byte. One look-up by that byte adds all their weights.
# Comparing an absent predicate with every other name is slow, so only this many are compared.
_MOST_CHECKED = 100


class Scorer:
    """A rule set's score rules, prepared for evaluation.

    `also` has further formulas, whose truths `truth_chunks` gives after those of the rules.
    """

    def __init__(self, rules: RuleSetParts, header: Header, also: Sequence[Formula] = ()) -> None:
        self.link = header.link
        places = {label_key(output): place for place, output in enumerate(header.outputs)}
        self._base: list[float] = header.weight_matrix([rules.base])[0].tolist()
        self._dtype = self.link.predict(np.zeros((0, len(places)))).dtype
        # Not a matrix, which for many classes would be mostly zeros.
        weights = [{places[label_key(x)]: w for x, w in rule.weights} for rule in rules.score_rules]
        self._evaluator = rules.evaluator
        if also:
            formulas = [*rules.conditions, *also]
            self._evaluator = Evaluator(formulas, rules.implications, rules.domains)
        self._read = set(map(leaf_name, leaves_of(rules.statements)))
        self._heads = {rule.head for rule in rules.implications}
        self._graded: list[tuple[int | None, dict[int, float]]] = []
        crisp = []
        for condition, slot, by_place in zip(
            rules.conditions, self._evaluator.slots[: len(weights)], weights, strict=True
        ):
            if slot is not None and self._evaluator.is_crisp(condition):
                crisp.append((slot, by_place))
            else:
                self._graded.append((slot, by_place))
        self._groups = [_group(crisp[at : at + GROUP]) for at in range(0, len(crisp), GROUP)]

    def activations(self, X: Any) -> Floats:
        return np.ascontiguousarray(self._evaluator.truths(self._table(X)), np.float64)

    def scores(self, X: Any, change: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """The scores as (rows, outputs). `change` gets each chunk while that is in the cache."""
        n_rows, chunks = self._score_chunks(X)
        result = np.empty((n_rows, len(self._base)))
        for rows, scores in chunks:
            _store(change(scores.T).T, result[rows])
        return result

    def values(self, X: Any) -> Floats:
        return self.scores(X, self.link.value)

    def predict(self, X: Any, with_values: bool) -> tuple[NDArray[Any], Floats | None]:
        n_rows, chunks = self._score_chunks(X)
        predictions = np.empty(n_rows, self._dtype)
        result = np.empty((n_rows, len(self._base))) if with_values else None
        for rows, scores in chunks:
            values = self.link.value(scores.T)
            predictions[rows] = self.link.predict(values)
            if result is not None:
                _store(values.T, result[rows])
        return predictions, result

    def extremes(self, table: Table, cases: Table) -> Bounds:
        """The least and the greatest `values` of each row, with each case's columns put into it."""
        tried, n_outputs = Cases(cases), len(self._base)
        found = np.empty((2, table.n_rows, n_outputs))
        chunks = self._evaluator.chunks(self._table(table), 2 * n_outputs, cases=tried)
        for rows, slots, bounds in chunks:
            scores = self._score_chunk(tried.shape(rows), slots, bounds)
            values = self.link.value(scores.reshape(n_outputs, -1).T).T.reshape(scores.shape)
            _store(values.min(axis=1 + tried.axis), found[0, rows])
            _store(values.max(axis=1 + tried.axis), found[1, rows])
        return Bounds(*found)

    def truth_chunks(self, table: Table) -> Iterator[tuple[slice, Floats, list[NDArray[Any]]]]:
        """For each run of rows, the scores as (rows, outputs), and each formula's lower bound."""
        places = self._evaluator.slots
        spare = 2 * len(self._base) + len(places)
        for rows, slots, bounds in self._evaluator.chunks(self._table(table), spare):
            inferred = (lower for lower, _ in bounds)
            truths = [next(inferred) if at is None else slots[at] for at in places]
            yield rows, self._score_chunk((rows.stop - rows.start,), slots, bounds).T, truths

    def _score_chunks(self, X: Any) -> tuple[int, Iterator[tuple[slice, Floats]]]:
        """The number of rows, and their scores in chunks shaped (outputs, rows)."""
        if type(X) is dict and (row := self._evaluator.row(X)) is not None:
            return 1, iter([(slice(1), self._score_row(*row))])
        table = self._table(X)
        chunks = self._evaluator.chunks(table, spare_floats=2 * len(self._base))
        return table.n_rows, (
            (rows, self._score_chunk((rows.stop - rows.start,), *rest)) for rows, *rest in chunks
        )

    def _table(self, X: Any) -> Table:
        """The rows as a table, once it is clear that no predicate is misspelled.

        An absent predicate is unknown. But if it is spelled nearly like a head or a column that no
        rule reads, that is taken for a slip, and is an error.
        """
        table, inputs = as_table(X), self._evaluator.evidence
        if absent := [name for name in inputs if name not in table]:
            others = {x.casefold(): x for x in sorted({*self._heads, *table.names} - self._read)}
            for name in absent[:_MOST_CHECKED]:
                for near in get_close_matches(name.casefold(), others, n=1, cutoff=0.8):
                    raise SyllogError(
                        f"no column or rule gives the predicate {name!r}; "
                        f"did you mean {others[near]!r}?"
                    )
        return table

    def _score_row(self, slots: list[Any], lowers: list[float]) -> Floats:
        scores = self._base.copy()
        for members, tables in self._groups:
            byte = 0
            for slot in members:
                byte += byte + bool(slots[slot])
            for place, table in tables:
                scores[place] += table[byte]
        self._add_graded(scores, slots, iter(lowers))
        return np.array(scores)[:, None]

    def _score_chunk(self, shape: tuple[int, ...], slots: list[Any], bounds: list[Any]) -> Floats:
        scores = np.empty((len(self._base), *shape))
        for own, base in zip(scores, self._base, strict=True):
            own.fill(base)
        for members, tables in self._groups:
            byte = np.zeros(np.broadcast(*(slots[slot] for slot in members)).shape, np.uint8)
            for slot in members:
                byte += byte
                byte += slots[slot].view(np.uint8)
            index = byte.astype(np.intp)
            for place, table in tables:
                scores[place] += table.take(index, mode="wrap")  # "wrap" skips the bounds check.
        self._add_graded(scores, slots, (lower for lower, _ in bounds))
        return scores

    def _add_graded(self, scores: Any, slots: list[Any], inferred: Iterator[Any]) -> None:
        """A ramp's truth is in its slot, and that of any other graded rule is the next inferred."""
        for slot, by_place in self._graded:
            lower = next(inferred) if slot is None else slots[slot]
            for place, weight in by_place.items():
                scores[place] += weight * lower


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


def _store(chunk: Iterable[Floats], into: Floats) -> None:
    for place, values in enumerate(chunk):
        into[:, place] = values
