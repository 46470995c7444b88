"""Inputs on which a learner can be confidently wrong, checked through the estimators alone."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.errors import quietly
from syllog.learn.prepare.counts import are_counts
from syllog.rules.rounding import decimals_of, safe_cut
from tests.learn.tables import loans, smooth


@pytest.fixture(params=["in memory", "sampled"])
def either_path(request, monkeypatch):
    """Runs a test a second time with limits so low that a small table is fitted as a large one."""
    if request.param == "sampled":
        for module in ("sources", "fit"):
            monkeypatch.setattr(f"syllog.learn.large.{module}.LARGE_ROWS", 1000)
        monkeypatch.setattr("syllog.learn.large.fit.SAMPLE_ROWS", 1500)


def visits(seed, patients=100, each=8):
    """Columns that tell the patients apart, and a coin flip for each patient."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), each)
    X = pd.DataFrame(rng.normal(size=(patients, 4))[patient]).add_prefix("trait")
    X["pulse"] = rng.normal(size=len(X))
    return X, rng.integers(2, size=patients)[patient], patient


@pytest.mark.parametrize("seed", range(4))
def test_traits_that_fingerprint_an_entity_give_no_confident_rules(seed):
    X, y, patient = visits(seed)
    with pytest.warns(SyllogWarning, match="patient_id"):
        model = RuleClassifier().fit(X.assign(patient_id=patient), y)
    assert model.entity_ == "patient_id"
    new, labels, _ = visits(99, patients=2000, each=1)
    assert log_loss(labels, model.predict_proba(new)) < 0.73  # a coin gives 0.693


def test_groups_are_values_or_a_column_that_stays_out_of_the_rules():
    X, y, patient = visits(0)
    y = y | (X.pulse > 1)
    named = RuleClassifier().fit(X.assign(who=patient), y, groups="who")
    assert named.entity_ == "who"
    assert str(named.rules_) == str(RuleClassifier().fit(X, y, groups=patient).rules_)
    with pytest.raises(SyllogError, match="5 values for 800 rows"):
        RuleClassifier().fit(X, y, groups=patient[:5])


def test_an_effect_within_few_entities_is_still_found():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(12), 300)
    X = pd.DataFrame({"beds": rng.normal(size=12)[site], "dose": rng.random(len(site))})
    y = rng.random(len(site)) < expit(rng.normal(size=12)[site] + 1.2 * (X.dose > 0.5))
    model = RuleClassifier().fit(X, y, groups=site)
    low, high = (model.predict_proba(X.assign(dose=dose))[:, 1].mean() for dose in (0.2, 0.8))
    assert high - low == pytest.approx(y[X.dose > 0.5].mean() - y[X.dose <= 0.5].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("common", "rare", "expected"),
    [(1, 0, 1), (0, 1, 1), (True, False, True), ("YES", "no", "YES"), ("good", "bad", "bad")],
)
def test_the_rules_score_the_positive_class(common, rare, expected):
    X, y, _ = loans(1500)
    model = RuleClassifier(max_rules=3).fit(X, [rare if label == "bad" else common for label in y])
    assert model.positive_ == model.rules_.positive == expected
    assert {label for rule in model.rules_.score_rules for label, _ in rule.weights} == {expected}


def test_na_beside_yes_and_no_is_a_gap_and_elsewhere_a_class():
    X = pd.DataFrame({"x": np.arange(30) % 3 + 0.5})
    with pytest.raises(SyllogError, match=r"missing .* in 10 of 30 rows, first in row 3"):
        RuleClassifier().fit(X, ["yes", "no", "NA"] * 10)
    assert "NA" in RuleClassifier().fit(X, ["EU", "ASIA", "NA"] * 10).classes_


def test_monotone_speaks_of_the_second_class_unless_positive_is_given():
    X, y, _ = loans()
    default = RuleClassifier(monotone={"income": 1}).fit(X, y)
    named = RuleClassifier(monotone={"income": -1}, positive="bad").fit(X, y)
    assert str(default.rules_) == str(named.rules_)
    assert "income" in named.rules_.columns_used
    assert named.rules_.header.monotone == (("income", -1),)
    with pytest.raises(SyllogError, match="'worse', which is not a class"):
        RuleClassifier(positive="worse").fit(X, y)


@pytest.mark.parametrize("positive", [None, "bad", "good"])
def test_start_from_inherits_constraints_and_keeps_decisions(either_path, positive):
    X, y, _ = loans()
    first = RuleClassifier(
        0, positive="good", monotone={"debt": 1}, special={"age": [18]}, min_coverage=0.05
    )
    with pytest.warns(SyllogWarning, match="probability of 'good' to rise"):
        start = RuleSet.parse(str(first.fit(X, y).rules_.with_threshold(0.8, "good")))
    with quietly():
        rules = RuleClassifier(start_from=start, positive=positive).fit(X, y).rules_
    low, high = (rules.predict_proba(X.assign(debt=debt))[:, 1] for debt in (0.1, 0.9))
    assert (high >= low).all()
    assert rules.header.min_coverage == 0.05
    assert {column.name: column.special for column in rules.header.columns}["age"] == (18,)
    assert ((rules.predict(X) == "good") == (rules.predict_proba(X)[:, 1] > 0.8)).all()


