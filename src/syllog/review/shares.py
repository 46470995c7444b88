"""Coarse shares of the training rows, which let a model file alone tell that rows have drifted."""

from hashlib import blake2s
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.explain import ColumnTests, header_of, value_at
from syllog.learn import group_codes
from syllog.review.dataset import as_frame, entity_among
from syllog.review.figures.bands import FEW_NUMBERS, MAX_NAMED, places_among, round_quantiles
from syllog.review.figures.sample import Entities, n_holders
from syllog.review.thresholds import round_cuts
from syllog.review.true_values import row_weights
from syllog.rules import Floats, RuleSet, Shares, Training, format_rule, value_key
from syllog.tables import (
    MIN_HOLDERS,
    Categories,
    Column,
    Data,
    Numbers,
    Table,
    as_column,
    as_table,
    conform,
    count_holders,
)

FEWEST_FOR_SHARES = 200  # From here on, a whole percentage is too coarse to count single rows.
PARTS = 10  # The stability index is by custom taken over tenths.


def with_shares(
    rules: RuleSet, X: Any, *, sample_weight: Any = None, groups: Any = None
) -> RuleSet:
    """Record how these rows are spread, so that `monitor` can hold later ones against them.

    `syllog fit` does this itself. The shares are whole percentages of about ten bands of each
    column and of the prediction. No band is named by a value that fewer than 5 rows hold.

    Parameters
    ----------
    rules : RuleSet
        The model.
    X : table
        At least 200 rows of the population that it is meant for, usually the training rows.
    sample_weight : column, optional
        How much each row counts.
    groups : column, optional
        Whom each row is about. Entities are then counted in place of rows. The default is an
        identifier that repeats.

    Returns
    -------
    RuleSet
        A copy with the lines `@training` and `@shares`, which predicts the same.

    Examples
    --------
    >>> rules = with_shares(RuleSet.parse("+2 to cost if late > 0"), {"late": [0, 0, 0, 1] * 99})
    >>> [line for line in str(rules).splitlines() if line.startswith("@shares")]
    ['@shares late: values {0, 1} percent {75, 25}']
    """
    header_of(rules)
    table = as_table(X)
    training = measure(rules, table, sample_weight, entities_of(rules, X, groups))
    if training is None:
        raise SyllogError(
            f"the shares of so few rows or entities would tell of each; give {FEWEST_FOR_SHARES}"
        )
    return rules.with_record(training=training)


def measure(
    rules: RuleSet, table: Table, sample_weight: Any, entities: Entities
) -> Training | None:
    """The shares of these rows, or None if they are too few."""
    weight = row_weights(sample_weight, table.n_rows)
    if not weight.all():
        table, entities = table.take(weight > 0), None if entities is None else entities[weight > 0]
        weight = weight[weight > 0]
    if n_holders(weight, entities) < FEWEST_FOR_SHARES:
        return None
    with quietly():
        reads, predicted = ColumnTests(rules, table), prediction_of(rules, table)
        firing = firing_of(rules, table, weight)
    if isinstance(predicted, Numbers):
        cuts = round_cuts(predicted.values, weight, PARTS)
        bands = Shares("", tuple(cuts.tolist()), (), ())
    else:
        bands = _bands("", predicted, (), entities)
    columns = []
    for name in reads.tests:
        data, domain = reads.data(name), rules.domains.get(name)
        own = _bands(name, data, domain.column.special if domain else (), entities)
        columns.append(_filled(own, data, weight))
    rows = int(float(f"{independent_rows(weight, entities):.2g}"))
    prediction = _filled(bands, predicted, weight)
    return Training(rows, checksum(rules), prediction, _percent(firing), tuple(columns))


def entities_of(rules: RuleSet, X: Any, groups: Any) -> Entities:
    """Each row's entity, numbered from 0, as given or from an identifier that repeats."""
    table = as_table(X)
    name = groups if groups is not None else entity_among(as_frame(X), rules.columns_used)
    if name is None:
        return None
    data = table[name] if isinstance(name, str) else as_column(groups, "groups")
    if len(data) != table.n_rows:
        raise SyllogError(f"groups has {len(data)} values for {table.n_rows} rows; give one each")
    return group_codes(data)


