"""Reading a later file as a model's training file was read, unless it plainly differs."""

import os
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import warn
from syllog.files import Cells, Dates, Numerals, check_options, read_batches, unpad
from syllog.rules.ruleset import RuleSet
from syllog.tables import Column, fold, is_text_type


def read_for(
    rules: RuleSet, path: str | os.PathLike[str], options: Mapping[str, Any]
) -> Iterator[Cells]:
    """The file in batches, whose `to_frame` has the names, types and categories of the rules."""
    batches = read_batches(path, columns_for(rules), **reading_for(rules, options))
    return (follow_file(rules, cells, options) for cells in batches)


def reading_for(rules: RuleSet, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `read_table` under which a file means what the training file meant.

    A given `decimal` or `date_order` replaces the stored one. Given lists add to the stored
    ones, so that naming one more missing marker does not turn the others into values.
    """
    stored: dict[str, Any] = dict(rules.header.reading if rules.header else ())
    # A new file need not have the columns that no rule reads, and `text` would demand them.
    used = set(map(fold, rules.columns_used))
    stored["text"] = tuple(name for name in stored.get("text", ()) if fold(name) in used)
    options = dict(given)
    for name, value in stored.items():
        extra = options.get(name)
        if isinstance(value, str):
            options[name] = extra or value
        elif value:
            more = [extra] if isinstance(extra, str) else extra or ()
            options[name] = list(dict.fromkeys([*value, *more]))
    return options


def columns_for(rules: RuleSet) -> list[Column | str]:
    """What a reader needs to know of each column that the rules use."""
    typed = {name: domain.column for name, domain in rules.domains.items() if domain.typed}
    return [typed.get(name, name) for name in rules.columns_used]


def as_trained(rules: RuleSet, cells: Cells, given: Mapping[str, Any]) -> Cells:
    """The same cells, to be typed under the model's stored options and the given ones."""
    conventions = copy(cells.conventions)
    conventions.options = check_options(reading_for(rules, given))  # type: ignore[arg-type]
    return follow_file(rules, replace(cells, conventions=conventions), given)


def follow_file(rules: RuleSet, cells: Cells, given: Mapping[str, Any]) -> Cells:
    """Let the file overrule a stored decimal mark or date order, though never a given one.

    A stored option only settled what the training file left open. The change is made in the cells'
    conventions, which all the batches of a file share, so only the first batch decides.
    """
    options: Any = cells.conventions.options
    if cells.conventions.rows_before:
        return cells
    for name, shown_by in (("decimal", _decimal_mark), ("date_order", _date_order)):
        stored = options.get(name)
        if stored and not given.get(name) and (shown := shown_by(rules, cells, stored)) != stored:
            flag = f"--{name.replace('_', '-')}"
            warn(
                f"the model was trained with {flag} {stored!r}, but this file is written with "
                f"{shown!r} and is read so; give {flag} to overrule that"
            )
            options[name] = shown
    return cells


def _decimal_mark(rules: RuleSet, cells: Cells, stored: str) -> str:
    """The other mark, if it is the better reading of a column's 1.234 and the worse of none.

    A column shows its mark by a number such as 0.25, or else by where its training values lay.
    """
    votes = set()
    for column, texts in _texts(rules, cells, "number"):
        numerals = Numerals(texts)
        if not numerals.unclear.any():
            continue
        proven = numerals.habits(np.ones(len(texts))).decimal_marks
        inside = {mark: _share_in_range(numerals, mark, column) for mark in ".,"}
        if abs(inside["."] - inside[","]) > 1 / 2:
            votes.add(max(inside, key=inside.__getitem__))
        else:
            votes.update(proven)
    return votes.pop() if len(votes) == 1 else stored


def _share_in_range(numerals: Numerals, mark: str, column: Column) -> float:
    """How many unclear numbers, read with this mark, are near the range of the training values."""
    if column.low is None or column.high is None:
        return 0.0
    sizes = np.abs(numerals.values(lambda: mark)[numerals.unclear])
    largest = max(abs(column.low), abs(column.high))
    # The two readings differ a thousandfold, so only one can be within a factor of 30 either way.
    # Small values are usual in a wide range, though, so the range's own lower end counts too.
    smallest = min(largest / 30, column.low) if column.low > 0 else largest / 100
    return float(((smallest <= sizes) & (sizes <= 10 * largest)).mean())


def _date_order(rules: RuleSet, cells: Cells, stored: str) -> str:
    """The order that the model's date columns prove, as 25/12/2024 does, or else the stored one."""
    proven = {
        order for _, texts in _texts(rules, cells, "date") for order in Dates(texts).evidence()
    }
    return proven.pop() if len(proven) == 1 else stored


def _texts(rules: RuleSet, cells: Cells, kind: str) -> Iterator[tuple[Column, pa.Array]]:
    """The model's columns of this kind that the file has as text, each with its distinct texts."""
    columns = dict(zip(cells.names, cells.table.columns, strict=True))
    for column in rules.header.columns if rules.header else ():
        own = columns.get(column.name)
        if column.kind == kind and own is not None and is_text_type(own.type):
            texts = unpad(pc.unique(own.cast(pa.large_string())).drop_null())
            if len(texts):
                yield column, texts
