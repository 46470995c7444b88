"""Scoring and fitting on Spark, with two local workers."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.scale import TRUTH, as_arrow, planted
from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.export import to_spark, to_sql
from syllog.learn.large import population
from tests.export.cases import CASES, with_missing
from tests.export.readers import assert_read_alike


def frame_of(spark, table, folder):
    pyarrow.parquet.write_table(table, folder / "rows.parquet")
    return spark.read.parquet(str(folder / "rows.parquet"))


def check(case, scored):
    rows = scored.toArrow()
    case.check_query(scored.columns, zip(*(x.to_pylist() for x in rows.columns), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_query_agrees(spark, case, tmp_path):
    frame = frame_of(spark, case.table, tmp_path)
    if any("${" in str(label) for label in case.rules.classes or ()):
        with pytest.raises(SyllogError, match="cannot have the name"):
            to_sql(case.rules, "order", "spark")
        check(case, to_spark(case.rules, frame))
        return
    frame.createOrReplaceTempView("`order`")
    check(case, spark.sql(to_sql(case.rules, "order", "spark")))


@pytest.mark.parametrize("case", CASES[:8])
def test_the_columns_agree_and_are_native(spark, case, tmp_path, capsys):
    scored = to_spark(case.rules, frame_of(spark, case.table, tmp_path))
    check(case, scored)
    scored.explain()
    plan = capsys.readouterr().out
    assert "Project" in plan
    assert "Python" not in plan


@pytest.mark.parametrize(
    ("condition", "holds", "fails"),
    [
        ('x == "Yes"', "true", "false"),
        ('x == "00501"', "501", "10001"),
        ('x == "low"', "'low' COLLATE UTF8_LCASE", "'LOW' COLLATE UTF8_LCASE"),
        ("x < 5", "1", "-999"),
        ("x > 2024-01-31", "'2024-01-30T23:30:00-02:00'", "'2024-01-31 00:00:00'"),
    ],
)
def test_other_types_and_missing_codes_agree(spark, condition, holds, fails):
    frame = spark.sql(f"SELECT EXPLODE(ARRAY({holds}, {fails}, NULL)) AS x")
    scored = to_spark(with_missing(f"+1 to y if {condition}", "-999"), frame)
    assert [row.prediction for row in scored.collect()] == [1, 0, 0]


def test_a_type_that_loses_the_spelling_stops_the_query(spark):
    scored = to_spark(RuleSet.parse('+1 to y if x == "1.50"'), spark.sql("SELECT 1.5e0 AS x"))
    with pytest.raises(Exception, match="column x must be text"):
        scored.collect()


def test_both_readers_read_what_spark_writes(spark, tmp_path):
    rows = spark.sql(
        "SELECT id, ARRAY('a/b=c %', 'NULL x', NULL)[id] AS _shop, DATE '2024-01-31' AS day, "
        "TIMESTAMP '9999-12-31 00:00:00Z' AS until, MAKE_DT_INTERVAL(id) AS wait, "
        "MAKE_YM_INTERVAL(id) AS age, 1.14BD AS price FROM RANGE(3)"
    )
    rows.write.partitionBy("_shop", "day").parquet(str(tmp_path / "rows"))
    columns = assert_read_alike(tmp_path / "rows")
    assert dict(zip(columns["id"], columns["_shop"], strict=True)) == {
        0: "a/b=c %",
        1: "NULL x",
        2: None,
    }
    assert set(columns["until"]) == {date(9999, 12, 31)}
    assert sorted(columns["wait"]) == [0, 86_400e6, 172_800e6]  # Spark stores plain integers.


def with_shop(seed, n_rows):
    X, y = planted(seed, n_rows)
    shop = np.where(y & (X[:, 0] > 1), "it's ${a}", "other")
    return as_arrow(X[:, :32], y).append_column("the shop", pa.array(shop)), y


def test_a_fit_matches_the_fit_in_memory(spark, tmp_path):
    table, y = with_shop(0, 150_000)
    through_spark = RuleClassifier().fit(frame_of(spark, table, tmp_path), "y").rules_
    in_memory = RuleClassifier().fit(table.drop_columns("y"), y).rules_
    assert "the shop" in through_spark.columns_used
    assert not [view for view in spark.catalog.listTables() if view.name.startswith("syllog")]
    test, y = with_shop(1, 100_000)
    ours, theirs, without_shop = (
        roc_auc_score(y, rules.predict_proba(test)[:, 1])
        for rules in (through_spark, in_memory, TRUTH)
    )
    print(f"AUC {ours:.4f} through Spark and {theirs:.4f} in memory")
    assert abs(ours - theirs) < 0.002
    assert ours > without_shop


@pytest.mark.parametrize("ramps", [False, True])
def test_a_model_of_many_thresholds_is_planned_without_a_setting(
    spark, tmp_path, monkeypatch, ramps
):
    """With a WHERE above so many thresholds, Spark's planner never finishes."""
    X, y = planted(0, 105_000, diffuse=True)
    frame, settings = frame_of(spark, as_arrow(X, y), tmp_path), spark.conf.getAll
    monkeypatch.setattr(type(spark.conf), "set", lambda *given: pytest.fail(f"set {given}"))
    monkeypatch.setattr(population, "MOST_GROUPS", 70_000)
    rules = RuleClassifier(ramps=ramps).fit(frame, "y").rules_
    assert rules.n_conditions > (15 if ramps else 30)
    assert rules.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert spark.conf.getAll == settings


