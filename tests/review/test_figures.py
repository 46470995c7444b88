import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from syllog import RuleSet
from syllog.review.figures import columns as column_figures
from syllog.review.figures import resampling
from syllog.review.figures import rules as rule_figures
from syllog.review.figures.sample import Sample
from syllog.tables import as_table
from tests.explain.small_models import GRID, random_model
from tests.review.labelled_rows import LABEL, RULES, TAG


def test_rule_figures_match_scipy(rows, sample):
    X, y = rows
    first = rule_figures.rule_rows(sample, [RULES, RuleSet.parse(f'+1 to "y" if `{TAG}` > 0.9')])[0]
    fires = X[TAG] > 0.5
    for key, hits in (("coverage", fires), ("outcome", y[fires] == LABEL)):
        interval = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
        assert first[key] == pytest.approx((hits.mean(), *interval))
    assert first["found"] == 1


def test_weighted_auc_and_a_means_interval_match_their_peers(rows, sample):
    X, y = rows
    weighted = Sample(RULES, as_table(X), y, X.noise)
    expected = metrics.roc_auc_score(y == LABEL, sample.expected, sample_weight=X.noise)
    assert weighted.auc(1).value == pytest.approx(expected)
    interval = stats.ttest_1samp(X.noise, 0).confidence_interval()
    assert sample.mean(X.noise, is_share=False)[1:] == pytest.approx(interval)


def test_resampling_matches_a_logistic_regression_and_exposes_the_false_rule(sample):
    weights = resampling.resampled_factors(sample) * [2, -1, 0.5]
    peer = LogisticRegression(C=100).fit(sample.fired, sample.outcome)
    p, design = peer.predict_proba(sample.fired)[:, 1], np.c_[sample.fired, np.ones(2000)]
    errors = np.linalg.inv((design.T * p * (1 - p)) @ design).diagonal()[:3] ** 0.5
    assert weights.mean(axis=0) == pytest.approx(peer.coef_[0], abs=0.04)
    assert weights.std(axis=0) == pytest.approx(errors, rel=0.25)
    assert weights[:, 2].min() < 0 < weights[:, 0].min()


