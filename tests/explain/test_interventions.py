import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import torch

from syllog import RuleSet, SoftLogitAND, SyllogError
from syllog.explain import (
    intervene,
    minimal_sufficient_explanation,
    pruning_curve,
    rule_impact_df,
    suggest_rule_counterfactuals,
)
from tests.nn.trained import EVERY, NAMES, VARIANTS, draw, run, run_without, trained, variant

X = draw("binary", 100, seed=7)[0]
RULES = RuleSet.parse("""
    -1 to "bad"
    +2 to "bad" if stretched
    +0.4 to "bad" if ~stretched & plan == "b"
    +0.3 to "good" if age > 30
    debt > 500 & age < 60 -> stretched
    0.5 :: plan == "b" & debt > 100 -> stretched
""")
ROW = {"age": 40, "debt": 700.0, "plan": "b"}


def lead(scores, task, decision):
    """From a network's own output for one row, what `rule_impact_df` calls the score."""
    if task == "multiclass":
        return scores[0, decision] - np.delete(scores[0], decision).max()
    return -scores[0] if task == "binary" and decision == 0 else scores[0]


def decide(scores, task):
    return scores[0].argmax() if task == "multiclass" else int(scores[0] > 0)


@pytest.mark.parametrize("case", [*EVERY, *range(len(VARIANTS))], ids=str)
def test_each_impact_equals_an_independent_recomputation(case):
    model, task = (variant(case), "binary") if isinstance(case, int) else (trained(*case), case[1])
    for x in X[:2]:
        whole = run(model, x)
        decision, table = decide(whole, task), rule_impact_df(model, x)
        listed = dict(zip(table["rule"], table["impact"], strict=True))
        for rule in range(sum(model.layer_sizes)):
            without = lead(run_without(model, x, {rule}), task, decision)
            impact = lead(whole, task, decision) - without
            assert listed.get(rule, 0) == pytest.approx(impact, abs=2e-5)
        assert table["flips"].equals((table["score_without"] < 0) & (task != "regression"))


def test_a_rule_steps_in_for_a_dropped_one_unless_the_gates_are_frozen():
    model = variant(0)
    active = intervene(model, X).activations[:, :16] > 0
    assert (active.sum(axis=1) == 8).all()
    busy = active.sum(axis=0).argmax()
    assert ((intervene(model, X, drop=[busy]).activations[:, :16] > 0).sum(axis=1) == 8).all()
    frozen = intervene(model, X, drop=[busy], freeze=True).activations[:, :16] > 0
    np.testing.assert_array_equal(frozen, active & (np.arange(16) != busy))


def test_a_batch_equals_its_rows_one_by_one():
    model, rows = trained("HierarchicalMoE", "multiclass"), np.tile(X, (11, 1))
    keep = np.random.default_rng(0).random((len(rows), 3)) < 0.6
    together = intervene(model, rows, keep=keep).scores
    for at in (0, 1023, 1024, 1099):
        alone = run_without(model, rows[at], set(np.flatnonzero(~keep[at])))
        np.testing.assert_allclose(together[at], alone[0], atol=2e-5)


def test_pruning_equals_dropping_the_weak_rules():
    model = trained("SoftLogitAND", "binary")
    strong = intervene(model, X).activations >= 0.9
    pruned = [
        run_without(model, x, set(np.flatnonzero(~on)))[0] for x, on in zip(X, strong, strict=True)
    ]
    curve = pruning_curve(model, X, [0, 0.9])
    assert curve["fidelity"].tolist() == [1, np.mean((np.array(pruned) > 0) == (run(model, X) > 0))]
    assert curve["active_rules"][1] == strong.sum() / len(X)


@pytest.mark.parametrize(("name", "task"), EVERY)
def test_a_sufficient_explanation_suffices_and_has_nothing_to_spare(name, task):
    model, tolerance = trained(name, task), 0.1 if task == "regression" else np.inf
    numbers = np.arange(sum(model.layer_sizes))
    rows = torch.tensor(X)
    with torch.no_grad():
        added = activations = model.trace(rows).activations
        if is_mixture := hasattr(model.head, "experts"):
            added = activations[..., None] * model.head.experts(model.facts(rows))
    for at, x in enumerate(X[:4]):
        found = minimal_sufficient_explanation(model, x, tolerance=tolerance, X_ref=X)

        def suffices(rules, at=at):
            parts = torch.stack(
                [added[at, r] if r in rules else added[:, r].mean(0) for r in numbers]
            )
            with torch.no_grad():
                scores = (
                    parts.sum(0) + model.head.bias if is_mixture else model.head(parts[None])[0]
                )
            whole = run(model, X[at])
            if task == "regression":
                return abs(scores.item() - whole[0]) <= tolerance
            return decide(scores.numpy()[None] if len(scores) > 1 else scores, task) == decide(
                whole, task
            )

        assert found["pred_preserved"]
        assert suffices(found["kept"])
        assert not any(suffices([r for r in found["kept"] if r != gone]) for gone in found["kept"])


