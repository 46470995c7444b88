"""Reading a file for a rule set."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from syllog.rules.ruleset import RuleSet

if TYPE_CHECKING:
    from syllog.tables import Column
    from syllog.tables.read import Cells


def read_for(
    rules: RuleSet, path: str | os.PathLike[str], options: dict[str, Any]
) -> Iterator[Cells]:
    """The file in batches, whose `to_frame` has the names, types and categories of the rules."""
    from syllog.tables import read_batches

    return read_batches(path, columns_for(rules), **options)


def columns_for(rules: RuleSet) -> list[Column | str]:
    """What a reader needs to know of each column that the rules use."""
    typed = {name: domain.column for name, domain in rules.domains.items() if domain.typed}
    return [typed.get(name, name) for name in rules.columns_used]
