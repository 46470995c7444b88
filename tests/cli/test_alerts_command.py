"""`syllog alerts`, and what the other commands and the report make of its rules."""

import re

import numpy as np
import pytest
from scipy.stats import binomtest

from syllog import AlertRules, RuleSet, SyllogError, measure_alerts, write_report
from syllog.cli import main
from tests.learn.claims import claims, planted

WRITTEN = RuleSet.parse("""
    @target verdict: classes {"fraud", "honest"}, "fraud" above 0.5
    -3 to "fraud"
    +4 to "fraud" if alert  # covers 10%
    amount > 8700 & channel == "web" -> alert
    amount > 9500 -> alert
    channel == "<b>fax</b>" -> alert
""")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = claims()
    X.assign(verdict=y).to_csv("claims.csv", index=False)
    return X, y


def test_each_figure_is_that_of_a_direct_count():
    X, y = claims()
    first, second = (X["amount"] > 8700) & (X["channel"] == "web"), X["amount"] > 9500
    is_case, found = y == "fraud", measure_alerts(WRITTEN, X, y)
    for code, rows, own in [
        ("A1", first, first & ~second),
        ("A2", second, second & ~first),
        ("all", first | second, first | second),
    ]:
        cases, precision = is_case[rows].sum(), is_case[rows].mean()
        interval = binomtest(cases, rows.sum()).proportion_ci(method="wilson")
        expected = [rows.sum(), rows.mean(), precision, *interval, precision / is_case.mean()]
        assert found.loc[code].tolist()[1:] == pytest.approx([*expected, cases, is_case[own].sum()])
    assert found.loc["A3", "flagged"] == 0
    assert np.isnan(found.loc["A3", "precision"])
    with pytest.raises(SyllogError, match="not alert rules"):
        measure_alerts(
            RuleSet.parse(
                '+1 to "fraud" if age > 3',
            ),
            X,
            y.replace("honest", "not fraud"),
        )


def test_the_command_measures_the_saved_rules_on_held_out_rows(table, capsys):
    words = "alerts claims.csv --target verdict --budget 0.1 -o a.rules --report a.html"
    assert main(words.split()) == 0
    printed, told = capsys.readouterr()
    rules = RuleSet.load("a.rules")
    assert f"saved {len(rules.implications)} rules to a.rules" in told
    assert RuleSet.parse(printed).implications == rules.implications
    assert "The other 600 were held out to measure them." in printed
    assert len(re.findall(r"^# A\d .*% to \d+%", printed, re.MULTILINE)) == len(rules.implications)
    flagged = int(re.search(r"^# all +(\d+)", printed, re.MULTILINE)[1])
    assert 25 < flagged < 70
    assert ((rules.predict(table[0]) == "fraud") != planted(table[0])).mean() < 0.005


def test_the_command_finds_a_models_errors(table, capsys):
    WRITTEN.save("old.rules")
    words = "alerts claims.csv --target verdict --errors-of old.rules --budget 0.15 -o e.rules"
    assert main(words.split()) == 0
    assert 'cases of "wrong"' in capsys.readouterr().out
    X, missed = table[0], RuleSet.load("e.rules")
    assert (
        missed.predict(X[(X["age"] <= 25) & X["night"] & (X["amount"] < 8700)]) == "wrong"
    ).all()


def test_the_report_has_a_section_with_a_chart(tmp_path):
    write_report(WRITTEN, *claims(), tmp_path / "a.html")
    section = (tmp_path / "a.html").read_text("utf-8").split('<section id="alerts">')[1]
    section = section.partition("</section>")[0]
    assert "Share of rows flagged" in section
    assert "&lt;b&gt;fax" in section
    assert f"{100 * measure_alerts(WRITTEN, *claims()).loc['A1', 'precision']:.1f}%" in section


def test_a_reason_names_the_first_alert_that_holds():
    rows = {"amount": [9900, 9900, 10], "channel": ["web", "post", "web"]}
    *raised, quiet = WRITTEN.reasons(rows)["reason_1"]
    table = measure_alerts(WRITTEN, *claims())["rule"]
    assert raised == ['A1: amount > 8700 & channel == "web"', "A2: amount > 9500"]
    assert raised == [f"{code}: {table[code]}" for code in ("A1", "A2")]
    assert quiet == "R1 not met: alert"


def test_exports_and_counterfactuals_agree_with_the_rules(table):
    X, y = table
    rules = AlertRules(0.1).fit(X, y).rules_
    rules.save("a.rules")
    for target in ("sql", "python", "onnx"):
        assert main(["export", "a.rules", "--to", target, "--check", "claims.csv"]) == 0
    row = X[rules.predict(X) == "fraud"].iloc[0].to_dict()
    assert rules.predict(row | rules.counterfactuals(row)[0].changes)[0] == "honest"
