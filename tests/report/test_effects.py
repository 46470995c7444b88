"""The plots of columns' effects, and the report's figures on rules with ramps."""

import numpy as np
import pandas as pd
import pytest

import syllog
from syllog import RuleSet, SyllogError, review
from syllog.report import plot_effects

HOSTILE = "<b>$_$ 猫"
RULES = RuleSet.parse(f"""
    @target y: number
    @column x: number, range 0 to 20, spread 5, has missing, special {{-7}}
    @column kind: category {{"a", "b", "{HOSTILE}"}}
    +4 to y as x goes from 0 to 8
    +1 to y if x > 12 or missing
    -3 to y if x == -7
    +2 to y if kind in {{"{HOSTILE}"}}
    +1 to y as z goes from 0 to 1 if x > 5
""")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(400) < 0.1, -7, rng.uniform(0, 20, 400))
    X = pd.DataFrame({"x": x, "z": rng.random(400), "kind": rng.choice(["a", "b", HOSTILE], 400)})
    return X, RULES.predict(X) + rng.normal(0, 0.3, 400)


def test_an_effect_is_the_sum_of_the_columns_own_rules():
    x, kind, z = review.column_effects(RULES, ["x", "kind", "z"])
    at = x.points.values
    assert x.curve[:, 0] == pytest.approx(4 * np.clip(at / 8, 0, 1) + (at > 12))
    assert dict(zip(x.labels, x.bars[:, 0], strict=True)) == {"-7": -3, "(missing)": 1}
    assert kind.labels == [HOSTILE, "(any other)", "(missing)"]
    assert kind.bars[:, 0].tolist() == [2, 0, 0]
    assert (x.shared, kind.shared, z.shared, z.labels) == ([RULES.codes[-1]], [], x.shared, [])


def test_the_plot_draws_that_curve_and_names_the_shared_rules(tmp_path):
    figure = plot_effects(RULES, ["x"], tmp_path / "x.png")
    at, sums = figure.axes[0].lines[0].get_data()
    assert np.interp(2, at, sums) == pytest.approx(1)
    assert figure.subfigs[0].get_supxlabel().endswith(f"add to this: {RULES.codes[-1]}")
    assert (tmp_path / "x.png").read_bytes()[:4] == figure._repr_png_()[:4] == b"\x89PNG"
    with pytest.raises(SyllogError, match="no score rule reads a column 'kin'"):
        plot_effects(RULES, ["kin"])


def test_a_row_counts_by_how_far_along_a_ramp_it_is(rows):
    X, y = rows
    figures = review.report_figures(review.sample_for(RULES, X, y, None, None))
    [ramp] = [r for r in figures["rules"] if r["condition"] == "x goes from 0 to 8"]
    share = np.clip(X["x"] / 8, 0, 1)
    assert ramp["coverage"].value == pytest.approx(share.mean())
    assert ramp["outcome"].value == pytest.approx(np.average(y, weights=share))
    assert ramp["refit"].low < 4 < ramp["refit"].high < 4.3
    assert figures["size_curve"][0][-1] == RULES.size
    [z] = [column for column in figures["columns"] if column["name"] == "z"]
    ends = [0, *(float(band["words"][-1].split()[-1]) for band in z["bands"][:4])]
    means = X["z"].groupby(pd.cut(X["z"], ends), observed=True).mean()
    expected = (means - X["z"].mean()) * (X["x"] > 5).mean()
    assert [band["effect"] for band in z["bands"][:4]] == pytest.approx(expected.tolist())


def test_the_page_has_the_plots_and_keeps_text_as_text(rows, tmp_path):
    syllog.write_report(RULES, *rows, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count('<figure class="effect"><svg') == 2
    assert "&lt;b&gt;$_$ 猫</text>" in page
    assert "<b>$" not in page
    assert "adds the share of its weight that the row has come along it" in page


def test_many_classes_get_a_line_each_and_ordered_levels_keep_their_order():
    rules = RuleSet.parse("""
        @target y: classes {"p", "$q_$", "r"}
        @column grade: category {"A", "B", "C", "D"}, ordered
        +2 to "p" as x goes from 0 to 1
        -1 to "r" if grade > "A"
    """)
    [grade] = review.column_effects(rules, ["grade"])
    assert grade.labels == ["A", "B to D", "(missing)"]
    figure = rules.plot_effects()
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines[:3]] == [2, 0, 0]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == list(rules.classes)
    assert figure._repr_png_()


def test_rules_and_their_drift_come_in_the_printed_order(rows):
    X, y = rows
    figures = review.report_figures(review.sample_for(RULES, X, y, None, None), compare=X)
    printed = [line for line in str(RULES).splitlines() if " to y " in line]
    for line, rule, drift in zip(printed, figures["rules"], figures["drift"]["rules"], strict=True):
        assert rule["condition"].split(" & ")[0].strip("()") in line
        assert drift["before"] == pytest.approx(rule["coverage"].value)


def test_one_persons_many_rows_name_no_group(rows):
    X, y = rows
    person = np.arange(len(X)) // 8
    X = X.assign(contact=np.where(person == 3, "ann@example.org", "none"))
    figures = review.report_figures(review.sample_for(RULES, X, y, None, person), group="contact")
    assert {g["label"]: g["outcome"] is None for g in figures["groups"]} == {
        "none": False,
        "(others)": True,
    }
