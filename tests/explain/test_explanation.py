import math
import re

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError, SyllogWarning
from syllog.explain import intervene
from tests.explain.small_models import GRID, random_model, same_as

LOANS = RuleSet.parse("""
    -1 to "bad"
    +2 to "bad" if stretched            # covers 10%
    -1.5 to "bad" if savings > 500      # covers 60%
    +0.25 to "bad" if `$age$` is missing  # covers 20%
    debt > 0.4 & savings <= 500 -> stretched
    debt > 2 -> stretched
""")
ROW = {"debt": 0.6, "savings": 100, "$age$": None}


@pytest.mark.parametrize("seed", range(45))
def test_the_settling_values_suffice_and_none_is_spare(seed):
    rules, row = random_model(seed)
    explanation, everywhere = rules.explain(row), rules.predict(GRID)

    def settles(names):
        found = everywhere[np.all([GRID.a >= 0, *(same_as(row, name) for name in names)], axis=0)]
        now = explanation.prediction
        return (found == now).all() if rules.classes else np.allclose(found, now)

    kept = explanation.settled_by
    assert kept.items() <= row.items()
    assert settles(kept)
    assert not any(settles(kept.keys() - {name}) for name in kept)


@pytest.mark.parametrize("seed", range(30))
def test_each_contribution_is_what_the_score_loses_without_its_rule(seed):
    rules, row = random_model(seed)
    explanation = rules.explain(row)
    signs = np.ones(1)
    if rules.classes:
        own, rival = explanation.scale.split('"')[1::2]
        signs = np.array([(label == own) - (label == rival) for label in rules.classes])
    amounts = [part.amount for part in explanation.contributions]

    assert explanation.score == math.fsum([explanation.base, *amounts])
    assert explanation.score == pytest.approx(rules.scores(row)[0] @ signs)
    for part in explanation.contributions:
        without = intervene(rules, row, drop=[rules.codes.index(part.code)]).scores[0] @ signs
        assert part.amount == pytest.approx(explanation.score - without, abs=1e-12)


def test_the_text_shows_the_rules_with_the_rows_own_values():
    assert [" ".join(line.split()) for line in str(LOANS.explain(ROW)).splitlines() if line] == [
        'target: "bad" with probability 0.777',
        "-1 base",
        "+2 R3: stretched",
        "by debt > 0.4 & savings <= 500 -> stretched",
        "here debt is 0.6, savings is 100",
        "+0.25 R1: `$age$` is missing",
        "here `$age$` is missing",
        '+1.25 = log-odds of "bad" against "not bad"; the decision turns at 0',
        '"bad" is predicted above probability 0.5',
        "Main reasons, by their push from the average row:",
        "1.8 R3: stretched",
        "0.9 R2 not met: savings > 500",
        "0.2 R1: `$age$` is missing",
        "Settled, whatever the other values are, by savings is 100, debt is 0.6.",
    ]


def test_the_text_names_the_parts_that_it_cannot_give():
    text = str(RuleSet.parse('+2 to "y" if p').explain({"p": 0.25}))
    assert "+0.5  R1: p  (0.25 of +2)" in text
    assert "R1 does not say what it covers" in text
    assert "'p' is a graded truth" in text


def test_the_waterfall_leads_from_the_base_to_the_score(tmp_path):
    [axes] = LOANS.explain(ROW).plot(tmp_path / "row.svg").axes
    bars = [(bar.get_x(), bar.get_width()) for bar in axes.patches]
    assert bars == [(0, -1), (-1, 2), (1, 0.25), (0, 1.25)]
    assert not any(label.get_parse_math() for label in axes.get_yticklabels())
    assert "<svg" in (tmp_path / "row.svg").read_text()


def naive_reasons(rules, n, toward):
    """Each rule's push is what the row's score loses if that rule is set to its average."""
    fired, predictions = rules.activations(GRID), rules.predict(GRID)
    sides = rules.classes or ("lower", "higher")
    if rules.classes is None:
        average = predictions.mean()
        predictions = np.where(predictions > average, "higher", "lower")
    for truths, predicted in zip(fired, predictions, strict=True):
        found, from_best, side = [], [], toward or predicted
        for at, (rule, truth) in enumerate(zip(rules.score_rules, truths, strict=True)):
            weights = dict(rule.weights) if rules.classes else {"higher": rule.weights[0][1]}
            others = np.mean([weights.get(other, 0) for other in sides if other != side])
            weight = weights.get(side, 0) - others
            state = "" if weight > 0 else " not met"
            if 0 < truth < 1:
                state = " only partly met" if state else " partly met"
            for start, into in ((fired[:, at].mean(), found), (float(weight < 0), from_best)):
                if (push := weight * (truth - start)) > 0:
                    into.append((-push, at, f"{rules.codes[at]}{state}"))
        if not found and rules.classes and side == predicted:
            found = from_best
        yield ([text for _, _, text in sorted(found)] + [None] * n)[:n]


@pytest.mark.parametrize("seed", range(18))
def test_reason_codes_match_a_naive_ranking(seed):
    rules, _ = random_model(seed)
    toward = (rules.classes or ["lower"])[0] if seed % 4 == 0 else None
    found = rules.reasons(GRID, 3, toward=toward, reference=GRID).astype(object)
    found = found.map(lambda text: re.sub("[:,] .*", "", text), na_action="ignore").astype(object)
    assert found.where(found.notna(), None).to_numpy().tolist() == [
        *naive_reasons(rules, 3, toward)
    ]


