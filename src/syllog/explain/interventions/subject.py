"""What an explanation needs of a model, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.tables import Value

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Menu(NamedTuple):
    """What one row may be changed to. Both are (options, columns), and option 0 is the row itself.

    A cost is a share of the column's range, and is infinite where there is no such option.
    """

    values: NDArray[Any]
    costs: Floats


class Subject(ABC):
    """A model under study. `rows` is always what `read` or `build` gave."""

    names: Sequence[str]
    classes: Sequence[Value] | None
    n_rules: int
    boundary = 0.0  # of two classes, the second's lead in logits at which the decision turns
    batch_rows = 512  # how many rows cost about as much as one call does, to size searches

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
    def word(self, rules: Sequence[int]) -> list[str]:
        """These rules as text."""

    @abstractmethod
    def menu(self, row: Any, X_ref: Any) -> Menu:
        """The values that each column of `row` may take."""

    @abstractmethod
    def build(self, values: NDArray[Any]) -> Any:
        """Rows, from (rows, columns) values of a menu."""

    def take(self, rows: Any, part: slice) -> Any:
        return rows[part]

    def decide(self, scores: Floats) -> NDArray[Any]:
        """Each row's place in `classes`, or its predicted number."""
        return scores[:, 0] if self.classes is None else scores.argmax(axis=1)

    def label(self, decision: Any) -> Value:
        return float(decision) if self.classes is None else self.classes[decision]

    def measure(self, scores: Floats, decision: Any) -> Floats:
        """The lead in logits of the class `decision` over its best rival, or the prediction."""
        if self.classes is None:
            return scores[:, 0]
        scores = scores - [0, self.boundary] if self.boundary else scores
        return scores[:, decision] - np.delete(scores, decision, axis=1).max(axis=1)


def require_one_row(count: int) -> None:
    if count != 1:
        raise SyllogError(f"this explains one row, and got {count}: pick one")
