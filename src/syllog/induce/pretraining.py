"""Pretraining an inducer on synthetic episodes.

The first stage trains the encoder and the conjunctions' slots. The second trains the counting slot
and leaves the rest as it is, so that learning to count cannot cost the network a DNF.
"""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from syllog.atomic import check_output
from syllog.errors import SyllogError, require_counts, require_positive
from syllog.induce import counting_losses, losses
from syllog.induce.episodes import Episodes, draw_episodes
from syllog.induce.network import Architecture, Inducer
from syllog.induce.statistics import LabelledTables
from syllog.induce.weights import load_inducer, save_inducer
from syllog.training import (
    History,
    Muon,
    Team,
    TrainingPlan,
    choose_device,
    join_team,
    read_tensors,
    run_training,
    seeded,
)

_TRAINING, _VALIDATION, _COUNTING = 0, 1, 2  # separate streams of random numbers


@dataclass(frozen=True)
class Recipe:
    """Everything that decides the weights.

    Attributes:
        steps: Updates in the first stage.
        counting_steps: Updates in the second.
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
    counting_steps: int = 1250
    architecture: Architecture = field(default_factory=Architecture)

    def __post_init__(self) -> None:
        require_counts(
            batch_size=self.batch_size, validation_batches=self.validation_batches, most=4096
        )
        require_counts(steps=self.steps, checkpoint_steps=self.checkpoint_steps, most=10**9)
        require_counts(counting_steps=self.counting_steps, most=10**9)
        require_positive(learning_rate=self.learning_rate)
        if not 0 <= self.seed < 2**32:
            raise SyllogError(f"seed is {self.seed}: give a number from 0 to {2**32 - 1}")


@dataclass(frozen=True)
class _Stage:
    """One of the two stages of a recipe."""

    recipe: Recipe
    counting: bool

    @property
    def steps(self) -> int:
        return self.recipe.counting_steps if self.counting else self.recipe.steps

    def rate_factor(self, step: int) -> float:
        """A short warm-up, a plateau, and a linear fall over the last 60% of the steps."""
        return min(1.0, (step + 1) / 50, (1 - step / self.steps) / 0.6)

    def batches(self, epoch: int, rank: int) -> Iterator[tuple[Episodes, int]]:
        """Episodes, and how many rounds to give them.

        The first stage mostly gives fewer than in use, which is cheaper. The second gives all,
        because the counting slot must judge the conjunctions that it will meet in use.
        """
        recipe = self.recipe
        stream = _COUNTING if self.counting else _TRAINING
        first = epoch * recipe.checkpoint_steps
        for step in range(first, min(first + recipe.checkpoint_steps, self.steps)):
            rng = np.random.default_rng([recipe.seed, stream, rank, step])
            episodes = draw_episodes(rng, recipe.batch_size, recipe.spurious, self.counting)
            most = recipe.architecture.rounds_for(episodes.table.shape[-1])
            share = 1.0 if self.counting else 0.35 + 0.65 * rng.random() * step / self.steps
            yield episodes, max(min(most, 6), round(share * most))

    def loss(self, inducer: Inducer, episodes: Episodes, rounds: int) -> Tensor:
        episodes = episodes.to(inducer.queries.device)
        induction = inducer(
            LabelledTables.of(episodes.table, episodes.labels), rounds, self.counting
        )
        if induction.counting is not None:
            weights = counting_losses.WEIGHTS
            parts = counting_losses.counting_losses(induction.counting, episodes)
        else:
            weights = losses.WEIGHTS | ({} if self.recipe.necessity else {"necessity": 0.0})
            parts = losses.episode_losses(induction, episodes)
        return torch.stack([weights[name] * value for name, value in parts.items()]).sum()


def checkpoint_path(output: Path, counting: bool = False) -> Path:
    return output.with_name(f"{output.name}{'.counting' if counting else ''}.checkpoint")


def pretrain(
    output: Path,
    recipe: Recipe,
    device: str = "auto",
    report: Callable[[History, int], None] | None = None,
    start: Path | None = None,
) -> list[History]:
    """Train an inducer, write its best weights to `output`, and return each stage's history.

    The run keeps checkpoints beside `output` until it ends, and resumes from those that it finds.
    Its validation loss is the crisp rule's error on held-back rows of fresh episodes. At each
    checkpoint, `report` gets the stage's history and its steps in all. With `start`, the inducer in
    that file takes the place of the first stage.
    """
    check_output(output)
    place = choose_device(device)
    stages = [_Stage(recipe, False), _Stage(recipe, True)][: 1 + recipe.architecture.counting]
    origin = {}
    if start is None:
        with seeded(recipe.seed):
            inducer = Inducer(recipe.architecture)
    elif not recipe.architecture.counting:
        raise SyllogError("--start trains only the counting slot: leave out --no-counting")
    else:
        inducer = _with_new_counting_slot(load_inducer(start), recipe.seed)
        stages = [_Stage(replace(recipe, architecture=inducer.architecture), True)]
        origin = {"start": json.loads(read_tensors(start, "inducer")[1]).get("recipe")}
    inducer.to(place)
    with join_team(place) as team:
        settings = {**asdict(stages[0].recipe), "processes": team.size, **origin}
        histories = [_train(inducer, stage, output, settings, report, team) for stage in stages]
        if team.leads:
            save_inducer(inducer, output, settings)
            for stage in stages:
                checkpoint_path(output, stage.counting).unlink()
    return histories


def _with_new_counting_slot(trained: Inducer, seed: int) -> Inducer:
    with seeded(seed):
        inducer = Inducer(replace(trained.architecture, counting=True))
    trained.counting = None
    inducer.load_state_dict(trained.state_dict(), strict=False)
    return inducer


def _train(
    inducer: Inducer,
    stage: _Stage,
    output: Path,
    settings: dict[str, object],
    report: Callable[[History, int], None] | None,
    team: Team,
) -> History:
    for name, parameter in inducer.named_parameters():
        parameter.requires_grad_(name.startswith("counting.") == stage.counting)
    plan = TrainingPlan(
        epochs=math.ceil(stage.steps / stage.recipe.checkpoint_steps),
        max_grad_norm=2.0,
        schedule=stage.rate_factor,
        checkpoint=checkpoint_path(output, stage.counting),
        settings=settings,
        description=None if report else "Pretraining",
    )
    return run_training(
        inducer,
        _optimizers(inducer, stage.recipe.learning_rate),
        lambda epoch: stage.batches(epoch, team.rank),
        lambda batch: stage.loss(inducer, *batch),
        plan,
        validate=lambda: validation_error(inducer, stage.recipe, team.rank, stage.counting),
        after_epoch=(lambda history: report(history, stage.steps)) if report else None,
        team=team,
    )


def validation_error(
    inducer: Inducer, recipe: Recipe, rank: int = 0, counting: bool = False
) -> float:
    """The crisp rule's mean error on episodes that training never sees, the same at each call.

    With `counting`, both the episodes and the rules may have counting clauses.
    """
    rng = np.random.default_rng([recipe.seed, _VALIDATION, rank])
    errors = []
    for _ in range(recipe.validation_batches):
        episodes = draw_episodes(rng, recipe.batch_size, recipe.spurious, counting)
        episodes = episodes.to(inducer.queries.device)
        induction = inducer(LabelledTables.of(episodes.table, episodes.labels), count=counting)
        fired = losses.crisp_prediction(induction, episodes.held_table)
        errors.append((fired - episodes.held_clean).abs().mean().item())
    return float(np.mean(errors))


def _optimizers(inducer: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for the hidden layers' matrices, and AdamW for the rest."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in inducer.named_parameters():
        is_hidden = name.endswith("weight") and parameter.ndim == 2 and min(parameter.shape) >= 24
        if parameter.requires_grad:
            (matrices if is_hidden else rest).append(parameter)
    return [
        Muon(matrices, lr=rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        AdamW(rest, lr=rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
    ]
