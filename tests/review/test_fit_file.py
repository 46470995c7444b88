from dataclasses import fields
from inspect import signature

import numpy as np
import pandas as pd
import pytest

from syllog import RuleClassifier, RuleSet, SyllogError
from syllog.cli.fit import fit
from syllog.review import FitOptions, fit_file, predict_file


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"debt": rng.integers(0, 9, 300), "noise": rng.integers(0, 9, 300)})
    table["risk"] = np.where(table.debt + rng.normal(size=300) > 5, "bad", "good")
    table.to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def test_the_rules_are_the_estimators_and_are_saved_before_they_are_shown(data):
    output, saved = data.with_suffix(".rules"), []
    options = FitOptions(data, "RISK", output, max_rules=2)
    model = fit_file(options, show=lambda rules: saved.append(RuleSet.load(output)))
    table = pd.read_csv(data)
    expected = RuleClassifier(2).fit(table[["debt", "noise"]], table.risk).rules_
    assert saved == [model.rules]
    assert model.rules.statements == expected.statements
    assert "5-fold cross-validation on 300 rows" in model.comments[0]
    assert model.figures is None


def test_a_report_gets_its_figures_from_the_held_out_fifth(data):
    model = fit_file(FitOptions(data, "risk", max_rules=2, report=data.with_suffix(".html")))
    assert model.figures["source"] == "held-out"
    assert sum(each["count"] for each in model.figures["classes"]) == pytest.approx(60, abs=5)


def test_options_that_clash_are_refused_before_any_work(data):
    with pytest.raises(SyllogError, match="add --report"):
        FitOptions(data, "risk", group="noise")


def test_the_command_and_the_options_have_the_same_defaults():
    command = signature(fit.__wrapped__).parameters
    defaults = {field.name: field.default for field in fields(FitOptions)}
    assert {*command} == {*defaults} - {"inducer", "alerts", "errors_of"}  # other commands' own
    given = {name: x.default for name, x in command.items() if x.default not in (None, x.empty)}
    assert given == {name: defaults[name] for name in given}


def test_a_fit_with_a_report_is_scored_and_records_only_its_training_rows(data):
    model = fit_file(FitOptions(data, "risk", max_rules=1, report=data.with_suffix(".html")))
    assert model.rules.header.record.training.rows == 240
    [auc] = (line.split()[1] for line in model.comments if line.startswith("AUC"))
    assert float(auc) == pytest.approx(dict(model.figures["measures"])["AUC"].value, abs=1e-4)


@pytest.mark.parametrize(
    ("rules", "written"),
    [
        ("+0.1 to y\n+0.2 to y if debt >= 0", "0.3"),
        ("*0.521 to y\n*6.1 to y if debt >= 0", "3.1781"),
    ],
)
def test_a_predicted_number_is_written_without_rounding_errors(data, rules, written):
    predict_file(RuleSet.parse(rules), data, {}, output := data.with_name("scored.csv"))
    assert {*pd.read_csv(output, dtype=str)["prediction"]} == {written}
