"""A column has one value, which links its conditions. The tests try every value to compare."""

import pickle
import random
from itertools import product

import pytest

from syllog import RuleSet

# Each condition, and its truth in plain Python. Every cut and every gap between cuts has a value.
TESTS = {
    "x > 2": lambda x: x > 2,
    "x >= 4": lambda x: x >= 4,
    "x <= 2": lambda x: x <= 2,
    "x < 5": lambda x: x < 5,
    "x == 3": lambda x: x == 3,
    "1 < x <= 4": lambda x: 1 < x <= 4,
    "x not in {1, 3}": lambda x: x not in (1, 3),
    "x goes from 1 to 5": lambda x: min(max((x - 1) / 4, 0), 1),
    "x goes from 4 to 2": lambda x: min(max((4 - x) / 2, 0), 1),
    'c == "a"': lambda c: c == "a",
    'c != "b"': lambda c: c != "b",
    'c in {"b", "d"}': lambda c: c in ("b", "d"),
}
NUMBERS = sorted({at / 8 + shift for at in range(49) for shift in (-1e-6, 0, 1e-6)})
VALUES = {"x": NUMBERS, "c": ["a", "b", "d", "other"]}
GAPS = "@target y: number\n@column x: number, has missing\n+1 to y if x > 2\n"


def truth(test, value):
    return 0 if value is None else float(TESTS[test](value))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_the_bounds_on_a_column_are_exactly_those_of_its_possible_values(has_gaps):
    clashes = 0
    for seed in range(45):
        rng, column = random.Random(seed), "xxc"[seed % 3]
        own = [test for test in TESTS if column in test.split()]
        tests = rng.sample(own, min(len(own), 4))
        lines = [f"{t} -> yes{at}\n~({t}) -> no{at}" for at, t in enumerate(tests)]
        rules = RuleSet.parse(GAPS * has_gaps + "\n".join(lines))
        values, evidence = VALUES[column] + [None] * (has_gaps and column == "x"), {}
        for at, test in enumerate(tests[: rng.randint(1, 3)]):
            head, most = rng.choice(["yes", "no"]), rng.choice([0, 0, 0.25, 0.75])
            evidence[f"{head}{at}"] = most
            values = [x for x in values if abs((head == "no") - truth(test, x)) <= most]
        audit = rules.audit(evidence)
        assert bool(audit.contradictions) == (not values), seed
        clashes += not values
        for test in tests if values else ():
            truths = [truth(test, value) for value in values]
            assert audit[test] == pytest.approx((min(truths), max(truths)), abs=1e-5), seed
    assert clashes >= 3


def random_knowledge(seed):
    """Lines, each with a body and the head that it supports, and evidence on some heads."""
    rng, crisp = random.Random(seed), [test for test in TESTS if "goes" not in test]
    lines = {}
    for at in range(6):
        tests = rng.sample([rng.choice(crisp[:-3]), rng.choice(crisp[-3:])], rng.choice([1, 1, 2]))
        body = [(test, rng.random() < 0.6) for test in tests]
        text = " & ".join(test if sign else f"~({test})" for test, sign in body)
        lines[f"{text} -> h{at}"] = body, f"h{at}"
    return lines, {f"h{at}": 0 for at in range(6) if rng.random() < 0.5}


def holds(body, world):
    return all(truth(test, world["c" if '"' in test else "x"]) == sign for test, sign in body)


def worlds_of(lines, false_heads):
    every = ({"x": x / 2, "c": c} for x, c in product(range(13), VALUES["c"]))
    bodies = [body for body, head in lines if head in false_heads]
    return [world for world in every if not any(holds(body, world) for body in bodies)]


def test_bounds_and_conflicts_hold_for_all_values_of_two_columns():
    linked = 0
    for seed in range(45):
        lines, evidence = random_knowledge(seed)
        audit = RuleSet.parse("\n".join(lines)).audit(evidence)
        worlds = worlds_of(lines.values(), evidence)
        for (body, head), world in product(lines.values(), worlds):
            assert head in evidence or audit[head][0] <= holds(body, world) <= audit[head][1]
        for found in audit.contradictions:
            linked += bool(found.columns)
            kept = [rule for line, rule in lines.items() if line[-2:] in found.evidence]
            assert len(kept) == len(found.rules)
            assert not worlds_of(kept, found.evidence)
            assert all(worlds_of(kept, {*found.evidence} - {x}) for x in found.evidence), seed
    assert linked >= 3


