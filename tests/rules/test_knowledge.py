"""Facts, open heads, several heads and exclusion: their text, and every way of running them."""

import numpy as np
import pytest

from syllog import RuleSet, SyllogError, SyllogWarning

PETS = """
    meows -> cat & ~fish
    0.8 :: barks -> dog
    cat -> ~dog
    dog -> ~cat
    0.9 :: tame
    ~wild
    @open wet
    rain -> wet
    +1 to y if cat
    +2 to y if ~dog
    +4 to y if tame & ~wild
    +8 to y if ~wet
    +16 to y if wet
"""
# The same with a cycle of support around the exclusion.
TAXONOMY = PETS + "cat -> pet\ndog -> pet\npet & rain -> cat\n+32 to y if ~pet"
ROWS = {"meows": [1, 0, 1, 0, 0.5], "barks": [0, 1, 1, 0, 0.75], "rain": [0, 0, 1, 1, 0.25]}


@pytest.mark.parametrize("text", [PETS, "rain", "0 :: rain", "0 :: ~a", "`a b` & ~open  # why"])
def test_the_statements_print_and_parse_back(text):
    rules = RuleSet.parse(text)
    assert RuleSet.parse(str(rules)) == rules
    assert str(RuleSet.parse(str(rules))) == str(rules)


def test_several_heads_are_a_rule_for_each():
    apart = RuleSet.parse("0.8 :: a | b -> c\n0.8 :: a | b -> ~d")
    assert RuleSet.parse("0.8 :: a | b -> c & ~d") == apart
    assert RuleSet.parse("0.8 :: a | b -> c, ~d") == apart


def test_prediction_by_hand():
    expected = [1 + 2 + 3.6, 3.6, 1 + 2 + 3.6 + 16, 2 + 3.6 + 16, 0.5 + 1 + 3.6 + 4]
    assert RuleSet.parse(PETS).predict(ROWS) == pytest.approx(expected)
    assert RuleSet.parse("0.5 :: a\n+2 to y if a").predict({"x": [1, 2]}).tolist() == [1, 1]


def test_an_open_head_is_unknown_without_a_cause():
    assert RuleSet.parse("rain -> wet").audit({"rain": 0}).verdict("wet") == "false"
    rules = RuleSet.parse("rain -> wet\n@open wet")
    assert [rules.audit({"rain": x})["wet"] for x in (0, 1)] == [(0, 1), (1, 1)]


def test_exclusion_works_both_ways_and_facts_run_backwards():
    rules = RuleSet.parse("cat -> ~dog\ndog -> ~cat")
    assert rules.audit({"cat": 1})["dog"] == rules.audit({"dog": 1})["cat"] == (0, 0)
    assert rules.audit({"cat": 0})["dog"] == (0, 1)
    assert RuleSet.parse("~wet\nrain -> wet").audit({})["rain"] == (0, 0)


def test_prediction_says_that_it_does_not_read_a_head_that_looks_like_an_input():
    rules = RuleSet.parse("cat -> ~dog\ndog -> ~cat\n+1 to y if cat & x > 0")
    with pytest.warns(SyllogWarning, match="'cat' is a head, so its column is not read"):
        rules.predict({"cat": 1, "x": 1})


@pytest.mark.parametrize("text", [PETS, TAXONOMY, "0.5 :: a\n+2 to y if a"])
def test_one_row_and_torch_agree_with_prediction(text):
    pytest.importorskip("torch")
    from syllog.nn import JLNNLayer

    rules = RuleSet.parse(text)
    expected = rules.predict(ROWS)
    rows = [dict(zip(ROWS, row, strict=True)) for row in zip(*ROWS.values(), strict=True)]
    assert [rules.predict(row)[0] for row in rows] == expected.tolist()
    assert rules.to_torch()(ROWS).tolist() == pytest.approx(expected, abs=1e-4)
    layer = JLNNLayer(rules)
    audit, heads = layer.infer(layer.encode(ROWS))
    assert layer.logits(audit)[:, 0].tolist() == pytest.approx(expected, abs=1e-4)
    bounds = rules.predicate_bounds(ROWS)
    wanted = np.array([bounds[head] for head in layer.heads]).transpose(2, 0, 1)
    assert heads.detach().numpy() == pytest.approx(wanted, abs=1e-6)
    assert layer.to_rules().implications == rules.implications


def test_exports_agree_with_prediction():
    import duckdb
    import pandas as pd

    from syllog.export import to_python, to_sql

    rules, frame = RuleSet.parse(PETS), pd.DataFrame(ROWS)
    expected = rules.predict(frame)
    query = to_sql(rules, table="pets", dialect="duckdb")
    found = duckdb.connect().register("pets", frame).sql(query).df()["prediction"]
    assert found.tolist() == pytest.approx(expected)
    module = {}
    exec(to_python(rules), module)
    assert module["predict"](frame) == pytest.approx(expected)
    with pytest.raises(SyllogError, match="cycle of implications through 'cat'"):
        to_python(RuleSet.parse(TAXONOMY))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rain -> wet\n@open wett", "line 2: @open names 'wett'.*did you mean 'wet'"),
        ("rain -> wet\n@open rain", "an input is open already"),
        ("a -> b | c", "join them with &"),
        ("a | b", "a stated fact is only a name"),
        ("x > 3", "expected '->' and a head"),
        ("~cat -> ~dog\n~dog -> ~cat", "cycle through negation"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(SyllogError, match=message):
        RuleSet.parse(text)
