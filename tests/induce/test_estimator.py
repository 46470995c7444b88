import copy
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.induction.tasks import Setting, draw_task
from syllog import RuleSet, SyllogError, ZeroShotRuleClassifier
from syllog.cli import main
from syllog.induce import induction, passes
from syllog.induce.estimator import shipped_inducer
from syllog.induce.weights import SHIPPED
from syllog.rules import format_formula

both_modes = pytest.mark.parametrize("refine", [False, True])
quick = settings(max_examples=5, deadline=None, derandomize=True, database=None)


def loans(seed, n_rows, noise=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(2, 8, n_rows) * 10,
            "debt": np.where(rng.random(n_rows) < 0.15, np.nan, rng.random(n_rows)),
            "home": rng.choice(["own", "rent", "family"], n_rows),
            "insured": rng.random(n_rows) < 0.5,
            "score": rng.standard_normal(n_rows),
        }
    )
    bad = (X["age"] <= 40) & (X["home"] == "rent") | X["debt"].isna() & ~X["insured"]
    return X, np.where(bad ^ (rng.random(n_rows) < noise), "risky", "fine")


def clauses(model, rename=str):
    """The rule as a set of sets of conditions, whatever the columns' order."""
    bodies = (rename(format_formula(rule.body)) for rule in model.rules_.implications)
    return {frozenset(body.split(" & ")) for body in bodies}


@both_modes
def test_recovers_a_rule_over_numbers_categories_and_gaps(refine):
    model = ZeroShotRuleClassifier(refine).fit(*loans(0, 400))
    X, y = loans(1, 1000)
    assert (model.predict(X) == y).all()
    assert sorted(map(len, clauses(model))) == [2, 2]
    assert {rule.head for rule in model.rules_.implications} == {"is_risky"}
    parsed = RuleSet.parse(str(model.rules_))
    np.testing.assert_array_equal(parsed.predict_proba(X), model.predict_proba(X))


@both_modes
@quick
@given(seed=st.integers(0, 999), n_rows=st.integers(40, 200))
def test_the_order_of_rows_and_the_order_and_names_of_columns_play_no_part(refine, seed, n_rows):
    X, y = loans(seed, n_rows, noise=0.15)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(n_rows)
    renamed = X[rng.permutation(X.columns)].rename(columns=lambda name: f"zz_{name}")
    model = ZeroShotRuleClassifier(refine).fit(X, y)
    assert ZeroShotRuleClassifier(refine).fit(X.iloc[rows], y[rows]).rules_ == model.rules_
    other = ZeroShotRuleClassifier(refine).fit(renamed, y)
    assert clauses(other, lambda text: text.replace("zz_", "")) == clauses(model)
    np.testing.assert_array_equal(other.predict_proba(renamed), model.predict_proba(X))


