"""Scorecards and bedside scores, against sums and searches that are done the slow way."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from syllog import RuleClassifier, RuleSet, ScorecardClassifier, SyllogError
from syllog.cli import main
from syllog.learn.scorecard.integers import best_points
from tests.learn.tables import loans, smooth

X, Y, _ = loans(2000)
BEDSIDE = {"max_points": 5, "max_size": 5}


@pytest.fixture(scope="module")
def card():
    return ScorecardClassifier().fit(X, Y)


def awkward(seed, n=2500):
    """Special codes on both sides, gaps, dates, an order and rare categories, all with effects."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "months": rng.choice([-7, 999, *range(30)], n, p=[0.1, 0.1, *[0.8 / 30] * 30]),
            "debt": np.where(rng.random(n) < 0.2, np.nan, rng.random(n).round(2)),
            "grade": rng.choice(list("ABCD"), n),
            "job": np.where(rng.random(n) < 0.01, np.arange(n), rng.integers(4, size=n)),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "insured": rng.random(n) < 0.5,
        }
    )
    table["job"] = "j" + table["job"].astype(str)
    truths = [
        table.months.between(0, 10),
        table.months == -7,
        table.debt > 0.5,
        table.debt.isna(),
        table.grade > "B",
        table.job == "j1",
        table.opened > "2021-01-01",
        table.insured,
    ]
    logit = np.transpose(truths) @ (rng.choice([-1, 1], 8) * rng.uniform(0.8, 1.6, 8))
    limits = {"special": {"months": [-7, 999]}, "ordered": {"grade": list("ABCD")}}
    return table, (rng.random(n) < expit(logit - logit.mean())).astype(int), limits


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"max_points": 5, "max_size": 9}], ids=str)
def test_the_table_read_by_hand_gives_the_totals_and_its_figures(seed, options):
    table, y, limits = awkward(seed)
    model = ScorecardClassifier(**limits, **options).fit(table, y)
    rules, totals = model.rules_, np.zeros(len(y), dtype=int)
    favoured = y == rules.header.scale.label
    assert "months" in rules.columns_used
    for name, bins in model.table_.groupby("column"):
        if name == "(base)":
            totals += bins["points"].item()
            continue
        left, held = np.ones(len(y), dtype=bool), (bins["count"] > 0).sum()
        for row in bins.itertuples():
            test = RuleSet.parse(f"+1 to 1 if {row.bin}")
            rows = left & (test.activations(table)[:, 0] == 1)
            left, totals = left & ~rows, totals + row.points * rows
            assert row.count == rows.sum()
            if rows.sum() < 5:
                assert np.isnan([row.rate, row.woe, row.iv]).all()
                continue
            a, b = (((s & rows).sum() + 0.5) / (s.sum() + held / 2) for s in (favoured, ~favoured))
            expected = y[rows].mean(), np.log(a / b), (a - b) * np.log(a / b)
            assert (row.rate, row.woe, row.iv) == pytest.approx(expected)
        assert not left.any()
    assert model.points(table).tolist() == totals.tolist()
    assert RuleSet.parse(str(rules)).points(table).tolist() == totals.tolist()
    risks = model.risk_table_.set_index("points")
    assert risks["risk"][totals].to_numpy() == pytest.approx(model.predict_proba(table)[:, 1])
    assert risks["count"][totals[0]] == (totals == totals[0]).sum()
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_special_codes_on_both_sides_leave_the_ordinary_numbers_their_step():
    table, y, limits = awkward(0)
    model = ScorecardClassifier(**limits).fit(table, y)
    points = model.points(table.iloc[[0] * 3].assign(months=[5, 20, 25]))
    assert abs(points[0] - points[1]) > 15
    assert {"months == -7", "months == 999"} <= set(model.table_["bin"])


def test_the_points_are_the_search_s_log_odds_on_the_scale():
    model = ScorecardClassifier(points=500, odds=10, pdo=40).fit(X, Y)
    bad = RuleClassifier(max_conditions=1, ramps=False).fit(X, Y).predict_proba(X)[:, 0]
    exact = 500 + 40 * np.log2((1 - bad) / bad / 10)
    assert np.abs(model.points(X) - exact).max() <= (len(model.rules_) + 1) / 2
    assert not (model.rules_.weights % 1).any()


def test_a_direction_holds_for_the_total():
    table, y, _ = smooth(600)
    for options, sign in (({}, -1), (BEDSIDE, 1)):
        model = ScorecardClassifier(monotone={"c0": 1, "c1": 1}, **options).fit(table, y)
        for name in ("c0", "c1"):
            totals = model.points(table.iloc[[0] * 50].assign(**{name: np.linspace(-3, 3, 50)}))
            assert (sign * np.diff(totals) >= 0).all()
        assert "c0" in model.rules_.columns_used


def test_a_bedside_score_has_a_few_small_positive_points_and_ranks_nearly_as_well():
    table, y, _ = smooth(3000)
    model = ScorecardClassifier(**BEDSIDE).fit(table, y)
    real = RuleClassifier(max_conditions=1, ramps=False, max_size=5).fit(table, y)
    assert model.rules_.base is None
    assert model.rules_.size == 5
    assert {rule.weights for rule in model.rules_.score_rules} <= {((1, k),) for k in range(1, 6)}
    best = roc_auc_score(y, real.predict_proba(table)[:, 1])
    assert roc_auc_score(y, model.points(table)) > best - 0.01
    smaller = model.at_size(2).rules_
    assert (smaller.size, smaller.base, smaller.weights.max() <= 5) == (2, None, True)


