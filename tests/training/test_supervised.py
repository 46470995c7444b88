import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Subset

from syllog import NousNet, SoftLogitAND, SyllogError
from syllog.training import train_model
from tests.nn.trained import draw, loader

X, Y = draw("binary", 250, seed=0)
LOSS = torch.nn.BCEWithLogitsLoss()


def train(model, training, validation, epochs=3, patience=3, rate=0.1, **settings):
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    return train_model(model, training, validation, LOSS, optimizer, epochs, patience, **settings)


def fresh():
    torch.manual_seed(0)
    return SoftLogitAND(5, n_rules=4)


def test_early_stopping_restores_the_best_weights():
    model, losses = fresh(), []

    def hook(model, epoch, history):
        losses.append(history.validation_loss[epoch])

    best = train(
        model, loader(X, Y), loader(X, 1 - Y), 50, after_epoch_hook=hook, loss_average="sample"
    )
    assert len(losses) == np.argmin(losses) + 4 < 50
    assert best == min(losses) < losses[-1]
    assert LOSS(model(torch.tensor(X)), torch.tensor(1 - Y)).item() == pytest.approx(best)


def test_sliced_batches_equal_the_loaders_own():
    plain = loader(X, Y, drop_last=True)
    general = DataLoader(Subset(plain.dataset, range(250)), batch_size=100, drop_last=True)
    assert train(fresh(), plain, plain) == train(fresh(), general, general)


def test_clipping_bounds_a_step():
    model = fresh()
    before = torch.nn.utils.parameters_to_vector(model.parameters())
    batch = [(torch.tensor(X), torch.tensor(Y))]
    train(model, batch, batch, epochs=1, rate=1, clip_grad_max_norm=0.01)
    step = torch.nn.utils.parameters_to_vector(model.parameters()) - before
    assert step.norm().item() == pytest.approx(0.01, rel=1e-3)


def test_the_l0_penalty_closes_switches():
    opened = {}

    def count(model, epoch):
        opened[model.layers[0].rules.selection.l0_lambda] = model.layers[0].rules.shares().sum()

    for weight in (0, 1):
        torch.manual_seed(0)
        model = NousNet(5, rule_selection_method="sparse", l0_lambda=weight)
        train(model, loader(X, Y), loader(X, Y), 20, 20, rate=1, after_epoch_hook=count)
    assert opened[1] < opened[0] / 2


def test_training_records_the_columns_and_reports_progress(capsys):
    model = fresh()
    train(model, loader(X, Y), loader(X, Y), epochs=4, patience=9, log_every=2)
    np.testing.assert_array_equal(np.nanmax(model.landmarks, axis=0), np.ceil(np.nanmax(X, axis=0)))
    printed = capsys.readouterr()
    assert not printed.out
    assert [line[:8] for line in printed.err.splitlines()] == ["epoch 2:", "epoch 4:"]


def test_a_nan_loss_is_an_error_that_leaves_the_weights_finite():
    model = fresh()
    with pytest.raises(SyllogError, match="the loss became nan"):
        train(model, loader(X, Y * np.nan), loader(X, Y))
    assert all(p.isfinite().all() for p in model.parameters())


def test_the_fused_update_equals_the_plain_one_and_leaves_the_optimizer_as_it_was():
    losses = []
    for choice in (None, False):
        model, batches = fresh(), loader(X, Y)
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, fused=choice)
        losses.append(train_model(model, batches, batches, LOSS, optimizer, 3, 3))
        assert optimizer.param_groups[0]["fused"] is choice
        optimizer.step()
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
