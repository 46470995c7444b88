"""Counts and amounts: the losses, exposure, the choice of a link, and the commands."""

import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from syllog import RuleRegressor, RuleSet, SyllogError, SyllogWarning, fit_with_report
from syllog.cli import main
from syllog.learn import Tweedie, objective_for
from syllog.learn.large import fit as large
from syllog.review.targets import holds_classes

PROBES = {"age": [50, 20, 50], "area": ["town", "town", "city"], "noise": [0, 0, 0]}
POWERS = [1, 1.5, 2]


def policies(n=6000, seed=0):
    """The rate is 0.5, times 2 for the young and 1.6 in the city. Some policies last a day."""
    rng = np.random.default_rng(seed)
    age, area = rng.integers(18, 60, n), rng.choice(["city", "town", "village"], n)
    X = pd.DataFrame({"age": age, "area": area, "noise": rng.normal(size=n).round(1)})
    years = pd.Series(np.maximum(rng.uniform(-0.2, 2, n), 1 / 365), name="years")
    rate = 0.5 * np.where(age <= 28, 2, 1) * np.where(area == "city", 1.6, 1)
    claims = pd.Series(rng.poisson(rate * years), name="claims")
    return X, claims, years, rate


def assert_planted(model, base):
    usual, young, city = model.predict(PROBES)
    assert [usual / base, young / usual, city / usual] == pytest.approx([1, 2, 1.6], rel=0.12)
    assert RuleSet.parse(str(model.rules_)) == model.rules_


@pytest.mark.parametrize("power", POWERS)
def test_the_loss_is_half_the_deviance_with_its_derivatives_and_its_sql(power):
    rng, objective = np.random.default_rng(0), Tweedie(power)
    y, scores = rng.gamma(2, size=(1, 50)), rng.normal(size=(1, 50))
    y[0, :10] *= power == 2
    loss, h = objective.loss(y, scores), 1e-4
    assert 2 * loss.mean() == pytest.approx(
        mean_tweedie_deviance(y[0], np.exp(scores[0]), power=power)
    )
    up, down = objective.loss(y, scores + h), objective.loss(y, scores - h)
    residual, hessian = objective.derivatives(y, scores)
    assert residual == pytest.approx((down - up) / (2 * h), abs=1e-6)
    assert hessian == pytest.approx((up + down - 2 * loss) / h**2, abs=1e-4)
    rows = pd.DataFrame({"y": y[0], "mu": np.exp(scores[0])})
    change = duckdb.from_df(rows).select(objective.change_sql(["mu"], ["0.3e0"], "2")).fetchall()
    assert np.ravel(change) == pytest.approx((objective.loss(y, scores + 0.3) - loss)[0] / 4)


def test_poisson_counts_have_their_true_evidence_whatever_the_exposures():
    _, claims, years, rate = policies(50_000)
    exposure = years.to_numpy()
    weight = exposure * exposure.sum() / (exposure @ exposure)
    dispersion = Tweedie(1).variance((claims / years).to_numpy()[None], np.log([rate]), weight)
    assert weight / dispersion == pytest.approx(exposure, rel=0.03)


@pytest.mark.parametrize("loss", ["auto", "gamma", "tweedie"])
def test_planted_multipliers_are_recovered_and_the_total_is_kept(loss):
    X, y, years, rate = policies()
    rng, base = np.random.default_rng(1), 0.5
    if loss == "gamma":
        y, years, base = rng.gamma(2, 500 * rate), None, 500
    elif loss == "tweedie":
        y, base = rng.gamma(4.0 * y, 250), 500
    model = RuleRegressor(loss=loss).fit(X, y, exposure=years)
    assert_planted(model, base)
    assert objective_for(model.rules_) == Tweedie({"auto": 1, "tweedie": 1.5, "gamma": 2}[loss])
    total = model.predict(X) * (1 if years is None else years)
    assert total.sum() == pytest.approx(y.sum(), rel=1e-3)


def test_the_unit_of_exposure_changes_only_the_base_and_no_rule_reads_it():
    X, y, years, _ = policies()
    by_year = RuleRegressor().fit(X, y, exposure=years).rules_
    by_day = RuleRegressor().fit(X.assign(days=365 * years), y, exposure="days").rules_
    assert by_day.score_rules == by_year.score_rules
    assert (by_year.header.exposure, by_day.header.exposure) == ("years", "days")
    assert 365 * by_day.predict(X) == pytest.approx(by_year.predict(X), rel=1e-3)


def test_kept_rules_get_the_weights_of_a_glm_or_hold_their_own():
    X, y, years, _ = policies()
    start = RuleSet.parse('*1.1 to claims if age <= 28\n*1.1 to claims if area == "city"')
    model = RuleRegressor(start_from=start, max_rules=2).fit(X, y, exposure=years)
    terms = start.activations(X)
    glm = TweedieRegressor(power=1, alpha=0).fit(terms, y / years, sample_weight=years)
    assert model.predict(X) == pytest.approx(glm.predict(terms), rel=0.01)
    model.set_params(hold_weights=True).fit(X, y, exposure=years)
    assert np.exp(model.rules_.weights[1:, 0]) == pytest.approx([1.1, 1.1])
    with pytest.raises(SyllogError, match="rate per 'years'"):
        RuleRegressor(start_from=model.rules_).fit(X, y)
    with pytest.raises(SyllogError, match="start from add, but those of this fit multiply"):
        RuleRegressor(start_from=RuleSet.parse("+1 to y if age > 9"), loss="poisson").fit(X, y)


def test_a_direction_holds():
    X, y, years, _ = policies()
    with pytest.warns(SyllogWarning, match="check the sign"):
        model = RuleRegressor(monotone={"age": 1}).fit(X, y, exposure=years)
    assert "age" not in model.rules_.columns_used


