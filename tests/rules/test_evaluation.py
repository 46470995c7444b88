import itertools
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from scipy.special import softmax

from syllog import SyllogError, SyllogWarning
from syllog.rules import Implication, RuleSet
from syllog.rules.run import evaluator
from tests.rules import graded, naive
from tests.rules.strategies import cases, quick

MODEL = RuleSet.parse("""
@target risk: classes {"good", "bad"}, threshold 0.5
@column age: number
@column income: number, has missing
@column job: category {"clerk", "cook"}
-1 to "bad"
+2 to "bad" if age > 30 & job != "cook"
+0.5 to "bad" if income is missing
""")


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@quick(120)
@given(cases())
def test_scores_and_bounds_match_the_naive_evaluator(case):
    rules = RuleSet(case.statements, case.header)
    outputs = case.header.outputs
    scores = rules.scores(case.rows)
    expected = [
        naive.scores(case.statements, outputs, row, case.orders, case.special) for row in case.rows
    ]
    np.testing.assert_allclose(scores, expected, rtol=1e-12, atol=1e-9)
    assert np.array_equal(np.vstack([rules.scores(row) for row in case.rows]), scores)

    implications = [s for s in case.statements if isinstance(s, Implication)]
    heads = [naive.head_bounds(implications, row, case.orders, case.special) for row in case.rows]
    found = rules.predicate_bounds(case.rows)
    assert found.keys() == heads[0].keys()
    for head, bounds in found.items():
        np.testing.assert_allclose(np.transpose(bounds), [row[head] for row in heads], atol=1e-12)


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
@quick(60)
@given(cases())
def test_the_fast_path_matches_the_interval_path(case):
    fast = RuleSet(case.statements, case.header).activations(case.rows)
    is_crisp = evaluator.Evaluator.is_crisp
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluator.Evaluator, "_add_if_crisp", lambda *_: False)
        patch.setattr(
            evaluator.Evaluator,
            "is_crisp",
            lambda self, f: isinstance(f, evaluator.Leaf) and is_crisp(self, f),
        )
        slow = RuleSet(case.statements, case.header).activations(case.rows)
    # For a ramp within a segment, the interval path works out 1 - (1 - x), which rounds once.
    is_crisp_value = np.isin(fast, (0, 1))
    assert np.array_equal(slow[is_crisp_value], fast[is_crisp_value])
    assert np.abs(slow - fast).max(initial=0) <= np.finfo(float).eps


@pytest.mark.parametrize("spelling", ["{} == 1", "{}"], ids=["conditions", "predicates"])
@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("~{a}", "11110000"),
        ("{a} & {b}", "00000011"),
        ("{a} | {b}", "00111111"),
        ("{a} ^ {b}", "00111100"),
        ("({a} -> {b})", "11110011"),
        ("{a} <-> {b}", "11000011"),
        ("{a} ^ {b} ^ {c}", "01101001"),
        ("at_least(2, {a}, {b}, {c})", "00010111"),
        ("~{a} & {b}", "00110000"),
        ("{a} ^ {b} & {c}", "00011110"),
        ("{a} | {b} ^ {c}", "01101111"),
        ("({a} | {b} -> {c})", "11010101"),
        ("({a} <-> {b} -> {c})", "00101101"),
    ],
)
def test_truth_tables_and_precedence(formula, truth, spelling):
    rules = RuleSet.parse("+1 to y if " + formula.format(**{v: spelling.format(v) for v in "abc"}))
    rows = [dict(zip("abc", bits, strict=True)) for bits in itertools.product([0, 1], repeat=3)]
    assert rules.predict(rows).tolist() == list(map(int, truth))
    assert [rules.predict(row)[0] for row in rows] == list(map(int, truth))


