import json
import random

import numpy as np
import pytest

from syllog import RuleSet, SyllogError
from syllog.rules import limits
from tests.rules import graded

ANIMAL = "0.75 :: body & head -> is_animal"
WHEELS = "wheels -> ~is_animal"
ALIVE = "is_animal & age < 100 -> alive"
RULES = RuleSet.parse(f"{ALIVE}\n{WHEELS}\n{ANIMAL}\nwheels -> rolls")


def test_bounds_and_verdicts():
    audit = RULES.audit({"body": (0.8, 0.9), "head": 1.0, "age": 200})
    assert audit["is_animal"] == (0.55, 0.9)
    verdicts = [audit.verdict(name) for name in ("is_animal", "alive", "wheels")]
    assert verdicts == ["true", "false", "false"]
    assert audit["wheels"] == (0, 0.45)  # Any more would bring is_animal below 0.55.
    assert RULES.audit({"body": (0.8, 0.9)}).verdict("wheels") == "unknown"
    assert "nothing" not in audit


def test_evidence_on_a_head_runs_backwards_through_a_chain():
    audit = RULES.audit({"alive": (0, 0.1), "age": 3, "body": (0.9, 1)})
    assert audit["is_animal"] == (0, 0.1)
    assert audit["head"] == (0, 0.45)  # 0.9 + head - 1 + 0.75 - 1 <= 0.1
    steps = [(step.predicate, step.kind, step.rule) for step in audit.trail("head")]
    assert steps[0] == ("head", "backward", ANIMAL)
    assert {("is_animal", "backward", ALIVE), ("alive", "evidence", None)} <= set(steps)


def test_a_true_head_proves_no_body_and_refutes_what_denies_it():
    audit = RULES.audit({"is_animal": True})
    assert (audit["body"], audit["wheels"], audit["rolls"]) == ((0, 1), (0, 0), (0, 0))


def test_a_contradiction_names_its_rules_and_evidence_and_no_others():
    audit = RULES.audit({"body": 1, "head": 1, "wheels": "yes", "age": 200})
    assert (audit["is_animal"], audit.verdict("is_animal")) == ((0.75, 0), "contradictory")
    (found,) = audit.contradictions
    assert (found.predicates, found.rules) == (("is_animal",), (ANIMAL, WHEELS))
    assert found.evidence == ("body", "head", "wheels")
    assert "Contradiction in is_animal" in str(audit)
    assert json.loads(audit.to_json())["contradictions"][0]["rules"] == [ANIMAL, WHEELS]


def test_a_contradiction_and_all_that_follows_from_it_are_one():
    chain = "".join(f"h{at} -> h{at + 1}\n" for at in range(50))
    rules = RuleSet.parse(f"p -> h0\np -> ~h0\n{chain}q -> g\nq -> ~g")
    other, found = rules.audit({"p": 1, "q": 1}).contradictions
    assert (other.predicates, other.evidence) == (("g",), ("q",))
    assert (len(found.predicates), len(found.rules), found.evidence) == (51, 2, ("p",))


@pytest.mark.parametrize("cyclic", [False, True])
def test_backward_inference_goes_down_a_chain_in_one_round(cyclic, monkeypatch):
    chain = "".join(f"h{at} -> h{at + 1}\n" for at in range(20))
    rules = RuleSet.parse(f"{chain}p -> h0\n" + "h20 & q -> h0" * cyclic)
    loose = {} if cyclic else {f"h{at}": (0, 1) for at in range(20)}
    monkeypatch.setattr(limits, "MAX_ROUNDS", 2 - 21)  # Each head adds one.
    assert rules.audit(loose | {"h20": 0.25})["p"] == (0, 0.25)


def test_rounding_is_no_contradiction():
    audit = RuleSet.parse("a | b -> h").audit({"a": 0.1, "b": 0.2, "h": 0.3})
    assert (audit["h"], audit.contradictions) == ((0.3, 0.3), [])


def test_rule_order_does_not_matter_and_forward_inference_agrees():
    for seed in range(15):
        rules, rng = graded.rule_set(seed), random.Random(seed)
        row = {name: rng.randint(0, 8) / 8 for name in graded.INPUTS}
        audit = rules.audit(row)
        for head, (lower, upper) in rules.predicate_bounds(row).items():
            assert audit[head] == pytest.approx((lower[0], upper[0]), abs=1e-9)
        for (lower, upper), p in zip(
            audit.prediction.values(), rules.predict_proba(row)[0], strict=True
        ):
            assert lower - 1e-9 <= p <= upper + 1e-9
        evidence = {"a": row["a"], "b": (0.25, 1), "s": (0, 0.25), "r": (0.25, 0.5)}
        backwards = rules.with_statements(rules.statements[::-1]).audit(evidence)
        for name, bounds in rules.audit(evidence).items():
            assert backwards[name] == pytest.approx(bounds, abs=1e-9)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"weels": 1}, "no predicate or column 'weels'; did you mean 'wheels'"),
        ({"body": 1.5}, "give a truth from 0 to 1"),
        ({"body": (0.9, 0.8)}, "bounds with the lower first"),
        ({"body": "maybe"}, "give a truth from 0 to 1"),
        ({"age": np.array([1, 2, 3])}, "takes one value"),
        (["body"], "evidence is a dict"),
    ],
)
def test_bad_evidence_is_an_error(evidence, message):
    with pytest.raises(SyllogError, match=message):
        RULES.audit(evidence)


def test_evidence_on_a_condition_points_to_its_column():
    rules = RuleSet.parse("spo2 < 92 -> admit")
    way = rules.audit({}).would_settle("admit")[0]
    with pytest.raises(SyllogError, match="give a value for the column 'spo2'"):
        rules.audit(way.evidence)


def test_a_mistyped_lookup_suggests_the_nearest():
    with pytest.raises(SyllogError, match="did you mean 'is_animal'"):
        RULES.audit({})["is_animl"]