@pytest.mark.parametrize("on_file", [False, True])
def test_bad_exposures_and_targets_are_named(on_file, tmp_path):
    X, y, years, _ = policies(400)

    def fit(y, years, loss="auto"):
        frame = X.assign(claims=y, years=years)
        if not on_file:
            return RuleRegressor(loss=loss).fit(X, frame["claims"], exposure=frame["years"])
        frame.to_parquet(path := tmp_path / "rows.parquet")
        return RuleRegressor(loss=loss).fit(path, "claims", exposure="years")

    with pytest.warns(SyllogWarning, match="left out 1 row where 'claims' is above 0"):
        fit(y, years.mask(y.index == y.argmax(), 0))
    for arguments, message in [
        ((y, years.mask(y.index == 3)), "missing, negative or infinite in 1 row"),
        ((y - 1, years), "negative number"),
        ((y * 0, years), "0 in every row"),
        ((y, years, "gamma"), "needs amounts above 0"),
        ((y, years, "squared"), "needs rules that multiply"),
    ]:
        with pytest.raises(SyllogError, match=message):
            fit(*arguments)


def test_a_large_table_is_searched_on_a_sample_rich_in_claims(monkeypatch, tmp_path):
    monkeypatch.setattr(large, "LARGE_ROWS", 10_000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 10_000)
    X, _, years, rate = policies(20_000)
    y = np.random.default_rng(1).poisson(rate * years / 4)
    X.assign(claims=y, years=years).to_parquet(path := tmp_path / "rows.parquet")
    model = RuleRegressor().fit(path, "claims", exposure="years")
    assert_planted(model, 0.5 / 4)
    assert model.predict(X) @ years == pytest.approx(y.sum(), rel=1e-3)
    assert model.at_size(0).predict(X) @ years == pytest.approx(y.sum(), rel=0.05)


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    a, b = np.array([(0, 0), (1, 0), (0, 1)] * 50).T
    X, y, unseen = {"a": a, "b": b}, 10.0 - 8 * a - 7 * b, {"a": [1], "b": [1]}
    assert RuleRegressor(loss="squared").fit(X, y).predict(unseen) == [-5]
    model = RuleRegressor().fit(X, y)
    assert RuleSet.parse(str(model.rules_)).predict(unseen) == [0]
    assert RuleRegressor().fit(X, y - 3).predict(unseen) == [-8]


def test_a_skewed_target_gets_the_link_that_made_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1.0 * (rng.random((1500, 4)) < 0.15)).add_prefix("x")
    multiplied = np.exp(X @ [1.2, 0.9, 0.7, 0.5]) * rng.gamma(30, 1, len(X))
    added = 10 + X @ [300, 90, 70, 50] + rng.normal(size=len(X))
    counted = rng.poisson(np.exp(X @ [1.2, 0.9, 0.7, 0.5] - 1))
    losses = [RuleRegressor().fit(X, y).rules_.header.loss for y in (multiplied, added, counted)]
    assert losses == ["gamma", None, "poisson"]


@pytest.mark.parametrize(
    ("name", "rows", "is_class"),
    [
        ("y", [9000, 900, 80, 7, 1], False),
        ("y", [135, 270, 270, 180, 90, 36, 12, 3], False),
        ("n_children", [300, 300, 300], False),
        ("y", [300, 300, 300], True),
        ("y", [600, 300, 100], True),
        ("y", [600, 30, 300, 10], True),
        ("y", [990, 10], True),
        ("class", [9000, 900, 80, 7, 1], True),
    ],
)
def test_counts_are_not_taken_for_classes(name, rows, is_class):
    y = pd.Series(np.repeat(np.arange(len(rows)), rows), name=name)
    assert holds_classes(pd.DataFrame({"x": y * 0}), y) == is_class


def test_the_commands_fit_score_and_report_a_rate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y, years, _ = policies(1500)
    X.assign(claims=y, years=years).to_csv("rows.csv", index=False)
    X.assign(claims=y).to_csv("bare.csv", index=False)
    fit = ["fit", "rows.csv", "--target", "claims", "--exposure", "YEARS"]
    assert main([*fit, "-o", "m.rules"]) == 0
    printed = capsys.readouterr().out
    assert '@target claims: number, multiplied, per "years", loss poisson' in printed
    ratio = next(line for line in printed.splitlines() if "actual/exp" in line).split()[2]
    assert float(ratio) == pytest.approx(1, abs=0.03)
    assert main(["report", "m.rules", "rows.csv"]) == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Actual against expected" in page
    assert "Deviance explained" in page
    assert main(["report", "m.rules", "bare.csv"]) != 0
    assert "years" in capsys.readouterr().err
    assert main([*fit, "--task", "classification"]) != 0


def test_a_fit_with_a_report_takes_an_exposure(tmp_path):
    X, y, years, _ = policies(800)
    model = fit_with_report(RuleRegressor(), X, y, tmp_path / "r.html", exposure=years)
    assert model.rules_.header.exposure == "years"
    assert "a rate per unit of years" in (tmp_path / "r.html").read_text("utf-8")


def test_a_few_large_claims_do_not_make_a_steep_tariff_out_of_noise():
    spreads = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(5000, 8))).add_prefix("x")
        cost = (rng.random(5000) < 0.01) * rng.lognormal(7, 1.5, 5000)
        with warnings.catch_warnings(action="ignore"):  # The evidence is weak, and the fit says so.
            predicted = RuleRegressor(loss="tweedie").fit(X, cost).predict(X)
        assert predicted.mean() == pytest.approx(cost.mean(), rel=0.01)
        spreads.append(np.log(predicted).std())
    assert np.mean(spreads) < 0.4
