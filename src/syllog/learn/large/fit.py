"""Learning from a large table: search on a sample, then refine and refit on all the rows."""

import gc
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from syllog.errors import SyllogError, merged_warnings, quietly, warn
from syllog.learn.constraints.start import continuing
from syllog.learn.fitted_path import Alternative, FittedPath
from syllog.learn.large.engines import Engine, open_engine
from syllog.learn.large.population import PooledRows, Population
from syllog.learn.large.refinement import refine
from syllog.learn.large.refit import refit
from syllog.learn.large.sources import LARGE_ROWS, SAMPLE_ROWS
from syllog.learn.learner import Settings, learn_rules
from syllog.learn.loss_choice import known_objective, with_objective
from syllog.learn.objectives.tails import without_strays
from syllog.learn.objectives.tweedie import Tweedie
from syllog.learn.prepare.examples import (
    Examples,
    check_examples,
    one_per_row,
    reweighted,
    series_name,
)
from syllog.learn.prepare.folds import group_codes
from syllog.learn.prepare.freed_memory import return_freed_memory
from syllog.rules import Floats, Formula, Predicate, RuleSet, ScoreRule, label_key, round_weight
from syllog.tables import Categories, Column, Numbers, Table, conform, find_column


class Drawn(NamedTuple):
    """A `sample` of a `population`, drawn at these `rates` for each class."""

    sample: Examples
    population: Population
    rates: Floats

    def undrawn(self) -> Examples:
        """The sample, with weights that make it stand for all the rows."""
        return _undrawn(*self)


def learn_large(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    settings: Settings,
    classify: bool,
    exposure: Any = None,
    environments: Any = None,
) -> tuple[Examples, FittedPath]:
    """The sample and the rules. Unless `X` is a `Table`, `y` and the weights are column names."""
    with drawn(X, y, sample_weight, groups, settings, classify, exposure, environments) as large:
        sample, population, rates = large
        settings = with_objective(sample, settings, population.least)
        if (rates == 1).all():
            whole = _undrawn(sample, population, rates) if settings.class_weight else sample
            return sample, learn_rules(whole, settings).at_least(settings.floor)
        return sample, _learn(sample, population, rates, settings).at_least(settings.floor)


@contextmanager
def drawn(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    settings: Settings,
    classify: bool,
    exposure: Any = None,
    environments: Any = None,
) -> Iterator[Drawn]:
    """Check the rows and draw a sample. The population can be queried until the block ends."""
    target, added, place = series_name(y, "target"), None, None
    per = exposure if isinstance(exposure, str) else series_name(exposure, "exposure")
    if isinstance(X, Table):
        if not isinstance(exposure, str | None):
            given = one_per_row(exposure, per, X.n_rows)
            X, exposure = _with_column(X, conform(given, Column(per, "number")))
        outcome = one_per_row(y, target, X.n_rows)
        X, y = _with_column(X, outcome if classify else conform(outcome, Column(target, "number")))
        if sample_weight is not None:
            given = one_per_row(sample_weight, "sample_weight", X.n_rows)
            X, sample_weight = _with_column(X, conform(given, Column("sample_weight", "number")))
        if not isinstance(groups, str | None):
            X, added = _with_column(
                X, Numbers(group_codes(one_per_row(groups, "groups", X.n_rows)))
            )
        if not isinstance(environments, str | None):
            X, place = _with_column(X, one_per_row(environments, "environments", X.n_rows))
    elif not isinstance(y, str) or not all(
        isinstance(name, str | None) for name in (sample_weight, groups, exposure, environments)
    ):
        raise SyllogError(
            "for a path or a Spark table, give y and the other columns by their names"
        )
    with open_engine(X, settings.n_jobs) as engine, merged_warnings():
        columns = (
            find_column(engine.names, y),
            sample_weight and find_column(engine.names, sample_weight),
        )
        target = target if isinstance(X, Table) else columns[0]
        is_named, exposure = per is exposure, exposure and find_column(engine.names, exposure)
        settings = known_objective(settings, exposure is not None)
        population = Population(
            engine,
            columns,
            target,
            classify,
            settings.class_weight,
            exposure and (exposure, exposure if is_named else per),
            parts_zeros=isinstance(settings.objective, Tweedie),
        )
        if settings.objective is not None:
            settings.objective.check_target(population.least, population.greatest, target)
        rates = _rates(population.counts)
        table, unusable = engine.sample(population.share(rates), settings.seed)
        others = {*columns, added, place, None if is_named else exposure}
        features = _features(table, engine, others, unusable, population, settings.start_from)
        labels, weight = (None if name is None else table[name] for name in columns)
        sample = check_examples(
            features,
            labels,
            weight,
            classify=classify,
            target=target,
            keep=settings.keep,
            groups=groups if added is None else table[added],
            positive=settings.positive,
            exposure=exposure if is_named else exposure and _series(table[exposure], per),
            environments=environments if place is None else table[place],
        )
        sample = continuing(sample, settings.start_from, settings.positive is None)
        yield Drawn(sample, population, rates)


def _series(data: Numbers | Categories, name: str) -> pd.Series:
    assert isinstance(data, Numbers)
    return pd.Series(data.values, name=name)


