"""`ZeroShotRuleClassifier`: the pretrained inducer as a scikit-learn estimator."""

import os
from collections.abc import Collection
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np

from syllog.errors import SyllogError
from syllog.induce.induction import induce_rules
from syllog.induce.network import Inducer
from syllog.induce.variables import Thresholds
from syllog.induce.weights import load_inducer
from syllog.learn import MAX_BINS, BaseRuleSetClassifier
from syllog.tables import Value, as_table
from syllog.training import choose_device

MAX_COLUMNS = 20_000
_MAX_THRESHOLDS = MAX_BINS - 2


class ZeroShotRuleClassifier(BaseRuleSetClassifier):
    """Writes a short DNF with a pretrained network, which is never trained on your data.

    refine: choose among a few passes, and prune or swap literals where the rows support it.
        False gives the output of one pass, only simplified.
    positive: of two classes, the one that the threshold is about.
    thresholds: how many to offer for each number column. "auto" is 4 to 16, by the number of
        rows; "median" is the median alone.
    keep: columns to use even if they look like identifiers.
    weights: a file from `syllog pretrain`, in place of the shipped weights.
    device: where the network runs: "cpu", "cuda" or "auto".

    After `fit`, `rules_` is the whole model, and `left_out_` maps each identifier column to the
    reason why it was left out. Nothing is random, and the order of rows and columns plays no part.
    """

    def __init__(
        self,
        refine: bool = True,
        *,
        positive: Value | None = None,
        thresholds: Thresholds = "auto",
        keep: Collection[str] = (),
        weights: str | os.PathLike[str] | None = None,
        device: str = "cpu",
    ) -> None:
        self.refine = refine
        self.positive = positive
        self.thresholds = thresholds
        self.keep = keep
        self.weights = weights
        self.device = device

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Induce `rules_`. `groups` is each row's entity, or the column that tells it."""
        _check_settings(self.refine, self.thresholds)
        if self.weights is None:
            inducer = shipped_inducer(self.device)
        else:
            inducer = load_inducer(self.weights).to(choose_device(self.device))
        if (count := len(as_table(X).names)) > MAX_COLUMNS:
            raise SyllogError(
                f"the table has {count:,} columns and induction's limit is {MAX_COLUMNS:,}; "
                "drop some"
            )
        examples = self._examples(X, y, None, keep=self.keep, groups=groups)
        self.rules_ = induce_rules(
            inducer, examples, refine=self.refine, thresholds=self.thresholds
        )
        return self


@cache
def shipped_inducer(device: str = "cpu") -> Inducer:
    """The network that comes with syllog, loaded once for each device."""
    return load_inducer().to(choose_device(device))


def _check_settings(refine: object, thresholds: object) -> None:
    if not isinstance(refine, bool | np.bool_):
        raise SyllogError(f"refine is {refine!r}; give True or False")
    is_count = isinstance(thresholds, Integral) and 1 <= int(thresholds) <= _MAX_THRESHOLDS
    if not is_count and thresholds not in ("auto", "median"):
        raise SyllogError(
            f"thresholds is {thresholds!r}; give 'auto', 'median' "
            f"or a whole number from 1 to {_MAX_THRESHOLDS}"
        )
