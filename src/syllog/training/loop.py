"""The training loop that every model shares."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from syllog.errors import SyllogError
from syllog.progress import progress
from syllog.training.checkpoint import RunState
from syllog.training.history import History
from syllog.training.processes import ALONE, Team

Batch = TypeVar("Batch")

# torch has one random generator for the process. Threads that seeded it at once would draw each
# other's numbers, and could leave it seeded for the caller, so they take turns.
_GENERATOR_LOCK = threading.RLock()


@dataclass(frozen=True)
class TrainingPlan:
    """How long to train, and what to do along the way.

    Parameters
    ----------
    epochs
        The most epochs to run. Validation and checkpoints come after each.
    max_grad_norm
        A gradient with a larger norm is scaled down to this.
    schedule
        A function from the number of steps taken to a factor on every learning rate.
    patience
        Training stops after this many epochs without a better validation loss.
    min_delta
        How much lower a validation loss must be to count as better.
    seed
        Seeds torch anew in each epoch and process, so that a resumed run equals an unbroken one.
        The caller's random state is left as it was. None uses that state instead.
    checkpoint
        A file that is written after each epoch. A run resumes from it if it exists. Processes on
        several machines must all see it.
    settings
        JSON values that identify the run. A checkpoint with others is refused.
    description
        The label of the progress bar, or None for no bar.
    """

    epochs: int
    max_grad_norm: float | None = None
    schedule: Callable[[int], float] | None = None
    patience: int | None = None
    min_delta: float = 0.0
    seed: int | None = None
    checkpoint: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    description: str | None = "Training"


def run_training(
    model: nn.Module,
    optimizers: Sequence[Optimizer],
    batches: Callable[[int], Iterable[Batch]],
    loss: Callable[[Batch], Tensor],
    plan: TrainingPlan,
    *,
    validate: Callable[[], float] | None = None,
    after_step: Callable[[], None] | None = None,
    after_epoch: Callable[[History], None] | None = None,
    team: Team = ALONE,
) -> History:
    """Train a model, and leave it in evaluation mode with its best validated weights.

    Parameters
    ----------
    model
        The module whose weights are saved in checkpoints and restored at the end.
    optimizers
        Each takes a step after every batch.
    batches
        A function from an epoch's number to its batches. Every process must get equally many.
    loss
        A function from a batch to the scalar to minimise.
    plan
        How long to train, and what to do along the way.
    validate
        Gives a loss on held-out data. It is called in evaluation mode, without gradients.
    after_step
        Called after each update, for example to put weights back within their range.
    after_epoch
        Called in the leading process, after the checkpoint is written.
    team
        The processes that train this model together, from `join_team`.

    Returns
    -------
    History
        The losses of each epoch.
    """
    state = RunState(model, optimizers)
    stepper = _Stepper(optimizers, plan, team, after_step)
    _start(state, plan, team)
    history = state.history
    with progress(plan.description if team.leads else None, plan.epochs) as report:
        while not _finished(history, plan):
            seed = _epoch_seed(plan.seed, history.epochs, team.rank)
            with nullcontext() if seed is None else seeded(seed, stepper.device):
                model.train()
                losses = [stepper.step(loss(batch), history) for batch in batches(history.epochs)]
                history.train_loss.append(_mean(losses, team, stepper.device))
                if validate is not None:
                    _validate(state, validate, plan.min_delta, team, stepper.device)
            if team.leads and plan.checkpoint is not None:
                state.save(plan.checkpoint, plan.settings)
            if team.leads and after_epoch is not None:
                after_epoch(history)
            report(history.epochs)
    if state.best_weights:
        model.load_state_dict(state.best_weights)
    model.eval()
    return history


class _Stepper:
    """One update of the weights."""

    def __init__(
        self,
        optimizers: Sequence[Optimizer],
        plan: TrainingPlan,
        team: Team,
        after_step: Callable[[], None] | None,
    ) -> None:
        self.optimizers, self.plan, self.team, self.after_step = optimizers, plan, team, after_step
        groups = self._groups()
        self.rates = [group["lr"] for group in groups]
        self.parameters = [p for group in groups for p in group["params"] if p.requires_grad]
        if not self.parameters:
            raise SyllogError("the model has nothing to train: unfreeze some of its parameters")
        self.device: torch.device = self.parameters[0].device

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def step(self, loss: Tensor, history: History) -> float:
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        loss = loss.detach()
        if self.team.size > 1:
            self._share(loss)
        value = loss.item()
        _require_finite(value, "the loss", history)
        if self.plan.max_grad_norm is not None:
            self._clip(self.plan.max_grad_norm, history)
        if self.plan.schedule is not None:
            factor = self.plan.schedule(history.steps)
            for group, rate in zip(self._groups(), self.rates, strict=True):
                group["lr"] = rate * factor
        for optimizer in self.optimizers:
            optimizer.step()
        if self.after_step is not None:
            self.after_step()
        history.steps += 1
        return value

    def _gradients(self) -> list[Tensor]:
        return [parameter.grad for parameter in self.parameters if parameter.grad is not None]

    def _share(self, loss: Tensor) -> None:
        for parameter in self.parameters:
            if parameter.grad is None:  # another process's batch may have used it
                parameter.grad = torch.zeros_like(parameter)
        self.team.average([loss, *self._gradients()])

    def _clip(self, limit: float, history: History) -> None:
        norm = nn.utils.get_total_norm(self._gradients(), foreach=True)
        size = norm.item()
        _require_finite(size, "the gradient", history)
        if size > limit:
            nn.utils.clip_grads_with_norm_(self.parameters, limit, norm, foreach=True)


def _start(state: RunState, plan: TrainingPlan, team: Team) -> None:
    """Resume from the checkpoint if there is one, and give every process the leader's weights."""
    if plan.checkpoint is not None and plan.checkpoint.exists():
        state.restore(plan.checkpoint, plan.settings)
    leaders_steps = torch.tensor(state.history.steps, device=next(state.model.parameters()).device)
    team.follow_leader([leaders_steps, *state.model.state_dict().values()])
    if leaders_steps.item() != state.history.steps:
        raise SyllogError(
            f"{plan.checkpoint} differs between machines: copy the first machine's to the others"
        )