@quick
@given(seed=st.integers(0, 999), refine=st.booleans())
def test_fit_changes_no_weight(seed, refine):
    before, random_state = copy.deepcopy(shipped_inducer("cpu").state_dict()), torch.get_rng_state()
    ZeroShotRuleClassifier(refine).fit(*loans(seed, 60, noise=0.1))
    torch.testing.assert_close(shipped_inducer("cpu").state_dict(), before, atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("seed", range(5))
def test_without_refinement_the_prediction_is_that_of_one_pass(seed, monkeypatch):
    calls = []

    def watched(inducer, table, positive):
        calls.append((table, positive, passes.propose(inducer, table, positive)))
        return calls[-1][2]

    monkeypatch.setattr(induction, "propose", watched)
    X, y, _, _ = draw_task(Setting(noise=0.25), seed)
    predicted = ZeroShotRuleClassifier(refine=False).fit(X, y).predict(X)
    ((table, positive, proposal),) = calls
    truth = np.concatenate([table > 0, table < 0])
    fired = np.any([truth[list(clause)].all(axis=0) for clause in proposal.clauses], axis=0)
    assert sorted(zip(fired, positive, strict=True)) == sorted(zip(predicted, y, strict=True))


@pytest.mark.filterwarnings("ignore:column 'debt' is far outside")  # 30 rows show little range.
def test_probabilities_are_calibrated_on_new_rows():
    stated, right = [], []
    for seed in range(40):
        model = ZeroShotRuleClassifier(refine=False).fit(*loans(seed, 30, noise=0.15))
        X, y = loans(1000 + seed, 200, noise=0.15)
        X = X[X["home"].isin(loans(seed, 30)[0]["home"])]
        stated.append(model.predict_proba(X).max(axis=1).mean())
        right.append(model.score(X, y[X.index]))
    assert np.mean(stated) == pytest.approx(np.mean(right), abs=0.05)


@both_modes
def test_each_of_several_classes_gets_a_rule(refine):
    X = np.random.default_rng(0).random((200, 6)) < 0.5
    y = np.where(X[:, 0] & X[:, 1], 7, np.where(X[:, 2], 8, 9))
    model = ZeroShotRuleClassifier(refine).fit(X, y)
    assert (model.predict(X) == y).all()
    assert len({rule.head for rule in model.rules_.implications}) == 3
    assert model.predict_proba(X).max(axis=1).min() > 0.9


def test_refinement_describes_the_first_class_where_that_is_far_shorter():
    X = np.random.default_rng(0).random((500, 12)) < 0.5
    y = ~X.reshape(500, 4, 3).all(axis=2).any(axis=1)
    model = ZeroShotRuleClassifier().fit(X, y)
    assert (model.predict(X) == y).all()
    assert len(model.rules_.implications) == 4


def test_refinement_moves_thresholds_to_where_the_rows_put_them():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    y = ((X[:, 0] > 0.37) & (X[:, 1] <= 0.83)) ^ (rng.random(3000) < 0.03)
    assert clauses(ZeroShotRuleClassifier().fit(X, y)) == {frozenset({"x0 > 0.37", "x1 <= 0.83"})}


def test_median_only_cuts_at_the_median():
    X = pd.DataFrame({"x": np.arange(100) + 0.5})
    model = ZeroShotRuleClassifier(thresholds="median").fit(X, X["x"] > 56)
    assert clauses(model) == {frozenset({"x > 50"})}


def test_ordered_categories_are_cut_in_their_order():
    sizes = ["xs", "s", "m", "l", "xl", "xxl"]
    X = pd.DataFrame({"size": pd.Categorical(sizes * 8, sizes, ordered=True)})
    model = ZeroShotRuleClassifier(refine=False).fit(X, X["size"] > "m")
    assert len(model.rules_.implications) == 1
    assert model.score(X, X["size"] > "m") == 1


def test_polars_gives_the_same_rules_as_pandas():
    X, y = loans(0, 100, noise=0.1)
    model = ZeroShotRuleClassifier(refine=False)
    assert model.fit(pl.from_pandas(X), y).rules_ == model.fit(X, y).rules_


@both_modes
def test_five_rows_are_enough(refine):
    X = pd.DataFrame({"fever": [True, True, False, False, False], "ward": list("aaaaa")})
    model = ZeroShotRuleClassifier(refine).fit(X, [1, 1, 0, 0, 0])
    assert model.predict(X).tolist() == [1, 1, 0, 0, 0]
    assert model.predict_proba(X).max() < 0.95


@both_modes
def test_constant_columns_give_the_commoner_class(refine):
    model = ZeroShotRuleClassifier(refine).fit(np.ones((9, 2)), list("abbabbabb"))
    assert len(model.rules_) == 0
    assert model.predict(np.ones((1, 2))).tolist() == ["b"]


def test_finds_two_columns_among_thousands():
    X = np.random.default_rng(0).random((200, 2000)) < 0.5
    model = ZeroShotRuleClassifier(refine=False).fit(X, X[:, 17] & ~X[:, 1900])
    assert set(model.rules_.columns_used) == {"x17", "x1900"}


def test_a_long_table_is_sampled_whatever_its_order_and_a_rare_rule_is_found():
    X = np.random.default_rng(0).integers(0, 12, (60_000, 4))
    y = (X[:, :3] == 11).all(axis=1)
    model = ZeroShotRuleClassifier().fit(X, y)
    assert (model.predict(X) == y).all()
    noisy = (X[:, 0] > 5) ^ (np.random.default_rng(1).random(len(X)) < 0.3)
    rules = [ZeroShotRuleClassifier(False).fit(X[::way], noisy[::way]).rules_ for way in (1, -1)]
    assert rules[0] == rules[1]


def test_a_head_never_takes_a_columns_name():
    X = pd.DataFrame(list(itertools.product([False, True], repeat=2)) * 9, columns=["is_b", "z"])
    model = ZeroShotRuleClassifier().fit(X, np.where(X["is_b"] & X["z"], "b", "a"))
    assert {rule.head for rule in model.rules_.implications} == {"is_b_"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"thresholds": 0}, "thresholds is 0"),
        ({"thresholds": "mean"}, "thresholds is 'mean'"),
        ({"refine": "no"}, "refine is 'no'"),
        ({"weights": "absent.safetensors"}, "cannot read"),
        ({"weights": __file__}, "cannot read"),
        ({"device": "gpu"}, "unknown device"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(SyllogError, match=message):
        ZeroShotRuleClassifier(**setting).fit(*loans(0, 30))


def test_too_many_columns_are_refused():
    with pytest.raises(SyllogError, match="20,001 columns"):
        ZeroShotRuleClassifier().fit(np.zeros((4, 20_001)), [0, 1, 0, 1])


def test_no_chance_clause_patches_the_gap_between_two_offered_thresholds():
    for seed in range(100, 106):
        X = np.random.default_rng(seed).normal(size=(300, 20))
        rules = ZeroShotRuleClassifier().fit(X, X[:, 7] > 0.1).rules_
        assert rules.columns_used == ("x7",)


@parametrize_with_checks([ZeroShotRuleClassifier(refine=False)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_command_prints_and_saves_the_estimators_rules(tmp_path, capsys):
    X, y = loans(0, 150)
    X.assign(status=y).to_csv(tmp_path / "loans.csv", index=False)
    options = ["--no-refine", "--thresholds", "6", "--weights", str(SHIPPED), "--ignore", "score"]
    files = [str(tmp_path / "loans.csv"), "-o", str(tmp_path / "m.rules")]
    assert main(["induce", *files, "--target", "status", *options]) == 0
    saved = RuleSet.load(tmp_path / "m.rules")
    assert RuleSet.parse(capsys.readouterr().out) == saved
    assert (saved.predict(X) == y).all()


@both_modes
def test_the_positive_class_is_the_one_described(refine):
    X = np.random.default_rng(0).random((200, 5)) < 0.5
    y = np.where(X[:, :3].sum(axis=1) >= 2, "a", "b")
    for positive in "ab":
        model = ZeroShotRuleClassifier(refine, positive=positive).fit(X, y)
        assert [rule.head for rule in model.rules_.implications] == [f"is_{positive}"]
        assert model.rules_.header.positive == positive
        assert model.score(X, y) == 1


@both_modes
@pytest.mark.parametrize("positive", [None, "fine", "risky"])
def test_the_weights_go_to_the_class_that_the_header_names(refine, positive):
    X = np.random.default_rng(0).random((200, 5)) < 0.5
    y = np.where(X[:, 0] & X[:, 1] | X[:, 2], "risky", "fine")
    model = ZeroShotRuleClassifier(refine, positive=positive).fit(X, y)
    text, named = str(model.rules_), positive or "fine"
    assert f'"{named}" above 0.5' in text
    assert text.count(" to ") == text.count(f' to "{named}"') == 2
    assert model.score(X, y) == 1


def test_the_column_named_by_groups_is_kept_from_the_rule():
    X, y = loans(0, 200)
    model = ZeroShotRuleClassifier(refine=False).fit(X, y, groups="home")
    assert "home" in model.left_out_
    assert "home" not in model.rules_.columns_used