def _learn(
    sample: Examples, population: Population, rates: Floats, settings: Settings
) -> FittedPath:
    least = settings.constraints_on(sample).min_coverage
    objective, tamed = settings.objective_on(sample), population
    if objective.tames_tails:
        # Thresholds are found with strays pulled in, and the final weights with them as they are.
        tamed = population.without_strays(sample.y)
        sample = replace(sample, y=without_strays(sample.y))
    drawn, drawn_settings = _for_search(sample, population, rates, settings)
    path = learn_rules(drawn, drawn_settings)
    gc.collect()  # The search's caches refer to each other, and the queries need their memory.
    return_freed_memory()
    rules = path.rules
    kept = _kept(rules, settings.start_from)

    def refitted(rules: RuleSet, pooled: PooledRows) -> RuleSet:
        is_kept = np.array([condition in kept for condition in rules.conditions], dtype=bool)
        return refit(rules, is_kept & settings.hold_weights, sample, pooled, settings)

    def undrawn(other: Alternative) -> Alternative:
        """Drawing more of a class has moved the base. Only the chosen size is refitted."""
        base, *rest = other.statements
        assert isinstance(base, ScoreRule)
        labels, weights = zip(*base.weights, strict=True)
        moved = [round(x, 3) + 0.0 for x in (weights + shift).tolist()]
        return (
            other._replace(statements=(ScoreRule(tuple(zip(labels, moved, strict=True))), *rest))
            if shift.any()
            else other
        )

    searched, weight = (x.weight for x in (drawn, _undrawn(sample, population, rates)))
    targets = objective.outputs(sample).task.targets
    shift = (objective.constant(targets, weight) - objective.constant(targets, searched)).round(9)
    with quietly():  # the search gave them
        truth = rules.activations(sample.table).T.astype(np.float32, order="C")
        rows = PooledRows(truth, sample.y, weight)
        rules = refitted(rules, rows)
        rules = refine(rules, objective, kept, sample, tamed, least)
        shares, columns = population.summarise(rules)
        coverage = dict(zip(rules.conditions, shares, strict=True))
        wide = {x for x, share in coverage.items() if share and share >= least}
        rules = _only(rules, kept | wide)
        rules = refitted(rules, population.pooled(rules, objective, rates, rows.count_loners()))
    weighed = {rule.condition for rule in rules.score_rules if any(w for _, w in rule.weights)}
    statements = [
        replace(x, coverage=round_weight(coverage[x.condition]))
        if isinstance(x, ScoreRule) and x.condition
        else x
        for x in _only(rules, kept | weighed).statements
    ]
    assert rules.header is not None
    rules = RuleSet(statements, replace(rules.header, columns=columns), path.margins)
    with quietly():
        return replace(path, rules=rules, alternatives=tuple(map(undrawn, path.alternatives)))


def _rates(counts: Floats) -> Floats:
    """The share drawn of each class. A rare one gets half an equal part, or all it has."""
    if counts.sum() <= LARGE_ROWS:
        return np.ones(len(counts))
    return np.clip(SAMPLE_ROWS / (2 * len(counts)) / counts, SAMPLE_ROWS / counts.sum(), 1)


def _for_search(
    sample: Examples, population: Population, rates: Floats, settings: Settings
) -> tuple[Examples, Settings]:
    """Drawing more of a class moves only the base, so the search counts each drawn row in full,
    and the refit undoes the draw. A least coverage needs weights that undo it already, and so
    does a number, of which drawing fewer zeros moves every weight."""
    least = settings.constraints_on(sample).min_coverage
    if not least and (sample.classes or len(rates) == 1):
        return sample, settings
    sample = _undrawn(sample, population, rates)
    margin = 2 * math.sqrt(least * (1 - least) / sample.weight.sum())  # standard errors
    constraints = replace(settings.constraints, min_coverage=min(least + margin, (1 + least) / 2))
    return sample, replace(settings, constraints=constraints)


def _undrawn(sample: Examples, population: Population, rates: Floats) -> Examples:
    """The sample with the classes' weights, and with weights that undo the draw."""
    factors = (population.factors / rates)[population.strata_of(sample.y)]
    favours = population.factors if sample.classes else None
    return replace(sample, weight=reweighted(sample.weight, factors), class_weights=favours)


def _kept(rules: RuleSet, start: RuleSet | None) -> set[Formula | None]:
    """The conditions that came from `start`. Implications alone give one for each final head."""
    assert rules.header is not None
    weights = ((rules.header.outputs[0], 1.0),)
    given = [ScoreRule(weights, rule.condition) for rule in (start.score_rules if start else ())]
    worded = rules.with_statements([*given, *rules.implications])  # as under the new header
    heads = (Predicate(rule.head) for rule in rules.implications)
    return {None, *worded.conditions, *heads}


def _only(rules: RuleSet, conditions: Collection[Formula | None]) -> RuleSet:
    return rules.with_statements(
        x for x in rules.statements if not isinstance(x, ScoreRule) or x.condition in conditions
    )


def _with_column(table: Table, data: Numbers | Categories) -> tuple[Table, str]:
    """The table with one more column, and its name, which is new because it is the longest."""
    names = [*table.names, max(table.names, key=len, default="") + "y"]

    def load(at: int) -> Numbers | Categories:
        return table.peek(names[at]) if at < len(table.names) else data

    return Table(names, table.n_rows, load, table.named, keep_numbers=False), names[-1]


def _features(
    table: Table,
    engine: Engine,
    others: Collection[str | None],
    unusable: list[str],
    population: Population,
    start: RuleSet | None,
) -> Table:
    """The sample's columns. Those of kept rules list the categories that it lacks too."""
    if unusable := [name for name in unusable if name not in others]:
        message = f"left out {', '.join(map(repr, unusable))}: not numbers, dates, booleans or text"
        warn(message)
    names = [name for name in table.names if name not in others and name not in unusable]

    def load(at: int) -> Numbers | Categories:
        data = table[names[at]]
        if isinstance(data, Numbers) or start is None or names[at] not in start.columns_used:
            return data
        known = set(map(label_key, data.levels))
        rest = [x for x in population.categories(names[at])[0].levels if label_key(x) not in known]
        return replace(data, levels=(*data.levels, *rest))

    return Table(names, table.n_rows, load, engine.named)
