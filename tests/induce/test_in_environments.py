import numpy as np
import pandas as pd
import pytest

from benchmarks.induction.tasks import with_echoes
from syllog import (
    RuleClassifier,
    RuleRegressor,
    RuleSet,
    SyllogError,
    SyllogWarning,
    ZeroShotRuleClassifier,
)
from syllog.cli import main

ECHOES = [f"echo{number}" for number in range(8)]


def patients(agreements=(0.9, 0.3), n_rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((n_rows, 4)) < 0.6, columns=list("abcd"))
    y = (X["a"] & X["b"]).to_numpy() ^ (rng.random(n_rows) < 0.2)
    site = rng.integers(2, size=n_rows)
    X = with_echoes(X, y, np.take(agreements, site), rng)
    return X.assign(site=np.take(["north", "south"], site)), y


@pytest.mark.parametrize("by_name", [True, False])
def test_the_rule_is_that_of_a_table_without_the_echoes(by_name):
    X, y = patients()
    assert set(ZeroShotRuleClassifier().fit(X, y).rules_.columns_used) & {*ECHOES}
    model = ZeroShotRuleClassifier()
    with pytest.warns(SyllogWarning, match=r"'echo0' \(its effect reverses.*'north'.*'echo7'"):
        model.fit(X, y, environments="Site" if by_name else X.pop("site").tolist())
    assert list(model.unstable_) == ECHOES
    assert list(model.left_out_) == ["site"] * by_name + ECHOES
    assert model.rules_ == ZeroShotRuleClassifier().fit(X[list("abcd")], y).rules_
    assert model.fit(X, y).unstable_ == {}


def test_a_kept_or_a_steady_column_stays():
    X, y = patients()
    with pytest.warns(SyllogWarning):
        model = ZeroShotRuleClassifier(False, keep="echo0").fit(X, y, environments="site")
    assert list(model.unstable_) == ECHOES[1:]
    X, y = patients((0.8, 0.8))
    assert ZeroShotRuleClassifier(False).fit(X, y, environments="site").unstable_ == {}


def test_with_every_column_unstable_the_commoner_class_is_predicted():
    X, y = patients()
    with pytest.warns(SyllogWarning):
        model = ZeroShotRuleClassifier().fit(X[[*ECHOES, "site"]], y, environments="site")
    assert not model.predict(X).any()


def test_copies_of_one_persons_row_are_no_more_evidence():
    X, y = patients(n_rows=24)
    person = np.repeat(np.arange(24), 30)
    model = ZeroShotRuleClassifier(False)
    model.fit(X[["c", "d", "site"]].iloc[person], y[person], groups=person, environments="site")
    assert model.unstable_ == {}


@pytest.mark.parametrize(
    ("environments", "message"),
    [
        ("sight", "sight"),
        ([1, 2], "2 values for 400 rows"),
        (np.arange(400), "give larger environments"),
        ([None, *"ab" * 199, "a"], "missing in 1 of 400 rows, first in row 1"),
    ],
)
def test_unusable_environments_are_refused(environments, message):
    with pytest.raises(SyllogError, match=message):
        ZeroShotRuleClassifier().fit(*patients(), environments=environments)


@pytest.mark.parametrize("shares", [(0.85, 0.2), (0.7, 0.6)])
def test_the_sides_of_an_xor_stay_where_their_shares_differ_between_environments(shares):
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=1000)
    chances = np.where(site[:, None], shares, np.subtract(1, shares))
    X = pd.DataFrame(rng.random((1000, 2)) < chances, columns=["a", "b"])
    y = X["a"] ^ X["b"]
    X["echo"] = y == (rng.random(1000) < np.where(site, 0.9, 0.3))
    with pytest.warns(SyllogWarning, match="left out as unstable"):
        model = ZeroShotRuleClassifier().fit(X, y, environments=site)
    assert list(model.unstable_) == ["echo"]
    assert model.score(X, y) == 1


def test_environments_of_one_class_each_are_pointed_out():
    X, y = patients()
    with pytest.warns(SyllogWarning, match="no effect could be compared"):
        ZeroShotRuleClassifier(False).fit(X, y, environments=y)


def test_a_single_environment_is_pointed_out():
    with pytest.warns(SyllogWarning, match="only one value"):
        ZeroShotRuleClassifier(False).fit(*patients(), environments=np.ones(400))


@pytest.mark.parametrize("learner", [RuleClassifier, RuleRegressor])
def test_the_table_learners_leave_out_the_same_columns(learner):
    X, y = patients()
    site, weight = X.pop("site").to_numpy(copy=True), np.arange(400) % 9 / 8
    site[weight == 0] = None  # A row of weight 0 is absent, so it needs no environment.
    y = y.astype(int)
    with pytest.warns(SyllogWarning, match="left out as unstable"):
        model = learner().fit(X, y, weight, environments=site)
    assert list(model.unstable_) == ECHOES
    assert model.rules_ == learner().fit(X[list("abcd")], y, weight).rules_


def test_a_table_of_counts_has_the_evidence_of_its_rows():
    X, y = patients()
    counts = X[["a", "echo0", "site"]].assign(y=y).value_counts().reset_index()
    X, y, n = counts[["a", "echo0"]], counts["y"], counts["count"]
    with pytest.warns(SyllogWarning, match="left out as unstable"):
        model = RuleClassifier().fit(X, y, n, environments=counts["site"])
    assert list(model.unstable_) == ["echo0"]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_large_table_takes_environments_too(in_memory, tmp_path, monkeypatch):
    X, y = patients()
    X.assign(y=y).to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr("syllog.learn.large.sources.LARGE_ROWS", 10)
    given = (X, y, X.pop("site")) if in_memory else (tmp_path / "rows.parquet", "y", "site")
    with pytest.warns(SyllogWarning, match="left out as unstable"):
        model = RuleClassifier().fit(*given[:2], environments=given[2])
    assert list(model.unstable_) == ECHOES
    assert model.rules_.conditions == RuleClassifier().fit(X[list("abcd")], y).rules_.conditions


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("command", [["induce", "--no-refine"], ["fit", "--ignore", "site"]])
def test_the_commands_name_the_unstable_columns(command, tmp_path, capsys):
    X, y = patients()
    X.assign(sick=y).to_csv(tmp_path / "rows.csv", index=False)
    options = [str(tmp_path / "rows.csv"), "--target", "sick", "--environment", "Site"]
    assert main([*command, *options]) == 0
    printed = capsys.readouterr()
    assert {*"ab"} <= set(RuleSet.parse(printed.out).columns_used) <= {*"abcd"}
    assert printed.err.count("left out as unstable: 'echo0'") == 1
    assert "cross-validation" in printed.out


def test_a_column_of_one_site_is_left_out_as_an_echo_or_pointed_out_as_untested():
    X, y = patients(n_rows=2000)
    X, north = X[["a", "b", "site"]], X["site"] == "north"
    model = ZeroShotRuleClassifier(False)
    with pytest.warns(SyllogWarning, match="'flag' .it is constant or empty in 'south'"):
        model.fit(X.assign(flag=north & y), y, environments="site")
    with pytest.warns(SyllogWarning, match="kept untested.*: 'flag';"):
        model.fit(X[["site"]].assign(flag=north & y), y, environments="site")
    assert model.rules_.columns_used == ("flag",)
