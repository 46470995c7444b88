"""Entities, times and counts are found by what they do, however a table spells them."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from syllog.learn import are_counts, find_entity, find_identifiers, time_among
from syllog.tables import as_column, as_table, describe
from tests.cli.test_honest_scores import run, score  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("n_rows", [100, 400, 3000])
@pytest.mark.parametrize("n_columns", [2, 4, 5, 6, 8])
def test_small_survey_weights_are_not_counts(n_rows, n_columns):
    rng = np.random.default_rng(n_rows + n_columns)
    X = pd.DataFrame(rng.choice([*"abc"], (n_rows, n_columns))).add_prefix("c")
    y = rng.integers(0, 2, n_rows)
    for weight in rng.integers(1, 10, n_rows), np.ceil(rng.lognormal(2, 0.7, n_rows)):
        assert not are_counts(X, y, weight)


@pytest.mark.parametrize("n_columns", [2, 5, 7])
def test_merged_rows_are_counts(n_columns):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.choice([*"abc"], (2000, n_columns + 1))).add_prefix("c")
    merged = rows.value_counts().reset_index()
    assert are_counts(merged.iloc[:, 1:-1], merged.c0, merged["count"])


def test_survey_weights_give_no_score_on_coin_flips(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice([*"abc"], 400) for name in "pqrst"})
    rows = rows.assign(y=rng.integers(0, 2, 400), w=rng.integers(1, 10, 400))
    assert score(run("fit t.csv --target y --weight w", t=rows), "AUC") < 0.58


def titanic():
    levels = ["No", "Yes"], ["Child", "Adult"], ["Male", "Female"], ["1st", "2nd", "3rd", "Crew"]
    rows = pd.DataFrame(itertools.product(*levels), columns=["y", "Age", "Sex", "Class"])
    died = [0, 0, 35, 0, 0, 0, 17, 0, 118, 154, 387, 670, 4, 13, 89, 3]
    return rows.assign(Freq=[*died, 5, 11, 13, 0, 1, 13, 14, 0, 57, 14, 75, 192, 140, 80, 76, 20])


def test_counts_stay_counts_without_one_of_their_columns():
    rows = titanic()
    for columns in itertools.combinations(["Age", "Sex", "Class"], 2):
        assert are_counts(rows[[*columns]], rows.y, rows.Freq), columns


@pytest.mark.parametrize("name", ["", "rownames", "k"])
def test_a_row_number_does_not_hide_a_table_of_counts(run, name):
    rows = titanic()
    rows.insert(0, name, rows.index + 1)
    out = run("fit t.csv --target y --weight Freq", t=rows)
    assert "it counts the rows" in out
    assert "2,201 rows" in out
    assert score(out, "AUC") == pytest.approx(0.76, abs=0.02)
    assert "as counts" in run("fit t.csv --target y --weight Freq --report r.html")


def people(form):
    """Eight visits of each of 100 people, and their identifiers in one of several forms."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(800) % 100)
    ids = {
        "names": np.array(["Ann " + "".join(rng.choice([*"abcdefgh"], 6)) for _ in range(100)]),
        "long": rng.choice(900_000, 100, replace=False) + 100_000,
        "run": np.arange(100) + 1,
    }[form]
    traits = {"age": rng.integers(20, 90, 100), "ht": rng.normal(170, 9, 100).round(1)}
    traits |= {"sex": rng.choice([*"fm"], 100), "smokes": rng.random(100) < 0.4}
    return pd.DataFrame(traits | {"SEQN": ids, "y": rng.integers(0, 2, 100)}).iloc[who]