def test_codes_that_a_start_reads_as_missing_stay_missing():
    X, y, _ = loans()
    start = RuleClassifier(max_rules=1).fit(X, y).rules_.with_reading({"missing": ["-999"]})
    with_gaps, with_codes = (
        RuleClassifier(start_from=start).fit(table, y) for table in (X, X.fillna(-999))
    )
    assert str(with_codes.rules_) == str(with_gaps.rules_)


def test_a_model_holds_no_person_s_values(either_path):
    rng = np.random.default_rng(0)
    email = np.where(rng.random(4000) < 0.4, "none", [f"u{at}@example.org" for at in range(4000)])
    salary = np.append(rng.integers(20_011, 90_000, 3999), 1_234_567)
    y = rng.random(4000) < expit(3 * (email == "none") + 2 * (salary > 50_000) - 2)
    model = RuleClassifier().fit(pd.DataFrame({"email": email, "salary": salary}), y)
    assert set(model.rules_.columns_used) == {"email", "salary"}
    assert b"example.org" not in pickle.dumps(model)
    column = next(column for column in model.rules_.header.columns if column.name == "salary")
    assert column.low < salary.min()
    assert column.high > salary.max()


@pytest.mark.parametrize("common", ["none", None])
def test_no_rule_names_a_person_whose_amount_stands_out(common):
    email = [common if at % 5 < 2 else f"p{at}@example.org" for at in range(60)]
    y = 10.0 * (np.arange(60) % 5 < 2) + np.random.default_rng(0).normal(size=60)
    y[52] = 10
    model = RuleRegressor(keep=["email"]).fit({"email": email}, y)
    assert model.score({"email": email}, y) > 0.8
    assert "example.org" not in str(model.rules_)


@pytest.mark.parametrize("rows", [6000, 50_000])
def test_rare_large_claims_keep_each_group_s_mean(either_path, rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flood": rng.random(rows) < 0.2, "age": rng.integers(18, 80, rows)})
    y = 10_000.0 * (X.flood & (rng.random(rows) < 0.03))
    predicted = RuleRegressor().fit(X, y).predict(X)
    assert predicted[X.flood].mean() == pytest.approx(y[X.flood].mean(), rel=0.01)
    assert abs(predicted[~X.flood].mean()) < 2


@pytest.mark.parametrize("huge", [[1e7], [1e7, 3e6]])
def test_one_or_two_huge_values_count_in_full(either_path, huge):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"large": np.arange(4000) % 4 == 0})
    y = 100 + 50 * X.large.to_numpy() + rng.normal(0, 10, 4000)
    y[[0, 4][: len(huge)]] = huge
    with pytest.warns(SyllogWarning, match="far beyond"):
        predicted = RuleRegressor().fit(X, y).predict(X)
    for group in (X.large, ~X.large):
        assert predicted[group].mean() == pytest.approx(y[group].mean(), rel=0.01)


@pytest.mark.parametrize(("big", "extra", "noise"), [(254_900, 300, 10), (1234.567, 0.05, 0.01)])
def test_weights_keep_the_digits_that_the_noise_calls_for(either_path, big, extra, noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"big": rng.random(4000) < 0.5, "extra": rng.random(4000) < 0.3})
    truth = 1000 + big * X.big + extra * X.extra
    model = RuleRegressor().fit(X, truth + rng.normal(0, noise, 4000))
    assert np.abs(model.predict(X) - truth).max() < noise / 5


def cross_table():
    rng = np.random.default_rng(0)
    cells = itertools.product("abcd", ["male", "female"], ["child", "adult"], ["No", "Yes"])
    X = pd.DataFrame(cells, columns=["deck", "sex", "age", "survived"])
    y = X.pop("survived")
    chance = expit(-1.2 + 2.2 * (X.sex == "female") + (X.deck == "a"))
    size = np.repeat(rng.integers(0, 300, 16), 2)
    return X, y, np.rint(size * np.where(y == "Yes", chance, 1 - chance)).astype(int)


@pytest.mark.parametrize("columns", [["deck", "sex", "age"], ["deck", "sex"]])
def test_a_table_of_counts_fits_like_its_rows(columns):
    X, y, counts = cross_table()
    rows = np.repeat(np.arange(len(X)), counts)
    expanded = RuleClassifier().fit(X[columns].iloc[rows], y.iloc[rows])
    assert len(expanded.rules_) >= 2
    assert str(RuleClassifier().fit(X[columns], y, counts).rules_) == str(expanded.rules_)


