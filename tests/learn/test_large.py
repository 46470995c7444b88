"""Learning through a sample, held against what the rows themselves say."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.cli import main
from syllog.learn.large import fit, population, sources
from syllog.review import training_file as reading
from syllog.tables import as_column, describe

N = 40_000


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    for module in (sources, fit, reading):
        monkeypatch.setattr(module, "SAMPLE_ROWS", 2000)
        monkeypatch.setattr(module, "LARGE_ROWS", 4000)


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=N).astype(np.float32),
            'b "c1" {rows}': np.where(rng.random(N) < 0.1, np.nan, rng.random(N) * 1000),
            "shop": rng.choice(["it's", "{rows}", "c0", None], N),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=N), "D"),
            "member": rng.random(N) < 0.5,
        }
    )
    frame.loc[N - 1, ["a", "shop"]] = np.nan, "only once"
    return frame


TRUTH = RuleSet.parse("""
    -1 to y
    +3 to y if a > 0.37 & `b "c1" {rows}` <= 613
    -2.5 to y if opened > 2021-03-04 & shop == "{rows}"
    +1 to y if member == true
""")


def labels(X, shift=0.0):
    chance = expit(TRUTH.predict(X) + shift)
    return pd.Series(np.where(np.random.default_rng(1).random(N) < chance, "yes", "no"), name="y")


def logits(rules, X):
    return np.diff(rules.scores(X))[:, 0]


def assert_best_weights(rules, X, y, weight=None):
    fired = rules.activations(X)
    best = LogisticRegression(C=1e4, tol=1e-8, max_iter=999).fit(fired, y, weight)
    np.testing.assert_allclose(logits(rules, X), best.decision_function(fired), 0, 0.02)


def test_all_rows_give_the_thresholds_weights_coverage_and_header(X):
    y = labels(X)
    model = RuleClassifier().fit(X, y)
    rules = model.rules_
    assert (len(rules), rules.header.target, list(model.feature_names_in_)) == (3, "y", list(X))
    assert "a > 0.37 &" in str(rules)
    fired, true = rules.activations(X), TRUTH.activations(X)
    assert (fired[:, :2] != true[:, :2]).mean() < 0.001
    assert_best_weights(rules, X, y)
    assert [rule.coverage for rule in rules.score_rules] == pytest.approx(fired.mean(axis=0), 5e-3)
    for column in rules.header.columns:
        expected = describe(column.name, as_column(X[column.name], column.name))
        assert (column.spread or 0) == pytest.approx(expected.spread or 0, 0.01)
        assert column == replace(expected, spread=column.spread)


def test_every_source_gives_the_same_rules(X, tmp_path):
    frame = X.assign(y=labels(X), w=np.arange(N) % 3)
    expected = RuleClassifier(class_weight={"yes": 2}).fit(X, frame["y"], frame["w"]).rules_
    weight = frame["w"] * np.where(frame["y"] == "yes", 2, 1)
    assert_best_weights(expected, X[:-1], frame["y"][:-1], weight[:-1])
    folder = tmp_path / "k=1" / "parts [a]*"
    folder.mkdir(parents=True)
    for part in range(4):
        frame[part * N // 4 : (part + 1) * N // 4].to_parquet(folder / f"part-{part * 5}.parquet")
    with duckdb.connect() as database:
        for source in (folder, database.from_df(frame)):
            assert RuleClassifier(class_weight={"yes": 2}).fit(source, "y", "w").rules_ == expected
        assert not database.sql("SELECT * FROM duckdb_views() WHERE NOT internal").fetchall()


def test_a_small_file_is_learned_from_whole(X, tmp_path):
    X, y = X[:1500], labels(X)[:1500]
    X.assign(y=y, tags=[[1]] * len(X)).to_parquet(tmp_path / "small")
    with pytest.warns(SyllogWarning, match="left out 'tags'"):
        model = RuleClassifier().fit(str(tmp_path / "small"), "y")
    assert model.rules_ == RuleClassifier().fit(X, y).rules_


def test_a_rare_class_keeps_its_rules_and_its_probability(X):
    y = labels(X, shift=-6)
    assert (y == "yes").mean() < 0.015
    rules = RuleClassifier().fit(X, y).rules_
    assert np.corrcoef(logits(rules, X), TRUTH.predict(X))[0, 1] > 0.8
    assert rules.predict_proba(X)[:, 1].mean() == pytest.approx((y == "yes").mean(), 0.01)


def test_several_classes(X):
    scores = np.column_stack([TRUTH.predict(X), 2 * (X["a"] <= -0.55), np.zeros(N)])
    y = (softmax(scores, 1).cumsum(1) < np.random.default_rng(2).random((N, 1))).sum(1)
    rules = RuleClassifier().fit(X, y).rules_
    assert np.abs(rules.predict_proba(X) - softmax(scores, 1)).mean() < 0.01
    residuals = np.eye(3)[y] - rules.predict_proba(X)
    for rule, fired in zip(rules.score_rules, rules.activations(X).T, strict=True):
        assert all(abs(fired @ residuals[:, label]) < 0.001 * N for label, _ in rule.weights)


def test_a_number_with_one_stray_value(X):
    y = 1e6 * TRUTH.predict(X) + np.random.default_rng(3).normal(0, 3e5, N)
    y = np.append(y[:-1], 1e10)
    with pytest.warns(SyllogWarning, match="far beyond"):
        rules = RuleRegressor().fit(X, y).rules_
    assert {x.condition for x in TRUTH.score_rules[:2]} <= {x.condition for x in rules.score_rules}
    fired = rules.activations(X)
    best = LinearRegression().fit(fired, y).predict(fired)
    np.testing.assert_allclose(rules.predict(X), best, 0, 2e4)


def test_constraints_and_kept_rules_hold(X):
    X, y = X.assign(a=X["a"].mask(np.arange(N) % 9 == 0, -7)), labels(X)
    start = RuleSet.parse("""
        0.75 :: a > 1.23456 -> high
        +0.125 to "yes" if high
        +0.25 to "yes" if shop == "only once" | a > 0.36
    """)
    rules = RuleClassifier(
        monotone={"a": 1, "opened": 1},
        special={"a": [-7]},
        min_coverage=0.25,
        start_from=start,
        hold_weights=True,
    ).fit(X, y).rules_  # fmt: skip
    kept = {(x.weights, x.condition) for x in start.score_rules}
    new = [(x.weights, x.condition) not in kept for x in rules.score_rules]
    assert len(new) - 2 == sum(new) > 0
    assert rules.activations(X).mean(axis=0)[new].min() >= 0.25
    column = next(column for column in rules.header.columns if column.name == "a")
    assert (column.special, column.low > -7) == ((-7,), True)
    X = X[X["a"] != -7]
    for higher in (X.assign(a=X["a"] + 0.5), X.assign(opened=X["opened"] + pd.Timedelta(days=99))):
        assert (logits(rules, higher) >= logits(rules, X)).all()


def test_drawn_groups_stand_for_all(monkeypatch):
    monkeypatch.setattr(population, "MOST_GROUPS", 4000)
    rng = np.random.default_rng(4)
    X = 1 * (rng.random((N, 14)) < 0.3)
    y = rng.random(N) < expit(X @ np.linspace(-1, 1, 14) - 1)
    start = RuleSet.parse("".join(f"+1 to true if x{at} > 0\n" for at in range(14)))
    assert len(np.unique(np.column_stack([X, y]), axis=0)) > 6000
    rules = RuleClassifier(14, start_from=start).fit(X, y).rules_
    best = LogisticRegression(C=1e4).fit(X, y).decision_function(X)
    # Drawing a third of the groups adds noise of about 0.1.
    assert 0.01 < np.sqrt(np.mean((logits(rules, X) - best) ** 2)) < 0.15


def test_rows_that_would_not_pool_are_drawn_first_and_stand_for_all(monkeypatch):
    monkeypatch.setattr(population, "MOST_GROUPS", 8000)
    thinned, counts = population.Population.thinned, []

    def counted(self, shares):
        rows = thinned(self, shares)
        counts.append(rows.query("SELECT COUNT(*) FROM {rows}")[0][0].as_py())
        return rows

    monkeypatch.setattr(population.Population, "thinned", counted)
    rng = np.random.default_rng(5)
    X = rng.random((N, 2))
    y = rng.random(N) < expit(3 * X[:, 0] - 2 * X[:, 1] - 4)
    start = RuleSet.parse("".join(f"+1 to true as x{at} goes from 0 to 1\n" for at in range(2)))
    rules = RuleClassifier(2, start_from=start).fit(X, y).rules_
    assert counts == [pytest.approx(8000, 0.3)]
    best = LogisticRegression(C=1e4).fit(X, y).decision_function(X)
    assert np.sqrt(np.mean((logits(rules, X) - best) ** 2)) < 0.1


def test_a_relation_s_intervals_are_seconds_as_in_its_data_frame():
    with duckdb.connect() as database:
        rows = database.sql(
            "SELECT TO_MONTHS((range % 30)::INT) + TO_HOURS(5) AS wait, range % 30 > 13 AS late "
            "FROM range(600)"
        )
        rules, frame = RuleClassifier().fit(rows, "late").rules_, rows.df()
    assert rules == RuleClassifier().fit(frame[["wait"]], frame["late"]).rules_
    assert rules.columns_used == ("wait",)


@pytest.mark.parametrize(
    ("change", "names", "message"),
    [
        ({}, ("yy", None), "did you mean 'y'"),
        ({}, (np.zeros(N), None), "columns by their names"),
        ({"y": lambda t: t["y"].mask(t.index == 7)}, ("y", None), "missing.* in 1 row"),
        ({"w": lambda t: 1 - 2 * (t.index == 7)}, ("y", "w"), "negative.* in 1 row"),
        ({"y": lambda t: t["y"].mask(t.index < 7, "n/a")}, ("y", None), "like NA.* in 7 row"),
        ({"w": lambda t: np.where(t.index == 7, "n/a", "1")}, ("y", "w"), "'w' holds .*'n/a'"),
        ({"w": 0}, ("y", "w"), "no rows"),
        ({"y": "same"}, ("y", None), "one class only"),
        ({"y": np.linspace(0, 1, N)}, ("y", None), "continuous"),
    ],
)
def test_refusals(X, tmp_path, change, names, message):
    X[["a"]].assign(y=labels(X)).assign(**change).to_parquet(tmp_path / "data")
    with pytest.raises(SyllogError, match=message):
        RuleClassifier().fit(tmp_path / "data", *names)


def test_a_path_must_be_parquet(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1,2\n")
    for name in ("data.csv", "absent"):
        with pytest.raises(SyllogError, match="not a Parquet file"):
            RuleClassifier().fit(tmp_path / name, "y")


def test_the_command_fits_on_all_of_a_large_file(X, tmp_path, capsys):
    X.assign(y=labels(X), leak=labels(X)).to_parquet(path := tmp_path / "data.parquet")
    assert main(["fit", str(path), "--target", "Y", "--ignore", "leak"]) == 0
    printed = capsys.readouterr().out
    assert RuleSet.parse(printed) == RuleClassifier().fit(X, labels(X)).rules_
    assert "AUC" in printed
    X.assign(a=X["a"].astype(str)).to_parquet(path)
    assert reading.sample_of(path, 0) is None