def test_reason_codes_rank_hundreds_of_rules_and_keep_the_index():
    rules = RuleSet.parse("\n".join(f'+{k} to "y" if x > {k}  # covers 50%' for k in range(1, 301)))
    found = rules.reasons(pd.DataFrame({"x": [400, 2.5]}, index=["u", "v"]), 2)
    assert found.loc["u"].tolist() == ["R300: x > 300", "R299: x > 299"]
    assert found.loc["v"].tolist() == ["R2: x > 2", "R1: x > 1"]


def test_a_reason_has_no_double_negative():
    rules = RuleSet.parse('-1 to "bad" if ~(income <= 9)  # covers 50%')
    assert rules.reasons({"income": 5}, toward="bad").iat[0, 0] == "R1 not met, since income <= 9"


def test_odd_rows_warn_once():
    rules = RuleSet.parse("@target y: number\n@column x: number\n+1 to y if x > 1  # covers 5%")
    for call in (rules.reasons, lambda row: str(rules.explain(row))):
        with pytest.warns(SyllogWarning, match="is missing in 1 row") as caught:
            call({"x": None})
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LOANS.explain([ROW, ROW]), "one row, and got 2"),
        (lambda: LOANS.explain(ROW).plot("row.docx"), r"\.png, \.svg or \.pdf"),
        (lambda: LOANS.explain(ROW, time_limit=0), "time_limit must be a number above 0"),
        (lambda: LOANS.reasons(ROW, 0), "ask for 1 to"),
        (lambda: RuleSet.parse("a -> b").explain({"a": 1}), "no score rule"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(SyllogError, match=message):
        call()


@pytest.mark.parametrize(
    ("rules", "higher", "lower"),
    [
        ("*0.1 to y\n*4 to y if age <= 28  # covers 50%", "*2", "*0.5"),
        ("+10 to y\n+4 to y if age <= 28  # covers 25%", "+3", "-1"),
    ],
)
def test_a_reason_for_a_number_shows_its_direction(rules, higher, lower):
    rules = RuleSet.parse(rules)
    assert f" {higher}  R1: age <= 28\n" in str(rules.explain({"age": 20})).partition("Main")[2]
    assert f" {lower}  R1 not met: age <= 28\n" in str(rules.explain({"age": 60}))


@pytest.mark.parametrize(
    ("rules", "figures"),
    [
        ("*0.09992 to y\n*2.81 to y if x > 0\n*1.92 to y if x > 1", ["y: 0.5391", " *0.09992"]),
        ("+0.975 to y\n-3.04 to y as x goes from 0 to 15", ["y: 0.5697", " -0.4053", " +0.5697"]),
        ("+250000 to y\n+1000 to y as x goes from 0 to 3", ["y: 250666.67", " +666.67"]),
    ],
)
def test_computed_figures_are_about_as_long_as_the_weights(rules, figures):
    text = str(RuleSet.parse(rules).explain({"x": 2}))
    assert all(re.search(re.escape(figure) + r"\s", text) for figure in figures)


COUNTED = """
    @column late: number, special {-7}
    -2 to "bad"
    +4 to "bad" if at_least(2, age > 64, lab > 1.5, %s)  # covers 30%%
"""


def test_a_count_names_the_members_that_a_row_meets_and_no_other():
    rules = RuleSet.parse(COUNTED % "late <= 10 & late != -7")
    rows = {"age": [70, 70, 70, 20], "lab": [2, 2, 1, 1], "late": [-7, 30, -7, 30]}
    met = "the row meets 2 of 3 conditions (age > 64; lab > 1.5)"
    assert rules.reasons(rows, 1)["reason_1"].tolist() == [
        *[f"R1: {met}, and needs 2"] * 2,
        "R1 not met: the row meets 1 of 3 conditions (age > 64), and needs 2",
        "R1 not met: the row meets none of 3 conditions, and needs 2",
    ]
    assert f"here {met}; age is 70" in str(rules.explain({"age": 70, "lab": 2, "late": -7}))


def test_a_member_that_takes_a_special_code_for_an_amount_says_so():
    rules, row = RuleSet.parse(COUNTED % "late <= 10"), {"age": 70, "lab": 1, "late": -7}
    met = "(age > 64; late <= 10, as late is the special code -7)"
    assert met in rules.reasons(row, 1).iloc[0, 0]
    assert met in rules.explain(row).contributions[0].here


def test_plots_show_a_long_count_whole_and_give_its_members_no_empty_panels():
    names = [f"a_long_column_name_{at}" for at in range(6)]
    count = f"at_least(3, {', '.join(name + ' > 0' for name in names)})"
    rules = RuleSet.parse(f"+4 to y if {count}\n+1 to y if z > 0")
    [axes] = rules.explain(dict.fromkeys([*names, "z"], 1)).plot().axes
    assert count in " ".join(axes.get_yticklabels()[1].get_text().split())
    effects = rules.plot_effects()
    assert [cell.get_suptitle() for cell in effects.subfigs] == ["z"]
    assert names[-1] in effects.get_suptitle()
