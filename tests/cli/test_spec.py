"""A spec gives the same fit as its options, and the report says how to repeat it."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.cli import main

SPEC = """
data = "t.csv"
target = "risk"
positive = "bad"
purpose = "Loans <small>"
max-rules = 3
ramps = false
missing = [-999]
monotone = { debt = +1 }
ordered = { grade = ["low, or none", "high"] }
[reasons]
DEBT = { code = "D1", text = "Too much debt" }
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"debt": rng.random(300).round(2)})
    rows["grade"] = rng.choice(["low, or none", "high"], 300)
    rows["risk"] = np.where(rows.debt + 0.3 * (rows.grade == "high") > 0.8, "bad", "good")
    Path("in").mkdir()
    rows.to_csv("in/t.csv", index=False)
    Path("in/m.toml").write_text(SPEC)


def test_a_spec_holds_options_and_wording_and_a_typed_option_wins(capsys):
    assert main(["fit", "--spec", "in/m.toml", "--max-rules", "1", "-o", "a.rules"]) == 0
    rules = RuleSet.load("a.rules")
    assert (len(rules), rules.header.monotone) == (1, (("debt", 1),))
    assert rules.header.ordered == (("grade", ("low, or none", "high")),)
    assert '@reason debt: text "Too much debt", code "D1"' in str(rules)
    assert "@shares debt" in str(rules)
    assert "@shares" not in capsys.readouterr().out
    assert main(["monitor", "a.rules", "in/t.csv"]) == 0
    capsys.readouterr()
    assert main(["fit", "in/t.csv", "--target", "risk", "--start-from", "a.rules"]) == 0
    again = RuleSet.parse(capsys.readouterr().out).header.record
    assert (again.purpose, again.reasons) == ("Loans <small>", rules.header.record.reasons)
    assert again.training.rows == 300


def test_the_reports_command_repeats_the_fit(monkeypatch):
    assert main(["fit", "--spec", "in/m.toml", "-o", "a.rules", "--report", "a.html"]) == 0
    page = Path("a.html").read_text("utf-8")
    assert "Loans &lt;small&gt;" in page.partition("<nav>")[0]
    command = html.unescape(re.search(r"<pre>syllog (fit.*?)</pre>", page, re.DOTALL)[1])
    monkeypatch.chdir("in")
    assert main(shlex.split(command.replace("\\\n", ""))) == 0
    assert Path("a.rules").read_text() == Path("../a.rules").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max-rules", "max-rule", "did you mean 'max_rules'"),
        ("= 3", "= -3", "--max-rules"),
        ("= 3", "= [3, 4]", "several values"),
        ("= 3", "3", "not valid TOML"),
        ("DEBT", "dept", "under reasons"),
        ('"D1"', "1", "quoted text"),
    ],
)
def test_a_mistake_is_named_before_the_fit(old, new, message, capsys):
    Path("in/m.toml").write_text(SPEC.replace(old, new))
    assert main(["fit", "--spec", "in/m.toml"]) == 2
    assert message in capsys.readouterr().err
