"""The two ways to fit an estimator so that it can be judged. Each leaves the rules in `rules_`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from syllog import review
from syllog.errors import Notice, SyllogError, quietly, warn, warnings_to
from syllog.explain import with_columns
from syllog.learn import AlertRules, objective_for, time_among
from syllog.progress import progress
from syllog.review.dataset import Dataset
from syllog.review.figures.sample import Sample
from syllog.review.held_out_rows import deal, holds_counts, split
from syllog.review.holdout import (
    FEWEST_TO_SPLIT,
    Assessment,
    assess,
    find_leaks,
    learned_from,
    strata_of,
)
from syllog.review.sizes import size_lines
from syllog.review.thresholds import Aim
from syllog.review.true_values import full_column, row_weights
from syllog.rules import RuleSet
from syllog.tables import as_column, as_table

RELEARNINGS = 5  # Each costs half a fit, and five tell a steady rule from a chance one.
# Where the training rows hold two parts of this size, rules seldom come of chance and each fit
# takes seconds. Two parts that share no row then stand in for the five halves.
PART_ROWS = 50_000
# A part is less than a half only if it keeps this many entities, and this many rows that are not
# of the commonest outcome. Otherwise a sound rule would be lost for want of evidence.
PART_CASES = 5_000
MOST_PARTS = 10
PILOT_ROWS = 15_000  # Enough to show a column that matters, in a fifth of the time of a full fit.


class FullFit:
    """Fits on all rows. The score, and any threshold, come from refits on parts of them."""

    def __init__(self, model: Any, dataset: Dataset, aim: Aim | None, seed: int) -> None:
        self._model, self._assess = model, cache(lambda: assess(model, dataset, seed))
        self._notes: list[str] = []
        self.learned_from = dataset
        if dataset.fit(model).rules_.classes:
            dataset.warn_of_lone_class()
        if aim:
            model.rules_, note = aim.on_refits(model.rules_, self._assess())
            self._notes = ["The score is from before the new threshold.", note]

    def comments(self) -> list[str]:
        """The held-out score. The refits run now, unless the threshold needed them earlier."""
        assessment = self._assess()
        pairs = zip(assessment.refits, assessment.trained_on, strict=True)
        fits = [(refit, train, test) for (refit, test), train in pairs]
        return [*assessment.lines(), *size_lines(self._model, fits), *self._notes]


class HeldOutFit:
    """Fits on four fifths of the rows, and keeps the others for a report."""

    def __init__(self, model: Any, dataset: Dataset, aim: Aim | None, seed: int) -> None:
        X, y = dataset.X, dataset.y
        # Checked before the split, so that an error counts the rows as the user does.
        full_column(y, "target", "category" if is_classifier(model) else "number", len(X))
        row_weights(dataset.weight, len(X))
        n_rows = np.asarray(dataset.weight).sum() if holds_counts(dataset) else len(X)
        if n_rows < FEWEST_TO_SPLIT:
            raise SyllogError(
                f"a report or a list of alerts holds rows out; give {FEWEST_TO_SPLIT} or more"
            )
        self._model, self._seed = model, seed
        if not self._fit_on_earlier_rows(dataset):
            self._fit(dataset)
            if (timed := dataset.timed_by(model.rules_)) is not dataset:
                with quietly():  # The first fit has given the warnings.
                    self._fit(timed)
        if aim:
            model.rules_, note = aim.on_refits(model.rules_, assess(model, self._train, seed))
            self.notes.append(f"The threshold was chosen within the training rows. {note}")

    @property
    def learned_from(self) -> Dataset:
        """The rows that were not held out."""
        return self._train

    def comments(self) -> list[str]:
        """Which rows were used and how, the score, and each column that all but settles the target.

        Alerts get no score, since they have a table of their own.
        """
        rules, score = self._model.rules_, []
        fits = [(self._model, self._train, self._test)] if self._is_held_out else []
        if fits and not isinstance(self._model, AlertRules):
            with quietly():  # The report gives the warnings about these rows.
                scores = objective_for(rules).metrics([(rules, self._train, self._test)])
            score = Assessment("Scored on those held-out rows.", scores).lines()
        return [*self.notes, *score, *self.leaks, *size_lines(self._model, fits)]

    def _fit_on_earlier_rows(self, dataset: Dataset) -> bool:
        """Whether a fit that holds out the latest rows was tried, and its rules read that time.

        Such rules must be judged on later rows. On a large table, a quick fit on a sample tells
        which time they will most likely read, which saves the full fit that would find that out.
        """
        if len(dataset.y) < 2 * PART_ROWS or dataset.time is not None:
            return False
        rows = np.random.default_rng(self._seed).choice(len(dataset.y), PILOT_ROWS, replace=False)
        pilot = dataset.take(np.sort(rows))
        table = as_table(pilot.X)
        if time_among(table, table.names) is None:
            return False
        held: list[Sequence[Notice]] = []
        try:
            with quietly():
                timed = dataset.timed_by(pilot.fit(clone(self._model)).rules_)
            if timed.time is None:
                return False
            with warnings_to(held.append):
                self._fit(timed)
        except SyllogError:  # Some rows may lack a class. The usual way tells if that matters.
            return False
        read = dataset.timed_by(self._model.rules_).time
        if read is None or read.name != timed.time.name:
            return False
        for notices in held:
            warn(*notices)
        return True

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
            f"to measure them{splits.how}."
        ]
        self._is_held_out = not learned_from(self._model, dataset)
        if not self._is_held_out:
            self.notes.append(
                "By their coverage, the kept rules were learned from this table, held-out rows "
                "too, so the figures are too good. Report on other rows."
            )
        self.leaks = find_leaks(self._model.rules_, splits, strata)

    def sample(self, frame: Any) -> Sample:
        """The rules, run on the held-out rows of `frame`."""
        test, rows = self._test, as_table(frame).take(self._held)
        return review.sample_for(self._model.rules_, rows, test.outcome, test.weight, test.groups)

    def figures(
        self, frame: Any, group: str | None, compare: Any, horizon: float | None = None
    ) -> dict[str, Any]:
        """The report's figures. `frame` has all rows, with any columns kept from the learner."""
        test, rows = self._test, as_table(frame).take(self._held)
        time = None if test.time is None else str(test.time.name)
        if time is not None and time not in rows:
            rows = with_columns(rows, {time: as_column(test.time, time)})
        sample = review.sample_for(
            self._model.rules_, rows, test.outcome, test.weight, test.groups, horizon
        )
        with ThreadPoolExecutor(2) as pool:
            relearned, how = self._relearn(pool)
            notes = [*self.notes, f"The relearned rules come from {how}."]
            return review.report_figures(
                sample, self._is_held_out, group, compare, relearned, notes, self.leaks, time
            )

    def _relearn(self, pool: ThreadPoolExecutor) -> tuple[Iterator[RuleSet], str]:
        """Rules learned afresh on parts of the training rows, and words for those parts.

        Much of a fit runs on one core. So unless the estimator's threads were limited, the fits on
        a large table start at once, beside each other and the report's other figures.
        """

        def learn(part: Dataset) -> RuleSet:
            with quietly():
                return part.fit(clone(self._model)).rules_

        strata = strata_of(self._train, is_classifier(self._model))
        if len(strata) < 2 * PART_ROWS:
            halves = map(learn, self._parts(strata, 2, RELEARNINGS, 1))
            return _with_progress(halves, RELEARNINGS), "random halves of the training rows"
        count = _count_parts(self._train, strata)
        parts = self._parts(strata, count, 1, 2)
        is_free = getattr(self._model, "n_jobs", 1) in (None, -1)
        how = f"two separate parts of the training rows, each of about 1/{count} of them"
        return _with_progress(pool.map(learn, parts) if is_free else map(learn, parts), 2), how

    def _parts(
        self, strata: NDArray[Any], count: int, n_deals: int, per_deal: int
    ) -> Iterator[Dataset]:
        """Deal the training rows into `count` parts `n_deals` times, and give a few of each."""
        rng = np.random.default_rng(self._seed)
        for _ in range(n_deals):
            parts = deal(self._train, strata, count, rng)
            for side in parts.test[:per_deal]:
                has_events = self._train.event is None or (strata[side > 0] >= 0).any()
                # A few entities may all be of one class.
                if has_events and len(np.unique(strata[side > 0])) > 1:
                    yield parts.part(side)


def _count_parts(dataset: Dataset, strata: NDArray[Any]) -> int:
    """Into how many parts a large dataset can be dealt, so that each still has ample evidence."""
    outcomes = strata if dataset.event is None else strata >= 0
    cases = len(outcomes) - np.unique(outcomes, return_counts=True)[1].max()
    if (entities := dataset.entity_codes()) is not None:
        cases = min(cases, entities.max() + 1)
    return max(min(round(len(strata) / PART_ROWS), int(cases) // PART_CASES, MOST_PARTS), 2)


def _with_progress(relearned: Iterator[RuleSet], count: int) -> Iterator[RuleSet]:
    with progress("Relearning on parts of the rows", count) as report:
        for done, rules in enumerate(relearned, 1):
            yield rules
            report(done)
