"""Reasons by column name no column twice, and each is true of its row."""

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError
from syllog.cli import main

NAMES = list("abcd")
WORDED = RuleSet.parse("""
    @target risk: classes {"bad", "good"}, "bad" above 0.5
    -1 to "bad"
    +3 to "bad" if income <= 20 or missing  # covers 30%
    @column income: number, special {-7}, has missing
    @reason income: text "An income of {value} is too low", code "07", special "No income on file"
""")


def rows(rng, n=80):
    X = pd.DataFrame(rng.integers(0, 10, (n, 4)), columns=NAMES).astype(float)
    return X.mask(rng.random(X.shape) < 0.1)


def named(found, row):
    return found.filter(like="_column").iloc[row].dropna().tolist()


@pytest.mark.parametrize("seed", range(10))
def test_each_reason_is_the_rows_value_and_raises_its_score_in_that_order(seed):
    rng = np.random.default_rng(seed)
    forms = ["if {} > {}", "if {} <= {} or missing", "as {} goes from {} to 12"]
    lines = [
        f'{rng.normal():+.3f} to "bad" ' + rng.choice(forms).format(name, rng.integers(1, 8))
        for name in rng.choice(NAMES, 9)
    ]
    rules, X = RuleSet.parse("\n".join(lines)), rows(rng)
    found = rules.reasons(X, 4, by="column", toward="bad", reference=X)
    for row in range(0, len(X), 8):
        # The recomputation: the row's score, less its mean with other people's values in a column.
        copies = X.iloc[[row] * len(X)].reset_index(drop=True)
        own = rules.scores(copies)[0, 1]
        push = {x: own - rules.scores(copies.assign(**{x: X[x]}))[:, 1].mean() for x in NAMES}
        if max(push.values()) <= 1e-9 and rules.predict(copies)[0] == "bad":
            assert named(found, row)  # It is better than the average, and still declined.
            continue
        assert named(found, row) == sorted((x for x in NAMES if push[x] > 1e-9), key=push.get)[::-1]
        for rank, name in enumerate(named(found, row), 1):
            value = "missing" if np.isnan(X[name][row]) else int(X[name][row])
            assert found[f"reason_{rank}"][row] == f"{name} is {value}"


@pytest.mark.parametrize("seed", range(10))
def test_a_rule_on_several_columns_names_only_the_parts_that_decide_it(seed):
    rng = np.random.default_rng(seed)
    X, cuts, sign = rows(rng), rng.integers(1, 7, 3), [-1, 1][seed % 2]
    a, b, c = (f"{name} > {cut}" for name, cut in zip("abc", cuts, strict=True))
    text = [f"{a} & {b} & ~({c})", f"{a} | {b} | ~({c})", f"at_least(2, {a}, {b}, ~({c}))"][
        seed % 3
    ]
    rules = RuleSet.parse(f'{sign:+} to "bad" if {text}')
    parts = (X[list("abc")] > cuts) ^ [False, False, True]
    found = rules.reasons(X, 4, by="column", toward="bad", reference=X)
    for row, holds in enumerate(rules.activations(X)[:, 0]):
        deciding = [name for name in "abc" if parts[name][row] == holds]
        assert named(found, row) == (deciding if holds == (sign > 0) else [])


def test_a_decline_of_a_row_above_the_average_is_measured_from_each_columns_best_value():
    rules = RuleSet.parse("""
        @target risk: classes {"bad", "good"}, "bad" above 0.001
        -2 to "bad" as income goes from 0 to 100  # covers 50%
        -3 to "bad" if income is missing          # covers 1%
        +1 to "bad" as debt goes from 0 to 10     # covers 50%
        @reason income: text "Too low"
    """)
    found = rules.reasons({"income": [90, 100, 100], "debt": [1, 1, 0]}, 2, by="column")
    assert found[["reason_1", "reason_2"]].fillna("").to_numpy().tolist() == [
        ["Too low", "debt is 1"],
        ["debt is 1", ""],
        ["income is 100", ""],
    ]


def test_wording_is_used_only_where_it_is_true():
    X = {"income": [10, None, -7, 50]}
    found = WORDED.reasons(X, 1, by="column")
    assert found["reason_1"].tolist() == [
        "An income of 10 is too low",
        "income is missing",
        "No income on file",
        "income is 50",
    ]
    assert found["reason_1_code"].fillna("").tolist() == ["07", "07", "07", ""]
    assert WORDED.with_threshold(0.5, "good").reasons(X, 1, by="column").equals(found)


def test_the_record_survives_the_file_and_the_command_uses_it(tmp_path, capsys):
    rules = WORDED.with_record(purpose='Say "no"\n# politely', owner="Risk")
    assert RuleSet.parse(str(rules)).header.record == rules.header.record
    rules.save(tmp_path / "m.rules")
    (tmp_path / "new.csv").write_text("id,income\n1,10\n")
    files = [str(tmp_path / name) for name in ("m.rules", "new.csv")]
    assert main(["predict", *files, "--reasons", "1", "--by", "column"]) == 0
    last = capsys.readouterr().out.replace('"', "").strip()
    assert last.endswith("An income of 10 is too low,07,income,10")


def test_a_derived_predicate_and_a_model_without_rules():
    rules = RuleSet.parse('t > 38 -> fever\n+2 to "ill" if fever & age > 60  # covers 10%')
    found = rules.reasons({"t": 39, "age": 70}, 2, by="column").iloc[0]
    assert [found["reason_1"], found["reason_2"]] == ["age is 70", "fever is 1"]
    assert RuleSet.parse('+1 to "ill"').reasons({"t": [1]}, by="column").isna().all(axis=None)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"reasons": {"income": {"txt": "Low"}}}, "did you mean 'text'"),
        ({"reasons": {"income": {"code": 7}}}, "quoted text"),
        ({"reasons": "Low"}, "by column"),
        ({"adverse": "poor"}, "not a class"),
        ({"onwer": "Risk"}, "did you mean 'owner'"),
    ],
)
def test_a_mistake_in_the_record_is_named(parts, message):
    with pytest.raises(SyllogError, match=message):
        WORDED.with_record(**parts)
