"""A column's values in a few labelled bands. No label gives one row's value away."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.explain import ColumnTests, header_of, value_at
from syllog.review.figures.labels import plain
from syllog.review.figures.sample import FEWEST_ROWS, Entities, n_holders
from syllog.rules import DAY, Predicate, Ramp, RuleSet, shortest_between, value_key, values_of
from syllog.tables import Categories, Column, Data, Numbers, Value, conform, count_holders

MAX_NAMED = 20  # categories in one label or table, beyond which nobody reads them
FEW_NUMBERS = 10  # with no more distinct numbers than this, each is a band of its own
OTHERS, ANY = "(others)", "(any value)"

Codes = NDArray[Any]


class Band(NamedTuple):
    """`words` are the parts of its label, and `example` is one value in it."""

    words: list[str]
    rows: NDArray[np.bool_]
    example: Data


def bands_of_values(
    data: Data, parts: int, entities: Entities = None, special: Sequence[float] = ()
) -> tuple[list[str], Callable[[Any], Codes]]:
    """Labels, the last for missing values, and what sorts any such column into those bands.

    They are the commonest values, or `parts` about equal runs of numbers. Each `special` code is
    then a band of its own, since it is no amount.
    """
    if isinstance(data, Numbers):
        is_amount = ~data.missing() & ~np.isin(data.values, special)
        amounts = Numbers(np.where(is_amount, data.values, np.nan), data.is_date)
        if len(np.unique(data.values[is_amount])) > FEW_NUMBERS:
            return _bands_of_amounts(amounts, parts, entities, special)
    as_levels: Callable[[Data], Any] = partial(conform, column=Column("", "category"))
    coded = as_levels(data)
    counts = count_holders(coded.codes, len(coded.levels), entities)
    common = np.argsort(-counts, kind="stable")[:MAX_NAMED]
    if coded.ordered or isinstance(data, Numbers):
        common.sort()
    named = [coded.levels[at] for at in common if counts[at] >= FEWEST_ROWS]
    return [*map(plain, named), OTHERS, plain(None)], lambda x: places_among(as_levels(x), named)


def special_codes(rules: RuleSet, name: str) -> tuple[float, ...]:
    """The values that the model takes for codes in this column, which it need not read."""
    if name in rules.domains:
        return rules.domains[name].column.special
    return dict(header_of(rules).special).get(name, ())


def _bands_of_amounts(
    amounts: Numbers, parts: int, entities: Entities, special: Sequence[float]
) -> tuple[list[str], Callable[[Any], Codes]]:
    edges, codes = round_quantiles(amounts, parts, entities), Numbers(np.array(special, float))
    cuts = Numbers(edges, amounts.is_date)
    labels = [", ".join(_span(cuts, 2 * at, 2 * at + 1)) for at in range(len(edges) + 1)]
    labels += [f"special code {plain(value_at(codes, at))}" for at in range(len(codes))]

    def assign(data: Numbers) -> Codes:
        band = edges.searchsorted(data.values)
        for at, code in enumerate(special, len(edges) + 1):
            band[data.values == code] = at
        return np.where(data.missing(), len(labels), band)

    return [*labels, plain(None)], assign


def bands_of_rules(reads: ColumnTests, name: str, entities: Entities = None) -> list[Band]:
    """The runs of numbers, or the sets of categories, that the rules cannot tell apart.

    Their labels hold only what the model file does. A special code has a band of its own, and
    the last band is a missing value.
    """
    data = reads.data(name)
    if isinstance(data, Numbers):
        found = _runs(reads, name, data, entities)
    else:
        found = _sets(reads, name, data, entities)
    return [*found, Band([plain(None)], data.missing(), Numbers(np.array([np.nan])))]


def _runs(reads: ColumnTests, name: str, data: Numbers, entities: Entities) -> list[Band]:
    """The rules' cuts part the line into cells: 2k + 1 is cut k itself, and 2k lies below it."""
    tests = reads.tests[name]
    special = reads.domains[name].column.special if name in reads.domains else ()
    fifths = np.arange(6 if Predicate(name) in tests else 0) / 5
    named, parts = [value_key(x)[1] for t in tests for x in values_of(t)], _ramp_parts(reads, name)
    cuts = np.unique([*named, *special, *fifths, *parts])
    cell = cuts.searchsorted(data.values) + cuts.searchsorted(data.values, "right")
    points = np.full(2 * len(cuts) + 2, np.nan)
    cell[data.missing()] = len(points) - 1
    points[cell] = data.values
    is_held = ~np.isnan(points)
    points[1:-1:2] = cuts
    if len(fifths):  # The middle of a fifth stands for its graded truths.
        points[2:-2:2] = np.where(is_held[2:-2:2], cuts[1:] / 2 + cuts[:-1] / 2, np.nan)
        points[(points < 0) | (points > 1)] = np.nan
    cells = np.flatnonzero(~np.isnan(points))
    kind = _kinds(reads, name, Numbers(points[cells], data.is_date))
    is_special, bands = np.isin(points[cells], special), []
    part = parts.searchsorted(points[cells])
    is_last = (np.diff(kind) != 0) | (np.diff(part) != 0) | is_special[1:] | is_special[:-1]
    for run in np.split(cells, np.flatnonzero(is_last) + 1):
        if is_held[run].any():
            example = Numbers(points[run[is_held[run]][:1]], data.is_date)
            rows = (run[0] <= cell) & (cell <= run[-1])
            is_one_cut = run[0] == run[-1] and run[0] % 2
            if 0 < parts.searchsorted(example.values[0]) < len(parts) and not is_one_cut:
                # The effect is a straight line here, so the rows' mean value has their mean effect.
                # That of a few rows would tell of them, and the middle of the band stands in.
                ends = cuts[[(run[0] - 1) // 2, run[-1] // 2]]
                is_common = n_holders(rows, entities) >= FEWEST_ROWS
                middle = (data.values[rows] if is_common else ends).mean()
                example = Numbers(np.array([middle]), data.is_date)
            bands.append(Band(_span(Numbers(cuts, data.is_date), run[0], run[-1]), rows, example))
    return bands


def _ramp_parts(reads: ColumnTests, name: str) -> NDArray[np.float64]:
    """The ends of the column's ramps, and round numbers that part each into a few bands."""
    ramps, marks = [test for test in reads.tests[name] if isinstance(test, Ramp)], []
    count = 4 if len(ramps) == 1 else 2
    for ramp in ramps:
        column = reads.domains[name].column
        low, high = sorted(reads.domains[name].position(end) for end in values_of(ramp))
        unit, width = DAY if column.kind == "date" else 1, (high - low) / count
        for middle in low + width * np.arange(1, count):
            mark = shortest_between((middle - width / 4) / unit, (middle + width / 4) / unit)
            marks.append(unit * (np.floor(mark) if column.whole else mark))
        marks += [low, high]
    return np.unique(marks)


def _span(cuts: Numbers, first: int, last: int) -> list[str]:
    """The words for a run of cells."""

    def cut(cell: int) -> str:
        return plain(value_at(cuts, cell // 2))

    if first == last and first % 2:
        return [cut(first)]
    over, under = ("after", "before") if cuts.is_date else ("over", "under")
    low = [f"{'from' if first % 2 else over} {cut(first - 1)}"] if first else []
    high = [f"{'up to' if last % 2 else under} {cut(last)}"] if last < 2 * len(cuts) else []
    return [*low, *high] or [ANY]


def _sets(reads: ColumnTests, name: str, data: Categories, entities: Entities) -> list[Band]:
    domain = reads.domains.get(name)
    is_truth = Predicate(name) in reads.tests[name] or (domain and domain.column.kind == "boolean")
    named: Sequence[Value] = (False, True) if is_truth or not domain else domain.column.categories
    shown = [is_truth or x for x in is_shown(reads, name, named, entities)]
    words = [plain(x) if show else OTHERS for x, show in zip(named, shown, strict=True)]
    words.append(OTHERS if named else ANY)
    cell = places_among(data, named)
    row_of = np.full(len(named) + 2, -1)
    row_of[cell] = np.arange(len(cell))
    cells = np.flatnonzero(row_of[:-1] >= 0)
    kind, bands = _kinds(reads, name, data.take(row_of[cells])), []
    for own in (cells[kind == each] for each in dict.fromkeys(kind)):
        label = sorted(dict.fromkeys(words[at] for at in own), key=lambda word: word == OTHERS)
        if len(label) > MAX_NAMED:
            label[MAX_NAMED:] = [f"and {len(label) - MAX_NAMED} more"]
        bands.append(Band(label, np.isin(cell, own), data.take(row_of[own[:1]])))
    return bands


def is_shown(
    reads: ColumnTests, name: str, categories: Sequence[Value], entities: Entities
) -> list[bool]:
    """For each category, whether a rule names it or enough of these rows hold it."""
    data = reads.data(name)
    assert isinstance(data, Categories)
    in_rules = {value_key(x) for test in reads.tests[name] for x in values_of(test)}
    counts = count_holders(places_among(data, categories), len(categories) + 2, entities)
    return [
        bool(count >= FEWEST_ROWS) or value_key(category) in in_rules
        for category, count in zip(categories, counts, strict=False)
    ]


def _kinds(reads: ColumnTests, name: str, values: Data) -> Codes:
    """A number for each value, the same where all tests agree. A graded truth counts in fifths."""
    is_ramp = np.array([isinstance(test, Ramp) for test in reads.tests[name]])
    truths = reads.truths(name, values) * ~is_ramp  # `_ramp_parts` bands a ramp.
    return np.unique(np.ceil(truths * 5), axis=0, return_inverse=True)[1].ravel()


def places_among(data: Categories, named: Sequence[Value]) -> Codes:
    """Each row's place in `named`, after which come all other values and then missing ones."""
    place = {value_key(level): at for at, level in enumerate(named)}
    places = (place.get(value_key(level), len(named)) for level in data.levels)
    return np.array([*places, len(named) + 1])[data.codes]


def round_quantiles(data: Numbers, parts: int, entities: Entities) -> NDArray[np.float64]:
    """The shortest decimal, or count of days, within a percentile of each quantile.

    One that only a few rows hold would be their value, so it moves into the gap above it. Where
    there is no room, as among whole days that all occur, it tells of no one and stays.
    """
    unit = DAY if data.is_date else 1
    values = np.sort(data.values[np.isfinite(data.values)]) / unit
    shares = np.arange(1, parts) / parts
    lows = np.quantile(values, shares - 0.01, method="lower")
    highs = np.quantile(values, shares + 0.01, method="higher")
    edges = []
    for low, high in zip(lows, highs, strict=True):
        edge = shortest_between(low, high) if low < high else low
        after = values.searchsorted(edge, "right")
        if 0 < n_holders(data.values / unit == edge, entities) < FEWEST_ROWS:
            if after == len(values):
                continue
            gap = values[after] - edge
            if gap > 1 or (gap < 1 and edge % 1) or not data.is_date:
                edge = shortest_between(edge + gap / 4, values[after] - gap / 4)
        edges.append(edge)
    return np.unique(edges) * unit
