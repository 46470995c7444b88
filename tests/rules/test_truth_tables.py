"""Bounds, conflicts and settling evidence on random knowledge bases, against truth tables."""

import json
import random
from functools import cache
from itertools import combinations, product

import pytest

from syllog import RuleSet
from syllog.rules.logic import conflicts, settling

INPUTS, HEADS = ["a", "b", "c"], ["p", "q", "r", "s"]
NAMES = INPUTS + HEADS
WORLDS = [dict(zip(NAMES, bits, strict=True)) for bits in product((0, 1), repeat=len(NAMES))]


@cache
def knowledge(seed):
    """Lines and evidence. Support flows from earlier names to later, and denial goes any way."""
    rng, lines = random.Random(seed), []
    for at, head in enumerate(HEADS):
        for _ in range(rng.randint(1, 2)):
            names = rng.sample(NAMES[: len(INPUTS) + at], rng.randint(1, 2))
            parts = ["~" * (x in INPUTS and rng.random() < 0.3) + x for x in names]
            lines.append(f"{rng.choice([' & ', ' | ']).join(parts)} -> {head}")
        lines += rng.choices([[], [f"@open {head}"], [head], [f"~{head}"]], [6, 3, 1, 1])[0]
    first, second = rng.sample(HEADS, 2)
    lines += [f"{first} -> ~{second}", f"{second} -> ~{first}"]
    lines.append(f"~{rng.choice(HEADS)} -> goal")
    rules = RuleSet.parse("\n".join(lines))
    used = [name for name in rules.audit({}) if name != "goal"]
    evidence = {x: rng.randint(0, 1) for x in used if rng.random() < (0.5 if x in INPUTS else 0.15)}
    return rules, evidence | ({"goal": 0} if rng.random() < 0.3 else {})


def lines_of(rules):
    return [line for line in str(rules).splitlines()[1:-1] if line]


@cache
def compiled(body):
    return compile(body.replace("~", "not ").replace("&", "and").replace("|", "or"), "", "eval")


def holds(body, world):
    return bool(eval(compiled(body), {}, world))


def models(lines, evidence, defined):
    """The worlds that obey each line, in which a defined head is true only with a cause."""
    rules = [line.rpartition(" -> ")[::2] for line in lines if not line.startswith("@")]
    worlds = [world | {"goal": goal} for world in WORLDS for goal in (0, 1)]
    worlds = [w for w in worlds if all(w[name] == truth for name, truth in evidence.items())]
    for body, head in rules:
        worlds = [w for w in worlds if holds(head, w) or not holds(body or "1", w)]
    for name in defined:
        causes = " | ".join(f"({body or 1})" for body, head in rules if head == name)
        worlds = [w for w in worlds if not w[name] or holds(causes, w)]
    return worlds


def defined_in(lines, evidence, kept):
    """The heads that are not open, have no evidence, and keep all of their rules."""
    return [
        head
        for head in [*HEADS, "goal"]
        if head not in evidence
        and f"@open {head}" not in lines
        and all(x in kept for x in lines if x == head or x.endswith(f"-> {head}"))
    ]


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold_in_every_model(seed):
    rules, evidence = knowledge(seed)
    lines, audit = lines_of(rules), rules.audit(evidence)
    worlds = models(lines, evidence, defined_in(lines, evidence, lines))
    assert not (worlds and audit.contradictions)
    for name, (lower, upper) in audit.items():
        assert all(lower <= world[name] <= upper for world in worlds)
    assert bool(audit.contradictions) == any(lower > upper for lower, upper in audit.values())


def test_a_conflict_is_one_and_needs_every_item():
    checked = 0
    for seed in range(40):
        rules, evidence = knowledge(seed)
        lines = lines_of(rules)

        def is_possible(entries, names, lines=lines, evidence=evidence):
            kept = [line for entry in entries for line in entry.split("\n")]
            stated = {name: evidence[name] for name in names}
            return bool(models(kept, stated, defined_in(lines, evidence, kept)))

        for found in rules.audit(evidence).contradictions:
            checked += 1
            assert not is_possible(found.rules, found.evidence)
            for item in [*found.rules, *found.evidence]:
                fewer = [x for x in found.rules if x is not item]
                assert is_possible(fewer, [x for x in found.evidence if x is not item])
    assert checked >= 15


def test_idle_rules_and_evidence_are_not_blamed():
    causes = "".join(f"x{at} & y -> h\n" for at in range(13))
    evidence = {f"x{at}": 1 for at in range(13)} | {"y": 1, "z": 1}
    (found,) = RuleSet.parse(causes + "z -> ~h").audit(evidence).contradictions
    assert (len(found.rules), len(found.evidence), found.is_minimal) == (2, 3, True)


def test_the_rules_that_must_all_fail_are_one_entry():
    rules = RuleSet.parse("a -> h\nb -> h\n~h -> g")
    (found,) = rules.audit({"a": 0, "b": 0, "g": 0}).contradictions
    assert (found.rules, found.evidence) == (("a -> h\nb -> h", "~h -> g"), ("a", "b", "g"))
    assert found.closed == ("h",)
    assert str(rules.audit({"a": 0, "b": 0, "g": 0})).endswith("h has no other cause")


def test_separate_conflicts_with_a_common_consequence_are_both_reported():
    audit = RuleSet.parse("a\n~a\nb\n~b\na | b -> c").audit({})
    assert sorted(found.rules for found in audit.contradictions) == [("a", "~a"), ("b", "~b")]
    assert "These cannot all hold:\n    a\n    ~a" in str(audit)


@pytest.mark.parametrize("second", ["dog -> ~cat", "0.9 :: dog -> ~cat"])
def test_a_mutual_exclusion_is_one_clash(second):
    audit = RuleSet.parse(f"cat -> ~dog\n{second}").audit({"cat": 1, "dog": 1})
    (found,) = audit.contradictions
    assert (found.predicates, found.evidence) == (("cat", "dog"),) * 2