def test_the_integers_match_a_full_search_and_beat_rounding():
    rng, every = np.random.default_rng(0), np.array([*product(range(4), repeat=5)][1:])
    shortfalls, leads = [], []
    for _ in range(40):
        truth = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 5)) + rng.normal(size=(300, 5)) > 0
        weights = rng.uniform(0.1, 2, 5)
        found = best_points(weights, np.cov(truth.T), 3)
        rounded = np.rint(3 * weights / weights.max())
        totals = truth @ np.vstack([weights, found, rounded, every]).T
        totals = (totals - totals.mean(axis=0)) / totals.std(axis=0)
        _, ours, plain, *others = totals[:, 0] @ totals / 300
        shortfalls.append(max(others) - ours)
        leads.append(ours - plain)
    assert max(shortfalls) < 1e-8
    assert min(leads) > -1e-8
    assert np.mean(np.array(leads) > 1e-6) > 0.25


@pytest.mark.parametrize("options", [{}, BEDSIDE], ids=str)
def test_a_table_with_no_signal_gives_one_total_and_the_overall_risk(options):
    model = ScorecardClassifier(**options).fit({"x": [1] * 200}, [0] * 150 + [1] * 50)
    assert len(model.rules_) == 0
    assert model.risk_table_["risk"].tolist() == pytest.approx([0.25], abs=0.005)
    assert RuleSet.parse(str(model.rules_)) == model.rules_


def test_points_is_both_a_parameter_and_a_method(card):
    higher = clone(card).set_params(points=700)
    assert (card.get_params()["points"], repr(higher)) == (600, "ScorecardClassifier(points=700)")
    copy = pickle.loads(pickle.dumps(higher.fit(X, Y)))
    assert copy.points(X).tolist() == (card.points(X) + 100).tolist()
    assert clone(copy).get_params()["points"] == 700


def test_a_fit_starts_from_a_scorecard(card):
    held = {"start_from": card.rules_, "hold_weights": True, "max_rules": len(card.rules_)}
    assert ScorecardClassifier(**held).fit(X, Y).rules_.score_rules == card.rules_.score_rules
    plain = RuleClassifier(**held).fit(X, Y)
    assert plain.predict_proba(X) == pytest.approx(card.predict_proba(X), abs=0.01)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, X.home, "has 4 classes"),
        ({"pdo": 0}, Y, "pdo 0"),
        ({"odds": "50"}, Y, "odds '50'"),
        ({"points": np.nan}, Y, "points nan"),
        ({"max_points": 0}, Y, "max_points"),
        ({"max_points": 2.5}, Y, "max_points"),
        ({"max_points": 5, "pdo": 10}, Y, "chooses its own"),
        ({"start_from": RuleSet.parse('+1 to "bad" if age > 3 & debt > 1')}, Y, "one column"),
    ],
)
def test_what_cannot_be_a_scorecard_is_refused(options, y, message):
    with pytest.raises(SyllogError, match=message):
        ScorecardClassifier(**options).fit(X, y)


def test_the_commands_fit_report_on_and_total_a_scorecard(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X[:800].assign(risk=Y).to_csv("loans.csv", index=False)
    fit = "fit loans.csv --target risk -o card.rules"
    assert main(f"{fit} --pdo 40".split()) == 2
    assert "add --scorecard" in capsys.readouterr().err
    assert main(f"{fit} --scorecard --pdo 40 --report card.html".split()) == 0
    printed, rules = capsys.readouterr().out, RuleSet.load("card.rules")
    assert RuleSet.parse(printed) == rules
    assert rules.header.scale.pdo == 40
    assert "debt is missing" in printed.partition("The scorecard")[2]
    page = (tmp_path / "card.html").read_text("utf-8")
    assert "debt is missing" in page.partition('id="scorecard"')[2].partition("</section>")[0]
    assert main(["predict", "card.rules", "loans.csv", "-o", "scored.csv"]) == 0
    assert pd.read_csv("scored.csv")["total_points"].tolist() == rules.points(X[:800]).tolist()


def test_the_report_measures_points_as_it_does_log_odds(card):
    from syllog.review import report_figures, sample_for

    points, plain = (
        report_figures(sample_for(rules, X[:400], Y[:400], None, None))
        for rules in (card.rules_, card.rules_.in_log_odds())
    )
    for (_, ours), (_, theirs) in zip(points["measures"], plain["measures"], strict=True):
        assert ours.value == pytest.approx(theirs.value, abs=1e-3)
    refits = [sorted(row["refit"].value for row in x["rules"]) for x in (points, plain)]
    assert refits[0] == pytest.approx(-20 / np.log(2) * np.array(refits[1][::-1]), rel=0.1)


@pytest.mark.filterwarnings("ignore:.*never was in training")
@pytest.mark.parametrize("options", [{}, BEDSIDE])
def test_a_gap_that_training_never_had_scores_as_most_rows_and_the_table_says_so(options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(0, 10, 2000) for name in ("savings", "debt")})
    y = rng.logistic(size=2000) < -1 - 2 * (table.savings > 7) + 2 * (table.debt > 7)
    model = ScorecardClassifier(**options).fit(table, y)
    rows = pd.DataFrame({"savings": [np.nan, 3, 9], "debt": [np.nan, 3, 3]})
    gap, usual, safe = model.points(rows)
    assert gap == usual != safe
    assert RuleSet.parse(str(model.rules_)).points(rows).tolist() == [gap, usual, safe]
    assert {*model.table_["note"]} - {""} == {
        f"not in training; scored as {name} <= 7" for name in table
    }
