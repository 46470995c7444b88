"""Training a network on checked examples, with early stopping on rows that it holds out."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from syllog.errors import SyllogError, require_counts, require_positive
from syllog.learn import Examples, assign_folds, objective_for, to_seed, without_strays
from syllog.nn.network import CHUNK_ROWS, RuleNetwork
from syllog.nn.table_encoder import Encoder
from syllog.rules import Floats, IdentityLink, LogitLink, SoftmaxLink
from syllog.training import History, TrainingPlan, choose_device, run_training, seeded

# The rows are dealt into at least this many folds, and one of them is held out.
FOLDS = 8
# The fewest steps in an epoch. Patience counts epochs, so without this a small table would stop
# after very few steps.
FEWEST_STEPS = 16
# The most steps in an epoch. The loss on a large table levels off within a few thousand steps, so
# with longer epochs most of the time would go on waiting out the patience.
MAX_STEPS = 128
# The most rows to hold out. More would slow each epoch, and hardly steady its validation loss.
MAX_HELD_OUT = 32_768
MAX_PARAMETERS = 100_000_000

# The objectives compute in NumPy, which has no gradients. This is each link's loss in torch.
_ROW_LOSSES: dict[type, Callable[[Tensor, Tensor], Tensor]] = {
    IdentityLink: lambda scores, y: (scores - y).square(),
    LogitLink: partial(functional.binary_cross_entropy_with_logits, reduction="none"),
    SoftmaxLink: lambda scores, y: functional.cross_entropy(scores, y.long(), reduction="none"),
}


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingSettings:
    """The parameters of a neural estimator that steer its training. Its docstring explains them."""

    epochs: int = 200
    patience: int = 8
    learning_rate: float = 0.01
    batch_size: int = 256
    device: str = "auto"
    random_state: int | np.random.RandomState | None = 0


def fit_network(
    build: Callable[[], RuleNetwork],
    encoder: Encoder,
    examples: Examples,
    settings: TrainingSettings,
) -> tuple[RuleNetwork, History]:
    """Train a network, and return it in float64 on the CPU, with its history.

    What is validated and kept is a running average of the weights over about one epoch, which is
    steadier than the weights themselves. A numeric target is standardised for training, so that one
    learning rate suits all, and the head is then rescaled to the target's own units.
    """
    require_counts(epochs=settings.epochs, patience=settings.patience)
    require_counts(batch_size=settings.batch_size)
    require_positive(learning_rate=settings.learning_rate)
    seed = to_seed(settings.random_state)
    network = _start(build, seed)
    condensed = encoder.condensed(examples.table)
    network.start_at(encoder.typical(condensed))
    y, objective = examples.y, objective_for(examples)
    row_losses = _ROW_LOSSES[type(network.header.link)]
    # A quadratic loss has the same best fit in any units, and its best constant is the mean.
    # One huge value would set the unit and drown every other row's error, so it is added later.
    tame = without_strays(y) if objective.quadratic else y
    centre, unit = _centre_and_unit(tame) if objective.quadratic else (0.0, 1.0)
    columns = ((tame - centre) / unit, examples.weight / examples.weight.mean())
    targets, weights = (torch.as_tensor(values, dtype=torch.float32) for values in columns)
    train, held = split_rows(y, examples.groups, seed)
    n_rows = min(len(train), MAX_STEPS * settings.batch_size)
    n_steps = max(math.ceil(n_rows / settings.batch_size), min(FEWEST_STEPS, n_rows))
    device = choose_device(settings.device)
    network.to(device)
    average = copy.deepcopy(network)

    def loss(model: nn.Module, rows: Tensor) -> Tensor:
        x = torch.from_numpy(encoder.expanded(condensed[rows.numpy()])).to(device)
        target, weight = (values.index_select(0, rows).to(device) for values in (targets, weights))
        return (weight * row_losses(model(x), target)).sum()

    def validate() -> float:
        return sum(loss(average, rows).item() for rows in held.split(CHUNK_ROWS)) / len(held)

    history = run_training(
        nn.ModuleList([network, average]),
        [torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=True)],
        lambda epoch: train[torch.randperm(len(train))[:n_rows]].tensor_split(n_steps),
        lambda rows: loss(network, rows) / len(rows) + network.penalty(),
        TrainingPlan(settings.epochs, 1.0, patience=settings.patience, min_delta=1e-4, seed=seed),
        validate=validate,
        after_step=_averaging(average, network, n_steps),
    )
    network.load_state_dict(average.state_dict())
    network.zero_grad()
    # In float32, a row's score would depend on its batch, and a target's mean could swamp it.
    network.cpu().double().head.rescale(unit, centre)
    if objective.quadratic:
        # Training stops early and on part of the rows, which leaves the mean a little off.
        scores = network.evaluate_chunks(len(y), lambda rows: encoder.expanded(condensed[rows]))
        shares = examples.weight / examples.weight.sum()
        factor = 1 + _slope(y - tame, scores[:, 0], shares)
        network.head.rescale(factor, float(shares @ (y - factor * scores[:, 0])))
    return network, history


def _averaging(average: nn.Module, network: nn.Module, n_steps: int) -> Callable[[], None]:
    """A function that moves `average` towards `network`, so that it follows about `n_steps` behind.

    torch's `AveragedModel` does the same, but walks both modules at each step, which is slow.
    """
    follow = get_ema_multi_avg_fn(1 - 1 / n_steps)
    return partial(follow, [*average.parameters()], [*network.parameters()], None)


def _slope(excess: Floats, scores: Floats, shares: Floats) -> float:
    """The least-squares slope of what was clipped on the scores.

    It gives a huge value to the rows that the network scores like that value's own.
    """
    centre, unit = _centre_and_unit(scores)
    standard = (scores - centre) / unit
    standard -= shares @ standard
    variance = float(shares @ standard**2)
    return float(shares @ (standard * excess)) / variance / unit if variance > 1e-12 else 0.0


def _start(build: Callable[[], RuleNetwork], seed: int) -> RuleNetwork:
    """Build the network with seeded weights, once a dry run has shown that it is not too large."""
    with torch.device("meta"):
        size = sum(parameter.numel() for parameter in build().parameters())
    if size > MAX_PARAMETERS:
        raise SyllogError(
            f"the network would have {size:,} parameters and the limit is {MAX_PARAMETERS:,}; "
            "give fewer columns, or smaller model_params"
        )
    with seeded(seed):
        return build()


def _centre_and_unit(y: NDArray[np.float64]) -> tuple[float, float]:
    scale = float(np.abs(y).max()) or 1.0  # so that no square overflows
    return scale * float((y / scale).mean()), scale * float((y / scale).std()) or 1.0


def split_rows(
    y: NDArray[np.float64], groups: NDArray[np.intp] | None, seed: int
) -> tuple[Tensor, Tensor]:
    """Training rows and held-out rows, with all the rows of an entity on one side.

    A table too small to spare any, or of one entity, is validated on itself.
    """
    rows = torch.arange(len(y))
    if len(y) < 5 * FOLDS:
        return rows, rows
    folds = max(FOLDS, math.ceil(len(y) / MAX_HELD_OUT))
    fold_of = assign_folds(y, folds, np.random.default_rng(seed), groups)
    held = torch.from_numpy(fold_of == fold_of.max())  # Few entities leave later folds empty.
    return (rows, rows) if held.all() else (rows[~held], rows[held])
