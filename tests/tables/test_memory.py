import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from syllog.errors import SyllogError
from syllog.tables import (
    Categories,
    Column,
    as_column,
    as_table,
    conform,
    describe,
    find_column,
    from_micros,
    to_micros,
)

BERLIN = timezone(timedelta(hours=1))
GIVEN = {
    "word": ["b", None, "a"],
    "whole": [1, None, 3],
    "real": [0.5, float("inf"), None],
    "money": [Decimal("0.30"), None, Decimal("1234567.89")],
    "flag": [True, None, False],
    "day": [date(2020, 2, 29), None, date(1950, 1, 1)],
    "zoned": [datetime(2020, 1, 1, 3, tzinfo=UTC), None, datetime(2020, 1, 1, 4, tzinfo=UTC)],
    "wait": [timedelta(minutes=1), None, timedelta(days=1)],
    "empty": [None, None, None],
}
EXPECTED = GIVEN | {
    "money": [0.3, None, 1234567.89],
    "zoned": [datetime(2020, 1, 1, 3), None, datetime(2020, 1, 1, 4)],
    "wait": [60, None, 86400],
}
ROWS = [dict(zip(GIVEN, row, strict=True)) for row in zip(*GIVEN.values(), strict=True)]


def listed(data):
    if isinstance(data, Categories):
        return [None if code < 0 else data.levels[code] for code in data.codes]
    plain = from_micros if data.is_date else lambda value: value
    return [None if value != value else plain(value) for value in data.values.tolist()]


@pytest.mark.parametrize(
    "X",
    [
        GIVEN,
        ROWS,
        pd.DataFrame(GIVEN),
        pd.DataFrame(GIVEN, dtype=object),
        pd.DataFrame(GIVEN).astype({"word": "string", "flag": "boolean", "real": "Float64"}),
        pd.DataFrame(GIVEN).astype({"whole": "Int64", "word": "category", "day": "category"}),
        pa.table(GIVEN).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame(GIVEN),
        pl.DataFrame(GIVEN).with_columns(pl.col("word").cast(pl.Categorical)),
        pa.concat_tables([pa.table(GIVEN).slice(0, 1), pa.table(GIVEN).slice(1)]),
        pa.record_batch(GIVEN),
        [list(row.values()) for row in ROWS],
        np.array([list(row.values()) for row in ROWS], dtype=object),
    ],
)
def test_every_container_gives_the_same_values(X):
    table = as_table(X)
    assert table.n_rows == 3
    assert [listed(table[name]) for name in table.names] == list(EXPECTED.values())
    assert table.names == (tuple(GIVEN) if table.named else tuple(f"x{i}" for i in range(9)))
    taken = table.take(np.array([2, 0]))
    assert (taken.n_rows, listed(taken[table.names[0]])) == (2, ["a", "b"])


@pytest.mark.parametrize("at", range(3))
def test_one_row(at):
    for row in (ROWS[at], pd.DataFrame(GIVEN).iloc[at]):
        table = as_table(row)
        assert [listed(table[name]) for name in GIVEN] == [[v[at]] for v in EXPECTED.values()]


def test_numbers_and_codes_are_not_copied():
    frame = pd.DataFrame({0: np.ones(3, np.float32), 1: pd.Categorical(["a", "b", "a"])})
    table = as_table(frame)
    assert np.shares_memory(table["0"].values, frame[0].to_numpy())
    assert np.shares_memory(table["1"].codes, frame[1].array.codes)
    array = np.ones((3, 2))
    assert np.shares_memory(as_table(array)["x1"].values, array)
    series = pl.Series([1.0, 2.0])
    assert np.shares_memory(as_column(series, "y").values, series.to_numpy())


def test_dictionaries_that_differ_between_chunks():
    chunks = [pa.array(words).dictionary_encode() for words in (["a", "b"], ["c", None, "a"])]
    assert listed(as_column(pa.chunked_array(chunks), "y")) == ["a", "b", "c", None, "a"]


