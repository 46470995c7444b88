"""An honest score: the same learner, refitted, on rows that each refit never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from syllog.errors import quietly
from syllog.learn import AlertRules, as_rows, objective_for
from syllog.progress import progress
from syllog.review.dataset import Dataset
from syllog.review.held_out_rows import FOLDS, Splits, copies_of, split
from syllog.review.leaks import leak_notice, settling_columns, settling_follow_up
from syllog.rules import RuleSet, round_weight
from syllog.tables import as_table

FEWEST_TO_SPLIT = 20  # With fewer rows, a fold would hold three or less.
# From both of these on, a fifth of the rows gives a steady score.
ROWS_FOR_ONE_FOLD, ENTITIES_FOR_ONE_FOLD = 10_000, 2_000
TOO_CLOSE = 0.4  # standard errors; on as many other rows, the median difference is 0.95


@dataclass(frozen=True)
class Assessment:
    """How a learner does on held-out rows. `method` says in words how they were chosen.

    `scores` maps each measure to the rules' figure and that of a model with no rule.
    `refits` has each refitted estimator, with the rows that it never saw. `notes` name each
    column that all but settles the target. `trained_on` has each refit's training rows.
    """

    method: str
    scores: dict[str, tuple[float, float]]
    refits: tuple[tuple[Any, Dataset], ...] = ()
    notes: tuple[str, ...] = ()
    trained_on: tuple[Dataset, ...] = ()

    def lines(self) -> list[str]:
        if not self.scores:
            return [self.method, *self.notes]
        rows = [
            f"{name:<10}{ours:>#12.4g}{base:>#12.4g}" for name, (ours, base) in self.scores.items()
        ]
        return [self.method, f"{'':<10}{'rules':>12}{'no rules':>12}", *rows, *self.notes]


def assess(model: Any, dataset: Dataset, seed: int = 0) -> Assessment:
    """Score a fitted estimator's settings by refits, each on rows that it never saw."""
    rules, classify = model.rules_, is_classifier(model)
    needed = () if getattr(model, "start_from", None) is None else rules.columns_used
    unused = [name for name in model.left_out_ if name not in needed and name in dataset.X]
    dataset = dataset.with_columns(dataset.X.drop(columns=unused)).as_categories()
    if dataset.X.columns.empty:
        return Assessment("There is no column for a rule to use, so no score.", {})
    learner, kept_note = _fresh_learner(model)
    if dataset.weight is not None:
        dataset = dataset.take(np.flatnonzero(dataset.weight > 0))
    dataset = dataset.timed_by(rules)
    strata = strata_of(dataset, classify)
    splits = split(dataset, strata, np.random.default_rng(seed))
    leaks = find_leaks(rules, splits, strata)
    if dataset.event is not None and not (splits.train @ (strata >= 0)).all():
        return Assessment("There are too few events to hold some out for a score.", {}, notes=leaks)
    if reason := _why_no_score(splits, strata, classify):
        return Assessment(reason, {}, notes=leaks)
    n_rows = int((splits.train[0] + splits.test[0]).sum())
    entities = dataset.entity_codes()
    has_few_entities = entities is not None and entities.max() < ENTITIES_FOR_ONE_FOLD
    is_steady = n_rows >= ROWS_FOR_ONE_FOLD and not has_few_entities
    n_splits = 1 if is_steady and dataset.time is None else len(splits.test)
    folds, refits = [], []
    # Warnings would speak of a fold, and not of the file.
    with quietly(), progress("Scoring on held-out rows", n_splits) as report:
        for at in range(n_splits):
            train, test = splits.part(splits.train[at]), splits.part(splits.test[at])
            refit = train.fit(clone(learner))
            refits.append((refit, test))
            folds.append((refit.rules_, train, test))
            report(at + 1)
        scores = objective_for(rules).metrics(folds)
    n_train, n_test = int(splits.train[0].sum()), int(splits.test[:n_splits].sum())
    if dataset.time is not None:
        method = f"Scored on {n_test:,} held-out rows{splits.how}, after learning from earlier ones"
    elif n_splits == 1:
        method = (
            f"Scored on {n_test:,} held-out rows, by a refit on the other {n_train:,}{splits.how}"
        )
    else:
        method = f"Scored by {FOLDS}-fold cross-validation on {n_rows:,} rows{splits.how}"
    method += f". The rules above use all rows.{kept_note}"
    if getattr(model, "class_weight", None):
        method += " The score weighs the classes as they occur, and the rules do not."
    return Assessment(method, scores, tuple(refits), leaks, tuple(x for _, x, _ in folds))


