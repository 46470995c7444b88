"""What the commands that learn from a file share: their arguments, and their output."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from syllog.review import Aim, Dataset
    from syllog.rules import RuleSet

Data = Annotated[
    Path, typer.Argument(help="The table: CSV, TSV, Parquet, xlsx or a folder of parts.")
]
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Save the rules here.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Keep out of the rules. Repeatable.")
]
Positive = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS",
        help="Of two classes, the one that the rules score. Default: 1, true or yes, or else the "
        "rarer one.",
    ),
]
Time = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="Score on the latest rows by this column. Default: a date that the rules read.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same rules.")
]


def learn_and_show(
    model: Any,
    dataset: "Dataset",
    reading: Mapping[str, Any],
    output: Path | None,
    seed: int,
    aim: "Aim | None" = None,
) -> None:
    """Fit on all rows, save and print the rules, then print how refits score on held-out rows.

    The score is printed as comments, so that standard output is a model file too.
    """
    from syllog.review import assess

    rules = dataset.fit(model).rules_.with_reading(reading)
    if rules.classes:
        dataset.warn_of_lone_class()
    if aim:
        assessment = assess(model, dataset, seed)
        rules, note = aim.on_refits(rules, assessment)
        show(
            rules,
            output,
            [
                *directions(rules),
                *assessment.lines(),
                "The score is from before the new threshold.",
                note,
            ],
        )
    else:
        show(rules, output, directions(rules))
        _comment(assess(model, dataset, seed).lines())


def directions(rules: "RuleSet") -> Iterator[str]:
    """A sentence for each monotone column, on which way it moves which class."""
    from syllog.explain import header_of
    from syllog.rules import format_value

    header = header_of(rules)
    moved = f"the predicted {header.target!r}"
    if header.positive is not None:
        moved = f"the probability of {format_value(header.positive)}"
    for name, sign in header.monotone:
        yield f"As {name!r} rises, {moved} never {'falls' if sign > 0 else 'rises'}."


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