def test_intervals_are_seconds_or_are_left_out(spark):
    frame = spark.sql(
        "SELECT CAST(MAKE_DT_INTERVAL(0, id % 100) AS INTERVAL HOUR) AS wait, "
        "MAKE_YM_INTERVAL(id % 7) AS age, MAKE_INTERVAL(0, 1) AS period, "
        "PARSE_JSON('1') AS other, id % 100 >= 50 AS late FROM RANGE(500)"
    )
    with pytest.warns(SyllogWarning, match="left out 'age', 'period', 'other'"):
        rules = RuleClassifier().fit(frame, "late").rules_
    local = frame.select("wait", "late").toArrow().to_pandas()
    assert rules == RuleClassifier().fit(local[["wait"]], local["late"]).rules_
    assert rules.columns_used == ("wait",)
    with pytest.raises(SyllogError, match="'age' is not numbers"):
        RuleRegressor().fit(frame, "age")


@pytest.mark.parametrize(
    ("model", "names", "message"),
    [
        (RuleRegressor(), {"y": "amount"}, "'amount' holds the text 'n/a'"),
        (RuleRegressor(), {"y": "id", "sample_weight": "amount"}, "'amount' holds the text 'n/a'"),
        (RuleRegressor(), {"y": "id", "exposure": "amount"}, "'amount' holds the text 'n/a'"),
        (RuleRegressor(), {"y": "day"}, "'day' holds dates"),
        (RuleClassifier(), {"y": "answer"}, "written like NA.* in 20 row"),
    ],
)
def test_a_column_that_must_hold_numbers_or_classes_is_refused_by_name(
    spark, model, names, message
):
    frame = spark.sql(
        "SELECT id, IF(id = 7, 'n/a', STRING(id)) AS amount, DATE '2024-01-31' AS day, "
        "ARRAY('yes', 'no', 'n/a')[id % 3] AS answer FROM RANGE(60)"
    )
    with pytest.raises(SyllogError, match=message):
        model.fit(frame, **names)


def test_a_frame_that_cannot_be_computed_is_reported_in_one_line(spark):
    frame = spark.sql("SELECT id, DOUBLE(IF(id = 7, 'n/a', '1')) AS y FROM RANGE(60)")
    with pytest.raises(SyllogError, match=r"^Spark failed on the table: .*'n/a'.*$"):
        RuleRegressor().fit(frame, "y")


def test_a_frame_s_duration_counts_in_seconds(spark):
    frame = spark.sql("SELECT * FROM VALUES (INTERVAL '1 0:0:0.5' DAY TO SECOND), (NULL) AS t(x)")
    rules = RuleSet.parse("+1 to y if x > 86400.25\n+2 to y if x > 86401")
    assert [row[-1] for row in to_spark(rules, frame).collect()] == [1, 0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("INTERVAL '25' HOUR", 3), ("INTERVAL '86400.5' SECOND", 1), ("86400.5D", 1), ("true", 0)],
)
def test_the_query_reads_a_duration_in_seconds(spark, cell, expected):
    spark.sql(f"SELECT * FROM VALUES ({cell}), (NULL) AS t(x)").createOrReplaceTempView("data")
    rules = RuleSet.parse("+1 to y if x > 86400.25\n+2 to y if x > 86401")
    assert [row[-1] for row in spark.sql(to_sql(rules, "data", "spark")).collect()] == [expected, 0]
