"""A fit that holds rows back for its report."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from syllog.errors import SyllogError, quietly
from syllog.explain.decisions import full_column, row_weights
from syllog.explain.thresholds import Aim, PerClass
from syllog.learn.dataset import Dataset
from syllog.learn.folds import assign_folds
from syllog.learn.holdout import FEWEST_ROWS, FOLDS, assess, deal_folds
from syllog.progress import progress
from syllog.report.review import write_report
from syllog.rules import RuleSet
from syllog.tables import as_table, find_column

RELEARNINGS = 5


def fit_with_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    group: str | None = None,
    compare: Any = None,
    costs: PerClass = None,
    rate: PerClass = None,
    sample_weight: Any = None,
    ignore: Collection[str] = (),
    seed: int = 0,
) -> Any:
    """Fit the estimator on four fifths of the rows, report on the rest, and return it.

    It is not refitted on all rows: the rules on the page are the ones in `rules_`. `costs` or
    `rate` choose a threshold within the four fifths. `ignore` keeps columns, such as the `group`,
    out of the rules.
    """
    whole = Dataset.of_arrays(X, y, sample_weight)
    frame = whole.X.rename(columns=str)
    unused = [
        find_column(list(frame), x) for x in ([ignore] if isinstance(ignore, str) else ignore)
    ]
    group = group and find_column(list(frame), group)
    dataset = Dataset(frame.drop(columns=unused), whole.y, whole.weight)
    fitted = ReviewedFit(model, dataset, Aim(costs, rate) if costs or rate else None, seed)
    fitted.write_report(path, frame, group, compare)
    return model


class ReviewedFit:
    """Fits the estimator. `notes` say on which rows, and how the threshold was chosen."""

    def __init__(self, model: Any, dataset: Dataset, aim: Aim | None, seed: int) -> None:
        X, y = dataset.X, dataset.y
        if len(X) < FEWEST_ROWS:
            raise SyllogError(f"a report holds rows out; give {FEWEST_ROWS} or more")
        # Checked before the split, so that an error counts the rows as the user does.
        full_column(y, "target", "category" if is_classifier(model) else "number", len(X))
        row_weights(dataset.weight, len(X))
        self._model, self._rng = model, np.random.default_rng(seed)
        self._strata = y.factorize()[0] if is_classifier(model) else y.to_numpy()
        self._held = deal_folds(X, self._strata, seed) == FOLDS - 1
        if is_classifier(model):  # Every class must be learned.
            self._held &= np.isin(self._strata, self._strata[~self._held])
        self._train = dataset.as_categories().take(~self._held)
        self._test = dataset.take(self._held)
        self._train.fit(model)
        self.notes = [
            f"The rules were learned from {len(self._train.y):,} rows. "
            f"The other {len(self._test.y):,} were held out for the report."
        ]
        if getattr(model, "start_from", None) is not None:
            self.notes.append("If the kept rules came from this table, its figures are too good.")
        if aim:
            model.rules_, note = aim.on_refits(model.rules_, assess(model, self._train, seed))
            self.notes.append(f"The threshold was chosen within the training rows. {note}")
        self.rules: RuleSet = model.rules_

    def write_report(
        self, path: str | os.PathLike[str], frame: Any, group: str | None, compare: Any
    ) -> None:
        """`frame` has all the rows, with any columns that were kept from the learner."""
        write_report(
            self.rules,
            as_table(frame).take(self._held),
            self._test.y,
            path,
            held_out=True,
            group=group,
            compare=compare,
            sample_weight=self._test.weight,
            relearned=list(self._relearn()),
            notes=self.notes,
        )

    def _relearn(self) -> Iterator[RuleSet]:
        with quietly(), progress("Relearning on halves of the rows", RELEARNINGS) as report:
            for done in range(RELEARNINGS):
                half = self._train.take(assign_folds(self._strata[~self._held], 2, self._rng) == 0)
                yield half.fit(clone(self._model)).rules_
                report(done + 1)
