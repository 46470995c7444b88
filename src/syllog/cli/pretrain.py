"""syllog pretrain"""

import sys
from pathlib import Path
from typing import Annotated

import typer


def pretrain(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to write the weights.")
    ] = Path("inducer.safetensors"),
    steps: Annotated[int, typer.Option(help="Updates that teach conjunctions.")] = 24_000,
    counting_steps: Annotated[int, typer.Option(help="Updates that then teach counting.")] = 1250,
    start: Annotated[
        Path | None, typer.Option(help="Keep this inducer's conjunctions, and teach only counting.")
    ] = None,
    batch_size: Annotated[int, typer.Option(help="Episodes in each step and process.")] = 32,
    learning_rate: Annotated[float, typer.Option(help="At its peak.")] = 4e-3,
    seed: Annotated[int, typer.Option(help="The same seed gives the same weights.")] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    checkpoint_steps: Annotated[int, typer.Option(help="Steps between checkpoints.")] = 1000,
    validation_batches: Annotated[
        int, typer.Option(help="Batches of fresh episodes that choose the best checkpoint.")
    ] = 64,
    rounds: Annotated[int, typer.Option(min=1, help="The most rounds in a pass.")] = 20,
    attention: Annotated[bool, typer.Option(help="Attend over the examples.")] = True,
    counting: Annotated[bool, typer.Option(help="Have a slot for `at_least`.")] = True,
    spurious: Annotated[bool, typer.Option(help="Train with spurious environments.")] = True,
    necessity: Annotated[bool, typer.Option(help="Use the necessity loss.")] = True,
) -> None:
    """Train the zero-shot inducer on synthetic data. Run it again to resume after a kill."""
    from syllog import induce
    from syllog.training import History

    def report(history: History, total: int) -> None:
        print(
            f"step {history.steps:,} of {total:,}: loss {history.train_loss[-1]:.3f}, "
            f"error on fresh episodes {history.validation_loss[-1]:.2%}",
            file=sys.stderr,
        )

    recipe = induce.Recipe(
        steps=steps,
        counting_steps=counting_steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
        checkpoint_steps=checkpoint_steps,
        validation_batches=validation_batches,
        spurious=spurious,
        necessity=necessity,
        architecture=induce.Architecture(rounds=rounds, attention=attention, counting=counting),
    )
    induce.pretrain(output, recipe, device, report, start)
