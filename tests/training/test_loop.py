import copy
from dataclasses import replace

import pytest
import torch
from torch import nn

from syllog import SyllogError
from syllog.training import TrainingPlan, choose_device, run_training

X = torch.linspace(-1, 1, 24).reshape(12, 2)
Y = X @ torch.tensor([[2.0], [-1.0]]) + 0.5


class Killed(Exception):
    pass


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 6), nn.BatchNorm1d(6), nn.Dropout(0.2), nn.Linear(6, 1))


def train(model, plan, scale=1.0, **hooks):
    return run_training(
        model,
        [torch.optim.Adam(model.parameters(), lr=0.05)],
        lambda epoch: torch.randperm(12).split(4),
        lambda rows: scale * (model(X[rows]) - Y[rows]).square().mean(),
        plan,
        **hooks,
    )


def same_weights(a, b):
    return all(torch.equal(value, b[name]) for name, value in a.items())


def test_equals_a_plain_loop_with_clipping_and_a_schedule():
    ours = nn.Linear(2, 1)
    plain = copy.deepcopy(ours)
    history = run_training(
        ours,
        [torch.optim.SGD(ours.parameters(), lr=0.3)],
        lambda epoch: [slice(0, 6), slice(6, 12)],
        lambda rows: (ours(X[rows]) - Y[rows]).square().mean(),
        TrainingPlan(epochs=3, max_grad_norm=0.5, schedule=lambda step: 1 / (step + 1)),
    )
    losses = []
    for step in range(6):
        rows = slice(6 * (step % 2), 6 * (step % 2) + 6)
        plain.zero_grad()
        loss = (plain(X[rows]) - Y[rows]).square().mean()
        loss.backward()
        nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        torch.optim.SGD(plain.parameters(), lr=0.3 / (step + 1)).step()
        losses.append(loss.item())
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    assert history.train_loss == pytest.approx([sum(losses[at : at + 2]) / 2 for at in (0, 2, 4)])
    assert history.steps == 6


def test_stops_early_and_restores_the_best_weights():
    model, scores, seen = network(), iter([3.0, 1.0, 2.0, 0.95, 0.0]), []

    def validate():
        assert not model.training
        assert not torch.is_grad_enabled()
        seen.append(copy.deepcopy(model.state_dict()))
        return next(scores)

    history = train(model, TrainingPlan(epochs=9, patience=2, min_delta=0.1), validate=validate)
    assert (history.epochs, history.best_epoch, history.best_loss) == (4, 1, 1.0)
    assert same_weights(model.state_dict(), seen[1])
    assert not same_weights(model.state_dict(), seen[3])


@pytest.mark.parametrize("killed_after", [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, killed_after):
    plan = TrainingPlan(epochs=5, seed=3, schedule=lambda step: 0.9**step)

    def run(plan, **hooks):
        model = network()
        history = train(model, plan, validate=lambda: (model(X) - Y).abs().mean(), **hooks)
        return model.state_dict(), history

    def kill(history):
        if history.epochs == killed_after:
            raise Killed

    weights, history = run(plan)
    plan = replace(plan, checkpoint=tmp_path / "run")
    with pytest.raises(Killed):
        run(plan, after_epoch=kill)
    steps = []
    resumed_weights, resumed_history = run(plan, after_step=lambda: steps.append(1))
    assert same_weights(weights, resumed_weights)
    assert resumed_history == history
    assert len(steps) == 3 * (5 - killed_after)


def test_a_seed_leaves_the_callers_random_state_alone():
    model = network()
    before = torch.get_rng_state()
    train(model, TrainingPlan(epochs=1, seed=1))
    assert torch.equal(torch.get_rng_state(), before)


def test_another_runs_checkpoint_is_refused_and_kept(tmp_path):
    plan = TrainingPlan(epochs=1, checkpoint=tmp_path / "run", settings={"rate": 1})
    train(network(), plan)
    saved = plan.checkpoint.read_bytes()
    with pytest.raises(SyllogError, match="rate = 1, not 2"):
        train(network(), replace(plan, settings={"rate": 2}))
    assert plan.checkpoint.read_bytes() == saved
    plan.checkpoint.write_bytes(saved[:100])
    with pytest.raises(SyllogError, match="cannot read"):
        train(network(), plan)


def test_a_nan_loss_is_an_error_before_it_reaches_the_weights():
    model = network()
    with pytest.raises(SyllogError, match="the loss became nan after 0 training steps"):
        train(model, TrainingPlan(epochs=1), scale=float("nan"))
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_an_empty_epoch_is_an_error():
    model = network()
    optimizer = torch.optim.SGD(model.parameters())
    with pytest.raises(SyllogError, match="no batches"):
        run_training(model, [optimizer], lambda epoch: [], model, TrainingPlan(epochs=1))


@pytest.mark.parametrize(("name", "message"), [("gpu", "unknown device"), ("cuda:99", "no CUDA")])
def test_a_device_that_is_not_there_is_an_error(name, message):
    with pytest.raises(SyllogError, match=message):
        choose_device(name)
