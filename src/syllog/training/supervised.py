"""Training a model on labelled batches."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer
from torch.utils.data import DataLoader, TensorDataset, default_collate

from syllog.errors import SyllogError
from syllog.training.history import History
from syllog.training.loop import TrainingPlan, run_training
from syllog.training.processes import choose_device

Batch = Sequence[Tensor]
# A loader may be huge or endless, so the columns' ranges come from this many of its first values.
RECORDED_VALUES = 20_000_000


def train_model(
    model: nn.Module,
    train_loader: Iterable[Batch],
    val_loader: Iterable[Batch],
    criterion: Callable[[Tensor, Tensor], Tensor],
    optimizer: Optimizer,
    epochs: int,
    patience: int,
    device: str | torch.device = "auto",
    after_epoch_hook: Callable[..., None] | None = None,
    *,
    verbose: int = 1,
    log_every: int = 10,
    print_l0: bool = True,
    clip_grad_max_norm: float | None = 0.5,
    zero_grad_set_to_none: bool = True,
    loss_average: str = "batch",
) -> float:
    """Train a model with early stopping, and return the best validation loss.

    The model ends in evaluation mode, with the weights that had that loss. A rule network that has
    not recorded its columns' quantiles does so first.

    Parameters
    ----------
    model
        The module to train. If it has a `penalty()`, that is added to the training loss.
    train_loader
        Batches of (inputs, targets) that can be read once for each epoch, such as a `DataLoader`.
    val_loader
        The same, of held-out rows.
    criterion
        The loss, called as `criterion(outputs, targets)`.
    optimizer
        A torch optimizer over the model's parameters.
    epochs
        The most epochs to run.
    patience
        Training stops after this many epochs without a better validation loss.
    device
        "auto", "cpu", "cuda" or "cuda:N". The model is moved there.
    after_epoch_hook
        Called as `hook(model, epoch)`, or as `hook(model, epoch, history)` if it takes three
        arguments. Epochs count from 0.
    verbose
        0 is silent. Otherwise standard error gets the losses, and a terminal gets a progress bar.
    log_every
        The number of epochs between two lines of losses.
    print_l0
        Whether those lines include the penalty.
    clip_grad_max_norm
        A gradient with a larger norm is scaled down to this. None leaves gradients as they are.
    zero_grad_set_to_none
        It has no effect, since gradients are always freed. Scripts written for Nous pass it.
    loss_average
        Whether the validation loss weighs each "batch" or each "sample" equally.

    Examples
    --------
    >>> from syllog import SoftLogitAND
    >>> X = torch.linspace(-2, 2, 100)[:, None]
    >>> y = (X[:, 0] > 0).float()
    >>> training, validation = [(X[::2], y[::2])], [(X[1::2], y[1::2])]
    >>> model = SoftLogitAND(input_dim=1, n_rules=8)
    >>> optimizer = torch.optim.AdamW(model.parameters(), lr=0.05)
    >>> loss = nn.BCEWithLogitsLoss()
    >>> train_model(model, training, validation, loss, optimizer, 50, patience=20, verbose=0) < 0.5
    True
    """
    if loss_average not in ("batch", "sample"):
        raise SyllogError(f"loss_average is 'batch' or 'sample', not {loss_average!r}")
    if epochs < 1:
        raise SyllogError(f"epochs must be at least 1, not {epochs}")
    place = choose_device(device)
    model.to(place)
    _record_columns(model, train_loader)
    penalty = getattr(model, "penalty", lambda: 0.0)

    def loss(batch: Batch) -> Tensor:
        inputs, targets = batch
        outputs = model(inputs.to(place))
        return criterion(outputs, _like(outputs, targets.to(place)))

    def validate() -> float:
        total = count = 0.0
        for batch in _batches(val_loader):
            weight = len(batch[0]) if loss_average == "sample" else 1
            total, count = total + weight * loss(batch).item(), count + weight
        if not count:
            raise SyllogError("val_loader has no batches: give it rows, and no drop_last")
        return total / count

    def after_epoch(history: History) -> None:
        if verbose and history.epochs % max(log_every, 1) == 0:
            with torch.no_grad():
                _log(history, float(penalty()) if print_l0 else None)
        if after_epoch_hook is not None:
            more = [history] if len(inspect.signature(after_epoch_hook).parameters) > 2 else []
            after_epoch_hook(model, history.epochs - 1, *more)

    plan = TrainingPlan(
        epochs, clip_grad_max_norm, patience=patience, description="Training" if verbose else None
    )
    with _fused(optimizer):
        return run_training(
            model,
            [optimizer],
            lambda epoch: _batches(train_loader),
            lambda batch: loss(batch) + penalty(),
            plan,
            validate=validate,
            after_epoch=after_epoch,
        ).best_loss


@contextmanager
def _fused(optimizer: Optimizer) -> Iterator[None]:
    """Have Adam use its fused kernel for a while, where its caller left that choice open.

    On a CPU, torch defaults to a loop that makes the same update in three times as long.
    """
    groups = [
        group
        for group in optimizer.param_groups
        if type(optimizer) in (Adam, AdamW)
        and group["fused"] is group["foreach"] is None
        and not group["differentiable"]
        and all(p.is_cpu and p.is_floating_point() and p.is_contiguous() for p in group["params"])
    ]
    for group in groups:
        group["fused"] = True
    try:
        yield
    finally:
        for group in groups:
            group["fused"] = None


def _batches(loader: Any) -> Iterator[Batch]:
    """The loader's batches. Plain tensors are indexed a batch at a time, and not row by row."""
    if (
        type(loader) is DataLoader
        and type(loader.dataset) is TensorDataset
        and loader.collate_fn is default_collate
        and loader.batch_sampler is not None
    ):
        for rows in map(torch.as_tensor, loader.batch_sampler):
            yield [t.index_select(0, rows.to(t.device)) for t in loader.dataset.tensors]
    else:
        yield from loader


def _like(outputs: Tensor, targets: Tensor) -> Tensor:
    """Targets as losses want them: shaped and typed like the outputs, or else as class numbers."""
    if targets.numel() == outputs.numel():
        return targets.to(outputs.dtype).reshape(outputs.shape)
    return targets.long().flatten()


def _record_columns(model: Any, loader: Iterable[Batch]) -> None:
    """Have a rule network record its columns' quantiles, if it has not done so yet."""
    if isinstance(loader, Iterator):
        raise SyllogError("train_loader can be read only once: give a DataLoader or a list")
    if not hasattr(model, "record") or not model.landmarks.isnan().all():
        return
    seen, room = [], RECORDED_VALUES
    for inputs, _ in _batches(loader):
        seen.append(inputs)
        if (room := room - inputs.numel()) <= 0:
            break
    if seen:
        model.record(torch.cat(seen))


def _log(history: History, penalty: float | None) -> None:
    line = (
        f"epoch {history.epochs}: training loss {history.train_loss[-1]:.4f}, "
        f"validation loss {history.validation_loss[-1]:.4f} (best {history.best_loss:.4f})"
    )
    print(line if penalty is None else f"{line}, L0 penalty {penalty:.4f}", file=sys.stderr)
