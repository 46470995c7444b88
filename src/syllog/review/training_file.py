"""A file as a `Dataset`. A Parquet file that is too large to read stays where it is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from syllog import files, learn
from syllog.errors import quietly
from syllog.learn import LARGE_ROWS, SAMPLE_ROWS
from syllog.review.dataset import Dataset
from syllog.review.fit_options import FitOptions
from syllog.review.rows_for_model import read_with
from syllog.review.targets import refuse_gap_markers
from syllog.rules import RuleSet, columns_for, follow_file, reading_for
from syllog.tables import find_column, is_text_type


@dataclass(frozen=True, eq=False)
class Sampled(Dataset):
    """`fit` learns from the whole file. All else, such as the held-out score, has the sample."""

    path: Path
    ignored: frozenset[str]

    def fit(self, model: Any) -> Any:
        with learn.open_parquet(self.path, without=self.ignored) as rows:
            weight = None if self.weight is None else self.weight.name
            is_found_again = self.is_found and self.entity_column in self.X
            groups = None if is_found_again else self.entity_column
            given = {} if self.exposure is None else {"exposure": self.exposure}
            if self.environment is not None:
                given["environments"] = self.environment
            return model.fit(rows, self.y.name, weight, groups, **given)

    def warn_of_lone_class(self) -> None:
        """A class that is rare in the sample may have many rows in the file."""


def read_dataset(
    options: FitOptions, start: RuleSet | None
) -> tuple[Dataset, pd.DataFrame, Mapping[str, Any]]:
    """The dataset, its rows with every column, and the options under which they were read.

    The rows of a large Parquet file are a sample, unless the fit or a report needs them all. The
    file is read as that of the rules to `start` from was, except where the options say otherwise.
    """
    path, given = options.data, options.reading
    whole = options.event or options.network or options.holds_out or options.inducer is not None
    reading = given if start is None else reading_for(start, given)
    sample = None if whole or any(reading.values()) else sample_of(path, options.seed)
    frame = sample
    if frame is None:
        if start is None:
            cells = files.read_for_frame(path, (), **reading)
        else:
            cells = files.read_cells(path, columns_for(start), **reading)
            reading = follow_file(start, cells, given).conventions.options
        needed = options.target, options.event, options.weight, options.time, options.exposure
        frame = cells.to_frame(ignored=options.ignore, needed=(*needed, options.environment))
    rows = Dataset.of(frame, options)
    as_text = {find_column(list(frame), name) for name in reading.get("text") or ()}
    if rows.y.name not in as_text:
        refuse_gap_markers(rows.y)
    if options.errors_of:
        failing = RuleSet.load(options.errors_of)
        seen, [truth] = read_with(failing, path, given, options.target)
        rows = replace(rows, y=learn.mistakes(failing, seen, truth).set_axis(rows.y.index))
    if sample is None:
        return rows, frame, reading
    used = {*rows.X, rows.y.name, getattr(rows.weight, "name", None), rows.entity_column}
    return Sampled(**vars(rows), path=path, ignored=frozenset(sample) - used), sample, reading


def sample_of(path: Path, seed: int) -> pd.DataFrame | None:
    """Rows drawn evenly from a large Parquet file or folder. It is None for any other table, and
    for one with numbers or dates as text, which only `read_table` understands."""
    n_rows = sum(map(files.count_rows, files.find_parts(path))) if files.is_parquet(path) else 0
    if n_rows <= LARGE_ROWS:
        return None
    with learn.open_engine(path) as engine:
        rows = engine.draw(repr(SAMPLE_ROWS / n_rows), seed).rename_columns(engine.names)
    conventions = files.Conventions(rows, None, files.check_options({}))
    with quietly():
        for name, cells in zip(rows.column_names, rows.columns, strict=True):
            if is_text_type(cells.type) and cells.null_count < len(cells):
                parsed = files.parse_column(name, cells.cast(pa.large_string()), conventions)
                if parsed.dtype.kind in "iufM":
                    return None
    return rows.to_pandas(date_as_object=False)
