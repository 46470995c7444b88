import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError, choose_threshold, diff, fit_with_threshold
from syllog.learn.base import BaseRuleSetClassifier
from tests.explain.small_models import GRID, random_model


def every_decision(rules):
    p = rules.predict_proba(GRID)[:, 1].round(12)  # Equal sums, in any order, are one score.
    return [p > cut for cut in (0, *np.unique(p))]


@pytest.mark.parametrize("seed", range(0, 30, 3))
def test_no_threshold_costs_less_or_comes_nearer_to_the_rate(seed):
    (rules, _), rng = random_model(seed), np.random.default_rng(seed)
    is_yes, weight = rng.random(len(GRID)) < rules.predict_proba(GRID)[:, 1], rng.random(len(GRID))
    y, costs = np.where(is_yes, "yes", "no"), {"yes": rng.choice([0.2, 3, 50])}

    def cost(says_yes):
        return weight @ ((says_yes != is_yes) * np.where(is_yes, costs["yes"], 1))

    cheapest = RuleSet.parse(
        str(choose_threshold(rules, GRID, y, costs=costs, sample_weight=weight))
    )
    assert cost(cheapest.predict(GRID) == "yes") == pytest.approx(
        min(map(cost, every_decision(rules)))
    )
    share = (choose_threshold(rules, GRID, rate={"no": 0.3}).predict(GRID) == "no").mean()
    nearest = min(abs((~says_yes).mean() - 0.3) for says_yes in every_decision(rules))
    assert abs(share - 0.3) == pytest.approx(nearest)


def test_a_threshold_never_parts_scores_that_differ_by_rounding():
    rules = RuleSet.parse('+1.1 to "y" if a\n+2.2 to "y" if b\n+3.3 to "y" if c\n-3 to "y"')
    X = {"a": [1, 0, 0], "b": [1, 0, 0], "c": [0, 1, 0]}
    assert len(set(rules.predict_proba(X)[:, 1])) == 3
    first, second, _ = choose_threshold(rules, X, rate={"Y": 0.33}).predict(X)
    assert first == second


class Memoriser(BaseRuleSetClassifier):
    """Perfect on its training rows. On others it says 0.27, whatever they are."""

    def fit(self, X, y):
        self._examples(X, y, None, keep=["x"])
        known = ", ".join(map(str, X.x[np.asarray(y) == 1]))
        self.rules_ = RuleSet.parse(f"-1 to 1\n+5 to 1 if x in {{{known}}}")
        return self


def test_a_fit_chooses_its_threshold_on_held_out_predictions():
    X, y = pd.DataFrame({"x": range(60)}), [0, 1] * 30
    rules = fit_with_threshold(Memoriser(), X, y, costs={1: 4}).rules_
    assert rules.header.threshold < 0.26
    assert choose_threshold(rules, X, y, costs={1: 4}).header.threshold > 0.27


@pytest.mark.parametrize(
    ("seed", "aim", "message"),
    [
        (0, {}, "either costs"),
        (0, {"costs": {"yes": 2}, "rate": {"yes": 0.5}}, "either costs"),
        (0, {"rate": {"yes": 20}}, "a share between 0 and 1"),
        (0, {"rate": {"yess": 0.2}}, "did you mean 'yes'"),
        (0, {"costs": {"yes": 2}}, "true class"),
        (1, {"rate": {"x": 0.2}}, "exactly two classes"),
    ],
)
def test_a_wrong_aim_is_named(seed, aim, message):
    with pytest.raises(SyllogError, match=message):
        choose_threshold(random_model(seed)[0], GRID, **aim)


def test_diff_lists_the_changed_rules_and_rows():
    old = RuleSet.parse(
        '-1 to "y"\n+2 to "y" if a > 3 & flag\n+0.5 to "y" if a > 1\n+3 to "y" if b > 2'
    )
    new = RuleSet.parse(
        '-1 to "y"\n+2 to "y" if flag & a > 3\n+0.9 to "y" if a > 1\n+3 to "y" if b > 1'
    )
    new = new.with_threshold(0.45)
    found = diff(old, new, GRID)

    changed = np.flatnonzero(old.predict(GRID) != new.predict(GRID))
    assert found.rows.index.tolist() == changed.tolist()
    assert str(found).splitlines()[1:7] == [
        '+ @target target: classes {"not y", "y"}, "y" above 0.45',
        '- +0.5 to "y" if a > 1',
        '+ +0.9 to "y" if a > 1',
        '- +3 to "y" if b > 2',
        '+ +3 to "y" if b > 1',
        "Rules: 1 reweighted, 1 removed, 1 added.",
    ]
    assert f'{len(changed)}  from "not y" to "y"' in str(found)


@pytest.mark.parametrize("seed", range(6))
def test_a_model_does_not_differ_from_its_file(seed):
    rules, _ = random_model(seed)
    found = diff(rules, RuleSet.parse(str(rules)), GRID)
    assert found.added == found.removed == found.reweighted == found.header == []
    assert found.rows.empty


def test_a_difference_spells_a_numbers_rules_as_the_file_does():
    old, new = (RuleSet.parse(f"+{weight} to price if a > 4") for weight in (1, 3))
    assert str(diff(old, new, GRID)).splitlines()[:2] == [
        "- +1 to price if a > 4",
        "+ +3 to price if a > 4",
    ]


def test_an_estimator_in_place_of_its_rules_is_named():
    for call in (lambda x: diff(x, x), lambda x: choose_threshold(x, GRID, rate={1: 0.5})):
        with pytest.raises(SyllogError, match="rules_"):
            call(Memoriser())


def test_a_difference_gives_both_probabilities_for_the_positive_class():
    text = '@target y: classes {}, "bad" above {}\n-1 to "bad"\n+{} to "bad" if x > 0'
    old = RuleSet.parse(text.format('{"bad", "good"}', 0.5, 0.5))
    for weight in (0.5, 2):
        new = RuleSet.parse(text.format('{"good", "bad"}', 0.3, weight))
        [row] = diff(old, new, {"x": [0, 1]}).rows.to_dict("records")
        risks = [1 / (1 + np.exp(1 - x)) for x in (0.5, weight)]
        assert [row["p_before"], row["p_after"]] == pytest.approx(risks)


def test_a_rule_whose_cut_moved_is_printed_beside_its_old_form():
    old, new = (RuleSet.parse(f"+2 to y if a > {x}\n+1 to y if b > {x}") for x in (1, 2))
    lines = str(diff(old, new)).splitlines()[:4]
    assert [line[0] + line[-5:] for line in lines] == ["-a > 1", "+a > 2", "-b > 1", "+b > 2"]