@pytest.mark.parametrize(
    ("condition", "on_missing", "on_unseen"),
    [
        ('x > "a"', 0, 0),
        ('x <= "b"', 0, 0),
        ('x == "a"', 0, 0),
        ('x in {"a", "b"}', 0, 0),
        ('x != "a"', 0, 1),
        ('x not in {"a", "b"}', 0, 1),
        ('~(x > "a")', 1, 1),
        ('~(x == "a")', 1, 1),
        ("x is missing", 1, 0),
    ],
)
def test_missing_values_and_unseen_categories(condition, on_missing, on_unseen):
    rules = RuleSet.parse(f'@column x: category {{"a", "b"}}, ordered\n+1 to y if {condition}')
    with pytest.warns(SyllogWarning):
        assert rules.predict({"x": [None, "new"]}).tolist() == [on_missing, on_unseen]


def test_long_sets_match_like_short_ones():
    members = ", ".join(str(n) for n in range(0, 600, 2))
    categories = ", ".join(str(n) for n in range(600))
    rules = RuleSet.parse(
        f"@column c: category {{{categories}}}, has missing\n"
        f"+1 to y if x in {{{members}}}\n+2 to y if c not in {{{members}}}"
    )
    frame = pd.DataFrame({"x": [598, 599, np.nan], "c": [598, 599, np.nan]})
    assert rules.predict(frame).tolist() == [1, 2, 0]
    assert [rules.predict(row)[0] for row in frame.to_dict("records")] == [1, 2, 0]


@pytest.mark.parametrize("n_classes", [2, 12])
def test_results_do_not_depend_on_the_batch(n_classes, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "c": rng.choice(["a", "b", "c"], 200)})
    rules = RuleSet.parse(
        "\n".join(
            f'{rng.normal()} to {at % n_classes} if x > {rng.normal()} & c != "{"abc"[at % 3]}"'
            for at in range(30)
        )
    )
    labels, proba = rules.predict_with_proba(frame)
    np.testing.assert_allclose(proba, softmax(rules.scores(frame), axis=1), rtol=1e-14)
    assert np.array_equal(labels, proba.argmax(axis=1))
    assert np.array_equal(labels, rules.predict(frame))
    singles = [rules.predict_proba(row) for row in frame.to_dict("records")]
    assert np.array_equal(np.vstack(singles), proba)
    for size in (1, 7):
        monkeypatch.setattr(evaluator, "CHUNK_ROWS", size)
        assert np.array_equal(rules.predict_proba(frame), proba)


@pytest.mark.parametrize("seed", range(30))
def test_one_row_of_graded_truths_equals_its_row_in_a_batch(seed):
    rules = graded.rule_set(seed)
    frame = pd.DataFrame(graded.nested_bounds(seed, 8, 4)[2][0], columns=graded.INPUTS)
    frame.iloc[0, 0] = None
    singles = [rules.predict_proba(row) for row in frame.to_dict("records")]
    assert np.array_equal(np.vstack(singles), rules.predict_proba(frame))
    heads = [rules.predicate_bounds(row) for row in frame.to_dict("records")]
    for head, bounds in rules.predicate_bounds(frame).items():
        assert np.array_equal(np.hstack([each[head] for each in heads]), bounds)


def test_one_row_of_any_kind_of_model_needs_no_table(monkeypatch):
    rules = RuleSet.parse("""
        0.75 :: x > 0.1 & p & day > 2024-01-01 -> a
        b -> a
        a & c == "k" & flag -> b
        +4 to y if b
    """)
    row = {"x": np.float32(0.1), "p": 0.75, "day": pd.Timestamp("2024-01-02"), "c": np.str_("k")}
    with pytest.raises(SyllogError, match=r"'flag' holds 2 where"):
        rules.predict(row | {"flag": 2})
    monkeypatch.delattr(evaluator.Evaluator, "chunks")
    assert rules.predict(row | {"flag": np.True_}).tolist() == [2]
    assert rules.predict(row | {"flag": True, "day": pd.NaT}).tolist() == [0]
    assert rules.predicate_bounds(row | {"flag": True})["a"] == (0.5, 0.75)


