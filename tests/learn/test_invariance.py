"""What must not change the rules, and what must."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from syllog import RuleClassifier, RuleRegressor
from tests.learn.tables import loans, smooth


def text(X, y, sample_weight=None, **parameters):
    return str(RuleClassifier(**parameters).fit(X, y, sample_weight).rules_)


@pytest.mark.parametrize("names", [["no", "yes"], ["z", "a"], [7, 3], ["b", "c", "a"], [2, 0, 1]])
def test_renaming_or_reordering_labels_changes_only_the_names(names):
    X, _, logit = smooth(300)
    codes = pd.qcut(logit + np.random.default_rng(0).normal(size=300), len(names), labels=False)
    renamed = RuleClassifier().fit(X, np.array(names)[codes])
    positive = names.index(renamed.positive_) if len(names) == 2 else None
    plain = RuleClassifier(positive=positive).fit(X, codes)
    expected = [
        ({(names[k], w) for k, w in r.weights}, r.condition) for r in plain.rules_.statements
    ]
    assert len(expected) > 3
    assert [(set(r.weights), r.condition) for r in renamed.rules_.statements] == expected
    columns = [renamed.classes_.tolist().index(name) for name in names]
    assert renamed.predict_proba(X)[:, columns] == pytest.approx(plain.predict_proba(X), abs=1e-12)


@pytest.mark.parametrize(("n", "columns"), [(500, 8), (12_000, 40)])
def test_the_same_seed_gives_the_same_text_on_any_number_of_threads(n, columns):
    X, y, _ = smooth(n, columns=columns)
    assert len({text(X, y, max_rules=10, n_jobs=jobs, random_state=3) for jobs in (1, 2, 5)}) == 1


@pytest.mark.parametrize("table", [loans, smooth])
def test_a_row_of_weight_zero_is_as_good_as_absent(table):
    X, y, _ = table(900)
    y = np.asarray(y)
    weight = np.random.default_rng(0).integers(0, 3, 900)
    kept = weight > 0
    assert text(X, y, weight) == text(X[kept], y[kept], weight[kept])
    assert text(X, y, kept) == text(X[kept], y[kept])


def test_only_the_ratios_of_weights_count():
    X, y, _ = loans(1500)
    weight = np.random.default_rng(0).integers(1, 4, 1500)
    assert text(X, y, weight * 1024) == text(X, y, weight / 1024) != text(X, y)


def test_weights_reach_the_search():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    first = np.arange(2000) < 1000
    y = np.where(first, X.a > 0, X.b > 0).astype(float)
    for heavy, column in ((first, "a"), (~first, "b")):
        model = RuleRegressor(max_rules=1).fit(X, y, np.where(heavy, 50, 1))
        assert model.rules_.columns_used == (column,)


def test_class_weights_equal_the_same_sample_weights():
    X, y, _ = loans(1500)
    by_class = RuleClassifier(class_weight={"bad": 4}).fit(X, y).rules_
    by_row = RuleClassifier().fit(X, y, np.where(y == "bad", 4, 1)).rules_
    # Only the coverages differ, since class weights play no part in those.
    assert by_class.conditions == by_row.conditions
    assert (by_class.weights == by_row.weights).all()
    p = RuleClassifier(class_weight="balanced").fit(X, y).predict_proba(X)[:, 0]
    assert (p[y == "bad"].mean() + p[y == "good"].mean()) / 2 == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda X: X.astype({"home": "category"}),
        lambda X: X.astype({"home": object}),
    ],
)
def test_every_kind_of_frame_gives_the_same_rules(convert):
    X, y, _ = loans(600)
    assert text(convert(X), y) == text(X, y)


def test_the_fit_that_compiles_gives_the_same_text_as_later_ones(tmp_path):
    code = """
from sklearn.datasets import load_breast_cancer, load_diabetes
from syllog import RuleClassifier, RuleRegressor
print(RuleClassifier().fit(*load_breast_cancer(return_X_y=True)).rules_)
print(RuleRegressor().fit(*load_diabetes(return_X_y=True)).rules_)
"""
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", code], **options) for _ in range(2))
    assert b"compiling" in first.stderr
    assert (second.stderr, second.stdout) == (b"", first.stdout)


def test_a_constant_column_changes_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 6)).round(1)).add_prefix("x")
    y = X.sum(axis=1) / 2 > rng.logistic(size=300)
    padded = X.assign(country="NL", year=2024, note=np.nan)
    assert RuleClassifier().fit(padded, y).rules_ == RuleClassifier().fit(X, y).rules_