@pytest.mark.parametrize(("name", "task"), EVERY)
def test_suggestions_work_and_use_only_recorded_or_given_values(name, task):
    model, seen = trained(name, task), draw(task, 1000, seed=0)[0]
    for x, reference in zip(X[:5], [None, seen, None, seen, None], strict=True):
        before, allowed = run(model, x), model.landmarks.numpy() if reference is None else seen
        change = -0.7 if before.max() > 0.9 else 0.7
        goal = {"target": "reg_delta", "target_value": change} if task == "regression" else {}
        suggestions = suggest_rule_counterfactuals(model, x, X_ref=reference, **goal)
        assert suggestions
        for suggestion in suggestions:
            new = x.copy()
            for column, value in suggestion["changes"].items():
                assert value in allowed[:, NAMES.index(column)]
                new[NAMES.index(column)] = value
            after = run(model, new)
            if task == "regression":
                assert (after[0] - before[0]) / change >= 1
            else:
                assert suggestion["prediction"] == decide(after, task) != decide(before, task)


def test_suggestions_follow_their_options():
    model, x = trained("SoftLogitAND", "multiclass"), np.array([1, -1, 0, 0, 0])
    (found,) = suggest_rule_counterfactuals(model, x, fixed=["age"], n_suggestions=1)
    assert list(found["changes"]) == ["debt"]
    reference = np.array([x, [-7, -1, 0, 0, 0]])
    assert suggest_rule_counterfactuals(model, x, X_ref=reference)[0]["changes"] == {"age": -7}
    assert suggest_rule_counterfactuals(model, x, fixed=NAMES) == []
    x[0] = -1
    assert (
        suggest_rule_counterfactuals(model, x, target="class", target_value=1)[0]["prediction"] == 1
    )


def test_a_rule_sets_impacts_equal_deleting_each_statement():
    table = rule_impact_df(RULES, ROW)
    statements = [*RULES.score_rules, *RULES.implications]
    bad = RULES.classes.index("bad")

    def score(rules):
        return rules.scores(ROW)[0] @ np.where(np.arange(2) == bad, 1, -1)

    assert len(table) == 4
    for rule, impact in zip(table["rule"], table["impact"], strict=True):
        rest = RuleSet([s for s in RULES.statements if s is not statements[rule]], RULES.header)
        assert impact == pytest.approx(score(RULES) - score(rest))
    assert minimal_sufficient_explanation(RULES, ROW)["rules"] == [
        "stretched",
        "debt > 500 & age < 60 -> stretched",
    ]


def test_a_rule_set_can_be_emptied_frozen_and_pruned():
    rows = pd.DataFrame([ROW, {"age": 20, "debt": 200.0, "plan": "b"}])
    np.testing.assert_allclose(intervene(RULES, rows, freeze=True).scores, RULES.scores(rows))
    assert np.ptp(intervene(RULES, rows, keep=[False] * 5).scores, axis=0).max() == 0
    assert intervene(RULES, ROW, drop=[3, 4]).activations[0, 1] == 1
    assert intervene(RULES, ROW, drop=[3, 4], freeze=True).activations[0, 1] == 0
    assert intervene(RULES, rows, prune=0.6).activations[:, 0].tolist() == [1, 0]


def test_a_rule_sets_own_threshold_decides():
    strict = RuleSet(RULES.statements, replace(RULES.header, threshold=0.2))
    assert intervene(strict, ROW).predictions[0] == strict.predict(ROW)[0] != RULES.predict(ROW)[0]


