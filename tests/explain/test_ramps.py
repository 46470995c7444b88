"""Explanations and exact searches on rules with ramps, against brute force on fine grids."""

import itertools
import random
from datetime import date

import numpy as np
import pandas as pd
import pytest

import syllog
from syllog import RuleSet
from syllog.explain import (
    intervene,
    minimal_sufficient_explanation,
    rule_impact_df,
    suggest_rule_counterfactuals,
)

HEADER = """\
@target y: classes {"no", "yes"}
@column u: number, range 0 to 4, spread 1.5, has missing
@column k: number, range -1 to 20, spread 5, whole, special {-1, 7}
@column c: category {"p", "q"}
"""
SPREADS, STEP = {"u": 1.5, "k": 5}, 0.01
VALUES = {"u": [*np.arange(401) / 100, None], "k": range(-1, 21), "c": ["p", "q"]}
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))


def random_model(seed):
    rng = random.Random(seed)

    def ramp():
        name, ends = rng.choice([("u", [0, 0.5, 1.2, 2, 3.5, 5]), ("k", [0, 2.5, 5, 12, 20])])
        return "{} goes from {} to {}".format(name, *rng.sample(ends, 2))

    def crisp():
        return rng.choice(['c == "p"', "u > 2", "u <= 1 or missing", "k >= 10", "k == -1"])

    lines = [f"{ramp()} -> h", f'{rng.choice([-1, -0.5, 0.5])} to "yes"']
    for _ in range(rng.randint(3, 7)):
        form = rng.choice([f"as {ramp()}"] * 3 + [f"as {ramp()} if {crisp()}", f"if {crisp()}"])
        form = "if h" if rng.random() < 0.1 else form
        lines.append(f'{round(rng.uniform(-2, 2), rng.choice([0, 2])) or 1:+} to "yes" {form}')
    row = {"u": rng.choice([0.123, 1, 2, 3.777, None]), "k": rng.choice([-1, 0, 4, 7, 15])}
    return RuleSet.parse(HEADER + "\n".join(lines)), row | {"c": rng.choice("pq")}, rng


def grid_with(row):
    return pd.concat([GRID, GRID[GRID["u"] == 0].assign(u=row["u"] or np.nan)], ignore_index=True)


def same_as(grid, row, name):
    return (grid[name].isna() if row[name] is None else grid[name] == row[name]).to_numpy()


def costs_of(grid, row, directions, ranges):
    total = 1.0 * ~same_as(grid, row, "c")
    for name, spread in SPREADS.items():
        new, own = grid[name].to_numpy(float), row[name]
        codes = [-1, 7] if name == "k" else []
        step = (new - (np.nan if own is None or own in codes else own)) / spread
        low, high = ranges.get(name, (-9, 99))
        allowed = (low <= new) & (new <= high) & ~np.isin(new, codes)
        allowed &= ~(step * directions.get(name, 0) < 0)
        price = np.where(allowed, np.nan_to_num(np.abs(step), nan=1), np.inf)
        total += np.where(same_as(grid, row, name), 0, price)
    return total


@pytest.mark.parametrize("seed", range(80))
def test_counterfactuals_cost_what_brute_force_pays(seed):
    rules, row, rng = random_model(seed)
    limits = {
        "directions": rng.choice([{}, {}, {"u": 1}, {"k": -1}]),
        "ranges": rng.choice([{}, {}, {"u": (0.7, 3.1)}, {"k": (3, 17.5)}]),
    }
    grid = grid_with(row)
    cost = costs_of(grid, row, **limits)
    cost[rules.predict(grid) == rules.predict(row)[0]] = np.inf

    found = rules.counterfactuals(row, **limits)

    assert found.proved
    assert bool(found) == (cost.min() < np.inf)
    for each in found:
        after = row | each.changes
        assert rules.predict(after)[0] != rules.predict(row)[0]
        paid = costs_of(pd.DataFrame([after]).astype({"u": float}), row, **limits)[0]
        assert each.cost == pytest.approx(paid)
        assert each.cost == pytest.approx(cost.min(), abs=STEP / SPREADS["u"])
        assert isinstance(after["k"], int)
        assert round(each.changes.get("u", 0), 3) == each.changes.get("u", 0)


@pytest.mark.parametrize("seed", range(30))
def test_settling_values_settle_and_none_can_be_spared(seed):
    rules, row, _ = random_model(seed)
    grid = grid_with(row)
    differs = rules.predict(grid) != rules.predict(row)[0]

    def can_differ(held):
        return np.all([differs, *(same_as(grid, row, name) for name in held)], axis=0).any()

    kept = set(rules.explain(row).settled_by)
    assert not can_differ(kept)
    assert all(can_differ(kept - {name}) for name in kept)


