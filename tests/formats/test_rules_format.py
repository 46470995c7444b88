"""Every release must open these files. Never change one: add others for a new format."""

import re
from datetime import date, datetime
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from syllog import RuleSet
from syllog.rules import Link, alerts_of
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


def test_format_2_alerts():
    rules = RuleSet.load(HERE / "alerts-2.rules")
    rows = {"abroad": [True, True, False], "amount": [900, 500, 20], "hour": [12, 0, 1]}
    assert rules.predict(rows).tolist() == ["fraud", "fine", "fraud"]
    assert len(alerts_of(rules)) == 2


def test_format_2_several_classes_with_a_count():
    rows = {
        "score": [60, 0],
        "age": [None, 50],
        "home": ["own", "rent"],
        "late": [1, 1],
        "cards": [0, 0],
    }
    scores = RuleSet.load(HERE / "multiclass-2.rules").scores(rows)
    assert scores.tolist() == [[1, -0.5, 0.5 - 0.75], [0, 0.25 + 1.5, 0.5]]


def test_format_2_with_a_floor_and_a_full_record():
    rules = RuleSet.load(HERE / "floored-2.rules")
    rows = {"months": [-999, 10], "zip": ["10001", "00501"], "joined": [date(2024, 1, 1)] * 2}
    assert rules.scores(rows)[:, 0].tolist() == [20 - 50 + 8, 20 + 12 + 8]
    assert rules.predict(rows).tolist() == [0, 40]
    record = rules.header.record
    assert (record.adverse, record.reasons[0].special) == ("lower", "You have no account")
    assert [shares.percent[-1] for shares in record.training.columns] == [0, 10, 0]


def test_format_2_tweedie():
    rules = RuleSet.load(HERE / "tweedie-2.rules")
    assert rules.predict({"power": 150, "age": 20}) == pytest.approx([120 * 2.5**0.5 * 1.4])
    assert (rules.header.loss, rules.header.power) == ("tweedie", 1.5)


def test_format_2_with_a_graded_predicate_and_a_denied_fact():
    found = RuleSet.load(HERE / "graded-2.rules").predicate_bounds({"temp": 38.25, "cough": 1})
    bounds = {name: np.ravel(own).tolist() for name, own in found.items()}
    assert bounds == {"fever": [0.5, 0.5], "flu": [0.25, 0.5], "vaccinated": [0, 0]}


def test_every_kind_of_line_and_of_link_has_a_saved_file():
    paths = sorted(HERE.glob("*.rules"))
    grammar = files("syllog.rules.text").joinpath("grammar.lark").read_text("utf-8")
    patterns = re.findall(r": /@(?:\(\?:)?([\w|]+)", grammar)
    kinds = {kind for pattern in patterns for kind in pattern.split("|")}
    saved = {kind for x in paths for kind in re.findall(r"(?m)^@(\w+)", x.read_text("utf-8"))}
    assert kinds == saved

    def below(kind):
        own = {x for x in kind.__subclasses__() if x.__module__.startswith("syllog.rules")}
        return own.union(*map(below, own))

    headers = filter(None, (RuleSet.load(path).header for path in paths))
    assert {type(header.link) for header in headers} == below(Link)
