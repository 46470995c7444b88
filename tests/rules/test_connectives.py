import itertools
import random
import re

import numpy as np
import pytest
import torch

from syllog import RuleSet, SyllogError
from syllog.rules import Bounds, Predicate
from syllog.rules.formula import LOGICS
from syllog.rules.logic.backward import Reasoning, crossed
from syllog.rules.logic.intervals import formula_bounds
from syllog.rules.logic.strata import stratify
from tests.rules import graded
from tests.rules.graded import INPUTS

TRUTH_TABLES = {
    "~a": lambda a, b, c: not a,
    "a & b & c": lambda a, b, c: a and b and c,
    "a | b | c": lambda a, b, c: a or b or c,
    "a ^ b": lambda a, b, c: a != b,
    "(a -> b)": lambda a, b, c: not a or b,
    "(a <-> b)": lambda a, b, c: a == b,
    "at_least(2, a, b, c)": lambda a, b, c: a + b + c >= 2,
    "2 * a & 1.5 * b | 3 * c": lambda a, b, c: (a and b) or c,
}


def known(names, bounds):
    return {Predicate(name): Bounds(*bounds[:, at]) for at, name in enumerate(names)}


def assert_within(inner, outer):
    assert (inner.lower >= outer.lower - 1e-9).all()
    assert (inner.upper <= outer.upper + 1e-9).all()


@pytest.mark.parametrize("logic", LOGICS)
@pytest.mark.parametrize("text", TRUTH_TABLES)
def test_every_connective_matches_its_truth_table(text, logic):
    rows = list(itertools.product([0.0, 1.0], repeat=3))
    rules = RuleSet.parse(f"{text} -> h").with_logic(logic)
    lower, upper = rules.predicate_bounds([dict(zip("abc", r, strict=True)) for r in rows])["h"]
    assert lower.tolist() == upper.tolist() == [float(TRUTH_TABLES[text](*row)) for row in rows]


@pytest.mark.parametrize(
    ("logic", "both", "either"),
    [("lukasiewicz", 0.25, 1), ("product", 0.375, 0.875), ("goedel", 0.5, 0.75)],
)
def test_the_three_logics(logic, both, either):
    rules = RuleSet.parse("a & b -> both\na | b -> either").with_logic(logic)
    audit = rules.audit({"a": 0.5, "b": 0.75})
    assert (audit["both"], audit["either"]) == ((both, both), (either, either))


def test_any_point_within_the_input_bounds_gives_a_value_within_the_output_bounds():
    for seed in range(150):
        formula = graded.formula(random.Random(seed), INPUTS, 3)
        wide, _, point = graded.nested_bounds(seed, 4, 20)
        values = np.array(
            [graded.value(formula, dict(zip(INPUTS, p, strict=True))) for p in point[0].T]
        )
        exact = formula_bounds(formula, known(INPUTS, point), np)
        np.testing.assert_allclose(exact, [values, values], atol=1e-12)
        assert_within(Bounds(values, values), formula_bounds(formula, known(INPUTS, wide), np))


def clashes(found):
    return np.any([crossed(bounds, np) for bounds in found.values()], axis=0)


@pytest.mark.parametrize("evidenced", ["", "s", "pr"])
def test_narrower_evidence_never_widens_and_torch_agrees(evidenced):
    names = (*INPUTS, *evidenced)
    for seed in range(25):
        strata = stratify(graded.rule_set(seed).implications)
        denied = {rule.head for rule in graded.rule_set(seed).implications if rule.negated}
        nested = graded.nested_bounds(seed, len(names), 30)
        wide, narrow, point = (Reasoning(strata, known(names, b), np).known for b in nested)
        in_torch = Reasoning(strata, known(names, torch.tensor(nested[1])), torch).known
        for outer, inner in [(wide, narrow), (narrow, point)]:
            # A contradiction stays one. It is not passed back from a denied head that has no
            # evidence, so with such a head only the cases without a contradiction can be compared.
            assert (clashes(inner) >= clashes(outer)).all()
            cases = ~clashes(inner) if denied - set(evidenced) else slice(None)
            for leaf in outer:
                assert_within(*(Bounds(*np.array(x[leaf])[:, cases]) for x in (inner, outer)))
        for leaf in wide:
            np.testing.assert_allclose(torch.stack(in_torch[leaf]), narrow[leaf], atol=1e-9)


def test_backward_inference_keeps_every_point_that_satisfies_the_rule():
    tightened = 0
    for seed in range(150):
        rng = random.Random(seed)
        body, negated = graded.formula(rng, INPUTS), rng.random() < 0.5
        rule = graded.Implication(body, "h", negated, rng.choice([0.75, 1]))
        wide, _, point = graded.nested_bounds(seed, 4, 30)
        values = np.array(
            [graded.value(body, dict(zip(INPUTS, p, strict=True))) for p in point[0].T]
        )
        support = (values + rule.confidence - 1).clip(0)
        head = Bounds(support, support).negated(negated)
        found = Reasoning(stratify([rule]), known(INPUTS, wide) | {Predicate("h"): head}, np).known
        for at, name in enumerate(INPUTS):
            assert_within(Bounds(*point[:, at]), found[Predicate(name)])
            tightened += not np.allclose(found[Predicate(name)], wide[:, at])
    assert tightened > 150


def test_weights_survive_the_text():
    for seed in range(60):
        rules = graded.rule_set(seed)
        assert RuleSet.parse(str(rules)).statements == rules.statements


def test_weights_on_conditions_are_graded_and_never_merged():
    rules = RuleSet.parse("+8 to y if (0.5 * x > 1 & 0.25 * x > 2, bias 0.875) & x > 0")
    assert rules.predict({"x": [0.5, 1.5, 3]}).tolist() == [1, 5, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5 * a -> h", "a weight belongs on an operand of & or |"),
        ("0.5 * a ^ b -> h", "a weight belongs on an operand of & or |"),
        ("-1 * a & b -> h", "give one from 0 to 1,000"),
        ("(a & b, bias inf) -> h", "give one from 0 to 1,000"),
        ("(a & b, godel) -> h", "column 9: expected `product`, `goedel`, or a bias"),
        ("(a, product) -> h", "only & and | take a bias or a logic"),
    ],
)
def test_a_misplaced_weight_is_an_error(text, message):
    with pytest.raises(SyllogError, match=re.escape(message)):
        RuleSet.parse(text)
