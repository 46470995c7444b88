"""Scoring and fitting on Spark, with two local workers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.scale import TRUTH, as_arrow, planted
from syllog import RuleClassifier, SyllogError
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


def test_a_model_of_many_thresholds_can_be_planned(spark, tmp_path):
    """With its constraint propagation on, Spark's planner never finishes such a fit's queries."""
    X, y = planted(0, 105_000, diffuse=True)
    rules = RuleClassifier().fit(frame_of(spark, as_arrow(X, y), tmp_path), "y").rules_
    assert rules.n_conditions > 30
    assert spark.conf.get("spark.sql.constraintPropagation.enabled") == "true"
