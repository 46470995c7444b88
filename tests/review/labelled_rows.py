"""A small model whose names look like HTML, and rows that it fits."""

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.review.figures.sample import Sample
from syllog.tables import as_table

TAG, LABEL = "<img src=x>", "</td><b>bad"
RULES = RuleSet.parse(f"""
    -1 to "{LABEL}"
    # <script>a note</script>
    +2 to "{LABEL}" if `{TAG}` > 0.5
    -1 to "{LABEL}" if kind == "<i>"
    +0.5 to "{LABEL}" if noise > 0.5
""")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({TAG: rng.random(2000), "noise": rng.random(2000)})
    X["kind"] = rng.choice(["<i>", "&amp;"], 2000)
    X.loc[:99, TAG] = np.nan
    is_bad = rng.logistic(size=2000) < 2 * (X[TAG] > 0.5) - 1 - (X.kind == "<i>")
    return X, np.where(is_bad, LABEL, f"not {LABEL}")


@pytest.fixture(scope="module")
def sample(rows):
    return Sample(RULES, as_table(rows[0]), rows[1])
