"""Checking what a learner is given: the table, the labels or numbers to predict, and weights."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, did_you_mean, warn
from syllog.files import MARKER
from syllog.learn.prepare.binning import as_categories, by_frequency
from syllog.learn.prepare.counts import are_counts, as_rows
from syllog.learn.prepare.entities import design_effect, likeness
from syllog.learn.prepare.exposure import checked_exposure, warn_of_unexposed
from syllog.learn.prepare.folds import group_codes
from syllog.learn.prepare.identifiers import find_entity, find_identifiers
from syllog.learn.prepare.stable_columns import keep_to_stable
from syllog.learn.prepare.standard_order import in_standard_order
from syllog.rules import Floats, Header, label_key
from syllog.tables import (
    Categories,
    Column,
    Numbers,
    Table,
    Value,
    as_column,
    as_table,
    check_columns,
    conform,
    describe,
    find_column,
)

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None

MAX_CLASSES = 200  # each class has its own weights; more is nearly always a number or an identifier
_AFFIRMATIVE = frozenset({"1", "1.0", "true", "yes"})
_ANSWERS = _AFFIRMATIVE | {"0", "0.0", "false", "no", "y", "n", "t", "f"}


@dataclass(frozen=True, eq=False)
class Examples:
    """Checked training rows, without those of weight 0.

    `y` holds numbers, or positions in `classes`, which are sorted. Rules may use the columns in
    `names`; `left_out` gives the reason for each of the others, and `unstable` for those whose
    effect differs between environments. Of two classes, `positive` is the one that the rules score.

    `weight` sums to the number of independent rows that would be as much evidence. In a table of
    counts, each row has been repeated by its count. Of other weights only the ratios count, and
    they sum to `(Σw)² / Σw²`.

    `groups` numbers each row's entity, and `entity` is the column that it came from, if any. Rows
    of one entity repeat each other's evidence, and more so about some columns than about others.
    `design_effects` has that factor for each column, and the weights are divided by the largest.

    `exposure` names the exposures, if there are any. `y` is then a rate, and a row's weight is in
    proportion to its exposure.

    `class_weights` has the factor by which `weight` favours each class, if it does.
    """

    table: Table
    names: tuple[str, ...]
    left_out: dict[str, str]
    target: str
    classes: tuple[Value, ...] | None
    y: NDArray[Any]
    weight: Floats
    positive: Value | None = None
    groups: NDArray[np.intp] | None = None
    entity: str | None = None
    design_effects: dict[str, float] = field(default_factory=dict)
    exposure: str | None = None
    unstable: dict[str, str] = field(default_factory=dict)
    class_weights: Floats | None = None

    def row_weight(self) -> Floats:
        """How much each row counts in a rule's coverage. The classes' weights play no part."""
        if self.class_weights is None:
            return self.weight
        weight = self.weight / self.class_weights[self.y]
        return np.asarray(weight * (self.weight.sum() / weight.sum()))

    def class_order(self) -> NDArray[np.intp]:
        """Positions in `classes`, commonest first: an order in which the labels play no part."""
        return by_frequency(self.y)

    def header(
        self, names: Sequence[str], needed: Mapping[str, Collection[Value]] | None = None
    ) -> Header:
        """The header of a model that uses these columns.

        It lists a rare category only if a rule names it, as `needed` tells for each column.
        """
        columns = tuple(
            describe(
                name, self.table[name], needed=(needed or {}).get(name, ()), groups=self.groups
            )
            for name in names
        )
        return Header(
            self.target, self.classes, columns, positive=self.positive, exposure=self.exposure
        )


def check_examples(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    classify: bool,
    class_weight: ClassWeight = None,
    keep: Collection[str] = (),
    target: str | None = None,
    groups: Any = None,
    positive: Value | None = None,
    may_be_counts: bool = True,
    exposure: Any = None,
    environments: Any = None,
) -> Examples:
    """Refuse what cannot be learned from, and leave out identifiers other than those in `keep`.

    `groups` is each row's entity, or the name of the column that holds it. By default that is an
    identifier that repeats. `positive` is by default 1, true, yes or bad, or else the rarer class.
    `exposure` is each row's exposure, or the name of the column that holds it.
    `environments`, given like `groups`, leaves out the columns whose effect differs between them.
    """
    table = _checked_table(X)
    target = target or series_name(y, "target")
    outcome = one_per_row(y, target, table.n_rows)
    weight = given = checked_weights(sample_weight, table.n_rows)
    entity = find_column(table.names, groups) if isinstance(groups, str) else None
    entities = None if groups is None or entity else one_per_row(groups, "groups", table.n_rows)
    if is_per_row := not isinstance(environments, str | None):
        environments = one_per_row(environments, "environments", table.n_rows)
    _refuse_missing(outcome.missing() & (weight > 0), target)
    per, exposed = _exposures(exposure, table)
    if per is not None:
        lost = (exposed == 0) & (weight > 0) & (_present(outcome, target) > 0)
        warn_of_unexposed(int(lost.sum()), target, per, f", first in row {lost.argmax() + 1}")
        weight = weight * (exposed > 0)
    if classify:
        outcome = _as_labels(outcome, target)
        _refuse_missing(written_gaps(outcome) & (weight > 0), target, "written like NA")
        weight = weight * _class_weights(class_weight, outcome, weight)
    if not weight.any():
        raise SyllogError("every weight is zero; give some rows a weight above zero")
    if not weight.all():
        rows = np.flatnonzero(weight)
        table, outcome, weight = table.take(rows), outcome.take(rows), weight[rows]
        exposed = exposed[rows]
        given, entities = given[rows], None if entities is None else entities.take(rows)
        environments = environments.take(rows) if is_per_row else environments
    classes, values = _classes(outcome, target) if classify else (None, as_numbers(outcome, target))
    # An exposure is known only afterwards, and a claim often cuts it short. No rule may read it.
    aside = [x for x in _holding(table, per, exposed) if x not in keep] if per else []
    if groups is None:
        entity = find_entity(table, [*keep, *aside])
    left_out = _identifiers(table, [*keep, *aside], entity if groups is not None else None)
    names = tuple(name for name in table.names if name not in left_out and name not in aside)
    entities = entities if entity is None else table[entity]
    codes = None if entities is None else group_codes(entities)
    usable = Table(names, table.n_rows, lambda at: table[names[at]])
    favours = None
    if classify and class_weight is not None:
        favours = np.divide(*(np.bincount(values, x) for x in (weight, given)))
    if may_be_counts and sample_weight is not None and are_counts(usable, outcome, given):
        rows, counts = as_rows(given)
        factors = (weight / given)[rows]  # the classes' weights, of which only the ratios count
        factors = factors / factors.max()
        weight = counts * factors * (counts @ factors) / (counts @ factors**2)
        table, values, exposed = table.take(rows), values[rows], exposed[rows]
        codes = None if codes is None else codes[rows]
        environments = environments.take(rows) if is_per_row else environments
    else:
        weight = effective(weight)
    examples = Examples(
        table, names, left_out, target, classes, values, weight, None, codes, entity
    )
    examples = _discounted(
        replace(examples, positive=_positive(positive, examples), class_weights=favours)
    )
    if per is not None:
        weight = reweighted(examples.weight, exposed)
        examples = replace(examples, y=values / exposed, weight=weight, exposure=per)
    return examples if environments is None else keep_to_stable(examples, environments, keep)


def reweighted(weight: Floats, factors: Floats | float) -> Floats:
    """The weights times these factors, of which only the ratios count.

    Counts and entities make weights sum to more or less than their effective number. That stays.
    """
    return effective(weight * factors) * (weight.sum() / effective(weight).sum())


def _exposures(exposure: Any, table: Table) -> tuple[str | None, Floats]:
    """The name of the exposures and each row's own. Without any, each row has 1."""
    if exposure is None:
        return None, np.ones(table.n_rows)
    if isinstance(exposure, str):
        name = find_column(table.names, exposure)
        data = table[name]
    else:
        name = series_name(exposure, "exposure")
        data = one_per_row(exposure, name, table.n_rows)
    return name, checked_exposure(_present(data, name), name)


