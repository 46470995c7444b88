"""What a training run has measured so far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass
class History:
    """One mean training loss an epoch, and one validation loss where the run is validated."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    steps: int = 0
    best_epoch: int | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`. Values of the wrong type or range raise."""
        train, validation = ([*map(float, saved[key])] for key in ("train_loss", "validation_loss"))
        best = saved["best_epoch"]
        best = None if best is None else range(len(validation)).index(best)
        return cls(train, validation, range(2**53)[saved["steps"]], best)

    @property
    def epochs(self) -> int:
        return len(self.train_loss)

    @property
    def best_loss(self) -> float:
        return math.inf if self.best_epoch is None else self.validation_loss[self.best_epoch]

    @property
    def epochs_since_best(self) -> int:
        return 0 if self.best_epoch is None else self.epochs - 1 - self.best_epoch
