"""The options of `syllog fit` that shape a model, and its lines on size and strategy."""

import re

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.rules import leaf_name, leaves
from tests.cli.test_honest_scores import run, score  # noqa: F401

# ruff: noqa: F811


def amounts():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((600, 4)).round(2), columns=[*"abcd"])
    y = 4 * rows.a + 2 * rows.b + 3 * (rows.c > 0.5) * (rows.d > 0.5)
    return rows.assign(y=y + rng.normal(0, 0.3, 600))


def test_the_table_of_sizes_foretells_a_fit_of_that_size(run):
    out = run("fit t.csv --target y", t=amounts())
    assert re.search(r'# The strategy was "(exact|proved|taught)"', out)
    sizes, scores = (
        re.search(f"# {x} +(.*)", out)[1].split() for x in ("with --size", "held-out R2")
    )
    assert float(scores[0]) < float(scores[-1]) - 0.1
    small = run(f"fit t.csv --target y --size {sizes[0]} -o m.rules")
    assert 0 < RuleSet.load("m.rules").size <= int(sizes[0])
    assert score(small, "R2") == pytest.approx(float(scores[0]), abs=0.05)
    assert "held-out R2" in run("fit t.csv --target y --report r.html")


def test_no_ramps_and_alone_reach_the_learner(run):
    def shares_a_rule():
        names = [{*map(leaf_name, leaves(x))} for x in RuleSet.load("m.rules").conditions if x]
        return any("c" in own and len(own) > 1 for own in names)

    assert "goes from" in run("fit t.csv --target y -o m.rules", t=amounts())
    assert shares_a_rule()
    assert "goes from" not in run("fit t.csv --target y --no-ramps --alone C -o m.rules")
    assert not shares_a_rule()
