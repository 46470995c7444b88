"""Reading a file for a rule set."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from syllog.rules.ruleset import RuleSet

if TYPE_CHECKING:
    from syllog.files import Cells
    from syllog.tables import Column


def read_for(
    rules: RuleSet, path: str | os.PathLike[str], options: dict[str, Any]
) -> Iterator[Cells]:
    """The file in batches, whose `to_frame` has the names, types and categories of the rules."""
    from syllog.files import read_batches

    return read_batches(path, columns_for(rules), **reading_for(rules, options))


def reading_for(rules: RuleSet, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `read_table` under which a file means what the training file meant.

    A given `decimal` or `date_order` replaces the stored one. Given lists add to the stored
    ones, so that naming one more missing marker does not turn the others into values.
    """
    from syllog.tables import fold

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
