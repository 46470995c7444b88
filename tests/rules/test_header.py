"""What a header says: the positive class, how the model was made, and the training ranges."""

import pickle
import warnings
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.errors import SyllogError, SyllogWarning
from syllog.export import to_python
from syllog.rules import Compare, Header, ScoreRule
from syllog.rules.run.reading import read_for, reading_for
from syllog.tables import as_column, describe

ROWS = {"x": [0, 1, 2]}  # "bad" has the probabilities 0.27, 0.5 and 0.73.
BODY = '-1 to "bad"\n+1 to "bad" if x > 0\n+1 to "bad" if x > 1'


def model(target='"bad" above 0.5', lines="", version=2):
    head = f'@syllog format {version}\n@target y: classes {{"bad", "good"}}, {target}'
    return RuleSet.parse(f"{head}\n{BODY}\n{lines}\n@end")


def trained_on(values, cut=0):
    header = Header("y", None, (describe("x", as_column(values, "x")),))
    return RuleSet.parse(str(RuleSet([ScoreRule((("y", 1),), Compare("x", ">", cut))], header)))


@pytest.mark.parametrize(
    ("target", "version", "expected"),
    [
        ('"bad" above 0.2', 2, "bad bad bad"),
        ('"bad" above 0.5', 2, "good good bad"),
        ('"good" above 0.5', 2, "good bad bad"),
        ("threshold 0.5", 1, "good bad bad"),
        ("threshold 0.2", 1, "good good good"),
    ],
)
def test_the_named_class_wins_above_its_threshold(target, version, expected):
    rules = model(target, version=version)
    for each in (rules, RuleSet.parse(str(rules)), pickle.loads(pickle.dumps(rules))):
        assert each.predict(ROWS).tolist() == expected.split()
        assert [each.predict({"x": x})[0] for x in ROWS["x"]] == expected.split()


@pytest.mark.parametrize("target", ['"bad" above 0.2', '"bad" above 0.5', '"good" above 0.5'])
def test_an_export_decides_by_the_named_class(target):
    rules, module = model(target), {}
    exec(to_python(rules), module)
    assert list(module["predict"](ROWS)) == rules.predict(ROWS).tolist()


def test_a_notebook_names_the_class_with_its_threshold():
    assert "&quot;bad&quot; where its probability is above 0.5" in model()._repr_html_()


def test_a_bare_threshold_is_refused_only_in_format_2():
    with pytest.raises(SyllogError, match=r'write `"bad" above 0\.2` or `"good" above 0\.2`'):
        model("threshold 0.2")
    bare = RuleSet.parse(f'@target y: classes {{"bad", "good"}}, threshold 0.2\n{BODY}')
    assert bare == model('"good" above 0.2')


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.5, "a"), (date(2020, 1, 1), 7)])
def test_any_label_can_be_positive(labels):
    rules = RuleSet([ScoreRule(((labels[0], 0.1),))], Header("y", labels, positive=labels[0]))
    assert RuleSet.parse(str(rules)).header == rules.header
    assert rules.predict(ROWS)[0] == rules.positive == labels[0]


def test_with_threshold_means_the_second_class_and_directions_keep_their_meaning():
    rules = model(lines='@constraint x: higher values raise "bad"')
    assert rules.with_threshold(0.2, "bad").header.monotone == (("x", 1),)
    second = rules.with_threshold(0.2)
    assert (second.positive, second.header.monotone) == ("good", (("x", -1),))
    assert second == model('"good" above 0.2', '@constraint x: higher values raise "bad"')
    with pytest.raises(SyllogError, match="not a class"):
        rules.with_threshold(0.2, "ugly")


