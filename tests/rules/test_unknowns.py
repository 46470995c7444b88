import itertools
import random
import tracemalloc
from datetime import date

import numpy as np
import pytest
from scipy.special import expit, softmax

from syllog import RuleSet, SyllogError, SyllogWarning
from syllog.rules import Bounds, limits
from syllog.rules.links import probability_bounds
from tests.rules import graded

VALUES = {
    "x": [None, *np.arange(-0.5, 3, 0.5).tolist()],
    "c": [None, "p", "q", "never seen"],
    "d": [None, *(date(2024, 1, day) for day in (1, 2, 3))],
    "f": [None, False, True],
}
CONDITIONS = [
    *("x > 0", "x <= 1", "x == 1", "0 < x < 2", "x != 2", "x is missing", "~(x >= 2)"),
    *('c == "p"', 'c not in {"p", "q"}', "d > 2024-01-02", "d < 2024-01-02", "f == true"),
]


def random_rules(rng, outputs):
    def body(*extra):
        return f" {rng.choice('&|^')} ".join(rng.sample([*CONDITIONS, *extra], 2))

    lines = [f"0.75 :: {body()} -> h", f"{body()} -> ~h"]
    lines += [f"{rng.uniform(-2, 2):+} to {to} if {body('h', '~h', 'h')}" for to in outputs * 3]
    return RuleSet.parse("\n".join(lines))


def brute_force(rules, rows, unknown):
    fillings = [
        dict(zip(unknown, v, strict=True)) for v in itertools.product(*map(VALUES.get, unknown))
    ]
    predict = rules.predict_proba if rules.classes else rules.predict
    found = predict([row | filling for row in rows for filling in fillings])
    found = found.reshape(len(rows), len(fillings), *found.shape[1:])
    return found.min(axis=1), found.max(axis=1)


@pytest.mark.parametrize("outputs", [["y"], ['"a"'], ['"a"', '"b"', '"c"']])
def test_bounds_match_brute_force_and_stay_sound_past_the_limit(outputs, monkeypatch):
    for seed in range(12):
        rng = random.Random(seed)
        rules, unknown = random_rules(rng, outputs), rng.sample(list(VALUES), rng.randint(0, 3))
        rows = [{name: rng.choice(values) for name, values in VALUES.items()} for _ in range(6)]
        least, most = brute_force(rules, rows, unknown)
        np.testing.assert_array_equal(rules.predict_bounds(rows, unknown), (least, most))
        with monkeypatch.context() as patch:
            patch.setattr(limits, "MAX_COMBINATIONS", 0)
            lower, upper = rules.predict_bounds(rows, unknown)
        assert lower.shape == least.shape
        assert (lower <= least).all()
        assert (most <= upper).all()


def test_bounds_hold_for_unknown_graded_predicates():
    grid = list(itertools.product(np.linspace(0, 1, 9), repeat=2))
    for seed in range(30):
        rules = graded.rule_set(seed)
        lower, upper = rules.predict_bounds({"c": 0.75, "d": 1.0}, unknown=["a", "b"])
        found = rules.predict_proba([{"a": a, "b": b, "c": 0.75, "d": 1.0} for a, b in grid])
        assert ((lower <= found) & (found <= upper)).all()


def test_the_header_says_whether_a_column_can_be_missing():
    text = "@target y: number\n@column x: number{}\n+1 to y if x > 0\n+1 to y if x <= 0 | z > 1"
    for facts, least in (("", 1), (", has missing", 0)):
        lower, upper = RuleSet.parse(text.format(facts)).predict_bounds({"z": 0}, ["x"])
        assert (lower.item(), upper.item()) == (least, 1)


def test_many_unknown_columns_are_quick_and_tight_for_separate_rules():
    rules = RuleSet.parse("\n".join(f"+1 to y if x{at} > 0" for at in range(40)))
    lower, upper = rules.predict_bounds({"x0": [1, 0]}, [f"x{at}" for at in range(1, 40)])
    np.testing.assert_allclose([lower, upper], [[1, 0], [40, 39]], atol=1e-9)


def test_known_columns_warn_with_their_own_counts():
    rules = RuleSet.parse("@target y: number\n@column z: number\n+1 to y if x > 0 & z > 0")
    with pytest.warns(SyllogWarning, match="'z' is missing in 1 row,") as caught:
        rules.predict_bounds({"z": [None, 1]}, ["x"])
    assert len(caught) == 1


def test_a_mistyped_unknown_is_an_error():
    with pytest.raises(SyllogError, match="did you mean 'income'"):
        RuleSet.parse("+1 to y if income > 0").predict_bounds({"age": 1}, ["incom"])


def test_probability_bounds_are_the_softmax_at_the_worst_scores():
    rng = np.random.default_rng(0)
    lower, upper = np.sort(rng.choice([-900.0, -30, -1, 0, 0, 2, 30, 900], (2, 200, 4)), axis=0)
    found = probability_bounds(Bounds(lower, upper), np)
    for at, own in enumerate(np.eye(4, dtype=bool)):
        for bound, worst in zip(
            found, (np.where(own, lower, upper), np.where(own, upper, lower)), strict=True
        ):
            np.testing.assert_allclose(bound[:, at], softmax(worst, 1)[:, at], 1e-12, 1e-30)


def test_bounds_on_many_rows_take_the_memory_of_one_chunk():
    rules = RuleSet.parse("".join(f'+0.1 to "a" if x > {at} & p\n' for at in range(50)))
    data = {"x": np.arange(200_000.0)}
    tracemalloc.start()
    upper = rules.predict_bounds(data, ["p"]).upper
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    np.testing.assert_allclose(upper[:, 1], expit(0.1 * data["x"].clip(max=50)))
