"""A file as a `Dataset`. A Parquet file that is too large to read stays where it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from syllog.errors import quietly
from syllog.learn.dataset import Dataset
from syllog.learn.large.sources import LARGE_ROWS, SAMPLE_ROWS
from syllog.rules import RuleSet
from syllog.rules.files import columns_for
from syllog.tables import read_table
from syllog.tables.conventions import Conventions
from syllog.tables.convert import is_text_type
from syllog.tables.files import find_parts
from syllog.tables.options import check_options
from syllog.tables.parquet import count_rows, is_parquet
from syllog.tables.parse import parse_column


@dataclass(frozen=True, eq=False)
class Sampled(Dataset):
    """`fit` learns from the whole file. All else, such as the held-out score, has the sample."""

    path: Path
    ignored: frozenset[str]

    def fit(self, model: Any) -> Any:
        from syllog.learn.large.engines import open_parquet

        with open_parquet(self.path, without=self.ignored) as rows:
            return model.fit(rows, self.y.name, None if self.weight is None else self.weight.name)

    def warn_of_lone_class(self) -> None:
        """A class that is rare in the sample may have many rows in the file."""


def read_dataset(
    path: Path,
    target: str,
    weight: str | None,
    ignore: Sequence[str],
    start: RuleSet | None,
    reading: Mapping[str, Any],
    *,
    seed: int,
    whole: bool,
) -> tuple[Dataset, pd.DataFrame]:
    """The dataset, and its rows with every column. Unless `whole`, those may be a sample."""
    sample = None if whole or any(reading.values()) else sample_of(path, seed)
    if sample is None:
        frame = read_table(path, () if start is None else columns_for(start), **reading)
        return Dataset.of(frame, target, weight, ignore), frame
    rows = Dataset.of(sample, target, weight, ignore)
    ignored = frozenset(sample) - {*rows.X, rows.y.name, getattr(rows.weight, "name", None)}
    return Sampled(rows.X, rows.y, rows.weight, path, ignored), sample


def sample_of(path: Path, seed: int) -> pd.DataFrame | None:
    """Rows drawn evenly from a large Parquet file or folder. It is None for any other table, and
    for one with numbers or dates as text, which only `read_table` understands."""
    n_rows = sum(map(count_rows, find_parts(path))) if is_parquet(path) else 0
    if n_rows <= LARGE_ROWS:
        return None
    from syllog.learn.large.engines import open_engine

    with open_engine(path) as engine:
        rows = engine.draw(repr(SAMPLE_ROWS / n_rows), seed).rename_columns(engine.names)
    conventions = Conventions(rows, None, check_options({}))
    with quietly():
        for name, cells in zip(rows.column_names, rows.columns, strict=True):
            if is_text_type(cells.type) and cells.null_count < len(cells):
                parsed = parse_column(name, cells.cast(pa.large_string()), conventions)
                if parsed.dtype.kind in "iufM":
                    return None
    return rows.to_pandas(date_as_object=False)
