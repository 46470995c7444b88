"""Audits of random rules that deny heads and test a column, against all their possible worlds."""

import random
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from syllog import RuleSet

INPUTS, HEADS = ["a", "b"], ["h", "i", "j"]
TESTS = {
    "x > 2": lambda x: x > 2,
    "x <= 2": lambda x: x <= 2,
    "x < 5": lambda x: x < 5,
    "x >= 5": lambda x: x >= 5,
    "3 < x <= 6": lambda x: (x > 3) & (x <= 6),
}
# A world is a value of x and a truth for each predicate. A set of worlds is a mask over these.
X, *BITS = np.array(list(product(range(1, 8), *[(0, 1)] * len(INPUTS + HEADS)))).T
TRUTHS = {name: bits == 1 for name, bits in zip(INPUTS + HEADS, BITS, strict=True)}
TRUTHS |= {text: test(X) for text, test in TESTS.items()}
EVERY = np.ones(len(X), bool)
SEEDS = range(160)


class Rule(NamedTuple):
    parts: tuple[tuple[str, bool], ...]
    joiner: str
    head: str
    proves: bool

    def __str__(self):
        body = self.joiner.join(name if sign else f"~({name})" for name, sign in self.parts)
        return f"{body} -> {'' if self.proves else '~'}{self.head}"

    @property
    def fires(self):
        combine = np.all if self.joiner == " & " else np.any
        return combine([TRUTHS[name] == sign for name, sign in self.parts], axis=0)

    @property
    def is_obeyed(self):
        return ~self.fires | (TRUTHS[self.head] == self.proves)


def parsed(rules, opened=()):
    return RuleSet.parse("\n".join([*map(str, rules), *(f"@open {head}" for head in opened)]))


@cache
def case(seed):
    """Rules, open heads, evidence and their audit. A body has at most one condition on x."""
    rng, rules = random.Random(seed), []
    for _ in range(rng.randint(3, 7)):
        at = rng.randrange(len(HEADS))
        pool = [*INPUTS, *HEADS[:at], *[rng.choice(list(TESTS))] * 3]
        names = dict.fromkeys(rng.sample(pool, rng.choice([1, 1, 2])))
        parts = tuple((name, rng.random() < 0.8) for name in names)
        rules.append(Rule(parts, rng.choice([" & ", " | "]), HEADS[at], rng.random() < 0.55))
    opened = [head for head in sorted({rule.head for rule in rules}) if rng.random() < 0.25]
    used = {name for rule in rules for name in [rule.head, *dict(rule.parts)]}
    chances = dict.fromkeys(INPUTS, 0.5) | dict.fromkeys(HEADS, 0.1)
    evidence = {x: rng.randint(0, 1) for x in chances if x in used and rng.random() < chances[x]}
    if used & TESTS.keys() and rng.random() < 0.3:
        evidence["x"] = rng.choice([(1, 1), (4, 4), (7, 7), (1, 4), (3, 7)])
    return rules, opened, evidence, parsed(rules, opened).audit(evidence)


def agreeing(truths):
    return np.all([EVERY, *(TRUTHS[name] == truth for name, truth in truths.items())], axis=0)


def worlds_of(rules, opened, evidence):
    """The worlds that obey the rules and the evidence, in which a closed head needs a cause."""
    low, high = evidence.get("x", (1, 7))
    worlds = agreeing({x: evidence[x] for x in evidence if x != "x"}) & (low <= X) & (high >= X)
    for rule in rules:
        worlds &= rule.is_obeyed
        if rule.proves and rule.head not in [*opened, *evidence]:
            causes = [x.fires for x in rules if x.proves and x.head == rule.head]
            worlds &= ~TRUTHS[rule.head] | np.any(causes, axis=0)
    return worlds


def decided(audit):
    return {name: lower for name, (lower, upper) in audit.items() if lower == upper}


