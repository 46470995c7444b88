"""Pretraining an inducer on synthetic episodes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer

from syllog.errors import SyllogError, require_counts, require_positive
from syllog.induce.episodes import Episodes, draw_episodes
from syllog.induce.losses import WEIGHTS, crisp_prediction, episode_losses
from syllog.induce.network import Architecture, Inducer
from syllog.induce.statistics import Examples
from syllog.induce.weights import save_inducer
from syllog.training import History, TrainingPlan, choose_device, join_team, run_training, seeded

_TRAINING, _VALIDATION = 0, 1  # separate streams of random numbers


@dataclass(frozen=True)
class Recipe:
    """Everything that decides the weights.

    Attributes:
        steps: Updates in all.
        batch_size: Episodes in each step and process.
        checkpoint_steps: Steps between checkpoints, each of which is validated.
        validation_batches: Batches of fresh episodes by which the best checkpoint is chosen.
        spurious: Whether episodes have spurious environments.
        necessity: Whether the counterfactual-necessity loss is used.
    """

    steps: int = 24_000
    batch_size: int = 32
    learning_rate: float = 4e-3
    seed: int = 0
    checkpoint_steps: int = 1000
    validation_batches: int = 64
    spurious: bool = True
    necessity: bool = True
    architecture: Architecture = field(default_factory=Architecture)

    def __post_init__(self) -> None:
        require_counts(
            batch_size=self.batch_size, validation_batches=self.validation_batches, most=4096
        )
        require_counts(steps=self.steps, checkpoint_steps=self.checkpoint_steps, most=10**9)
        require_positive(learning_rate=self.learning_rate)
        if not 0 <= self.seed < 2**32:
            raise SyllogError(f"seed is {self.seed}: give a number from 0 to {2**32 - 1}")

    def rate_factor(self, step: int) -> float:
        """A short warm-up, a plateau, and a linear fall over the last 60% of the steps."""
        return min(1.0, (step + 1) / 50, (1 - step / self.steps) / 0.6)


def checkpoint_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")


def pretrain(
    output: Path,
    recipe: Recipe,
    device: str = "auto",
    report: Callable[[History], None] | None = None,
) -> History:
    """Train an inducer and write its best weights to `output`.

    The run keeps a checkpoint beside `output` until it ends, and resumes from one that it finds.
    Its validation loss is the crisp rule's error on held-back rows of fresh episodes.
    """
    if output.is_dir() or not output.parent.is_dir():
        raise SyllogError(f"cannot write {output}: give a file name in a folder that exists")
    place = choose_device(device)
    with seeded(recipe.seed):
        inducer = Inducer(recipe.architecture).to(place)
    weights = {**WEIGHTS, "necessity": WEIGHTS["necessity"] * recipe.necessity}

    def loss(batch: tuple[Episodes, int]) -> Tensor:
        episodes, rounds = batch[0].to(place), batch[1]
        induction = inducer(Examples.of(episodes.table, episodes.labels), rounds)
        losses = episode_losses(induction, episodes)
        return torch.stack([weights[name] * value for name, value in losses.items()]).sum()

    with join_team(place) as team:
        settings = {**asdict(recipe), "processes": team.size}
        plan = TrainingPlan(
            epochs=math.ceil(recipe.steps / recipe.checkpoint_steps),
            max_grad_norm=2.0,
            schedule=recipe.rate_factor,
            checkpoint=checkpoint_path(output),
            settings=settings,
            description=None if report else "Pretraining",
        )
        history = run_training(
            inducer,
            _optimizers(inducer, recipe.learning_rate),
            lambda epoch: _batches(recipe, epoch, team.rank),
            loss,
            plan,
            validate=lambda: validation_error(inducer, recipe, team.rank),
            after_epoch=report,
            team=team,
        )
        if team.leads:
            save_inducer(inducer, output, settings)
            checkpoint_path(output).unlink()
    return history


def validation_error(inducer: Inducer, recipe: Recipe, rank: int = 0) -> float:
    """The crisp rule's mean error on episodes that training never sees, the same at each call."""
    rng = np.random.default_rng([recipe.seed, _VALIDATION, rank])
    errors = []
    for _ in range(recipe.validation_batches):
        episodes = draw_episodes(rng, recipe.batch_size, recipe.spurious).to(inducer.queries.device)
        induction = inducer(Examples.of(episodes.table, episodes.labels))
        fired = crisp_prediction(induction, episodes.held_table)
        errors.append((fired - episodes.held_clean).abs().mean().item())
    return float(np.mean(errors))


def _batches(recipe: Recipe, epoch: int, rank: int) -> Iterator[tuple[Episodes, int]]:
    """Episodes, and how many rounds to give them: mostly fewer than in use, which is cheaper."""
    first = epoch * recipe.checkpoint_steps
    for step in range(first, min(first + recipe.checkpoint_steps, recipe.steps)):
        rng = np.random.default_rng([recipe.seed, _TRAINING, rank, step])
        episodes = draw_episodes(rng, recipe.batch_size, recipe.spurious)
        most = recipe.architecture.rounds_for(episodes.table.shape[-1])
        share = 0.35 + 0.65 * rng.random() * step / recipe.steps
        yield episodes, max(min(most, 6), round(share * most))


def _optimizers(inducer: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for the hidden layers' matrices, and AdamW for the rest."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in inducer.named_parameters():
        is_hidden = name.endswith("weight") and parameter.ndim == 2 and min(parameter.shape) >= 24
        (matrices if is_hidden else rest).append(parameter)
    return [
        Muon(matrices, lr=rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        AdamW(rest, lr=rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
    ]