@pytest.mark.parametrize(
    "line",
    [
        "@read sheet 3",
        '@read decimal ";"',
        '@read decimal ","\n@read decimal "."',
        "@fit min_coverage 2",
        '@constraint x: higher values raise "ugly"',
        "@constraint x: higher values raise the target",
        '@constraint x: special {"a"}',
    ],
)
def test_a_wrong_line_is_an_error_with_its_number(line):
    with pytest.raises(SyllogError, match=r"^line [67]: "):
        model(lines=line)


@pytest.mark.parametrize("name", ["above", "read", "fit", "constraint", "covers", "unlisted"])
def test_new_words_are_still_names(name):
    text = f"@syllog format 1\n@target {name}2: number\n@column {name}: number\n"
    rules = RuleSet.parse(f"{text}+1 to {name}2 if {name} > 0\n@end")
    assert RuleSet.parse(str(rules)).predict({name: [1, 0]}).tolist() == [1, 0]


def test_a_column_keeps_its_order_and_codes_when_its_last_rule_goes():
    rules = model(lines='@column x: number, special {-7}\n@column g: category {"b", "a"}, ordered')
    header = RuleSet.parse(str(rules.with_statements([rules.base]))).header
    assert (header.ordered, header.special) == ((("g", ("b", "a")),), (("x", (-7,)),))


def test_a_file_is_read_as_the_training_file_was(tmp_path):
    (tmp_path / "new.csv").write_text("x;z\n1,500;a\n-999;b\nnone;c\n")
    options = {"missing": [-999], "decimal": ",", "text": ["gone"], "sheet": "2020"}
    rules = RuleSet.parse(str(model().with_reading(options)))
    (cells,) = read_for(rules, tmp_path / "new.csv", {"missing": ["none"], "decimal": None})
    np.testing.assert_array_equal(cells.to_frame()["x"], [1.5, np.nan, np.nan])
    assert reading_for(rules, {"decimal": "."}) == {"missing": ["-999"], "decimal": "."}


@pytest.mark.parametrize(
    ("test", "values"),
    [
        ("x < 5", [-99.9, 3.0]),
        ("x < 5", np.float32([-99.9, 3])),
        ("x < 5", ["?", 3]),
        ('x != "a"', ["?", "b"]),
        ("x > 2020-01-01", [date(9999, 12, 31), date(2021, 1, 1)]),
    ],
)
def test_a_missing_code_is_missing_in_memory_too(test, values):
    rules = RuleSet.parse(f"+1 to y if {test}\n+2 to y if x is missing")
    rules = rules.with_reading({"missing": ["-99.9", "?", "9999-12-31"]})
    assert rules.predict({"x": values}).tolist() == [2, 1]
    assert [rules.predict({"x": value})[0] for value in values] == [2, 1]


def test_bounds_cover_the_values_beside_a_missing_code():
    rules = RuleSet.parse("+1 to y if x <= 0").with_reading({"missing": ["0"]})
    assert np.ravel(rules.predict_bounds({"z": [1]}, ["x"])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("training", "far"),
    [
        (np.linspace(0.05, 0.6, 50), 35),
        (np.linspace(5.5, 60.5, 50), 0.35),
        (np.arange(101), 0.35),
        (np.arange(20_000, 90_000, 997), 55),
        (np.arange(300, 850), -999),
    ],
)
def test_a_value_in_another_unit_warns(training, far):
    for rows in ({"x": far}, {"x": [far, training[9]]}):
        with pytest.warns(SyllogWarning, match=f"far outside .* such as {far}, in 1 row"):
            trained_on(training).predict(rows)


def test_a_table_of_shares_warns_where_training_had_percentages_from_0():
    percentages = np.linspace(0, 99.5, 60)
    with pytest.warns(SyllogWarning, match="far outside"):
        trained_on(percentages).predict({"x": percentages / 100})


@pytest.mark.parametrize("seed", range(30))
def test_training_rows_never_warn(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 3, 30, 300])
    values = [rng.normal(size=n), rng.lognormal(0, 3, n), rng.poisson(9, n)][seed % 3]
    values = np.append(values * 10.0 ** rng.integers(-3, 6), [np.inf, np.nan])
    rules = trained_on(values)
    with warnings.catch_warnings(action="error"):
        alone = [rules.predict({"x": value})[0] for value in values]
        assert rules.predict({"x": values}).tolist() == alone


