"""Monitoring finds a planted shift, stays quiet without one, and stores no person's value."""

import json

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError, monitor, with_shares
from syllog.cli import main

RULES = RuleSet.parse("""
    @target risk: classes {"bad", "good"}, "bad" above 0.5
    -2 to "bad"
    -1 to "bad" as income goes from 20000 to 50000
    +2 to "bad" if late > 1
    +1 to "bad" if home == "<b>rent"
    +1 to "bad" if months <= 6 & opened > 2020-06-01
    @constraint months: special {-7}
""")


def population(n, seed, income=10.3, rent=0.3):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.05, np.nan, rng.lognormal(income, 0.5, n).round()),
            "late": rng.poisson(1, n),
            "home": rng.choice(["<b>rent", "own", "boat"], n, p=[rent, 0.997 - rent, 0.003]),
            "months": np.where(rng.random(n) < 0.4, -7, rng.integers(1, 40, n)),
            "opened": pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 999, n), "D"),
        }
    )


TRAINING = population(1000, 0)
MODEL = RuleSet.parse(str(with_shares(RULES, TRAINING)))


@pytest.mark.parametrize("n", [20, 100, 2000])
def test_fresh_samples_of_the_same_population_are_quiet(n):
    assert sum(monitor(MODEL, population(n, seed)).drifted for seed in range(1, 41)) <= 2


def test_a_planted_shift_is_found_in_its_own_column():
    for name, rows in {
        "income": population(500, 1, income=10.0),
        "home": population(500, 1, rent=0.55),
        "late": population(500, 1).assign(late=np.nan),
    }.items():
        found = monitor(MODEL, rows.fillna({"late": 9}))
        assert [column.name for column in found.columns if column.drifted] == [name]


def test_the_index_is_the_textbook_one():
    rules = with_shares(RuleSet.parse("+1 to y if x > 0"), {"x": [0, 0, 0, 1] * 100})
    found = monitor(rules, {"x": [0, 1] * 100})
    assert found.columns[0].index == pytest.approx(-0.25 * np.log(2 / 3) + 0.25 * np.log(2))
    assert (found.rules[0]["training"], found.rules[0]["now"]) == (0.25, 0.5)


def test_the_shares_come_last_survive_the_file_and_hold_no_rare_value():
    training = MODEL.header.record.training
    assert training == with_shares(RULES, TRAINING).header.record.training
    assert str(MODEL).index("@training") > str(MODEL).rindex('to "bad"')
    for shares in training.columns:
        for value in (*shares.cuts, *shares.values):
            value = pd.Timestamp(value) if shares.column == "opened" else value
            assert not 0 < (TRAINING[shares.column] == value).sum() < 5
    with pytest.raises(SyllogError, match="so few"):
        with_shares(RULES, TRAINING, groups=np.arange(1000) % 50)
    with pytest.raises(SyllogError, match="damaged"):
        RuleSet.parse(str(MODEL).replace("percent {", "percent {3, ", 1))


def test_after_an_edit_the_score_is_not_held_against_stale_shares():
    edited = RuleSet.parse(str(MODEL).replace("late > 1", "late > 0"))
    found = monitor(edited, population(500, 1))
    assert (found.score, found.drifted, len(found.columns)) == (None, False, 5)
    assert "Not checked: the score" in str(found)
    assert monitor(MODEL.with_threshold(0.1, "good"), population(500, 1)).score.index < 0.1


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.rules")
    RULES.save("bare.rules")
    population(400, 1).assign(risk=None).to_csv("same.csv", index=False)
    population(400, 2, rent=0.7).assign(risk=["bad", "good", "good", None] * 100).to_csv("new.csv")
    assert main(["monitor", "m.rules", "same.csv"]) == 0
    assert capsys.readouterr().out.startswith("No drift in 400 rows.")
    assert main(["monitor", "m.rules", "new.csv", "--json", "--report", "page.html"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["drifted"], found["columns"][0]["name"]) == (True, "home")
    assert found["results"]["rows"] == 300
    assert found["results"]["measures"]['Rate of "bad"']["value"] == pytest.approx(1 / 3)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;b&gt;rent" in page
    assert "<b>rent" not in page
    assert main(["monitor", "bare.rules", "new.csv"]) == 2
    assert main(["monitor", "bare.rules", "new.csv", "--reference", "same.csv"]) == 1


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_score_is_worded_for_the_positive_class(positive):
    rules = with_shares(RULES, population(2000, 0)).with_threshold(0.4, positive)
    rows = population(500, 1, income=9.8)
    score, p = (
        monitor(rules, rows).score,
        rules.predict_proba(rows)[:, rules.classes.index(positive)],
    )
    signs = {"at least": np.greater_equal, "under": np.less, "over": np.greater}
    for band, share in zip(score.bands, score.now, strict=True):
        assert band.startswith(f"p({positive}) ")
        ends = [end.rsplit(" ", 1) for end in band.partition(" ")[2].split(", ")]
        inside = [signs.get(word, np.less_equal)(p, float(cut)) for word, cut in ends]
        assert share == pytest.approx(np.all(inside, axis=0).mean())
