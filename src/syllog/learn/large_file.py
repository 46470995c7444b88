"""A Parquet file that is too large to read, as the command line sees it."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from syllog.errors import SyllogWarning
from syllog.learn.dataset import Dataset
from syllog.learn.sources import LARGE_ROWS, SAMPLE_ROWS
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
        from syllog.learn.engines import open_parquet

        with open_parquet(self.path, without=self.ignored) as rows:
            return model.fit(rows, self.y.name, None if self.weight is None else self.weight.name)


def sample_of(path: Path, seed: int) -> pd.DataFrame | None:
    """Rows drawn evenly from a large Parquet file or folder. It is None for any other table, and
    for one with numbers or dates as text, which only `read_table` understands."""
    n_rows = sum(map(count_rows, find_parts(path))) if is_parquet(path) else 0
    if n_rows <= LARGE_ROWS:
        return None
    from syllog.learn.engines import open_engine

    with open_engine(path) as engine:
        rows = engine.draw(repr(SAMPLE_ROWS / n_rows), seed).rename_columns(engine.names)
    conventions = Conventions(rows, None, check_options({}))
    with warnings.catch_warnings(action="ignore", category=SyllogWarning):
        for name, cells in zip(rows.column_names, rows.columns, strict=True):
            if is_text_type(cells.type) and cells.null_count < len(cells):
                parsed = parse_column(name, cells.cast(pa.large_string()), conventions)
                if parsed.dtype.kind in "iufM":
                    return None
    return rows.to_pandas(date_as_object=False)


def with_file(sample: Dataset, frame: pd.DataFrame, path: Path) -> Sampled:
    """`sample` has the columns of `frame` that are not ignored."""
    used = {*sample.X, sample.y.name, getattr(sample.weight, "name", None)}
    return Sampled(sample.X, sample.y, sample.weight, path, frozenset(frame) - used)
