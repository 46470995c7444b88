import itertools

import numpy as np
import pytest

from syllog import SyllogError, SyllogWarning
from syllog.rules import Bounds, Implication, Predicate, RuleSet, limits
from syllog.rules.logic.intervals import infer
from syllog.rules.logic.strata import stratify


def bounds(text, **row):
    found = RuleSet.parse(text).predicate_bounds(row)
    return {head: (lower.item(), upper.item()) for head, (lower, upper) in found.items()}


def test_confidence_lowers_only_the_lower_bound():
    assert bounds("0.75 :: a & b -> h", a=0.875, b=0.75) == {"h": (0.375, 0.625)}


def test_several_rules_combine_by_the_largest():
    assert bounds("a -> h\n0.5 :: b -> h", a=0.25, b=0.625) == {"h": (0.25, 0.625)}


def test_an_absent_input_is_unknown_and_a_missing_one_is_false():
    assert bounds("a & b -> h\n~b -> g", a=0.75) == {"h": (0, 0.75), "g": (0, 1)}
    assert bounds("a & b -> h\n~b -> g", a=0.75, b=None) == {"h": (0, 0), "g": (1, 1)}


def test_a_negated_head_lowers_the_upper_bound_and_a_contradiction_shows():
    assert bounds("0.75 :: wheels -> ~animal", wheels=1) == {"animal": (0, 0.25)}
    assert bounds("wheels -> ~animal\nfur -> animal", wheels=1, fur=1) == {"animal": (1, 0)}


def test_a_score_rule_takes_the_lower_bound():
    rules = RuleSet.parse("0.75 :: x > 0 -> h\n+4 to y if h\n+8 to y if ~h")
    assert rules.predict({"x": [1, 0]}).tolist() == [3, 8]


def test_prediction_names_an_input_that_nothing_gives():
    with pytest.warns(SyllogWarning, match="'part_2', so it is unknown"):
        assert RuleSet.parse("+1 to y if part_1 & part_2").predict({"part_1": 1}).tolist() == [0]


@pytest.mark.parametrize(("slip", "meant"), [("smokr", "smoker"), ("AT_RISK", "at_risk")])
def test_a_mistyped_predicate_does_not_switch_its_rule_off(slip, meant):
    rules = RuleSet.parse(f"age > 60 -> at_risk\n+1 to y if {slip}")
    with pytest.raises(SyllogError, match=f"{slip!r}; did you mean {meant!r}"):
        rules.predict({"smoker": True, "age": 70})


def test_an_input_must_be_a_truth_value():
    with pytest.raises(SyllogError, match="'age' holds 40 where the rules need a truth value"):
        bounds("age -> h", age=40)


def test_a_boolean_column_of_the_header_is_needed():
    with pytest.raises(SyllogError, match="no column 'smoker'"):
        RuleSet.parse("@column smoker: boolean\n+1 to y if smoker").predict({"x": 1})


def test_cycles_reach_the_least_fixed_point_in_any_order():
    lines = ["0.75 :: seed -> a", "0.875 :: a -> b", "b -> a", "~b -> c", "d -> d"]
    for order in itertools.permutations(lines):
        found = bounds("\n".join(order), seed=1)
        assert found == {"a": (0.75, 1), "b": (0.625, 1), "c": (0, 0.375), "d": (0, 0)}


def test_random_cycles_match_plain_iteration():
    rng = np.random.default_rng(0)
    for _ in range(40):
        rules = [(*rng.integers(8, size=2), rng.integers(2), rng.integers(6)) for _ in range(12)]
        truth = [0.0] * 6 + [0.75, 0.125]
        for _ in range(60):
            for a, b, is_or, head in rules:
                body = min(1, truth[a] + truth[b]) if is_or else truth[a] + truth[b] - 1
                truth[head] = max(truth[head], body)
        text = "\n".join(f"p{a} {'&|'[is_or]} p{b} -> p{head}" for a, b, is_or, head in rules)
        row = {f"p{at}": 0.0 for at in range(6)} | {"p6": 0.75, "p7": 0.125}
        for head, found in bounds(text, **row).items():
            assert found == (truth[int(head[1])],) * 2


def test_rounding_does_not_feed_a_cycle():
    grid = np.linspace(0, 1, 101)
    found = RuleSet.parse("(h | a) & b -> h").predicate_bounds({"a": grid, "b": grid[::-1]})
    assert not found["h"].upper.any()


def test_a_cycle_that_barely_rises_is_an_error(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SWEEPS", 100)
    assert bounds("h | a -> h", a=0.03) == {"h": (1, 1)}
    with pytest.raises(SyllogError, match="still rises"):
        bounds("h | a -> h", a=1e-9)


def test_a_long_ring_needs_no_recursion():
    ring = [Implication(Predicate(f"p{(at + 1) % 1200}"), f"p{at}") for at in range(1200)]
    found = RuleSet([*ring, Implication(Predicate("a"), "p7")]).predicate_bounds({"a": 0.5})
    assert {lower.item() for lower, _ in found.values()} == {0.5}


@pytest.mark.parametrize(
    "text",
    ["~a -> a", "a -> b\n~b -> ~a", "~a -> b\n~b -> a", "a ^ x -> b\nb -> a", "(a -> x) -> a"],
)
def test_a_cycle_through_negation_is_refused(text):
    with pytest.raises(SyllogError, match=r"line \d: .* cycle through negation"):
        RuleSet.parse(text)


def test_torch_gives_the_same_bounds_with_gradients():
    torch = pytest.importorskip("torch")
    rules = RuleSet.parse("""
        0.9 :: at_least(2, a, b, c) | (a ^ b) -> p
        p & (a <-> c) -> q
        q & (b -> c) -> p
        0.5 :: a -> ~q
        a -> ~r
    """)
    strata = stratify(rules.implications)
    values = np.sort(np.random.default_rng(0).random((3, 2, 50)), axis=1)
    tensor = torch.tensor(values, requires_grad=True)

    def run(inputs, xp):
        known = {Predicate(name): Bounds(*x) for name, x in zip("abc", inputs, strict=True)}
        return infer(strata, known, xp)

    expected, found = run(values, np), run(tensor, torch)
    for head in map(Predicate, "pqr"):
        np.testing.assert_allclose(torch.stack(found[head]).detach().numpy(), expected[head])
    found[Predicate("q")].lower.sum().backward()
    assert tensor.grad.abs().sum() > 0


def test_an_absent_predicate_may_be_named_like_a_head_that_is_in_use():
    rules = RuleSet.parse("risk_a -> risk_c\nrisk_b -> risk_c\n+1 to y if risk_c")
    with pytest.warns(SyllogWarning, match="'risk_b', so it is unknown"):
        assert rules.predict({"risk_a": 1}).tolist() == [1]
