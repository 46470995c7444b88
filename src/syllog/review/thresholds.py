"""A decision threshold chosen by the cost of mistakes, or by a target rate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog import review
from syllog.errors import SyllogError, quietly
from syllog.explain import header_of, place_of, require_rules
from syllog.review.true_values import outcomes, row_weights
from syllog.rules import Floats, RuleSet, format_rows, format_value, shortest_between
from syllog.tables import Value

PerClass = Mapping[Any, float] | None

# Weights that add up to the same decimal give probabilities that differ in their last digits. An
# export adds in another order, so no threshold may part them. This gap is relative.
NARROWEST = 1e-9


@dataclass(frozen=True)
class Aim:
    """What a threshold is for: either `costs` or `rate`, as `choose_threshold` takes them."""

    costs: PerClass = None
    rate: PerClass = None

    def __post_init__(self) -> None:
        given = self.costs or self.rate
        if not isinstance(given, Mapping) or (self.costs and self.rate) or len(self.rate or ()) > 1:
            raise SyllogError(
                "a threshold needs either costs by class (--cost bad=5) "
                "or the rate of one class (--rate bad=0.2)"
            )
        for label, value in given.items():
            if not (isinstance(value, Real) and 0 < float(value) < (1 if self.rate else math.inf)):
                wanted = "a share between 0 and 1" if self.rate else "a cost above 0"
                raise SyllogError(f"{label!r} has {value!r}; give {wanted}")

    def on_rows(self, rules: RuleSet, X: Any, y: Any, weight: Any = None) -> tuple[RuleSet, str]:
        """The rules with the best threshold for these rows, and a line on how it does there."""
        _two_classes(rules)
        if self.costs and y is None:
            raise SyllogError("a threshold by cost needs each row's true class; give y")
        p = rules.predict_proba(X)[:, header_of(rules).positive_index]
        truth = outcomes(header_of(rules), y, len(p)) if self.costs else np.zeros(len(p))
        threshold, note = self._choose(rules, p, truth, row_weights(weight, len(p)))
        return rules.with_threshold(threshold, rules.positive), f"On {format_rows(len(p))}, {note}"

    def on_refits(self, rules: RuleSet, assessment: "review.Assessment") -> tuple[RuleSet, str]:
        """The same, by what refits of the learner predicted for rows that they never saw."""
        _two_classes(rules)
        if not assessment.refits:
            raise SyllogError(
                "a class has too few rows to choose a threshold on held-out ones; fit without it, "
                "then use choose_threshold (syllog threshold)"
            )
        with quietly():
            parts = [
                (
                    refit.predict_proba(rows.X)[:, header_of(rules).positive_index],
                    outcomes(header_of(rules), rows.y, len(rows.y)),
                    np.ones(len(rows.y)) if rows.weight is None else rows.weight,
                )
                for refit, rows in assessment.refits
            ]
        p, truth, weight = map(np.concatenate, zip(*parts, strict=True))
        threshold, note = self._choose(rules, p, truth, weight)
        note = f"On {len(p):,} held-out predictions, {note}"
        return rules.with_threshold(threshold, rules.positive), note

    def _choose(
        self, rules: RuleSet, p: Floats, truth: NDArray[Any], weight: Floats
    ) -> tuple[float, str]:
        """`p` is the positive class's probability, and `truth` the place of each row's class."""
        classes, before = _two_classes(rules), header_of(rules).threshold
        positive = header_of(rules).positive_index
        given = {
            place_of(label, classes): x for label, x in (self.costs or self.rate or {}).items()
        }
        levels, level_of = np.unique(p, return_inverse=True)
        # Cut i lies from edges[i] up to edges[i + 1], and the rows above it are positive.
        edges = np.concatenate([[0], levels, [1]])
        below = np.array(
            [
                np.bincount(level_of + 1, weight * (truth == k)).cumsum()
                for k in (1 - positive, positive)
            ]
        )
        below /= weight.sum()
        if self.costs:
            false_alarm, miss = given.get(1 - positive, 1), given.get(positive, 1)
            figure = loss = false_alarm * (below[0, -1] - below[0]) + miss * below[1]
            ideal, measure = false_alarm / (false_alarm + miss), "the mean cost of a row"
        else:
            [(place, rate)] = given.items()
            figure = 1 - below.sum(axis=0) if place == positive else below.sum(axis=0)
            loss, ideal = np.abs(figure - rate), 0.5
            measure = f"the share predicted as {format_value(classes[place])}"
        loss = np.where(np.diff(edges) > NARROWEST * edges[1:], loss, np.inf)
        best = np.flatnonzero(loss <= loss.min() * (1 + 1e-12))
        cut = best[np.abs(edges[best] - ideal).argmin()]
        threshold = _inside(edges[cut], edges[cut + 1])
        usual = figure[np.searchsorted(levels, before, side="right")]
        return threshold, (
            f"{measure} is {figure[cut]:.4g} at the threshold {threshold:g} "
            f"for {format_value(classes[positive])}, and {usual:.4g} at {before:g}."
        )


def choose_threshold(
    rules: RuleSet,
    X: Any,
    y: Any = None,
    *,
    costs: PerClass = None,
    rate: PerClass = None,
    sample_weight: Any = None,
) -> RuleSet:
    """Choose the threshold that costs least on these rows, or that comes nearest to a rate.

    Parameters
    ----------
    rules : RuleSet
        A model of two classes.
    X : table
        Rows like those that the model will score. Rows that it never saw are best.
    y : column, optional
        Each row's true class. Only `costs` needs it.
    costs : mapping, optional
        What it costs to get a row of each class wrong. `{"bad": 5}` says that a missed "bad" row
        costs five times a missed row of the other class.
    rate : mapping, optional
        The share of rows to predict as one class, such as `{"bad": 0.2}`. Give this or `costs`.
    sample_weight : column, optional
        How much each row counts.

    Returns
    -------
    RuleSet
        A copy with the new threshold, which is for the probability of `rules.positive`.

    Examples
    --------
    >>> from syllog import RuleClassifier
    >>> X = {"late": [0] * 150 + [1] * 50}
    >>> y = ["good"] * 185 + ["bad"] * 15
    >>> rules = RuleClassifier().fit(X, y).rules_
    >>> rules.predict({"late": 1}).tolist()
    ['good']
    >>> choose_threshold(rules, X, y, costs={"bad": 10}).predict({"late": 1}).tolist()
    ['bad']
    """
    return Aim(costs, rate).on_rows(rules, X, y, sample_weight)[0]


def fit_with_threshold(
    model: Any,
    X: Any,
    y: Any,
    *,
    costs: PerClass = None,
    rate: PerClass = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
) -> Any:
    """Fit the estimator on all rows, and choose its threshold on held-out predictions of refits.

    Parameters
    ----------
    model : estimator
        A classifier whose `fit` sets `rules_`, such as `RuleClassifier`.
    X, y, costs, rate, sample_weight
        As in `choose_threshold`.
    groups : column or str, optional
        Whom each row is about, or the name of the column that tells. An entity's rows are held out
        together. The default is an identifier that repeats.
    time : column or str, optional
        When each row was, or the name of the column that tells. The latest rows are held out. The
        default is a date that the rules read.

    Returns
    -------
    estimator
        `model`, fitted, with the threshold in its `rules_`.
    """
    aim = Aim(costs, rate)
    dataset = review.Dataset.for_model(model, X, y, sample_weight, groups, time)
    rules = dataset.fit(model).rules_
    model.rules_ = aim.on_refits(rules, review.assess(model, dataset))[0]
    return model


def round_cuts(values: Floats, weight: Floats, parts: int) -> Floats:
    """Short numbers that part the values into about equal bands. No row lies on one."""
    levels, level_of = np.unique(values, return_inverse=True)
    gaps = np.flatnonzero(np.diff(levels) > NARROWEST * np.abs(levels[1:]))
    below = (np.bincount(level_of, weight).cumsum() / weight.sum())[gaps]
    cuts = set()
    for share in np.arange(1, parts) / parts if len(gaps) else ():
        # Any cut within a percentile of the best one will do, and leaves room for a shorter number.
        near = gaps[np.abs(below - below[np.abs(below - share).argmin()]) <= 0.01]
        cut = _inside(levels[near[0]], levels[near[-1] + 1])
        if np.isclose(levels, cut, rtol=NARROWEST, atol=0).any():
            gap = near[len(near) // 2]
            cut = _inside(levels[gap], levels[gap + 1])
        cuts.add(float(cut))
    return np.array(sorted(cuts))


def _two_classes(rules: RuleSet) -> tuple[Value, ...]:
    require_rules(rules)
    if rules.classes is None or len(rules.classes) != 2:
        raise SyllogError("a threshold needs exactly two classes; leave out the costs and the rate")
    return rules.classes


def _inside(low: float, high: float) -> float:
    """A short decimal well inside, so that an export's last digits cannot move a decision."""
    return shortest_between(low + (high - low) / 4, high - (high - low) / 4)