def _holding(table: Table, per: str, exposed: Floats) -> list[str]:
    """The columns of exposures. An array has no name, so its column is known by its values."""
    return [
        name
        for name in table.names
        if name == per
        or (isinstance(data := table[name], Numbers) and np.array_equal(data.values, exposed))
    ]


def _present(data: Numbers | Categories, name: str) -> Floats:
    """The numbers, with NaN where one is missing."""
    values, is_there = np.full(len(data), np.nan), ~data.missing()
    values[is_there] = as_numbers(data.take(is_there), name)
    return values


def _discounted(examples: Examples) -> Examples:
    """The examples with no more weight than their entities are worth as evidence."""
    groups = examples.groups
    if groups is None or not examples.names:
        return examples
    y, classes = examples.y, examples.classes
    shared = likeness(Categories(y, classes) if classes else Numbers(y), groups)
    effects = {
        name: design_effect(groups, shared, likeness(examples.table[name], groups))
        for name in examples.names
    }
    return replace(examples, weight=examples.weight / max(effects.values()), design_effects=effects)


def _positive(asked: Value | None, examples: Examples) -> Value | None:
    """The class that the rules score. A class may be named by its text, as a command does."""
    classes = examples.classes
    if classes is None or len(classes) != 2:
        if asked is not None:
            raise SyllogError("positive needs exactly two classes to predict; leave it out")
        return None
    spelled = [str(label).strip().casefold() for label in classes]
    if asked is None:
        # A lender's sample often has more bad loans than good ones, and their risk is still meant.
        yes = {"y", "t"} if {*spelled} in ({"y", "n"}, {"t", "f"}) else _AFFIRMATIVE | {"bad"}
        found = [x for x, text in zip(classes, spelled, strict=True) if text in yes]
        if len(found) == 1:
            return found[0]
        is_even = 2 * examples.y.sum() == len(examples.y)  # Then the first row must not decide.
        return classes[(in_standard_order(examples) if is_even else examples).class_order()[1]]
    if asked in classes:
        return classes[classes.index(asked)]
    if spelled.count(text := str(asked).strip().casefold()) != 1:
        raise SyllogError(
            f"positive is {asked!r}, which is not a class; give {classes[0]!r} or {classes[1]!r}"
        )
    return classes[spelled.index(text)]