@pytest.mark.parametrize("kind", [pa.string(), pa.float64(), pa.bool_(), pa.date32()])
def test_no_rows(kind):
    assert listed(as_column(pa.chunked_array([], kind), "y")) == []


def test_masked_values_are_missing():
    assert listed(as_table(np.ma.masked_equal([[1], [9]], 9))["x0"]) == [1, None]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "duplicate column name.*'a'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "duplicate column name"),
        (scipy.sparse.csr_array(np.eye(2)), "sparse"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (np.ones(3), "Reshape your data"),
        (pd.Series([1.0, 2.0]), "Reshape your data"),
        ([[1, 2], [3]], "equal length"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 values"),
        ("loans.csv", "read_table"),
    ],
)
def test_what_is_not_a_table(X, message):
    with pytest.raises(SyllogError, match=message):
        as_table(X)


def test_an_absent_column_suggests_the_nearest():
    with pytest.raises(SyllogError, match="did you mean 'income'"):
        as_table({"income": 1})["incme"]


def test_describe():
    numbers = describe("x", as_column([1, 2, 6, np.inf, None], "x"), private=False)
    spread = pytest.approx(np.std([1, 2, 6]))
    assert numbers == Column("x", "number", (), False, 1, 6, spread, whole=True, has_missing=True)
    assert describe("x", as_column([-1e308, 1e308], "x"), private=False).spread == 1e308
    assert not describe("x", as_column([0.5], "x")).whole
    assert describe("x", as_column([True, True], "x")) == Column("x", "boolean")
    for ordered, categories in [(True, ("low", "high")), (False, ("high", "low"))]:
        values = pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered)
        found = describe("x", as_column(values, "x"), private=False)
        assert found == Column("x", "category", categories, ordered)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([2.0, np.nan, 1.0], "category", [2, None, 1]),
        ([1.0, np.nan, 0.0], "boolean", [True, None, False]),
        (pd.Categorical([3, None], [3, "unused"]), "number", [3.0, None]),
        (["A ", "a"], "category", ["A ", "a"]),
    ],
)
def test_conform(values, kind, expected):
    assert repr(listed(conform(as_column(values, "x"), Column("x", kind)))) == repr(expected)


@pytest.mark.parametrize("kind", ["number", "date", "category", "boolean"])
@pytest.mark.parametrize("dtype", [float, object, "string", "datetime64[us]", "category"])
def test_an_empty_column_fits_any_kind(kind, dtype):
    data = conform(as_column(pd.Series([None, None], dtype=dtype), "x"), Column("x", kind))
    assert listed(data) == [None, None]
    assert isinstance(data, Categories) == (kind in ("category", "boolean"))


@pytest.mark.parametrize(
    ("values", "kind", "shown"),
    [
        ([1.5, "?"], "number", r"'\?'"),
        ([date(2020, 1, 2)], "number", "2020-01-02"),
        ([43831], "date", "43831"),
        ([0, 2], "boolean", "2"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(values, kind, shown):
    with pytest.raises(SyllogError, match=f"'age' holds .*{shown}"):
        conform(as_column(values, "age"), Column("age", kind))


def test_micros():
    assert to_micros(datetime(1970, 1, 1, 1, 0, 1, tzinfo=BERLIN)) == 1e6
    for moment in (date.min, date.max, datetime(2031, 5, 6, 7, 8, 9, 123457), datetime.max):
        assert from_micros(to_micros(moment)) == moment


def test_find_column():
    assert find_column(["Risk ", "age"], " risk") == "Risk "
    assert find_column(["Risk", "risk"], "risk") == "risk"
    with pytest.raises(SyllogError, match="spell it exactly"):
        find_column(["Risk", "risk"], "RISK")
    with pytest.raises(SyllogError, match="did you mean 'risk'"):
        find_column(["risk", "age"], "rsik")


def test_a_row_needs_no_heavy_library():
    script = (
        "import sys; from syllog.tables import as_table; as_table({'a': 'b'})['a'];"
        "print({'pandas', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
