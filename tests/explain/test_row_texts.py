"""Reasons that are worded for whole columns say what the wording of one value says."""

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet
from syllog.explain.cells import value_at
from syllog.explain.one_row import row_texts
from syllog.explain.one_row.ranking import strongest
from syllog.explain.words import format_cell, format_on_ramp
from syllog.tables import Numbers

RULES = RuleSet.parse("""
    @target y: classes {"good", "bad"}, "bad" above 0.001
    @column years: number, special {-7}, has missing
    -2 to "bad" as years goes from 0 to 20  # covers 50%
    +1 to "bad" if late > 0                 # covers 10%
""")


def test_numbers_and_dates_are_spelled_as_one_cell_is():
    rng = np.random.default_rng(0)
    drawn = rng.normal(size=900) * 10.0 ** rng.integers(-9, 20, 900)
    edges = [0, -0.0, 1e-4, 9.9e-5, 1e10, 1e10 - 0.5, 2**53, np.inf, -np.inf, np.nan]
    moments = rng.integers(-6e16, 2.5e17, 300)
    times = np.r_[moments, moments // 10**6 * 1e6, moments // 86_400e6 * 86_400e6, np.nan, 2.6e17]
    columns = [np.r_[drawn, drawn.round(2), drawn.round(), edges], drawn.astype("f4"), moments]
    for data in [*map(Numbers, columns), Numbers(times, is_date=True)]:
        expected = [format_cell(value_at(data, at)) for at in range(len(data))]
        assert row_texts.spell_numbers(data).to_pylist() == expected


@pytest.mark.parametrize("count", [1, 2, 8, 300])
def test_the_strongest_pushes_are_those_of_a_stable_sort(count):
    pushes = np.random.default_rng(count).integers(-4, 4, (count, 200)) / 3
    order = np.argsort(-pushes, axis=0, kind="stable")[:5]
    expected = np.where(np.take_along_axis(pushes, order, 0) > 0, order, -1)
    assert np.array_equal(strongest(pushes, 5), expected)


def test_each_row_gets_its_own_value_and_share_also_in_threads(monkeypatch):
    monkeypatch.setattr(row_texts, "_WORTH_THREADS", 0)
    years = np.r_[np.arange(-100, 2000) / 100, np.nan, -7]
    X = pd.DataFrame({"years": years, "late": 0})
    ramp, shares = RULES.conditions[0], RULES.activations(X)[:, 0]
    by_rule, by_column = (RULES.reasons(X, 1, by=by)["reason_1"] for by in ("rule", "column"))
    for at, share in enumerate(shares):
        words = format_on_ramp(ramp, value_at(Numbers(years), at), share, [-7], only=True)
        assert by_rule[at] == RULES.codes[0] + (": " if share else " not met, since ") + words
        assert by_column[at] == words.partition(",")[0]


def test_a_decline_that_is_better_than_the_average_is_explained_from_the_best():
    explanation = RULES.explain({"years": 15, "late": 0})
    assert explanation.prediction == "bad"
    assert explanation.reasons == {"R2: years is 15, only 75% of the way from 0 to 20": 0.5}
    assert "by their push from a row with none of them" in str(explanation)
    assert RULES.reasons({"years": 20, "late": 0}).isna().all(axis=None)


def test_a_hazard_is_called_relative():
    rules = RuleSet.parse('*2 to hazard if smokes\n@survival years: event "died", 0.9 at 5')
    text = str(rules.explain({"smokes": True}))
    assert text.startswith("relative hazard: 2\n")
    assert "2  = relative hazard\n" in text