def effective(weight: Floats) -> Floats:
    """The weights, scaled to sum to the effective number of rows."""
    weight = weight / weight.max()
    return weight * (weight.sum() / (weight**2).sum())


def series_name(column: Any, default: str) -> str:
    """The name that a pandas or polars series carries, or else the default."""
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def _checked_table(X: Any) -> Table:
    table = as_table(X)
    check_columns(len(table.names))
    if not table.n_rows:
        raise SyllogError("the table has no rows to learn from; give it some")
    if not table.names:
        raise SyllogError(
            f"the table has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is "
            "required; give it a column besides the target"
        )
    return table


def one_per_row(values: Any, name: str, n_rows: int) -> Numbers | Categories:
    """The values as a column, which must be as long as the table."""
    if values is None:
        raise SyllogError("learning requires y to be passed, but the target y is None")
    data = as_column(values, name)
    if len(data) != n_rows:
        raise SyllogError(f"{name!r} has {len(data)} values for {n_rows} rows; give one for each")
    return data


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    name = series_name(sample_weight, "sample_weight")
    weight = as_numbers(one_per_row(sample_weight, name, n_rows), name)
    if (weight < 0).any():
        raise SyllogError(f"{name!r} holds {weight.min():g}; a weight is 0 or more")
    return weight


def _refuse_missing(missing: NDArray[np.bool_], target: str, how: str = "NaN or empty") -> None:
    if missing.any():
        raise SyllogError(
            f"the target {target!r} is missing ({how}) in {missing.sum()} of {len(missing)} "
            f"rows, first in row {missing.argmax() + 1}; fill those rows in or remove them"
        )


