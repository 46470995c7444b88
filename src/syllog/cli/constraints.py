"""The options of `syllog fit` that constrain the rules, and their `COLUMN=...` values."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from syllog.errors import SyllogError

if TYPE_CHECKING:
    import pandas as pd

Monotone = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=+1|-1",
        help="As the column rises, the prediction (of two classes, the probability of --positive, "
        "or without it of the second in sorted order) only rises, or only falls. Repeatable.",
    ),
]
Ordered = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=A,B,C", help="A column's categories, lowest first. Repeatable."),
]
Special = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=-7,-8", help="Codes to keep out of ranges. Repeatable."),
]


def parse_constraints(
    X: "pd.DataFrame", monotone: Sequence[str], ordered: Sequence[str], special: Sequence[str]
) -> dict[str, Any]:
    """The estimators' parameters of the same names."""
    from syllog.tables import fold

    orders = {}
    for name, texts in per_column(X, ordered, "--ordered").items():
        values = X[name].dropna().unique().tolist()
        spelled = {fold(str(value)): value for value in values}
        if X[name].dtype.kind in "iuf":
            orders[name] = [parse_number(text, "--ordered") for text in texts]
        else:
            orders[name] = [spelled.get(fold(text), text.strip()) for text in texts]
    return {
        "monotone": {
            name: parse_number(",".join(texts), "--monotone")
            for name, texts in per_column(X, monotone, "--monotone").items()
        },
        "ordered": orders,
        "special": {
            name: [parse_number(text, "--special") for text in texts]
            for name, texts in per_column(X, special, "--special").items()
        },
    }


def per_column(X: "pd.DataFrame", entries: Sequence[str], option: str) -> dict[str, list[str]]:
    """Each entry's column and its values, which are quoted as in a CSV line if they hold commas."""
    from syllog.tables import find_column, fold

    found: dict[str, list[str]] = {}
    known = {fold(name) for name in X.columns}
    for entry in entries:
        cuts = [at for at, character in enumerate(entry) if character == "="]
        if not cuts or entry.endswith("="):
            raise SyllogError(f"{option} got {entry!r}; write it as COLUMN=VALUE")
        cut = next((at for at in cuts if fold(entry[:at]) in known), cuts[0])
        values = next(csv.reader([entry[cut + 1 :]], skipinitialspace=True))
        found.setdefault(find_column(list(X.columns), entry[:cut]), []).extend(values)
    return found


def parse_number(text: str, option: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise SyllogError(f"{option} got {text!r} where it needs a number")
