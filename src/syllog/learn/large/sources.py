"""Deciding whether a table is learned from through a sample, without importing any engine."""

import os
from typing import Any

from syllog.rules import RuleSet, stratify
from syllog.tables import as_table, is_instance

# The search chooses the rules on a sample of this size. All the rows then set their thresholds and
# their weights.
SAMPLE_ROWS = 50_000
# A table of up to this many rows is searched whole.
LARGE_ROWS = 100_000


def as_source(X: Any, y: Any, start: RuleSet | None) -> tuple[Any, bool]:
    """`X`, as a `Table` if it is in memory, and whether it is for `learn_large`."""
    is_relation = is_instance(X, "duckdb", "DuckDBPyRelation") and isinstance(y, str)
    is_spark = is_instance(X, "pyspark.sql", "DataFrame")
    if is_relation or is_spark or isinstance(X, str | os.PathLike):
        return X, True
    table = as_table(X)
    has_cycle = start is not None and any(x.cyclic for x in stratify(start.implications))
    return table, table.n_rows > LARGE_ROWS and not has_cycle  # SQL has no form for a cycle
