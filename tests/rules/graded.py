"""Random rules over graded predicates, and their meaning for exact truths, written out plainly."""

import math
import random

import numpy as np

from syllog.rules import (
    And,
    AtLeast,
    Iff,
    Implication,
    Implies,
    Not,
    Or,
    Predicate,
    RuleSet,
    ScoreRule,
    Weighted,
    Xor,
)
from syllog.rules.formula import LOGICS
from tests.rules.naive import clip

INPUTS = ("a", "b", "c", "d")


def formula(rng, names, depth=2, rising=False):
    kinds = [And, Or, AtLeast, Weighted, Weighted] + ([] if rising else [Not, Xor, Implies, Iff])
    if not depth or rng.random() < 0.2:
        return Predicate(rng.choice(names))
    kind = rng.choice(kinds)
    size = {Not: 1, Xor: 2, Implies: 2, Iff: 2}.get(kind) or rng.randint(2, 3)
    operands = tuple(formula(rng, names, depth - 1, rising) for _ in range(size))
    if kind is Weighted:
        weights = tuple(rng.choice([0, 0.25, 0.5, 1, 1.5]) for _ in operands)
        bias = rng.choice([0.75, 1, 1, 1.25])
        return Weighted(rng.choice("&|"), operands, weights, bias, rng.choice(LOGICS))
    if kind is AtLeast:
        return AtLeast(rng.randint(1, size), operands)
    return kind(operands) if kind in (And, Or) else kind(*operands)


def rule_set(seed):
    """Heads p, then q and r, which may form a cycle, then s; and score rules over all of them."""
    rng = random.Random(seed)
    statements = []

    def define(head, body, negated=False):
        statements.append(Implication(body, head, negated, rng.choice([0.75, 1, 1])))

    define("p", formula(rng, INPUTS))
    define("p", formula(rng, INPUTS), negated=rng.random() < 0.5)
    define("q", formula(rng, (*INPUTS, "p")))
    define("r", And((Predicate("q"), formula(rng, (*INPUTS, "p"), 1))))
    if rng.random() < 0.5:
        define("q", Weighted("|", (Predicate("r"), Predicate("a")), (0.5, 0.5)))
    define("s", formula(rng, (*INPUTS, *"pqr")), negated=rng.random() < 0.3)
    for label in "xyz":
        condition = formula(rng, (*INPUTS, *"pqrs"))
        statements.append(ScoreRule(((label, rng.choice([-2, 1, 3])),), condition))
    statements.append(ScoreRule((("x", 0.5),), And(tuple(map(Predicate, INPUTS)))))
    rng.shuffle(statements)
    return RuleSet(statements)


def nested_bounds(seed, *shape):
    """Wide bounds, narrower ones within them, and a point within those, with many at 0 or 1."""
    cuts = np.sort(np.random.default_rng(seed).uniform(-0.4, 1.4, (5, *shape)).clip(0, 1), axis=0)
    return cuts[[0, 4]], cuts[[1, 3]], cuts[[2, 2]]


def value(node, truths):
    def of(part):
        return value(part, truths)

    match node:
        case Predicate(name):
            return truths[name]
        case Not(operand):
            return 1 - of(operand)
        case And(operands):
            return clip(sum(map(of, operands)) - len(operands) + 1)
        case Or(operands):
            return clip(sum(map(of, operands)))
        case AtLeast(k, operands):
            return clip(sum(map(of, operands)) - k + 1)
        case Implies(left, right):
            return clip(1 - of(left) + of(right))
        case Xor(left, right):
            return abs(of(left) - of(right))
        case Iff(left, right):
            return 1 - abs(of(left) - of(right))
        case Weighted("|", operands, weights, bias, logic):
            return 1 - of(Weighted("&", tuple(map(Not, operands)), weights, bias, logic))
    doubts = [w * (1 - of(x)) for w, x in zip(node.weights, node.operands, strict=True)]
    if node.logic == "product":
        return clip(node.bias - 1 + math.prod(1 - clip(doubt) for doubt in doubts))
    return clip(node.bias - (max if node.logic == "goedel" else sum)(doubts))
