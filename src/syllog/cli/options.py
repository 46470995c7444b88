"""The options of every command that reads a table from a file."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer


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