def test_each_way_to_settle_holds_for_every_value_that_it_allows():
    checked = 0
    for seed in range(15):
        lines, evidence = random_knowledge(seed)
        audit = RuleSet.parse("\n".join(lines)).audit(evidence)
        worlds = worlds_of(lines.values(), evidence)
        for body, head in lines.values() if worlds else ():
            ways = audit.would_settle(head)
            for way in ways:
                checked += 1
                allowed = [world for world in worlds if holds(way.evidence.items(), world)]
                assert {holds(body, world) for world in allowed} == {way.verdict == "true"}
            if audit.verdict(head) == "unknown":
                possible = {str(holds(body, world)).lower() for world in worlds}
                assert {way.verdict for way in ways} == possible
    assert checked >= 30


LOANS = RuleSet.parse("""
    age > 18 -> adult
    ~(age > 65) -> ~pensioner
    ~(age <= 30) -> ~student
""")


def test_the_trail_names_the_condition_that_decided_another():
    audit = LOANS.audit({"pensioner": True})
    assert (audit["adult"], audit["student"]) == ((1, 1), (0, 0))
    step = audit.trail("age > 18")[0]
    assert (step.kind, step.reads) == ("column", ("age > 65",))
    assert "because age > 65 is true" in audit.to_text("adult")
    assert str(pickle.loads(pickle.dumps(audit))) == str(audit)


def test_a_conflict_names_the_column():
    audit = LOANS.audit({"pensioner": True, "student": True})
    (found,) = audit.contradictions
    assert (found.evidence, found.columns) == (("pensioner", "student"), ("age",))
    assert found.rules == ("~(age <= 30) -> ~student", "~(age > 65) -> ~pensioner")
    assert str(audit).endswith("age has exactly one value")


def test_a_column_may_lack_a_value_only_where_the_rules_allow_for_that():
    text, neither = "x > 2 -> high\nx <= 2 -> low\n", {"high": 0, "low": 0}
    assert RuleSet.parse(text).audit(neither).contradictions
    assert not RuleSet.parse(GAPS + text).audit(neither).contradictions
    rules = RuleSet.parse(text + "x is missing -> gap")
    assert rules.audit(neither)["gap"] == (1, 1)
    assert rules.audit(neither | {"x": (0, 9)}).contradictions
    hidden = rules.audit({"x": None, "low": 0})
    assert (hidden["high"], hidden.contradictions) == ((0, 1), [])


def test_a_category_that_the_header_lacks_is_no_contradiction():
    header = '@target y: number\n@column c: category {"a", "b"}\n+1 to y if c == "b"\n'
    rules = RuleSet.parse(header + 'c == "a" -> h')
    assert rules.audit({"h": 0})['c == "b"'] == (1, 1)
    with pytest.warns(UserWarning, match="'c'"):
        assert not rules.audit({"h": 0, "c": "z"}).contradictions


WARD = "spo2 < 92 -> admit\nspo2 < 85 -> admit\nspo2 is missing -> measure\n"


@pytest.mark.parametrize(
    ("text", "evidence", "name", "expected"),
    [
        (WARD, {"spo2": None}, "admit", ["true if spo2 < 92", "false if spo2 >= 92"]),
        (WARD, {}, "measure", ["true if spo2 is missing", "false if spo2 is not missing"]),
        ("x > 2 & x is missing -> h", {"x": None}, "h", ["false if x is not missing"]),
        ("p -> h\np is missing -> gap", {"p": None}, "h", ["true if p", "false if not p"]),
        ("t goes from 9 to 5 -> h", {}, "h", ["true if t <= 5", "false if t >= 9"]),
        ("t goes from 5 to 9 -> h", {"t": (6, 20)}, "h", ["true if t >= 9", "false if t == 6"]),
        (
            GAPS + "x > 2 -> h\nx <= 2 -> h",
            {},
            "h",
            ["true if x > 2", "true if x <= 2", "false if x is missing"],
        ),
    ],
)
def test_what_a_column_must_show_is_said_in_its_own_values(text, evidence, name, expected):
    ways = RuleSet.parse(text).audit(evidence).would_settle(name)
    assert [way.text for way in ways] == expected
