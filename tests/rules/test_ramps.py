"""Ramps, `or missing` and size."""

import itertools
import random
from datetime import date

import numpy as np
import pytest

from syllog import RuleSet, SyllogError
from syllog.learn.constraints.directions import required_signs
from syllog.rules import And, Compare, Not, Ramp, children, format_formula

CODES = '@target y: number\n@read missing {"-999"}\n@column x: number, special {-7}, has missing\n'


@pytest.mark.parametrize(
    ("ramp", "truths"),
    [
        ("0 to 20", [0, 0, 0.25, 1, 1, 0, 0, 0]),
        ("20 to 0", [1, 1, 0.75, 0, 0, 0, 0, 0]),
    ],
)
def test_a_ramp_is_a_line_between_its_ends_and_0_at_every_kind_of_gap(ramp, truths):
    rules = RuleSet.parse(f"{CODES}+2 to y as x goes from {ramp}")
    values = [-1e308, 0, 5, 20, np.inf, None, -7, -999]
    assert rules.activations({"x": values})[:, 0].tolist() == truths
    assert [rules.predict({"x": x})[0] for x in values] == [2 * truth for truth in truths]


def test_a_special_code_counts_for_a_column_that_had_no_rule():
    text = "@target y: number\n@constraint x: special {-7}\n+1 to y as x goes from 5 to 0"
    assert RuleSet.parse(text).predict({"x": [-7, -6]}).tolist() == [0, 1]


def test_ramps_need_no_inference_and_a_row_gets_the_same_bits_alone(monkeypatch):
    rules = RuleSet.parse("""
        +0.7 to y as x goes from 0.1 to 0.9
        -1.3 to y as z goes from 0.7 to 0.2 if x > 0.3 | flagged
        +0.1 to y if z <= 0.5 or missing
        z > 0.6 -> flagged
    """)
    monkeypatch.setattr("syllog.rules.run.evaluator.formula_bounds", None)
    monkeypatch.setattr("syllog.rules.run.evaluator.RowInference", None)
    rows = [{"x": x, "z": z} for x, z in np.random.default_rng(0).random((200, 2)).tolist()]
    batch = rules.predict(rows).tolist()
    monkeypatch.setattr("syllog.rules.run.scoring.as_table", None)
    assert [rules.predict(row)[0] for row in rows] == batch


