"""What the commands that learn from a file share: their arguments, and their output."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from syllog.explain.thresholds import Aim
    from syllog.learn.dataset import Dataset
    from syllog.rules import RuleSet

Data = Annotated[
    Path, typer.Argument(help="The table: CSV, TSV, Parquet, xlsx or a folder of parts.")
]
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Save the rules here.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Keep out of the rules. Repeatable.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same rules.")
]


def learn_and_show(
    model: Any, dataset: "Dataset", output: Path | None, seed: int, aim: "Aim | None" = None
) -> None:
    """Fit on all rows, save and print the rules, then print how refits score on held-out rows.

    The score is printed as comments, so that standard output is a model file too.
    """
    from syllog.learn.holdout import assess

    rules = dataset.fit(model).rules_
    if rules.classes:
        dataset.warn_of_lone_class()
    if aim:
        assessment = assess(model, dataset, seed)
        rules, note = aim.on_refits(rules, assessment)
        show(rules, output, [*assessment.lines(), "That is before the new threshold.", note])
    else:
        show(rules, output, ())
        _comment(assess(model, dataset, seed).lines())


def show(rules: "RuleSet", output: Path | None, comments: Iterable[str]) -> None:
    """Save the rules if asked to, and print them."""
    if output:
        rules.save(output)
        print(f"syllog: saved {len(rules)} rules to {output}", file=sys.stderr)
    print(rules, flush=True)
    _comment(comments)


def _comment(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"# {line}".rstrip())
