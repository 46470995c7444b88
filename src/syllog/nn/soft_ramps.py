"""Ramps whose ends train by gradient."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from syllog.rules import DAY, Domain, Floats, Ramp
from syllog.tables import Value, from_micros

# A width changes by a factor of at most e to this power, so that the two ends stay two numbers.
MOST_STRETCH = 10.0


class SoftRamps(nn.Module):
    """Gives the truths of some ramps, shaped (rows, ramps), from the values of their columns.

    A ramp already has a slope, so it needs no softening. What trains is its middle, in units of its
    first width, and the logarithm of its width. So its ends move freely and never cross.
    """

    middles: Tensor
    widths: Tensor

    def __init__(self, ramps: Sequence[Ramp], domains: Mapping[str, Domain]) -> None:
        super().__init__()
        self.ramps, self._domains = ramps, [domains[ramp.column] for ramp in ramps]
        ends = [
            (domain.position(ramp.start), domain.position(ramp.end))
            for ramp, domain in zip(ramps, self._domains, strict=True)
        ]
        self.register_buffer("middles", _doubles([start / 2 + end / 2 for start, end in ends]))
        self.register_buffer("widths", _doubles([end - start for start, end in ends]))
        self.shifts = nn.Parameter(torch.zeros_like(self.middles))
        self.stretches = nn.Parameter(torch.zeros_like(self.middles))

    def encode(self, numbers: Mapping[str, Floats]) -> list[Floats]:
        """Each ramp's column, with NaN for its special codes, which are no amounts."""
        columns = [domain.column for domain in self._domains]
        return [
            np.where(np.isin(numbers[x.name], x.special), np.nan, numbers[x.name]) for x in columns
        ]

    def forward(self, values: Tensor) -> Tensor:
        # A missing value lies far before the start.
        along = ((values - self.middles) / self.widths).nan_to_num(-1e30).clamp(-1e30, 1e30)
        return ((along - self.shifts) / self._factors() + 0.5).clamp(0, 1)

    def moved(self) -> dict[Ramp, Ramp]:
        """Each ramp that training has moved, and the same with its present ends, rounded."""
        middles = (self.middles + self.shifts * self.widths).tolist()
        widths = (self.widths * self._factors()).tolist()
        has_moved = ((self.shifts != 0) | (self.stretches != 0)).tolist()
        found = {}
        for at in np.flatnonzero(has_moved).tolist():
            is_date, width = self._domains[at].column.kind == "date", widths[at]
            start, end = (_end(middles[at] + x * width, abs(width), is_date) for x in (-0.5, 0.5))
            found[self.ramps[at]] = replace(self.ramps[at], start=start, end=end)
        return found

    def _factors(self) -> Tensor:
        return self.stretches.clamp(-MOST_STRETCH, MOST_STRETCH).exp()


def _doubles(values: list[float]) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def _end(position: float, width: float, is_date: bool) -> Value:
    """An end, rounded to at most a hundredth of the width, or to a day on a ramp of many days."""
    if is_date and width >= 10 * DAY:
        return from_micros(round(position / DAY) * DAY)
    rounded = round(position, 2 - int(np.floor(np.log10(width)))) + 0.0
    return from_micros(rounded) if is_date else rounded
