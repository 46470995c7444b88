"""Random models over so few values that every possible row can be scored."""

import itertools
import random

import pandas as pd

from syllog import RuleSet

VALUES = {
    "a": [0, 1, 2, 3, 4, 5],
    "b": [0, 1, 2, 3, None],
    "c": ["p", "q", "r"],
    "grade": ["low", "mid", "high"],
    "flag": [False, True],
}
SPREADS = {"a": 1.7, "b": 0.9}
HEADER = """\
@column a: number, range 0 to 5, spread 1.7, whole
@column b: number, range 0 to 3, spread 0.9, whole, has missing
@column c: category {"p", "q", "r"}
@column grade: category {"low", "mid", "high"}, ordered
@column flag: boolean
"""
TARGETS = {
    "binary": ('classes {"no", "yes"}, threshold {}', ['"yes"', '"yes"', '"no"']),
    "multiclass": ('classes {"x", "y", "z"}', ['"x"', '"y"', '"z"']),
    "regression": ("number", ["y"]),
}
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))


def _formula(rng, heads, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(
            [
                f"a {rng.choice(['>', '<=', '==', '!='])} {rng.choice([1, 2, 3, 4])}",
                f"0.5 < a <= {rng.choice([1, 2.5, 4])}",
                f"b {rng.choice(['>', '<', '>='])} {rng.choice([1, 2])}",
                rng.choice(["b is missing", "flag", "~flag"]),
                f'c {rng.choice(["==", "!="])} "{rng.choice("pqr")}"',
                f'grade {rng.choice([">", "<=", "<"])} "mid"',
                *heads * 2,
            ]
        )
    a, b, c = (_formula(rng, heads, depth - 1) for _ in range(3))
    forms = [f"({a} {op} {b})" for op in ("&", "&", "&", "|", "^", "->", "<->")]
    graded = [f"(0.5 * ({a}) & 1.5 * ({b}), bias 1.25)", f"({a} | {b}, goedel)"] * bool(heads)
    return rng.choice([*forms, *graded, f"~({a})", f"at_least(2, {a}, {b}, {c})"])


def random_model(seed):
    """By turns of each kind, with implications or without, and with weights that often tie."""
    rng = random.Random(seed)
    target, outputs = TARGETS[list(TARGETS)[seed % 3]]
    lines, heads = (
        [f"@target y: {target.replace('{}', rng.choice(['0.5', '0.5', '0.3']))}", HEADER],
        [],
    )
    for head in ["h", "k"][: rng.choice([0, 0, 1, 2])]:
        for sign in ("", rng.choice(["", "~"])):
            lines.append(f"{rng.choice([1, 1, 0.75])} :: {_formula(rng, heads, 1)} -> {sign}{head}")
        heads.append(head)
    digits = rng.choice([0, 1, 3])
    for condition in ["", *(f" if {_formula(rng, heads)}" for _ in range(rng.randint(3, 8)))]:
        lines.append(f"{round(rng.uniform(-2, 2), digits):+} to {rng.choice(outputs)}{condition}")
    return RuleSet.parse("\n".join(lines)), {name: rng.choice(own) for name, own in VALUES.items()}


def same_as(row, name):
    return GRID[name].isna() if row[name] is None else GRID[name] == row[name]