def step_by_step(rules, truths):
    """All that follows by looking at one rule, or at the column, at a time. None if they clash."""
    steps = [(rule.is_obeyed, [rule.head, *dict(rule.parts)]) for rule in rules]
    steps.append((EVERY, [x for x in TESTS if x in truths or any(x in own for _, own in steps)]))
    before, truths = None, dict(truths)
    while truths != before:
        before = dict(truths)
        for allowed, names in steps:
            worlds = allowed & agreeing({x: truths[x] for x in names if x in truths})
            if not worlds.any():
                return None
            seen = {name: set(TRUTHS[name][worlds].tolist()) for name in names}
            truths |= {name: own.pop() for name, own in seen.items() if len(own) == 1}
    return truths


def test_bounds_hold_in_every_world_and_no_single_step_adds_to_them():
    for seed in SEEDS:
        rules, opened, evidence, audit = case(seed)
        worlds, truths = worlds_of(rules, opened, evidence), decided(audit)
        if audit.contradictions:
            assert not worlds.any(), seed
        else:
            assert agreeing(truths)[worlds].all(), seed
            assert step_by_step(rules, truths) == truths, seed


def test_opening_the_heads_never_tells_more():
    for seed in SEEDS:
        rules, _, evidence, audit = case(seed)
        if not audit.contradictions:
            weaker = parsed(rules, {rule.head for rule in rules}).audit(evidence)
            assert not weaker.contradictions, seed
            assert decided(weaker).items() <= decided(audit).items(), seed


def test_an_audit_prints_and_its_ways_are_possible_and_settle_the_verdict():
    checked = 0
    for seed in SEEDS:
        rules, opened, evidence, audit = case(seed)
        text, worlds = str(audit), worlds_of(rules, opened, evidence)
        assert audit.to_dict()["predicates"].keys() == audit.keys()
        for head in {rule.head for rule in rules} if worlds.any() else ():
            for way in audit.would_settle(head):
                checked += 1
                assert f"would be {way.text}" in text
                after = worlds_of(rules, [*opened, *way.evidence], evidence)
                after &= agreeing(way.evidence)
                assert set(TRUTHS[head][after].tolist()) == {way.verdict == "true"}, (seed, way)
    assert checked >= 150


def test_a_conflict_has_no_world_and_no_item_to_spare():
    checked = 0
    for seed in SEEDS:
        rules, _, _, audit = case(seed)
        by_text = {str(parsed([rule])).splitlines()[2]: rule for rule in rules}
        for found in audit.contradictions:
            kept = [by_text[line] for entry in found.rules for line in entry.split("\n")]
            given = {x: audit.trail(x)[0].bounds[0] for x in found.evidence}
            opened = [head for head in HEADS if head not in found.closed]
            assert not (worlds_of(kept, opened, {}) & agreeing(given)).any(), seed
            for item in [*kept, *given]:
                checked += 1
                fewer = {name: truth for name, truth in given.items() if name != item}
                assert step_by_step([x for x in kept if x != item], fewer) is not None, seed
    assert checked >= 60


def test_a_derived_head_refutes_what_would_deny_it():
    pets = RuleSet.parse("meows -> cat\nbarks -> dog\ncat -> ~dog\ndog -> ~cat")
    assert pets.audit({"meows": True}).verdict("barks") == "false"
    club = RuleSet.parse("member -> eligible\nage < 65 -> ~eligible\nage > 30 -> ~eligible")
    (found,) = club.audit({"member": True}).contradictions
    assert (len(found.rules), found.evidence, found.columns) == (3, ("member",), ("age",))


def test_a_head_gives_nothing_back_to_bodies_that_are_known():
    audit = RuleSet.parse("a -> h\nb -> c\nc -> ~h").audit({"a": 1, "b": 0})
    assert {step.kind for step in audit.trail("h")} == {"evidence", "forward"}


def test_opposite_conditions_settle_an_open_head():
    audit = RuleSet.parse("age < 18 -> minor\nage >= 18 -> ~minor\n@open minor").audit({})
    assert str(audit).endswith("would be true if age < 18\n    would be false if age >= 18")


def test_a_conflict_does_not_blame_a_value_when_every_value_would_clash():
    rules = RuleSet.parse("b | x >= 6 -> i\n~b & x <= 6 -> i\n~i")
    (found,) = rules.audit({"x": 2.5}).contradictions
    assert (found.evidence, found.columns) == ((), ("x",))
