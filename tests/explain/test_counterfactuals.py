import random
from datetime import date

import numpy as np
import pytest

from syllog import RuleSet, SyllogError, SyllogWarning
from tests.explain.small_models import GRID, SPREADS, VALUES, random_model, same_as


def every_cost(row, fixed, directions, ranges, costs):
    """What each row of the grid costs to reach, and which columns differ in it."""
    changed = {name: ~same_as(row, name).to_numpy() for name in VALUES}
    total = np.zeros(len(GRID))
    for name in VALUES:
        if name in SPREADS:
            new = GRID[name].to_numpy(float)
            step = (new - (np.nan if row[name] is None else row[name])) / SPREADS[name]
            low, high = ranges.get(name, (0, 9))
            barred = ~((low <= new) & (new <= high))
        else:
            step = GRID[name].map(VALUES[name].index).to_numpy() - VALUES[name].index(row[name])
            step, barred = np.sign(step) if name == "c" else step, False
        barred = barred | (name in fixed) | (step * directions.get(name, 0) < 0)
        price = np.nan_to_num(np.abs(step), nan=1) * costs.get(name, 1)
        total += np.where(changed[name], np.where(barred, np.inf, price), 0)
    return total, changed


def random_goal(rules, row, rng):
    now, everywhere = rules.predict(row)[0], rules.predict(GRID)
    if rules.classes is None:
        low = now + rng.choice([-2, -1, 0.5, 1])
        return {"at_least": low, "at_most": low + 1}, (low <= everywhere) & (everywhere <= low + 1)
    to = rng.choice(rules.classes)
    goals = [({}, everywhere != now)] * 2 + [({"to": to}, everywhere == to)]
    if len(rules.classes) == 2:
        p = rules.predict_proba(GRID)[:, rules.classes.index(to)]
        goals.append(({"to": to, "at_least": 0.7}, p >= 0.7))
    return rng.choice(goals)


@pytest.mark.parametrize("seed", range(150))
def test_it_finds_what_brute_force_finds(seed):
    (rules, row), rng = random_model(seed), random.Random(seed)
    limits = {
        "fixed": rng.sample(list(VALUES), rng.randint(0, 2)),
        "directions": {name: rng.choice([1, -1]) for name in rng.sample(["a", "b", "grade"], 1)},
        "ranges": rng.choice([{}, {"a": (1.5, 4)}]),
        "costs": {"c": rng.choice([0.3, 1, 2.5])},
    }
    goal, reaches = random_goal(rules, row, rng)
    cost, changed = every_cost(row, **limits)
    cost[~reaches] = np.inf

    found = rules.counterfactuals(row, n=3, **goal, **limits)

    for each in found:
        after = row | each.changes
        [at] = np.flatnonzero(np.all([same_as(after, name) for name in VALUES], axis=0))
        assert each.cost == pytest.approx(cost[at])
        assert each.cost == pytest.approx(cost.min())
        assert each.prediction == rules.predict(after)[0]
        cost[np.all([cost >= 0, *(changed[name] for name in each.changes)], axis=0)] = np.inf
    assert found.proved
    assert len(found) == 3 or cost.min() == np.inf


def changes(text, row, **limits):
    return [each.changes for each in RuleSet.parse(text).counterfactuals(row, **limits)]


@pytest.mark.parametrize(
    ("column", "condition", "row", "limits", "expected"),
    [
        ("number, range 0 to 9, spread 2", "x > 5", 1, {}, 5.01),
        ("number, range 0 to 9, spread 2", "x >= 5", 1, {}, 5),
        ("number, range 0 to 9, spread 2", "5 < x < 5.002", 1, {}, pytest.approx(5.001)),
        ("number, range 0 to 9, spread 2", "x > 5", 1, {"ranges": {"x": (7.5, None)}}, 7.5),
        ("number, range 0 to 9, spread 2", "x > 10", 1, {}, None),
        ("number, range 0 to 9, spread 2", "x > 10", 1, {"ranges": {"x": (0, 20)}}, 10.01),
        ("number, range 0 to 9, spread 2, whole", "5.2 < x < 5.8", 1, {}, None),
        ("number, range -9 to 9, whole, special {-7}", "x < -6", 1, {}, -8),
        ("number, range 0 to 9, whole, has missing", "x is missing", 1, {}, None),
        ("date", "x > 2024-01-31", date(2023, 5, 1), {}, date(2024, 2, 1)),
        ('category {"a", "b", "c"}', 'x != "a"', "a", {"categories": {"x": ["c"]}}, "c"),
        ('category {"a", "b", "c"}', 'x != "a"', "a", {"categories": {"x": "C"}}, "c"),
        (None, 'x != "a"', "a", {}, None),
        (None, 'x != "a"', "a", {"categories": {"x": ["z"]}}, "z"),
        (None, "x", False, {}, True),
    ],
)
def test_a_new_value_is_a_real_one(column, condition, row, limits, expected):
    header = f'@target y: classes {{"n", "y"}}\n@column x: {column}\n' if column else ""
    found = changes(f'{header}-1 to "y"\n+2 to "y" if {condition}', {"x": row}, **limits)
    assert found == ([] if expected is None else [{"x": expected}])


