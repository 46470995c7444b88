"""Warnings for when something that the user asked for has kept a signal out of the rules."""

import numpy as np

from syllog.errors import warn
from syllog.learn.prepare.examples import Examples
from syllog.rules import RuleSet
from syllog.tables import Numbers, Value

CLEAR = 5.0  # standard errors, so that chance does not raise the warning


def what_moves(label: Value | None) -> str:
    """What a direction is about, for a message: this class, or else the predicted number."""
    return "the prediction" if label is None else f"the probability of {label!r}"


def warn_of_lost_signal(examples: Examples, rules: RuleSet, positive_is_given: bool) -> None:
    """Tell of a direction that the data contradict, and of weights that leave little evidence.

    A direction is worded for the positive class, as in the model. Unless that class was given, the
    user's sign was about the second class, which may be the whole mistake.
    """
    assert rules.header is not None
    classes, positive = examples.classes, examples.positive
    to_second = -1 if classes and positive == classes[0] else 1
    for name, sign in rules.header.monotone:
        if name in rules.columns_used:
            continue
        codes = dict(rules.header.special).get(name, ())
        if sign * to_second * _trend(examples, name, codes) < -CLEAR:
            ours, theirs = ("rise", "falls") if sign > 0 else ("fall", "rises")
            advice = "check the sign"
            if to_second < 0 and not positive_is_given:
                advice += f", which is about the other class unless you give positive={positive!r}"
            warn(
                f"monotone asks {what_moves(positive)} to {ours} with {name!r}, but in the data it "
                f"{theirs}, so no rule uses that column; {advice}"
            )
    if (
        not len(rules)
        and examples.weight.sum() < len(examples.weight) / 2
        and examples.groups is None
    ):
        warn(
            f"no rule was worth its cost; under these weights the {len(examples.weight):,} rows "
            f"count as {examples.weight.sum():,.0f}, since only the ratios of weights count, "
            "unless the table is one of counts"
        )


def _trend(examples: Examples, name: str, codes: tuple[float, ...]) -> float:
    """In standard errors, how much higher the target is above the column's median than below it.

    Special `codes` lie outside the order.
    """
    data = examples.table[name]
    if not isinstance(data, Numbers) or not np.ptp(examples.y):
        return 0.0
    values = np.where(np.isin(data.values, codes), np.nan, data.values.astype(np.float64))
    if np.isnan(values).all():
        return 0.0
    middle = np.nanquantile(values, 0.5, method="lower")
    side = 1.0 * (values > middle) - (values < middle)
    y = examples.y / np.abs(examples.y).max()
    errors = examples.weight * (y - np.average(y, weights=examples.weight))
    side -= side[is_known := ~np.isnan(values)].mean() * is_known
    return float(side @ errors / (errors.std() * np.sqrt(np.abs(side).sum() + 1)))
