"""The baseline of a model of time to an event, which turns a hazard into a chance of surviving."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError


@dataclass(frozen=True)
class Baseline:
    """The chance of surviving to each of a few times, for a row whose predicted hazard is 1.

    A row with the hazard `h` survives with that chance to the power of `h`. From time 0 to the
    first listed time, and between listed times, events come at a steady rate.

    Parameters
    ----------
    time, event
        The names of the training columns that held each row's time, and whether the event ended it.
    times
        Rising times, from 0 on.
    chances
        For each time, the chance that no event has come by then.
    """

    time: str
    event: str
    times: tuple[float, ...]
    chances: tuple[float, ...]

    def __post_init__(self) -> None:
        times, chances = self.times, self.chances
        if not times or len(times) != len(chances):
            raise SyllogError("a baseline needs a chance for each time, as in `0.9 at 365`")
        if not (times[0] >= 0 and times[-1] < np.inf and all(a < b for a, b in pairwise(times))):
            raise SyllogError("the baseline's times must be finite and rise from 0; correct them")
        if not (chances[-1] > 0 and all(a >= b for a, b in pairwise((1, *chances)))):
            raise SyllogError(
                "the baseline's chances must be above 0 and at most 1, and never rise with time; "
                "correct them"
            )

    def survival(self, hazards: NDArray[np.float64], times: Any) -> NDArray[np.float64]:
        """The chance of surviving past each time, shaped (rows, times), or (rows,) for one time.

        Parameters
        ----------
        hazards
            The model's prediction for each row.
        times
            A time or several, from 0 to the last that the baseline lists.
        """
        knots, totals = np.array(self.times), -np.log(self.chances)
        if knots[0] > 0:
            knots, totals = np.append(0, knots), np.append(0, totals)
        return np.exp(-np.multiply.outer(hazards, np.interp(self.check(times), knots, totals)))

    def check(self, times: Any) -> NDArray[np.float64]:
        """The times as an array, or an error if the baseline does not reach one of them.

        Parameters
        ----------
        times
            A time or several.
        """
        asked = np.asarray(times)
        if asked.dtype.kind not in "iuf" or asked.ndim > 1:
            raise SyllogError(
                f"a time is a number in the unit of {self.time!r}; give one or a list"
            )
        for time in asked[~((asked >= 0) & (asked <= self.times[-1]))][:1]:
            raise SyllogError(
                f"the model knows nothing of survival to {time:.12g}; "
                f"give a time from 0 to {self.times[-1]:.12g}, in the unit of {self.time!r}"
            )
        return asked.astype(np.float64)