@pytest.mark.parametrize("seed", [1, 2])
def test_resampling_finds_the_weights_that_made_the_rows(seed):
    (rules, _), rng = random_model(seed), np.random.default_rng(0)
    X = pd.concat([GRID] * 30)
    scores = rules.scores(X)
    y = scores[:, 0] + rng.normal(size=len(X))
    if rules.classes:
        y = np.array(rules.classes)[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    sample = Sample(rules, as_table(X), y)
    figures = [row for row in rule_figures.rule_rows(sample, []) if row["refit"]]
    assert [x["refit"].value for x in figures] == pytest.approx(
        [x["weight"] for x in figures], abs=0.3
    )


def test_the_curve_runs_from_chance_to_the_whole_model(sample):
    sizes, areas = rule_figures.size_curve(sample)
    alone, whole = (
        metrics.roc_auc_score(sample.outcome, x) for x in (sample.fired[:, 0], sample.expected)
    )
    assert sizes == [0, 1, 2, 3]
    assert [areas[0], areas[1], areas[3]] == pytest.approx([0.5, alone, whole])


def test_effects_follow_the_weights_and_include_missing_values(rows, sample):
    first = column_figures.column_rows(sample)[0]
    share = (rows[0][TAG] > 0.5).mean()
    assert first["name"] == TAG
    assert first["importance"] == pytest.approx(4 * share * (1 - share))
    assert [band["effect"] for band in first["bands"]] == pytest.approx(
        2 * (np.array([0, 1, 0]) - share)
    )
    assert (first["bands"][2]["words"], first["bands"][2]["share"]) == (["(missing)"], 0.05)


@pytest.mark.parametrize(
    ("condition", "values", "expected"),
    [
        ("x <= 2 & x != -7", [-7, 0.5, 2, 3.25], ["-7", "over -7, up to 2", "over 2"]),
        ("1 <= x < 5", [0, 2, 9], ["under 1", "from 1, under 5", "from 5"]),
        ("x is missing", [1, 2], ["(any value)"]),
        ("x is missing", ["Ann", "Bob"], ["(any value)"]),
        ('x == "a"', ["a", "Ann", "Bob"], ["a", "(others)"]),
        ("x", [0, 1], ["0", "1"]),
        ("x", [False, True], ["true", "false"]),
        ("x", [0.1, 0.5], ["over 0, up to 0.2", "over 0.4, up to 0.6"]),
        ("x > 2020-01-31", pd.to_datetime(["2019-05-06"]), ["up to 2020-01-31"]),
    ],
)
def test_bands_are_labelled_from_the_rules_and_never_from_the_rows(condition, values, expected):
    rules, X = RuleSet.parse(f"+1 to y if {condition}"), pd.DataFrame({"x": values})
    [column] = column_figures.column_rows(Sample(rules, as_table(X), X.index))
    assert [", ".join(band["words"]) for band in column["bands"]] == [*expected, "(missing)"]
    assert sum(band["share"] for band in column["bands"]) == pytest.approx(1)


def test_a_special_code_that_a_written_rule_sweeps_in_has_its_own_band():
    rules = RuleSet.parse("@target y: number\n@column a: number, special {0}\n+1 to y if a <= 2")
    [column] = column_figures.column_rows(Sample(rules, as_table(GRID), GRID.a))
    first, second, *_ = column["bands"]
    assert (first["words"], first["share"]) == (["0"], pytest.approx(1 / 6))
    assert first["effect"] == pytest.approx(second["effect"])


def test_the_interval_of_auc_is_delongs(sample):
    good, bad = (sample.expected[sample.outcome == k] for k in (0, 1))
    wins = (np.sign(bad[:, None] - good) + 1) / 2
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert sample.auc(sample.focus) == pytest.approx(
        wins.mean() + error * np.array([0, -1.959964, 1.959964])
    )


def test_of_many_classes_effects_are_changes_of_probability():
    rules = RuleSet.parse('-9 to "r"\n+1 to "p"\n+4 to "r", +1 to "q" if a > 2')
    sample = Sample(rules, as_table(GRID), GRID.c)
    low, high = (100 * rules.predict_proba({"a": a})[0] for a in (0, 5))
    [column], [rule] = column_figures.column_rows(sample), rule_figures.rule_rows(sample, [])
    assert column["bands"][1]["effect"] == pytest.approx((high - low).max() / 2)
    assert rules.classes[rule["place"]] == rules.classes[column["bands"][1]["place"]] == "q"


def test_a_large_table_is_counted_whole_and_refitted_in_part(monkeypatch, rows, sample):
    monkeypatch.setattr(rule_figures, "MAX_ROWS", 900)
    first, part = rule_figures.rule_rows(sample, [])[0], sample.drawn(900)
    assert first["count"] == (rows[0][TAG] > 0.5).sum()
    assert first["refit"].low < 2 < first["refit"].high
    assert RULES.predict_proba(part.table).tolist() == part.proba.tolist()


def test_groups_and_drift_match_pandas(rows, sample):
    X, y = rows
    for group in column_figures.group_rows(sample, "kind"):
        own = X.kind == group["label"]
        caught = RULES.predict(X[own & (y == LABEL)]) == LABEL
        assert group["outcome"].value == pytest.approx((y[own] == LABEL).mean())
        assert group["caught"].value == pytest.approx(caught.mean())
    later = X.assign(kind=["<i>"] * 1800 + ["&amp;"] * 200)
    found = column_figures.drift(sample, as_table(later))
    before, after = (x.kind.value_counts(normalize=True) for x in (X, later))
    index = ((after - before) * np.log(after / before)).sum()
    assert [column["index"] for column in found["columns"]] == pytest.approx(
        [index, 0, 0], abs=0.005
    )
    assert [rule["index"] for rule in found["rules"]] == pytest.approx([0, index, 0], abs=0.005)


def test_a_recoded_number_is_drift():
    sample = Sample(RuleSet.parse("+1 to y if a > 2"), as_table(GRID), GRID.a)
    [column] = column_figures.drift(sample, as_table(GRID.replace({"a": {0: -1}})))["columns"]
    assert column["index"] > 1
