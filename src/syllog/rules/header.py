"""What a model file says beside its statements: the header, and the comments in its margins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.rules.baseline import Baseline
from syllog.rules.links import FlooredLink, IdentityLink, Link, LogitLink, LogLink, SoftmaxLink
from syllog.rules.literals import format_set, format_value, label_key, plain_value
from syllog.rules.points import PointsLink, Scale
from syllog.rules.record import Record
from syllog.rules.statements import ScoreRule

if TYPE_CHECKING:
    from syllog.tables import Column, Value


@dataclass(frozen=True)
class Header:
    """What the rules predict, which columns they read, and how the model was made.

    Parameters
    ----------
    target
        The name of what is predicted.
    classes
        The labels, in the order of the probability columns, or None for regression.
    columns
        What training showed of each column that the rules read. A `RuleSet` sorts them by name.
    threshold
        Of two classes, `positive` is predicted where its probability is above this.
    positive
        One of two classes. None stands for the second, and a `RuleSet`'s header always names it.
    reading
        The options of `read_table` that gave the training cells their meaning, as (name, value)
        pairs.
    monotone
        Pairs of a column and a direction: +1 if its rising values may only raise the positive
        class's probability, or the predicted number, and -1 if they may only lower it.
    ordered, special
        The orders and the special codes of the columns that no rule reads, as (name, values) pairs.
        Those of the other columns are in `columns`.
    min_coverage
        The least share of the rows on which a learned rule had to hold.
    alone
        The columns that share no learned rule with another column.
    multiplied
        Whether the rules multiply the predicted number, under a log link, or else add to it.
    loss
        The loss by which rules that multiply were fitted and are judged, such as "poisson".
    power
        The power of a Tweedie loss, above 1 and below 2.
    exposure
        The name of the column of exposures. The rules predict a rate for one unit of it.
    floor
        The least number that rules which add may predict.
    baseline
        Where the rules predict a relative hazard, the survival of a row whose hazard is 1.
    scale
        Where the weights are a scorecard's points, the odds that a total stands for.
    record
        What is kept for review and monitoring, as `RuleSet.with_record` explains.
    """

    target: str
    classes: tuple[Value, ...] | None
    columns: tuple[Column, ...] = ()
    threshold: float = 0.5
    positive: Value | None = None
    reading: tuple[tuple[str, str | tuple[str, ...]], ...] = ()
    monotone: tuple[tuple[str, int], ...] = ()
    ordered: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    special: tuple[tuple[str, tuple[float, ...]], ...] = ()
    min_coverage: float = 0.0
    alone: tuple[str, ...] = ()
    multiplied: bool = False
    loss: str | None = None
    power: float | None = None
    exposure: str | None = None
    floor: float | None = None
    baseline: Baseline | None = None
    scale: Scale | None = None
    record: Record = field(default_factory=Record)

    @property
    def link(self) -> Link:
        """The way from this model's scores to its prediction."""
        if self.multiplied:
            return LogLink()
        if self.classes is None:
            return IdentityLink() if self.floor is None else FlooredLink(self.floor)
        if self.scale:
            decision = self.classes, self.positive_index, self.threshold
            return PointsLink(*decision, scale=self.scale, own=self.place_of(self.scale.label))
        if len(self.classes) == 2:
            return LogitLink(self.classes, self.positive_index, self.threshold)
        return SoftmaxLink(self.classes)

    @property
    def positive_index(self) -> int:
        """The place of the positive class among two classes: 0 or 1."""
        return 1 if self.positive is None else self.place_of(self.positive)

    def place_of(self, label: Value) -> int:
        """The place of a class in `classes`, or an error that lists them.

        Parameters
        ----------
        label
            One of `classes`.
        """
        keys = [label_key(known) for known in self.classes or ()]
        if (key := label_key(plain_value(label))) not in keys:
            known = format_set(self.classes[:10]) if self.classes else "no classes"
            raise SyllogError(
                f"{format_value(plain_value(label))} is not a class of {self.target!r}, "
                f"which has {known}"
            )
        return keys.index(key)

    def weight_matrix(self, rules: Sequence[ScoreRule | None]) -> NDArray[np.float64]:
        """The weights of some rules, shaped (rules, outputs).

        Parameters
        ----------
        rules
            The score rules, one for each row. None stands for an absent base, and gives zeros.
        """
        places = {label_key(output): place for place, output in enumerate(self.outputs)}
        matrix = np.zeros((len(rules), len(places)))
        for row, rule in zip(matrix, rules, strict=True):
            for output, weight in rule.weights if rule else ():
                row[places[label_key(output)]] = weight
        return matrix

    def with_threshold(self, threshold: float, positive: Value | None = None) -> Header:
        """The header that predicts `positive`, or else the second class, above this threshold.

        Where the positive class changes, `monotone` changes sign and so keeps its meaning.

        Parameters
        ----------
        threshold
            A probability from 0 to 1.
        positive
            The class that the threshold is for.
        """
        changed = replace(self, threshold=threshold, positive=positive)
        if len(self.classes or ()) != 2 or changed.positive_index == self.positive_index:
            return changed
        return replace(changed, monotone=tuple((name, -sign) for name, sign in self.monotone))

    @property
    def all_ordered(self) -> dict[str, tuple[Value, ...]]:
        """The order of every ordered column, whether it stands in `ordered` or in `columns`."""
        return dict(self.ordered) | {c.name: c.categories for c in self.columns if c.ordered}

    @property
    def all_special(self) -> dict[str, tuple[float, ...]]:
        """The special codes of every column of numbers, from `special` and from `columns`."""
        described = {c.name: c.special for c in self.columns if c.special and c.kind == "number"}
        return dict(self.special) | described

    @property
    def outputs(self) -> tuple[Value, ...]:
        """What the rules add to: the classes, or for regression the target."""
        return (self.target,) if self.classes is None else self.classes


@dataclass(frozen=True)
class Margins:
    """The comments of a file that belong to no statement: above its rules, and below them."""

    top: tuple[str, ...] = ()
    bottom: tuple[str, ...] = ()
