"""Whether a model treats the groups of a column alike, and which columns stand in for it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from syllog.explain import ColumnTests, implications_behind
from syllog.review.figures.bands import bands_of_values, special_codes
from syllog.review.figures.cutoffs import adverse_place
from syllog.review.figures.sample import Estimate, Sample, Z, n_holders
from syllog.rules import leaf_name, leaves

FOUR_FIFTHS = 0.8  # The ratio below which United States regulators presume adverse impact.
WIDE_GAP = 0.1  # Between two groups' rates. It is the usual tolerance of fairness audits.
FEWEST_TO_COMPARE = 30  # A smaller group would often have the best rate by chance.
STANDS_IN = 0.3  # The Cramér's V that Cohen calls a medium association.

_RATES = ("approved", "wrongly_declined", "wrongly_approved")


def fairness_figures(sample: Sample, group: str) -> dict[str, Any]:
    """The rules that read the column, its stand-ins and, of two classes, each group's treatment."""
    special = special_codes(sample.rules, group)
    labels, assign = bands_of_values(sample.table[group], 5, sample.entities, special)
    group_of = assign(sample.table[group])
    found = {
        "used_by": _rules_reading(sample, group),
        "stand_ins": sorted(_stand_ins(sample, group, group_of), key=lambda x: -x["strength"]),
        "groups": [],
        "reference": None,
    }
    return found | _treatment(sample, labels, group_of) if sample.n_classes == 2 else found


def _treatment(sample: Sample, labels: list[str], group_of: NDArray[Any]) -> dict[str, Any]:
    """Each group's rates, held against those of the large group that is approved most often."""
    adverse = adverse_place(sample)
    approved, is_bad = sample.decision != adverse, sample.truth == adverse
    groups: list[dict[str, Any]] = []
    for at in np.unique(group_of):
        rows = group_of == at
        groups.append(
            {
                "label": labels[at],
                "is_large": n_holders(rows, sample.entities) >= FEWEST_TO_COMPARE,
                "approved": sample.mean(approved, rows),
                "wrongly_declined": sample.mean(~approved, rows & ~is_bad),
                "wrongly_approved": sample.mean(approved, rows & is_bad),
                "ratio": None,
                "has_low_ratio": False,
                "gaps": [],
            }
        )
    large = [own for own in groups if own["is_large"]]
    if not large or len(groups) < 2:
        return {"groups": groups}
    best = max(large, key=lambda own: own["approved"].value)
    # Among many comparisons some would differ by chance, so each margin grows (Bonferroni).
    caution = ndtri(1 - 0.025 / (len(_RATES) * (len(groups) - 1))) / Z
    for own in groups:
        if own is best or not own["approved"]:
            continue
        ratio = own["ratio"] = _ratio(own["approved"], best["approved"])
        gaps = {rate: _sure_gap(own[rate], best[rate], caution) for rate in _RATES}
        own["gaps"] = [rate for rate in _RATES if gaps[rate] >= WIDE_GAP]
        own["has_low_ratio"] = bool(ratio and ratio.value < FOUR_FIFTHS and gaps["approved"])
    return {"groups": groups, "reference": best}


def _ratio(top: Estimate, bottom: Estimate) -> Estimate | None:
    """The ratio of two independent shares, with Donner and Zou's interval from those of each."""
    if not bottom.value:
        return None

    def end(top_end: float, bottom_end: float, side: int) -> float:
        product = top.value * bottom.value
        above = top_end * (2 * top.value - top_end)
        below = bottom_end * (2 * bottom.value - bottom_end)
        root = math.sqrt(max(product**2 - above * below, 0))
        # These are the roots of a quadratic. The lower is written so that it never divides by 0.
        return (product + root) / below if side > 0 else above / (product + root or 1)

    low, high = end(top.low, bottom.high, -1), end(top.high, bottom.low, 1)
    return Estimate(top.value / bottom.value, max(low, 0), high)


def _sure_gap(first: Estimate | None, second: Estimate | None, caution: float) -> float:
    """How far two shares differ, or 0 if that is within `caution` times Newcombe's margin."""
    if not (first and second):
        return 0.0
    lower, upper = sorted([first, second])
    margin = caution * math.hypot(lower.high - lower.value, upper.value - upper.low)
    return upper.value - lower.value if upper.value - lower.value > margin else 0.0


def _rules_reading(sample: Sample, group: str) -> list[str]:
    rules, found = sample.rules, []
    for code, condition in zip(rules.codes, rules.conditions, strict=True):
        formulas = [condition, *(rule.body for rule in implications_behind(condition, rules))]
        if any(leaf_name(leaf) == group for formula in formulas for leaf in leaves(formula)):
            found.append(code)
    return sorted(found, key=lambda code: int(code[1:]))


def _stand_ins(sample: Sample, group: str, group_of: NDArray[Any]) -> Iterator[dict[str, Any]]:
    """The model's columns whose values tell much of a row's group."""
    reads = ColumnTests(sample.rules, sample.table)
    n_rows = n_holders(np.ones(len(group_of)), sample.entities)
    for name in [name for name in reads.tests if name != group]:
        data, special = reads.data(name), special_codes(sample.rules, name)
        band_of = bands_of_values(data, 10, sample.entities, special)[1](data)
        shares = np.zeros((band_of.max() + 1, group_of.max() + 1))
        np.add.at(shares, (band_of, group_of), sample.weight / sample.weight.sum())
        shares = shares[shares.any(axis=1)][:, shares.any(axis=0)]
        if (strength := _cramers_v(shares, n_rows)) >= STANDS_IN:
            yield {"name": name, "strength": strength}


def _cramers_v(shares: NDArray[Any], n_rows: int) -> float:
    """From 0 for independence to 1, less what chance alone would give among so many rows."""
    n_bands, n_groups = shares.shape
    if min(n_bands, n_groups, n_rows) < 2:
        return 0.0
    independent = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    association = ((shares - independent) ** 2 / independent).sum()
    by_chance = (n_bands - 1) * (n_groups - 1) / (n_rows - 1)
    return math.sqrt(max(association - by_chance, 0) / (min(n_bands, n_groups) - 1))
