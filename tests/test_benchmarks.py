"""The benchmark's own definitions, and its way of keeping and skipping results."""

import sys

import numpy as np
import pytest

from benchmarks.datasets import additive, load_datasets
from benchmarks.measure import dice, riskiest, stratified_rows
from benchmarks.runner import Runner


@pytest.fixture
def runner(tmp_path):
    X, y = additive(0, 200, "binary")
    (tmp_path / "uci").mkdir()
    X.assign(target=y).to_csv(tmp_path / "uci" / "made-up.csv.gz", index=False)
    return Runner(tmp_path, list(load_datasets(tmp_path)), 1, tmp_path / "cache")


def test_the_share_swapped_counts_rows_that_leave_the_riskiest():
    before = np.arange(10.0)
    after = before.copy()
    after[[0, 9]] = after[[9, 0]]
    assert riskiest(before) == {7, 8, 9}
    assert 1 - dice(riskiest(before), riskiest(after)) == pytest.approx(1 / 3)


def test_a_small_sample_has_two_rows_of_a_rare_class():
    y = np.repeat([0, 1], [990, 10])
    rows = stratified_rows(y, 20, np.random.default_rng(0))
    assert (len(set(rows)), y[rows].sum()) == (20, 2)


def test_a_learner_is_skipped_whole_or_on_one_table(runner):
    runner.skip = ["EBM", "RuleFit:made-up"]
    results = runner.results("accuracy", ["EBM", "RuleFit", "logistic"], runner.tables)
    assert results["learner"].tolist() == ["logistic"]


def test_another_python_gives_the_same_score_and_is_needed_only_once(runner):
    here = runner.results("accuracy", ["logistic"], runner.tables)
    runner.pythons = {"logistic": None}
    assert runner.results("accuracy", ["logistic"], runner.tables).empty
    for python in (sys.executable, None):
        runner.pythons = {"logistic": python}
        there = runner.results("accuracy", ["logistic"], runner.tables)
        assert there["score"].tolist() == pytest.approx(here["score"].tolist())
