import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from syllog import RuleClassifier, RuleRegressor, RuleSet, SyllogError, SyllogWarning
from syllog.rules.formula import leaves
from tests.learn.tables import loans, smooth

GRADES = ["poor", "fair", "good", "great", "top"]


def wavy(seed, n):
    """A truth that is monotone in nothing, with interactions, gaps and a special code."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.uniform(0, 10, n).round(1) for name in "abc"})
    grade, X["flag"] = rng.integers(0, 5, n), rng.random(n) < 0.5
    w = rng.normal(size=5)
    score = w[0] * np.sin(X.a) + w[1] * (X.a - 5) * (X.b - 5) / 8 + w[2] * np.cos(2 * grade)
    score += w[3] * X.flag * (X.c - 5) / 2 + w[4] * X.b / 3
    X["grade"] = np.array(GRADES)[grade]
    return X.assign(a=X.a.mask(rng.random(n) < 0.1), b=X.b.mask(rng.random(n) < 0.1, -7)), score


@pytest.mark.filterwarnings("ignore:monotone asks")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore:.*far outside its training range")
def test_no_row_violates_a_monotone_constraint(seed):
    rng = np.random.default_rng(seed)
    X, score = wavy(seed, [300, 4000][seed % 2])
    grids = {"a": np.arange(-1, 11, 0.1), "b": np.arange(-9.05, 11, 0.1), "grade": GRADES}
    grids["flag"] = [False, True]
    monotone = {name: int(rng.choice([-1, 1])) for name in grids}
    limits = {"monotone": monotone, "ordered": {"grade": GRADES}, "special": {"b": [-7]}}
    if seed % 3:
        y = rng.random(len(X)) < expit(2 * (score - score.mean()) + (-1) ** (seed // 2))
        rules = RuleClassifier(**limits).fit(X, y).rules_
    else:
        rules = RuleRegressor(**limits).fit(X, score + rng.normal(size=len(X)) / 3).rules_
    rules = RuleSet.parse(str(rules))
    assert set(rules.columns_used) & set(monotone)
    predict = (lambda T: rules.predict_proba(T)[:, 1]) if seed % 3 else rules.predict
    for name, grid in grids.items():
        rows = X.loc[np.repeat(range(150), len(grid))].assign(**{name: np.tile(grid, 150)})
        curves = predict(rows).reshape(150, -1)
        assert (np.diff(curves) * monotone[name]).min() >= -1e-12
    assert max(len([*leaves(rule.condition)]) for rule in rules.score_rules) <= 4


def test_a_true_constraint_keeps_the_true_rules_and_a_false_one_does_not_stop_the_search():
    X, y, _ = loans(6000)
    right = RuleClassifier(monotone={"income": 1, "debt": -1, "age": 1}).fit(X, y).rules_
    assert (len(right), right.n_conditions) == (3, 4)
    told = "'bad' to fall with 'debt', but in the data it rises.*unless you give positive='bad'"
    with pytest.warns(SyllogWarning, match=told):
        wrong = RuleClassifier(monotone={"debt": 1}).fit(X.fillna(0.3), y).rules_
    assert (len(wrong), set(wrong.columns_used)) == (2, {"income", "age", "home"})


@pytest.mark.parametrize("declared", [True, False])
def test_ordered_categories_are_taken_in_runs(declared):
    grade = np.random.default_rng(0).choice(GRADES[:4], 1000)
    X = pd.DataFrame({"grade": grade if declared else pd.Categorical(grade, GRADES, ordered=True)})
    model = RuleRegressor(ordered={"grade": GRADES} if declared else None)
    rules = model.fit(X, 1.0 * np.isin(grade, ["good", "great"])).rules_
    assert rules.to_frame().condition[1] in ('grade >= "good"', 'grade <= "fair"')
    assert rules.predict({"grade": "top"})[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("code", [-7, 5.5, 999])
def test_special_codes_stay_out_of_ranges(code):
    rng = np.random.default_rng(0)
    x = rng.choice([*range(11), code, np.nan], 3000)
    y = np.where(x == code, 10, np.where(np.isnan(x), 0, x > 3)).astype(float)
    rules = RuleRegressor(special={"x": [code]}).fit({"x": x}, y).rules_
    assert rules.predict({"x": x}) == pytest.approx(y, abs=0.03)
    (column,) = rules.header.columns
    assert (column.low, column.high, column.special) == (0, 10, (code,))
    fired = rules.activations({"x": [code]})[0]
    for rule in np.array(rules.score_rules)[fired > 0]:
        assert all(getattr(leaf, "op", "==") in ("==", "!=") for leaf in leaves(rule.condition))


@pytest.mark.parametrize("n", [400, 5000])
def test_every_rule_has_the_least_coverage(n):
    X, y, _ = smooth(n)
    for ramps, least in ((False, 0.25), (True, 0.55)):
        free, held = (
            RuleClassifier(ramps=ramps, min_coverage=share).fit(X, y).rules_.activations(X)
            for share in (0, least)
        )
        assert free.mean(axis=0).min() < least <= held.mean(axis=0).min()
        assert held.shape[1] >= 6


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotone": {"incom": 1}}, "did you mean 'income'"),
        ({"monotone": {"income": 2}}, r"give \+1 or -1"),
        ({"monotone": [1, 0]}, "must be a dict"),
        ({"monotone": {"home": 1}}, "no order"),
        ({"ordered": {"home": ["own", "rent", "free"]}}, "lacks the category 'other'"),
        ({"special": {"home": [1]}}, "column of numbers"),
        ({"special": {"age": ["x"]}}, "finite numbers"),
        ({"min_coverage": 50}, "give a share"),
        ({"hold_weights": True}, "give start_from"),
        ({"start_from": '+1 to "spam" if age > 3'}, "score 'spam'"),
        ({"start_from": '+1 to "bad" if home == "rnet"'}, "rnet"),
        ({"start_from": '+1 to "bad" if wage > 3'}, "no column 'wage'"),
        ({"start_from": '+1 to "bad" if age > 3', "max_rules": 0}, "raise max_rules"),
        (
            {"start_from": '+1 to "bad" if 3 < age < 9', "monotone": {"age": 1}},
            "both with and against",
        ),
        (
            {"start_from": '+1 to "bad" if age > 30', "monotone": {"age": 1}, "hold_weights": True},
            "goes against monotone",
        ),
    ],
)
def test_impossible_demands_are_named(parameters, message):
    if "start_from" in parameters:
        parameters = {**parameters, "start_from": RuleSet.parse(parameters["start_from"])}
    with pytest.raises(SyllogError, match=message):
        RuleClassifier(**parameters).fit(*loans(300)[:2])


def test_monotone_refuses_many_classes():
    X, _, _ = loans(300)
    with pytest.raises(SyllogError, match="two classes"):
        RuleClassifier(monotone={"age": 1}).fit(X, X.pop("home"))


def weights_of(rules):
    frame = rules.to_frame()
    return dict(zip(frame.condition, frame.weight, strict=True))


@pytest.mark.parametrize("label", ['+0.1 to "bad"', '-0.1 to "good"'])
def test_kept_rules_are_refitted_and_the_rest_learned_around_them(label):
    X, y, _ = loans(8000)
    start = RuleSet.parse(f"# Agreed with the credit desk.\n{label} if debt > 0.6 | noise > 9")
    rules = RuleClassifier(start_from=start).fit(X, y).rules_
    assert len(rules) == 3
    assert weights_of(rules)["debt > 0.6 | noise > 9"] == pytest.approx(2.0, abs=0.2)
    kept = next(
        rule for rule in rules.score_rules if rule.condition == start.score_rules[0].condition
    )
    assert kept.coverage == pytest.approx((X.debt > 0.6).mean(), abs=0.001)


@pytest.mark.parametrize("table", [loans, smooth])
def test_held_weights_stay_and_the_model_stays_calibrated(table):
    X, y, _ = table(2000)
    first = RuleClassifier(max_rules=2).fit(X, y).rules_
    model = RuleClassifier(8, start_from=first, hold_weights=True).fit(X, y)
    assert 2 < len(model.rules_) <= 8
    assert set(first.score_rules) <= set(model.rules_.score_rules)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(
        np.mean(y == model.classes_[1]), abs=0.002
    )


def test_implications_alone_get_a_fitted_weight(tmp_path):
    X, y, _ = loans(8000)
    (tmp_path / "desk.rules").write_text('age <= 35 -> young\nyoung & home == "rent" -> exposed')
    rules = RuleClassifier(start_from=tmp_path / "desk.rules").fit(X, y).rules_
    assert (len(rules.implications), len(rules.score_rules)) == (2, 3)
    assert weights_of(rules)["exposed"] == pytest.approx(2.5, abs=0.3)


def test_kept_rules_work_for_numbers_and_for_many_classes():
    X, _, _ = loans(2000)
    price = 5000.0 * (X.age > 40) + 800 * X.insured
    rules = RuleRegressor(start_from=RuleSet.parse("+1 to value if age >= 41")).fit(X, price).rules_
    assert (len(rules), weights_of(rules)["age >= 41"]) == (2, 5000)
    band = pd.cut(X.age, [0, 30, 60, 99], labels=["young", "middle", "old"])
    start = RuleSet.parse('+1 to "old", -1 to "young" if age >= 61')
    model = RuleClassifier(start_from=start).fit(X, band)
    assert "age >= 61" in weights_of(model.rules_)
    assert model.score(X, band) == 1


def test_a_kept_rule_that_the_data_turn_against_monotone_gets_no_weight():
    X, y, _ = loans(3000)
    start = RuleSet.parse('~(debt <= 0.6) -> stretched\n-1 to "bad" if stretched')
    with pytest.warns(SyllogWarning, match="weight 0"):
        rules = RuleClassifier(start_from=start, monotone={"debt": 1}).fit(X, y).rules_
    assert weights_of(rules)["stretched"] == 0


@pytest.mark.filterwarnings("error")
def test_a_special_code_does_not_make_a_direction_look_wrong():
    rng = np.random.default_rng(0)
    clean = rng.random(3000) < 0.45
    months = np.where(clean, -7, rng.integers(1, 60, 3000))
    X = {"months": months, "clean": clean}
    model = RuleClassifier(monotone={"months": 1}, special={"months": [-7]})
    assert model.fit(X, rng.random(3000) < 0.3 + 0.4 * clean).rules_.size >= 1


@pytest.mark.parametrize("held", [0.25, 3.0])
def test_no_new_rule_changes_a_held_weight(held):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"grade": rng.choice([*"ABCD"], 3000), "age": rng.integers(18, 80, 3000)})
    y = rng.random(len(X)) < expit(X.grade.isin(["C", "D"]) - 0.02 * X.age)
    start = RuleSet.parse(f'+{held} to true if grade in {{"C", "D"}}')
    model = RuleClassifier(start_from=start, hold_weights=True).fit(X, y)
    low, high = (model.rules_.scores({"grade": [x], "age": [40]})[0, 1] for x in "AD")
    assert f'+{held:g} to true if grade in {{"C", "D"}}' in " ".join(str(model.rules_).split())
    assert high - low == pytest.approx(held)


@pytest.mark.parametrize("n_rows", [6000, 110_000])
def test_class_weights_play_no_part_in_a_coverage(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(0, 100, n_rows)})
    y = rng.random(n_rows) < np.where(X.x >= 95, 0.6, 0.02)
    for least in (0.0, 0.2):
        rules = RuleClassifier(class_weight="balanced", min_coverage=least).fit(X, y).rules_
        shares = rules.activations(X).mean(axis=0)
        assert [x.coverage for x in rules.score_rules] == pytest.approx(shares, rel=0.01)
        assert shares.min() >= least


def test_new_directions_beside_saved_ones_must_name_their_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 100, (2000, 2)), columns=["debt", "income"])
    y = np.where(rng.random(2000) < expit((X.debt - X.income) / 25), "bad", "good")
    saved = RuleClassifier(monotone={"debt": -1}).fit(X, y).rules_
    again = RuleClassifier(start_from=saved, monotone={"debt": -1}).fit(X, y).rules_
    assert dict(again.header.monotone) == dict(saved.header.monotone) == {"debt": 1}
    more = RuleClassifier(start_from=saved, monotone={"income": -1})
    with pytest.raises(SyllogError, match="are about 'bad'; say which class"):
        more.fit(X, y)
    rules = more.set_params(positive="bad").fit(X, y).rules_
    assert dict(rules.header.monotone) == {"debt": 1, "income": -1}
