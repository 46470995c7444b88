"""Counting clauses, from the prior through the network's slot to the printed rule."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.induction.experiments import conditions_in, short_concept
from benchmarks.induction.tasks import m_of_n
from syllog import RuleSet, ZeroShotRuleClassifier
from syllog.induce import prior
from syllog.induce.clauses import Count
from syllog.induce.counting_losses import WEIGHTS, counting_losses
from syllog.induce.episodes import draw_episodes
from syllog.induce.estimator import shipped_inducer
from syllog.induce.losses import crisp_prediction
from syllog.induce.network import Architecture, Inducer
from syllog.induce.passes import propose
from syllog.induce.phrasing import count_formula
from syllog.induce.polishing import Polisher
from syllog.induce.statistics import LabelledTables
from syllog.induce.tallies import MAX_COUNTED, Tally
from syllog.induce.variables import bin_columns, list_variables, tabulate
from syllog.induce.wording import simplified
from syllog.rules import format_formula
from syllog.tables import as_table

TABLE = np.random.default_rng(0).choice(np.array([-1, 1], dtype=np.int8), (10, 401))
TRUTH = prior.literals_of(TABLE)


def naive_holds(clause, row):
    if not isinstance(clause, Count):
        return all(row[at] for at in clause)
    return sum(row[at] for at in clause.members) in clause.accepted and naive_holds(
        clause.given, row
    )


def naive_rows(clauses, truth=TRUTH):
    return np.array([any(naive_holds(c, row) for c in clauses) for row in truth.T.tolist()])


def bodies(model):
    return [format_formula(rule.body) for rule in model.rules_.implications]


@pytest.mark.parametrize("seed", range(20))
def test_the_recorded_count_gives_the_clean_labels(seed):
    task = prior.counting_task(np.random.default_rng(seed), 14, 200, most_noise=0.2)
    size = len(task.counted)
    tests = [range(k, k + 1 if task.exactly else size + 1) for k in range(1, size + 1)]
    rules = [[Count(task.counted, accepted), *map(tuple, task.clauses)] for accepted in tests]
    truth = prior.literals_of(task.table)
    assert any((naive_rows(rule, truth) == task.clean).all() for rule in rules)


def test_the_slot_sees_the_true_errors_of_each_test_and_of_each_candidate():
    members, positive = (0, 3, 14), naive_rows([Count((0, 3, 5, 14), range(3, 5)), (7, 8)])
    left = ~naive_rows([(7, 8)])
    examples = LabelledTables.of(
        torch.tensor(TABLE[None]).float(), torch.tensor(positive[None]).float()
    )
    counted = torch.zeros(1, 20).index_fill(1, torch.tensor(members), 1)
    tally = Tally(examples, counted, torch.tensor(~left[None]).float())

    def errors(literals, accepted):
        return (naive_rows([Count(literals, accepted)]) != positive)[left].sum()

    def fewest(literals):
        return min(errors(literals, range(k, 9)) for k in range(6))

    tests = [range(k, 4) for k in (1, 2, 3)] + [range(k, k + 1) for k in (1, 2)]
    expected = np.array([errors(members, accepted) for accepted in tests])
    excess = tally.tests()[0][0, [0, 1, 2, MAX_COUNTED, MAX_COUNTED + 1]]
    assert excess.tolist() == (expected - expected.min()).tolist()
    squashed = tally.candidate_features(torch.tensor([[5, 3]]), tally.promise())[0, :, 3]
    gains = [fewest(members) - fewest((*members, 5)), fewest((0, 14)) - fewest(members)]
    assert squashed.abs().expm1().copysign(squashed).tolist() == pytest.approx(gains, abs=1e-3)


def test_every_weight_of_the_slot_gets_a_finite_gradient():
    torch.manual_seed(0)
    inducer = Inducer(Architecture())
    inducer.load_state_dict(shipped_inducer().state_dict())
    episodes = draw_episodes(np.random.default_rng(0), 16, counting=True)
    counting = inducer(LabelledTables.of(episodes.table, episodes.labels)).counting
    losses = counting_losses(counting, episodes)
    assert losses.keys() == WEIGHTS.keys()
    sum(losses.values()).backward()
    for name, parameter in inducer.counting.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any() or name == "test.2.bias", name  # a softmax ignores it


def test_a_proposal_is_the_rule_that_training_scores():
    rng = np.random.default_rng(0)
    counts = 0
    for _ in range(12):
        task = prior.counting_task(rng, 12, 150, most_noise=0.1)
        positive = rng.random(150) < task.chance
        table = torch.tensor(task.table[None]).float()
        induction = shipped_inducer()(
            LabelledTables.of(table, torch.tensor(positive[None]).float())
        )
        clauses = propose(shipped_inducer(), task.table, positive).clauses
        fired = naive_rows(clauses, prior.literals_of(task.table))
        assert fired.tolist() == crisp_prediction(induction, table)[0].bool().tolist()
        counts += any(isinstance(clause, Count) for clause in clauses)
    assert counts >= 4


def test_one_pass_writes_most_m_of_n_concepts_in_their_short_form():
    assert short_concept({"refine": False}, lambda seed: m_of_n(5000 + seed), 30)["short"] >= 85


THREE_OF_FIVE = Count((0, 1, 2, 3, 14), range(3, 6))


@pytest.mark.parametrize(
    ("true", "start"),
    [
        (THREE_OF_FIVE, Count((0, 1, 2, 3), range(3, 5))),
        (THREE_OF_FIVE, Count((0, 1, 2, 3, 7, 14), range(3, 7))),
        (THREE_OF_FIVE, Count((0, 1, 2, 8, 14), range(2, 6))),
        (Count((0, 1, 2, 3, 14), range(3, 6), (9,)), THREE_OF_FIVE),
        (Count((0, 1, 2, 3, 14), range(1, 2)), Count((0, 1, 2, 3), range(1, 2))),
    ],
    ids=["adds", "drops", "swaps", "adds a requirement", "exactly one"],
)
def test_polishing_repairs_a_count_among_noisy_labels(true, start):
    noisy = naive_rows([true]) ^ (np.random.default_rng(1).random(401) < 0.03)
    assert Polisher(TABLE, noisy).polish([start]) == [true]


def checklist(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "late": rng.integers(0, 4, n_rows),
            "debt": np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(0, 100, n_rows)),
            "home": rng.choice(["own", "rent", "family"], n_rows),
            "insured": rng.random(n_rows) < 0.5,
            "phone": np.where(rng.random(n_rows) < 0.4, None, "given"),
            "idle": rng.random(n_rows),
        }
    )
    signs = [X["late"] > 1, X["debt"] > 37, X["home"] == "rent", ~X["insured"], X["phone"].isna()]
    return X, sum(signs)


@pytest.mark.parametrize(("accepted", "size"), [([3, 4, 5], 5), ([2], 10)])
def test_counts_thresholds_categories_and_gaps_together(accepted, size):
    X, signs = checklist(0, 1500)
    model = ZeroShotRuleClassifier().fit(X, signs.isin(accepted))
    X, signs = checklist(1, 2000)
    assert (RuleSet.parse(str(model.rules_)).predict(X) == signs.isin(accepted)).all()
    assert conditions_in(model.rules_) == size


def test_exactly_k_is_worded_with_the_smaller_k():
    X = pd.DataFrame(list(itertools.product([0, 1], repeat=5)) * 4, columns=list("abcde"))
    five = ", ".join(f"{name} <= 0" for name in "abcde")
    model = ZeroShotRuleClassifier().fit(X, X.sum(axis=1) == 3)
    assert bodies(model) == [f"at_least(2, {five}) & ~at_least(3, {five})"]


@pytest.mark.parametrize("refine", [False, True])
def test_any_and_all_are_not_worded_as_counts(refine):
    X = np.random.default_rng(0).random((300, 8)) < 0.5
    for y in (X[:, :4].any(axis=1), X[:, :4].all(axis=1)):
        model = ZeroShotRuleClassifier(refine).fit(X, y)
        assert model.score(X, y) == 1
        assert "at_least" not in str(model.rules_)


def test_any_count_is_worded_as_a_formula_that_holds_in_the_same_rows():
    X = checklist(0, 300)[0].assign(area=np.random.default_rng(0).choice([*"abcd", None], 300))
    table, rng = as_table(X.drop(columns="idle")), np.random.default_rng(0)
    data = bin_columns(table, table.names, 3)
    candidates = list_variables(table, data, np.arange(len(table.names)))
    variables = tabulate(candidates, data.bins, np.arange(300) < 150)
    truth = prior.literals_of(variables.table)
    half = len(truth) // 2
    for _ in range(300):
        size = rng.integers(2, 8)
        chosen = rng.permutation(half)[: size + 1] + half * rng.integers(2, size=size + 1)
        *members, given = chosen.tolist()
        low, high = sorted(rng.integers(1, size + 1, 2))
        accepted = [range(low, high + 1), range(low, size + 1), range(low % 2, size + 1, 2)]
        count = Count(tuple(members), accepted[rng.integers(3)], (given,)[: rng.integers(2)])
        for clause in simplified(variables.clauses([count])):
            if isinstance(clause, Count):
                rules = RuleSet.parse(f"{format_formula(count_formula(clause, data))} -> fired")
                fired = rules.predicate_bounds(X)["fired"][0] == 1
                assert fired.tolist() == naive_rows([count], truth).tolist(), rules
