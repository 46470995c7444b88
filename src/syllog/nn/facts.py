"""Facts: soft conditions on columns. Inputs are (rows, columns), scaled, with NaN for missing."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from syllog.errors import require_counts
from syllog.nn.landmarks import cuts
from syllog.nn.part import Part

EPSILON = 1e-6  # literals stay within [EPSILON, 1 - EPSILON]
MAX_LOGIT = math.log((1 - EPSILON) / EPSILON)
FAR = 1e6  # stands for an infinite input


def split_missing(x: Tensor) -> tuple[Tensor, Tensor | None]:
    """`x` made finite, with 0 where it is missing, and a mask of those places.

    The mask is None if all of `x` is finite, which one sum shows more cheaply than a mask would.
    """
    if x.sum().isfinite():
        return x, None
    return x.nan_to_num(0.0, FAR, -FAR), x.isnan()


def _clipped(logits: Tensor) -> Tensor:
    return functional.hardtanh(logits, -MAX_LOGIT, MAX_LOGIT)


class ThresholdFacts(Part):
    """Soft tests `sigmoid(κ(x - t))` on single columns, with learned thresholds and slopes.

    Fact `i` reads column `i % n_columns`. Where that is missing, the fact has a learned value. The
    slope κ stays within [0.5, 50], so that a fact neither goes flat nor loses its gradient. Until
    `start_at` is called, the thresholds are at the quantiles of a normal distribution.

    Parameters
    ----------
    n_columns
        The number of input columns.
    per_column
        The number of thresholds on each column.
    as_logits
        Whether to leave the sigmoid out. `LogitAndRules`, `InteractionFacts` and the experts read
        logits.

    Attributes
    ----------
    n_facts
        The number of facts that it gives.

    Examples
    --------
    >>> facts = ThresholdFacts(n_columns=1, per_column=1)
    >>> facts(torch.tensor([[-9.0], [0.0], [9.0]])).round(decimals=2).flatten().tolist()
    [0.0, 0.5, 1.0]
    """

    def __init__(self, n_columns: int, per_column: int, as_logits: bool = False) -> None:
        super().__init__()
        require_counts(input_dim=n_columns, n_thresh_per_feat=per_column)
        self.n_facts, self.as_logits = n_columns * per_column, as_logits
        levels = (torch.arange(per_column) + 0.5) / per_column
        self.thresholds = nn.Parameter(torch.special.ndtri(levels)[:, None].repeat(1, n_columns))
        slope = 10.0 if as_logits else 4.0  # a logit is a straight line until it is clipped
        self.log_slopes = nn.Parameter(torch.full_like(self.thresholds, math.log(slope)))
        self.if_missing = nn.Parameter(torch.zeros_like(self.thresholds))

    def start_at(self, marks: NDArray[np.float64]) -> None:
        """Put the thresholds at even quantiles of their columns.

        Parameters
        ----------
        marks
            Each column's quantiles, rising, shaped (N_LANDMARKS, columns) and padded with NaN.
        """
        starts = np.stack([cuts(column, len(self.thresholds)) for column in marks.T], axis=1)
        self.thresholds.detach().copy_(torch.from_numpy(starts))

    def slopes(self) -> Tensor:
        """Each fact's slope κ, shaped (per_column, columns)."""
        return self.log_slopes.exp().clamp(0.5, 50)

    def forward(self, x: Tensor) -> Tensor:
        x, missing = split_missing(x)
        slopes = self.slopes()
        if self.training:  # This rounds a little more, but its gradient takes half the passes.
            logits = torch.addcmul(-slopes * self.thresholds, x[:, None], slopes)
        else:
            logits = (x[:, None] - self.thresholds).mul_(slopes)
        logits = _clipped(logits)
        if missing is not None:  # With shares of 0 and 1, this is a faster `torch.where`.
            logits = logits.lerp(_clipped(self.if_missing), missing[:, None].to(logits.dtype))
        logits = logits.flatten(1)
        return logits if self.as_logits else logits.sigmoid()


class InteractionFacts(Part):
    """Appends facts `sigmoid(logit(f) U + b)` that mix the others. It takes and gives logits.

    Parameters
    ----------
    n_facts
        The number of facts that it reads.
    count
        The number of facts to append.
    """

    def __init__(self, n_facts: int, count: int) -> None:
        super().__init__()
        require_counts(n_inter=count)
        self.n_facts = n_facts + count
        self.mix = nn.Linear(n_facts, count)

    def forward(self, logits: Tensor) -> Tensor:
        return torch.cat([logits, _clipped(self.mix(logits))], dim=1)


class BetaFacts(Part):
    """Soft tests `sigmoid(k(a·x - t))^v` on weighted sums of the columns, with `k, v > 0`.

    The power `v` lets a fact rise faster on one side of its threshold than on the other. A missing
    column adds a learned term to `a·x`.

    Parameters
    ----------
    n_columns
        The number of input columns.
    n_facts
        The number of facts that it gives.
    """

    def __init__(self, n_columns: int, n_facts: int) -> None:
        super().__init__()
        require_counts(input_dim=n_columns, num_facts=n_facts)
        self.n_facts = n_facts
        self.plane = nn.Linear(n_columns, n_facts)
        self.if_missing = nn.Parameter(torch.zeros(n_facts, n_columns))
        self.log_slopes = nn.Parameter(torch.full((n_facts,), math.log(2.0)))
        self.log_powers = nn.Parameter(torch.zeros(n_facts))

    def forward(self, x: Tensor) -> Tensor:
        x, missing = split_missing(x)
        distance = self.plane(x)
        if missing is not None:
            distance = distance + missing.to(x.dtype) @ self.if_missing.T
        log_truth = functional.logsigmoid(self.log_slopes.exp() * distance)
        return (self.log_powers.exp() * log_truth).exp()


class Calibrators(Part):
    """A rising piecewise-linear map for each column, flat beyond its knots. NaN stays NaN.

    At first it maps the knots evenly onto [-2, 2], which is about the range of a scaled column.

    Parameters
    ----------
    n_columns
        The number of input columns.
    n_pieces
        The number of straight pieces in each map.
    """

    knots: Tensor

    def __init__(self, n_columns: int, n_pieces: int = 8) -> None:
        super().__init__()
        require_counts(input_dim=n_columns, n_pieces=n_pieces)
        knots = torch.linspace(-3, 3, n_pieces + 1)
        self.register_buffer("knots", knots[:, None].repeat(1, n_columns))
        self.log_rises = nn.Parameter(torch.full((n_pieces, n_columns), math.log(4 / n_pieces)))

    def start_at(self, marks: NDArray[np.float64]) -> None:
        """Put the knots at even quantiles of their columns.

        Parameters
        ----------
        marks
            Each column's quantiles, rising, shaped (N_LANDMARKS, columns) and padded with NaN.
        """
        for at, column in enumerate(marks.T):
            if len(present := column[~np.isnan(column)]) > 1:
                places = np.linspace(0, len(present) - 1, len(self.knots))
                knots = np.interp(places, np.arange(len(present)), present)
                self.knots[:, at] = torch.from_numpy(knots)

    def widths(self) -> Tensor:
        """The width of each piece, shaped (pieces, columns). None is 0, even where knots meet."""
        return self.knots.diff(dim=0).clamp_min(EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        x, missing = split_missing(x)
        passed = ((x[:, None] - self.knots[:-1]) / self.widths()).clamp(0, 1)
        mapped = ((passed - 0.5) * self.log_rises.exp()).sum(dim=1)
        return mapped if missing is None else mapped.masked_fill(missing, math.nan)
