"""syllog induce"""

from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.atomic import check_output
from syllog.cli.learning import Data, Ignore, Output, Positive, Target, Time, learn_and_show
from syllog.cli.options import reads_table
from syllog.cli.reviewing import Entity


@reads_table
def induce(
    data: Data,
    target: Target,
    output: Output = None,
    refine: Annotated[
        bool, typer.Option(help="Choose among a few passes, and prune or swap literals.")
    ] = True,
    thresholds: Annotated[
        str, typer.Option(metavar="N", help="For each number column: a count, auto or median.")
    ] = "auto",
    positive: Positive = None,
    entity: Entity = None,
    time: Time = None,
    ignore: Ignore = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Not an identifier. Repeatable.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A file from syllog pretrain. Default: the shipped weights.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or auto.")] = "cpu",
    *,
    reading: dict[str, Any],
) -> None:
    """Induce a short rule with the pretrained network, print it, and score it on held-out rows."""
    check_output(output, data, weights)

    from syllog.induce.estimator import ZeroShotRuleClassifier
    from syllog.review import read_dataset
    from syllog.tables import find_column

    dataset = read_dataset(
        data,
        target,
        None,
        ignore or (),
        None,
        reading,
        seed=0,
        whole=True,
        entity=entity,
        time=time,
        keep=keep or (),
    )[0]
    count_or_word: Any = int(thresholds) if thresholds.isdecimal() else thresholds
    model = ZeroShotRuleClassifier(
        refine,
        thresholds=count_or_word,
        keep=[find_column(list(dataset.X), name) for name in keep or ()],
        weights=weights,
        device=device,
    )
    if positive is not None:
        model.set_params(positive=positive)
    learn_and_show(model, dataset, reading, output, seed=0)
