"""Explanations say only what is true of the row, whichever class is the positive one."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, diff
from syllog.errors import quietly

HEADER = """
@target y: classes {"bad", "good"}, "bad" above 0.3
@column x: number, range 0 to 9, special {-7, -8}, has missing
@column z: number, range 0 to 9, special {99}, has missing
@column c: category {"a", "b"}, has missing
"""
ROWS = pd.DataFrame(
    itertools.product([-8, -7, 0, 3, 7, None], [0, 5, 99, None], ["a", "b", "new", None]),
    columns=["x", "z", "c"],
)
SPECIAL = {"x": (-7, -8), "z": (99,)}
TESTS = [
    "x <= 0",
    "x > 2",
    "0 < x <= 5",
    "x == -7",
    "x is missing",
    "z > 4",
    'c != "a"',
    'c == "b"',
]


def random_rules(seed):
    rng = np.random.default_rng(seed)
    forms = ["{}", "~({})", "{} & {}", "~({} | {})", "~({}) & ~({})"]
    lines = [
        f'{rng.normal():+.2f} to "bad" if '
        + rng.choice(forms).format(*rng.choice(TESTS, 2, replace=False))
        for _ in range(6)
    ]
    return RuleSet.parse(HEADER + "\n".join(lines))


def holds(formula):
    """Its truth on each of the rows, by a rule set that has no other rule and no header."""
    return RuleSet.parse(f"+1 to 1 if {formula}\n+0 to 0").activations(ROWS)[:, 0] == 1


@pytest.mark.parametrize("seed", range(12))
def test_every_reason_is_true_of_its_row(seed):
    rules = random_rules(seed)
    with quietly():
        fired = rules.activations(ROWS)
        both = [rules.reasons(ROWS, 6, toward=side, reference=ROWS) for side in ("bad", "good")]
    reasons = pd.concat([own[name].astype(object) for own in both for name in own]).dropna()
    assert len(reasons) > len(ROWS)
    for text, rows in reasons.groupby(reasons).groups.items():
        number, link, claim = re.fullmatch(
            r"R(\d+)(: | not met: | not met, since )(.*)", text
        ).groups()
        assert (fired[rows, rules.codes.index(f"R{number}")] == (link == ": ")).all()
        if code := re.search(r"(\w) is the special code (-?\d+)", claim):
            assert (ROWS.loc[rows, code[1]] == int(code[2])).all()
            continue
        assert (holds(claim)[rows] == (link != " not met: ")).all()
        for name in re.findall(r"([xz]) [<>]", claim):
            assert not ROWS.loc[rows, name].isin(SPECIAL[name]).any()


def test_a_special_code_is_not_called_an_amount():
    rules = RuleSet.parse(HEADER + '-1 to "bad" if ~(x <= 0)  # covers 60%\n+1 to "bad"')
    reasons = rules.reasons({"x": [-7, 0]}, 1)["reason_1"].tolist()
    assert reasons == ["R1 not met, since x is the special code -7", "R1 not met, since x <= 0"]
    assert rules.explain({"x": -7}).reasons == {reasons[0]: pytest.approx(0.6)}
    assert "x <= 0" not in str(rules.explain({"x": -7}))


def test_a_graded_rule_is_not_called_met_or_unmet():
    rules = RuleSet.parse('+1 to "bad" if ~fever  # covers 50%\n+0.5 to "good"')
    rows = {"fever": [0, 0.4, 0.6, 1]}
    said = [rules.reasons(rows, 1, toward=side)["reason_1"].dropna() for side in ("bad", "good")]
    assert [*said[0], *said[1]] == [
        "R1: ~fever",
        "R1 partly met: ~fever",
        "R1 only partly met: ~fever",
        "R1 not met: ~fever",
    ]


@pytest.mark.parametrize("target", ['"bad" above 0.3', '"good" above 0.3', '"bad" above 0.5'])
def test_explanations_and_counterfactuals_decide_as_predict_does(target):
    rules = RuleSet.parse(f"""
        @target y: classes {{"bad", "good"}}, {target}
        @column x: number, range 0 to 9, spread 1, whole
        -1.5 to "bad"
        +1 to "bad" if x > 2
        +0.5 to "bad" if x > 4
        +1.5 to "bad" if x > 6
    """)
    predicted = rules.predict({"x": range(10)}).tolist()
    for x, prediction in enumerate(predicted):
        explanation = rules.explain({"x": x})
        assert explanation.prediction == prediction
        assert (explanation.score > explanation.boundary) == (prediction == "bad")
        assert target.replace("above", "is predicted above probability") in str(explanation)
        nearest = min(abs(other - x) for other in range(10) if predicted[other] != prediction)
        assert rules.counterfactuals({"x": x})[0].cost == nearest


def test_categories_too_rare_to_list_are_still_possible():
    rules = RuleSet.parse("""
        @target y: classes {0, 1}, 1 above 0.5
        @column email: category {"none"}, unlisted share 0.6
        -1 to 1
        +2 to 1 if email == "none"
    """)
    row = {"email": "none"}
    (found,) = rules.counterfactuals(row)
    assert found.changes == {"email": "(any other)"}
    assert rules.predict(found.changes).tolist() == [0]
    assert rules.counterfactuals(row, categories={"email": ["a@b"]})[0].changes == {"email": "a@b"}
    assert rules.explain(row).settled_by == row


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"positive": "good"}, '"good" above 0.3'),
        ({"reading": (("missing", ("-999",)),)}, "-999"),
        ({"monotone": (("x", 1),)}, "x"),
        ({"min_coverage": 0.05}, "5"),
    ],
)
def test_a_difference_shows_how_the_models_were_made(change, shown):
    old = RuleSet.parse(HEADER + '+1 to "bad" if x > 2')
    lines = diff(old, RuleSet(old.statements, replace(old.header, **change))).header
    assert [shown in line for line in lines if line.startswith("+ ")] == [True]


def test_a_difference_shows_special_codes_and_not_ranges():
    old, other_range, other_codes = (
        RuleSet.parse(HEADER.replace(*edit) + '+1 to "bad" if x > 2')
        for edit in [("", ""), ("0 to 9", "0 to 20"), (", -8", "")]
    )
    assert diff(old, other_range).header == []
    assert diff(old, other_codes).header[-1] == "+ @column x: number, special {-7}"


def test_a_code_for_missing_is_neither_shown_nor_offered_as_an_amount():
    plain = RuleSet.parse("""
        @target y: classes {0, 1}, 1 above 0.5
        @column x: number, range -2000 to 9, spread 1, whole, has missing
        +1 to 1
        -2 to 1 if x > -999
    """)
    rules = RuleSet(plain.statements, replace(plain.header, reading=(("missing", ("-999",)),)))
    assert rules.explain({"x": -999}).settled_by == {"x": None}
    assert rules.counterfactuals({"x": 0})[0].changes == {"x": -1000}