@pytest.mark.parametrize("draw", ["uniform", "normal", "exponential"])
@pytest.mark.parametrize("scale", [1, 100])
def test_new_rows_from_the_same_source_do_not_warn(draw, scale):
    for seed in range(10):
        values = scale * getattr(np.random.default_rng(seed), draw)(size=2200)
        with warnings.catch_warnings(action="error"):
            assert trained_on(values[:200]).predict({"x": values}).sum() == (values > 0).sum()


def test_later_dates_and_special_codes_do_not_warn():
    dated = trained_on(pd.date_range("2024-03-01", periods=30), date(2024, 3, 9))
    coded = model(lines="@column x: number, range 0 to 9, special {-999}")
    with warnings.catch_warnings(action="error"):
        assert dated.predict({"x": date(2027, 1, 1)}) == 1
        assert coded.predict({"x": [-999, 12]}).tolist() == ["good", "bad"]
    with pytest.warns(SyllogWarning, match="such as 1970-01-01"):
        dated.predict({"x": date(1970, 1, 1)})


def test_unlisted_categories_warn_only_when_there_are_far_more_of_them():
    text = '@target y: number\n@column c: category {"a"}%s\n+1 to y if c == "a"'
    rules = RuleSet.parse(text % ", unlisted share 0.05")
    with warnings.catch_warnings(action="error"):
        assert rules.predict({"c": "z"}) == 0
        assert rules.predict({"c": ["a"] * 90 + ["z"] * 10}).sum() == 90
    assert np.ravel(rules.predict_bounds({"z": [1]}, ["c"])).tolist() == [0, 1]
    for each, rows in ((rules, ["A"] * 100), (RuleSet.parse(text % ""), "z")):
        with pytest.warns(SyllogWarning, match="unseen category"):
            each.predict({"c": rows})


COVERED = """@target y: number
@column g: category {"a", "b", "c"}, ordered
+4 to y if x > 1  # covers 10%
+3 to y if z > 1  # covers 20%
+2 to y if head  # covers 30%
+1 to y if g >= "b"  # covers 40%
p & q -> head"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("+4 to y", "+9   to y", [0.1, 0.2, 0.3, 0.4]),
        ("x > 1", "x>1.0", [0.1, 0.2, 0.3, 0.4]),
        ("x > 1", "x > 2", [None, 0.2, 0.3, 0.4]),
        ("p & q", "p | q", [0.1, 0.2, None, 0.4]),
        ('"a", "b"', '"b", "a"', [0.1, 0.2, None, None]),
    ],
)
def test_an_edit_drops_the_coverage_that_it_outdates(old, new, expected):
    edited = RuleSet.parse(str(RuleSet.parse(COVERED)).replace(old, new))
    assert [rule.coverage for rule in edited.score_rules] == expected


def test_changes_in_code_drop_the_coverage_that_they_outdate():
    rules = RuleSet.parse(COVERED)
    assert [x.coverage for x in rules.with_logic("product").score_rules] == [0.1, 0.2, None, 0.4]
    first, *rest = rules.statements
    moved = replace(first, condition=Compare("x", ">", 2))
    assert rules.with_statements([moved, *rest]).score_rules[0].coverage is None
    measured = replace(moved, coverage=float("0.1"))
    assert rules.with_statements([measured, *rest]).score_rules[0].coverage == 0.1


def test_a_negative_code_is_far_however_wide_the_range():
    rules = RuleSet.parse("@column pay: number, range 4000 to 250000\n+1 to y if pay <= 20000")
    with pytest.warns(SyllogWarning, match="such as -999"):
        rules.predict({"pay": [30000, -999]})
