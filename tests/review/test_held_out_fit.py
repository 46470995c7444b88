"""What a fit for a report learns from, and how often."""

import numpy as np
import pandas as pd
import pytest

from syllog import RuleClassifier, RuleSet
from syllog.review import Dataset, HeldOutFit, fits, report_figures, sample_for


@pytest.fixture
def fitted_rows(monkeypatch):
    """The rows of each fit that is made."""
    found, fit = [], Dataset.fit
    monkeypatch.setattr(Dataset, "fit", lambda x, model: found.append(x.X.index) or fit(x, model))
    return found


def held_out_fit(X, y):
    model = RuleClassifier(3)
    return HeldOutFit(model, Dataset.for_model(model, X, y, None, None, None), None, 0)


@pytest.mark.parametrize("cause", ["day", "x"])
def test_a_sample_tells_whether_to_hold_out_the_latest_rows(cause, fitted_rows, monkeypatch):
    monkeypatch.setattr(fits, "PART_ROWS", 200)
    monkeypatch.setattr(fits, "PILOT_ROWS", 100)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=600), "x": rng.random(600)})
    fit = held_out_fit(X, X[cause] > X[cause].median())
    pilot, rows = fitted_rows
    assert (len(pilot), len(rows)) == (100, 480)
    assert (rows.max() == 479) == ("the latest by 'day'" in fit.notes[0]) == (cause == "day")


@pytest.mark.parametrize(("cases", "share"), [(40, 4), (400, 2)])
def test_a_large_table_is_relearned_on_two_parts_with_enough_cases(
    cases, share, fitted_rows, monkeypatch
):
    monkeypatch.setattr(fits, "PART_ROWS", 200)
    monkeypatch.setattr(fits, "PILOT_ROWS", 100)
    monkeypatch.setattr(fits, "PART_CASES", cases)
    X = pd.DataFrame({"x": np.random.default_rng(0).random(1000)})
    figures = held_out_fit(X, X.x > 0.7).figures(X, None, None)
    train, first, second = map(set, fitted_rows)
    assert first | second <= train
    assert not first & second
    assert len(first) == len(second) == 800 // share
    assert f"about 1/{share} of them" in figures["notes"][1]
    assert (figures["n_relearned"], figures["rules"][0]["found"]) == (2, 2)


def test_no_band_of_amounts_holds_a_special_code():
    rules = RuleSet.parse("@column x: number, special {-7, 50}\n+1 to y if x > 30")
    X = {"x": np.r_[np.arange(100.0), [-7] * 20, [50] * 9]}
    other = {"x": np.r_[np.arange(100.0), [50] * 100]}
    figures = report_figures(sample_for(rules, X, X["x"], None, None), group="x", compare=other)
    counts = {row["label"]: row["count"] for row in figures["groups"]}
    assert (counts.pop("special code -7"), counts.pop("special code 50")) == (20, 10)
    assert sum(counts.values()) == 99
    assert figures["drift"]["columns"][0]["band"] == "special code 50"
