"""`syllog fit --event`, `syllog predict --horizon` and the report on time to an event."""

import re

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, RuleSurvival, fit_with_report, review
from syllog.cli import main
from tests.learn.survival.naive import patients

X, Y, _ = patients(400)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.join(Y).to_csv("patients.csv", index=False)
    RuleSet.parse(
        "*0.6 to hazard\n*3 to hazard if age > 70\n*2 to hazard if smokes\n"
        '@survival months: event "died", 0.88 at 12, 0.7 at 24, 0.4 at 48'
    ).save("written.rules")


def test_fit_learns_what_the_estimator_does_and_scores_concordance(capsys):
    assert main(["fit", "patients.csv", "--target", "Months", "--event", "DIED"]) == 0
    printed = capsys.readouterr().out
    model = RuleSurvival().fit(X, Y)
    assert (RuleSet.parse(printed).predict_survival(X, 24) == model.predict_survival(X, 24)).all()
    ours, nothing = map(float, re.search(r"# concordance +(\S+) +(\S+)", printed).groups())
    assert (ours, nothing) == (pytest.approx(model.score(*patients(seed=1)[:2]), abs=0.04), 0.5)


def test_predict_adds_the_chance_of_surviving_to_each_horizon():
    horizons = ["--horizon", "24", "--horizon", "36"]
    assert main(["predict", "written.rules", "patients.csv", *horizons, "-o", "out.csv"]) == 0
    scored, hazard = pd.read_csv("out.csv"), 0.6 * 3.0 ** (X.age > 70) * 2.0**X.smokes
    assert scored.survival_24.tolist() == pytest.approx(0.7**hazard)
    assert scored.survival_36.tolist() == pytest.approx(np.sqrt(0.7 * 0.4) ** hazard)


def naive_risk(y, horizon):
    times = np.unique(y.months[y.died & (y.months <= horizon)])
    return 1 - np.prod(
        [1 - (y.died & (y.months == t)).sum() / (y.months >= t).sum() for t in times]
    )


def test_the_reports_outcomes_are_kaplan_meier_estimates():
    rules = RuleSet.load("written.rules")
    figures = review.report_figures(review.sample_for(rules, X, Y, None, None, horizon=24))
    assert figures["overall"].value == pytest.approx(naive_risk(Y, 24))
    assert figures["predicted"].value == pytest.approx(1 - rules.predict_survival(X, 24).mean())
    old = next(rule for rule in figures["rules"] if "age" in rule["condition"])
    assert old["outcome"].value == pytest.approx(naive_risk(Y[X.age > 70], 24))
    low = figures["survival"]["bands"][0]
    curve = {time: left for time, left, *_ in low["observed"]}
    assert 1 - curve[48] == pytest.approx(naive_risk(Y[(X.age <= 70) & ~X.smokes], 48))


def test_the_interval_of_concordance_is_as_wide_as_its_spread_over_samples():
    rules = RuleSet.load("written.rules")
    samples = (review.sample_for(rules, *patients(200, seed)[:2], None, None) for seed in range(60))
    value, low, high = np.transpose([sample.concordance() for sample in samples])
    assert np.mean(high - low) == pytest.approx(2 * 1.96 * value.std(), rel=0.25)


def test_each_way_to_a_report_gives_the_page_on_survival(tmp_path):
    assert main(["report", "written.rules", "patients.csv", "--horizon", "24"]) == 0
    fit_with_report(RuleSurvival(max_size=2), X, Y, "fitted.html", group="drug", horizon=24)
    command = (
        "fit patients.csv --target months --event died --size 1 --report fit.html --horizon 24"
    )
    assert main(command.split()) == 0
    for name in ("report.html", "fitted.html", "fit.html"):
        page = (tmp_path / name).read_text("utf-8")
        assert all(x in page for x in ("Concordance", "Kaplan-Meier", "Event by 24"))
        assert "R²" not in page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit patients.csv --target months --event months", "both the target and the event"),
        ("fit patients.csv --target months --event drug", "'drug' is neither 1 nor 0 in row 1"),
        ("fit patients.csv --target months --event died --balanced", "takes no --balanced"),
        ("fit patients.csv --target months --start-from written.rules", "add --event"),
        ("fit patients.csv --target months --event died --horizon 3", "add --event and --report"),
        ("predict written.rules patients.csv --horizon 49", "give a time from 0 to 48"),
    ],
)
def test_mistakes_are_refused(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
