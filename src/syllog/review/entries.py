"""Options that are written as `COLUMN=VALUES` or `CLASS=NUMBER`, as the library's keywords.

A column's name may hold "=", and its type decides what a value means, so most need the table.
"""

import csv
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import pandas as pd

from syllog.errors import SyllogError
from syllog.review.fit_options import FitOptions
from syllog.review.thresholds import Aim
from syllog.tables import find_column, fold

Entries = Sequence[str] | None


def parse_aim(cost: Entries, rate: Entries) -> Aim:
    """What `--cost` or `--rate` asks of a threshold."""

    def per_class(entries: Entries, option: str) -> dict[str, float]:
        parts = [entry.rpartition("=") for entry in entries or ()]
        if not all(mark for _, mark, _ in parts):
            raise SyllogError(f"{option} needs a class and a number; write it as CLASS=NUMBER")
        return {label: _number(text, option) for label, _, text in parts}

    return Aim(per_class(cost, "--cost"), per_class(rate, "--rate"))


def parse_constraints(X: pd.DataFrame, options: FitOptions) -> dict[str, Any]:
    """The estimators' parameters `monotone`, `ordered` and `special`."""
    orders = {}
    for name, texts in _per_column(X, options.ordered, "--ordered").items():
        spelled = {fold(str(value)): value for value in X[name].dropna().unique().tolist()}
        if X[name].dtype.kind in "iuf":
            orders[name] = [_number(text, "--ordered") for text in texts]
        else:
            orders[name] = [spelled.get(fold(text), text.strip()) for text in texts]
    signs = _per_column(X, options.monotone, "--monotone").items()
    codes = _per_column(X, options.special, "--special").items()
    return {
        "monotone": {name: _number(",".join(texts), "--monotone") for name, texts in signs},
        "ordered": orders,
        "special": {name: [_number(x, "--special") for x in texts] for name, texts in codes},
    }


def parse_limits(
    row: pd.DataFrame,
    fixed: Entries,
    directions: Entries,
    ranges: Entries,
    categories: Entries,
    effort: Entries,
) -> dict[str, Any]:
    """The keywords of `RuleSet.counterfactuals` that limit a change. One not given is None."""
    return {
        "fixed": [find_column(list(row), name) for name in fixed or ()] or None,
        "directions": _limit(row, directions, "--direction"),
        "ranges": _limit(row, ranges, "--range"),
        "categories": _limit(row, categories, "--categories"),
        "costs": _limit(row, effort, "--effort"),
    }


def _limit(frame: pd.DataFrame, entries: Entries, option: str) -> dict[str, Any] | None:
    def value(name: str, text: str) -> Any:
        if option == "--categories":
            return text
        if option != "--range" or (text and frame[name].dtype.kind != "M"):
            return _number(text, option)
        try:
            return datetime.fromisoformat(text) if text else None
        except ValueError:
            raise SyllogError(f"{option} got {text!r}; write a date as 2024-01-31") from None

    found = {
        name: [value(name, text) for text in texts or [""]]
        for name, texts in _per_column(frame, entries, option).items()
    }
    is_list = option in ("--range", "--categories")
    return {name: own if is_list or len(own) > 1 else own[0] for name, own in found.items()} or None


def _per_column(X: pd.DataFrame, entries: Entries, option: str) -> dict[str, list[str]]:
    """Each entry's column and its values, which are quoted as in a CSV line if they hold commas."""
    found: dict[str, list[str]] = {}
    known = {fold(name) for name in X.columns}
    for entry in entries or ():
        cuts = [at for at, character in enumerate(entry) if character == "="]
        if not cuts or entry.endswith("="):
            raise SyllogError(f"{option} got {entry!r}; write it as COLUMN=VALUE")
        cut = next((at for at in cuts if fold(entry[:at]) in known), cuts[0])
        values = next(csv.reader([entry[cut + 1 :]], skipinitialspace=True))
        found.setdefault(find_column(list(X.columns), entry[:cut]), []).extend(values)
    return found


def _number(text: str, option: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise SyllogError(f"{option} got {text!r} where it needs a number")