def _finished(history: History, plan: TrainingPlan) -> bool:
    stalled = plan.patience is not None and history.epochs_since_best >= max(plan.patience, 1)
    return stalled or history.epochs >= plan.epochs


def _validate(
    state: RunState, validate: Callable[[], float], margin: float, team: Team, device: torch.device
) -> None:
    history = state.history
    state.model.eval()
    with torch.no_grad():
        value = _mean([float(validate())], team, device)
    _require_finite(value, "the validation loss", history)
    improved = value < history.best_loss - margin
    history.validation_loss.append(value)
    if improved:
        history.best_epoch = history.epochs - 1
        state.best_weights = {name: t.clone() for name, t in state.model.state_dict().items()}


def _mean(values: Sequence[float], team: Team, device: torch.device) -> float:
    """The mean over this process's values and over the processes."""
    if not values:
        raise SyllogError("an epoch has no batches: give more rows, or a smaller batch size")
    mean = math.fsum(values) / len(values)
    if team.size == 1:
        return mean
    shared = torch.tensor(mean, device=device)
    team.average([shared])
    return shared.item()


def _require_finite(value: float, what: str, history: History) -> None:
    if not math.isfinite(value):
        raise SyllogError(
            f"{what} became {value} after {history.steps} training steps: "
            "lower the learning rate, and check the data for NaN or infinite values"
        )


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed what the block draws on the CPU and on `device`, and restore the random state after."""
    gpus = [device.index] if device is not None and device.type == "cuda" else []
    with _GENERATOR_LOCK, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


def _epoch_seed(seed: int | None, epoch: int, rank: int) -> int | None:
    """A seed of its own for each epoch and process, so that a resumed run draws the same."""
    if seed is None:
        return None
    return int(np.random.SeedSequence([seed, epoch, rank]).generate_state(1)[0])
