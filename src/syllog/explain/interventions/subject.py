"""What an intervention needs of a model, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import lone_as_row, with_columns
from syllog.rules import Floats, Link
from syllog.tables import Table, Value, as_table

Mask = NDArray[np.bool_]


class Subject(ABC):
    """A model under study. `rows` is always what `read`, `take` or `with_values` gave."""

    classes: Sequence[Value] | None
    link: Link
    n_rules: int

    @abstractmethod
    def read(self, X: Any) -> tuple[Any, int]:
        """A user's rows, and their number."""

    @abstractmethod
    def run(
        self, rows: Any, keep: Mask | None = None, freeze: bool = False, prune: float = 0.0
    ) -> tuple[Floats, NDArray[Any]]:
        """The (rows, classes) or (rows, 1) scores, and the (rows, rules) activations.

        `keep` has a row for each of `rows`, or any number of them if there is only one row.
        """

    @abstractmethod
    def usual(self, rows: Any | None) -> Floats:
        """What each rule gives on average, over `rows` or else as far as the model records it.

        It has a row for each rule, which starts with the rule's mean activation.
        """

    @abstractmethod
    def against(self, row: Any, keep: Mask, usual: Floats) -> Floats:
        """The scores with each row of `keep` as in the one `row`, and other rules at `usual`."""

    @abstractmethod
    def word(self, rules: Sequence[int]) -> list[str]:
        """These rules as text."""

    @abstractmethod
    def with_values(self, row: Any, names: Sequence[str], values: NDArray[Any]) -> Any:
        """Copies of one row, each with a row of `values` in the named columns."""

    def twins(self, rules: Sequence[int]) -> Mask:
        """For each pair of these rules, whether one text can stand for both."""
        return np.eye(len(rules), dtype=bool)

    def prunings(self, rows: Any, levels: Sequence[float]) -> Iterator[tuple[Floats, int]]:
        """The scores and the count of active rules: with no pruning, and then at each level."""
        for at, level in enumerate([0, *levels]):
            with quietly() if at else nullcontext():  # The first run gives the warnings.
                scores, activations = self.run(rows, prune=level)
            yield scores, int(np.count_nonzero(activations))

    def take(self, rows: Any, part: slice) -> Any:
        return rows[part]


class TableSubject(Subject):
    """A model that reads raw tables, through its `to_table`."""

    to_table: Callable[[Any], Table]

    def read(self, X: Any) -> tuple[Table, int]:
        table = self.to_table(lone_as_row(X))
        return table, table.n_rows

    def take(self, rows: Table, part: slice) -> Table:
        return rows.take(part)

    def with_values(self, row: Table, names: Sequence[str], values: NDArray[Any]) -> Table:
        new = as_table({name: values[:, at].tolist() for at, name in enumerate(names)})
        return with_columns(row.take(np.zeros(len(values), int)), {x: new[x] for x in names})
