"""A fit on a Parquet path sees the values that `read_table` and `syllog predict` see."""

import uuid
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from syllog import RuleClassifier, SyllogError, read_table
from tests.export.readers import assert_read_alike

UNITS = ("s", "ms", "us", "ns")
COLUMNS = {
    **{f"duration {unit}": pa.array([1500, -7, None], pa.duration(unit)) for unit in UNITS},
    **{
        f"timestamp {unit} {zone}": pa.array([1500000501, -7001, None], pa.timestamp(unit, zone))
        for unit in UNITS
        for zone in (None, "Asia/Tokyo")
    },
    **{
        str(kind): pa.array([Decimal("1.14"), Decimal("-4.8"), None], kind)
        for kind in (pa.decimal32(5, 2), pa.decimal128(38, 18), pa.decimal256(60, 30))
    },
    **{
        kind: pa.array(np.array([np.iinfo(kind).max, np.iinfo(kind).min, 1], kind))
        for kind in ("uint8", "uint16", "uint32", "uint64", "int8", "int64")
    },
    **{
        kind: pa.array(np.array([4.8, np.inf, np.nan], kind))
        for kind in ("float16", "float32", "float64")
    },
    "date32": pa.array([date.min, date.max, None]),
    "date64": pa.array([86_400_000, 0, None], pa.date64()),
    "time s": pa.array([1, 3600, None], pa.time32("s")),
    "time us": pa.array([1, 3600 * 10**6, None], pa.time64("us")),
    "time ns": pa.array([1000, 3600 * 10**9, None], pa.time64("ns")),
    "dictionary": pa.array(["b", "a", None]).dictionary_encode(),
    "dictionary of numbers": pa.array([5, 2, None]).dictionary_encode(),
    "dictionary of durations": pa.array([5, 2, None], pa.duration("ms")).dictionary_encode(),
    "uuid": pa.array([uuid.UUID(int=5).bytes, uuid.UUID(int=2**127).bytes, None], pa.uuid()),
    "json": pa.array(['{"a": 1}', "[]", None], pa.json_()),
    "binary": pa.array([b"a", b"\xff", None]),
    "fixed binary": pa.array([b"ab", b"cd", None], pa.binary(2)),
    "boolean": pa.array([True, False, None]),
    "null": pa.nulls(3),
    "string view": pa.array(["a", "b", None], pa.string_view()),
    "period": pa.array(pd.PeriodIndex(["2024-01", "2024-02", None], freq="M").array),
}


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_type(tmp_path, kind):
    assert_read_alike(write(tmp_path / "rows.parquet", {"x": COLUMNS[kind]}, row_group_size=2))


def test_long_decimals(tmp_path):
    digits = np.random.default_rng(0).integers(0, 10**18, (2000, 2))
    texts = [f"{whole % 1000}.{part:018}"[: 5 + at % 17] for at, (whole, part) in enumerate(digits)]
    cells = pa.array(map(Decimal, texts), pa.decimal128(38, 18))
    assert assert_read_alike(write(tmp_path / "x.parquet", {"x": cells}))["x"] == [
        *map(float, texts)
    ]


def test_int96_times_beyond_the_range_of_nanoseconds(tmp_path):
    moments = [datetime(9999, 12, 31, 1), datetime(1600, 1, 1, 1)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert assert_read_alike(write(tmp_path / "x", {"x": moments}, **options))["x"] == moments


def test_awkward_names(tmp_path):
    names = ["a", "A", "a_1", "a.b", " two  words ", "", 'say "no"', "c0", "filename", "年", "0"]
    names += ["file_index", "file_row_number", "wait", "WAIT", "wait.long"]
    columns = {
        name: pa.array([at, -at], pa.duration("ms") if at > 12 else None)
        for at, name in enumerate(names)
    }
    read = assert_read_alike(write(tmp_path / "it's [1].parquet", columns))
    assert (read["A"], read["column 6"], read["WAIT"]) == ([1, -1], [5, -5], [0.014, -0.014])


@pytest.mark.parametrize("index", [[3, 1], pd.Index([3, 1], name="id"), [[1, 2], [4, 3]]])
def test_an_index_from_pandas(tmp_path, index):
    pd.DataFrame({"x": [1, 2]}, index=index).to_parquet(tmp_path / "rows.parquet")
    assert "__index_level_0__" not in assert_read_alike(tmp_path / "rows.parquet")


def test_a_folder_as_spark_writes_it(tmp_path):
    root = tmp_path / "above=1" / "rows"
    folders = [
        "zip=00501/_n=1.5/day=2024-01-31/ok=true/the%20shop=a%2Fb%3D%25+",
        "zip=10001/_n=2/day=__HIVE_DEFAULT_PARTITION__/ok=false/the%20shop=__HIVE_DEFAULT_PARTITION__",
    ]
    write(root / folders[0] / "part-0.parquet", {"x": [1], "t": pa.array([2], pa.duration("s"))})
    write(root / folders[1] / "part-0.parquet", {"t": pa.array([2], pa.duration("ms")), "x": [2.5]})
    write(root / "_temporary/0/part-1.parquet", {"x": [9]})
    for name in ("_SUCCESS", "._SUCCESS.crc", f"{folders[0]}/.part-0.parquet.crc"):
        (root / name).write_text("crc")
    assert assert_read_alike(root) == {
        "x": [1, 2.5],
        "t": [2, 0.002],
        "zip": ["00501", "10001"],
        "_n": [1.5, 2],
        "day": [date(2024, 1, 31), None],
        "ok": [True, False],
        "the shop": ["a/b=%+", None],
    }


READERS = [read_table, lambda path: RuleClassifier().fit(path, "x")]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("other", [{"x": ["a"]}, {"x": [1], "z": [1]}])
def test_parts_of_different_tables_are_refused(tmp_path, read, other):
    write(tmp_path / "part-0.parquet", {"x": [1]})
    write(tmp_path / "part-1.parquet", other)
    with pytest.raises(SyllogError, match=r"differ in type|has the column 'z'"):
        read(tmp_path)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("log", "data", "name"),
    [
        ("_delta_log/0.json", "year=2024", "Delta Lake"),
        (".hoodie/hoodie.properties", "year=2024", "Hudi"),
        ("metadata/v1.metadata.json", "data/year=2024", "Iceberg"),
        ("_spark_metadata/0", "year=2024", "Spark stream"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, read, log, data, name):
    write(tmp_path / "table" / data / "part-0.parquet", {"x": [1]})
    write(tmp_path / "table" / log, {"x": [1]})
    for folder in (tmp_path, tmp_path / "table", tmp_path / "table" / data):
        with pytest.raises(SyllogError, match=name):
            read(folder)


@pytest.mark.parametrize("n_rows", [400, 120_000])
def test_a_fit_on_durations_scores_its_own_file(tmp_path, n_rows):
    hours = np.random.default_rng(0).integers(0, 100, n_rows)
    columns = {"wait": pa.array(hours * 3600 * 10**9, pa.duration("ns")), "late": hours >= 50}
    path = write(tmp_path / "rows.parquet", columns, row_group_size=n_rows // 3)
    model = RuleClassifier().fit(path, "late")
    assert (model.rules_.predict(read_table(path)) == (hours >= 50)).all()
