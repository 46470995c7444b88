"""A fit that holds rows back for its report."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from syllog.errors import SyllogError, quietly
from syllog.explain import full_column, row_weights
from syllog.progress import progress
from syllog.report.model_report import write_report
from syllog.review import (
    Aim,
    Dataset,
    PerClass,
    as_frame,
    assess,
    deal,
    find_leaks,
    holds_counts,
    kept_by,
    learned_from,
    split,
    strata_of,
)
from syllog.review.holdout import FEWEST_ROWS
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
    groups: Any = None,
    time: Any = None,
    ignore: Collection[str] = (),
    seed: int = 0,
) -> Any:
    """Fit the estimator on four fifths of the rows, report on the rest, and return it.

    It is not refitted on all rows: the rules on the page are the ones in `rules_`. `costs` or
    `rate` choose a threshold within the four fifths. `ignore` keeps columns, such as the `group`,
    out of the rules.

    `groups` tells whom each row is about, and `time` when it was. Each is a column's name or a
    value for each row. An entity's rows are held out together, and with a time the latest rows
    are. They default to an identifier that repeats, and to a date that the rules read.
    """
    frame = as_frame(X).rename(columns=str)
    whole = Dataset.of_arrays(
        frame, y, sample_weight, groups=groups, time=time, keep=kept_by(model)
    )
    unused = [
        find_column(list(frame), x) for x in ([ignore] if isinstance(ignore, str) else ignore)
    ]
    group = group and find_column(list(frame), group)
    dataset = whole.with_columns(whole.X.drop(columns=unused, errors="ignore"))
    fitted = ReviewedFit(model, dataset, Aim(costs, rate) if costs or rate else None, seed)
    fitted.write_report(path, frame, group, compare)
    return model


class ReviewedFit:
    """Fits the estimator. `notes` say on which rows, and how the threshold was chosen.

    `leaks` name each column that all but settles the target.
    """

    def __init__(self, model: Any, dataset: Dataset, aim: Aim | None, seed: int) -> None:
        X, y = dataset.X, dataset.y
        # Checked before the split, so that an error counts the rows as the user does.
        full_column(y, "target", "category" if is_classifier(model) else "number", len(X))
        row_weights(dataset.weight, len(X))
        if (np.asarray(dataset.weight).sum() if holds_counts(dataset) else len(X)) < FEWEST_ROWS:
            raise SyllogError(f"a report holds rows out; give {FEWEST_ROWS} or more")
        self._model, self._seed = model, seed
        self._fit(dataset)
        if (timed := dataset.timed_by(model.rules_)) is not dataset:
            with quietly():  # The first fit has given the warnings.
                self._fit(timed)
        if aim:
            model.rules_, note = aim.on_refits(model.rules_, assess(model, self._train, seed))
            self.notes.append(f"The threshold was chosen within the training rows. {note}")
        self.rules: RuleSet = model.rules_

    def _fit(self, dataset: Dataset) -> None:
        """Part the rows, and fit on one part."""
        classify = is_classifier(self._model)
        strata = strata_of(dataset, classify)
        splits = split(dataset.as_categories(), strata, np.random.default_rng(self._seed))
        at = np.flatnonzero(splits.test.any(axis=1))[-1]
        train, test = splits.train[at], splits.test[at]
        if classify:  # Every class must be learned.
            unlearned = (test > 0) & ~np.isin(strata, strata[train > 0])
            if (entities := dataset.entity_codes()) is not None:
                unlearned = (test > 0) & np.isin(entities, entities[unlearned])
            train, test = train + test * unlearned, test * ~unlearned
        if not (train.any() and test.any()):
            raise SyllogError(
                f"too few classes or entities remain for a report on held-out rows{splits.how}; "
                "give more rows, or fit without a report"
            )
        self._train, self._test, self._held = splits.part(train), splits.part(test), test > 0
        self._train.fit(self._model)
        self.notes = [
            f"The rules were learned from {train.sum():,} rows. "
            f"{'The other' if (train + test).all() else 'Another'} {test.sum():,} were held out "
            f"for the report{splits.how}."
        ]
        self._is_held_out = not learned_from(self._model, dataset)
        if not self._is_held_out:
            self.notes.append(
                "The kept rules were learned from this table, held-out rows too, so the figures "
                "are too good. Report on other rows."
            )
        self.leaks = find_leaks(self._model.rules_, splits, strata)

    def write_report(
        self, path: str | os.PathLike[str], frame: Any, group: str | None, compare: Any
    ) -> None:
        """`frame` has all the rows, with any columns that were kept from the learner."""
        write_report(
            self.rules,
            as_table(frame).take(self._held),
            self._test.y,
            path,
            held_out=self._is_held_out,
            groups=self._test.groups,
            leaks=self.leaks,
            group=group,
            compare=compare,
            sample_weight=self._test.weight,
            relearned=list(self._relearn()),
            notes=self.notes,
        )

    def _relearn(self) -> Iterator[RuleSet]:
        rng = np.random.default_rng(self._seed)
        strata = strata_of(self._train, is_classifier(self._model))
        with quietly(), progress("Relearning on halves of the rows", RELEARNINGS) as report:
            for done in range(RELEARNINGS):
                halves = deal(self._train, strata, 2, rng)
                half = halves.test[0] > 0
                if len(np.unique(strata[half])) > 1:  # A few entities may all be of one class.
                    yield halves.part(halves.test[0]).fit(clone(self._model)).rules_
                report(done + 1)
