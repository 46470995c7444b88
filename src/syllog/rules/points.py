"""A scorecard's scale, and the link that turns its points into probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules.links import Floats, LogitLink
from syllog.rules.logic.gates import Bounds

if TYPE_CHECKING:
    from syllog.rules.lower.terms import Graph, Term
    from syllog.tables import Value

# Within these, no total of points overflows on its way to a probability.
_LEAST_PDO, _MOST_POINTS = 1e-6, 1e9


@dataclass(frozen=True)
class Scale:
    """What a scorecard's total of points says about the odds of a class.

    Parameters
    ----------
    label
        The class that the points count for.
    points, odds
        At this total, the class has these odds against the other.
    pdo
        The further points that double the odds.

    Examples
    --------
    >>> round(Scale("good", points=600, odds=50, pdo=20).even_points)
    487
    """

    label: Value
    points: float
    odds: float
    pdo: float

    def __post_init__(self) -> None:
        for name, least, most, example in (
            ("points", -_MOST_POINTS, _MOST_POINTS, "a number such as 600"),
            ("odds", 0, math.inf, "a number above 0, such as 50"),
            ("pdo", _LEAST_PDO, _MOST_POINTS, "a number above 0, such as 20"),
        ):
            value = getattr(self, name)
            if not (isinstance(value, Real) and least < float(value) < most):
                raise SyllogError(f"the scale has {name} {value!r}; give {example}")
            object.__setattr__(self, name, float(value))

    @property
    def unit(self) -> float:
        """The points that make one logit."""
        return self.pdo / math.log(2)

    @property
    def even_points(self) -> float:
        """The total at which both classes are equally probable."""
        return self.points - self.unit * math.log(self.odds)


@dataclass(frozen=True, kw_only=True)
class PointsLink(LogitLink):
    """Two classes whose scores are points. The total is the lead of the class in place `own`."""

    scale: Scale
    own: int

    @property
    def unit(self) -> float:
        return self.scale.unit

    def total(self, scores: Floats) -> Floats:
        """Each row's total of points."""
        return scores[..., self.own] - scores[..., 1 - self.own]

    def natural(self, scores: Floats) -> Floats:
        """The logits. They come from the total alone, so equal totals get equal probabilities."""
        logits = np.zeros_like(scores)
        logits[..., self.own] = (self.total(scores) - self.scale.even_points) / self.unit
        return logits

    def value(self, scores: Floats) -> Floats:
        return super().value(self.natural(scores))

    def inverse(self, values: Floats) -> Floats:
        return super().inverse(values) * self.unit + self._even_scores

    def bounds(self, scores: Bounds) -> Bounds:
        return super().bounds(Bounds(*((x - self._even_scores) / self.unit for x in scores)))

    def turning_point(self, place: int = 1) -> float:
        even = self.scale.even_points * (1 if place == self.own else -1)
        return even + self.unit * super().turning_point(place)

    def total_term(self, graph: Graph, scores: Sequence[Term]) -> Term:
        """`total` as a term of the graph."""
        return graph.titled("points", scores[self.own] - scores[1 - self.own])

    def value_terms(self, graph: Graph, scores: Sequence[Term], floor: float = -700) -> list[Term]:
        lead = self.total_term(graph, scores) - self.scale.even_points
        logits = [graph.chain("+", [0])] * 2
        logits[self.own] = graph.titled("log odds", graph.term("/", lead, self.unit))
        return super().value_terms(graph, logits, floor)

    @property
    def _even_scores(self) -> Floats:
        return self.scale.even_points * (np.arange(2) == self.own)


def as_whole(points: Floats, weights: Floats | None = None) -> NDArray[Any]:
    """The points as integers, if they are whole. With `weights`, all of those must be whole."""
    parts = points if weights is None else weights
    is_whole = not (parts % 1).any() and np.abs(parts).sum() < 2**53
    return points.astype(np.int64) if is_whole else points