def strata_of(dataset: Dataset, classify: bool) -> NDArray[Any]:
    """Each row's class as a code, or its number."""
    return dataset.y.factorize()[0] if classify else dataset.y.to_numpy(np.float64)


def learned_from(model: Any, dataset: Dataset) -> bool:
    """Whether the rules that the estimator starts from were learned from mostly these very rows.

    They give themselves away by their recorded coverage. On other rows, each rule's coverage would
    differ from it by a standard error or more.
    """
    if getattr(model, "start_from", None) is None:
        return False
    start: RuleSet = model.settings().start_from
    recorded = np.array([rule.coverage for rule in start.score_rules], dtype=np.float64)
    telling = (recorded > 0) & (recorded < 1)
    if not telling.any():
        return False
    with quietly():
        fired = start.activations(dataset.X)[:, telling]
    recorded = recorded[telling]
    shares = np.array([np.average(fired, axis=0, weights=x) for x in (None, dataset.weight)])
    rounded = np.vectorize(round_weight)
    errors = np.abs(rounded(shares) - rounded(recorded)).min(axis=0)
    return bool(np.median(errors / np.sqrt(recorded * (1 - recorded) / len(fired))) < TOO_CLOSE)


def _fresh_learner(model: Any) -> tuple[Any, str]:
    """An unfitted copy that has seen no row, and a sentence on the rules that it keeps.

    A learned rule records its coverage. It may have come from some of these rows, and a model file
    cannot tell from which, so only the rules that a person wrote are kept.
    """
    if getattr(model, "start_from", None) is None:
        return clone(model), ""
    start: RuleSet = model.settings().start_from
    learned = [rule for rule in start.score_rules if rule.coverage is not None]
    if not learned:
        return clone(model), ""
    # Learned alerts are implications, which look like written ones, so none of them is kept.
    kept = [] if isinstance(model, AlertRules) else start.statements
    written = RuleSet([x for x in kept if x not in learned], start.header)
    note = " Kept rules that a fit wrote may have seen these rows, so the refits learned afresh."
    return clone(model).set_params(start_from=written), note


def find_leaks(rules: RuleSet, splits: Splits, strata: NDArray[Any]) -> tuple[str, ...]:
    """A sentence for each column of the rules that all but settles the target.

    The time is never named: it may settle the past, and the score shows what that is worth.
    """
    dataset = splits.dataset
    table, groups = as_table(dataset.X), dataset.entity_codes()
    time = getattr(dataset.time, "name", None)
    names = [name for name in rules.columns_used if name in table and name != time]
    if splits.of_counts:
        rows = as_rows(np.asarray(dataset.weight, dtype=np.float64))[0]
        table, strata = table.take(rows), strata[rows]
    elif groups is None:
        groups = copies_of(dataset.X)
    if dataset.event is not None:
        return settling_follow_up(
            table, names, strata, (str(dataset.y.name), dataset.event), groups
        )
    found = settling_columns(table, names, strata, bool(rules.classes), groups)
    return tuple(leak_notice(name, str(dataset.y.name)) for name in found)


def _why_no_score(splits: Splits, strata: NDArray[Any], classify: bool) -> str | None:
    """Rows drawn at random need two classes in every fold. Entities and times come as they are."""
    dataset = splits.dataset
    is_random = dataset.groups is None and dataset.time is None
    held = splits.test if is_random else splits.test.any(axis=0, keepdims=True)
    variety = min(len(np.unique(strata[side > 0])) for side in np.vstack([splits.train, held]))
    n_rows = splits.test.sum() if splits.of_counts else len(strata)
    if n_rows >= FEWEST_TO_SPLIT and variety > classify and splits.test.any(axis=1).all():
        return None
    if is_random or n_rows < FEWEST_TO_SPLIT:
        return "There are too few rows to hold some out for a score."
    return f"There is no score: too few classes or entities remain in held-out rows{splits.how}."
