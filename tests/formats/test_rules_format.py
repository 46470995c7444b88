"""Every release must open these files. Never change one: add others for a new format."""

from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest

from syllog import RuleSet
from syllog.tables import Column

HERE = Path(__file__).parent
FILES = [HERE / f"{x}-1.rules" for x in ("classifier", "multiclass", "regressor", "implications")]
CLASSIFIER, MULTICLASS, REGRESSOR, IMPLICATIONS = FILES
LOANS = {
    "duration": [30, 6],
    "debt ratio": [0.5, None],
    "checking": ["café", "high"],
    "grade": ["low", "high"],
    "opened": [date(2024, 1, 1), date(2020, 1, 1)],
    "owner": [False, True],
}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_nothing_is_lost_in_opening_and_saving(path, tmp_path):
    """Saving gives format 2, with every line of the old file but its first two."""
    RuleSet.load(path).save(tmp_path / "again.rules")
    lines = (tmp_path / "again.rules").read_text("utf-8").splitlines()
    lost = [x for x in path.read_text("utf-8").splitlines() if x not in lines]
    assert all(x == "@syllog format 1" or ", threshold " in x for x in lost)
    assert RuleSet.load(tmp_path / "again.rules").header == RuleSet.load(path).header


@pytest.mark.parametrize("path", sorted(HERE.glob("*-2.rules")), ids=lambda path: path.stem)
def test_format_2_keeps_every_line(path):
    """But that of the checksums, which the coverages on the other lines show to be intact."""
    lost = set(path.read_text("utf-8").splitlines()) - set(str(RuleSet.load(path)).splitlines())
    assert all(line.startswith("@covers") for line in lost)


def test_format_2_with_ramps():
    rules = RuleSet.load(HERE / "ramps-2.rules")
    assert str(rules) == (HERE / "ramps-2.rules").read_text("utf-8")
    rows = {
        "years": [5, -7, None],
        "income": [None, 30000, 20000],
        "loan": [22500, 22500, 50000],
        "purpose": ["business", "car", "business"],
        "opened": [date(2024, 1, 11), date(2020, 1, 1), None],
    }
    expected = [-1 - 0.4 + 1.3 + 0.4 + 0.25, -1 + 0.2 + 0.5, -1 + 1.3 + 0.8]
    assert rules.scores(rows)[:, 0] == pytest.approx(expected)
    assert (rules.size, rules.header.alone) == (6, ("years",))


def test_format_2_with_a_positive_first_class():
    rules = RuleSet.load(HERE / "classifier-2.rules")
    rows = {"income": [15000, 50000, -999, 50000], "email": ["none", "none", "a@b.c", "d@e.f"]}
    assert rules.scores(rows)[:, 0] == pytest.approx([0.9, -0.4, -0.6, -1])
    assert rules.predict(rows).tolist() == ["bad", "bad", "bad", "good"]
    assert [rule.coverage for rule in rules.score_rules] == [0.2, 0.4, 0.05]
    header = rules.header
    assert (header.positive, header.threshold, header.min_coverage) == ("bad", 0.3, 0.02)
    assert header.reading == (("missing", ("-999",)), ("decimal", ","))
    assert header.monotone == (("age", -1), ("income", -1))
    assert (header.ordered, header.special) == ((("grade", ("c", "b", "a")),), (("age", (-7,)),))
    assert rules.domains["email"].column.unlisted == 0.6


def test_format_2_regression():
    rules = RuleSet.load(HERE / "regressor-2.rules")
    assert rules.predict({"area": [40, 60]}).tolist() == [1000, 255900]
    assert rules.header.monotone == (("area", 1),)


def test_two_classes():
    rules = RuleSet.load(CLASSIFIER)
    expected = [-1.2 + 1.1 * 0.75 + 0.85, -1.2 - 0.5 + 0.4 + 0.25]
    assert rules.scores(LOANS)[:, 1] == pytest.approx(expected)
    assert rules.predict(LOANS).tolist() == ["bad", "good"]
    assert [rule.coverage for rule in rules.score_rules] == [0.0805, 0.123, 0.61, 0.04, None]
    assert rules.header.threshold == 0.4
    assert rules.domains["duration"].column == Column(
        "duration", "number", low=4, high=72, spread=12.1, whole=True, special=(-7,)
    )


def test_several_classes():
    rules, rows = RuleSet.load(MULTICLASS), {"x": [0, 1, -1]}
    assert rules.scores(rows).tolist() == [[1, 0, 0], [1, 2, -0.5], [1, 0, 3]]
    assert repr(rules.predict(rows).tolist()) == "[2, 'two', False]"


def test_regression():
    rows = {
        "area": [60, 20],
        "sold": [None, datetime(2022, 6, 1, 8, 45)],
        "zone": [1, 'a "b"\n'],
        "view": [0.5, 1],
        "a ` b": [True, False],
    }
    expected = [
        1e5 + 12500 + 4000 + 2000 + 1000 * 0.5 + 400 * 0.75 + 80 * 0.5,
        1e5 + 12500 - 8000 + 400,
    ]
    assert RuleSet.load(REGRESSOR).predict(rows).tolist() == expected


def test_implications_alone():
    rows = {"fur": [1, 1], "legs": [0.75, 1], "tame": [1, 0], "wheels": [0, 1], "weight": [4, 4]}
    found = RuleSet.load(IMPLICATIONS).predicate_bounds(rows)
    assert np.transpose(found["animal"]).tolist() == [[0.5, 0.75], [0.75, 0]]
    assert np.transpose(found["pet"]).tolist() == [[0.5, 0.75], [0, 0]]


PEOPLE = {"age": [19, 50], "home": ["rent", "own"]}


def test_format_2_scorecard():
    rules = RuleSet.load(HERE / "scorecard-2.rules")
    totals = np.array([514 - 46, 514 + 31])
    assert rules.points(PEOPLE).tolist() == totals.tolist()
    odds = 50 * 2 ** ((totals - 600) / 20)
    assert rules.predict_proba(PEOPLE)[:, 1] == pytest.approx(odds / (1 + odds))
    assert (rules.header.record.owner, rules.header.record.training is None) == ("Credit", False)


def test_format_2_tariff():
    rules = RuleSet.load(HERE / "tariff-2.rules")
    assert rules.predict(PEOPLE) == pytest.approx([2.096, 2.096 * 0.263 * 0.544])


def test_format_2_survival():
    rules, hazards = RuleSet.load(HERE / "survival-2.rules"), np.array([2.96, 0.476]) * 1.11
    assert rules.predict(PEOPLE) == pytest.approx(hazards)
    assert rules.predict_survival(PEOPLE, [10])[:, 0] == pytest.approx(0.687**hazards)


def test_format_2_knowledge_base():
    rules = RuleSet.load(HERE / "knowledge-2.rules")
    found = rules.predicate_bounds({"rain": [0], "meows": [1], "barks": [0]})
    bounds = {name: np.ravel(found[name]).tolist() for name in ("wet", "cat", "dog")}
    assert bounds == {"wet": [0, 1], "cat": [1, 1], "dog": [0, 0]}
