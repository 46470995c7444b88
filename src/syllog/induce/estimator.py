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
    """Writes a short rule with a pretrained network, which is never trained on your data.

    The rule is a few clauses, any one of which predicts the class. A clause is a conjunction of
    conditions, or a count such as `at_least(2, a, b, c)`. Nothing is random, and the order of rows
    and columns plays no part.

    Parameters
    ----------
    refine : bool, default True
        Whether to improve the network's rule against the rows, and to search for an exact rule
        where the labels are free of noise. False gives the output of one pass, only simplified.
    positive : label, optional
        Of two classes, the one that the network describes and that the threshold is about.
        Refinement describes the other if that makes a clearly better rule.
    thresholds : int, "auto" or "median", default "auto"
        How many to offer for each number column. "auto" is 4 to 16, by the number of rows.
    keep : collection of str, optional
        Columns to use even if they look like identifiers, or are unstable between environments.
    weights : path, optional
        A file from `syllog pretrain`, in place of the shipped weights.
    device : {"cpu", "cuda", "auto"}, default "cpu"
        Where the network runs.

    Attributes
    ----------
    rules_ : RuleSet
        The whole model.
    classes_ : ndarray
        The labels, sorted.
    left_out_ : dict of str to str
        The reason for each column that the rule was not allowed to use.
    unstable_ : dict of str to str
        Those of them whose effect differs between the `environments` given to `fit`.

    Examples
    --------
    >>> from itertools import product
    >>> import pandas as pd
    >>> from syllog.rules import format_formula
    >>> X = pd.DataFrame(product([0, 1], repeat=5), columns=["ache", "cough", "rash", "fit", "old"])
    >>> sick = X["ache"] + X["cough"] + X["rash"] >= 2
    >>> model = ZeroShotRuleClassifier().fit(X, sick)
    >>> [format_formula(rule.body) for rule in model.rules_.implications]
    ['at_least(2, ache > 0, cough > 0, rash > 0)']
    >>> model.score(X, sick)
    1.0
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

    def fit(self, X: Any, y: Any, groups: Any = None, environments: Any = None) -> Self:
        """Induce `rules_`.

        Parameters
        ----------
        X : table
            A data frame, an array or a dict of columns, with text and gaps as they come.
        y : column
            The label of each row.
        groups : column or str, optional
            Whom each row is about, or the name of the column that tells it, which the rule may
            then not use. By default that is an identifier that repeats.
        environments : column or str, optional
            Where or when each row was gathered, or the name of the column that tells it. Columns
            whose effect differs between environments are left out, and named in `unstable_`.

        Returns
        -------
        self
        """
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
        examples = self._examples(
            X, y, None, keep=self.keep, groups=groups, environments=environments
        )
        described = (
            1 if self.positive is None else (examples.classes or ()).index(examples.positive)
        )
        self.rules_ = induce_rules(
            inducer, examples, described, refine=self.refine, thresholds=self.thresholds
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
