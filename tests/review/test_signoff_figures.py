"""Cut-offs, periods and fairness, against plain recomputations."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from syllog import RuleSet
from syllog.cli import main
from syllog.review.figures.cutoffs import cutoff_figures
from syllog.review.figures.fairness import _ratio, fairness_figures
from syllog.review.figures.periods import period_rows
from syllog.review.figures.sample import Estimate, Sample
from syllog.tables import as_table

RULES = RuleSet.parse("""
    @target risk: classes {"bad", "good"}, "bad" above 0.3
    -3 to "bad"
    +2.5 to "bad" as debt goes from 0 to 1
    +1 to "bad" if district == "harbour"
""")
rng = np.random.default_rng(0)
X = pd.DataFrame({"debt": rng.random(3000), "sex": rng.choice(["f", "m"], 3000)})
X["origin"] = rng.choice(["<i>a", "b"], 3000)
X["district"] = np.where((X.origin == "<i>a") ^ (rng.random(3000) < 0.1), "harbour", "hills")
X["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 730, 3000), "D")
P = RULES.predict_proba(X)[:, 0]
BAD = rng.random(3000) < P
Y = np.where(BAD, "bad", "good")


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_each_cut_off_does_what_its_line_says(positive):
    rules = RULES.with_record(adverse="bad").with_threshold(0.5, positive)
    found = cutoff_figures(Sample(rules, as_table(X), Y))
    assert found["gini"].value == pytest.approx(2 * roc_auc_score(BAD, P) - 1)
    assert found["ks"] == pytest.approx(ks_2samp(P[BAD], P[~BAD]).statistic)
    assert [band["share"] for band in found["bands"]] == pytest.approx([0.1] * 10, abs=0.025)
    for band in found["bands"]:
        approved = rules.with_threshold(band["cut"], positive).predict(X) == "good"
        assert band["approved"].value == pytest.approx(approved.mean())
        assert band["bad_rate"].value == pytest.approx(BAD[approved].mean())
        assert band["caught"].value == pytest.approx(1 - approved[BAD].mean())


def test_periods_are_in_the_order_of_time():
    quarters = X.day.dt.to_period("Q")
    table = as_table(X.assign(words=quarters.dt.strftime("Q%q %Y")))
    for name in ("day", "words"):
        rates = [row["outcome"].value for row in period_rows(Sample(RULES, table, Y), name)]
        assert rates == pytest.approx(pd.Series(BAD).groupby(quarters).mean().tolist())


def test_unequal_treatment_is_flagged():
    sample = Sample(RULES, as_table(X), Y)
    found, approved = fairness_figures(sample, "origin"), RULES.predict(X) == "good"
    [low] = [group for group in found["groups"] if group["has_low_ratio"]]
    ratio = approved[X.origin == "<i>a"].mean() / approved[X.origin == "b"].mean()
    assert low["ratio"].low < low["ratio"].value == pytest.approx(ratio)
    assert [column["name"] for column in found["stand_ins"]] == ["district"]
    assert (found["used_by"], fairness_figures(sample, "district")["used_by"]) == ([], ["R2"])


def test_groups_drawn_by_lot_are_seldom_flagged():
    lots = {f"lot{at}": np.random.default_rng(at).integers(0, 5, 1000) for at in range(1, 61)}
    sample = Sample(RULES, as_table(X[:1000].assign(**lots)), Y[:1000])
    found = [fairness_figures(sample, name) for name in lots]
    assert not any(own["stand_ins"] for own in found)
    assert sum(any(x["gaps"] or x["has_low_ratio"] for x in own["groups"]) for own in found) <= 8


def test_a_ratios_interval_is_like_that_of_the_delta_method():
    found = _ratio(Estimate(0.5, 0.49, 0.51), Estimate(0.8, 0.79, 0.81))
    margin = 0.625 * np.hypot(0.01 / 0.5, 0.01 / 0.8)
    assert found == pytest.approx((0.625, 0.625 - margin, 0.625 + margin), abs=5e-4)
    assert _ratio(Estimate(0, 0, 0.1), Estimate(0.8, 0.7, 0.9))[:2] == (0, 0)


def test_the_commands_show_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RULES.with_record(owner="<i>Risk").save("m.rules")
    X.assign(risk=Y).to_csv("t.csv", index=False)
    assert main(["threshold", "m.rules", "t.csv"]) == 0
    assert f"Gini is {2 * roc_auc_score(BAD, P) - 1:.3f}" in capsys.readouterr().out
    assert main(["report", "m.rules", "t.csv", "--group", "origin", "--time", "day"]) == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    summary = page.partition('<section id="accuracy">')[0]
    assert all(x in summary for x in ("Adverse impact", "stand in for origin", "&lt;i&gt;Risk"))
    assert "2023Q4" in page
    assert "<i>a" not in page
