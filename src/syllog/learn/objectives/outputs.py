"""The plain data that an objective gives and takes at the two ends of a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.task import Task
from syllog.rules import Floats
from syllog.tables import Value


@dataclass(frozen=True, eq=False)
class Outputs:
    """The user's target, as the outputs that the search scores.

    `labels` has each output's name in the rules. `y` is the target as it was given, and `encode`
    turns such values into (outputs, rows) targets. A score `s` of the search is
    `centre + unit * s` in the rules. `noise` is given where the rows cannot show it, and
    `taught_from` is the teacher's task if the weights were fitted to a teacher.
    """

    task: Task
    labels: list[Value]
    y: NDArray[Any]
    encode: Callable[[NDArray[Any]], Floats]
    centre: float = 0.0
    unit: float = 1.0
    noise: float | None = None
    taught_from: Task | None = None

    def on(self, y: NDArray[Any], weight: Floats, noise: float) -> "Outputs":
        """The same outputs for rows that may each be the mean of many, which hides the noise."""
        return replace(self, task=self.task.taught(self.encode(y), weight), y=y, noise=noise)


class Fitted(NamedTuple):
    """One output's weights, in the search's units: the base, free kept rules, then new rules.

    `design` is (weights, rows), with the real rows first. A weight whose entry in `signs` is 1 or
    -1 must not take the other sign.
    """

    design: NDArray[np.float32]
    weights: Floats
    signs: NDArray[np.int64]
