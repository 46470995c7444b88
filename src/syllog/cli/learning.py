"""What the commands that learn from a file share: their arguments, and their output."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from syllog.learn.dataset import Dataset

Data = Annotated[Path, typer.Argument(help="The table: CSV, TSV, Parquet or xlsx.")]
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Save the rules here.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Keep out of the rules. Repeatable.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same rules.")
]


def learn_and_show(model: Any, dataset: "Dataset", output: Path | None, seed: int) -> None:
    """Fit on all rows, save and print the rules, then print how refits score on held-out rows.

    The score is printed as comments, so that standard output is a model file too.
    """
    from syllog.learn.holdout import assess

    rules = dataset.fit(model).rules_
    if output:
        rules.save(output)
        print(f"syllog: saved {len(rules)} rules to {output}", file=sys.stderr)
    print(rules, flush=True)
    for line in assess(model, dataset, seed).lines():
        print(f"# {line}".rstrip())