@pytest.mark.parametrize(
    ("column", "ramp", "own", "expected"),
    [
        ("number, range 0 to 10, spread 2", "0 to 10", 1.2345, 5.01),  # 5 is a tie.
        ("number, range 0 to 10, spread 2", "0 to 10", 9, 5),
        ("number, range 0 to 10, spread 2", "0 to 0.002", 0, 0.00101),
        ("number, range 0 to 10, spread 2, whole", "0 to 10", 1, 6),
        ("number, range 0 to 10, spread 2, whole, special {6}", "0 to 10", 1, 7),
        ("number, range 0 to 9000000, spread 30000, whole", "0 to 5000000", 17, 2500001),
        ("date", "2024-01-01 to 2024-01-21", date(2023, 5, 1), date(2024, 1, 12)),
    ],
)
def test_a_change_stops_at_the_first_round_value_that_flips(column, ramp, own, expected):
    rules = RuleSet.parse(
        f'@target y: classes {{"no", "yes"}}\n@column x: {column}\n'
        f'-1 to "yes"\n+2 to "yes" as x goes from {ramp}'
    )
    assert rules.counterfactuals({"x": own})[0].changes == {"x": expected}


def test_a_change_among_many_classes_has_to_beat_every_rival():
    rules = RuleSet.parse("""
        @target y: classes {"a", "b", "c"}
        @column x: number, range 0 to 10, spread 2
        +1 to "a"
        +3 to "b" as x goes from 0 to 3
        +7 to "c" as x goes from 0 to 10
    """)
    assert rules.counterfactuals({"x": 0}, "b")[0].changes == {"x": 1.01}
    [found] = suggest_rule_counterfactuals(rules, {"x": 0}, target="class", target_value="c")
    assert (found["changes"], found["verified"]) == ({"x": 4.29}, True)


def test_a_narrow_goal_gets_a_finer_value():
    rules = RuleSet.parse("+300 to y as x goes from 0 to 10")
    [found] = rules.counterfactuals({"x": 1}, at_least=100, at_most=100.01)
    assert 100 <= rules.predict(found.changes)[0] <= 100.01


LOANS = RuleSet.parse("""
    @target y: classes {"good", "bad"}
    @column years: number, range 0 to 40, spread 8, has missing, special {-7}
    @column loan: number, range 0 to 90, spread 9
    @column use: category {"car", "shop"}
    -2 to "bad" as years goes from 0 to 20                   # covers 50%
    +1 to "bad" as loan goes from 10 to 50 if use == "shop"  # covers 10%
""")


@pytest.mark.parametrize(
    ("change", "toward", "text"),
    [
        ({"years": 3}, "bad", ": years is 3, only 15% of the way from 0 to 20"),
        ({"years": 15}, "good", ": years is 15, 75% of the way from 0 to 20"),
        ({"years": 19.99}, "good", ": years is 19.99, over 99% of the way from 0 to 20"),
        ({"years": 30}, "good", ": years is 30, all the way from 0 to 20"),
        ({"years": 0}, "bad", " not met, since years is 0, none of the way from 0 to 20"),
        ({"years": None}, "bad", " not met, since years is missing"),
        ({"years": -7}, "bad", " not met, since years is the special code -7"),
        ({"use": "shop"}, "bad", ': loan is 20, 25% of the way from 10 to 50, and use == "shop"'),
        ({}, "good", ' not met: use == "shop"'),
    ],
)
def test_a_reason_says_how_far_along_the_row_is(change, toward, text):
    row = {"years": 10, "loan": 20, "use": "car"} | change
    rows = pd.DataFrame([row | {"years": 1, "loan": 45}, row, row])
    found = LOANS.reasons(rows, 1, toward=toward)["reason_1"].tolist()
    assert found[1] == found[2] == ("R1" if "years" in change else "R2") + text


def test_a_ramp_behind_a_predicate_is_worded_too():
    rules = RuleSet.parse('temp goes from 37 to 39 -> fever\n+2 to "flu" if fever')
    explanation = rules.explain({"temp": 38.5}, reference={"temp": [36, 37.5]})
    here = "temp is 38.5, 75% of the way from 37 to 39"
    assert explanation.contributions[0].here == here
    assert list(explanation.reasons) == [f"{rules.codes[0]} partly met: fever ({here})"]


def test_interventions_take_a_ramp_at_its_share():
    row = {"years": 5, "loan": 30, "use": "shop"}
    assert "here years is 5, 25% of the way from 0 to 20" in str(LOANS.explain(row))
    assert sorted(rule_impact_df(LOANS, row)["impact"]) == [-0.5, 0.5]
    assert intervene(LOANS, row, prune=0.3).activations.tolist() == [[0, 0.5]]
    found = minimal_sufficient_explanation(LOANS, row | {"years": 2})
    assert found["score_average"] == pytest.approx(-2 * 0.5 + 0.1)
    assert found["kept"] == [0, 1]
    assert found["rules"][0].startswith("less than usual: years goes from 0 to 20")


def test_a_moved_end_is_a_changed_rule():
    old, new = (RuleSet.parse(f"+2 to y as x goes from 0 to {end}") for end in (10, 20))
    found = syllog.diff(old, new, {"x": [0, 5, 30]})
    assert (found.removed, found.added) == ([*old.score_rules], [*new.score_rules])
    assert found.rows.index.tolist() == [1]
