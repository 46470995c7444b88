from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.cli import main

RULES = """\
-1 to "bad"
+2 to "bad" if `=debt` > 0.6   # covers 40%
-1.5 to "bad" if years > 5     # covers 40%
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"=debt": rng.random(300).round(2), "years": rng.integers(0, 10, 300)})
    frame.loc[0] = 0.9, 2
    frame["Region"] = rng.choice(["north", "south"], 300)
    is_bad = rng.logistic(size=300) < 3 * (frame["=debt"] > 0.6) - 2
    frame["target"] = np.where(is_bad, "bad", "not bad")
    frame.to_csv("loans.csv", index=False)
    Path("a.rules").write_text(RULES)
    Path("b.rules").write_text(RULES.replace("0.6", "0.8"))

    def run(line, status=0):
        code = main(line.split())
        out, error = capsys.readouterr()
        assert code == status, error
        return error if status else out

    run.frame = frame
    return run


def test_explain_prints_the_rules_and_the_cheapest_changes(run):
    out = run("explain a.rules loans.csv --row 1 --fixed =DEBT --range years=7, --plot row.png")
    assert "here `=debt` is 0.9" in out
    assert "Change years from 2 to 7" in out
    assert Path("row.png").read_bytes().startswith(b"\x89PNG")
    out = run("explain a.rules loans.csv --row 1 --direction =debt=+1 --direction years=-1")
    assert out.endswith("No allowed change reaches the goal.\n")


def test_explain_needs_no_row_number_for_a_file_of_one_row(run):
    run.frame[:1].to_csv("one.csv", index=False)
    assert run("explain a.rules one.csv --fixed region") == run(
        "explain a.rules loans.csv --row 1 --counterfactuals 1"
    )


def test_explain_counts_rows_across_the_parts_of_a_folder(run):
    Path("parts").mkdir()
    run.frame[:100].to_csv("parts/1.csv", index=False)
    run.frame[100:].to_csv("parts/2.csv", index=False)
    for row in (100, 101, 300):
        assert run(f"explain a.rules parts --row {row}") == run(
            f"explain a.rules loans.csv --row {row}"
        )


def test_each_model_of_a_diff_reads_the_file_in_its_own_spelling(run):
    for name, column, level in (("a", "region", "north"), ("b", "REGION", "North")):
        Path(f"{name}.rules").write_text(f'-1 to "bad"\n+2 to "bad" if {column} == "{level}"')
    assert "changes in 0 of 300 rows" in run("diff a.rules b.rules --data loans.csv")


@pytest.mark.parametrize(
    ("label", "typed", "cells"),
    [
        ('"bad"', "BAD", ("Bad", "NOT BAD")),
        ("true", "True", ("TRUE", "FALSE")),
        ("1", "1", ("1.0", "0")),
    ],
)
def test_the_target_and_its_classes_may_be_spelled_otherwise(run, label, typed, cells):
    expected = run("threshold a.rules loans.csv --cost bad=3").splitlines()[-1].split(" for ")[0]
    Path("b.rules").write_text(RULES.replace('"bad"', label))
    truth = np.where(run.frame.target == "bad", *cells)
    run.frame.drop(columns="target").assign(TARGET=truth).to_csv("other.csv", index=False)
    assert expected in run(f"threshold b.rules other.csv --cost {typed}=3")


def test_predict_adds_reasons_that_no_spreadsheet_runs(run):
    run("predict a.rules loans.csv --reasons 3 --toward bad -o scored.csv")
    reasons = pd.read_csv("scored.csv", keep_default_na=False).filter(like="reason_")
    assert reasons.iloc[0].tolist() == ["R1: `=debt` > 0.6", "R2 not met: years > 5", ""]
    assert all(cell[:1] in ("R", "") for cell in reasons.to_numpy().flat)


def test_diff_writes_the_rows_whose_decision_changes(run):
    out = run("diff a.rules b.rules --data loans.csv -o changed.csv")
    moved = run.frame["=debt"].between(0.6, 0.8, "right") & (run.frame.years <= 5)
    assert f"changes in {moved.sum()} of 300 rows" in out
    changed = pd.read_csv("changed.csv")
    assert changed.row.tolist() == (np.flatnonzero(moved) + 1).tolist()
    assert set(zip(changed.before, changed.after, strict=True)) == {("bad", "not bad")}


def test_threshold_stores_its_choice_in_the_file(run):
    out = run("threshold a.rules loans.csv --cost bad=100 -o c.rules")
    assert RuleSet.parse(out) == RuleSet.load("c.rules")
    assert set(RuleSet.load("c.rules").predict(run.frame)) == {"bad"}


def test_report_finds_the_target_and_the_group(run):
    run("report a.rules loans.csv --group region --compare loans.csv --held-out")
    page = Path("report.html").read_text("utf-8")
    assert "300 held-out rows" in page
    assert f'north</td><td data-is="Rows">{(run.frame.Region == "north").sum()}<' in page


def test_the_group_and_the_weight_may_be_one_of_the_models_columns_in_any_case(run):
    run("report a.rules loans.csv --group YEARS --weight Years")
    page = Path("report.html").read_text("utf-8")
    assert "Results by years" in page
    assert f"{(run.frame.years > 0).sum()} unverified rows" in page


def test_a_gap_in_the_target_is_named_by_its_row_in_the_file(run):
    run.frame.loc[250, "target"] = None
    run.frame.to_csv("gap.csv", index=False)
    assert "row 251" in run("fit gap.csv --target target --report r.html", status=2)


def test_fit_reports_on_rows_that_it_held_out(run):
    options = "--max-rules 1 --cost bad=100 --ignore region --group region --report r.html"
    out = run(f"fit loans.csv --target target {options} -o c.rules")
    rules, page = RuleSet.load("c.rules"), Path("r.html").read_text("utf-8")
    assert RuleSet.parse(out) == rules
    assert set(rules.predict(run.frame)) == {"bad"}
    for part in ("60 held-out rows", "240 held-out predictions", "Results by Region", "5 of 5"):
        assert part in page


def test_fit_stores_a_threshold_for_a_rate(run):
    out = run("fit loans.csv --target target --max-rules 1 --rate bad=0.99")
    assert "300 held-out predictions" in out
    assert set(RuleSet.parse(out).predict(run.frame)) == {"bad"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain a.rules loans.csv", "name one with --row"),
        ("explain a.rules loans.csv --row 301", "has 300 rows"),
        ("explain a.rules loans.csv --row 1 --range years=x,1", "needs a number"),
        ("explain a.rules loans.csv --row 1 --fixed yeras", "did you mean 'years'"),
        ("predict a.rules loans.csv --toward bad", "add --reasons"),
        ("report a.rules loans.csv -o loans.csv", "is an input"),
        ("report a.rules loans.csv --target outcome", "no column 'outcome'"),
        ("report a.rules loans.csv --target region", "column 'region', row"),
        ("report a.rules loans.csv --weight region", "column 'region' holds the text"),
        ("threshold a.rules loans.csv --cost 5", "CLASS=NUMBER"),
        ("diff a.rules b.rules -o x.csv", "--data"),
        ("fit loans.csv --target target --group region", "add --report"),
    ],
)
def test_a_mistake_is_one_line(run, line, message):
    [error] = run(line, status=2).splitlines()
    assert message in error


@pytest.mark.parametrize("words", [("WAHR", "FALSCH"), ("1", "0"), ("yes", "No")])
def test_a_boolean_target_may_be_spelled_in_any_way(run, words):
    Path("flag.rules").write_text(RULES.replace('"bad"', "true"))
    for name, pair in (("plain", (True, False)), ("spelled", words)):
        labels = np.where(run.frame["target"] == "bad", *pair)
        run.frame.assign(target=labels).to_csv(f"{name}.csv", index=False)
    plain, spelled = (
        run(f"threshold flag.rules {x}.csv --cost true=5") for x in ("plain", "spelled")
    )
    assert plain == spelled