def test_memory_is_the_output_and_one_chunk():
    rules = RuleSet.parse('@column c: category {1, 2}\n+1 to "a" if x > 0 & c == 2 & p')
    n = 1_000_000
    data = {"x": np.ones(n, np.float32), "c": np.full(n, 2), "p": np.ones(n, bool)}
    tracemalloc.start()
    proba = rules.predict_proba(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < proba.nbytes + 6e6


def test_float32_compares_as_float64():
    rules = RuleSet.parse("+1 to y if x > 0.1\n+2 to y if x == 0.1\n+4 to y if x < 1e300")
    assert rules.predict({"x": np.array([0.1], np.float32)}).tolist() == [5]
    assert rules.predict({"x": np.float32(0.1)}).tolist() == [5]
    assert rules.predict({"x": 0.1}).tolist() == [6]


def test_extreme_scores_do_not_overflow():
    rules = RuleSet.parse('+1e300 to "a", -1e300 to "b" if x > 0\n+50 to "b"')
    proba = rules.predict_proba({"x": [1, 0]})
    assert proba[0].tolist() == [1, 0]
    assert proba[1, 0] == pytest.approx(np.exp(-50), rel=1e-12, abs=0)


def test_the_threshold_decides():
    text = '@target y: classes {{"no", "yes"}}, threshold {}\n-1 to "yes"'  # p = 0.269
    assert RuleSet.parse(text.format(0.25)).predict({"x": 0}).tolist() == ["yes"]
    assert RuleSet.parse(text.format(0.3)).predict({"x": 0}).tolist() == ["no"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_columns_match_by_name(frame):
    data = {"job": ["clerk", "cook"], "other": [1, 2], "income": [None, 5.0], "age": [40, 40]}
    assert MODEL.scores(frame(data)).tolist() == [[0, 1.5], [0, -1]]
    assert MODEL.activations(frame(data)).tolist() == [[1, 1], [0, 0]]


def test_arrays_have_the_columns_x0_x1():
    rules = RuleSet.parse("+1 to y if x1 > 2")
    assert rules.predict(np.array([[9, 0], [0, 9]])).tolist() == [0, 1]
    assert rules.predict(np.empty((0, 2))).shape == (0,)


def test_implications_that_no_score_reads_need_no_columns():
    rules = RuleSet.parse("+1 to y if x > 0\nz > 0 -> p")
    assert rules.predict({"x": [1]}).tolist() == [1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"Age": 1, "income": 1, "job": "cook"}, "no column 'age'; did you mean 'Age'"),
        ({"age": "old", "income": 1, "job": "cook"}, "column 'age' holds the text 'old'"),
    ],
)
def test_a_wrong_column_is_named(row, message):
    with pytest.raises(SyllogError, match=message):
        MODEL.predict(row)


def test_one_warning_gives_each_column_and_count(monkeypatch):
    monkeypatch.setattr(evaluator, "CHUNK_ROWS", 2)
    data = {"age": [None, 1, 2], "income": [None] * 3, "job": ["vet", "cook", "vet"]}
    with pytest.warns(SyllogWarning) as caught:
        MODEL.predict_with_proba(data)
    assert [str(warning.message) for warning in caught] == [
        "column 'age' is missing in 1 row, and never was in training; "
        "column 'job' has an unseen category, such as \"vet\", in 2 rows"
    ]
    assert caught[0].filename == __file__


def test_one_row_warns_too_and_unused_levels_do_not():
    with pytest.warns(SyllogWarning, match="'job' is missing in 1 row"):
        MODEL.predict({"age": 1, "income": 1, "job": None})
    job = pd.Categorical(["clerk"], categories=["vet", "clerk"])
    with warnings.catch_warnings(action="error"):
        assert MODEL.predict(pd.DataFrame({"age": [40], "income": [1], "job": job}))[0] == "bad"


def test_what_cannot_be_predicted_says_why():
    with pytest.raises(SyllogError, match="predict a number"):
        RuleSet.parse("+1 to price").predict_proba({"x": 1})
    with pytest.raises(SyllogError, match="no score rule"):
        RuleSet.parse("a -> b").predict({"a": 1})


def test_importing_loads_nothing_heavy():
    heavy = "{'lark', 'pandas', 'numba', 'torch', 'scipy', 'sklearn', 'pyarrow'}"
    code = f"import sys, syllog.rules; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