def test_counts_of_millions_give_each_cell_its_share():
    X, y, counts = cross_table()
    p = RuleClassifier().fit(X, y, counts * 10_000).predict_proba(X)[:, 1]
    assert np.average(p[X.sex == "male"], weights=counts[X.sex == "male"]) == pytest.approx(
        np.average(y[X.sex == "male"] == "Yes", weights=counts[X.sex == "male"]), abs=0.003
    )


@pytest.mark.parametrize("rows", [40, 300, 3000])
def test_survey_weights_are_not_counts_and_merged_rows_are(rows):
    rng = np.random.default_rng(rows)
    X, y, _ = loans(rows)
    survey = rng.integers(12_000, 900_000, rows)
    for columns in (X.columns, ["home", "insured"], ["age", "home"]):
        assert not are_counts(X[columns], y, survey)
    assert not are_counts(X, y, rng.integers(1, 6, rows))
    merged = X[["home", "insured"]].assign(y=y).value_counts().reset_index()
    assert are_counts(merged[["home", "insured"]], merged.y, merged["count"])


def zip_codes(rows, seed, as_text):
    rng = np.random.default_rng(seed)
    code = rng.integers(1000, size=rows)
    risk = np.where(np.random.default_rng(0).random(1000) < 0.1, 0.6, 0.03)[code]
    X = pd.DataFrame({"zip": 10_000 + 7 * code, "age": rng.integers(18, 80, rows)})
    return X.astype({"zip": str}) if as_text else X, rng.random(rows) < risk


@pytest.mark.parametrize("as_text", [True, False])
def test_many_categories_are_learned_as_well_as_by_their_means(as_text):
    (X, y), (new, labels) = zip_codes(18_000, 1, as_text), zip_codes(18_000, 2, as_text)
    p = RuleClassifier().fit(X, y).predict_proba(new)[:, 1]
    means = new.zip.map(pd.Series(y).groupby(X.zip).mean()).fillna(y.mean())
    assert roc_auc_score(labels, p) > roc_auc_score(labels, means) - 0.015
    assert p.mean() == pytest.approx(labels.mean(), abs=0.01)


def test_many_categories_of_noise_give_no_rule():
    X, y = zip_codes(18_000, 1, as_text=True)
    assert not len(RuleClassifier().fit(X, np.random.default_rng(0).permutation(y)).rules_)


@pytest.mark.parametrize("seed", range(5))
def test_starting_from_a_model_is_about_as_good_as_a_fresh_fit(seed):
    X, y, _ = smooth(3700, seed, columns=14)
    start = RuleClassifier(max_rules=12).fit(X[:350], y[:350]).rules_
    fresh, continued = (
        log_loss(y[700:], model.fit(X[350:700], y[350:700]).predict_proba(X[700:]))
        for model in (RuleClassifier(), RuleClassifier(start_from=start))
    )
    assert continued < fresh + 0.04


@pytest.mark.parametrize("trained_as", [np.float32, np.float64])
@pytest.mark.parametrize("edge", [4.8, 4.9, 5.0])
def test_a_cut_decides_alike_at_either_precision(either_path, trained_as, edge):
    x = np.random.default_rng(0).integers(0, 100, 3000) / 10
    model = RuleClassifier().fit(pd.DataFrame({"x": x.astype(trained_as)}), x > edge)
    for scored_as in (np.float32, np.float64):
        assert (model.predict(pd.DataFrame({"x": x.astype(scored_as)})) == (x > edge)).all()


def test_any_cut_parts_any_value_of_the_column_s_grid_alike():
    rng = np.random.default_rng(0)
    for _ in range(300):
        decimals, first, gap = rng.integers(4), rng.integers(-9000, 9000), rng.integers(1, 30)
        grid = (np.arange(first - 10, first + 40) / 10**decimals).round(decimals)
        seen = grid.astype(rng.choice([np.float32, np.float64])).astype(float)
        cut = safe_cut(seen[10], seen[10 + gap], decimals_of(seen))
        assert grid[10] <= cut < grid[10 + gap]
        assert ((grid <= cut) == (grid.astype(np.float32).astype(float) <= cut)).all()


@pytest.mark.parametrize("trained_as", [np.float32, np.float64])
def test_a_special_code_is_found_at_either_precision(either_path, trained_as):
    x = np.random.default_rng(0).choice([-999.9, 1, 2, 3, 4], 3000)
    y = np.select([x < 0, x <= 2], [50.0, 10.0], 20.0)
    model = RuleRegressor(special={"x": [-999.9]}).fit(pd.DataFrame({"x": x.astype(trained_as)}), y)
    for scored_as in (np.float32, np.float64):
        assert model.predict(pd.DataFrame({"x": x.astype(scored_as)})) == pytest.approx(y)
