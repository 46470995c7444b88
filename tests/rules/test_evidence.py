"""What an empty cell and a range say in an audit, in Python and in a file."""

import json
import operator
from datetime import date

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError
from syllog.cli.app import main
from syllog.rules import Header

WARD = "spo2 < 92 -> admit\n~admit -> discharge\nspo2 is missing -> measure\n"
TRAINED = "@target y: classes {0, 1}\n@column spo2: number%s\n+1 to 1 if admit\n" + WARD
TRUE, FALSE, UNKNOWN = (1, 1), (0, 0), (0, 1)


@pytest.fixture
def audit_file(tmp_path, capsys):
    def run(rules, content, name="discharge"):
        (tmp_path / "m.rules").write_text(rules)
        (tmp_path / "e.csv").write_text(content)
        assert main(["audit", str(tmp_path / "m.rules"), str(tmp_path / "e.csv"), "--json"]) == 0
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        return [row["predicates"][name]["verdict"] for row in rows]

    return run


@pytest.mark.parametrize("empty", [None, float("nan"), np.float32("nan"), pd.NA, "", "?", "NA"])
def test_an_empty_value_is_unknown_unless_training_had_gaps(empty):
    for text in (WARD, TRAINED % ""):
        audit = RuleSet.parse(text).audit({"spo2": empty})
        assert (audit["admit"], audit["discharge"], audit["measure"]) == (UNKNOWN, UNKNOWN, TRUE)
    rules = RuleSet.parse(TRAINED % ", has missing")
    audit = rules.audit({"spo2": empty})
    assert (audit["discharge"], audit["measure"]) == (TRUE, TRUE)
    assert audit.prediction["1"][0] == pytest.approx(rules.predict_proba({"spo2": None})[0, 1])


def test_an_empty_category_is_unknown_but_a_listed_word_is_a_category():
    rules = RuleSet.parse('region != "NA" -> abroad')
    assert [rules.audit({"region": x})["abroad"] for x in ("", "NA", "EU")] == [
        UNKNOWN,
        FALSE,
        TRUE,
    ]


def test_a_range_settles_what_all_its_values_agree_on():
    signs = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    tests = {
        f"x {sign} 3": lambda x, f=name: getattr(operator, f)(x, 3) for sign, name in signs.items()
    }
    tests |= {"2 < x <= 4": lambda x: 2 < x <= 4, "x in {1, 2}": lambda x: x in (1, 2)}
    rules = RuleSet.parse("\n".join(f"{test} -> p{at}" for at, test in enumerate(tests)))
    for low in range(6):
        for high in range(low, 6):
            audit = rules.audit({"x": (low, high)})
            assert audit == rules.audit({"x": f"{low} to {high}"})
            for at, holds in enumerate(tests.values()):
                truths = [holds(x / 2) for x in range(2 * low, 2 * high + 1)]
                assert audit[f"p{at}"] == (min(truths), max(truths))


def test_a_range_of_dates():
    rules = RuleSet.parse("seen > 2024-03-01 -> recent")
    assert rules.audit({"seen": (date(2024, 1, 1), date(2024, 4, 1))})["recent"] == UNKNOWN
    assert rules.audit({"seen": "2024-03-02 to 2024-04-01"})["recent"] == TRUE


@pytest.mark.parametrize(
    "value",
    [(20, 30), [0.5, 0.5], "20 to 30", (date(2024, 1, 1), date(2024, 4, 1))],
)
def test_a_range_is_a_value_where_the_rules_only_ask_if_there_is_one(value):
    audit = RuleSet.parse("x is not missing -> seen\nx is missing -> ask").audit({"x": value})
    assert (audit["seen"], audit["ask"]) == (TRUE, FALSE)


def test_bounds_on_a_predicate_that_is_also_tested_for_missing():
    audit = RuleSet.parse("p -> h\np is missing -> ask").audit({"p": (0.25, 0.75)})
    assert (audit["h"], audit["ask"]) == ((0.25, 0.75), FALSE)


@pytest.mark.parametrize("text", [WARD, "spo2 is missing -> measure"])
@pytest.mark.parametrize("bad", [(95, 88), (88, None), (1, 2, 3), ("low", "high")])
def test_a_pair_needs_both_ends_in_order(text, bad):
    with pytest.raises(SyllogError, match="spo2"):
        RuleSet.parse(text).audit({"spo2": bad})


@pytest.mark.parametrize("bad", ["95 to 88", "88 to", "low to high"])
def test_a_range_needs_both_ends_in_order(bad):
    with pytest.raises(SyllogError, match="spo2"):
        RuleSet.parse(WARD).audit({"spo2": bad})


def test_cells_of_a_file(audit_file):
    content = "spo2\n97\n\n88 to 95\n93..99\n80 to 91.5\nNA\n"
    assert audit_file(WARD, content) == ["true", "unknown", "unknown", "true", "false", "unknown"]
    assert audit_file(TRAINED % ", has missing", "id,spo2\na,\nb,85\n") == ["true", "false"]
    assert audit_file(WARD, "id;spo2\na;91,5 to 92,5\nb;90,5 to 91,5\n") == ["unknown", "false"]
    shares = WARD.replace("92", "0.92")
    assert audit_file(shares, "id,spo2\na,93 to 95%\nb,88%\n") == ["true", "false"]


def test_a_file_gives_what_each_row_gives_alone(audit_file):
    cells = np.random.default_rng(0).choice([80, 91.5, 92, 92.5, 99, "", "88 to 95"], 60).tolist()
    rules = RuleSet.parse(WARD)
    alone = [rules.audit({"spo2": x if " " in x or not x else float(x)}) for x in cells]
    found = audit_file(WARD, "id,spo2\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert found == [audit.verdict("discharge") for audit in alone]


def test_a_file_is_read_as_the_training_file_was(audit_file):
    header = Header("y", (0, 1), reading=(("missing", ("-999",)), ("text", ("unit",))))
    rules = RuleSet(RuleSet.parse(TRAINED % "" + 'unit == "a" -> near').statements, header)
    assert audit_file(str(rules), "id,spo2\na,-999\nb,85\n") == ["unknown", "false"]
    assert rules.audit({"spo2": -999})["discharge"] == UNKNOWN
