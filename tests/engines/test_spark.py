"""Scoring and fitting on Spark, with two local workers."""

import pyarrow.parquet
import pytest

from syllog.export import to_spark, to_sql
from tests.export.cases import CASES


def frame_of(spark, table, folder):
    pyarrow.parquet.write_table(table, folder / "rows.parquet")
    return spark.read.parquet(str(folder / "rows.parquet"))


def check(case, scored):
    rows = scored.toArrow()
    case.check_query(scored.columns, zip(*(x.to_pylist() for x in rows.columns), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_query_agrees(spark, case, tmp_path):
    frame_of(spark, case.table, tmp_path).createOrReplaceTempView("`order`")
    check(case, spark.sql(to_sql(case.rules, "order", "spark")))


@pytest.mark.parametrize("case", CASES[:8])
def test_the_columns_agree_and_are_native(spark, case, tmp_path, capsys):
    scored = to_spark(case.rules, frame_of(spark, case.table, tmp_path))
    check(case, scored)
    scored.explain()
    plan = capsys.readouterr().out
    assert "Project" in plan
    assert "Python" not in plan