def test_a_scorecard_full_of_ties_needs_to_pass_the_threshold():
    text = '-3 to "y"\n' + "\n".join(f'+1 to "y" if x{at}' for at in range(30))
    [found] = changes(text, {f"x{at}": False for at in range(30)})
    assert len(found) == 4


def test_it_says_where_there_is_none():
    rules = RuleSet.parse('-1 to "y"\n+2 to "y" if age > 30')
    assert (
        str(rules.counterfactuals({"age": 20}, fixed="age"))
        == "No allowed change reaches the goal."
    )


def test_a_range_beyond_the_headers_other_end_is_no_proof_that_nothing_helps():
    text = "@target y: number\n@column x: number, range 0 to 9\n+1 to y if x > 5"
    with pytest.raises(SyllogError, match="is 20 to 9; give both ends"):
        changes(text, {"x": 1}, at_least=1, ranges={"x": (20, None)})


def test_a_model_too_large_to_search_is_refused_and_still_explained(monkeypatch):
    monkeypatch.setattr("syllog.explain.counterfactuals.row_search.MAX_CONDITIONS", 1)
    rules = RuleSet.parse('-1 to "y"\n+2 to "y" if a > 1 & b > 1')
    with pytest.raises(SyllogError, match="at most 1 different conditions"):
        rules.counterfactuals({"a": 0, "b": 0})
    assert "No settling values: an exact search" in str(rules.explain({"a": 0, "b": 0}))


def test_the_time_limit_is_never_taken_for_a_proof():
    rules = RuleSet.parse('-1 to "y"\n+2 to "y" if age > 30')
    with pytest.warns(SyllogWarning, match="limit of 1e-09 seconds"):
        found = rules.counterfactuals({"age": 20}, time_limit=1e-9)
    assert not found.proved
    assert "time limit" in str(found)


@pytest.mark.parametrize(
    ("text", "limits", "message"),
    [
        ("", {"fixed": ["agee"]}, "did you mean 'age'"),
        ("", {"to": "yess"}, "did you mean 'yes'"),
        ("", {"directions": {"age": 2}}, r"give \+1 or -1"),
        ("", {"ranges": {"age": (5, 1)}}, "low end first"),
        ("", {"ranges": {"age": (np.nan, None)}}, "as numbers"),
        ("", {"at_least": 0.9, "at_most": 0.1}, "swap them"),
        ("", {"ranges": {"age": 5}}, r"give \(low, high\)"),
        ("", {"categories": {"age": [1]}}, "limit it with a range"),
        ("", {"costs": {"age": 0}}, "the cost of 'age'"),
        ("", {"at_least": 70}, "a probability"),
        ("", {"n": 0}, "n must be a whole number from 1"),
        ("", {"time_limit": -1}, "time_limit must be a number above 0"),
        ('+1 to "yes" if c == "a"', {"directions": {"c": 1}}, "no order"),
        ('+1 to "yes" if p', {}, "'p' is a graded truth"),
        ('+1 to "yes" if h\nage > 9 | k -> h\nh -> k', {}, "depends on itself"),
        ('+1 to "a"\n+1 to "b"', {"at_least": 0.5}, "more than two classes"),
        ('+1 to "yes" if (h & h, product)\n0.5 :: age > 9 -> h', {}, "product logic"),
    ],
)
def test_what_cannot_be_exact_or_makes_no_sense_is_refused_by_name(text, limits, message):
    with pytest.raises(SyllogError, match=message):
        changes(f'+2 to "yes" if age > 30\n{text}', {"age": 20, "c": "a", "p": 0.4}, **limits)
