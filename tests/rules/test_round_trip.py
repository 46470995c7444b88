"""The printed rules are the model."""

import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from syllog.rules import Compare, Header, RuleSet, ScoreRule
from tests.rules.strategies import AWKWARD_TEXT, cases, quick


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@quick(120)
@given(cases())
def test_parsing_the_printed_rules_gives_the_same_model(case):
    rules = RuleSet(case.statements, case.header)
    text = str(rules)
    again = RuleSet.parse(text)
    assert str(again) == text
    assert (again.statements, again.header) == (rules.statements, rules.header)
    assert list(map(type, again.classes or ())) == list(map(type, case.header.classes or ()))
    assert np.array_equal(again.scores(case.rows), rules.scores(case.rows))
    assert repr(again.predict(case.rows).tolist()) == repr(rules.predict(case.rows).tolist())
    assert text.replace("\n", "").isprintable()
    assert str(pickle.loads(pickle.dumps(rules))) == text


@pytest.mark.parametrize("text", AWKWARD_TEXT, ids=ascii)
def test_awkward_text_survives_a_file_as_name_value_and_label(text, tmp_path):
    rule = ScoreRule(((text, 1.0),), Compare(text, "==", text))
    RuleSet([rule], Header(text, ("other", text))).save(tmp_path / "m.rules")
    rules = RuleSet.load(tmp_path / "m.rules")
    assert rules.header.target == text
    assert rules.predict([{text: text}, {text: "other"}]).tolist() == [text, "other"]


def test_one_is_one_point_zero_but_neither_true_nor_text():
    rules = RuleSet.parse('+1 to y if x == 1\n+2 to y if x == 1.0\n+4 to y if x == true\n'
                          '+8 to y if x == "1"')  # fmt: skip
    rows = [{"x": 1}, {"x": 1.0}, {"x": True}, {"x": "1"}]
    assert [rules.predict([row])[0] for row in rows] == [3, 3, 4, 8]
    assert [rules.predict(row)[0] for row in rows] == [3, 3, 4, 8]


@pytest.mark.parametrize(
    "classes",
    [
        (0, 1),
        (0.0, 1.0),
        (False, True),
        ("0", "1"),
        (True, 1),
        (-1, 2**63),
        (2**53, 2**53 + 1),
        (date(2020, 1, 1), datetime(2021, 1, 1)),
    ],
    ids=repr,
)
def test_class_labels_keep_their_type(classes):
    rule = ScoreRule(((classes[1], 1.0),), Compare("x", ">", 0))
    rules = RuleSet.parse(str(RuleSet([rule], Header("y", classes))))
    assert repr(rules.predict({"x": [0, 1]}).tolist()) == repr(list(classes))


def test_numpy_and_pandas_scalars_print_as_plain_values():
    moments = [np.datetime64("2020-01-02", "ns"), pd.Timestamp("2020-01-02 03:04")]
    values = [np.float32(0.5), np.int8(3), np.str_("a"), np.True_, *moments]
    rules = [ScoreRule(((np.int64(1), np.float64(2)),), Compare("x", "==", v)) for v in values]
    printed = {line for line in str(RuleSet(rules)).splitlines() if line.startswith("+")}
    spelled = ["0.5", "3", '"a"', "true", "2020-01-02", "2020-01-02T03:04:00"]
    assert printed == {f"+2 to 1 if x == {value}" for value in spelled}