def test_an_answer_that_conflicts_in_other_rules_settles_nothing():
    assert texts("a -> h\na & b -> g\na & c -> ~g", {"b": 1, "c": 1}) == ["false if not a"]


def test_a_search_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(conflicts, "MAX_RULES_RUN", 1)
    audit = RuleSet.parse("a -> h\nb -> h\na -> ~h").audit({"a": 1, "b": 1})
    assert not audit.contradictions[0].is_minimal
    assert "may be enough" in str(audit)


def test_settling_evidence_is_what_trying_every_audit_finds():
    checked = 0
    for seed in range(20):
        rules, evidence = knowledge(seed)
        lines, audit = lines_of(rules), rules.audit(evidence)
        if audit.verdict("goal") != "unknown" or audit.contradictions:
            continue
        closed = [x for x in defined_in(lines, evidence, lines) if x not in lines]
        free = [name for name in audit if name not in evidence and name not in closed]
        expected = []
        for names in (x for size in (1, 2) for x in combinations(free, size)):
            for truths in product((0, 1), repeat=len(names)):
                more = dict(zip(names, truths, strict=True))
                after = rules.audit(evidence | more)
                is_settled = after.verdict("goal") != "unknown" and not after.contradictions
                if is_settled and not any(x.items() <= more.items() for x in expected):
                    expected.append(more)
        ways = audit.would_settle("goal", most=99)
        sizes = [len(way.needs) for way in ways]
        assert sizes == sorted(sizes)
        short = {frozenset(way.evidence.items()) for way in ways if len(way.needs) <= 2}
        assert short == {frozenset(more.items()) for more in expected}
        for way in ways:
            checked += 1
            worlds = models(lines, evidence | way.evidence, closed)
            assert {world["goal"] for world in worlds} <= {way.verdict == "true"}
    assert checked >= 10


def texts(rules, evidence, name="h"):
    return [way.text for way in RuleSet.parse(rules).audit(evidence).would_settle(name)]


def test_a_column_is_one_item_with_only_possible_values():
    assert texts("x > 5 -> p\nx < 3 -> q\np & q -> h", {}) == [
        "false if x >= 3",
        "false if x <= 5",
    ]
    assert texts("x > 5 -> p\nx < 9 -> q\np & q -> h", {"x": (6, 20)}) == [
        "true if x < 9",
        "false if x >= 9",
    ]
    assert texts('c == "a" & b -> h', {"b": 1}) == ['true if c == "a"', 'false if c != "a"']


def test_graded_evidence_stays_within_its_bounds():
    assert texts("a -> h", {"a": (0.3, 0.8)}) == ["true if a is 0.8", "false if a is 0.3"]
    assert texts("a -> h", {"a": 0.5}) == texts("a -> h", {"a": 1}) == []


def test_a_set_too_large_to_enumerate_is_still_found(monkeypatch):
    monkeypatch.setattr(settling, "MAX_CASES", 100)
    body = " & ".join("~" * (at % 2) + f"x{at}" for at in range(20))
    ways = RuleSet.parse(f"{body} -> h").audit({}).would_settle("h", most=1)
    assert [(way.verdict, len(way.needs)) for way in ways] == [("false", 1), ("true", 20)]


def test_many_far_questions_do_not_crowd_out_the_near_ones(monkeypatch):
    monkeypatch.setattr(settling, "MAX_CASES", 100)
    far = "".join(f"a & y{at} -> g\n" for at in range(20)) + "z -> ~g"
    found = texts(f"a & b -> h\nc & d -> h\n{far}", {})
    assert found[:2] == ["true if a and b", "true if c and d"]
    assert len(found) == 5


def test_an_answer_may_settle_a_verdict_backwards():
    assert texts("h & b -> s\n~s", {}) == ["false if b"]
    through_an_exclusion = "~c & h -> p\nq -> ~p\np -> ~q"
    assert texts(through_an_exclusion, {"q": 1}) == ["false if not c"]


def test_a_settled_body_inside_a_cycle():
    assert texts("a & b -> g\ng & c -> h\nh -> g\nd -> h", {"a": 0, "b": 0}) == [
        "true if d",
        "false if not d",
    ]


def test_the_text_leaves_out_steps_that_add_nothing():
    audit = RuleSet.parse("a -> h\nb -> h\nc -> g\ng -> k").audit({"a": 1, "b": 0, "k": 0})
    assert [line.split("]")[1].strip() for line in str(audit).splitlines() if line[0] == " "] == [
        "backwards by c -> g",
        "backwards by g -> k",
        "by a -> h",
    ]
    assert len(audit.to_dict()["predicates"]["h"]["trail"]) == 2


def test_text_and_json_show_what_would_settle():
    audit = RuleSet.parse("a & b -> h").audit({"a": 1})
    assert "    would be true if b\n    would be false if not b" in str(audit)
    way = json.loads(audit.to_json("h"))["predicates"]["h"]["would_settle"][0]
    assert (way["verdict"], way["needs"], way["evidence"]) == ("true", ["b"], {"b": 1})


def test_a_long_conflict_is_proved_minimal_with_little_work(monkeypatch):
    monkeypatch.setattr(conflicts, "MAX_RULES_RUN", 1000)
    rules = RuleSet.parse("".join(f"h{at} & x{at} -> h{at + 1}\n" for at in range(40)))
    evidence = {f"x{at}": 1 for at in range(40)} | {"h0": 1, "h40": 0}
    (found,) = rules.audit(evidence).contradictions
    assert (len(found.rules), len(found.evidence), found.is_minimal) == (40, 42, True)
