"""syllog induce"""

from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.cli import options
from syllog.cli.fit import fit_and_print


@options.reads_table
def induce(
    data: options.Data,
    target: options.Target,
    output: options.Output = None,
    refine: Annotated[
        bool, typer.Option(help="Improve the rule against the rows, and look for an exact one.")
    ] = True,
    thresholds: Annotated[
        str, typer.Option(metavar="N", help="For each number column: a count, auto or median.")
    ] = "auto",
    positive: options.Positive = None,
    entity: options.Entity = None,
    time: options.Time = None,
    environment: options.Environment = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    weights: Annotated[
        Path | None, typer.Option(help="A file from syllog pretrain. Default: the shipped weights.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or auto.")] = "cpu",
    *,
    reading: dict[str, Any],
) -> None:
    """Induce a short rule with the pretrained network, print it, and score it on held-out rows."""
    count = int(thresholds) if thresholds.isdecimal() else thresholds
    inducer = {"refine": refine, "thresholds": count, "weights": weights, "device": device}
    roles = {"target": target, "entity": entity, "time": time, "ignore": ignore, "keep": keep}
    fit_and_print(
        data=data,
        output=output,
        reading=reading,
        positive=positive,
        environment=environment,
        inducer=inducer,
        **roles,
    )
