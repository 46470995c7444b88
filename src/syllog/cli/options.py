"""The arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer


def column(explanation: str) -> Any:
    return typer.Option(metavar="COLUMN", help=explanation)


def file(explanation: str) -> Any:
    return typer.Option(metavar="FILE", help=explanation)


def repeatable(metavar: str, explanation: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{explanation} Repeatable.")


def written(explanation: str) -> Any:
    return typer.Option("--output", "-o", help=explanation)


Texts = list[str] | None
_FORMATS = "CSV, TSV, Parquet, xlsx or a folder of parts."
_POSITIVE = (
    "Of two classes, the one that the rules score. Default: 1, true, yes or bad, or the rarer one."
)
_MONOTONE = (
    "As the column rises, the prediction (of two classes, the probability of --positive, "
    "or without it of the second in sorted order) only rises, or only falls."
)
_COST = "Choose the threshold by what it costs to get a row of this class wrong; the other costs 1."

Model = Annotated[Path, typer.Argument(help="A .rules file.")]
Data = Annotated[Path, typer.Argument(help=f"The table: {_FORMATS}")]
Rows = Annotated[Path, typer.Argument(help=f"The rows: {_FORMATS}")]
Output = Annotated[Path | None, written("Save the rules here.")]
Target = Annotated[str, column("The column to predict.")]
Truth = Annotated[str | None, column("The true outcome. Default: the model's target.")]
Weight = Annotated[str | None, column("The column with each row's weight.")]
Entity = Annotated[
    str | None,
    column("The column that tells whom each row is about. Default: an identifier that repeats."),
]
Environment = Annotated[
    str | None,
    column("A site or a period. Columns whose effect differs between its values are left out."),
]
Time = Annotated[
    str | None,
    column("Score on the latest rows by this column. Default: a date that the rules read."),
]
Ignore = Annotated[Texts, repeatable("COLUMN", "Keep out of the rules.")]
Keep = Annotated[Texts, repeatable("COLUMN", "Use although it looks like an identifier.")]
Positive = Annotated[str | None, typer.Option(metavar="CLASS", help=_POSITIVE)]
_MAX_CONDITIONS = "The most conditions in a rule. By default 4, and 9 in an at_least."
MaxConditions = Annotated[int | None, typer.Option(min=1, help=_MAX_CONDITIONS)]
Monotone = Annotated[Texts, repeatable("COLUMN=+1|-1", _MONOTONE)]
Ordered = Annotated[Texts, repeatable("COLUMN=A,B,C", "A column's categories, lowest first.")]
Special = Annotated[Texts, repeatable("COLUMN=-7,-8", "Codes to keep out of ranges.")]
Alone = Annotated[Texts, repeatable("COLUMN", "It shares no rule with another column.")]
MinCoverage = Annotated[
    float, typer.Option(metavar="SHARE", help="The least share of rows that a rule covers.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same rules.")
]
Reference = Annotated[Path | None, file("Measure reasons from the average of these rows.")]
Group = Annotated[str | None, column("Report results by this column's values.")]
Horizon = Annotated[
    float | None,
    typer.Option(metavar="TIME", help="In a report on survival, count events up to this time."),
]
Compare = Annotated[Path | None, file("Report drift against this second table.")]
Cost = Annotated[Texts, repeatable("CLASS=5", _COST)]
Rate = Annotated[
    Texts,
    typer.Option(metavar="CLASS=0.2", help="Choose the threshold that gives the class this share."),
]


def _option(name: str, kind: Any, metavar: str, explanation: str) -> Parameter:
    flag = f"--{name.replace('_', '-')}"
    option = typer.Option(
        flag, metavar=metavar, help=explanation, rich_help_panel="Reading the file (rarely needed)"
    )
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_OPTIONS = (
    _option("encoding", str, "NAME", "Text encoding, if not UTF-8, UTF-16 or Windows-1252."),
    _option("separator", str, "CHAR", "The character between cells, or 'tab'."),
    _option("decimal", str, "MARK", "The decimal mark in numbers such as 1.234: '.' or ','."),
    _option("date_order", str, "ORDER", "How to read dates such as 01/02/2024: dmy, mdy or ymd."),
    _option("last_year", int, "YEAR", "The latest year that a two-digit year can stand for."),
    _option("sheet", str, "NAME", "The sheet of a workbook."),
    _option("header_row", int, "N", "The row with the column names, counted from 1."),
    _option("missing", list[str], "TEXT", "Text that stands for a missing value. Repeatable."),
    _option("text", list[str], "COLUMN", "A column to keep as text. Repeatable."),
)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above in place of its keyword-only parameter `reading`.

    `reading` receives them as a dict, to pass on as `read_table(path, **reading)`.
    """

    @wraps(command)
    def with_options(*arguments: Any, **keywords: Any) -> None:
        reading = {option.name: keywords.pop(option.name, None) for option in _OPTIONS}
        command(*arguments, **keywords, reading=reading)

    own = signature(command)
    parameters = [*(p for p in own.parameters.values() if p.name != "reading"), *_OPTIONS]
    vars(with_options)["__signature__"] = own.replace(parameters=parameters)
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options
