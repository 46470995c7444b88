"""A column's description holds no value that only a few rows hold."""

import numpy as np
import pandas as pd
import pytest

from syllog.tables import as_column, describe, from_micros


def described(values, **options):
    return describe("x", as_column(values, "x"), **options)


def test_rare_categories_are_counted_and_not_listed():
    values = ["a"] * 5 + ["b"] * 4 + ["c", None]
    assert (described(values).categories, described(values).unlisted) == (("a",), 0.46)
    assert described(values, needed=["c"]).categories == ("a", "c")
    assert described(values, private=False).categories == ("a", "b", "c")
    assert described(["a"] * 5).unlisted == 0
    assert described(["a", "b"], weight=np.array([5.0, 4.0])).categories == ("a",)


@pytest.mark.parametrize("seed", range(40))
def test_a_range_contains_every_value_and_ends_at_none(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([-1, 1]) * rng.lognormal(9, rng.choice([0.001, 0.3, 2]), 2 + 9 * seed)
    values = values.round(rng.choice([0, 2]))
    column = described(values)
    assert column.low < values.min() <= values.max() < column.high
    assert column.low * column.high >= 0
    assert column.spread == float(f"{column.spread:.2g}") == pytest.approx(values.std(), rel=0.34)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(23_456, 90_000, 700), 9_876_543], (20_000, 10_000_000)),
        ([*range(30_000, 80_001, 1000)], (20_000, 90_000)),
        ([18] * 5 + [*range(19, 74)], (18, 80)),
        ([0] * 30 + [1], (0, 1)),
        ([51_234], (50_000, 60_000)),
    ],
)
def test_ranges_stay_useful(values, expected):
    assert (described(values).low, described(values).high) == expected


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        (["2024-03-01", "2024-12-17"], ["2024-02-01", "2025-01-01"]),
        (["1931-05-04", "2004-02-29"], ["1931-01-01", "2005-01-01"]),
    ],
)
def test_dates_are_rounded_to_months_or_years(days, expected):
    column = described(pd.to_datetime(days))
    assert [str(from_micros(end)) for end in (column.low, column.high)] == expected