def test_a_rule_sets_suggestion_may_need_several_changes_at_once():
    rules = RuleSet.parse("""
        -1 to "yes"
        +0.1 to "no" if plan == "a"
        +2 to "yes" if rooms > 2.5 & since >= 2021-03-01 & plan == "b"
    """)
    row = {"rooms": 1, "since": date(2020, 1, 1), "plan": "a"}
    reference = [row, {"rooms": 6, "since": date(2022, 1, 1), "plan": "b"}]
    (found,) = suggest_rule_counterfactuals(rules, row, X_ref=reference)
    assert found["changes"] == {"rooms": 3, "since": date(2021, 3, 1), "plan": "b"}
    assert rules.predict(row | found["changes"])[0] == "yes"
    reference[1]["rooms"] = 2
    assert suggest_rule_counterfactuals(rules, row, X_ref=reference) == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: intervene(RULES, ROW, drop=[5]), "no rule 5"),
        (lambda: intervene(RULES, ROW, keep=[True]), "keep has the shape"),
        (lambda: rule_impact_df(RULES, [ROW, ROW]), "one row"),
        (lambda: rule_impact_df("model", ROW), "cannot explain a str"),
        (lambda: suggest_rule_counterfactuals(RULES, ROW, fixed=["Age"]), "did you mean 'age'"),
        (lambda: suggest_rule_counterfactuals(RULES, ROW, target="reg_delta"), "does not suit"),
        (lambda: suggest_rule_counterfactuals(RULES, ROW, target="margin_drop"), "target_value"),
        (lambda: suggest_rule_counterfactuals(SoftLogitAND(5), X[0]), "give X_ref"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(SyllogError, match=message):
        mistake()


def test_rule_sets_are_explained_without_torch_and_networks_name_the_extra():
    script = """
import sys
sys.modules["torch"] = None
import syllog, syllog.export
rules = syllog.RuleSet.parse("+2 to y if x > 1")
print(syllog.rule_impact_df(rules, {"x": 2})["impact"][0])
for call in (rules.to_torch, lambda: syllog.NousNet, lambda: syllog.NeuralRuleClassifier):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("2.0")
    assert printed.count("needs the 'neural' extra") == 3


def test_with_nothing_switched_off_a_tie_falls_as_predict_decides_it():
    weights = [0.1, 0.2, 0.3, 0.7, -0.1, -0.2, -0.3, -0.4, -0.6, 1.1]
    lines = (f'{weight:+} to "y" if x{at} > 0' for at, weight in enumerate(weights))
    rules = RuleSet.parse("\n".join(['-0.3 to "y"', *lines]))
    X = np.indices([2] * len(weights)).reshape(len(weights), -1).T
    assert (intervene(rules, X).predictions == rules.predict(X)).all()


@pytest.mark.parametrize("X_ref", [None, {"x": [-7, 3, 9]}])
def test_a_suggestion_is_never_a_special_code(X_ref):
    rules = RuleSet.parse("""
        @target y: classes {"n", "y"}
        @column x: number, range -9 to 9, whole, special {-7}
        -1 to "y"
        +2 to "y" if x == -7
    """)
    assert suggest_rule_counterfactuals(rules, {"x": 3}, X_ref=X_ref) == []
    with pytest.raises(SyllogError, match=r"n_suggestions must be .* not 0"):
        suggest_rule_counterfactuals(rules, {"x": 3}, n_suggestions=0)


def test_pruning_in_batches_counts_every_row(monkeypatch):
    monkeypatch.setattr("syllog.explain.interventions.impacts._BATCH_CELLS", 7)
    rules, p = RuleSet.parse('-0.1 to "y"\n+1 to "y" if p'), np.linspace(0.005, 0.995, 100)
    [point] = pruning_curve(rules, {"p": p}, [0.5]).itertuples()
    assert (point.active_rules, point.fidelity) == pytest.approx((0.5, 0.6))


def test_too_many_rules_to_drop_in_turn_are_refused(monkeypatch):
    monkeypatch.setattr("syllog.explain.interventions.impacts.MAX_RULES", 1)
    with pytest.raises(SyllogError, match="at most 1 rules"):
        rule_impact_df(RuleSet.parse("+1 to y if x > 1\n+1 to y if x > 2"), {"x": 3})


def test_copies_of_a_rule_share_one_text_and_other_rules_keep_theirs():
    network = SoftLogitAND(2, n_rules=5, n_thresh_per_feat=1, feature_names=["age", "debt"])
    with torch.no_grad():
        votes = [[0.3, 0.3], [0.3, 0.302], [0.302, 0.3], [0.3, 0.3], [2, 0]]
        network.layers[0].rules.selectors[:] = torch.tensor([[*x, -2, -2] for x in votes])
        network.head.weight[:], network.head.bias[:] = 1, -4.8
    found = minimal_sufficient_explanation(network, np.array([1.0, 1.0]))
    assert sorted(map(sorted, found["groups"])) == [[0, 1, 2, 3], [4]]
    assert sorted(text.endswith("[4 rules alike]") for text in found["rules"]) == [False, True]
    assert found["size"] == len(found["kept"]) == 5