@pytest.mark.parametrize("name", ["as", "goes", "from", "or"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_column_may_be_named_like_a_keyword(name, version):
    rules = RuleSet.parse(f"""@syllog format {version}
        @target {name}: number
        +1 to {name} if 1 < {name} <= 3 | {name} is missing
        +4 to {name} as {name} goes from 0 to 8 if {name} > 1 or missing
        @column {name}: number, has missing
        @end""")
    assert RuleSet.parse(str(rules)).predict({name: [1, 2, None]}).tolist() == [0, 2, 1]


def test_a_ramp_comes_first_however_it_was_written():
    rules = RuleSet.parse("+1 to y if z > 1 & x goes from 0 to 2")
    assert rules.conditions == [And((Ramp("x", 0, 2), Compare("z", ">", 1)))]
    assert "+1 to y as x goes from 0 to 2 if z > 1\n" in str(rules)


def test_another_logic_leaves_a_ramp_and_or_missing_whole():
    rules = RuleSet.parse("+1 to y as x goes from 0 to 2 if (z > 1 or missing) & p")
    assert "as x goes from 0 to 2 if ((z > 1 or missing) & p, product)" in str(
        rules.with_logic("product")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("as x goes from 1 to 1.0", "two different ends"),
        ("as x goes from 1 to inf", "finite distance"),
        ("as x goes from 1 to 2024-01-01", "two numbers or two dates"),
        ('as x goes from "a" to "b"', "two numbers or two dates"),
        ("as x goes from 0 to 1 if z goes from 0 to 1", "line 1: .* at most one ramp"),
        ("if ~(x goes from 0 to 1)", "at most one ramp"),
        ('as x goes from 0 to 1 if x == "a"', "needs numbers or dates"),
        ("if z > 1 as x goes from 0 to 1", "a ramp comes before `if`"),
        ("as x > 1", "expected 'goes'"),
        ("as x goes 0 to 1", "expected 'from'"),
        ("if x > 1 or z > 1", r"write \| for or"),
        ("if flag or missing", "follows a comparison"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SyllogError, match=message):
        RuleSet.parse(f"+1 to y {text}")


@pytest.mark.parametrize(
    ("clauses", "size"),
    [
        ("as x goes from 0 to 1", 1),
        ("as x goes from 0 to 1 if 1 < z <= 2 or missing", 2),
        ("if x > 1 | z is missing", 2),
        ("if z > 1 | x > 1 or missing", 2),
        ("if x in {1, 2, 3, 4}", 1),
        ("if x not in {1, 2, 3, 4, 5} or missing", 2),
        ("if at_least(2, x > 1, z > 1, p)", 3),
        ("if p\nx > 1 & z > 1 -> p", 3),
    ],
)
def test_size(clauses, size):
    assert RuleSet.parse(f"+3 to y\n+1 to y {clauses}").size == size


def test_simplifying_adds_no_negation():
    def negations(formula):
        inner = set().union(*map(negations, children(formula)))
        return inner | {format_formula(formula)} if isinstance(formula, Not) else inner

    tests = ["~(x > 5)", "~(x <= 1)", "~(x == 3)", "~(1 < x <= 3)", "~(3 < x <= 4)", "x is missing"]
    for chosen, op in itertools.product(itertools.combinations(tests, 2), "&|"):
        (condition,) = RuleSet.parse(f"+1 to y if {f' {op} '.join(chosen)}").conditions
        assert negations(condition) <= set(chosen)


@pytest.mark.parametrize("outputs", [["y"], ['"a"', '"b"'], ['"a"', '"b"', '"c"']])
def test_bounds_over_unknown_ramps_match_a_fine_grid(outputs):
    grid = [None, -7, *(x + step for x in range(-8, 6) for step in (-1e-9, 0, 1e-9))]
    grid += np.linspace(-2, 4, 97).tolist()
    for seed in range(6):
        rng = random.Random(seed)
        lines = [
            "{:+} to {} as {} goes from {} to {} {}".format(
                round(rng.uniform(-3, 3), 2),
                output,
                rng.choice("xxz"),
                *rng.sample([-7, -2, 0, 1, 4], 2),
                rng.choice(["", "", "if x > 2", "if z <= 1 or missing", "if k > 0"]),
            )
            for output in outputs * 2
        ]
        kind = "number" if outputs == ["y"] else f"classes {{{', '.join(outputs)}}}"
        header = [f"@target y: {kind}", "@column x: number, special {-7}, has missing"]
        rules = RuleSet.parse("\n".join([*header, *lines]))
        x, z = np.array(list(itertools.product(grid, grid)), float).T
        predict = rules.predict_proba if rules.classes else rules.predict
        found = predict({"x": x, "z": z, "k": np.ones(len(x))})
        lower, upper = rules.predict_bounds({"k": [1], "x": [0], "z": [0]}, ["x", "z"])
        np.testing.assert_allclose(lower[0], found.min(axis=0), atol=1e-7)
        np.testing.assert_allclose(upper[0], found.max(axis=0), atol=[1e-7, 0.02][len(outputs) > 2])
        assert (upper[0] >= found.max(axis=0) - 1e-12).all()


def test_a_middle_class_peaks_inside_a_ramp():
    rules = RuleSet.parse("""
        +2 to "low", -2 to "high", +1 to "mid"
        -4 to "low", +4 to "high" as x goes from 0 to 1
    """)
    peak = np.e / (2 + np.e)
    assert peak <= rules.predict_bounds({"k": [1]}, ["x"]).upper[0, 2] < peak + 1e-3


def test_bounds_hold_where_ramps_meet_in_an_implication():
    rules = RuleSet.parse("+1 to y if ~p\nx goes from 0 to 1 ^ x goes from 1 to 0 -> p")
    assert rules.predict({"x": 0.5})[0] == 1
    assert np.ravel(rules.predict_bounds({"k": [1]}, ["x"])) == pytest.approx([0, 1])


def test_an_audit_grades_a_range_and_reasons_back_to_a_ramp():
    rules = RuleSet.parse("temp goes from 37 to 39 -> fever")
    assert rules.audit({"temp": 38.5})["fever"] == (0.75, 0.75)
    assert rules.audit({"temp": (37.5, 41)})["fever"] == (0.25, 1)
    assert rules.audit({"temp": None})["fever"] == (0, 1)
    assert rules.audit({"fever": 0.25})["temp goes from 37 to 39"] == (0, 0.25)


@pytest.mark.parametrize("gap", ["#N/A", "-"])
def test_a_spreadsheet_gap_is_no_evidence(gap):
    rules = RuleSet.parse('status == "sick" -> admit\n~admit -> discharge')
    assert rules.audit({"status": gap})["discharge"] == (0, 1)


def test_a_kept_ramp_has_a_direction():
    rules = RuleSet.parse("""
        +3 to y as x goes from 0 to 1
        +2 to y as x goes from 1 to 0 if z > 1
        +1 to y as z goes from 0 to 1
    """)
    columns = {name: domain.column for name, domain in rules.domains.items()}
    assert required_signs(rules, {"x": -1}, columns) == [-1, 1, 0]


@pytest.mark.parametrize(
    ("options", "code", "other"),
    [
        ('missing {"01.01.1900"}', date(1900, 1, 1), date(1900, 1, 2)),
        ('missing {"31.12.9999"}', date(9999, 12, 31), date(9999, 12, 30)),
        ('missing {"01/01/1900"}', date(1900, 1, 1), date(1900, 1, 2)),
        ('missing {"19000101"}', date(1900, 1, 1), date(1900, 1, 2)),
        ('missing {"1 Jan 1900"}', date(1900, 1, 1), date(1900, 1, 2)),
        ('missing {"01/02/1900"}, date_order "mdy"', date(1900, 1, 2), date(1900, 2, 1)),
        ('missing {"999%"}', 9.99, 999),
        ('missing {"$9,999"}', 9999, 9.999),
        ('missing {"9.999"}, decimal ","', 9999, 9.999),
    ],
)
def test_a_stored_missing_code_is_missing_in_any_spelling(options, code, other):
    kind = "date" if isinstance(code, date) else "number"
    rules = RuleSet.parse(f"""@target y: number
        +1 to y if x is missing
        @read {options}
        @column x: {kind}, has missing""")
    assert rules.predict({"x": [code, other]}).tolist() == [1, 0]
    assert rules.predict({"x": code}).tolist() == [1]
