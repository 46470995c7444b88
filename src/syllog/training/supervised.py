"""Training a model on labelled batches."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, TensorDataset, default_collate

from syllog.errors import SyllogError
from syllog.training.history import History
from syllog.training.loop import TrainingPlan, run_training
from syllog.training.processes import choose_device

Batch = Sequence[Tensor]
RECORDED_VALUES = 20_000_000  # a loader may be endless or huge; its first rows give the ranges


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
    """Train with early stopping, and return the best validation loss.

    The model ends in evaluation mode, with the weights of that loss. If it has a `penalty()`, that
    is added to the training loss. A rule network that has not recorded its columns does so.

    Args:
        train_loader, val_loader: Batches of (inputs, targets).
        patience: Stop after this many epochs without a better validation loss.
        after_epoch_hook: Called as `hook(model, epoch)`, or as `hook(model, epoch, history)` if it
            takes three arguments.
        verbose: 0 is silent. Otherwise standard error gets a line every `log_every` epochs, with
            the penalty if `print_l0`, and a terminal gets a progress bar.
        zero_grad_set_to_none: Accepted for scripts written for Nous; gradients are always freed.
        loss_average: Whether the validation loss weighs each "batch" or each "sample" equally.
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
            wants_history = len(inspect.signature(after_epoch_hook).parameters) > 2
            after_epoch_hook(model, history.epochs - 1, *[history] * wants_history)

    plan = TrainingPlan(
        epochs, clip_grad_max_norm, patience=patience, description="Training" if verbose else None
    )
    return run_training(
        model,
        [optimizer],
        lambda epoch: _batches(train_loader),
        lambda batch: loss(batch) + penalty(),
        plan,
        validate=validate,
        after_epoch=after_epoch,
    ).best_loss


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