def written_gaps(labels: Categories) -> NDArray[np.bool_]:
    """The rows whose label is a text such as NA, where the other labels are yes and no."""
    texts = {label: str(label).strip().casefold() for label in labels.used_levels()}
    gaps = {label for label, text in texts.items() if re.match(MARKER, text)}
    answers = {text for label, text in texts.items() if label not in gaps}
    if len(answers) != 2 or not answers <= _ANSWERS:
        gaps = set()
    return np.isin(labels.codes, [at for at, label in enumerate(labels.levels) if label in gaps])


def as_numbers(data: Numbers | Categories, name: str) -> Floats:
    if isinstance(data, Numbers) and data.is_date:
        raise SyllogError(f"{name!r} holds dates and must hold numbers; turn them into days")
    for level in data.used_levels() if isinstance(data, Categories) else ():
        if isinstance(level, str):
            raise SyllogError(
                f"{name!r} holds the text {level!r} and must hold numbers; correct it, or name "
                "another column"
            )
    numbers = conform(data, Column(name, "number"))
    assert isinstance(numbers, Numbers)
    if not np.isfinite(numbers.values).all():
        row = np.isfinite(numbers.values).argmin() + 1
        raise SyllogError(f"{name!r} is empty, NaN or infinite in row {row}; correct or remove it")
    return numbers.values.astype(np.float64)


def _as_labels(data: Numbers | Categories, target: str) -> Categories:
    if isinstance(data, Numbers) and not data.is_date:
        present = as_numbers(data.take(~data.missing()), target)
        if (present != np.rint(present)).any():
            raise SyllogError(
                f"Unknown label type: the target {target!r} is continuous, not a set of classes; "
                "learn it as a number (RuleRegressor, or syllog fit --task regression)"
            )
    return as_categories(data, target)


def _class_weights(class_weight: ClassWeight, labels: Categories, weight: Floats) -> Floats | float:
    if class_weight is None:
        return 1.0
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels.codes + 1, weight)[labels.codes + 1]
        return 1 / np.where(totals > 0, totals, 1)
    if not isinstance(class_weight, Mapping):
        raise SyllogError(f"class_weight is {class_weight!r}; give 'balanced' or a dict")
    unknown = [label for label in class_weight if label not in labels.levels]
    # A fold of a cross-validation may lack a class, so only a label that fits nowhere is an error.
    if unknown and any(label not in class_weight for label in labels.used_levels()):
        hint = did_you_mean(unknown[0], labels.levels)
        raise SyllogError(f"class_weight names {unknown[0]!r}, which is not a class{hint}")
    factors = [class_weight.get(label, 1.0) for label in labels.levels]
    if not all(isinstance(f, int | float | np.number) and 0 <= f < np.inf for f in factors):
        raise SyllogError("class_weight must give each class a finite number, 0 or more")
    return np.array(factors, dtype=np.float64)[labels.codes]


def _classes(labels: Numbers | Categories, target: str) -> tuple[tuple[Value, ...], NDArray[Any]]:
    assert isinstance(labels, Categories)
    used = labels.used_levels()
    if len(used) == 1:
        raise SyllogError(
            f"the target {target!r} has one class only, {used[0]!r}; "
            "give rows of at least two classes"
        )
    if len(used) > MAX_CLASSES:
        raise SyllogError(
            f"the target {target!r} has {len(used)} classes and the limit is {MAX_CLASSES}; "
            "merge some, or turn it into a number and learn a regression"
        )
    unordered = Categories(labels.codes, labels.levels)
    classes = describe(target, unordered, private=False).categories or (False, True)
    position = {label_key(label): at for at, label in enumerate(classes)}
    return classes, np.array([position.get(label_key(label), -1) for label in labels.levels])[
        labels.codes
    ]


def _identifiers(table: Table, keep: Collection[str], entity: str | None) -> dict[str, str]:
    """The columns to leave out. An `entity` that the user has named needs no warning."""
    for name in keep:
        table[name]  # an unknown name is an error
    left_out = find_identifiers(table, {*keep, entity} if entity else keep)
    if left_out:
        listed = ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())
        advice = "to use one anyway, name it in keep (--keep)"
        warn(f"left out as identifiers: {listed}; {advice}")
    if entity is not None and entity not in keep:
        left_out[entity] = "it tells whom each row is about"
    return left_out
