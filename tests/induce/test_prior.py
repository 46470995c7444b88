import numpy as np
import pytest
import torch

from syllog.induce import prior
from syllog.induce.episodes import draw_episodes


def test_a_seed_fixes_the_episodes():
    first, again, other = (draw_episodes(np.random.default_rng(seed), 4) for seed in (1, 1, 2))
    assert torch.equal(first.table, again.table)
    assert torch.equal(first.labels, again.labels)
    assert not torch.equal(first.table, other.table)


@pytest.mark.parametrize("seed", range(10))
def test_the_recorded_clauses_give_the_clean_labels(seed):
    episodes = draw_episodes(np.random.default_rng(seed), 16)
    assert episodes.clauses.any()
    for table, clean, clauses in zip(
        episodes.held_table, episodes.held_clean, episodes.clauses, strict=True
    ):
        truth = torch.cat([table == 1, table == -1])
        fired = [truth[clause.bool()].all(0) for clause in clauses if clause.any()]
        if fired:
            assert torch.equal(torch.stack(fired).any(0).float(), clean)


def test_mixed_tables_have_the_traits_of_real_ones():
    rng = np.random.default_rng(0)
    seen = set()
    for _ in range(40):
        task = prior.rule_task(rng, 12, 600, most_noise=0.3)
        true = task.table > 0
        both = true.astype(int) @ true.T
        share = true.mean(axis=1)
        common = np.outer(share > 0.15, share > 0.15) & ~np.eye(12, dtype=bool)
        traits = {
            "missing": (task.table == 0).any(),
            "one-hot": (common & (both == 0)).any(),
            "nested": (common & (both == both.diagonal())).any(),
            "skewed": (share < 0.05).any(),
            "imbalanced": 0 < task.clean.mean() < 0.15,
            "noisy": np.abs(task.chance - task.clean).max() > 0.1,
        }
        seen |= {name for name, present in traits.items() if present}
    assert seen == traits.keys()


@pytest.mark.parametrize("spurious", [True, False])
def test_only_spurious_environments_have_variables_that_stop_predicting(spurious):
    rng = np.random.default_rng(0)
    largest = 0
    for _ in range(12):
        episodes = draw_episodes(rng, 16, spurious)
        if episodes.labels.shape[1] >= 150:
            given = (episodes.table * (2 * episodes.labels[:, None] - 1)).mean(-1)
            held = (episodes.held_table * (2 * episodes.held_chance[:, None] - 1)).mean(-1)
            largest = max(largest, (given - held).abs().max())
    assert (largest > 0.65) == spurious