def independent_rows(weight: Floats, entities: Entities) -> float:
    """How many equal and unrelated rows would tell as much. An entity's rows count as one."""
    totals = weight if entities is None else np.bincount(entities, weight)
    return float(totals.sum() ** 2 / (totals**2).sum())


def checksum(rules: RuleSet) -> str:
    """Of all that the shares of the prediction and the rules' firing depend on."""
    text = "\n".join(format_rule(statement, rules.header) for statement in rules.statements)
    return blake2s(text.encode(), digest_size=3).hexdigest()


def prediction_of(rules: RuleSet, table: Table) -> Data:
    """Of two classes, the second one's probability, which no new threshold changes."""
    if len(rules.classes or ()) == 2:
        return Numbers(rules.predict_proba(table)[:, 1])
    predicted = as_column(rules.predict(table), "prediction")
    return conform(predicted, Column("prediction", "category" if rules.classes else "number"))


def firing_of(rules: RuleSet, table: Table, weight: Floats) -> Floats:
    """Each score rule's mean truth."""
    sums = [truths @ weight[rows] for rows, truths in rules.evaluator.truth_chunks(table)]
    return np.sum(sums, axis=0) / weight.sum()


def shares_of(bands: Shares, data: Data, weight: Floats) -> Floats:
    """The share of the rows in each band, in the order of `Shares.percent`."""
    n_ranges, n_values = len(bands.cuts) + 1, len(bands.values)
    band: NDArray[Any] = np.zeros(len(data), np.intp)
    if isinstance(data, Numbers):
        band = np.searchsorted([value_key(cut)[1] for cut in bands.cuts], data.values)
        for at, value in enumerate(bands.values):
            band[data.values == value_key(value)[1]] = n_ranges + at
    else:
        places = places_among(data, bands.values)
        band = np.where(places < n_values, n_ranges + places, 0)
    band[data.missing()] = n_ranges + n_values
    return np.bincount(band, weight, n_ranges + n_values + 1) / weight.sum()


def _bands(name: str, data: Data, special: tuple[float, ...], entities: Entities) -> Shares:
    """Round cuts and the special codes of many numbers, and else the commonest values."""
    if isinstance(data, Numbers):
        is_amount = np.isfinite(data.values) & ~np.isin(data.values, special)
        if len(np.unique(data.values[is_amount])) > FEW_NUMBERS:
            amounts = Numbers(np.where(is_amount, data.values, np.nan), data.is_date)
            edges = round_quantiles(amounts, PARTS, entities)
            holders = np.array([n_holders(data.values == edge, entities) for edge in edges])
            edges = edges[(holders == 0) | (holders >= MIN_HOLDERS)]
            return Shares(name, _values(edges, data), _values(np.array(special), data), ())
    coded = conform(data, Column(name, "category"))
    assert isinstance(coded, Categories)
    holders = count_holders(coded.codes, len(coded.levels), entities)
    common = np.argsort(-holders, kind="stable")[:MAX_NAMED]
    # A value with less than one percent of the rows would be listed with a share of 0 or 1.
    least = max(MIN_HOLDERS, holders.sum() / 100)
    named = [coded.levels[at] for at in common if holders[at] >= least]
    return Shares(name, (), tuple(sorted(named, key=value_key)), ())


def _values(numbers: Floats, like: Numbers) -> tuple[Any, ...]:
    return tuple(value_at(Numbers(numbers, like.is_date), at) for at in range(len(numbers)))


def _filled(bands: Shares, data: Data, weight: Floats) -> Shares:
    percent = _percent(shares_of(bands, data, weight))
    return Shares(bands.column, bands.cuts, bands.values, percent)


def _percent(shares: Floats) -> tuple[int, ...]:
    return tuple(round(100 * share) for share in shares.tolist())
