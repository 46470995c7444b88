"""Links: the way from a row's scores to its prediction.

A link has two stages. `value` turns scores into the predicted number or the probabilities of the
classes, and `decide` turns those values into one answer. Every array here has a row for each row
of data, and a column for each of the header's `outputs`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules.literals import format_number
from syllog.rules.logic.gates import NOISE, Bounds

if TYPE_CHECKING:
    from syllog.rules.lower.terms import Graph, Term
    from syllog.tables import Value

Floats = NDArray[np.float64]

# Scores this close are equal. In floats 0.1 + 0.2 is above 0.3, by so little that each engine's
# last digit of `exp` would decide the class.
TIE = 1e-13
# `exp` of a score within these bounds is a normal float. Beyond them some engines raise an error.
LOG_REACH = 700


class Link(ABC):
    """The way from scores to a prediction. `Header.link` and `RuleSet.link` give a model's.

    The methods that are not abstract suit a link that predicts a number which rises with the score.
    """

    @property
    def unit(self) -> float:
        """How much score makes one unit of `natural`: 1, except in a scorecard."""
        return 1.0

    def natural(self, scores: Floats) -> Floats:
        """The scores as an objective takes them: the same, except that points become logits.

        Parameters
        ----------
        scores
            The summed weights, shaped (rows, outputs).
        """
        return scores

    @property
    def lowest(self) -> float:
        """The least number that a link without classes can predict."""
        return self.value(np.array([[-np.inf]])).item()

    def written(self, weight: float) -> float:
        """The number that a rule shows for a weight: here, the weight itself.

        Parameters
        ----------
        weight
            What a rule adds to a score.
        """
        return weight

    def printable(self, weight: float) -> float:
        """The nearest weight that is read back from its `written` number without any change.

        Parameters
        ----------
        weight
            What a rule adds to a score.
        """
        return weight

    def spell(self, weight: float) -> str:
        """A weight as a rule prints it, with its operator and all its digits.

        Parameters
        ----------
        weight
            What a rule adds to a score.
        """
        return ("+" if weight >= 0 else "") + format_number(weight)

    @abstractmethod
    def value(self, scores: Floats) -> Floats:
        """The predicted number or the probabilities, shaped like the scores, which are not changed.

        Parameters
        ----------
        scores
            The summed weights, shaped (rows, outputs).
        """

    @abstractmethod
    def inverse(self, values: Floats) -> Floats:
        """Scores that have these values.

        Parameters
        ----------
        values
            What `value` gives, shaped (rows, outputs).
        """

    @abstractmethod
    def value_terms(self, graph: Graph, scores: Sequence[Term]) -> list[Term]:
        """`value` as terms of the graph, for SQL and the exports.

        Parameters
        ----------
        graph
            The graph to which the terms are added.
        scores
            A term for each output's score.
        """

    def decide(self, values: Floats) -> NDArray[Any]:
        """For each row of values, the predicted number, or the place of the predicted class.

        Parameters
        ----------
        values
            What `value` gives, shaped (rows, outputs).
        """
        return values[:, 0]

    def decide_scores(self, scores: Floats) -> NDArray[Any]:
        """`decide` on the values of these scores.

        Parameters
        ----------
        scores
            The summed weights, shaped (rows, outputs).
        """
        return self.decide(self.value(scores))

    def predict(self, values: Floats) -> NDArray[Any]:
        """For each row of values, the predicted number, or the label of the predicted class.

        Parameters
        ----------
        values
            What `value` gives, shaped (rows, outputs).
        """
        return self.decide(values)

    def bounds(self, scores: Bounds) -> Bounds:
        """The least and the greatest values that scores within these bounds can have.

        Parameters
        ----------
        scores
            The least and the greatest scores, each shaped (rows, outputs).
        """
        return Bounds(*map(self.value, scores))

    def fidelity(self, original: NDArray[Any], imitation: NDArray[Any]) -> float:
        """How closely one model's decisions follow another's: for numbers, their R².

        Parameters
        ----------
        original, imitation
            What `decide` gives for each of the two models, on the same rows.
        """
        if not np.ptp(original):  # R² needs a variance, so a constant must be met within 1%.
            return float(np.allclose(original, imitation, rtol=1e-2))
        return float(1 - np.mean((original - imitation) ** 2) / np.var(original))

    def turning_point(self, place: int = 1) -> float:
        """The lead in score over its best rival above which the class in this place is chosen.

        Parameters
        ----------
        place
            The class's place among the classes.
        """
        return 0.0

    def lead(self, scores: Floats, decision: Any) -> Floats:
        """The number that an explanation follows: here, the prediction itself.

        Parameters
        ----------
        scores
            The summed weights, shaped (rows, outputs).
        decision
            The place of the class whose lead is measured. A link without classes ignores it.
        """
        return self.decide_scores(scores)

    def output_terms(
        self, graph: Graph, scores: Sequence[Term], labels: Sequence[Value]
    ) -> list[Term]:
        """The columns of an export: the prediction and then, for `labels`, their probabilities.

        Parameters
        ----------
        graph
            The graph to which the terms are added.
        scores
            A term for each output's score.
        labels
            The classes, as the export is to spell them.
        """
        return self.value_terms(graph, scores)


@dataclass(frozen=True)
class IdentityLink(Link):
    """The score is the predicted number."""

    def value(self, scores: Floats) -> Floats:
        return scores

    def inverse(self, values: Floats) -> Floats:
        return values

    def value_terms(self, graph: Graph, scores: Sequence[Term]) -> list[Term]:
        return list(scores)


@dataclass(frozen=True)
class FlooredLink(IdentityLink):
    """The score is the predicted number, unless it is below `floor`, which is then predicted."""

    floor: float = 0.0

    def value(self, scores: Floats) -> Floats:
        return np.maximum(scores, self.floor)

    def value_terms(self, graph: Graph, scores: Sequence[Term]) -> list[Term]:
        return [graph.term("max", score, self.floor) for score in scores]


@dataclass(frozen=True)
class LogLink(Link):
    """The score is the logarithm of the predicted number, so each rule multiplies that number.

    A rule's weight is the logarithm of the multiplier that it prints.
    """

    def value(self, scores: Floats) -> Floats:
        return np.exp(np.clip(scores, -LOG_REACH, LOG_REACH))

    def inverse(self, values: Floats) -> Floats:
        """The logarithms. No score gives 0 or less, and such values get the lowest score."""
        return np.log(np.maximum(values, math.exp(-LOG_REACH)))

    def value_terms(self, graph: Graph, scores: Sequence[Term]) -> list[Term]:
        held = [graph.term("min", graph.term("max", x, -LOG_REACH), LOG_REACH) for x in scores]
        logs = [graph.titled("logarithm", x) for x in held]
        return [graph.term("exp", x, detail=-LOG_REACH - 1) for x in logs]

    def written(self, weight: float) -> float:
        """The multiplier, to 12 digits: no more come back from every logarithm."""
        if not abs(weight) <= LOG_REACH:
            raise SyllogError("a multiplier is too far from 1; give one from 1e-300 to 1e300")
        return float(f"{math.exp(weight):.12g}")

    def printable(self, weight: float) -> float:
        return math.log(self.written(weight))

    def spell(self, weight: float) -> str:
        return "*" + format_number(self.written(weight))


@dataclass(frozen=True)
class SoftmaxLink(Link):
    """Each class has a score, and the most probable class is predicted. Of equals, the first."""

    classes: tuple[Value, ...]

    def value(self, scores: Floats) -> Floats:
        odds = scores.T - scores.T.max(axis=0)
        odds *= odds < -TIE
        np.exp(odds, out=odds)
        # One class after another: `sum(axis=0)` would add a single row in another order.
        odds /= sum(odds[1:], odds[0])
        return odds.T

    def inverse(self, values: Floats) -> Floats:
        """The logarithms. Adding one number to all the scores of a row gives the same values."""
        return np.log(values)

    def decide(self, values: Floats) -> NDArray[Any]:
        return values.argmax(axis=1)

    def predict(self, values: Floats) -> NDArray[Any]:
        return self._labels.take(self.decide(values))

    def fidelity(self, original: NDArray[Any], imitation: NDArray[Any]) -> float:
        """The share of equal decisions."""
        return float(np.mean(original == imitation))

    def bounds(self, scores: Bounds) -> Bounds:
        lower, upper = probability_bounds(scores, np)
        return Bounds(np.clip(lower - NOISE, 0, 1), np.clip(upper + NOISE, 0, 1))

    def lead(self, scores: Floats, decision: Any) -> Floats:
        """How far the class in this place is ahead of its best rival, in logits."""
        rivals = np.delete(scores, decision, axis=1)
        return scores[:, decision] - rivals.max(axis=1)

    def value_terms(self, graph: Graph, scores: Sequence[Term], floor: float = -700) -> list[Term]:
        """Odds below `exp(floor)` may count as 0, for engines to which an underflow is an error."""
        top = graph.titled("top", graph.chain("max", scores))
        gaps = [x - top for x in scores]
        gaps = [graph.titled("gap", graph.term("if", graph.term("<", x, -TIE), x, 0)) for x in gaps]
        odds = [graph.titled("odds", graph.term("exp", x, detail=floor)) for x in gaps]
        total = graph.chain("+", odds)
        return [graph.term("/", each, total) for each in odds]

    def output_terms(
        self, graph: Graph, scores: Sequence[Term], labels: Sequence[Value]
    ) -> list[Term]:
        shares = _titled_shares(graph, labels, self.value_terms(graph, scores))
        best = graph.titled("best", graph.chain("max", shares))
        wins = [graph.term(">=", share, best) for share in shares[:-1]]
        return [graph.term("first", *wins, detail=labels), *shares]

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return label_array(self.classes)


@dataclass(frozen=True)
class LogitLink(SoftmaxLink):
    """Two classes. The one in place `positive` is predicted above the probability `threshold`."""

    positive: int = 1
    threshold: float = 0.5

    def decide(self, values: Floats) -> NDArray[Any]:
        is_positive = values[:, self.positive] > self.threshold
        return (is_positive if self.positive else ~is_positive).view(np.uint8)

    def lead(self, scores: Floats, decision: Any) -> Floats:
        """The lead in logits, counted from the point at which the decision turns."""
        return super().lead(scores - np.array([0, self.turning_point()]), decision)

    def turning_point(self, place: int = 1) -> float:
        return _log_odds(self.threshold) * (1 if place == self.positive else -1) + 0.0

    def output_terms(
        self, graph: Graph, scores: Sequence[Term], labels: Sequence[Value]
    ) -> list[Term]:
        # Even the least float, exp(-745), beats a threshold of 0.
        shares = _titled_shares(graph, labels, self.value_terms(graph, scores, floor=-745))
        above = graph.term(">", shares[self.positive], self.threshold)
        in_turn = labels[self.positive], labels[1 - self.positive]
        return [graph.term("first", above, detail=in_turn), *shares]


def _titled_shares(graph: Graph, labels: Sequence[Value], shares: Sequence[Term]) -> list[Term]:
    return [graph.titled(f"p {label}", x) for label, x in zip(labels, shares, strict=True)]


def _log_odds(probability: float) -> float:
    """The log-odds, as far as float64 probabilities reach, so that 0 and 1 have finite ones."""
    return math.log(max(probability, 5e-324)) - math.log(max(1 - probability, 2**-54))


def probability_bounds(scores: Bounds, xp: ModuleType) -> Bounds:
    """Bounds on a softmax, in the arrays of `xp`, which is `numpy` or `torch`.

    A class is least probable where its own score is lowest and all the others are highest.
    """

    def against(own: Any, others: Any) -> Any:
        # The rivals' odds are summed relative to the strongest, so that none is lost to rounding.
        top = xp.amax(others, 1)[:, None]
        leads = (others == top) & ((others == top).cumsum(1) == 1)
        rest = xp.where(leads, -xp.inf, others)
        second, odds = xp.amax(rest, 1)[:, None], xp.exp(others - top)
        rivals = xp.where(leads, xp.exp(rest - second).sum(1)[:, None], odds.sum(1)[:, None] - odds)
        # exp(80) still fits in a float32.
        return 1 / (1 + rivals * xp.exp(xp.clip(xp.where(leads, second, top) - own, None, 80)))

    return Bounds(against(*scores), against(*scores[::-1]))


def label_array(labels: Sequence[Value]) -> NDArray[Any]:
    """Numbers and booleans of one type get its dtype. Other labels stay Python objects."""
    if {type(label) for label in labels} in ({bool}, {int}, {float}):
        array = np.array(labels)
        if type(array.item(0)) is type(labels[0]):
            return array
    return np.array(labels, dtype=object)
