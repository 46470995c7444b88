import itertools

import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency

from syllog.induce.episodes import draw_episodes
from syllog.induce.estimator import shipped_inducer
from syllog.induce.evidence import Evidence, clause_truth
from syllog.induce.losses import WEIGHTS, crisp_prediction, episode_losses
from syllog.induce.network import Architecture, Inducer, Induction
from syllog.induce.statistics import LabelledTables, describe_literals, literal_truth, z_score


def random_examples(seed, n_variables=7, n_rows=90):
    generator = torch.Generator().manual_seed(seed)
    table = torch.randint(0, 2, (1, n_variables, n_rows), generator=generator) * 2.0 - 1
    table *= torch.rand(table.shape, generator=generator) > 0.1
    labels = (table[:, 0] > 0) & (table[:, 1] < 0) | (table[:, 2] > 0) & (table[:, 3] > 0)
    return table, labels.float()


def test_clause_truth_is_the_product_t_norm():
    truth = literal_truth(random_examples(0)[0])
    gates = torch.rand(1, 3, 14, generator=torch.Generator().manual_seed(0)) ** 3
    product = (1 - gates[..., None] * (1 - truth[:, None])).prod(2)
    torch.testing.assert_close(clause_truth(gates, 1 - truth), product, atol=1e-4, rtol=0)


def test_z_score_is_the_signed_root_of_chi_squared():
    counts = torch.tensor([[300.0, 500.0], [450.0, 350.0]])
    expected = -(chi2_contingency(counts, correction=False).statistic ** 0.5)
    assert z_score(counts[0, :, None], counts[1, :, None]).item() == pytest.approx(expected, 0.01)


def test_in_a_complete_table_negating_the_variables_exchanges_their_literals_statistics():
    table, labels = random_examples(1)
    table[table == 0] = 1
    statistics, _ = describe_literals(LabelledTables.of(table, labels))
    negated, _ = describe_literals(LabelledTables.of(-table, labels))
    torch.testing.assert_close(statistics, negated.roll(7, dims=1), atol=1e-4, rtol=0)


def test_a_round_counts_what_each_literal_keeps_and_cuts_among_uncovered_rows():
    table, labels = random_examples(2)
    labels = labels.roll(1)
    examples = LabelledTables.of(table, labels)
    truth, positive = examples.truth[0].bool(), labels[0].bool()
    gates = torch.zeros(1, 2, 14)
    gates[0, 0, [0, 8]] = gates[0, 1, [2, 3]] = 1
    evidence = Evidence(examples, describe_literals(examples)[1], torch.zeros(1, 14))
    shortlist = evidence.shortlist(
        gates, clause_truth(gates, evidence.falsity), torch.ones(1, 2), 14
    )
    free = ~(truth[2] & truth[3])
    for literal, features in zip(shortlist.literals[0, 0], shortlist.features[0, 0], strict=True):
        rows = free & truth[[at for at in (0, 8) if at != literal]].all(0)
        sides = itertools.product([truth[literal], ~truth[literal]], [positive, ~positive])
        expected = [(rows & side & label).sum().item() for side, label in sides]
        assert (3 * features[[0, 1, 6, 7]]).expm1().tolist() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_the_network_itself_ignores_the_order_of_rows_and_variables(seed):
    table, labels = random_examples(seed)
    generator = torch.Generator().manual_seed(seed)
    rows, variables = (torch.randperm(size, generator=generator) for size in (90, 7))
    shuffled = table[:, variables][..., rows]
    first = shipped_inducer()(LabelledTables.of(table, labels))
    second = shipped_inducer()(LabelledTables.of(shuffled, labels[:, rows]))
    literals = torch.cat([variables, variables + 7])
    torch.testing.assert_close(first.relevance[:, literals], second.relevance, atol=1e-3, rtol=0)
    assert torch.equal(crisp_prediction(first, table)[:, rows], crisp_prediction(second, shuffled))


def test_every_weight_gets_a_finite_gradient():
    torch.manual_seed(0)
    inducer, episodes = (
        Inducer(Architecture(counting=False)),
        draw_episodes(np.random.default_rng(0), 8),
    )
    losses = episode_losses(
        inducer(LabelledTables.of(episodes.table, episodes.labels), 4), episodes
    )
    assert losses.keys() == WEIGHTS.keys()
    sum(losses.values()).backward()
    for name, parameter in inducer.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any(), name


def test_the_true_rule_has_no_loss_and_a_blurred_or_wrong_one_has():
    episodes = draw_episodes(np.random.default_rng(1), 40)
    exact = episodes.clauses.any((1, 2))
    episodes = type(episodes)(*(part[exact] for part in vars(episodes).values()))
    true = episodes.clauses[:, None]

    def losses(gates, sharpness):
        literals = torch.arange(true.shape[-1]).expand_as(true)
        logits = sharpness * (2 * gates - 1)
        switches = 20 * (2 * true.amax(-1) - 1)
        relevance, counts = logits.amax((1, 2)), torch.ones(len(true), 2, 2)
        return episode_losses(Induction(literals, logits, switches, relevance, counts), episodes)

    right, blurred, wrong = losses(true, 20), losses(true, 4), losses(true.roll(1, -1), 20)
    for name in ("coverage", "error", "margin", "matching", "relevance"):
        assert right[name] < 1e-3 < 0.05 < wrong[name], name
    assert right["necessity"] < 1e-3 < 0.05 < blurred["necessity"]