@pytest.mark.parametrize("form", ["names", "long", "run"])
def test_an_identifier_under_any_name_is_found_by_its_traits(form):
    rows = people(form)
    ageing = rows.assign(age=rows.age + np.arange(800) // 400)
    for table in rows[["ht", "SEQN"]], rows[["sex", "smokes", "SEQN"]], ageing[["age", "SEQN"]]:
        assert find_entity(as_table(table)) == "SEQN"
        assert list(find_identifiers(as_table(table))) == ["SEQN"]


@pytest.mark.parametrize("form", ["names", "long"])
def test_an_unlisted_identifier_neither_flatters_nor_is_saved(run, form):
    rows = people(form)
    assert score(run("fit t.csv --target y -o m.rules", t=rows), "AUC") < 0.65
    assert not [x for x in set(rows.SEQN) if str(x) in Path("m.rules").read_text()]


def test_places_products_and_measurements_that_fix_other_columns_stay_usable():
    rows = people("long")
    for name in ("zip", "product_code", "Postleitzahl", "store", "salary"):
        assert not find_identifiers(as_table(rows.rename(columns={"SEQN": name})))
    assert list(find_identifiers(as_table(rows.assign(patient=people("run").SEQN)))) == ["patient"]
    years = np.arange(800) % 60
    assert not find_identifiers(as_table({"a": years, "born": 2020 - years, "b": years // 5}))


def spellings(days):
    seconds = (days - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
    return [
        {"k": days.strftime("%Y%m%d").astype(int)},
        {"k": days.strftime("%Y%m").astype(int)},
        {"k": days.strftime("%Y-%m")},
        {"k": days.strftime("%G-W%V")},
        {"k": days.strftime("%b %Y")},
        {"k": days.to_period("Q").astype(str)},
        {"k": seconds},
        {"created_at": seconds * 1000 + 17},
        {"date": seconds // 86_400 + 25_569},
        {"week": (seconds - seconds.min()) // 604_800},
        {"day": days.day, "month": days.month, "year": days.year},
        {"Month": days.strftime("%B"), "Year": days.year},
    ]


def test_every_spelling_of_time_sorts_the_rows_as_their_dates_do():
    days = pd.date_range("2019-06-01", periods=700)
    order = np.random.default_rng(0).permutation(700)
    for columns in spellings(days):
        table = as_table(pd.DataFrame(columns).iloc[order])
        moments = time_among(table, table.names[:1])[1][np.argsort(order)]
        assert (np.diff(moments) >= 0).all(), columns
        assert find_entity(table) is None
    assert not find_identifiers(as_table(spellings(days)[0]))


def test_other_numbers_and_seasons_are_no_time():
    rng = np.random.default_rng(0)
    ranges = {"month": (1, 13), "day": (1, 32), "year_built": (1950, 2020), "zip": (43_000, 46_000)}
    ranges |= {"price": (190_000, 210_000), "npi": (10**9, 2 * 10**9), "time": (1, 200)}
    table = as_table({name: rng.integers(*ends, 900) for name, ends in ranges.items()})
    assert time_among(table, table.names) is None


@pytest.mark.parametrize("spelling", [0, 3, 10])
def test_a_random_walk_is_scored_on_its_latest_rows_in_any_spelling(run, spelling):
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=300).repeat(3)
    y = rng.normal(size=300).cumsum().repeat(3) + rng.normal(size=900) * 0.3
    rows = pd.DataFrame(spellings(days)[spelling] | {"y": y})
    out = run("fit t.csv --target y --max-rules 10", t=rows)
    assert "the latest by" in out
    assert score(out, "R2") < 0.2


def test_kept_rules_from_some_of_the_rows_do_not_flatter_the_score(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(500, 8)).round(2), columns=[*"abcdefgh"])
    rows["y"] = (rng.random(500) < 1 / (1 + np.exp(-rows.a - 0.5 * rows.b))) * 1
    run("fit t.csv --target y -o m.rules", t=rows)
    fresh = run("fit t.csv --target y", t=rows[:470])
    again = run("fit t.csv --target y --start-from m.rules")
    assert score(again, "AUC") == pytest.approx(score(fresh, "AUC"), abs=0.01)
    assert "too good" in run("fit t.csv --target y --start-from m.rules --report r.html")


def test_repeat_visits_do_not_make_a_value_common():
    who = np.arange(800) % 100
    contact = as_column(np.where(who < 60, "none", [f"u{x}@example.org" for x in who]), "contact")
    assert describe("contact", contact, groups=who).categories == ("none",)
    age = as_column(np.where(who == 0, 97, 20 + who % 50), "age")
    assert describe("age", age).high == 97
    assert describe("age", age, groups=who).high > 97
